/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The way of a burst through cables and switches. On one host it stays a burst, as in
 * loopback: the LRH and the CRCs are written out where someone could see them, on a remote
 * cable or in a capture. All of this runs under RCU with bottom halves off.
 */
#ifndef SHCA_IB_PORT_FORWARD_H
#define SHCA_IB_PORT_FORWARD_H

#include <rdma/ib_smi.h>

#include "base/caps.h"
#include "ib/port/packets.h"

struct shca_phys_port;

/* What a subnet manager sets for forwarding. Written under the fabric lock. */
struct shca_port_config {
	u8 mtu;				/* enum ib_mtu */
	u8 data_vls;			/* that are in use */
	u8 stall_hoq;			/* as in PortInfo */
	u8 enforcing;			/* partitions: a bit for each enum shca_direction */
	u16 pkeys[SHCA_PKEY_TABLE_LEN];
	u64 *sl2vl;			/* four bits for each SL; in a switch, by the way in */
};

/* As many as a directed route can have. Whatever goes further is in a loop. */
#define SHCA_MAX_HOPS	IB_SMP_MAX_PATH_HOPS

/*
 * Takes @burst, whose origin has its route, from @in through @out of the same node, and on as
 * far as it goes without waiting. @out may also be a result of shca_node_ops.route. Returns 0,
 * also if it was lost. Otherwise burst->sent packets have got by, and it returns
 *  -ENOBUFS	if there was no room for it;
 *  -EFAULT	if its payload was gone.
 */
int shca_forward(struct shca_phys_port *in, struct shca_phys_port *out, struct shca_burst *burst);

/* The same, but only as far as the queue of @out, where it takes up @credits of @in. */
int shca_forward_later(struct shca_phys_port *in, struct shca_phys_port *out,
		       struct shca_burst *burst, u32 credits);

/* The same from the near end of a cable on, and from its far end. */
int shca_cable_depart(struct shca_phys_port *out, struct shca_burst *burst);
int shca_cable_arrive(struct shca_phys_port *in, struct shca_burst *burst);

/* For a tap: the rest of the way over one cable, which ends in a queue of the node there. */
int shca_cable_cross(struct shca_phys_port *out, struct shca_burst *burst);
int shca_cable_enter(struct shca_phys_port *in, struct shca_burst *burst);

/* The lane on which it would leave, or -1 if the tables have it discarded. */
int shca_vl_for(const struct shca_phys_port *in, const struct shca_phys_port *out,
		const struct shca_burst *burst);

#endif
