// SPDX-License-Identifier: GPL-2.0
/* Needs two adapters with one router between them. */
#include "lib/end.h"

static void hop_limit_is_counted_down(void)
{
	struct ibv_ah *ah;

	open_ends_as(IBV_QPT_UD);
	connect_ends();
	post_receive(&b, 0, GRH + 100, 0);
	for (int limit = 1; limit <= 2; limit++) {
		expect_no_completion(b.recv_cq);
		a.attr.ah_attr.grh.hop_limit = limit;
		ah = ibv_create_ah(a.pd, &a.attr.ah_attr);
		CHECK(ah);
		post_datagram(&a, ah, IBV_WR_SEND, 100, QKEY);
	}
	EQUAL(expect_completion(b.recv_cq, IBV_WC_SUCCESS, 0).slid, lids[0]);
	EQUAL(((struct ibv_grh *)b.buffer)->hop_limit, 1);
}

const struct test_case router_cases[] = {
	CASE(hop_limit_is_counted_down),
	{}
};
