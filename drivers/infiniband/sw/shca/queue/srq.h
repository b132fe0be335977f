/* SPDX-License-Identifier: GPL-2.0 */
/* Receive queues that several QPs share. */
#ifndef SHCA_QUEUE_SRQ_H
#define SHCA_QUEUE_SRQ_H

#include "base/table.h"
#include "base/task.h"
#include "queue/rq.h"

struct shca_srq {
	struct ib_srq ibsrq;
	struct shca_table_entry entry;	/* of an XRC one; the id is its number */
	struct shca_task events;	/* calls the consumer's event handler */
	bool shared;			/* with a program */
	struct mutex resize_lock;	/* while it is held, the ring stays the same one */

	/* Among the QPs; taken with bottom halves off, before rq.post_lock. */
	spinlock_t lock;
	struct shca_rq rq;
	u32 limit;			/* 0 if it is not armed */
	bool broken;			/* it held a request that made no sense */
};

static inline struct shca_srq *to_shca_srq(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct shca_srq, ibsrq);
}

int shca_srq_init(struct shca_srq *srq, u32 max_wr, u32 max_sge, struct ib_ucontext *ucontext);
void shca_srq_destroy(struct shca_srq *srq);

/*
 * Either may be NULL, and a failure changes nothing. @ring, from shca_rq_make_ring(),
 * is exchanged for the queue's. The caller destroys whichever is left in it.
 */
int shca_srq_modify(struct shca_srq *srq, struct shca_ring *ring, const u32 *limit);
int shca_srq_query(struct shca_srq *srq, struct ib_srq_attr *attr);

/* With bottom halves off. -EAGAIN if it is empty, -EIO if it is broken. */
int shca_srq_take(struct shca_srq *srq, struct shca_recv_wqe *wqe);

/* Call @handler, if there is one, for each ib_event_type that has a bit in @events. */
static inline void shca_report_events(u32 events, struct ib_event *event,
				      void (*handler)(struct ib_event *, void *), void *ucontext)
{
	for (; events && handler; events &= events - 1) {
		event->event = __ffs(events);
		handler(event, ucontext);
	}
}

#endif
