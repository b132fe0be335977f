/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the reliable QPs that share a destination and a priority know together. With many of them,
 * each answer waits behind those for the others, which can take far longer than a QP's timeout.
 * So they note how long answers have lately taken, and when the last one came.
 */
#ifndef SHCA_TRANSPORT_REQ_PEER_H
#define SHCA_TRANSPORT_REQ_PEER_H

#include <linux/hashtable.h>

#include "link/port.h"

struct shca_peer {
	/* Under the table's lock. The count is also read without it. */
	struct hlist_node node;
	struct shca_av key;
	u32 qps;

	/* Times are in nanoseconds. These are hints, which any of the QPs writes with no lock. */
	u64 heard_at;			/* when a packet last showed that the peer is at work */
	u64 tlp_at;
	u64 longest_wait;		/* for an answer that was not asked for twice */
	u64 longest_at;			/* when that answer came */
};

struct shca_peers {
	struct mutex lock;		/* guards the table */
	DECLARE_HASHTABLE(table, 8);
};

/* These three sleep. Getting gives NULL if there is no memory, and putting takes NULL. */
void shca_peers_init(struct shca_peers *peers);
struct shca_peer *shca_peer_get(struct shca_peers *peers, const struct shca_av *av);
void shca_peer_put(struct shca_peers *peers, struct shca_peer *peer);

static inline bool shca_peer_is_shared(const struct shca_peer *peer)
{
	return READ_ONCE(peer->qps) > 1;
}

void shca_peer_heard(struct shca_peer *peer, u64 now);
void shca_peer_note_wait(struct shca_peer *peer, u64 wait, u64 now);

/* The longest wait of late. It fades once answers come sooner, or none is asked for. */
u64 shca_peer_longest_wait(const struct shca_peer *peer, u64 now);

/* While the peer is silent, one QP at a time probes it for all. True if this is that one. */
bool shca_peer_claim_tlp(struct shca_peer *peer, u64 now);

#endif
