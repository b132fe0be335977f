// SPDX-License-Identifier: GPL-2.0
/* Compare-and-swap, fetch-and-add and ATOMIC WRITE. */
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/operation.h"

#define DEVICE_ADDS	2048

static void each_changes_one_word(void)
{
	open_for_every_operation();
	EQUAL(limits().atomic_cap, IBV_ATOMIC_GLOB);
	for (int operation = COMPARE_SWAP; operation <= ATOMIC_WRITE; operation++)
		exercise(operation, place_in(a.mr, 8), place_in(b.mr, PAGE - 8), 8);
	CHECK(is_untouched(a.buffer, 8) && is_untouched(a.buffer + 16, 8));
	CHECK(is_untouched(b.buffer, PAGE - 8) && is_untouched(b.buffer + PAGE, 8));
}

static void unequal_word_is_not_swapped(void)
{
	open_and_connect();
	for (int bit = 0; bit < 64; bit += 63) {
		uint64_t value = COMPARED ^ 1ULL << bit;

		*(uint64_t *)b.buffer = value;
		post_request(COMPARE_SWAP, place_in(a.mr, 0), place_in(b.mr, 0), 8);
		expect_done(&operations[COMPARE_SWAP], 8);
		EQUAL(*(uint64_t *)a.buffer, value);
		EQUAL(*(uint64_t *)b.buffer, value);
	}
}

struct contest {
	atomic_ullong word;
	atomic_bool stop;
	uint64_t cpu_adds;
};

/* The adder is a process, because User Mode Linux runs only one thread of a process at a time. */
static pid_t add_on_the_cpu(struct contest *contest)
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (; !contest->stop; contest->cpu_adds++)
		atomic_fetch_add(&contest->word, 1);
	_exit(0);
}

/* The device and a CPU add to the same word. A lost update would be missing from the sum. */
static void atomic_against_the_cpu(void)
{
	struct contest *contest = (void *)map_memory(PAGE, MAP_SHARED, -1);
	pid_t adder = add_on_the_cpu(memset(contest, 0, sizeof(*contest)));
	int interleaved = 0, adds = 0;
	uint64_t previous = 0;
	struct ibv_mr *mr;

	open_and_connect();
	mr = register_memory(b.pd, contest, PAGE,
			     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
	for (; adds < DEVICE_ADDS || interleaved < DEVICE_ADDS / 2; adds += QUEUE_DEPTH) {
		CHECK(adds < 100 * DEVICE_ADDS);
		for (int i = 0; i < QUEUE_DEPTH; i++)
			post_request(FETCH_ADD, place_in(a.mr, 8 * i), place_in(mr, 0), 8);
		for (int i = 0; i < QUEUE_DEPTH; i++) {
			expect_done(&operations[FETCH_ADD], 8);
			interleaved += ((uint64_t *)a.buffer)[i] != previous + OPERAND;
			previous = ((uint64_t *)a.buffer)[i];
		}
	}
	contest->stop = true;
	EQUAL(waitpid(adder, NULL, 0), adder);
	EQUAL(contest->word, adds * OPERAND + contest->cpu_adds);
}

/* A program that polls on the word may then read what was written before it. */
static void atomic_write_follows_earlier_writes(void)
{
	const uint32_t length = 100000;

	open_for_every_operation();
	for (int round = 0; round < 4; round++) {
		fill(a.buffer, length + 8);
		post_request(WRITE, place_in(a.mr, 0), place_in(b.mr, 0), length);
		post_request(ATOMIC_WRITE, place_in(a.mr, length), place_in(b.mr, length), 8);
		CHECK(becomes_equal(b.buffer + length, a.buffer + length, 8));
		CHECK(!memcmp(b.buffer, a.buffer, length));
		expect_done(&operations[WRITE], length);
		expect_done(&operations[ATOMIC_WRITE], 8);
	}
}

static void expect_refusals(int first, int last, struct place remote, enum ibv_wc_status status)
{
	for (int operation = first; operation <= last; operation++) {
		connect_ends();
		expect_refusal(operation, remote, 8, status);
	}
}

static struct place region_without(int right)
{
	return place_in(register_memory(b.pd, b.buffer, PAGE, ALL_ACCESS & ~right), 0);
}

static void region_must_allow_it(void)
{
	open_for_every_operation();
	expect_refusals(COMPARE_SWAP, FETCH_ADD, region_without(IBV_ACCESS_REMOTE_ATOMIC),
			IBV_WC_REM_ACCESS_ERR);
	expect_refusals(ATOMIC_WRITE, ATOMIC_WRITE, region_without(IBV_ACCESS_REMOTE_WRITE),
			IBV_WC_REM_ACCESS_ERR);
	expect_refusals(COMPARE_SWAP, ATOMIC_WRITE,
			place_in(register_memory(b.pd, b.buffer, 15, ALL_ACCESS), 8),
			IBV_WC_REM_ACCESS_ERR);
}

static void qp_must_allow_it(void)
{
	open_for_every_operation();
	b.attr.qp_access_flags = REMOTE_ACCESS & ~IBV_ACCESS_REMOTE_ATOMIC;
	expect_refusals(COMPARE_SWAP, FETCH_ADD, place_in(b.mr, 0), IBV_WC_REM_INV_REQ_ERR);
	b.attr.qp_access_flags = REMOTE_ACCESS & ~IBV_ACCESS_REMOTE_WRITE;
	expect_refusals(ATOMIC_WRITE, ATOMIC_WRITE, place_in(b.mr, 0), IBV_WC_REM_INV_REQ_ERR);
}

/* Uses the extended API, since ibv_post_send() would itself refuse an unaligned atomic. */
static void word_must_be_aligned(void)
{
	struct ibv_qp_ex *qp;

	open_for_every_operation();
	expect_refusal(ATOMIC_WRITE, place_in(b.mr, 4), 8, IBV_WC_REM_INV_REQ_ERR);

	a.send_ops = IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
	connect_ends();
	qp = start_requests(&a);
	ibv_wr_atomic_fetch_add(qp, b.mr->rkey, (uintptr_t)b.buffer + 4, 1);
	ibv_wr_set_sge(qp, a.mr->lkey, (uintptr_t)a.buffer, 8);
	EQUAL(ibv_wr_complete(qp), 0);
	expect_nak(IBV_WC_REM_INV_REQ_ERR);
	CHECK(is_untouched(b.buffer, 16));
}

static void result_needs_eight_writable_bytes(void)
{
	struct ibv_send_wr wr;
	struct ibv_sge local;

	open_and_connect();
	local = sge(&a, 0, 9);
	wr = request(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, &local);
	wr.wr.atomic.rkey = b.mr->rkey;
	post(&a, &wr);
	expect_completion(a.send_cq, IBV_WC_LOC_LEN_ERR, 0);
	CHECK(is_untouched(b.buffer, 8));

	connect_ends();
	fill(b.buffer, 8);
	post_request(FETCH_ADD, place_in(register_memory(a.pd, a.buffer, 8, 0), 0),
		     place_in(b.mr, 0), 8);
	expect_completion(a.send_cq, IBV_WC_LOC_PROT_ERR, 0);
	CHECK(is_untouched(a.buffer, 9));
}

const struct test_case atomic_cases[] = {
	CASE(each_changes_one_word),
	CASE(unequal_word_is_not_swapped),
	CASE(atomic_against_the_cpu),
	CASE(atomic_write_follows_earlier_writes),
	CASE(region_must_allow_it),
	CASE(qp_must_allow_it),
	CASE(word_must_be_aligned),
	CASE(result_needs_eight_writable_bytes),
	{}
};
