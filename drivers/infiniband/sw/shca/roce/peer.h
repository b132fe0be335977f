/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a RoCE port has learned of each address that it sends to, for all its QPs.
 *
 * Hardware may drop packets that have a UDP checksum, and an interface may spoil the segments of a
 * GSO skb. So packets are plain until the answer to a trial (trial.h) shows that more gets through.
 *
 * A queue that marks ECN-capable packets does not drop them, and stays full if no CNP follows. So a
 * peer is sent a congestion mark to see, and if it sends no CNP its packets are not ECN-capable.
 */
#ifndef SHCA_ROCE_PEER_H
#define SHCA_ROCE_PEER_H

#include <linux/hashtable.h>
#include <linux/ratelimit.h>

#include "link/port.h"

struct shca_roce_port;

/* A question to the peer, which is asked again and again until it is answered. */
struct shca_question {
	unsigned long asked_at;		/* in jiffies */
	u8 misses;			/* how often it has been asked since the last answer */
};

/**
 * struct shca_roce_peer - what a port knows of one address
 * @node: the place in the port's table
 * @idle_node: the place in the port's list of peers that no path uses
 * @users: how many paths use the peer
 * @address: its GID
 * @scope: the network of that GID
 * @traits: a bit for each enum shca_trait; changed atomically, and read with no lock
 * @reviewed_at: the jiffies of the last shca_roce_peer_review(); also read with no lock
 * @doubted: packets have been lost since the last trial; set with no lock
 * @tid: the random transaction ID of its trials. The lowest bit is set in those of GSO.
 * @gso: whether GSO skbs arrive
 * @checksum: whether any trial arrives
 * @lone_answers: how many trials of a checksum alone were answered during @gso.misses
 * @gso_worked: a trial of GSO with this @tid has been answered
 * @cnp: whether a congestion mark draws a CNP
 *
 * All else is under shca_roce_peers.lock.
 */
struct shca_roce_peer {
	struct hlist_node node;
	struct list_head idle_node;
	u32 users;
	union ib_gid address;
	struct shca_scope scope;

	unsigned long traits;
	unsigned long reviewed_at;
	bool doubted;

	u64 tid;
	struct shca_question gso;
	struct shca_question checksum;
	u8 lone_answers;
	bool gso_worked;
	struct shca_question cnp;
};

struct shca_roce_peers {
	spinlock_t lock;		/* guards all this; taken with bottom halves off */
	DECLARE_HASHTABLE(table, 8);
	struct list_head idle;		/* with the least recently used first */
	u32 num_idle;
	/* GSO skbs were lost while the interface segmented them. Also read with no lock. */
	bool offload_failed;
	struct ratelimit_state answer_limit;	/* has its own lock */
};

void shca_roce_peers_init(struct shca_roce_peers *peers);
void shca_roce_peers_destroy(struct shca_roce_peers *peers);

/* Stops GSO to each peer until a new trial is answered. */
void shca_roce_peers_forget_gso(struct shca_roce_peers *peers);

/* The first returns NULL if there is no memory, and the second accepts NULL. */
struct shca_roce_peer *shca_roce_peer_get(struct shca_roce_port *roce, const struct shca_av *av);
void shca_roce_peer_put(struct shca_roce_port *roce, struct shca_roce_peer *peer);

static inline bool shca_roce_peer_has(const struct shca_roce_peer *peer, enum shca_trait trait)
{
	return peer && test_bit(trait, &peer->traits);
}

static inline enum shca_framing shca_roce_peer_framing(const struct shca_roce_peer *peer)
{
	if (shca_roce_peer_has(peer, SHCA_TRAIT_TAKES_GSO))
		return SHCA_FRAMING_GSO;
	return shca_roce_peer_has(peer, SHCA_TRAIT_TAKES_CHECKSUMS) ? SHCA_FRAMING_CHECKSUMS :
								      SHCA_FRAMING_PLAIN;
}

/* There is no timer. A peer is reviewed once a tick, by whoever sends to it. */
static inline bool shca_roce_peer_is_due(const struct shca_roce_peer *peer)
{
	return peer && jiffies - READ_ONCE(peer->reviewed_at) > 0;
}

/*
 * Sends the trials that are due, to @av with @pkey. Returns whether the caller must mark its next
 * packet as congested, which it is asked only if it @can_mark. Under RCU with bottom halves off.
 */
bool shca_roce_peer_review(struct shca_roce_port *roce, struct shca_roce_peer *peer,
			   const struct shca_av *av, u16 pkey, bool can_mark);

/* As shca_roce_peer_review(), for a caller that has no peer and cannot mark. */
void shca_roce_peer_try(struct shca_roce_port *roce, const struct shca_av *av, u16 pkey);

/* Returns whether the driver may answer a trial. If not, the MAD layer does. */
bool shca_roce_answers_at_once(struct shca_roce_port *roce);

/* Takes the answer to a trial. @flags are the SHCA_ANSWER_ flags. */
void shca_roce_peer_answered(struct shca_roce_port *roce, const struct shca_origin *origin, u64 tid,
			     u16 flags);

/* As shca_link_ops.note. */
bool shca_roce_peer_note(struct shca_roce_port *roce, struct shca_roce_peer *peer,
			 enum shca_trait trait);

/* Returns the traits of the peer at @av, or 0 if the port knows none. */
u32 shca_roce_peer_traits_of(struct shca_roce_port *roce, const struct shca_av *av);

#endif
