// SPDX-License-Identifier: GPL-2.0
/* The subnet management agent. A Set that is refused changes nothing. */
#include "fabric/agents.h"
#include "fabric/port_info.h"
#include "fabric/trap.h"

/* Under these, a Get with the wrong M_Key sees none, or gets no answer. */
#define PROTECTION_HIDES	1
#define PROTECTION_REFUSES	2

static bool is_set(const struct ib_smp *smp)
{
	return smp->method == IB_MGMT_METHOD_SET;
}

static void *clear_data(struct ib_smp *smp)
{
	return memset(smp->data, 0, sizeof(smp->data));
}

static bool has_mkey(const struct shca_address *address, const struct ib_smp *smp)
{
	return !address->mkey || smp->mkey == address->mkey;
}

/* If the manager stays away for a whole lease after a violation, anyone may read the key. */
static bool mkey_allows(struct shca_address *address, const struct ib_smp *smp)
{
	u64 now = get_jiffies_64();

	if (address->lease_end && time_after_eq64(now, address->lease_end)) {
		address->mkey_protection = 0;
		address->lease_end = 0;
	}
	if (has_mkey(address, smp)) {
		address->lease_end = 0;
		return true;
	}
	if (smp->method == IB_MGMT_METHOD_GET && address->mkey_protection < PROTECTION_REFUSES)
		return true;

	if (address->mkey_violations < U16_MAX)
		address->mkey_violations++;
	if (address->lease_seconds && !address->lease_end)
		address->lease_end = now + (u64)address->lease_seconds * HZ;
	return false;
}

static u16 node_description(const struct shca_node *node, struct ib_smp *smp)
{
	if (is_set(smp))
		return SHCA_MAD_UNSUPPORTED;

	memcpy(smp->data, node->description, IB_DEVICE_NODE_DESC_MAX);
	return 0;
}

static u16 node_info(const struct shca_ibport *in, struct ib_smp *smp)
{
	const struct shca_node *node = in->node;

	if (is_set(smp))
		return SHCA_MAD_UNSUPPORTED;

	*(struct ib_node_info *)clear_data(smp) = (struct ib_node_info){
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = SHCA_SMP_VERSION,
		.node_type = node->is_switch ? RDMA_NODE_IB_SWITCH : RDMA_NODE_IB_CA,
		.num_ports = node->num_ports,
		.sys_guid = node->guid,
		.node_guid = node->guid,
		.port_guid = node->guid,
		.partition_cap = cpu_to_be16(SHCA_PKEY_TABLE_LEN),
		.local_port_num = in->num,
		.vendor_id = {
			SHCA_VENDOR_ID >> 16, SHCA_VENDOR_ID >> 8 & 0xff, SHCA_VENDOR_ID & 0xff
		},
	};
	return 0;
}

/* The first GUID is the port's own, and stays. */
static u16 guid_info(struct shca_node *node, struct ib_smp *smp)
{
	u32 block = be32_to_cpu(smp->attr_mod);
	__be64 given[SHCA_GUIDS_PER_BLOCK], *guids;

	if (block >= SHCA_GUID_TABLE_LEN / SHCA_GUIDS_PER_BLOCK)
		return SHCA_MAD_INVALID;

	guids = node->address.guids + block * SHCA_GUIDS_PER_BLOCK;
	memcpy(given, smp->data, sizeof(given));
	for (int i = !block; is_set(smp) && i < SHCA_GUIDS_PER_BLOCK; i++) {
		if (guids[i] != given[i])
			shca_node_tell(node, SHCA_NEWS_GIDS);
		WRITE_ONCE(guids[i], given[i]);
	}
	memcpy(smp->data, guids, sizeof(given));
	return 0;
}

/* One block has room for the table, and a switch has one only at port 0. */
static u16 pkey_table(struct shca_node *node, struct ib_smp *smp)
{
	u32 modifier = be32_to_cpu(smp->attr_mod);
	__be16 pkeys[SHCA_PKEYS_PER_BLOCK];

	if (node->is_switch ? modifier : lower_16_bits(modifier))
		return SHCA_MAD_INVALID;

	memcpy(pkeys, smp->data, sizeof(pkeys));
	for (int i = 0; i < SHCA_PKEY_TABLE_LEN; i++) {
		if (is_set(smp) && node->port.pkeys[i] != be16_to_cpu(pkeys[i])) {
			WRITE_ONCE(node->port.pkeys[i], be16_to_cpu(pkeys[i]));
			shca_node_tell(node, SHCA_NEWS_PKEYS);
		}
		pkeys[i] = cpu_to_be16(node->port.pkeys[i]);
	}
	memcpy(clear_data(smp), pkeys, SHCA_PKEY_TABLE_LEN * sizeof(*pkeys));
	return 0;
}

static u16 port_info(struct shca_ibport *in, struct ib_smp *smp)
{
	bool from_here = smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE && !smp->hop_cnt &&
			 smp->dr_slid == IB_LID_PERMISSIVE;
	u8 num = be32_to_cpu(smp->attr_mod) & U8_MAX;
	struct shca_node *node = in->node;
	bool hidden, ok = true;
	struct shca_ibport *port;

	if (num > node->num_ports)
		return SHCA_MAD_INVALID;

	port = num ? &node->ports[num] : shca_end_port(node);
	hidden = !has_mkey(&node->address, smp) &&
		 node->address.mkey_protection >= PROTECTION_HIDES;
	if (is_set(smp))
		ok = shca_port_info_set(port, smp->data, port == in && !from_here);

	shca_port_info_get(port, in->num, clear_data(smp));
	if (hidden)
		memset(smp->data + offsetof(struct ib_port_info, mkey), 0, sizeof(__be64));
	return ok ? 0 : SHCA_MAD_INVALID;
}

static u16 attribute(struct shca_ibport *in, struct ib_smp *smp)
{
	struct shca_node *node = in->node;

	switch (smp->attr_id) {
	case IB_SMP_ATTR_NODE_DESC:
		return node_description(node, smp);
	case IB_SMP_ATTR_NODE_INFO:
		return node_info(in, smp);
	case IB_SMP_ATTR_GUID_INFO:
		return guid_info(node, smp);
	case IB_SMP_ATTR_PKEY_TABLE:
		return pkey_table(node, smp);
	case IB_SMP_ATTR_PORT_INFO:
		return port_info(in, smp);
	default:
		return node->ops->attribute ? node->ops->attribute(node, smp) :
					      SHCA_MAD_UNSUPPORTED;
	}
}

static int serve(struct shca_ibport *in, struct ib_smp *smp) __must_hold(&shca_fabric_lock)
{
	if (!mkey_allows(&in->node->address, smp))
		return SHCA_MAD_CONSUMED;

	if (smp->method == IB_MGMT_METHOD_TRAP_REPRESS) {
		shca_trap_repress(in->node, smp->tid);
		return SHCA_MAD_CONSUMED;
	}
	if (smp->base_version != IB_MGMT_BASE_VERSION || smp->class_version != SHCA_SMP_VERSION)
		return shca_answer_mad(smp, IB_MGMT_MAD_STATUS_BAD_VERSION);
	if (smp->attr_id == IB_SMP_ATTR_SM_INFO && !in->node->is_switch)
		return SHCA_MAD_PASSED;
	return shca_answer_mad(smp, attribute(in, smp));
}

int shca_sma(struct shca_ibport *in, struct ib_smp *smp)
{
	int result;

	if (!shca_is_get_or_set(smp->method) && smp->method != IB_MGMT_METHOD_TRAP_REPRESS)
		return SHCA_MAD_PASSED;

	spin_lock_bh(&shca_fabric_lock);
	result = serve(in, smp);
	spin_unlock_bh(&shca_fabric_lock);
	return result;
}
