/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Forwarding a burst through cables and switches. Within one host the burst is not serialised into
 * packets: the LRH and the CRCs are written out only where they can be seen, on a remote cable or
 * in a capture. All of this runs under RCU with bottom halves off.
 */
#ifndef SHCA_IB_PORT_FORWARD_H
#define SHCA_IB_PORT_FORWARD_H

#include <rdma/ib_smi.h>

#include "base/caps.h"
#include "ib/port/packets.h"

struct shca_phys_port;

/* What a subnet manager sets for forwarding. Written under shca_fabric_lock. */
struct shca_port_config {
	u8 mtu;				/* NeighborMTU, as an enum ib_mtu */
	u8 data_vls;			/* how many data VLs are operational */
	u8 stall_hoq;			/* VLStallCount and HOQLife, as in PortInfo */
	/* Partition enforcement: a bit for each enum shca_direction. */
	u8 enforcing;
	u16 pkeys[SHCA_PKEY_TABLE_LEN];
	/* The SL2VL table, with four bits for each SL. A switch has one for each input port. */
	u64 *sl2vl;
};

/* The most hops of a directed route. A burst that goes further is in a forwarding loop. */
#define SHCA_MAX_HOPS	IB_SMP_MAX_PATH_HOPS

/*
 * Forwards @burst from @in through @out of the same node, and on until it is delivered or must be
 * queued. burst->origin->route must hold its LRH fields. @out may also be NULL or an ERR_PTR(), as
 * shca_node_ops.route returns, and then gives 0 or that error.
 *
 * Returns 0 even if the burst was lost. Otherwise only burst->sent packets got through, and it
 * returns -ENOBUFS if there was no room, or -EFAULT if the payload could not be read.
 */
int shca_forward(struct shca_phys_port *in, struct shca_phys_port *out, struct shca_burst *burst);

/*
 * Does as shca_forward(), but stops in the queue of @out, where the burst occupies @credits of @in.
 */
int shca_forward_later(struct shca_phys_port *in, struct shca_phys_port *out,
		       struct shca_burst *burst, u32 credits);

/*
 * Like shca_forward(), but the burst starts by leaving @out onto its cable, or by arriving at @in
 * from its cable.
 */
int shca_cable_depart(struct shca_phys_port *out, struct shca_burst *burst);
int shca_cable_arrive(struct shca_phys_port *in, struct shca_burst *burst);

/*
 * For a burst that has passed a tap: like shca_cable_depart() and shca_cable_arrive() respectively,
 * but the burst stops in an egress queue of the next node.
 */
int shca_cable_cross(struct shca_phys_port *out, struct shca_burst *burst);
int shca_cable_enter(struct shca_phys_port *in, struct shca_burst *burst);

/* Returns the VL on which @burst would leave @out, or -1 if the SL2VL table discards it. */
int shca_vl_for(const struct shca_phys_port *in, const struct shca_phys_port *out,
		const struct shca_burst *burst);

#endif
