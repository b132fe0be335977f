// SPDX-License-Identifier: GPL-2.0
#include <linux/bitfield.h>

#include "compat/compat.h"
#include "ib/node.h"
#include "ib/port/tap.h"
#include "ib/port/vl_queue.h"

#define RESTART_DELAY_NS	(50 * NSEC_PER_MSEC)

/* Until a subnet manager says otherwise, these are what OpenSM would say. */
#define LIFETIME		18
#define STALL_COUNT		7
#define ERROR_THRESHOLD		8

DEFINE_SPINLOCK(shca_fabric_lock);

static void restart_links(struct shca_endport *end)
{
	struct shca_ibport *port;

	spin_lock(&shca_fabric_lock);
	shca_for_each_port(port, end->at->node)
		if (port->end == end && port->link.restart_due)
			shca_link_restart(port);
	spin_unlock(&shca_fabric_lock);
}

static u32 turn(struct shca_task *task, u32 events)
{
	struct shca_endport *end = container_of(task, struct shca_endport, task);
	const struct shca_node_ops *ops = end->at->node->ops;

	if (events & SHCA_END_RESTART)
		restart_links(end);
	if ((events & SHCA_NEWS) && ops->tell)
		ops->tell(end, events & SHCA_NEWS);
	if (events & (SHCA_END_TRAP | SHCA_END_REPEAT))
		shca_traps_send(end, events & SHCA_END_REPEAT);
	return 0;
}

static enum hrtimer_restart restart_is_due(struct hrtimer *timer)
{
	shca_end_tell(container_of(timer, struct shca_endport, restart_timer), SHCA_END_RESTART);
	return HRTIMER_NORESTART;
}

void shca_ibport_restart_soon(struct shca_ibport *port)
{
	port->link.restart_due = true;
	hrtimer_start(&port->end->restart_timer, RESTART_DELAY_NS, HRTIMER_MODE_REL_SOFT);
}

static int init_end(struct shca_node *node, u8 index, const struct shca_link_ops *link_ops)
{
	struct shca_endport *end = &node->ends[index];
	static const struct shca_link_ops no_ops;

	if (shca_port_init(&end->port, node->name, link_ops ?: &no_ops))
		return -ENOMEM;

	end->at = &node->ports[shca_is_switch(node) ? 0 : index + 1];
	if (link_ops && shca_vl_senders_create(end)) {
		shca_port_destroy(&end->port);
		return -ENOMEM;
	}

	end->port.kind = SHCA_INFINIBAND;
	end->port.index = index;
	end->address.prefix = SHCA_DEFAULT_PREFIX;
	shca_throttles_init(&end->throttles);
	shca_task_init(&end->task, turn);
	shca_traps_init(end);
	hrtimer_setup(&end->restart_timer, restart_is_due, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	return 0;
}

static void init_port(struct shca_node *node, u8 num, u64 *lanes_by_level)
{
	struct shca_ibport *port = &node->ports[num];

	port->node = node;
	port->end = &node->ends[shca_is_switch(node) || !num ? 0 : num - 1];
	port->num = num;
	port->cable = SHCA_PERFECT_CABLE;
	port->share = 1;
	port->link.state = num ? IB_PORT_DOWN : IB_PORT_ACTIVE;
	port->config.mtu = IB_MTU_4096;
	port->link.enabled = node->supported;
	port->config.data_lanes = SHCA_DATA_LANES;
	port->config.lifetimes = FIELD_PREP(SHCA_STALL_COUNT, STALL_COUNT) | LIFETIME;
	port->errors.thresholds = FIELD_PREP(SHCA_HIGH, ERROR_THRESHOLD) | ERROR_THRESHOLD;
	port->config.pkeys[0] = IB_DEFAULT_PKEY_FULL;
	port->config.lanes_by_level = lanes_by_level;
	port->buffer.size = SHCA_VL_BUFFER;
	shca_egress_init(port);
}

static void free_node(struct shca_node *node)
{
	while (node->num_ends) {
		struct shca_endport *end = &node->ends[--node->num_ends];

		shca_vl_senders_destroy(end);
		shca_port_destroy(&end->port);
	}
	kvfree(node->ends);
	kvfree(node->ports);
}

int shca_node_init(struct shca_node *node, const char *name, const struct shca_node_ops *ops,
		   const struct shca_link_ops *link_ops, u8 num_ports)
{
	u32 ways_in = ops->kind == SHCA_NODE_SWITCH ? num_ports + 1 : 1;
	u8 num_ends = ops->kind == SHCA_NODE_SWITCH ? 1 : num_ports;
	u64 *tables;

	strscpy(node->own_name, name, sizeof(node->own_name));
	strscpy(node->own_description, name, sizeof(node->own_description));
	node->name = link_ops ? name : node->own_name;
	node->description = node->own_description;
	node->ops = ops;
	node->num_ports = num_ports;
	node->supported = shca_abilities_up_to(SHCA_DEFAULT_LANES, SHCA_DEFAULT_SPEED);
	node->lifetime = LIFETIME;

	/* The SL-to-VL tables follow the ports. */
	node->ports = kvcalloc(num_ports + 1, sizeof(*node->ports) + ways_in * sizeof(*tables),
			       SHCA_GFP_LARGE);
	node->ends = kvcalloc(num_ends, sizeof(*node->ends), SHCA_GFP_LARGE);
	while (node->ports && node->ends && node->num_ends < num_ends &&
	       !init_end(node, node->num_ends, link_ops))
		node->num_ends++;
	if (node->num_ends < num_ends) {
		free_node(node);
		return -ENOMEM;
	}

	tables = (u64 *)&node->ports[num_ports + 1];
	for (int num = 0; num <= num_ports; num++)
		init_port(node, num, tables + num * ways_in);
	return 0;
}

void shca_node_stop(struct shca_node *node)
{
	struct shca_endport *end;
	struct shca_ibport *port;

	shca_for_each_end(end, node)
		shca_task_pause(&end->task);
	for (int num = 0; num <= node->num_ports; num++)
		shca_task_pause(&node->ports[num].egress.task);

	/* What these have delayed goes no further than a queue. */
	shca_for_each_end(end, node)
		shca_diag_port_gone(&end->port);
	shca_for_each_port(port, node)
		shca_tap_destroy(port);

	shca_for_each_end(end, node) {
		hrtimer_cancel(&end->restart_timer);
		hrtimer_cancel(&end->traps.timer);
	}
}

void shca_node_destroy(struct shca_node *node)
{
	for (int num = 0; num <= node->num_ports; num++)
		shca_egress_destroy(&node->ports[num]);
	free_node(node);
}

void shca_plan_apply(const struct shca_plan *plan, struct shca_node *node)
{
	node->guid = plan->guid;
	node->system_guid = plan->system_guid;
	node->in_fabric = plan->in_fabric;
	if (plan->description)
		memcpy_and_pad(node->description, IB_DEVICE_NODE_DESC_MAX, plan->description,
			       strlen(plan->description), 0);
	if (plan->abilities.widths)
		shca_node_set_abilities(node, plan->abilities);

	for (int i = 0; i < node->num_ends; i++) {
		struct shca_endport *end = &node->ends[i];
		u64 guid = 0;

		if (plan->port_guids)
			memcpy(&guid, plan->port_guids + i * sizeof(guid), sizeof(guid));
		if (plan->lids)
			memcpy(&end->address.lid, plan->lids + i * sizeof(u16), sizeof(u16));
		end->address.guids[0] = cpu_to_be64(guid);
	}
}
