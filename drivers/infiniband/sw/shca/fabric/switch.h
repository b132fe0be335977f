/* SPDX-License-Identifier: GPL-2.0 */
/* A switch: its tables, and its management port 0. */
#ifndef SHCA_FABRIC_SWITCH_H
#define SHCA_FABRIC_SWITCH_H

#include "fabric/node.h"

#define SHCA_NUM_MLIDS		1024
#define SHCA_NO_PORT		0xff

struct shca_switch {
	struct shca_node node;
	char name[IB_DEVICE_NODE_DESC_MAX];

	/* Written under the fabric lock. */
	struct shca_switch_info info;
	u8 *linear;			/* a port for each unicast LID */
	u16 *multicast;			/* for each MLID, "positions" sets of 16 ports */
	u8 positions;
};

static inline struct shca_switch *to_switch(struct shca_node *node)
{
	return container_of(node, struct shca_switch, node);
}

/* NULL if there is no memory. Destroying stops the node. */
struct shca_switch *shca_switch_create(struct net *net, const char *name, u8 num_ports);
void shca_switch_destroy(struct shca_switch *sw);

/* switch_port0.c. What has come for the switch itself, from the node's task. */
void shca_switch_manage(struct shca_ibport *in, struct shca_burst *burst);

/* switch_tables.c. As shca_node_ops.attribute. */
u16 shca_switch_attribute(struct shca_node *node, struct ib_smp *smp);

#endif
