// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <string.h>

#include "operation.h"

const struct operation operations[] = {
	[SEND] = { IBV_WR_SEND, IBV_WC_SEND, IBV_WC_RECV },
	[SEND_WITH_IMM] = { IBV_WR_SEND_WITH_IMM, IBV_WC_SEND, IBV_WC_RECV, true },
	[WRITE] = { IBV_WR_RDMA_WRITE, IBV_WC_RDMA_WRITE },
	[WRITE_WITH_IMM] = {
		IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WC_RDMA_WRITE, IBV_WC_RECV_RDMA_WITH_IMM, true
	},
	[READ] = { IBV_WR_RDMA_READ, IBV_WC_RDMA_READ },
	[COMPARE_SWAP] = { IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WC_COMP_SWAP, .on_word = true },
	[FETCH_ADD] = { IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WC_FETCH_ADD, .on_word = true },
	[ATOMIC_WRITE] = { IBV_WR_ATOMIC_WRITE, IBV_WC_ATOMIC_WRITE, .on_word = true },
	[FLUSH] = { IBV_WR_FLUSH, IBV_WC_FLUSH },
};

struct place place_in(const struct ibv_mr *mr, size_t offset)
{
	uintptr_t address = (uintptr_t)mr->addr + offset;

	return (struct place){ (uint8_t *)address, address, mr->lkey, mr->rkey };
}

void open_for_every_operation(void)
{
	open_ends();
	a.send_ops = EXTENDED_OPS;
	connect_ends();
}

struct ibv_qp_ex *start_requests(struct end *end)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(end->qp);

	CHECK(qp);
	ibv_wr_start(qp);
	qp->wr_id = 0;
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

void finish_request(struct ibv_qp_ex *qp)
{
	if (qp->qp_base.qp_type == IBV_QPT_XRC_SEND)
		ibv_wr_set_xrc_srqn(qp, a.remote_srq);
	EQUAL(ibv_wr_complete(qp), 0);
}

void post_flush(struct place remote, size_t length, int placement, int selectivity)
{
	struct ibv_qp_ex *qp = start_requests(&a);

	ibv_wr_flush(qp, remote.rkey, remote.address, length, placement, selectivity);
	finish_request(qp);
}

static void post_atomic_write(struct place local, struct place remote)
{
	struct ibv_qp_ex *qp = start_requests(&a);

	ibv_wr_atomic_write(qp, remote.rkey, remote.address, local.bytes);
	finish_request(qp);
}

void post_request(int operation, struct place local, struct place remote, uint32_t length)
{
	const struct operation *op = &operations[operation];
	struct ibv_sge list = { local.address, op->on_word ? 8 : length, local.lkey };
	struct ibv_send_wr wr = request(&a, op->opcode, &list);

	if (op->on_word) {
		wr.wr.atomic.remote_addr = remote.address;
		wr.wr.atomic.rkey = remote.rkey;
		wr.wr.atomic.compare_add = operation == FETCH_ADD ? OPERAND : COMPARED;
		wr.wr.atomic.swap = OPERAND;
	} else {
		wr.wr.rdma.remote_addr = remote.address;
		wr.wr.rdma.rkey = remote.rkey;
	}

	if (operation == FLUSH)
		post_flush(remote, length, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE);
	else if (operation == ATOMIC_WRITE)
		post_atomic_write(local, remote);
	else
		post(&a, &wr);
}

void post_operation(int operation, struct place local, struct place remote, uint32_t length)
{
	enum ibv_wc_opcode arrives_as = operations[operation].arrives_as;
	struct ibv_sge list = { remote.address, length, remote.lkey };

	if (arrives_as)
		post_receive_list(&b, &list, arrives_as == IBV_WC_RECV, length);
	post_request(operation, local, remote, length);
}

void expect_done(const struct operation *op, uint32_t length)
{
	struct ibv_wc wc = expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);

	EQUAL(wc.opcode, op->completes_as);
	if (op->opcode == IBV_WR_RDMA_READ || op->on_word)
		EQUAL(wc.byte_len, length);
	if (!op->arrives_as)
		return;

	wc = expect_completion(b.recv_cq, IBV_WC_SUCCESS, length);
	EQUAL(wc.opcode, op->arrives_as);
	EQUAL(wc.byte_len, length);
	EQUAL(!!(wc.wc_flags & IBV_WC_WITH_IMM), op->immediate);
	if (op->immediate)
		EQUAL(ntohl(wc.imm_data), IMMEDIATE);
}

static void exercise_atomic(int operation, struct place local, struct place remote)
{
	uint64_t *word = (uint64_t *)remote.bytes, *original = (uint64_t *)local.bytes;

	*word = COMPARED;
	*original = 0;
	post_request(operation, local, remote, 8);
	expect_done(&operations[operation], 8);
	EQUAL(*original, COMPARED);
	EQUAL(*word, operation == FETCH_ADD ? COMPARED + OPERAND : OPERAND);
}

void exercise(int operation, struct place local, struct place remote, uint32_t length)
{
	describe("(opcode %d, %u bytes)", operations[operation].opcode, length);
	if (operation == COMPARE_SWAP || operation == FETCH_ADD) {
		exercise_atomic(operation, local, remote);
		return;
	}

	if (operation == ATOMIC_WRITE)
		length = 8;
	fill(operation == READ ? remote.bytes : local.bytes, length);
	post_operation(operation, local, remote, length);
	expect_done(&operations[operation], length);

	/* On UC no completion shows when a plain WRITE has arrived. */
	if (operation == WRITE && a.qp->qp_type == IBV_QPT_UC)
		CHECK(becomes_equal(remote.bytes, local.bytes, length));
	else
		EQUAL(!memcmp(local.bytes, remote.bytes, length), operation != FLUSH || !length);
}

void exercise_each(int count, struct place local, struct place remote, uint32_t length)
{
	for (int operation = 0; operation < count; operation++)
		exercise(operation, local, remote, length);
}

void exercise_buffers(int count, uint32_t length)
{
	exercise_each(count, place_in(a.mr, 0), place_in(b.mr, 0), length);
}

void expect_nak(enum ibv_wc_status status)
{
	bool access = status == IBV_WC_REM_ACCESS_ERR;

	expect_completion(a.send_cq, status, 0);
	expect_event(&b, access ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR);
	EQUAL(qp_state(&a), IBV_QPS_ERR);
	EQUAL(qp_state(&b), IBV_QPS_ERR);
}

void expect_refusal(int operation, struct place remote, uint32_t length, enum ibv_wc_status status)
{
	static uint8_t before[8 * PAGE];

	describe("(opcode %d, %u bytes)", operations[operation].opcode, length);
	memcpy(before, b.buffer, sizeof(before));
	fill(a.buffer, length);
	post_request(operation, place_in(a.mr, 0), remote, length);
	expect_nak(status);
	CHECK(!memcmp(b.buffer, before, sizeof(before)));
}

void post_bind(struct end *end, struct ibv_mw *mw, struct ibv_mw_bind_info info, uint32_t key)
{
	struct ibv_mw_bind bind = { .send_flags = IBV_SEND_SIGNALED, .bind_info = info };
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { mw, key, info },
	};

	if (mw->type == IBV_MW_TYPE_1)
		EQUAL(ibv_bind_mw(end->qp, mw, &bind), 0);
	else
		post(end, &wr);
}

struct place bind_window(struct end *end, struct ibv_mw *mw, struct ibv_mw_bind_info info)
{
	uint32_t key = ibv_inc_rkey(mw->rkey);

	post_bind(end, mw, info, key);
	EQUAL(expect_completion(end->send_cq, IBV_WC_SUCCESS, 0).opcode, IBV_WC_BIND_MW);
	mw->rkey = key;
	return (struct place) {
		.bytes = (uint8_t *)info.addr,
		.address = info.mw_access_flags & IBV_ACCESS_ZERO_BASED ? 0 : info.addr,
		.rkey = key,
	};
}

void post_invalidation(struct end *end, enum ibv_wr_opcode opcode, uint32_t key)
{
	struct ibv_send_wr wr = request(end, opcode, NULL);

	wr.invalidate_rkey = key;
	post(end, &wr);
}
