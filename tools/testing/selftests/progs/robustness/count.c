// SPDX-License-Identifier: GPL-2.0
/*
 * End a's device must allow exactly as many objects as it reports. Needs two otherwise unused
 * devices, with limits that fit in memory, and more QPs than a multicast group may have.
 */
#include "verbs/multicast.h"
#include "lib/operation.h"

/*
 * Creates @left objects, checks that one more is refused, and returns the last. open_ends() has
 * already made some.
 */
static void *exhaust(int left, void *(*create)(void), int (*destroy)(void *object))
{
	void *last = NULL;

	for (; left; left--) {
		describe("(%d to go)", left);
		last = create();
		CHECK(last);
	}
	describe("(at the limit)");
	REFUSED(create(), ENOMEM);
	EQUAL(destroy(last), 0);
	last = create();
	CHECK(last);
	REFUSED(create(), ENOMEM);
	return last;
}

static void *create_pd(void)
{
	return ibv_alloc_pd(a.context);
}

static int destroy_pd(void *pd)
{
	return ibv_dealloc_pd(pd);
}

static void pds(void)
{
	open_ends();
	exhaust(limits().max_pd - 1, create_pd, destroy_pd);
}

static void *create_ah(void)
{
	return ibv_create_ah(a.pd, &a.attr.ah_attr);
}

static int destroy_ah(void *ah)
{
	return ibv_destroy_ah(ah);
}

static void ahs(void)
{
	open_ends();
	exhaust(limits().max_ah, create_ah, destroy_ah);
}

static void *create_mr(void)
{
	return ibv_reg_mr(a.pd, a.buffer, PAGE, ALL_ACCESS);
}

static int destroy_mr(void *mr)
{
	return ibv_dereg_mr(mr);
}

static void mrs(void)
{
	open_and_connect();
	/* A failed registration must not count against the limit. */
	REFUSED(ibv_reg_mr(a.pd, NULL, PAGE, ALL_ACCESS), EFAULT);
	a.mr = exhaust(limits().max_mr - 1, create_mr, destroy_mr);
	exercise_buffers(DATA_OPERATIONS, PAGE);
}

static void *create_mw(void)
{
	return ibv_alloc_mw(a.pd, IBV_MW_TYPE_2);
}

static int destroy_mw(void *mw)
{
	return ibv_dealloc_mw(mw);
}

static void mws(void)
{
	open_ends();
	exhaust(limits().max_mw, create_mw, destroy_mw);
}

static void *create_cq(void)
{
	return ibv_create_cq(a.context, 1, NULL, NULL, 0);
}

static int destroy_cq(void *cq)
{
	return ibv_destroy_cq(cq);
}

static void cqs(void)
{
	open_ends();
	exhaust(limits().max_cq - 2, create_cq, destroy_cq);
}

static void *create_srq(void)
{
	return ibv_create_srq(a.pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1 } });
}

static int destroy_srq(void *srq)
{
	return ibv_destroy_srq(srq);
}

static void srqs(void)
{
	open_ends();
	exhaust(limits().max_srq, create_srq, destroy_srq);
}

/* Each QP is brought up, so that it takes its full share of max_res_rd_atom. */
static void *create_qp(void)
{
	struct ibv_qp *qp = ibv_create_qp(a.pd, &a.init);

	if (qp) {
		a.qp = qp;
		bring_up(&a);
	}
	return qp;
}

static int destroy_qp(void *qp)
{
	return ibv_destroy_qp(qp);
}

static void qps(void)
{
	open_ends();
	create_qp_of(&b);
	a.init.cap = (struct ibv_qp_cap){ 1, 1, 1, 1 };
	a.attr.dest_qp_num = b.qp->qp_num;
	a.attr.max_dest_rd_atomic = limits().max_qp_rd_atom;
	EQUAL(limits().max_res_rd_atom, limits().max_qp * limits().max_qp_rd_atom);
	exhaust(limits().max_qp, create_qp, destroy_qp);

	b.attr.dest_qp_num = a.qp->qp_num;
	bring_up(&b);
	exercise_buffers(ATOMIC_WRITE, 5000);
}

static void multicast(void)
{
	struct ibv_device_attr attr;
	int total = 0;

	open_datagram_end(&a, 0);
	open_end(&b, 1);
	attr = limits();
	b.init.qp_type = IBV_QPT_UD;
	b.init.cap = (struct ibv_qp_cap){ 1, 1, 1, 1 };
	b.init.recv_cq = create_cq_of(&b, attr.max_mcast_qp_attach);
	for (int member = 0; member < attr.max_mcast_qp_attach; member++) {
		create_qp_of(&b);
		bring_up(&b);
		post_receive(&b, 0, PAGE, member);
		for (int group = 0; group < attr.max_mcast_grp; group++, total++)
			EQUAL(attach(b.qp, group), 0);
	}
	EQUAL(total, attr.max_total_mcast_qp_attach);
	EQUAL(attach(b.qp, attr.max_mcast_grp), ENOMEM);
	create_qp_of(&b);
	EQUAL(attach(b.qp, 0), ENOMEM);

	send_to_group(attr.max_mcast_grp - 1, 100);
	for (int member = 0; member < attr.max_mcast_qp_attach; member++)
		EQUAL(next_completion(b.init.recv_cq).status, IBV_WC_SUCCESS);
}

const struct test_case count_cases[] = {
	CASE(pds),
	CASE(ahs),
	CASE(mrs),
	CASE(mws),
	CASE(cqs),
	CASE(srqs),
	CASE(qps),
	CASE(multicast),
	{}
};
