// SPDX-License-Identifier: GPL-2.0
/* The model test of many QPs on one slow link. */
#include <linux/hash.h>

#include "rig/model.h"

#define MAX_FLOWS	256
#define DEPTH		3

/* The run lasts until an even share of the busier direction reaches this many bytes. */
#define SHARE		SZ_128K

struct flow {
	struct rig_end *end;		/* the requester's end */
	struct rig_qp *qp;
	enum ib_wr_opcode opcode;
	u32 length;
	u32 done;
};

struct crowd {
	struct kunit *test;
	struct rnd_state random;
	struct flow *flows;
	u32 count;
	u32 under_way;
};

static u32 draw(struct crowd *crowd, u32 below)
{
	return reciprocal_scale(prandom_u32_state(&crowd->random), below);
}

/* A bulk flow has enough data in flight to use any share of the link. */
static bool is_bulk(const struct flow *flow)
{
	return flow->length >= SZ_4K;
}

static struct rig_end *source_end(const struct flow *flow)
{
	return flow->opcode == IB_WR_RDMA_READ ? flow->end->peer : flow->end;
}

static u64 bytes_sent(const struct flow *flow)
{
	const struct rig_qp *source = flow->opcode == IB_WR_RDMA_READ ? flow->qp->peer : flow->qp;

	return source->ibqp.qp->stats.tx_bytes;
}

static void post_next(struct crowd *crowd, struct flow *flow)
{
	struct rig_end *end = flow->end;
	struct ib_sge sge = rig_sge(0, flow->length, end->key);
	const struct ib_send_wr wr = {
		.wr_id = flow - crowd->flows, .opcode = flow->opcode, .sg_list = &sge, .num_sge = 1,
		.send_flags = IB_SEND_SIGNALED,
	};
	const struct ib_rdma_wr rdma = { wr, RIG_IOVA, end->peer->key };
	const struct ib_atomic_wr atomic = { wr, RIG_IOVA, .rkey = end->peer->key };
	bool adds = flow->opcode == IB_WR_ATOMIC_FETCH_AND_ADD;

	KUNIT_ASSERT_EQ(crowd->test,
			ib_post_send(&flow->qp->ibqp.ibqp, adds ? &atomic.wr : &rdma.wr, NULL), 0);
	crowd->under_way++;
	rig_settle(end->rig);
}

static void take_completions(struct crowd *crowd, struct rig_end *end, bool go_on)
{
	struct ib_wc wc;

	while (ib_poll_cq(&end->send.cq.ibcq, 1, &wc)) {
		KUNIT_ASSERT_EQ_MSG(crowd->test, wc.status, IB_WC_SUCCESS, "flow %llu of %u: %s",
				    wc.wr_id, crowd->count, ib_wc_status_msg(wc.status));
		crowd->under_way--;
		crowd->flows[wc.wr_id].done++;
		if (go_on)
			post_next(crowd, &crowd->flows[wc.wr_id]);
	}
}

static void step(struct crowd *crowd, struct rig_end *a, bool go_on)
{
	KUNIT_ASSERT_TRUE_MSG(crowd->test, rig_step(a), "all QPs have stopped");
	take_completions(crowd, a, go_on);
	take_completions(crowd, a->peer, go_on);
}

/*
 * A third of the runs use only READs, and half send in one direction. The first flow is always a
 * bulk flow.
 */
static void add_flows(struct crowd *crowd, struct rig_end *a)
{
	static const struct flow kinds[] = {
		{ .opcode = IB_WR_RDMA_READ, .length = SZ_64K },
		{ .opcode = IB_WR_RDMA_READ, .length = SZ_4K },
		{ .opcode = IB_WR_RDMA_WRITE, .length = SZ_64K },
		{ .opcode = IB_WR_RDMA_WRITE, .length = SZ_4K },
		{ .opcode = IB_WR_RDMA_READ, .length = 1000 },
		{ .opcode = IB_WR_ATOMIC_FETCH_AND_ADD, .length = 8 },
	};
	u32 variety = draw(crowd, 3) ? ARRAY_SIZE(kinds) : 2;
	bool both_ways = draw(crowd, 2);

	for (u32 i = 0; i < crowd->count; i++) {
		struct flow *flow = &crowd->flows[i];

		*flow = kinds[i ? draw(crowd, variety) : 0];
		flow->end = both_ways && draw(crowd, 2) ? a->peer : a;
		flow->qp = rig_add_connection(flow->end);
	}
}

static u32 flows_from(const struct crowd *crowd, const struct rig_end *end)
{
	u32 count = 0;

	for (u32 i = 0; i < crowd->count; i++)
		count += source_end(&crowd->flows[i]) == end;
	return count;
}

/*
 * A bulk flow must get at least half of an even share of @link_bytes. A flow of small messages is
 * limited by the RTT, so it need only complete more than its first DEPTH messages.
 */
static void check_shares(struct crowd *crowd, u64 link_bytes)
{
	u64 even_share = link_bytes / crowd->count;

	for (u32 i = 0; i < crowd->count; i++) {
		const struct flow *flow = &crowd->flows[i];

		if (is_bulk(flow))
			KUNIT_EXPECT_GE_MSG(crowd->test, bytes_sent(flow), even_share / 2,
					    "flow %u of %u has %llu bytes of %llu", i, crowd->count,
					    bytes_sent(flow), link_bytes);
		else
			KUNIT_EXPECT_GT_MSG(crowd->test, flow->done, DEPTH,
					    "flow %u of %u has %u messages", i, crowd->count,
					    flow->done);
	}
}

static u64 packets_sent(const struct crowd *crowd)
{
	u64 packets = 0;

	for (u32 i = 0; i < crowd->count; i++) {
		const struct rig_qp *qp = crowd->flows[i].qp;

		packets += qp->ibqp.qp->stats.tx_packets + qp->peer->ibqp.qp->stats.tx_packets;
	}
	return packets;
}

static u32 flows_alive(const struct crowd *crowd)
{
	u32 count = 0;

	for (u32 i = 0; i < crowd->count; i++)
		count += crowd->flows[i].qp->ibqp.qp->state == IB_QPS_RTS;
	return count;
}

/*
 * Cuts the link, and checks that all QPs fail on time. Each of a QP's 8 tries lasts one ACK
 * timeout, counted from when the QP gets its turn on the link.
 */
static void cut_link(struct crowd *crowd, struct rig_end *a)
{
	u64 timeout = shca_ack_timeout_ns(a->attr.timeout), round = 0, start = a->rig->now;
	struct ib_wc wc;

	for (u32 i = 0; i < crowd->count; i++)
		if (crowd->flows[i].opcode == IB_WR_RDMA_WRITE)
			round += (u64)SZ_8K * a->rig->ns_per_byte;

	a->rig->cut = true;
	while (flows_alive(crowd)) {
		KUNIT_ASSERT_TRUE(crowd->test, rig_step(a));
		while (ib_poll_cq(&a->send.cq.ibcq, 1, &wc) ||
		       ib_poll_cq(&a->peer->send.cq.ibcq, 1, &wc))
			KUNIT_EXPECT_NE(crowd->test, wc.status, IB_WC_SUCCESS);
	}
	KUNIT_EXPECT_LE_MSG(crowd->test, a->rig->now - start, 9 * (timeout + round),
			    "%u flows took %llu ns to fail", crowd->count, a->rig->now - start);
}

void model_run_crowd(struct kunit *test, u32 seed)
{
	static const u32 megabits[] = { 25, 100, 100, 1000 };
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;
	struct crowd crowd = { .test = test };
	struct rig *rig = a->rig;
	u64 link_bytes, until, repeated;

	prandom_seed_state(&crowd.random, seed * GOLDEN_RATIO_64);
	rig->ns_per_byte = 8000 / megabits[draw(&crowd, ARRAY_SIZE(megabits))];
	a->attr.path_mtu = draw(&crowd, 4) ? IB_MTU_4096 : IB_MTU_1024;
	b->attr.path_mtu = a->attr.path_mtu;
	crowd.count = 16 + draw(&crowd, (MAX_FLOWS >> draw(&crowd, 3)) - 15);
	crowd.flows = kunit_kcalloc(test, crowd.count, sizeof(*crowd.flows), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, crowd.flows);
	add_flows(&crowd, a);

	link_bytes = (u64)SHARE * max(flows_from(&crowd, a), flows_from(&crowd, b));
	until = rig->now + link_bytes * rig->ns_per_byte;
	for (u32 i = 0; i < DEPTH * crowd.count; i++)
		post_next(&crowd, &crowd.flows[i / DEPTH]);
	while (rig->now < until)
		step(&crowd, a, true);
	check_shares(&crowd, link_bytes);

	repeated = rig_count(a, SHCA_RETRANSMITTED) + rig_count(b, SHCA_RETRANSMITTED);
	KUNIT_EXPECT_LT_MSG(test, 100 * repeated, packets_sent(&crowd),
			    "%u flows sent %llu of %llu packets again", crowd.count, repeated,
			    packets_sent(&crowd));

	if (draw(&crowd, 2))
		cut_link(&crowd, a);
	while (!rig->cut && crowd.under_way)
		step(&crowd, a, false);
	rig_close(a);
}
