// SPDX-License-Identifier: GPL-2.0
#include "compat.h"
#include "fabric/tap.h"
#include "fabric/training.h"
#include "fabric/trap.h"

#define MAX_QUEUED		512
#define MAX_QUEUE_COST		SZ_4M
#define BURSTS_PER_TURN		16

#define RESTART_DELAY_NS	(50 * NSEC_PER_MSEC)

DEFINE_SPINLOCK(shca_fabric_lock);

static bool is_management(const struct shca_burst *burst)
{
	return burst->origin->route.vl == SHCA_MANAGEMENT_VL;
}

/* Data cannot crowd management out. */
static bool admit(struct shca_node *node, struct shca_held *held)
{
	bool management = is_management(&held->burst), room;

	spin_lock(&node->queue_lock);
	room = node->queued[management] < MAX_QUEUED &&
	       (management || node->queue_cost < MAX_QUEUE_COST);
	if (room) {
		list_add_tail(&held->node, &node->queue);
		node->queued[management]++;
		node->queue_cost += held->cost;
	}
	spin_unlock(&node->queue_lock);
	return room;
}

int shca_node_enqueue(struct shca_ibport *in, struct shca_burst *burst)
{
	struct shca_held *held = shca_burst_hold(burst);

	if (held) {
		held->origin.local = false;
		held->port_num = in->num;
		if (admit(in->node, held)) {
			shca_task_post(&in->node->task, SHCA_NODE_QUEUE);
			return 0;
		}
		shca_held_free(held);
	}

	/* A sender up the stack offers it again. */
	if (!burst->origin->local)
		shca_ibport_count(in, is_management(burst) ? SHCA_VL15_DROPPED : SHCA_RCV_ERRORS,
				  burst->packets);
	return -ENOBUFS;
}

static struct shca_held *dequeue(struct shca_node *node)
{
	struct shca_held *held;

	spin_lock(&node->queue_lock);
	held = list_first_entry_or_null(&node->queue, struct shca_held, node);
	if (held) {
		list_del(&held->node);
		node->queued[is_management(&held->burst)]--;
		node->queue_cost -= held->cost;
	}
	spin_unlock(&node->queue_lock);
	return held;
}

/* True if there may be more. */
static bool serve_queue(struct shca_node *node)
{
	for (int i = 0; i < BURSTS_PER_TURN; i++) {
		struct shca_held *held = dequeue(node);

		if (!held)
			return false;
		node->ops->serve(&node->ports[held->port_num], held);
		shca_held_free(held);
	}
	return true;
}

static void restart_links(struct shca_node *node)
{
	spin_lock(&shca_fabric_lock);
	for (int num = 1; num <= node->num_ports; num++)
		if (node->ports[num].restart_due)
			shca_link_restart(&node->ports[num]);
	spin_unlock(&shca_fabric_lock);
}

static u32 turn(struct shca_task *task, u32 events)
{
	struct shca_node *node = container_of(task, struct shca_node, task);

	if (events & SHCA_NODE_RESTART)
		restart_links(node);
	if ((events & SHCA_NEWS) && node->ops->tell)
		node->ops->tell(node, events & SHCA_NEWS);
	if (events & SHCA_NODE_TRAP)
		shca_trap_send(node);
	return (events & SHCA_NODE_QUEUE) && serve_queue(node) ? SHCA_NODE_QUEUE : 0;
}

static enum hrtimer_restart restart_is_due(struct hrtimer *timer)
{
	shca_node_tell(container_of(timer, struct shca_node, restart_timer), SHCA_NODE_RESTART);
	return HRTIMER_NORESTART;
}

void shca_node_restart_soon(struct shca_node *node)
{
	hrtimer_start(&node->restart_timer, RESTART_DELAY_NS, HRTIMER_MODE_REL_SOFT);
}

int shca_node_init(struct shca_node *node, const char *name, const struct shca_node_ops *ops,
		   const struct shca_link_ops *link_ops, u8 num_ports)
{
	node->ports = kvcalloc(num_ports + 1, sizeof(*node->ports), GFP_KERNEL);
	if (!node->ports)
		return -ENOMEM;

	if (shca_port_init(&node->port, name, link_ops)) {
		kvfree(node->ports);
		return -ENOMEM;
	}

	node->port.kind = SHCA_INFINIBAND;
	node->ops = ops;
	node->num_ports = num_ports;
	node->supported = shca_abilities_up_to(SHCA_DEFAULT_LANES, SHCA_DEFAULT_SPEED);
	node->address.prefix = SHCA_DEFAULT_PREFIX;
	for (int num = 0; num <= num_ports; num++) {
		struct shca_ibport *port = &node->ports[num];

		port->node = node;
		port->num = num;
		port->state = num ? IB_PORT_DOWN : IB_PORT_ACTIVE;
		port->mtu = IB_MTU_4096;
		port->enabled = node->supported;
	}

	shca_task_init(&node->task, turn);
	spin_lock_init(&node->queue_lock);
	INIT_LIST_HEAD(&node->queue);
	hrtimer_setup(&node->restart_timer, restart_is_due, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	shca_trap_init(node);
	return 0;
}

void shca_node_stop(struct shca_node *node)
{
	shca_task_pause(&node->task);
	hrtimer_cancel(&node->restart_timer);
	hrtimer_cancel(&node->trap.timer);

	/* What these have delayed goes no further than the queue. */
	shca_inject_clear(&node->port);
	for (int num = 1; num <= node->num_ports; num++)
		shca_tap_destroy(&node->ports[num]);
	shca_watch_port_gone(&node->port);
	shca_held_free_all(&node->queue);
}

void shca_node_destroy(struct shca_node *node)
{
	shca_port_destroy(&node->port);
	kvfree(node->ports);
}
