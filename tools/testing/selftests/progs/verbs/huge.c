// SPDX-License-Identifier: GPL-2.0
/* Messages of the greatest length. These need 4 GiB of memory. */
#include <stdlib.h>
#include <string.h>

#include "lib/end.h"

#define LONGEST 0x80000000UL

static void open_huge_ends(void)
{
	struct end *ends[] = { &a, &b };
	struct ibv_port_attr port;

	patience_ms = 600000;
	open_ends();
	EQUAL(ibv_query_port(a.context, 1, &port), 0);
	EQUAL(port.max_msg_sz, LONGEST);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		struct end *end = ends[i];

		end->buffer = malloc(LONGEST + 1);
		CHECK(end->buffer);
		end->mr = register_memory(end->pd, end->buffer, LONGEST + 1, ALL_ACCESS);
		end->attr.path_mtu = IBV_MTU_4096;
	}
	connect_ends();
}

static void transfer(enum ibv_wr_opcode opcode)
{
	fill(a.buffer, LONGEST);
	post_simple(&a, opcode, LONGEST, 0);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	CHECK(!memcmp(a.buffer, b.buffer, LONGEST));
}

static void two_gibibytes(void)
{
	open_huge_ends();
	describe("(WRITE)");
	transfer(IBV_WR_RDMA_WRITE);
	describe("(READ)");
	transfer(IBV_WR_RDMA_READ);
	describe("(SEND)");
	post_receive(&b, 0, LONGEST, 0);
	transfer(IBV_WR_SEND);
	EQUAL(expect_completion(b.recv_cq, IBV_WC_SUCCESS, 0).byte_len, LONGEST);

	describe("(one byte more)");
	post_simple(&a, IBV_WR_RDMA_WRITE, LONGEST + 1, 0);
	expect_completion(a.send_cq, IBV_WC_LOC_LEN_ERR, 0);
}

const struct test_case huge_cases[] = {
	CASE(two_gibibytes),
	{}
};
