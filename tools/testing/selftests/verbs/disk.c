// SPDX-License-Identifier: GPL-2.0
/* Regions on a file. The current folder must be on a disk that nothing else uses. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <linux/fs.h>

#include "operation.h"

#define LENGTH	(16 * PAGE)
#define PAGED	(ALL_ACCESS | IBV_ACCESS_ON_DEMAND)

static int fd;

static uint8_t *map_new_file(void)
{
	fd = open("file", O_CREAT | O_TRUNC | O_RDWR, 0600);
	EQUAL(ftruncate(fd, LENGTH), 0);
	return map_memory(LENGTH, MAP_SHARED, fd);
}

/* O_DIRECT writes back the pages that are marked dirty, and then reads past the cache. */
static void expect_on_disk(const uint8_t *expected)
{
	int direct = open("file", O_RDONLY | O_DIRECT);

	EQUAL(read(direct, b.buffer, LENGTH), LENGTH);
	CHECK(!memcmp(b.buffer, expected, LENGTH));
	close(direct);
}

/* Each write-back cleans the pages, so each round has to dirty them again. */
static void writes_reach_the_file(void)
{
	struct ibv_mr *mr;

	open_and_connect();
	mr = register_memory(b.pd, map_new_file(), LENGTH, PAGED);
	for (int operation = 0; operation < READ; operation++) {
		exercise(operation, place_in(a.mr, 0), place_in(mr, 0), LENGTH);
		EQUAL(fsync(fd), 0);
		expect_on_disk(a.buffer);
	}
	exercise(WRITE, place_in(a.mr, 0), place_in(mr, 0), LENGTH);
	EQUAL(munmap(mr->addr, LENGTH), 0);
	EQUAL(ibv_dereg_mr(mr), 0);
	expect_on_disk(a.buffer);
}

static void reads_come_from_the_file(void)
{
	static const int accesses[] = { IBV_ACCESS_ON_DEMAND, 0 };

	open_and_connect();
	for (size_t i = 0; i < ARRAY_SIZE(accesses); i++) {
		uint8_t *start = map_new_file();
		struct ibv_mr *mr;

		fill(b.buffer, LENGTH);
		EQUAL(write(fd, b.buffer, LENGTH), LENGTH);
		EQUAL(fsync(fd), 0);
		EQUAL(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED), 0);
		mr = register_memory(b.pd, start, LENGTH, IBV_ACCESS_REMOTE_READ | accesses[i]);
		post_request(READ, place_in(a.mr, 0), place_in(mr, 0), LENGTH);
		expect_done(&operations[READ], LENGTH);
		CHECK(!memcmp(a.buffer, b.buffer, LENGTH));
		EQUAL(ibv_dereg_mr(mr), 0);
	}
}

static void truncation_gives_an_access_error(void)
{
	struct place remote;

	open_and_connect();
	remote = place_in(register_memory(b.pd, map_new_file(), LENGTH, PAGED), 0);
	exercise(WRITE, place_in(a.mr, 0), remote, LENGTH);
	EQUAL(ftruncate(fd, 0), 0);
	expect_refusal(WRITE, remote, LENGTH, IBV_WC_REM_ACCESS_ERR);
}

static void thaw(void)
{
	ioctl(fd, FITHAW, 0);
}

/* A write fault on a frozen file system lasts until it thaws. */
static void stall(int operation, struct end *end)
{
	struct ibv_mr *whole = register_memory(end->pd, NULL, SIZE_MAX, PAGED);
	struct place file = place_in(whole, (uintptr_t)map_new_file());
	struct place memory = place_in(whole, (uintptr_t)map_memory(LENGTH, MAP_PRIVATE, -1));
	struct place source = place_in(end == &a ? b.mr : a.mr, 0);
	struct place other = place_in(end == &a ? b.mr : a.mr, LENGTH);
	struct ibv_qp *stalled, *working;
	long long before;

	connect_ends();
	stalled = a.qp;
	fill(source.bytes, LENGTH);
	connect_ends();
	working = a.qp;
	before = counter(end, "paging_stalls");

	EQUAL(ioctl(fd, FIFREEZE, 0), 0);
	a.qp = stalled;
	post_request(operation, end == &a ? file : source, end == &a ? source : file, LENGTH);
	while (counter(end, "paging_stalls") == before)
		expect_no_completion(a.send_cq);

	/* Meanwhile another QP works, and takes faults of its own in the same region. */
	a.qp = working;
	exercise_each(DATA_OPERATIONS, end == &a ? memory : other, end == &a ? other : memory,
		      LENGTH);
	expect_no_completion(a.send_cq);

	thaw();
	a.qp = stalled;
	expect_done(&operations[operation], LENGTH);
	CHECK(!memcmp(file.bytes, source.bytes, LENGTH));
}

static void fault_stalls_only_its_qp(void)
{
	open_ends();
	atexit(thaw);
	stall(WRITE, &b);
	stall(READ, &a);
}

const struct test_case disk_cases[] = {
	CASE(writes_reach_the_file),
	CASE(reads_come_from_the_file),
	CASE(truncation_gives_an_access_error),
	CASE(fault_stalls_only_its_qp),
	{}
};
