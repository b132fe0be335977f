// SPDX-License-Identifier: GPL-2.0
/*
 * Posting work requests. A ULP's bad request is refused with an errno. One from user space is
 * already in its ring, so it completes with an error, as on hardware.
 */
#include "transport/ext/ext.h"
#include "transport/req/doorbell.h"
#include "verbs/verbs.h"

static int shca_copy_kernel_data(const struct shca_qp *qp, struct shca_send_wqe *wqe,
				 const struct ib_send_wr *wr)
{
	const struct shca_sq *sq = &qp->sq;

	if ((u32)wr->num_sge > sq->max_sge)
		return shca_qp_refuse(qp, -EINVAL, "the WR has %d SGEs", wr->num_sge);

	if (!(wqe->flags & IB_SEND_INLINE)) {
		shca_wqe_set_sge(wqe, wr->sg_list, wr->num_sge);
		return 0;
	}

	if (!shca_wr_info(wr->opcode)->carries_data ||
	    shca_total_length(wr->sg_list, wr->num_sge) > sq->max_inline)
		return shca_qp_refuse(qp, -EINVAL, "the WR cannot have this inline data");

	for (int i = 0; i < wr->num_sge; i++) {
		memcpy(wqe->data + wqe->length, ib_virt_dma_to_ptr(wr->sg_list[i].addr),
		       wr->sg_list[i].length);
		wqe->length += wr->sg_list[i].length;
	}
	return 0;
}

static int shca_copy_kernel_address(const struct shca_qp *qp, struct shca_send_wqe *wqe,
				    const struct ib_ud_wr *wr)
{
	bool gsi = qp->ibqp->qp_type == IB_QPT_GSI;

	if (!wr->ah || (gsi && wr->pkey_index >= SHCA_PKEY_TABLE_LEN))
		return shca_qp_refuse(qp, -EINVAL, "the WR has no AH, or a bad P_Key index");

	wqe->ud.av = to_shca_verbs_ah(wr->ah)->av;
	wqe->ud.qpn = wr->remote_qpn & SHCA_QPN_MASK;
	wqe->ud.qkey = wr->remote_qkey;
	wqe->ud.pkey_index = gsi ? wr->pkey_index : 0;
	return 0;
}

static int shca_copy_kernel_request(const struct shca_qp *qp, struct shca_send_wqe *wqe,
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
	if (!shca_wr_allowed(qp, wr->opcode))
		return shca_qp_refuse(qp, -EINVAL, "WR opcode %d is not allowed", wr->opcode);
	if (qp->service == IB_OPCODE_UD)
		return shca_copy_kernel_address(qp, wqe, ud_wr(wr)) ?:
		       shca_copy_kernel_data(qp, wqe, wr);

	switch ((u32)wr->opcode) {
	case IB_WR_REG_MR:
		wqe->reg.key = reg_wr(wr)->key;
		wqe->reg.access = reg_wr(wr)->access;
		if (wqe->reg.key >> SHCA_KEY_SHIFT != to_shca_mr(reg_wr(wr)->mr)->entry.id)
			return shca_qp_refuse(qp, -EINVAL, "the key to register is another MR's");
		return 0;
	case IB_WR_LOCAL_INV:
		return 0;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
	case IB_WR_ATOMIC_WRITE:
		wqe->rdma.va = rdma_wr(wr)->remote_addr;
		wqe->rdma.rkey = rdma_wr(wr)->rkey;
		break;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		wqe->rdma.va = atomic_wr(wr)->remote_addr;
		wqe->rdma.rkey = atomic_wr(wr)->rkey;
		shca_wqe_set_atomic(wqe, atomic_wr(wr)->compare_add, atomic_wr(wr)->swap);
		break;
	default:
		break;
	}
	return shca_copy_kernel_data(qp, wqe, wr);
}

static int shca_post_kernel_list(struct shca_qp *qp, const struct ib_send_wr *wr,
				 const struct ib_send_wr **bad) __must_hold(&qp->sq.post_lock)
{
	for (; wr; wr = wr->next) {
		struct shca_send_wqe *wqe = shca_sq_reserve(&qp->sq);
		int err;

		if (!shca_takes_sends(qp))
			err = shca_qp_refuse(qp, -EINVAL, "a send was posted before RTS");
		else if (!wqe)
			err = shca_qp_refuse(qp, -ENOMEM, "the send queue is full");
		else
			err = shca_copy_kernel_request(qp, wqe, wr);
		if (err) {
			*bad = wr;
			return err;
		}
		shca_sq_commit(&qp->sq);
	}
	return 0;
}

int shca_post_kernel(struct shca_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	unsigned long flags;
	u32 first;
	int err;

	spin_lock_irqsave(&qp->sq.post_lock, flags);
	first = qp->sq.head;
	err = shca_post_kernel_list(qp, wr, bad);
	if (qp->storage_ulp)
		shca_doorbell_note_command(qp, first);
	spin_unlock_irqrestore(&qp->sq.post_lock, flags);
	return err;
}

static int shca_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	int err;

	if (qp->access_ctx.kernel) {
		err = shca_post_kernel(qp, wr, bad);
	} else {
		/* User space posts to its ring, and then rings the doorbell with an empty list. */
		*bad = wr;
		if (wr || shca_ext(qp)->is_target)
			err = shca_qp_refuse(qp, -EINVAL, "sends must be posted to a send ring");
		else
			err = shca_doorbell_import(qp);
	}

	shca_doorbell_ring(qp);
	return err;
}

static int shca_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	int err;

	if (!qp->access_ctx.kernel || !shca_qp_has_rq(qp) || READ_ONCE(qp->state) == IB_QPS_RESET) {
		*bad = wr;
		return shca_qp_refuse(qp, -EINVAL,
				      "post_recv needs a ULP's RQ that is not in Reset");
	}

	err = shca_rq_post(&qp->rq, ibqp->device, wr, bad);

	/*
	 * Pairs with the barrier in shca_qp_set_state(): its flush sees these WQEs, or we see
	 * Error.
	 */
	smp_mb();
	if (READ_ONCE(qp->state) == IB_QPS_ERR)
		shca_qp_kick(qp);
	return err;
}

const struct ib_device_ops shca_post_ops = {
	.post_recv = shca_post_recv,
	.post_send = shca_post_send,
};
