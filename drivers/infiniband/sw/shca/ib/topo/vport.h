/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Virtual ports are adapters on a switch that is built into their parent. That switch's first
 * port, the uplink, takes over the parent's cable. All of this is under the topology lock.
 */
#ifndef SHCA_IB_TOPO_VPORT_H
#define SHCA_IB_TOPO_VPORT_H

#include "ib/node.h"

/*
 * Puts @vport, which has no cable, behind that of @parent. Fails with -ENOSPC if that has all
 * it can, and with -ENOTUNIQ if the name for its switch is taken.
 */
int shca_vport_add(struct shca_phys_port *parent, struct shca_phys_port *vport);

/* Removes the switch of @parent if it has one, and has its virtual ports go. */
void shca_vports_remove(struct shca_phys_port *parent);

static inline bool shca_is_built_in(const struct shca_node *node)
{
	return node->ports[1].egress.shared;
}

/* If @port is a virtual one, or the parent of some, the port of their switch that leads to it. */
struct shca_phys_port *shca_vport_switch_port(const struct shca_phys_port *port);

/* Of a built-in switch. */
struct shca_phys_port *shca_vport_parent(const struct shca_node *node);

#endif
