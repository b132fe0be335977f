/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A router's cache from GIDs to LIDs in its subnets. The router asks the subnet administrator for
 * the PathRecord of a GID, and asks again now and then while the entry is in use. With no response
 * it keeps the old entry.
 */
#ifndef SHCA_IB_TOPO_NEIGHBOUR_H
#define SHCA_IB_TOPO_NEIGHBOUR_H

#include "ib/node.h"

#define SHCA_NEIGHBOUR_BITS	10

struct shca_hop {
	bool known;
	u8 sl;
	u16 lid;			/* 0 if the subnet has no such GID */
};

struct shca_neighbour {
	union ib_gid gid;
	struct shca_hop hop;
	u32 tid;			/* the TID of the outstanding request, or 0 */
	u64 ask_at;			/* ask_at and used_at are in jiffies */
	u64 used_at;
};

/* The cache of one router, whose lock serialises all calls on it. */
struct shca_neighbours {
	struct shca_neighbour all[BIT(SHCA_NEIGHBOUR_BITS)];
};

/*
 * Sets @hop to the cached LID and SL for @gid. Returns the transaction ID for a PathRecord request,
 * or 0 if no request is due.
 */
u32 shca_neighbour_find(struct shca_neighbours *neighbours, const union ib_gid *gid,
			struct shca_hop *hop);

/* Stores a PathRecord response. Returns the entry that it is for, or NULL if none asked for it. */
const struct shca_neighbour *shca_neighbour_learn(struct shca_neighbours *neighbours,
						  const struct ib_sa_mad *answer);

/* Makes each entry be requested again when it is next used. */
void shca_neighbours_expire(struct shca_neighbours *neighbours);

/*
 * Sends the PathRecord request for @gid. Under RCU with bottom halves off, and with no lock held.
 */
void shca_neighbour_ask(struct shca_end_port *end, const union ib_gid *gid, u32 tid);

#endif
