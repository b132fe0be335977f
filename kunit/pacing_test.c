// SPDX-License-Identifier: GPL-2.0
/* The congestion window (cwnd) and the timers. */
#include <kunit/test.h>
#include <linux/sizes.h>

#include "transport/cc/cwnd.h"
#include "transport/timers.h"

#define MS	((u64)NSEC_PER_MSEC)

/* A sender that always has data to send, on a lossless path. */
struct sender {
	struct shca_cwnd window;
	u64 now;
	u32 psn;
};

static struct sender new_sender(u32 mtu)
{
	struct sender sender = { .now = NSEC_PER_SEC };

	shca_cwnd_init(&sender.window, mtu);
	return sender;
}

static u32 round_trips(struct sender *sender, int count, u64 ns)
{
	while (count--) {
		u32 packets = sender->window.size;

		sender->psn += packets;
		shca_cwnd_sent(&sender->window, packets, sender->psn, sender->now);
		shca_cwnd_held_back(&sender->window);
		sender->now += ns;
		shca_cwnd_acked(&sender->window, packets, sender->psn, sender->now);
	}
	return sender->window.size;
}

static u32 lose(struct sender *sender, enum shca_loss loss)
{
	shca_cwnd_lost(&sender->window, loss, sender->now);
	return sender->window.size;
}

static void window_doubles_each_round_trip_up_to_its_limit(struct kunit *test)
{
	for (u32 mtu = 256; mtu <= 4096; mtu *= 2) {
		struct sender sender = new_sender(mtu);

		for (int trip = 1; trip < 10; trip++)
			KUNIT_EXPECT_EQ(test, round_trips(&sender, 1, 20 * MS),
					min3((SZ_32K / mtu) << trip, SZ_8M / mtu, 4096U));
	}
}

static void window_stays_at_a_mebibyte_behind_a_queue_or_if_unused(struct kunit *test)
{
	struct sender sender = new_sender(4096);

	round_trips(&sender, 1, MS);
	KUNIT_EXPECT_EQ(test, round_trips(&sender, 20, 10 * MS), 256);

	sender = new_sender(4096);
	for (int i = 0; i < 1000; i++)
		shca_cwnd_acked(&sender.window, 4, 0, sender.now);
	KUNIT_EXPECT_EQ(test, sender.window.size, 256);
}

static void loss_cuts_less_where_nothing_else_says_congestion(struct kunit *test)
{
	struct sender quiet = new_sender(1024), heavy, queued;

	KUNIT_ASSERT_EQ(test, round_trips(&quiet, 5, MS), 1024);
	heavy = quiet;
	queued = quiet;
	KUNIT_ASSERT_EQ(test, round_trips(&queued, 10, 20 * MS), 1024);

	KUNIT_EXPECT_EQ(test, lose(&quiet, SHCA_LOSS_SINGLE), 896);
	for (int i = 0; i < 30; i++)
		lose(&quiet, SHCA_LOSS_SINGLE);
	KUNIT_EXPECT_EQ(test, quiet.window.size, 64);
	KUNIT_EXPECT_EQ(test, lose(&quiet, SHCA_LOSS_HEAVY), 44);
	KUNIT_EXPECT_EQ(test, lose(&heavy, SHCA_LOSS_HEAVY), 716);
	KUNIT_EXPECT_EQ(test, lose(&queued, SHCA_LOSS_SINGLE), 716);
}

static void window_regrows_a_packet_a_trip_on_a_short_path(struct kunit *test)
{
	struct sender sender = new_sender(1024);

	KUNIT_EXPECT_EQ(test, lose(&sender, SHCA_LOSS_HEAVY), 22);
	KUNIT_EXPECT_EQ(test, round_trips(&sender, 100, MS), 122);
	KUNIT_EXPECT_TRUE(test, sender.window.lossy);
	round_trips(&sender, 901, MS);
	KUNIT_EXPECT_FALSE(test, sender.window.lossy);
}

/*
 * The loss cuts the cwnd by 308 packets. CUBIC (RFC 9438) regains them in the cube root of 308 /
 * 0.4, or 9.2 seconds. Reno, at one packet per RTT, would need 31 seconds.
 */
static void window_follows_the_cubic_curve_on_a_long_path(struct kunit *test)
{
	struct sender sender = new_sender(1024);

	round_trips(&sender, 5, 100 * MS);
	KUNIT_ASSERT_EQ(test, lose(&sender, SHCA_LOSS_HEAVY), 716);
	KUNIT_EXPECT_LE(test, abs((int)round_trips(&sender, 46, 100 * MS) - 985), 3);
	KUNIT_EXPECT_LE(test, abs((int)round_trips(&sender, 46, 100 * MS) - 1043), 3);
	KUNIT_EXPECT_LE(test, abs((int)round_trips(&sender, 100, 100 * MS) - 1428), 8);
}

static void silences_restart_the_window_but_cut_its_goal_once(struct kunit *test)
{
	struct sender sender = new_sender(1024);

	round_trips(&sender, 2, MS);
	for (int i = 0; i < 5; i++)
		KUNIT_EXPECT_EQ(test, lose(&sender, SHCA_LOSS_SILENCE), 2);
	KUNIT_EXPECT_EQ(test, round_trips(&sender, 5, MS), 64);
	KUNIT_EXPECT_EQ(test, round_trips(&sender, 1, MS), 89);
	KUNIT_EXPECT_EQ(test, round_trips(&sender, 1, MS), 90);
}

static void mark_ends_the_doubling(struct kunit *test)
{
	struct sender sender = new_sender(1024);

	shca_cwnd_marked(&sender.window);
	KUNIT_EXPECT_EQ(test, round_trips(&sender, 3, MS), 35);
}

static void window_never_closes(struct kunit *test)
{
	struct sender sender = new_sender(256);

	round_trips(&sender, 1, NSEC_PER_SEC);
	for (int i = 0; i < 100; i++) {
		lose(&sender, i / 34);
		KUNIT_ASSERT_GE(test, shca_cwnd_chunk(&sender.window), 1);
	}
}

static void packets_are_spaced_only_on_a_long_path(struct kunit *test)
{
	struct sender near = new_sender(1024), far = near;

	round_trips(&near, 3, MS);
	KUNIT_EXPECT_EQ(test, near.window.spacing, 0);

	/* In slow start, a cwnd of packets is paced over half an RTT. */
	KUNIT_ASSERT_EQ(test, round_trips(&far, 3, 32 * MS), 256);
	KUNIT_EXPECT_EQ(test, far.window.spacing, 16 * MS / 256);
	KUNIT_EXPECT_EQ(test, shca_cwnd_chunk(&far.window), 32);
}

static void probe_follows_the_round_trip_and_backs_off(struct kunit *test)
{
	struct sender sender = new_sender(1024);

	round_trips(&sender, 1, 10 * MS);
	KUNIT_EXPECT_EQ(test, shca_cwnd_tlp_timeout_ns(&sender.window), 26 * MS);
	shca_cwnd_back_off_tlp(&sender.window);
	KUNIT_EXPECT_EQ(test, shca_cwnd_tlp_timeout_ns(&sender.window), 52 * MS);

	lose(&sender, SHCA_LOSS_SINGLE);
	round_trips(&sender, 1, 10 * MS);
	KUNIT_EXPECT_EQ(test, shca_cwnd_tlp_timeout_ns(&sender.window), 20 * MS + MS / 4);

	/* One huge RTT sample, as from a stalled host, must not inflate the smoothed RTT. */
	round_trips(&sender, 1, 900 * MS);
	KUNIT_EXPECT_LT(test, sender.window.srtt, 15 * MS);
}

static struct kunit_case window_cases[] = {
	KUNIT_CASE(window_doubles_each_round_trip_up_to_its_limit),
	KUNIT_CASE(window_stays_at_a_mebibyte_behind_a_queue_or_if_unused),
	KUNIT_CASE(loss_cuts_less_where_nothing_else_says_congestion),
	KUNIT_CASE(window_regrows_a_packet_a_trip_on_a_short_path),
	KUNIT_CASE(window_follows_the_cubic_curve_on_a_long_path),
	KUNIT_CASE(silences_restart_the_window_but_cut_its_goal_once),
	KUNIT_CASE(mark_ends_the_doubling),
	KUNIT_CASE(window_never_closes),
	KUNIT_CASE(packets_are_spaced_only_on_a_long_path),
	KUNIT_CASE(probe_follows_the_round_trip_and_backs_off),
	{}
};

static struct kunit_suite window_suite = { .name = "shca_cwnd", .test_cases = window_cases };

struct watch {
	u64 slack;
	struct shca_clock clock;
	struct shca_timers timers;
	u64 now;
	u64 alarm;	/* 0 if no alarm is set */
};

static u64 watch_now(const struct shca_clock *clock)
{
	return container_of(clock, struct watch, clock)->now;
}

static void watch_wake_at(struct hrtimer *hrtimer, u64 time, u64 slack)
{
	struct watch *watch = container_of(hrtimer, struct watch, timers.hrtimer);

	watch->alarm = time;
	watch->slack = slack;
}

static struct watch *new_watch(struct kunit *test)
{
	struct watch *watch = kunit_kzalloc(test, sizeof(*watch), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, watch);
	watch->clock = (struct shca_clock){ .now = watch_now, .wake_at = watch_wake_at };
	watch->timers.clock = &watch->clock;
	watch->now = 1000;
	return watch;
}

static unsigned long ring(struct watch *watch)
{
	watch->now = watch->alarm;
	watch->alarm = 0;
	return shca_timers_expire(&watch->timers);
}

static void slack_of_a_probe_delays_no_other_timer(struct kunit *test)
{
	struct watch *watch = new_watch(test);

	shca_timer_by(&watch->timers, SHCA_TIMER_TLP, 6 * MS);
	KUNIT_EXPECT_EQ(test, watch->alarm, 6 * MS);
	KUNIT_EXPECT_EQ(test, watch->slack, MS);

	shca_timer_by(&watch->timers, SHCA_TIMER_PACE, 6 * MS + 100);
	KUNIT_EXPECT_EQ(test, watch->alarm + watch->slack, 6 * MS + 100);
	KUNIT_EXPECT_EQ(test, ring(watch), BIT(SHCA_TIMER_TLP) | BIT(SHCA_TIMER_PACE));

	watch->timers.precise = true;
	shca_timer_by(&watch->timers, SHCA_TIMER_TLP, 8 * MS);
	KUNIT_EXPECT_EQ(test, watch->slack, 0);
}

static void timers_expire_once_each_in_order_of_deadline(struct kunit *test)
{
	struct watch *watch = new_watch(test);

	shca_timer_start(&watch->timers, SHCA_TIMER_ACK, 300);
	shca_timer_start(&watch->timers, SHCA_TIMER_RNR, 100);
	shca_timer_start(&watch->timers, SHCA_TIMER_FLUSH, 300);

	KUNIT_EXPECT_EQ(test, ring(watch), BIT(SHCA_TIMER_RNR));
	KUNIT_EXPECT_EQ(test, watch->now, 1100);
	KUNIT_EXPECT_FALSE(test, shca_timer_running(&watch->timers, SHCA_TIMER_RNR));
	KUNIT_EXPECT_EQ(test, ring(watch), BIT(SHCA_TIMER_ACK) | BIT(SHCA_TIMER_FLUSH));
	KUNIT_EXPECT_EQ(test, watch->now, 1300);
	KUNIT_EXPECT_EQ(test, watch->alarm, 0);
}

static void postponing_leaves_the_hrtimer_alone_and_still_expires(struct kunit *test)
{
	struct watch *watch = new_watch(test);

	shca_timer_start(&watch->timers, SHCA_TIMER_ACK, 100);
	shca_timer_start(&watch->timers, SHCA_TIMER_ACK, 101);
	KUNIT_EXPECT_EQ(test, watch->alarm, 1100);
	KUNIT_EXPECT_EQ(test, ring(watch), 0);
	KUNIT_EXPECT_EQ(test, ring(watch), BIT(SHCA_TIMER_ACK));
	KUNIT_EXPECT_EQ(test, watch->now, 1101);
}

static void stopped_timer_never_expires(struct kunit *test)
{
	struct watch *watch = new_watch(test);

	shca_timer_start(&watch->timers, SHCA_TIMER_ACK, 100);
	shca_timer_start(&watch->timers, SHCA_TIMER_TLP, 200);
	shca_timer_stop(&watch->timers, SHCA_TIMER_ACK);
	KUNIT_EXPECT_EQ(test, ring(watch), 0);
	shca_timers_stop_all(&watch->timers);
	KUNIT_EXPECT_EQ(test, ring(watch), 0);
	KUNIT_EXPECT_EQ(test, watch->alarm, 0);
}

static struct kunit_case timers_cases[] = {
	KUNIT_CASE(timers_expire_once_each_in_order_of_deadline),
	KUNIT_CASE(postponing_leaves_the_hrtimer_alone_and_still_expires),
	KUNIT_CASE(stopped_timer_never_expires),
	KUNIT_CASE(slack_of_a_probe_delays_no_other_timer),
	{}
};

static struct kunit_suite timers_suite = { .name = "shca_timers", .test_cases = timers_cases };

kunit_test_suites(&window_suite, &timers_suite);
