// SPDX-License-Identifier: GPL-2.0
#include "base/refuse.h"
#include "queue/srq.h"

static void shca_srq_call_event_handler(struct work_struct *work)
{
	struct shca_srq *srq = container_of(work, struct shca_srq, events.work);
	struct ib_event event = { .device = srq->ibsrq.device, .element.srq = &srq->ibsrq };

	shca_events_report(&srq->events, &event, srq->ibsrq.event_handler, srq->ibsrq.srq_context);
}

int shca_srq_init(struct shca_srq *srq, u32 max_wr, u32 max_sge, struct ib_ucontext *ucontext)
{
	mutex_init(&srq->resize_lock);
	spin_lock_init(&srq->lock);
	shca_events_init(&srq->events, shca_srq_call_event_handler);
	srq->shared = ucontext;
	return shca_rq_init(&srq->rq, max_wr, max(max_sge, 1U), ucontext);
}

void shca_srq_destroy(struct shca_srq *srq)
{
	shca_events_stop(&srq->events);
	shca_rq_destroy(&srq->rq);
}

/* For a user SRQ, the WQEs before index @copied are in @ring already. */
static int shca_srq_modify_locked(struct shca_srq *srq, struct shca_ring *ring, const u32 *limit,
				  u32 copied)
	__must_hold(&srq->lock) __must_hold(&srq->rq.post_lock)
{
	u32 capacity = ring ? ring->mask : srq->rq.ring.mask;
	u32 count = shca_rq_count(&srq->rq), first = srq->rq.ring.index;
	const struct ib_device *ibdev = srq->ibsrq.device;

	if (srq->broken)
		return shca_refuse(ibdev, -EIO, "the SRQ is in the error state");
	if (count > capacity || (limit ? *limit : srq->limit) > capacity)
		return shca_refuse(ibdev, -EINVAL, "the SRQ's WQEs or limit exceed its size");

	if (ring) {
		/* The provider posts nothing during a resize, so a changed count is refused. */
		if (!srq->shared)
			shca_ring_copy(ring, &srq->rq.ring, first, count);
		else if (first + count != copied)
			return shca_refuse(ibdev, -EBUSY, "WQEs were posted during the resize");

		shca_ring_set_consumer(ring, first);
		shca_ring_set_producer(ring, first + count);
		ring->index = first;
		swap(srq->rq.ring, *ring);
	}
	if (limit)
		srq->limit = *limit;
	return 0;
}

int shca_srq_modify(struct shca_srq *srq, struct shca_ring *ring, const u32 *limit)
{
	u32 first, count;
	int err;

	guard(mutex)(&srq->resize_lock);

	spin_lock_bh(&srq->lock);
	first = srq->rq.ring.index;
	count = shca_rq_count(&srq->rq);
	spin_unlock_bh(&srq->lock);

	if (ring && srq->shared) {
		if (count > ring->mask)
			return shca_refuse(srq->ibsrq.device, -EINVAL, "the SRQ holds %u WQEs",
					   count);
		shca_ring_copy_ahead(ring, &srq->rq.ring, first, count);
	}

	spin_lock_bh(&srq->lock);
	spin_lock_irq(&srq->rq.post_lock);
	err = shca_srq_modify_locked(srq, ring, limit, first + count);
	spin_unlock_irq(&srq->rq.post_lock);
	spin_unlock_bh(&srq->lock);
	return err;
}

int shca_srq_query(struct shca_srq *srq, struct ib_srq_attr *attr)
{
	int err;

	spin_lock_bh(&srq->lock);
	attr->max_wr = srq->rq.ring.mask;
	attr->max_sge = srq->rq.max_sge;
	attr->srq_limit = srq->limit;
	err = srq->broken ? shca_refuse(srq->ibsrq.device, -EIO, "the SRQ is in the error state") :
	      0;
	spin_unlock_bh(&srq->lock);
	return err;
}

static int shca_srq_take_locked(struct shca_srq *srq,
				struct shca_recv_wqe *wqe) __must_hold(&srq->lock)
{
	if (srq->broken)
		return -EIO;
	if (!shca_rq_take(&srq->rq, wqe))
		return -EAGAIN;

	if (wqe->status) {
		srq->broken = true;
		shca_events_raise(&srq->events, IB_EVENT_SRQ_ERR);
		return -EIO;
	}
	if (srq->limit && shca_rq_count(&srq->rq) < srq->limit) {
		srq->limit = 0;
		shca_events_raise(&srq->events, IB_EVENT_SRQ_LIMIT_REACHED);
	}
	return 0;
}

int shca_srq_take(struct shca_srq *srq, struct shca_recv_wqe *wqe)
{
	int err;

	spin_lock(&srq->lock);
	err = shca_srq_take_locked(srq, wqe);
	spin_unlock(&srq->lock);
	return err;
}
