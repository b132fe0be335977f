// SPDX-License-Identifier: GPL-2.0
#include "queue/event.h"
#include "transport/state.h"

#include <trace/events/shca.h>

static void stop(struct shca_qp *qp)
{
	shca_timers_stop_all(&qp->timers);
	shca_early_clear(&qp->req.early);
	shca_early_clear(&qp->resp.early);
	shca_transmitter_reset(qp);
	qp->resp.reply_tail = qp->resp.reply_head;
	qp->resp.syndrome = 0;
	qp->idle_flushes = 0;
}

static void empty_queues(struct shca_qp *qp)
{
	scoped_guard(spinlock_irqsave, &qp->sq.post_lock)
		shca_sq_discard(&qp->sq);
	qp->req.next = qp->sq.tail;
	qp->req.started = qp->sq.tail;

	if (!qp->srq) {
		scoped_guard(spinlock_irqsave, &qp->rq.post_lock)
			shca_rq_discard(&qp->rq);
	}
	qp->has_recv_wqe = false;

	if (SHCA_HAS_ODP)
		shca_pager_reset(&qp->pager);

	shca_cq_forget(qp->send_cq, qp->ibqp);
	shca_cq_forget(qp->recv_cq, qp->ibqp);
}

void shca_qp_set_state(struct shca_qp *qp, enum ib_qp_state state)
{
	if (state != qp->state) {
		trace_shca_qp_state(qp->port, qp->entry.id, qp->state, state);
		qp->draining = state == IB_QPS_SQD;
		qp->last_wqe_due = state == IB_QPS_ERR && qp->srq;
		/* Pairs with post_recv(), before the flush looks at the receive queue. */
		smp_store_mb(qp->state, state);
	}

	if (state == IB_QPS_ERR || state == IB_QPS_RESET)
		stop(qp);
	if (state == IB_QPS_RESET)
		empty_queues(qp);
}

void shca_qp_fail(struct shca_qp *qp, enum ib_event_type event)
{
	if (qp->state == IB_QPS_ERR)
		return;

	shca_qp_set_state(qp, IB_QPS_ERR);
	shca_qp_raise(qp, event);
}

u32 shca_qp_call_event_handler(struct shca_task *task, u32 events)
{
	struct ib_qp *ibqp = container_of(task, struct shca_qp, events)->ibqp;
	struct ib_event event = { .device = ibqp->device, .element.qp = ibqp };

	shca_report_events(events, &event, ibqp->event_handler, ibqp->qp_context);
	return 0;
}
