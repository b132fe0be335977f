// SPDX-License-Identifier: GPL-2.0
#include "diag/delay.h"
#include "link/datapath.h"

#define MAX_COST		SZ_32M
#define PACKETS_PER_RUN		32

/* How long a reordered packet waits for another to overtake it. */
#define YIELD_NS		(5 * NSEC_PER_MSEC)

#define DUE			BIT(0)

struct shca_delayed {
	struct list_head node;
	u64 deadline;
	struct shca_held *held;
	struct shca_av av;
	enum shca_direction direction;
	u8 copies;
};

static void shca_delay_insert(struct shca_delay_queue *queue, struct shca_delayed *packet,
			      u64 deadline)
	__must_hold(&queue->lock)
{
	struct shca_delayed *before;

	packet->deadline = deadline;
	list_for_each_entry_reverse(before, &queue->packets, node)
		if (before->deadline <= deadline)
			break;
	list_add(&packet->node, &before->node);
}

static bool shca_delay_admit(struct shca_delay_queue *queue, struct shca_delayed *packet,
			     const struct shca_delay *delay) __must_hold(&queue->lock)
{
	bool yield = delay->yield && !queue->yielding[packet->direction];

	if (queue->cost + packet->held->cost > MAX_COST)
		return false;

	queue->cost += packet->held->cost;
	shca_delay_insert(queue, packet, ktime_get_ns() + delay->ns + (yield ? YIELD_NS : 0));
	if (yield)
		queue->yielding[packet->direction] = packet;
	return true;
}

void shca_delay_packet(struct shca_delay_queue *queue, struct shca_held *held,
		       const struct shca_delay *delay)
{
	struct shca_delayed *packet = kmalloc(sizeof(*packet), GFP_ATOMIC | __GFP_NOWARN);
	enum shca_direction direction = delay->av ? SHCA_TX : SHCA_RX;
	bool admitted = false, overtakes = false;

	if (packet) {
		*packet = (struct shca_delayed){
			.held = held, .direction = direction, .copies = delay->copies,
		};
		if (delay->av)
			packet->av = *delay->av;
		held->origin.local = false;

		spin_lock(&queue->lock);
		overtakes = queue->yielding[direction];
		admitted = shca_delay_admit(queue, packet, delay);
		spin_unlock(&queue->lock);
	}

	if (!admitted) {
		shca_drop(queue->port, delay->av ? SHCA_TX_DROPPED : SHCA_DROP_BACKLOG_FULL,
			  1);
		shca_held_free(held);
		kfree(packet);
		return;
	}

	if (overtakes)
		shca_delay_passed(queue, direction, delay->ns);
	shca_task_post(&queue->task, DUE);
}

void shca_delay_passed(struct shca_delay_queue *queue, enum shca_direction direction, u64 ns)
{
	struct shca_delayed *packet;

	spin_lock(&queue->lock);
	packet = queue->yielding[direction];
	if (packet) {
		queue->yielding[direction] = NULL;
		list_del(&packet->node);
		shca_delay_insert(queue, packet,
				  max(ktime_get_ns() + ns, packet->deadline - YIELD_NS));
	}
	spin_unlock(&queue->lock);

	if (packet)
		shca_task_post(&queue->task, DUE);
}

/*
 * Takes the first packet if it is due by @time. Sets @next to the first packet's deadline, due or
 * not, or to 0 if the queue is empty.
 */
static struct shca_delayed *shca_delay_take_due(struct shca_delay_queue *queue, u64 time, u64 *next)
{
	struct shca_delayed *packet;

	spin_lock(&queue->lock);
	packet = list_first_entry_or_null(&queue->packets, struct shca_delayed, node);
	*next = packet ? packet->deadline : 0;
	if (packet && packet->deadline <= time) {
		list_del(&packet->node);
		queue->cost -= packet->held->cost;
		if (queue->yielding[packet->direction] == packet)
			queue->yielding[packet->direction] = NULL;
	} else {
		packet = NULL;
	}
	spin_unlock(&queue->lock);
	return packet;
}

static void shca_delay_release(struct shca_delay_queue *queue, struct shca_delayed *packet)
{
	struct shca_port *port = queue->port;

	while (packet->copies--) {
		struct shca_view view;
		struct shca_burst *burst = shca_held_view(packet->held, &view);

		if (packet->direction == SHCA_RX) {
			if (!shca_port_deliver(port, burst))
				shca_drop(port, SHCA_DROP_BACKLOG_FULL, 1);
		} else if (port->ops->transmit(port, &queue->path, &packet->av,
					       burst) == -EAGAIN) {
			shca_drop(port, SHCA_TX_DROPPED, 1);
		}
	}
	shca_held_free(packet->held);
	kfree(packet);
}

/* Passes on the packets that are due by @time. Returns true if there may be more. */
static bool shca_delay_release_due(struct shca_delay_queue *queue, u64 time, u64 *next)
{
	for (int i = 0; i < PACKETS_PER_RUN; i++) {
		struct shca_delayed *packet = shca_delay_take_due(queue, time, next);

		if (!packet)
			return false;
		shca_delay_release(queue, packet);
	}
	return true;
}

static u32 shca_delay_run(struct shca_task *task, u32 events)
{
	struct shca_delay_queue *queue = container_of(task, struct shca_delay_queue, task);
	u64 next;

	if (shca_delay_release_due(queue, ktime_get_ns(), &next))
		return DUE;
	if (next)
		hrtimer_start(&queue->timer, ns_to_ktime(next), HRTIMER_MODE_ABS_SOFT);
	return 0;
}

static enum hrtimer_restart shca_delay_timer_fired(struct hrtimer *timer)
{
	shca_task_post(&container_of(timer, struct shca_delay_queue, timer)->task, DUE);
	return HRTIMER_NORESTART;
}

void shca_delay_queue_init(struct shca_delay_queue *queue, struct shca_port *port)
{
	*queue = (struct shca_delay_queue){ .port = port };
	shca_task_init(&queue->task, shca_delay_run);
	shca_path_init(&queue->path, NULL);
	hrtimer_setup(&queue->timer, shca_delay_timer_fired, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS_SOFT);
	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->packets);
}

void shca_delay_queue_destroy(struct shca_delay_queue *queue)
{
	bool more;
	u64 next;

	shca_task_pause(&queue->task);
	hrtimer_cancel(&queue->timer);

	do {
		local_bh_disable();
		rcu_read_lock();
		more = shca_delay_release_due(queue, U64_MAX, &next);
		rcu_read_unlock();
		local_bh_enable();
	} while (more);
	shca_path_reset(queue->port, &queue->path);
}
