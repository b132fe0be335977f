/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Packet sequence numbers have 24 bits on the wire. The transport counts in 32,
 * so that even a message of 2^23 packets compares with its neighbours.
 */
#ifndef SHCA_WIRE_PSN_H
#define SHCA_WIRE_PSN_H

#include <linux/bitops.h>

#define SHCA_PSN_MASK	GENMASK(23, 0)

/* The 32-bit PSN closest to @near whose low bits are @wire. A tie goes to the past. */
static inline u32 shca_psn_expand(u32 wire, u32 near)
{
	return near + sign_extend32(wire - near, 23);
}

static inline bool shca_psn_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

static inline bool shca_psn_after(u32 a, u32 b)
{
	return shca_psn_before(b, a);
}

/* How many packets, and so PSNs, a message takes. @mtu is a power of two. */
static inline u32 shca_packets_for(u32 length, u32 mtu)
{
	return length ? ((length - 1) >> __ffs(mtu)) + 1 : 1;
}

#endif
