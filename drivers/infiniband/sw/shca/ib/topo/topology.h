/* SPDX-License-Identifier: GPL-2.0 */
/* The nodes of this host, and the cables between them. */
#ifndef SHCA_IB_TOPO_TOPOLOGY_H
#define SHCA_IB_TOPO_TOPOLOGY_H

#include "ib/tunnel/remote.h"

/* Held for all but the module's two. It keeps nodes, cables and taps from coming and going. */
extern struct mutex shca_topology_lock;

#define shca_topology_dereference(pointer) \
	rcu_dereference_protected(pointer, lockdep_is_held(&shca_topology_lock))

int shca_topology_module_init(void);
void shca_topology_module_exit(void);

/*
 * Unless @node and its end ports have GUIDs, they get some from @name and from the host's address.
 * Fails with -ENOTUNIQ if its namespace has that name, and with -EADDRINUSE if the host has a GUID.
 */
int shca_topology_add(struct shca_node *node, const char *name);

/* If it was added, pulls its cables, and waits until no packet is on its way to it. */
void shca_topology_remove(struct shca_node *node);

/* That, and destroys it. Not for an RDMA device. */
void shca_topology_delete(struct shca_node *node);

/* The first node in @net from @index on, which is moved to it. */
struct shca_node *shca_topology_next(const struct net *net, unsigned long *index);
struct shca_node *shca_topology_find(const struct net *net, const char *name);

static inline bool shca_has_cable(const struct shca_phys_port *port)
{
	return rcu_access_pointer(port->peer) || rcu_access_pointer(port->remote);
}

/* Where a user's cable to @port goes. */
static inline struct shca_phys_port *shca_cable_port_of(struct shca_phys_port *port)
{
	return port->uplink ?: port;
}

/* cable.c. The ports have no cable yet. */
void shca_cable_add(struct shca_phys_port *a, struct shca_phys_port *b,
		    const struct shca_cable *cable);
int shca_cable_add_remote(struct shca_phys_port *port, const struct shca_far_end *far,
			  const struct shca_cable *cable);

/* Only a new width or speed takes the link down. */
void shca_cable_change(struct shca_phys_port *port, const struct shca_cable *cable);

/* If @from has one, plugs it into @to. A failure changes nothing. */
int shca_cable_move(struct shca_phys_port *from, struct shca_phys_port *to);
void shca_cable_delete(struct shca_phys_port *port);

/* A remote cable at @port moves to the namespace and VRF that its interface is in now. */
void shca_cable_follow_interface(struct shca_phys_port *port);

#endif
