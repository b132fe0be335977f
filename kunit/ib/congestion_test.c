// SPDX-License-Identifier: GPL-2.0
/* Congestion control and adaptive routing. */
#include "ib/topo/adaptive.h"
#include "ib/topo/topology.h"
#include "rig/subnet.h"

#define GET	IB_MGMT_METHOD_GET
#define SET	IB_MGMT_METHOD_SET

static const struct subnet_flow to_b = { .dlid = 2 };

static struct shca_congestion_mad *request(struct kunit *test, u8 method, __be16 attribute,
					   u32 modifier)
{
	struct shca_congestion_mad *mad = (void *)subnet_smp(test, method, attribute, modifier);

	mad->hdr.mgmt_class = IB_MGMT_CLASS_CONG_MGMT;
	mad->hdr.class_version = 2;
	return mad;
}

static int ask(struct shca_node *node, struct shca_congestion_mad *mad)
{
	if (shca_cca(node->ports, mad) != SHCA_MAD_ANSWERED)
		return -1;
	return be16_to_cpu(mad->hdr.status);
}

/* Blocks host b so that a queue builds at port 2 of s2. Returns how many packets got a FECN. */
static u32 marks_in_a_queue(struct kunit *test, struct subnet_line *line, u8 threshold, u8 victims)
{
	struct shca_congestion_mad *mad = request(test, SET, SHCA_CC_SWITCH_SETTING, 0);

	mad->data[3] = 0x15;
	mad->data[35] = victims;
	mad->data[68] = threshold << 4;
	KUNIT_ASSERT_EQ(test, ask(line->s2, mad), 0);

	line->b->packets = 0;
	line->b->marked = 0;
	subnet_block(test, line->b, BIT(0));
	subnet_send_flow(test, line->a, &to_b, 80);
	subnet_block(test, line->b, 0);
	subnet_await(test, READ_ONCE(line->b->packets) == 80);
	return line->b->marked;
}

static void switch_marks_by_its_threshold_and_logs_it(struct kunit *test)
{
	struct shca_congestion_mad *log = request(test, GET, SHCA_CC_LOG, 0);
	struct subnet_line line = subnet_line(test);

	KUNIT_EXPECT_EQ(test, marks_in_a_queue(test, &line, 0, BIT(2)), 0);
	KUNIT_EXPECT_EQ(test, marks_in_a_queue(test, &line, 1, BIT(2)), 0);

	/*
	 * Of the 37 queued packets, the last 6 have less than 8 KiB behind them and are not marked.
	 */
	KUNIT_EXPECT_EQ(test, marks_in_a_queue(test, &line, 15, BIT(2)), 31);
	KUNIT_ASSERT_EQ(test, ask(line.s2, log), 0);
	KUNIT_EXPECT_MEMEQ(test, log->all, "\x01\0\0\x1f", 4);
	KUNIT_EXPECT_MEMEQ(test, log->all + 39, "\x04\0\x01\0\x02", 5);

	KUNIT_EXPECT_LT(test, marks_in_a_queue(test, &line, 15, 0), 31);
}

static void requests_out_of_range_get_their_status(struct kunit *test)
{
	struct shca_node *sw = subnet_switch(test, 48), *host = &subnet_host(test)->node;
	struct shca_congestion_mad *table = request(test, SET, SHCA_CC_TABLE, 0);

	KUNIT_EXPECT_EQ(test, ask(sw, request(test, SET, SHCA_CC_PORT_SETTINGS, 1)), 0);
	KUNIT_EXPECT_EQ(test, ask(sw, request(test, SET, SHCA_CC_PORT_SETTINGS, 2)),
			SHCA_MAD_INVALID);
	KUNIT_EXPECT_EQ(test, ask(sw, request(test, GET, SHCA_CC_TABLE, 0)), SHCA_MAD_UNSUPPORTED);
	KUNIT_EXPECT_EQ(test, ask(host, request(test, SET, SHCA_CC_LOG, 0)), SHCA_MAD_UNSUPPORTED);
	KUNIT_EXPECT_EQ(test, ask(host, request(test, SET, SHCA_CC_TABLE, 2)), SHCA_MAD_INVALID);
	table->data[1] = 128;
	KUNIT_EXPECT_EQ(test, ask(host, table), SHCA_MAD_INVALID);
}

static void key_guards_the_settings(struct kunit *test)
{
	struct shca_congestion_mad *key = request(test, SET, SHCA_CC_KEY_INFO, 0);
	struct shca_congestion_mad *setting = request(test, SET, SHCA_CC_SWITCH_SETTING, 0);
	struct shca_node *sw = subnet_switch(test, 2);

	key->data[7] = 9;
	KUNIT_ASSERT_EQ(test, ask(sw, key), 0);
	KUNIT_EXPECT_EQ(test, ask(sw, setting), -1);
	KUNIT_EXPECT_EQ(test, ask(sw, request(test, GET, SHCA_CC_INFO, 0)), 0);
	setting->key = cpu_to_be64(9);
	KUNIT_EXPECT_EQ(test, ask(sw, setting), 0);
}

static void becns_move_along_the_table_and_time_moves_back(struct kunit *test)
{
	struct shca_congestion_mad *setting = request(test, SET, SHCA_CC_ADAPTER_SETTING, 0);
	struct shca_congestion_mad *table = request(test, SET, SHCA_CC_TABLE, 0);
	struct shca_node *host = &subnet_host(test)->node;
	struct shca_throttles *throttles = &host->ends->throttles;
	const struct shca_adapter_log_entry flow = {};
	const u64 period = 1000 * 1024;
	struct shca_throttle own = {};
	u64 now = 100 * period;

	/* SL 0 gets a CCTI_Timer of 1000, a CCTI_Increase of 1 and a Trigger_Threshold of 2. */
	memcpy(setting->data, "\0\0\0\x01\x03\xe8\x01\x02", 8);
	/*
	 * The congestion control table (CCT) has delays of 0, 1 and 3 packet times. The last is
	 * encoded as 12 shifted right by 2.
	 */
	memcpy(table->data, "\0\x02\0\0\0\0\0\x01\x80\x0c", 10);
	KUNIT_ASSERT_EQ(test, ask(host, setting) | ask(host, table), 0);
	throttles->line_rate = 4000000;

	local_bh_disable();
	KUNIT_EXPECT_EQ(test, shca_throttle_charge(throttles, &own, 0, 1000, now), 0);
	shca_throttle_becn(throttles, &own, 0, &flow, now);
	KUNIT_EXPECT_EQ(test, shca_throttle_charge(throttles, &own, 0, 1000, now), 2000000);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(throttles->log.events), 0);
	shca_throttle_becn(throttles, &own, 0, &flow, now);
	shca_throttle_becn(throttles, &own, 0, &flow, now);
	KUNIT_EXPECT_EQ(test, shca_throttle_charge(throttles, &own, 0, 9000, now), 1000000);
	KUNIT_EXPECT_GT(test, own.ready_at, now + 7 * NSEC_PER_MSEC);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(throttles->log.events), 1);
	KUNIT_EXPECT_EQ(test, shca_throttle_charge(throttles, &own, 0, 1, now + period), 2000000);
	KUNIT_EXPECT_EQ(test, shca_throttle_charge(throttles, &own, 0, 1, now + 2 * period), 0);
	local_bh_enable();
}

/* Adds two paths from s1 to s2: port 6, as short as port 3, and port 7, through a third switch. */
static struct subnet_line adaptive_line(struct kunit *test)
{
	struct subnet_line line = subnet_line(test);
	struct shca_node *detour = subnet_switch(test, 2);

	subnet_plug(line.s1, 6, line.s2, 6);
	subnet_plug(line.s1, 7, detour, 1);
	subnet_plug(detour, 2, line.s2, 7);
	subnet_activate(test, line.s1, 3);
	subnet_activate(test, line.s2, 4);
	subnet_activate(test, detour, 5);
	subnet_route(test, detour, "\x01\x02");
	scoped_guard(mutex, &shca_topology_lock)
		KUNIT_ASSERT_EQ(test, shca_adaptive_set(to_switch(line.s1), true), 0);
	return line;
}

static void flows_spread_over_the_shortest_ways_only(struct kunit *test)
{
	struct subnet_line line = adaptive_line(test);

	for (u32 qpn = 2; qpn < 10; qpn++)
		subnet_send_flow(test, line.a, &(struct subnet_flow){ .dlid = 2, .qpn = qpn }, 20);
	KUNIT_EXPECT_EQ(test, line.b->packets, 160);
	KUNIT_EXPECT_GT(test, subnet_count(line.s1, 3, SHCA_XMIT_UNICAST), 0);
	KUNIT_EXPECT_GT(test, subnet_count(line.s1, 6, SHCA_XMIT_UNICAST), 0);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s1, 7, SHCA_XMIT_UNICAST), 0);
}

static void what_cannot_be_put_in_order_keeps_to_the_table(struct kunit *test)
{
	struct subnet_flow flow = { .dlid = 2, .opcode = IB_OPCODE_UC_SEND_ONLY };
	struct subnet_line line = adaptive_line(test);

	for (flow.qpn = 2; flow.qpn < 10; flow.qpn++)
		subnet_send_flow(test, line.a, &flow, 20);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s1, 3, SHCA_XMIT_UNICAST), 160);
}

static struct kunit_case congestion_cases[] = {
	KUNIT_CASE(switch_marks_by_its_threshold_and_logs_it),
	KUNIT_CASE(requests_out_of_range_get_their_status),
	KUNIT_CASE(key_guards_the_settings),
	KUNIT_CASE(becns_move_along_the_table_and_time_moves_back),
	KUNIT_CASE(flows_spread_over_the_shortest_ways_only),
	KUNIT_CASE(what_cannot_be_put_in_order_keeps_to_the_table),
	{}
};

static struct kunit_suite congestion_suite = {
	.name = "shca_congestion", .init = subnet_init, .exit = subnet_exit,
	.test_cases = congestion_cases,
};

kunit_test_suite(congestion_suite);
