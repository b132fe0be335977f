// SPDX-License-Identifier: GPL-2.0
/* RC with requests, responses and memory that break the rules. */
#include "rig/rig.h"

/* Ways in which a key can fail to grant access to bytes 1000 to 1599 of an end's memory. */
enum flaw { NO_REGION, WRONG_TAG, OTHER_PD, NO_RIGHT, STARTS_EARLY, ENDS_LATE, FREE, GONE };

static const struct bad_key {
	const char *name;
	enum flaw flaw;
} bad_keys[] = {
	{ "no_region", NO_REGION },
	{ "wrong_tag", WRONG_TAG },
	{ "other_pd", OTHER_PD },
	{ "no_right", NO_RIGHT },
	{ "starts_a_byte_early", STARTS_EARLY },
	{ "ends_a_byte_late", ENDS_LATE },
	{ "not_registered", FREE },
	{ "deregistered", GONE },
};

KUNIT_ARRAY_PARAM_DESC(bad_key, bad_keys, name);

static u32 flawed_key(struct rig_end *end, u32 right)
{
	const struct bad_key *bad = end->rig->test->param_value;
	u32 key;

	switch (bad->flaw) {
	case NO_REGION:
		return U32_MAX;
	case WRONG_TAG:
		return end->key ^ 1;
	case OTHER_PD:
		return rig_register(end, &end->other_pd, 1000, 600, RIG_RIGHTS);
	case NO_RIGHT:
		return rig_register(end, &end->pd, 1000, 600, RIG_RIGHTS & ~right);
	case STARTS_EARLY:
		return rig_register(end, &end->pd, 1001, 600, RIG_RIGHTS);
	case ENDS_LATE:
		return rig_register(end, &end->pd, 1000, 599, RIG_RIGHTS);
	case FREE:
		return rig_map(end, &end->pd, 1000, 600)->rkey;
	default:
		key = rig_register(end, &end->pd, 1000, 600, RIG_RIGHTS);
		rig_revoke(end, key);
		return key;
	}
}

static void write_with_a_bad_rkey_is_an_access_error(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_recv(b, 0, 8);
	post(a, RDMA_WRITE, 600, .remote = 1000, .rkey = flawed_key(b, IB_ACCESS_REMOTE_WRITE));
	expect_refusal(a, NAK_ACCESS, REM_ACCESS_ERR, ACCESS_EVENT);
	expect_recv(b, WR_FLUSH_ERR);
}

static void read_with_a_bad_rkey_is_an_access_error(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post(a, RDMA_READ, 600, .remote = 1000, .rkey = flawed_key(b, IB_ACCESS_REMOTE_READ));
	expect_refusal(a, NAK_ACCESS, REM_ACCESS_ERR, ACCESS_EVENT);
}

static void receive_with_a_bad_lkey_is_an_operation_error(struct kunit *test)
{
	const struct bad_key *bad = test->param_value;
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct ib_sge sge = rig_sge(1000, 600, flawed_key(b, IB_ACCESS_LOCAL_WRITE));

	KUNIT_ASSERT_EQ(test, rig_try_recv(b, &sge, 1), 0);
	rig_recv(b, 0, 600);
	post(a, SEND, 600);
	if (bad->flaw == ENDS_LATE) {
		/* As on hardware, the error appears only when the bad byte is reached. */
		rig_carry(a);
		rig_deliver(expect_nak(b, NAK_OPERATION, 2, 0));
		expect_send(a, REM_OP_ERR);
		expect_state(a, ERR, 0);
		expect_state(b, ERR, 0);
		rig_model_copy(b, 1000, 0, 599);
		expect_memory(b);
	} else {
		expect_refusal(a, NAK_OPERATION, REM_OP_ERR, 0);
	}
	expect_recv(b, LOC_PROT_ERR);
	expect_recv(b, WR_FLUSH_ERR);
}

static void read_into_a_bad_lkey_is_a_protection_error(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	post(a, RDMA_READ, 600, .local = 1000, .lkey = flawed_key(a, IB_ACCESS_LOCAL_WRITE));
	rig_run(a);
	expect_send(a, LOC_PROT_ERR);
	expect_state(a, ERR, 0);
	expect_state(a->peer, RTS, 0);
	expect_memory(a);
}

static void send_needs_a_good_lkey_but_no_right(struct kunit *test)
{
	const struct bad_key *bad = test->param_value;
	struct rig_end *a = rig_rc(test);

	rig_recv(a->peer, 0, 600);
	post(a, SEND, 600, .local = 1000, .lkey = flawed_key(a, RIG_RIGHTS));
	if (bad->flaw == NO_RIGHT) {
		rig_run(a);
		expect_send(a, SUCCESS);
	} else {
		expect_silence(a);
		expect_send(a, LOC_PROT_ERR);
		expect_state(a, ERR, 0);
	}
}

static void peer_cannot_use_the_dma_key(struct kunit *test)
{
	for (int read = 0; read < 2; read++) {
		struct rig_end *a = rig_rc(test);

		rig_post(a, &(struct rig_request){
			.opcode = read ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE,
			.length = 8,
			.remote = (uintptr_t)a->peer->memory - RIG_IOVA,
			.rkey = SHCA_DMA_LKEY,
		});
		expect_refusal(a, NAK_ACCESS, REM_ACCESS_ERR, ACCESS_EVENT);
	}
}

static void operation_that_the_qp_forbids_is_invalid(struct kunit *test)
{
	for (int read = 0; read < 2; read++) {
		struct rig_end *a = rig_open(test, IB_QPT_RC);

		a->peer->attr.qp_access_flags = read ? IB_ACCESS_REMOTE_WRITE :
						       IB_ACCESS_REMOTE_READ;
		rig_post(rig_connect(a), &(struct rig_request){
			.opcode = read ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE, .length = 8,
		});
		expect_refusal(a, NAK_INVALID, REM_INV_REQ_ERR, REQUEST_EVENT);
	}
}

static void send_longer_than_its_receive_is_a_length_error(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_recv(b, 0, 99);
	post(a, SEND, 100);
	expect_refusal(a, NAK_INVALID, REM_INV_REQ_ERR, 0);
	expect_recv(b, LOC_LEN_ERR);
}

static void long_send_stops_at_the_end_of_its_receive(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_recv(b, 0, 512);
	post(a, SEND, 513);
	rig_carry(a);
	rig_deliver(expect_nak(b, NAK_INVALID, 2, 0));
	expect_send(a, REM_INV_REQ_ERR);
	expect_recv(b, LOC_LEN_ERR);
	rig_model_copy(b, 0, 0, 512);
	expect_memory(b);
}

static void bad_write_with_immediate_fails_its_receive(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_recv(b, 0, 0);
	post(a, RDMA_WRITE_WITH_IMM, 8, .rkey = b->key ^ 1);
	expect_refusal(a, NAK_ACCESS, REM_ACCESS_ERR, 0);
	expect_recv(b, LOC_ACCESS_ERR);
}

static void peer_cannot_invalidate_a_key_of_another_pd(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_recv(b, 0, 0);
	post(a, SEND_WITH_INV, 0, .invalidate = rig_register(b, &b->other_pd, 0, 8, RIG_RIGHTS));
	expect_refusal(a, NAK_ACCESS, REM_ACCESS_ERR, 0);
	expect_recv(b, LOC_ACCESS_ERR);
}

static void failed_local_operation_stops_the_qp(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post(a, LOCAL_INV, 0, .invalidate = a->key ^ 1);
	expect_send(a, MW_BIND_ERR);
	expect_state(a, ERR, 0);

	post(b, REG_MR, 0, .mr = rig_map(b, &b->other_pd, 0, 8));
	expect_send(b, MW_BIND_ERR);
	expect_state(b, ERR, 0);
}

static void region_revoked_in_mid_write_takes_no_more(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	u32 key = rig_register(b, &b->pd, 0, 600, RIG_RIGHTS);

	post(a, RDMA_WRITE, 600, .rkey = key);
	rig_deliver(take(a));
	rig_revoke(b, key);
	rig_carry(a);
	rig_deliver(expect_nak(b, NAK_ACCESS, 1, 0));
	expect_send(a, REM_ACCESS_ERR);
	rig_model_copy(b, 0, 0, 256);
	expect_memory(b);
}

static void region_revoked_in_mid_read_gives_no_more(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	u32 key = rig_register(b, &b->pd, 0, 600, RIG_RIGHTS);

	b->room = 1;
	post(a, RDMA_READ, 600, .rkey = key);
	rig_run(a);
	rig_revoke(b, key);
	rig_open_link(b);
	rig_run(a);
	expect_send(a, REM_ACCESS_ERR);
	expect_state(b, ERR, ACCESS_EVENT);
	rig_model_copy(a, 0, 0, 256);
	expect_memory(a);
}

static void local_error_completes_after_the_requests_before_it(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	post(a, RDMA_WRITE, 0);
	post(a, RDMA_WRITE, 8, .lkey = a->key ^ 1, .unsignaled = true);
	post(a, RDMA_WRITE, 8);
	expect_no_wc(a);
	rig_run(a);
	expect_send(a, SUCCESS);
	expect_send(a, LOC_PROT_ERR);
	expect_send(a, WR_FLUSH_ERR);
	expect_memory(a->peer);
}

static void message_over_two_gibibytes_is_a_length_error(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);
	struct ib_sge sges[] = { rig_sge(0, SZ_2G, a->key), rig_sge(0, 1, a->key) };

	post(a, RDMA_WRITE, 0, .sges = sges, .num_sge = ARRAY_SIZE(sges));
	expect_silence(a);
	expect_send(a, LOC_LEN_ERR);
}

static void more_reads_than_the_responder_allows_are_invalid(struct kunit *test)
{
	for (u32 limit = 0; limit <= 3; limit++) {
		struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;

		b->attr.max_dest_rd_atomic = limit;
		b->room = 0;
		rig_connect(a);
		for (u32 i = 0; i <= limit; i++)
			post(a, RDMA_READ, 4);
		rig_carry(a);
		rig_open_link(b);

		for (u32 i = 0; i < limit; i++) {
			rig_deliver(expect_packet(b, OP_DATA_ONLY, i, 4));
			expect_send(a, SUCCESS);
		}
		rig_deliver(expect_nak(b, NAK_INVALID, limit, limit));
		expect_send(a, REM_INV_REQ_ERR);
		expect_state(b, ERR, REQUEST_EVENT);
		rig_close(a);
	}
}

/* In each of these sequences, the last packet is the invalid one. */
static const struct malformed {
	const char *name;
	u32 count;
	struct { u8 opcode; u32 length, dma_len; } packets[2];
} malformed[] = {
	{ "send_middle_first", 1, { { OP_SEND_MIDDLE, 256 } } },
	{ "send_last_first", 1, { { OP_SEND_LAST, 4 } } },
	{ "write_middle_first", 1, { { OP_WRITE_MIDDLE, 256 } } },
	{ "write_last_first", 1, { { OP_WRITE_LAST, 4 } } },
	{ "first_twice", 2, { { OP_SEND_FIRST, 256 }, { OP_SEND_FIRST, 256 } } },
	{ "only_in_a_send", 2, { { OP_SEND_FIRST, 256 }, { OP_SEND_ONLY, 4 } } },
	{ "read_in_a_write", 2, { { OP_WRITE_FIRST, 256, 600 }, { OP_READ, 0, 4 } } },
	{ "send_ends_a_write", 2, { { OP_WRITE_FIRST, 256, 260 }, { OP_SEND_LAST, 4 } } },
	{ "write_ends_a_send", 2, { { OP_SEND_FIRST, 256 }, { OP_WRITE_LAST, 4 } } },
	{ "short_first", 1, { { OP_SEND_FIRST, 252 } } },
	{ "long_first", 1, { { OP_SEND_FIRST, 260 } } },
	{ "long_only", 1, { { OP_SEND_ONLY, 257 } } },
	{ "short_middle", 2, { { OP_SEND_FIRST, 256 }, { OP_SEND_MIDDLE, 252 } } },
	{ "empty_last", 2, { { OP_SEND_FIRST, 256 }, { OP_SEND_LAST, 0 } } },
	{ "long_last", 2, { { OP_SEND_FIRST, 256 }, { OP_SEND_LAST, 257 } } },
	{ "write_over_its_length", 1, { { OP_WRITE_ONLY, 9, 8 } } },
	{ "write_under_its_length", 1, { { OP_WRITE_ONLY, 7, 8 } } },
	{ "first_is_the_whole_write", 1, { { OP_WRITE_FIRST, 256, 256 } } },
	{ "middle_over_the_length", 2, { { OP_WRITE_FIRST, 256, 300 }, { OP_WRITE_MIDDLE, 256 } } },
	{ "last_over_the_length", 2, { { OP_WRITE_FIRST, 256, 300 }, { OP_WRITE_LAST, 45 } } },
	{ "last_under_the_length", 2, { { OP_WRITE_FIRST, 256, 300 }, { OP_WRITE_LAST, 43 } } },
	{ "write_over_2_gib", 1, { { OP_WRITE_FIRST, 256, SZ_2G + 1 } } },
	{ "read_over_2_gib", 1, { { OP_READ, 0, SZ_2G + 1 } } },
	{ "atomic_in_a_send", 2, { { OP_SEND_FIRST, 256 }, { OP_FETCH_ADD } } },
	{ "atomic_in_a_write", 2, { { OP_WRITE_FIRST, 256, 600 }, { OP_COMPARE_SWAP } } },
	{ "short_atomic_write", 1, { { OP_ATOMIC_WRITE, 4, 8 } } },
	{ "long_atomic_write", 1, { { OP_ATOMIC_WRITE, 16, 8 } } },
	{ "atomic_write_of_another_length", 1, { { OP_ATOMIC_WRITE, 8, 16 } } },
};

KUNIT_ARRAY_PARAM_DESC(malformed, malformed, name);

static void malformed_request_is_invalid_and_places_nothing(struct kunit *test)
{
	const struct malformed *bad = test->param_value;
	bool in_send = bad->count > 1 && bad->packets[0].opcode == OP_SEND_FIRST;
	struct rig_end *a = rig_rc(test), *b = a->peer;

	rig_recv(b, 0, 4000);
	for (u32 i = 0; i < bad->count; i++) {
		expect_silence(b);
		rig_deliver(forge(a, bad->packets[i].opcode, i, bad->packets[i].length,
				  .dma_len = bad->packets[i].dma_len));
	}
	expect_nak(b, NAK_INVALID, bad->count - 1, 0);

	/*
	 * A receive in progress reports the error in its completion. Otherwise an async event does.
	 */
	rig_expect_recv(RIG_HERE, b, in_send ? IB_WC_REM_INV_REQ_ERR : IB_WC_WR_FLUSH_ERR);
	expect_state(b, ERR, in_send ? 0 : REQUEST_EVENT);
	rig_model_copy(b, 0, 0, (bad->count - 1) * RIG_MTU);
	expect_memory(b);
}

static const struct fatal_nak {
	const char *name;
	u8 syndrome;
	enum ib_wc_status status;
} fatal_naks[] = {
	{ "invalid_request", 0x61, IB_WC_REM_INV_REQ_ERR },
	{ "remote_access", 0x62, IB_WC_REM_ACCESS_ERR },
	{ "remote_operation", 0x63, IB_WC_REM_OP_ERR },
	{ "reserved_code", 0x7f, IB_WC_BAD_RESP_ERR },
};

KUNIT_ARRAY_PARAM_DESC(fatal_nak, fatal_naks, name);

static void nak_fails_the_request_that_it_names(struct kunit *test)
{
	const struct fatal_nak *nak = test->param_value;
	struct rig_end *a = rig_rc(test);

	rig_recv(a, 0, 8);
	post(a, SEND, 8);
	post(a, SEND, 600, .unsignaled = true);
	post(a, SEND, 8, .unsignaled = true);
	rig_deliver(forge(a->peer, OP_ACK, 2, 0, .syndrome = nak->syndrome, .msn = 1));

	expect_send(a, SUCCESS);
	rig_expect_send(RIG_HERE, a, nak->status);
	expect_send(a, WR_FLUSH_ERR);
	expect_recv(a, WR_FLUSH_ERR);
	expect_state(a, ERR, 0);
}

static void response_to_nothing_outstanding_is_dropped(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post(a, RDMA_WRITE, 0);
	post(a, RDMA_WRITE, 0);
	rig_run(a);
	expect_send(a, SUCCESS);
	expect_send(a, SUCCESS);
	post(a, RDMA_READ, 8);
	take(a);

	/* Only PSN 2 is outstanding. */
	rig_deliver(forge(b, OP_ACK, 0, 0));
	rig_deliver(forge(b, OP_ACK, 3, 0));
	for (u32 psn = 1; psn <= 3; psn += 2) {
		rig_deliver(forge(b, OP_ACK, psn, 0, .syndrome = NAK_ACCESS));
		rig_deliver(forge(b, OP_ACK, psn, 0, .syndrome = NAK_SEQUENCE));
		rig_deliver(forge(b, OP_ACK, psn, 0, .syndrome = NAK_RNR));
		rig_deliver(forge(b, OP_DATA_ONLY, psn, 8));
	}
	expect_count(a, DROP_STALE_RESPONSE, 10);
	expect_done(a);
}

static const struct bad_response {
	const char *name;
	enum ib_wr_opcode request;
	u32 asked;
	u8 opcode;
	u32 length;
	u8 syndrome;
} bad_responses[] = {
	{ "data_for_a_write", IB_WR_RDMA_WRITE, 8, OP_DATA_ONLY, 8 },
	{ "too_much", IB_WR_RDMA_READ, 8, OP_DATA_ONLY, 9 },
	{ "too_little", IB_WR_RDMA_READ, 8, OP_DATA_ONLY, 7 },
	{ "short_first", IB_WR_RDMA_READ, 600, OP_DATA_FIRST, 252 },
	{ "over_the_mtu", IB_WR_RDMA_READ, 600, OP_DATA_ONLY, 600 },
	{ "data_with_a_nak", IB_WR_RDMA_READ, 8, OP_DATA_ONLY, 8, NAK_ACCESS },
	{ "data_for_an_atomic", IB_WR_ATOMIC_FETCH_AND_ADD, 8, OP_DATA_ONLY, 8 },
	{ "no_data_for_an_atomic", IB_WR_ATOMIC_CMP_AND_SWP, 8, OP_DATA_ONLY, 0 },
	{ "result_with_a_nak", IB_WR_ATOMIC_FETCH_AND_ADD, 8, OP_ATOMIC_ACK, 0, NAK_ACCESS },
	{ "result_for_a_read", IB_WR_RDMA_READ, 8, OP_ATOMIC_ACK, 0 },
	{ "result_for_an_empty_read", IB_WR_RDMA_READ, 0, OP_ATOMIC_ACK, 0 },
	{ "result_for_a_write", IB_WR_RDMA_WRITE, 8, OP_ATOMIC_ACK, 0 },
	{ "result_for_an_atomic_write", IB_WR_ATOMIC_WRITE, 8, OP_ATOMIC_ACK, 0 },
	{ "data_for_an_atomic_write", IB_WR_ATOMIC_WRITE, 8, OP_DATA_ONLY, 8 },
};

KUNIT_ARRAY_PARAM_DESC(bad_response, bad_responses, name);

static void response_that_does_not_fit_its_request_is_an_error(struct kunit *test)
{
	const struct bad_response *bad = test->param_value;
	struct rig_end *a = rig_rc(test);

	rig_post(a, &(struct rig_request){ .opcode = bad->request, .length = bad->asked });
	rig_deliver(forge(a->peer, bad->opcode, 0, bad->length, .syndrome = bad->syndrome));
	expect_send(a, BAD_RESP_ERR);
	expect_state(a, ERR, 0);
	expect_memory(a);
}

static void packet_for_someone_else_is_dropped_and_counted(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *packet = forge(a, OP_SEND_ONLY, 0, 8);

	rig_recv(b, 0, 100);
	packet->sgid.raw[7] ^= 1;
	rig_deliver(packet);
	packet->sgid.raw[7] ^= 1;
	packet->dgid.raw[7] ^= 1;
	rig_deliver(packet);
	expect_count(b, DROP_WRONG_PEER, 2);

	rig_deliver(forge(a, OP_SEND_ONLY, 0, 8, .pkey = 0xfffe));
	expect_count(b, DROP_BAD_PKEY, 1);
	rig_deliver(forge(a, OP_SEND_ONLY, 0, 8, .dest_qpn = a->attr.dest_qp_num ^ 1));
	expect_count(b, DROP_NO_QP, 1);
	rig_deliver(forge(a, OP_UD_SEND, 0, 8));
	rig_deliver(forge(a, OP_UC | OP_SEND_ONLY, 0, 8));
	expect_count(b, DROP_WRONG_SERVICE, 2);
	rig_wait(a, NSEC_PER_SEC);
	expect_done(a);

	/*
	 * The responder still expects PSN 0. It is a full member of the partition, so it accepts
	 * the P_Key of a limited member.
	 */
	rig_deliver(forge(a, OP_SEND_ONLY, 0, 8, .pkey = 0x7fff));
	expect_recv(b, SUCCESS);
}

static void cq_overrun_is_fatal_to_cq_and_qp(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	for (int i = 0; i <= a->send.cq.ibcq.cqe; i++) {
		expect_state(a, RTS, 0);
		post(a, RDMA_WRITE, 0);
		rig_run(a);
	}
	expect_state(a, ERR, BIT(IB_EVENT_CQ_ERR) | BIT(IB_EVENT_QP_FATAL));
	for (int i = 0; i < a->send.cq.ibcq.cqe; i++)
		expect_send(a, SUCCESS);
	expect_no_wc(a);
}

/*
 * Returns the offset of an 8-byte word that flawed_key() leaves inaccessible. The tested range is
 * bytes 1000 to 1599: this is its last word if the MR ends a byte too soon, and otherwise its
 * first.
 */
static u32 flawed_word(struct kunit *test)
{
	const struct bad_key *bad = test->param_value;

	return bad->flaw == ENDS_LATE ? 1592 : 1000;
}

static void atomic_with_a_bad_rkey_is_an_access_error(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	post(a, ATOMIC_FETCH_AND_ADD, 8, .compare_add = 1, .remote = flawed_word(test),
	     .rkey = flawed_key(a->peer, IB_ACCESS_REMOTE_ATOMIC));
	expect_refusal(a, NAK_ACCESS, REM_ACCESS_ERR, ACCESS_EVENT);
}

static void atomic_write_with_a_bad_rkey_is_an_access_error(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	post(a, ATOMIC_WRITE, 8, .remote = flawed_word(test),
	     .rkey = flawed_key(a->peer, IB_ACCESS_REMOTE_WRITE));
	expect_refusal(a, NAK_ACCESS, REM_ACCESS_ERR, ACCESS_EVENT);
}

static void flush_with_a_bad_rkey_is_an_access_error(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	rig_flush(a, flawed_key(a->peer, IB_ACCESS_FLUSH_GLOBAL), 1000, 600, PLACE_GLOBAL,
		  SELECT_RANGE);
	expect_refusal(a, NAK_ACCESS, REM_ACCESS_ERR, ACCESS_EVENT);
}

static void connection_takes_only_its_own_version_of_roce(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;

	b->gid.gid_type = IB_GID_TYPE_ROCE;
	rig_deliver(forge(rig_connect(a), OP_WRITE_ONLY, 0, 8, .dma_len = 8));
	expect_count(b, DROP_WRONG_PEER, 1);
	rig_deliver(forge(b, OP_WRITE_ONLY, 0, 8, .dma_len = 8));
	expect_count(a, DROP_WRONG_PEER, 1);
	expect_done(a);

	a->gid.gid_type = IB_GID_TYPE_ROCE;
	rig_deliver(forge(a, OP_WRITE_ONLY, 0, 8, .dma_len = 8));
	expect_ack(b, 0, 1);
}

static void receive_may_reach_past_its_region_if_the_message_does_not(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct ib_sge sges[] = {
		rig_sge(1000, 400, rig_register(b, &b->pd, 1000, 300, RIG_RIGHTS)),
		rig_sge(5000, 400, b->key),
	};

	for (u32 length = 300; length <= 301; length++) {
		KUNIT_ASSERT_EQ(test, rig_try_recv(b, sges, ARRAY_SIZE(sges)), 0);
		post(a, SEND, length);
	}
	rig_run(a);
	KUNIT_EXPECT_EQ(test, expect_recv(b, SUCCESS)->byte_len, 300);
	expect_recv(b, LOC_PROT_ERR);
	rig_model_copy(b, 1000, 0, 300);
	expect_memory(b);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(write_with_a_bad_rkey_is_an_access_error, bad_key_gen_params),
	KUNIT_CASE_PARAM(read_with_a_bad_rkey_is_an_access_error, bad_key_gen_params),
	KUNIT_CASE_PARAM(receive_with_a_bad_lkey_is_an_operation_error, bad_key_gen_params),
	KUNIT_CASE_PARAM(read_into_a_bad_lkey_is_a_protection_error, bad_key_gen_params),
	KUNIT_CASE_PARAM(send_needs_a_good_lkey_but_no_right, bad_key_gen_params),
	KUNIT_CASE(peer_cannot_use_the_dma_key),
	KUNIT_CASE(operation_that_the_qp_forbids_is_invalid),
	KUNIT_CASE(send_longer_than_its_receive_is_a_length_error),
	KUNIT_CASE(long_send_stops_at_the_end_of_its_receive),
	KUNIT_CASE(bad_write_with_immediate_fails_its_receive),
	KUNIT_CASE(peer_cannot_invalidate_a_key_of_another_pd),
	KUNIT_CASE(failed_local_operation_stops_the_qp),
	KUNIT_CASE(region_revoked_in_mid_write_takes_no_more),
	KUNIT_CASE(region_revoked_in_mid_read_gives_no_more),
	KUNIT_CASE(local_error_completes_after_the_requests_before_it),
	KUNIT_CASE(message_over_two_gibibytes_is_a_length_error),
	KUNIT_CASE(more_reads_than_the_responder_allows_are_invalid),
	KUNIT_CASE_PARAM(malformed_request_is_invalid_and_places_nothing, malformed_gen_params),
	KUNIT_CASE_PARAM(nak_fails_the_request_that_it_names, fatal_nak_gen_params),
	KUNIT_CASE(response_to_nothing_outstanding_is_dropped),
	KUNIT_CASE_PARAM(response_that_does_not_fit_its_request_is_an_error,
			 bad_response_gen_params),
	KUNIT_CASE(packet_for_someone_else_is_dropped_and_counted),
	KUNIT_CASE(cq_overrun_is_fatal_to_cq_and_qp),
	KUNIT_CASE_PARAM(atomic_with_a_bad_rkey_is_an_access_error, bad_key_gen_params),
	KUNIT_CASE_PARAM(atomic_write_with_a_bad_rkey_is_an_access_error, bad_key_gen_params),
	KUNIT_CASE_PARAM(flush_with_a_bad_rkey_is_an_access_error, bad_key_gen_params),
	KUNIT_CASE(connection_takes_only_its_own_version_of_roce),
	KUNIT_CASE(receive_may_reach_past_its_region_if_the_message_does_not),
	{}
};

static struct kunit_suite suite = { .name = "shca_rc_error", .test_cases = cases };
kunit_test_suite(suite);
