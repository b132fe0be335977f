/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How an InfiniBand adapter slows down. Each BECN moves a sender along the congestion control
 * table, whose entries are pauses between packets, and time moves it back. A congestion manager
 * gives the table and the rules. No timer runs: periods are counted when there is a need.
 */
#ifndef SHCA_IB_PORT_THROTTLE_H
#define SHCA_IB_PORT_THROTTLE_H

#include <linux/spinlock.h>

#include "link/port.h"
#include "wire/congestion.h"

/* As much as OpenSM can fill. */
#define SHCA_CCT_BLOCKS		2

/* Of a port. */
struct shca_throttles {
	spinlock_t lock;		/* guards the rest; taken with bottom halves off */
	u64 line_rate;			/* in bytes a second */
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

/* A BECN has come to a QP whose throttle is @own. @flow is what the log is to say of it. */
void shca_throttle_becn(struct shca_throttles *throttles, struct shca_throttle *own, u8 sl,
			const struct shca_adapter_log_entry *flow, u64 now);

/* Returns the rate that it is held to, or 0. With one, own->ready_at says when to go on. */
u64 shca_throttle_charge(struct shca_throttles *throttles, struct shca_throttle *own, u8 sl,
			 u32 bytes, u64 now);

#endif
