// SPDX-License-Identifier: GPL-2.0
/* The attributes that only a switch has: SwitchInfo, the LFT and the MFT. */
#include <linux/bitfield.h>

#include "ib/mgmt/agents.h"
#include "ib/node.h"
#include "ib/topo/switch.h"

static void shca_switch_set_lifetime(struct shca_node *node, u8 code)
{
	struct shca_phys_port *port;

	if (code == node->lifetime)
		return;

	WRITE_ONCE(node->lifetime, code);
	shca_for_each_port(port, node)
		shca_egress_post(&port->egress, SHCA_EGRESS_WORK);
}

static u16 shca_switch_info(struct shca_switch *sw, struct ib_smp *smp, bool set)
{
	struct shca_switch_info info;
	u16 status = 0;

	memcpy(&info, smp->data, sizeof(info));
	if (set && be16_to_cpu(info.lft_top) >= SHCA_FIRST_MLID) {
		status = SHCA_MAD_INVALID;
	} else if (set) {
		WRITE_ONCE(sw->info.lft_top, info.lft_top);
		WRITE_ONCE(sw->info.multicast_primary_port, info.multicast_primary_port);
		WRITE_ONCE(sw->info.multicast_other_port, info.multicast_other_port);
		sw->info.default_port = info.default_port;
		shca_switch_set_lifetime(&sw->node, FIELD_GET(SHCA_SWITCH_LIFETIME, info.life));

		/* Writing a one clears PortStateChange. */
		if (info.life & SHCA_PORT_STATE_CHANGE)
			sw->node.link_changed = false;
	}

	info = sw->info;
	info.life = FIELD_PREP(SHCA_SWITCH_LIFETIME, sw->node.lifetime) | SHCA_OPTIMIZED_SL2VL |
		    (sw->node.link_changed ? SHCA_PORT_STATE_CHANGE : 0);
	memcpy_and_pad(smp->data, sizeof(smp->data), &info, sizeof(info), 0);
	return status;
}

/*
 * Gets or sets a block of the LinearForwardingTable. A port number that the switch does not have
 * means no route.
 */
static u16 shca_switch_lft(struct shca_switch *sw, struct ib_smp *smp, bool set)
{
	u32 block = be32_to_cpu(smp->attr_mod);
	u8 *ports;

	if (block >= SHCA_FIRST_MLID / SHCA_LIDS_PER_BLOCK)
		return SHCA_MAD_INVALID;

	ports = sw->lft + block * SHCA_LIDS_PER_BLOCK;
	for (int i = 0; set && i < SHCA_LIDS_PER_BLOCK; i++)
		WRITE_ONCE(ports[i], smp->data[i]);
	memcpy(smp->data, ports, SHCA_LIDS_PER_BLOCK);
	return 0;
}

/* Gets or sets a block of the MulticastForwardingTable. */
static u16 shca_switch_mft(struct shca_switch *sw, struct ib_smp *smp, bool set)
{
	u32 first = be32_get_bits(smp->attr_mod, SHCA_MFT_BLOCK) * SHCA_MLIDS_PER_BLOCK;
	u32 position = be32_get_bits(smp->attr_mod, SHCA_MFT_POSITION);
	__be16 sets[SHCA_MLIDS_PER_BLOCK];

	if (first >= SHCA_NUM_MLIDS || position >= sw->positions)
		return SHCA_MAD_INVALID;

	memcpy(sets, smp->data, sizeof(sets));
	for (int i = 0; i < SHCA_MLIDS_PER_BLOCK; i++) {
		u16 *ports = &sw->mft[(first + i) * sw->positions + position];

		if (set)
			WRITE_ONCE(*ports, be16_to_cpu(sets[i]));
		sets[i] = cpu_to_be16(*ports);
	}
	memcpy(smp->data, sets, sizeof(sets));
	return 0;
}

u16 shca_switch_attribute(struct shca_node *node, struct ib_smp *smp)
{
	bool set = smp->method == IB_MGMT_METHOD_SET;

	switch (smp->attr_id) {
	case IB_SMP_ATTR_SWITCH_INFO:
		return shca_switch_info(to_switch(node), smp, set);
	case IB_SMP_ATTR_LINEAR_FORWARD_TABLE:
		return shca_switch_lft(to_switch(node), smp, set);
	case IB_SMP_ATTR_MCAST_FORWARD_TABLE:
		return shca_switch_mft(to_switch(node), smp, set);
	default:
		return SHCA_MAD_UNSUPPORTED;
	}
}
