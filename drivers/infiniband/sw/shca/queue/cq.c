// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <uapi/rdma/shca-abi.h>

#include "base/caps.h"
#include "base/refuse.h"
#include "compat/compat.h"
#include "queue/cq.h"

#define NOTIFY		BIT(0)

/* The wc_flags of libibverbs. Those for GRH and immediate data equal the kernel's. */
#define USER_WC_FLAGS		(IB_WC_GRH | IB_WC_WITH_IMM)
#define USER_WC_WITH_INV	BIT(3)

/* A slot of a user CQ. The stock provider's slot size leaves room for the timestamps. */
struct user_slot {
	struct ib_uverbs_wc wc;
	struct shca_wc_times times;
};

static u32 shca_cq_call_comp_handler(struct shca_task *task, u32 events)
{
	struct ib_cq *ibcq = &container_of(task, struct shca_cq, task)->ibcq;

	if (ibcq->comp_handler)
		ibcq->comp_handler(ibcq, ibcq->cq_context);
	return 0;
}

static void shca_cq_call_event_handler(struct work_struct *work)
{
	struct shca_cq *cq = container_of(work, struct shca_cq, events.work);
	struct ib_event event = { .device = cq->ibcq.device, .element.cq = &cq->ibcq };

	shca_events_report(&cq->events, &event, cq->ibcq.event_handler, cq->ibcq.cq_context);
}

static u32 shca_cq_notify(struct shca_cq *cq) __must_hold(&cq->lock)
{
	cq->armed = 0;
	cq->waiting = 0;
	return NOTIFY;
}

static enum hrtimer_restart shca_cq_moderation_timer(struct hrtimer *timer)
{
	struct shca_cq *cq = container_of(timer, struct shca_cq, timer);
	unsigned long flags;
	u32 events;

	spin_lock_irqsave(&cq->lock, flags);
	events = cq->waiting ? shca_cq_notify(cq) : 0;
	spin_unlock_irqrestore(&cq->lock, flags);

	shca_task_post(&cq->task, events);
	return HRTIMER_NORESTART;
}

/*
 * A user CQ keeps a spare slot, since shca_cq_unread() can mend only a ring that was not full. The
 * largest has none, since that would double its size.
 */
static u32 shca_cq_capacity(const struct shca_cq *cq, const struct shca_ring *ring)
{
	return ring->mask - (cq->shared && ring->mask < SHCA_MAX_CQE);
}

int shca_cq_make_ring(struct shca_ring *ring, u32 entries, struct ib_ucontext *ucontext)
{
	if (!ucontext)
		return shca_ring_init(ring, entries, sizeof(struct ib_wc), NULL);
	return shca_ring_init(ring, min_t(u32, entries + 1, SHCA_MAX_CQE), sizeof(struct user_slot),
			      ucontext);
}

int shca_cq_init(struct shca_cq *cq, u32 entries, struct ib_ucontext *ucontext)
{
	int err = shca_cq_make_ring(&cq->ring, entries, ucontext);

	if (err)
		return err;

	mutex_init(&cq->resize_lock);
	spin_lock_init(&cq->lock);
	shca_task_init(&cq->task, shca_cq_call_comp_handler);
	shca_events_init(&cq->events, shca_cq_call_event_handler);
	hrtimer_setup(&cq->timer, shca_cq_moderation_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	cq->shared = ucontext;
	cq->cpu = SHCA_THIS_CPU;
	cq->ibcq.cqe = shca_cq_capacity(cq, &cq->ring);
	return 0;
}

static bool shca_cq_is_polled_by_work(const struct shca_cq *cq)
{
	return cq->ibcq.poll_ctx == IB_POLL_WORKQUEUE ||
	       cq->ibcq.poll_ctx == IB_POLL_UNBOUND_WORKQUEUE;
}

void shca_cq_destroy(struct shca_cq *cq)
{
	hrtimer_cancel(&cq->timer);
	shca_task_pause(&cq->task);
	shca_events_stop(&cq->events);

	/*
	 * A late call of the completion handler may have queued the RDMA core's polling work after
	 * the core cancelled that work.
	 */
	if (shca_cq_is_polled_by_work(cq))
		cancel_work_sync(&cq->ibcq.work);
	shca_ring_destroy(&cq->ring);
}

/*
 * Before rdma-core 55, ibv_end_poll() moves the consumer index one past the producer index if
 * ibv_next_poll() has emptied the CQ. That would look like a full CQ, so the producer catches up.
 */
static u32 shca_cq_unread(struct shca_cq *cq) __must_hold(&cq->lock)
{
	struct shca_ring *ring = &cq->ring;
	u32 unread = shca_ring_distance(ring, shca_ring_consumer(ring), ring->index);

	if (unlikely(unread == ring->mask && unread > cq->unread)) {
		shca_ring_set_producer(ring, ++ring->index);
		unread = 0;
	}
	cq->unread = unread;
	return unread;
}

bool shca_cq_is_empty(struct shca_cq *cq)
{
	unsigned long flags;
	bool empty;

	spin_lock_irqsave(&cq->lock, flags);
	empty = !shca_cq_unread(cq);
	spin_unlock_irqrestore(&cq->lock, flags);
	return empty;
}

/*
 * Moves the unread completions to @ring and swaps the rings. For a user CQ, those before index
 * @copied are in @ring already, and -EAGAIN means that too many are left.
 */
static int shca_cq_exchange_locked(struct shca_cq *cq, struct shca_ring *ring,
				   u32 copied) __must_hold(&cq->lock)
{
	u32 count = shca_cq_unread(cq), end = cq->ring.index;
	u32 left = cq->shared ? min(count, end - copied) : count;

	if (count > shca_cq_capacity(cq, ring))
		return shca_refuse(cq->ibcq.device, -EINVAL, "the CQ holds %u completions", count);
	if (cq->shared && left > SHCA_RING_SLOTS_AT_ONCE)
		return -EAGAIN;

	shca_ring_copy(ring, &cq->ring, end - left, left);
	shca_ring_set_consumer(ring, end - count);
	shca_ring_set_producer(ring, end);
	ring->index = end;
	swap(cq->ring, *ring);
	cq->ibcq.cqe = shca_cq_capacity(cq, &cq->ring);
	return 0;
}

int shca_cq_exchange_ring(struct shca_cq *cq, struct shca_ring *ring)
{
	u32 copied, count, end;
	int err;

	guard(mutex)(&cq->resize_lock);

	spin_lock_irq(&cq->lock);
	count = shca_cq_unread(cq);
	copied = cq->ring.index - count;

	/* Copy most completions without the lock, so that interrupts are off only briefly. */
	while ((err = shca_cq_exchange_locked(cq, ring, copied)) == -EAGAIN &&
	       !fatal_signal_pending(current)) {
		end = cq->ring.index;
		count = min3(cq->unread, end - copied, ring->mask);
		spin_unlock_irq(&cq->lock);

		shca_ring_copy_ahead(ring, &cq->ring, end - count, count);
		copied = end;
		spin_lock_irq(&cq->lock);
	}
	spin_unlock_irq(&cq->lock);
	return err;
}

void shca_cq_moderate(struct shca_cq *cq, u16 count, u16 period_us)
{
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	cq->wait_count = count;
	cq->wait_us = period_us;
	spin_unlock_irqrestore(&cq->lock, flags);
}

static struct ib_uverbs_wc shca_cq_user_wc(const struct ib_wc *wc)
{
	return (struct ib_uverbs_wc){
		.wr_id = wc->wr_id,
		.status = wc->status,
		.opcode = wc->opcode,
		.vendor_err = wc->vendor_err,
		.byte_len = wc->byte_len,
		.ex.imm_data = wc->ex.imm_data,
		.qp_num = wc->qp->qp_num,
		.src_qp = wc->src_qp,
		.wc_flags = (wc->wc_flags & USER_WC_FLAGS) |
			    (wc->wc_flags & IB_WC_WITH_INVALIDATE ? USER_WC_WITH_INV : 0),
		.pkey_index = wc->pkey_index,
		.slid = wc->slid,
		.sl = wc->sl,
		.dlid_path_bits = wc->dlid_path_bits,
		.port_num = wc->port_num,
	};
}

static void shca_cq_write_user_slot(const struct shca_cq *cq, struct user_slot *slot,
				    const struct ib_wc *wc)
{
	/* User space may write this slot too, but then corrupts only its own completion. */
	data_race(slot->wc = shca_cq_user_wc(wc));
	if (cq->timestamps) {
		struct shca_wc_times now = { ktime_get_ns(), ktime_get_real_ns() };

		data_race(slot->times = now);	/* user space may write this too */
	}
}

/* Adds a completion. Returns the events that it causes for the CQ's task. */
static u32 shca_cq_push_locked(struct shca_cq *cq, const struct ib_wc *wc,
			       bool solicited) __must_hold(&cq->lock)
{
	struct shca_ring *ring = &cq->ring;
	void *slot;

	if (cq->overrun)
		return 0;
	if (shca_cq_unread(cq) >= shca_cq_capacity(cq, ring)) {
		cq->overrun = !cq->ignore_overrun;
		if (cq->overrun)
			shca_events_raise(&cq->events, IB_EVENT_CQ_ERR);
		return 0;
	}

	slot = shca_ring_slot(ring, ring->index);
	if (cq->shared)
		shca_cq_write_user_slot(cq, slot, wc);
	else
		*(struct ib_wc *)slot = *wc;
	shca_ring_set_producer(ring, ++ring->index);
	cq->unread++;

	if (!cq->armed || (cq->armed == IB_CQ_SOLICITED && !solicited && !wc->status))
		return 0;
	if (!cq->wait_us || ++cq->waiting >= cq->wait_count)
		return shca_cq_notify(cq);

	if (cq->waiting == 1)
		hrtimer_start(&cq->timer, ns_to_ktime(cq->wait_us * NSEC_PER_USEC),
			      HRTIMER_MODE_REL_SOFT);
	return 0;
}

bool shca_cq_push(struct shca_cq *cq, const struct ib_wc *wc, bool solicited)
{
	unsigned long flags;
	bool overrun;
	u32 events;

	spin_lock_irqsave(&cq->lock, flags);
	events = shca_cq_push_locked(cq, wc, solicited);
	overrun = cq->overrun;
	spin_unlock_irqrestore(&cq->lock, flags);

	if (events)
		shca_task_post_on(&cq->task, READ_ONCE(cq->cpu), events);
	return !overrun;
}

void shca_cq_inject_overrun(struct shca_cq *cq)
{
	bool first;

	spin_lock_irq(&cq->lock);
	first = !cq->overrun;
	cq->overrun |= cq->shared;
	spin_unlock_irq(&cq->lock);

	if (first)
		shca_events_raise(&cq->events, IB_EVENT_CQ_ERR);
}

int shca_cq_poll(struct shca_cq *cq, int room, struct ib_wc *wc)
{
	struct shca_ring *ring = &cq->ring;
	unsigned long flags;
	u32 consumer;
	int n;

	spin_lock_irqsave(&cq->lock, flags);
	consumer = shca_ring_consumer(ring);
	n = min_t(int, cq->polls_paused ? 0 : room,
		  shca_ring_distance(ring, consumer, ring->index));
	for (int i = 0; i < n; i++)
		wc[i] = *(struct ib_wc *)shca_ring_slot(ring, consumer++);
	shca_ring_set_consumer(ring, consumer);
	spin_unlock_irqrestore(&cq->lock, flags);
	return max(n, 0);
}

int shca_cq_arm(struct shca_cq *cq, enum ib_cq_notify_flags what)
{
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&cq->lock, flags);
	/* Arming for solicited completions does not cancel arming for all completions. */
	if (cq->armed != IB_CQ_NEXT_COMP)
		cq->armed = what & IB_CQ_NEXT_COMP ?: IB_CQ_SOLICITED;
	missed = shca_cq_unread(cq);
	spin_unlock_irqrestore(&cq->lock, flags);
	return missed && (what & IB_CQ_REPORT_MISSED_EVENTS);
}

/* While completions are unread, the polling work queues itself again, so none is forgotten. */
void shca_cq_pause_polls(struct shca_cq *cq)
{
	spin_lock_irq(&cq->lock);
	cq->polls_paused = true;
	spin_unlock_irq(&cq->lock);
	if (shca_cq_is_polled_by_work(cq))
		flush_work(&cq->ibcq.work);
}

void shca_cq_resume_polls(struct shca_cq *cq)
{
	spin_lock_irq(&cq->lock);
	cq->polls_paused = false;
	spin_unlock_irq(&cq->lock);
}

void shca_cq_forget(struct shca_cq *cq, const struct ib_qp *ibqp)
{
	struct shca_ring *ring = &cq->ring;
	unsigned long flags;
	u32 from, count;

	if (cq->shared)
		return;

	spin_lock_irqsave(&cq->lock, flags);
	from = shca_ring_consumer(ring);
	count = shca_ring_distance(ring, from, ring->index);
	for (ring->index = from; count; count--) {
		const struct ib_wc *wc = shca_ring_slot(ring, from++);

		if (wc->qp != ibqp)
			*(struct ib_wc *)shca_ring_slot(ring, ring->index++) = *wc;
	}
	shca_ring_set_producer(ring, ring->index);
	spin_unlock_irqrestore(&cq->lock, flags);
}
