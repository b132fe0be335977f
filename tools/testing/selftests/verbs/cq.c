// SPDX-License-Identifier: GPL-2.0
/* Which requests complete, when a CQ wakes its owner, and what happens when it is full. */
#include "end.h"

static void send_message(int flags)
{
	struct ibv_send_wr wr = request(&a, IBV_WR_SEND, NULL);

	wr.send_flags |= flags;
	post_receive(&b, 0, 100, 0);
	post(&a, &wr);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	expect_completion(b.recv_cq, IBV_WC_SUCCESS, 0);
}

static void expect_no_wakeup(struct end *end)
{
	CHECK(!becomes_readable(end->channel->fd, 50));
}

static void expect_one_wakeup(struct end *end, struct ibv_cq *expected)
{
	struct ibv_cq *cq;
	void *context;

	CHECK(becomes_readable(end->channel->fd, patience_ms));
	EQUAL(ibv_get_cq_event(end->channel, &cq, &context), 0);
	CHECK(cq == expected);
	ibv_ack_cq_events(cq, 1);
	expect_no_wakeup(end);
}

static void one_wakeup_per_arming(void)
{
	open_and_connect();
	send_message(0);
	expect_no_wakeup(&b);
	for (int round = 0; round < 2; round++) {
		EQUAL(ibv_req_notify_cq(a.send_cq, 0), 0);
		EQUAL(ibv_req_notify_cq(b.recv_cq, 0), 0);
		expect_no_wakeup(&b);
		send_message(0);
		send_message(0);
		expect_one_wakeup(&a, a.send_cq);
		expect_one_wakeup(&b, b.recv_cq);
	}
}

static void solicited_only(void)
{
	open_and_connect();
	EQUAL(ibv_req_notify_cq(b.recv_cq, 1), 0);
	send_message(0);
	expect_no_wakeup(&b);
	send_message(IBV_SEND_SOLICITED);
	expect_one_wakeup(&b, b.recv_cq);
}

static void error_counts_as_solicited(void)
{
	open_and_connect();
	EQUAL(ibv_req_notify_cq(b.recv_cq, 1), 0);
	post_receive(&b, 0, 100, 0);
	move_to(&b, IBV_QPS_ERR);
	expect_one_wakeup(&b, b.recv_cq);
}

static void solicited_does_not_narrow_an_arming(void)
{
	open_and_connect();
	EQUAL(ibv_req_notify_cq(b.recv_cq, 0), 0);
	EQUAL(ibv_req_notify_cq(b.recv_cq, 1), 0);
	send_message(0);
	expect_one_wakeup(&b, b.recv_cq);
}

static void post_unsignalled(void)
{
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, NULL);

	wr.send_flags = 0;
	post(&a, &wr);
}

static void unsignalled_requests_are_silent(void)
{
	open_and_connect();
	for (int round = 1; round <= 4; round++) {
		for (int i = 1; i < QUEUE_DEPTH; i++)
			post_unsignalled();
		post_simple(&a, IBV_WR_RDMA_WRITE, 1, round);
		expect_completion(a.send_cq, IBV_WC_SUCCESS, round);
	}
	expect_no_completion(a.send_cq);
}

static void signal_all(void)
{
	open_ends();
	a.init.sq_sig_all = 1;
	connect_ends();
	post_unsignalled();
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
}

static void overflow_is_an_event(void)
{
	struct ibv_cq *small;

	open_ends();
	small = ibv_create_cq(b.context, 4, NULL, NULL, 0);
	CHECK(small && small->cqe >= 4 && small->cqe < QUEUE_DEPTH);
	b.init.recv_cq = small;
	connect_ends();
	for (int id = 0; id <= small->cqe; id++)
		post_receive(&b, 0, 100, id);
	for (int id = 0; id < small->cqe; id++) {
		post_simple(&a, IBV_WR_SEND, 1, id);
		expect_completion(a.send_cq, IBV_WC_SUCCESS, id);
	}
	CHECK(!becomes_readable(b.context->async_fd, 50));
	post_simple(&a, IBV_WR_SEND, 1, 0);
	CHECK(expect_event(&b, IBV_EVENT_CQ_ERR).element.cq == small);
}

const struct test_case cq_cases[] = {
	CASE(one_wakeup_per_arming),
	CASE(solicited_only),
	CASE(error_counts_as_solicited),
	CASE(solicited_does_not_narrow_an_arming),
	CASE(unsignalled_requests_are_silent),
	CASE(signal_all),
	CASE(overflow_is_an_event),
	{}
};
