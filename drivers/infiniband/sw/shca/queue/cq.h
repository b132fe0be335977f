/* SPDX-License-Identifier: GPL-2.0 */
/* Completion queues. */
#ifndef SHCA_QUEUE_CQ_H
#define SHCA_QUEUE_CQ_H

#include <linux/hrtimer.h>

#include "base/task.h"
#include "queue/ring.h"

struct shca_cq {
	struct ib_cq ibcq;
	struct shca_task task;		/* calls the consumer's handlers, one at a time */
	bool shared;			/* with a program */
	bool ignore_overrun;		/* and only lose the completion */
	bool timestamps;
	int cpu;			/* where its consumer waits, or SHCA_THIS_CPU; a hint */
	struct mutex resize_lock;	/* while it is held, the ring stays the same one */

	spinlock_t lock;		/* guards the rest; taken with interrupts off */
	struct shca_ring ring;		/* of ib_uverbs_wc if shared, or else of ib_wc */
	enum ib_cq_notify_flags armed;	/* 0 if not */
	bool overrun;

	/* Moderation: an event waits for so many completions, or for the timer. */
	u16 wait_count;
	u16 wait_us;
	u16 waiting;
	struct hrtimer timer;
};

static inline struct shca_cq *to_shca_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct shca_cq, ibcq);
}

int shca_cq_init(struct shca_cq *cq, u32 entries, struct ib_ucontext *ucontext);
void shca_cq_destroy(struct shca_cq *cq);

/*
 * Resizing: make a ring, exchange it for the queue's, and then destroy whichever is
 * left in @ring. The exchange fails if the completions do not fit.
 */
int shca_cq_make_ring(struct shca_ring *ring, u32 entries, struct ib_ucontext *ucontext);
int shca_cq_exchange_ring(struct shca_cq *cq, struct shca_ring *ring);

/* Its handlers are to run on the caller's CPU from now on, wherever completions arrive. */
static inline void shca_cq_follow_caller(struct shca_cq *cq)
{
	int cpu = raw_smp_processor_id();

	if (READ_ONCE(cq->cpu) != cpu)
		WRITE_ONCE(cq->cpu, cpu);
}

/* As rdma_set_cq_moderation(). */
void shca_cq_moderate(struct shca_cq *cq, u16 count, u16 period_us);

/* False if the queue has overrun, which is for good. */
bool shca_cq_push(struct shca_cq *cq, const struct ib_wc *wc, bool solicited);

/*
 * A kernel consumer's queue gives the event and goes on working: consumers share those
 * through a pool that never replaces one, and wait for ever for what they flush.
 */
void shca_cq_inject_overrun(struct shca_cq *cq);

bool shca_cq_is_empty(struct shca_cq *cq);

/* As ib_poll_cq() and ib_req_notify_cq(). */
int shca_cq_poll(struct shca_cq *cq, int room, struct ib_wc *wc);
int shca_cq_arm(struct shca_cq *cq, enum ib_cq_notify_flags what);

/* Remove the completions of a kernel QP that is reset or destroyed: they point to it. */
void shca_cq_forget(struct shca_cq *cq, const struct ib_qp *ibqp);

#endif
