// SPDX-License-Identifier: GPL-2.0
/* RC on links that are full, or that have random faults. */
#include "rig/model.h"

static void full_link_is_waited_for_and_nothing_is_sent_twice(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	a->room = 2;
	post(a, RDMA_WRITE, 1000);
	rig_deliver(expect_packet(a, OP_WRITE_FIRST, 0, 256));
	rig_deliver(expect_packet(a, OP_WRITE_MIDDLE, 1, 256));
	expect_silence(a);

	rig_open_link(a);
	rig_deliver(expect_packet(a, OP_WRITE_MIDDLE, 2, 256));
	rig_deliver(expect_packet(a, OP_WRITE_LAST, 3, 232));
	rig_run(a);
	expect_send(a, SUCCESS);
	rig_model_copy(b, 0, 0, 1000);
	expect_done(a);
}

static void timeout_does_not_run_before_a_packet_has_left(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	a->room = 0;
	post(a, RDMA_READ, 0);
	rig_wait(a, 100 * NSEC_PER_SEC);
	rig_open_link(a);
	rig_run(a);
	expect_send(a, SUCCESS);
	expect_count(a, ACK_TIMEOUT, 0);
}

static void read_responses_go_on_where_a_full_link_stopped_them(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	b->room = 1;
	post(a, RDMA_READ, 700);
	rig_run(a);
	rig_open_link(b);
	rig_deliver(expect_packet(b, OP_DATA_MIDDLE, 1, 256));
	rig_deliver(expect_packet(b, OP_DATA_LAST, 2, 188));
	expect_send(a, SUCCESS);
	rig_model_copy(a, 0, 0, 700);
	expect_done(a);
}

static void destroyed_qp_no_longer_waits_for_the_link(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	a->room = 0;
	post(a, RDMA_WRITE, 4);
	KUNIT_EXPECT_EQ(test, a->senders.waiting, 1);
	shca_qp_ops.destroy_qp(&a->ibqp.ibqp, NULL);
	a->qp = NULL;
	KUNIT_EXPECT_EQ(test, a->senders.waiting, 0);
}

static void refused_burst_is_offered_again_later_and_smaller(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	a->refusal = -ENOBUFS;
	a->room = 0;
	post(a, RDMA_WRITE, 16 * RIG_MTU);
	KUNIT_EXPECT_EQ(test, a->offered, 16);
	rig_tick(a);
	KUNIT_EXPECT_LT(test, a->offered, 16);

	a->room = U32_MAX;
	KUNIT_EXPECT_LT(test, rig_wait_for_packet(a), NSEC_PER_MSEC);
	rig_finish(a);
	expect_send(a, SUCCESS);
	expect_count(a, RETRANSMITTED, 0);
	rig_model_copy(a->peer, 0, 0, 16 * RIG_MTU);
	expect_done(a);
}

static void refused_ack_is_sent_later(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	b->refusal = -ENOBUFS;
	b->room = 0;
	post(a, RDMA_WRITE, 0);
	rig_carry(a);
	b->room = U32_MAX;
	rig_wait_for_packet(b);
	expect_ack(b, 0, 1);
	expect_silence(a);
}

static void link_that_always_refuses_ends_in_an_error(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	a->refusal = -ENOBUFS;
	a->room = 0;
	post(a, RDMA_WRITE, 1000);
	rig_finish(a);
	expect_send(a, RETRY_EXC_ERR);
}

static void qp_that_is_busy_keeps_a_bounded_backlog(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *packet = forge(a, OP_WRITE_ONLY, 0, 4096);
	u32 kept = 0;

	rig_pause(b);
	for (; kept < SZ_16M / 4096 && !rig_count(b, SHCA_DROP_BACKLOG_FULL); kept++)
		rig_deliver(packet);
	KUNIT_EXPECT_GT(test, kept, SZ_1M / 4096);
	expect_count(b, DROP_BACKLOG_FULL, 1);
}

static void programs_share_a_bound_on_their_backlogs(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *packet = forge(a, OP_WRITE_ONLY, 0, 4096);
	atomic_t *pool = &b->dev.transport.backlog_pool;

	rig_pause(b);
	b->qp->access_ctx.kernel = false;
	atomic_add(SHCA_BACKLOG_POOL_BYTES - 1, pool);
	rig_deliver(packet);
	expect_count(b, DROP_BACKLOG_FULL, 0);
	rig_deliver(packet);
	expect_count(b, DROP_BACKLOG_FULL, 1);

	rig_resume(b);
	KUNIT_EXPECT_EQ(test, atomic_sub_return(SHCA_BACKLOG_POOL_BYTES - 1, pool), 0);
	b->qp->access_ctx.kernel = true;
}

static void wait_that_is_usual_for_the_peer_draws_no_probe(struct kunit *test)
{
	for (int usual = 0; usual < 2; usual++) {
		struct rig_end *a = rig_open(test, IB_QPT_RC);

		a->attr.timeout = 14;
		a->attr.retry_cnt = 7;
		rig_connect(a);
		if (usual)
			shca_peer_note_wait(a->qp->peer, 50 * NSEC_PER_MSEC, a->rig->now);

		post(a, RDMA_WRITE, 0);
		rig_wait(a, 30 * NSEC_PER_MSEC);
		KUNIT_EXPECT_EQ(test, !rig_count(a, SHCA_LOSS_PROBES), usual);
		rig_finish(a);
		expect_send(a, SUCCESS);
		rig_close(a);
	}
}

/* tools/fuzz/model.c runs thousands more seeds outside the kernel. */
static void mixed_traffic_both_ways_ends_as_memcpy_would(struct kunit *test)
{
	for (u32 seed = 0; seed < 30; seed++) {
		model_run(test, seed);
		KUNIT_ASSERT_NE_MSG(test, test->status, KUNIT_FAILURE, "seed %u", seed);
	}
}

static void many_qps_share_a_slow_link_with_no_error(struct kunit *test)
{
	for (u32 seed = 0; seed < 3; seed++) {
		model_run_crowd(test, seed);
		KUNIT_ASSERT_NE_MSG(test, test->status, KUNIT_FAILURE, "seed %u", seed);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(full_link_is_waited_for_and_nothing_is_sent_twice),
	KUNIT_CASE(timeout_does_not_run_before_a_packet_has_left),
	KUNIT_CASE(read_responses_go_on_where_a_full_link_stopped_them),
	KUNIT_CASE(destroyed_qp_no_longer_waits_for_the_link),
	KUNIT_CASE(refused_burst_is_offered_again_later_and_smaller),
	KUNIT_CASE(refused_ack_is_sent_later),
	KUNIT_CASE(link_that_always_refuses_ends_in_an_error),
	KUNIT_CASE(qp_that_is_busy_keeps_a_bounded_backlog),
	KUNIT_CASE(programs_share_a_bound_on_their_backlogs),
	KUNIT_CASE(wait_that_is_usual_for_the_peer_draws_no_probe),
	KUNIT_CASE_SLOW(mixed_traffic_both_ways_ends_as_memcpy_would),
	KUNIT_CASE_SLOW(many_qps_share_a_slow_link_with_no_error),
	{}
};

static struct kunit_suite suite = { .name = "shca_rc_path", .test_cases = cases };
kunit_test_suite(suite);
