// SPDX-License-Identifier: GPL-2.0
/* The attributes that say which lane a packet takes, and which lane sends next. */
#include <linux/bitfield.h>

#include "ib/mgmt/agents.h"
#include "ib/node.h"
#include "ib/port/vl_queue.h"

static void set_levels(struct shca_node *node, u32 modifier, u64 table)
{
	struct shca_ibport *out;

	shca_for_each_port(out, node) {
		if (!(modifier & SHCA_ALL_WAYS_OUT) &&
		    out->num != FIELD_GET(SHCA_WAY_OUT, modifier))
			continue;
		for (int in = 0; in <= node->num_ports; in++)
			if ((modifier & SHCA_ALL_WAYS_IN) || in == FIELD_GET(SHCA_WAY_IN, modifier))
				WRITE_ONCE(out->config.lanes_by_level[in], table);
	}
}

/* Whoever waits for room in one lane may belong in another now. */
static void set_own_levels(struct shca_endport *end, u64 *table, u64 lanes)
{
	WRITE_ONCE(*table, lanes);
	for (int lane = 0; end->senders && lane < SHCA_NUM_LANES; lane++)
		shca_fair_queue_wake_all(&end->senders[lane].queue);
}

u16 shca_level_table(struct shca_ibport *in, struct ib_smp *smp)
{
	struct shca_node *node = in->node;
	u32 modifier = shca_is_switch(node) ? be32_to_cpu(smp->attr_mod) : in->end->at->num;
	u8 way_in = FIELD_GET(SHCA_WAY_IN, modifier), way_out = FIELD_GET(SHCA_WAY_OUT, modifier);
	u64 *table;
	__be64 data;

	if (way_in > node->num_ports || way_out > node->num_ports)
		return SHCA_MAD_INVALID;

	table = &node->ports[modifier & SHCA_ALL_WAYS_OUT ? 1 : way_out].config.lanes_by_level[way_in];
	memcpy(&data, smp->data, sizeof(data));
	if (smp->method == IB_MGMT_METHOD_SET && shca_is_switch(node))
		set_levels(node, modifier, be64_to_cpu(data));
	else if (smp->method == IB_MGMT_METHOD_SET)
		set_own_levels(in->end, table, be64_to_cpu(data));

	data = cpu_to_be64(*table);
	memcpy_and_pad(smp->data, sizeof(smp->data), &data, sizeof(data), 0);
	return 0;
}

u16 shca_arbitration_table(struct shca_ibport *in, struct ib_smp *smp)
{
	u32 modifier = be32_to_cpu(smp->attr_mod), block = upper_16_bits(modifier);
	u16 num = shca_is_switch(in->node) ? lower_16_bits(modifier) : in->end->at->num;
	enum shca_priority priority = block == SHCA_HIGH_TABLE_BLOCK;
	struct shca_egress *egress;

	if (!num || num > in->node->num_ports ||
	    (block != SHCA_LOW_TABLE_BLOCK && block != SHCA_HIGH_TABLE_BLOCK))
		return SHCA_MAD_INVALID;

	egress = &in->node->ports[num].egress;
	spin_lock(&egress->lock);
	if (smp->method == IB_MGMT_METHOD_SET)
		shca_arbiter_set(&egress->arbiter, priority, (void *)smp->data);
	memcpy(smp->data, egress->arbiter.tables[priority].entries, sizeof(smp->data));
	spin_unlock(&egress->lock);
	shca_egress_tell(egress, SHCA_EGRESS_WORK);
	return 0;
}
