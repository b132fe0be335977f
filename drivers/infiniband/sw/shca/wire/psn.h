/* SPDX-License-Identifier: GPL-2.0 */
/*
 * PSNs have 24 bits on the wire. The transport extends them to 32, so that even the PSNs of a
 * message of 2^23 packets compare correctly with those around it.
 */
#ifndef SHCA_WIRE_PSN_H
#define SHCA_WIRE_PSN_H

#include <linux/bitops.h>

#define SHCA_PSN_MASK	GENMASK(23, 0)

/* Returns the 32-bit PSN closest to @near whose low bits are @wire. A tie gives the earlier one. */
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

/* Returns how many packets, and so PSNs, a message takes. @mtu is a power of two. */
static inline u32 shca_packets_for(u32 length, u32 mtu)
{
	return length ? ((length - 1) >> __ffs(mtu)) + 1 : 1;
}

#endif
