// SPDX-License-Identifier: GPL-2.0
/* Memory windows of end b, bound to an MR that itself grants no remote access. */
#include <sys/mman.h>

#include "lib/operation.h"

#define START		(PAGE + 8)
#define LENGTH		10000
#define BINDABLE	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)

static struct ibv_mr *region;
static struct ibv_mw *mw;

static void allocate_window(enum ibv_mw_type type)
{
	region = register_memory(b.pd, b.buffer, 8 * PAGE, BINDABLE);
	mw = ibv_alloc_mw(b.pd, type);
	CHECK(mw);
}

static void open_with_window(enum ibv_mw_type type)
{
	open_for_every_operation();
	allocate_window(type);
}

static struct ibv_mw_bind_info range(size_t start, size_t length, int access)
{
	return (struct ibv_mw_bind_info){ region, (uintptr_t)region->addr + start, length, access };
}

static struct place bind_usual_range(int access)
{
	return bind_window(&b, mw, range(START, LENGTH, access));
}

static void expect_open(struct place window)
{
	static const int used[] = { WRITE, WRITE_WITH_IMM, READ, COMPARE_SWAP, FETCH_ADD,
				    ATOMIC_WRITE };

	for (size_t i = 0; i < ARRAY_SIZE(used); i++)
		exercise(used[i], place_in(a.mr, 0), window, LENGTH);
}

static void expect_closed(struct place window)
{
	expect_refusal(WRITE, window, 1, IBV_WC_REM_ACCESS_ERR);
}

static void expect_confined(enum ibv_mw_type type)
{
	static const struct { int operation, offset, length, access; } attempts[] = {
		{ WRITE, -1, 1, REMOTE_ACCESS },
		{ WRITE, 1, LENGTH, REMOTE_ACCESS },
		{ READ, LENGTH, 1, REMOTE_ACCESS },
		{ WRITE, 0, 8, REMOTE_ACCESS & ~IBV_ACCESS_REMOTE_WRITE },
		{ READ, 0, 8, REMOTE_ACCESS & ~IBV_ACCESS_REMOTE_READ },
		{ FETCH_ADD, 0, 8, REMOTE_ACCESS & ~IBV_ACCESS_REMOTE_ATOMIC },
	};

	open_with_window(type);
	expect_open(bind_usual_range(REMOTE_ACCESS));
	CHECK(is_untouched(b.buffer, START) && is_untouched(b.buffer + START + LENGTH, PAGE));

	for (size_t i = 0; i < ARRAY_SIZE(attempts); i++) {
		struct place window;

		allocate_window(type);
		window = bind_usual_range(attempts[i].access);
		window.address += attempts[i].offset;
		expect_refusal(attempts[i].operation, window, attempts[i].length,
			       IBV_WC_REM_ACCESS_ERR);
		connect_ends();
	}
}

static void type_1_gives_its_range_and_rights(void)
{
	expect_confined(IBV_MW_TYPE_1);
}

static void type_2_gives_its_range_and_rights(void)
{
	expect_confined(IBV_MW_TYPE_2);
}

static void type_1_serves_the_pd_until_bound_again(void)
{
	struct place first, second;

	open_with_window(IBV_MW_TYPE_1);
	first = bind_usual_range(REMOTE_ACCESS);
	connect_ends();
	expect_open(first);

	second = bind_window(&b, mw, range(0, 2 * LENGTH, REMOTE_ACCESS));
	expect_open(second);
	expect_closed(first);

	connect_ends();
	second.rkey = bind_window(&b, mw, range(0, 0, 0)).rkey;
	expect_closed(second);
	EQUAL(ibv_dereg_mr(region), 0);
}

static void type_1_cannot_be_invalidated(void)
{
	struct place window;

	open_with_window(IBV_MW_TYPE_1);
	window = bind_usual_range(REMOTE_ACCESS);
	post_invalidation(&b, IBV_WR_LOCAL_INV, window.rkey);
	expect_completion(b.send_cq, IBV_WC_MW_BIND_ERR, 0);

	connect_ends();
	post_receive(&b, 0, 0, 0);
	post_invalidation(&a, IBV_WR_SEND_WITH_INV, window.rkey);
	expect_completion(a.send_cq, IBV_WC_REM_ACCESS_ERR, 0);
	expect_completion(b.recv_cq, IBV_WC_LOC_ACCESS_ERR, 0);

	connect_ends();
	expect_open(window);
}

static void type_2_serves_only_its_qp(void)
{
	struct place window;

	open_with_window(IBV_MW_TYPE_2);
	window = bind_usual_range(REMOTE_ACCESS);
	connect_ends();
	expect_closed(window);
}

static void type_2_is_invalidated_locally(void)
{
	struct place window;

	open_with_window(IBV_MW_TYPE_2);
	for (int round = 0; round < 2; round++) {
		window = bind_usual_range(REMOTE_ACCESS);
		expect_open(window);
		post_invalidation(&b, IBV_WR_LOCAL_INV, window.rkey);
		EQUAL(expect_completion(b.send_cq, IBV_WC_SUCCESS, 0).opcode, IBV_WC_LOCAL_INV);
	}
	expect_closed(window);
	EQUAL(ibv_dereg_mr(region), 0);
}

static void type_2_is_invalidated_by_the_peer(void)
{
	struct place window;
	struct ibv_wc wc;

	open_with_window(IBV_MW_TYPE_2);
	window = bind_usual_range(REMOTE_ACCESS);
	post_receive(&b, 0, 0, 0);
	post_invalidation(&a, IBV_WR_SEND_WITH_INV, window.rkey);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	wc = expect_completion(b.recv_cq, IBV_WC_SUCCESS, 0);
	EQUAL(wc.wc_flags, IBV_WC_WITH_INV);
	EQUAL(wc.invalidated_rkey, window.rkey);
	expect_closed(window);
}

static void type_2_may_be_zero_based(void)
{
	struct place window;

	open_with_window(IBV_MW_TYPE_2);
	window = bind_usual_range(REMOTE_ACCESS | IBV_ACCESS_ZERO_BASED);
	expect_open(window);
	window.address = LENGTH;
	expect_closed(window);
}

static void on_uc(void)
{
	open_ends_as(IBV_QPT_UC);
	connect_ends();
	for (int type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		allocate_window(type);
		exercise(WRITE_WITH_IMM, place_in(a.mr, 0), bind_usual_range(REMOTE_ACCESS),
			 LENGTH);
	}
}

static void on_paged_memory(void)
{
	open_with_window(IBV_MW_TYPE_2);
	region = register_memory(b.pd, map_memory(8 * PAGE, MAP_PRIVATE, -1), 8 * PAGE,
				 BINDABLE | IBV_ACCESS_ON_DEMAND);
	expect_open(bind_usual_range(REMOTE_ACCESS));
}

static void expect_bind_fails(const char *what, struct ibv_mw_bind_info info)
{
	describe("(type %d, %s)", mw->type, what);
	connect_ends();
	post_bind(&b, mw, info, ibv_inc_rkey(mw->rkey));
	expect_completion(b.send_cq, IBV_WC_MW_BIND_ERR, 0);
	EQUAL(qp_state(&b), IBV_QPS_ERR);
}

static void bad_binds(void)
{
	open_for_every_operation();
	for (int type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		allocate_window(type);
		expect_bind_fails("past the region", range(1, 8 * PAGE, REMOTE_ACCESS));
		region = b.mr;
		expect_bind_fails("no right to bind", range(0, PAGE, REMOTE_ACCESS));
		region = register_memory(b.pd, b.buffer, PAGE, IBV_ACCESS_MW_BIND);
		expect_bind_fails("a read-only region", range(0, PAGE, IBV_ACCESS_REMOTE_WRITE));
	}
	region = register_memory(ibv_alloc_pd(b.context), b.buffer, PAGE, BINDABLE);
	expect_bind_fails("another PD", range(0, PAGE, REMOTE_ACCESS));

	allocate_window(IBV_MW_TYPE_2);
	expect_bind_fails("no length", range(0, 0, REMOTE_ACCESS));
	connect_ends();
	expect_open(bind_usual_range(REMOTE_ACCESS));
	expect_bind_fails("bound already", range(0, PAGE, REMOTE_ACCESS));
}

static void holds_its_region_until_freed(void)
{
	open_for_every_operation();
	for (int type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		struct place window;

		allocate_window(type);
		window = bind_usual_range(REMOTE_ACCESS);
		EQUAL(ibv_dereg_mr(region), EBUSY);
		expect_open(window);
		EQUAL(ibv_dealloc_mw(mw), 0);
		expect_closed(window);
		EQUAL(ibv_dereg_mr(region), 0);
		connect_ends();
	}
}

static void key_is_no_lkey(void)
{
	struct ibv_send_wr wr;
	struct ibv_sge local;

	open_with_window(IBV_MW_TYPE_1);
	local = sge(&b, START, 100);
	local.lkey = bind_usual_range(REMOTE_ACCESS).rkey;
	wr = request(&b, IBV_WR_RDMA_WRITE, &local);
	post(&b, &wr);
	expect_completion(b.send_cq, IBV_WC_LOC_PROT_ERR, 0);
}

const struct test_case window_cases[] = {
	CASE(type_1_gives_its_range_and_rights),
	CASE(type_2_gives_its_range_and_rights),
	CASE(type_1_serves_the_pd_until_bound_again),
	CASE(type_1_cannot_be_invalidated),
	CASE(type_2_serves_only_its_qp),
	CASE(type_2_is_invalidated_locally),
	CASE(type_2_is_invalidated_by_the_peer),
	CASE(type_2_may_be_zero_based),
	CASE(on_uc),
	CASE(on_paged_memory),
	CASE(bad_binds),
	CASE(holds_its_region_until_freed),
	CASE(key_is_no_lkey),
	{}
};
