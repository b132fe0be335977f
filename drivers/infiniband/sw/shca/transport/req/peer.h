/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the reliable QPs with one destination and priority know together. With many such QPs, each
 * response waits behind those for the others, which can take far longer than an ACK timeout. So the
 * QPs share how long responses have lately taken, and when the peer was last heard.
 */
#ifndef SHCA_TRANSPORT_REQ_PEER_H
#define SHCA_TRANSPORT_REQ_PEER_H

#include <linux/hashtable.h>

#include "link/port.h"

struct shca_peer {
	/* node, key and qps are under shca_peers.lock. qps is also read without that lock. */
	struct hlist_node node;
	struct shca_av key;
	u32 qps;

	/* The fields below are hints in nanoseconds, which any of the QPs writes with no lock. */
	u64 heard_at;			/* when a packet last showed that the peer is alive */
	u64 tlp_at;
	u64 longest_wait;		/* the longest recent wait with no retransmission */
	u64 longest_at;			/* when that wait ended */

	/* These are written with no lock too. See split.h. */
	bool answers_splits;
	u8 unanswered_splits;
};

struct shca_peers {
	struct mutex lock;		/* guards the table */
	DECLARE_HASHTABLE(table, 8);
};

/*
 * shca_peer_get() and shca_peer_put() may sleep. The first returns NULL if there is no memory, and
 * the second accepts NULL.
 */
void shca_peers_init(struct shca_peers *peers);
struct shca_peer *shca_peer_get(struct shca_peers *peers, const struct shca_av *av);
void shca_peer_put(struct shca_peers *peers, struct shca_peer *peer);

static inline bool shca_peer_is_shared(const struct shca_peer *peer)
{
	return READ_ONCE(peer->qps) > 1;
}

void shca_peer_heard(struct shca_peer *peer, u64 now);
void shca_peer_note_wait(struct shca_peer *peer, u64 wait, u64 now);

/* Returns the longest recent wait for a response. It decays with time, unless long waits go on. */
u64 shca_peer_longest_wait(const struct shca_peer *peer, u64 now);

/*
 * While the peer is silent, one QP at a time sends a tail-loss probe on behalf of all the QPs to
 * that peer. Returns true if the calling QP may send one.
 */
bool shca_peer_claim_tlp(struct shca_peer *peer, u64 now);

#endif
