// SPDX-License-Identifier: GPL-2.0
/* Page faults that last as long as a case wants. They need userfaultfd, and therefore root. */
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <linux/userfaultfd.h>

#include "lib/operation.h"

#define LENGTH	(16 * PAGE)
#define NOBODY	65534

static struct ibv_mr *whole;
static int faults;

static struct place untouched_memory(void)
{
	return place_in(whole, (uintptr_t)map_memory(LENGTH, MAP_PRIVATE, -1));
}

static struct place absent_memory(void)
{
	struct place absent = untouched_memory();
	struct uffdio_register range = { { absent.address, LENGTH }, UFFDIO_REGISTER_MODE_MISSING };

	EQUAL(ioctl(faults, UFFDIO_REGISTER, &range), 0);
	return absent;
}

/* Posts a request that stalls on a missing page at @end, and returns that memory. */
static struct place stall(int operation, struct end *end)
{
	struct place absent;

	describe("(opcode %d, at %s)", operations[operation].opcode, end == &a ? "a" : "b");
	whole = register_memory(end->pd, NULL, SIZE_MAX, ALL_ACCESS | IBV_ACCESS_ON_DEMAND);
	faults = syscall(SYS_userfaultfd, O_NONBLOCK);
	EQUAL(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }), 0);
	absent = absent_memory();

	connect_ends();
	fill(a.buffer, LENGTH);
	fill(b.buffer, LENGTH);
	post_request(operation, end == &a ? absent : place_in(a.mr, 0),
		     end == &b ? absent : place_in(b.mr, 0), LENGTH);
	CHECK(becomes_readable(faults, patience_ms));
	return absent;
}

/* Checks that, during a stall, another QP works and takes its own faults in the same MR. */
static void expect_others_to_work(struct end *end)
{
	connect_ends();
	exercise_each(ATOMIC_WRITE, end == &a ? untouched_memory() : place_in(a.mr, LENGTH),
		      end == &b ? untouched_memory() : place_in(b.mr, LENGTH), LENGTH);
	expect_no_completion(a.send_cq);
}

static void stall_and_resume(int operation, struct end *end)
{
	static uint8_t content[LENGTH];
	struct place absent = stall(operation, end);
	struct uffdio_copy copy = { absent.address, (uintptr_t)content, LENGTH };
	struct ibv_qp *stalled = a.qp;

	expect_others_to_work(end);
	fill(content, LENGTH);
	EQUAL(ioctl(faults, UFFDIO_COPY, &copy), 0);
	a.qp = stalled;
	expect_done(&operations[operation], LENGTH);
	CHECK(!memcmp(absent.bytes, end == &a ? b.buffer : a.buffer, LENGTH));
}

static void only_its_own_qp(void)
{
	open_ends();
	stall_and_resume(WRITE, &a);
	stall_and_resume(WRITE, &b);
	stall_and_resume(READ, &a);
	stall_and_resume(READ, &b);
}

/* The page fault lasts several times as long as the READ's ACK timeouts and retries together. */
static void read_outlasts_its_timeout(void)
{
	static const uint8_t content[LENGTH];
	struct uffdio_copy copy = { .src = (uintptr_t)content, .len = LENGTH };

	open_ends();
	a.attr.timeout = 14;
	copy.dst = stall(READ, &b).address;
	sleep(2);
	EQUAL(ioctl(faults, UFFDIO_COPY, &copy), 0);
	expect_done(&operations[READ], LENGTH);
}

static void read_whose_fault_never_ends_runs_out_of_rnr_retries(void)
{
	open_ends();
	a.attr.timeout = 14;
	a.attr.rnr_retry = 2;
	stall(READ, &b);
	expect_completion(a.send_cq, IBV_WC_RNR_RETRY_EXC_ERR, 0);
}

/* Stalls more faults than a workqueue serves at once. */
static void holds_up_no_other_user(void)
{
	int status;

	open_ends();
	stall(WRITE, &a);
	for (int i = 0; i < 600; i++) {
		connect_ends();
		post_request(WRITE, absent_memory(), place_in(b.mr, 0), LENGTH);
	}

	if (fork()) {
		CHECK(wait(&status) > 0);
		EQUAL(status, 0);
		return;
	}

	EQUAL(setuid(NOBODY), 0);
	open_ends();
	whole = register_memory(a.pd, NULL, SIZE_MAX, ALL_ACCESS | IBV_ACCESS_ON_DEMAND);
	expect_others_to_work(&a);
}

static void does_not_hold_up_teardown(void)
{
	open_ends();
	stall(WRITE, &a);
	move_to(&a, IBV_QPS_RESET);
	expect_others_to_work(&a);

	stall(WRITE, &b);
	EQUAL(ibv_destroy_qp(a.qp), 0);
	EQUAL(ibv_destroy_qp(b.qp), 0);
	EQUAL(ibv_dereg_mr(whole), 0);
}

const struct test_case stall_cases[] = {
	CASE(only_its_own_qp),
	CASE(read_outlasts_its_timeout),
	CASE(read_whose_fault_never_ends_runs_out_of_rnr_retries),
	CASE(holds_up_no_other_user),
	CASE(does_not_hold_up_teardown),
	{}
};
