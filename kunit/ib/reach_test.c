// SPDX-License-Identifier: GPL-2.0
/* Reachability: partition enforcement at switch ports, and the router. */
#include <rdma/ib_sa.h>

#include "rig/subnet.h"

#define SET		IB_MGMT_METHOD_SET
#define INBOUND		0x08
#define OUTBOUND	0x04

static void enforce(struct kunit *test, struct shca_node *sw, u8 port, u8 ways, u16 pkey)
{
	struct ib_smp *smp = subnet_smp(test, SET, IB_SMP_ATTR_PKEY_TABLE, port << 16);

	smp->data[2] = pkey >> 8;
	smp->data[3] = pkey;
	KUNIT_ASSERT_EQ(test, subnet_ask(test, sw, smp), 0);
	KUNIT_ASSERT_EQ(test, subnet_set(test, sw, port, PI_VLS, ways), 0);
}

static bool passes(struct kunit *test, struct subnet_line *line, u16 pkey)
{
	line->b->packets = 0;
	subnet_send_flow(test, line->a, &(struct subnet_flow){ .dlid = 2, .pkey = pkey }, 1);
	return line->b->packets;
}

static void limited_member_cannot_claim_to_be_a_full_one(struct kunit *test)
{
	struct subnet_line line = subnet_line(test);

	enforce(test, line.s1, 1, INBOUND, 0x0005);
	KUNIT_EXPECT_TRUE(test, passes(test, &line, 0x0005));
	KUNIT_EXPECT_FALSE(test, passes(test, &line, 0x8005));
	KUNIT_EXPECT_FALSE(test, passes(test, &line, 0x0004));
	KUNIT_EXPECT_FALSE(test, passes(test, &line, 0));
	KUNIT_EXPECT_EQ(test, subnet_count(line.s1, 1, SHCA_RCV_CONSTRAINT_ERRORS), 3);

	enforce(test, line.s1, 1, 0, 0x0005);
	KUNIT_EXPECT_TRUE(test, passes(test, &line, 0x8005));
}

static void limited_member_hears_only_full_ones(struct kunit *test)
{
	struct subnet_line line = subnet_line(test);

	subnet_set(test, line.s2, 0, PI_SM_LID + 1, 1);
	enforce(test, line.s2, 2, OUTBOUND, 0x0005);
	KUNIT_EXPECT_TRUE(test, passes(test, &line, 0x8005));
	KUNIT_EXPECT_FALSE(test, passes(test, &line, 0x0005));
	KUNIT_EXPECT_EQ(test, subnet_count(line.s2, 2, SHCA_XMIT_CONSTRAINT_ERRORS), 1);

	/* The SM must receive trap 259, with the two LIDs and the P_Key. */
	KUNIT_EXPECT_MEMEQ(test, line.a->mad.data, "\x82\0\0\x02\x01\x03\0\x04", 8);
	KUNIT_EXPECT_MEMEQ(test, line.a->mad.data + 12, "\0\x01\0\x02\0\x05", 6);
}

static void flood_of_bad_keys_makes_one_trap_until_it_is_repressed(struct kunit *test)
{
	struct subnet_line line = subnet_line(test);
	const struct shca_traps *traps = &line.s2->ends->traps;
	u32 first = traps->last_tid;

	subnet_set(test, line.s2, 0, PI_SM_LID + 1, 1);
	enforce(test, line.s2, 2, OUTBOUND, 0x8005);
	subnet_send_flow(test, line.a, &(struct subnet_flow){ .dlid = 2, .pkey = 0x8006 }, 100);
	KUNIT_EXPECT_EQ(test, traps->last_tid - first, 1);
	subnet_await(test, READ_ONCE(line.a->packets) >= 2);
}

/*
 * Two subnets and a router. Host "near" has LID 1 in subnet 1. Host "far" has LID 7 in subnet 2,
 * and acts as that subnet's SM and SA.
 */
struct internet {
	struct subnet_host *near, *far;
	struct shca_node *router;
	struct ib_grh grh;
};

static void configure(struct kunit *test, struct shca_node *router, u8 port, u8 lid, u8 sm_lid)
{
	struct ib_smp *smp = subnet_edit(test, router, port);

	smp->data[PI_PREFIX + 7] = port;
	smp->data[PI_LID + 1] = lid;
	smp->data[PI_SM_LID + 1] = sm_lid;
	KUNIT_ASSERT_EQ(test, subnet_ask(test, router, smp), 0);
}

static struct internet make_internet(struct kunit *test)
{
	struct internet net = { subnet_host(test), subnet_host(test), subnet_router(test) };

	subnet_plug(&net.near->node, 1, net.router, 1);
	subnet_plug(&net.far->node, 1, net.router, 2);
	subnet_activate(test, &net.near->node, 1);
	subnet_activate(test, &net.far->node, 7);
	subnet_activate(test, net.router, 2);
	configure(test, net.router, 1, 2, 1);
	configure(test, net.router, 2, 8, 7);
	net.grh.dgid.global.subnet_prefix = net.router->ends[1].address.prefix;
	net.grh.dgid.raw[15] = 0x77;
	net.grh.hop_limit = 2;
	return net;
}

static void send_across(struct kunit *test, struct internet *net, u32 packets)
{
	net->far->packets = 0;
	subnet_send_flow(test, net->near, &(struct subnet_flow){ .dlid = 2, .grh = &net->grh },
			 packets);
}

/* Answers the router's last PathRecord query with @dlid and SL 3. */
static void answer(struct kunit *test, struct internet *net, u16 from, u8 dlid)
{
	struct ib_sa_mad *mad = (void *)subnet_smp(test, 0, 0, 0);
	struct shca_own_mad own;

	memcpy(mad, &net->far->mad, sizeof(*mad));
	KUNIT_ASSERT_EQ(test, be16_to_cpu(mad->mad_hdr.attr_id), IB_SA_ATTR_PATH_REC);
	KUNIT_EXPECT_MEMEQ(test, mad->data + 8, &net->grh.dgid, sizeof(net->grh.dgid));
	mad->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	mad->data[41] = dlid;
	mad->data[53] = 3;

	net->far->packets = 0;
	shca_gmp_init(&own, mad, &(struct shca_local_route){ .dlid = 8, .slid = from }, 0xffff, 1);
	subnet_send(test, net->far, &own.burst);
}

static void router_asks_for_the_lid_and_counts_the_hop(struct kunit *test)
{
	struct internet net = make_internet(test);

	send_across(test, &net, 5);
	answer(test, &net, 6, 7);
	KUNIT_EXPECT_EQ_MSG(test, net.far->packets, 0, "only the manager is believed");
	answer(test, &net, 7, 7);
	KUNIT_EXPECT_EQ(test, net.far->packets, 5);
	KUNIT_EXPECT_EQ(test, net.far->out_of_order, 0);

	send_across(test, &net, 1);
	KUNIT_EXPECT_EQ(test, net.far->packets, 1);
	KUNIT_EXPECT_EQ(test, net.far->hop_limit, 1);
	KUNIT_EXPECT_EQ(test, net.far->route.slid, 8);
	KUNIT_EXPECT_EQ(test, net.far->route.dlid, 7);
	KUNIT_EXPECT_EQ(test, net.far->route.sl, 3);
}

static void router_discards_what_has_no_hop_left_or_no_way(struct kunit *test)
{
	struct internet net = make_internet(test);

	net.grh.hop_limit = 1;
	send_across(test, &net, 1);
	net.grh.hop_limit = 9;
	net.grh.dgid.raw[7] = 3;
	send_across(test, &net, 1);
	KUNIT_EXPECT_EQ(test, subnet_count(net.router, 1, SHCA_RELAY_ERRORS), 2);
	KUNIT_EXPECT_EQ(test, subnet_count(net.router, 2, SHCA_XMIT_UNICAST), 0);

	/*
	 * Only the last 64 packets wait for the path, and they are dropped when the SA finds none.
	 */
	net.grh.dgid.raw[7] = 2;
	send_across(test, &net, 100);
	KUNIT_EXPECT_EQ(test, subnet_count(net.router, 1, SHCA_RELAY_ERRORS), 2 + 36);
	answer(test, &net, 7, 0);
	KUNIT_EXPECT_EQ(test, subnet_count(net.router, 1, SHCA_RELAY_ERRORS), 2 + 100);
}

static struct kunit_case reach_cases[] = {
	KUNIT_CASE(limited_member_cannot_claim_to_be_a_full_one),
	KUNIT_CASE(limited_member_hears_only_full_ones),
	KUNIT_CASE(flood_of_bad_keys_makes_one_trap_until_it_is_repressed),
	KUNIT_CASE(router_asks_for_the_lid_and_counts_the_hop),
	KUNIT_CASE(router_discards_what_has_no_hop_left_or_no_way),
	{}
};

static struct kunit_suite reach_suite = {
	.name = "shca_reach", .init = subnet_init, .exit = subnet_exit,
	.test_cases = reach_cases,
};

kunit_test_suite(reach_suite);
