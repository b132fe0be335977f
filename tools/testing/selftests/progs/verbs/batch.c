// SPDX-License-Identifier: GPL-2.0
/*
 * Many small requests, which share bursts and may be sent by another CPU. It needs two
 * RoCEv2 devices with bursts on.
 */
#include <arpa/inet.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/end.h"

#define LENGTH	52
#define COUNT	QUEUE_DEPTH
#define BAD	5
#define ROUNDS	30
#define READS	16

static struct ibv_sge sges[COUNT];
static struct ibv_send_wr wrs[COUNT];

/* Request i carries slot i of fresh data, and a WRITE goes to the same slot. */
static void prepare(enum ibv_wr_opcode opcode, bool linked)
{
	fill(a.buffer, COUNT * LENGTH);
	for (int i = 0; i < COUNT; i++) {
		sges[i] = sge(&a, i * LENGTH, LENGTH);
		wrs[i] = request(&a, opcode, &sges[i]);
		wrs[i].wr_id = i;
		wrs[i].imm_data = htonl(i);
		wrs[i].wr.rdma.remote_addr += i * LENGTH;
		wrs[i].next = linked && i + 1 < COUNT ? &wrs[i + 1] : NULL;
	}
}

/* Connects and sends one request, since a QP learns from its first burst whether it can batch. */
static void begin_with_reads(int max_rd_atomic, int max_dest_rd_atomic)
{
	open_ends();
	a.attr.max_rd_atomic = max_rd_atomic;
	b.attr.max_dest_rd_atomic = max_dest_rd_atomic;
	connect_ends();
	post_simple(&a, IBV_WR_RDMA_WRITE, 0, 0);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
}

static void begin(void)
{
	begin_with_reads(READS, READS);
}

static void post_receives(int from, int to)
{
	for (int i = from; i < to; i++)
		post_receive(&b, i * LENGTH, LENGTH, i);
}

static void expect_sent(int from, int to, enum ibv_wc_status status)
{
	for (int i = from; i < to; i++)
		expect_completion(a.send_cq, status, i);
}

static void expect_received(int from, int to)
{
	for (int i = from; i < to; i++) {
		struct ibv_wc wc = expect_completion(b.recv_cq, IBV_WC_SUCCESS, i);

		EQUAL(wc.byte_len, LENGTH);
		EQUAL(ntohl(wc.imm_data), i);
		CHECK(!memcmp(b.buffer + i * LENGTH, a.buffer + i * LENGTH, LENGTH));
	}
}

static void list_takes_few_bursts(void)
{
	long long before;

	begin();
	before = counter(&a, "tx_bursts");
	prepare(IBV_WR_RDMA_WRITE_WITH_IMM, true);
	post_receives(0, COUNT);
	/* The ACK of this WRITE carries the end-to-end credits for the receives just posted. */
	post_simple(&a, IBV_WR_RDMA_WRITE, 0, 0);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);

	post(&a, wrs);
	expect_sent(0, COUNT, IBV_WC_SUCCESS);
	expect_received(0, COUNT);
	CHECK(counter(&a, "tx_bursts") - before < COUNT / 2);
}

static void read_all(void)
{
	prepare(IBV_WR_RDMA_READ, true);
	fill(b.buffer, COUNT * LENGTH);
	post(&a, wrs);
	expect_sent(0, COUNT, IBV_WC_SUCCESS);
	CHECK(!memcmp(a.buffer, b.buffer, COUNT * LENGTH));
}

static void reads_take_few_bursts_each_way(void)
{
	long long requests, replies;

	begin();
	/* Each device sends lone packets until its first data has drawn the answer to a trial. */
	read_all();
	requests = counter(&a, "tx_bursts");
	replies = counter(&b, "tx_bursts");
	read_all();
	CHECK(counter(&a, "tx_bursts") - requests < COUNT / 2);
	CHECK(counter(&b, "tx_bursts") - replies < COUNT / 2);
}

/* A responder whose link has room answers each READ in time, however few resources it has. */
static void replies_do_not_gather_past_their_resources(void)
{
	begin_with_reads(READS, 1);
	read_all();
}

static void atomics_each_get_their_own_result(void)
{
	uint64_t *results, *word;

	begin();
	results = (uint64_t *)a.buffer;
	word = (uint64_t *)b.buffer;
	prepare(IBV_WR_ATOMIC_FETCH_AND_ADD, true);
	*word = 0;
	for (int i = 0; i < COUNT; i++) {
		sges[i] = sge(&a, i * sizeof(*word), sizeof(*word));
		wrs[i].wr.atomic.remote_addr = (uintptr_t)word;
		wrs[i].wr.atomic.rkey = b.mr->rkey;
		wrs[i].wr.atomic.compare_add = i + 1;
	}
	post(&a, wrs);
	expect_sent(0, COUNT, IBV_WC_SUCCESS);
	for (int i = 0; i < COUNT; i++)
		EQUAL(results[i], i * (i + 1) / 2);
}

/* The packets of one GSO skb have one size, so the link must split this batch. */
static void lengths_may_differ(void)
{
	begin();
	prepare(IBV_WR_RDMA_WRITE, true);
	for (int i = 0; i < COUNT; i++)
		sges[i].length -= i % 7 < 3 ? 0 : i * 5 % 23;
	post(&a, wrs);
	expect_sent(0, COUNT, IBV_WC_SUCCESS);

	for (int i = 0; i < COUNT; i++) {
		uint32_t length = sges[i].length;

		describe("request %d", i);
		CHECK(!memcmp(b.buffer + i * LENGTH, a.buffer + i * LENGTH, length));
		CHECK(is_untouched(b.buffer + i * LENGTH + length, LENGTH - length));
	}
}

static void posts_that_never_wait_keep_their_order(void)
{
	begin();
	for (int round = 0; round < ROUNDS; round++) {
		describe("round %d", round);
		prepare(round % 2 ? IBV_WR_SEND_WITH_IMM : IBV_WR_RDMA_WRITE_WITH_IMM, false);
		post_receives(0, COUNT);
		for (int i = 0; i < COUNT; i++)
			post(&a, &wrs[i]);
		expect_sent(0, COUNT, IBV_WC_SUCCESS);
		expect_received(0, COUNT);
	}
}

static void receives_run_out_midway(void)
{
	begin();
	prepare(IBV_WR_SEND_WITH_IMM, true);
	post_receives(0, BAD);
	post(&a, wrs);
	expect_sent(0, BAD, IBV_WC_SUCCESS);
	expect_received(0, BAD);
	expect_no_completion(a.send_cq);

	post_receives(BAD, COUNT);
	expect_sent(BAD, COUNT, IBV_WC_SUCCESS);
	expect_received(BAD, COUNT);
}

static void expect_stop(enum ibv_wc_status status)
{
	expect_sent(0, BAD, IBV_WC_SUCCESS);
	expect_completion(a.send_cq, status, BAD);
	expect_sent(BAD + 1, COUNT, IBV_WC_WR_FLUSH_ERR);
	CHECK(!memcmp(b.buffer, a.buffer, BAD * LENGTH));
	CHECK(is_untouched(b.buffer + BAD * LENGTH, BUFFER_SIZE - BAD * LENGTH));
}

static void bad_remote_key_stops_it_there(void)
{
	begin();
	prepare(IBV_WR_RDMA_WRITE, true);
	wrs[BAD].wr.rdma.rkey ^= 1;
	post(&a, wrs);
	expect_stop(IBV_WC_REM_ACCESS_ERR);
}

static void bad_local_key_stops_it_there(void)
{
	begin();
	prepare(IBV_WR_RDMA_WRITE, true);
	sges[BAD].lkey ^= 1;
	post(&a, wrs);
	expect_stop(IBV_WC_LOC_PROT_ERR);
}

/* Each request reads its own ODP page, which is not yet faulted in. One page is unmapped. */
static void unmapped_page_stops_it_there(void)
{
	uint8_t *pages = map_memory(COUNT * PAGE, MAP_PRIVATE, -1);
	struct ibv_mr *mr;

	begin();
	mr = register_memory(a.pd, pages, COUNT * PAGE, IBV_ACCESS_ON_DEMAND);
	prepare(IBV_WR_RDMA_WRITE, true);
	for (int i = 0; i < COUNT; i++) {
		memcpy(pages + i * PAGE, a.buffer + i * LENGTH, LENGTH);
		sges[i] = (struct ibv_sge){ (uintptr_t)pages + i * PAGE, LENGTH, mr->lkey };
	}
	EQUAL(munmap(pages + BAD * PAGE, PAGE), 0);
	post(&a, wrs);
	expect_stop(IBV_WC_LOC_PROT_ERR);
}

/* The responder's pager finds out only later that the page of one READ is unmapped. */
static void unmapped_page_stops_reads_there(void)
{
	uint8_t *pages = map_memory(COUNT * PAGE, MAP_PRIVATE, -1);
	struct ibv_mr *mr;

	begin();
	mr = register_memory(b.pd, pages, COUNT * PAGE,
			     IBV_ACCESS_ON_DEMAND | IBV_ACCESS_REMOTE_READ);
	prepare(IBV_WR_RDMA_READ, true);
	fill(pages, COUNT * PAGE);
	for (int i = 0; i < COUNT; i++) {
		wrs[i].wr.rdma.remote_addr = (uintptr_t)pages + i * PAGE;
		wrs[i].wr.rdma.rkey = mr->rkey;
	}
	EQUAL(munmap(pages + BAD * PAGE, PAGE), 0);
	post(&a, wrs);
	expect_sent(0, BAD, IBV_WC_SUCCESS);
	expect_completion(a.send_cq, IBV_WC_REM_ACCESS_ERR, BAD);
	for (int i = 0; i < BAD; i++)
		CHECK(!memcmp(a.buffer + i * LENGTH, pages + i * PAGE, LENGTH));
}

/*
 * Requests posted just before their QP is reset or destroyed must still be sent. They fit in any
 * cwnd, but are numerous enough that the driver hands their sending to another CPU.
 */
static void posts_leave_before_their_qp_ends(void)
{
	open_ends();
	for (int round = 0; round < ROUNDS; round++) {
		describe("round %d", round);
		connect_ends();
		prepare(IBV_WR_RDMA_WRITE, false);
		for (int i = 0; i < COUNT / 4; i++) {
			wrs[i].send_flags = 0;
			post(&a, &wrs[i]);
		}
		if (round % 2)
			move_to(&a, IBV_QPS_RESET);
		EQUAL(ibv_destroy_qp(a.qp), 0);
		CHECK(becomes_equal(b.buffer, a.buffer, COUNT / 4 * LENGTH));
		EQUAL(ibv_destroy_qp(b.qp), 0);
	}
}

const struct test_case batch_cases[] = {
	CASE(list_takes_few_bursts),
	CASE(reads_take_few_bursts_each_way),
	CASE(replies_do_not_gather_past_their_resources),
	CASE(atomics_each_get_their_own_result),
	CASE(lengths_may_differ),
	CASE(posts_that_never_wait_keep_their_order),
	CASE(receives_run_out_midway),
	CASE(bad_remote_key_stops_it_there),
	CASE(bad_local_key_stops_it_there),
	CASE(unmapped_page_stops_it_there),
	CASE(unmapped_page_stops_reads_there),
	CASE(posts_leave_before_their_qp_ends),
	{}
};
