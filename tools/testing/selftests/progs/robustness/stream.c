// SPDX-License-Identifier: GPL-2.0
/* A transfer that goes on while a test does something to its path. */
#include <string.h>
#include <unistd.h>

#include "lib/end.h"

#define LENGTH	(BUFFER_SIZE / 2)

/* Transfers until a line arrives on standard input, and then once more. Every byte is checked. */
static void until_told(void)
{
	bool told;

	open_ends();
	a.attr.timeout = 19;	/* 2 s, enough for the SM to reroute */
	a.attr.path_mtu = IBV_MTU_4096;
	b.attr.path_mtu = IBV_MTU_4096;
	patience_ms = 60000;
	connect_ends();

	do {
		told = becomes_readable(STDIN_FILENO, 0);
		fill(a.buffer, LENGTH);
		post_simple(&a, IBV_WR_RDMA_WRITE, LENGTH, 0);
		expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
		CHECK(!memcmp(b.buffer, a.buffer, LENGTH));

		fill(b.buffer, LENGTH);
		post_simple(&a, IBV_WR_RDMA_READ, LENGTH, 0);
		expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
		CHECK(!memcmp(a.buffer, b.buffer, LENGTH));
	} while (!told);
}

const struct test_case stream_cases[] = {
	CASE(until_told),
	{}
};
