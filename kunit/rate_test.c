// SPDX-License-Identifier: GPL-2.0
/* Unit tests of DCQCN, and of the shaper, which enforces the rates that "shca rate" sets. */
#include <kunit/test.h>

#include "transport/cc/dcqcn.h"
#include "transport/cc/shaper.h"

#define START	((u64)NSEC_PER_SEC)
#define PERIOD	(10ULL * NSEC_PER_MSEC)
#define MBIT	125000

static const struct shca_dcqcn_path path = { PERIOD, 64000000, 4096 };

static u64 rate_after(struct shca_dcqcn *dcqcn, u32 periods)
{
	shca_dcqcn_recover(dcqcn, &path, dcqcn->cut_at + periods * PERIOD);
	return dcqcn->rate;
}

static u64 cut_after(struct shca_dcqcn *dcqcn, u64 ns)
{
	dcqcn->binding = true;
	shca_dcqcn_cut(dcqcn, &path, dcqcn->cut_at + ns);
	return dcqcn->rate;
}

static void first_cnp_halves_the_rate_and_others_in_its_period_do_not(struct kunit *test)
{
	struct shca_dcqcn dcqcn = {};

	KUNIT_EXPECT_EQ(test, cut_after(&dcqcn, START), 32000000);
	KUNIT_EXPECT_EQ(test, cut_after(&dcqcn, PERIOD - 1), 32000000);
	KUNIT_EXPECT_EQ(test, cut_after(&dcqcn, PERIOD), 24000000);
	KUNIT_EXPECT_EQ(test, dcqcn.target, 56000000);
}

static void rate_returns_to_its_target_and_then_rises_until_it_is_lifted(struct kunit *test)
{
	struct shca_dcqcn dcqcn = {};

	cut_after(&dcqcn, START);
	for (int period = 1; period <= 5; period++)
		KUNIT_EXPECT_EQ(test, rate_after(&dcqcn, period), 64000000 - (32000000 >> period));

	/* The target rate rises by a sixteenth of a packet in each period. */
	rate_after(&dcqcn, 30);
	KUNIT_EXPECT_EQ(test, dcqcn.target, 64000000 + 25 * 25600);
	KUNIT_EXPECT_GT(test, rate_after(&dcqcn, 60), 2 * 64000000);
	KUNIT_EXPECT_EQ(test, rate_after(&dcqcn, 250), 0);
}

static void rare_cnps_cut_less(struct kunit *test)
{
	struct shca_dcqcn dcqcn = {};
	u64 before;

	cut_after(&dcqcn, START);

	/* Alpha has decayed to (31/32)^22, or a half. A CNP cuts by alpha / 2, so 75% is left. */
	before = rate_after(&dcqcn, 23);
	KUNIT_EXPECT_EQ(test, cut_after(&dcqcn, 23 * PERIOD) * 100 / before, 75);
	KUNIT_EXPECT_EQ(test, dcqcn.target, before);
}

static void rate_that_held_nothing_back_falls_to_what_was_sent(struct kunit *test)
{
	struct shca_dcqcn dcqcn = {};

	cut_after(&dcqcn, START);
	dcqcn.bytes = 100000;
	shca_dcqcn_cut(&dcqcn, &path, START + PERIOD);
	KUNIT_EXPECT_EQ(test, dcqcn.rate, 5000000);
}

static void no_storm_of_cnps_stops_a_qp(struct kunit *test)
{
	struct shca_dcqcn dcqcn = {};

	for (int i = 1; i < 1000; i++)
		shca_dcqcn_cut(&dcqcn, &path, i * PERIOD);
	KUNIT_EXPECT_EQ(test, dcqcn.rate, MBIT);
}

#define SENDERS	5
#define BURST	12500
#define SECONDS	10

/* Senders that each send a burst whenever the shaper allows it. */
struct crowd {
	struct shca_shaper shaper;
	u64 now;
	struct {
		struct shca_share share;
		u8 class;
		bool idle;
		u64 ready_at, bytes;
	} senders[SENDERS];
};

static void set_rates(struct crowd *crowd, struct shca_share *share, u64 limit, u64 min)
{
	shca_shaper_set(&crowd->shaper, share, &(struct shca_rates){ limit * MBIT, min * MBIT });
}

static struct crowd *new_crowd(struct kunit *test, u64 limit)
{
	struct crowd *crowd = kunit_kzalloc(test, sizeof(*crowd), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, crowd);
	shca_shaper_init(&crowd->shaper);
	set_rates(crowd, &crowd->shaper.device, limit, 0);
	crowd->now = START;
	return crowd;
}

static void send_next(struct crowd *crowd)
{
	typeof(*crowd->senders) *first = NULL;

	for (typeof(first) sender = crowd->senders; sender < crowd->senders + SENDERS; sender++)
		if (!sender->idle && (!first || sender->ready_at < first->ready_at))
			first = sender;

	crowd->now = max(crowd->now, first->ready_at);
	first->bytes += BURST;
	local_bh_disable();
	first->ready_at = shca_shaper_charge(&crowd->shaper, &first->share, first->class, BURST,
					     crowd->now).ready_at;
	local_bh_enable();
}

/* Runs the senders, and compares their rates, rounded to Mb/s, with @expected. */
static void check_rates(struct kunit *test, struct crowd *crowd, const char *expected)
{
	u64 end = crowd->now + SECONDS * NSEC_PER_SEC;
	char rates[SENDERS * 12];
	int len = 0;

	for (int i = 0; i < SENDERS; i++)
		crowd->senders[i].bytes = 0;
	for (int bursts = 0; crowd->now < end; bursts++) {
		KUNIT_ASSERT_LT(test, bursts, 100000);
		send_next(crowd);
	}
	for (int i = 0; i < SENDERS; i++)
		len += sprintf(rates + len, " %u",
			       (u32)DIV_ROUND_CLOSEST_ULL(crowd->senders[i].bytes, SECONDS * MBIT));
	KUNIT_EXPECT_STREQ(test, rates + 1, expected);
}

static void limits_nest_and_what_is_left_is_shared_evenly(struct kunit *test)
{
	struct crowd *crowd = new_crowd(test, 100);

	check_rates(test, crowd, "20 20 20 20 20");

	crowd->senders[0].share.rates.limit = 4 * MBIT;
	check_rates(test, crowd, "4 24 24 24 24");

	/* The two ECN bits of a traffic class are ignored. */
	crowd->senders[1].class = 104;
	crowd->senders[2].class = 106;
	set_rates(crowd, shca_shaper_class(&crowd->shaper, 104), 16, 0);
	check_rates(test, crowd, "4 8 8 40 40");
}

static void minimum_is_met_and_given_up_when_idle(struct kunit *test)
{
	struct crowd *crowd = new_crowd(test, 100);

	crowd->senders[0].share.rates.min = 60 * MBIT;
	check_rates(test, crowd, "60 10 10 10 10");
	crowd->senders[0].idle = true;
	check_rates(test, crowd, "0 25 25 25 25");

	/*
	 * A sender gains no extra share by being idle, and loses none by having had the link to
	 * itself.
	 */
	for (int i = 0; i < SENDERS; i++)
		crowd->senders[i].idle = i;
	check_rates(test, crowd, "100 0 0 0 0");
	for (int i = 0; i < SENDERS; i++)
		crowd->senders[i].idle = false;
	check_rates(test, crowd, "60 10 10 10 10");
}

static void minimum_below_a_fair_share_changes_nothing(struct kunit *test)
{
	struct crowd *crowd = new_crowd(test, 100);

	crowd->senders[0].share.rates.min = 5 * MBIT;
	check_rates(test, crowd, "20 20 20 20 20");
}

static void qps_share_the_minimum_of_their_class(struct kunit *test)
{
	struct crowd *crowd = new_crowd(test, 100);

	crowd->senders[0].class = 32;
	crowd->senders[1].class = 32;
	set_rates(crowd, shca_shaper_class(&crowd->shaper, 32), 0, 70);
	check_rates(test, crowd, "35 35 10 10 10");
}

static void minimums_never_break_a_limit(struct kunit *test)
{
	struct crowd *crowd = new_crowd(test, 100);

	crowd->senders[0].share.rates.min = 90 * MBIT;
	crowd->senders[1].share.rates.min = 90 * MBIT;
	for (int i = 2; i < SENDERS; i++)
		crowd->senders[i].idle = true;
	check_rates(test, crowd, "50 50 0 0 0");
}

static struct kunit_case cases[] = {
	KUNIT_CASE(first_cnp_halves_the_rate_and_others_in_its_period_do_not),
	KUNIT_CASE(rate_returns_to_its_target_and_then_rises_until_it_is_lifted),
	KUNIT_CASE(rare_cnps_cut_less),
	KUNIT_CASE(rate_that_held_nothing_back_falls_to_what_was_sent),
	KUNIT_CASE(no_storm_of_cnps_stops_a_qp),
	KUNIT_CASE(limits_nest_and_what_is_left_is_shared_evenly),
	KUNIT_CASE(minimum_is_met_and_given_up_when_idle),
	KUNIT_CASE(minimum_below_a_fair_share_changes_nothing),
	KUNIT_CASE(qps_share_the_minimum_of_their_class),
	KUNIT_CASE(minimums_never_break_a_limit),
	{}
};

static struct kunit_suite suite = { .name = "shca_rates", .test_cases = cases };
kunit_test_suite(suite);
