/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The way of a burst through cables and switches. On one host it stays a burst, as in
 * loopback: the LRH and the CRCs are written out where someone could see them, on a remote
 * cable or in a capture. All of this runs under RCU with bottom halves off.
 */
#ifndef SHCA_FABRIC_FORWARD_H
#define SHCA_FABRIC_FORWARD_H

#include "fabric/node.h"

/* As many as a directed route can have. Whatever goes further is in a loop. */
#define SHCA_MAX_HOPS	IB_SMP_MAX_PATH_HOPS

/*
 * Takes @burst, whose origin has its route, as far as it goes from @first on, which may also be
 * a result of shca_node_ops.receive. Returns 0, also if it was lost. Otherwise burst->sent
 * packets have got by, and it returns
 *  -EAGAIN	to a sender up the stack, if a remote cable is full: see room.h;
 *  -ENOBUFS	if there was no room for it elsewhere;
 *  -EFAULT	if its payload was gone.
 */
int shca_forward(struct shca_ibport *first, struct shca_burst *burst);

/* The far half of a cable. Returns as shca_node_ops.receive. */
struct shca_ibport *shca_arrive(struct shca_ibport *in, struct shca_burst *burst);

/* For a tap: the rest of the way over one cable, which ends in the queue of the node there. */
int shca_cross(struct shca_ibport *out, struct shca_burst *burst);
int shca_enter(struct shca_ibport *in, struct shca_burst *burst);

/* Packet @i of a burst. Returns its length, from the LRH through the VCRC. */
u32 shca_burst_native(const struct shca_burst *burst, u32 i, struct shca_native *packet);

/* Writes it out, with the next of the payload. False if that is gone. */
bool shca_burst_write(struct shca_burst *burst, const struct shca_native *packet, void *to);

/* Of all its packets, from the LRH through the ICRC. */
u32 shca_burst_bytes(const struct shca_burst *burst);

/* A management datagram that a node sends by itself. */
struct shca_own_mad {
	struct shca_burst burst;
	struct shca_origin origin;
	struct shca_bytes bytes;
};

void shca_smp_init(struct shca_own_mad *mad, const void *smp, u16 slid, u16 dlid);

#endif
