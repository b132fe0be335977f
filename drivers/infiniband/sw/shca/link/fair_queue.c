// SPDX-License-Identifier: GPL-2.0
#include <linux/math64.h>
#include <linux/sizes.h>

#include "base/steering.h"
#include "link/fair_queue.h"

#define SERVE		BIT(0)
#define DRAINED		BIT(1)

#define WAKES_PER_RUN	8

/* With this much room left, the link is fast enough for several CPUs to fill it. */
#define AMPLE_ROOM	SZ_256K

/*
 * The transmit queue's limit is what the link sends in this time, but at least MIN_LIMIT bytes.
 * struct shca_fair_queue_ops has the upper bound.
 */
#define QUEUE_MS	4
#define MIN_LIMIT	SZ_16K

/*
 * The transmit queue's limit until the link's rate is measured. Even a slow link sends this many
 * bytes within an ACK timeout.
 */
#define FIRST_LIMIT	SZ_64K

/* Urgent bursts bypass the waiting senders, and may exceed the limit by this many bytes. */
#define URGENT_ROOM	SZ_256K

/*
 * A quantum, the size limit of a waiting sender's bursts, is what the link sends in a millisecond.
 * It is less if one round of all waiting senders would take longer than ROUND_MS.
 */
#define ROUND_MS	256
#define MIN_QUANTUM	SZ_4K
#define MAX_QUANTUM	SZ_64K

/*
 * One sample changes the measured rate by at most MAX_STEP, so that one stall does little harm to a
 * fast link. But any higher rate can fall to FAST_RATE at once, since a link that has become slow
 * must not keep a queue of megabytes. The rates are in bytes a millisecond.
 */
#define MAX_STEP	4
#define FAST_RATE	SZ_128K
#define MAX_RATE	SZ_32M

/* A sender that has been idle starts this many bytes ahead of the busy ones. */
#define HEAD_START	SZ_4K

/* The approximate length of a packet's headers, in bytes. */
#define PACKET_COST	64

static u16 shca_fair_queue_quantum(const struct shca_fair_queue *queue, u32 waiting)
{
	u32 bytes = READ_ONCE(queue->rate);

	if (waiting > ROUND_MS)
		bytes = div_u64((u64)bytes * ROUND_MS, waiting);
	return bytes < MAX_QUANTUM ? max_t(u32, bytes, MIN_QUANTUM) : 0;
}

static struct shca_sender *shca_fair_queue_first(const struct shca_fair_queue *queue)
	__must_hold(&queue->lock)
{
	return rb_entry_safe(rb_first_cached(&queue->senders), struct shca_sender, node);
}

static bool shca_fair_queue_is_before(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct shca_sender, node)->vtime <
	       rb_entry(b, struct shca_sender, node)->vtime;
}

static void shca_fair_queue_add(struct shca_fair_queue *queue, struct shca_sender *sender)
	__must_hold(&queue->lock)
{
	rb_add_cached(&sender->node, &queue->senders, shca_fair_queue_is_before);
	WRITE_ONCE(sender->queue, queue);
	WRITE_ONCE(queue->waiting, queue->waiting + 1);
}

static void shca_fair_queue_remove(struct shca_fair_queue *queue, struct shca_sender *sender)
	__must_hold(&queue->lock)
{
	rb_erase_cached(&sender->node, &queue->senders);
	WRITE_ONCE(queue->waiting, queue->waiting - 1);
	/* Pairs with shca_sender_queue(): the sender may then put its node in another queue. */
	smp_store_release(&sender->queue, NULL);
}

static struct shca_fair_queue *shca_sender_queue(const struct shca_sender *sender)
{
	/* Pairs with shca_fair_queue_remove(). */
	return smp_load_acquire(&sender->queue);
}

void shca_sender_stop_waiting(struct shca_sender *sender)
{
	struct shca_fair_queue *queue;

	guard(rcu)();

	queue = shca_sender_queue(sender);
	if (!queue)
		return;

	spin_lock_bh(&queue->lock);
	if (sender->queue)
		shca_fair_queue_remove(queue, sender);
	spin_unlock_bh(&queue->lock);
}

static bool shca_fair_queue_try_admit(struct shca_fair_queue *queue, struct shca_sender *sender,
				      u32 cost, bool room)
	__must_hold(&queue->lock)
{
	const struct shca_sender *first = shca_fair_queue_first(queue);

	/* The upper bound is for a sender whose vtime comes from another queue. */
	sender->vtime = clamp(sender->vtime, queue->vtime - HEAD_START,
			      queue->vtime + 2 * MAX_QUANTUM);
	if (!room || (first && first->vtime < sender->vtime)) {
		shca_fair_queue_add(queue, sender);
		return false;
	}

	queue->vtime = max(queue->vtime, sender->vtime);
	sender->vtime += cost;
	return true;
}

bool shca_fair_queue_contend(struct shca_fair_queue *queue, struct shca_sender *sender,
			     const struct shca_burst *burst, u32 queued)
{
	u32 limit = shca_fair_queue_limit(queue);
	bool admitted, alone;

	if (burst->urgent && queued < limit + URGENT_ROOM)
		return true;
	if (!sender || !sender->task)
		return queued < max(limit, queue->ops->max_limit);

	sender->quantum = shca_fair_queue_quantum(queue, READ_ONCE(queue->waiting));
	sender->contended = true;
	if (shca_sender_queue(sender) == queue)
		return false;
	shca_sender_stop_waiting(sender);

	spin_lock(&queue->lock);
	admitted = shca_fair_queue_try_admit(queue, sender, burst->length +
					     burst->packets * PACKET_COST, queued < limit);
	alone = queue->waiting == 1;
	spin_unlock(&queue->lock);

	/* If other senders were already waiting, the queue's task is already due to run. */
	if (!admitted && alone)
		shca_task_post(&queue->task, SERVE);
	return admitted;
}

/*
 * Wakes the sender with the lowest vtime, and returns whether it will run on another CPU. It does
 * so only if it @may_leave. A sender that runs here has sent before the next is woken, which keeps
 * the order exact.
 */
static bool shca_fair_queue_wake_first(struct shca_fair_queue *queue, bool may_leave)
{
	struct shca_sender *sender;
	int cpu;

	spin_lock(&queue->lock);
	sender = shca_fair_queue_first(queue);
	if (sender)
		shca_fair_queue_remove(queue, sender);
	spin_unlock(&queue->lock);
	if (!sender)
		return false;

	cpu = READ_ONCE(sender->cpu);
	if (may_leave && cpu != SHCA_THIS_CPU && cpu != smp_processor_id()) {
		shca_task_post_on(sender->task, cpu, SHCA_SENDER_WOKEN);
		return true;
	}
	shca_task_run(sender->task, SHCA_SENDER_WOKEN);
	return false;
}

static u32 shca_fair_queue_limit_at(const struct shca_fair_queue_ops *ops, u32 rate)
{
	return max(clamp_t(u32, rate * QUEUE_MS, MIN_LIMIT, ops->max_limit),
		   rate / (u32)USEC_PER_MSEC * ops->completion_us);
}

static void shca_fair_queue_measure_rate(struct shca_fair_queue *queue)
{
	u64 elapsed = queue->clock->now(queue->clock) - queue->full_at;
	u32 queued = queue->ops->queued(queue);
	u64 rate;

	if (!queue->full_at || queued >= queue->full_bytes)
		return;

	rate = div64_u64((u64)(queue->full_bytes - queued) * NSEC_PER_MSEC, elapsed ?: 1);
	/* If the transmit queue ran empty, the link is faster than this sample shows. */
	if (!queued)
		rate = max_t(u64, rate, 2 * queue->rate);

	rate = clamp_t(u64, rate, min_t(u32, queue->rate / MAX_STEP, FAST_RATE),
		       queue->rate * MAX_STEP);
	rate = clamp_t(u32, rate, MIN_QUANTUM, MAX_RATE);
	WRITE_ONCE(queue->rate, rate);
	WRITE_ONCE(queue->limit, shca_fair_queue_limit_at(queue->ops, rate));
	queue->full_at = 0;
}

/* Returns the room in the transmit queue. If it has none, asks the link to say when it has. */
static u32 shca_fair_queue_room(struct shca_fair_queue *queue)
{
	u32 queued = queue->ops->queued(queue), limit = shca_fair_queue_limit(queue);

	if (queued < limit)
		return limit - queued;

	queue->full_bytes = queued;
	queue->full_at = queue->clock->now(queue->clock);
	queue->ops->notify(queue, limit);

	/*
	 * Pairs with the link's barrier. The last packet may have left before notify() took effect,
	 * so check again.
	 */
	smp_mb();
	return limit - min(queue->ops->queued(queue), limit);
}

/*
 * Wakes senders in vtime order. A sender whose task is busy or paused cannot send now, but keeps
 * its vtime and so its place. While there is ample room, senders go back to their own CPUs. Each of
 * those is promised room for a burst, for the rest of this run. If too many go, some wait again.
 */
static u32 shca_fair_queue_run(struct shca_task *task, u32 events)
{
	struct shca_fair_queue *queue = container_of(task, struct shca_fair_queue, task);
	bool spreads = READ_ONCE(shca_steering) != SHCA_STEER_NEVER;
	u32 promised = 0;

	if (events & DRAINED)
		shca_fair_queue_measure_rate(queue);

	for (int i = 0; i < WAKES_PER_RUN; i++) {
		u32 room = READ_ONCE(queue->waiting) ? shca_fair_queue_room(queue) : 0;

		if (!room)
			return 0;
		if (shca_fair_queue_wake_first(queue, spreads && room > promised + AMPLE_ROOM))
			promised += MAX_QUANTUM;
	}
	return SERVE;
}

void shca_fair_queue_drained(struct shca_fair_queue *queue)
{
	shca_task_post(&queue->task, DRAINED);
}

void shca_fair_queue_wake_all(struct shca_fair_queue *queue)
{
	struct shca_sender *sender;

	spin_lock(&queue->lock);
	while ((sender = shca_fair_queue_first(queue))) {
		shca_fair_queue_remove(queue, sender);
		shca_task_post(sender->task, SHCA_SENDER_WOKEN);
	}
	spin_unlock(&queue->lock);
}

void shca_fair_queue_init(struct shca_fair_queue *queue, const struct shca_fair_queue_ops *ops,
			  const struct shca_clock *clock)
{
	*queue = (struct shca_fair_queue){
		.ops = ops, .clock = clock, .vtime = HEAD_START, .rate = MAX_QUANTUM,
		.limit = FIRST_LIMIT,
	};
	spin_lock_init(&queue->lock);
	shca_task_init(&queue->task, shca_fair_queue_run);
}

void shca_fair_queue_destroy(struct shca_fair_queue *queue)
{
	shca_task_pause(&queue->task);

	local_bh_disable();
	scoped_guard(rcu)
		shca_fair_queue_wake_all(queue);
	local_bh_enable();
}
