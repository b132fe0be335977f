// SPDX-License-Identifier: GPL-2.0
/*
 * The verbs for CQs, SRQs, QPs, MRs, MWs, multicast and sending are each tried with the first
 * allocation failing, then the second, and so on. Each must give ENOMEM or cope, and what is left
 * must work.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/operation.h"

static int fail_nth(void)
{
	static int fd;

	fd = fd ?: open("/proc/self/fail-nth", O_RDWR);
	CHECK(fd > 0);
	return fd;
}

static void doom(int nth)
{
	CHECK(dprintf(fail_nth(), "%d", nth) > 0);
}

static bool has_struck(void)
{
	char left[16] = {};

	CHECK(pread(fail_nth(), left, sizeof(left) - 1, 0) > 0);
	doom(0);
	return !atoi(left);
}

/*
 * Repeats @attempt, which gives 0 or an errno, with each allocation failing in turn. The last
 * attempt has no failure and is not undone.
 */
#define STARVE(attempt, undo) do {						\
	int nth = 1;								\
										\
	for (;; nth++) {							\
		int error;							\
										\
		describe("(%s, allocation %d)", #attempt, nth);			\
		doom(nth);							\
		error = (attempt);						\
		if (!has_struck()) {						\
			EQUAL(error, 0);					\
			break;							\
		}								\
		EQUAL(error ?: (undo) ?: ENOMEM, ENOMEM);			\
	}									\
	CHECK(nth > 1);								\
} while (0)

static int error_of(const void *object)
{
	return object ? 0 : errno;
}

static int modify(struct end *end, enum ibv_qp_state state, int mask)
{
	end->attr.qp_state = state;
	return ibv_modify_qp(end->qp, &end->attr, mask);
}

static int start_over(enum ibv_qp_state state)
{
	for (enum ibv_qp_state step = IBV_QPS_RESET; step <= state; step++)
		move_to(&a, step);
	return 0;
}

static void queues(void)
{
	struct ibv_srq_init_attr init = { .attr = { QUEUE_DEPTH, MAX_SGE } };

	open_ends();
	STARVE(error_of(b.init.recv_cq = ibv_create_cq(b.context, 100, &b, NULL, 0)),
	       ibv_destroy_cq(b.init.recv_cq));
	b.recv_cq = b.init.recv_cq;
	STARVE(ibv_resize_cq(b.recv_cq, 200), 0);

	STARVE(error_of(b.init.srq = ibv_create_srq(b.pd, &init)), ibv_destroy_srq(b.init.srq));
	STARVE(ibv_modify_srq(b.init.srq, &(struct ibv_srq_attr){ 100 }, IBV_SRQ_MAX_WR), 0);

	STARVE(error_of(a.qp = ibv_create_qp(a.pd, &a.init)), ibv_destroy_qp(a.qp));
	create_qps();
	move_to(&a, IBV_QPS_INIT);
	STARVE(modify(&a, IBV_QPS_RTR, RTR_MASK), start_over(IBV_QPS_INIT));
	STARVE(modify(&a, IBV_QPS_RTS, RTS_MASK), start_over(IBV_QPS_RTR));
	bring_up(&b);
	exercise_buffers(DATA_OPERATIONS, 3 * PAGE);
}

static void memory(void)
{
	struct ibv_mr *mr;
	struct ibv_mw *mw;

	open_and_connect();
	for (int paged = 0; paged < 2; paged++) {
		int access = ALL_ACCESS | (paged ? IBV_ACCESS_ON_DEMAND : 0);

		STARVE(error_of(mr = ibv_reg_mr(b.pd, b.buffer, BUFFER_SIZE, access)),
		       ibv_dereg_mr(mr));
		exercise_each(DATA_OPERATIONS, place_in(a.mr, 0), place_in(mr, 0), 3 * PAGE);
	}
	STARVE(error_of(mw = ibv_alloc_mw(b.pd, IBV_MW_TYPE_2)), ibv_dealloc_mw(mw));
}

static void groups(void)
{
	const union ibv_gid group = parse_gid("ff05::77");

	open_ends_as(IBV_QPT_UD);
	connect_ends();
	STARVE(ibv_attach_mcast(b.qp, &group, 0), ibv_detach_mcast(b.qp, &group, 0));
	EQUAL(ibv_detach_mcast(b.qp, &group, 0), 0);
}

/*
 * fail-nth affects only the calling thread, in which only the first try of each packet and of each
 * page fault allocates.
 */
static void sending(void)
{
	open_and_connect();
	for (int op = 0; op < ATOMIC_WRITE; op++)
		STARVE((exercise(op, place_in(a.mr, 0), place_in(b.mr, 0), 40 * PAGE), 0), 0);

	a.mr = register_memory(a.pd, a.buffer, BUFFER_SIZE, ALL_ACCESS | IBV_ACCESS_ON_DEMAND);
	STARVE((exercise(WRITE, place_in(a.mr, 0), place_in(b.mr, 0), PAGE), 0),
	       madvise(a.buffer, PAGE, MADV_DONTNEED));
}

const struct test_case scarce_cases[] = {
	CASE(queues),
	CASE(memory),
	CASE(groups),
	CASE(sending),
	{}
};
