// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>

#include "roce/roce.h"
#include "roce/trial.h"
#include "udp/udp.h"

/* How many peers that no path uses are remembered. */
#define MAX_IDLE	256

/* After this time with no path, another host may have the address. */
#define FORGET_AFTER	(2 * HZ)

/*
 * The wait before a question is asked again. It doubles with each miss, up to 6.4 s. An answered
 * trial is repeated too: seldom, but soon after a loss.
 */
#define FIRST_WAIT	(HZ / 20)
#define MAX_MISSES	8
#define RENEW_AFTER	(60 * HZ)
#define DOUBT_AFTER	(HZ / 5)

/* The answer counts as no once the wait after this many misses is over. */
#define MISSES_FOR_NO	3

/* How many trials the driver itself answers in a tenth of a second. */
#define ANSWERS_PER_TENTH	100

#define TID_GSO		BIT_ULL(0)

void shca_roce_peers_init(struct shca_roce_peers *peers)
{
	spin_lock_init(&peers->lock);
	hash_init(peers->table);
	INIT_LIST_HEAD(&peers->idle);
	ratelimit_state_init(&peers->answer_limit, HZ / 10, ANSWERS_PER_TENTH);
	ratelimit_set_flags(&peers->answer_limit, RATELIMIT_MSG_ON_RELEASE);
}

static void shca_roce_peers_free_oldest(struct shca_roce_peers *peers)
{
	struct shca_roce_peer *peer = list_first_entry(&peers->idle, typeof(*peer), idle_node);

	list_del(&peer->idle_node);
	peers->num_idle--;
	hash_del(&peer->node);
	kfree(peer);
}

void shca_roce_peers_destroy(struct shca_roce_peers *peers)
{
	while (peers->num_idle)
		shca_roce_peers_free_oldest(peers);
	WARN_ON(!hash_empty(peers->table));
}

static u32 shca_roce_peer_key(const union ib_gid *address)
{
	return __ipv6_addr_jhash(shca_gid_in6(address), net_hash_mix(&init_net));
}

static struct shca_roce_peer *shca_roce_peer_find(struct shca_roce_peers *peers,
						  const union ib_gid *address,
						  const struct shca_scope *scope)
	__must_hold(&peers->lock)
{
	struct shca_roce_peer *peer;

	hash_for_each_possible(peers->table, peer, node, shca_roce_peer_key(address))
		if (shca_same_gid(&peer->address, address) && shca_same_scope(&peer->scope, scope))
			return peer;
	return NULL;
}

static bool shca_question_is_due(const struct shca_question *question, unsigned long if_answered)
{
	return jiffies - question->asked_at >=
	       (question->misses ? FIRST_WAIT << (question->misses - 1) : if_answered);
}

/* Returns true if the question has gone unanswered for so long that the answer counts as no. */
static bool shca_question_ask(struct shca_question *question)
{
	bool no = question->misses >= MISSES_FOR_NO;

	question->asked_at = jiffies;
	question->misses = min(question->misses + 1, MAX_MISSES);
	return no;
}

static void shca_roce_peer_set(struct shca_roce_peer *peer, enum shca_trait trait,
			       enum shca_trait opposite)
{
	set_bit(trait, &peer->traits);
	clear_bit(opposite, &peer->traits);
}

/* Stops GSO until a new trial is answered, and makes that trial due. */
static void shca_roce_peer_forget_gso(struct shca_roce_peer *peer)
{
	clear_bit(SHCA_TRAIT_TAKES_GSO, &peer->traits);
	peer->tid = get_random_u64() & ~TID_GSO;
	peer->gso = (struct shca_question){ .asked_at = jiffies - RENEW_AFTER };
	peer->checksum = peer->gso;
	peer->lone_answers = 0;
	peer->gso_worked = false;
}

/* The first mark waits as if one had just been missed, since a trial's answer may make it moot. */
static void shca_roce_peer_start_over(struct shca_roce_peer *peer)
{
	shca_roce_peer_forget_gso(peer);
	clear_bit(SHCA_TRAIT_TAKES_CHECKSUMS, &peer->traits);
	clear_bit(SHCA_TRAIT_IS_SHCA, &peer->traits);
	peer->cnp = (struct shca_question){ .asked_at = jiffies, .misses = 1 };
	WRITE_ONCE(peer->reviewed_at, jiffies - 1);
}

void shca_roce_peers_forget_gso(struct shca_roce_peers *peers)
{
	struct shca_roce_peer *peer;
	int bucket;

	spin_lock_bh(&peers->lock);
	hash_for_each(peers->table, bucket, peer, node)
		shca_roce_peer_forget_gso(peer);
	spin_unlock_bh(&peers->lock);
}

static struct shca_roce_peer *shca_roce_peer_take(struct shca_roce_peers *peers,
						  const struct shca_av *av)
	__must_hold(&peers->lock)
{
	struct shca_roce_peer *peer = shca_roce_peer_find(peers, &av->dgid, &av->scope);

	if (!peer) {
		peer = kzalloc(sizeof(*peer), GFP_ATOMIC | __GFP_NOWARN);
		if (!peer)
			return NULL;
		peer->address = av->dgid;
		peer->scope = av->scope;
		hash_add(peers->table, &peer->node, shca_roce_peer_key(&av->dgid));
		shca_roce_peer_start_over(peer);
	} else if (!peer->users) {
		list_del(&peer->idle_node);
		peers->num_idle--;
		if (jiffies - peer->reviewed_at > FORGET_AFTER)
			shca_roce_peer_start_over(peer);
	}
	peer->users++;
	return peer;
}

struct shca_roce_peer *shca_roce_peer_get(struct shca_roce_port *roce, const struct shca_av *av)
{
	struct shca_roce_peer *peer;

	spin_lock_bh(&roce->peers.lock);
	peer = shca_roce_peer_take(&roce->peers, av);
	spin_unlock_bh(&roce->peers.lock);
	return peer;
}

void shca_roce_peer_put(struct shca_roce_port *roce, struct shca_roce_peer *peer)
{
	struct shca_roce_peers *peers = &roce->peers;

	if (!peer)
		return;

	spin_lock_bh(&peers->lock);
	if (!--peer->users) {
		list_add_tail(&peer->idle_node, &peers->idle);
		if (++peers->num_idle > MAX_IDLE)
			shca_roce_peers_free_oldest(peers);
	}
	spin_unlock_bh(&peers->lock);
}

/* Returns whether a trial of GSO is due, and counts it as sent. */
static bool shca_roce_peer_asks_gso(struct shca_roce_peer *peer)
{
	unsigned long wait = READ_ONCE(peer->doubted) ? DOUBT_AFTER : RENEW_AFTER;

	if (!shca_question_is_due(&peer->gso, wait) && !shca_question_is_due(&peer->checksum, wait))
		return false;

	WRITE_ONCE(peer->doubted, false);
	if (shca_question_ask(&peer->gso))
		clear_bit(SHCA_TRAIT_TAKES_GSO, &peer->traits);
	if (shca_question_ask(&peer->checksum))
		clear_bit(SHCA_TRAIT_TAKES_CHECKSUMS, &peer->traits);
	return true;
}

/* Returns whether a congestion mark is due, and counts it as sent. */
static bool shca_roce_peer_asks_cnp(struct shca_roce_peer *peer, bool has_trials)
{
	bool awaits_trial = has_trials && peer->gso.misses && peer->gso.misses <= MISSES_FOR_NO;

	if (!peer->cnp.misses || awaits_trial || !shca_question_is_due(&peer->cnp, 0))
		return false;

	if (peer->cnp.misses > MISSES_FOR_NO)
		shca_roce_peer_set(peer, SHCA_TRAIT_SENDS_NO_CNPS, SHCA_TRAIT_SENDS_CNPS);
	shca_question_ask(&peer->cnp);
	return true;
}

bool shca_roce_peer_review(struct shca_roce_port *roce, struct shca_roce_peer *peer,
			   const struct shca_av *av, u16 pkey, bool can_mark)
{
	struct shca_trial trial = { .av = av, .src_qpn = SHCA_TRIAL_QPN, .pkey = pkey };
	bool has_trials = shca_udp_bursts(&roce->port), tries, again, marks;
	u64 tid;

	spin_lock(&roce->peers.lock);
	WRITE_ONCE(peer->reviewed_at, jiffies);
	tries = has_trials && shca_roce_peer_asks_gso(peer);
	again = peer->gso.misses > 1;
	marks = can_mark && shca_roce_peer_asks_cnp(peer, has_trials);
	tid = peer->tid;
	spin_unlock(&roce->peers.lock);

	if (tries) {
		trial.tid = tid | TID_GSO;
		trial.framing = SHCA_FRAMING_GSO;
		shca_trial_send(&roce->port, &trial);
	}

	/* After a miss, a lone packet tells broken segmentation from a refused checksum. */
	if (tries && again) {
		trial.tid = tid;
		trial.framing = SHCA_FRAMING_CHECKSUMS;
		shca_trial_send(&roce->port, &trial);
	}
	return marks;
}

void shca_roce_peer_try(struct shca_roce_port *roce, const struct shca_av *av, u16 pkey)
{
	struct shca_roce_peer *peer = shca_roce_peer_get(roce, av);

	if (peer)
		shca_roce_peer_review(roce, peer, av, pkey, false);
	shca_roce_peer_put(roce, peer);
}

/* Such an answer bypasses the fair queue, and shows that the port is an shca. */
bool shca_roce_answers_at_once(struct shca_roce_port *roce)
{
	return READ_ONCE(roce->echo.answers) && __ratelimit(&roce->peers.answer_limit);
}

static bool shca_roce_interface_segments(const struct shca_roce_port *roce)
{
	return READ_ONCE(roce->ndev->features) & NETIF_F_GSO_UDP_L4;
}

static void shca_roce_peer_gso_arrived(struct shca_roce_port *roce, struct shca_roce_peer *peer)
	__must_hold(&roce->peers.lock)
{
	if (shca_roce_peer_has(peer, SHCA_TRAIT_LOSES_GSO) && shca_roce_interface_segments(roce))
		WRITE_ONCE(roce->peers.offload_failed, false);

	shca_roce_peer_set(peer, SHCA_TRAIT_TAKES_GSO, SHCA_TRAIT_LOSES_GSO);
	peer->gso.misses = 0;
	peer->lone_answers = 0;
	peer->gso_worked = true;
}

/* On a lossy path a few misses can be chance, so it takes more to blame GSO that has worked. */
static void shca_roce_peer_only_lone_arrived(struct shca_roce_port *roce,
					     struct shca_roce_peer *peer)
	__must_hold(&roce->peers.lock)
{
	u8 enough = peer->gso_worked ? MAX_MISSES : MISSES_FOR_NO;
	bool offloaded = shca_roce_interface_segments(roce);

	if (peer->lone_answers == enough || ++peer->lone_answers < enough)
		return;

	if (!shca_roce_peer_has(peer, SHCA_TRAIT_LOSES_GSO))
		net_warn_ratelimited("shca: %s: bursts to %pI6c are lost, so it gets lone packets%s\n",
				     roce->port.name, &peer->address,
				     offloaded ? "; try turning tx-udp-segmentation off" : "");
	shca_roce_peer_set(peer, SHCA_TRAIT_LOSES_GSO, SHCA_TRAIT_TAKES_GSO);
	if (offloaded)
		WRITE_ONCE(roce->peers.offload_failed, true);
}

/* Returns whether the peer was being asked. */
static bool shca_roce_peer_sends_cnps(struct shca_roce_peer *peer)
{
	bool asked = peer->cnp.misses;

	shca_roce_peer_set(peer, SHCA_TRAIT_SENDS_CNPS, SHCA_TRAIT_SENDS_NO_CNPS);
	peer->cnp.misses = 0;
	return asked;
}

static void shca_roce_peer_take_answer(struct shca_roce_port *roce, struct shca_roce_peer *peer,
				       u64 tid, u16 flags) __must_hold(&roce->peers.lock)
{
	set_bit(SHCA_TRAIT_TAKES_CHECKSUMS, &peer->traits);
	peer->checksum.misses = 0;
	if (tid & TID_GSO)
		shca_roce_peer_gso_arrived(roce, peer);
	else if (peer->gso.misses)
		shca_roce_peer_only_lone_arrived(roce, peer);

	assign_bit(SHCA_TRAIT_IS_SHCA, &peer->traits, flags & SHCA_ANSWER_OF_SHCA);
	if (flags & SHCA_ANSWER_SENDS_CNPS)
		shca_roce_peer_sends_cnps(peer);
}

void shca_roce_peer_answered(struct shca_roce_port *roce, const struct shca_origin *origin, u64 tid,
			     u16 flags)
{
	struct shca_roce_peer *peer;

	spin_lock(&roce->peers.lock);
	peer = shca_roce_peer_find(&roce->peers, &origin->sgid, &origin->scope);
	if (peer && (tid & ~TID_GSO) == peer->tid)
		shca_roce_peer_take_answer(roce, peer, tid, flags);
	spin_unlock(&roce->peers.lock);
}

bool shca_roce_peer_note(struct shca_roce_port *roce, struct shca_roce_peer *peer,
			 enum shca_trait trait)
{
	/* A stale value of misses only costs a turn of the lock, or puts the answer off. */
	if (trait == SHCA_TRAIT_SENDS_CNPS && data_race(peer->cnp.misses)) {
		bool asked;

		spin_lock(&roce->peers.lock);
		asked = shca_roce_peer_sends_cnps(peer);
		spin_unlock(&roce->peers.lock);
		return asked;
	}

	if (trait == SHCA_TRAIT_ANSWERS_SHORT_READS)
		clear_bit(SHCA_TRAIT_IGNORES_SHORT_READS, &peer->traits);
	else if (trait == SHCA_TRAIT_IGNORES_SHORT_READS)
		clear_bit(SHCA_TRAIT_ANSWERS_SHORT_READS, &peer->traits);
	if (!test_bit(trait, &peer->traits))
		set_bit(trait, &peer->traits);
	return false;
}

u32 shca_roce_peer_traits_of(struct shca_roce_port *roce, const struct shca_av *av)
{
	const struct shca_roce_peer *peer;
	u32 traits;

	spin_lock_bh(&roce->peers.lock);
	peer = shca_roce_peer_find(&roce->peers, &av->dgid, &av->scope);
	traits = peer ? READ_ONCE(peer->traits) : 0;
	spin_unlock_bh(&roce->peers.lock);
	return traits;
}
