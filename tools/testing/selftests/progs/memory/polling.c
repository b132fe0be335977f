// SPDX-License-Identifier: GPL-2.0
/* What a thread sees that polls memory on another CPU, while messages arrive. Needs two CPUs. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "lib/end.h"

#define MESSAGES	1000
#define ONES		PAGE	/* offset of a page of ones, after a page of zeroes */
#define WORD		(2 * PAGE)

static pthread_t other;
static atomic_bool stop;
static atomic_uint faults, seen;

/* The memory that the second thread polls or changes. */
static uint8_t *watched;
static uint32_t watched_length, polled_length;

/* Second registrations of the two buffers, so that the SGEs of one word have different keys. */
static uint32_t other_key_of_a, other_key_of_b;

static uint32_t register_again(struct end *end)
{
	return register_memory(end->pd, end->buffer, BUFFER_SIZE, IBV_ACCESS_LOCAL_WRITE)->lkey;
}

static void open_with_two_keys(void)
{
	open_and_connect();
	other_key_of_a = register_again(&a);
	other_key_of_b = register_again(&b);
}

static void run_on(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	EQUAL(sched_setaffinity(0, sizeof(set), &set), 0);
}

static void start_other(void *(*work)(void *))
{
	stop = false;
	run_on(1);
	EQUAL(pthread_create(&other, NULL, work, NULL), 0);
	run_on(0);
}

static void stop_other(void)
{
	stop = true;
	EQUAL(pthread_join(other, NULL), 0);
	EQUAL(faults, 0);
}

static uint64_t load(const void *word, uint32_t length)
{
	switch (length) {
	case 8:
		return __atomic_load_n((uint64_t *)word, __ATOMIC_ACQUIRE);
	case 4:
		return __atomic_load_n((uint32_t *)word, __ATOMIC_ACQUIRE);
	case 2:
		return __atomic_load_n((uint16_t *)word, __ATOMIC_ACQUIRE);
	default:
		return __atomic_load_n((uint8_t *)word, __ATOMIC_ACQUIRE);
	}
}

static uint64_t repeated(uint8_t byte, uint32_t length)
{
	return byte * 0x0101010101010101ULL >> (64 - 8 * length);
}

static bool is_torn(const void *word)
{
	uint64_t value = load(word, watched_length);

	return value != repeated(value, watched_length);
}

static void *look_for_torn_words(void *unused)
{
	while (!stop)
		faults += is_torn(watched);
	return unused;
}

static void *flip_the_word(void *unused)
{
	for (uint64_t value = 0; !stop; value = ~value) {
		if (watched_length == 8)
			__atomic_store_n((uint64_t *)watched, value, __ATOMIC_RELAXED);
		else if (watched_length == 4)
			__atomic_store_n((uint32_t *)watched, value, __ATOMIC_RELAXED);
		else
			__atomic_store_n((uint16_t *)watched, value, __ATOMIC_RELAXED);
	}
	return unused;
}

/* Transfers data between a's buffer, split into @pieces SGEs, and b's buffer. */
static void move(enum ibv_wr_opcode opcode, uint32_t local, uint32_t remote, uint32_t length,
		 int pieces)
{
	uint32_t cut = pieces > 1 ? length - 1 : length;
	struct ibv_sge list[] = { sge(&a, local, cut), sge(&a, local + cut, 1) };
	struct ibv_send_wr wr = request(&a, opcode, list);
	struct ibv_wc wc;

	list[1].lkey = other_key_of_a;
	wr.num_sge = pieces;
	wr.wr.rdma.remote_addr += remote;
	post(&a, &wr);
	while (!ibv_poll_cq(a.send_cq, 1, &wc))
		;
	EQUAL(wc.status, IBV_WC_SUCCESS);
}

static void with_each_word(void (*check)(bool reads, int pieces))
{
	open_with_two_keys();
	for (struct end *end = &a; end; end = end == &a ? &b : NULL) {
		memset(end->buffer, 0, 3 * PAGE);
		memset(end->buffer + ONES, 0xff, PAGE);
	}

	for (watched_length = 2; watched_length <= 8; watched_length *= 2) {
		for (int kind = 0; kind < 4; kind++) {
			describe("(%u bytes, kind %d)", watched_length, kind);
			check(kind % 2, 1 + kind / 2);
		}
	}
}

static void watch_the_destination(bool reads, int pieces)
{
	watched = (reads ? a.buffer : b.buffer) + WORD;
	start_other(look_for_torn_words);
	for (int i = 0; i < MESSAGES; i++) {
		if (reads)
			move(IBV_WR_RDMA_READ, WORD, i % 2 ? 0 : ONES, watched_length, pieces);
		else
			move(IBV_WR_RDMA_WRITE, i % 2 ? 0 : ONES, WORD, watched_length, pieces);
	}
	stop_other();
}

static void word_is_stored_at_once(void)
{
	with_each_word(watch_the_destination);
}

static void change_the_source(bool reads, int pieces)
{
	enum ibv_wr_opcode opcode = reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE;

	/*
	 * Clear the word first. A run with a shorter word may have left it half set, which would
	 * look torn until the other thread starts.
	 */
	watched = memset((reads ? b.buffer : a.buffer) + WORD, 0, watched_length);
	start_other(flip_the_word);
	for (int i = 0; i < MESSAGES; i++) {
		move(opcode, WORD, WORD, watched_length, pieces);
		CHECK(!is_torn((reads ? a.buffer : b.buffer) + WORD));
	}
	stop_other();
}

static void word_is_loaded_at_once(void)
{
	with_each_word(change_the_source);
}

/*
 * Every byte of a message holds the message's number. This thread polls the last bytes, which must
 * be stored last, and then checks all the others.
 */
static void *poll_the_end(void *unused)
{
	const uint8_t *end = watched + watched_length - polled_length;

	while (!stop) {
		uint8_t number = seen + 1;
		uint64_t value = load(end, polled_length);

		if (value == repeated(seen, polled_length))
			continue;

		faults += value != repeated(number, polled_length);
		for (uint32_t i = watched_length; i--;)
			faults += load(watched + i, 1) != number;
		seen++;
	}
	return unused;
}

static void post_receive_in_two(uint32_t offset)
{
	struct ibv_sge list[] = {
		sge(&b, offset, watched_length - 3), sge(&b, offset + watched_length - 3, 3),
	};

	list[1].lkey = other_key_of_b;
	post_receive_list(&b, list, ARRAY_SIZE(list), 0);
}

static void watch_the_end(enum ibv_wr_opcode opcode, uint32_t offset)
{
	watched = memset(b.buffer + offset, 0, watched_length);
	seen = 0;
	start_other(poll_the_end);
	for (unsigned int number = 1; number <= MESSAGES / 4; number++) {
		memset(a.buffer, number, watched_length);
		if (opcode == IBV_WR_SEND)
			post_receive_in_two(offset);
		move(opcode, 0, offset, watched_length, 1 + number % 2);
		if (opcode == IBV_WR_SEND)
			expect_completion(b.recv_cq, IBV_WC_SUCCESS, 0);
		while (seen < number)
			;
		EQUAL(faults, 0);
	}
	stop_other();
}

static void end_of_a_message_comes_last(void)
{
	/*
	 * Each row is an offset, a message length, and how many final bytes are polled. In the
	 * third row, the polled word straddles two packets.
	 */
	static const uint32_t rows[][3] = {
		{ 64, 256, 8 }, { 3, 300, 1 }, { 4, 1028, 8 }, { 0, 20004, 4 },
	};

	open_with_two_keys();
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		watched_length = rows[i][1];
		polled_length = rows[i][2];
		describe("(%u bytes at %u)", watched_length, rows[i][0]);
		watch_the_end(IBV_WR_RDMA_WRITE, rows[i][0]);
		watch_the_end(IBV_WR_SEND, rows[i][0]);
	}
}

const struct test_case polling_cases[] = {
	CASE(word_is_stored_at_once),
	CASE(word_is_loaded_at_once),
	CASE(end_of_a_message_comes_last),
	{}
};
