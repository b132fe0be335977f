/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bursts that came before their turn. A sender that moves to another CPU can
 * overtake itself, so a gap is given a moment to fill before it counts as loss.
 */
#ifndef SHCA_TRANSPORT_EARLY_H
#define SHCA_TRANSPORT_EARLY_H

#include "link/burst.h"

#define SHCA_MAX_EARLY		32

/*
 * The other CPU may be busy for a whole time slice. But where a gap has lately stayed
 * open, the next is more likely a loss too.
 */
#define SHCA_GAP_WAIT_NS	(10 * NSEC_PER_MSEC)
#define SHCA_LOSSY_GAP_WAIT_NS	NSEC_PER_MSEC
#define SHCA_LOSSY_FOR_NS	NSEC_PER_SEC

/* What the requester or the responder made of a burst. */
enum shca_verdict {
	SHCA_DONE,
	SHCA_EARLY,		/* its payload is untouched */
};

struct shca_early {
	struct list_head bursts;	/* of shca_held, by PSN */
	u32 count;
	u64 lossy_until;
};

static inline void shca_early_init(struct shca_early *early)
{
	INIT_LIST_HEAD(&early->bursts);
	early->count = 0;
	early->lossy_until = 0;
}

/* False if there is no room. */
bool shca_early_keep(struct shca_early *early, struct shca_burst *burst);

/* The caller frees the burst, or puts it back. NULL if there is none. */
struct shca_held *shca_early_take(struct shca_early *early);
void shca_early_put_back(struct shca_early *early, struct shca_held *held);

void shca_early_clear(struct shca_early *early);

#endif
