// SPDX-License-Identifier: GPL-2.0
#include "transport/complete.h"
#include "transport/ext/rd.h"
#include "transport/state.h"

void shca_rd_init(struct shca_qp *qp, const void *domain)
{
	struct shca_rd *rd = to_rd(qp);

	rd->domain = domain;
	rd->qp = qp;
	INIT_LIST_HEAD(&rd->waiters);
	INIT_LIST_HEAD(&rd->receivers);
}

static void shca_rd_wake(struct shca_rd *rd)
{
	shca_task_post(&rd->qp->task, SHCA_QP_WORK);
}

/* This function, shca_rd_detach() and shca_rd_give_back() need transport->rd_lock. */
static void shca_rd_set_loan(struct shca_rd *lender, enum shca_loan loan)
{
	WRITE_ONCE(lender->loan, loan);
}

static void shca_rd_detach(struct shca_rd *lender)
{
	struct shca_rd *eec = lender->partner;

	list_del_init(&lender->waiters);
	lender->partner = NULL;
	if (eec && eec->partner == lender) {
		eec->partner = NULL;
		shca_rd_wake(eec);
	}
}

static void shca_rd_give_back(struct shca_rd *lender, struct shca_outcome outcome)
{
	shca_rd_detach(lender);
	lender->outcome = outcome;
	shca_rd_set_loan(lender, SHCA_LOAN_RETURNED);
	shca_rd_wake(lender);
}

/* Queues @wqe of the RD QP @qp at the EEC that it names. Returns an error status if that fails. */

static enum ib_wc_status shca_rd_lend(struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	struct shca_qp *other = shca_qp_find(qp->port, wqe->to.number);
	struct shca_rd *rd = to_rd(qp);
	bool open;

	if (!other || !shca_qp_is_eec(other))
		return IB_WC_INV_EECN_ERR;
	if (to_rd(other)->domain != rd->domain)
		return IB_WC_LOC_RDD_VIOL_ERR;

	/*
	 * A packet for a reserved QP number would never reach the remote EEC, so no NAK would come.
	 */
	if (wqe->to.qpn <= SHCA_GSI_QPN || wqe->to.qpn >= SHCA_PROBE_QPN)
		return IB_WC_REM_INV_RD_REQ_ERR;

	spin_lock(&qp->transport->rd_lock);
	open = to_rd(other)->open;
	if (open) {
		list_add_tail(&rd->waiters, &to_rd(other)->waiters);
		rd->partner = to_rd(other);
		shca_rd_set_loan(rd, SHCA_LOAN_QUEUED);
		shca_rd_wake(to_rd(other));
	}
	spin_unlock(&qp->transport->rd_lock);
	return open ? IB_WC_SUCCESS : IB_WC_INV_EEC_STATE_ERR;
}

static void shca_rd_finish_send(struct shca_qp *qp, enum ib_wc_status status)
{
	/* Change the state first, since the user may query it as soon as the completion appears. */
	if (status && shca_qp_sends(qp)) {
		shca_qp_record_failure(qp, SHCA_CAUSE_SEND, status, NULL);
		shca_qp_set_state(qp, IB_QPS_SQE);
	}
	qp->req.rnr_retries = 0;
	shca_complete_send(qp, status);
}

/*
 * Takes back a WQE that the EEC has returned. After an RNR NAK the RD QP starts its own RNR timer,
 * so that the EEC can serve other QPs meanwhile.
 */
static void shca_rd_collect(struct shca_qp *qp)
{
	struct shca_outcome outcome;
	bool returned;

	spin_lock(&qp->transport->rd_lock);
	outcome = to_rd(qp)->outcome;
	returned = to_rd(qp)->loan == SHCA_LOAN_RETURNED;
	if (returned)
		shca_rd_set_loan(to_rd(qp), SHCA_LOAN_NONE);
	spin_unlock(&qp->transport->rd_lock);
	if (!returned)
		return;

	if (outcome.rnr && (outcome.rnr_retry == SHCA_RNR_RETRY_FOR_EVER ||
			    qp->req.rnr_retries++ < outcome.rnr_retry)) {
		shca_timer_start(&qp->timers, SHCA_TIMER_RNR, shca_rnr_wait_ns(outcome.rnr));
		return;
	}
	shca_count(qp->port, SHCA_RNR_RETRY_EXCEEDED, !!outcome.rnr);
	shca_rd_finish_send(qp, outcome.status);
}

/* While an EE context has the oldest WQE, the RD QP must not flush that WQE. */
static bool shca_rd_has_lent(const struct shca_qp *qp)
{
	return READ_ONCE(to_rd(qp)->loan) != SHCA_LOAN_NONE;
}

static bool shca_rd_qp_run(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	const struct shca_send_wqe *wqe;
	enum ib_wc_status status;

	shca_rd_collect(qp);
	if (shca_rd_has_lent(qp) || !shca_qp_sends(qp) || qp->sq.tail == shca_sq_head(&qp->sq) ||
	    shca_timer_running(&qp->timers, SHCA_TIMER_RNR) ||
	    (qp->state == IB_QPS_SQD && req->started == qp->sq.tail))
		return false;

	req->started = qp->sq.tail + 1;
	req->next = req->started;
	wqe = shca_sq_wqe(&qp->sq, qp->sq.tail);
	status = wqe->status ?: shca_rd_lend(qp, wqe);
	if (status)
		shca_rd_finish_send(qp, status);
	return false;
}

/*
 * Publishes the state of an RD QP to the EECs. Returns whether the caller must wait for EECs that
 * may still be using the QP.
 */
static bool shca_rd_qp_update(struct shca_qp *qp) __must_hold(&qp->transport->rd_lock)
{
	static atomic64_t last_generation;
	struct shca_rd *rd = to_rd(qp), *eec, *next;
	bool was_in_use = rd->generation;

	WRITE_ONCE(rd->qkey, qp->attr.qkey);
	WRITE_ONCE(rd->access, qp->attr.access);
	WRITE_ONCE(rd->open, shca_qp_receives(qp));

	if (!rd->open) {
		list_for_each_entry_safe(eec, next, &rd->receivers, receivers) {
			list_del_init(&eec->receivers);
			shca_rd_wake(eec);
		}
	}

	if (qp->state == IB_QPS_RESET) {
		WRITE_ONCE(rd->generation, 0);
		shca_rd_detach(rd);
		shca_rd_set_loan(rd, SHCA_LOAN_NONE);
		return was_in_use;
	}

	if (!was_in_use)
		WRITE_ONCE(rd->generation, atomic64_inc_return(&last_generation));
	if (qp->state == IB_QPS_ERR && rd->loan == SHCA_LOAN_QUEUED) {
		shca_rd_detach(rd);
		shca_rd_set_loan(rd, SHCA_LOAN_NONE);
	} else if (qp->state == IB_QPS_ERR && rd->loan == SHCA_LOAN_ACTIVE) {
		shca_rd_set_loan(rd, SHCA_LOAN_RECALLED);
		shca_rd_wake(rd->partner);
	}
	return false;
}

bool shca_rd_take_recv(struct shca_qp *qp, struct shca_recv_wqe *wqe)
{
	unsigned long flags;
	bool taken;

	spin_lock_irqsave(&qp->rq.post_lock, flags);
	taken = shca_rq_take(&qp->rq, wqe);
	spin_unlock_irqrestore(&qp->rq.post_lock, flags);
	return taken;
}

static bool shca_rd_take_own_recv(struct shca_qp *qp)
{
	return shca_rd_take_recv(qp, qp->recv_wqe);
}

static void shca_rd_qp_state_changed(struct shca_qp *qp)
{
	bool in_use;

	spin_lock_bh(&qp->transport->rd_lock);
	in_use = shca_rd_qp_update(qp);
	spin_unlock_bh(&qp->transport->rd_lock);

	if (in_use)
		shca_targets_synchronize();
}

static int shca_rd_qp_begin_run(struct shca_qp *qp, u32 events)
{
	if ((events & SHCA_QP_BROKEN) && shca_qp_receives(qp)) {
		shca_qp_record_failure(qp, READ_ONCE(to_rd(qp)->broken_by), 0, NULL);
		shca_qp_fail(qp, IB_EVENT_QP_FATAL);
	}
	return 0;
}

/*
 * ib_modify_qp_is_ok() has no rules for IB_QPT_DRIVER, so an RD QP is checked as a UD QP that also
 * has access flags.
 */
const struct shca_ext_ops shca_rd_qp_ops = {
	.mask_ignored = IB_QP_ACCESS_FLAGS,
	.checked_as = IB_QPT_UD,
	.no_requests = true,
	.no_responses = true,
	.begin_run = shca_rd_qp_begin_run,
	.state_changed = shca_rd_qp_state_changed,
	.run_requester = shca_rd_qp_run,
	.holds_send_wqe = shca_rd_has_lent,
	.take_recv = shca_rd_take_own_recv,
};

/* When an EEC can no longer send, this returns the WQEs of its RD QPs with an error. */

static void shca_eec_update(struct shca_qp *qp) __must_hold(&qp->transport->rd_lock)
{
	const struct shca_outcome closed = { IB_WC_INV_EEC_STATE_ERR };
	struct shca_rd *rd = to_rd(qp), *lender, *next;

	rd->open = shca_qp_sends(qp);
	if (rd->open)
		return;

	list_del_init(&rd->receivers);
	list_for_each_entry_safe(lender, next, &rd->waiters, waiters)
		shca_rd_give_back(lender, closed);
	if (qp->state == IB_QPS_RESET && rd->partner)
		shca_rd_give_back(rd->partner, closed);
	rd->needs_resync = false;
}

static void shca_eec_state_changed(struct shca_qp *qp)
{
	spin_lock_bh(&qp->transport->rd_lock);
	shca_eec_update(qp);
	spin_unlock_bh(&qp->transport->rd_lock);
	shca_target_follow_state(qp);
}

static bool shca_eec_is_idle(const struct shca_qp *qp)
{
	return qp->sq.tail == shca_sq_head(&qp->sq);
}

static void shca_eec_borrow(struct shca_qp *qp, struct shca_send_wqe *wqe, struct shca_rd *lender)
	__must_hold(&qp->transport->rd_lock)
{
	const struct shca_sq *sq = &lender->qp->sq;
	struct shca_rd *rd = to_rd(qp);

	memcpy((void *)wqe, shca_sq_wqe(sq, sq->tail), sq->wqe_size);
	if (wqe->to.qkey & SHCA_QKEY_OF_QP)
		wqe->to.qkey = lender->qkey;

	rd->sender = lender->qp->access_ctx;
	rd->sender.pager = &qp->pager;
	rd->sender_qpn = lender->qp->entry.id;
	rd->partner = lender;
	list_del_init(&lender->waiters);
	shca_rd_set_loan(lender, SHCA_LOAN_ACTIVE);
}

/*
 * Puts the next WQE in the EEC's send queue. Returns false if there is nothing to send. A RESYNC
 * has the destination of the WQE before it.
 */
static bool shca_eec_load_next(struct shca_qp *qp)
{
	struct shca_send_wqe *wqe = shca_sq_wqe(&qp->sq, qp->sq.head);
	struct shca_rd *rd = to_rd(qp), *lender;

	if (rd->needs_resync) {
		*wqe = (struct shca_send_wqe){
			.opcode = (enum ib_wr_opcode)SHCA_WR_RESYNC,
			.to = shca_sq_wqe(&qp->sq, qp->sq.head - 1)->to,
		};
		rd->needs_resync = false;
	} else {
		spin_lock(&qp->transport->rd_lock);
		lender = list_first_entry_or_null(&rd->waiters, struct shca_rd, waiters);
		if (lender)
			shca_eec_borrow(qp, wqe, lender);
		spin_unlock(&qp->transport->rd_lock);
		if (!lender)
			return false;
	}

	rd->outcome = (struct shca_outcome){ .rnr_retry = qp->attr.rnr_retry };
	WRITE_ONCE(qp->sq.head, qp->sq.head + 1);
	return true;
}

static void shca_eec_check_loan(struct shca_qp *qp)
{
	struct shca_rd *lender;
	bool wanted;

	if (shca_eec_is_idle(qp) || !shca_qp_sends(qp) ||
	    shca_sq_wqe(&qp->sq, qp->sq.tail)->opcode == SHCA_WR_RESYNC)
		return;

	spin_lock(&qp->transport->rd_lock);
	lender = to_rd(qp)->partner;
	wanted = lender && lender->loan == SHCA_LOAN_ACTIVE;
	spin_unlock(&qp->transport->rd_lock);
	if (wanted)
		return;

	/* The WQE may not have been started yet, and only a started WQE can fail. */
	qp->req.started = qp->sq.tail + 1;
	shca_requester_fail(qp, IB_WC_WR_FLUSH_ERR);
}

/*
 * Between two packets of a message, an EEC holds a receive WQE of an RD QP. If that QP goes to
 * Error, it wakes the EEC, which flushes the WQE and refuses the rest of the message.
 */
static void shca_eec_watch_receiver(struct shca_qp *qp)
{
	struct shca_rd *rd = to_rd(qp), *receiver = NULL;
	bool open;

	if (qp->has_recv_wqe) {
		shca_target_select(qp, to_target(qp)->number);
		receiver = to_target(qp)->rd_qp ? to_rd(to_target(qp)->rd_qp) : NULL;
	}

	spin_lock(&qp->transport->rd_lock);
	list_del_init(&rd->receivers);
	open = receiver && receiver->open && receiver->generation == to_target(qp)->generation;
	if (open)
		list_add(&rd->receivers, &receiver->receivers);
	spin_unlock(&qp->transport->rd_lock);

	if (qp->has_recv_wqe && !open) {
		qp->resp.refusal = qp->resp.refusal ?: SHCA_NAK_INVALID_RD;
		shca_target_abort(qp);
	}
}

static bool shca_eec_run(struct shca_qp *qp)
{
	shca_eec_watch_receiver(qp);
	shca_eec_check_loan(qp);
	if (shca_eec_is_idle(qp) && (qp->state != IB_QPS_RTS || !shca_eec_load_next(qp)))
		return false;
	return shca_requester_run(qp) || shca_eec_is_idle(qp);
}

/*
 * Abandons a failed WQE without failing the EEC. Later WQEs must not reuse its PSNs, since the
 * responder may have seen them. On loopback that holds even for a packet whose payload could not be
 * read. Returns false, and does nothing, for a RESYNC or when the retries have run out.
 */
static bool shca_eec_abandon_send(struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	struct shca_requester *req = &qp->req;

	if (wqe->opcode == SHCA_WR_RESYNC || wqe->status == IB_WC_RETRY_EXC_ERR)
		return false;

	to_rd(qp)->needs_resync = wqe->packets;
	qp->fault_injected = false;
	shca_recovery_start_over(qp);
	shca_requester_start(qp, req->sent_psn);
	return true;
}

static void shca_eec_complete_send(struct shca_qp *qp, enum ib_wc_status status)
{
	struct shca_rd *rd = to_rd(qp);

	spin_lock(&qp->transport->rd_lock);
	rd->outcome.status = status;
	if (status == IB_WC_WR_FLUSH_ERR && rd->partner && rd->partner->loan == SHCA_LOAN_ACTIVE)
		rd->outcome.status = IB_WC_INV_EEC_STATE_ERR;
	if (rd->partner)
		shca_rd_give_back(rd->partner, rd->outcome);
	spin_unlock(&qp->transport->rd_lock);
}

static void shca_eec_address_request(const struct shca_qp *qp, const struct shca_recipient *to,
				     struct shca_hdr *hdr)
{
	hdr->dest_qpn = to->qpn;
	hdr->qkey = to->qkey;
	hdr->src_qpn = to_rd(qp)->sender_qpn;
}

/* The RD QP does the RNR wait, so that the EE context can serve its other QPs meanwhile. */
static void shca_eec_rnr_nak(struct shca_qp *qp, u8 syndrome)
{
	to_rd(qp)->outcome.rnr = syndrome;
	shca_requester_fail(qp, IB_WC_RNR_RETRY_EXC_ERR);
}

static bool shca_eec_request_arrives(struct shca_qp *qp, const struct shca_hdr *hdr)
{
	to_target(qp)->peer_qpn = hdr->src_qpn;
	if (shca_hdr_op(hdr) != SHCA_OP_RESYNC || hdr->psn - qp->resp.psn > SHCA_MAX_CWND)
		return false;

	shca_target_abort(qp);
	shca_responder_resync(qp, hdr->psn);
	return true;
}

/* The requester will abandon the message, so no late copy of it may be executed. */
static void shca_eec_request_refused(struct shca_qp *qp, u8 syndrome)
{
	if (syndrome == SHCA_NAK_SEQUENCE)
		return;

	qp->resp.refusal = syndrome;
	shca_target_abort(qp);
}

static void shca_eec_address_response(const struct shca_qp *qp, struct shca_hdr *hdr)
{
	hdr->dest_qpn = to_target(qp)->peer_qpn;
}

const struct shca_ext_ops shca_eec_ops = {
	SHCA_TARGET_OPS,
	.checked_as = IB_QPT_RC,
	.is_eec = true,
	.state_changed = shca_eec_state_changed,
	.run_requester = shca_eec_run,
	.address_request = shca_eec_address_request,
	.response_arrives = shca_eec_check_loan,
	.rnr_nak = shca_eec_rnr_nak,
	.absorb_send_error = shca_eec_abandon_send,
	.complete_send = shca_eec_complete_send,
	.request_arrives = shca_eec_request_arrives,
	.request_refused = shca_eec_request_refused,
	.address_response = shca_eec_address_response,
};
