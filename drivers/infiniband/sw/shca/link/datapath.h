/* SPDX-License-Identifier: GPL-2.0 */
/* The two calls by which bursts pass between the transport and a link. */
#ifndef SHCA_LINK_DATAPATH_H
#define SHCA_LINK_DATAPATH_H

#include <linux/jump_label.h>

#include "link/port.h"

/* A filter intercepts each burst of a port in both directions. The fault injector is one. */
struct shca_filter {
	/* Returns as shca_link_ops.transmit. @av is NULL for a received burst. */
	int (*pass)(struct shca_filter *filter, struct shca_path *path, const struct shca_av *av,
		    struct shca_burst *burst);
};

/* While no port has a filter, this key makes the test in shca_port_filter() a no-op instruction. */
DECLARE_STATIC_KEY_FALSE(shca_filters_in_use);

/* All the functions below run under RCU with bottom halves off. */
static inline struct shca_filter *shca_port_filter(const struct shca_port *port)
{
	if (IS_ENABLED(CONFIG_SHCA_DIAG) && static_branch_unlikely(&shca_filters_in_use))
		return rcu_dereference(port->diag.filter);
	return NULL;
}

/* The transport calls this to send a burst. Returns as shca_link_ops.transmit. */
static inline int shca_port_transmit(struct shca_port *port, struct shca_path *path,
				     const struct shca_av *av, struct shca_burst *burst)
{
	struct shca_filter *filter = shca_port_filter(port);

	if (!filter)
		return port->ops->transmit(port, path, av, burst);

	shca_burst_unbatch(burst);
	return filter->pass(filter, path, av, burst);
}

/* Sends a burst that is no QP's. Fails if the burst is known not to have left. */
int shca_port_transmit_once(struct shca_port *port, const struct shca_av *av,
			    struct shca_burst *burst);

/* Does the rest of shca_port_receive(), for a burst that has passed the filter. */
static inline bool shca_port_deliver(struct shca_port *port, struct shca_burst *burst)
{
	if (unlikely(burst->corrupt) && port->kind != SHCA_TAP)
		shca_drop_from(port, SHCA_DROP_BAD_ICRC, burst->packets, burst->origin, 0);
	else if (unlikely(burst->hdr.dest_qpn == SHCA_PROBE_QPN) && port->ops->receive_echo)
		port->ops->receive_echo(port, burst);
	else
		return port->receive(port, burst);
	return true;
}

/* A link calls this with each burst that arrives. Returns as shca_port.receive. */
static inline bool shca_port_receive(struct shca_port *port, struct shca_burst *burst)
{
	struct shca_filter *filter = shca_port_filter(port);

	return filter ? !filter->pass(filter, NULL, NULL, burst) : shca_port_deliver(port, burst);
}

#endif
