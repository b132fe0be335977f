/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A fair queue holds the senders that wait for room in one transmit queue, such as a socket or a
 * VL. It serves them by start-time fair queueing: each gets as many bytes as the others, whatever
 * the size of its messages, and one that has sent little goes first. On a slow link it keeps the
 * transmit queue short, and the bursts of waiting senders small, because a peer's ACK timeout runs
 * while a READ response waits.
 */
#ifndef SHCA_LINK_FAIR_QUEUE_H
#define SHCA_LINK_FAIR_QUEUE_H

#include <linux/rbtree.h>

#include "base/clock.h"
#include "base/task.h"
#include "link/burst.h"

struct shca_fair_queue;

/* The event that tells a sender's task to send now. */
#define SHCA_SENDER_WOKEN	BIT(0)

/**
 * struct shca_sender - a QP, or another source of bursts, as a fair queue sees it
 * @task: gets SHCA_SENDER_WOKEN. If it is NULL the sender never waits, and a burst that finds
 *	no room is lost.
 * @queue: the fair queue in which the sender waits, or NULL; under that queue's lock
 * @node: the place in that queue; under the same lock
 * @vtime: the start tag of the sender's next burst, in bytes of the queue's virtual time
 * @cpu: where the sender would rather be woken, or SHCA_THIS_CPU; a hint with no lock
 * @quantum: the most bytes that a burst should have, or 0 for no limit
 * @contended: other senders were waiting at the last burst, so the next one may have to wait
 * @takes_batches: the link accepts batches from this sender. Also read when WQEs are posted.
 * @to_shca: on RoCE, the last burst went to a peer that is known to be an shca
 *
 * A sender belongs to the owner of its task, who frees the two together through RCU.
 */
struct shca_sender {
	struct shca_task *task;
	struct shca_fair_queue *queue;
	struct rb_node node;
	u64 vtime;

	s16 cpu;
	u16 quantum;
	bool contended;
	bool takes_batches;
	bool to_shca;
};

static inline void shca_sender_prefer_cpu(struct shca_sender *sender, int cpu)
{
	if (READ_ONCE(sender->cpu) != cpu)
		WRITE_ONCE(sender->cpu, cpu);
}

/*
 * What a fair queue asks of its link. These run under RCU with bottom halves off. Sizes are in
 * bytes as the link counts them.
 */
struct shca_fair_queue_ops {
	u32 (*queued)(struct shca_fair_queue *queue);

	/* Asks the link to call shca_fair_queue_drained() once, when less than @limit is queued. */
	void (*notify)(struct shca_fair_queue *queue, u32 limit);

	/* The highest limit, unless the link sends more than this within @completion_us. */
	u32 max_limit;

	/* How long the link may still count a packet as queued after it has left. */
	u32 completion_us;
};

/**
 * struct shca_fair_queue - the senders that wait for room in one transmit queue
 * @ops: the link's operations; constant
 * @clock: the time source; constant
 * @lock: guards @senders, @waiting and @vtime; taken with bottom halves off
 * @senders: the waiting senders, ordered by their vtime
 * @waiting: their number, which is also read without the lock
 * @vtime: the start tag of the last burst that was admitted, in bytes
 * @task: wakes senders while there is room. Only its owner writes the fields after it.
 * @rate: the measured rate of the link, in bytes a millisecond
 * @limit: the bytes that the transmit queue should hold at that rate
 * @full_bytes: the bytes that were queued when the transmit queue was last full
 * @full_at: when that was, in nanoseconds, or 0 once it has been used to measure @rate
 */
struct shca_fair_queue {
	const struct shca_fair_queue_ops *ops;
	const struct shca_clock *clock;

	spinlock_t lock;		/* guards senders, waiting and vtime */
	struct rb_root_cached senders;
	u32 waiting;
	u64 vtime;

	struct shca_task task;
	u32 rate;
	u32 limit;
	u32 full_bytes;
	u64 full_at;
};

void shca_fair_queue_init(struct shca_fair_queue *queue, const struct shca_fair_queue_ops *ops,
			  const struct shca_clock *clock);

/*
 * Wakes all waiting senders. Call it once no more bursts can be offered, and then free @queue
 * through RCU. Sleeps.
 */
void shca_fair_queue_destroy(struct shca_fair_queue *queue);

static inline u32 shca_fair_queue_limit(const struct shca_fair_queue *queue)
{
	return READ_ONCE(queue->limit);
}

bool shca_fair_queue_contend(struct shca_fair_queue *queue, struct shca_sender *sender,
			     const struct shca_burst *burst, u32 queued);

/*
 * Returns whether @burst may go now, given that the transmit queue holds @queued bytes. If not,
 * @sender waits in @queue, unless @sender or its task is NULL. Runs under RCU with bottom halves
 * off.
 */
static inline bool shca_fair_queue_admit(struct shca_fair_queue *queue, struct shca_sender *sender,
					 const struct shca_burst *burst, u32 queued)
{
	if (unlikely(READ_ONCE(queue->waiting) || queued >= shca_fair_queue_limit(queue)))
		return shca_fair_queue_contend(queue, sender, burst, queued);

	if (sender && unlikely(sender->contended)) {
		sender->quantum = 0;
		sender->contended = false;
	}
	return true;
}

/*
 * Wakes all waiting senders, because they may now belong in another queue. Runs under RCU with
 * bottom halves off.
 */
void shca_fair_queue_wake_all(struct shca_fair_queue *queue);

/*
 * The link calls this, from any context, once its transmit queue has fallen below the limit given
 * to shca_fair_queue_ops.notify.
 */
void shca_fair_queue_drained(struct shca_fair_queue *queue);

/*
 * Takes @sender out of its queue. A wake-up that has already begun may still arrive within a grace
 * period. Interrupts must be on.
 */
void shca_sender_stop_waiting(struct shca_sender *sender);

#endif
