// SPDX-License-Identifier: GPL-2.0
/* The ibv_wr_*() calls, and CQs that are polled with ibv_start_poll(). */
#include <arpa/inet.h>
#include <string.h>

#include "lib/operation.h"

#define LENGTH		3000
#define SEND_OPS	(IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define UC_OPS		(SEND_OPS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM)
#define RC_OPS		(UC_OPS | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | \
			 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD)

static void connect_extended(enum ibv_qp_type type, uint64_t send_ops)
{
	open_ends_as(type);
	a.send_ops = send_ops;
	b.send_ops = send_ops;
	connect_ends();
}

static void set_sge(struct ibv_qp_ex *qp, size_t offset, uint32_t length)
{
	ibv_wr_set_sge(qp, a.mr->lkey, (uintptr_t)a.buffer + offset, length);
}

/* Posts @count operations with one ibv_wr_complete(). Each has its own page at both ends. */
static void expect_batch(int count)
{
	uint64_t *words[] = { (void *)(b.buffer + COMPARE_SWAP * PAGE),
			      (void *)(b.buffer + FETCH_ADD * PAGE) };
	struct ibv_qp_ex *qp = start_requests(&a);

	fill(a.buffer, count * PAGE);
	*words[0] = COMPARED;
	*words[1] = COMPARED;
	for (int i = 0; i < count; i++) {
		struct place remote = place_in(b.mr, i * PAGE);

		if (operations[i].arrives_as)
			post_receive(&b, i * PAGE, LENGTH, LENGTH);
		if (i == SEND)
			ibv_wr_send(qp);
		else if (i == SEND_WITH_IMM)
			ibv_wr_send_imm(qp, htonl(IMMEDIATE));
		else if (i == WRITE)
			ibv_wr_rdma_write(qp, remote.rkey, remote.address);
		else if (i == WRITE_WITH_IMM)
			ibv_wr_rdma_write_imm(qp, remote.rkey, remote.address, htonl(IMMEDIATE));
		else if (i == READ)
			ibv_wr_rdma_read(qp, remote.rkey, remote.address);
		else if (i == COMPARE_SWAP)
			ibv_wr_atomic_cmp_swp(qp, remote.rkey, remote.address, COMPARED, OPERAND);
		else
			ibv_wr_atomic_fetch_add(qp, remote.rkey, remote.address, OPERAND);
		set_sge(qp, i * PAGE, operations[i].on_word ? 8 : LENGTH);
	}
	EQUAL(ibv_wr_complete(qp), 0);

	for (int i = 0; i < count; i++)
		expect_done(&operations[i], operations[i].on_word ? 8 : LENGTH);
	for (int i = 0; i < count; i++) {
		describe("(opcode %d)", operations[i].opcode);
		if (!operations[i].on_word) {
			CHECK(!memcmp(a.buffer + i * PAGE, b.buffer + i * PAGE, LENGTH));
			continue;
		}
		EQUAL(*(uint64_t *)(a.buffer + i * PAGE), COMPARED);
		EQUAL(*words[i == FETCH_ADD], i == FETCH_ADD ? COMPARED + OPERAND : OPERAND);
	}
}

static void batch_on_rc(void)
{
	connect_extended(IBV_QPT_RC, RC_OPS);
	expect_batch(ATOMIC_WRITE);
}

static void batch_on_uc(void)
{
	connect_extended(IBV_QPT_UC, UC_OPS);
	expect_batch(UC_OPERATIONS);
}

static void list_inline_and_abort(void)
{
	struct ibv_sge list[2];
	struct ibv_qp_ex *qp;

	connect_extended(IBV_QPT_RC, RC_OPS);
	fill(a.buffer, LENGTH + MAX_INLINE);
	list[0] = sge(&a, 0, 7);
	list[1] = sge(&a, 7, LENGTH - 7);
	post_receive(&b, 0, LENGTH, LENGTH);
	post_receive(&b, LENGTH, MAX_INLINE, MAX_INLINE);

	qp = start_requests(&a);
	ibv_wr_send(qp);
	set_sge(qp, 0, 1);
	ibv_wr_abort(qp);

	qp = start_requests(&a);
	ibv_wr_send(qp);
	ibv_wr_set_sge_list(qp, 2, list);
	ibv_wr_send(qp);
	ibv_wr_set_inline_data(qp, a.buffer + LENGTH, MAX_INLINE);
	EQUAL(ibv_wr_complete(qp), 0);
	expect_done(&operations[SEND], LENGTH);
	expect_done(&operations[SEND], MAX_INLINE);
	CHECK(!memcmp(b.buffer, a.buffer, LENGTH + MAX_INLINE));
}

static void windows(void)
{
	const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND;
	struct ibv_mw_bind_info info = { .length = PAGE, .mw_access_flags = REMOTE_ACCESS };
	struct ibv_qp_ex *qp;
	struct place window;
	struct ibv_mw *mw;

	connect_extended(IBV_QPT_RC, IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV |
			 IBV_QP_EX_WITH_SEND_WITH_INV);
	mw = ibv_alloc_mw(b.pd, IBV_MW_TYPE_2);
	CHECK(mw);
	info.mr = register_memory(b.pd, b.buffer, PAGE, access);
	info.addr = (uintptr_t)b.buffer;
	window = place_in(info.mr, 0);
	window.rkey = ibv_inc_rkey(mw->rkey);

	qp = start_requests(&b);
	ibv_wr_bind_mw(qp, mw, mw->rkey, &info);
	ibv_wr_local_inv(qp, mw->rkey);
	ibv_wr_bind_mw(qp, mw, window.rkey, &info);
	EQUAL(ibv_wr_complete(qp), 0);
	for (int i = 0; i < 3; i++)
		expect_completion(b.send_cq, IBV_WC_SUCCESS, 0);
	exercise(WRITE, place_in(a.mr, 0), window, LENGTH);

	post_receive(&b, 0, 0, 0);
	qp = start_requests(&a);
	ibv_wr_send_inv(qp, window.rkey);
	EQUAL(ibv_wr_complete(qp), 0);
	expect_done(&operations[SEND], 0);
	expect_refusal(WRITE, window, 1, IBV_WC_REM_ACCESS_ERR);
}

static struct ibv_cq_ex *receive_on_extended_cq(int entries, uint32_t flags)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = entries,
		.cq_context = &b,
		.channel = b.channel,
		.wc_flags = IBV_WC_STANDARD_FLAGS,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
		.flags = flags,
	};
	struct ibv_cq_ex *cq = ibv_create_cq_ex(b.context, &attr);

	CHECK(cq);
	b.recv_cq = ibv_cq_ex_to_cq(cq);
	b.init.recv_cq = b.recv_cq;
	connect_ends();
	return cq;
}

static void datagram_to_an_extended_cq(void)
{
	struct ibv_poll_cq_attr attr = {};
	struct ibv_cq_ex *cq;
	struct ibv_qp_ex *qp;
	struct ibv_ah *ah;

	open_ends_as(IBV_QPT_UD);
	a.send_ops = SEND_OPS;
	cq = receive_on_extended_cq(8, 0);
	ah = ibv_create_ah(a.pd, &a.attr.ah_attr);
	CHECK(ah);
	EQUAL(ibv_start_poll(cq, &attr), ENOENT);
	EQUAL(ibv_req_notify_cq(b.recv_cq, 0), 0);
	post_receive(&b, 0, PAGE, 5);
	fill(a.buffer, 500);

	qp = start_requests(&a);
	ibv_wr_send_imm(qp, htonl(IMMEDIATE));
	ibv_wr_set_ud_addr(qp, ah, b.qp->qp_num, QKEY);
	set_sge(qp, 0, 500);
	EQUAL(ibv_wr_complete(qp), 0);

	CHECK(becomes_readable(b.channel->fd, patience_ms));
	EQUAL(ibv_start_poll(cq, &attr), 0);
	EQUAL(cq->status, IBV_WC_SUCCESS);
	EQUAL(cq->wr_id, 5);
	EQUAL(ibv_wc_read_opcode(cq), IBV_WC_RECV);
	EQUAL(ibv_wc_read_byte_len(cq), GRH + 500);
	EQUAL(ibv_wc_read_wc_flags(cq), IBV_WC_GRH | IBV_WC_WITH_IMM);
	EQUAL(ntohl(ibv_wc_read_imm_data(cq)), IMMEDIATE);
	EQUAL(ibv_wc_read_qp_num(cq), b.qp->qp_num);
	EQUAL(ibv_wc_read_src_qp(cq), a.qp->qp_num);
	ibv_end_poll(cq);
	EQUAL(ibv_start_poll(cq, &attr), ENOENT);
	CHECK(!memcmp(b.buffer + GRH, a.buffer, 500));
}

static void overrun_may_be_ignored(void)
{
	struct ibv_poll_cq_attr attr = {};
	struct ibv_cq_ex *cq;

	open_ends();
	cq = receive_on_extended_cq(3, IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN);
	for (int id = 0; id < cq->cqe + 2; id++) {
		post_receive(&b, 0, 100, id);
		post_simple(&a, IBV_WR_SEND, 1, id);
		expect_completion(a.send_cq, IBV_WC_SUCCESS, id);
	}
	exercise(READ, place_in(a.mr, 0), place_in(b.mr, 0), 1);
	expect_no_event(&b);

	for (int id = 0; id < cq->cqe; id++) {
		EQUAL(id ? ibv_next_poll(cq) : ibv_start_poll(cq, &attr), 0);
		EQUAL(cq->wr_id, id);
	}
	ibv_end_poll(cq);
	exercise_buffers(DATA_OPERATIONS, LENGTH);
}

/* Before rdma-core 55, each ibv_end_poll() here moves the consumer index past the producer. */
static void polling_until_empty(void)
{
	struct ibv_poll_cq_attr attr = {};
	struct ibv_cq_ex *cq;

	open_ends();
	cq = receive_on_extended_cq(1, 0);
	for (int round = 0; round < 8; round++) {
		for (int id = 0; id < cq->cqe; id++) {
			post_receive(&b, 0, 100, id);
			post_simple(&a, IBV_WR_SEND, 1, id);
			expect_completion(a.send_cq, IBV_WC_SUCCESS, id);
		}
		exercise(READ, place_in(a.mr, 0), place_in(b.mr, 0), 1);

		for (int id = 0; id < cq->cqe; id++) {
			EQUAL(id ? ibv_next_poll(cq) : ibv_start_poll(cq, &attr), 0);
			EQUAL(cq->wr_id, id);
		}
		EQUAL(ibv_next_poll(cq), ENOENT);
		ibv_end_poll(cq);
		if (round % 2) {
			EQUAL(ibv_req_notify_cq(b.recv_cq, 1), 0);
			EQUAL(ibv_start_poll(cq, &attr), ENOENT);
		}
	}
	expect_no_event(&b);
}

const struct test_case extended_cases[] = {
	CASE(batch_on_rc),
	CASE(batch_on_uc),
	CASE(list_inline_and_abort),
	CASE(windows),
	CASE(datagram_to_an_extended_cq),
	CASE(overrun_may_be_ignored),
	CASE(polling_until_empty),
	{}
};
