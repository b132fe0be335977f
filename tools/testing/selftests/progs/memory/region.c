// SPDX-License-Identifier: GPL-2.0
/* Regions at a chosen address and on each kind of memory. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <linux/mman.h>

#include "lib/operation.h"

#define HUGE_PAGE	(2UL << 20)
#define LENGTH		20000

static struct place register_at(struct end *end, uint64_t iova)
{
	struct ibv_mr *mr = ibv_reg_mr_iova(end->pd, end->buffer + iova % PAGE, LENGTH, iova,
					    ALL_ACCESS);
	struct place place;

	CHECK(mr);
	place = place_in(mr, 0);
	place.address = iova;
	return place;
}

static void chosen_iova(void)
{
	static const uint64_t iovas[] = { 0, 0x123456789ab8, UINT64_MAX - LENGTH + 1 };

	open_for_every_operation();
	for (size_t i = 0; i < ARRAY_SIZE(iovas); i++) {
		struct place remote = register_at(&b, iovas[i]);

		exercise_each(ALL_OPERATIONS, register_at(&a, iovas[(i + 1) % ARRAY_SIZE(iovas)]),
			      remote, LENGTH);
		remote.address = (uintptr_t)remote.bytes;
		expect_refusal(WRITE, remote, 1, IBV_WC_REM_ACCESS_ERR);
		connect_ends();
	}
	REFUSED(ibv_reg_mr_iova(b.pd, b.buffer, PAGE + 1, -PAGE, ALL_ACCESS), EINVAL);
}

/* Each end gets half of the memory, and the transfers cross the middle of each half. */
static void exercise_halves(uint8_t *start, size_t length, int access)
{
	size_t half = length / 2, offset = half / 2 - LENGTH / 2;
	struct ibv_mr *local = register_memory(a.pd, start, half, access);
	struct ibv_mr *remote = register_memory(b.pd, start + half, half, access);

	exercise_each(ALL_OPERATIONS, place_in(local, offset), place_in(remote, offset), LENGTH);
	EQUAL(ibv_dereg_mr(local), 0);
	EQUAL(ibv_dereg_mr(remote), 0);
}

static void exercise_memory(uint8_t *start, size_t length)
{
	open_for_every_operation();
	exercise_halves(start, length, ALL_ACCESS | IBV_ACCESS_ON_DEMAND);
	exercise_halves(start, length, ALL_ACCESS);
}

static void reserved_huge_pages(void)
{
	exercise_memory(map_memory(4 * HUGE_PAGE, MAP_PRIVATE | MAP_HUGETLB, -1), 4 * HUGE_PAGE);
}

static void transparent_huge_pages(void)
{
	uint8_t *start = map_memory(5 * HUGE_PAGE, MAP_PRIVATE, -1);

	start += -(uintptr_t)start % HUGE_PAGE;
	for (int i = 0; i < 4; i++)
		start[i * HUGE_PAGE] = 1;
	EQUAL(madvise(start, 4 * HUGE_PAGE, MADV_COLLAPSE), 0);
	exercise_memory(start, 4 * HUGE_PAGE);
}

static void shared_memory(void)
{
	exercise_memory(map_memory(BUFFER_SIZE, MAP_SHARED, -1), BUFFER_SIZE);
}

static void file_in_memory(void)
{
	int fd = open("/tmp", O_TMPFILE | O_RDWR, 0600);
	struct ibv_mr *mr;
	uint8_t *start;

	EQUAL(ftruncate(fd, BUFFER_SIZE), 0);
	start = map_memory(BUFFER_SIZE, MAP_SHARED, fd);
	exercise_memory(start, BUFFER_SIZE);

	mr = register_memory(b.pd, start, BUFFER_SIZE, ALL_ACCESS);
	exercise(WRITE, place_in(a.mr, 0), place_in(mr, 100), LENGTH);
	EQUAL(pread(fd, b.buffer, LENGTH, 100), LENGTH);
	CHECK(!memcmp(b.buffer, a.buffer, LENGTH));
}

/* The child must see data that arrives after the fork only if the memory is shared. */
static void fork_with(int flags, int access)
{
	uint8_t *start = map_memory(LENGTH, flags, -1), before[LENGTH];
	struct place remote = place_in(register_memory(b.pd, start, LENGTH, access), 0);
	int gate[2], status;
	pid_t child;

	exercise(WRITE, place_in(a.mr, 0), remote, LENGTH);
	memcpy(before, start, LENGTH);
	EQUAL(pipe(gate), 0);
	child = fork();
	if (!child) {
		close(gate[1]);
		_exit(read(gate[0], &status, 1) ? 2 : !memcmp(start, before, LENGTH));
	}

	exercise_each(ALL_OPERATIONS, place_in(a.mr, 0), remote, LENGTH);
	close(gate[1]);
	EQUAL(waitpid(child, &status, 0), child);
	EQUAL(status, W_EXITCODE(flags == MAP_PRIVATE, 0));
	exercise_each(ALL_OPERATIONS, place_in(a.mr, 0), remote, LENGTH);
}

static void across_fork(void)
{
	open_for_every_operation();
	fork_with(MAP_PRIVATE, ALL_ACCESS);
	fork_with(MAP_SHARED, ALL_ACCESS);
	fork_with(MAP_PRIVATE, ALL_ACCESS | IBV_ACCESS_ON_DEMAND);
	fork_with(MAP_SHARED, ALL_ACCESS | IBV_ACCESS_ON_DEMAND);
}

static void pinned_pages_outlive_their_mapping(void)
{
	uint8_t *start = map_memory(LENGTH, MAP_PRIVATE, -1);
	struct place remote;

	open_and_connect();
	remote = place_in(register_memory(b.pd, start, LENGTH, ALL_ACCESS), 0);
	exercise(WRITE, place_in(a.mr, 0), remote, LENGTH);
	EQUAL(munmap(start, LENGTH), 0);
	post_request(READ, place_in(a.mr, LENGTH), remote, LENGTH);
	expect_done(&operations[READ], LENGTH);
	CHECK(!memcmp(a.buffer + LENGTH, a.buffer, LENGTH));
}

const struct test_case region_cases[] = {
	CASE(chosen_iova),
	CASE(shared_memory),
	CASE(file_in_memory),
	CASE(across_fork),
	CASE(pinned_pages_outlive_their_mapping),
	{}
};

/* These need four reserved huge pages. */
const struct test_case huge_page_cases[] = {
	CASE(reserved_huge_pages),
	CASE(transparent_huge_pages),
	{}
};
