// SPDX-License-Identifier: GPL-2.0
/*
 * Unicast bursts pass straight through a switch if they can. Multicast copies always wait in their
 * egress queues, so a loop in the MFT can fill queues, but never the stack.
 */
#include "ib/mgmt/agents.h"
#include "ib/node.h"
#include "ib/topo/adaptive.h"
#include "ib/topo/switch.h"

#define NUM_PORT_BITS	(SHCA_NO_PORT + 1)

struct shca_phys_port *shca_switch_look_up(struct shca_node *node, u16 dlid)
{
	const struct shca_switch *sw = to_switch(node);
	u8 num;

	if (dlid == SHCA_PERMISSIVE_LID || shca_end_has_lid(node->ends, dlid))
		return node->ports;
	if (dlid >= SHCA_FIRST_MLID || dlid > be16_to_cpu(READ_ONCE(sw->info.lft_top)))
		return NULL;

	num = READ_ONCE(sw->lft[dlid]);
	return num && num <= node->num_ports ? &node->ports[num] : NULL;
}

/* Sets a bit in @members for each port that gets a copy, and returns the number of those ports. */
static u32 shca_switch_find_members(const struct shca_phys_port *in, u16 mlid,
				    unsigned long *members)
{
	const struct shca_switch *sw = to_switch(in->node);
	u8 primary = READ_ONCE(sw->info.multicast_primary_port);
	u8 other = READ_ONCE(sw->info.multicast_other_port);
	u32 group = mlid - SHCA_FIRST_MLID;

	if (group >= SHCA_NUM_MLIDS)
		__set_bit(in->num == primary ? other : primary, members);

	for (int position = 0; group < SHCA_NUM_MLIDS && position < sw->positions; position++) {
		unsigned long ports = READ_ONCE(sw->mft[group * sw->positions + position]);
		u32 first = position * SHCA_PORTS_PER_POSITION;

		members[BIT_WORD(first)] |= ports << first % BITS_PER_LONG;
	}

	__clear_bit(0, members);
	__clear_bit(in->num, members);
	return bitmap_weight(members, in->node->num_ports + 1);
}

/*
 * Replicates a multicast burst. The copies share one payload and divide its flow control credits,
 * but each takes at least SHCA_CREDITS_PER_PACKET for its own memory. Their switch lifetime counts
 * from the first switch that replicated the burst.
 */
static noinline int shca_switch_flood(struct shca_phys_port *in, struct shca_burst *burst)
{
	DECLARE_BITMAP(members, NUM_PORT_BITS) = {};
	u32 copies = shca_switch_find_members(in, burst->origin->route.dlid, members), num;
	struct shca_held *held = copies ? shca_burst_hold(burst) : NULL;
	struct shca_view view;
	u32 credits;

	if (!held)
		return copies ? -ENOBUFS : 0;

	credits = max_t(u32, shca_credits_for(burst) / copies, SHCA_CREDITS_PER_PACKET);
	held->origin.local = false;
	held->burst.flooded_at = burst->flooded_at ?: ktime_get_ns();
	for_each_set_bit(num, members, in->node->num_ports + 1)
		shca_forward_later(in, &in->node->ports[num], shca_held_view(held, &view), credits);
	shca_held_free(held);
	return 0;
}

static struct shca_phys_port *shca_switch_route(struct shca_phys_port *in, struct shca_burst *burst)
{
	struct shca_adaptive *adaptive = rcu_dereference(to_switch(in->node)->adaptive);
	u16 dlid = burst->origin->route.dlid;
	struct shca_phys_port *out;

	if (shca_lid_is_multicast(dlid))
		return ERR_PTR(shca_switch_flood(in, burst));

	out = shca_switch_look_up(in->node, dlid);
	if (!out || (out == in && in->num)) {
		shca_phys_port_count(in, SHCA_RELAY_ERRORS, burst->packets);
		return NULL;
	}
	return adaptive && out->num ? shca_adaptive_port(adaptive, in, out, burst) : out;
}

static int shca_switch_send(struct shca_end_port *end, struct shca_burst *burst)
{
	return shca_forward(end->phys, shca_switch_route(end->phys, burst), burst);
}

static void shca_switch_free(struct shca_switch *sw)
{
	kvfree(rcu_access_pointer(sw->adaptive));
	kvfree(sw->mft);
	kvfree(sw->lft);
	kfree(sw);
}

static void shca_switch_destroy(struct shca_node *node)
{
	shca_node_stop(node);
	shca_node_destroy(node);
	shca_switch_free(to_switch(node));
}

static const struct shca_node_ops switch_ops = {
	.kind = SHCA_NODE_SWITCH,
	.route = shca_switch_route,
	.serve = shca_port0_serve,
	.send = shca_switch_send,
	.destroy = shca_switch_destroy,
};

struct shca_node *shca_switch_create(const char *name, u8 num_ports)
{
	struct shca_switch *sw = kzalloc(sizeof(*sw), GFP_KERNEL);

	if (!sw)
		return NULL;

	sw->positions = num_ports / SHCA_PORTS_PER_POSITION + 1;
	sw->lft = kvmalloc(SHCA_FIRST_MLID, SHCA_GFP_LARGE);
	sw->mft = kvcalloc(SHCA_NUM_MLIDS * sw->positions, sizeof(u16), SHCA_GFP_LARGE);
	if (!sw->lft || !sw->mft ||
	    shca_node_init(&sw->node, name, &switch_ops, NULL, num_ports)) {
		shca_switch_free(sw);
		return NULL;
	}

	memset(sw->lft, SHCA_NO_PORT, SHCA_FIRST_MLID);
	sw->info.lft_cap = cpu_to_be16(SHCA_FIRST_MLID);
	sw->info.mft_cap = cpu_to_be16(SHCA_NUM_MLIDS);
	sw->info.enforcement_cap = cpu_to_be16(SHCA_PKEY_TABLE_LEN);
	sw->info.features = SHCA_ENFORCES_INBOUND | SHCA_ENFORCES_OUTBOUND;
	spin_lock_init(&sw->log_lock);
	return &sw->node;
}
