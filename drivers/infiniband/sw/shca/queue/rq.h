/* SPDX-License-Identifier: GPL-2.0 */
/* Receive queues. Programs post to the ring themselves, and we are not told. */
#ifndef SHCA_QUEUE_RQ_H
#define SHCA_QUEUE_RQ_H

#include "queue/ring.h"

/* Our checked copy of a receive request. */
struct shca_recv_wqe {
	u64 wr_id;
	enum ib_wc_status status;	/* not success if the request makes no sense */
	u32 length;
	u32 num_sge;
	struct ib_sge sge[];
};

struct shca_rq {
	struct shca_ring ring;
	u32 max_sge;
	spinlock_t post_lock;		/* among kernel posters; taken with interrupts off */
};

int shca_rq_init(struct shca_rq *rq, u32 max_wr, u32 max_sge, struct ib_ucontext *ucontext);

/* For a ring to take the place of the queue's. */
int shca_rq_make_ring(const struct shca_rq *rq, struct shca_ring *ring, u32 max_wr,
		      struct ib_ucontext *ucontext);
void shca_rq_destroy(struct shca_rq *rq);

/* As ib_post_recv(). */
int shca_rq_post(struct shca_rq *rq, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad);

/* The rest are for one consumer at a time. @wqe has room for max_sge elements. */
bool shca_rq_take(struct shca_rq *rq, struct shca_recv_wqe *wqe);
void shca_rq_discard(struct shca_rq *rq);

static inline u32 shca_rq_count(const struct shca_rq *rq)
{
	return shca_ring_distance(&rq->ring, rq->ring.index, shca_ring_producer(&rq->ring));
}

#endif
