/* SPDX-License-Identifier: GPL-2.0 */
/* Receive queues. User space posts to the ring directly, and the driver is not told. */
#ifndef SHCA_QUEUE_RQ_H
#define SHCA_QUEUE_RQ_H

#include "queue/ring.h"

/* The driver's checked copy of a receive WQE. */
struct shca_recv_wqe {
	u64 wr_id;
	enum ib_wc_status status;	/* an error if the WQE is malformed, or has failed */
	u32 length;
	u32 num_sge;
	struct ib_sge sge[];
};

struct shca_rq {
	struct shca_ring ring;
	u32 max_sge;
	spinlock_t post_lock;		/* serialises posts by ULPs; taken with interrupts off */
};

int shca_rq_init(struct shca_rq *rq, u32 max_wr, u32 max_sge, struct ib_ucontext *ucontext);

/* Makes a ring that can replace the ring of @rq, for a resize. */
int shca_rq_make_ring(const struct shca_rq *rq, struct shca_ring *ring, u32 max_wr,
		      struct ib_ucontext *ucontext);
void shca_rq_destroy(struct shca_rq *rq);

/* Implements ib_post_recv() for a ULP. */
int shca_rq_post(struct shca_rq *rq, const struct ib_device *ibdev, const struct ib_recv_wr *wr,
		 const struct ib_recv_wr **bad);

/*
 * The functions below allow one consumer at a time. shca_rq_take() copies the oldest WQE to @wqe,
 * which has room for max_sge SGEs, and returns false if there is none.
 */
bool shca_rq_take(struct shca_rq *rq, struct shca_recv_wqe *wqe);
void shca_rq_discard(struct shca_rq *rq);

static inline u32 shca_rq_count(const struct shca_rq *rq)
{
	return shca_ring_distance(&rq->ring, rq->ring.index, shca_ring_producer(&rq->ring));
}

#endif
