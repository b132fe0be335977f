// SPDX-License-Identifier: GPL-2.0
#include <linux/srcu.h>

#include "transport/ext/rd.h"
#include "transport/ext/target.h"
#include "transport/state.h"

DEFINE_STATIC_SRCU(brokers);

int shca_broker_begin(void)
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

int shca_broker_init(struct shca_qp *qp, const void *domain)
{
	qp->broker = kzalloc(sizeof(*qp->broker), GFP_KERNEL_ACCOUNT);
	if (!qp->broker)
		return -ENOMEM;

	qp->broker->domain = domain;
	return 0;
}

static void serve_srq(struct shca_qp *qp, u32 number)
{
	struct shca_srq *srq = shca_table_find(&qp->transport->srqs, number, struct shca_srq);

	if (!srq || srq->ibsrq.ext.xrc.xrcd != qp->broker->domain)
		return;

	qp->broker->xrc_srq = srq;
	qp->broker->rights = qp->attr.rights;
	qp->domain.pd = srq->ibsrq.pd;
	qp->domain.recv_pd = srq->ibsrq.pd;
}

/* One that is in Error is found too, since its receive request must still complete. */
static void serve_qp(struct shca_qp *qp, u32 number)
{
	struct shca_qp *other = shca_qp_find(qp->port, number);

	if (!other || !shca_qp_is_rd(other) || other->rd->domain != qp->broker->domain ||
	    !READ_ONCE(other->rd->life))
		return;

	qp->broker->rd_qp = other;
	qp->broker->rights = READ_ONCE(other->rd->rights);
	if (READ_ONCE(other->rd->open)) {
		qp->domain.pd = other->domain.pd;
		qp->domain.recv_pd = other->domain.recv_pd;
	}
}

void shca_broker_serve(struct shca_qp *qp, u32 number)
{
	qp->broker->xrc_srq = NULL;
	qp->broker->rd_qp = NULL;
	qp->domain.pd = NULL;
	qp->domain.recv_pd = NULL;
	if (qp->rd)
		serve_qp(qp, number);
	else
		serve_srq(qp, number);
}

u8 shca_broker_check(struct shca_qp *qp, const struct shca_hdr *hdr)
{
	shca_broker_serve(qp, shca_broker_number(qp, hdr));
	if (!qp->rd)
		return qp->domain.pd ? 0 : SHCA_NAK_INVALID;
	if (!qp->domain.pd)
		return SHCA_NAK_INVALID_RD;
	if (hdr->qkey == READ_ONCE(qp->broker->rd_qp->rd->qkey))
		return 0;

	shca_count(qp->port, SHCA_DROP_BAD_QKEY, 1);
	return SHCA_NAK_INVALID_RD;
}

static u64 life_of(const struct shca_broker *broker)
{
	return broker->rd_qp ? READ_ONCE(broker->rd_qp->rd->life) : 0;
}

u8 shca_broker_admit(struct shca_qp *qp, const struct shca_hdr *hdr)
{
	u8 nak = shca_broker_check(qp, hdr);
	struct shca_broker *broker = qp->broker;

	if (nak)
		return nak;

	/* A request may have been taken, for a first packet that is to come again. */
	if (qp->resp.op == SHCA_OP_UNKNOWN && !qp->has_recv_wqe) {
		broker->number = shca_broker_number(qp, hdr);
		broker->life = life_of(broker);
	}
	if (broker->number != shca_broker_number(qp, hdr))
		return SHCA_NAK_INVALID;
	return broker->life == life_of(broker) ? 0 : SHCA_NAK_INVALID_RD;
}

/* A context has others to serve, and goes on. */
static void fail_served(struct shca_qp *qp, enum shca_cause cause)
{
	if (qp->rd) {
		WRITE_ONCE(qp->broker->rd_qp->rd->broken_by, cause);
		shca_task_post(&qp->broker->rd_qp->task, SHCA_QP_BROKEN);
	} else {
		shca_qp_blame(qp, cause, 0, NULL);
		shca_qp_fail(qp, IB_EVENT_QP_FATAL);
	}
}

bool shca_broker_take_recv(struct shca_qp *qp)
{
	struct shca_qp *other = qp->broker->rd_qp;
	struct shca_srq *srq = other ? other->srq : qp->broker->xrc_srq;
	int err;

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
	struct shca_qp *other = qp->broker->rd_qp;

	wc->qp = other ? other->ibqp : qp->ibqp;
	wc->port_num = qp->port->index + 1;
	if (!other)
		return shca_cq_push(to_shca_cq(qp->broker->xrc_srq->ibsrq.ext.cq), wc, solicited);

	wc->src_qp = qp->broker->peer_qpn;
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
	struct shca_broker *broker = qp->broker;
	bool at_fault = wc.status;

	shca_broker_serve(qp, broker->number);
	if ((!broker->xrc_srq && !broker->rd_qp) || life_of(broker) != broker->life)
		return;

	if (!at_fault)
		wc.status = qp->rd && qp->domain.pd ? IB_WC_REM_ABORT_ERR : IB_WC_WR_FLUSH_ERR;
	if (!push(qp, &wc, false) && qp->rd)
		fail_served(qp, SHCA_CAUSE_CQ_OVERRUN);
	else if (at_fault && qp->rd)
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
	reader = shca_broker_begin();
	abort_recv(qp);
	shca_broker_end(reader);
	rcu_read_unlock();
	local_bh_enable();
}
