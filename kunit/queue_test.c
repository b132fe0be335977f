// SPDX-License-Identifier: GPL-2.0
/* Rings and the queues built on them. The tests borrow a rig's CQ and receive queue. */
#include "compat/compat.h"
#include "rig/rig.h"

static const u32 hostile_indices[] = { RIG_DEPTH + 1, 0x7fffffff, 0x80000001, U32_MAX };

static void ring_holds_at_least_what_was_asked_for(struct kunit *test)
{
	for (u32 capacity = 0; capacity <= 17; capacity++) {
		struct shca_ring ring;

		KUNIT_ASSERT_EQ(test, shca_ring_init(&ring, capacity, 24, NULL), 0);
		KUNIT_EXPECT_GE(test, ring.mask, capacity);
		KUNIT_EXPECT_TRUE(test, is_power_of_2(ring.mask + 1));
		KUNIT_EXPECT_EQ(test, ring.buf->index_mask, ring.mask);
		KUNIT_EXPECT_EQ(test, ring.buf->log2_elem_size, 5);
		KUNIT_EXPECT_PTR_EQ(test, shca_ring_slot(&ring, U32_MAX),
				    (void *)ring.buf->data + 32 * ring.mask);
		memset(shca_ring_slot(&ring, U32_MAX), 0xff, 24);
		shca_ring_destroy(&ring);
	}
}

static void scribbled_receive_ring_gives_errors_within_bounds(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct shca_recv_wqe *wqe = a->qp->recv_wqe;
	struct shca_rq *rq = &a->qp->rq;

	memset(rq->ring.buf, 0xff, shca_ring_slot(&rq->ring, RIG_DEPTH) - (void *)rq->ring.buf);
	memset(shca_ring_slot(&rq->ring, RIG_DEPTH), 0xff, 1 << rq->ring.slot_shift);

	for (int i = 0; i < ARRAY_SIZE(hostile_indices); i++) {
		rq->ring.buf->producer_index = hostile_indices[i];
		for (int taken = 0; shca_rq_take(rq, wqe); taken++) {
			KUNIT_ASSERT_LT(test, taken, RIG_DEPTH);
			KUNIT_EXPECT_EQ(test, wqe->status, IB_WC_LOC_QP_OP_ERR);
			KUNIT_EXPECT_EQ(test, wqe->num_sge, 0);
		}
		KUNIT_EXPECT_EQ(test, rq->ring.index & RIG_DEPTH, hostile_indices[i] & RIG_DEPTH);
	}
}

static void scribbled_cq_ring_is_written_in_its_own_next_slot(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct shca_cq *cq = &a->send.cq;
	struct ib_wc *slot = shca_ring_slot(&cq->ring, 0);

	memset(cq->ring.buf, 0xff, sizeof(*cq->ring.buf));
	KUNIT_EXPECT_TRUE(test, shca_cq_push(cq, &(struct ib_wc){ .wr_id = 7 }, false));
	KUNIT_EXPECT_EQ(test, slot->wr_id, 7);
	KUNIT_EXPECT_EQ(test, cq->ring.buf->producer_index, 1);
}

static void receives_come_out_in_order_with_their_length_capped(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct ib_sge sges[] = { { .length = 5 }, { .length = 6 }, { .length = U32_MAX } };
	struct shca_recv_wqe *wqe = a->qp->recv_wqe;
	static const u32 lengths[] = { 0, 5, 11, SZ_2G };

	rig_move(a, IB_QPS_INIT);
	for (int lap = 0; lap < 40; lap++) {
		for (int n = 0; n < 4; n++)
			KUNIT_ASSERT_EQ(test, rig_try_recv(a, sges, n), 0);
		for (int n = 0; n < 4; n++) {
			KUNIT_ASSERT_TRUE(test, shca_rq_take(&a->qp->rq, wqe));
			KUNIT_EXPECT_EQ(test, wqe->wr_id, 4 * lap + n + 1);
			KUNIT_EXPECT_EQ(test, wqe->length, lengths[n]);
		}
		KUNIT_EXPECT_FALSE(test, shca_rq_take(&a->qp->rq, wqe));
	}
}

static u32 fill_sq(struct shca_sq *sq)
{
	struct shca_send_wqe *wqe;
	u32 count = 0;

	guard(spinlock_irqsave)(&sq->post_lock);

	for (; count < 100 && (wqe = shca_sq_reserve(sq)); count++) {
		wqe->wr_id = sq->head;
		memset(wqe->data, 0xff, sq->max_inline);
		shca_sq_commit(sq);
	}
	return count;
}

static void send_queue_keeps_its_capacity_as_its_indices_wrap(struct kunit *test)
{
	const struct ib_qp_cap cap = { .max_send_wr = 7, .max_send_sge = 2, .max_inline_data = 50 };
	struct shca_sq sq;

	KUNIT_ASSERT_EQ(test, shca_sq_init(&sq, &cap, NULL), 0);
	KUNIT_EXPECT_GE(test, sq.max_inline, 50);
	sq.head = U32_MAX - 10;
	sq.tail = sq.head;
	KUNIT_EXPECT_EQ(test, fill_sq(&sq), 7);
	for (int i = 0; i < 20; i++) {
		KUNIT_EXPECT_EQ(test, shca_sq_wqe(&sq, sq.tail)->wr_id, sq.tail);
		shca_sq_pop(&sq);
		KUNIT_EXPECT_EQ(test, fill_sq(&sq), 1);
	}
	shca_sq_destroy(&sq);
}

/* Adds a completion to the send CQ, and returns how many notifications that caused. */
static u32 push(struct rig_end *end, enum ib_wc_status status, bool solicited)
{
	end->send.notifications = 0;
	shca_cq_push(&end->send.cq, &(struct ib_wc){ .status = status }, solicited);
	rig_settle(end->rig);
	return end->send.notifications;
}

static void arming_gives_one_notification_for_the_next_completion(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	KUNIT_EXPECT_EQ(test, push(a, IB_WC_SUCCESS, true), 0);
	KUNIT_EXPECT_EQ(test, shca_cq_arm(&a->send.cq, IB_CQ_NEXT_COMP), 0);
	KUNIT_EXPECT_EQ(test, push(a, IB_WC_SUCCESS, false), 1);
	KUNIT_EXPECT_EQ(test, push(a, IB_WC_SUCCESS, true), 0);
}

static void solicited_arming_waits_for_a_solicited_or_failed_one(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	shca_cq_arm(&a->send.cq, IB_CQ_SOLICITED);
	KUNIT_EXPECT_EQ(test, push(a, IB_WC_SUCCESS, false), 0);
	KUNIT_EXPECT_EQ(test, push(a, IB_WC_SUCCESS, true), 1);
	shca_cq_arm(&a->send.cq, IB_CQ_SOLICITED);
	KUNIT_EXPECT_EQ(test, push(a, IB_WC_WR_FLUSH_ERR, false), 1);
}

static void arming_for_all_outranks_arming_for_solicited(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	for (int order = 0; order < 2; order++) {
		shca_cq_arm(&a->send.cq, order ? IB_CQ_SOLICITED : IB_CQ_NEXT_COMP);
		shca_cq_arm(&a->send.cq, order ? IB_CQ_NEXT_COMP : IB_CQ_SOLICITED);
		KUNIT_EXPECT_EQ(test, push(a, IB_WC_SUCCESS, false), 1);
	}
}

static void arming_can_report_completions_that_wait(struct kunit *test)
{
	const int flags = IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS;
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	KUNIT_EXPECT_EQ(test, shca_cq_arm(&a->send.cq, flags), 0);
	push(a, IB_WC_SUCCESS, false);
	KUNIT_EXPECT_GT(test, shca_cq_arm(&a->send.cq, flags), 0);
}

static void overrun_is_reported_once_and_is_for_good(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct shca_cq *cq = &a->send.cq;
	struct ib_wc wc = {};

	for (; wc.wr_id < cq->ibcq.cqe; wc.wr_id++)
		KUNIT_ASSERT_TRUE(test, shca_cq_push(cq, &wc, false));
	KUNIT_EXPECT_FALSE(test, shca_cq_push(cq, &wc, false));
	rig_settle(a->rig);
	expect_state(a, RESET, BIT(IB_EVENT_CQ_ERR));

	KUNIT_EXPECT_EQ(test, shca_cq_poll(cq, 1, &wc), 1);
	KUNIT_EXPECT_EQ(test, wc.wr_id, 0);
	KUNIT_EXPECT_FALSE(test, shca_cq_push(cq, &wc, false));
	rig_settle(a->rig);
	expect_state(a, RESET, 0);
}

static void forgetting_a_qp_keeps_the_others_in_order(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct shca_cq *cq = &a->send.cq;
	struct ib_wc wcs[4];

	/* Enough laps for the entries to straddle the end of the ring. */
	for (int lap = 0; lap < 30; lap++) {
		for (int i = 0; i < 6; i++) {
			wcs[0] = (struct ib_wc){ .wr_id = i };
			wcs[0].qp = i & 1 ? &a->peer->ibqp.ibqp : &a->ibqp.ibqp;
			shca_cq_push(cq, wcs, false);
		}
		shca_cq_forget(cq, &a->ibqp.ibqp);
		KUNIT_EXPECT_EQ(test, shca_cq_poll(cq, 0, wcs), 0);
		KUNIT_ASSERT_EQ(test, shca_cq_poll(cq, 4, wcs), 3);
		for (int i = 0; i < 3; i++)
			KUNIT_EXPECT_EQ(test, wcs[i].wr_id, 2 * i + 1);
	}
}

static void push_ids(struct kunit *test, struct shca_cq *cq, u64 first, u32 count)
{
	for (u64 id = first; id < first + count; id++)
		KUNIT_ASSERT_TRUE(test, shca_cq_push(cq, &(struct ib_wc){ .wr_id = id }, false));
}

static void expect_only_ids(struct kunit *test, struct shca_cq *cq, u64 first, u32 count)
{
	struct ib_wc wc;

	for (u64 id = first; id < first + count; id++) {
		KUNIT_ASSERT_EQ(test, shca_cq_poll(cq, 1, &wc), 1);
		KUNIT_ASSERT_EQ(test, wc.wr_id, id);
	}
	KUNIT_EXPECT_EQ(test, shca_cq_poll(cq, 1, &wc), 0);
}

static int resize(struct shca_cq *cq, int entries)
{
	return shca_cq_ops.SHCA_RESIZE_CQ(&cq->ibcq, entries, NULL);
}

static void resized_cq_keeps_its_completions_in_order_and_stays_armed(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct shca_cq *cq = &a->send.cq;

	/* The seven completions pushed below straddle the end of the ring. */
	push_ids(test, cq, 0, RIG_DEPTH - 3);
	expect_only_ids(test, cq, 0, RIG_DEPTH - 3);
	push_ids(test, cq, 0, 7);
	shca_cq_arm(cq, IB_CQ_NEXT_COMP);

	KUNIT_ASSERT_EQ(test, resize(cq, 7), 0);
	KUNIT_EXPECT_LT(test, cq->ibcq.cqe, RIG_DEPTH);
	KUNIT_ASSERT_EQ(test, resize(cq, 200), 0);
	KUNIT_EXPECT_GE(test, cq->ibcq.cqe, 200);
	push_ids(test, cq, 7, cq->ibcq.cqe - 7);
	expect_only_ids(test, cq, 0, cq->ibcq.cqe);
	rig_settle(a->rig);
	KUNIT_EXPECT_EQ(test, a->send.notifications, 1);
}

static void cq_is_not_resized_below_its_contents_or_past_the_limit(struct kunit *test)
{
	static const int sizes[] = { 7, 0, -1, SHCA_MAX_CQE + 1 };
	struct shca_cq *cq = &rig_open(test, IB_QPT_RC)->send.cq;

	push_ids(test, cq, 0, 8);
	for (int i = 0; i < ARRAY_SIZE(sizes); i++)
		KUNIT_EXPECT_EQ_MSG(test, resize(cq, sizes[i]), -EINVAL, "%d", sizes[i]);
	KUNIT_EXPECT_EQ(test, cq->ibcq.cqe, RIG_DEPTH);
	expect_only_ids(test, cq, 0, 8);
}

static void cq_that_ignores_overrun_loses_only_what_does_not_fit(struct kunit *test)
{
	const struct ib_cq_init_attr attr = {
		.cqe = 7, .flags = IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN,
	};
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct shca_cq *cq = &a->send.cq;

	shca_cq_ops.destroy_cq(&cq->ibcq, NULL);
	cq->ibcq.cqe = 0;
	KUNIT_ASSERT_EQ(test, shca_cq_ops.create_cq(&cq->ibcq, &attr, NULL), 0);

	push_ids(test, cq, 0, cq->ibcq.cqe + 2);
	expect_only_ids(test, cq, 0, cq->ibcq.cqe);
	push_ids(test, cq, 100, 1);
	expect_only_ids(test, cq, 100, 1);
	rig_settle(a->rig);
	expect_state(a, RESET, 0);
}

static void moderated_cq_notifies_at_its_count(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct shca_cq *cq = &a->send.cq;

	KUNIT_ASSERT_EQ(test, shca_cq_ops.modify_cq(&cq->ibcq, 4, U16_MAX), 0);
	for (int lap = 0; lap < 2; lap++) {
		int was_running;

		/*
		 * Cancel the moderation timer before it can fire, so that only the count decides.
		 */
		shca_cq_arm(cq, IB_CQ_NEXT_COMP);
		a->send.notifications = 0;
		scoped_guard(irqsave) {
			shca_cq_push(cq, &(struct ib_wc){}, false);
			was_running = hrtimer_try_to_cancel(&cq->timer);
		}
		rig_settle(a->rig);
		KUNIT_EXPECT_EQ(test, was_running, 1);
		KUNIT_EXPECT_EQ(test, a->send.notifications, 0);

		for (int n = 2; n <= 5; n++)
			KUNIT_EXPECT_EQ(test, push(a, IB_WC_SUCCESS, false), n == 4);
	}

	KUNIT_ASSERT_EQ(test, shca_cq_ops.modify_cq(&cq->ibcq, 0, 0), 0);
	shca_cq_arm(cq, IB_CQ_NEXT_COMP);
	KUNIT_EXPECT_EQ(test, push(a, IB_WC_SUCCESS, false), 1);
}

static void moderated_cq_notifies_of_fewer_after_its_period(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct shca_cq *cq = &a->send.cq;

	KUNIT_ASSERT_EQ(test, shca_cq_ops.modify_cq(&cq->ibcq, 50, 100), 0);
	shca_cq_arm(cq, IB_CQ_NEXT_COMP);
	push_ids(test, cq, 0, 2);
	while (hrtimer_active(&cq->timer))
		schedule_timeout_uninterruptible(1);
	rig_settle(a->rig);
	KUNIT_EXPECT_EQ(test, a->send.notifications, 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(ring_holds_at_least_what_was_asked_for),
	KUNIT_CASE(scribbled_receive_ring_gives_errors_within_bounds),
	KUNIT_CASE(scribbled_cq_ring_is_written_in_its_own_next_slot),
	KUNIT_CASE(receives_come_out_in_order_with_their_length_capped),
	KUNIT_CASE(send_queue_keeps_its_capacity_as_its_indices_wrap),
	KUNIT_CASE(arming_gives_one_notification_for_the_next_completion),
	KUNIT_CASE(solicited_arming_waits_for_a_solicited_or_failed_one),
	KUNIT_CASE(arming_for_all_outranks_arming_for_solicited),
	KUNIT_CASE(arming_can_report_completions_that_wait),
	KUNIT_CASE(overrun_is_reported_once_and_is_for_good),
	KUNIT_CASE(forgetting_a_qp_keeps_the_others_in_order),
	KUNIT_CASE(resized_cq_keeps_its_completions_in_order_and_stays_armed),
	KUNIT_CASE(cq_is_not_resized_below_its_contents_or_past_the_limit),
	KUNIT_CASE(cq_that_ignores_overrun_loses_only_what_does_not_fit),
	KUNIT_CASE(moderated_cq_notifies_at_its_count),
	KUNIT_CASE(moderated_cq_notifies_of_fewer_after_its_period),
	{}
};

static struct kunit_suite suite = { .name = "shca_queue", .test_cases = cases };
kunit_test_suite(suite);
