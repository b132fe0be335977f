// SPDX-License-Identifier: GPL-2.0
/* The ibv_wr_*() calls that build send work requests, and shca's shcadv_wr_*() additions. */
#include <endian.h>

#include "request.h"

static struct send_queue *queue_of(struct ibv_qp_ex *ibv)
{
	return &to_qp(&ibv->qp_base)->sq;
}

/*
 * Starts a WQE. IBV_SEND_INLINE is ignored, because the later ibv_wr_set_*() call decides whether
 * the data is inline.
 */
static struct rxe_send_wr *add(struct ibv_qp_ex *ibv, uint32_t opcode)
{
	return add_request(queue_of(ibv), opcode, ibv->wr_id, ibv->wr_flags & ~IBV_SEND_INLINE);
}

static void wr_start(struct ibv_qp_ex *ibv)
{
	start_requests(queue_of(ibv));
}

static void wr_abort(struct ibv_qp_ex *ibv)
{
	pthread_spin_unlock(&queue_of(ibv)->ring.lock);
}

static int wr_complete(struct ibv_qp_ex *ibv)
{
	struct send_queue *sq = queue_of(ibv);
	int error = sq->error;

	if (!error)
		return finish_requests(to_qp(&ibv->qp_base), sq->next);

	wr_abort(ibv);
	return error;
}

static void wr_send(struct ibv_qp_ex *ibv)
{
	add(ibv, IBV_WR_SEND);
}

static void wr_send_imm(struct ibv_qp_ex *ibv, __be32 immediate)
{
	add(ibv, IBV_WR_SEND_WITH_IMM)->ex.imm_data = immediate;
}

static void wr_send_inv(struct ibv_qp_ex *ibv, uint32_t rkey)
{
	add(ibv, IBV_WR_SEND_WITH_INV)->ex.invalidate_rkey = rkey;
}

static void wr_write(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t address)
{
	set_remote(add(ibv, IBV_WR_RDMA_WRITE), rkey, address);
}

static void wr_write_imm(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t address, __be32 immediate)
{
	struct rxe_send_wr *wr = add(ibv, IBV_WR_RDMA_WRITE_WITH_IMM);

	set_remote(wr, rkey, address);
	wr->ex.imm_data = immediate;
}

static void wr_read(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t address)
{
	set_remote(add(ibv, IBV_WR_RDMA_READ), rkey, address);
}

static void wr_compare_swap(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t address,
			    uint64_t compare, uint64_t swap)
{
	set_atomic(add(ibv, IBV_WR_ATOMIC_CMP_AND_SWP), rkey, address, compare, swap);
}

static void wr_fetch_add(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t address, uint64_t value)
{
	set_atomic(add(ibv, IBV_WR_ATOMIC_FETCH_AND_ADD), rkey, address, value, 0);
}

static void wr_atomic_write(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t address,
			    const void *word)
{
	set_remote(add(ibv, IBV_WR_ATOMIC_WRITE), rkey, address);
	add_inline(queue_of(ibv), word, sizeof(uint64_t));
}

#ifdef HAVE_FLUSH
static void wr_flush(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t address, size_t length,
		     uint8_t placement, uint8_t selectivity)
{
	struct rxe_send_wr *wr = add(ibv, IBV_WR_FLUSH);

	wr->wr.flush.remote_addr = address;
	wr->wr.flush.rkey = rkey;
	wr->wr.flush.type = placement;
	wr->wr.flush.level = selectivity;
	queue_of(ibv)->last->dma.length = length;
	if (length > UINT32_MAX && selectivity == IBV_FLUSH_RANGE)
		fail(queue_of(ibv), EINVAL);
}
#endif

static void wr_bind_mw(struct ibv_qp_ex *ibv, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	set_binding(add(ibv, IBV_WR_BIND_MW), mw, rkey, info);
}

static void wr_local_inv(struct ibv_qp_ex *ibv, uint32_t rkey)
{
	add(ibv, IBV_WR_LOCAL_INV)->ex.invalidate_rkey = rkey;
}

static void wr_set_ud_addr(struct ibv_qp_ex *ibv, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	set_datagram(queue_of(ibv), ah, qpn, qkey);
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *ibv, uint32_t number)
{
	extension_of(queue_of(ibv)->last)->number = number;
}

static void wr_set_sge(struct ibv_qp_ex *ibv, uint32_t lkey, uint64_t address, uint32_t length)
{
	set_list(queue_of(ibv), &(struct ibv_sge){ address, length, lkey }, 1);
}

static void wr_set_sge_list(struct ibv_qp_ex *ibv, size_t count, const struct ibv_sge *list)
{
	set_list(queue_of(ibv), list, count);
}

static void wr_set_inline(struct ibv_qp_ex *ibv, void *data, size_t length)
{
	add_inline(queue_of(ibv), data, length);
}

static void wr_set_inline_list(struct ibv_qp_ex *ibv, size_t count, const struct ibv_data_buf *list)
{
	for (size_t i = 0; i < count; i++)
		add_inline(queue_of(ibv), list[i].addr, list[i].length);
}

int shcadv_wr_set_rd_addr(struct ibv_qp_ex *ibv, uint32_t eec_num, uint32_t remote_qpn,
			  uint32_t remote_qkey)
{
	struct shca_wqe_extension *extension;

	if (!has_extension(ibv->qp_base.context, SHCA_EXT_RD))
		return EOPNOTSUPP;
	if (ibv->qp_base.qp_type != IBV_QPT_DRIVER) {
		fail(queue_of(ibv), EINVAL);
		return EINVAL;
	}

	extension = extension_of(queue_of(ibv)->last);
	extension->number = eec_num;
	extension->remote_qpn = remote_qpn;
	extension->remote_qkey = remote_qkey;
	return 0;
}

static int add_verify(struct ibv_qp_ex *ibv, uint32_t opcode, uint32_t rkey, uint64_t address,
		      uint32_t length)
{
	struct ibv_context *context = ibv->qp_base.context;
	enum ibv_qp_type type = ibv->qp_base.qp_type;

	if (!has_extension(context, SHCA_EXT_VERIFY))
		return EOPNOTSUPP;

	set_remote(add(ibv, opcode), rkey, address);
	extension_of(queue_of(ibv)->last)->verify_length = length;
	if (length > to_context(context)->max_verify_length || type == IBV_QPT_UC ||
	    type == IBV_QPT_UD)
		fail(queue_of(ibv), EINVAL);
	return queue_of(ibv)->error;
}

int shcadv_wr_verify(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t address, uint32_t length)
{
	return add_verify(ibv, SHCA_WR_VERIFY_COMPUTE, rkey, address, length);
}

int shcadv_wr_verify_check(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t address, uint32_t length,
			   uint64_t expected)
{
	int error = add_verify(ibv, SHCA_WR_VERIFY_CHECK, rkey, address, length);
	__be64 hash = htobe64(expected);

	if (!error)
		add_inline(queue_of(ibv), &hash, sizeof(hash));
	return error;
}

void offer_builders(struct qp *qp)
{
	struct ibv_qp_ex *ibv = &qp->verbs.qp_ex;

	qp->verbs.comp_mask |= VERBS_QP_EX;
	ibv->wr_start = wr_start;
	ibv->wr_abort = wr_abort;
	ibv->wr_complete = wr_complete;
	ibv->wr_send = wr_send;
	ibv->wr_send_imm = wr_send_imm;
	ibv->wr_send_inv = wr_send_inv;
	ibv->wr_rdma_write = wr_write;
	ibv->wr_rdma_write_imm = wr_write_imm;
	ibv->wr_rdma_read = wr_read;
	ibv->wr_atomic_cmp_swp = wr_compare_swap;
	ibv->wr_atomic_fetch_add = wr_fetch_add;
	ibv->wr_atomic_write = wr_atomic_write;
#ifdef HAVE_FLUSH
	ibv->wr_flush = wr_flush;
#endif
	ibv->wr_bind_mw = wr_bind_mw;
	ibv->wr_local_inv = wr_local_inv;
	ibv->wr_set_ud_addr = wr_set_ud_addr;
	ibv->wr_set_xrc_srqn = wr_set_xrc_srqn;
	ibv->wr_set_sge = wr_set_sge;
	ibv->wr_set_sge_list = wr_set_sge_list;
	ibv->wr_set_inline_data = wr_set_inline;
	ibv->wr_set_inline_data_list = wr_set_inline_list;
}
