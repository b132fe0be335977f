// SPDX-License-Identifier: GPL-2.0
/* The FLUSH operation. The pmem cases need persistent memory at /dev/dax0.0. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/operation.h"

#define LENGTH		100000
#define DAX_PAGE	(2UL << 20)
#define PERSISTENT	(ALL_ACCESS | IBV_ACCESS_FLUSH_PERSISTENT)

/* The WRITE is unsignalled, so only the FLUSH says that its bytes are in place. */
static void write_and_flush(struct place remote, int placement)
{
	for (int selectivity = IBV_FLUSH_RANGE; selectivity <= IBV_FLUSH_MR; selectivity++) {
		struct ibv_sge local = sge(&a, 0, LENGTH);
		struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, &local);

		describe("(placement %d, selectivity %d)", placement, selectivity);
		fill(a.buffer, LENGTH);
		wr.send_flags = 0;
		wr.wr.rdma.remote_addr = remote.address;
		wr.wr.rdma.rkey = remote.rkey;
		post(&a, &wr);
		post_flush(remote, LENGTH, placement, selectivity);
		expect_done(&operations[FLUSH], LENGTH);
		CHECK(!memcmp(remote.bytes, a.buffer, LENGTH));
	}
}

static void global_visibility(void)
{
	open_for_every_operation();
	write_and_flush(place_in(b.mr, 3), IBV_FLUSH_GLOBAL);
	exercise_buffers(ALL_OPERATIONS, 3000);
}

static void only_a_range_is_checked_against_the_region(void)
{
	open_for_every_operation();
	post_flush(place_in(b.mr, 1), BUFFER_SIZE, IBV_FLUSH_GLOBAL, IBV_FLUSH_MR);
	expect_done(&operations[FLUSH], 0);
	post_flush(place_in(b.mr, 0), BUFFER_SIZE, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE);
	expect_done(&operations[FLUSH], 0);
	post_flush(place_in(b.mr, 1), BUFFER_SIZE, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE);
	expect_nak(IBV_WC_REM_ACCESS_ERR);
}

static void expect_flush_refused(struct ibv_mr *mr, int placement)
{
	for (int selectivity = IBV_FLUSH_RANGE; selectivity <= IBV_FLUSH_MR; selectivity++) {
		describe("(placement %d, selectivity %d)", placement, selectivity);
		connect_ends();
		post_flush(place_in(mr, 0), 100, placement, selectivity);
		expect_nak(IBV_WC_REM_ACCESS_ERR);
	}
}

static void region_must_allow_it(void)
{
	const int access = ALL_ACCESS & ~IBV_ACCESS_FLUSH_GLOBAL;

	open_for_every_operation();
	expect_flush_refused(register_memory(b.pd, b.buffer, PAGE, access), IBV_FLUSH_GLOBAL);
}

static void ordinary_memory_is_not_persistent(void)
{
	const uint64_t capability = 1ULL << 39;	/* IB_DEVICE_FLUSH_PERSISTENT */
	struct ibv_device_attr_ex attr;
	int error;

	/* Without that capability, the RDMA core refuses the flag before the driver sees it. */
	open_for_every_operation();
	EQUAL(ibv_query_device_ex(b.context, NULL, &attr), 0);
	error = attr.device_cap_flags_ex & capability ? EINVAL : EOPNOTSUPP;
	REFUSED(ibv_reg_mr(b.pd, b.buffer, PAGE, PERSISTENT), error);
	REFUSED(ibv_reg_mr(b.pd, b.buffer, PAGE, PERSISTENT | IBV_ACCESS_ON_DEMAND), error);
	expect_flush_refused(b.mr, IBV_FLUSH_PERSISTENT);
	expect_flush_refused(b.mr, IBV_FLUSH_GLOBAL | IBV_FLUSH_PERSISTENT);
}

static void unknown_placement_or_selectivity(void)
{
	static const int pairs[][2] = { { 0, 0 }, { 4, 0 }, { IBV_FLUSH_GLOBAL, 2 } };

	open_for_every_operation();
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		connect_ends();
		post_flush(place_in(b.mr, 0), 100, pairs[i][0], pairs[i][1]);
		expect_completion(a.send_cq, IBV_WC_LOC_QP_OP_ERR, 0);
	}
}

const struct test_case placement_cases[] = {
	CASE(global_visibility),
	CASE(only_a_range_is_checked_against_the_region),
	CASE(region_must_allow_it),
	CASE(ordinary_memory_is_not_persistent),
	CASE(unknown_placement_or_selectivity),
	{}
};

static uint8_t *map_persistent_memory(void)
{
	int fd = open("/dev/dax0.0", O_RDWR);

	CHECK(fd >= 0);
	return map_memory(2 * DAX_PAGE, MAP_SHARED, fd);
}

static void each_placement(void)
{
	struct place remote;

	open_for_every_operation();
	remote = place_in(register_memory(b.pd, map_persistent_memory(), 2 * DAX_PAGE, PERSISTENT),
			  DAX_PAGE - 8000);
	exercise_each(ALL_OPERATIONS, place_in(a.mr, 0), remote, LENGTH);
	write_and_flush(remote, IBV_FLUSH_GLOBAL);
	write_and_flush(remote, IBV_FLUSH_PERSISTENT);
	write_and_flush(remote, IBV_FLUSH_GLOBAL | IBV_FLUSH_PERSISTENT);
	CHECK(!memcmp(map_persistent_memory() + DAX_PAGE - 8000, a.buffer, LENGTH));
}

static void region_must_allow_persistence(void)
{
	open_for_every_operation();
	expect_flush_refused(register_memory(b.pd, map_persistent_memory(), PAGE, ALL_ACCESS),
			     IBV_FLUSH_PERSISTENT);
}

static void every_page_must_be_persistent(void)
{
	uint8_t *start = map_persistent_memory();

	open_ends();
	CHECK(mmap(start + DAX_PAGE, DAX_PAGE, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
	REFUSED(ibv_reg_mr(b.pd, start, DAX_PAGE + 1, PERSISTENT), EINVAL);
	register_memory(b.pd, start, DAX_PAGE + 1, ALL_ACCESS);
	register_memory(b.pd, start, DAX_PAGE, PERSISTENT);
}

const struct test_case pmem_cases[] = {
	CASE(each_placement),
	CASE(region_must_allow_persistence),
	CASE(every_page_must_be_persistent),
	{}
};

/*
 * For a kernel whose RDMA core has no FLUSH. Device capability bits 38 and 39 (FLUSH) must be
 * clear, and bit 40 (ATOMIC WRITE) set.
 */
static void is_neither_claimed_nor_granted(void)
{
	struct ibv_device_attr_ex attr;

	open_ends();
	EQUAL(ibv_query_device_ex(a.context, NULL, &attr), 0);
	EQUAL(attr.device_cap_flags_ex >> 38 & 7, 4);
	REFUSED(ibv_reg_mr(a.pd, a.buffer, PAGE, IBV_ACCESS_FLUSH_GLOBAL), EINVAL);
}

const struct test_case no_flush_cases[] = {
	CASE(is_neither_claimed_nor_granted),
	{}
};
