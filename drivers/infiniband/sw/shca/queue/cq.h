/* SPDX-License-Identifier: GPL-2.0 */
/* Completion queues. */
#ifndef SHCA_QUEUE_CQ_H
#define SHCA_QUEUE_CQ_H

#include <linux/hrtimer.h>

#include "base/events.h"
#include "base/task.h"
#include "queue/ring.h"

/**
 * struct shca_cq - a completion queue
 * @ibcq: the RDMA core's part
 * @task: calls the completion handler, one call at a time
 * @events: calls the event handler
 * @shared: the ring is mapped by user space
 * @ignore_overrun: an overrun only loses the completion
 * @timestamps: each completion carries the time
 * @cpu: the CPU on which to call the completion handler, or SHCA_THIS_CPU; a hint with no lock
 * @resize_lock: serialises resizes, which replace @ring
 * @lock: guards the fields below; taken with interrupts off
 * @ring: holds struct ib_uverbs_wc if @shared, and otherwise struct ib_wc
 * @unread: the completions in @ring when the driver last looked
 * @armed: which completions cause an event, or 0 for none
 * @overrun: the CQ has overrun, and takes no more completions
 * @polls_paused: polls find nothing for now
 * @wait_count: moderation: an event waits for this many completions
 * @wait_us: moderation: an event waits at most this many microseconds
 * @waiting: the completions that are waiting for a moderated event
 * @timer: ends the wait of @wait_us
 */
struct shca_cq {
	struct ib_cq ibcq;
	struct shca_task task;
	struct shca_events events;
	bool shared;
	bool ignore_overrun;
	bool timestamps;
	int cpu;
	struct mutex resize_lock;	/* keeps the ring from being exchanged */

	spinlock_t lock;		/* guards the fields below */
	struct shca_ring ring;
	u32 unread;
	enum ib_cq_notify_flags armed;
	bool overrun;
	bool polls_paused;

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
 * To resize a CQ, make a ring, exchange it for the CQ's, and then destroy whichever is left in
 * @ring. The exchange fails if the unread completions do not fit.
 */
int shca_cq_make_ring(struct shca_ring *ring, u32 entries, struct ib_ucontext *ucontext);
int shca_cq_exchange_ring(struct shca_cq *cq, struct shca_ring *ring);

/* Makes the completion handler run on @cpu, or with SHCA_THIS_CPU wherever completions arrive. */
static inline void shca_cq_steer(struct shca_cq *cq, int cpu)
{
	if (READ_ONCE(cq->cpu) != cpu)
		WRITE_ONCE(cq->cpu, cpu);
}

/* Sets the event moderation, as rdma_set_cq_moderation(). */
void shca_cq_moderate(struct shca_cq *cq, u16 count, u16 period_us);

/* Adds a completion. Returns false if the CQ has overrun, which is permanent. */
bool shca_cq_push(struct shca_cq *cq, const struct ib_wc *wc, bool solicited);

/*
 * Injects an overrun. A ULP's CQ raises the event but goes on working, because ULPs share CQs
 * through a pool that never replaces one, and wait for ever for their flush completions.
 */
void shca_cq_inject_overrun(struct shca_cq *cq);

bool shca_cq_is_empty(struct shca_cq *cq);

/* These two implement ib_poll_cq() and ib_req_notify_cq(). */
int shca_cq_poll(struct shca_cq *cq, int room, struct ib_wc *wc);
int shca_cq_arm(struct shca_cq *cq, enum ib_cq_notify_flags what);

/*
 * Between these two, the RDMA core's polling work handles no completion of @cq. Pausing sleeps
 * until the handlers that are running have returned.
 */
void shca_cq_pause_polls(struct shca_cq *cq);
void shca_cq_resume_polls(struct shca_cq *cq);

/* Removes the completions of a kernel QP that is reset or destroyed, because they point to it. */
void shca_cq_forget(struct shca_cq *cq, const struct ib_qp *ibqp);

#endif
