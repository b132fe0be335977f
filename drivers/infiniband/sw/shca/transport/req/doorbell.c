// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>

#include "transport/req/batch.h"
#include "transport/req/doorbell.h"

#define STREAK		8
#define LINGER_MS	250

/* Enough for the longest train. A QP that its peer keeps busy would never be done. */
#define CATCH_UP_RUNS		(SHCA_BATCH_LEN * SZ_4K / SHCA_RUN_BUDGET + 1)

static bool shca_doorbell_has_waited(const struct shca_qp *qp) __must_hold(&qp->sq.post_lock)
{
	if (READ_ONCE(qp->sq.tail) != qp->sq.head)
		return false;
	return qp->doorbell.posted_at != (u32)jiffies ||
	       (qp->doorbell.signalled && shca_cq_is_empty(qp->send_cq));
}

/*
 * A program that posts one small request after another, and waits for neither a completion nor
 * its peer, is held up by nothing but our sending each. If another CPU does that, they gather
 * into trains. Any other program's requests must not take that detour.
 */
static void shca_doorbell_note_post(struct shca_qp *qp, const struct shca_send_wqe *wqe)
	__must_hold(&qp->sq.post_lock)
{
	struct shca_doorbell *doorbell = &qp->doorbell;
	u16 peer_messages = data_race(qp->resp.msn);	/* only a hint */
	bool streams = peer_messages == doorbell->peer_messages &&
		       shca_batch_takes(qp, wqe, shca_port_mtu(READ_ONCE(qp->port))) &&
		       !shca_doorbell_has_waited(qp);

	WRITE_ONCE(doorbell->streak, streams ? min(doorbell->streak + 1, STREAK) : 0);
	WRITE_ONCE(doorbell->posted_at, jiffies);
	doorbell->peer_messages = peer_messages;
	doorbell->signalled = qp->signal_all || (wqe->flags & IB_SEND_SIGNALED);
}

/* With a whole train waiting, the other CPU is busy with something else. */
static bool shca_doorbell_should_steer(const struct shca_qp *qp)
{
	u32 next = data_race(qp->req.next);	/* only a hint */

	return READ_ONCE(qp->doorbell.streak) == STREAK &&
	       shca_sq_head(&qp->sq) - next < SHCA_BATCH_LEN;
}

static bool shca_doorbell_ring_is_empty(const struct shca_sq *sq) __must_hold(&sq->post_lock)
{
	return !shca_ring_distance(&sq->ring, sq->imported, shca_ring_producer(&sq->ring));
}

/* Takes a request from the ring, if there is one. 1 if there are more, or 0 or an errno. */
static int shca_doorbell_import_one(struct shca_qp *qp, bool first) __must_hold(&qp->sq.post_lock)
{
	struct shca_sq *sq = &qp->sq;
	struct shca_send_wqe *wqe;

	if (!shca_takes_sends(qp)) {
		shca_sq_refuse(sq);
		return -EINVAL;
	}
	if (shca_doorbell_ring_is_empty(sq))
		return 0;

	wqe = shca_sq_reserve(sq);
	if (!wqe)
		return -ENOMEM;

	if (!shca_wqe_copy_from_user(qp, wqe, shca_ring_slot(&sq->ring, sq->imported++)))
		wqe->status = IB_WC_LOC_QP_OP_ERR;
	if (first)
		shca_doorbell_note_post(qp, wqe);
	if (!sq->busy && (qp->extensions & SHCA_EXT_BUSY_FLAG))
		shca_sq_set_busy(sq, true);
	shca_sq_commit(sq);
	return !shca_doorbell_ring_is_empty(sq);
}

/* Whatever is posted while this runs comes with a call of its own. */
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

/* Whatever holds up the requests that it has will give it another turn. */
static bool shca_doorbell_is_held_up(const struct shca_qp *qp)
{
	return qp->req.next != shca_sq_head(&qp->sq);
}

static bool shca_doorbell_goes_idle(struct shca_sq *sq) __must_hold(&sq->post_lock)
{
	shca_sq_set_busy(sq, false);
	/* Pairs with the provider's: it sees the flag clear, or we see its request. */
	smp_mb();
	return shca_doorbell_ring_is_empty(sq);
}

/* At the end of a turn. */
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

static void shca_doorbell_kick_neighbour(struct shca_qp *qp)
{
	shca_task_post_on(&qp->task, shca_neighbour_cpu(&current->cpus_mask), SHCA_QP_WORK);
}

/*
 * Storage consumers keep many small commands in flight, and post them one by one. Sent at
 * once, each would go to a target on this host and back before the next was posted: on one
 * CPU, with an ACK and a context switch for each. So a program's are sent from another CPU,
 * and complete on its own. A target's are sent once its worker has run out of commands.
 */
static void shca_doorbell_kick_for_storage(struct shca_qp *qp)
{
	/* In an interrupt or a softirq, "current" is whoever happened to be running. */
	if (in_task() && !(current->flags & PF_KTHREAD)) {
		shca_cq_follow_caller(qp->recv_cq);
		shca_doorbell_kick_neighbour(qp);
	} else if (qp->recv_cq->ibcq.poll_ctx == IB_POLL_WORKQUEUE && current_work()) {
		shca_task_queue_work(&qp->deferred_kick);
	} else {
		shca_qp_kick(qp);
	}
}

void shca_doorbell_ring(struct shca_qp *qp)
{
	if (qp->storage_ulp)
		shca_doorbell_kick_for_storage(qp);
	else if (shca_doorbell_should_steer(qp))
		shca_doorbell_kick_neighbour(qp);
	else
		shca_qp_kick(qp);
}

void shca_doorbell_sync(struct shca_qp *qp)
{
	if (READ_ONCE(qp->sq.busy)) {
		shca_doorbell_import(qp);
		shca_qp_kick(qp);
	}

	for (u32 i = 0; i < CATCH_UP_RUNS && !shca_task_idle(&qp->task); i++) {
		shca_qp_pause(qp);
		qp->tx.streams = 0;	/* or the turn might be handed back */
		shca_qp_resume(qp, SHCA_QP_WORK);
	}
}

/*
 * Programs post unsignalled datagrams and exit, and hardware would have sent them by then.
 * The time counts from the post, so that many QPs take no longer than one.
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
