/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Real switches and cables between hosts that only note what reaches them. The test plays the
 * subnet manager, with attributes written byte by byte as the specification lays them out.
 */
#ifndef SHCA_KUNIT_SUBNET_H
#define SHCA_KUNIT_SUBNET_H

#include <kunit/test.h>
#include <linux/delay.h>

#include "ib/mgmt/agents.h"
#include "ib/port/forward.h"

/* Offsets in PortInfo. */
enum {
	PI_MKEY = 0, PI_PREFIX = 8, PI_LID = 16, PI_SM_LID = 18, PI_LEASE = 26,
	PI_WIDTH_ENABLED = 29, PI_WIDTH_ACTIVE = 31, PI_STATE = 32, PI_PHYS = 33, PI_LMC = 34,
	PI_SPEED = 35, PI_MTU = 36, PI_LIFETIMES = 42, PI_VLS = 43, PI_MKEY_VIOLATIONS = 44,
	PI_PKEY_VIOLATIONS = 46, PI_REREGISTER = 51, PI_THRESHOLDS = 53, PI_EXT2 = 56, PI_EXT = 62,
	PI_EXT_ENABLED = 63,
};

struct subnet_host {
	struct shca_node node;
	u32 news;
	u32 packets;
	u32 marked;			/* of those, with FECN */
	u32 out_of_order;
	u32 next_psn;			/* to send */
	u16 blocked;			/* a bit for each lane that it takes nothing from */

	/* Of the last burst. */
	struct shca_local_route route;
	u8 vl;
	u8 hop_limit;
	struct shca_hdr hdr;
	struct ib_smp mad;
};

int subnet_init(struct kunit *test);
void subnet_exit(struct kunit *test);

struct subnet_host *subnet_host(struct kunit *test);
struct shca_node *subnet_switch(struct kunit *test, u8 ports);
struct shca_node *subnet_router(struct kunit *test);
void subnet_plug(struct shca_node *a, u8 a_port, struct shca_node *b, u8 b_port);
void subnet_pull(struct shca_node *node, u8 port);

void subnet_set_cable(struct shca_node *node, u8 port, struct shca_cable cable);

/* With 0 for @lanes it takes all again, first what has waited. */
void subnet_block(struct kunit *test, struct subnet_host *host, u16 vls);

/* For what a timer brings about. */
#define subnet_await(test, condition) do {				\
	for (int tries = 0; !(condition); tries++) {			\
		KUNIT_ASSERT_LT(test, tries, 1500);			\
		msleep(20);						\
	}								\
} while (0)

/* Until no node has anything left to do. */
void subnet_settle(struct kunit *test);

/* A request by LID, with no data. It lasts as long as the test. */
struct ib_smp *subnet_smp(struct kunit *test, u8 method, __be16 attribute, u32 modifier);

/* Hands it to the node's agent, and gives the answer's status, or -1 if there is none. */
int subnet_ask(struct kunit *test, struct shca_node *node, struct ib_smp *smp);

u8 *subnet_port_info(struct kunit *test, struct shca_node *node, u8 port);

/* A Set of PortInfo that changes nothing, until the test changes its data. */
struct ib_smp *subnet_edit(struct kunit *test, struct shca_node *node, u8 port);

/* Such a Set with one byte changed. Gives the status. */
int subnet_set(struct kunit *test, struct shca_node *node, u8 port, int offset, u8 value);

/* Gives the node a LID below 256, and makes each link that it has Active. */
void subnet_activate(struct kunit *test, struct shca_node *node, u8 lid);

/* Out of the host's port, and then settles. */
void subnet_send(struct kunit *test, struct subnet_host *from, struct shca_burst *burst);
void subnet_send_data(struct kunit *test, struct subnet_host *from, u16 dlid, u32 length);

/* Packets of 1024 bytes, each a burst with the next PSN. */
struct subnet_flow {
	u16 dlid;
	u8 sl;
	u8 opcode;			/* 0 is one of RC */
	u16 pkey;
	u32 qpn;
	const struct ib_grh *grh;
};

void subnet_send_flow(struct kunit *test, struct subnet_host *from, const struct subnet_flow *flow,
		      u32 packets);

/* The ports for the LIDs from 1 on. */
void subnet_route(struct kunit *test, struct shca_node *sw, const char *ports);

/* a (LID 1), then port 1 of s1 (3), its port 3 to port 4 of s2 (4), and at its port 2 b (2). */
struct subnet_line {
	struct subnet_host *a, *b;
	struct shca_node *s1, *s2;
};

struct subnet_line subnet_line(struct kunit *test);

static inline s64 subnet_count(struct shca_node *node, u8 port, enum shca_counter counter)
{
	return atomic64_read(&node->ports[port].counters.value[counter]);
}

#endif
