// SPDX-License-Identifier: GPL-2.0
#include "transport/complete.h"
#include "transport/ext/rd.h"
#include "transport/state.h"

void shca_rd_init(struct shca_qp *qp, const void *domain)
{
	struct shca_rd *rd = to_rd(qp);

	rd->domain = domain;
	rd->qp = qp;
	INIT_LIST_HEAD(&rd->line);
	INIT_LIST_HEAD(&rd->receivers);
}

static void wake(struct shca_rd *rd)
{
	shca_task_post(&rd->qp->task, SHCA_QP_WORK);
}

/* Under the lock, as are the next two. */
static void set_loan(struct shca_rd *lender, enum shca_loan loan)
{
	WRITE_ONCE(lender->loan, loan);
}

static void part(struct shca_rd *lender)
{
	struct shca_rd *context = lender->partner;

	list_del_init(&lender->line);
	lender->partner = NULL;
	if (context && context->partner == lender) {
		context->partner = NULL;
		wake(context);
	}
}

static void give_back(struct shca_rd *lender, struct shca_outcome outcome)
{
	part(lender);
	lender->outcome = outcome;
	set_loan(lender, SHCA_RETURNED);
	wake(lender);
}

/* The side of a QP. */

static enum ib_wc_status lend(struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	struct shca_qp *other = shca_qp_find(qp->port, wqe->to.number);
	struct shca_rd *rd = to_rd(qp);
	bool open;

	if (!other || !shca_qp_is_context(other))
		return IB_WC_INV_EECN_ERR;
	if (to_rd(other)->domain != rd->domain)
		return IB_WC_LOC_RDD_VIOL_ERR;

	/* What is for these would never reach the far context, which so could not refuse it. */
	if (wqe->to.qpn <= SHCA_GSI_QPN || wqe->to.qpn >= SHCA_PROBE_QPN)
		return IB_WC_REM_INV_RD_REQ_ERR;

	spin_lock(&qp->transport->rd_lock);
	open = to_rd(other)->open;
	if (open) {
		list_add_tail(&rd->line, &to_rd(other)->line);
		rd->partner = to_rd(other);
		set_loan(rd, SHCA_IN_LINE);
		wake(to_rd(other));
	}
	spin_unlock(&qp->transport->rd_lock);
	return open ? IB_WC_SUCCESS : IB_WC_INV_EEC_STATE_ERR;
}

static void finish(struct shca_qp *qp, enum ib_wc_status status)
{
	/* The state changes first: a program may look at it on seeing the completion. */
	if (status && shca_qp_sends(qp)) {
		shca_qp_blame(qp, SHCA_CAUSE_SEND, status, NULL);
		shca_qp_set_state(qp, IB_QPS_SQE);
	}
	qp->req.rnr_retries = 0;
	shca_complete_send(qp, status);
}

/* While a QP waits for its receiver, the context serves the others. */
static void take_back(struct shca_qp *qp)
{
	struct shca_outcome outcome;
	bool returned;

	spin_lock(&qp->transport->rd_lock);
	outcome = to_rd(qp)->outcome;
	returned = to_rd(qp)->loan == SHCA_RETURNED;
	if (returned)
		set_loan(to_rd(qp), SHCA_AT_HOME);
	spin_unlock(&qp->transport->rd_lock);
	if (!returned)
		return;

	if (outcome.rnr && (outcome.rnr_retry == SHCA_RNR_RETRY_FOR_EVER ||
			    qp->req.rnr_retries++ < outcome.rnr_retry)) {
		shca_timer_start(&qp->timers, SHCA_TIMER_RNR, shca_rnr_wait_ns(outcome.rnr));
		return;
	}
	shca_count(qp->port, SHCA_RNR_RETRY_EXCEEDED, !!outcome.rnr);
	finish(qp, outcome.status);
}

/* While an EE context has the oldest WQE, the RD QP must not flush that WQE. */
static bool shca_rd_has_lent(const struct shca_qp *qp)
{
	return READ_ONCE(to_rd(qp)->loan) != SHCA_AT_HOME;
}

static bool run_qp(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	const struct shca_send_wqe *wqe;
	enum ib_wc_status status;

	take_back(qp);
	if (shca_rd_has_lent(qp) || !shca_qp_sends(qp) || qp->sq.tail == shca_sq_head(&qp->sq) ||
	    shca_timer_running(&qp->timers, SHCA_TIMER_RNR) ||
	    (qp->state == IB_QPS_SQD && req->started == qp->sq.tail))
		return false;

	req->started = qp->sq.tail + 1;
	req->next = req->started;
	wqe = shca_sq_wqe(&qp->sq, qp->sq.tail);
	status = wqe->status ?: lend(qp, wqe);
	if (status)
		finish(qp, status);
	return false;
}

/* Returns whether a context may still be at work for it. */
static bool update_qp(struct shca_qp *qp) __must_hold(&qp->transport->rd_lock)
{
	static atomic64_t last_life;
	struct shca_rd *rd = to_rd(qp), *context, *next;
	bool lived = rd->life;

	WRITE_ONCE(rd->qkey, qp->attr.qkey);
	WRITE_ONCE(rd->rights, qp->attr.rights);
	WRITE_ONCE(rd->open, shca_qp_receives(qp));

	if (!rd->open) {
		list_for_each_entry_safe(context, next, &rd->receivers, receivers) {
			list_del_init(&context->receivers);
			wake(context);
		}
	}

	if (qp->state == IB_QPS_RESET) {
		WRITE_ONCE(rd->life, 0);
		part(rd);
		set_loan(rd, SHCA_AT_HOME);
		return lived;
	}

	if (!lived)
		WRITE_ONCE(rd->life, atomic64_inc_return(&last_life));
	if (qp->state == IB_QPS_ERR && rd->loan == SHCA_IN_LINE) {
		part(rd);
		set_loan(rd, SHCA_AT_HOME);
	} else if (qp->state == IB_QPS_ERR && rd->loan == SHCA_UNDER_WAY) {
		set_loan(rd, SHCA_RECALLED);
		wake(rd->partner);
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

static bool take_own_recv(struct shca_qp *qp)
{
	return shca_rd_take_recv(qp, qp->recv_wqe);
}

static void follow_qp_state(struct shca_qp *qp)
{
	bool in_use;

	spin_lock_bh(&qp->transport->rd_lock);
	in_use = update_qp(qp);
	spin_unlock_bh(&qp->transport->rd_lock);

	if (in_use)
		shca_brokers_synchronize();
}

static int begin_qp_run(struct shca_qp *qp, u32 events)
{
	if ((events & SHCA_QP_BROKEN) && shca_qp_receives(qp)) {
		shca_qp_blame(qp, READ_ONCE(to_rd(qp)->broken_by), 0, NULL);
		shca_qp_fail(qp, IB_EVENT_QP_FATAL);
	}
	return 0;
}

/* The core's table has no row for IB_QPT_DRIVER. An RD QP is like a UD QP with access flags. */
const struct shca_ext_ops shca_rd_qp_ops = {
	.mask_ignored = IB_QP_ACCESS_FLAGS,
	.checked_as = IB_QPT_UD,
	.no_requests = true,
	.no_responses = true,
	.begin_run = begin_qp_run,
	.state_changed = follow_qp_state,
	.run_requester = run_qp,
	.holds_send_wqe = shca_rd_has_lent,
	.take_recv = take_own_recv,
};

/* The side of a context. */

static void update_context(struct shca_qp *qp) __must_hold(&qp->transport->rd_lock)
{
	const struct shca_outcome closed = { IB_WC_INV_EEC_STATE_ERR };
	struct shca_rd *rd = to_rd(qp), *lender, *next;

	rd->open = shca_qp_sends(qp);
	if (rd->open)
		return;

	list_del_init(&rd->receivers);
	list_for_each_entry_safe(lender, next, &rd->line, line)
		give_back(lender, closed);
	if (qp->state == IB_QPS_RESET && rd->partner)
		give_back(rd->partner, closed);
	rd->out_of_step = false;
}

static void follow_context_state(struct shca_qp *qp)
{
	spin_lock_bh(&qp->transport->rd_lock);
	update_context(qp);
	spin_unlock_bh(&qp->transport->rd_lock);
	shca_broker_follow_state(qp);
}

static bool is_idle(const struct shca_qp *qp)
{
	return qp->sq.tail == shca_sq_head(&qp->sq);
}

static void borrow(struct shca_qp *qp, struct shca_send_wqe *wqe, struct shca_rd *lender)
	__must_hold(&qp->transport->rd_lock)
{
	const struct shca_sq *sq = &lender->qp->sq;
	struct shca_rd *rd = to_rd(qp);

	memcpy((void *)wqe, shca_sq_wqe(sq, sq->tail), sq->wqe_size);
	if (wqe->to.qkey & SHCA_QKEY_OF_QP)
		wqe->to.qkey = lender->qkey;

	rd->sender = lender->qp->domain;
	rd->sender.pager = &qp->pager;
	rd->sender_qpn = lender->qp->entry.id;
	rd->partner = lender;
	list_del_init(&lender->line);
	set_loan(lender, SHCA_UNDER_WAY);
}

/* False if there is nothing to send. A RESYNC keeps the addresses of the request before it. */
static bool load(struct shca_qp *qp)
{
	struct shca_send_wqe *wqe = shca_sq_wqe(&qp->sq, qp->sq.head);
	struct shca_rd *rd = to_rd(qp), *lender;

	if (rd->out_of_step) {
		*wqe = (struct shca_send_wqe){
			.opcode = (enum ib_wr_opcode)SHCA_WR_RESYNC,
			.to = shca_sq_wqe(&qp->sq, qp->sq.head - 1)->to,
		};
		rd->out_of_step = false;
	} else {
		spin_lock(&qp->transport->rd_lock);
		lender = list_first_entry_or_null(&rd->line, struct shca_rd, line);
		if (lender)
			borrow(qp, wqe, lender);
		spin_unlock(&qp->transport->rd_lock);
		if (!lender)
			return false;
	}

	rd->outcome = (struct shca_outcome){ .rnr_retry = qp->attr.rnr_retry };
	WRITE_ONCE(qp->sq.head, qp->sq.head + 1);
	return true;
}

static void shca_context_check(struct shca_qp *qp)
{
	struct shca_rd *lender;
	bool wanted;

	if (is_idle(qp) || !shca_qp_sends(qp) ||
	    shca_sq_wqe(&qp->sq, qp->sq.tail)->opcode == SHCA_WR_RESYNC)
		return;

	spin_lock(&qp->transport->rd_lock);
	lender = to_rd(qp)->partner;
	wanted = lender && lender->loan == SHCA_UNDER_WAY;
	spin_unlock(&qp->transport->rd_lock);
	if (wanted)
		return;

	/* It may not have been started. */
	qp->req.started = qp->sq.tail + 1;
	shca_requester_fail(qp, IB_WC_WR_FLUSH_ERR);
}

/*
 * Between two packets of a message the context keeps a receive request of an RD QP. If that QP
 * goes to Error, it wakes the context, which flushes the request and refuses the rest.
 */
static void watch_receiver(struct shca_qp *qp)
{
	struct shca_rd *rd = to_rd(qp), *receiver = NULL;
	bool open;

	if (qp->has_recv_wqe) {
		shca_broker_serve(qp, to_broker(qp)->number);
		receiver = to_broker(qp)->rd_qp ? to_rd(to_broker(qp)->rd_qp) : NULL;
	}

	spin_lock(&qp->transport->rd_lock);
	list_del_init(&rd->receivers);
	open = receiver && receiver->open && receiver->life == to_broker(qp)->life;
	if (open)
		list_add(&rd->receivers, &receiver->receivers);
	spin_unlock(&qp->transport->rd_lock);

	if (qp->has_recv_wqe && !open) {
		qp->resp.refusal = qp->resp.refusal ?: SHCA_NAK_INVALID_RD;
		shca_broker_abort(qp);
	}
}

static bool run_context(struct shca_qp *qp)
{
	watch_receiver(qp);
	shca_context_check(qp);
	if (is_idle(qp) && (qp->state != IB_QPS_RTS || !load(qp)))
		return false;
	return shca_requester_run(qp) || is_idle(qp);
}

/*
 * Packets of the request may still be about, so no later one may have their PSNs. And a responder
 * on this host has seen even the first that could not be sent.
 */
static bool shca_context_give_up(struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	struct shca_requester *req = &qp->req;

	if (wqe->opcode == SHCA_WR_RESYNC || wqe->status == IB_WC_RETRY_EXC_ERR)
		return false;

	to_rd(qp)->out_of_step = wqe->packets;
	qp->doomed = false;
	shca_recovery_start_over(qp);
	shca_requester_start(qp, req->sent_psn);
	return true;
}

static void shca_context_complete(struct shca_qp *qp, enum ib_wc_status status)
{
	struct shca_rd *rd = to_rd(qp);

	spin_lock(&qp->transport->rd_lock);
	rd->outcome.status = status;
	if (status == IB_WC_WR_FLUSH_ERR && rd->partner && rd->partner->loan == SHCA_UNDER_WAY)
		rd->outcome.status = IB_WC_INV_EEC_STATE_ERR;
	if (rd->partner)
		give_back(rd->partner, rd->outcome);
	spin_unlock(&qp->transport->rd_lock);
}

static void address_request(const struct shca_qp *qp, const struct shca_recipient *to,
			    struct shca_hdr *hdr)
{
	hdr->dest_qpn = to->qpn;
	hdr->qkey = to->qkey;
	hdr->src_qpn = to_rd(qp)->sender_qpn;
}

/* The RD QP does the RNR wait, so that the EE context can serve its other QPs meanwhile. */
static void rnr_nak(struct shca_qp *qp, u8 syndrome)
{
	to_rd(qp)->outcome.rnr = syndrome;
	shca_requester_fail(qp, IB_WC_RNR_RETRY_EXC_ERR);
}

static bool request_arrives(struct shca_qp *qp, const struct shca_hdr *hdr)
{
	to_broker(qp)->peer_qpn = hdr->src_qpn;
	if (shca_hdr_op(hdr) != SHCA_OP_RESYNC || hdr->psn - qp->resp.psn > SHCA_MAX_WINDOW)
		return false;

	shca_broker_abort(qp);
	shca_responder_resync(qp, hdr->psn);
	return true;
}

/* The requester will give the message up, so no late copy of it may be executed. */
static void request_refused(struct shca_qp *qp, u8 syndrome)
{
	if (syndrome == SHCA_NAK_SEQUENCE)
		return;

	qp->resp.refusal = syndrome;
	shca_broker_abort(qp);
}

static void address_response(const struct shca_qp *qp, struct shca_hdr *hdr)
{
	hdr->dest_qpn = to_broker(qp)->peer_qpn;
}

const struct shca_ext_ops shca_eec_ops = {
	SHCA_TARGET_OPS,
	.checked_as = IB_QPT_RC,
	.is_eec = true,
	.state_changed = follow_context_state,
	.run_requester = run_context,
	.address_request = address_request,
	.response_arrives = shca_context_check,
	.rnr_nak = rnr_nak,
	.absorb_send_error = shca_context_give_up,
	.complete_send = shca_context_complete,
	.request_arrives = request_arrives,
	.request_refused = request_refused,
	.address_response = address_response,
};
