// SPDX-License-Identifier: GPL-2.0
#include "diag/delay.h"
#include "link/datapath.h"

#define MAX_COST		SZ_32M
#define PACKETS_PER_TURN	32

/* How long a packet waits for one to overtake it. */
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

static void insert(struct shca_delay_line *line, struct shca_delayed *packet, u64 deadline)
	__must_hold(&line->lock)
{
	struct shca_delayed *before;

	packet->deadline = deadline;
	list_for_each_entry_reverse(before, &line->packets, node)
		if (before->deadline <= deadline)
			break;
	list_add(&packet->node, &before->node);
}

static bool admit(struct shca_delay_line *line, struct shca_delayed *packet,
		  const struct shca_delay *delay) __must_hold(&line->lock)
{
	bool yield = delay->yield && !line->yielding[packet->direction];

	if (line->cost + packet->held->cost > MAX_COST)
		return false;

	line->cost += packet->held->cost;
	insert(line, packet, ktime_get_ns() + delay->ns + (yield ? YIELD_NS : 0));
	if (yield)
		line->yielding[packet->direction] = packet;
	return true;
}

void shca_delay_packet(struct shca_delay_line *line, struct shca_held *held,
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

		spin_lock(&line->lock);
		overtakes = line->yielding[direction];
		admitted = admit(line, packet, delay);
		spin_unlock(&line->lock);
	}

	if (!admitted) {
		shca_drop(line->port, delay->av ? SHCA_TX_DROPPED : SHCA_DROP_BACKLOG_FULL, 1);
		shca_held_free(held);
		kfree(packet);
		return;
	}

	if (overtakes)
		shca_delay_passed(line, direction, delay->ns);
	shca_task_post(&line->task, DUE);
}

void shca_delay_passed(struct shca_delay_line *line, enum shca_direction direction, u64 ns)
{
	struct shca_delayed *packet;

	spin_lock(&line->lock);
	packet = line->yielding[direction];
	if (packet) {
		line->yielding[direction] = NULL;
		list_del(&packet->node);
		insert(line, packet, max(ktime_get_ns() + ns, packet->deadline - YIELD_NS));
	}
	spin_unlock(&line->lock);

	if (packet)
		shca_task_post(&line->task, DUE);
}

/* The first packet if it is due by @time. Otherwise sets @next to when it is, or to 0. */
static struct shca_delayed *take_due(struct shca_delay_line *line, u64 time, u64 *next)
{
	struct shca_delayed *packet;

	spin_lock(&line->lock);
	packet = list_first_entry_or_null(&line->packets, struct shca_delayed, node);
	*next = packet ? packet->deadline : 0;
	if (packet && packet->deadline <= time) {
		list_del(&packet->node);
		line->cost -= packet->held->cost;
		if (line->yielding[packet->direction] == packet)
			line->yielding[packet->direction] = NULL;
	} else {
		packet = NULL;
	}
	spin_unlock(&line->lock);
	return packet;
}

static void release(struct shca_delay_line *line, struct shca_delayed *packet)
{
	struct shca_port *port = line->port;

	while (packet->copies--) {
		struct shca_view view;
		struct shca_burst *burst = shca_held_view(packet->held, &view);

		if (packet->direction == SHCA_RX) {
			if (!shca_port_deliver(port, burst))
				shca_drop(port, SHCA_DROP_BACKLOG_FULL, 1);
		} else if (port->ops->transmit(port, &line->path, &packet->av, burst) == -EAGAIN) {
			shca_drop(port, SHCA_TX_DROPPED, 1);
		}
	}
	shca_held_free(packet->held);
	kfree(packet);
}

/* True if there may be more that are due. */
static bool release_due(struct shca_delay_line *line, u64 time, u64 *next)
{
	for (int i = 0; i < PACKETS_PER_TURN; i++) {
		struct shca_delayed *packet = take_due(line, time, next);

		if (!packet)
			return false;
		release(line, packet);
	}
	return true;
}

static u32 turn(struct shca_task *task, u32 events)
{
	struct shca_delay_line *line = container_of(task, struct shca_delay_line, task);
	u64 next;

	if (release_due(line, ktime_get_ns(), &next))
		return DUE;
	if (next)
		hrtimer_start(&line->timer, ns_to_ktime(next), HRTIMER_MODE_ABS_SOFT);
	return 0;
}

static enum hrtimer_restart timer_fired(struct hrtimer *timer)
{
	shca_task_post(&container_of(timer, struct shca_delay_line, timer)->task, DUE);
	return HRTIMER_NORESTART;
}

void shca_delay_line_init(struct shca_delay_line *line, struct shca_port *port)
{
	*line = (struct shca_delay_line){ .port = port };
	shca_task_init(&line->task, turn);
	shca_path_init(&line->path, NULL);
	hrtimer_setup(&line->timer, timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	spin_lock_init(&line->lock);
	INIT_LIST_HEAD(&line->packets);
}

void shca_delay_line_destroy(struct shca_delay_line *line)
{
	bool more;
	u64 next;

	shca_task_pause(&line->task);
	hrtimer_cancel(&line->timer);

	do {
		local_bh_disable();
		rcu_read_lock();
		more = release_due(line, U64_MAX, &next);
		rcu_read_unlock();
		local_bh_enable();
	} while (more);
	shca_path_reset(line->port, &line->path);
}
