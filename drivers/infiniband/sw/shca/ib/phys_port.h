/* SPDX-License-Identifier: GPL-2.0 */
/* The physical ports of a node. Each part of a port is defined next to the code that uses it. */
#ifndef SHCA_IB_PHYS_PORT_H
#define SHCA_IB_PHYS_PORT_H

#include "ib/port/counters.h"
#include "ib/port/credits.h"
#include "ib/port/egress.h"
#include "ib/port/errors.h"
#include "ib/port/forward.h"
#include "ib/port/marking.h"
#include "ib/port/training.h"

/**
 * struct shca_phys_port - a port that takes a cable, or port 0, where the node's own bursts start
 *	and end
 * @node: the node that the port belongs to
 * @end: the end port that has its address. In a switch, that is the one of port 0.
 * @num: the port number
 * @peer: the port at the other end of a local cable, or NULL
 * @remote: the local end of a cable to another host, or NULL. At most one of the two is set.
 * @tap: the faults and captures on the cable, or NULL
 * @cable: the properties of the cable
 * @uplink: for an adapter port with virtual ports, the port of its built-in switch (see
 *	ib/topo/vport.h) that takes the external cable. Otherwise NULL.
 * @share: for a port of a built-in switch, the weight of its traffic on the uplink
 * @link: the state of the link
 * @config: what the subnet manager has set for forwarding
 * @buffer: the input buffer, for flow control
 * @errors: the error thresholds
 * @marking: the rules for FECN marks
 * @counters: the performance counters
 * @egress: the output queues
 *
 * The fields from @peer to @share are written under shca_topology_lock, and those up to @cable
 * under shca_fabric_lock too. The data path reads them under RCU.
 */
struct shca_phys_port {
	struct shca_node *node;
	struct shca_end_port *end;
	u8 num;

	struct shca_phys_port __rcu *peer;
	struct shca_remote __rcu *remote;
	struct shca_tap __rcu *tap;
	struct shca_cable cable;
	struct shca_phys_port *uplink;
	u16 share;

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

/*
 * Reads a counter. PortXmitWait includes a wait that is still in progress, or it would not rise
 * during a deadlock.
 */
static inline u64 shca_phys_port_read(const struct shca_phys_port *port, enum shca_counter counter)
{
	u64 since = counter == SHCA_XMIT_WAIT ? READ_ONCE(port->egress.waiting_since) : 0;

	return atomic64_read(&port->counters.value[counter]) +
	       (since ? div_u64(ktime_get_ns() - since, NSEC_PER_USEC) : 0);
}

/* Counts @n discarded packets in SHCA_XMIT_DISCARDS, and in the counter for their @cause. */
static inline void shca_phys_port_discard(struct shca_phys_port *port, enum shca_counter cause,
					  int n)
{
	shca_phys_port_count(port, SHCA_XMIT_DISCARDS, n);
	shca_phys_port_count(port, cause, n);
}

#endif
