// SPDX-License-Identifier: GPL-2.0
/* The subnet management agent, traps, and the performance agent. */
#include "rig/subnet.h"

#define GET	IB_MGMT_METHOD_GET
#define SET	IB_MGMT_METHOD_SET

static void node_info_tells_what_and_where(struct kunit *test)
{
	struct ib_smp *smp = subnet_smp(test, GET, IB_SMP_ATTR_NODE_INFO, 0);
	struct shca_node *sw = subnet_switch(test, 254);

	memset(smp->data, 0xee, sizeof(smp->data));
	KUNIT_ASSERT_EQ(test, shca_sma(&sw->ports[200], smp, 0), SHCA_MAD_ANSWERED);
	KUNIT_EXPECT_MEMEQ(test, smp->data, "\x01\x01\x02\xfe", 4);
	KUNIT_EXPECT_MEMEQ(test, smp->data + 12, &sw->guid, 8);
	KUNIT_EXPECT_MEMEQ(test, smp->data + 36, "\xc8\x02\x53\x48\0", 5);
}

static void requests_out_of_range_get_their_status(struct kunit *test)
{
	static const struct {
		u8 method;
		__be16 attribute;
		u32 modifier;
		int status;
	} requests[] = {
		{ SET, IB_SMP_ATTR_NODE_INFO, 0, SHCA_MAD_UNSUPPORTED },
		{ SET, IB_SMP_ATTR_NODE_DESC, 0, SHCA_MAD_UNSUPPORTED },
		{ GET, IB_SMP_ATTR_SM_INFO, 0, SHCA_MAD_UNSUPPORTED },
		{ GET, IB_SMP_ATTR_VENDOR_DIAG, 0, SHCA_MAD_UNSUPPORTED },
		{ GET, IB_SMP_ATTR_PORT_INFO, 16, 0 },
		{ GET, IB_SMP_ATTR_PORT_INFO, 17, SHCA_MAD_INVALID },
		{ SET, IB_SMP_ATTR_GUID_INFO, 3, 0 },
		{ SET, IB_SMP_ATTR_GUID_INFO, 4, SHCA_MAD_INVALID },
		{ SET, IB_SMP_ATTR_PKEY_TABLE, 1, SHCA_MAD_INVALID },
		{ SET, IB_SMP_ATTR_PKEY_TABLE, 0x100000, 0 },
		{ SET, IB_SMP_ATTR_PKEY_TABLE, 0x110000, SHCA_MAD_INVALID },
		{ SET, IB_SMP_ATTR_SL_TO_VL_TABLE, 0x1010, 0 },
		{ SET, IB_SMP_ATTR_SL_TO_VL_TABLE, 0x1110, SHCA_MAD_INVALID },
		{ SET, IB_SMP_ATTR_SL_TO_VL_TABLE, 0x1011, SHCA_MAD_INVALID },
		{ SET, IB_SMP_ATTR_VL_ARB_TABLE, 0x30010, 0 },
		{ SET, IB_SMP_ATTR_VL_ARB_TABLE, 0x20010, SHCA_MAD_INVALID },
		{ SET, IB_SMP_ATTR_VL_ARB_TABLE, 0x10011, SHCA_MAD_INVALID },
		{ SET, IB_SMP_ATTR_VL_ARB_TABLE, 0x10000, SHCA_MAD_INVALID },
		{ SET, IB_SMP_ATTR_LINEAR_FORWARD_TABLE, 767, 0 },
		{ SET, IB_SMP_ATTR_LINEAR_FORWARD_TABLE, 768, SHCA_MAD_INVALID },
		{ SET, IB_SMP_ATTR_MCAST_FORWARD_TABLE, 0x1000001f, 0 },
		{ SET, IB_SMP_ATTR_MCAST_FORWARD_TABLE, 0x10000020, SHCA_MAD_INVALID },
		{ SET, IB_SMP_ATTR_MCAST_FORWARD_TABLE, 0x20000000, SHCA_MAD_INVALID },
		{ IB_MGMT_METHOD_GET_RESP, IB_SMP_ATTR_NODE_INFO, 0, -1 },
	};
	struct shca_node *sw = subnet_switch(test, 16);
	struct ib_smp *smp;

	for (int i = 0; i < ARRAY_SIZE(requests); i++) {
		smp = subnet_smp(test, requests[i].method, requests[i].attribute,
				 requests[i].modifier);
		KUNIT_EXPECT_EQ_MSG(test, subnet_ask(test, sw, smp), requests[i].status, "%d", i);
	}

	smp = subnet_smp(test, GET, IB_SMP_ATTR_NODE_INFO, 0);
	smp->class_version = 2;
	KUNIT_EXPECT_EQ(test, subnet_ask(test, sw, smp), IB_MGMT_MAD_STATUS_BAD_VERSION);
}

static void adapter_passes_on_what_is_for_its_manager(struct kunit *test)
{
	struct shca_phys_port *port = &subnet_host(test)->node.ports[1];

	KUNIT_EXPECT_EQ(test, shca_sma(port, subnet_smp(test, GET, IB_SMP_ATTR_SM_INFO, 0), 0),
			SHCA_MAD_PASSED);
	KUNIT_EXPECT_EQ(test, shca_sma(port, subnet_smp(test, IB_MGMT_METHOD_TRAP, 0, 0), 0),
			SHCA_MAD_PASSED);
}

static void port_info_with_one_bad_value_changes_nothing(struct kunit *test)
{
	static const u8 faults[][2] = {
		{ PI_LID, 0xc0 }, { PI_SM_LID, 0xc0 }, { PI_LMC, 1 }, { PI_STATE, 5 },
		{ PI_PHYS, 0x10 }, { PI_PHYS, 0x50 }, { PI_PHYS, 0x01 }, { PI_MTU, 0x60 },
		{ PI_VLS, 0x60 }, { PI_WIDTH_ENABLED, 8 }, { PI_SPEED, 8 }, { PI_EXT_ENABLED, 8 },
		{ PI_EXT_ENABLED, 16 }, { PI_EXT2, 1 },
	};
	struct subnet_host *host = subnet_host(test);
	const u8 *before = subnet_port_info(test, &host->node, 1);

	for (int i = 0; i < ARRAY_SIZE(faults); i++) {
		struct ib_smp *smp = subnet_edit(test, &host->node, 1);

		smp->data[PI_LID + 1] = 7;
		smp->data[PI_WIDTH_ENABLED] = 1;
		smp->data[faults[i][0]] = faults[i][1];
		KUNIT_EXPECT_EQ_MSG(test, subnet_ask(test, &host->node, smp), SHCA_MAD_INVALID,
				    "fault %d", i);
		KUNIT_EXPECT_MEMEQ(test, smp->data, before, sizeof(smp->data));
	}
	KUNIT_EXPECT_EQ(test, host->news, 0);
}

static void each_change_is_news_of_its_own(struct kunit *test)
{
	static const struct {
		u8 offset, value;
		u32 news;
	} changes[] = {
		{ PI_LID + 1, 8, SHCA_END_LID_CHANGE }, { PI_LID + 1, 8, 0 },
		{ PI_LMC, 2, SHCA_END_LID_CHANGE },
		{ PI_SM_LID + 1, 1, SHCA_END_SM_CHANGE }, { PI_PREFIX + 7, 1, SHCA_END_GID_CHANGE },
		{ PI_REREGISTER, 0x80, SHCA_END_REREGISTER }, { PI_MTU, 0x30, 0 },
	};
	struct subnet_host *host = subnet_host(test);

	for (int i = 0; i < ARRAY_SIZE(changes); i++) {
		host->news = 0;
		KUNIT_EXPECT_EQ(test, subnet_set(test, &host->node, 1, changes[i].offset,
						 changes[i].value), 0);
		KUNIT_EXPECT_EQ_MSG(test, host->news, changes[i].news, "change %d", i);
	}
	KUNIT_EXPECT_EQ(test, shca_port_mtu(&host->node.ends->port), 1024);
	KUNIT_EXPECT_TRUE(test, shca_end_has_lid(host->node.ends, 11));
	KUNIT_EXPECT_FALSE(test, shca_end_has_lid(host->node.ends, 12));
}

static void tables_take_all_but_the_first_guid(struct kunit *test)
{
	struct ib_smp *guids = subnet_smp(test, SET, IB_SMP_ATTR_GUID_INFO, 0);
	struct ib_smp *pkeys = subnet_smp(test, SET, IB_SMP_ATTR_PKEY_TABLE, 0);
	struct subnet_host *host = subnet_host(test);

	memset(guids->data, 0x11, sizeof(guids->data));
	memset(pkeys->data, 0x22, sizeof(pkeys->data));
	KUNIT_EXPECT_EQ(test, subnet_ask(test, &host->node, guids), 0);
	KUNIT_EXPECT_EQ(test, subnet_ask(test, &host->node, pkeys), 0);
	KUNIT_EXPECT_MEMEQ(test, guids->data, "\0\0\0\0\0\0\0\x01\x11", 9);
	KUNIT_EXPECT_MEMEQ(test, pkeys->data + 30, "\x22\x22\0", 3);
	KUNIT_EXPECT_EQ(test, shca_port_find_pkey(&host->node.ends->port, 0xa222), 0);
	KUNIT_EXPECT_EQ(test, host->news, SHCA_END_GID_CHANGE | SHCA_END_PKEY_CHANGE);
}

static void violations_count_on_from_what_is_set(struct kunit *test)
{
	struct shca_node *node = &subnet_host(test)->node;

	shca_drop(&node->ends->port, SHCA_DROP_BAD_PKEY, 70000);
	KUNIT_EXPECT_MEMEQ(test, subnet_port_info(test, node, 1) + PI_PKEY_VIOLATIONS,
			   "\xff\xff", 2);
	subnet_set(test, node, 1, PI_PKEY_VIOLATIONS, 0);
	shca_drop(&node->ends->port, SHCA_DROP_BAD_PKEY, 2);
	KUNIT_EXPECT_MEMEQ(test, subnet_port_info(test, node, 1) + PI_PKEY_VIOLATIONS,
			   "\x01\x01", 2);
}

/*
 * Returns the first byte of the M_Key as a Get(PortInfo) without the key sees it, or -1 if there is
 * no answer.
 */
static int peek(struct kunit *test, struct shca_node *node)
{
	struct ib_smp *smp = subnet_smp(test, GET, IB_SMP_ATTR_PORT_INFO, 0);

	return subnet_ask(test, node, smp) ?: smp->data[PI_MKEY];
}

static void mkey_protects_by_its_level(struct kunit *test)
{
	static const int seen[] = { 0x77, 0, -1, -1 };
	struct shca_node *sw = subnet_switch(test, 1);

	subnet_set(test, sw, 0, PI_MKEY, 0x77);
	for (int sl = 0; sl < 4; sl++) {
		struct ib_smp *smp = subnet_edit(test, sw, 0);

		KUNIT_EXPECT_EQ(test, subnet_set(test, sw, 0, PI_LMC, sl << 6), 0);
		KUNIT_EXPECT_EQ(test, peek(test, sw), seen[sl]);
		smp->mkey = 0;
		smp->data[PI_LID + 1] = 9;
		KUNIT_EXPECT_EQ(test, subnet_ask(test, sw, smp), -1);
	}
	KUNIT_EXPECT_EQ(test, sw->ends->address.lid, 0);
	KUNIT_EXPECT_EQ(test, subnet_port_info(test, sw, 0)[PI_MKEY_VIOLATIONS + 1], 6);
}

static void mkey_can_be_read_once_its_lease_runs_out(struct kunit *test)
{
	struct shca_node *sw = subnet_switch(test, 1);

	subnet_set(test, sw, 0, PI_MKEY, 0x77);
	subnet_set(test, sw, 0, PI_LMC, 2 << 6);
	subnet_set(test, sw, 0, PI_LEASE, 1);
	KUNIT_EXPECT_EQ(test, peek(test, sw), -1);
	KUNIT_EXPECT_GT(test, sw->ends->mkey.lease_end, get_jiffies_64() + 200 * HZ);

	/* A Get with the right M_Key shows that the SM is alive, and stops the lease. */
	subnet_port_info(test, sw, 0);
	KUNIT_EXPECT_EQ(test, sw->ends->mkey.lease_end, 0);

	KUNIT_EXPECT_EQ(test, peek(test, sw), -1);
	sw->ends->mkey.lease_end -= 256 * HZ;
	KUNIT_EXPECT_EQ(test, peek(test, sw), 0x77);
}

static struct ib_pma_mad *ask_counters(struct kunit *test, struct shca_node *node, u8 method,
				       __be16 attribute, u8 port, u16 select)
{
	struct ib_pma_mad *mad = (struct ib_pma_mad *)subnet_smp(test, method, attribute, 0);

	mad->mad_hdr.mgmt_class = IB_MGMT_CLASS_PERF_MGMT;
	mad->data[1] = port;
	mad->data[2] = select >> 8;
	mad->data[3] = select;
	KUNIT_ASSERT_EQ(test, shca_pma(node->ports, mad), SHCA_MAD_ANSWERED);
	return mad;
}

static void narrow_counters_stick_and_are_cleared_apart(struct kunit *test)
{
	struct shca_node *sw = subnet_switch(test, 2);
	const struct ib_pma_mad *mad;

	atomic64_set(&sw->ports[2].counters.value[SHCA_XMIT_WORDS], 0x123456789);
	shca_phys_port_count(&sw->ports[2], SHCA_LINK_DOWNED, 300);
	shca_phys_port_count(&sw->ports[1], SHCA_XMIT_WORDS, 1);
	mad = ask_counters(test, sw, GET, IB_PMA_PORT_COUNTERS, 2, 0xffff);
	KUNIT_EXPECT_MEMEQ(test, mad->data + 24, "\xff\xff\xff\xff\0", 5);

	mad = ask_counters(test, sw, SET, IB_PMA_PORT_COUNTERS, 2, 0x1000);
	KUNIT_EXPECT_MEMEQ(test, mad->data + 24, "\0\0\0\0", 4);
	KUNIT_EXPECT_EQ(test, mad->data[7], 0xff);

	mad = ask_counters(test, sw, GET, IB_PMA_PORT_COUNTERS_EXT, 255, 0);
	KUNIT_EXPECT_MEMEQ(test, mad->data + 8, "\0\0\0\x01\x23\x45\x67\x8a", 8);
	mad = ask_counters(test, sw, GET, IB_PMA_PORT_COUNTERS, 3, 0);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(mad->mad_hdr.status), SHCA_MAD_INVALID);
}

static struct kunit_case agent_cases[] = {
	KUNIT_CASE(node_info_tells_what_and_where),
	KUNIT_CASE(requests_out_of_range_get_their_status),
	KUNIT_CASE(adapter_passes_on_what_is_for_its_manager),
	KUNIT_CASE(port_info_with_one_bad_value_changes_nothing),
	KUNIT_CASE(each_change_is_news_of_its_own),
	KUNIT_CASE(tables_take_all_but_the_first_guid),
	KUNIT_CASE(violations_count_on_from_what_is_set),
	KUNIT_CASE(mkey_protects_by_its_level),
	KUNIT_CASE(mkey_can_be_read_once_its_lease_runs_out),
	KUNIT_CASE(narrow_counters_stick_and_are_cleared_apart),
	{}
};

static struct kunit_suite agent_suite = {
	.name = "shca_agent", .init = subnet_init, .exit = subnet_exit, .test_cases = agent_cases,
};

kunit_test_suite(agent_suite);
