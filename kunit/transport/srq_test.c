// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. */
#include "rig/rig.h"

#define LIMIT_EVENT	BIT(IB_EVENT_SRQ_LIMIT_REACHED)
#define LAST_WQE_EVENT	BIT(IB_EVENT_QP_LAST_WQE_REACHED)
#define FATAL_EVENT	BIT(IB_EVENT_QP_FATAL)

/* Returns the end that sends. Its peer has the SRQ. */
static struct rig_end *rig_srq(struct kunit *test, enum ib_qp_type type)
{
	struct rig_end *a = rig_open(test, type);

	rig_use_srq(a->peer, &a->peer->pd);
	return rig_connect(a);
}

static void post_receives(struct rig_end *end, u32 count)
{
	while (count--)
		rig_recv(end, 0, 0);
}

/* Sends @count messages, each of which consumes the next receive WQE. */
static void send_messages(struct rig_end *a, u32 count)
{
	while (count--) {
		post(a, SEND, 0);
		rig_run(a);
		expect_send(a, SUCCESS);
		expect_recv(a->peer, SUCCESS);
	}
}

static int modify(struct rig_end *end, int mask, u32 max_wr, u32 limit)
{
	struct ib_srq_attr attr = { .max_wr = max_wr, .srq_limit = limit };

	return shca_srq_ops.modify_srq(end->srq, &attr, mask, NULL);
}

static struct ib_srq_attr query(struct rig_end *end)
{
	struct ib_srq_attr attr = {};

	KUNIT_EXPECT_EQ(end->rig->test, shca_srq_ops.query_srq(end->srq, &attr), 0);
	return attr;
}

static const struct service {
	const char *name;
	enum ib_qp_type type;
	u8 send;
	u32 grh_len;
} services[] = {
	{ "rc", IB_QPT_RC, OP_SEND_ONLY },
	{ "uc", IB_QPT_UC, OP_UC | OP_SEND_ONLY },
	{ "ud", IB_QPT_UD, OP_UD_SEND, 40 },
};

KUNIT_ARRAY_PARAM_DESC(service, services, name);

static void qps_take_receives_in_the_order_of_arrival(struct kunit *test)
{
	const struct service *service = test->param_value;
	struct rig_end *a = rig_srq(test, service->type), *b = a->peer;
	struct rig_qp *other = rig_add_qp(b);

	for (int i = 0; i < 3; i++)
		rig_recv(b, 1000 * i, 1000);
	rig_deliver(forge(a, service->send, 0, 10, .dest_qpn = other->qpn));
	rig_deliver(forge(a, service->send, 0, 11));
	rig_deliver(forge(a, service->send, 1, 12, .dest_qpn = other->qpn));

	for (int i = 0; i < 3; i++) {
		struct ib_wc *wc = i == 1 ? expect_recv(b, SUCCESS) :
					    expect_recv_on(b, other, SUCCESS);

		KUNIT_EXPECT_EQ(test, wc->byte_len, service->grh_len + 10 + i);
		KUNIT_EXPECT_MEMEQ(test, b->memory + 1000 * i + service->grh_len, a->memory,
				   10 + i);
	}
	expect_no_wc(b);
}

static void message_keeps_its_receive_while_another_qp_takes_the_next(struct kunit *test)
{
	struct rig_end *a = rig_srq(test, IB_QPT_RC), *b = a->peer;
	struct rig_qp *other = rig_add_qp(b);

	rig_recv(b, 0, 1000);
	rig_recv(b, 1000, 1000);
	post(a, SEND, 600, .local = 3000);
	rig_deliver(take(a));
	rig_deliver(forge(a, OP_SEND_ONLY, 0, 8, .dest_qpn = other->qpn));
	rig_carry(a);

	b->recv.polled = 1;
	KUNIT_EXPECT_EQ(test, expect_recv_on(b, other, SUCCESS)->byte_len, 8);
	b->recv.polled = 0;
	KUNIT_EXPECT_EQ(test, expect_recv(b, SUCCESS)->byte_len, 600);
	rig_model_copy(b, 0, 3000, 600);
	rig_model_copy(b, 1000, 0, 8);
	expect_memory(b);
}

static void receives_use_the_pd_of_the_srq_and_rdma_that_of_the_qp(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;
	struct ib_sge sge = rig_sge(0, 8, rig_register(b, &b->other_pd, 0, 8, RIG_RIGHTS));

	rig_use_srq(b, &b->other_pd);
	rig_connect(a);
	KUNIT_ASSERT_EQ(test, rig_try_recv(b, &sge, 1), 0);
	rig_recv(b, 0, 0);
	rig_recv(b, 200, 8);
	post(a, SEND, 8);
	post(a, RDMA_WRITE_WITH_IMM, 8, .remote = 100);
	post(a, SEND, 8);
	rig_run(a);

	expect_recv(b, SUCCESS);
	expect_recv(b, SUCCESS);
	expect_recv(b, LOC_PROT_ERR);
	expect_state(b, ERR, LAST_WQE_EVENT);
	rig_model_copy(b, 0, 0, 8);
	rig_model_copy(b, 100, 0, 8);
	expect_memory(b);
}

static void empty_srq_is_not_ready_and_answers_give_no_credits(struct kunit *test)
{
	struct rig_end *a = rig_srq(test, IB_QPT_RC), *b = a->peer;

	rig_deliver(forge(a, OP_SEND_ONLY, 0, 0));
	expect_nak(b, NAK_RNR | 12, 0, 0);

	post_receives(b, 3);
	rig_deliver(forge(a, OP_SEND_ONLY, 0, 0));
	KUNIT_EXPECT_EQ(test, expect_ack(b, 0, 1)->hdr.syndrome, ACK_NO_CREDITS);
	rig_deliver(forge(a, OP_READ, 1, 0));
	KUNIT_EXPECT_EQ(test, expect_packet(b, OP_DATA_ONLY, 1, 0)->hdr.syndrome, ACK_NO_CREDITS);
	expect_recv(b, SUCCESS);
	expect_done(a);
}

static void limit_event_comes_once_when_fewer_are_left(struct kunit *test)
{
	struct rig_end *a = rig_srq(test, IB_QPT_RC), *b = a->peer;

	post_receives(b, 6);
	KUNIT_ASSERT_EQ(test, modify(b, IB_SRQ_LIMIT, 0, 4), 0);
	send_messages(a, 2);
	expect_state(b, RTS, 0);
	KUNIT_EXPECT_EQ(test, query(b).srq_limit, 4);

	send_messages(a, 1);
	expect_state(b, RTS, LIMIT_EVENT);
	KUNIT_EXPECT_EQ(test, query(b).srq_limit, 0);
	send_messages(a, 1);
	expect_state(b, RTS, 0);

	KUNIT_ASSERT_EQ(test, modify(b, IB_SRQ_LIMIT, 0, 1), 0);
	send_messages(a, 2);
	expect_state(b, RTS, LIMIT_EVENT);
}

static void error_flushes_only_the_receive_under_way_and_says_so_once(struct kunit *test)
{
	struct rig_end *a = rig_srq(test, IB_QPT_RC), *b = a->peer;
	struct rig_qp *other = rig_add_qp(b);

	rig_recv(b, 0, 1000);
	rig_recv(b, 0, 1000);
	rig_deliver(forge(a, OP_SEND_FIRST, 0, 256));
	rig_move(b, IB_QPS_ERR);
	expect_recv(b, WR_FLUSH_ERR);
	expect_state(b, ERR, LAST_WQE_EVENT);

	rig_move(b, IB_QPS_ERR);
	rig_wait(a, 10 * NSEC_PER_SEC);
	expect_state(b, ERR, 0);
	rig_move(b, IB_QPS_RESET);
	expect_no_wc(b);

	rig_deliver(forge(a, OP_SEND_ONLY, 0, 8, .dest_qpn = other->qpn));
	expect_recv_on(b, other, SUCCESS);
	KUNIT_EXPECT_EQ(test, other->events, 0);
}

static void resized_srq_keeps_its_receives_in_order_and_its_limit(struct kunit *test)
{
	struct rig_end *a = rig_srq(test, IB_QPT_UC), *b = a->peer;

	/* The seven receives posted below straddle the end of the ring. */
	KUNIT_ASSERT_EQ(test, modify(b, IB_SRQ_MAX_WR, 15, 0), 0);
	post_receives(b, 12);
	send_messages(a, 12);
	for (int i = 0; i < 7; i++)
		rig_recv(b, 100 * i, 8);

	KUNIT_ASSERT_EQ(test, modify(b, IB_SRQ_MAX_WR | IB_SRQ_LIMIT, 7, 2), 0);
	KUNIT_EXPECT_EQ(test, query(b).max_wr, 7);
	KUNIT_EXPECT_EQ(test, rig_try_recv(b, NULL, 0), -ENOMEM);
	KUNIT_ASSERT_EQ(test, modify(b, IB_SRQ_MAX_WR, 100, 0), 0);
	KUNIT_EXPECT_GE(test, query(b).max_wr, 100);
	rig_recv(b, 700, 8);

	for (int i = 0; i < 8; i++) {
		rig_deliver(forge(a, OP_UC | OP_SEND_ONLY, 12 + i, 8));
		expect_recv(b, SUCCESS);
		expect_state(b, RTS, i == 6 ? LIMIT_EVENT : 0);
		rig_model_copy(b, 100 * i, 0, 8);
	}
	expect_done(a);
}

static void bad_change_or_request_is_einval_and_changes_nothing(struct kunit *test)
{
	static const struct { int mask; u32 max_wr, limit; } bad[] = {
		{ IB_SRQ_MAX_WR, 0 },
		{ IB_SRQ_MAX_WR, SHCA_MAX_WR + 1 },
		{ IB_SRQ_MAX_WR | IB_SRQ_LIMIT, 3, 1 },		/* fewer than are posted */
		{ IB_SRQ_MAX_WR, 7 },				/* below the SRQ limit */
		{ IB_SRQ_MAX_WR | IB_SRQ_LIMIT, 127, 128 },
		{ IB_SRQ_LIMIT, 0, RIG_DEPTH + 1 },
		{ IB_SRQ_LIMIT << 1 },
	};
	struct rig_end *a = rig_srq(test, IB_QPT_RC), *b = a->peer;
	struct ib_sge sges[RIG_SGES + 1] = {};

	post_receives(b, 4);
	KUNIT_ASSERT_EQ(test, modify(b, IB_SRQ_LIMIT, 0, 8), 0);
	for (int i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_EQ_MSG(test, modify(b, bad[i].mask, bad[i].max_wr, bad[i].limit),
				    -EINVAL, "row %d", i);
	KUNIT_EXPECT_EQ(test, rig_try_recv(b, sges, RIG_SGES + 1), -EINVAL);
	KUNIT_EXPECT_EQ_MSG(test, ib_post_recv(&b->ibqp.ibqp, &(struct ib_recv_wr){}, NULL),
			    -EINVAL, "the QP has no queue of its own");

	KUNIT_EXPECT_EQ(test, query(b).max_wr, RIG_DEPTH);
	KUNIT_EXPECT_EQ(test, query(b).srq_limit, 8);
	send_messages(a, 4);
}

static void malformed_receive_breaks_the_srq_and_each_qp_that_needs_it(struct kunit *test)
{
	const struct service *service = test->param_value;
	struct rig_end *a = rig_srq(test, service->type), *b = a->peer;
	struct rxe_recv_wqe *slot = shca_ring_slot(&b->shared.rq.ring, 0);
	struct rig_qp *other = rig_add_qp(b);
	struct ib_srq_attr attr;

	rig_recv(b, 0, 100);
	rig_recv(b, 0, 100);
	slot->dma.num_sge = U32_MAX;
	rig_deliver(forge(a, service->send, 0, 8));
	expect_state(b, ERR, BIT(IB_EVENT_SRQ_ERR) | FATAL_EVENT | LAST_WQE_EVENT);
	KUNIT_EXPECT_EQ(test, other->events, 0);

	rig_deliver(forge(a, service->send, 0, 8, .dest_qpn = other->qpn));
	KUNIT_EXPECT_EQ(test, other->ibqp.qp->state, IB_QPS_ERR);
	KUNIT_EXPECT_EQ(test, other->events, FATAL_EVENT | LAST_WQE_EVENT);
	expect_state(b, ERR, 0);
	expect_no_wc(b);
	expect_silence(b);
	expect_memory(b);
	KUNIT_EXPECT_EQ(test, shca_srq_ops.query_srq(b->srq, &attr), -EIO);
	KUNIT_EXPECT_EQ(test, modify(b, IB_SRQ_LIMIT, 0, 1), -EIO);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(qps_take_receives_in_the_order_of_arrival, service_gen_params),
	KUNIT_CASE(message_keeps_its_receive_while_another_qp_takes_the_next),
	KUNIT_CASE(receives_use_the_pd_of_the_srq_and_rdma_that_of_the_qp),
	KUNIT_CASE(empty_srq_is_not_ready_and_answers_give_no_credits),
	KUNIT_CASE(limit_event_comes_once_when_fewer_are_left),
	KUNIT_CASE(error_flushes_only_the_receive_under_way_and_says_so_once),
	KUNIT_CASE(resized_srq_keeps_its_receives_in_order_and_its_limit),
	KUNIT_CASE(bad_change_or_request_is_einval_and_changes_nothing),
	KUNIT_CASE_PARAM(malformed_receive_breaks_the_srq_and_each_qp_that_needs_it,
			 service_gen_params),
	{}
};

static struct kunit_suite suite = { .name = "shca_srq", .test_cases = cases };
kunit_test_suite(suite);
