// SPDX-License-Identifier: GPL-2.0
/* Which requests complete, when a CQ wakes its owner, and when it is full or resized. */
#include "lib/end.h"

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
	expect_no_event(&b);
	post_simple(&a, IBV_WR_SEND, 1, 0);
	CHECK(expect_event(&b, IBV_EVENT_CQ_ERR).element.cq == small);
}

static void overflow_is_fatal_to_the_qp(void)
{
	open_ends();
	a.init.send_cq = create_cq_of(&a, 4);
	connect_ends();
	for (int id = 0; id <= a.init.send_cq->cqe; id++)
		post_simple(&a, IBV_WR_RDMA_WRITE, 1, id);
	expect_events(&a, 1 << IBV_EVENT_CQ_ERR | 1 << IBV_EVENT_QP_FATAL);
	EQUAL(qp_state(&a), IBV_QPS_ERR);
}

static void every_vector(void)
{
	open_ends();
	CHECK(b.context->num_comp_vectors > 1);
	for (int vector = 0; vector < b.context->num_comp_vectors; vector++) {
		describe("(vector %d)", vector);
		b.recv_cq = ibv_create_cq(b.context, 4, &b, b.channel, vector);
		CHECK(b.recv_cq);
		b.init.recv_cq = b.recv_cq;
		connect_ends();
		EQUAL(ibv_req_notify_cq(b.recv_cq, 0), 0);
		send_message(0);
		expect_one_wakeup(&b, b.recv_cq);
	}
}

/* Sends @count messages, and leaves their completions in b's receive CQ. */
static void deliver(int first, int count)
{
	for (int id = first; id < first + count; id++) {
		post_receive(&b, 0, 100, id);
		post_simple(&a, IBV_WR_SEND, 1, id);
		expect_completion(a.send_cq, IBV_WC_SUCCESS, id);
	}
	/* Once the responder answers a later READ, it has completed those receives. */
	post_simple(&a, IBV_WR_RDMA_READ, 1, 0);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
}

static void expect_delivered(struct ibv_cq *cq, int first, int count)
{
	for (int id = first; id < first + count; id++)
		expect_completion(cq, IBV_WC_SUCCESS, id);
}

static void resizing_keeps_completions(void)
{
	struct ibv_cq *cq;

	open_ends();
	cq = create_cq_of(&b, 7);
	b.init.recv_cq = cq;
	connect_ends();
	deliver(0, 5);
	expect_delivered(cq, 0, 5);
	deliver(5, 7);	/* these wrap around the end of the ring */

	EQUAL(ibv_resize_cq(cq, 40), 0);
	CHECK(cq->cqe >= 40);
	deliver(12, 33);
	EQUAL(ibv_resize_cq(cq, 7), EINVAL);
	EQUAL(ibv_resize_cq(cq, 0), EINVAL);
	EQUAL(ibv_resize_cq(cq, limits().max_cqe + 1), EINVAL);
	expect_delivered(cq, 5, 37);

	EQUAL(ibv_resize_cq(cq, 7), 0);
	CHECK(cq->cqe >= 7 && cq->cqe < 40);
	deliver(45, 4);
	expect_delivered(cq, 42, 7);
	expect_no_completion(cq);
	expect_no_event(&b);
}

static void resizing_during_traffic(void)
{
	open_and_connect();
	for (int round = 0; round < 4; round++) {
		for (int id = 0; id < QUEUE_DEPTH; id++) {
			post_simple(&a, IBV_WR_RDMA_WRITE, 10000, id);
			if (id % 8 == 7)
				EQUAL(ibv_resize_cq(a.send_cq, QUEUE_DEPTH << id % 3), 0);
		}
		expect_delivered(a.send_cq, 0, QUEUE_DEPTH);
	}
	expect_no_completion(a.send_cq);
}

static void resizing_keeps_the_arming(void)
{
	open_and_connect();
	EQUAL(ibv_req_notify_cq(b.recv_cq, 0), 0);
	EQUAL(ibv_resize_cq(b.recv_cq, 1000), 0);
	send_message(0);
	expect_one_wakeup(&b, b.recv_cq);
}

const struct test_case cq_cases[] = {
	CASE(one_wakeup_per_arming),
	CASE(solicited_only),
	CASE(error_counts_as_solicited),
	CASE(solicited_does_not_narrow_an_arming),
	CASE(unsignalled_requests_are_silent),
	CASE(signal_all),
	CASE(overflow_is_an_event),
	CASE(overflow_is_fatal_to_the_qp),
	CASE(every_vector),
	CASE(resizing_keeps_completions),
	CASE(resizing_during_traffic),
	CASE(resizing_keeps_the_arming),
	{}
};
