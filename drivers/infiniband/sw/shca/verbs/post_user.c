// SPDX-License-Identifier: GPL-2.0
/* Send requests from a program's ring. It may be rewriting them, so each field is read once. */
#include "transport/req/batch.h"
#include "verbs/post.h"

#define STREAK	8

static bool copy_user_data(const struct shca_sq *sq, struct shca_send_wqe *wqe,
			   const struct rxe_send_wqe *slot)
{
	bool carries_data = shca_wr_info(wqe->opcode)->carries_data;
	u32 num_sge = READ_ONCE(slot->dma.num_sge);
	u32 length = READ_ONCE(slot->dma.length);

	/* ibv_wr_set_inline_data() and ibv_wr_atomic_write() set no flag. */
	if (carries_data && !num_sge && length)
		wqe->flags |= IB_SEND_INLINE;

	if (wqe->flags & IB_SEND_INLINE) {
		if (!carries_data || length > sq->max_inline)
			return false;
		/* A program that rewrites it spoils only its own message. */
		data_race(memcpy(wqe->data, slot->dma.inline_data, length));
		wqe->length = length;
		return true;
	}

	if (num_sge > sq->max_sge)
		return false;

	/* ibv_wr_set_sge_list() gets the total wrong, so that is not used. */
	shca_wqe_set_sge(wqe, slot->dma.sge, num_sge);
	return true;
}

static void copy_bind(const struct shca_qp *qp, struct shca_bind *bind,
		      const struct rxe_send_wr *wr)
{
	bind->addr = READ_ONCE(wr->wr.mw.addr);
	bind->length = READ_ONCE(wr->wr.mw.length);
	bind->region_key = READ_ONCE(wr->wr.mw.mr_lkey);
	bind->rights = READ_ONCE(wr->wr.mw.access);
	if (!(qp->extensions & SHCA_EXT_VERIFY))
		bind->rights &= ~SHCA_ACCESS_REMOTE_VERIFY;
	bind->key = (READ_ONCE(wr->wr.mw.mw_rkey) & ~SHCA_KEY_TAG) |
		    (READ_ONCE(wr->wr.mw.rkey) & SHCA_KEY_TAG);
}

static bool copy_flush(struct shca_send_wqe *wqe, const struct rxe_send_wqe *slot)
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

static void copy_extension(struct shca_send_wqe *wqe, const struct rxe_send_wqe *slot)
{
	const struct shca_wqe_extension *extension = (const void *)&slot->status;

	wqe->to.number = READ_ONCE(extension->number) & SHCA_QPN_MASK;
	wqe->to.qpn = READ_ONCE(extension->remote_qpn) & SHCA_QPN_MASK;
	wqe->to.qkey = READ_ONCE(extension->remote_qkey);
	wqe->rdma.verify_length = READ_ONCE(extension->verify_length);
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

	if (!shca_wr_allowed(qp, wqe->opcode))
		return false;
	if (wqe->opcode == IB_WR_BIND_MW)
		copy_bind(qp, &wqe->bind, wr);
	if (shca_wr_info(wqe->opcode)->local)
		return true;
	if (qp->extensions && qp->service != IB_OPCODE_UD)
		copy_extension(wqe, slot);
	if (wqe->opcode == IB_WR_FLUSH)
		return copy_flush(wqe, slot);

	if (qp->service == IB_OPCODE_UD) {
		wqe->ud.qpn = READ_ONCE(wr->wr.ud.remote_qpn) & SHCA_QPN_MASK;
		wqe->ud.qkey = READ_ONCE(wr->wr.ud.remote_qkey);
		if (!shca_ah_lookup(qp->domain.pd, READ_ONCE(wr->wr.ud.ah_num), &wqe->ud.av))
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
	return copy_user_data(&qp->sq, wqe, slot);
}

static bool has_waited(const struct shca_qp *qp, const struct shca_ibqp *outer)
	__must_hold(&qp->sq.post_lock)
{
	if (READ_ONCE(qp->sq.tail) != qp->sq.head)
		return false;
	return time_is_before_jiffies(outer->posted_at) ||
	       (outer->signalled && shca_cq_is_empty(qp->send_cq));
}

/*
 * A program that posts one small request after another, and waits for neither a completion nor
 * its peer, is held up by nothing but our sending each. If another CPU does that, they gather
 * into trains. Any other program's requests must not take that detour.
 */
static void note_post(struct shca_qp *qp, const struct shca_send_wqe *wqe)
	__must_hold(&qp->sq.post_lock)
{
	struct shca_ibqp *outer = to_shca_ibqp(qp->ibqp);
	u32 peer_messages = data_race(qp->resp.msn);	/* only a hint */
	bool streams = peer_messages == outer->peer_messages &&
		       shca_train_takes(qp, wqe, shca_port_mtu(READ_ONCE(qp->port))) &&
		       !has_waited(qp, outer);

	WRITE_ONCE(outer->streak, streams ? min(outer->streak + 1, STREAK) : 0);
	WRITE_ONCE(outer->posted_at, jiffies);
	outer->peer_messages = peer_messages;
	outer->signalled = qp->signal_all || (wqe->flags & IB_SEND_SIGNALED);
}

/* With a whole train waiting, the other CPU is busy with something else. */
bool shca_post_streams(const struct shca_qp *qp)
{
	u32 next = data_race(qp->req.next);	/* only a hint */

	return READ_ONCE(to_shca_ibqp(qp->ibqp)->streak) == STREAK &&
	       shca_sq_head(&qp->sq) - next < SHCA_TRAIN_LEN;
}

static bool ring_is_empty(const struct shca_sq *sq) __must_hold(&sq->post_lock)
{
	return !shca_ring_distance(&sq->ring, sq->imported, shca_ring_producer(&sq->ring));
}

/* Takes a request from the ring, if there is one. 1 if there are more, or 0 or an errno. */
static int import_one(struct shca_qp *qp, bool first) __must_hold(&qp->sq.post_lock)
{
	struct shca_sq *sq = &qp->sq;
	struct shca_send_wqe *wqe;

	if (!shca_takes_sends(qp)) {
		shca_sq_refuse(sq);
		return -EINVAL;
	}
	if (ring_is_empty(sq))
		return 0;

	wqe = shca_sq_reserve(sq);
	if (!wqe)
		return -ENOMEM;

	if (!copy_user_request(qp, wqe, shca_ring_slot(&sq->ring, sq->imported++)))
		wqe->status = IB_WC_LOC_QP_OP_ERR;
	if (first)
		note_post(qp, wqe);
	if (!sq->busy && (qp->extensions & SHCA_EXT_BUSY_FLAG))
		shca_sq_set_busy(sq, true);
	shca_sq_commit(sq);
	return !ring_is_empty(sq);
}

/* Whatever is posted while this runs comes with a call of its own. */
int shca_post_user(struct shca_qp *qp)
{
	int ret = 1;

	for (u32 i = 0; i <= qp->sq.mask && ret > 0; i++) {
		spin_lock_irq(&qp->sq.post_lock);
		ret = import_one(qp, !i);
		spin_unlock_irq(&qp->sq.post_lock);
	}
	return min(ret, 0);
}

/* Whatever holds up the requests that it has will give it another turn. */
static bool is_held_up(const struct shca_qp *qp)
{
	return qp->req.next != shca_sq_head(&qp->sq);
}

static bool goes_idle(struct shca_sq *sq) __must_hold(&sq->post_lock)
{
	shca_sq_set_busy(sq, false);
	/* Pairs with the provider's: it sees the flag clear, or we see its request. */
	smp_mb();
	return ring_is_empty(sq);
}

/* At the end of a turn. */
bool shca_post_read_ring(struct shca_qp *qp)
{
	struct shca_sq *sq = &qp->sq;
	u32 head = shca_sq_head(sq);
	unsigned long flags;
	int more = 1;

	if (head - qp->req.next >= SHCA_TRAIN_LEN)
		return false;

	spin_lock_irqsave(&sq->post_lock, flags);
	if (ring_is_empty(sq) && (is_held_up(qp) || goes_idle(sq)))
		more = 0;
	for (u32 i = 0; i < SHCA_TRAIN_LEN && more > 0; i++)
		more = import_one(qp, false);
	if (sq->head != head)
		WRITE_ONCE(to_shca_ibqp(qp->ibqp)->posted_at, jiffies);
	spin_unlock_irqrestore(&sq->post_lock, flags);
	return shca_sq_head(sq) != head;
}
