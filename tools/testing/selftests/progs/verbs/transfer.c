// SPDX-License-Identifier: GPL-2.0
/* RC requests that succeed: the right bytes arrive, no others change, and completions say so. */
#include <string.h>
#include <sys/mman.h>

#include "lib/operation.h"

#define GUARD	64
#define SLOT	4000
#define SLOTS	(SLOT * QUEUE_DEPTH / 2)

static void transfer(const struct operation *op, uint32_t length, size_t at_a, size_t at_b)
{
	bool reads = op->opcode == IBV_WR_RDMA_READ;
	uint8_t *from = GUARD + (reads ? b.buffer + at_b : a.buffer + at_a);
	uint8_t *to = GUARD + (reads ? a.buffer + at_a : b.buffer + at_b);
	struct ibv_sge local = sge(&a, GUARD + at_a, length);
	struct ibv_send_wr wr = request(&a, op->opcode, &local);

	describe("(opcode %d, %u bytes, offsets %zu and %zu)", op->opcode, length, at_a, at_b);
	fill(from, length);
	memset(to - GUARD, UNTOUCHED, length + 2 * GUARD);
	if (op->arrives_as == IBV_WC_RECV)
		post_receive(&b, GUARD + at_b, length + GUARD, length);
	else if (op->arrives_as)
		post_receive_list(&b, NULL, 0, length);

	wr.wr.rdma.remote_addr += GUARD + at_b;
	post(&a, &wr);
	expect_done(op, length);
	CHECK(!memcmp(to, from, length));
	CHECK(is_untouched(to - GUARD, GUARD) && is_untouched(to + length, GUARD));
}

static void transfer_each_way(uint32_t length, size_t at_a, size_t at_b)
{
	for (size_t i = 0; i < DATA_OPERATIONS; i++)
		transfer(&operations[i], length, at_a, at_b);
}

/* The lengths produce Only, First, Middle and Last packets, and each pad count. */
static void every_opcode(void)
{
	static const uint32_t lengths[] = { 100, 101, 2050, 20003 };

	open_and_connect();
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		transfer_each_way(lengths[i], 0, 0);
}

static void lengths_around(enum ibv_mtu mtu)
{
	uint32_t packet = 128 << mtu;
	uint32_t edges[] = { 2, packet, 2 * packet, 65536 - packet, 65536 };

	open_ends();
	a.attr.path_mtu = mtu;
	b.attr.path_mtu = mtu;
	connect_ends();
	for (size_t i = 0; i < ARRAY_SIZE(edges); i++)
		for (uint32_t length = edges[i] - 1; length <= edges[i] + 1; length++)
			transfer_each_way(length, 0, 0);
	transfer_each_way(400001, 0, 0);
}

static void lengths_at_mtu_256(void)
{
	lengths_around(IBV_MTU_256);
}

static void lengths_at_mtu_1024(void)
{
	lengths_around(IBV_MTU_1024);
}

static void lengths_at_mtu_4096(void)
{
	lengths_around(IBV_MTU_4096);
}

static void odd_alignments(void)
{
	static const size_t offsets[] = { 1, 6, 4096 - GUARD - 1 };

	open_and_connect();
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		for (size_t j = 0; j < ARRAY_SIZE(offsets); j++)
			transfer_each_way(9001, offsets[i], offsets[j]);
}

static void regions_of_any_alignment(void)
{
	static const struct { size_t start, length; } regions[] = {
		{ 4095, 1 }, { 4095, 2 }, { 1, 4096 }, { 4097, 12289 },
	};

	open_and_connect();
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
		size_t start = 4096 + regions[i].start, length = regions[i].length;

		a.mr = register_memory(a.pd, a.buffer + start + 2, length, ALL_ACCESS);
		b.mr = register_memory(b.pd, b.buffer + start, length, ALL_ACCESS);
		for (size_t j = 0; j < DATA_OPERATIONS; j++)
			if (operations[j].arrives_as != IBV_WC_RECV)
				transfer(&operations[j], length, start + 2 - GUARD, start - GUARD);
	}
}

/* With no bytes to move, neither key nor address is checked. */
static void zero_length(void)
{
	open_and_connect();
	transfer_each_way(0, 0, 0);
	for (size_t i = 0; i < DATA_OPERATIONS; i++) {
		struct ibv_send_wr wr = request(&a, operations[i].opcode, NULL);

		describe("(opcode %d, no SGE)", wr.opcode);
		wr.wr.rdma.remote_addr = 0;
		wr.wr.rdma.rkey = 0;
		if (operations[i].arrives_as)
			post_receive_list(&b, NULL, 0, 0);
		post(&a, &wr);
		expect_done(&operations[i], 0);
	}
}

/* Lays the SGEs out backwards in the buffer, with gaps. Returns their total length. */
static uint32_t scatter(struct end *end, struct ibv_sge *list, const uint32_t *lengths)
{
	uint32_t total = 0;

	for (int i = 0; i < MAX_SGE; i++) {
		total += lengths[i];
		list[i] = sge(end, BUFFER_SIZE - total - 7 * i, lengths[i]);
	}
	return total;
}

static bool pieces_equal(const struct ibv_sge *list, const uint8_t *flat)
{
	for (int i = 0; i < MAX_SGE; flat += list[i++].length)
		if (memcmp((void *)list[i].addr, flat, list[i].length))
			return false;
	return true;
}

static void several_sges(void)
{
	static const uint32_t lengths[MAX_SGE] = { 1, 1023, 1024, 0, 5000, 3, 70001, 17 };
	struct ibv_sge list[MAX_SGE];
	uint32_t total;

	open_and_connect();
	total = scatter(&a, list, lengths);
	for (size_t i = 0; i < DATA_OPERATIONS; i++) {
		struct ibv_send_wr wr = request(&a, operations[i].opcode, list);

		describe("(opcode %d)", wr.opcode);
		fill(a.buffer + BUFFER_SIZE - 2 * total, 2 * total);
		fill(b.buffer, total);
		if (operations[i].arrives_as)
			post_receive(&b, 0, total, total);
		wr.num_sge = MAX_SGE;
		post(&a, &wr);
		expect_done(&operations[i], total);
		CHECK(pieces_equal(list, b.buffer));
	}

	describe("(the receive)");
	scatter(&b, list, lengths);
	fill(a.buffer, total);
	post_receive_list(&b, list, MAX_SGE, total);
	post_simple(&a, IBV_WR_SEND, total, 0);
	expect_done(&operations[0], total);
	CHECK(pieces_equal(list, a.buffer));
	for (int i = 0; i < MAX_SGE; i++)
		CHECK(is_untouched((uint8_t *)list[i].addr - 7, 7));
}

/* Inline data needs no key, and its buffer can be reused as soon as the post returns. */
static void inline_data(void)
{
	uint8_t data[MAX_INLINE], sent[MAX_INLINE];
	struct ibv_sge list[] = { { (uintptr_t)data, 5 }, { (uintptr_t)data + 5, MAX_INLINE - 5 } };

	open_and_connect();
	for (size_t i = 0; operations[i].opcode != IBV_WR_RDMA_READ; i++) {
		struct ibv_send_wr wr = request(&a, operations[i].opcode, list);

		describe("(opcode %d)", wr.opcode);
		fill(sent, sizeof(sent));
		memcpy(data, sent, sizeof(data));
		wr.num_sge = ARRAY_SIZE(list);
		wr.send_flags |= IBV_SEND_INLINE;
		post(&a, &wr);
		fill(data, sizeof(data));
		/* Post the receive late, so that the data that arrives is a retransmission. */
		if (operations[i].arrives_as) {
			expect_no_completion(a.send_cq);
			post_receive(&b, 0, MAX_INLINE, MAX_INLINE);
		}
		expect_done(&operations[i], MAX_INLINE);
		CHECK(!memcmp(b.buffer, sent, sizeof(sent)));
	}
}

/* The WRITE sends back the last bytes that the READ brings. */
static void fence_waits_for_read(void)
{
	const uint32_t length = 400000, tail = 1000;
	struct ibv_send_wr read, write;
	struct ibv_sge whole, end;

	open_and_connect();
	fill(b.buffer, length);
	whole = sge(&a, 0, length);
	end = sge(&a, length - tail, tail);
	read = request(&a, IBV_WR_RDMA_READ, &whole);
	write = request(&a, IBV_WR_RDMA_WRITE, &end);
	write.wr_id = 1;
	write.wr.rdma.remote_addr += length;
	write.send_flags |= IBV_SEND_FENCE;
	read.next = &write;
	post(&a, &read);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 1);
	CHECK(!memcmp(b.buffer + length, b.buffer + length - tail, tail));
}

/* Each slot is written and at once read back, with more READs than may be outstanding. */
static void write_and_read_back(struct end *end, size_t base)
{
	fill(end->buffer + base, SLOTS);
	for (int i = 0; i < QUEUE_DEPTH; i++) {
		size_t offset = base + i / 2 * SLOT;
		struct ibv_sge local = sge(end, offset + i % 2 * SLOTS, SLOT);
		struct ibv_send_wr wr;

		wr = request(end, i % 2 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, &local);
		wr.wr_id = i;
		wr.wr.rdma.remote_addr += offset;
		post(end, &wr);
	}
}

static void expect_read_back(struct end *end, size_t base)
{
	for (int i = 0; i < QUEUE_DEPTH; i++)
		expect_completion(end->send_cq, IBV_WC_SUCCESS, i);
	CHECK(!memcmp(end->buffer + base, end->buffer + base + SLOTS, SLOTS));
}

static void full_queues_both_ways(void)
{
	open_and_connect();
	for (int round = 0; round < 4; round++) {
		write_and_read_back(&a, 0);
		write_and_read_back(&b, BUFFER_SIZE / 2);
		expect_read_back(&a, 0);
		expect_read_back(&b, BUFFER_SIZE / 2);
	}
}

static void psn_wraps(void)
{
	open_ends();
	a.attr.sq_psn = 0xfffffd;
	b.attr.rq_psn = 0xfffffd;
	for (size_t i = 0; i < DATA_OPERATIONS; i++) {
		connect_ends();
		transfer(&operations[i], 10000, 0, 0);
		transfer_each_way(1, 0, 0);
	}
}

static void rnr_waits_for_receive(void)
{
	open_and_connect();
	fill(a.buffer, 5000);
	post_simple(&a, IBV_WR_SEND, 5000, 1);
	post_simple(&a, IBV_WR_RDMA_WRITE_WITH_IMM, 3000, 2);
	for (int id = 1; id <= 2; id++) {
		expect_no_completion(a.send_cq);
		post_receive(&b, 8192, 5000, id);
		expect_completion(a.send_cq, IBV_WC_SUCCESS, id);
		expect_completion(b.recv_cq, IBV_WC_SUCCESS, id);
	}
	CHECK(!memcmp(b.buffer + 8192, a.buffer, 5000));
	CHECK(!memcmp(b.buffer, a.buffer, 3000));
}

static void first_packet_in_rtr_is_an_event(void)
{
	open_ends();
	create_qps();
	bring_up(&a);
	move_to(&b, IBV_QPS_INIT);
	move_to(&b, IBV_QPS_RTR);
	transfer_each_way(100, 0, 0);
	CHECK(expect_event(&b, IBV_EVENT_COMM_EST).element.qp == b.qp);
	expect_no_event(&b);
}

static void one_mebibyte(void)
{
	const size_t size = 1 << 20;
	uint8_t *memory = map_memory(2 * size, MAP_PRIVATE, -1);

	open_and_connect();
	exercise(WRITE, place_in(register_memory(a.pd, memory, size, ALL_ACCESS), 0),
		 place_in(register_memory(b.pd, memory + size, size, ALL_ACCESS), 0), size);
}

const struct test_case transfer_cases[] = {
	CASE(one_mebibyte),
	CASE(every_opcode),
	CASE(lengths_at_mtu_256),
	CASE(lengths_at_mtu_1024),
	CASE(lengths_at_mtu_4096),
	CASE(odd_alignments),
	CASE(regions_of_any_alignment),
	CASE(zero_length),
	CASE(several_sges),
	CASE(inline_data),
	CASE(fence_waits_for_read),
	CASE(full_queues_both_ways),
	CASE(psn_wraps),
	CASE(rnr_waits_for_receive),
	CASE(first_packet_in_rtr_is_an_event),
	{}
};
