// SPDX-License-Identifier: GPL-2.0
/*
 * A QP runs on whichever CPU has work for it: one that posts, one that receives a burst, or one
 * whose timer fires. If another CPU owns the QP just then, the work is left to that owner.
 */
#include "transport/complete.h"
#include "transport/ext/ext.h"
#include "transport/migration.h"
#include "transport/receive.h"
#include "transport/reorder.h"
#include "transport/req/doorbell.h"
#include "transport/req/timeout.h"
#include "transport/run.h"
#include "transport/state.h"

#include <trace/events/shca.h>

#define BACKLOG_LIMIT		SZ_4M
#define BURSTS_PER_RUN		32

/*
 * Returns whether the backlog has room for @burst. The backlogs of user QPs also share a limit,
 * from which the first few ACKs are exempt. Check this before shca_burst_hold(), which consumes the
 * payload, so that a refused burst is left intact.
 */
static bool shca_qp_has_room(struct shca_qp *qp, const struct shca_burst *burst)
{
	u32 cost = READ_ONCE(qp->backlog.cost) + sizeof(struct shca_held) + burst->length;

	return cost <= BACKLOG_LIMIT &&
	       (qp->access_ctx.kernel || cost <= SZ_1K ||
		atomic_read(&qp->transport->backlog_pool) < SHCA_BACKLOG_POOL_BYTES);
}

static void shca_qp_backlog_charge(struct shca_qp *qp, int cost) __must_hold(&qp->backlog.lock)
{
	WRITE_ONCE(qp->backlog.cost, qp->backlog.cost + cost);
	if (!qp->access_ctx.kernel)
		atomic_add(cost, &qp->transport->backlog_pool);
}

static bool shca_qp_backlog_add(struct shca_qp *qp, struct shca_held *held)
{
	bool open;

	spin_lock(&qp->backlog.lock);
	open = !qp->backlog.closed;
	if (open) {
		list_add_tail(&held->node, &qp->backlog.bursts);
		shca_qp_backlog_charge(qp, held->cost);
	}
	spin_unlock(&qp->backlog.lock);
	return open;
}

static struct shca_held *shca_qp_backlog_take(struct shca_qp *qp)
{
	struct shca_held *held;

	spin_lock(&qp->backlog.lock);
	held = list_first_entry_or_null(&qp->backlog.bursts, struct shca_held, node);
	if (held) {
		list_del(&held->node);
		shca_qp_backlog_charge(qp, -held->cost);
	}
	spin_unlock(&qp->backlog.lock);
	return held;
}

/* Handles bursts from the backlog. Returns true if there may be more. */
static bool shca_qp_drain_backlog(struct shca_qp *qp)
{
	for (int i = 0; i < BURSTS_PER_RUN; i++) {
		struct shca_held *held = shca_qp_backlog_take(qp);

		if (!held)
			return false;
		shca_qp_receive(qp, &held->burst);
		shca_held_free(held);
	}
	return true;
}

/*
 * Acts on the timers that have expired. The RNR, BACKOFF, PACE and FLUSH timers need no action:
 * they only make the QP run, and the rest of the run does the work that was waiting.
 */
static void shca_qp_run_timers(struct shca_qp *qp)
{
	unsigned long due = shca_timers_expire(&qp->timers);

	/*
	 * With responses out of order, declare the gap lost. A TLP would fill it too, but would
	 * hide the loss from cwnd.
	 */
	if ((due & BIT(SHCA_TIMER_TLP)) && qp->req.ooo.packets &&
	    !shca_gap_is_lost(&qp->req.ooo, qp->req.acked))
		due |= BIT(SHCA_TIMER_RESPONSE_GAP);

	if (due & BIT(SHCA_TIMER_WITHHELD))
		shca_responder_owe_ack(&qp->resp);
	if (due & BIT(SHCA_TIMER_REQUEST_GAP))
		shca_reorder_gap_expired(qp, SHCA_TIMER_REQUEST_GAP);
	if (due & BIT(SHCA_TIMER_RESPONSE_GAP))
		shca_reorder_gap_expired(qp, SHCA_TIMER_RESPONSE_GAP);

	/* Handling a gap may have acknowledged everything, or failed the QP. */
	if (!shca_qp_sends(qp) || qp->req.acked == qp->req.next_psn)
		return;
	if ((due & BIT(SHCA_TIMER_ACK)) && !shca_timeout_postpone_retry(qp))
		shca_recovery_handle(qp, SHCA_ON_ACK_TIMER);
	else if ((due & BIT(SHCA_TIMER_TLP)) && shca_recovery_awaits_peer(&qp->req.recovery) &&
		 !shca_timeout_postpone_tlp(qp))
		shca_recovery_handle(qp, SHCA_ON_TLP_TIMER);
}

static bool shca_qp_has_work(const struct shca_qp *qp)
{
	return shca_replies_pending(&qp->resp) || shca_requester_has_work(qp) || qp->draining ||
	       qp->state == IB_QPS_ERR || shca_ext(qp)->run_requester || READ_ONCE(qp->sq.busy) ||
	       shca_reorder_is_behind(qp);
}

/*
 * Moves the transmit work of a QP that sends long bursts to the sending CPU (see base/steering.h),
 * and returns whether it did. The first WQE after an idle time is sent by the CPU that posted it,
 * which makes that the sending CPU.
 */
static bool shca_qp_steer_tx(struct shca_qp *qp)
{
	bool in_progress = in_serving_softirq() || qp->sq.tail != qp->req.next;
	int cpu = SHCA_THIS_CPU;

	if (qp->tx.streams && in_progress)
		cpu = shca_steering_tx_cpu(shca_qp_cpus(qp));
	if (cpu == SHCA_THIS_CPU || !shca_qp_has_work(qp))
		return false;

	shca_count(qp->port, SHCA_STEERED_TX, 1);
	shca_task_continue_on(&qp->task, cpu);
	return true;
}

static bool shca_qp_send_requests(struct shca_qp *qp)
{
	if (shca_ext(qp)->run_requester)
		return shca_ext(qp)->run_requester(qp);
	return shca_requester_run(qp);
}

/*
 * A reliable QP sends nothing until it has handled its in-order queued bursts, because an ACK for
 * only some of them would suggest another gap.
 */
static bool shca_qp_must_catch_up(const struct shca_qp *qp)
{
	return shca_reorder_is_behind(qp) && shca_qp_reliable(qp);
}

static u32 shca_qp_transmit_pending(struct shca_qp *qp, u32 events)
{
	bool more;

	/*
	 * A fair queue wakes QPs one by one until its link is full, so a QP that it woke
	 * (SHCA_QP_ROOM) must send at once, on the CPU that the fair queue chose.
	 */
	if (shca_qp_must_catch_up(qp) || (!(events & SHCA_QP_ROOM) && shca_qp_steer_tx(qp)))
		return SHCA_QP_WORK;
	if (shca_qp_is_armed(qp))
		shca_migration_check_port(qp);

	/* Responses go first. But if the last data was a response, requests get their chance. */
	if (qp->tx.replied_last && shca_replies_pending(&qp->resp)) {
		more = shca_qp_send_requests(qp);
		more |= shca_reply_run(qp);
	} else {
		more = shca_reply_run(qp);
		more |= shca_qp_send_requests(qp);
	}

	if (qp->draining && qp->sq.tail == qp->req.started) {
		qp->draining = false;
		if (qp->attr.notify_drained)
			shca_qp_raise(qp, IB_EVENT_SQ_DRAINED);
	}
	if (qp->state == IB_QPS_ERR || qp->state == IB_QPS_SQE)
		more = shca_flush(qp);
	if (READ_ONCE(qp->sq.busy))
		more |= shca_doorbell_poll(qp);

	return more || shca_reorder_is_behind(qp) ? SHCA_QP_WORK : 0;
}

static int shca_qp_begin_run(struct shca_qp *qp, u32 events)
{
	return shca_ext(qp)->begin_run ? shca_ext(qp)->begin_run(qp, events) : 0;
}

static void shca_qp_end_run(struct shca_qp *qp, int cookie)
{
	if (shca_ext(qp)->end_run)
		shca_ext(qp)->end_run(cookie);
}

static u32 shca_qp_run(struct shca_task *task, u32 events)
{
	struct shca_qp *qp = container_of(task, struct shca_qp, task);
	int cookie = shca_qp_begin_run(qp, events);
	u32 again = 0;

	/* Handle arrivals before timers, since an ACK may make a timeout moot. */
	if ((events & SHCA_QP_BACKLOG) && shca_qp_drain_backlog(qp))
		again = SHCA_QP_BACKLOG;
	if (shca_reorder_is_behind(qp))
		shca_reorder_resume(qp);
	if (events & SHCA_QP_TIMER)
		shca_qp_run_timers(qp);
	again |= shca_qp_transmit_pending(qp, events);

	shca_qp_end_run(qp, cookie);
	return again;
}

static void shca_qp_receive_now(struct shca_qp *qp, struct shca_burst *burst)
{
	int cookie = shca_qp_begin_run(qp, 0);
	bool small = burst->packets == 1;
	u32 again;

	shca_qp_receive(qp, burst);

	/* Replies that must wait for the link are sent from where their requests arrive. */
	if (unlikely(qp->tx.path.sender.contended) && shca_replies_pending(&qp->resp) &&
	    cpumask_test_cpu(smp_processor_id(), shca_qp_cpus(qp)))
		shca_sender_prefer_cpu(&qp->tx.path.sender, smp_processor_id());

	/*
	 * A local sender is further up this stack, so any data sent to it now would be copied into
	 * its backlog. So only acknowledge, and send data in a later run.
	 */
	if (burst->origin->local) {
		if (!shca_qp_must_catch_up(qp))
			shca_reply_acknowledge(qp);
		again = shca_qp_has_work(qp) ? SHCA_QP_WORK : 0;
	} else if ((burst->more || (qp->storage_ulp && small)) && qp->resp.syndrome) {
		/* Defer the ACK, so that one covers this burst and all that arrived with it. */
		again = SHCA_QP_WORK;
	} else if (burst->more_alike && shca_replies_may_gather(qp)) {
		/*
		 * In the middle of a batch, let replies or new requests gather into one too. They
		 * leave before another kind of request can change the memory of a READ.
		 */
		again = shca_qp_has_work(qp) ? SHCA_QP_WORK : 0;
	} else {
		again = shca_qp_transmit_pending(qp, 0);
	}
	shca_qp_end_run(qp, cookie);
	shca_task_leave(&qp->task, again);
}

static bool shca_qp_receive_later(struct shca_qp *qp, struct shca_burst *burst)
{
	struct shca_held *held = shca_qp_has_room(qp, burst) ? shca_burst_hold(burst) : NULL;

	if (!held)
		return false;

	if (READ_ONCE(qp->backlog.cost) > BACKLOG_LIMIT / 2)
		held->origin.backlogged = held->origin.heeds_cnps;
	if (!shca_qp_backlog_add(qp, held)) {
		shca_held_free(held);
		return false;
	}

	/*
	 * Drain the backlog now if possible. While it is not empty, each later burst is queued too.
	 * A local sender only posts the event, since it is further up this stack.
	 */
	if (burst->origin->local)
		shca_task_post(&qp->task, SHCA_QP_BACKLOG);
	else
		shca_task_run(&qp->task, SHCA_QP_BACKLOG);
	return true;
}

static bool shca_qp_deliver(struct shca_qp *qp, struct shca_burst *burst)
{
	if (!shca_task_enter(&qp->task, SHCA_QP_BACKLOG))
		return shca_qp_receive_later(qp, burst);

	shca_qp_receive_now(qp, burst);
	return true;
}

static bool shca_qp_deliver_to_group(struct shca_port *port, struct list_head *members,
				     struct shca_burst *burst)
{
	struct shca_held *held = shca_burst_hold(burst);
	const struct shca_member *member;
	bool wanted = false;

	if (!held)
		return false;

	list_for_each_entry_rcu(member, members, node) {
		struct shca_view view;

		if (READ_ONCE(member->qp->port) != port ||
		    !shca_arrived_in(port, burst->origin, shca_multicast_net(member->qp)))
			continue;

		wanted = true;
		if (!shca_qp_deliver(member->qp, shca_held_view(held, &view)))
			shca_drop(port, SHCA_DROP_BACKLOG_FULL, 1);
	}
	if (!wanted)
		shca_drop(port, SHCA_DROP_NO_QP, 1);
	shca_held_free(held);
	return true;
}

bool shca_transport_receive(struct shca_port *port, struct shca_burst *burst)
{
	struct shca_transport *transport = port->receiver;
	struct list_head *members;
	struct shca_qp *qp;

	trace_shca_rx(port, burst);
	if (likely(burst->hdr.dest_qpn != SHCA_MULTICAST_QPN)) {
		qp = shca_qp_find(port, shca_hdr_receiver(&burst->hdr));
		if (qp)
			return shca_qp_deliver(qp, burst);
	} else {
		members = shca_multicast_members(&transport->groups, &burst->origin->dgid);
		if (members)
			return shca_qp_deliver_to_group(port, members, burst);
	}

	if (shca_hdr_op(&burst->hdr) == SHCA_OP_CNP)
		shca_count(port, SHCA_CNP_IGNORED, 1);
	shca_drop(port, SHCA_DROP_NO_QP, burst->packets);
	return true;
}

bool shca_transport_owns(struct shca_port *port, u32 qpn, const union ib_gid *dgid)
{
	struct shca_transport *transport = port->receiver;

	if (qpn == SHCA_MULTICAST_QPN)
		return shca_multicast_members(&transport->groups, dgid);
	return shca_qp_find(port, qpn);
}

static enum hrtimer_restart shca_qp_timer_fired(struct hrtimer *hrtimer)
{
	shca_task_post(&container_of(hrtimer, struct shca_qp, timers.hrtimer)->task, SHCA_QP_TIMER);
	return HRTIMER_NORESTART;
}

static void shca_qp_deferred_kick(struct work_struct *work)
{
	shca_qp_kick(container_of(work, struct shca_qp, deferred_kick));
}

void shca_qp_task_init(struct shca_qp *qp)
{
	INIT_WORK(&qp->deferred_kick, shca_qp_deferred_kick);
	shca_task_init(&qp->task, shca_qp_run);
	spin_lock_init(&qp->backlog.lock);
	INIT_LIST_HEAD(&qp->backlog.bursts);
	shca_timers_init(&qp->timers, qp->transport->clock, shca_qp_timer_fired);
	shca_path_init(&qp->tx.path, &qp->task);
	shca_pager_init(&qp->pager, &qp->task, SHCA_QP_WORK);
}

void shca_qp_task_stop(struct shca_qp *qp)
{
	cancel_work_sync(&qp->deferred_kick);
	shca_task_pause(&qp->task);
	hrtimer_cancel(&qp->timers.hrtimer);

	spin_lock_bh(&qp->backlog.lock);
	qp->backlog.closed = true;
	shca_qp_backlog_charge(qp, -qp->backlog.cost);
	spin_unlock_bh(&qp->backlog.lock);
	shca_held_free_all(&qp->backlog.bursts);
}
