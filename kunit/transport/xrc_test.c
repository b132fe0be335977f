// SPDX-License-Identifier: GPL-2.0
/* What XRC adds to RC. model_run() in kunit/rig/model.c covers what they share. */
#include "rig/rig.h"

static struct rig_end *rig_xrc(struct kunit *test)
{
	return rig_connect(rig_open(test, IB_QPT_XRC_INI));
}

static void each_request_packet_names_the_srq(struct kunit *test)
{
	struct rig_end *a = rig_xrc(test), *b = a->peer;

	rig_recv(b, 0, 600);
	post(a, SEND, 600);
	for (int i = 0; i < 3; i++) {
		struct rig_packet *packet = expect_packet(a, OP_XRC + i, i, i < 2 ? RIG_MTU : 88);

		KUNIT_EXPECT_EQ(test, packet->hdr.number, b->shared.entry.id);
		rig_deliver(packet);
	}
	rig_finish(a);
	rig_model_copy(b, 0, 0, 600);
	KUNIT_EXPECT_EQ(test, expect_recv(b, SUCCESS)->byte_len, 600);
	expect_send(a, SUCCESS);
	expect_done(a);
}

static void unknown_srq_is_an_invalid_request(struct kunit *test)
{
	struct rig_end *a = rig_xrc(test);

	post(a, RDMA_WRITE, 4, .number = a->peer->shared.entry.id + 1);
	expect_refusal(a, NAK_INVALID, REM_INV_REQ_ERR, REQUEST_EVENT);
}

static void srq_of_another_domain_is_unknown(struct kunit *test)
{
	struct rig_end *a = rig_xrc(test);

	a->peer->shared.ibsrq.ext.xrc.xrcd = &a->domain;
	post(a, RDMA_READ, 4);
	expect_refusal(a, NAK_INVALID, REM_INV_REQ_ERR, REQUEST_EVENT);
}

static void key_counts_in_the_pd_of_the_srq(struct kunit *test)
{
	struct rig_end *a = rig_xrc(test), *b = a->peer;

	post(a, RDMA_WRITE, 4, .rkey = rig_register(b, &b->other_pd, 0, 100, RIG_RIGHTS));
	expect_refusal(a, NAK_ACCESS, REM_ACCESS_ERR, ACCESS_EVENT);
}

static void srq_that_goes_within_a_message_is_not_touched(struct kunit *test)
{
	struct rig_end *a = rig_xrc(test), *b = a->peer;

	rig_recv(b, 0, 600);
	post(a, SEND, 600);
	rig_deliver(take(a));
	rig_model_copy(b, 0, 0, RIG_MTU);
	shca_srq_ops.destroy_srq(b->srq, NULL);
	b->srq = NULL;

	rig_finish(a);
	expect_send(a, REM_INV_REQ_ERR);
	expect_state(b, ERR, REQUEST_EVENT);
	expect_no_wc(b);
	expect_memory(b);
}

static void send_qp_takes_no_request(struct kunit *test)
{
	struct rig_end *a = rig_xrc(test), *b = a->peer;

	rig_deliver(forge(b, OP_XRC + OP_WRITE_ONLY, 0, 4, .dma_len = 4));
	expect_done(a);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(each_request_packet_names_the_srq),
	KUNIT_CASE(unknown_srq_is_an_invalid_request),
	KUNIT_CASE(srq_of_another_domain_is_unknown),
	KUNIT_CASE(key_counts_in_the_pd_of_the_srq),
	KUNIT_CASE(srq_that_goes_within_a_message_is_not_touched),
	KUNIT_CASE(send_qp_takes_no_request),
	{}
};

static struct kunit_suite suite = { .name = "shca_xrc", .test_cases = cases };
kunit_test_suite(suite);
