// SPDX-License-Identifier: GPL-2.0
#include <linux/srcu.h>

#include "transport/ext/rd.h"
#include "transport/state.h"

DEFINE_STATIC_SRCU(targets);

int shca_target_begin(struct shca_qp *qp, u32 events)
	__acquires(&targets)
{
	return srcu_read_lock(&targets);
}

void shca_target_end(int reader)
	__releases(&targets)
{
	srcu_read_unlock(&targets, reader);
}

void shca_targets_synchronize(void)
{
	synchronize_srcu_expedited(&targets);
}

static void shca_target_select_srq(struct shca_qp *qp, u32 number)
{
	struct shca_srq *srq = shca_table_find(&qp->transport->srqs, number, struct shca_srq);

	if (!srq || srq->ibsrq.ext.xrc.xrcd != to_target(qp)->domain)
		return;

	to_target(qp)->xrc_srq = srq;
	qp->access_ctx.pd = srq->ibsrq.pd;
	qp->access_ctx.recv_pd = srq->ibsrq.pd;
}

/*
 * Borrows from the RD QP @number. An RD QP that is not receiving, such as one in Error, lends no
 * PD. It is still recorded in rd_qp, since a receive WQE taken from it must complete.
 */
static void shca_target_select_rd_qp(struct shca_qp *qp, u32 number)
{
	struct shca_qp *other = shca_qp_find(qp->port, number);

	if (!other || !shca_qp_is_rd(other) || to_rd(other)->domain != to_target(qp)->domain ||
	    !READ_ONCE(to_rd(other)->generation))
		return;

	to_target(qp)->rd_qp = other;
	qp->access_ctx.remote_access = READ_ONCE(to_rd(other)->access);
	if (READ_ONCE(to_rd(other)->open)) {
		qp->access_ctx.pd = other->access_ctx.pd;
		qp->access_ctx.recv_pd = other->access_ctx.recv_pd;
	}
}

void shca_target_select(struct shca_qp *qp, u32 number)
{
	to_target(qp)->xrc_srq = NULL;
	to_target(qp)->rd_qp = NULL;
	qp->access_ctx.pd = NULL;
	qp->access_ctx.recv_pd = NULL;
	if (shca_qp_is_eec(qp))
		shca_target_select_rd_qp(qp, number);
	else
		shca_target_select_srq(qp, number);
}

u8 shca_target_check(struct shca_qp *qp, const struct shca_burst *burst)
{
	shca_target_select(qp, shca_hdr_target(&burst->hdr));
	if (!shca_qp_is_eec(qp))
		return qp->access_ctx.pd ? 0 : SHCA_NAK_INVALID;
	if (!qp->access_ctx.pd)
		return SHCA_NAK_INVALID_RD;
	if (burst->hdr.qkey == READ_ONCE(to_rd(to_target(qp)->rd_qp)->qkey))
		return 0;

	shca_drop_for_key(qp->port, SHCA_DROP_BAD_QKEY, burst);
	return SHCA_NAK_INVALID_RD;
}

static u64 shca_target_generation_of(const struct shca_target *target)
{
	return target->rd_qp ? READ_ONCE(to_rd(target->rd_qp)->generation) : 0;
}

u8 shca_target_admit(struct shca_qp *qp, const struct shca_burst *burst)
{
	struct shca_target *target = to_target(qp);
	const struct shca_hdr *hdr = &burst->hdr;
	u8 nak = shca_target_check(qp, burst);

	if (nak)
		return nak;

	/*
	 * A new message starts here, unless this QP has already taken a receive WQE for a First
	 * packet that is now being resent.
	 */
	if (qp->resp.op == SHCA_OP_UNKNOWN && !qp->has_recv_wqe) {
		target->number = shca_hdr_target(hdr);
		target->generation = shca_target_generation_of(target);
	}
	if (target->number != shca_hdr_target(hdr))
		return SHCA_NAK_INVALID;
	return target->generation == shca_target_generation_of(target) ? 0 : SHCA_NAK_INVALID_RD;
}

/*
 * Handles an error in a borrowed queue. An EE context has other QPs to serve, so it fails only the
 * RD QP that it is receiving for. An XRC target QP fails itself.
 */
static void shca_target_fail_selected(struct shca_qp *qp, enum shca_cause cause)
{
	if (shca_qp_is_eec(qp)) {
		WRITE_ONCE(to_rd(to_target(qp)->rd_qp)->broken_by, cause);
		shca_task_post(&to_target(qp)->rd_qp->task, SHCA_QP_BROKEN);
	} else {
		shca_qp_record_failure(qp, cause, 0, NULL);
		shca_qp_fail(qp, IB_EVENT_QP_FATAL);
	}
}

bool shca_target_take_recv(struct shca_qp *qp)
{
	struct shca_qp *other = to_target(qp)->rd_qp;
	struct shca_srq *srq = other ? other->srq : to_target(qp)->xrc_srq;
	int err;

	if (qp->state == IB_QPS_ERR)
		return false;
	if (!srq)
		return shca_rd_take_recv(other, qp->recv_wqe);

	err = shca_srq_take(srq, qp->recv_wqe);
	if (err == -EIO)
		shca_target_fail_selected(qp, SHCA_CAUSE_SRQ);
	return !err;
}

/*
 * Adds a completion to the CQ of the XRC SRQ or RD QP that the request names. On RD, vendor_err is
 * the number of the EE context.
 */
static bool shca_target_push_wc(struct shca_qp *qp, struct ib_wc *wc, bool solicited)
{
	struct shca_qp *other = to_target(qp)->rd_qp;

	wc->qp = other ? other->ibqp : qp->ibqp;
	wc->port_num = qp->port->index + 1;
	if (!other)
		return shca_cq_push(to_shca_cq(to_target(qp)->xrc_srq->ibsrq.ext.cq), wc,
				    solicited);

	wc->src_qp = to_target(qp)->peer_qpn;
	wc->vendor_err = qp->entry.id;
	return shca_cq_push(other->recv_cq, wc, solicited);
}

void shca_target_complete(struct shca_qp *qp, struct ib_wc *wc, bool solicited)
{
	if (!shca_target_push_wc(qp, wc, solicited))
		shca_target_fail_selected(qp, SHCA_CAUSE_CQ_OVERRUN);
}

static void shca_target_abort_recv(struct shca_qp *qp)
{
	struct ib_wc wc = {
		.wr_id = qp->recv_wqe->wr_id, .status = qp->recv_wqe->status, .opcode = IB_WC_RECV,
	};
	struct shca_target *target = to_target(qp);
	bool at_fault = wc.status;

	shca_target_select(qp, target->number);
	if ((!target->xrc_srq && !target->rd_qp) ||
	    shca_target_generation_of(target) != target->generation)
		return;

	if (!at_fault)
		wc.status = shca_qp_is_eec(qp) &&
			    qp->access_ctx.pd ? IB_WC_REM_ABORT_ERR : IB_WC_WR_FLUSH_ERR;
	if (!shca_target_push_wc(qp, &wc, false) && shca_qp_is_eec(qp))
		shca_target_fail_selected(qp, SHCA_CAUSE_CQ_OVERRUN);
	else if (at_fault && shca_qp_is_eec(qp))
		shca_target_fail_selected(qp, SHCA_CAUSE_RECEIVE);
}

void shca_target_abort(struct shca_qp *qp)
{
	int reader;

	if (!qp->has_recv_wqe)
		return;

	qp->has_recv_wqe = false;
	local_bh_disable();
	rcu_read_lock();
	reader = shca_target_begin(qp, 0);
	shca_target_abort_recv(qp);
	shca_target_end(reader);
	rcu_read_unlock();
	local_bh_enable();
}

void shca_target_follow_state(struct shca_qp *qp)
{
	if (qp->state == IB_QPS_ERR || qp->state == IB_QPS_RESET)
		shca_target_abort(qp);
}
