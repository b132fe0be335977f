/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The senders that wait for room in one transmit queue, such as a socket or a VL. They are served
 * by start-time fair queueing: each gets as many bytes as the others, whatever the size of its
 * messages, and one that has sent little goes first.
 *
 * On a slow link the transmit queue is kept short, and so are the bursts of those who wait, since
 * a peer's timeout runs while its READ response waits.
 */
#ifndef SHCA_LINK_FAIR_QUEUE_H
#define SHCA_LINK_FAIR_QUEUE_H

#include <linux/rbtree.h>

#include "base/clock.h"
#include "base/task.h"
#include "link/burst.h"

struct shca_fair_queue;

/* The event by which a sender's task learns that it should send now. */
#define SHCA_SENDER_WOKEN	BIT(0)

/* A sender belongs to the owner of its task, who frees the two together through RCU. */
struct shca_sender {
	struct shca_task *task;		/* NULL if it never waits: what finds no room is lost */
	struct shca_fair_queue *queue;	/* in which it waits, or NULL; under that queue's lock */
	struct rb_node node;		/* likewise */
	u64 vtime;			/* the bytes that it has sent, on the queue's scale */

	/* As of its last burst. */
	u16 quantum;			/* the most bytes that a burst should have, or 0 for any */
	bool contended;			/* senders were waiting, so its next burst may have to */
	bool takes_batches;		/* they save work on its path; posters read this too */
};

/* These run under RCU with bottom halves off. Sizes are in the link's own measure of bytes. */
struct shca_fair_queue_ops {
	u32 (*queued)(struct shca_fair_queue *queue);

	/* Asks for one call of shca_fair_queue_drained(), when less than @limit is queued. */
	void (*notify)(struct shca_fair_queue *queue, u32 limit);

	u32 max_limit;
};

struct shca_fair_queue {
	const struct shca_fair_queue_ops *ops;
	const struct shca_clock *clock;

	spinlock_t lock;		/* guards the next three; taken with bottom halves off */
	struct rb_root_cached senders;	/* by vtime */
	u32 waiting;			/* their number; also read without the lock */
	u64 vtime;			/* of the last burst that was admitted */

	/* The task wakes senders while there is room. Only it writes the rest. */
	struct shca_task task;
	u32 rate;			/* of the link, in bytes a millisecond */
	u32 limit;			/* what the transmit queue should hold at that rate */
	u32 full_bytes;			/* what was queued when there was last no room */
	u64 full_at;			/* when that was, or 0 once it has given a rate */
};

void shca_fair_queue_init(struct shca_fair_queue *queue, const struct shca_fair_queue_ops *ops,
			  const struct shca_clock *clock);

/* Sleeps. Nobody offers bursts any more. Wakes those who wait. Free @queue through RCU. */
void shca_fair_queue_destroy(struct shca_fair_queue *queue);

static inline u32 shca_fair_queue_limit(const struct shca_fair_queue *queue)
{
	return READ_ONCE(queue->limit);
}

bool shca_fair_queue_contend(struct shca_fair_queue *queue, struct shca_sender *sender,
			     const struct shca_burst *burst, u32 queued);

/*
 * The next two run under RCU with bottom halves off. May @burst go now, with that much @queued?
 * If not, @sender waits, unless it is NULL.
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

/* Has all who wait offer their bursts again, because they may now belong in another queue. */
void shca_fair_queue_wake_all(struct shca_fair_queue *queue);

/* From any context. */
void shca_fair_queue_drained(struct shca_fair_queue *queue);

/* Not with interrupts off. A wake-up that is under way may still come, within a grace period. */
void shca_sender_stop_waiting(struct shca_sender *sender);

#endif
