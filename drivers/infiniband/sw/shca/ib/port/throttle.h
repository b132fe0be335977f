/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How an InfiniBand adapter slows down. Each BECN raises a sender's index (CCTI) into the
 * congestion control table (CCT), whose entries are delays between packets, and time lowers it
 * again. A congestion manager sets the table and the rules. No timer runs: elapsed periods are
 * applied when the index is next used.
 */
#ifndef SHCA_IB_PORT_THROTTLE_H
#define SHCA_IB_PORT_THROTTLE_H

#include <linux/spinlock.h>

#include "link/port.h"
#include "wire/congestion.h"

/* The CCT has as many blocks as OpenSM can fill. */
#define SHCA_CCT_BLOCKS		2

/* The congestion control state of an end port. */
struct shca_throttles {
	spinlock_t lock;		/* guards the fields below; taken with bottom halves off */
	u64 line_rate;			/* the link's rate, in bytes a second */
	struct shca_adapter_setting setting;
	u16 last_index;
	__be16 table[SHCA_CCT_BLOCKS * SHCA_CCT_PER_BLOCK];
	struct shca_throttle sls[SHCA_NUM_SLS];
	struct shca_adapter_log log;
};

static inline void shca_throttles_init(struct shca_throttles *throttles)
{
	spin_lock_init(&throttles->lock);
}

/* Handles a BECN for a QP whose state is @own. @flow is the entry for the congestion log. */
void shca_throttle_becn(struct shca_throttles *throttles, struct shca_throttle *own, u8 sl,
			const struct shca_adapter_log_entry *flow, u64 now);

/*
 * Charges @bytes to a QP. Returns the rate that it is limited to, or 0. With a rate, own->ready_at
 * says when it may send again.
 */
u64 shca_throttle_charge(struct shca_throttles *throttles, struct shca_throttle *own, u8 sl,
			 u32 bytes, u64 now);

#endif
