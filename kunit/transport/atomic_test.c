// SPDX-License-Identifier: GPL-2.0
/*
 * Atomic operations, ATOMIC WRITE and FLUSH. Each takes one PSN, and is completed by its own
 * response, never by a plain ACK.
 */
#include "rig/rig.h"

#define WORD	4096
#define BTH_LEN	12

static void post_atomic(struct rig_end *end, const struct rig_request *request)
{
	rig_model_atomic(end, request);
	rig_post(end, request);
}

#define post_word(end, op, ...)	post_atomic(end, REQUEST(op, 8, .remote = WORD, __VA_ARGS__))

static void set_word(struct rig_end *end, u64 value)
{
	*rig_model_word(end, WORD) = value;
	memcpy(end->memory + WORD, &value, sizeof(value));
}

/* Returns the big-endian field of @len bytes at @offset after the BTH. */
static u64 field(const struct rig_packet *packet, u32 offset, u32 len)
{
	u64 value = 0;

	for (u32 i = 0; i < len; i++)
		value = value << 8 | packet->bytes[BTH_LEN + offset + i];
	return value;
}

#define BEFORE	0x0102030405060708ULL
#define SWAP	0x1112131415161718ULL

static const struct operation {
	const char *name;
	enum ib_wr_opcode opcode;
	u64 compare_add, after;
} operations[] = {
	{ "add", IB_WR_ATOMIC_FETCH_AND_ADD, 0xff, 0x0102030405060807 },
	{ "add_past_32_bits", IB_WR_ATOMIC_FETCH_AND_ADD, 0xff000000, 0x0102030504060708 },
	{ "add_that_wraps", IB_WR_ATOMIC_FETCH_AND_ADD, U64_MAX, BEFORE - 1 },
	{ "swap", IB_WR_ATOMIC_CMP_AND_SWP, BEFORE, SWAP },
	{ "lowest_bit_differs", IB_WR_ATOMIC_CMP_AND_SWP, BEFORE ^ 1, BEFORE },
	{ "highest_bit_differs", IB_WR_ATOMIC_CMP_AND_SWP, BEFORE ^ BIT_ULL(63), BEFORE },
};

KUNIT_ARRAY_PARAM_DESC(operation, operations, name);

static void operands_are_big_endian_on_the_wire_and_native_in_memory(struct kunit *test)
{
	const struct operation *op = test->param_value;
	bool add = op->opcode == IB_WR_ATOMIC_FETCH_AND_ADD;
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *packet;
	struct ib_wc *wc;

	set_word(b, BEFORE);
	rig_post(a, &(struct rig_request){
		.opcode = op->opcode, .length = 8, .local = 16, .remote = WORD,
		.compare_add = op->compare_add, .swap = SWAP,
	});
	packet = expect_packet(a, add ? OP_FETCH_ADD : OP_COMPARE_SWAP, 0, 0);
	KUNIT_EXPECT_EQ(test, packet->wire_len, BTH_LEN + 28 + 4);
	KUNIT_EXPECT_EQ(test, field(packet, 0, 8), RIG_IOVA + WORD);
	KUNIT_EXPECT_EQ(test, field(packet, 8, 4), b->key);
	KUNIT_EXPECT_EQ(test, field(packet, 12, 8), add ? op->compare_add : SWAP);
	if (!add)
		KUNIT_EXPECT_EQ(test, field(packet, 20, 8), op->compare_add);
	rig_deliver(packet);

	packet = expect_packet(b, OP_ATOMIC_ACK, 0, 0);
	KUNIT_EXPECT_EQ(test, packet->wire_len, BTH_LEN + 4 + 8 + 4);
	KUNIT_EXPECT_EQ_MSG(test, field(packet, 0, 4), 1, "an ACK with no credits and MSN 1");
	KUNIT_EXPECT_EQ(test, field(packet, 4, 8), BEFORE);
	expect_no_wc(a);
	rig_deliver(packet);

	wc = expect_send(a, SUCCESS);
	KUNIT_EXPECT_EQ(test, wc->opcode, add ? IB_WC_FETCH_ADD : IB_WC_COMP_SWAP);
	KUNIT_EXPECT_EQ(test, wc->byte_len, 8);
	*rig_model_word(a, 16) = BEFORE;
	*rig_model_word(b, WORD) = op->after;
	expect_done(a);
}

static void result_may_be_scattered_at_any_alignment(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);
	struct ib_sge sges[] = { rig_sge(4095, 3, a->key), rig_sge(101, 5, a->key) };

	post(a, ATOMIC_FETCH_AND_ADD, 0, .sges = sges, .num_sge = 2, .remote = WORD);
	rig_run(a);
	expect_send(a, SUCCESS);
	rig_model_copy(a, 4095, WORD, 3);
	rig_model_copy(a, 101, WORD + 3, 5);
	expect_done(a);
}

/* Each request changes the word, so a repeated or skipped request shows in the result. */
static void run_exchange(struct kunit *test, struct rig_mishap *mishap)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;
	char at[32];

	snprintf(at, sizeof(at), "packet %u", mishap->victim);
	a->attr.sq_psn = 0xfffffe;
	a->rig->fate = rig_one_mishap;
	a->rig->script = mishap;
	rig_connect(a);

	set_word(b, 100);
	post_word(a, ATOMIC_FETCH_AND_ADD, .local = 0, .compare_add = 1);
	post_word(a, ATOMIC_CMP_AND_SWP, .local = 8, .compare_add = 101, .swap = 200);
	post_word(a, ATOMIC_WRITE, .local = 1000);
	rig_flush(a, b->key, WORD, 8, PLACE_GLOBAL, SELECT_RANGE);
	post_word(a, ATOMIC_FETCH_AND_ADD, .local = 16, .compare_add = 7);
	rig_finish(a);

	for (int i = 0; i < 5; i++)
		rig_expect_send(at, a, IB_WC_SUCCESS);
	rig_expect_done(at, a);
	KUNIT_EXPECT_GT(test, a->rig->carried, 10);
	rig_close(a);
}

static const struct mishap {
	const char *name;
	enum rig_fate fate;
} mishaps[] = { { "lost", RIG_DROP }, { "duplicated", RIG_DUPLICATE }, { "late", RIG_DELAY } };

KUNIT_ARRAY_PARAM_DESC(mishap, mishaps, name);

static void each_is_executed_once_whichever_packet_goes_astray(struct kunit *test)
{
	const struct mishap *mishap = test->param_value;

	for (u32 victim = 0; victim < 10; victim++)
		run_exchange(test, &(struct rig_mishap){ victim, mishap->fate });
}

static void duplicate_gets_the_first_result_as_long_as_it_could_be_outstanding(struct kunit *test)
{
	static const u8 limits[] = { 1, 3, 128 };

	for (int i = 0; i < ARRAY_SIZE(limits); i++) {
		struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;
		u32 total = limits[i] + 5;

		b->attr.max_dest_rd_atomic = limits[i];
		rig_connect(a);
		set_word(b, 1000);
		for (u32 psn = 0; psn < total; psn++)
			rig_deliver(forge(a, OP_FETCH_ADD, psn, 0, .va = WORD, .swap_add = 1));
		KUNIT_EXPECT_EQ(test, rig_lose_all(b), total);

		for (u32 psn = total - limits[i]; psn < total; psn++) {
			rig_deliver(forge(a, OP_FETCH_ADD, psn, 0, .va = WORD, .swap_add = 1));
			KUNIT_EXPECT_EQ(test, expect_packet(b, OP_ATOMIC_ACK, psn, 0)->hdr.original,
					1000 + psn);
		}

		/*
		 * A duplicate atomic whose saved result is gone must still not be executed again.
		 */
		rig_deliver(forge(a, OP_FETCH_ADD, 0, 0, .va = WORD, .swap_add = 1));
		*rig_model_word(b, WORD) = 1000 + total;
		expect_done(a);
		rig_close(a);
	}
}

static void atomic_with_the_psn_of_another_request_is_not_executed(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_deliver(forge(a, OP_WRITE_ONLY, 0, 0));
	expect_ack(b, 0, 1);
	rig_deliver(forge(a, OP_FETCH_ADD, 0, 0, .va = WORD, .swap_add = 1));
	expect_done(a);
}

static const struct kind {
	const char *name;
	enum ib_wr_opcode opcode;
	u8 request, response;
	u32 length;
	u32 right;
} kinds[] = {
	{ "fetch_add", IB_WR_ATOMIC_FETCH_AND_ADD, OP_FETCH_ADD, OP_ATOMIC_ACK, 0,
	  IB_ACCESS_REMOTE_ATOMIC },
	{ "compare_swap", IB_WR_ATOMIC_CMP_AND_SWP, OP_COMPARE_SWAP, OP_ATOMIC_ACK, 0,
	  IB_ACCESS_REMOTE_ATOMIC },
	{ "atomic_write", IB_WR_ATOMIC_WRITE, OP_ATOMIC_WRITE, OP_DATA_ONLY, 8,
	  IB_ACCESS_REMOTE_WRITE },
};

KUNIT_ARRAY_PARAM_DESC(kind, kinds, name);

static void post_kind(struct rig_end *end, u32 remote, u32 length)
{
	const struct kind *kind = end->rig->test->param_value;

	rig_post(end, &(struct rig_request){
		.opcode = kind->opcode, .length = length, .remote = remote, .compare_add = 1,
	});
}

static void misaligned_address_is_an_invalid_request(struct kunit *test)
{
	for (u32 offset = 1; offset <= 4; offset *= 4) {
		struct rig_end *a = rig_rc(test);

		post_kind(a, WORD + offset, 8);
		expect_refusal(a, NAK_INVALID, REM_INV_REQ_ERR, REQUEST_EVENT);
		rig_close(a);
	}
}

static void aligned_address_of_misaligned_memory_is_an_invalid_request(struct kunit *test)
{
	for (u32 offset = 4; offset < PAGE_SIZE; offset += PAGE_SIZE - 8) {
		struct rig_end *a = rig_rc(test), *b = a->peer;
		struct ib_mr *mr = rig_map(b, &b->pd, offset, 8);

		mr->iova = RIG_IOVA;
		post(b, REG_MR, 0, .mr = mr, .access = RIG_RIGHTS);
		post(a, ATOMIC_FETCH_AND_ADD, 8, .rkey = mr->rkey, .compare_add = 1);
		expect_refusal(a, NAK_INVALID, REM_INV_REQ_ERR, REQUEST_EVENT);
		rig_close(a);
	}
}

static void operation_that_the_qp_forbids_is_invalid(struct kunit *test)
{
	const struct kind *kind = test->param_value;
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	a->peer->attr.qp_access_flags &= ~kind->right;
	post_kind(rig_connect(a), WORD, 8);
	expect_refusal(a, NAK_INVALID, REM_INV_REQ_ERR, REQUEST_EVENT);
}

static void responder_without_resources_finds_it_invalid(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	a->peer->attr.max_dest_rd_atomic = 0;
	post_kind(rig_connect(a), WORD, 8);
	expect_refusal(a, NAK_INVALID, REM_INV_REQ_ERR, REQUEST_EVENT);
}

static void length_other_than_eight_is_a_local_error(struct kunit *test)
{
	for (u32 length = 7; length <= 9; length += 2) {
		struct rig_end *a = rig_rc(test);

		post_kind(a, WORD, length);
		expect_silence(a);
		expect_send(a, LOC_LEN_ERR);
		expect_state(a, ERR, 0);
		rig_close(a);
	}
}

static void ack_does_not_stand_in_for_the_response(struct kunit *test)
{
	const struct kind *kind = test->param_value;
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post_kind(a, WORD, 8);
	post(a, RDMA_WRITE, 0);
	rig_carry(a);
	expect_packet(b, kind->response, 0, 0);
	rig_deliver(expect_ack(b, 1, 2));
	expect_no_wc(a);

	rig_wait_for_packet(a);
	expect_packet(a, kind->request, 0, kind->length);
	expect_count(a, IMPLIED_NAK, 1);
}

static void fence_waits_for_the_response(struct kunit *test)
{
	const struct kind *kind = test->param_value;
	struct rig_end *a = rig_rc(test);

	post_kind(a, WORD, 8);
	post(a, RDMA_WRITE, 8, .flags = IB_SEND_FENCE);
	rig_deliver(expect_packet(a, kind->request, 0, kind->length));
	expect_silence(a);
	rig_carry(a->peer);
	KUNIT_EXPECT_MEMEQ(test, expect_packet(a, OP_WRITE_ONLY, 1, 8)->bytes + BTH_LEN + 16,
			   kind->length ? a->model : a->peer->model + WORD, 8);
}

static void all_share_max_rd_atomic_with_reads(struct kunit *test)
{
	static const u8 requests[] = {
		OP_READ, OP_FETCH_ADD, OP_FLUSH, OP_ATOMIC_WRITE, OP_COMPARE_SWAP, OP_READ,
	};
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;

	a->attr.max_rd_atomic = 2;
	post(rig_connect(a), RDMA_READ, 0);
	post(a, ATOMIC_FETCH_AND_ADD, 8);
	rig_flush(a, b->key, 0, 8, PLACE_GLOBAL, SELECT_RANGE);
	post(a, ATOMIC_WRITE, 8);
	post(a, ATOMIC_CMP_AND_SWP, 8);
	post(a, RDMA_READ, 0);

	for (u32 i = 0; i < ARRAY_SIZE(requests); i++) {
		if (i >= 2) {
			expect_silence(a);
			rig_deliver(take(b));
		}
		rig_deliver(expect_packet(a, requests[i], i, 8 * (requests[i] == OP_ATOMIC_WRITE)));
	}
}

static void result_for_a_bad_lkey_is_a_protection_error(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	post(a, ATOMIC_FETCH_AND_ADD, 8, .lkey = rig_register(a, &a->pd, 0, 8, 0));
	rig_run(a);
	expect_send(a, LOC_PROT_ERR);
	expect_state(a, ERR, 0);
	expect_memory(a);
}

static void expect_reth(struct rig_end *a, const struct rig_packet *packet, u32 at, u32 length)
{
	KUNIT_EXPECT_EQ(a->rig->test, field(packet, at, 8), RIG_IOVA + WORD);
	KUNIT_EXPECT_EQ(a->rig->test, field(packet, at + 8, 4), a->peer->key);
	KUNIT_EXPECT_EQ(a->rig->test, field(packet, at + 12, 4), length);
}

static void expect_empty_response(struct rig_end *a, u32 psn, enum ib_wc_opcode completion)
{
	struct rig_packet *packet = expect_packet(a->peer, OP_DATA_ONLY, psn, 0);

	KUNIT_EXPECT_EQ(a->rig->test, packet->hdr.msn, psn + 1);
	expect_no_wc(a);
	rig_deliver(packet);
	KUNIT_EXPECT_EQ(a->rig->test, expect_send(a, SUCCESS)->opcode, completion);
}

static void atomic_write_carries_its_bytes_and_gets_an_empty_read_response(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	for (u32 psn = 0; psn < 2; psn++) {
		struct rig_packet *packet;

		post_word(a, ATOMIC_WRITE, .local = 3 + psn, .flags = psn ? IB_SEND_INLINE : 0);
		packet = expect_packet(a, OP_ATOMIC_WRITE, psn, 8);
		expect_reth(a, packet, 0, 8);
		KUNIT_EXPECT_MEMEQ(test, packet->bytes + BTH_LEN + 16, a->model + 3 + psn, 8);
		rig_deliver(packet);
		expect_empty_response(a, psn, IB_WC_ATOMIC_WRITE);
		expect_done(a);
	}
}

static void duplicate_atomic_write_is_answered_but_not_executed(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *request = forge(a, OP_ATOMIC_WRITE, 0, 8, .va = WORD, .dma_len = 8);

	rig_deliver(request);
	expect_packet(b, OP_DATA_ONLY, 0, 0);
	set_word(b, 5);
	rig_deliver(request);
	expect_packet(b, OP_DATA_ONLY, 0, 0);
	expect_done(a);
}

static void flush_takes_one_psn_and_gets_an_empty_read_response(struct kunit *test)
{
	static const struct { u8 selectivity; u32 length, feth; } rows[] = {
		{ SELECT_RANGE, 5000, 0x01 },
		{ SELECT_RANGE, 0, 0x01 },
		{ SELECT_REGION, SZ_1G, 0x11 },		/* the length is ignored */
	};
	struct rig_end *a = rig_rc(test);

	for (u32 i = 0; i < ARRAY_SIZE(rows); i++) {
		struct rig_packet *packet;

		rig_flush(a, a->peer->key, WORD, rows[i].length, PLACE_GLOBAL, rows[i].selectivity);
		packet = expect_packet(a, OP_FLUSH, i, 0);
		KUNIT_EXPECT_EQ(test, packet->wire_len, BTH_LEN + 4 + 16 + 4);
		KUNIT_EXPECT_EQ(test, field(packet, 0, 4), rows[i].feth);
		expect_reth(a, packet, 4, rows[i].length);
		rig_deliver(packet);
		expect_empty_response(a, i, IB_WC_FLUSH);
	}
	expect_done(a);
}

static void flush_waits_for_the_writes_before_it(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *write;

	post(a, RDMA_WRITE, 8);
	rig_flush(a, b->key, 0, 8, PLACE_GLOBAL, SELECT_RANGE);
	write = take(a);
	rig_carry(a);
	expect_silence(b);

	rig_deliver(write);
	rig_deliver(expect_packet(b, OP_DATA_ONLY, 1, 0));
	expect_send(a, SUCCESS);
	expect_send(a, SUCCESS);
	rig_model_copy(b, 0, 0, 8);
	expect_done(a);
}

static void duplicate_flush_is_answered_even_if_its_region_has_gone(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	u32 key = rig_register(b, &b->pd, 0, 8, IB_ACCESS_FLUSH_GLOBAL);

	rig_flush(a, key, 0, 8, PLACE_GLOBAL, SELECT_RANGE);
	rig_carry(a);
	KUNIT_EXPECT_EQ(test, rig_lose_all(b), 1);
	rig_revoke(b, key);
	rig_finish(a);
	expect_send(a, SUCCESS);
	expect_done(a);
}

/*
 * Drops the next packet that @a sends. Returns true if it has rdma_rxe's variant of the FLUSH ICRC.
 */
static bool lose_flush(struct rig_end *a)
{
	rig_wait_for_packet(a);
	return take(a)->rxe_flush;
}

static void lost_flush_is_repeated_with_the_standard_icrc(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	rig_flush(a, a->peer->key, 0, 8, PLACE_GLOBAL, SELECT_RANGE);
	for (int i = 0; i < 3; i++)
		KUNIT_EXPECT_FALSE_MSG(test, lose_flush(a), "try %d", i);
	KUNIT_EXPECT_TRUE(test, lose_flush(a));
}

static void peer_that_took_a_standard_flush_never_gets_another_kind(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	rig_flush(a, a->peer->key, 0, 8, PLACE_GLOBAL, SELECT_RANGE);
	rig_run(a);
	rig_flush(a, a->peer->key, 0, 8, PLACE_GLOBAL, SELECT_RANGE);
	for (int i = 0; i < 8; i++)
		KUNIT_EXPECT_FALSE_MSG(test, lose_flush(a), "try %d", i);
}

static const struct bad_flush {
	const char *name;
	u8 placement, selectivity;
	u32 access;
	u8 nak;
} bad_flushes[] = {
	{ "persistent", PLACE_PERSISTENT, SELECT_RANGE, RIG_RIGHTS, NAK_ACCESS },
	{ "both_placements", PLACE_GLOBAL | PLACE_PERSISTENT, SELECT_REGION, RIG_RIGHTS,
	  NAK_ACCESS },
	{ "region_without_the_right", PLACE_GLOBAL, SELECT_REGION, RIG_QP_RIGHTS, NAK_ACCESS },
	{ "no_placement", 0, SELECT_RANGE, RIG_RIGHTS, NAK_INVALID },
	{ "reserved_placement", PLACE_GLOBAL | 4, SELECT_RANGE, RIG_RIGHTS, NAK_INVALID },
	{ "reserved_selectivity", PLACE_GLOBAL, 2, RIG_RIGHTS, NAK_INVALID },
};

KUNIT_ARRAY_PARAM_DESC(bad_flush, bad_flushes, name);

static void flush_of_a_kind_that_is_not_allowed_is_refused(struct kunit *test)
{
	const struct bad_flush *bad = test->param_value;
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_flush(a, rig_register(b, &b->pd, 0, 8, bad->access), 0, 8, bad->placement,
		  bad->selectivity);
	if (bad->nak == NAK_ACCESS)
		expect_refusal(a, NAK_ACCESS, REM_ACCESS_ERR, ACCESS_EVENT);
	else
		expect_refusal(a, NAK_INVALID, REM_INV_REQ_ERR, REQUEST_EVENT);
}

static void no_kind_of_region_promises_persistence_of_ordinary_memory(struct kunit *test)
{
	const u32 access = RIG_RIGHTS | IB_ACCESS_FLUSH_PERSISTENT;
	struct rig_end *a = rig_rc(test);
	struct ib_mr *mr;

	KUNIT_EXPECT_EQ(test, PTR_ERR_OR_ZERO(rig_try_register_process(a, &a->pd, access)),
			-EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR_OR_ZERO(rig_try_register_process(a, &a->pd, access |
								       IB_ACCESS_ON_DEMAND)),
			-EINVAL);

	mr = shca_mr_ops.get_dma_mr(&a->pd, access);
	KUNIT_EXPECT_EQ(test, PTR_ERR_OR_ZERO(mr), -EINVAL);
	if (!IS_ERR(mr))
		shca_mr_ops.dereg_mr(mr, NULL);

	post(a, REG_MR, 0, .mr = rig_map(a, &a->pd, 0, 8), .access = access);
	expect_send(a, MW_BIND_ERR);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(operands_are_big_endian_on_the_wire_and_native_in_memory,
			 operation_gen_params),
	KUNIT_CASE(result_may_be_scattered_at_any_alignment),
	KUNIT_CASE_PARAM(each_is_executed_once_whichever_packet_goes_astray, mishap_gen_params),
	KUNIT_CASE(duplicate_gets_the_first_result_as_long_as_it_could_be_outstanding),
	KUNIT_CASE(atomic_with_the_psn_of_another_request_is_not_executed),
	KUNIT_CASE_PARAM(misaligned_address_is_an_invalid_request, kind_gen_params),
	KUNIT_CASE(aligned_address_of_misaligned_memory_is_an_invalid_request),
	KUNIT_CASE_PARAM(operation_that_the_qp_forbids_is_invalid, kind_gen_params),
	KUNIT_CASE_PARAM(responder_without_resources_finds_it_invalid, kind_gen_params),
	KUNIT_CASE_PARAM(length_other_than_eight_is_a_local_error, kind_gen_params),
	KUNIT_CASE_PARAM(ack_does_not_stand_in_for_the_response, kind_gen_params),
	KUNIT_CASE_PARAM(fence_waits_for_the_response, kind_gen_params),
	KUNIT_CASE(all_share_max_rd_atomic_with_reads),
	KUNIT_CASE(result_for_a_bad_lkey_is_a_protection_error),
	KUNIT_CASE(atomic_write_carries_its_bytes_and_gets_an_empty_read_response),
	KUNIT_CASE(duplicate_atomic_write_is_answered_but_not_executed),
	KUNIT_CASE(flush_takes_one_psn_and_gets_an_empty_read_response),
	KUNIT_CASE(flush_waits_for_the_writes_before_it),
	KUNIT_CASE(duplicate_flush_is_answered_even_if_its_region_has_gone),
	KUNIT_CASE(lost_flush_is_repeated_with_the_standard_icrc),
	KUNIT_CASE(peer_that_took_a_standard_flush_never_gets_another_kind),
	KUNIT_CASE_PARAM(flush_of_a_kind_that_is_not_allowed_is_refused, bad_flush_gen_params),
	KUNIT_CASE(no_kind_of_region_promises_persistence_of_ordinary_memory),
	{}
};

static struct kunit_suite suite = { .name = "shca_atomic", .test_cases = cases };
kunit_test_suite(suite);
