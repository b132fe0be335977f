// SPDX-License-Identifier: GPL-2.0
/*
 * Unicast passes through at once. Multicast, and what is for port 0, waits for the switch's
 * task: so a loop in the tables can fill a queue, but never the stack.
 */
#include "fabric/forward.h"
#include "fabric/switch.h"

static u8 look_up(const struct shca_switch *sw, u16 dlid)
{
	if (dlid == SHCA_PERMISSIVE_LID || shca_node_has_lid(&sw->node, dlid))
		return 0;
	if (dlid >= SHCA_FIRST_MLID || dlid > be16_to_cpu(READ_ONCE(sw->info.linear_top)))
		return SHCA_NO_PORT;
	return READ_ONCE(sw->linear[dlid]) ?: SHCA_NO_PORT;
}

/* NULL if the tables have no way for it. */
static struct shca_ibport *route(struct shca_ibport *in, const struct shca_burst *burst)
{
	u8 num = look_up(to_switch(in->node), burst->origin->route.dlid);

	if (num <= in->node->num_ports && (num != in->num || !num))
		return &in->node->ports[num];

	shca_ibport_count(in, SHCA_RELAY_ERRORS, burst->packets);
	return NULL;
}

static struct shca_ibport *receive(struct shca_ibport *in, struct shca_burst *burst)
{
	struct shca_ibport *out;

	if (shca_lid_is_multicast(burst->origin->route.dlid))
		return ERR_PTR(shca_node_enqueue(in, burst));

	out = route(in, burst);
	return out && !out->num ? ERR_PTR(shca_node_enqueue(in, burst)) : out;
}

static int send(struct shca_node *node, struct shca_burst *burst)
{
	return shca_forward(receive(&node->ports[0], burst), burst);
}

static void send_copy(struct shca_ibport *in, u8 num, const struct shca_held *held)
{
	struct shca_view view;

	if (num && num != in->num && num <= in->node->num_ports)
		shca_forward(&in->node->ports[num], shca_held_view(held, &view));
}

static void flood(struct shca_ibport *in, const struct shca_held *held)
{
	const struct shca_switch *sw = to_switch(in->node);
	u32 group = held->origin.route.dlid - SHCA_FIRST_MLID;
	u8 primary = READ_ONCE(sw->info.multicast_primary_port);
	u8 other = READ_ONCE(sw->info.multicast_other_port);

	if (group >= SHCA_NUM_MLIDS) {
		send_copy(in, in->num == primary ? other : primary, held);
		return;
	}

	for (int position = 0; position < sw->positions; position++) {
		unsigned long ports = READ_ONCE(sw->multicast[group * sw->positions + position]);
		int bit;

		for_each_set_bit(bit, &ports, SHCA_PORTS_PER_POSITION)
			send_copy(in, position * SHCA_PORTS_PER_POSITION + bit, held);
	}
}

static void serve(struct shca_ibport *in, const struct shca_held *held)
{
	struct shca_ibport *out;
	struct shca_view view;

	if (shca_lid_is_multicast(held->origin.route.dlid)) {
		flood(in, held);
		return;
	}

	out = route(in, &held->burst);
	if (out && !out->num)
		shca_switch_manage(in, shca_held_view(held, &view));
	else
		shca_forward(out, shca_held_view(held, &view));
}

static const struct shca_node_ops switch_ops = {
	.receive = receive,
	.serve = serve,
	.send = send,
	.attribute = shca_switch_attribute,
};

static void free_switch(struct shca_switch *sw)
{
	kvfree(sw->multicast);
	kvfree(sw->linear);
	kfree(sw);
}

struct shca_switch *shca_switch_create(struct net *net, const char *name, u8 num_ports)
{
	struct shca_switch *sw = kzalloc(sizeof(*sw), GFP_KERNEL);

	if (!sw)
		return NULL;

	sw->positions = num_ports / SHCA_PORTS_PER_POSITION + 1;
	sw->linear = kvmalloc(SHCA_FIRST_MLID, GFP_KERNEL);
	sw->multicast = kvcalloc(SHCA_NUM_MLIDS * sw->positions, sizeof(u16), GFP_KERNEL);
	if (!sw->linear || !sw->multicast ||
	    shca_node_init(&sw->node, sw->name, &switch_ops, NULL, num_ports)) {
		free_switch(sw);
		return NULL;
	}

	strscpy(sw->name, name, sizeof(sw->name));
	memset(sw->linear, SHCA_NO_PORT, SHCA_FIRST_MLID);
	sw->info.linear_cap = cpu_to_be16(SHCA_FIRST_MLID);
	sw->info.multicast_cap = cpu_to_be16(SHCA_NUM_MLIDS);
	sw->node.description = sw->name;
	sw->node.is_switch = true;
	sw->node.net = net;
	return sw;
}

void shca_switch_destroy(struct shca_switch *sw)
{
	shca_node_stop(&sw->node);
	shca_node_destroy(&sw->node);
	free_switch(sw);
}
