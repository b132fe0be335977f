// SPDX-License-Identifier: GPL-2.0
/* Cables that are slow, long or faulty. */
#include "rig/subnet.h"

static const struct subnet_flow to_b = { .dlid = 2 };

/* Sends @packets from a to b over @cable. Returns the ns until all have arrived or been lost. */
static u64 time_packets(struct kunit *test, struct subnet_line *line, struct shca_cable cable,
			u32 packets)
{
	u64 start = ktime_get_ns();

	subnet_set_cable(line->s1, 3, cable);
	subnet_send_flow(test, line->a, &to_b, packets);
	subnet_await(test, subnet_count(line->s2, 4, SHCA_RCV_ERRORS) +
		     READ_ONCE(line->b->packets) == packets);
	KUNIT_EXPECT_EQ(test, line->b->out_of_order, 0);
	return ktime_get_ns() - start;
}

static void nothing_is_faster_than_the_rate(struct kunit *test)
{
	struct subnet_line line = subnet_line(test);

	KUNIT_EXPECT_GT(test, time_packets(test, &line, (struct shca_cable){ .rate = 100000 }, 21),
			200 * NSEC_PER_MSEC);
}

static void nothing_comes_before_the_delay(struct kunit *test)
{
	const struct shca_cable cable = { .delay_us = 200000 };
	struct subnet_line line = subnet_line(test);

	KUNIT_EXPECT_GT(test, time_packets(test, &line, cable, 9), 200 * NSEC_PER_MSEC);
}

static void shorter_delay_overtakes_nothing(struct kunit *test)
{
	struct subnet_line line = subnet_line(test);

	subnet_set_cable(line.s1, 3, (struct shca_cable){ .delay_us = 200000 });
	subnet_send_flow(test, line.a, &to_b, 3);
	subnet_set_cable(line.s1, 3, (struct shca_cable){});
	subnet_send_flow(test, line.a, &to_b, 3);
	subnet_await(test, READ_ONCE(line.b->packets) == 6);
	KUNIT_EXPECT_EQ(test, line.b->out_of_order, 0);
}

/*
 * At one error in 100,000 bits, 8% of the 8,400-bit packets are lost. The bounds are about six
 * standard deviations from that mean.
 */
static void bit_errors_lose_their_share_of_packets(struct kunit *test)
{
	struct subnet_line line = subnet_line(test);
	s64 lost;

	subnet_set(test, line.s2, 4, PI_THRESHOLDS, 0xf0);
	time_packets(test, &line, (struct shca_cable){ .bits_per_error = 100000 }, 1000);
	lost = subnet_count(line.s2, 4, SHCA_RCV_ERRORS);
	KUNIT_EXPECT_TRUE_MSG(test, lost > 30 && lost < 135, "%lld", lost);
	KUNIT_EXPECT_GE(test, subnet_count(line.s2, 4, SHCA_SYMBOL_ERRORS), lost);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s2, 4, SHCA_CORRECTED_BLOCKS), 0);
}

static void fec_corrects_them(struct kunit *test)
{
	const struct shca_cable cable = { .bits_per_error = 100000, .fec = SHCA_FEC_RS };
	struct subnet_line line = subnet_line(test);

	time_packets(test, &line, cable, 500);
	KUNIT_EXPECT_EQ(test, line.b->packets, 500);
	KUNIT_EXPECT_GT(test, subnet_count(line.s2, 4, SHCA_CORRECTED_BLOCKS), 10);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s2, 4, SHCA_SYMBOL_ERRORS), 0);
}

static void too_many_errors_retrain_the_link(struct kunit *test)
{
	struct subnet_line line = subnet_line(test);

	subnet_set(test, line.s2, 0, PI_SM_LID + 1, 2);
	subnet_set(test, line.s2, 4, PI_THRESHOLDS, 0x40);
	subnet_set_cable(line.s1, 3, (struct shca_cable){ 0, 100, 0, SHCA_FEC_RS544 });
	subnet_send_flow(test, line.a, &to_b, 4);
	KUNIT_EXPECT_EQ(test, line.s2->ports[4].link.state, IB_PORT_ACTIVE);
	KUNIT_EXPECT_GE(test, subnet_count(line.s2, 4, SHCA_UNCORRECTABLE_BLOCKS), 4);

	subnet_send_flow(test, line.a, &to_b, 1);
	KUNIT_EXPECT_EQ(test, line.s1->ports[3].link.state, IB_PORT_INIT);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s2, 4, SHCA_INTEGRITY_ERRORS), 1);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s2, 4, SHCA_LINK_RECOVERIES), 1);
	KUNIT_EXPECT_MEMEQ(test, line.b->mad.data + 4, "\0\x81\0\x04\0\0\0\0\0\x04\x04", 11);
}

static struct kunit_case cable_cases[] = {
	KUNIT_CASE(nothing_is_faster_than_the_rate),
	KUNIT_CASE(nothing_comes_before_the_delay),
	KUNIT_CASE(shorter_delay_overtakes_nothing),
	KUNIT_CASE(bit_errors_lose_their_share_of_packets),
	KUNIT_CASE(fec_corrects_them),
	KUNIT_CASE(too_many_errors_retrain_the_link),
	{}
};

static struct kunit_suite cable_suite = {
	.name = "shca_cable", .init = subnet_init, .exit = subnet_exit,
	.test_cases = cable_cases,
};

kunit_test_suite(cable_suite);
