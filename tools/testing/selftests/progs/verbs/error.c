// SPDX-License-Identifier: GPL-2.0
/* RC requests that fail: each with its status and event, and with no byte written. */
#include "lib/end.h"

#define LENGTH		3000
#define KERNEL_REG_MR	0x20	/* IB_WR_REG_MR */

/* Posts @wr, which must fail with @status, and a second request, which must be flushed. */
static void expect_failure(struct ibv_send_wr *wr, enum ibv_wc_status status)
{
	struct ibv_sge local = sge(&a, BUFFER_SIZE - 8, 8);
	struct ibv_send_wr next = request(&a, IBV_WR_RDMA_WRITE, &local);

	fill(a.buffer + BUFFER_SIZE - 8, 8);
	next.wr_id = 1;
	wr->next = &next;
	wr->send_flags &= ~IBV_SEND_SIGNALED;	/* an error completes regardless */
	post(&a, wr);
	wr->next = NULL;
	expect_completion(a.send_cq, status, 0);
	expect_completion(a.send_cq, IBV_WC_WR_FLUSH_ERR, 1);
	EQUAL(qp_state(&a), IBV_QPS_ERR);
}

static void expect_local_failure(enum ibv_wr_opcode opcode, struct ibv_sge local)
{
	struct ibv_send_wr wr = request(&a, opcode, &local);

	describe("(opcode %d)", opcode);
	connect_ends();
	post_receive(&b, 0, LENGTH, 0);
	expect_failure(&wr, IBV_WC_LOC_PROT_ERR);
	EQUAL(qp_state(&b), IBV_QPS_RTS);
}

static void expect_local_failures(struct ibv_sge local)
{
	fill(a.buffer, LENGTH);
	expect_local_failure(IBV_WR_SEND, local);
	expect_local_failure(IBV_WR_RDMA_WRITE, local);
	CHECK(is_untouched(b.buffer, BUFFER_SIZE));
}

static void unknown_lkey(void)
{
	struct ibv_sge local;

	open_ends();
	local = sge(&a, 0, LENGTH);
	local.lkey ^= 1;
	expect_local_failures(local);
}

static void lkey_of_another_pd(void)
{
	struct ibv_sge local;

	open_ends();
	local = sge(&a, 0, LENGTH);
	local.lkey = register_memory(ibv_alloc_pd(a.context), a.buffer, LENGTH, ALL_ACCESS)->lkey;
	expect_local_failures(local);
}

static void sge_past_its_region(void)
{
	open_ends();
	expect_local_failures(sge(&a, BUFFER_SIZE - 99, 100));
}

static void read_into_read_only_region(void)
{
	struct ibv_send_wr wr;
	struct ibv_sge local;

	open_and_connect();
	fill(b.buffer, LENGTH);
	local = sge(&a, 0, LENGTH);
	local.lkey = register_memory(a.pd, a.buffer, LENGTH, 0)->lkey;
	wr = request(&a, IBV_WR_RDMA_READ, &local);
	post(&a, &wr);
	expect_completion(a.send_cq, IBV_WC_LOC_PROT_ERR, 0);
	CHECK(is_untouched(a.buffer, LENGTH));
}

static void kernel_opcode_from_user(void)
{
	struct ibv_send_wr wr;

	open_and_connect();
	wr = request(&a, KERNEL_REG_MR, NULL);
	expect_failure(&wr, IBV_WC_LOC_QP_OP_ERR);
}

static void expect_rdma_failure(enum ibv_wr_opcode opcode, uint64_t address, uint32_t rkey,
				enum ibv_wc_status status, enum ibv_event_type event)
{
	bool reads = opcode == IBV_WR_RDMA_READ;
	struct ibv_sge local = sge(&a, reads ? LENGTH : 0, LENGTH);
	struct ibv_send_wr wr = request(&a, opcode, &local);

	describe("(opcode %d)", opcode);
	connect_ends();
	fill(a.buffer, 2 * LENGTH);
	wr.wr.rdma.remote_addr = address;
	wr.wr.rdma.rkey = rkey;
	post_receive(&b, 0, LENGTH, 2);
	expect_failure(&wr, status);
	CHECK(expect_event(&b, event).element.qp == b.qp);
	expect_completion(b.recv_cq, IBV_WC_WR_FLUSH_ERR, 2);
	EQUAL(qp_state(&b), IBV_QPS_ERR);
	CHECK(is_untouched(b.buffer, BUFFER_SIZE));
	CHECK(!is_untouched(a.buffer + LENGTH, 8));
}

static void expect_access_error(enum ibv_wr_opcode opcode, void *address, uint32_t rkey)
{
	expect_rdma_failure(opcode, (uintptr_t)address, rkey, IBV_WC_REM_ACCESS_ERR,
			    IBV_EVENT_QP_ACCESS_ERR);
}

static void expect_access_errors(void *address, uint32_t rkey)
{
	expect_access_error(IBV_WR_RDMA_WRITE, address, rkey);
	expect_access_error(IBV_WR_RDMA_READ, address, rkey);
}

static void unknown_rkey(void)
{
	open_ends();
	expect_access_errors(b.buffer, b.mr->rkey ^ 1);
	expect_access_errors(b.buffer, 0);
}

static void rkey_of_another_pd(void)
{
	struct ibv_mr *mr;

	open_ends();
	mr = register_memory(ibv_alloc_pd(b.context), b.buffer, LENGTH, ALL_ACCESS);
	expect_access_errors(b.buffer, mr->rkey);
}

static void rkey_after_deregistration(void)
{
	struct ibv_mr *mr;
	uint32_t rkey;

	open_ends();
	mr = register_memory(b.pd, b.buffer, LENGTH, ALL_ACCESS);
	rkey = mr->rkey;
	EQUAL(ibv_dereg_mr(mr), 0);
	register_memory(b.pd, b.buffer, LENGTH, ALL_ACCESS);
	expect_access_errors(b.buffer, rkey);
}

static void range_outside_region(void)
{
	uint32_t rkey;

	open_ends();
	rkey = register_memory(b.pd, b.buffer + 100, LENGTH, ALL_ACCESS)->rkey;
	expect_access_errors(b.buffer + 99, rkey);
	expect_access_errors(b.buffer + 101, rkey);
	expect_access_errors((void *)(UINTPTR_MAX - 100), rkey);
}

static void region_without_the_right(void)
{
	struct ibv_mr *mr;

	open_ends();
	mr = register_memory(b.pd, b.buffer, LENGTH, ALL_ACCESS & ~IBV_ACCESS_REMOTE_WRITE);
	expect_access_error(IBV_WR_RDMA_WRITE, b.buffer, mr->rkey);
	mr = register_memory(b.pd, b.buffer, LENGTH, ALL_ACCESS & ~IBV_ACCESS_REMOTE_READ);
	expect_access_error(IBV_WR_RDMA_READ, b.buffer, mr->rkey);
}

static void expect_invalid_request(enum ibv_wr_opcode opcode)
{
	expect_rdma_failure(opcode, (uintptr_t)b.buffer, b.mr->rkey, IBV_WC_REM_INV_REQ_ERR,
			    IBV_EVENT_QP_REQ_ERR);
}

static void qp_without_the_right(void)
{
	open_ends();
	b.attr.qp_access_flags = IBV_ACCESS_REMOTE_READ;
	expect_invalid_request(IBV_WR_RDMA_WRITE);
	b.attr.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	expect_invalid_request(IBV_WR_RDMA_READ);
}

static void read_without_responder_resources(void)
{
	open_ends();
	b.attr.max_dest_rd_atomic = 0;
	expect_invalid_request(IBV_WR_RDMA_READ);
}

static void expect_send_failure(enum ibv_wc_status status)
{
	struct ibv_sge local = sge(&a, 0, LENGTH);
	struct ibv_send_wr wr = request(&a, IBV_WR_SEND, &local);

	fill(a.buffer, LENGTH);
	expect_failure(&wr, status);
}

static void receive_too_short(void)
{
	open_and_connect();
	post_receive(&b, 0, LENGTH - 1, 2);
	expect_send_failure(IBV_WC_REM_INV_REQ_ERR);
	expect_completion(b.recv_cq, IBV_WC_LOC_LEN_ERR, 2);
	EQUAL(qp_state(&b), IBV_QPS_ERR);
	CHECK(is_untouched(b.buffer + LENGTH - 1, LENGTH));
}

static void receive_into_read_only_region(void)
{
	struct ibv_sge local;

	open_and_connect();
	local = sge(&b, 0, LENGTH);
	local.lkey = register_memory(b.pd, b.buffer, LENGTH, 0)->lkey;
	post_receive_list(&b, &local, 1, 2);
	expect_send_failure(IBV_WC_REM_OP_ERR);
	expect_completion(b.recv_cq, IBV_WC_LOC_PROT_ERR, 2);
	EQUAL(qp_state(&b), IBV_QPS_ERR);
	CHECK(is_untouched(b.buffer, LENGTH));
}

static void rnr_retries_run_out(void)
{
	open_ends();
	for (a.attr.rnr_retry = 0; a.attr.rnr_retry < 7; a.attr.rnr_retry += 3) {
		connect_ends();
		expect_send_failure(IBV_WC_RNR_RETRY_EXC_ERR);
		EQUAL(qp_state(&b), IBV_QPS_RTS);
		CHECK(is_untouched(b.buffer, LENGTH));
	}
}

static void retries_run_out(void)
{
	open_ends();
	a.attr.timeout = 10;	/* 4 ms */
	a.attr.retry_cnt = 2;
	connect_ends();
	EQUAL(ibv_destroy_qp(b.qp), 0);
	expect_send_failure(IBV_WC_RETRY_EXC_ERR);
}

const struct test_case error_cases[] = {
	CASE(unknown_lkey),
	CASE(lkey_of_another_pd),
	CASE(sge_past_its_region),
	CASE(read_into_read_only_region),
	CASE(kernel_opcode_from_user),
	CASE(unknown_rkey),
	CASE(rkey_of_another_pd),
	CASE(rkey_after_deregistration),
	CASE(range_outside_region),
	CASE(region_without_the_right),
	CASE(qp_without_the_right),
	CASE(read_without_responder_resources),
	CASE(receive_too_short),
	CASE(receive_into_read_only_region),
	CASE(rnr_retries_run_out),
	CASE(retries_run_out),
	{}
};
