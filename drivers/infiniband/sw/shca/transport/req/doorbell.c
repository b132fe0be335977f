// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/sched/rt.h>

#include "compat/compat.h"
#include "transport/req/doorbell.h"
#include "transport/req/wqe_batch.h"

#define STREAK		8
#define LINGER_MS	250
#define BULK_BYTES	SZ_64K

/*
 * A QP needs at most this many runs to send the longest batch. shca_doorbell_sync() stops after
 * that many, since a peer can keep a QP busy for ever.
 */
#define CATCH_UP_RUNS		(SHCA_BATCH_LEN * SZ_4K / SHCA_RUN_BUDGET + 1)

static bool shca_doorbell_has_waited(const struct shca_qp *qp) __must_hold(&qp->sq.post_lock)
{
	if (READ_ONCE(qp->sq.tail) != qp->sq.head)
		return false;
	return qp->doorbell.posted_at != (u32)jiffies ||
	       (qp->doorbell.signalled && shca_cq_is_empty(qp->send_cq));
}

/*
 * Counts the streak of small posts between which user space waited for neither a completion nor its
 * peer. Such a process is limited only by the time it takes to send each WQE. If another CPU sends
 * them, they gather into batches. For any other process that would only add latency.
 */
static void shca_doorbell_note_post(struct shca_qp *qp, const struct shca_send_wqe *wqe)
	__must_hold(&qp->sq.post_lock)
{
	struct shca_doorbell *doorbell = &qp->doorbell;
	u16 peer_messages = data_race(qp->resp.msn);	/* a stale value is harmless */
	bool streams = peer_messages == doorbell->peer_messages &&
		       shca_batch_takes(qp, wqe, shca_port_mtu(READ_ONCE(qp->port))) &&
		       !shca_doorbell_has_waited(qp);

	WRITE_ONCE(doorbell->streak, streams ? min(doorbell->streak + 1, STREAK) : 0);
	WRITE_ONCE(doorbell->posted_at, jiffies);
	doorbell->peer_messages = peer_messages;
	doorbell->signalled = qp->signal_all || (wqe->flags & IB_SEND_SIGNALED);
}

/*
 * In an interrupt or a softirq, "current" is not the poster. The scheduler changes some of a task's
 * flags when it preempts the task.
 */
static bool shca_doorbell_from_process(void)
{
	return in_task() && !(READ_ONCE(current->flags) & PF_KTHREAD);
}

static bool shca_doorbell_is_bulk(const struct shca_sq *sq, u32 first) __must_hold(&sq->post_lock)
{
	u64 bytes = 0;

	for (u32 i = first; i != sq->head; i++)
		bytes += shca_sq_wqe(sq, i)->length;
	return bytes >= BULK_BYTES;
}

/*
 * A process with one command in flight sleeps until the response. One with many does that now and
 * then too, so a sleep only shortens its streak.
 */
void shca_doorbell_note_command(struct shca_qp *qp, u32 first)
{
	struct shca_doorbell *doorbell = &qp->doorbell;
	u16 peer_messages = data_race(qp->resp.msn);	/* a stale value is harmless */
	bool waited;

	WRITE_ONCE(doorbell->bulk, shca_doorbell_is_bulk(&qp->sq, first));
	if (!shca_doorbell_from_process())
		return;

	waited = peer_messages != doorbell->peer_messages && doorbell->sleeps != (u8)current->nvcsw;
	WRITE_ONCE(doorbell->streak, clamp(doorbell->streak + (waited ? -1 : 1), 0, STREAK));
	doorbell->peer_messages = peer_messages;
	doorbell->sleeps = current->nvcsw;
}

static bool shca_doorbell_ring_is_empty(const struct shca_sq *sq) __must_hold(&sq->post_lock)
{
	return !shca_ring_distance(&sq->ring, sq->imported, shca_ring_producer(&sq->ring));
}

/*
 * Copies one request, if there is any, from the user ring to the send queue. Returns 1 if more are
 * waiting, 0 if none is, or a negative errno.
 */
static int shca_doorbell_import_one(struct shca_qp *qp, bool first) __must_hold(&qp->sq.post_lock)
{
	struct shca_sq *sq = &qp->sq;
	struct shca_send_wqe *wqe;

	if (!shca_takes_sends(qp)) {
		shca_sq_refuse(sq);
		return shca_qp_refuse(qp, -EINVAL, "a send was posted before RTS");
	}
	if (shca_doorbell_ring_is_empty(sq))
		return 0;

	wqe = shca_sq_reserve(sq);
	if (!wqe)
		return shca_qp_refuse(qp, -ENOMEM, "the send queue is full");

	if (!shca_wqe_copy_from_user(qp, wqe, shca_ring_slot(&sq->ring, sq->imported++)))
		wqe->status = IB_WC_LOC_QP_OP_ERR;
	if (first)
		shca_doorbell_note_post(qp, wqe);
	if (!sq->busy && (qp->extensions & SHCA_EXT_BUSY_FLAG))
		shca_sq_set_busy(sq, true);
	shca_sq_commit(sq);
	return !shca_doorbell_ring_is_empty(sq);
}

/* The loop is bounded, since a request that is posted meanwhile rings the doorbell again. */
int shca_doorbell_import(struct shca_qp *qp)
{
	int ret = 1;

	for (u32 i = 0; i <= qp->sq.mask && ret > 0; i++) {
		spin_lock_irq(&qp->sq.post_lock);
		ret = shca_doorbell_import_one(qp, !i);
		spin_unlock_irq(&qp->sq.post_lock);
	}
	return min(ret, 0);
}

/* Returns whether the QP has unsent WQEs. Whatever blocks those will run the QP again. */
static bool shca_doorbell_is_held_up(const struct shca_qp *qp)
{
	return qp->req.next != shca_sq_head(&qp->sq);
}

static bool shca_doorbell_goes_idle(struct shca_sq *sq) __must_hold(&sq->post_lock)
{
	shca_sq_set_busy(sq, false);
	/*
	 * Pairs with the provider's barrier after a post. Either the provider sees the busy flag
	 * clear and rings the doorbell, or we see its request.
	 */
	smp_mb();
	return shca_doorbell_ring_is_empty(sq);
}

bool shca_doorbell_poll(struct shca_qp *qp)
{
	struct shca_sq *sq = &qp->sq;
	u32 head = shca_sq_head(sq);
	unsigned long flags;
	int more = 1;

	if (head - qp->req.next >= SHCA_BATCH_LEN)
		return false;

	spin_lock_irqsave(&sq->post_lock, flags);
	if (shca_doorbell_ring_is_empty(sq) &&
	    (shca_doorbell_is_held_up(qp) || shca_doorbell_goes_idle(sq)))
		more = 0;
	for (u32 i = 0; i < SHCA_BATCH_LEN && more > 0; i++)
		more = shca_doorbell_import_one(qp, false);
	if (sq->head != head)
		WRITE_ONCE(qp->doorbell.posted_at, jiffies);
	spin_unlock_irqrestore(&sq->post_lock, flags);
	return shca_sq_head(sq) != head;
}

/* Returns whether the poster is a process that is about to post more. */
static bool shca_doorbell_poster_goes_on(const struct shca_qp *qp)
{
	u32 next = data_race(qp->req.next);	/* a stale value is harmless */
	u8 streak = READ_ONCE(qp->doorbell.streak);

	if (qp->storage_ulp)
		return shca_doorbell_from_process() && streak >= STREAK / 2;

	/* A whole batch that is still unsent shows that the neighbour is busy. */
	return streak == STREAK && shca_sq_head(&qp->sq) - next < SHCA_BATCH_LEN;
}

/*
 * Returns whether the WQEs of a storage ULP gather until a worker on this CPU sends them, since
 * each would otherwise cost an ACK and a context switch. They do if a target's worker posts them,
 * or a process that goes on posting and for which steering does not pay. A real-time process would
 * starve the worker.
 */
static bool shca_doorbell_leaves_to_worker(const struct shca_qp *qp, bool goes_on, bool pays)
{
	const struct ib_cq *cq;

	if (!qp->storage_ulp)
		return false;
	if (goes_on)
		return !pays && !rt_or_dl_task(current);

	cq = &qp->recv_cq->ibcq;
	if (cq->poll_ctx != IB_POLL_WORKQUEUE || !current_work())
		return false;
	/* The CQ's worker goes on to more commands, which would evict bulk data from the cache. */
	return current_work() != &cq->work || !READ_ONCE(qp->doorbell.bulk);
}

/*
 * While the neighbour sends, the poster's next WQEs gather into a batch. A storage ULP then gets
 * its completions on the poster's CPU.
 */
void shca_doorbell_ring(struct shca_qp *qp)
{
	bool goes_on = shca_doorbell_poster_goes_on(qp);
	bool pays = goes_on && shca_steering_pays(&qp->tx.meter);
	int cpu = SHCA_THIS_CPU;

	shca_sender_prefer_cpu(&qp->tx.path.sender, raw_smp_processor_id());
	if (pays)
		cpu = shca_neighbour_cpu(&current->cpus_mask);
	if (qp->storage_ulp && shca_doorbell_from_process())
		shca_cq_steer(qp->recv_cq, cpu == SHCA_THIS_CPU ? cpu : raw_smp_processor_id());

	if (cpu != SHCA_THIS_CPU) {
		shca_count(READ_ONCE(qp->port), SHCA_STEERED_TX, 1);
		shca_task_post_on(&qp->task, cpu, SHCA_QP_WORK);
	} else if (shca_doorbell_leaves_to_worker(qp, goes_on, pays)) {
		shca_task_queue_work(&qp->deferred_kick);
	} else {
		shca_qp_kick(qp);
	}
}

void shca_doorbell_sync(struct shca_qp *qp)
{
	bool busy = READ_ONCE(qp->sq.busy);

	if (busy)
		shca_doorbell_import(qp);
	if (cancel_work_sync(&qp->deferred_kick) || busy)
		shca_qp_kick(qp);

	for (u32 i = 0; i < CATCH_UP_RUNS && !shca_task_idle(&qp->task); i++) {
		shca_qp_pause(qp);
		qp->tx.streams = 0;	/* so that the run is not steered to another CPU */
		shca_qp_resume(qp, SHCA_QP_WORK);
	}
}

/*
 * Applications post unsignalled datagrams and exit, and hardware would have sent them by then. The
 * wait counts from the last post, so that many QPs take no longer than one.
 */
void shca_doorbell_linger(const struct shca_qp *qp)
{
	u32 posted_at = READ_ONCE(qp->doorbell.posted_at);

	while (!shca_qp_reliable(qp) && !shca_qp_is_rd(qp) && !qp->access_ctx.kernel &&
	       READ_ONCE(qp->state) == IB_QPS_RTS &&
	       READ_ONCE(qp->sq.tail) != shca_sq_head(&qp->sq) &&
	       (u32)jiffies - posted_at < msecs_to_jiffies(LINGER_MS))
		fsleep(USEC_PER_MSEC);
}
