/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bursts that came before their turn, and how long the gap before them is given to fill.
 * They are kept when it counts as a loss, so that only what is missing need come again.
 * A burst whose turn has come waits here too, if it is too long a job or needs a page fault.
 */
#ifndef SHCA_TRANSPORT_OOO_QUEUE_H
#define SHCA_TRANSPORT_OOO_QUEUE_H

#include "link/burst.h"
#include "mem/odp.h"
#include "transport/cc/cwnd.h"

/* The memory that one half of a QP may pin, and all the QPs of a port. */
#define SHCA_OOO_BYTES		SZ_16M
#define SHCA_OOO_POOL_BYTES	SZ_64M

/* A sender that changes CPU can overtake itself, by as long as the other CPU is busy. */
#define SHCA_GAP_WAIT_NS	(4 * NSEC_PER_MSEC)

/*
 * On a path that has lately lost packets, a gap is a loss once more than its tolerance
 * of later packets have come, or after this long for each of those.
 */
#define SHCA_MIN_TOLERANCE	3
#define SHCA_WAIT_PER_PACKET_NS	(200 * NSEC_PER_USEC)

/* If the gap is still open after this, the peer is gone or will send it all again. */
#define SHCA_OOO_LIFE_NS	NSEC_PER_SEC

/* What the requester or the responder made of a burst. */
enum shca_verdict {
	SHCA_DONE,
	SHCA_OUT_OF_ORDER,	/* its payload is untouched */
	SHCA_DEFERRED,		/* likewise, unless it was kept already: it is due, but must wait */
};

struct shca_ooo_queue {
	struct list_head bursts;	/* of shca_held, by PSN */
	atomic_t *pool;			/* what the port's QPs pin together */
	u32 packets;
	u32 cost;

	u32 gap_psn;
	u32 later_packets;		/* later packets that have come since it opened */
	u32 lost_psn;			/* the last gap that counted as a loss */
	bool has_lost;
	bool deferred;			/* the first burst is due, but waits for a turn or a page */
	u16 tolerance;
	u64 lossy_until;
};

void shca_ooo_init(struct shca_ooo_queue *ooo, atomic_t *pool);
void shca_ooo_clear(struct shca_ooo_queue *ooo);

bool shca_ooo_has_room(const struct shca_ooo_queue *ooo);

/*
 * The sender of a UC or UD packet cannot be told to wait for a page fault, and a payload can be
 * read only once. So where a fault is possible, each burst is kept before it is placed.
 */
static inline bool shca_ooo_must_queue_first(const struct shca_ooo_queue *ooo,
					     const struct shca_burst *burst)
{
	return !burst->was_queued && (shca_odp_is_in_use() || ooo->deferred);
}

/* A fault may never end, so the bursts that wait for one leave half of the pool to the others. */
static inline bool shca_ooo_may_wait_for_page(const struct shca_ooo_queue *ooo)
{
	return atomic_read(ooo->pool) < SHCA_OOO_POOL_BYTES / 2;
}

/* False if there is no memory, or it is there already. */
bool shca_ooo_keep(struct shca_ooo_queue *ooo, struct shca_burst *burst);

static inline struct shca_held *shca_ooo_first(const struct shca_ooo_queue *ooo)
{
	return ooo->packets ? list_first_entry(&ooo->bursts, struct shca_held, node) : NULL;
}

/* The caller frees the burst, or puts it back. NULL if there is none. */
struct shca_held *shca_ooo_take(struct shca_ooo_queue *ooo);
void shca_ooo_put_back(struct shca_ooo_queue *ooo, struct shca_held *held);

u64 shca_gap_wait_ns(const struct shca_ooo_queue *ooo, u64 now);

/* @witnesses more packets have come after the gap. True if that makes it a loss. */
bool shca_gap_count_later(struct shca_ooo_queue *ooo, u32 later_packets, u64 now);

void shca_gap_set_lost(struct shca_ooo_queue *ooo, u32 psn, u64 now);

static inline bool shca_gap_is_lost(const struct shca_ooo_queue *ooo, u32 psn)
{
	return ooo->has_lost && ooo->lost_psn == psn;
}

/* What counted as lost has come twice, so it was only late. */
void shca_gap_was_late(struct shca_ooo_queue *ooo);

#endif
