/* SPDX-License-Identifier: GPL-2.0 */
/* Bursts as InfiniBand packets, and those that a node makes by itself. */
#ifndef SHCA_IB_PORT_PACKETS_H
#define SHCA_IB_PORT_PACKETS_H

#include "link/burst.h"

/* Packet @i of a burst. Returns its length, from the LRH through the VCRC. */
u32 shca_burst_native(const struct shca_burst *burst, u32 i, struct shca_native *packet);

/* Writes it out, with the next of the payload. False if that is gone. */
bool shca_burst_write(struct shca_burst *burst, const struct shca_native *packet, void *to);

/* Of all its packets, from the LRH through the ICRC. */
u32 shca_burst_bytes(const struct shca_burst *burst);

/* A management datagram: of the subnet, or a general one from QP 1 to @qpn. */
struct shca_own_mad {
	struct shca_burst burst;
	struct shca_origin origin;
	struct shca_bytes bytes;
};

void shca_smp_init(struct shca_own_mad *mad, const void *smp, u16 slid, u16 dlid);
void shca_gmp_init(struct shca_own_mad *mad, const void *gmp, const struct shca_local_route *route,
		   u16 pkey, u32 qpn);

#endif
