// SPDX-License-Identifier: GPL-2.0
#include "base/caps.h"
#include "base/refuse.h"
#include "queue/rq.h"

static_assert(sizeof(struct rxe_sge) == sizeof(struct ib_sge));

int shca_rq_make_ring(const struct shca_rq *rq, struct shca_ring *ring, u32 max_wr,
		      struct ib_ucontext *ucontext)
{
	return shca_ring_init(ring, max_wr,
			      sizeof(struct rxe_recv_wqe) + rq->max_sge * sizeof(struct rxe_sge),
			      ucontext);
}

int shca_rq_init(struct shca_rq *rq, u32 max_wr, u32 max_sge, struct ib_ucontext *ucontext)
{
	rq->max_sge = max_sge;
	spin_lock_init(&rq->post_lock);
	return shca_rq_make_ring(rq, &rq->ring, max_wr, ucontext);
}

void shca_rq_destroy(struct shca_rq *rq)
{
	shca_ring_destroy(&rq->ring);
}

static int shca_rq_post_one(struct shca_rq *rq, const struct ib_device *ibdev,
			    const struct ib_recv_wr *wr)
{
	struct shca_ring *ring = &rq->ring;
	u32 producer = shca_ring_producer(ring);
	struct rxe_recv_wqe *slot = shca_ring_slot(ring, producer);

	if ((u32)wr->num_sge > rq->max_sge)
		return shca_refuse(ibdev, -EINVAL, "the receive WR has %d SGEs", wr->num_sge);
	if (shca_ring_distance(ring, shca_ring_consumer(ring), producer) == ring->mask)
		return shca_refuse(ibdev, -ENOMEM, "the receive queue is full");

	slot->wr_id = wr->wr_id;
	slot->dma.num_sge = wr->num_sge;
	memcpy(slot->dma.sge, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	shca_ring_set_producer(ring, producer + 1);
	return 0;
}

int shca_rq_post(struct shca_rq *rq, const struct ib_device *ibdev, const struct ib_recv_wr *wr,
		 const struct ib_recv_wr **bad)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&rq->post_lock, flags);
	for (; wr && !err; wr = wr->next) {
		err = shca_rq_post_one(rq, ibdev, wr);
		if (err)
			*bad = wr;
	}
	spin_unlock_irqrestore(&rq->post_lock, flags);
	return err;
}

bool shca_rq_take(struct shca_rq *rq, struct shca_recv_wqe *wqe)
{
	const struct rxe_recv_wqe *slot = shca_ring_slot(&rq->ring, rq->ring.index);
	u64 length = 0;

	if (!shca_rq_count(rq))
		return false;

	wqe->wr_id = READ_ONCE(slot->wr_id);
	wqe->num_sge = READ_ONCE(slot->dma.num_sge);
	wqe->status = IB_WC_SUCCESS;
	if (wqe->num_sge > rq->max_sge) {
		wqe->num_sge = 0;
		wqe->status = IB_WC_LOC_QP_OP_ERR;
	}
	/* User space may be rewriting the SGEs, so only this copy is used. */
	data_race(memcpy(wqe->sge, slot->dma.sge, wqe->num_sge * sizeof(*wqe->sge)));
	shca_ring_set_consumer(&rq->ring, ++rq->ring.index);

	for (u32 i = 0; i < wqe->num_sge; i++)
		length += wqe->sge[i].length;
	wqe->length = min_t(u64, length, SHCA_MAX_MESSAGE);
	return true;
}

void shca_rq_discard(struct shca_rq *rq)
{
	rq->ring.index = shca_ring_producer(&rq->ring);
	shca_ring_set_consumer(&rq->ring, rq->ring.index);
}
