// SPDX-License-Identifier: GPL-2.0
/*
 * Mistakes that programs make, for the shca tool to find. Each case makes its mistake, prints its
 * two QP numbers, and keeps the QPs until standard input ends.
 */
#include <stdio.h>

#include "lib/operation.h"

static void hold(void)
{
	printf("%u %u\n", a.qp->qp_num, b.qp->qp_num);
	EQUAL(getchar(), EOF);
}

static void write_unheard(void)
{
	a.attr.timeout = 12;
	a.attr.retry_cnt = 1;
	connect_ends();
	post_simple(&a, IBV_WR_RDMA_WRITE, 4096, 0);
	expect_completion(a.send_cq, IBV_WC_RETRY_EXC_ERR, 0);
	hold();
}

static void none(void)
{
	open_and_connect();
	exercise(WRITE, place_in(a.mr, 0), place_in(b.mr, 0), 3000);
	hold();
}

static void second_pkey(void)
{
	open_ends();
	a.attr.pkey_index = 1;
	write_unheard();
}

static void wrong_gid(void)
{
	open_ends();
	b.attr.ah_attr.grh.dgid = gids[1];
	write_unheard();
}

static void mtu_4096(void)
{
	open_ends();
	a.attr.path_mtu = IBV_MTU_4096;
	write_unheard();
}

static void wrong_qkey(void)
{
	open_ends_as(IBV_QPT_UD);
	connect_ends();
	post_datagram(&a, ibv_create_ah(a.pd, &a.attr.ah_attr), IBV_WR_SEND, 10, 0x1badbeef);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	hold();
}

static void no_receive(void)
{
	open_and_connect();
	post_simple(&a, IBV_WR_SEND, 10, 0);
	hold();
}

static void wrong_rkey(void)
{
	struct place remote;

	open_and_connect();
	remote = (struct place){ b.buffer, 0xabc000, 0, 0x123400 };
	expect_refusal(WRITE, remote, 100, IBV_WC_REM_ACCESS_ERR);
	hold();
}

const struct test_case mistake_cases[] = {
	CASE(none),
	CASE(second_pkey),
	CASE(wrong_gid),
	CASE(mtu_4096),
	CASE(wrong_qkey),
	CASE(no_receive),
	CASE(wrong_rkey),
	{}
};
