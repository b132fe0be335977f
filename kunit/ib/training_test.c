// SPDX-License-Identifier: GPL-2.0
/* The states of a link, and its width and speed. */
#include "ib/port/training.h"
#include "rig/subnet.h"

#define POLLING		(IB_PORT_PHYS_STATE_POLLING << 4)
#define DISABLED	(IB_PORT_PHYS_STATE_DISABLED << 4)
#define LINK_UP		(IB_PORT_PHYS_STATE_LINK_UP << 4)

#define expect_link(host, state, phys) do {				\
	const u8 *info = subnet_port_info(test, &(host)->node, 1);	\
									\
	KUNIT_EXPECT_EQ(test, info[PI_STATE] & 0x0f, IB_PORT_##state);	\
	KUNIT_EXPECT_EQ(test, info[PI_PHYS] & 0xf0, phys);		\
} while (0)

static int set(struct kunit *test, struct subnet_host *host, int offset, u8 value)
{
	return subnet_set(test, &host->node, 1, offset, value);
}

static void link_follows_its_cable(struct kunit *test)
{
	struct subnet_host *a = subnet_host(test), *b = subnet_host(test);

	expect_link(a, DOWN, POLLING);
	subnet_plug(&a->node, 1, &b->node, 1);
	expect_link(b, INIT, LINK_UP);
	subnet_activate(test, &b->node, 2);
	KUNIT_EXPECT_EQ(test, b->news, SHCA_END_LID_CHANGE | SHCA_END_PORT_ACTIVE);

	subnet_pull(&a->node, 1);
	expect_link(b, DOWN, POLLING);
	KUNIT_EXPECT_TRUE(test, b->news & SHCA_END_PORT_ERR);
	KUNIT_EXPECT_EQ(test, a->news, 0);
	KUNIT_EXPECT_EQ(test, subnet_count(&b->node, 1, SHCA_LINK_DOWNED), 1);
}

static void states_come_in_order(struct kunit *test)
{
	struct subnet_host *a = subnet_host(test), *b = subnet_host(test);

	KUNIT_EXPECT_EQ(test, set(test, a, PI_STATE, IB_PORT_ARMED), SHCA_MAD_INVALID);
	subnet_plug(&a->node, 1, &b->node, 1);
	KUNIT_EXPECT_EQ(test, set(test, a, PI_STATE, IB_PORT_ACTIVE), SHCA_MAD_INVALID);
	KUNIT_EXPECT_EQ(test, set(test, a, PI_STATE, IB_PORT_ARMED), 0);
	KUNIT_EXPECT_EQ(test, set(test, a, PI_STATE, IB_PORT_INIT), SHCA_MAD_INVALID);
	KUNIT_EXPECT_EQ(test, set(test, a, PI_STATE, IB_PORT_ACTIVE), 0);
	KUNIT_EXPECT_EQ(test, set(test, a, PI_STATE, IB_PORT_ARMED), SHCA_MAD_INVALID);
	expect_link(a, ACTIVE, LINK_UP);

	/* Setting either port to Down restarts the link at both ends. */
	KUNIT_EXPECT_EQ(test, set(test, b, PI_STATE, IB_PORT_DOWN), 0);
	expect_link(a, INIT, LINK_UP);
}

static void data_passes_only_between_active_ports(struct kunit *test)
{
	struct subnet_host *a = subnet_host(test), *b = subnet_host(test);

	subnet_plug(&a->node, 1, &b->node, 1);
	set(test, b, PI_STATE, IB_PORT_ARMED);
	subnet_activate(test, &a->node, 1);
	subnet_send_data(test, a, 2, 8);
	subnet_send_data(test, b, 1, 8);
	KUNIT_EXPECT_EQ(test, a->packets + b->packets, 0);
	KUNIT_EXPECT_EQ(test, subnet_count(&b->node, 1, SHCA_XMIT_DISCARDS), 1);

	set(test, b, PI_STATE, IB_PORT_ACTIVE);
	subnet_send_data(test, a, 2, 8);
	KUNIT_EXPECT_EQ(test, b->packets, 1);
}

static void disabled_port_stays_down_until_it_polls(struct kunit *test)
{
	struct subnet_host *a = subnet_host(test), *b = subnet_host(test);

	set(test, a, PI_PHYS, DISABLED);
	subnet_plug(&a->node, 1, &b->node, 1);
	set(test, b, PI_PHYS, POLLING);
	set(test, a, PI_STATE, IB_PORT_DOWN);
	expect_link(a, DOWN, DISABLED);
	expect_link(b, DOWN, POLLING);
	set(test, a, PI_PHYS, POLLING);
	expect_link(b, INIT, LINK_UP);
}

static void link_of_the_request_goes_down_after_the_answer(struct kunit *test)
{
	struct subnet_host *a = subnet_host(test), *b = subnet_host(test);
	struct ib_smp *smp = subnet_edit(test, &a->node, 1);

	subnet_plug(&a->node, 1, &b->node, 1);
	smp->data[PI_PHYS] = DISABLED;

	/* Pause the end port's task, which would otherwise take the link down. */
	shca_task_pause(&a->node.ends->task);
	shca_sma(&a->node.ports[1], smp, 0);
	KUNIT_EXPECT_EQ(test, smp->data[PI_PHYS] & 0xf0, DISABLED);
	KUNIT_EXPECT_EQ(test, b->node.ports[1].link.state, IB_PORT_INIT);
	shca_task_resume(&a->node.ends->task, 0);

	subnet_await(test, READ_ONCE(b->node.ports[1].link.state) == IB_PORT_DOWN);
	expect_link(b, DOWN, POLLING);
}

static void each_speed_has_its_fields(struct kunit *test)
{
	static const u8 active[][3] = {
		{ 1 }, { 2 }, { 4 }, { 4, 1 }, { 4, 2 }, { 4, 4 }, { 4, 8 }, { 4, 8, 1 },
	};
	struct subnet_host *a = subnet_host(test), *b = subnet_host(test);

	subnet_plug(&a->node, 1, &b->node, 1);
	shca_node_set_abilities(&a->node, shca_abilities_up_to(12, SHCA_XDR));
	for (int speed = SHCA_SDR; speed <= SHCA_XDR; speed++) {
		const u8 *info;

		shca_node_set_abilities(&b->node, shca_abilities_up_to(2, speed));
		info = subnet_port_info(test, &a->node, 1);
		KUNIT_EXPECT_EQ(test, info[PI_WIDTH_ACTIVE], 16);
		KUNIT_EXPECT_EQ(test, info[PI_SPEED] >> 4, active[speed][0]);
		KUNIT_EXPECT_EQ(test, info[PI_EXT] >> 4, active[speed][1]);
		KUNIT_EXPECT_EQ(test, info[PI_EXT2] >> 5, active[speed][2]);
	}
}

static void what_is_enabled_counts_from_the_next_training(struct kunit *test)
{
	struct subnet_host *a = subnet_host(test), *b = subnet_host(test);
	const struct shca_phys_port *port = &b->node.ports[1];

	subnet_plug(&a->node, 1, &b->node, 1);
	set(test, a, PI_WIDTH_ENABLED, IB_WIDTH_1X | IB_WIDTH_2X);
	set(test, a, PI_EXT_ENABLED, 30);
	set(test, a, PI_SPEED, 3);
	KUNIT_EXPECT_EQ(test, port->link.width, IB_WIDTH_4X);
	KUNIT_EXPECT_EQ(test, port->link.speed, SHCA_HDR);

	set(test, b, PI_PHYS, POLLING);
	KUNIT_EXPECT_EQ(test, port->link.width, IB_WIDTH_2X);
	KUNIT_EXPECT_EQ(test, port->link.speed, SHCA_DDR);

	set(test, b, PI_WIDTH_ENABLED, IB_WIDTH_4X);
	set(test, b, PI_PHYS, POLLING);
	expect_link(a, DOWN, POLLING);
	set(test, a, PI_EXT_ENABLED, 31);
	set(test, a, PI_WIDTH_ENABLED, 255);
	expect_link(a, INIT, LINK_UP);
	KUNIT_EXPECT_EQ(test, port->link.speed, SHCA_HDR);
}

static struct kunit_case training_cases[] = {
	KUNIT_CASE(link_follows_its_cable),
	KUNIT_CASE(states_come_in_order),
	KUNIT_CASE(data_passes_only_between_active_ports),
	KUNIT_CASE(disabled_port_stays_down_until_it_polls),
	KUNIT_CASE(link_of_the_request_goes_down_after_the_answer),
	KUNIT_CASE(each_speed_has_its_fields),
	KUNIT_CASE(what_is_enabled_counts_from_the_next_training),
	{}
};

static struct kunit_suite training_suite = {
	.name = "shca_training", .init = subnet_init, .exit = subnet_exit,
	.test_cases = training_cases,
};

kunit_test_suite(training_suite);
