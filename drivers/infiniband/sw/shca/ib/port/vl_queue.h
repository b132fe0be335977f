/* SPDX-License-Identifier: GPL-2.0 */
/* The queues of a port's egress, one for each VL. These run under RCU with bottom halves off. */
#ifndef SHCA_IB_PORT_VL_QUEUE_H
#define SHCA_IB_PORT_VL_QUEUE_H

#include "ib/node.h"

/* The QPs that wait to send on one VL of an RDMA device's port. */
struct shca_vl_senders {
	struct shca_fair_queue queue;
	struct shca_egress *egress;
	u8 vl;
};

/*
 * Queues a copy of @burst on VL burst->vl of @out, and occupies @credits of the input buffer for
 * @in_vl at @in. The copy reads the payload to its end. Returns 0 or -ENOBUFS. -ENOBUFS is counted
 * as an error at @in, unless the sender is local and can retry.
 */
int shca_vl_add(struct shca_phys_port *in, u8 in_vl, u32 credits, struct shca_phys_port *out,
		struct shca_burst *burst);

/*
 * These two sleep. Before shca_vl_senders_destroy(), the RDMA device's QPs must be gone and its
 * egress stopped.
 */
int shca_vl_senders_create(struct shca_end_port *end);
void shca_vl_senders_destroy(struct shca_end_port *end);

/* The next two are for the egress's task. shca_vl_first() returns NULL if the VL is empty. */
struct shca_held *shca_vl_first(struct shca_phys_port *port, u8 vl);

/*
 * Removes the first @packets of @held, which have left or been discarded, and returns their
 * credits. Frees @held if no packet is left.
 */
void shca_vl_take(struct shca_phys_port *port, struct shca_held *held, u32 packets, u64 now);

#endif
