/* SPDX-License-Identifier: GPL-2.0 */
/* The nodes of this host, and the cables between them. */
#ifndef SHCA_FABRIC_TOPOLOGY_H
#define SHCA_FABRIC_TOPOLOGY_H

#include "fabric/remote.h"

/* Held for all but the module's two. It keeps nodes, cables and taps from coming and going. */
extern struct mutex shca_topology_lock;

#define shca_topology_dereference(pointer) \
	rcu_dereference_protected(pointer, lockdep_is_held(&shca_topology_lock))

int shca_topology_module_init(void);
void shca_topology_module_exit(void);

/*
 * Unless @node has a GUID, it gets one from @name and from its host's address. Fails with
 * -ENOTUNIQ if its namespace has that name, and with -EADDRINUSE if the host has the GUID.
 */
int shca_topology_add(struct shca_node *node, const char *name);

/* Pulls its cables, and waits until no packet is on its way to it. */
void shca_topology_remove(struct shca_node *node);

/* The first node in @net from @index on, which is moved to it. */
struct shca_node *shca_topology_next(const struct net *net, unsigned long *index);
struct shca_node *shca_topology_find(const struct net *net, const char *name);

static inline bool shca_has_cable(const struct shca_ibport *port)
{
	return rcu_access_pointer(port->peer) || rcu_access_pointer(port->remote);
}

/* The ports have no cable yet. */
void shca_cable_add(struct shca_ibport *a, struct shca_ibport *b);
int shca_cable_add_remote(struct shca_ibport *port, const struct shca_far_end *far);

void shca_cable_delete(struct shca_ibport *port);

#endif
