// SPDX-License-Identifier: GPL-2.0
/* What becomes of work when its QP enters Error, or is destroyed. */
#include <string.h>

#include "lib/end.h"

static void expect_flushed(struct ibv_cq *cq, int count)
{
	for (int id = 0; id < count; id++)
		expect_completion(cq, IBV_WC_WR_FLUSH_ERR, id);
	expect_no_completion(cq);
}

/* Posts sends and receives that stay queued. The sends wait because end b has no receive. */
static void post_waiting_work(int count)
{
	for (int id = 0; id < count; id++) {
		struct ibv_send_wr wr = request(&a, IBV_WR_SEND, NULL);

		wr.wr_id = id;
		wr.send_flags = id % 2 ? IBV_SEND_SIGNALED : 0;
		post(&a, &wr);
		post_receive(&a, 0, 100, id);
	}
}

static void both_queues_in_order(void)
{
	open_and_connect();
	post_waiting_work(QUEUE_DEPTH);
	move_to(&a, IBV_QPS_ERR);
	expect_flushed(a.send_cq, QUEUE_DEPTH);
	expect_flushed(a.recv_cq, QUEUE_DEPTH);
}

static void sends_posted_in_error(void)
{
	open_and_connect();
	move_to(&a, IBV_QPS_ERR);
	fill(a.buffer, 100);
	post_simple(&a, IBV_WR_RDMA_WRITE, 100, 0);
	expect_flushed(a.send_cq, 1);
	CHECK(is_untouched(b.buffer, 100));
}

/* Posting a receive makes no system call, so the driver must poll the ring of a QP in Error. */
static void receives_posted_in_error(void)
{
	open_and_connect();
	move_to(&a, IBV_QPS_ERR);
	for (int round = 0; round < 2; round++) {
		expect_no_completion(a.recv_cq);
		post_receive(&a, 0, 100, 0);
		post_receive(&a, 0, 100, 1);
		expect_flushed(a.recv_cq, 2);
	}
}

static void nothing_completes_after_destroy(void)
{
	open_and_connect();
	post_waiting_work(8);
	EQUAL(ibv_destroy_qp(a.qp), 0);
	post_receive(&b, 0, 100, 0);
	expect_no_completion(a.send_cq);
	EQUAL(ibv_destroy_cq(a.send_cq), 0);
	EQUAL(ibv_destroy_cq(a.recv_cq), 0);
}

static void nothing_is_written_after_deregistration(void)
{
	open_and_connect();
	fill(a.buffer, BUFFER_SIZE);
	for (int id = 0; id < 8; id++)
		post_simple(&a, IBV_WR_RDMA_WRITE, BUFFER_SIZE, id);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	EQUAL(ibv_dereg_mr(b.mr), 0);
	memset(b.buffer, UNTOUCHED, BUFFER_SIZE);
	expect_no_completion(b.recv_cq);
	CHECK(is_untouched(b.buffer, BUFFER_SIZE));
}

const struct test_case flush_cases[] = {
	CASE(both_queues_in_order),
	CASE(sends_posted_in_error),
	CASE(receives_posted_in_error),
	CASE(nothing_completes_after_destroy),
	CASE(nothing_is_written_after_deregistration),
	{}
};
