/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Virtual ports are adapters on a switch that is built into their parent. Port 1 of that switch,
 * the uplink, takes over the parent's cable. All of this is under shca_topology_lock.
 */
#ifndef SHCA_IB_TOPO_VPORT_H
#define SHCA_IB_TOPO_VPORT_H

#include "ib/node.h"

/*
 * Connects @vport, which has no cable, to the switch of @parent. Fails with -ENOSPC if that is
 * full, and with -ENOTUNIQ if the name for a new switch is taken.
 */
int shca_vport_add(struct shca_phys_port *parent, struct shca_phys_port *vport);

/* Removes the built-in switch of @parent, if it has one, and starts to remove its virtual ports. */
void shca_vports_remove(struct shca_phys_port *parent);

static inline bool shca_is_built_in(const struct shca_node *node)
{
	return node->ports[1].egress.shared;
}

/*
 * If @port is a virtual port or has virtual ports, returns the port of the built-in switch that it
 * is cabled to. Otherwise returns NULL.
 */
struct shca_phys_port *shca_vport_switch_port(const struct shca_phys_port *port);

/* Returns the parent port of the built-in switch @node. */
struct shca_phys_port *shca_vport_parent(const struct shca_node *node);

#endif
