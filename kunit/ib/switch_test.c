// SPDX-License-Identifier: GPL-2.0
/* Forwarding, and a switch's port 0. */
#include "rig/subnet.h"

#define GET	IB_MGMT_METHOD_GET
#define SET	IB_MGMT_METHOD_SET
#define GROUP	0xc001

static void set_group(struct kunit *test, struct shca_node *sw, u32 position, u16 ports)
{
	struct ib_smp *smp = subnet_smp(test, SET, IB_SMP_ATTR_MCAST_FORWARD_TABLE, position << 28);

	smp->data[2] = ports >> 8;
	smp->data[3] = ports;
	KUNIT_ASSERT_EQ(test, subnet_ask(test, sw, smp), 0);
}

static void unicast_follows_the_tables_and_is_counted(struct kunit *test)
{
	struct subnet_line line = subnet_line(test);

	subnet_send_data(test, line.a, 2, 3 * 1024 + 1);
	KUNIT_EXPECT_EQ(test, line.b->packets, 4);
	KUNIT_EXPECT_EQ(test, line.b->route.slid, 1);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s1, 3, SHCA_XMIT_UNICAST), 4);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s2, 4, SHCA_RCV_WORDS), 4 * 6 + 3 * 256 + 1);
}

static void what_has_no_way_is_discarded_and_counted(struct kunit *test)
{
	struct subnet_line line = subnet_line(test);

	/*
	 * In the LFT of s1, LID 5 has no port, 6 a nonexistent port, 7 the input port and 8 a port
	 * with no cable. LID 9 is above LinearFDBTop.
	 */
	for (int lid = 5; lid <= 9; lid++)
		subnet_send_data(test, line.a, lid, 8);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s1, 1, SHCA_RELAY_ERRORS), 4);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s1, 5, SHCA_XMIT_DISCARDS), 1);

	subnet_set(test, line.s1, 3, PI_MTU, IB_MTU_512 << 4);
	subnet_send_data(test, line.a, 2, 513);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s1, 3, SHCA_XMIT_DISCARDS), 1);
	KUNIT_EXPECT_EQ(test, line.a->packets + line.b->packets, 0);
	subnet_send_data(test, line.a, 2, 512);
	KUNIT_EXPECT_EQ(test, line.b->packets, 1);
}

static void multicast_goes_to_each_port_but_its_own(struct kunit *test)
{
	struct subnet_host *c = subnet_host(test), *d = subnet_host(test);
	struct subnet_line line = subnet_line(test);

	subnet_plug(&c->node, 1, line.s1, 17);
	subnet_plug(&d->node, 1, line.s1, 18);
	subnet_activate(test, &c->node, 5);
	subnet_activate(test, &d->node, 6);
	subnet_activate(test, line.s1, 3);
	set_group(test, line.s1, 0, BIT(1) | BIT(3));
	set_group(test, line.s1, 1, BIT(17 - 16) | BIT(15));
	set_group(test, line.s2, 0, BIT(2) | BIT(4));

	subnet_send_data(test, line.a, GROUP, 8);
	subnet_send_data(test, line.a, GROUP + 1, 8);
	KUNIT_EXPECT_EQ(test, line.a->packets + d->packets, 0);
	KUNIT_EXPECT_EQ(test, line.b->packets, 1);
	KUNIT_EXPECT_EQ(test, c->packets, 1);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s1, 17, SHCA_XMIT_MULTICAST), 1);
}

static struct subnet_line make_loops(struct kunit *test)
{
	struct subnet_line line = subnet_line(test);

	subnet_plug(line.s1, 6, line.s2, 6);
	subnet_plug(line.s1, 7, line.s2, 7);
	subnet_activate(test, line.s1, 3);
	subnet_activate(test, line.s2, 4);
	return line;
}

static void unicast_loop_ends_after_64_cables(struct kunit *test)
{
	struct subnet_line line = make_loops(test);

	subnet_route(test, line.s2, "\x04\x06");
	subnet_send_data(test, line.a, 2, 8);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s1, 3, SHCA_XMIT_UNICAST), 32);
	KUNIT_EXPECT_EQ(test, subnet_count(line.s2, 6, SHCA_XMIT_DISCARDS), 1);
}

static bool is_empty(const struct shca_node *sw)
{
	const struct shca_phys_port *port;

	shca_for_each_port(port, sw)
		if (READ_ONCE(port->egress.waiting))
			return false;
	return true;
}

/* Each switch forwards two copies to the other, so without a bound there would be 2^63. */
static void multicast_storm_ends(struct kunit *test)
{
	struct subnet_line line = make_loops(test);

	set_group(test, line.s1, 0, BIT(3) | BIT(6) | BIT(7));
	set_group(test, line.s2, 0, BIT(4) | BIT(6) | BIT(7));
	subnet_send_data(test, line.a, GROUP, 8);
	subnet_await(test, is_empty(line.s1) && is_empty(line.s2) && is_empty(line.s1));
	KUNIT_EXPECT_GT(test, subnet_count(line.s1, 6, SHCA_LIFETIME_DISCARDS), 0);

	subnet_send_data(test, line.a, 2, 8);
	KUNIT_EXPECT_EQ(test, line.b->packets, 1);
}

static void send_smp(struct kunit *test, struct subnet_host *from, struct ib_smp *smp, u16 dlid)
{
	struct shca_own_mad mad;

	shca_smp_init(&mad, smp, from->node.ends->address.lid, dlid);
	subnet_send(test, from, &mad.burst);
}

static struct ib_smp *directed(struct kunit *test, const char *path, u8 hop_ptr)
{
	struct ib_smp *smp = subnet_smp(test, GET, IB_SMP_ATTR_NODE_INFO, 0);

	smp->mgmt_class = IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
	smp->hop_ptr = hop_ptr;
	smp->hop_cnt = strlen(path);
	smp->dr_slid = IB_LID_PERMISSIVE;
	smp->dr_dlid = IB_LID_PERMISSIVE;
	memcpy(smp->initial_path + 1, path, smp->hop_cnt);
	return smp;
}

static void expect_node_info(struct kunit *test, struct subnet_host *host, struct shca_node *of,
			     u8 port)
{
	KUNIT_ASSERT_EQ(test, host->packets, 1);
	KUNIT_EXPECT_EQ(test, host->vl, SHCA_VL15);
	KUNIT_EXPECT_EQ(test, host->mad.method, IB_MGMT_METHOD_GET_RESP);
	KUNIT_EXPECT_MEMEQ(test, host->mad.data + 12, &of->guid, sizeof(of->guid));
	KUNIT_EXPECT_EQ(test, host->mad.data[36], port);
	host->packets = 0;
}

static void port_0_answers_by_each_kind_of_route(struct kunit *test)
{
	struct subnet_line line = subnet_line(test);
	struct ib_smp *smp;

	send_smp(test, line.a, subnet_smp(test, GET, IB_SMP_ATTR_NODE_INFO, 0), 4);
	expect_node_info(test, line.a, line.s2, 4);

	send_smp(test, line.a, directed(test, "\x01\x03", 1), SHCA_PERMISSIVE_LID);
	expect_node_info(test, line.a, line.s2, 4);
	KUNIT_EXPECT_EQ(test, line.a->mad.hop_ptr, 1);
	KUNIT_EXPECT_TRUE(test, ib_get_smp_direction(&line.a->mad));

	smp = directed(test, "\x04", 0);
	smp->dr_slid = cpu_to_be16(1);
	send_smp(test, line.a, smp, 4);
	expect_node_info(test, line.a, line.s1, 3);

	smp = directed(test, "\x01", 1);
	smp->dr_dlid = cpu_to_be16(4);
	send_smp(test, line.a, smp, SHCA_PERMISSIVE_LID);
	expect_node_info(test, line.a, line.s2, 4);
}

static void directed_route_needs_no_tables_and_only_real_ports(struct kunit *test)
{
	struct subnet_host *a = subnet_host(test), *b = subnet_host(test);
	struct shca_node *sw = subnet_switch(test, 2);

	subnet_plug(&a->node, 1, sw, 1);
	subnet_plug(&b->node, 1, sw, 2);
	send_smp(test, a, directed(test, "\x01\x03", 1), SHCA_PERMISSIVE_LID);
	KUNIT_EXPECT_EQ(test, subnet_count(sw, 1, SHCA_VL15_DROPPED), 1);

	send_smp(test, a, directed(test, "\x01\x02", 1), SHCA_PERMISSIVE_LID);
	KUNIT_ASSERT_EQ(test, b->packets, 1);
	KUNIT_EXPECT_EQ(test, b->route.slid, SHCA_PERMISSIVE_LID);
	KUNIT_EXPECT_EQ(test, b->mad.hop_ptr, 2);
	KUNIT_EXPECT_EQ(test, b->mad.return_path[1], 1);
}

static void send_gmp(struct kunit *test, struct subnet_host *from, u16 pkey, u32 qkey)
{
	struct ib_smp *gmp = subnet_smp(test, GET, IB_PMA_CLASS_PORT_INFO, 0);
	struct shca_own_mad mad;

	gmp->mgmt_class = IB_MGMT_CLASS_PERF_MGMT;
	shca_smp_init(&mad, gmp, 1, 4);
	mad.burst.vl = 0;
	mad.burst.hdr = (struct shca_hdr){
		.opcode = IB_OPCODE_UD_SEND_ONLY, .pkey = pkey, .dest_qpn = 1, .qkey = qkey,
		.src_qpn = 9,
	};
	subnet_send(test, from, &mad.burst);
}

static void port_0_checks_the_keys_of_other_mads(struct kunit *test)
{
	struct subnet_line line = subnet_line(test);

	send_gmp(test, line.a, 0x8001, IB_QP1_QKEY);
	send_gmp(test, line.a, 0x7fff, 5);
	KUNIT_EXPECT_MEMEQ(test, subnet_port_info(test, line.s2, 0) + PI_PKEY_VIOLATIONS,
			   "\0\x01\0\x01", 4);
	send_gmp(test, line.a, 0x7fff, IB_QP1_QKEY);
	KUNIT_EXPECT_EQ(test, line.a->packets, 1);
	KUNIT_EXPECT_EQ(test, line.a->hdr.dest_qpn, 9);
	KUNIT_EXPECT_EQ(test, line.a->hdr.pkey, 0xffff);
}

static bool link_changed(struct kunit *test, struct shca_node *sw)
{
	struct ib_smp *smp = subnet_smp(test, GET, IB_SMP_ATTR_SWITCH_INFO, 0);

	return !subnet_ask(test, sw, smp) && (smp->data[11] & 0x04);
}

/* Makes s2 repeat its traps, as its timer would. Returns how many packets reach the SM. */
static u32 traps_again(struct kunit *test, struct subnet_line *line)
{
	line->a->packets = 0;
	shca_end_post(line->s2->ends, SHCA_END_REPEAT);
	subnet_settle(test);
	return line->a->packets;
}

static void link_change_is_trapped_until_repressed(struct kunit *test)
{
	struct ib_smp *repress = subnet_smp(test, IB_MGMT_METHOD_TRAP_REPRESS, 0, 0);
	struct subnet_line line = subnet_line(test);

	subnet_set(test, line.s2, 0, PI_SM_LID + 1, 1);
	KUNIT_EXPECT_FALSE(test, link_changed(test, line.s2));
	KUNIT_EXPECT_EQ(test, line.a->packets, 0);

	subnet_pull(line.s2, 2);
	KUNIT_EXPECT_TRUE(test, link_changed(test, line.s2));
	KUNIT_ASSERT_GE(test, line.a->packets, 1);
	KUNIT_EXPECT_EQ(test, line.a->mad.method, IB_MGMT_METHOD_TRAP);
	KUNIT_EXPECT_MEMEQ(test, line.a->mad.data, "\x81\0\0\x02\0\x80\0\x04\0\0\0\x04", 12);
	KUNIT_EXPECT_TRUE(test, hrtimer_cancel(&line.s2->ends->traps.timer));

	repress->tid = line.a->mad.tid ^ cpu_to_be64(1);
	send_smp(test, line.a, repress, 4);
	KUNIT_EXPECT_GE(test, traps_again(test, &line), 1);
	repress->tid = line.a->mad.tid;
	send_smp(test, line.a, repress, 4);
	KUNIT_EXPECT_EQ(test, traps_again(test, &line), 0);
}

static struct kunit_case switch_cases[] = {
	KUNIT_CASE(unicast_follows_the_tables_and_is_counted),
	KUNIT_CASE(what_has_no_way_is_discarded_and_counted),
	KUNIT_CASE(multicast_goes_to_each_port_but_its_own),
	KUNIT_CASE(unicast_loop_ends_after_64_cables),
	KUNIT_CASE(multicast_storm_ends),
	KUNIT_CASE(port_0_answers_by_each_kind_of_route),
	KUNIT_CASE(directed_route_needs_no_tables_and_only_real_ports),
	KUNIT_CASE(port_0_checks_the_keys_of_other_mads),
	KUNIT_CASE(link_change_is_trapped_until_repressed),
	{}
};

static struct kunit_suite switch_suite = {
	.name = "shca_switch", .init = subnet_init, .exit = subnet_exit, .test_cases = switch_cases,
};

kunit_test_suite(switch_suite);
