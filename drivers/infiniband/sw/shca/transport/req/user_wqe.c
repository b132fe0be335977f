// SPDX-License-Identifier: GPL-2.0
/*
 * Copying send requests out of a user ring. User space may be rewriting them, so each field is read
 * once.
 */
#include "transport/req/doorbell.h"

static bool shca_wqe_copy_data(const struct shca_sq *sq, struct shca_send_wqe *wqe,
			       const struct rxe_send_wqe *slot)
{
	bool carries_data = shca_wr_info(wqe->opcode)->carries_data;
	u32 num_sge = READ_ONCE(slot->dma.num_sge);
	u32 length = READ_ONCE(slot->dma.length);

	/* ibv_wr_set_inline_data() and ibv_wr_atomic_write() do not set IB_SEND_INLINE. */
	if (carries_data && !num_sge && length)
		wqe->flags |= IB_SEND_INLINE;

	if (wqe->flags & IB_SEND_INLINE) {
		if (!carries_data || length > sq->max_inline)
			return false;
		/* If user space rewrites the data meanwhile, it corrupts only its own message. */
		data_race(memcpy(wqe->data, slot->dma.inline_data, length));
		wqe->length = length;
		return true;
	}

	if (num_sge > sq->max_sge)
		return false;

	/*
	 * The stock provider's ibv_wr_set_sge_list() gets the total length wrong, so add it up
	 * here.
	 */
	shca_wqe_set_sge(wqe, slot->dma.sge, num_sge);
	return true;
}

static void shca_wqe_copy_bind(const struct shca_qp *qp, struct shca_bind *bind,
			       const struct rxe_send_wr *wr)
{
	bind->addr = READ_ONCE(wr->wr.mw.addr);
	bind->length = READ_ONCE(wr->wr.mw.length);
	bind->region_key = READ_ONCE(wr->wr.mw.mr_lkey);
	bind->access = READ_ONCE(wr->wr.mw.access);
	if (!(qp->extensions & SHCA_EXT_VERIFY))
		bind->access &= ~SHCA_ACCESS_REMOTE_VERIFY;
	bind->key = (READ_ONCE(wr->wr.mw.mw_rkey) & ~SHCA_KEY_TAG) |
		    (READ_ONCE(wr->wr.mw.rkey) & SHCA_KEY_TAG);
}

static bool shca_wqe_copy_flush(struct shca_send_wqe *wqe, const struct rxe_send_wqe *slot)
{
	wqe->rdma.va = READ_ONCE(SHCA_FLUSH_WR(&slot->wr)->remote_addr);
	wqe->rdma.rkey = READ_ONCE(SHCA_FLUSH_WR(&slot->wr)->rkey);
	wqe->rdma.placement = READ_ONCE(SHCA_FLUSH_WR(&slot->wr)->type);
	wqe->rdma.selectivity = READ_ONCE(SHCA_FLUSH_WR(&slot->wr)->level);
	wqe->length = READ_ONCE(slot->dma.length);
	wqe->flags &= ~IB_SEND_INLINE;

	return wqe->rdma.selectivity <= IB_FLUSH_MR && wqe->rdma.placement &&
	       !(wqe->rdma.placement & ~(IB_FLUSH_GLOBAL | IB_FLUSH_PERSISTENT));
}

/* Copies the AV of address handle @ah_num. Returns false if the QP's PD has no such handle. */
static bool shca_wqe_copy_av(const struct shca_qp *qp, u32 ah_num, struct shca_av *av)
{
	const struct shca_user_ah *ah;

	guard(rcu)();

	ah = shca_table_find(&qp->transport->ahs, ah_num, struct shca_user_ah);
	if (!ah || ah->pd != qp->access_ctx.pd)
		return false;

	*av = ah->av;
	return true;
}

static void shca_wqe_copy_extension(struct shca_send_wqe *wqe, const struct rxe_send_wqe *slot)
{
	const struct shca_wqe_extension *extension = (const void *)&slot->status;

	wqe->to.number = READ_ONCE(extension->number) & SHCA_QPN_MASK;
	wqe->to.qpn = READ_ONCE(extension->remote_qpn) & SHCA_QPN_MASK;
	wqe->to.qkey = READ_ONCE(extension->remote_qkey);
	wqe->rdma.verify_length = READ_ONCE(extension->verify_length);
}

bool shca_wqe_copy_from_user(const struct shca_qp *qp, struct shca_send_wqe *wqe,
			     const struct rxe_send_wqe *slot)
{
	const struct rxe_send_wr *wr = &slot->wr;

	memset(wqe, 0, sizeof(*wqe));
	wqe->wr_id = READ_ONCE(wr->wr_id);
	wqe->opcode = READ_ONCE(wr->opcode);
	wqe->flags = READ_ONCE(wr->send_flags);
	wqe->imm = READ_ONCE(wr->ex.imm_data);

	if (!shca_wr_allowed(qp, wqe->opcode))
		return false;
	if (wqe->opcode == IB_WR_BIND_MW)
		shca_wqe_copy_bind(qp, &wqe->bind, wr);
	if (shca_wr_info(wqe->opcode)->local)
		return true;
	if (qp->extensions && qp->service != IB_OPCODE_UD)
		shca_wqe_copy_extension(wqe, slot);
	if (wqe->opcode == IB_WR_FLUSH)
		return shca_wqe_copy_flush(wqe, slot);

	if (qp->service == IB_OPCODE_UD) {
		wqe->ud.qpn = READ_ONCE(wr->wr.ud.remote_qpn) & SHCA_QPN_MASK;
		wqe->ud.qkey = READ_ONCE(wr->wr.ud.remote_qkey);
		if (!shca_wqe_copy_av(qp, READ_ONCE(wr->wr.ud.ah_num), &wqe->ud.av))
			return false;
	} else if (shca_wqe_is_atomic(wqe)) {
		wqe->rdma.va = READ_ONCE(wr->wr.atomic.remote_addr);
		wqe->rdma.rkey = READ_ONCE(wr->wr.atomic.rkey);
		shca_wqe_set_atomic(wqe, READ_ONCE(wr->wr.atomic.compare_add),
				    READ_ONCE(wr->wr.atomic.swap));
	} else {
		wqe->rdma.va = READ_ONCE(wr->wr.rdma.remote_addr);
		wqe->rdma.rkey = READ_ONCE(wr->wr.rdma.rkey);
	}
	return shca_wqe_copy_data(&qp->sq, wqe, slot);
}
