// SPDX-License-Identifier: GPL-2.0
#include "queue/srq.h"
#include "transport/ext/ext.h"
#include "transport/migration.h"
#include "transport/state.h"

#include <trace/events/shca.h>

static void shca_qp_stop(struct shca_qp *qp)
{
	shca_timers_stop_all(&qp->timers);
	shca_ooo_clear(&qp->req.ooo);
	shca_ooo_clear(&qp->resp.ooo);
	shca_transmitter_reset(qp);
	qp->resp.reply_tail = qp->resp.reply_head;
	qp->resp.syndrome = 0;
	qp->req.recovery.state = SHCA_RECOVERY_OPEN;
	qp->idle_flushes = 0;
	qp->migration = IB_MIG_MIGRATED;
	if (qp->alternate)
		qp->alternate->loaded = false;
}

static void shca_qp_empty_queues(struct shca_qp *qp)
{
	scoped_guard(spinlock_irqsave, &qp->sq.post_lock)
		shca_sq_discard(&qp->sq);
	qp->req.next = qp->sq.tail;
	qp->req.started = qp->sq.tail;

	if (shca_qp_has_rq(qp)) {
		scoped_guard(spinlock_irqsave, &qp->rq.post_lock)
			shca_rq_discard(&qp->rq);
	}
	qp->has_recv_wqe = false;
	qp->fault_injected = false;

	if (SHCA_HAS_ODP)
		shca_pager_reset(&qp->pager);

	if (qp->send_cq) {
		shca_cq_forget(qp->send_cq, qp->ibqp);
		shca_cq_forget(qp->recv_cq, qp->ibqp);
	}
}

void shca_qp_set_state(struct shca_qp *qp, enum ib_qp_state state)
{
	if (state != qp->state) {
		trace_shca_qp_state(qp->port, qp->entry.id, qp->state, state);
		qp->draining = state == IB_QPS_SQD;
		qp->last_wqe_due = state == IB_QPS_ERR && qp->srq;
		/*
		 * Pairs with shca_post_recv(): the state is stored before the flush reads the
		 * receive queue.
		 */
		smp_store_mb(qp->state, state);
	}

	if (shca_ext(qp)->state_changed)
		shca_ext(qp)->state_changed(qp);
	if (state == IB_QPS_ERR || state == IB_QPS_RESET)
		shca_qp_stop(qp);
	if (state == IB_QPS_RESET)
		shca_qp_empty_queues(qp);
}

void shca_qp_set_port(struct shca_qp *qp, struct shca_port *port)
{
	/* The QP may be waiting in a fair queue of the old port. */
	shca_transmitter_reset(qp);
	WRITE_ONCE(qp->port, port);
}

void shca_qp_record_failure(struct shca_qp *qp, enum shca_cause cause, enum ib_wc_status status,
			    const struct ib_sge *memory)
{
	if (qp->state == IB_QPS_ERR)
		return;

	qp->failure = (struct shca_failure){
		.cause = cause,
		.status = status,
		.injected = qp->fault_injected,
		.has_memory = memory,
		.memory = memory ? *memory : (struct ib_sge){},
		.when = jiffies,
	};
	qp->fault_injected = false;
}

void shca_qp_fail(struct shca_qp *qp, enum ib_event_type event)
{
	if (qp->state == IB_QPS_ERR)
		return;

	shca_qp_set_state(qp, IB_QPS_ERR);
	shca_qp_raise(qp, event);
}

void shca_qp_inject_failure(struct shca_qp *qp, enum shca_cause cause)
{
	shca_qp_pause(qp);
	if (cause == SHCA_CAUSE_CQ_OVERRUN && qp->send_cq) {
		shca_cq_inject_overrun(qp->send_cq);
		if (qp->recv_cq != qp->send_cq)
			shca_cq_inject_overrun(qp->recv_cq);
	}

	if (qp->state != IB_QPS_RESET && qp->state != IB_QPS_ERR) {
		qp->fault_injected = true;
		shca_qp_record_failure(qp, cause, 0, NULL);
		shca_qp_set_state(qp, IB_QPS_ERR);
		if (cause != SHCA_CAUSE_DEVICE_FATAL)
			shca_qp_raise(qp, IB_EVENT_QP_FATAL);
	}
	shca_qp_resume(qp, SHCA_QP_WORK);
}

void shca_qp_abandon(struct shca_qp *qp)
{
	shca_qp_pause(qp);
	if (qp->state != IB_QPS_RESET) {
		shca_qp_record_failure(qp, SHCA_CAUSE_DEVICE_FATAL, 0, NULL);
		shca_qp_set_state(qp, IB_QPS_ERR);
	}
	shca_qp_resume(qp, SHCA_QP_WORK);
}

void shca_qp_call_event_handler(struct work_struct *work)
{
	struct shca_qp *qp = container_of(work, struct shca_qp, events.work);
	struct ib_event event = { .device = qp->ibqp->device, .element.qp = qp->ibqp };

	shca_events_report(&qp->events, &event, qp->ibqp->event_handler, qp->ibqp->qp_context);
}
