// SPDX-License-Identifier: GPL-2.0
#include <linux/jhash.h>

#include "transport/req/peer.h"

/*
 * The resolution of the times in struct shca_peer. With a finer one, the QPs on all CPUs would
 * write to one cache line for each packet.
 */
#define RESOLUTION_NS		NSEC_PER_MSEC

/* peer->longest_wait decays with a half-life of four times its value, plus this time. */
#define HALF_LIFE_NS		(64 * NSEC_PER_MSEC)

#define TLP_INTERVAL_NS		(6 * NSEC_PER_MSEC)

void shca_peers_init(struct shca_peers *peers)
{
	mutex_init(&peers->lock);
	hash_init(peers->table);
}

/* Keeps the parts of @av that decide in which queues a packet waits, and zeroes the rest. */
static void shca_peer_make_key(struct shca_av *key, const struct shca_av *av)
{
	memcpy(key, av, sizeof(*key));
	memset(&key->sgid, 0, sizeof(key->sgid));
	key->sgid_index = 0;
	key->flow_label = 0;
	key->hop_limit = 0;
	key->static_rate = 0;
}

struct shca_peer *shca_peer_get(struct shca_peers *peers, const struct shca_av *av)
{
	struct shca_peer *peer;
	struct shca_av key;
	u32 hash;

	shca_peer_make_key(&key, av);
	hash = jhash(&key, sizeof(key), 0);

	guard(mutex)(&peers->lock);

	hash_for_each_possible(peers->table, peer, node, hash) {
		if (!memcmp(&peer->key, &key, sizeof(key))) {
			WRITE_ONCE(peer->qps, peer->qps + 1);
			return peer;
		}
	}

	peer = kzalloc(sizeof(*peer), GFP_KERNEL_ACCOUNT);
	if (!peer)
		return NULL;

	peer->key = key;
	peer->qps = 1;
	hash_add(peers->table, &peer->node, hash);
	return peer;
}

void shca_peer_put(struct shca_peers *peers, struct shca_peer *peer)
{
	if (!peer)
		return;

	guard(mutex)(&peers->lock);

	WRITE_ONCE(peer->qps, peer->qps - 1);
	if (!peer->qps) {
		hash_del(&peer->node);
		kfree(peer);
	}
}

void shca_peer_heard(struct shca_peer *peer, u64 now)
{
	if (now >= READ_ONCE(peer->heard_at) + RESOLUTION_NS)
		WRITE_ONCE(peer->heard_at, now);
}

u64 shca_peer_longest_wait(const struct shca_peer *peer, u64 now)
{
	u64 wait = READ_ONCE(peer->longest_wait);
	u64 age = now - min(now, READ_ONCE(peer->longest_at));

	return wait >> min_t(u64, div64_u64(age, 4 * wait + HALF_LIFE_NS), BITS_PER_LONG_LONG - 1);
}

void shca_peer_note_wait(struct shca_peer *peer, u64 wait, u64 now)
{
	if (wait < RESOLUTION_NS || wait < shca_peer_longest_wait(peer, now))
		return;

	WRITE_ONCE(peer->longest_wait, wait);
	WRITE_ONCE(peer->longest_at, now);
}

bool shca_peer_claim_tlp(struct shca_peer *peer, u64 now)
{
	u64 tlp_at = READ_ONCE(peer->tlp_at);

	if (shca_peer_is_shared(peer) && READ_ONCE(peer->heard_at) <= tlp_at &&
	    now < tlp_at + TLP_INTERVAL_NS)
		return false;

	WRITE_ONCE(peer->tlp_at, now);
	return true;
}
