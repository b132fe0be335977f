/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A subnet of real switches and cables, between stub hosts that only record what they receive. The
 * test acts as the subnet manager, and writes attributes byte by byte as the specification lays
 * them out.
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
	u32 marked;			/* packets received with FECN set */
	u32 out_of_order;
	u32 next_psn;			/* PSN of the next packet to send */
	u16 blocked;			/* mask of the VLs that the host refuses */

	/* These fields describe the last burst received. */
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

/*
 * Makes @host refuse the VLs in the mask @vls. With 0 it accepts all again, queued packets first.
 */
void subnet_block(struct kunit *test, struct subnet_host *host, u16 vls);

/* Polls for up to 30 s until @condition holds, for results that depend on a timer. */
#define subnet_await(test, condition) do {				\
	for (int tries = 0; !(condition); tries++) {			\
		KUNIT_ASSERT_LT(test, tries, 1500);			\
		msleep(20);						\
	}								\
} while (0)

/* Waits until every node is idle. */
void subnet_settle(struct kunit *test);

/* Returns a LID-routed SMP with no data. It is freed when the test ends. */
struct ib_smp *subnet_smp(struct kunit *test, u8 method, __be16 attribute, u32 modifier);

/* Passes @smp to the node's SMA. Returns the response's status, or -1 if there is no response. */
int subnet_ask(struct kunit *test, struct shca_node *node, struct ib_smp *smp);

u8 *subnet_port_info(struct kunit *test, struct shca_node *node, u8 port);

/* Returns a Set(PortInfo) that changes nothing until the test edits its data. */
struct ib_smp *subnet_edit(struct kunit *test, struct shca_node *node, u8 port);

/* Sets one byte of PortInfo, and returns the response's status. */
int subnet_set(struct kunit *test, struct shca_node *node, u8 port, int offset, u8 value);

/* Gives the node a LID below 256, and moves each of its links to Active. */
void subnet_activate(struct kunit *test, struct shca_node *node, u8 lid);

/* Sends @burst from the host's port, and waits until the subnet is idle. */
void subnet_send(struct kunit *test, struct subnet_host *from, struct shca_burst *burst);
void subnet_send_data(struct kunit *test, struct subnet_host *from, u16 dlid, u32 length);

/* A flow of 1024-byte packets with consecutive PSNs, each sent as its own burst. */
struct subnet_flow {
	u16 dlid;
	u8 sl;
	u8 opcode;			/* the default, 0, is RC SEND First */
	u16 pkey;
	u32 qpn;
	const struct ib_grh *grh;
};

void subnet_send_flow(struct kunit *test, struct subnet_host *from, const struct subnet_flow *flow,
		      u32 packets);

/* Sets the switch's LFT. @ports lists the output port for each LID, starting at LID 1. */
void subnet_route(struct kunit *test, struct shca_node *sw, const char *ports);

/*
 * Host a (LID 1) is at port 1 of switch s1 (LID 3). Port 3 of s1 leads to port 4 of s2 (LID 4).
 * Host b (LID 2) is at port 2 of s2.
 */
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
