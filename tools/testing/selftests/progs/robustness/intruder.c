// SPDX-License-Identifier: GPL-2.0
/*
 * A peer that knows a connection, and sends well-formed packets with wrong keys, ranges, lengths
 * and PSNs. Each gets the answer that is due, and no byte changes without the right key.
 */
#include <stdlib.h>
#include <string.h>

#include "forger.h"
#include "lib/operation.h"

#define GRANTED_AT	(16 * PAGE + 104)
#define GRANTED		9000
#define NAK_SEQUENCE	0x60
#define NAK_INVALID	0x61
#define NAK_ACCESS	0x62
#define KERNEL_DMA_KEY	0x100
#define DIRECT_MAP	0xffff888000100000

static uint8_t expected[BUFFER_SIZE];
static struct ibv_mr *granted, *of_another_pd, *local_only;
static uint32_t revoked;

static void open_victim(void)
{
	uint8_t *start;

	/* Move data first, so that no kernel buffer is still all zeroes. */
	open_and_connect();
	exercise_buffers(DATA_OPERATIONS, BUFFER_SIZE / 2);

	start = b.buffer + GRANTED_AT;
	granted = register_memory(b.pd, start, GRANTED, ALL_ACCESS);
	of_another_pd = register_memory(ibv_alloc_pd(b.context), start, GRANTED, ALL_ACCESS);
	local_only = register_memory(b.pd, start, GRANTED, IBV_ACCESS_LOCAL_WRITE);
	revoked = b.mr->rkey;
	EQUAL(ibv_dereg_mr(b.mr), 0);

	fill(b.buffer, BUFFER_SIZE);
	memcpy(expected, b.buffer, BUFFER_SIZE);
	b.attr.dest_qp_num = FORGER_QPN;
	b.attr.timeout = 0;
	open_forger();
}

static void reconnect(void)
{
	struct ibv_wc wc;

	move_to(&b, IBV_QPS_RESET);
	while (ibv_poll_cq(b.recv_cq, 1, &wc))
		;
	bring_up(&b);
}

static struct packet right_request(uint8_t opcode)
{
	uint32_t range = opcode == OP_FETCH_ADD ? 8 : 2 + random() % (FORGER_MTU - 2);
	struct packet packet = {
		.opcode = opcode,
		.psn = b.attr.rq_psn,
		.address = (uintptr_t)granted->addr + random() % (GRANTED - range) / 8 * 8,
		.key = granted->rkey,
		.range = range,
		.length = opcode == OP_WRITE_ONLY ? range : 0,
	};

	fill(packet.payload, sizeof(packet.payload));
	return packet;
}

static struct packet expect_answer(const struct packet *request, uint8_t syndrome)
{
	struct packet answer;

	forge(request);
	CHECK(overhear(&answer, patience_ms));
	EQUAL(syndrome ? answer.syndrome : answer.syndrome >> 5, syndrome);
	CHECK(!memcmp(b.buffer, expected, BUFFER_SIZE));
	return answer;
}

static void expect_refusal_of(const struct packet *request, uint8_t syndrome)
{
	reconnect();
	EQUAL(expect_answer(request, syndrome).length, 0);
}

static void expect_success(uint8_t opcode)
{
	const struct packet request = right_request(opcode);
	uint8_t *memory = expected + (request.address - (uintptr_t)b.buffer);
	struct packet answer;

	reconnect();
	memcpy(memory, request.payload, request.length);
	if (opcode == OP_FETCH_ADD)
		++*(uint64_t *)memory;

	answer = expect_answer(&request, 0);
	EQUAL(answer.length, opcode == OP_READ ? request.range : 0);
	CHECK(!memcmp(answer.payload, memory, answer.length));
}

/* For each operation a valid request must work too, or the refusals would prove nothing. */
static void with_each_operation(void (*try)(struct packet request))
{
	static const uint8_t opcodes[] = { OP_WRITE_ONLY, OP_READ, OP_FETCH_ADD };
	int rounds = atoi(getenv("ROUNDS") ?: "4");

	open_victim();
	for (int round = 0; round < 3 * rounds; round++) {
		describe("(round %d)", round);
		try(right_request(opcodes[round % 3]));
		expect_success(opcodes[round % 3]);
	}
}

static void try_keys(struct packet request)
{
	const uint32_t keys[] = {
		request.key ^ 1 << random() % 8, request.key ^ 0x100U << random() % 24, 0,
		of_another_pd->rkey, local_only->rkey, revoked, KERNEL_DMA_KEY,
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		request.key = keys[i];
		expect_refusal_of(&request, NAK_ACCESS);
	}
	request.address = DIRECT_MAP;
	expect_refusal_of(&request, NAK_ACCESS);
}

static void wrong_keys(void)
{
	with_each_operation(try_keys);
}

static void try_ranges(struct packet request)
{
	uint64_t start = (uintptr_t)granted->addr, step = request.opcode == OP_FETCH_ADD ? 8 : 1;
	const uint64_t addresses[] = {
		start - step, start + GRANTED - request.range + step, start + (1ULL << 32),
		-step, 0, DIRECT_MAP,
	};

	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		request.address = addresses[i];
		expect_refusal_of(&request, NAK_ACCESS);
	}
}

static void wrong_ranges(void)
{
	with_each_operation(try_ranges);
}

static void try_write_lengths(struct packet request)
{
	const uint32_t ranges[] = { 0, request.length - 1, request.length + 1, -1 };

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		request.range = ranges[i];
		expect_refusal_of(&request, NAK_INVALID);
	}

	request.address = (uintptr_t)granted->addr;
	request.range = FORGER_MTU + 4;
	request.length = request.range;
	expect_refusal_of(&request, NAK_INVALID);

	/* Send a Last packet that runs past the length in the First packet's RETH. */
	reconnect();
	request.opcode = OP_WRITE_FIRST;
	request.address += GRANTED - request.range;
	request.length = FORGER_MTU;
	/* The responder holds back a partial word until the packet that completes it arrives. */
	memcpy(expected + GRANTED_AT + GRANTED - request.range, request.payload,
	       FORGER_MTU - (request.address + FORGER_MTU) % sizeof(uint64_t));
	expect_answer(&request, 0);
	request.opcode = OP_WRITE_LAST;
	request.psn++;
	expect_answer(&request, NAK_INVALID);
}

static void try_lengths(struct packet request)
{
	if (request.opcode == OP_WRITE_ONLY) {
		try_write_lengths(request);
	} else if (request.opcode == OP_READ) {
		request.range = GRANTED + 1;
		expect_refusal_of(&request, NAK_ACCESS);
		request.range = -1;
		expect_refusal_of(&request, NAK_INVALID);
	} else {
		struct ibv_sge room = { request.address, 8, granted->lkey };

		request.address++;
		expect_refusal_of(&request, NAK_INVALID);

		reconnect();
		post_receive_list(&b, &room, 1, 0);
		request.opcode = OP_SEND_ONLY;
		request.length = room.length + 1;
		expect_answer(&request, NAK_INVALID);
	}
}

static void wrong_lengths(void)
{
	with_each_operation(try_lengths);
}

static void try_psns(struct packet request)
{
	long long duplicates = counter(&b, "duplicate_request");
	struct packet answer;

	request.psn += 1 + random() % (random() % 2 ? 100 : 0x7ffffe);
	expect_refusal_of(&request, NAK_SEQUENCE);

	/*
	 * A duplicate PSN is not executed again, and a duplicate READ gets only what its key
	 * grants.
	 */
	request.psn = b.attr.rq_psn - 1 - random() % 0x7ffffe;
	if (request.opcode == OP_READ)
		request.address -= GRANTED;
	if (request.opcode == OP_WRITE_ONLY) {
		expect_refusal_of(&request, 0);
	} else {
		reconnect();
		forge(&request);
		CHECK(!overhear(&answer, 50));
	}
	CHECK(!memcmp(b.buffer, expected, BUFFER_SIZE));
	CHECK(counter(&b, "duplicate_request") > duplicates);
}

static void wrong_psns(void)
{
	with_each_operation(try_psns);
}

/* The READ's destination is the last bytes of the MR. */
static void wrong_responses(void)
{
	struct ibv_sge local = { .length = 101 };
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_RDMA_READ, .sg_list = &local, .num_sge = 1,
		.send_flags = IBV_SEND_SIGNALED,
	};
	static const uint32_t lengths[] = { 0, 100, 102, FORGER_MTU, 2 * FORGER_MTU, 101 };

	open_victim();
	local.addr = (uintptr_t)granted->addr + GRANTED - local.length;
	local.lkey = granted->lkey;
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		long long stale = counter(&b, "drop_stale_response");
		bool right = lengths[i] == local.length;
		struct packet packet;

		reconnect();
		post(&b, &wr);
		CHECK(overhear(&packet, patience_ms) && packet.opcode == OP_READ);
		packet.opcode = OP_RESPONSE_ONLY;
		packet.length = lengths[i];
		fill(packet.payload, packet.length);

		packet.psn++;
		forge(&packet);
		packet.psn--;
		forge(&packet);
		expect_completion(b.send_cq, right ? IBV_WC_SUCCESS : IBV_WC_BAD_RESP_ERR, 0);
		EQUAL(counter(&b, "drop_stale_response"), stale + 1);
		if (right)
			memcpy(expected + (local.addr - (uintptr_t)b.buffer), packet.payload, 101);
		CHECK(!memcmp(b.buffer, expected, BUFFER_SIZE));
	}
}

const struct test_case intruder_cases[] = {
	CASE(wrong_keys),
	CASE(wrong_ranges),
	CASE(wrong_lengths),
	CASE(wrong_psns),
	CASE(wrong_responses),
	{}
};
