/* SPDX-License-Identifier: GPL-2.0 */
/* The nodes of this host, and the cables between them. */
#ifndef SHCA_IB_TOPO_TOPOLOGY_H
#define SHCA_IB_TOPO_TOPOLOGY_H

#include "ib/tunnel/remote.h"

/*
 * Keeps nodes, cables and taps from being added or removed. Hold it for each function here, except
 * those for module init and exit.
 */
extern struct mutex shca_topology_lock;

#define shca_topology_dereference(pointer) \
	rcu_dereference_protected(pointer, lockdep_is_held(&shca_topology_lock))

int shca_topology_module_init(void);
void shca_topology_module_exit(void);

/*
 * Adds @node. Any GUIDs that it lacks are derived from @name and a MAC address of the host, or else
 * the host's name. Fails with -ENOTUNIQ if its namespace has a node called @name, and with
 * -EADDRINUSE if one of its GUIDs is in use.
 */
int shca_topology_add(struct shca_node *node, const char *name);

/* Removes @node and its cables if it was added, and waits until no packet is on its way to it. */
void shca_topology_remove(struct shca_node *node);

/* Removes and destroys @node, which must not be an RDMA device. */
void shca_topology_delete(struct shca_node *node);

/* Returns the first node in @net whose index is at least @index, and sets @index to that index. */
struct shca_node *shca_topology_next(const struct net *net, unsigned long *index);
struct shca_node *shca_topology_find(const struct net *net, const char *name);

static inline bool shca_has_cable(const struct shca_phys_port *port)
{
	return rcu_access_pointer(port->peer) || rcu_access_pointer(port->remote);
}

/*
 * Returns the port where a user's cable to @port is plugged in: @port itself, or the uplink of its
 * built-in switch if it has virtual ports.
 */
static inline struct shca_phys_port *shca_cable_port_of(struct shca_phys_port *port)
{
	return port->uplink ?: port;
}

/* cable.c. These two connect ports that have no cable yet. */
void shca_cable_add(struct shca_phys_port *a, struct shca_phys_port *b,
		    const struct shca_cable *cable);
int shca_cable_add_remote(struct shca_phys_port *port, const struct shca_far_end *far,
			  const struct shca_cable *cable);

/* Changes the properties of a cable. Only a new width or speed restarts the link. */
void shca_cable_change(struct shca_phys_port *port, const struct shca_cable *cable);

/* Moves the cable of @from, if it has one, to @to. A failure changes nothing. */
int shca_cable_move(struct shca_phys_port *from, struct shca_phys_port *to);
void shca_cable_delete(struct shca_phys_port *port);

/* Moves a remote cable at @port to the namespace and VRF that its interface is in now. */
void shca_cable_follow_interface(struct shca_phys_port *port);

#endif
