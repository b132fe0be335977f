// SPDX-License-Identifier: GPL-2.0
/* Virtual lanes: SL2VL tables, arbitration, credits, HOQLife and switch lifetime. */
#include "ib/port/credits.h"
#include "rig/subnet.h"

#define SET		IB_MGMT_METHOD_SET
#define FOR_EVER	31

/* More packets than the VL buffers on the path from host a to host b can hold. */
#define MANY		200

static const struct subnet_flow to_b = { .dlid = 2 };

/* Maps each SL to the VL of the same number, at every port. */
static void map_levels(struct kunit *test, struct shca_node *node)
{
	struct ib_smp *smp = subnet_smp(test, SET, IB_SMP_ATTR_SL_TO_VL_TABLE, 0x30000);

	memcpy(smp->data, "\x01\x23\x45\x67\x89\xab\xcd\xef", 8);
	KUNIT_ASSERT_EQ(test, subnet_ask(test, node, smp), 0);
}

static void set_lifetime(struct kunit *test, struct shca_node *sw, u8 code)
{
	struct ib_smp *smp = subnet_smp(test, IB_MGMT_METHOD_GET, IB_SMP_ATTR_SWITCH_INFO, 0);

	KUNIT_ASSERT_EQ(test, subnet_ask(test, sw, smp), 0);
	smp->method = SET;
	smp->data[11] = code << 3;
	KUNIT_ASSERT_EQ(test, subnet_ask(test, sw, smp), 0);
}

static struct subnet_line patient_line(struct kunit *test)
{
	struct subnet_line line = subnet_line(test);

	map_levels(test, &line.a->node);
	map_levels(test, line.s1);
	map_levels(test, line.s2);
	set_lifetime(test, line.s1, FOR_EVER);
	set_lifetime(test, line.s2, FOR_EVER);
	subnet_set(test, line.s1, 3, PI_LIFETIMES, FOR_EVER);
	subnet_set(test, line.s2, 2, PI_LIFETIMES, FOR_EVER);
	return line;
}

static void table_of_the_two_ports_picks_the_lane(struct kunit *test)
{
	struct ib_smp *smp = subnet_smp(test, SET, IB_SMP_ATTR_SL_TO_VL_TABLE, 0x0402);
	struct subnet_line line = patient_line(test);

	subnet_send_flow(test, line.a, &(struct subnet_flow){ 2, 14 }, 1);
	KUNIT_EXPECT_EQ(test, line.b->vl, 14);

	smp->data[7] = 0x90;
	KUNIT_ASSERT_EQ(test, subnet_ask(test, line.s2, smp), 0);
	subnet_send_flow(test, line.a, &(struct subnet_flow){ 2, 14 }, 1);
	KUNIT_EXPECT_EQ(test, line.b->vl, 9);
	KUNIT_EXPECT_EQ(test, line.b->route.sl, 14);
}

static void level_with_no_working_lane_is_discarded(struct kunit *test)
{
	struct subnet_line line = patient_line(test);

	subnet_send_flow(test, line.a, &(struct subnet_flow){ 2, 15 }, 1);
	KUNIT_EXPECT_EQ(test, subnet_count(&line.a->node, 1, SHCA_XMIT_DISCARDS), 1);

	/* Set OperationalVLs to four VLs. */
	KUNIT_ASSERT_EQ(test, subnet_set(test, line.s1, 3, PI_VLS, 0x30), 0);
	subnet_send_flow(test, line.a, &(struct subnet_flow){ 2, 4 }, 1);
	subnet_send_flow(test, line.a, &(struct subnet_flow){ 2, 3 }, 1);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s1, 3, SHCA_XMIT_DISCARDS), 1);
	KUNIT_EXPECT_EQ(test, line.b->packets, 1);
}

static void slow_receiver_stalls_only_its_lane_and_loses_nothing(struct kunit *test)
{
	struct subnet_line line = patient_line(test);
	struct shca_own_mad mad;

	subnet_block(test, line.b, BIT(0));
	subnet_send_flow(test, line.a, &to_b, MANY);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s2, 2, SHCA_XMIT_UNICAST),
			DIV_ROUND_UP(SHCA_VL_BUFFER, 1024 + SHCA_CREDITS_PER_PACKET));
	KUNIT_EXPECT_LT(test, subnet_count(&line.a->node, 1, SHCA_XMIT_UNICAST), MANY);
	subnet_await(test, shca_phys_port_read(&line.s1->ports[3], SHCA_XMIT_WAIT) > 0);

	subnet_send_flow(test, line.a, &(struct subnet_flow){ 2, 1 }, MANY);
	shca_smp_init(&mad, subnet_smp(test, SET, 0, 0), 1, 2);
	subnet_send(test, line.a, &mad.burst);
	KUNIT_EXPECT_EQ(test, line.b->packets, MANY + 1);

	line.b->out_of_order = 0;
	subnet_block(test, line.b, 0);
	subnet_await(test, READ_ONCE(line.b->packets) == 2 * MANY + 1);
	KUNIT_EXPECT_EQ(test, line.b->out_of_order, 0);
	subnet_settle(test);
	KUNIT_EXPECT_EQ(test, atomic_read(&line.s2->ports[4].buffer.used[0]), 0);
}

static void expect_all_to_be_discarded(struct kunit *test, struct subnet_line *line,
				       enum shca_counter cause)
{
	subnet_block(test, line->b, BIT(0));
	subnet_send_flow(test, line->a, &to_b, MANY);
	subnet_await(test, subnet_count(line->s2, 2, cause) +
		     subnet_count(line->s2, 2, SHCA_XMIT_UNICAST) == MANY);
	KUNIT_EXPECT_GT(test, subnet_count(line->s2, 2, SHCA_XMIT_DISCARDS), MANY / 2);
}

static void head_of_queue_lifetime_discards(struct kunit *test)
{
	struct subnet_line line = patient_line(test);

	subnet_set(test, line.s2, 2, PI_LIFETIMES, 8);
	expect_all_to_be_discarded(test, &line, SHCA_HOQ_DISCARDS);
}

/* Discarding the packets one HOQLife at a time would take a minute and a half. */
static void stalled_lane_discards_all_at_once(struct kunit *test)
{
	struct subnet_line line = patient_line(test);

	subnet_set(test, line.s2, 2, PI_LIFETIMES, 1 << 5 | 17);
	expect_all_to_be_discarded(test, &line, SHCA_HOQ_DISCARDS);
}

static void switch_lifetime_discards(struct kunit *test)
{
	struct subnet_line line = patient_line(test);

	set_lifetime(test, line.s2, 12);
	expect_all_to_be_discarded(test, &line, SHCA_LIFETIME_DISCARDS);
}

static void link_that_goes_down_gives_back_its_credits(struct kunit *test)
{
	struct subnet_line line = patient_line(test);

	subnet_block(test, line.b, BIT(0));
	subnet_send_flow(test, line.a, &to_b, MANY);
	subnet_pull(line.s2, 2);
	subnet_settle(test);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s2, 2, SHCA_INACTIVE_DISCARDS) +
			subnet_count(line.s2, 2, SHCA_XMIT_UNICAST), MANY);
	KUNIT_EXPECT_EQ(test, atomic_read(&line.s1->ports[1].buffer.used[0]), 0);
}

static void sender_that_ignores_credits_overruns_and_is_trapped(struct kunit *test)
{
	struct subnet_line line = patient_line(test);
	struct shca_phys_port *in = &line.s2->ports[4];

	subnet_set(test, line.s2, 0, PI_SM_LID + 1, 1);
	subnet_set(test, line.s2, 4, PI_THRESHOLDS, 2);
	subnet_block(test, line.b, BIT(0));
	subnet_send_flow(test, line.a, &to_b, MANY);

	atomic_add(SZ_8M, &in->buffer.used[0]);
	local_bh_disable();
	rcu_read_lock();
	for (int i = 0; i < 3; i++) {
		struct shca_own_mad mad;

		shca_gmp_init(&mad, &line.a->mad, &(struct shca_local_route){ .dlid = 2 }, 0, 5);
		shca_cable_arrive(in, &mad.burst);
	}
	rcu_read_unlock();
	local_bh_enable();
	subnet_settle(test);

	KUNIT_EXPECT_EQ(test, subnet_count(line.s2, 4, SHCA_RCV_ERRORS), 3);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s2, 4, SHCA_OVERRUN_ERRORS), 1);
	KUNIT_EXPECT_MEMEQ(test, line.a->mad.data + 4, "\0\x82\0\x04\0\0\0\0\0\x04\x04", 11);
}

static struct shca_arbiter *make_arbiter(struct kunit *test, const char *low, const char *high)
{
	struct shca_arbiter *arbiter = kunit_kzalloc(test, sizeof(*arbiter), GFP_KERNEL);
	struct ib_vl_weight_elem entries[SHCA_ARBITER_ENTRIES];

	KUNIT_ASSERT_NOT_NULL(test, arbiter);
	memcpy_and_pad(entries, sizeof(entries), low, strlen(low), 0);
	shca_arbiter_set(arbiter, SHCA_LOW_PRIORITY, entries);
	memcpy_and_pad(entries, sizeof(entries), high, strlen(high), 0);
	shca_arbiter_set(arbiter, SHCA_HIGH_PRIORITY, entries);
	return arbiter;
}

/*
 * Returns how many of 1200 arbitrations VL 1 wins while VLs 1 to 3 are all busy. Packets on VL 1
 * have @bytes, and the others 4096.
 */
static u32 turns_of_lane_1(struct shca_arbiter *arbiter, u32 bytes)
{
	u32 turns = 0;

	for (int i = 0; i < 1200; i++) {
		u8 vl = shca_arbiter_pick(arbiter, GENMASK(3, 1));

		shca_arbiter_charge(arbiter, vl == 1 ? bytes : 4096);
		turns += vl == 1;
	}
	return turns;
}

static void weights_divide_bytes_whatever_the_packets(struct kunit *test)
{
	static const struct {
		const char *table;
		int bytes, turns;
	} cases[] = {
		{ "\x01\xc0\x02\x40", 4096, 900 }, { "\x01\x03\x02\x01", 4096, 900 },
		{ "\x01\x40\x02\x40", 2048, 800 }, { "\x02\x40\x04\x40", 4096, 0 },
	};

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		int turns = turns_of_lane_1(make_arbiter(test, cases[i].table, ""), cases[i].bytes);

		KUNIT_EXPECT_LE_MSG(test, abs(turns - cases[i].turns), 1, "case %d", i);
	}
}

static void high_priority_goes_first_up_to_its_limit(struct kunit *test)
{
	static const u16 limits_and_turns[][2] = { { 0, 600 }, { 3, 900 }, { 255, 1200 } };

	for (int i = 0; i < ARRAY_SIZE(limits_and_turns); i++) {
		struct shca_arbiter *arbiter = make_arbiter(test, "\x02\xff", "\x01\x01");

		arbiter->high_limit = limits_and_turns[i][0];
		KUNIT_EXPECT_EQ(test, turns_of_lane_1(arbiter, 4096), limits_and_turns[i][1]);
	}
}

static void lane_with_no_weight_waits_until_it_has_one(struct kunit *test)
{
	struct ib_smp *smp = subnet_smp(test, SET, IB_SMP_ATTR_VL_ARB_TABLE, 0x10003);
	struct subnet_line line = patient_line(test);

	KUNIT_ASSERT_EQ(test, subnet_ask(test, line.s1, smp), 0);
	subnet_send_flow(test, line.a, &to_b, 5);
	KUNIT_EXPECT_EQ(test, line.b->packets, 0);

	smp->method = SET;
	smp->data[1] = 1;
	KUNIT_ASSERT_EQ(test, subnet_ask(test, line.s1, smp), 0);
	KUNIT_EXPECT_EQ(test, line.b->packets, 5);
}

static struct kunit_case lanes_cases[] = {
	KUNIT_CASE(table_of_the_two_ports_picks_the_lane),
	KUNIT_CASE(level_with_no_working_lane_is_discarded),
	KUNIT_CASE(slow_receiver_stalls_only_its_lane_and_loses_nothing),
	KUNIT_CASE(head_of_queue_lifetime_discards),
	KUNIT_CASE(stalled_lane_discards_all_at_once),
	KUNIT_CASE(switch_lifetime_discards),
	KUNIT_CASE(link_that_goes_down_gives_back_its_credits),
	KUNIT_CASE(sender_that_ignores_credits_overruns_and_is_trapped),
	KUNIT_CASE(weights_divide_bytes_whatever_the_packets),
	KUNIT_CASE(high_priority_goes_first_up_to_its_limit),
	KUNIT_CASE(lane_with_no_weight_waits_until_it_has_one),
	{}
};

static struct kunit_suite lanes_suite = {
	.name = "shca_lanes", .init = subnet_init, .exit = subnet_exit,
	.test_cases = lanes_cases,
};

kunit_test_suite(lanes_suite);
