// SPDX-License-Identifier: GPL-2.0
/* Unreliable connections. What a lost packet does is in loss.c. */
#include "lib/operation.h"

static void connect_unreliably(void)
{
	open_ends_as(IBV_QPT_UC);
	connect_ends();
}

static void every_opcode(void)
{
	static const uint32_t lengths[] = { 0, 1, 1023, 1024, 1025, 2048, 3001, 65537, 200000 };

	connect_unreliably();
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		exercise_buffers(UC_OPERATIONS, lengths[i]);
		CHECK(is_untouched(b.buffer + lengths[i], 64));
	}
}

static void completes_without_a_peer(void)
{
	connect_unreliably();
	EQUAL(ibv_destroy_qp(b.qp), 0);
	post_simple(&a, IBV_WR_SEND, 5000, 1);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 1);
	EQUAL(qp_state(&a), IBV_QPS_RTS);
}

static void a_message_may_start_at_any_psn(void)
{
	static const uint32_t psns[] = { 0x100, 0xffff00, 0xfffffe };

	open_ends_as(IBV_QPT_UC);
	b.attr.rq_psn = 0;
	for (size_t i = 0; i < ARRAY_SIZE(psns); i++) {
		a.attr.sq_psn = psns[i];
		connect_ends();
		exercise_buffers(UC_OPERATIONS, 5000);
	}
}

static void expect_dropped(int operation, struct place remote)
{
	long long before = counter(&b, "drop_refused");

	fill(a.buffer, 3000);
	post_request(operation, place_in(a.mr, 0), remote, 3000);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	expect_no_completion(b.recv_cq);
	CHECK(counter(&b, "drop_refused") > before);
	CHECK(is_untouched(b.buffer, BUFFER_SIZE));
	EQUAL(qp_state(&b), IBV_QPS_RTS);
}

static void what_rc_refuses_is_dropped(void)
{
	struct place wrong_key;

	connect_unreliably();
	wrong_key = place_in(b.mr, 0);
	wrong_key.rkey ^= 1;
	expect_dropped(SEND, place_in(b.mr, 0));
	expect_dropped(WRITE, wrong_key);
	expect_dropped(WRITE, place_in(b.mr, BUFFER_SIZE - 2999));
	expect_no_event(&b);
	exercise_buffers(UC_OPERATIONS, 3000);
}

static void receive_too_short(void)
{
	connect_unreliably();
	fill(a.buffer, 3000);
	post_receive(&b, 0, 2999, 1);
	post_simple(&a, IBV_WR_SEND, 3000, 0);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	expect_completion(b.recv_cq, IBV_WC_LOC_LEN_ERR, 1);
	EQUAL(qp_state(&b), IBV_QPS_ERR);
	CHECK(is_untouched(b.buffer + 2999, 64));
}

static void nothing_that_needs_a_reply(void)
{
	open_ends_as(IBV_QPT_UC);
	for (int operation = READ; operation <= FETCH_ADD; operation++) {
		connect_ends();
		post_request(operation, place_in(a.mr, 0), place_in(b.mr, 0), 8);
		expect_completion(a.send_cq, IBV_WC_LOC_QP_OP_ERR, 0);
	}
	CHECK(is_untouched(b.buffer, 8));
}

static void first_packet_in_rtr_is_an_event(void)
{
	open_ends_as(IBV_QPT_UC);
	create_qps();
	bring_up(&a);
	move_to(&b, IBV_QPS_INIT);
	move_to(&b, IBV_QPS_RTR);
	exercise_buffers(UC_OPERATIONS, 100);
	CHECK(expect_event(&b, IBV_EVENT_COMM_EST).element.qp == b.qp);
	expect_no_event(&b);
}

const struct test_case uc_cases[] = {
	CASE(every_opcode),
	CASE(completes_without_a_peer),
	CASE(a_message_may_start_at_any_psn),
	CASE(what_rc_refuses_is_dropped),
	CASE(receive_too_short),
	CASE(nothing_that_needs_a_reply),
	CASE(first_packet_in_rtr_is_an_event),
	{}
};
