// SPDX-License-Identifier: GPL-2.0
/* VERIFY, and the header of extended operations. */
#include "rig/rig.h"

#define RECORD	1000
#define POINTER	4096

static void post_commit(struct rig_end *a, u64 hash)
{
	post(a, RDMA_WRITE, RECORD);
	rig_flush(a, a->peer->key, 0, RECORD, PLACE_GLOBAL, SELECT_RANGE);
	post(a, VERIFY_CHECK, RECORD, .hash = hash);
	post(a, ATOMIC_WRITE, 8, .remote = POINTER);
	rig_model_copy(a->peer, 0, 0, RECORD);

	/* All four requests must complete in one round trip. */
	rig_carry(a);
	rig_carry(a->peer);
	expect_send(a, SUCCESS);
	expect_send(a, SUCCESS);
}

static void commit_takes_one_round_trip(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	post_commit(a, rig_model_hash(a, 0, RECORD));
	KUNIT_EXPECT_EQ(test, expect_send(a, SUCCESS)->opcode, SHCA_WC_VERIFY);
	expect_send(a, SUCCESS);
	rig_model_copy(a->peer, POINTER, 0, 8);
	expect_done(a);
}

static void mismatch_stops_all_later_work(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post_commit(a, rig_model_hash(a, 0, RECORD) ^ BIT_ULL(40));
	expect_send(a, REM_OP_ERR);
	expect_send(a, WR_FLUSH_ERR);
	KUNIT_EXPECT_EQ(test, b->qp->state, IB_QPS_ERR);
	expect_memory(b);
}

static void duplicate_gets_the_first_hash(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	u64 hash = rig_model_hash(b, 7, RECORD);
	struct rig_packet *request;

	post(a, VERIFY, RECORD, .remote = 7);
	request = expect_packet(a, OP_EXTENDED, 0, 0);
	for (int i = 0; i < 2; i++) {
		rig_deliver(request);
		KUNIT_EXPECT_EQ(test, expect_packet(b, OP_ATOMIC_ACK, 0, 0)->hdr.original, hash);
		b->memory[7]++;
	}
}

static void long_range_is_hashed_in_later_turns(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post(a, VERIFY, RIG_MEMORY - 7, .remote = 7);
	rig_carry(a);
	KUNIT_EXPECT_EQ(test, b->expected_at_once, 0);
	KUNIT_EXPECT_EQ(test, expect_packet(b, OP_ATOMIC_ACK, 0, 0)->hdr.original,
			rig_model_hash(b, 7, RIG_MEMORY - 7));
}

static void each_other_right_is_not_enough(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post(a, VERIFY, 0,
	     .rkey = rig_register(b, &b->pd, 0, 100, RIG_RIGHTS & ~SHCA_ACCESS_REMOTE_VERIFY));
	expect_refusal(a, NAK_ACCESS, REM_ACCESS_ERR, ACCESS_EVENT);
}

static void qp_must_allow_reads(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	a->peer->attr.qp_access_flags &= ~IB_ACCESS_REMOTE_READ;
	post(rig_connect(a), VERIFY, 100);
	expect_refusal(a, NAK_INVALID, REM_INV_REQ_ERR, REQUEST_EVENT);
}

static void range_must_lie_in_the_region(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post(a, VERIFY, 101, .rkey = rig_register(b, &b->pd, 0, 100, SHCA_ACCESS_REMOTE_VERIFY));
	expect_refusal(a, NAK_ACCESS, REM_ACCESS_ERR, ACCESS_EVENT);
}

static const struct oddity {
	const char *name;
	u16 operation;
	u8 variant;
	u32 payload, range;
} oddities[] = {
	{ "a later operation", 3, 1 },
	{ "a later hash", 1, 2 },
	{ "data to compute", 1, 1, 8 },
	{ "no hash to check", 2, 1, 4 },
	{ "too long a range", 1, 1, 0, SZ_1M + 1 },
};

KUNIT_ARRAY_PARAM_DESC(oddity, oddities, name);

static void what_it_does_not_know_is_an_invalid_request(struct kunit *test)
{
	const struct oddity *odd = test->param_value;
	struct rig_end *a = rig_rc(test);

	rig_deliver(forge(a, OP_EXTENDED, 0, odd->payload, .extended = odd->operation,
			  .variant = odd->variant, .dma_len = odd->range));
	expect_nak(a->peer, NAK_INVALID, 0, 0);
}

static void silent_peer_causes_an_error_even_with_no_timeout(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	a->attr.timeout = 0;
	post(rig_connect(a), VERIFY, 100);
	do {
		rig_lose_all(a);
	} while (rig_tick(a));
	expect_send(a, RETRY_EXC_ERR);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(commit_takes_one_round_trip),
	KUNIT_CASE(mismatch_stops_all_later_work),
	KUNIT_CASE(duplicate_gets_the_first_hash),
	KUNIT_CASE(long_range_is_hashed_in_later_turns),
	KUNIT_CASE(each_other_right_is_not_enough),
	KUNIT_CASE(qp_must_allow_reads),
	KUNIT_CASE(range_must_lie_in_the_region),
	KUNIT_CASE_PARAM(what_it_does_not_know_is_an_invalid_request, oddity_gen_params),
	KUNIT_CASE(silent_peer_causes_an_error_even_with_no_timeout),
	{}
};

static struct kunit_suite suite = { .name = "shca_verify", .test_cases = cases };
kunit_test_suite(suite);
