// SPDX-License-Identifier: GPL-2.0
/*
 * Posting. A kernel consumer's bad request is refused with an errno. A program's
 * is already in its ring, so it completes with an error, as on hardware.
 */
#include "verbs/verbs.h"

static bool allowed(const struct shca_qp *qp, u32 opcode)
{
	const struct shca_wr_info *info = shca_wr_info(opcode);

	return (info->qp_types & BIT(qp->ibqp->qp_type)) &&
	       (qp->domain.kernel || !info->kernel_only);
}

static bool takes_sends(const struct shca_qp *qp)
{
	return READ_ONCE(qp->state) >= IB_QPS_RTS;
}

static u64 total_length(const struct ib_sge *sge, u32 num_sge)
{
	u64 length = 0;

	while (num_sge--)
		length += sge[num_sge].length;
	return length;
}

static void set_length(struct shca_send_wqe *wqe)
{
	u64 length = total_length(wqe->sge, wqe->num_sge);

	if (length > SHCA_MAX_MESSAGE)
		wqe->status = IB_WC_LOC_LEN_ERR;
	else
		wqe->length = length;
}

static int copy_kernel_data(const struct shca_sq *sq, struct shca_send_wqe *wqe,
			    const struct ib_send_wr *wr)
{
	if ((u32)wr->num_sge > sq->max_sge)
		return -EINVAL;

	if (!(wqe->flags & IB_SEND_INLINE)) {
		wqe->num_sge = wr->num_sge;
		memcpy(wqe->sge, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
		set_length(wqe);
		return 0;
	}

	if (!shca_wr_info(wr->opcode)->carries_data ||
	    total_length(wr->sg_list, wr->num_sge) > sq->max_inline)
		return -EINVAL;

	for (int i = 0; i < wr->num_sge; i++) {
		memcpy(wqe->data + wqe->length, ib_virt_dma_to_ptr(wr->sg_list[i].addr),
		       wr->sg_list[i].length);
		wqe->length += wr->sg_list[i].length;
	}
	return 0;
}

static int copy_kernel_address(const struct shca_qp *qp, struct shca_send_wqe *wqe,
			       const struct ib_ud_wr *wr)
{
	bool gsi = qp->ibqp->qp_type == IB_QPT_GSI;

	if (!wr->ah || (gsi && wr->pkey_index >= SHCA_PKEY_TABLE_LEN))
		return -EINVAL;

	wqe->ud.av = to_shca_ibah(wr->ah)->av;
	wqe->ud.qpn = wr->remote_qpn & SHCA_QPN_MASK;
	wqe->ud.qkey = wr->remote_qkey;
	wqe->ud.pkey_index = gsi ? wr->pkey_index : 0;
	return 0;
}

static int copy_kernel_request(const struct shca_qp *qp, struct shca_send_wqe *wqe,
			       const struct ib_send_wr *wr)
{
	memset(wqe, 0, sizeof(*wqe));
	wqe->wr_id = wr->wr_id;
	wqe->opcode = wr->opcode;
	wqe->flags = wr->send_flags;
	wqe->imm = wr->ex.imm_data;

	/* ib_drain_sq() posts a WRITE to a QP of any type, only to see it flushed. */
	if (READ_ONCE(qp->state) == IB_QPS_ERR) {
		wqe->status = IB_WC_WR_FLUSH_ERR;
		return 0;
	}
	if (!allowed(qp, wr->opcode))
		return -EINVAL;
	if (qp->service == IB_OPCODE_UD)
		return copy_kernel_address(qp, wqe, ud_wr(wr)) ?:
		       copy_kernel_data(&qp->sq, wqe, wr);

	switch (wr->opcode) {
	case IB_WR_REG_MR:
		wqe->reg.key = reg_wr(wr)->key;
		wqe->reg.rights = reg_wr(wr)->access;
		return (wqe->reg.key >> SHCA_KEY_SHIFT) == to_shca_mr(reg_wr(wr)->mr)->entry.id ?
		       0 : -EINVAL;
	case IB_WR_LOCAL_INV:
		return 0;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
		wqe->rdma.va = rdma_wr(wr)->remote_addr;
		wqe->rdma.rkey = rdma_wr(wr)->rkey;
		break;
	default:
		break;
	}
	return copy_kernel_data(&qp->sq, wqe, wr);
}

static int post_kernel_list(struct shca_qp *qp, const struct ib_send_wr *wr,
			    const struct ib_send_wr **bad) __must_hold(&qp->sq.post_lock)
{
	for (; wr; wr = wr->next) {
		struct shca_send_wqe *wqe = shca_sq_reserve(&qp->sq);
		int err = -EINVAL;

		if (takes_sends(qp))
			err = wqe ? copy_kernel_request(qp, wqe, wr) : -ENOMEM;
		if (err) {
			*bad = wr;
			return err;
		}
		shca_sq_commit(&qp->sq);
	}
	return 0;
}

/* The program may be rewriting @slot, so each field is read once. */
static bool copy_user_data(const struct shca_sq *sq, struct shca_send_wqe *wqe,
			   const struct rxe_send_wqe *slot)
{
	bool carries_data = shca_wr_info(wqe->opcode)->carries_data;
	u32 num_sge = READ_ONCE(slot->dma.num_sge);
	u32 length = READ_ONCE(slot->dma.length);

	/* ibv_wr_set_inline_data() sets no flag. */
	if (carries_data && !num_sge && length)
		wqe->flags |= IB_SEND_INLINE;

	if (wqe->flags & IB_SEND_INLINE) {
		if (!carries_data || length > sq->max_inline)
			return false;
		memcpy(wqe->data, slot->dma.inline_data, length);
		wqe->length = length;
		return true;
	}

	if (num_sge > sq->max_sge)
		return false;

	/* ibv_wr_set_sge_list() gets the total wrong, so add it up here. */
	memcpy(wqe->sge, slot->dma.sge, num_sge * sizeof(*wqe->sge));
	wqe->num_sge = num_sge;
	set_length(wqe);
	return true;
}

static bool copy_user_request(const struct shca_qp *qp, struct shca_send_wqe *wqe,
			      const struct rxe_send_wqe *slot)
{
	const struct rxe_send_wr *wr = &slot->wr;

	memset(wqe, 0, sizeof(*wqe));
	wqe->wr_id = READ_ONCE(wr->wr_id);
	wqe->opcode = READ_ONCE(wr->opcode);
	wqe->flags = READ_ONCE(wr->send_flags);
	wqe->imm = READ_ONCE(wr->ex.imm_data);

	if (!allowed(qp, wqe->opcode))
		return false;
	if (shca_wr_info(wqe->opcode)->local)
		return true;

	if (qp->service == IB_OPCODE_UD) {
		wqe->ud.qpn = READ_ONCE(wr->wr.ud.remote_qpn) & SHCA_QPN_MASK;
		wqe->ud.qkey = READ_ONCE(wr->wr.ud.remote_qkey);
		if (!shca_ah_lookup(qp->domain.pd, READ_ONCE(wr->wr.ud.ah_num), &wqe->ud.av))
			return false;
	} else {
		wqe->rdma.va = READ_ONCE(wr->wr.rdma.remote_addr);
		wqe->rdma.rkey = READ_ONCE(wr->wr.rdma.rkey);
	}
	return copy_user_data(&qp->sq, wqe, slot);
}

/* 1 if it took a request from the ring, 0 if there was none, or an errno. */
static int import_one(struct shca_qp *qp) __must_hold(&qp->sq.post_lock)
{
	struct shca_sq *sq = &qp->sq;
	struct shca_send_wqe *wqe;

	if (!takes_sends(qp)) {
		shca_sq_refuse(sq);
		return -EINVAL;
	}
	if (!shca_ring_distance(&sq->ring, sq->imported, shca_ring_producer(&sq->ring)))
		return 0;

	wqe = shca_sq_reserve(sq);
	if (!wqe)
		return -ENOMEM;

	if (!copy_user_request(qp, wqe, shca_ring_slot(&sq->ring, sq->imported++)))
		wqe->status = IB_WC_LOC_QP_OP_ERR;
	shca_sq_commit(sq);
	return 1;
}

/* Whatever is posted while this runs comes with a call of its own. */
static int import_ring(struct shca_qp *qp)
{
	int ret = 1;

	for (u32 i = 0; i <= qp->sq.mask && ret > 0; i++) {
		spin_lock_irq(&qp->sq.post_lock);
		ret = import_one(qp);
		spin_unlock_irq(&qp->sq.post_lock);
	}
	return min(ret, 0);
}

static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	unsigned long flags;
	int err;

	if (qp->domain.kernel) {
		spin_lock_irqsave(&qp->sq.post_lock, flags);
		err = post_kernel_list(qp, wr, bad);
		spin_unlock_irqrestore(&qp->sq.post_lock, flags);
	} else {
		/* A program posts to its ring, and then calls with an empty list. */
		*bad = wr;
		err = wr ? -EINVAL : import_ring(qp);
	}

	shca_qp_kick(qp);
	return err;
}

static int post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	int err;

	if (!qp->domain.kernel || READ_ONCE(qp->state) == IB_QPS_RESET) {
		*bad = wr;
		return -EINVAL;
	}

	err = shca_rq_post(&qp->rq, wr, bad);

	/* Pairs with the barrier in shca_qp_set_state(): it flushes these, or we see Error. */
	smp_mb();
	if (READ_ONCE(qp->state) == IB_QPS_ERR)
		shca_qp_kick(qp);
	return err;
}

const struct ib_device_ops shca_post_ops = {
	.post_recv = post_recv,
	.post_send = post_send,
};
