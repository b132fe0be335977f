/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The out-of-order queue of a requester or responder, and the rules by which a gap in the PSNs
 * counts as a loss. The queued bursts stay even then, so that only the missing packets need to be
 * resent. A burst that is in order waits here too, if it needs a page fault or more than one run.
 */
#ifndef SHCA_TRANSPORT_OOO_QUEUE_H
#define SHCA_TRANSPORT_OOO_QUEUE_H

#include "link/burst.h"
#include "mem/odp.h"
#include "transport/cc/cwnd.h"

/*
 * The most memory that one out-of-order queue may pin, and that all such queues of a device may pin
 * together.
 */
#define SHCA_OOO_BYTES		SZ_16M
#define SHCA_OOO_POOL_BYTES	SZ_64M

/*
 * The longest wait before a gap counts as a loss. A sender that changes CPU can reorder its own
 * packets by as long as the old CPU is busy.
 */
#define SHCA_GAP_WAIT_NS	(4 * NSEC_PER_MSEC)

/*
 * On a path that has lately lost packets, a gap counts as a loss sooner: once more than "tolerance"
 * later packets have arrived, or after tolerance * SHCA_WAIT_PER_PACKET_NS.
 */
#define SHCA_MIN_TOLERANCE	3
#define SHCA_WAIT_PER_PACKET_NS	(50 * NSEC_PER_USEC)

/*
 * If a gap that counts as a loss is still open after this time, the out-of-order queue is emptied.
 * The peer is gone, or will resend everything.
 */
#define SHCA_OOO_LIFE_NS	NSEC_PER_SEC

/* What the requester or the responder did with a burst. */
enum shca_verdict {
	SHCA_DONE,
	SHCA_OUT_OF_ORDER,	/* a gap comes before it; its payload is unread */
	/*
	 * The burst is in order but must wait. Its payload is unread, unless it was already queued.
	 */
	SHCA_DEFERRED,
};

/**
 * struct shca_ooo_queue - the bursts that a requester or responder cannot handle yet
 * @bursts: the struct shca_held, ordered by PSN
 * @pool: the bytes that all out-of-order queues of the device pin
 * @packets: the packets in @bursts
 * @cost: the bytes that @bursts pins
 * @gap_psn: the first missing PSN of the gap that is being timed
 * @later_packets: how many later packets have arrived since that gap opened
 * @lost_psn: the first PSN of the last gap that counted as a loss
 * @has_lost: @lost_psn is valid
 * @deferred: the first burst is in order, but waits for another run or for a page fault
 * @reordered: a packet has come late, so a gap need not be a loss
 * @tolerance: how many later packets a lossy path may deliver before a gap counts as a loss
 * @lossy_until: until when the path counts as lossy, in nanoseconds
 *
 * The queue belongs to the CPU that runs the QP.
 */
struct shca_ooo_queue {
	struct list_head bursts;
	atomic_t *pool;
	u32 packets;
	u32 cost;

	u32 gap_psn;
	u32 later_packets;
	u32 lost_psn;
	bool has_lost:1;
	bool reordered:1;
	bool deferred;
	u16 tolerance;
	u64 lossy_until;
};

void shca_ooo_init(struct shca_ooo_queue *ooo, atomic_t *pool);
void shca_ooo_clear(struct shca_ooo_queue *ooo);

bool shca_ooo_has_room(const struct shca_ooo_queue *ooo);

/*
 * Returns whether a UC or UD burst must be queued before it is copied to registered memory. Its
 * sender cannot be told to wait for a page fault, and only a queued payload can be read twice. So a
 * burst is queued whenever a page fault is possible.
 */
static inline bool shca_ooo_must_queue_first(const struct shca_ooo_queue *ooo,
					     const struct shca_burst *burst)
{
	return !burst->was_queued && (shca_odp_is_in_use() || ooo->deferred);
}

/*
 * A page fault may never end, so bursts may wait for one only while the device's out-of-order
 * queues use less than half of SHCA_OOO_POOL_BYTES.
 */
static inline bool shca_ooo_may_wait_for_page(const struct shca_ooo_queue *ooo)
{
	return atomic_read(ooo->pool) < SHCA_OOO_POOL_BYTES / 2;
}

/* Queues @burst. Returns false if there is no memory, or if it is a duplicate. */
bool shca_ooo_keep(struct shca_ooo_queue *ooo, struct shca_burst *burst);

static inline struct shca_held *shca_ooo_first(const struct shca_ooo_queue *ooo)
{
	return ooo->packets ? list_first_entry(&ooo->bursts, struct shca_held, node) : NULL;
}

/* Removes the first burst, or returns NULL. The caller frees it, or puts it back. */
struct shca_held *shca_ooo_take(struct shca_ooo_queue *ooo);
void shca_ooo_put_back(struct shca_ooo_queue *ooo, struct shca_held *held);

u64 shca_gap_wait_ns(const struct shca_ooo_queue *ooo, u64 now);

/* Counts @later_packets more packets after the gap. Returns true if that makes the gap a loss. */
bool shca_gap_count_later(struct shca_ooo_queue *ooo, u32 later_packets, u64 now);

void shca_gap_set_lost(struct shca_ooo_queue *ooo, u32 psn, u64 now);

static inline bool shca_gap_is_lost(const struct shca_ooo_queue *ooo, u32 psn)
{
	return ooo->has_lost && ooo->lost_psn == psn;
}

/*
 * Call this when a packet that counted as lost has arrived twice, and so was only reordered.
 * Doubles ooo->tolerance.
 */
void shca_gap_was_late(struct shca_ooo_queue *ooo);

#endif
