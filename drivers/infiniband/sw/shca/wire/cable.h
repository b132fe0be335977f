/* SPDX-License-Identifier: GPL-2.0 */
/* The UDP datagrams of a remote cable. Documentation/cable-format.rst describes their use. */
#ifndef SHCA_WIRE_CABLE_H
#define SHCA_WIRE_CABLE_H

#include "wire/native.h"

#define SHCA_CABLE_UDP_PORT	14791
#define SHCA_CABLE_VERSION	1

/* Each version of the protocol keeps "version" and "id" at these offsets. */
struct shca_cable_hdr {
	u8 version;
	u8 kind;
#define SHCA_CABLE_HELLO	1
#define SHCA_CABLE_FRAG		2
#define SHCA_CABLE_GRANT	3
#define SHCA_CABLE_TRIAL	4
	__be16 id;		/* tells apart the cables between two addresses */
	/* The random number that the receiver chose for its link training, or 0 if unknown. */
	__be32 epoch;
} __packed;

struct shca_cable_hello {
	struct shca_cable_hdr hdr;
	__be32 own_epoch;
	u8 widths;		/* widths and speeds: as in struct shca_abilities */
	u8 speeds;
	u8 port;
	u8 features;
#define SHCA_CABLE_CREDITS	BIT(0)
#define SHCA_CABLE_TRIALS_ARRIVE BIT(1)
	__be64 guid;
} __packed;

/*
 * The header of a fragment. Part of one packet follows it, and any bytes past the end of that
 * packet are padding.
 */
struct shca_cable_frag {
	struct shca_cable_hdr hdr;
	__be16 serial;		/* the serial number of the packet */
	__be16 len;		/* the packet's length, from the LRH through the VCRC */
	__be16 offset;
	u8 hops;
	u8 reserved;
} __packed;

/* A packet costs one credit for each payload byte, plus this for the memory that holds it. */
#define SHCA_CREDITS_PER_PACKET	512

struct shca_cable_grant {
	struct shca_cable_hdr hdr;
	u8 flags;
#define SHCA_GRANT_ASKS		BIT(0)	/* asks for a grant in return */
	u8 reserved[3];
	struct {
		__be32 sent;
		__be32 limit;
	} vls[SHCA_DATA_VLS];
} __packed;

#endif
