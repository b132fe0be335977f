// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>
#include <zlib.h>

#include "cases.h"

static struct place open_region(size_t length, int access)
{
	uint8_t *bytes = map_memory(length, MAP_PRIVATE, -1);

	open_for_every_operation();
	fill(bytes, length);
	return place_in(register_memory(b.pd, bytes, length, access), 0);
}

static void post_verify(struct place remote, uint32_t offset, uint32_t length)
{
	struct ibv_qp_ex *qp = start_requests(&a);

	EQUAL(shcadv_wr_verify(qp, remote.rkey, remote.address + offset, length), 0);
	ibv_wr_set_sge(qp, a.mr->lkey, (uintptr_t)a.buffer, 8);
	finish_request(qp);
}

static void expect_hash(struct place remote, uint32_t offset, uint32_t length)
{
	describe("(%u bytes)", length);
	post_verify(remote, offset, length);
	EQUAL(expect_completion(a.send_cq, IBV_WC_SUCCESS, 0).opcode, SHCADV_WC_VERIFY);
	EQUAL(*(uint64_t *)a.buffer, crc32(0, remote.bytes + offset, length));
}

static void gives_the_crc_of_zlib(void)
{
	struct place remote = open_region(2 << 20, SHCADV_ACCESS_REMOTE_VERIFY);
	struct shcadv_device_attr attr;
	struct ibv_qp_ex *qp;

	EQUAL(shcadv_query_device(b.context, &attr), 0);
	EQUAL(attr.caps, SHCADV_CAP_RD | SHCADV_CAP_VERIFY);
	for (uint32_t length = 0; length < attr.max_verify_length; length = 7 * length + 1)
		expect_hash(remote, length % 4093, length);
	expect_hash(remote, 3, attr.max_verify_length);

	qp = start_requests(&a);
	EQUAL(shcadv_wr_verify(qp, remote.rkey, remote.address, attr.max_verify_length + 1),
	      EINVAL);
	EQUAL(ibv_wr_complete(qp), EINVAL);
}

static void pages_come_in_for_it(void)
{
	expect_hash(open_region(300000, SHCADV_ACCESS_REMOTE_VERIFY | IBV_ACCESS_ON_DEMAND), 1,
		    299999);
}

static void needs_its_own_right(void)
{
	post_verify(open_region(PAGE, ALL_ACCESS), 0, 8);
	expect_nak(IBV_WC_REM_ACCESS_ERR);
}

static void its_right_allows_nothing_else(void)
{
	expect_refusal(READ, open_region(PAGE, SHCADV_ACCESS_REMOTE_VERIFY), 8,
		       IBV_WC_REM_ACCESS_ERR);
}

static void mismatch_stops_the_write_behind_it(void)
{
	struct place remote = open_region(PAGE, SHCADV_ACCESS_REMOTE_VERIFY);
	struct ibv_qp_ex *qp = start_requests(&a);

	fill(a.buffer, 16);
	for (int wrong = 0; wrong < 2; wrong++) {
		EQUAL(shcadv_wr_verify_check(qp, remote.rkey, remote.address, PAGE,
					     crc32(0, remote.bytes, PAGE) + wrong), 0);
		ibv_wr_atomic_write(qp, b.mr->rkey, (uintptr_t)b.buffer + 8 * wrong, a.buffer);
	}
	finish_request(qp);

	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	expect_completion(a.send_cq, IBV_WC_REM_OP_ERR, 0);
	expect_completion(a.send_cq, IBV_WC_WR_FLUSH_ERR, 0);
	CHECK(!is_untouched(b.buffer, 8) && is_untouched(b.buffer + 8, 8));
}

const struct test_case verify_cases[] = {
	CASE(gives_the_crc_of_zlib),
	CASE(pages_come_in_for_it),
	CASE(needs_its_own_right),
	CASE(its_right_allows_nothing_else),
	CASE(mismatch_stops_the_write_behind_it),
	{}
};
