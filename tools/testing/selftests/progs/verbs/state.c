// SPDX-License-Identifier: GPL-2.0
/* SQD, SQE, and a QP's next life after Reset. */
#include <string.h>

#include "lib/operation.h"

#define LENGTH 1000

static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };

static int modify(enum ibv_qp_state state, int mask)
{
	a.attr.qp_state = state;
	return ibv_modify_qp(a.qp, &a.attr, IBV_QP_STATE | mask);
}

static void start_draining(void)
{
	a.attr.en_sqd_async_notify = 1;
	EQUAL(modify(IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY), 0);
}

/* post_message() and expect_message() work on a QP of any type. */
static void post_message(struct end *end)
{
	if (end->qp->qp_type == IBV_QPT_UD) {
		struct ibv_ah *ah = ibv_create_ah(end->pd, &end->attr.ah_attr);

		CHECK(ah);
		post_datagram(end, ah, IBV_WR_SEND, LENGTH, QKEY);
	} else {
		fill(end->buffer, LENGTH);
		post_simple(end, IBV_WR_SEND, LENGTH, 0);
	}
}

static void expect_message(struct end *from, struct end *to)
{
	size_t header = to->qp->qp_type == IBV_QPT_UD ? GRH : 0;

	expect_completion(from->send_cq, IBV_WC_SUCCESS, 0);
	EQUAL(expect_completion(to->recv_cq, IBV_WC_SUCCESS, 1).byte_len, header + LENGTH);
	CHECK(!memcmp(to->buffer + PAGE + header, from->buffer, LENGTH));
}

static void pass_message(struct end *from, struct end *to)
{
	post_receive(to, PAGE, PAGE, 1);
	post_message(from);
	expect_message(from, to);
}

static void connect_as(enum ibv_qp_type type)
{
	describe("(QP type %d)", type);
	a.init.qp_type = type;
	b.init.qp_type = type;
	connect_ends();
}

static void sqd_holds_new_sends(void)
{
	open_ends();
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		connect_as(types[i]);
		pass_message(&a, &b);
		start_draining();
		CHECK(expect_event(&a, IBV_EVENT_SQ_DRAINED).element.qp == a.qp);
		EQUAL(qp_state(&a), IBV_QPS_SQD);

		post_receive(&b, PAGE, PAGE, 1);
		post_message(&a);
		pass_message(&b, &a);
		expect_no_completion(b.recv_cq);
		move_to(&a, IBV_QPS_RTS);
		expect_message(&a, &b);
	}
}

static void sqd_finishes_what_has_started(void)
{
	long long before;

	open_and_connect();
	before = counter(&a, "rnr_nak_received");
	post_message(&a);
	while (counter(&a, "rnr_nak_received") == before)
		expect_no_completion(a.send_cq);

	start_draining();
	expect_no_event(&a);
	EQUAL(qp_attr(&a).sq_draining, 1);
	EQUAL(modify(IBV_QPS_RTS, 0), EINVAL);
	post_receive(&b, PAGE, PAGE, 1);
	expect_event(&a, IBV_EVENT_SQ_DRAINED);
	EQUAL(qp_attr(&a).sq_draining, 0);
	expect_message(&a, &b);
}

static void sqd_is_silent_unless_asked(void)
{
	open_and_connect();
	move_to(&a, IBV_QPS_SQD);
	expect_no_event(&a);
	EQUAL(qp_state(&a), IBV_QPS_SQD);
}

static void sqd_allows_changes(void)
{
	const int mask = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_MAX_QP_RD_ATOMIC |
			 IBV_QP_MAX_DEST_RD_ATOMIC;

	open_for_every_operation();
	a.attr.timeout = 19;
	a.attr.retry_cnt = 5;
	a.attr.max_rd_atomic = 2;
	a.attr.max_dest_rd_atomic = 16;
	EQUAL(modify(IBV_QPS_RTS, mask), EINVAL);
	start_draining();
	expect_event(&a, IBV_EVENT_SQ_DRAINED);
	EQUAL(modify(IBV_QPS_SQD, mask), 0);
	move_to(&a, IBV_QPS_RTS);
	EQUAL(qp_attr(&a).timeout, 19);
	EQUAL(qp_attr(&a).retry_cnt, 5);
	EQUAL(qp_attr(&a).max_rd_atomic, 2);
	EQUAL(qp_attr(&a).max_dest_rd_atomic, 16);
	exercise_buffers(ALL_OPERATIONS, 5000);
}

static void post_with_a_wrong_key(void)
{
	a.mr->lkey ^= 1;
	post_message(&a);
	a.mr->lkey ^= 1;
	expect_completion(a.send_cq, IBV_WC_LOC_PROT_ERR, 0);
}

static void sqe_stops_only_sends(void)
{
	open_ends();
	for (size_t i = 1; i < ARRAY_SIZE(types); i++) {
		connect_as(types[i]);
		pass_message(&a, &b);
		post_receive(&a, PAGE, PAGE, 1);
		post_receive(&b, PAGE, PAGE, 1);
		post_with_a_wrong_key();
		EQUAL(qp_state(&a), IBV_QPS_SQE);
		post_message(&a);
		expect_completion(a.send_cq, IBV_WC_WR_FLUSH_ERR, 0);
		expect_no_completion(b.recv_cq);

		post_message(&b);
		expect_message(&b, &a);
		move_to(&a, IBV_QPS_RTS);
		post_message(&a);
		expect_message(&a, &b);
	}
}

static void start_again(void)
{
	move_to(&a, IBV_QPS_RESET);
	move_to(&b, IBV_QPS_RESET);
	EQUAL(qp_state(&a), IBV_QPS_RESET);
	a.attr.sq_psn = (a.attr.sq_psn + 0x345678) & 0xffffff;
	b.attr.rq_psn = a.attr.sq_psn;
	bring_up(&a);
	bring_up(&b);
	pass_message(&a, &b);
	pass_message(&b, &a);
}

static void reuse_after_reset(void)
{
	open_ends();
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		connect_as(types[i]);
		start_again();

		/* Reset from SQD, with work on both queues that must never complete. */
		start_draining();
		expect_event(&a, IBV_EVENT_SQ_DRAINED);
		post_message(&a);
		post_receive(&a, 0, PAGE, 9);
		start_again();

		/* Reset from Error or SQE. */
		post_with_a_wrong_key();
		start_again();
		expect_no_completion(a.send_cq);
	}
}

static void assumed_state_must_be_right(void)
{
	open_and_connect();
	a.attr.cur_qp_state = IBV_QPS_SQD;
	EQUAL(modify(IBV_QPS_RTS, IBV_QP_CUR_STATE), EINVAL);
	a.attr.cur_qp_state = IBV_QPS_RTS;
	EQUAL(modify(IBV_QPS_RTS, IBV_QP_CUR_STATE), 0);
	EQUAL(modify(IBV_QPS_SQE, 0), EINVAL);
	move_to(&a, IBV_QPS_ERR);
	EQUAL(modify(IBV_QPS_RTS, 0), EINVAL);
	EQUAL(modify(IBV_QPS_SQD, 0), EINVAL);
}

const struct test_case state_cases[] = {
	CASE(sqd_holds_new_sends),
	CASE(sqd_finishes_what_has_started),
	CASE(sqd_is_silent_unless_asked),
	CASE(sqd_allows_changes),
	CASE(sqe_stops_only_sends),
	CASE(reuse_after_reset),
	CASE(assumed_state_must_be_right),
	{}
};
