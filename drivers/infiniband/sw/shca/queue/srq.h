/* SPDX-License-Identifier: GPL-2.0 */
/* Shared receive queues. */
#ifndef SHCA_QUEUE_SRQ_H
#define SHCA_QUEUE_SRQ_H

#include "base/events.h"
#include "base/table.h"
#include "queue/rq.h"

/**
 * struct shca_srq - a shared receive queue
 * @ibsrq: the RDMA core's part
 * @entry: for an XRC SRQ, the place in the device's table. Its id is the SRQ number.
 * @events: calls the event handler
 * @shared: the ring is mapped by user space
 * @resize_lock: serialises resizes, which replace the ring of @rq
 * @lock: guards the fields below; taken with bottom halves off, before rq.post_lock
 * @rq: the receive queue
 * @limit: the SRQ limit in WQEs, or 0 if it is not armed
 * @broken: the SRQ held a malformed WQE, and is in the error state
 */
struct shca_srq {
	struct ib_srq ibsrq;
	struct shca_table_entry entry;
	struct shca_events events;
	bool shared;
	struct mutex resize_lock;	/* keeps the ring from being exchanged */

	spinlock_t lock;		/* guards the fields below */
	struct shca_rq rq;
	u32 limit;
	bool broken;
};

static inline struct shca_srq *to_shca_srq(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct shca_srq, ibsrq);
}

int shca_srq_init(struct shca_srq *srq, u32 max_wr, u32 max_sge, struct ib_ucontext *ucontext);
void shca_srq_destroy(struct shca_srq *srq);

/*
 * Resizes @srq, or sets its limit, or both. Either argument may be NULL, and a failure changes
 * nothing. @ring, from shca_rq_make_ring(), is exchanged for the SRQ's ring. The caller destroys
 * whichever is left in it.
 */
int shca_srq_modify(struct shca_srq *srq, struct shca_ring *ring, const u32 *limit);
int shca_srq_query(struct shca_srq *srq, struct ib_srq_attr *attr);

/*
 * Takes the oldest WQE. Returns -EAGAIN if @srq is empty, and -EIO if it is broken. Needs bottom
 * halves off.
 */
int shca_srq_take(struct shca_srq *srq, struct shca_recv_wqe *wqe);

#endif
