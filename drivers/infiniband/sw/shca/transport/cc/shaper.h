/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rate limits and guaranteed minimums, for QPs within traffic classes within a device.
 * A QP pays after it has sent, by moving each level's clock on, and is told when it may send
 * again. So those that share a limit take turns, with no queue and no timer but their own.
 */
#ifndef SHCA_TRANSPORT_CC_SHAPER_H
#define SHCA_TRANSPORT_CC_SHAPER_H

#include <linux/spinlock.h>
#include <linux/time64.h>

/* The low two bits of a traffic class are ECN's. */
#define SHCA_CLASS_SHIFT	2
#define SHCA_NUM_CLASSES	64

/* What a sender may make up for, after it was idle or its timer was late. */
#define SHCA_SHAPER_CREDIT_NS	(20 * NSEC_PER_MSEC)

#define SHCA_NEVER		U64_MAX

/* In bytes a second; 0 for none. */
struct shca_rates {
	u64 limit;
	u64 min;
};

struct shca_share {
	struct shca_rates rates;

	/* When what has been sent is paid for. */
	u64 limit_at;
	u64 min_at;
	u64 guaranteed_at;	/* at the limit, counting only those who have a minimum */
};

struct shca_shaper {
	spinlock_t lock;	/* guards the rest; taken with bottom halves off */
	u32 users;		/* shares that have a rate; also read without the lock */
	struct shca_share device;
	struct shca_share classes[SHCA_NUM_CLASSES];
};

struct shca_permit {
	u64 ready_at;		/* for the next burst */
	u64 min_due_at;		/* from when it is behind its minimum, or SHCA_NEVER */
};

static inline bool shca_rates_are_set(const struct shca_rates *rates)
{
	return rates->limit || rates->min;
}

static inline struct shca_share *shca_shaper_class(struct shca_shaper *shaper, u8 traffic_class)
{
	return &shaper->classes[traffic_class >> SHCA_CLASS_SHIFT];
}

void shca_shaper_init(struct shca_shaper *shaper);

/* @share is the device's or a class's. */
void shca_shaper_set(struct shca_shaper *shaper, struct shca_share *share,
		     const struct shca_rates *rates);
struct shca_rates shca_shaper_get(struct shca_shaper *shaper, const struct shca_share *share);

/* The rest is for the owner of a QP, whose share is @own. The lowest rate is 0 if it has none. */
u64 shca_shaper_lowest(struct shca_shaper *shaper, const struct shca_share *own, u8 traffic_class);
struct shca_permit shca_shaper_charge(struct shca_shaper *shaper, struct shca_share *own,
				      u8 traffic_class, u32 bytes, u64 now);

/* Moves @at on by what @bytes take at @rate, from no earlier than @credit before @now. */
u64 shca_charge_time(u64 *at, u32 bytes, u64 rate, u64 now, u64 credit);

#endif
