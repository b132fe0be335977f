/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a router knows of the ports in its subnets. It asks a subnet's administrator for the path
 * to a GID, and again now and then while that is in use. Without an answer it keeps what it has.
 */
#ifndef SHCA_IB_TOPO_NEIGHBOUR_H
#define SHCA_IB_TOPO_NEIGHBOUR_H

#include "ib/node.h"

#define SHCA_NEIGHBOUR_BITS	10

struct shca_hop {
	bool known;
	u8 sl;
	u16 lid;			/* 0 if there is no such port */
};

struct shca_neighbour {
	union ib_gid gid;
	struct shca_hop hop;
	u32 tid;			/* of the request that is out, or 0 */
	u64 ask_at;			/* in jiffies, as is the next */
	u64 used_at;
};

/* Its owner serialises the calls. */
struct shca_neighbours {
	struct shca_neighbour all[BIT(SHCA_NEIGHBOUR_BITS)];
};

/* Sets @hop. Returns the transaction ID with which to ask for it, or 0 if that is not due. */
u32 shca_neighbour_find(struct shca_neighbours *neighbours, const union ib_gid *gid,
			struct shca_hop *hop);

/* Whom the answer is about, or NULL if nobody had asked. */
const struct shca_neighbour *shca_neighbour_learn(struct shca_neighbours *neighbours,
						  const struct ib_sa_mad *answer);

/* Has each asked for again when it is next used. */
void shca_neighbours_expire(struct shca_neighbours *neighbours);

/* Under RCU with bottom halves off, and no lock held. */
void shca_neighbour_ask(struct shca_end_port *end, const union ib_gid *gid, u32 tid);

#endif
