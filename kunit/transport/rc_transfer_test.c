// SPDX-License-Identifier: GPL-2.0
/* RC on a link that loses nothing. */
#include "rig/rig.h"

#define IMM	0x01020304

struct message {
	const char *name;
	enum ib_wr_opcode opcode;
	u32 length;
	u32 packets;
	u8 opcodes[3];
};

static const struct message messages[] = {
	{ "empty_send", IB_WR_SEND, 0, 1, { OP_SEND_ONLY } },
	{ "short_send", IB_WR_SEND, 1, 1, { OP_SEND_ONLY } },
	{ "full_send", IB_WR_SEND, 256, 1, { OP_SEND_ONLY } },
	{ "send_one_over", IB_WR_SEND, 257, 2, { OP_SEND_FIRST, OP_SEND_LAST } },
	{ "long_send", IB_WR_SEND, 768, 3, { OP_SEND_FIRST, OP_SEND_MIDDLE, OP_SEND_LAST } },
	{ "empty_send_imm", IB_WR_SEND_WITH_IMM, 0, 1, { OP_SEND_ONLY_IMM } },
	{ "short_send_imm", IB_WR_SEND_WITH_IMM, 6, 1, { OP_SEND_ONLY_IMM } },
	{ "long_send_imm", IB_WR_SEND_WITH_IMM, 515, 3,
	  { OP_SEND_FIRST, OP_SEND_MIDDLE, OP_SEND_LAST_IMM } },
	{ "short_send_inv", IB_WR_SEND_WITH_INV, 7, 1, { OP_SEND_ONLY_INV } },
	{ "long_send_inv", IB_WR_SEND_WITH_INV, 600, 3,
	  { OP_SEND_FIRST, OP_SEND_MIDDLE, OP_SEND_LAST_INV } },
	{ "empty_write", IB_WR_RDMA_WRITE, 0, 1, { OP_WRITE_ONLY } },
	{ "short_write", IB_WR_RDMA_WRITE, 255, 1, { OP_WRITE_ONLY } },
	{ "long_write", IB_WR_RDMA_WRITE, 514, 3,
	  { OP_WRITE_FIRST, OP_WRITE_MIDDLE, OP_WRITE_LAST } },
	{ "empty_write_imm", IB_WR_RDMA_WRITE_WITH_IMM, 0, 1, { OP_WRITE_ONLY_IMM } },
	{ "short_write_imm", IB_WR_RDMA_WRITE_WITH_IMM, 9, 1, { OP_WRITE_ONLY_IMM } },
	{ "long_write_imm", IB_WR_RDMA_WRITE_WITH_IMM, 768, 3,
	  { OP_WRITE_FIRST, OP_WRITE_MIDDLE, OP_WRITE_LAST_IMM } },
};

KUNIT_ARRAY_PARAM_DESC(message, messages, name);

static bool is_write(const struct message *message)
{
	return message->opcode == IB_WR_RDMA_WRITE || message->opcode == IB_WR_RDMA_WRITE_WITH_IMM;
}

static bool has_imm(const struct message *message)
{
	return message->opcode == IB_WR_SEND_WITH_IMM ||
	       message->opcode == IB_WR_RDMA_WRITE_WITH_IMM;
}

static void check_packet(struct kunit *test, struct rig_end *a, u32 i, u32 invalidate)
{
	const struct message *message = test->param_value;
	u32 length = min(message->length - i * RIG_MTU, RIG_MTU);
	struct rig_packet *packet = expect_packet(a, message->opcodes[i], i, length);
	bool last = i == message->packets - 1;

	KUNIT_EXPECT_EQ(test, packet->hdr.pkey, 0xffff);
	KUNIT_EXPECT_EQ(test, (packet->bytes[1] >> 4) & 3, (4 - length % 4) % 4);
	KUNIT_EXPECT_EQ(test, packet->hdr.solicited, last && message->opcode != IB_WR_RDMA_WRITE);
	KUNIT_EXPECT_EQ(test, packet->hdr.ack_req, last);
	if (!i && is_write(message)) {
		KUNIT_EXPECT_EQ(test, packet->hdr.va, RIG_IOVA + 4000);
		KUNIT_EXPECT_EQ(test, packet->hdr.rkey, a->peer->key);
		KUNIT_EXPECT_EQ(test, packet->hdr.dma_len, message->length);
	}
	if (last && has_imm(message))
		KUNIT_EXPECT_EQ(test, be32_to_cpu(packet->hdr.imm), IMM);
	if (last && invalidate)
		KUNIT_EXPECT_EQ(test, packet->hdr.inv_key, invalidate);

	expect_no_wc(a->peer);
	rig_deliver(packet);
}

static void check_receive(struct kunit *test, struct rig_end *b, u32 invalidate)
{
	const struct message *message = test->param_value;
	struct ib_wc *wc = expect_recv(b, SUCCESS);

	KUNIT_EXPECT_EQ(test, wc->opcode,
			is_write(message) ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV);
	KUNIT_EXPECT_EQ(test, wc->byte_len, message->length);
	KUNIT_EXPECT_EQ(test, wc->wc_flags, (has_imm(message) ? IB_WC_WITH_IMM : 0) |
					    (invalidate ? IB_WC_WITH_INVALIDATE : 0));
	if (has_imm(message))
		KUNIT_EXPECT_EQ(test, be32_to_cpu(wc->ex.imm_data), IMM);
	if (invalidate)
		KUNIT_EXPECT_EQ(test, wc->ex.invalidate_rkey, invalidate);
}

static void message_has_the_protocols_packets_and_completions(struct kunit *test)
{
	const struct message *message = test->param_value;
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_request request = {
		.opcode = message->opcode, .length = message->length, .flags = IB_SEND_SOLICITED,
		.local = 3, .remote = 4000, .imm = IMM,
	};

	if (message->opcode == IB_WR_SEND_WITH_INV)
		request.invalidate = rig_register(b, &b->pd, 0, 8, RIG_RIGHTS);
	rig_recv(b, 8001, message->length);
	rig_post(a, &request);

	for (u32 i = 0; i < message->packets; i++)
		check_packet(test, a, i, request.invalidate);
	if (message->opcode != IB_WR_RDMA_WRITE)
		check_receive(test, b, request.invalidate);

	expect_no_wc(a);
	rig_deliver(expect_ack(b, message->packets - 1, 1));
	KUNIT_EXPECT_EQ(test, expect_send(a, SUCCESS)->opcode,
			is_write(message) ? IB_WC_RDMA_WRITE : IB_WC_SEND);
	rig_model_copy(b, is_write(message) ? 4000 : 8001, 3, message->length);
	rig_wait(a, 10 * NSEC_PER_SEC);
	expect_done(a);
}

static const struct message reads[] = {
	{ "empty", IB_WR_RDMA_READ, 0, 1, { OP_DATA_ONLY } },
	{ "short", IB_WR_RDMA_READ, 5, 1, { OP_DATA_ONLY } },
	{ "full", IB_WR_RDMA_READ, 256, 1, { OP_DATA_ONLY } },
	{ "one_over", IB_WR_RDMA_READ, 257, 2, { OP_DATA_FIRST, OP_DATA_LAST } },
	{ "long", IB_WR_RDMA_READ, 768, 3, { OP_DATA_FIRST, OP_DATA_MIDDLE, OP_DATA_LAST } },
};

KUNIT_ARRAY_PARAM_DESC(read, reads, name);

static void read_takes_one_psn_per_response(struct kunit *test)
{
	const struct message *read = test->param_value;
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *packet;
	struct ib_wc *wc;

	post(a, RDMA_READ, read->length, .local = 4001, .remote = 7);
	packet = expect_packet(a, OP_READ, 0, 0);
	KUNIT_EXPECT_EQ(test, packet->hdr.va, RIG_IOVA + 7);
	KUNIT_EXPECT_EQ(test, packet->hdr.rkey, b->key);
	KUNIT_EXPECT_EQ(test, packet->hdr.dma_len, read->length);
	rig_deliver(packet);

	for (u32 i = 0; i < read->packets; i++) {
		expect_no_wc(a);
		packet = expect_packet(b, read->opcodes[i], i,
				       min(read->length - i * RIG_MTU, RIG_MTU));
		rig_deliver(packet);
	}
	KUNIT_EXPECT_EQ(test, packet->hdr.msn, 1);
	wc = expect_send(a, SUCCESS);
	KUNIT_EXPECT_EQ(test, wc->opcode, IB_WC_RDMA_READ);
	KUNIT_EXPECT_EQ(test, wc->byte_len, read->length);

	post(a, RDMA_WRITE, 0);
	rig_deliver(expect_packet(a, OP_WRITE_ONLY, read->packets, 0));
	expect_ack(b, read->packets, 2);
	rig_model_copy(a, 4001, 7, read->length);
	expect_done(a);
}

static void packets_are_cut_at_each_path_mtu(struct kunit *test)
{
	for (enum ib_mtu mtu = IB_MTU_256; mtu <= IB_MTU_4096; mtu++) {
		struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;
		u32 bytes = 128 << mtu;

		a->attr.path_mtu = mtu;
		b->attr.path_mtu = mtu;
		post(rig_connect(a), RDMA_WRITE, bytes + 1);
		rig_deliver(expect_packet(a, OP_WRITE_FIRST, 0, bytes));
		rig_deliver(expect_packet(a, OP_WRITE_LAST, 1, 1));
		expect_ack(b, 1, 1);
		rig_model_copy(b, 0, 0, bytes + 1);
		expect_done(a);
		rig_close(a);
	}
}

static void zero_length_rdma_needs_no_valid_key(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	post(a, RDMA_WRITE, 0, .rkey = ~a->peer->key, .remote = SZ_1G);
	post(a, RDMA_READ, 0, .rkey = ~a->peer->key, .remote = SZ_1G);
	rig_run(a);
	expect_send(a, SUCCESS);
	expect_send(a, SUCCESS);
	expect_done(a);
}

static void inline_data_is_copied_at_posting_and_needs_no_key(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_recv(b, 1000, RIG_INLINE);
	post(a, SEND, RIG_INLINE, .flags = IB_SEND_INLINE, .lkey = ~a->key);
	rig_model_copy(b, 1000, 0, RIG_INLINE);
	memset(a->memory, 0, RIG_INLINE);
	memset(a->model, 0, RIG_INLINE);

	rig_lose_all(a);
	rig_finish(a);
	expect_send(a, SUCCESS);
	expect_recv(b, SUCCESS);
	expect_done(a);
}

static void send_gathers_and_scatters_in_list_order(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct ib_sge from[] = {
		rig_sge(9000, 100, a->key), rig_sge(0, 0, 0), rig_sge(4090, 500, a->key),
		rig_sge(1, 1, a->key),
	};
	struct ib_sge to[] = { rig_sge(20000, 300, b->key), rig_sge(100, 999, b->key) };

	KUNIT_ASSERT_EQ(test, rig_try_recv(b, to, ARRAY_SIZE(to)), 0);
	post(a, SEND, 0, .sges = from, .num_sge = ARRAY_SIZE(from));
	rig_run(a);
	expect_send(a, SUCCESS);
	KUNIT_EXPECT_EQ(test, expect_recv(b, SUCCESS)->byte_len, 601);

	rig_model_copy(b, 20000, 9000, 100);
	rig_model_copy(b, 20100, 4090, 200);
	rig_model_copy(b, 100, 4290, 300);
	rig_model_copy(b, 400, 1, 1);
	expect_done(a);
}

static void read_scatters_in_list_order(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);
	struct ib_sge to[] = { rig_sge(8000, 257, a->key), rig_sge(10, 400, a->key) };

	post(a, RDMA_READ, 0, .sges = to, .num_sge = ARRAY_SIZE(to), .remote = 50);
	rig_run(a);
	expect_send(a, SUCCESS);
	rig_model_copy(a, 8000, 50, 257);
	rig_model_copy(a, 10, 307, 400);
	expect_done(a);
}

static void fence_waits_for_earlier_reads(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post(a, RDMA_READ, 300);
	post(a, RDMA_WRITE, 4, .remote = 1000);
	post(a, RDMA_WRITE, 200, .local = 100, .remote = 2000, .flags = IB_SEND_FENCE);
	rig_deliver(expect_packet(a, OP_READ, 0, 0));
	expect_packet(a, OP_WRITE_ONLY, 2, 4);

	rig_deliver(expect_packet(b, OP_DATA_FIRST, 0, 256));
	expect_silence(a);
	rig_deliver(expect_packet(b, OP_DATA_LAST, 1, 44));
	KUNIT_EXPECT_MEMEQ(test, expect_packet(a, OP_WRITE_ONLY, 3, 200)->bytes + 12 + 16,
			   b->memory + 100, 200);
}

static void unsignaled_request_has_no_completion(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	post(a, RDMA_WRITE, 8, .unsignaled = true);
	post(a, RDMA_WRITE, 0);
	rig_run(a);
	a->send.polled++;
	expect_send(a, SUCCESS);
	rig_model_copy(a->peer, 0, 0, 8);
	expect_done(a);
}

static void only_solicited_message_wakes_a_cq_armed_for_those(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	ib_req_notify_cq(&b->recv.cq.ibcq, IB_CQ_SOLICITED);
	rig_recv(b, 0, 600);
	rig_recv(b, 0, 600);
	post(a, SEND, 600);
	rig_run(a);
	KUNIT_EXPECT_EQ(test, b->recv.notifications, 0);

	a->rig->join = true;
	post(a, SEND, 600, .flags = IB_SEND_SOLICITED);
	rig_run(a);
	KUNIT_EXPECT_EQ(test, b->recv.notifications, 1);
}

static void last_word_waits_for_the_packet_that_completes_it(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post(a, RDMA_WRITE, RIG_MTU + 3, .remote = 5);
	rig_deliver(take(a));
	rig_model_copy(b, 5, 0, RIG_MTU - 5);
	expect_memory(b);

	rig_run(a);
	rig_model_copy(b, 5, 0, RIG_MTU + 3);
	expect_send(a, SUCCESS);
	expect_done(a);
}

static void psn_wraps_at_24_bits(struct kunit *test)
{
	for (u32 before_wrap = 1; before_wrap <= 7; before_wrap++) {
		struct rig_end *a = rig_open(test, IB_QPT_RC);

		a->attr.sq_psn = BIT(24) - before_wrap;
		a->rig->join = before_wrap & 1;
		post(rig_connect(a), RDMA_WRITE, 700, .remote = 1000);
		post(a, RDMA_READ, 700, .local = 2000);
		rig_run(a);
		expect_send(a, SUCCESS);
		expect_send(a, SUCCESS);

		post(a, RDMA_WRITE, 0);
		KUNIT_EXPECT_EQ(test, take(a)->hdr.psn, (6 - before_wrap) & 0xffffff);
		rig_model_copy(a->peer, 1000, 0, 700);
		rig_model_copy(a, 2000, 0, 700);
		expect_done(a);
		rig_close(a);
	}
}

static void window_bounds_what_is_unacknowledged(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	size_t in_flight;

	post(a, RDMA_WRITE, RIG_MEMORY);
	in_flight = list_count_nodes(&a->wire);
	KUNIT_ASSERT_GT(test, in_flight, 1);
	KUNIT_EXPECT_LE(test, in_flight, SZ_128K / RIG_MTU);
	KUNIT_EXPECT_TRUE(test, list_last_entry(&a->wire, struct rig_packet, node)->hdr.ack_req);

	rig_carry(a);
	expect_silence(a);
	rig_run(a);
	expect_send(a, SUCCESS);
	expect_count(a, RETRANSMITTED, 0);
	rig_model_copy(b, 0, 0, RIG_MEMORY);
	expect_done(a);
}

static void one_ack_completes_all_requests_up_to_it(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	for (int i = 0; i < 4; i++)
		post(a, RDMA_WRITE, 0);
	rig_deliver(forge(b, OP_ACK, 2, 0, .msn = 3));
	for (int i = 0; i < 3; i++)
		expect_send(a, SUCCESS);
	expect_no_wc(a);
}

static void writes_that_wait_together_share_an_ack(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_pause(b);
	for (int i = 0; i < 5; i++)
		post(a, RDMA_WRITE, 300, .local = 300 * i, .remote = 300 * i);
	rig_carry(a);
	rig_resume(b);
	expect_ack(b, 9, 5);
	rig_model_copy(b, 0, 0, 1500);
	expect_done(a);
}

static void ack_request_in_mid_message_is_answered(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_recv(b, 0, 1000);
	rig_deliver(forge(a, OP_SEND_FIRST, 0, 256));
	expect_silence(b);
	rig_deliver(forge(a, OP_SEND_MIDDLE, 1, 256, .ack_req = true));
	expect_ack(b, 1, 0);
	expect_no_wc(b);
}

static void ack_leaves_before_the_receive_completes(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_recv(b, 0, 8);
	rig_recv(b, 0, 0);
	post(a, SEND, 8);
	post(a, RDMA_WRITE_WITH_IMM, 8);
	rig_carry(a);
	KUNIT_EXPECT_EQ(test, expect_ack(b, 0, 1)->receives_done, 0);
	KUNIT_EXPECT_EQ(test, expect_ack(b, 1, 2)->receives_done, 1);
	expect_recv(b, SUCCESS);
	expect_recv(b, SUCCESS);
}

static void read_response_acknowledges_earlier_requests(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post(a, RDMA_WRITE, 0);
	post(a, RDMA_READ, 0);
	rig_carry(a);
	expect_ack(b, 0, 1);
	rig_deliver(expect_packet(b, OP_DATA_ONLY, 1, 0));
	expect_send(a, SUCCESS);
	expect_send(a, SUCCESS);
	expect_done(a);
}

static void answers_keep_the_order_of_requests(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	b->room = 0;
	post(a, RDMA_READ, 8);
	post(a, RDMA_READ, 4);
	post(a, RDMA_WRITE, 0);
	rig_carry(a);
	rig_open_link(b);
	KUNIT_EXPECT_EQ(test, expect_packet(b, OP_DATA_ONLY, 0, 8)->hdr.msn, 1);
	KUNIT_EXPECT_EQ(test, expect_packet(b, OP_DATA_ONLY, 1, 4)->hdr.msn, 2);
	expect_ack(b, 2, 3);
}

static void reads_in_flight_stay_within_max_rd_atomic(struct kunit *test)
{
	for (u32 limit = 0; limit <= 3; limit++) {
		struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;
		u32 allowed = max(limit, 1U);

		a->attr.max_rd_atomic = limit;
		rig_connect(a);
		for (int i = 0; i < 5; i++)
			post(a, RDMA_READ, 0);
		KUNIT_EXPECT_EQ(test, list_count_nodes(&a->wire), allowed);

		rig_carry(a);
		rig_deliver(take(b));
		expect_packet(a, OP_READ, allowed, 0);
		expect_silence(a);
		rig_close(a);
	}
}

static void long_read_is_asked_for_in_adjoining_pieces(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	u32 asked = 0, length = RIG_MEMORY - 5;

	a->rig->join = true;
	post(a, RDMA_READ, length);
	while (asked < length) {
		struct rig_packet *packet = expect_packet(a, OP_READ, asked / RIG_MTU, 0);

		KUNIT_EXPECT_EQ(test, packet->hdr.va, RIG_IOVA + asked);
		KUNIT_EXPECT_LT(test, packet->hdr.dma_len, length);
		asked += packet->hdr.dma_len;
		expect_no_wc(a);
		rig_deliver(packet);
		rig_carry(b);
	}
	KUNIT_EXPECT_EQ(test, asked, length);
	KUNIT_EXPECT_EQ(test, expect_send(a, SUCCESS)->byte_len, length);
	rig_model_copy(a, 0, 0, length);
	expect_done(a);
}

static void fast_registration_serves_the_requests_behind_it(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct ib_mr *mr = rig_map(a, &a->pd, 4000, 600);

	ib_update_fast_reg_key(mr, mr->rkey + 1);
	post(a, REG_MR, 0, .mr = mr, .access = IB_ACCESS_REMOTE_READ);
	KUNIT_EXPECT_EQ(test, expect_send(a, SUCCESS)->opcode, IB_WC_REG_MR);
	post(a, RDMA_WRITE, 4, .local = 4000, .lkey = mr->lkey);
	rig_deliver(expect_packet(a, OP_WRITE_ONLY, 0, 4));
	post(b, RDMA_READ, 600, .local = 100, .remote = 4000, .rkey = mr->rkey);
	rig_run(a);

	expect_send(a, SUCCESS);
	expect_send(b, SUCCESS);
	rig_model_copy(b, 0, 4000, 4);
	rig_model_copy(b, 100, 4000, 600);
	expect_done(a);
}

static void local_operation_completes_in_its_turn(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	post(a, RDMA_WRITE, 0);
	post(a, REG_MR, 0, .mr = rig_map(a, &a->pd, 0, 8));
	post(a, RDMA_WRITE, 0);
	expect_no_wc(a);
	rig_lose_all(a);
	rig_finish(a);
	for (int i = 0; i < 3; i++)
		expect_send(a, SUCCESS);
	expect_done(a);
}

static void fenced_invalidation_waits_until_earlier_requests_complete(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);
	u32 key = rig_register(a, &a->pd, 0, 100, 0);

	post(a, RDMA_WRITE, 100, .lkey = key);
	post(a, LOCAL_INV, 0, .invalidate = key, .flags = IB_SEND_FENCE);
	rig_lose_all(a);
	rig_finish(a);
	expect_send(a, SUCCESS);
	KUNIT_EXPECT_EQ(test, expect_send(a, SUCCESS)->opcode, IB_WC_LOCAL_INV);
	rig_model_copy(a->peer, 0, 0, 100);
	expect_done(a);

	post(a, RDMA_WRITE, 100, .lkey = key);
	expect_send(a, LOC_PROT_ERR);
}

static void send_with_invalidate_ends_remote_access(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	u32 key = rig_register(b, &b->pd, 0, 100, RIG_RIGHTS);

	rig_recv(b, 0, 0);
	post(a, RDMA_WRITE, 10, .rkey = key);
	post(a, SEND_WITH_INV, 0, .invalidate = key);
	post(a, RDMA_WRITE, 100, .rkey = key);
	rig_run(a);
	expect_send(a, SUCCESS);
	expect_send(a, SUCCESS);
	expect_send(a, REM_ACCESS_ERR);
	rig_model_copy(b, 0, 0, 10);
	expect_memory(b);
}

static void answers_tell_how_many_receives_are_left(struct kunit *test)
{
	/* The AETH credit codes for 7 receives down to 0. 7 and 5 have no code, and round down. */
	static const u8 codes[] = { 5, 5, 4, 4, 3, 2, 1, 0 };
	struct rig_end *a = rig_rc(test), *b = a->peer;

	for (int i = 0; i < 8; i++)
		rig_recv(b, 0, 0);
	rig_deliver(forge(a, OP_READ, 0, 0));
	KUNIT_EXPECT_EQ(test, expect_packet(b, OP_DATA_ONLY, 0, 0)->hdr.syndrome, 6);
	rig_deliver(forge(a, OP_FETCH_ADD, 1, 0));
	KUNIT_EXPECT_EQ(test, expect_packet(b, OP_ATOMIC_ACK, 1, 0)->hdr.syndrome, 6);

	for (int i = 0; i < 8; i++) {
		rig_deliver(forge(a, i & 1 ? OP_SEND_ONLY : OP_WRITE_ONLY_IMM, 2 + i, 0));
		KUNIT_EXPECT_EQ(test, expect_ack(b, 2 + i, 3 + i)->hdr.syndrome, codes[i]);
	}
}

/* End-to-end credits count receive WQEs from the MSN, which rises only when a message ends. */
static void receive_under_way_still_counts_as_a_credit(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_recv(b, 0, 1000);
	rig_deliver(forge(a, OP_SEND_FIRST, 0, 256, .ack_req = true));
	KUNIT_EXPECT_EQ(test, expect_ack(b, 0, 0)->hdr.syndrome, 1);
}

/* Returns an end whose first request was acknowledged with the credit code @code. */
static struct rig_end *with_credits(struct kunit *test, u8 code)
{
	struct rig_end *a = rig_rc(test);

	post(a, SEND, 0);
	take(a);
	rig_deliver(forge(a->peer, OP_ACK, 0, 0, .syndrome = code, .msn = 1));
	expect_send(a, SUCCESS);
	return a;
}

static void messages_that_take_a_receive_stay_within_the_credits(struct kunit *test)
{
	static const struct { u8 code; u32 sent; } rows[] = {
		{ 1, 1 }, { 2, 2 }, { 5, 6 }, { 7, 12 }, { 30, 14 }, { ACK_NO_CREDITS, 14 },
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		struct rig_end *a = with_credits(test, rows[i].code);

		for (int n = 0; n < 7; n++) {
			post(a, SEND, 0);
			post(a, RDMA_WRITE_WITH_IMM, 0);
		}
		KUNIT_EXPECT_EQ_MSG(test, rig_lose_all(a), rows[i].sent, "code %u", rows[i].code);
		rig_close(a);
	}
}

static void requests_that_take_no_receive_flow_without_credits(struct kunit *test)
{
	struct rig_end *a = with_credits(test, 0);

	post(a, SEND, 0);
	post(a, RDMA_WRITE, 8);
	post(a, RDMA_WRITE, 8);
	post(a, RDMA_READ, 8);
	post(a, ATOMIC_FETCH_AND_ADD, 8);
	KUNIT_EXPECT_EQ(test, rig_lose_all(a), 5);
}

static void without_credits_sends_go_one_at_a_time_until_more_come(struct kunit *test)
{
	struct rig_end *a = with_credits(test, 0), *b = a->peer;

	for (int i = 0; i < 6; i++)
		post(a, SEND, 0);
	expect_packet(a, OP_SEND_ONLY, 1, 0);
	expect_silence(a);
	rig_deliver(forge(b, OP_ACK, 1, 0, .syndrome = 0, .msn = 2));
	expect_packet(a, OP_SEND_ONLY, 2, 0);
	expect_silence(a);

	/* Hardware announces new end-to-end credits with a duplicate (unsolicited) ACK. */
	rig_deliver(forge(b, OP_ACK, 1, 0, .syndrome = 3, .msn = 2));
	expect_packet(a, OP_SEND_ONLY, 3, 0);
	expect_packet(a, OP_SEND_ONLY, 4, 0);
	expect_silence(a);
}

static void resending_uses_no_credit(struct kunit *test)
{
	struct rig_end *a = with_credits(test, 3);

	post(a, SEND, 0);
	post(a, SEND, 0);
	rig_lose_all(a);
	a->qp->req.recovery.request_trust.level = -1;	/* forces go-back-N */
	rig_deliver(forge(a->peer, OP_ACK, 1, 0, .syndrome = NAK_SEQUENCE, .msn = 1));
	post(a, SEND, 0);
	post(a, SEND, 0);
	for (u32 psn = 1; psn <= 3; psn++)
		expect_packet(a, OP_SEND_ONLY, psn, 0);
	expect_silence(a);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(message_has_the_protocols_packets_and_completions, message_gen_params),
	KUNIT_CASE_PARAM(read_takes_one_psn_per_response, read_gen_params),
	KUNIT_CASE(packets_are_cut_at_each_path_mtu),
	KUNIT_CASE(zero_length_rdma_needs_no_valid_key),
	KUNIT_CASE(inline_data_is_copied_at_posting_and_needs_no_key),
	KUNIT_CASE(send_gathers_and_scatters_in_list_order),
	KUNIT_CASE(read_scatters_in_list_order),
	KUNIT_CASE(fence_waits_for_earlier_reads),
	KUNIT_CASE(unsignaled_request_has_no_completion),
	KUNIT_CASE(only_solicited_message_wakes_a_cq_armed_for_those),
	KUNIT_CASE(last_word_waits_for_the_packet_that_completes_it),
	KUNIT_CASE(psn_wraps_at_24_bits),
	KUNIT_CASE(window_bounds_what_is_unacknowledged),
	KUNIT_CASE(one_ack_completes_all_requests_up_to_it),
	KUNIT_CASE(writes_that_wait_together_share_an_ack),
	KUNIT_CASE(ack_request_in_mid_message_is_answered),
	KUNIT_CASE(ack_leaves_before_the_receive_completes),
	KUNIT_CASE(read_response_acknowledges_earlier_requests),
	KUNIT_CASE(answers_keep_the_order_of_requests),
	KUNIT_CASE(reads_in_flight_stay_within_max_rd_atomic),
	KUNIT_CASE(long_read_is_asked_for_in_adjoining_pieces),
	KUNIT_CASE(fast_registration_serves_the_requests_behind_it),
	KUNIT_CASE(local_operation_completes_in_its_turn),
	KUNIT_CASE(fenced_invalidation_waits_until_earlier_requests_complete),
	KUNIT_CASE(send_with_invalidate_ends_remote_access),
	KUNIT_CASE(answers_tell_how_many_receives_are_left),
	KUNIT_CASE(receive_under_way_still_counts_as_a_credit),
	KUNIT_CASE(messages_that_take_a_receive_stay_within_the_credits),
	KUNIT_CASE(requests_that_take_no_receive_flow_without_credits),
	KUNIT_CASE(without_credits_sends_go_one_at_a_time_until_more_come),
	KUNIT_CASE(resending_uses_no_credit),
	{}
};

static struct kunit_suite suite = { .name = "shca_rc_transfer", .test_cases = cases };
kunit_test_suite(suite);
