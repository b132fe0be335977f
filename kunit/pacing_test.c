// SPDX-License-Identifier: GPL-2.0
/* The send window and the timers. */
#include <kunit/test.h>
#include <linux/sizes.h>

#include "transport/timers.h"
#include "transport/window.h"

static void window_doubles_each_round_trip_up_to_its_limit(struct kunit *test)
{
	for (u32 mtu = 256; mtu <= 4096; mtu *= 2) {
		u32 limit = min(SZ_1M / mtu, SHCA_MAX_WINDOW);
		struct shca_window window;

		shca_window_init(&window, mtu);
		for (int trip = 0; trip < 6; trip++) {
			KUNIT_EXPECT_EQ(test, window.size, min((SZ_128K / mtu) << trip, limit));
			shca_window_acked(&window, window.size);
		}
	}
}

static void loss_halves_the_window_and_it_regrows_a_packet_a_trip(struct kunit *test)
{
	struct shca_window window;

	shca_window_init(&window, 4096);
	shca_window_lost(&window, false);
	for (u32 size = 16; size < 256; size++) {
		shca_window_acked(&window, size - 1);
		KUNIT_ASSERT_EQ(test, window.size, size);
		KUNIT_ASSERT_TRUE(test, window.lossy);
		shca_window_acked(&window, 1);
	}
	shca_window_acked(&window, 256);
	KUNIT_EXPECT_EQ(test, window.size, 256);
	KUNIT_EXPECT_FALSE(test, window.lossy);
}

static void silences_restart_the_window_but_halve_its_goal_once(struct kunit *test)
{
	struct shca_window window;

	shca_window_init(&window, 1024);
	for (int i = 0; i < 5; i++)
		shca_window_lost(&window, true);
	for (u32 size = 2; size <= 64; size *= 2) {
		KUNIT_EXPECT_EQ(test, window.size, size);
		shca_window_acked(&window, size);
	}
	KUNIT_EXPECT_EQ(test, window.size, 65);
}

static void window_never_closes(struct kunit *test)
{
	struct shca_window window;

	shca_window_init(&window, 256);
	for (int i = 0; i < 100; i++) {
		shca_window_lost(&window, i > 50);
		KUNIT_ASSERT_GE(test, shca_window_piece(&window), 1);
	}
	KUNIT_EXPECT_GT(test, shca_window_probe_ns(&window), NSEC_PER_SEC);
}

static void probe_follows_the_round_trip_and_backs_off(struct kunit *test)
{
	const u64 trip = 10 * NSEC_PER_MSEC;
	struct shca_window window;

	shca_window_init(&window, 1024);
	shca_window_time_sent(&window, 10, trip);
	shca_window_time_sent(&window, 20, trip + 500);
	shca_window_time_acked(&window, 9, trip + 600);
	shca_window_time_acked(&window, 10, 2 * trip);
	KUNIT_EXPECT_EQ(test, shca_window_probe_ns(&window), 3 * trip);

	/* An answer after a loss may be to either sending, so it is no sample. */
	shca_window_time_sent(&window, 30, 3 * trip);
	shca_window_lost(&window, true);
	shca_window_time_acked(&window, 30, 50 * trip);
	KUNIT_EXPECT_EQ(test, shca_window_probe_ns(&window), 6 * trip);

	shca_window_time_sent(&window, 40, 60 * trip);
	shca_window_time_acked(&window, 40, 61 * trip);
	KUNIT_EXPECT_EQ(test, shca_window_probe_ns(&window), 3 * trip);
}

static struct kunit_case window_cases[] = {
	KUNIT_CASE(window_doubles_each_round_trip_up_to_its_limit),
	KUNIT_CASE(loss_halves_the_window_and_it_regrows_a_packet_a_trip),
	KUNIT_CASE(silences_restart_the_window_but_halve_its_goal_once),
	KUNIT_CASE(window_never_closes),
	KUNIT_CASE(probe_follows_the_round_trip_and_backs_off),
	{}
};

static struct kunit_suite window_suite = { .name = "shca_window", .test_cases = window_cases };

struct watch {
	struct shca_clock clock;
	struct shca_timers timers;
	u64 now;
	u64 alarm;	/* 0 if it is not set */
};

static u64 watch_now(const struct shca_clock *clock)
{
	return container_of(clock, struct watch, clock)->now;
}

static void watch_wake_at(struct hrtimer *hrtimer, u64 time)
{
	container_of(hrtimer, struct watch, timers.hrtimer)->alarm = time;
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
	shca_timer_start(&watch->timers, SHCA_TIMER_PROBE, 200);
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
	{}
};

static struct kunit_suite timers_suite = { .name = "shca_timers", .test_cases = timers_cases };

kunit_test_suites(&window_suite, &timers_suite);
