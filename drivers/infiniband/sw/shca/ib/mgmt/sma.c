// SPDX-License-Identifier: GPL-2.0
/* The subnet management agent. A Set that is refused changes nothing. */
#include "ib/mgmt/agents.h"
#include "ib/mgmt/port_info.h"
#include "ib/node.h"
#include "ib/topo/switch.h"

static bool shca_sma_is_set(const struct ib_smp *smp)
{
	return smp->method == IB_MGMT_METHOD_SET;
}

static void *shca_sma_clear_data(struct ib_smp *smp)
{
	return memset(smp->data, 0, sizeof(smp->data));
}

static u16 shca_sma_node_description(const struct shca_node *node, struct ib_smp *smp)
{
	if (shca_sma_is_set(smp))
		return SHCA_MAD_UNSUPPORTED;

	memcpy(smp->data, node->description, IB_DEVICE_NODE_DESC_MAX);
	return 0;
}

static u16 shca_sma_node_info(const struct shca_phys_port *in, struct ib_smp *smp)
{
	const struct shca_node *node = in->node;

	if (shca_sma_is_set(smp))
		return SHCA_MAD_UNSUPPORTED;

	*(struct ib_node_info *)shca_sma_clear_data(smp) = (struct ib_node_info){
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = SHCA_SMP_VERSION,
		.node_type = shca_node_type(node),
		.num_ports = node->num_ports,
		.sys_guid = node->system_guid,
		.node_guid = node->guid,
		.port_guid = in->end->address.guids[0],
		.partition_cap = cpu_to_be16(SHCA_PKEY_TABLE_LEN),
		.local_port_num = in->num,
		.vendor_id = {
			SHCA_VENDOR_ID >> 16, SHCA_VENDOR_ID >> 8 & 0xff, SHCA_VENDOR_ID & 0xff
		},
	};
	return 0;
}

/* Gets or sets a block of GUIDInfo. The first GUID is the port's own, and cannot be set. */
static u16 shca_sma_guid_info(struct shca_end_port *end, struct ib_smp *smp)
{
	u32 block = be32_to_cpu(smp->attr_mod);
	__be64 given[SHCA_GUIDS_PER_BLOCK], *guids;

	if (block >= SHCA_GUID_TABLE_LEN / SHCA_GUIDS_PER_BLOCK)
		return SHCA_MAD_INVALID;

	guids = end->address.guids + block * SHCA_GUIDS_PER_BLOCK;
	memcpy(given, smp->data, sizeof(given));
	for (int i = !block; shca_sma_is_set(smp) && i < SHCA_GUIDS_PER_BLOCK; i++) {
		if (guids[i] != given[i])
			shca_end_post(end, SHCA_END_GID_CHANGE);
		WRITE_ONCE(guids[i], given[i]);
	}
	memcpy(smp->data, guids, sizeof(given));
	return 0;
}

/* Gets or sets a P_KeyTable, which fits in one block. A switch has a table for each port. */
static u16 shca_sma_pkey_table(struct shca_phys_port *in, struct ib_smp *smp)
{
	u32 modifier = be32_to_cpu(smp->attr_mod);
	u16 num = shca_is_switch(in->node) ? upper_16_bits(modifier) : 0;
	__be16 pkeys[SHCA_PKEYS_PER_BLOCK];
	u16 *table;

	if (lower_16_bits(modifier) || num > in->node->num_ports)
		return SHCA_MAD_INVALID;

	table = num ? in->node->ports[num].config.pkeys : in->end->port.pkeys;
	memcpy(pkeys, smp->data, sizeof(pkeys));
	for (int i = 0; i < SHCA_PKEY_TABLE_LEN; i++) {
		if (shca_sma_is_set(smp) && table[i] != be16_to_cpu(pkeys[i])) {
			WRITE_ONCE(table[i], be16_to_cpu(pkeys[i]));
			shca_end_post(in->end, SHCA_END_PKEY_CHANGE);
		}
		pkeys[i] = cpu_to_be16(table[i]);
	}
	memcpy(shca_sma_clear_data(smp), pkeys, SHCA_PKEY_TABLE_LEN * sizeof(*pkeys));
	return 0;
}

/* Returns the port that the attribute modifier names, or NULL. */
static struct shca_phys_port *shca_sma_named_port(struct shca_phys_port *in,
						  const struct ib_smp *smp)
{
	u8 num = be32_to_cpu(smp->attr_mod) & U8_MAX;

	if (num > in->node->num_ports)
		return NULL;
	return num ? &in->node->ports[num] : in->end->phys;
}

/*
 * Gets or sets PortInfo. The M_Key is checked again for the port that the attribute modifier names,
 * since each port of an adapter or router has its own M_Key.
 */
static u16 shca_sma_port_info(struct shca_phys_port *in, struct ib_smp *smp)
{
	bool from_here = smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE && !smp->hop_cnt &&
			 smp->dr_slid == IB_LID_PERMISSIVE;
	struct shca_phys_port *port = shca_sma_named_port(in, smp);
	bool has_key, hidden, ok = true;

	if (!port)
		return SHCA_MAD_INVALID;

	has_key = shca_key_fits(&port->end->mkey, smp->mkey);
	hidden = !has_key && port->end->mkey.protection >= SHCA_PROTECTION_HIDES;
	if (shca_sma_is_set(smp))
		ok = has_key && shca_port_info_set(port, smp->data, port == in && !from_here);

	shca_port_info_get(port, in->num, shca_sma_clear_data(smp));
	if (hidden)
		memset(smp->data + offsetof(struct ib_port_info, mkey), 0, sizeof(__be64));
	return ok ? 0 : SHCA_MAD_INVALID;
}

/* PortInfoExtended is read-only: the FEC mode comes with the cable. */
static u16 shca_sma_port_info_ext(struct shca_phys_port *in, struct ib_smp *smp)
{
	static const u8 modes[] = {
		[SHCA_FEC_FIRECODE] = 1, [SHCA_FEC_RS] = 2, [SHCA_FEC_RS544] = 4,
	};
	const struct shca_phys_port *port = shca_sma_named_port(in, smp);

	if (shca_sma_is_set(smp) || !port)
		return port ? SHCA_MAD_UNSUPPORTED : SHCA_MAD_INVALID;

	*(struct shca_port_info_ext *)shca_sma_clear_data(smp) = (struct shca_port_info_ext){
		cpu_to_be32(SHCA_EXT_CAP_FEC), cpu_to_be16(modes[port->cable.fec]),
	};
	return 0;
}

static u16 shca_sma_attribute(struct shca_phys_port *in, struct ib_smp *smp)
{
	struct shca_node *node = in->node;

	switch (smp->attr_id) {
	case IB_SMP_ATTR_NODE_DESC:
		return shca_sma_node_description(node, smp);
	case IB_SMP_ATTR_NODE_INFO:
		return shca_sma_node_info(in, smp);
	case IB_SMP_ATTR_GUID_INFO:
		return shca_sma_guid_info(in->end, smp);
	case IB_SMP_ATTR_PKEY_TABLE:
		return shca_sma_pkey_table(in, smp);
	case IB_SMP_ATTR_PORT_INFO:
		return shca_sma_port_info(in, smp);
	case SHCA_ATTR_PORT_INFO_EXT:
		return shca_sma_port_info_ext(in, smp);
	case IB_SMP_ATTR_SL_TO_VL_TABLE:
		return shca_sl2vl_table(in, smp);
	case IB_SMP_ATTR_VL_ARB_TABLE:
		return shca_vl_arb_table(in, smp);
	default:
		return shca_is_switch(node) ? shca_switch_attribute(node, smp) :
					      SHCA_MAD_UNSUPPORTED;
	}
}

static int shca_sma_serve(struct shca_phys_port *in, struct ib_smp *smp, u16 slid)
	__must_hold(&shca_fabric_lock)
{
	bool represses = smp->method == IB_MGMT_METHOD_TRAP_REPRESS;

	/*
	 * A bad M_Key raises trap 256, except in a TrapRepress: the TrapRepress for the new trap
	 * would have the same bad key, and raise yet another.
	 */
	if (!shca_key_allows(&in->end->mkey, smp->mkey, smp->method)) {
		if (!represses)
			shca_trap_bad_mkey(in->end, smp, slid);
		return SHCA_MAD_CONSUMED;
	}
	if (represses) {
		shca_trap_repress(in->end, smp->tid);
		return SHCA_MAD_CONSUMED;
	}
	if (smp->base_version != IB_MGMT_BASE_VERSION || smp->class_version != SHCA_SMP_VERSION)
		return shca_answer_mad(smp, IB_MGMT_MAD_STATUS_BAD_VERSION);
	if (smp->attr_id == IB_SMP_ATTR_SM_INFO && shca_is_device(in->node))
		return SHCA_MAD_PASSED;
	return shca_answer_mad(smp, shca_sma_attribute(in, smp));
}

int shca_sma(struct shca_phys_port *in, struct ib_smp *smp, u16 slid)
{
	int result;

	if (!shca_is_get_or_set(smp->method) && smp->method != IB_MGMT_METHOD_TRAP_REPRESS)
		return SHCA_MAD_PASSED;

	spin_lock_bh(&shca_fabric_lock);
	result = shca_sma_serve(in, smp, slid);
	spin_unlock_bh(&shca_fabric_lock);
	return result;
}
