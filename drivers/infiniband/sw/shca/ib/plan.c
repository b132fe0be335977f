// SPDX-License-Identifier: GPL-2.0
#include "ib/plan.h"
#include "ib/port/training.h"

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
			memcpy(&end->port.lid, plan->lids + i * sizeof(u16), sizeof(u16));
		end->address.guids[0] = cpu_to_be64(guid);
	}
}
