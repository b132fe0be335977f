// SPDX-License-Identifier: GPL-2.0
/* Objects in a known state, kept until standard input ends, for "rdma resource show" to list. */
#include <stdio.h>
#include <unistd.h>

#include "lib/operation.h"

static void objects(void)
{
	struct ibv_mw_bind_info info = { .length = PAGE, .mw_access_flags = REMOTE_ACCESS };
	struct ibv_qp *qps[2];
	struct ibv_mw *mw;

	/* Three messages of two packets pass. */
	open_and_connect();
	for (int i = 0; i < 3; i++)
		exercise(SEND, place_in(a.mr, 0), place_in(b.mr, 0), 2048);
	for (int i = 0; i < 5; i++)
		post_receive(&b, 0, 100, 0);
	EQUAL(ibv_req_notify_cq(b.recv_cq, 0), 0);

	info.mr = register_memory(b.pd, b.buffer, 3 * PAGE,
				  ALL_ACCESS | IBV_ACCESS_MW_BIND | IBV_ACCESS_ON_DEMAND);
	info.addr = (uintptr_t)b.buffer;
	mw = ibv_alloc_mw(b.pd, IBV_MW_TYPE_1);
	CHECK(mw);
	bind_window(&b, mw, info);

	move_to(&a, IBV_QPS_SQD);
	post_simple(&a, IBV_WR_SEND, 1, 0);
	post_simple(&a, IBV_WR_SEND, 1, 0);
	qps[0] = a.qp;
	qps[1] = b.qp;

	EQUAL(ibv_modify_srq(create_srq_of(&b, 31, 1), &(struct ibv_srq_attr){ .srq_limit = 9 },
			     IBV_SRQ_LIMIT), 0);
	a.init.qp_type = IBV_QPT_UC;
	b.init.qp_type = IBV_QPT_UD;
	create_qps();
	move_to(&b, IBV_QPS_INIT);

	printf("%d %u %u %u %u\n", getpid(), qps[0]->qp_num, qps[1]->qp_num, a.qp->qp_num,
	       b.qp->qp_num);
	EQUAL(getchar(), EOF);
}

const struct test_case hold_cases[] = {
	CASE(objects),
	{}
};
