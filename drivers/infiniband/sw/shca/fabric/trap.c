// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>

#include "compat.h"
#include "fabric/forward.h"
#include "fabric/port_info.h"
#include "fabric/trap.h"

#define REPEAT_NS	NSEC_PER_SEC

static enum hrtimer_restart repeat(struct hrtimer *timer)
{
	shca_node_tell(container_of(timer, struct shca_node, trap.timer), SHCA_NODE_TRAP);
	return HRTIMER_NORESTART;
}

void shca_trap_init(struct shca_node *node)
{
	hrtimer_setup(&node->trap.timer, repeat, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	node->trap.tid = cpu_to_be64(get_random_u32());
}

/* Each kind of node has one kind of trap, so a new one says all that the last did. */
void shca_trap_raise(struct shca_node *node, __be16 number, u8 changes)
{
	if (!node->address.sm_lid)
		return;

	node->trap.number = number;
	node->trap.changes |= changes;
	be64_add_cpu(&node->trap.tid, 1);
	shca_node_tell(node, SHCA_NODE_TRAP);
}

/* A manager's kernel may put a number of its own in the high half. */
void shca_trap_repress(struct shca_node *node, __be64 tid)
{
	if (lower_32_bits(be64_to_cpu(tid ^ node->trap.tid)))
		return;

	node->trap.number = 0;
	node->trap.changes = 0;
}

static void describe(const struct shca_node *node, struct ib_mad_notice_attr *notice)
{
	notice->trap_num = node->trap.number;
	notice->prod_type_lsb = node->is_switch ? IB_NOTICE_PROD_SWITCH : IB_NOTICE_PROD_CA;
	notice->issuer_lid = cpu_to_be16(node->address.lid);

	if (node->trap.number == SHCA_TRAP_LINK_CHANGE) {
		notice->generic_type = IB_NOTICE_TYPE_URGENT;
		memcpy(notice->details.raw_data.details, &notice->issuer_lid, sizeof(__be16));
	} else {
		notice->generic_type = IB_NOTICE_TYPE_INFO;
		notice->details.ntc_144.lid = notice->issuer_lid;
		notice->details.ntc_144.new_cap_mask = cpu_to_be32(shca_capabilities(node));
		notice->details.ntc_144.local_changes = !!node->trap.changes;
		notice->details.ntc_144.change_flags = node->trap.changes;
	}
}

void shca_trap_send(struct shca_node *node)
{
	struct ib_smp smp = {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.class_version = SHCA_SMP_VERSION,
		.method = IB_MGMT_METHOD_TRAP,
		.attr_id = IB_SMP_ATTR_NOTICE,
	};
	struct shca_own_mad mad;
	bool due;

	spin_lock(&shca_fabric_lock);
	due = node->trap.number && node->address.sm_lid;
	smp.tid = node->trap.tid;
	describe(node, (struct ib_mad_notice_attr *)smp.data);
	shca_smp_init(&mad, &smp, node->address.lid, node->address.sm_lid);
	spin_unlock(&shca_fabric_lock);

	if (due) {
		node->ops->send(node, &mad.burst);
		hrtimer_start(&node->trap.timer, REPEAT_NS, HRTIMER_MODE_REL_SOFT);
	}
}
