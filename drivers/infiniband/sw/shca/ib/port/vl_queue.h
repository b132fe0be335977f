/* SPDX-License-Identifier: GPL-2.0 */
/* The queues of a port's egress, one for each virtual lane. Under RCU with bottom halves off. */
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
 * Has @burst wait in lane burst->lane of @out, taking @credits from lane @in_lane of @in. Uses
 * up the payload. Returns 0, or -ENOBUFS, which is counted unless the sender can try again.
 */
int shca_vl_add(struct shca_phys_port *in, u8 in_vl, u32 credits, struct shca_phys_port *out,
		struct shca_burst *burst);

/* These two sleep. An RDMA device has no QPs left, and its egress has stopped, by the second. */
int shca_vl_senders_create(struct shca_end_port *end);
void shca_vl_senders_destroy(struct shca_end_port *end);

/* The rest is for the egress's task. NULL if the lane is empty. */
struct shca_held *shca_vl_first(struct shca_phys_port *port, u8 vl);

/* The first @packets of @held, which may be all, have left or been discarded. */
void shca_vl_take(struct shca_phys_port *port, struct shca_held *held, u32 packets, u64 now);

#endif
