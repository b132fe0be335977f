// SPDX-License-Identifier: GPL-2.0
/* What kernel ULPs get for bad arguments, and when the link is removed. */
#include "rig/rig.h"

static void sends_need_rts_and_receives_init(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	KUNIT_EXPECT_EQ(test, rig_try_recv(a, NULL, 0), -EINVAL);
	for (int state = IB_QPS_INIT; state <= IB_QPS_RTS; state++) {
		KUNIT_EXPECT_EQ(test, try_post(a, SEND, 0), -EINVAL);
		rig_move(a, state);
		KUNIT_EXPECT_EQ(test, rig_try_recv(a, NULL, 0), 0);
	}
	expect_silence(a);
	KUNIT_EXPECT_EQ(test, try_post(a, SEND, 0), 0);
}

static void bad_request_is_einval_and_leaves_no_trace(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);
	struct ib_sge sges[RIG_SGES + 1] = {};
	struct ib_mr *mr = rig_map(a, &a->pd, 0, 8);

	KUNIT_EXPECT_EQ(test, try_post(a, SEND, 0, .sges = sges, .num_sge = RIG_SGES + 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, try_post(a, SEND, 0, .sges = sges, .num_sge = -1), -EINVAL);
	KUNIT_EXPECT_EQ(test, try_post(a, SEND, RIG_INLINE + 1, .flags = IB_SEND_INLINE), -EINVAL);
	KUNIT_EXPECT_EQ(test, try_post(a, RDMA_READ, 8, .flags = IB_SEND_INLINE), -EINVAL);
	KUNIT_EXPECT_EQ(test, try_post(a, ATOMIC_CMP_AND_SWP, 8, .flags = IB_SEND_INLINE), -EINVAL);
	KUNIT_EXPECT_EQ(test, try_post(a, REG_MR, 0, .mr = mr, .rkey = a->key), -EINVAL);
	KUNIT_EXPECT_EQ(test, rig_try_recv(a, sges, RIG_SGES + 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, rig_try_recv(a, sges, -1), -EINVAL);
	expect_done(a);

	post(a, RDMA_WRITE, 0);
	expect_packet(a, OP_WRITE_ONLY, 0, 0);
}

static void opcode_must_suit_the_qp(struct kunit *test)
{
	static const int not_on_ud[] = {
		IB_WR_RDMA_WRITE, IB_WR_RDMA_WRITE_WITH_IMM, IB_WR_RDMA_READ, IB_WR_SEND_WITH_INV,
		IB_WR_LOCAL_INV, IB_WR_REG_MR, IB_WR_ATOMIC_CMP_AND_SWP, IB_WR_ATOMIC_FETCH_AND_ADD,
		IB_WR_ATOMIC_WRITE,
	};
	static const int not_on_uc[] = {
		IB_WR_RDMA_READ, IB_WR_SEND_WITH_INV, IB_WR_ATOMIC_CMP_AND_SWP,
		IB_WR_ATOMIC_FETCH_AND_ADD, IB_WR_ATOMIC_WRITE,
	};
	/* No kernel QP accepts these opcodes. The first two are for user space only. */
	static const int nowhere[] = {
		IB_WR_FLUSH, IB_WR_BIND_MW, IB_WR_MASKED_ATOMIC_CMP_AND_SWP, IB_WR_LSO,
		IB_WR_REG_MR_INTEGRITY, IB_WR_RESERVED1, -1,
	};
	struct rig_end *uc = rig_connect(rig_open(test, IB_QPT_UC));
	struct rig_end *ud = rig_connect(rig_open(test, IB_QPT_UD)), *rc = rig_rc(test);
	struct rig_request request = {};

	for (int i = 0; i < ARRAY_SIZE(not_on_ud); i++) {
		request.opcode = not_on_ud[i];
		KUNIT_EXPECT_EQ(test, rig_try_post(ud, &request), -EINVAL);
	}
	for (int i = 0; i < ARRAY_SIZE(not_on_uc); i++) {
		request.opcode = not_on_uc[i];
		KUNIT_EXPECT_EQ(test, rig_try_post(uc, &request), -EINVAL);
	}
	for (int i = 0; i < ARRAY_SIZE(nowhere); i++) {
		request.opcode = nowhere[i];
		KUNIT_EXPECT_EQ(test, rig_try_post(ud, &request), -EINVAL);
		KUNIT_EXPECT_EQ(test, rig_try_post(uc, &request), -EINVAL);
		KUNIT_EXPECT_EQ(test, rig_try_post(rc, &request), -EINVAL);
	}
	expect_done(ud);
	expect_done(uc);
	expect_done(rc);
}

static void datagram_needs_an_address_and_a_pkey(struct kunit *test)
{
	struct rig_end *a = rig_connect(rig_open(test, IB_QPT_GSI));
	struct ib_ud_wr wr = { .wr.opcode = IB_WR_SEND };

	KUNIT_EXPECT_EQ(test, ib_post_send(&a->ibqp.ibqp, &wr.wr, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, try_post(a, SEND, 0, .pkey_index = SHCA_PKEY_TABLE_LEN), -EINVAL);
	expect_done(a);
}

static void full_queue_is_enomem_until_a_request_completes(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	for (int i = 0; i < RIG_DEPTH; i++) {
		post(a, SEND, 0);
		rig_recv(b, 0, 0);
	}
	KUNIT_EXPECT_EQ(test, try_post(a, SEND, 0), -ENOMEM);
	KUNIT_EXPECT_EQ(test, rig_try_recv(b, NULL, 0), -ENOMEM);

	rig_deliver(take(a));
	rig_deliver(take(b));
	KUNIT_EXPECT_EQ(test, try_post(a, SEND, 0), 0);
	KUNIT_EXPECT_EQ(test, rig_try_recv(b, NULL, 0), 0);
}

static void list_is_posted_up_to_its_first_bad_request(struct kunit *test)
{
	struct ib_send_wr third = { .opcode = IB_WR_SEND };
	struct ib_send_wr second = { .opcode = IB_WR_LSO, .next = &third };
	struct ib_send_wr first = { .opcode = IB_WR_SEND, .next = &second };
	struct rig_end *a = rig_rc(test);
	const struct ib_send_wr *bad;

	KUNIT_EXPECT_EQ(test, ib_post_send(&a->ibqp.ibqp, &first, &bad), -EINVAL);
	KUNIT_EXPECT_PTR_EQ(test, bad, &second);
	rig_settle(a->rig);
	expect_packet(a, OP_SEND_ONLY, 0, 0);
	expect_silence(a);
}

static void posting_with_interrupts_off_sends_afterwards(struct kunit *test)
{
	struct ib_send_wr wr = { .opcode = IB_WR_SEND };
	struct rig_end *a = rig_rc(test);
	bool sent_at_once;
	int err;

	scoped_guard(irqsave) {
		err = ib_post_send(&a->ibqp.ibqp, &wr, NULL);
		sent_at_once = !list_empty(&a->wire);
	}
	KUNIT_EXPECT_EQ(test, err, 0);
	KUNIT_EXPECT_FALSE(test, sent_at_once);
	rig_settle(a->rig);
	expect_packet(a, OP_SEND_ONLY, 0, 0);
}

static void qp_beyond_the_limits_is_not_created(struct kunit *test)
{
	static const struct { enum ib_qp_type type; struct ib_qp_cap cap; int err; } bad[] = {
		{ IB_QPT_RC, { .max_send_wr = SHCA_MAX_WR + 1 }, -EINVAL },
		{ IB_QPT_RC, { .max_recv_wr = U32_MAX }, -EINVAL },
		{ IB_QPT_RC, { .max_send_sge = SHCA_MAX_SGE + 1 }, -EINVAL },
		{ IB_QPT_RC, { .max_recv_sge = SHCA_MAX_SGE + 1 }, -EINVAL },
		{ IB_QPT_RC, { .max_inline_data = SHCA_MAX_INLINE + 1 }, -EINVAL },
		{ IB_QPT_RAW_PACKET, {}, -EOPNOTSUPP },
		{ IB_QPT_GSI, {}, -EEXIST },
	};
	struct shca_verbs_qp *qp = kunit_kzalloc(test, sizeof(*qp), GFP_KERNEL);
	struct rig_end *a = rig_open(test, IB_QPT_GSI);

	KUNIT_ASSERT_NOT_NULL(test, qp);
	qp->ibqp.device = &a->dev.ibdev;
	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		struct ib_qp_init_attr init = {
			.send_cq = &a->send.cq.ibcq, .recv_cq = &a->recv.cq.ibcq,
			.qp_type = bad[i].type, .cap = bad[i].cap, .port_num = 1,
		};

		KUNIT_EXPECT_EQ_MSG(test, shca_qp_ops.create_qp(&qp->ibqp, &init, NULL), bad[i].err,
				    "row %d", i);
	}
}

static void quota_counts_programs_and_the_kernel_apart(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct ib_device *ibdev = &a->dev.ibdev;
	u32 key;

	/* The rig already has one MR. A refused request must not consume quota. */
	a->dev.quota.limit[SHCA_MR] = 2;
	key = rig_register(a, &a->pd, 0, 8, 0);
	KUNIT_EXPECT_EQ(test, PTR_ERR(shca_mr_ops.get_dma_mr(&a->pd, 0)), -ENOMEM);

	KUNIT_EXPECT_EQ(test, shca_charge_object(ibdev, SHCA_MR, true), 0);
	KUNIT_EXPECT_EQ(test, shca_charge_object(ibdev, SHCA_MR, true), 0);
	KUNIT_EXPECT_EQ(test, shca_charge_object(ibdev, SHCA_MR, true), -ENOMEM);

	rig_revoke(a, key);
	KUNIT_EXPECT_EQ(test, shca_charge_object(ibdev, SHCA_MR, true), -ENOMEM);
	KUNIT_EXPECT_EQ(test, shca_charge_object(ibdev, SHCA_MR, false), 0);
}

struct slow_consumer {
	struct delayed_work work;
	struct ib_cq *cq;
	struct ib_wc wc;
};

static void poll_late(struct work_struct *work)
{
	struct slow_consumer *consumer = container_of(work, struct slow_consumer, work.work);

	local_bh_disable();
	ib_poll_cq(consumer->cq, 1, &consumer->wc);
	local_bh_enable();
}

static void storage_consumer_hears_of_a_lost_link_before_its_removal(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);
	struct slow_consumer consumer = { .cq = &a->recv.cq.ibcq };

	a->ibqp.qp->storage_ulp = true;
	rig_recv(a, 0, 0);
	INIT_DELAYED_WORK_ONSTACK(&consumer.work, poll_late);
	schedule_delayed_work(&consumer.work, HZ / 10);
	shca_hca_abandon_qps(&a->dev);
	KUNIT_EXPECT_EQ(test, consumer.wc.status, IB_WC_WR_FLUSH_ERR);
	cancel_delayed_work_sync(&consumer.work);
	destroy_delayed_work_on_stack(&consumer.work);

	/* A ULP that never polls its CQ must not block the device's removal. */
	rig_recv(a, 0, 0);
	shca_hca_abandon_qps(&a->dev);
	KUNIT_EXPECT_FALSE(test, shca_cq_is_empty(&a->recv.cq));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(sends_need_rts_and_receives_init),
	KUNIT_CASE(bad_request_is_einval_and_leaves_no_trace),
	KUNIT_CASE(opcode_must_suit_the_qp),
	KUNIT_CASE(datagram_needs_an_address_and_a_pkey),
	KUNIT_CASE(full_queue_is_enomem_until_a_request_completes),
	KUNIT_CASE(list_is_posted_up_to_its_first_bad_request),
	KUNIT_CASE(posting_with_interrupts_off_sends_afterwards),
	KUNIT_CASE(qp_beyond_the_limits_is_not_created),
	KUNIT_CASE(quota_counts_programs_and_the_kernel_apart),
	KUNIT_CASE(storage_consumer_hears_of_a_lost_link_before_its_removal),
	{}
};

static struct kunit_suite suite = { .name = "shca_verbs", .test_cases = cases };
kunit_test_suite(suite);
