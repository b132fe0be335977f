/* SPDX-License-Identifier: GPL-2.0 */
/* Turning bursts into native InfiniBand packets, and making the bursts of a node's own MADs. */
#ifndef SHCA_IB_PORT_PACKETS_H
#define SHCA_IB_PORT_PACKETS_H

#include "link/burst.h"

/* Fills in @packet for packet @i of @burst. Returns its length, from the LRH through the VCRC. */
u32 shca_burst_native(const struct shca_burst *burst, u32 i, struct shca_native *packet);

/*
 * Builds @packet at @to, with the next bytes of the payload of @burst. Returns false if that memory
 * is no longer accessible.
 */
bool shca_burst_write(struct shca_burst *burst, const struct shca_native *packet, void *to);

/* Returns the bytes of all packets of @burst, each from the LRH through the ICRC. */
u32 shca_burst_bytes(const struct shca_burst *burst);

/* A burst for a MAD that a node sends by itself: an SMP, or a GMP from QP 1. */
struct shca_own_mad {
	struct shca_burst burst;
	struct shca_origin origin;
	struct shca_bytes bytes;
};

void shca_smp_init(struct shca_own_mad *mad, const void *smp, u16 slid, u16 dlid);
void shca_gmp_init(struct shca_own_mad *mad, const void *gmp, const struct shca_local_route *route,
		   u16 pkey, u32 qpn);

#endif
