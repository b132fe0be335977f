/* SPDX-License-Identifier: GPL-2.0 */
/* What a user asks a new node to be. Whatever is 0 or NULL gets its default. */
#ifndef SHCA_IB_PLAN_H
#define SHCA_IB_PLAN_H

#include "ib/node.h"

struct shca_plan {
	u8 num_ports;
	__be64 guid;
	__be64 system_guid;
	const char *description;
	struct shca_abilities abilities;
	bool in_fabric;

	/* For each end port, of u64 and of u16. They need not be aligned. */
	const void *port_guids;
	const void *lids;
};

/* Before the node is added to the topology. */
void shca_plan_apply(const struct shca_plan *plan, struct shca_node *node);

#endif
