// SPDX-License-Identifier: GPL-2.0
#include <linux/bitfield.h>

#include "compat/compat.h"
#include "ib/node.h"
#include "ib/port/tap.h"
#include "ib/port/vl_queue.h"

#define RESTART_DELAY_NS	(50 * NSEC_PER_MSEC)

/*
 * The defaults of LifeTimeValue and HOQLife, of VLStallCount, and of LocalPhyErrors and
 * OverrunErrors. They are the values that OpenSM sets.
 */
#define LIFETIME		18
#define STALL_COUNT		7
#define ERROR_THRESHOLD		8

DEFINE_SPINLOCK(shca_fabric_lock);

static void shca_node_restart_links(struct shca_end_port *end)
{
	struct shca_phys_port *port;

	spin_lock(&shca_fabric_lock);
	shca_for_each_port(port, end->phys->node)
		if (port->end == end && port->link.restart_due)
			shca_link_restart(port);
	spin_unlock(&shca_fabric_lock);
}

static u32 shca_end_port_run(struct shca_task *task, u32 events)
{
	struct shca_end_port *end = container_of(task, struct shca_end_port, task);
	const struct shca_node_ops *ops = end->phys->node->ops;

	if (events & SHCA_END_RESTART)
		shca_node_restart_links(end);
	if ((events & SHCA_END_ASYNC_EVENTS) && ops->notify)
		ops->notify(end, events & SHCA_END_ASYNC_EVENTS);
	if (events & (SHCA_END_TRAP | SHCA_END_REPEAT))
		shca_traps_send(end, events & SHCA_END_REPEAT);
	return 0;
}

static enum hrtimer_restart shca_node_restart_timer(struct hrtimer *timer)
{
	shca_end_post(container_of(timer, struct shca_end_port, restart_timer), SHCA_END_RESTART);
	return HRTIMER_NORESTART;
}

void shca_phys_port_restart_soon(struct shca_phys_port *port)
{
	port->link.restart_due = true;
	hrtimer_start(&port->end->restart_timer, RESTART_DELAY_NS, HRTIMER_MODE_REL_SOFT);
}

static int shca_node_init_end(struct shca_node *node, u8 index,
			      const struct shca_link_ops *link_ops)
{
	struct shca_end_port *end = &node->ends[index];
	static const struct shca_link_ops no_ops;

	if (shca_port_init(&end->port, node->name, link_ops ?: &no_ops))
		return -ENOMEM;

	end->phys = &node->ports[shca_is_switch(node) ? 0 : index + 1];
	if (link_ops && shca_vl_senders_create(end)) {
		shca_port_destroy(&end->port);
		return -ENOMEM;
	}

	end->port.kind = SHCA_INFINIBAND;
	end->port.index = index;
	end->address.prefix = SHCA_DEFAULT_PREFIX;
	shca_throttles_init(&end->throttles);
	shca_task_init(&end->task, shca_end_port_run);
	shca_traps_init(end);
	hrtimer_setup(&end->restart_timer, shca_node_restart_timer, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_SOFT);
	return 0;
}

static void shca_node_init_port(struct shca_node *node, u8 num, u64 *sl2vl)
{
	struct shca_phys_port *port = &node->ports[num];

	port->node = node;
	port->end = &node->ends[shca_is_switch(node) || !num ? 0 : num - 1];
	port->num = num;
	port->cable = SHCA_PERFECT_CABLE;
	port->share = 1;
	port->link.state = num ? IB_PORT_DOWN : IB_PORT_ACTIVE;
	port->config.mtu = IB_MTU_4096;
	port->link.enabled = node->supported;
	port->config.data_vls = SHCA_DATA_VLS;
	port->config.stall_hoq = FIELD_PREP(SHCA_STALL_COUNT, STALL_COUNT) | LIFETIME;
	port->errors.thresholds = FIELD_PREP(SHCA_HIGH, ERROR_THRESHOLD) | ERROR_THRESHOLD;
	port->config.pkeys[0] = IB_DEFAULT_PKEY_FULL;
	port->config.sl2vl = sl2vl;
	port->buffer.size = SHCA_VL_BUFFER;
	shca_egress_init(port);
}

static void shca_node_free(struct shca_node *node)
{
	while (node->num_ends) {
		struct shca_end_port *end = &node->ends[--node->num_ends];

		shca_vl_senders_destroy(end);
		shca_port_destroy(&end->port);
	}
	kvfree(node->ends);
	kvfree(node->ports);
}

int shca_node_init(struct shca_node *node, const char *name, const struct shca_node_ops *ops,
		   const struct shca_link_ops *link_ops, u8 num_ports)
{
	u32 in_ports = ops->kind == SHCA_NODE_SWITCH ? num_ports + 1 : 1;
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

	/* The SL2VL tables follow the ports in the same allocation. */
	node->ports = kvcalloc(num_ports + 1, sizeof(*node->ports) + in_ports * sizeof(*tables),
			       SHCA_GFP_LARGE);
	node->ends = kvcalloc(num_ends, sizeof(*node->ends), SHCA_GFP_LARGE);
	while (node->ports && node->ends && node->num_ends < num_ends &&
	       !shca_node_init_end(node, node->num_ends, link_ops))
		node->num_ends++;
	if (node->num_ends < num_ends) {
		shca_node_free(node);
		return -ENOMEM;
	}

	tables = (u64 *)&node->ports[num_ports + 1];
	for (int num = 0; num <= num_ports; num++)
		shca_node_init_port(node, num, tables + num * in_ports);
	return 0;
}

void shca_node_stop(struct shca_node *node)
{
	struct shca_end_port *end;
	struct shca_phys_port *port;

	shca_for_each_end(end, node)
		shca_task_pause(&end->task);
	for (int num = 0; num <= node->num_ports; num++)
		shca_task_pause(&node->ports[num].egress.task);

	/*
	 * Removing a port's faults releases the packets that they delayed. The egress tasks are
	 * paused, so those packets get no further than an egress queue.
	 */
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
	shca_node_free(node);
}

void shca_node_apply_spec(const struct shca_node_spec *spec, struct shca_node *node)
{
	node->guid = spec->guid;
	node->system_guid = spec->system_guid;
	node->in_fabric = spec->in_fabric;
	if (spec->description)
		memcpy_and_pad(node->description, IB_DEVICE_NODE_DESC_MAX, spec->description,
			       strlen(spec->description), 0);
	if (spec->abilities.widths)
		shca_node_set_abilities(node, spec->abilities);

	for (int i = 0; i < node->num_ends; i++) {
		struct shca_end_port *end = &node->ends[i];
		u64 guid = 0;

		if (spec->port_guids)
			memcpy(&guid, spec->port_guids + i * sizeof(guid), sizeof(guid));
		if (spec->lids)
			memcpy(&end->address.lid, spec->lids + i * sizeof(u16), sizeof(u16));
		end->address.guids[0] = cpu_to_be64(guid);
	}
}
