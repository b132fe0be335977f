// SPDX-License-Identifier: GPL-2.0
/* Regions on a file. The current folder must be on a disk. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/operation.h"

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

const struct test_case disk_cases[] = {
	CASE(writes_reach_the_file),
	CASE(reads_come_from_the_file),
	CASE(truncation_gives_an_access_error),
	{}
};
