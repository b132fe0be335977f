// SPDX-License-Identifier: GPL-2.0
/*
 * The SL2VL and VL arbitration attributes, which say which VL a packet takes, and which VL sends
 * next.
 */
#include <linux/bitfield.h>

#include "ib/mgmt/agents.h"
#include "ib/node.h"
#include "ib/port/vl_queue.h"

static void shca_sl2vl_set_switch(struct shca_node *node, u32 modifier, u64 table)
{
	struct shca_phys_port *out;

	shca_for_each_port(out, node) {
		if (!(modifier & SHCA_ALL_OUT_PORTS) &&
		    out->num != FIELD_GET(SHCA_OUT_PORT, modifier))
			continue;
		for (int in = 0; in <= node->num_ports; in++)
			if ((modifier & SHCA_ALL_IN_PORTS) ||
			    in == FIELD_GET(SHCA_IN_PORT, modifier))
				WRITE_ONCE(out->config.sl2vl[in], table);
	}
}

/* Wakes the QPs that wait for room in a VL, since their SL may now map to another. */
static void shca_sl2vl_set_end_port(struct shca_end_port *end, u64 *table, u64 vls)
{
	WRITE_ONCE(*table, vls);
	for (int vl = 0; end->senders && vl < SHCA_NUM_VLS; vl++)
		shca_fair_queue_wake_all(&end->senders[vl].queue);
}

u16 shca_sl2vl_table(struct shca_phys_port *in, struct ib_smp *smp)
{
	struct shca_node *node = in->node;
	u32 modifier = shca_is_switch(node) ? be32_to_cpu(smp->attr_mod) : in->end->phys->num;
	u8 in_port = FIELD_GET(SHCA_IN_PORT, modifier);
	u8 out_port = FIELD_GET(SHCA_OUT_PORT, modifier);
	u64 *table;
	__be64 data;

	if (in_port > node->num_ports || out_port > node->num_ports)
		return SHCA_MAD_INVALID;

	table = &node->ports[modifier & SHCA_ALL_OUT_PORTS ? 1 : out_port].config.sl2vl[in_port];
	memcpy(&data, smp->data, sizeof(data));
	if (smp->method == IB_MGMT_METHOD_SET && shca_is_switch(node))
		shca_sl2vl_set_switch(node, modifier, be64_to_cpu(data));
	else if (smp->method == IB_MGMT_METHOD_SET)
		shca_sl2vl_set_end_port(in->end, table, be64_to_cpu(data));

	data = cpu_to_be64(*table);
	memcpy_and_pad(smp->data, sizeof(smp->data), &data, sizeof(data), 0);
	return 0;
}

u16 shca_vl_arb_table(struct shca_phys_port *in, struct ib_smp *smp)
{
	u32 modifier = be32_to_cpu(smp->attr_mod), block = upper_16_bits(modifier);
	u16 num = shca_is_switch(in->node) ? lower_16_bits(modifier) : in->end->phys->num;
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
	shca_egress_post(egress, SHCA_EGRESS_WORK);
	return 0;
}
