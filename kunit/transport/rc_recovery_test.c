// SPDX-License-Identifier: GPL-2.0
/* RC with a loss, a duplicate, a late packet or a missing receive at a chosen place. */
#include <linux/prandom.h>

#include "rig/rig.h"

#define TIMEOUT_NS(code)	(4096ULL << (code))

struct exchange {
	const char *name;
	enum ib_wr_opcode opcodes[5];
	int count;
};

static const struct exchange exchanges[] = {
	{ "send", { IB_WR_SEND, IB_WR_SEND_WITH_IMM }, 2 },
	{ "write", { IB_WR_RDMA_WRITE, IB_WR_RDMA_WRITE_WITH_IMM }, 2 },
	{ "read", { IB_WR_RDMA_READ, IB_WR_RDMA_READ }, 2 },
	{ "mixed", { IB_WR_RDMA_WRITE, IB_WR_RDMA_READ, IB_WR_SEND, IB_WR_RDMA_READ,
		     IB_WR_RDMA_WRITE_WITH_IMM }, 5 },
};

KUNIT_ARRAY_PARAM_DESC(exchange, exchanges, name);

static bool takes_a_receive(enum ib_wr_opcode opcode)
{
	return opcode != IB_WR_RDMA_WRITE && opcode != IB_WR_RDMA_READ;
}

/*
 * Exchanges three-packet messages across the PSN wrap, while @mishap drops, duplicates or delays
 * one packet. Returns how many packets were put on the link, including any that it dropped.
 */
static u32 run_exchange(struct kunit *test, struct rig_mishap *mishap, bool join)
{
	const struct exchange *exchange = test->param_value;
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;
	char at[48];
	u32 carried;

	snprintf(at, sizeof(at), "packet %d, %s", mishap->victim, join ? "joined" : "single");
	a->attr.sq_psn = 0xfffffc;
	a->rig->fate = rig_one_mishap;
	a->rig->script = mishap;
	a->rig->join = join;
	rig_connect(a);

	for (int i = 0; i < exchange->count; i++) {
		enum ib_wr_opcode opcode = exchange->opcodes[i];
		u32 offset = 1000 * i;

		if (takes_a_receive(opcode))
			rig_recv(b, offset, 1000);
		rig_post(a, &(struct rig_request){
			.opcode = opcode, .length = 601, .local = offset, .remote = offset,
		});
		rig_model_copy(opcode == IB_WR_RDMA_READ ? a : b, offset, offset, 601);
	}
	rig_recv(b, 9000, 1000);	/* would catch a message executed twice */
	rig_finish(a);

	for (int i = 0; i < exchange->count; i++) {
		rig_expect_send(at, a, IB_WC_SUCCESS);
		if (takes_a_receive(exchange->opcodes[i]))
			KUNIT_EXPECT_EQ(test, rig_expect_recv(at, b, IB_WC_SUCCESS)->byte_len, 601);
	}
	rig_expect_done(at, a);
	if (mishap->fate != RIG_DROP) {
		rig_expect_count(at, b, SHCA_SEQ_NAK_SENT, 0);
		rig_expect_count(at, a, SHCA_RETRANSMITTED, 0);
	}

	carried = a->rig->carried;
	rig_close(a);
	return carried;
}

static void each_packet_in_turn(struct kunit *test, enum rig_fate fate)
{
	for (int join = 0; join < 2; join++) {
		struct rig_mishap mishap = { .victim = U32_MAX, .fate = RIG_PASS };
		u32 packets = run_exchange(test, &mishap, join);

		KUNIT_ASSERT_GE(test, packets, 8);
		mishap.fate = fate;
		for (mishap.victim = 0; mishap.victim < packets; mishap.victim++)
			run_exchange(test, &mishap, join);
	}
}

static void any_one_loss_is_made_good(struct kunit *test)
{
	each_packet_in_turn(test, RIG_DROP);
}

static void any_one_duplicate_changes_nothing(struct kunit *test)
{
	each_packet_in_turn(test, RIG_DUPLICATE);
}

static void any_one_late_packet_causes_no_nak_or_resend(struct kunit *test)
{
	each_packet_in_turn(test, RIG_DELAY);
}

static void gap_gets_one_nak_with_the_expected_psn(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *nak;

	post(a, RDMA_WRITE, 1000);
	rig_deliver(take(a));
	take(a);
	rig_deliver(take(a));
	KUNIT_EXPECT_EQ(test, rig_wait_for_packet(b), SHCA_GAP_WAIT_NS);
	nak = expect_nak(b, NAK_SEQUENCE, 1, 0);

	rig_deliver(take(a));
	rig_wait(a, SHCA_GAP_WAIT_NS / 4);
	expect_silence(b);
	expect_count(b, RX_EARLY, 2);

	rig_deliver(nak);
	rig_deliver(expect_packet(a, OP_WRITE_MIDDLE, 1, 256));
	rig_run(a);
	expect_send(a, SUCCESS);
	expect_count(b, SEQ_NAK_SENT, 1);
	expect_count(a, SEQ_NAK_RECEIVED, 1);
	expect_count(a, RETRANSMITTED, 1);
	rig_model_copy(b, 0, 0, 1000);
	expect_done(a);
}

static void gap_that_fills_in_time_gets_no_nak(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *first, *middle;

	post(a, RDMA_WRITE, 700);
	first = take(a);
	middle = take(a);
	rig_deliver(take(a));
	rig_deliver(middle);
	rig_wait(a, SHCA_GAP_WAIT_NS - 1);
	expect_memory(b);

	rig_deliver(first);
	rig_deliver(expect_ack(b, 2, 1));
	rig_wait(a, NSEC_PER_SEC);
	expect_send(a, SUCCESS);
	expect_count(b, RX_EARLY, 2);
	rig_model_copy(b, 0, 0, 700);
	expect_done(a);
}

static void sequence_nak_acknowledges_what_came_before(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post(a, RDMA_WRITE, 0);
	post(a, RDMA_WRITE, 0);
	rig_lose_all(a);
	rig_deliver(forge(b, OP_ACK, 1, 0, .syndrome = NAK_SEQUENCE, .msn = 1));
	expect_send(a, SUCCESS);
	expect_packet(a, OP_WRITE_ONLY, 1, 0);
	expect_done(a);
}

static void duplicate_write_is_acknowledged_but_not_executed(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *old;

	post(a, RDMA_WRITE, 16);
	old = take(a);
	rig_deliver(old);
	post(a, RDMA_WRITE, 16, .local = 500);
	rig_run(a);

	rig_deliver(old);
	expect_ack(b, 1, 2);
	expect_count(b, DUPLICATE_REQUEST, 1);
	rig_model_copy(b, 0, 500, 16);
	expect_memory(b);
}

static void half_the_psn_space_is_past_and_half_future(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_deliver(forge(a, OP_WRITE_ONLY, BIT(23), 4, .dma_len = 4, .ack_req = true));
	expect_ack(b, 0xffffff, 0);
	rig_deliver(forge(a, OP_WRITE_ONLY, BIT(23) - 1, 4, .dma_len = 4, .ack_req = true));
	rig_wait_for_packet(b);
	expect_nak(b, NAK_SEQUENCE, 0, 0);
	expect_done(a);
}

static void read_is_repeated_from_the_first_missing_response(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *request;

	post(a, RDMA_READ, 700, .remote = 40);
	rig_carry(a);
	rig_deliver(take(b));
	take(b);
	rig_deliver(take(b));

	KUNIT_EXPECT_EQ(test, rig_wait_for_packet(a), SHCA_GAP_WAIT_NS);
	request = expect_packet(a, OP_READ, 1, 0);
	KUNIT_EXPECT_EQ(test, request->hdr.va, RIG_IOVA + 40 + 256);
	KUNIT_EXPECT_EQ(test, request->hdr.dma_len, 256);
	rig_deliver(request);
	rig_deliver(expect_packet(b, OP_DATA_ONLY, 1, 256));

	expect_send(a, SUCCESS);
	expect_count(a, IMPLIED_NAK, 1);
	rig_model_copy(a, 0, 40, 700);
	expect_done(a);
}

static void ack_does_not_stand_in_for_read_data(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post(a, RDMA_READ, 8);
	post(a, RDMA_WRITE, 0);
	rig_carry(a);
	take(b);
	rig_deliver(expect_ack(b, 1, 2));
	expect_no_wc(a);

	rig_wait_for_packet(a);
	expect_packet(a, OP_READ, 0, 0);
	expect_count(a, ACK_TIMEOUT, 0);
}

static void duplicate_before_a_reply_is_acknowledged_only_if_it_insists(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *first = forge(a, OP_WRITE_ONLY, 0, 0);
	struct rig_packet *second = forge(a, OP_WRITE_ONLY, 1, 0);
	struct rig_packet *read = forge(a, OP_READ, 2, 0, .dma_len = 8);

	rig_deliver(first);
	rig_deliver(second);
	rig_deliver(read);
	KUNIT_ASSERT_EQ(test, rig_lose_all(b), 3);

	for (int i = 0; i < 2; i++) {
		rig_deliver(first);
		rig_deliver(second);
		rig_deliver(read);
		expect_packet(b, OP_DATA_ONLY, 2, 8);
		expect_silence(b);
	}

	rig_deliver(first);
	expect_silence(b);
	rig_deliver(first);
	expect_ack(b, 1, 3);

	/*
	 * Even when the link was full, the duplicate's ACK must not follow a later READ response.
	 */
	b->room = 0;
	rig_deliver(first);
	rig_deliver(read);
	rig_open_link(b);
	expect_packet(b, OP_DATA_ONLY, 2, 8);
	rig_wait(b, NSEC_PER_SEC);
	expect_silence(b);
}

static void withheld_ack_waits_four_timeouts_within_bounds(struct kunit *test)
{
	static const u8 codes[][2] = { { 1, 12 }, { 14, 14 }, { 31, 18 }, { 0, 18 } };

	for (int i = 0; i < ARRAY_SIZE(codes); i++) {
		struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;
		struct rig_packet *write;

		b->attr.timeout = codes[i][0];
		write = forge(rig_connect(a), OP_WRITE_ONLY, 0, 0);
		rig_deliver(write);
		rig_deliver(forge(a, OP_READ, 1, 0, .dma_len = 8));
		rig_lose_all(b);

		rig_deliver(write);
		KUNIT_EXPECT_EQ(test, rig_wait_for_packet(b), 4 * (4096ULL << codes[i][1]));
		expect_ack(b, 0, 2);
		rig_close(a);
	}
}

/*
 * With no ACK timeout there is no tail-loss probe. The cwnd, reduced by the loss, is too small for
 * the retransmission to reach the second READ.
 */
static void duplicate_is_acknowledged_in_the_end_if_no_reply_follows(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;

	a->attr.timeout = 0;
	post(rig_connect(a), RDMA_READ, 8);
	post(a, RDMA_WRITE, 120 * RIG_MTU, .local = 16, .remote = 16);
	post(a, RDMA_READ, 8, .local = 8, .remote = 8);
	rig_carry(a);
	expect_packet(b, OP_DATA_ONLY, 0, 8);
	rig_finish(a);

	for (int i = 0; i < 3; i++)
		expect_send(a, SUCCESS);
	rig_model_copy(a, 0, 0, 16);
	rig_model_copy(b, 16, 16, 120 * RIG_MTU);
	expect_done(a);
}

/*
 * The responder does not at once acknowledge a duplicate WRITE that a READ had followed. After a
 * timeout the cwnd has room only for the WRITE, so a tail-loss probe must draw the ACK.
 */
static void last_retry_gets_through_though_a_reply_had_followed(struct kunit *test)
{
	for (u32 retries = 1; retries <= 7; retries++) {
		struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;

		a->attr.retry_cnt = retries;
		post(rig_connect(a), RDMA_WRITE, 8);
		post(a, RDMA_READ, 1000, .local = 8, .remote = 8);
		rig_carry(a);
		rig_lose_all(b);
		while (rig_count(a, SHCA_ACK_TIMEOUT) < retries) {
			rig_lose_all(a);
			KUNIT_ASSERT_TRUE(test, rig_tick(a));
		}
		rig_finish(a);

		expect_send(a, SUCCESS);
		expect_send(a, SUCCESS);
		rig_model_copy(b, 0, 0, 8);
		rig_model_copy(a, 8, 8, 1000);
		expect_done(a);
		rig_close(a);
	}
}

static void duplicate_read_gives_the_memory_as_it_is_now(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *request;

	post(a, RDMA_READ, 8);
	request = take(a);
	rig_deliver(request);
	take(b);
	b->memory[0] = ++b->model[0];

	rig_deliver(request);
	rig_deliver(expect_packet(b, OP_DATA_ONLY, 0, 8));
	expect_send(a, SUCCESS);
	rig_model_copy(a, 0, 0, 8);
	expect_done(a);
}

static void duplicate_read_of_a_revoked_region_draws_no_answer(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	u32 key = rig_register(b, &b->pd, 0, 8, RIG_RIGHTS);
	struct rig_packet *request;

	post(a, RDMA_READ, 8, .rkey = key);
	request = take(a);
	rig_deliver(request);
	rig_run(a);
	expect_send(a, SUCCESS);

	/* One duplicate is queued when the MR is revoked, and another arrives afterwards. */
	b->room = 0;
	rig_deliver(request);
	rig_revoke(b, key);
	rig_open_link(b);
	expect_silence(b);
	rig_deliver(request);
	expect_silence(b);

	rig_finish(a);
	rig_model_copy(a, 0, 0, 8);
	expect_done(a);
}

static void read_runs_out_of_retries_if_its_region_goes_before_the_repeat(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	u32 key = rig_register(b, &b->pd, 0, 8, RIG_RIGHTS);

	post(a, RDMA_READ, 8, .rkey = key);
	rig_carry(a);
	rig_lose_all(b);
	rig_revoke(b, key);
	rig_finish(a);

	expect_send(a, RETRY_EXC_ERR);
	expect_state(b, RTS, 0);
	expect_memory(a);
}

static void duplicate_read_cannot_claim_future_psns(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_deliver(forge(a, OP_READ, 0, 0, .dma_len = 256));
	take(b);
	rig_deliver(forge(a, OP_READ, 0, 0, .dma_len = 257));
	expect_done(a);
}

#define LONG_READ_PACKETS	(RIG_MEMORY / RIG_MTU)

struct read_watch {
	DECLARE_BITMAP(ends, LONG_READ_PACKETS);
	/*
	 * When a retry starts partway through a READ request, that request's earlier PSNs are
	 * marked here. No later retry may start at one of them.
	 */
	DECLARE_BITMAP(skipped, LONG_READ_PACKETS);
	struct rnd_state random;
	u32 loss;		/* one response in this many is dropped */
	u32 asked;
	u32 repeats;
};

static enum rig_fate watch_reads(struct rig *rig, const struct rig_packet *packet)
{
	u32 psn = rig_psn(packet), end = psn + packet->hdr.dma_len / RIG_MTU;
	struct read_watch *watch = rig->script;

	if (packet->hdr.opcode != OP_READ)
		return prandom_u32_state(&watch->random) % watch->loss ? RIG_PASS : RIG_DROP;

	KUNIT_ASSERT_LE(rig->test, end, LONG_READ_PACKETS);
	if (psn < watch->asked) {
		KUNIT_EXPECT_LE(rig->test, end,
				find_next_bit(watch->ends, LONG_READ_PACKETS, psn) + 1);
		KUNIT_EXPECT_FALSE(rig->test, test_bit(psn, watch->skipped));
		while (psn-- && !test_bit(psn, watch->ends))
			__set_bit(psn, watch->skipped);
		watch->repeats++;
	} else {
		__set_bit(end - 1, watch->ends);
		watch->asked = end;
	}
	return RIG_PASS;
}

static void read_under_watch(struct kunit *test, u32 loss, bool going_back)
{
	struct read_watch watch = { .loss = loss };
	struct rig_end *a = rig_rc(test);

	prandom_seed_state(&watch.random, loss);
	if (going_back)
		a->qp->req.recovery.response_trust.level = S8_MIN;
	a->rig->fate = watch_reads;
	a->rig->script = &watch;
	a->rig->join = true;
	post(a, RDMA_READ, RIG_MEMORY);
	rig_finish(a);

	KUNIT_EXPECT_GT(test, watch.repeats, 3);
	expect_send(a, SUCCESS);
	rig_model_copy(a, 0, 0, RIG_MEMORY);
	expect_done(a);
	rig_close(a);
}

static void repeated_read_stays_between_the_last_repeat_and_its_end(struct kunit *test)
{
	for (u32 loss = 6; loss < 100; loss *= 3) {
		read_under_watch(test, loss, false);
		read_under_watch(test, loss, true);
	}
}

static void silence_is_retried_after_one_to_four_timeouts(struct kunit *test)
{
	static const u8 codes[] = { 1, 11, 12, 14, 20, 31 };

	for (int i = 0; i < ARRAY_SIZE(codes); i++) {
		struct rig_end *a = rig_open(test, IB_QPT_RC);
		u64 timeout = TIMEOUT_NS(max_t(u8, codes[i], 12)), waited = 0;

		a->attr.timeout = codes[i];
		post(rig_connect(a), RDMA_WRITE, 4);
		take(a);
		while (!rig_count(a, SHCA_ACK_TIMEOUT)) {
			waited += rig_wait_for_packet(a);
			expect_packet(a, OP_WRITE_ONLY, 0, 4);
		}
		KUNIT_EXPECT_GE(test, waited, timeout);
		KUNIT_EXPECT_LE(test, waited, 4 * timeout);
		rig_close(a);
	}
}

static void timeout_of_zero_waits_for_ever(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	a->attr.timeout = 0;
	post(rig_connect(a), RDMA_WRITE, 4);
	take(a);

	/* No timer may fire, even once the path is known to lose packets. */
	rig_deliver(forge(a->peer, OP_ACK, 0, 0, .syndrome = NAK_SEQUENCE));
	take(a);
	rig_wait(a, 100000ULL * NSEC_PER_SEC);
	expect_done(a);
}

static void progress_restarts_the_timeout(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	for (int i = 0; i < 6; i++)
		post(a, RDMA_WRITE, 0);
	rig_carry(a);
	for (int i = 0; i < 6; i++) {
		rig_wait(a, TIMEOUT_NS(14) - 1);
		rig_lose_all(a);
		rig_deliver(take(b));
		expect_send(a, SUCCESS);
	}
	rig_lose_all(a);
	expect_count(a, ACK_TIMEOUT, 0);
	expect_done(a);
}

static enum rig_fate lose(struct rig *rig, const struct rig_packet *packet)
{
	return RIG_DROP;
}

static void request_fails_when_its_retries_are_used_up(struct kunit *test)
{
	for (u32 retries = 0; retries <= 7; retries++) {
		struct rig_end *a = rig_open(test, IB_QPT_RC);
		u64 start = a->rig->now, failed;

		a->attr.retry_cnt = retries;
		a->rig->fate = lose;
		post(rig_connect(a), RDMA_WRITE, 4, .unsignaled = true);
		post(a, RDMA_READ, 4);
		while (a->qp->state == IB_QPS_RTS && rig_tick(a))
			rig_run(a);
		failed = a->rig->now;
		rig_finish(a);

		expect_send(a, RETRY_EXC_ERR);
		expect_send(a, WR_FLUSH_ERR);
		expect_state(a, ERR, 0);
		expect_count(a, ACK_TIMEOUT, retries + 1);
		expect_count(a, RETRY_EXCEEDED, 1);
		KUNIT_EXPECT_EQ(test, failed - start, (retries + 1) * TIMEOUT_NS(14));
		KUNIT_EXPECT_GE(test, a->rig->carried, retries + 2);
		rig_close(a);
	}
}

static void sequence_naks_use_up_retries_too(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	a->attr.retry_cnt = 2;
	post(rig_connect(a), RDMA_WRITE, 4);
	for (int i = 0; i < 3; i++) {
		expect_packet(a, OP_WRITE_ONLY, 0, 4);
		rig_deliver(forge(a->peer, OP_ACK, 0, 0, .syndrome = NAK_SEQUENCE));
	}
	expect_silence(a);
	expect_send(a, RETRY_EXC_ERR);
}

static void progress_gives_the_retries_back(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	a->attr.retry_cnt = 1;
	rig_connect(a);
	for (u32 psn = 0; psn < 4; psn++) {
		post(a, RDMA_WRITE, 0);
		take(a);
		rig_deliver(forge(a->peer, OP_ACK, psn, 0, .syndrome = NAK_SEQUENCE));
		rig_run(a);
		expect_send(a, SUCCESS);
	}
}

static void rnr_nak_makes_the_requester_wait_the_time_it_names(struct kunit *test)
{
	static const struct { u8 code; u32 us; } waits[] = {
		{ 0, 655360 }, { 1, 10 }, { 12, 640 }, { 31, 491520 },
	};

	for (int i = 0; i < ARRAY_SIZE(waits); i++) {
		struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;

		b->attr.min_rnr_timer = waits[i].code;
		post(rig_connect(a), SEND, 600);
		rig_carry(a);
		rig_deliver(expect_nak(b, NAK_RNR | waits[i].code, 0, 0));
		expect_silence(b);
		post(a, RDMA_WRITE, 0);
		KUNIT_EXPECT_EQ(test, rig_wait_for_packet(a), (u64)waits[i].us * NSEC_PER_USEC);

		rig_recv(b, 0, 600);
		rig_run(a);
		expect_send(a, SUCCESS);
		expect_send(a, SUCCESS);
		expect_recv(b, SUCCESS);
		expect_count(b, OUT_OF_BUFFER, 1);
		expect_count(a, RNR_NAK_RECEIVED, 1);
		rig_model_copy(b, 0, 0, 600);
		expect_done(a);
		rig_close(a);
	}
}

static void write_with_immediate_is_not_ready_at_its_last_packet(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post(a, RDMA_WRITE_WITH_IMM, 600);
	rig_carry(a);
	rig_deliver(expect_nak(b, NAK_RNR | 12, 2, 0));
	rig_recv(b, 0, 0);
	rig_wait_for_packet(a);
	rig_deliver(expect_packet(a, OP_WRITE_LAST_IMM, 2, 88));
	rig_run(a);

	expect_send(a, SUCCESS);
	KUNIT_EXPECT_EQ(test, expect_recv(b, SUCCESS)->byte_len, 600);
	rig_model_copy(b, 0, 0, 600);
	expect_done(a);
}

static void refuse_send(struct rig_end *a, u32 psn, u32 times)
{
	while (times--) {
		rig_wait_for_packet(a);
		rig_deliver(expect_packet(a, OP_SEND_ONLY, psn, 0));
		rig_deliver(expect_nak(a->peer, NAK_RNR | 12, psn, psn));
	}
}

static void rnr_retry_of_seven_is_for_ever(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	a->attr.retry_cnt = 0;
	post(rig_connect(a), SEND, 0);
	refuse_send(a, 0, 300);
	rig_recv(a->peer, 0, 0);
	rig_finish(a);
	expect_send(a, SUCCESS);
}

static void request_fails_when_its_own_rnr_retries_are_used_up(struct kunit *test)
{
	for (u32 retries = 0; retries < 7; retries++) {
		struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;

		a->attr.rnr_retry = retries;
		post(rig_connect(a), SEND, 0);
		refuse_send(a, 0, retries);
		rig_recv(b, 0, 0);
		rig_finish(a);
		expect_send(a, SUCCESS);

		post(a, SEND, 0);
		refuse_send(a, 1, retries + 1);
		expect_send(a, RNR_RETRY_EXC_ERR);
		expect_count(a, RNR_RETRY_EXCEEDED, 1);
		expect_state(a, ERR, 0);
		expect_state(b, RTS, 0);
		rig_close(a);
	}
}

static void duplicate_rnr_nak_uses_no_retry(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;
	struct rig_packet *nak;

	a->attr.rnr_retry = 1;
	post(rig_connect(a), SEND, 0);
	rig_carry(a);
	nak = take(b);
	rig_deliver(nak);
	rig_deliver(nak);
	rig_recv(b, 0, 0);
	rig_finish(a);
	expect_send(a, SUCCESS);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(any_one_loss_is_made_good, exchange_gen_params),
	KUNIT_CASE_PARAM(any_one_duplicate_changes_nothing, exchange_gen_params),
	KUNIT_CASE_PARAM(any_one_late_packet_causes_no_nak_or_resend, exchange_gen_params),
	KUNIT_CASE(gap_gets_one_nak_with_the_expected_psn),
	KUNIT_CASE(gap_that_fills_in_time_gets_no_nak),
	KUNIT_CASE(sequence_nak_acknowledges_what_came_before),
	KUNIT_CASE(duplicate_write_is_acknowledged_but_not_executed),
	KUNIT_CASE(half_the_psn_space_is_past_and_half_future),
	KUNIT_CASE(read_is_repeated_from_the_first_missing_response),
	KUNIT_CASE(ack_does_not_stand_in_for_read_data),
	KUNIT_CASE(duplicate_before_a_reply_is_acknowledged_only_if_it_insists),
	KUNIT_CASE(withheld_ack_waits_four_timeouts_within_bounds),
	KUNIT_CASE(duplicate_is_acknowledged_in_the_end_if_no_reply_follows),
	KUNIT_CASE(last_retry_gets_through_though_a_reply_had_followed),
	KUNIT_CASE(duplicate_read_gives_the_memory_as_it_is_now),
	KUNIT_CASE(duplicate_read_of_a_revoked_region_draws_no_answer),
	KUNIT_CASE(read_runs_out_of_retries_if_its_region_goes_before_the_repeat),
	KUNIT_CASE(duplicate_read_cannot_claim_future_psns),
	KUNIT_CASE(repeated_read_stays_between_the_last_repeat_and_its_end),
	KUNIT_CASE(silence_is_retried_after_one_to_four_timeouts),
	KUNIT_CASE(timeout_of_zero_waits_for_ever),
	KUNIT_CASE(progress_restarts_the_timeout),
	KUNIT_CASE(request_fails_when_its_retries_are_used_up),
	KUNIT_CASE(sequence_naks_use_up_retries_too),
	KUNIT_CASE(progress_gives_the_retries_back),
	KUNIT_CASE(rnr_nak_makes_the_requester_wait_the_time_it_names),
	KUNIT_CASE(write_with_immediate_is_not_ready_at_its_last_packet),
	KUNIT_CASE(rnr_retry_of_seven_is_for_ever),
	KUNIT_CASE(request_fails_when_its_own_rnr_retries_are_used_up),
	KUNIT_CASE(duplicate_rnr_nak_uses_no_retry),
	{}
};

static struct kunit_suite suite = { .name = "shca_rc_recovery", .test_cases = cases };
kunit_test_suite(suite);
