// SPDX-License-Identifier: GPL-2.0
#include <linux/srcu.h>

#include "transport/ext/rd.h"
#include "transport/state.h"

DEFINE_STATIC_SRCU(brokers);

int shca_broker_begin(struct shca_qp *qp, u32 events)
	__acquires(&brokers)
{
	return srcu_read_lock(&brokers);
}

void shca_broker_end(int reader)
	__releases(&brokers)
{
	srcu_read_unlock(&brokers, reader);
}

void shca_brokers_synchronize(void)
{
	synchronize_srcu_expedited(&brokers);
}

static void serve_srq(struct shca_qp *qp, u32 number)
{
	struct shca_srq *srq = shca_table_find(&qp->transport->srqs, number, struct shca_srq);

	if (!srq || srq->ibsrq.ext.xrc.xrcd != to_broker(qp)->domain)
		return;

	to_broker(qp)->xrc_srq = srq;
	qp->domain.pd = srq->ibsrq.pd;
	qp->domain.recv_pd = srq->ibsrq.pd;
}

/* One that is in Error is found too, since its receive request must still complete. */
static void serve_qp(struct shca_qp *qp, u32 number)
{
	struct shca_qp *other = shca_qp_find(qp->port, number);

	if (!other || !shca_qp_is_rd(other) || to_rd(other)->domain != to_broker(qp)->domain ||
	    !READ_ONCE(to_rd(other)->life))
		return;

	to_broker(qp)->rd_qp = other;
	qp->domain.remote_rights = READ_ONCE(to_rd(other)->rights);
	if (READ_ONCE(to_rd(other)->open)) {
		qp->domain.pd = other->domain.pd;
		qp->domain.recv_pd = other->domain.recv_pd;
	}
}

void shca_broker_serve(struct shca_qp *qp, u32 number)
{
	to_broker(qp)->xrc_srq = NULL;
	to_broker(qp)->rd_qp = NULL;
	qp->domain.pd = NULL;
	qp->domain.recv_pd = NULL;
	if (shca_qp_is_context(qp))
		serve_qp(qp, number);
	else
		serve_srq(qp, number);
}

u8 shca_broker_check(struct shca_qp *qp, const struct shca_hdr *hdr)
{
	shca_broker_serve(qp, shca_hdr_target(hdr));
	if (!shca_qp_is_context(qp))
		return qp->domain.pd ? 0 : SHCA_NAK_INVALID;
	if (!qp->domain.pd)
		return SHCA_NAK_INVALID_RD;
	if (hdr->qkey == READ_ONCE(to_rd(to_broker(qp)->rd_qp)->qkey))
		return 0;

	shca_count(qp->port, SHCA_DROP_BAD_QKEY, 1);
	return SHCA_NAK_INVALID_RD;
}

static u64 life_of(const struct shca_broker *broker)
{
	return broker->rd_qp ? READ_ONCE(to_rd(broker->rd_qp)->life) : 0;
}

u8 shca_broker_admit(struct shca_qp *qp, const struct shca_hdr *hdr)
{
	u8 nak = shca_broker_check(qp, hdr);
	struct shca_broker *broker = to_broker(qp);

	if (nak)
		return nak;

	/* A request may have been taken, for a first packet that is to come again. */
	if (qp->resp.op == SHCA_OP_UNKNOWN && !qp->has_recv_wqe) {
		broker->number = shca_hdr_target(hdr);
		broker->life = life_of(broker);
	}
	if (broker->number != shca_hdr_target(hdr))
		return SHCA_NAK_INVALID;
	return broker->life == life_of(broker) ? 0 : SHCA_NAK_INVALID_RD;
}

/* A context has others to serve, and goes on. */
static void fail_served(struct shca_qp *qp, enum shca_cause cause)
{
	if (shca_qp_is_context(qp)) {
		WRITE_ONCE(to_rd(to_broker(qp)->rd_qp)->broken_by, cause);
		shca_task_post(&to_broker(qp)->rd_qp->task, SHCA_QP_BROKEN);
	} else {
		shca_qp_blame(qp, cause, 0, NULL);
		shca_qp_fail(qp, IB_EVENT_QP_FATAL);
	}
}

bool shca_broker_take_recv(struct shca_qp *qp)
{
	struct shca_qp *other = to_broker(qp)->rd_qp;
	struct shca_srq *srq = other ? other->srq : to_broker(qp)->xrc_srq;
	int err;

	if (qp->state == IB_QPS_ERR)
		return false;
	if (!srq)
		return shca_rd_take_recv(other, qp->recv_wqe);

	err = shca_srq_take(srq, qp->recv_wqe);
	if (err == -EIO)
		fail_served(qp, SHCA_CAUSE_SRQ);
	return !err;
}

/* The completion of an RD message says by which context it came. */
static bool push(struct shca_qp *qp, struct ib_wc *wc, bool solicited)
{
	struct shca_qp *other = to_broker(qp)->rd_qp;

	wc->qp = other ? other->ibqp : qp->ibqp;
	wc->port_num = qp->port->index + 1;
	if (!other)
		return shca_cq_push(to_shca_cq(to_broker(qp)->xrc_srq->ibsrq.ext.cq), wc, solicited);

	wc->src_qp = to_broker(qp)->peer_qpn;
	wc->vendor_err = qp->entry.id;
	return shca_cq_push(other->recv_cq, wc, solicited);
}

void shca_broker_complete(struct shca_qp *qp, struct ib_wc *wc, bool solicited)
{
	if (!push(qp, wc, solicited))
		fail_served(qp, SHCA_CAUSE_CQ_OVERRUN);
}

static void abort_recv(struct shca_qp *qp)
{
	struct ib_wc wc = {
		.wr_id = qp->recv_wqe->wr_id, .status = qp->recv_wqe->status, .opcode = IB_WC_RECV,
	};
	struct shca_broker *broker = to_broker(qp);
	bool at_fault = wc.status;

	shca_broker_serve(qp, broker->number);
	if ((!broker->xrc_srq && !broker->rd_qp) || life_of(broker) != broker->life)
		return;

	if (!at_fault)
		wc.status = shca_qp_is_context(qp) && qp->domain.pd ? IB_WC_REM_ABORT_ERR : IB_WC_WR_FLUSH_ERR;
	if (!push(qp, &wc, false) && shca_qp_is_context(qp))
		fail_served(qp, SHCA_CAUSE_CQ_OVERRUN);
	else if (at_fault && shca_qp_is_context(qp))
		fail_served(qp, SHCA_CAUSE_RECEIVE);
}

void shca_broker_abort(struct shca_qp *qp)
{
	int reader;

	if (!qp->has_recv_wqe)
		return;

	qp->has_recv_wqe = false;
	local_bh_disable();
	rcu_read_lock();
	reader = shca_broker_begin(qp, 0);
	abort_recv(qp);
	shca_broker_end(reader);
	rcu_read_unlock();
	local_bh_enable();
}

void shca_broker_follow_state(struct shca_qp *qp)
{
	if (qp->state == IB_QPS_ERR || qp->state == IB_QPS_RESET)
		shca_broker_abort(qp);
}
