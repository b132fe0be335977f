// SPDX-License-Identifier: GPL-2.0
/* UC: the same packets as RC, with no ACKs and no retransmission. */
#include "rig/rig.h"

#define IMM	0x01020304

static struct rig_end *rig_uc(struct kunit *test)
{
	return rig_connect(rig_open(test, IB_QPT_UC));
}

static bool is_write(enum ib_wr_opcode opcode)
{
	return opcode == IB_WR_RDMA_WRITE || opcode == IB_WR_RDMA_WRITE_WITH_IMM;
}

static const struct message {
	const char *name;
	enum ib_wr_opcode opcode;
	u32 length;
	bool imm;
	u8 opcodes[3];
} messages[] = {
	{ "empty_send", IB_WR_SEND, 0, false, { 0x24 } },
	{ "long_send", IB_WR_SEND, 513, false, { 0x20, 0x21, 0x22 } },
	{ "short_send_imm", IB_WR_SEND_WITH_IMM, 6, true, { 0x25 } },
	{ "long_send_imm", IB_WR_SEND_WITH_IMM, 768, true, { 0x20, 0x21, 0x23 } },
	{ "short_write", IB_WR_RDMA_WRITE, 256, false, { 0x2a } },
	{ "long_write", IB_WR_RDMA_WRITE, 514, false, { 0x26, 0x27, 0x28 } },
	{ "short_write_imm", IB_WR_RDMA_WRITE_WITH_IMM, 9, true, { 0x2b } },
	{ "long_write_imm", IB_WR_RDMA_WRITE_WITH_IMM, 515, true, { 0x26, 0x27, 0x29 } },
};

KUNIT_ARRAY_PARAM_DESC(message, messages, name);

static void message_completes_once_sent_and_is_never_answered(struct kunit *test)
{
	const struct message *message = test->param_value;
	struct rig_end *a = rig_uc(test), *b = a->peer;
	bool write = is_write(message->opcode);

	rig_recv(b, 8001, message->length);
	rig_post(a, &(struct rig_request){
		.opcode = message->opcode, .length = message->length, .local = 3, .remote = 4000,
		.imm = IMM,
	});
	KUNIT_EXPECT_EQ(test, expect_send(a, SUCCESS)->opcode,
			write ? IB_WC_RDMA_WRITE : IB_WC_SEND);

	for (u32 i = 0; i < 3 && message->opcodes[i]; i++) {
		u32 length = min(message->length - i * RIG_MTU, RIG_MTU);
		struct rig_packet *packet = expect_packet(a, message->opcodes[i], i, length);

		KUNIT_EXPECT_FALSE(test, packet->hdr.ack_req);
		expect_no_wc(b);
		packet->hdr.ack_req = true;
		rig_deliver(packet);
	}

	if (!write || message->imm) {
		struct ib_wc *wc = expect_recv(b, SUCCESS);

		KUNIT_EXPECT_EQ(test, wc->opcode, write ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV);
		KUNIT_EXPECT_EQ(test, wc->byte_len, message->length);
		KUNIT_EXPECT_EQ(test, wc->wc_flags, message->imm ? IB_WC_WITH_IMM : 0);
		if (message->imm)
			KUNIT_EXPECT_EQ(test, be32_to_cpu(wc->ex.imm_data), IMM);
	}
	rig_model_copy(b, write ? 4000 : 8001, 3, message->length);
	rig_wait(a, 100 * NSEC_PER_SEC);
	expect_done(a);
}

static void long_message_waits_for_no_window(struct kunit *test)
{
	struct rig_end *a = rig_uc(test);

	a->rig->join = true;
	post(a, RDMA_WRITE, RIG_MEMORY);
	expect_send(a, SUCCESS);
	rig_carry(a);
	rig_model_copy(a->peer, 0, 0, RIG_MEMORY);
	expect_done(a);
}

/* Sends three messages of three packets each, across the PSN wrap. */
static void run_exchange(struct kunit *test, struct rig_mishap *mishap)
{
	static const enum ib_wr_opcode opcodes[] = {
		IB_WR_SEND, IB_WR_RDMA_WRITE_WITH_IMM, IB_WR_SEND_WITH_IMM,
	};
	struct rig_end *a = rig_open(test, IB_QPT_UC), *b = a->peer;
	u32 received = 0;
	char at[32];

	snprintf(at, sizeof(at), "packet %u", mishap->victim);
	a->attr.sq_psn = 0xfffffc;
	a->rig->fate = rig_one_mishap;
	a->rig->script = mishap;
	a->rig->join = mishap->victim & 1;
	rig_connect(a);

	for (int i = 0; i < 3; i++) {
		rig_recv(b, 1000 * i, 1000);
		rig_post(a, &(struct rig_request){
			.opcode = opcodes[i], .length = 601 + i, .local = 1000 * i, .remote = 5000,
		});
		rig_expect_send(at, a, IB_WC_SUCCESS);
	}
	rig_finish(a);

	for (int i = 0; i < 3; i++) {
		bool lost = mishap->fate == RIG_DROP && mishap->victim / 3 == i;

		/* The data before the gap is placed, and none after it. */
		rig_model_copy(b, is_write(opcodes[i]) ? 5000 : 1000 * received, 1000 * i,
			       lost ? mishap->victim % 3 * RIG_MTU : 601 + i);
		if (lost)
			continue;
		KUNIT_EXPECT_EQ(test, rig_expect_recv(at, b, IB_WC_SUCCESS)->byte_len, 601 + i);
		received++;
	}
	rig_expect_done(at, a);
	KUNIT_EXPECT_EQ(test, a->rig->carried, 9 + (mishap->fate == RIG_DELAY));
	rig_close(a);
}

static void loss_costs_one_message_and_its_receive_serves_the_next(struct kunit *test)
{
	for (u32 victim = 0; victim < 9; victim++)
		run_exchange(test, &(struct rig_mishap){ victim, RIG_DROP });
}

static void any_one_late_packet_costs_nothing(struct kunit *test)
{
	for (u32 victim = 0; victim < 9; victim++)
		run_exchange(test, &(struct rig_mishap){ victim, RIG_DELAY });
}

/*
 * Delivers the first of a message's two packets at @psn, and then the next message. Checks that the
 * responder waits @ns for the missing packet.
 */
static void expect_gap_to_last(struct rig_end *a, u32 psn, u64 ns)
{
	struct rig_end *b = a->peer;

	rig_recv(b, 0, 1000);
	rig_deliver(forge(a, OP_UC | OP_SEND_FIRST, psn, 256));
	rig_deliver(forge(a, OP_UC | OP_SEND_ONLY, psn + 2, 5));
	rig_wait(a, ns - 1);
	expect_no_wc(b);
	rig_wait(a, 1);
	KUNIT_EXPECT_EQ(a->rig->test, expect_recv(b, SUCCESS)->byte_len, 5);
}

static void gap_is_given_four_milliseconds_or_less_soon_after_a_loss(struct kunit *test)
{
	struct rig_end *a = rig_uc(test), *b = a->peer;

	expect_gap_to_last(a, 0, 4 * NSEC_PER_MSEC);
	expect_gap_to_last(a, 3, 150 * NSEC_PER_USEC);
	rig_wait(a, NSEC_PER_SEC);
	expect_gap_to_last(a, 6, 4 * NSEC_PER_MSEC);

	rig_recv(b, 0, 1000);
	rig_deliver(forge(a, OP_UC | OP_SEND_LAST, 7, 8));
	expect_count(b, DROP_AFTER_GAP, 1);
	rig_model_copy(b, 0, 0, 256);
	expect_done(a);
}

static void message_may_start_at_any_psn(struct kunit *test)
{
	static const u32 psns[] = { 5, 5, 0xffffff, 0x7fffff, 0x123, 0x800200, 0 };
	struct rig_end *a = rig_uc(test), *b = a->peer;

	for (int i = 0; i < ARRAY_SIZE(psns); i++) {
		rig_recv(b, 0, 1000);
		rig_deliver(forge(a, OP_UC | OP_SEND_FIRST, psns[i], 256));
		rig_deliver(forge(a, OP_UC | OP_SEND_LAST, psns[i] + 1, 1 + i));
		rig_finish(a);
		KUNIT_EXPECT_EQ(test, expect_recv(b, SUCCESS)->byte_len, 257 + i);
	}
	expect_no_wc(b);
}

/* In each of these sequences, the last packet is the invalid one. */
static const struct spoilt {
	const char *name;
	enum shca_stat counter;
	u32 count;
	struct { u8 opcode; u32 psn, length, dma_len, key_flip; } packets[2];
} spoilt[] = {
	{ "middle_first", SHCA_DROP_AFTER_GAP, 1, { { OP_SEND_MIDDLE, 0, 256 } } },
	{ "last_first", SHCA_DROP_AFTER_GAP, 1, { { OP_WRITE_LAST_IMM, 0, 4 } } },
	{ "psn_repeated", SHCA_DROP_AFTER_GAP, 2,
	  { { OP_SEND_FIRST, 0, 256 }, { OP_SEND_LAST, 0, 4 } } },
	{ "write_ends_a_send", SHCA_DROP_REFUSED, 2,
	  { { OP_SEND_FIRST, 0, 256 }, { OP_WRITE_LAST, 1, 4 } } },
	{ "short_first", SHCA_DROP_REFUSED, 1, { { OP_SEND_FIRST, 0, 252 } } },
	{ "long_only", SHCA_DROP_REFUSED, 1, { { OP_SEND_ONLY, 0, 257 } } },
	{ "write_over_its_length", SHCA_DROP_REFUSED, 2,
	  { { OP_WRITE_FIRST, 0, 256, 300 }, { OP_WRITE_LAST_IMM, 1, 45 } } },
	{ "write_out_of_range", SHCA_DROP_REFUSED, 1,
	  { { OP_WRITE_FIRST, 0, 256, RIG_MEMORY + 1 } } },
	{ "bad_rkey", SHCA_DROP_REFUSED, 1, { { OP_WRITE_ONLY, 0, 8, 8, 1 } } },
	{ "bad_rkey_with_imm", SHCA_DROP_REFUSED, 1, { { OP_WRITE_ONLY_IMM, 0, 8, 8, 1 } } },
};

KUNIT_ARRAY_PARAM_DESC(spoilt, spoilt, name);

static void bad_message_is_dropped_in_silence_and_keeps_the_receive(struct kunit *test)
{
	const struct spoilt *bad = test->param_value;
	struct rig_end *a = rig_uc(test), *b = a->peer;

	rig_recv(b, 0, 1000);
	for (u32 i = 0; i < bad->count; i++)
		rig_deliver(forge(a, OP_UC | bad->packets[i].opcode, bad->packets[i].psn,
				  bad->packets[i].length, .dma_len = bad->packets[i].dma_len,
				  .rkey = b->key ^ bad->packets[i].key_flip));
	rig_expect_count(RIG_HERE, b, bad->counter, 1);
	rig_model_copy(b, 0, 0, (bad->count - 1) * RIG_MTU);
	expect_done(a);

	rig_deliver(forge(a, OP_UC | OP_SEND_ONLY, bad->packets[bad->count - 1].psn + 1, 5));
	KUNIT_EXPECT_EQ(test, expect_recv(b, SUCCESS)->byte_len, 5);
}

static void message_that_finds_no_receive_is_dropped_whole(struct kunit *test)
{
	struct rig_end *a = rig_uc(test), *b = a->peer;

	post(a, SEND, 600);
	expect_send(a, SUCCESS);
	rig_deliver(take(a));
	rig_recv(b, 0, 1000);
	rig_finish(a);
	expect_count(b, OUT_OF_BUFFER, 1);
	expect_count(b, DROP_AFTER_GAP, 2);
	expect_done(a);

	post(a, SEND, 8);
	rig_carry(a);
	KUNIT_EXPECT_EQ(test, expect_recv(b, SUCCESS)->byte_len, 8);
}

static void forbidden_write_and_other_services_are_dropped(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_UC), *b = a->peer;

	b->attr.qp_access_flags = 0;
	rig_connect(a);
	rig_recv(b, 0, 1000);
	rig_deliver(forge(a, OP_UC | OP_WRITE_ONLY, 0, 8, .dma_len = 8));
	expect_count(b, DROP_REFUSED, 1);

	rig_deliver(forge(a, OP_SEND_ONLY, 1, 8));
	rig_deliver(forge(a, OP_READ, 1, 0, .dma_len = 8));
	rig_deliver(forge(a, OP_ACK, 0, 0, .syndrome = NAK_ACCESS));
	rig_deliver(forge(a, OP_UD_SEND, 1, 8));
	expect_count(b, DROP_WRONG_SERVICE, 4);
	expect_done(a);
}

static void receive_that_is_short_or_has_a_bad_lkey_stops_the_qp(struct kunit *test)
{
	for (int bad_key = 0; bad_key < 2; bad_key++) {
		struct rig_end *a = rig_uc(test), *b = a->peer;
		struct ib_sge sge = rig_sge(0, 99 + bad_key, b->key ^ bad_key);

		KUNIT_ASSERT_EQ(test, rig_try_recv(b, &sge, 1), 0);
		rig_recv(b, 0, 100);
		post(a, SEND, 100);
		rig_carry(a);
		rig_expect_recv(RIG_HERE, b, bad_key ? IB_WC_LOC_PROT_ERR : IB_WC_LOC_LEN_ERR);
		expect_recv(b, WR_FLUSH_ERR);
		expect_state(b, ERR, 0);
		expect_silence(b);
		expect_memory(b);
		rig_close(a);
	}
}

static void send_error_stops_only_the_send_queue_until_rts(struct kunit *test)
{
	struct rig_end *a = rig_uc(test), *b = a->peer;
	struct ib_sge sges[] = { rig_sge(0, 300, a->key), rig_sge(0, 300, a->key ^ 1) };

	rig_recv(a, 2000, 100);
	rig_recv(b, 0, 1000);
	post(a, SEND, 0, .sges = sges, .num_sge = ARRAY_SIZE(sges));
	post(a, SEND, 8);
	rig_deliver(expect_packet(a, OP_UC | OP_SEND_FIRST, 0, 256));
	expect_send(a, LOC_PROT_ERR);
	expect_send(a, WR_FLUSH_ERR);
	expect_state(a, SQE, 0);
	expect_silence(a);

	rig_deliver(forge(b, OP_UC | OP_SEND_ONLY, 0, 0));
	expect_recv(a, SUCCESS);

	rig_move(a, IB_QPS_RTS);
	post(a, SEND, 8);
	rig_deliver(expect_packet(a, OP_UC | OP_SEND_ONLY, 1, 8));
	expect_send(a, SUCCESS);
	KUNIT_EXPECT_EQ(test, expect_recv(b, SUCCESS)->byte_len, 8);
	rig_model_copy(b, 0, 0, 256);
	expect_done(a);
}

static void sqd_finishes_the_message_that_a_full_link_stopped(struct kunit *test)
{
	struct rig_end *a = rig_uc(test);

	a->room = 1;
	post(a, RDMA_WRITE, 600);
	post(a, RDMA_WRITE, 0);
	KUNIT_ASSERT_EQ(test, rig_modify(a, IB_QPS_SQD, IB_QP_EN_SQD_ASYNC_NOTIFY), 0);
	expect_state(a, SQD, 0);
	expect_no_wc(a);

	rig_open_link(a);
	KUNIT_EXPECT_EQ(test, rig_lose_all(a), 3);
	expect_send(a, SUCCESS);
	expect_state(a, SQD, BIT(IB_EVENT_SQ_DRAINED));
	rig_move(a, IB_QPS_RTS);
	expect_packet(a, OP_UC | OP_WRITE_ONLY, 3, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(message_completes_once_sent_and_is_never_answered, message_gen_params),
	KUNIT_CASE(long_message_waits_for_no_window),
	KUNIT_CASE(loss_costs_one_message_and_its_receive_serves_the_next),
	KUNIT_CASE(any_one_late_packet_costs_nothing),
	KUNIT_CASE(gap_is_given_four_milliseconds_or_less_soon_after_a_loss),
	KUNIT_CASE(message_may_start_at_any_psn),
	KUNIT_CASE_PARAM(bad_message_is_dropped_in_silence_and_keeps_the_receive,
			 spoilt_gen_params),
	KUNIT_CASE(message_that_finds_no_receive_is_dropped_whole),
	KUNIT_CASE(forbidden_write_and_other_services_are_dropped),
	KUNIT_CASE(receive_that_is_short_or_has_a_bad_lkey_stops_the_qp),
	KUNIT_CASE(send_error_stops_only_the_send_queue_until_rts),
	KUNIT_CASE(sqd_finishes_the_message_that_a_full_link_stopped),
	{}
};

static struct kunit_suite suite = { .name = "shca_uc", .test_cases = cases };
kunit_test_suite(suite);
