/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rate limits and guaranteed minimums at three levels: QP, traffic class and device. A QP is
 * charged after it has sent, which advances a virtual clock at each level, and is told when it may
 * send again. So QPs that share a limit alternate, with no queue and no timer but their own.
 */
#ifndef SHCA_TRANSPORT_CC_SHAPER_H
#define SHCA_TRANSPORT_CC_SHAPER_H

#include <linux/spinlock.h>
#include <linux/time64.h>

/* The low two bits of a traffic class are the ECN field, and do not select a class. */
#define SHCA_CLASS_SHIFT	2
#define SHCA_NUM_CLASSES	64

/* How much time a sender may catch up on, after it was idle or its timer was late. */
#define SHCA_SHAPER_CREDIT_NS	(20 * NSEC_PER_MSEC)

#define SHCA_NEVER		U64_MAX

/* A limit and a guaranteed minimum, in bytes a second. 0 means none. */
struct shca_rates {
	u64 limit;
	u64 min;
};

struct shca_share {
	struct shca_rates rates;

	/*
	 * Virtual clocks, in nanoseconds: when the bytes charged so far will have been sent at each
	 * rate.
	 */
	u64 limit_at;
	u64 min_at;
	u64 guaranteed_at;	/* as limit_at, but counts only senders with a minimum */
};

struct shca_shaper {
	spinlock_t lock;	/* guards the fields below; taken with bottom halves off */
	u32 users;		/* how many of the shares below have rates; read locklessly too */
	struct shca_share device;
	struct shca_share classes[SHCA_NUM_CLASSES];
};

struct shca_permit {
	u64 ready_at;		/* when the next burst may be sent */
	u64 min_due_at;		/* when the QP falls below a minimum rate, or SHCA_NEVER */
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

/* Sets the rates of @share, which is the device's or a traffic class's. */
void shca_shaper_set(struct shca_shaper *shaper, struct shca_share *share,
		     const struct shca_rates *rates);
struct shca_rates shca_shaper_get(struct shca_shaper *shaper, const struct shca_share *share);

/*
 * shca_shaper_lowest() and shca_shaper_charge() are for the owner of a QP, whose own rates are in
 * @own. shca_shaper_lowest() returns the lowest limit or minimum of the QP, its traffic class and
 * the device, or 0 if there is none.
 */
u64 shca_shaper_lowest(struct shca_shaper *shaper, const struct shca_share *own, u8 traffic_class);
struct shca_permit shca_shaper_charge(struct shca_shaper *shaper, struct shca_share *own,
				      u8 traffic_class, u32 bytes, u64 now);

/*
 * Advances the virtual clock @at by the time that @bytes take at @rate, and returns the new time. A
 * clock that is more than @credit nanoseconds behind @now is first moved up to that point.
 */
u64 shca_charge_time(u64 *at, u32 bytes, u64 rate, u64 now, u64 credit);

#endif
