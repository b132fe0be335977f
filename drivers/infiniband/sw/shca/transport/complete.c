// SPDX-License-Identifier: GPL-2.0
#include "transport/complete.h"
#include "transport/ext/ext.h"
#include "transport/state.h"

#define FLUSHES_PER_RUN		256

/*
 * User space can post receives to a QP in Error with no system call, so a timer polls the ring. The
 * interval doubles from this time up to about half a second.
 */
#define FIRST_POLL_NS		NSEC_PER_MSEC
#define MAX_POLL_SHIFT		9

static void shca_qp_push_wc(struct shca_qp *qp, struct shca_cq *cq, struct ib_wc *wc,
			    bool solicited)
{
	wc->qp = qp->ibqp;
	wc->port_num = qp->port->index + 1;
	if (!shca_cq_push(cq, wc, solicited)) {
		shca_qp_record_failure(qp, SHCA_CAUSE_CQ_OVERRUN, 0, NULL);
		shca_qp_fail(qp, IB_EVENT_QP_FATAL);
	}
}

void shca_complete_send(struct shca_qp *qp, enum ib_wc_status status)
{
	const struct shca_send_wqe *wqe = shca_sq_wqe(&qp->sq, qp->sq.tail);
	bool signal = status || qp->signal_all || (wqe->flags & IB_SEND_SIGNALED);
	struct ib_wc wc = {
		.wr_id = wqe->wr_id,
		.status = status,
		.opcode = shca_wr_info(wqe->opcode)->completion,
		.byte_len = wqe->length,
	};

	if (qp->req.started == qp->sq.tail)
		qp->req.started++;
	if (qp->req.next == qp->sq.tail)
		qp->req.next++;

	/* Free the WQE first, because whoever sees the completion may post again at once. */
	shca_sq_pop(&qp->sq);
	if (shca_ext(qp)->complete_send)
		shca_ext(qp)->complete_send(qp, status);
	else if (signal)
		shca_qp_push_wc(qp, qp->send_cq, &wc, false);
}

static bool shca_qp_take_srq_wqe(struct shca_qp *qp)
{
	/* A QP in Error flushes nothing from its SRQ, whose WQEs stay for the other QPs. */
	int err = qp->state == IB_QPS_ERR ? -EAGAIN : shca_srq_take(qp->srq, qp->recv_wqe);

	if (err == -EIO) {
		shca_qp_record_failure(qp, SHCA_CAUSE_SRQ, 0, NULL);
		shca_qp_fail(qp, IB_EVENT_QP_FATAL);
	}
	return !err;
}

static bool shca_qp_take_recv_wqe(struct shca_qp *qp)
{
	if (qp->srq)
		return shca_qp_take_srq_wqe(qp);
	if (shca_ext(qp)->take_recv)
		return shca_ext(qp)->take_recv(qp);
	return shca_qp_has_rq(qp) && shca_rq_take(&qp->rq, qp->recv_wqe);
}

bool shca_take_recv(struct shca_qp *qp)
{
	if (!qp->has_recv_wqe)
		qp->has_recv_wqe = shca_qp_take_recv_wqe(qp);
	return qp->has_recv_wqe;
}

enum ib_wc_status shca_injected_status(struct shca_qp *qp, enum shca_direction direction,
				       int opcode)
{
	enum ib_wc_status status = 0;

	/* No faults are injected into QP 0 and QP 1, since nothing would recover them. */
	if (IS_ENABLED(CONFIG_SHCA_DIAG) && !shca_qp_is_mgmt(qp))
		status = shca_inject_status(qp->port, direction, qp->entry.id, opcode);
	qp->fault_injected |= !!status;
	return status;
}

bool shca_take_recv_for(struct shca_qp *qp, const struct shca_hdr *hdr)
{
	bool fresh = !qp->has_recv_wqe;

	if (!shca_take_recv(qp))
		return false;
	if (shca_injecting(qp->port) && fresh && !qp->recv_wqe->status)
		qp->recv_wqe->status = shca_injected_status(qp, SHCA_RX, hdr->opcode);
	return true;
}

void shca_fail_by_recv(struct shca_qp *qp)
{
	shca_qp_record_failure(qp, SHCA_CAUSE_RECEIVE, qp->recv_wqe->status, NULL);
	shca_qp_set_state(qp, IB_QPS_ERR);
}

static void shca_qp_push_recv_wc(struct shca_qp *qp, struct ib_wc *wc, bool solicited)
{
	wc->wr_id = qp->recv_wqe->wr_id;
	qp->has_recv_wqe = false;
	if (shca_ext(qp)->complete_recv)
		shca_ext(qp)->complete_recv(qp, wc, solicited);
	else
		shca_qp_push_wc(qp, qp->recv_cq, wc, solicited);
}

void shca_complete_recv(struct shca_qp *qp, const struct shca_burst *burst, struct ib_wc *wc)
{
	const struct shca_local_route *route = &burst->origin->route;
	const struct shca_hdr *hdr = &burst->hdr;

	if (!shca_is_roce(qp->port)) {
		wc->slid = route->slid;
		wc->sl = route->sl;
		if (route->dlid < SHCA_FIRST_MLID)
			wc->dlid_path_bits = route->dlid & burst->lmc_mask;
	}

	wc->opcode = shca_hdr_op(hdr) == SHCA_OP_WRITE ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV;

	if (shca_hdr_flags(hdr) & SHCA_HAS_IMM) {
		wc->wc_flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = hdr->imm;
	} else if (shca_hdr_flags(hdr) & SHCA_HAS_INV) {
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = hdr->inv_key;
	}
	shca_qp_push_recv_wc(qp, wc, hdr->solicited);
}

static void shca_qp_flush_later(struct shca_qp *qp, bool found)
{
	if (found)
		qp->idle_flushes = 0;
	else if (shca_timer_running(&qp->timers, SHCA_TIMER_FLUSH))
		return;

	shca_timer_start(&qp->timers, SHCA_TIMER_FLUSH, FIRST_POLL_NS << qp->idle_flushes);
	if (qp->idle_flushes < MAX_POLL_SHIFT)
		qp->idle_flushes++;
}

static int shca_qp_flush_receives(struct shca_qp *qp)
{
	int n;

	for (n = 0; n < FLUSHES_PER_RUN && shca_take_recv(qp); n++) {
		/* The WQE of the message in progress keeps its own error status. */
		struct ib_wc wc = {
			.status = qp->recv_wqe->status ?: IB_WC_WR_FLUSH_ERR,
			.opcode = IB_WC_RECV,
		};

		shca_qp_push_recv_wc(qp, &wc, false);
	}

	if (!qp->access_ctx.kernel && shca_qp_has_rq(qp))
		shca_qp_flush_later(qp, n);
	return n;
}

bool shca_flush(struct shca_qp *qp)
{
	bool flushed_receives = qp->state == IB_QPS_ERR;
	int n = flushed_receives ? shca_qp_flush_receives(qp) : 0;

	if (shca_ext(qp)->holds_send_wqe && shca_ext(qp)->holds_send_wqe(qp))
		return n == FLUSHES_PER_RUN;

	for (; n < FLUSHES_PER_RUN && qp->sq.tail != shca_sq_head(&qp->sq); n++)
		shca_complete_send(qp, IB_WC_WR_FLUSH_ERR);
	if (n == FLUSHES_PER_RUN)
		return true;

	/*
	 * If a CQ overrun has just taken the QP from SQE to Error, the receives need a flush too.
	 */
	if (qp->state == IB_QPS_ERR && !flushed_receives)
		return true;

	if (qp->last_wqe_due)
		shca_qp_raise(qp, IB_EVENT_QP_LAST_WQE_REACHED);
	qp->last_wqe_due = false;
	return false;
}
