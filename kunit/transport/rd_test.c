// SPDX-License-Identifier: GPL-2.0
/* Reliable datagrams: an error on one RD QP must not affect its EE context. */
#include "rig/rig.h"

static struct rig_end *rig_rd(struct kunit *test)
{
	return rig_connect(rig_open(test, IB_QPT_DRIVER));
}

/* Checks that the EE context still carries a WRITE, from a new RD QP that replaces a->worker. */
static void expect_context_to_work(struct rig_end *a)
{
	a->worker = &rig_add_qp(a)->ibqp;
	post(a, RDMA_WRITE, 700, .local = 5000, .remote = 9000);
	rig_model_copy(a->peer, 9000, 5000, 700);
	rig_finish(a);
	expect_send(a, SUCCESS);
	expect_done(a);
}

static void message_names_both_qps_and_the_far_context(struct kunit *test)
{
	struct rig_end *a = rig_rd(test), *b = a->peer;
	struct rig_packet *packet;
	struct ib_wc *wc;

	rig_recv(b, 0, 100);
	post(a, SEND, 100);
	packet = expect_packet(a, OP_RD + OP_SEND_ONLY, 0, 100);
	KUNIT_EXPECT_EQ(test, packet->hdr.dest_qpn, b->worker->ibqp.qp_num);
	KUNIT_EXPECT_EQ(test, packet->hdr.src_qpn, a->worker->ibqp.qp_num);
	KUNIT_EXPECT_EQ(test, packet->hdr.qkey, RIG_QKEY);
	rig_deliver(packet);
	rig_finish(a);

	wc = expect_recv(b, SUCCESS);
	KUNIT_EXPECT_EQ(test, wc->src_qp, a->worker->ibqp.qp_num);
	KUNIT_EXPECT_EQ(test, wc->vendor_err, b->qp->entry.id);
	rig_model_copy(b, 0, 0, 100);
	expect_send(a, SUCCESS);
	expect_done(a);
}

static void message_given_up_is_followed_by_a_resync_and_never_executed(struct kunit *test)
{
	struct rig_end *a = rig_rd(test), *b = a->peer;
	struct rig_packet *refused;

	post(a, SEND, 100);
	refused = take(a);
	rig_deliver(refused);
	rig_deliver(expect_nak(b, NAK_RNR | 12, 0, 0));

	rig_recv(b, 0, 100);
	rig_deliver(refused);
	rig_deliver(expect_packet(a, OP_RESYNC, 1, 0));
	rig_deliver(refused);
	expect_no_wc(b);

	rig_finish(a);
	rig_model_copy(b, 0, 0, 100);
	expect_recv(b, SUCCESS);
	expect_send(a, SUCCESS);
	expect_done(a);
}

static void receiver_without_buffers_stops_only_its_sender(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_DRIVER);

	a->attr.rnr_retry = 2;
	post(rig_connect(a), SEND, 100);
	rig_finish(a);
	expect_send(a, RNR_RETRY_EXC_ERR);
	KUNIT_EXPECT_EQ(test, a->worker->qp->state, IB_QPS_SQE);
	expect_context_to_work(a);
}

static const struct refusal {
	const char *name;
	struct rig_request request;
	enum ib_wc_status status;
} refusals[] = {
	{ "Q_Key", { .qkey = 5 }, IB_WC_REM_INV_RD_REQ_ERR },
	{ "QP", { .qpn = 0x7777 }, IB_WC_REM_INV_RD_REQ_ERR },
	{ "multicast", { .qpn = 0xffffff }, IB_WC_REM_INV_RD_REQ_ERR },
	{ "R_Key", { .rkey = 0x7777 }, IB_WC_REM_ACCESS_ERR },
	{ "L_Key", { .lkey = 0x7777 }, IB_WC_LOC_PROT_ERR },
	{ "context", { .number = 0x7777 }, IB_WC_INV_EECN_ERR },
};

KUNIT_ARRAY_PARAM_DESC(refusal, refusals, name);

static void wrong_request_fails_only_its_qp(struct kunit *test)
{
	const struct refusal *refusal = test->param_value;
	struct rig_request request = refusal->request;
	struct rig_end *a = rig_rd(test);

	request.opcode = IB_WR_RDMA_WRITE;
	request.length = 700;
	rig_post(a, &request);
	post(a, RDMA_WRITE, 4);
	rig_finish(a);
	rig_expect_send(RIG_HERE, a, refusal->status);
	expect_send(a, WR_FLUSH_ERR);
	KUNIT_EXPECT_EQ(test, a->peer->qp->port->last_drops[SHCA_DROP_BAD_QKEY].key, request.qkey);
	expect_context_to_work(a);
}

static void sender_that_is_reset_within_a_message_aborts_the_receive(struct kunit *test)
{
	struct rig_end *a = rig_rd(test), *b = a->peer;

	rig_recv(b, 0, 600);
	post(a, SEND, 600);
	rig_deliver(take(a));
	rig_model_copy(b, 0, 0, RIG_MTU);
	rig_lose_all(a);
	KUNIT_ASSERT_EQ(test, rig_modify_other(a, a->worker, IB_QPS_RESET), 0);
	a->send.polled++;

	rig_finish(a);
	expect_recv(b, REM_ABORT_ERR);
	expect_context_to_work(a);
}

static void receiver_that_is_reset_within_a_message_is_not_written_to(struct kunit *test)
{
	struct rig_end *a = rig_rd(test), *b = a->peer;

	rig_recv(b, 0, 600);
	post(a, SEND, 600);
	rig_deliver(take(a));
	rig_model_copy(b, 0, 0, RIG_MTU);
	for (int state = IB_QPS_RESET; state <= IB_QPS_RTS; state++)
		KUNIT_ASSERT_EQ(test, rig_modify_other(b, b->worker, state), 0);

	rig_finish(a);
	expect_send(a, REM_INV_RD_REQ_ERR);
	expect_context_to_work(a);
}

static void receiver_that_fails_within_a_message_has_its_receive_flushed(struct kunit *test)
{
	struct rig_end *a = rig_rd(test), *b = a->peer;

	rig_recv(b, 0, 2 * RIG_MTU);
	post(a, SEND, 2 * RIG_MTU);
	rig_deliver(take(a));
	KUNIT_ASSERT_EQ(test, rig_modify_other(b, b->worker, IB_QPS_ERR), 0);
	expect_recv(b, WR_FLUSH_ERR);
	KUNIT_EXPECT_EQ(test, b->qp->state, IB_QPS_RTS);
}

static void repeated_read_of_a_qp_that_has_gone_is_refused(struct kunit *test)
{
	struct rig_end *a = rig_rd(test), *b = a->peer;

	post(a, RDMA_READ, 600);
	rig_carry(a);
	rig_lose_all(b);
	KUNIT_ASSERT_EQ(test, rig_modify_other(b, b->worker, IB_QPS_RESET), 0);
	b->worker = &rig_add_qp(b)->ibqp;

	rig_finish(a);
	expect_send(a, REM_ACCESS_ERR);
	expect_context_to_work(a);
}

static void resync_far_ahead_is_not_followed(struct kunit *test)
{
	struct rig_end *a = rig_rd(test);

	rig_deliver(forge(a, OP_RESYNC, 100000, 0, .number = a->attr.dest_qp_num));
	rig_finish(a);
	expect_context_to_work(a);
}

static void context_that_fails_returns_all_requests(struct kunit *test)
{
	struct rig_end *a = rig_rd(test);
	struct shca_verbs_qp *first = a->worker, *second = &rig_add_qp(a)->ibqp;
	struct ib_wc wc[2];

	post(a, RDMA_WRITE, 4);
	a->worker = second;
	post(a, RDMA_WRITE, 4);
	do {
		rig_lose_all(a);
	} while (rig_tick(a));

	KUNIT_ASSERT_EQ(test, ib_poll_cq(&a->send.cq.ibcq, 2, wc), 2);
	for (int i = 0; i < 2; i++)
		KUNIT_EXPECT_EQ(test, wc[i].status, wc[i].qp == &first->ibqp ?
				IB_WC_RETRY_EXC_ERR : IB_WC_INV_EEC_STATE_ERR);
	KUNIT_EXPECT_EQ(test, a->qp->state, IB_QPS_ERR);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(message_names_both_qps_and_the_far_context),
	KUNIT_CASE(message_given_up_is_followed_by_a_resync_and_never_executed),
	KUNIT_CASE(receiver_without_buffers_stops_only_its_sender),
	KUNIT_CASE_PARAM(wrong_request_fails_only_its_qp, refusal_gen_params),
	KUNIT_CASE(sender_that_is_reset_within_a_message_aborts_the_receive),
	KUNIT_CASE(receiver_that_is_reset_within_a_message_is_not_written_to),
	KUNIT_CASE(receiver_that_fails_within_a_message_has_its_receive_flushed),
	KUNIT_CASE(repeated_read_of_a_qp_that_has_gone_is_refused),
	KUNIT_CASE(resync_far_ahead_is_not_followed),
	KUNIT_CASE(context_that_fails_returns_all_requests),
	{}
};

static struct kunit_suite suite = { .name = "shca_rd", .test_cases = cases };
kunit_test_suite(suite);
