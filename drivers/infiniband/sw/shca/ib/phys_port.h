/* SPDX-License-Identifier: GPL-2.0 */
/* The physical ports of a node. Each part is defined where its code is. */
#ifndef SHCA_IB_PHYS_PORT_H
#define SHCA_IB_PHYS_PORT_H

#include "ib/port/counters.h"
#include "ib/port/credits.h"
#include "ib/port/egress.h"
#include "ib/port/errors.h"
#include "ib/port/forward.h"
#include "ib/port/marking.h"
#include "ib/port/training.h"

/* A socket for a cable. Port 0 is the inside of the node: its own bursts start and end there. */
struct shca_phys_port {
	struct shca_node *node;
	struct shca_end_port *end;	/* that has its address; in a switch, that of port 0 */
	u8 num;

	/* Written under the topology lock too. At most one of the first two is set. */
	struct shca_phys_port __rcu *peer;
	struct shca_remote __rcu *remote;
	struct shca_tap __rcu *tap;
	struct shca_cable cable;
	struct shca_phys_port *uplink;	/* which has its cable, if it has virtual ports */
	u16 share;			/* of its switch's uplink, if that is built in */

	struct shca_link_state link;
	struct shca_port_config config;
	struct shca_rx_buffer buffer;
	struct shca_link_errors errors;
	struct shca_marking marking;
	struct shca_counters counters;
	struct shca_egress egress;
};

static inline bool shca_link_is_up(const struct shca_phys_port *port)
{
	return port->link.state != IB_PORT_DOWN;
}

static inline void shca_phys_port_count(struct shca_phys_port *port, enum shca_counter counter,
					int n)
{
	atomic64_add(n, &port->counters.value[counter]);
}

/* With the present wait, which in a deadlock has no end. */
static inline u64 shca_phys_port_read(const struct shca_phys_port *port, enum shca_counter counter)
{
	u64 since = counter == SHCA_XMIT_WAIT ? READ_ONCE(port->egress.waiting_since) : 0;

	return atomic64_read(&port->counters.value[counter]) +
	       (since ? div_u64(ktime_get_ns() - since, NSEC_PER_USEC) : 0);
}

/* @cause is one of the counters that detail SHCA_XMIT_DISCARDS. */
static inline void shca_phys_port_discard(struct shca_phys_port *port, enum shca_counter cause,
					  int n)
{
	shca_phys_port_count(port, SHCA_XMIT_DISCARDS, n);
	shca_phys_port_count(port, cause, n);
}

#endif
