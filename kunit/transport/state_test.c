// SPDX-License-Identifier: GPL-2.0
/* QP states: the transitions between them, and the QP's behaviour in each. */
#include <linux/delay.h>

#include "rig/rig.h"
#include "transport/state.h"

#define TO(state)	BIT(IB_QPS_##state)

/* The states that modify_qp can reach from each state. Only an error leads to SQE. */
static const u32 legal_moves[] = {
	[IB_QPS_RESET]	= TO(RESET) | TO(INIT),
	[IB_QPS_INIT]	= TO(RESET) | TO(ERR) | TO(INIT) | TO(RTR),
	[IB_QPS_RTR]	= TO(RESET) | TO(ERR) | TO(RTS),
	[IB_QPS_RTS]	= TO(RESET) | TO(ERR) | TO(RTS) | TO(SQD),
	[IB_QPS_SQD]	= TO(RESET) | TO(ERR) | TO(RTS) | TO(SQD),
	[IB_QPS_SQE]	= TO(RESET) | TO(ERR) | TO(RTS),
	[IB_QPS_ERR]	= TO(RESET) | TO(ERR),
};

static const struct qp_type {
	const char *name;
	enum ib_qp_type type;
} qp_types[] = {
	{ "rc", IB_QPT_RC }, { "uc", IB_QPT_UC }, { "ud", IB_QPT_UD }, { "gsi", IB_QPT_GSI },
};

KUNIT_ARRAY_PARAM_DESC(qp_type, qp_types, name);

static struct ib_qp_attr *query(struct rig_end *end, struct ib_qp_attr *attr)
{
	struct ib_qp_init_attr init;

	memset(attr, 0, sizeof(*attr));
	KUNIT_ASSERT_EQ(end->rig->test, shca_qp_ops.query_qp(&end->ibqp.ibqp, attr, ~0, &init), 0);
	rig_settle(end->rig);
	return attr;
}

static void put_in(struct rig_end *end, enum ib_qp_state state)
{
	rig_move(end, IB_QPS_RESET);
	rig_raise_to(end, min(state, IB_QPS_RTS));
	if (state == IB_QPS_SQE)
		post(end, SEND, 8, .lkey = end->key ^ 1);
	else if (state > IB_QPS_RTS)
		rig_move(end, state);
	KUNIT_ASSERT_EQ(end->rig->test, end->qp->state, state);
}

static void expect_refused(struct rig_end *end, enum ib_qp_state state, int mask, int err)
{
	struct kunit *test = end->rig->test;
	struct ib_qp_attr before, after;

	query(end, &before);
	KUNIT_EXPECT_EQ_MSG(test, rig_modify(end, state, mask), err, "from %d to %d with mask %#x",
			    before.qp_state, state, mask);
	KUNIT_EXPECT_MEMEQ(test, query(end, &after), &before, sizeof(before));
}

static void only_the_legal_moves_are_made(struct kunit *test)
{
	const struct qp_type *type = test->param_value;
	struct rig_end *a = rig_open(test, type->type);
	struct ib_qp_attr attr;

	for (int from = IB_QPS_RESET; from <= IB_QPS_ERR; from++) {
		if (from == IB_QPS_SQE && type->type == IB_QPT_RC)
			continue;	/* RC errors lead straight to Error */

		for (int to = IB_QPS_RESET; to <= IB_QPS_ERR; to++) {
			put_in(a, from);
			if (legal_moves[from] & BIT(to)) {
				rig_move(a, to);
				KUNIT_EXPECT_EQ(test, query(a, &attr)->qp_state, to);
			} else {
				expect_refused(a, to, 0, -EINVAL);
				expect_refused(a, to, rig_required(a, to), -EINVAL);
			}
		}
	}
}

static void each_required_attribute_is_required(struct kunit *test)
{
	const struct qp_type *type = test->param_value;
	struct rig_end *a = rig_open(test, type->type);

	for (int to = IB_QPS_INIT; to <= IB_QPS_RTS; to++) {
		unsigned long required = rig_required(a, to);
		int bit;

		for_each_set_bit(bit, &required, 32)
			expect_refused(a, to, required & ~BIT(bit), -EINVAL);
		rig_move(a, to);
	}
}

static void attribute_of_another_move_is_refused(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	expect_refused(a, IB_QPS_INIT, rig_required(a, IB_QPS_INIT) | IB_QP_QKEY, -EINVAL);
	rig_connect(a);
	a->attr.dest_qp_num ^= 1;
	expect_refused(a, IB_QPS_RTS, IB_QP_DEST_QPN, -EINVAL);
	expect_refused(a, IB_QPS_RTS, IB_QP_SQ_PSN, -EINVAL);
	expect_refused(a, IB_QPS_RTS, IB_QP_ALT_PATH, -EINVAL);
	expect_refused(a, IB_QPS_RTS, IB_QP_RATE_LIMIT, -EOPNOTSUPP);
	a->attr.cur_qp_state = IB_QPS_SQD;
	expect_refused(a, IB_QPS_RTS, IB_QP_CUR_STATE, -EINVAL);
}

static void expect_bad_value(struct rig_end *end, enum ib_qp_state state,
			     const struct ib_qp_attr *good)
{
	struct ib_qp_attr bad = end->attr;

	end->attr = *good;
	put_in(end, state - 1);
	end->attr = bad;
	expect_refused(end, state, rig_required(end, state), -EINVAL);
	end->attr = *good;
}

static void value_out_of_range_changes_nothing(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	const struct ib_qp_attr good = a->attr;

	a->attr.port_num = 0;
	expect_bad_value(a, IB_QPS_INIT, &good);
	a->attr.port_num = 2;
	expect_bad_value(a, IB_QPS_INIT, &good);
	a->attr.pkey_index = SHCA_PKEY_TABLE_LEN;
	expect_bad_value(a, IB_QPS_INIT, &good);

	a->attr.path_mtu = 0;
	expect_bad_value(a, IB_QPS_RTR, &good);
	a->attr.path_mtu = IB_MTU_4096 + 1;
	expect_bad_value(a, IB_QPS_RTR, &good);
	a->attr.dest_qp_num = BIT(24);
	expect_bad_value(a, IB_QPS_RTR, &good);
	a->attr.min_rnr_timer = 32;
	expect_bad_value(a, IB_QPS_RTR, &good);
	a->attr.max_dest_rd_atomic = SHCA_MAX_RD_ATOMIC + 1;
	expect_bad_value(a, IB_QPS_RTR, &good);
	a->attr.ah_attr.ah_flags = 0;
	expect_bad_value(a, IB_QPS_RTR, &good);
	a->attr.ah_attr.sl = 16;
	expect_bad_value(a, IB_QPS_RTR, &good);

	a->attr.timeout = 32;
	expect_bad_value(a, IB_QPS_RTS, &good);
	a->attr.retry_cnt = 8;
	expect_bad_value(a, IB_QPS_RTS, &good);
	a->attr.rnr_retry = 8;
	expect_bad_value(a, IB_QPS_RTS, &good);
	a->attr.max_rd_atomic = SHCA_MAX_RD_ATOMIC + 1;
	expect_bad_value(a, IB_QPS_RTS, &good);

	expect_refused(a, IB_QPS_ERR + 1, 0, -EINVAL);
}

static void query_gives_what_was_set_and_the_next_psns(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;
	struct ib_qp_attr attr;

	a->attr.max_rd_atomic = 3;
	a->attr.retry_cnt = 5;
	post(rig_connect(a), RDMA_WRITE, 600);
	post(b, RDMA_WRITE, 0);
	rig_run(a);

	query(a, &attr);
	KUNIT_EXPECT_EQ(test, attr.sq_psn, a->attr.sq_psn + 3);
	KUNIT_EXPECT_EQ(test, attr.rq_psn, b->attr.sq_psn + 1);
	KUNIT_EXPECT_EQ(test, attr.dest_qp_num, b->ibqp.ibqp.qp_num);
	KUNIT_EXPECT_EQ(test, attr.path_mtu, IB_MTU_256);
	KUNIT_EXPECT_EQ(test, attr.qp_access_flags, a->attr.qp_access_flags);
	KUNIT_EXPECT_EQ(test, attr.max_rd_atomic, 3);
	KUNIT_EXPECT_EQ(test, attr.max_dest_rd_atomic, 16);
	KUNIT_EXPECT_EQ(test, attr.timeout, 14);
	KUNIT_EXPECT_EQ(test, attr.retry_cnt, 5);
	KUNIT_EXPECT_EQ(test, attr.rnr_retry, 7);
	KUNIT_EXPECT_EQ(test, attr.min_rnr_timer, 12);
	KUNIT_EXPECT_MEMEQ(test, &attr.ah_attr.grh.dgid, &b->gid.gid, sizeof(union ib_gid));
}

/* The QP's task is paused here, so a query that waited to own it would never return. */
static void query_does_not_take_the_qp_over(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	rig_pause(a);
	post(a, RDMA_WRITE, 4);
	KUNIT_ASSERT_EQ(test, shca_qp_ops.query_qp(&a->ibqp.ibqp, &attr, 0, &init), 0);
	KUNIT_EXPECT_EQ(test, attr.qp_state, IB_QPS_RTS);
	expect_silence(a);
	rig_resume(a);
}

static void packets_are_dropped_in_reset_init_and_error(struct kunit *test)
{
	static const enum ib_qp_state states[] = { IB_QPS_RESET, IB_QPS_INIT, IB_QPS_ERR };
	struct rig_end *a = rig_rc(test), *b = a->peer;

	for (int i = 0; i < ARRAY_SIZE(states); i++) {
		put_in(b, states[i]);
		rig_deliver(forge(a, OP_WRITE_ONLY, 0, 8, .dma_len = 8, .ack_req = true));
		expect_count(b, DROP_QP_STATE, i + 1);
		expect_silence(b);
		expect_memory(b);
	}
}

static void first_request_in_rtr_is_served_and_raises_one_event(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;

	rig_raise_to(a, IB_QPS_RTS);
	rig_raise_to(b, IB_QPS_RTR);
	rig_deliver(forge(a, OP_ACK, 0, 0));
	expect_count(b, DROP_QP_STATE, 1);

	for (int i = 0; i < 2; i++) {
		post(a, RDMA_READ, 8);
		rig_run(a);
		expect_send(a, SUCCESS);
		expect_state(b, RTR, i ? 0 : BIT(IB_EVENT_COMM_EST));
	}
}

static void hold_up_events(struct work_struct *work)
{
	msleep(50);
}

static void move_to_error_waits_for_earlier_events(struct kunit *test)
{
	const struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	struct rig_end *a = rig_rc(test);
	static struct shca_events ahead;

	shca_events_init(&ahead, hold_up_events);
	shca_events_raise(&ahead, IB_EVENT_QP_FATAL);
	shca_qp_raise(a->qp, IB_EVENT_COMM_EST);
	KUNIT_EXPECT_EQ(test, shca_qp_modify(a->qp, &attr, IB_QP_STATE), 0);
	expect_state(a, ERR, BIT(IB_EVENT_COMM_EST));
	shca_events_stop(&ahead);
}

static void error_flushes_all_requests_in_order(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	for (int i = 0; i < RIG_DEPTH; i++) {
		rig_recv(a, 0, 600);
		post(a, RDMA_READ, 0, .unsignaled = i & 1);
	}
	rig_deliver(forge(a->peer, OP_SEND_FIRST, 0, 256));
	rig_lose_all(a);

	rig_move(a, IB_QPS_ERR);
	for (int i = 0; i < RIG_DEPTH; i++) {
		expect_send(a, WR_FLUSH_ERR);
		expect_recv(a, WR_FLUSH_ERR);
	}
	rig_wait(a, 100 * NSEC_PER_SEC);
	expect_no_wc(a);
	expect_silence(a);
	expect_state(a, ERR, 0);
}

/* The test posts a WRITE on every QP type, as ib_drain_qp() does. */
static void request_posted_in_error_is_flushed(struct kunit *test)
{
	const struct qp_type *type = test->param_value;
	struct rig_end *a = rig_open(test, type->type);

	rig_move(a, IB_QPS_INIT);
	rig_move(a, IB_QPS_ERR);
	post(a, RDMA_WRITE, 0, .unsignaled = true);
	rig_recv(a, 0, 0);
	expect_send(a, WR_FLUSH_ERR);
	expect_recv(a, WR_FLUSH_ERR);
	expect_silence(a);
}

static void sqd_finishes_what_was_started_and_starts_nothing(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct ib_qp_attr attr;

	post(a, RDMA_WRITE, 600);
	KUNIT_ASSERT_EQ(test, rig_modify(a, IB_QPS_SQD, IB_QP_EN_SQD_ASYNC_NOTIFY), 0);
	post(a, RDMA_WRITE, 0);
	KUNIT_EXPECT_EQ(test, rig_lose_all(a), 3);
	expect_state(a, SQD, 0);
	KUNIT_EXPECT_TRUE(test, query(a, &attr)->sq_draining);
	expect_refused(a, IB_QPS_RTS, 0, -EINVAL);
	expect_refused(a, IB_QPS_SQD, IB_QP_TIMEOUT, -EINVAL);

	post(b, RDMA_WRITE, 0);
	rig_finish(a);
	expect_send(b, SUCCESS);
	expect_send(a, SUCCESS);
	expect_no_wc(a);
	expect_state(a, SQD, BIT(IB_EVENT_SQ_DRAINED));
	KUNIT_EXPECT_FALSE(test, query(a, &attr)->sq_draining);

	rig_move(a, IB_QPS_RTS);
	expect_packet(a, OP_WRITE_ONLY, 3, 0);
}

static void drained_event_comes_only_if_asked_for(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	rig_move(a, IB_QPS_SQD);
	expect_state(a, SQD, 0);
}

static void allow_reads(struct rig_end *end, u8 reads)
{
	rig_move(end, IB_QPS_SQD);
	end->attr.max_dest_rd_atomic = reads;
	KUNIT_ASSERT_EQ(end->rig->test, rig_modify(end, IB_QPS_SQD, IB_QP_MAX_DEST_RD_ATOMIC), 0);
	rig_move(end, IB_QPS_RTS);
}

static void more_reads_may_be_allowed_while_some_wait(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;

	b->attr.max_dest_rd_atomic = 2;
	rig_connect(a);
	for (int i = 0; i < 6; i++) {
		post(a, RDMA_READ, 8, .local = 8 * i, .remote = 8 * i);
		rig_run(a);
		if (i == 0)
			b->room = 0;
		if (i == 2)
			allow_reads(b, 5);
	}
	rig_open_link(b);
	rig_run(a);
	for (int i = 0; i < 6; i++)
		expect_send(a, SUCCESS);
	rig_model_copy(a, 0, 0, 48);
	expect_done(a);
}

static void reset_forgets_everything_and_the_qp_works_again(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	/* Leave an unpolled completion, half a message, and an out-of-order packet. */
	post(a, RDMA_WRITE, 0);
	rig_run(a);
	rig_recv(b, 0, 1000);
	rig_recv(b, 0, 1000);
	post(a, SEND, 1000);
	rig_deliver(take(a));
	take(a);
	rig_carry(a);
	rig_model_copy(b, 0, 0, 256);

	rig_move(a, IB_QPS_RESET);
	rig_move(b, IB_QPS_RESET);
	a->send.polled = a->send.posted;
	b->recv.polled = b->recv.posted;
	a->attr.sq_psn += 3;
	rig_connect(a);
	rig_wait(a, 100 * NSEC_PER_SEC);
	expect_done(a);

	rig_recv(b, 5000, 8);
	post(a, SEND, 8);
	rig_deliver(expect_packet(a, OP_SEND_ONLY, 0, 8));
	rig_deliver(expect_ack(b, 0, 1));
	expect_send(a, SUCCESS);
	expect_recv(b, SUCCESS);
	rig_model_copy(b, 5000, 0, 8);
	expect_done(a);
}

static void qp_that_failed_works_again_after_reset(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post(a, RDMA_READ, 8, .rkey = b->key ^ 1);
	rig_run(a);
	expect_send(a, REM_ACCESS_ERR);
	expect_state(b, ERR, BIT(IB_EVENT_QP_ACCESS_ERR));

	put_in(a, IB_QPS_RTS);
	put_in(b, IB_QPS_RTS);
	post(a, RDMA_READ, 8);
	rig_run(a);
	expect_send(a, SUCCESS);
	rig_model_copy(a, 0, 0, 8);
	expect_done(a);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(only_the_legal_moves_are_made, qp_type_gen_params),
	KUNIT_CASE_PARAM(each_required_attribute_is_required, qp_type_gen_params),
	KUNIT_CASE(attribute_of_another_move_is_refused),
	KUNIT_CASE(value_out_of_range_changes_nothing),
	KUNIT_CASE(query_gives_what_was_set_and_the_next_psns),
	KUNIT_CASE(query_does_not_take_the_qp_over),
	KUNIT_CASE(packets_are_dropped_in_reset_init_and_error),
	KUNIT_CASE(first_request_in_rtr_is_served_and_raises_one_event),
	KUNIT_CASE(move_to_error_waits_for_earlier_events),
	KUNIT_CASE(error_flushes_all_requests_in_order),
	KUNIT_CASE_PARAM(request_posted_in_error_is_flushed, qp_type_gen_params),
	KUNIT_CASE(sqd_finishes_what_was_started_and_starts_nothing),
	KUNIT_CASE(drained_event_comes_only_if_asked_for),
	KUNIT_CASE(more_reads_may_be_allowed_while_some_wait),
	KUNIT_CASE(reset_forgets_everything_and_the_qp_works_again),
	KUNIT_CASE(qp_that_failed_works_again_after_reset),
	{}
};

static struct kunit_suite suite = { .name = "shca_qp_state", .test_cases = cases };
kunit_test_suite(suite);
