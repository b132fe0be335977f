// SPDX-License-Identifier: GPL-2.0
#include <linux/math64.h>
#include <linux/minmax.h>

#include "transport/cc/shaper.h"

#define LEVELS		3

/*
 * A sender that has exceeded its guaranteed minimum rate has no guarantee until its average falls
 * back to that rate. This is the limit on that time, unless a rate limit delays the sender for
 * longer.
 */
#define MAX_DEBT_NS	(50 * NSEC_PER_MSEC)

void shca_shaper_init(struct shca_shaper *shaper)
{
	spin_lock_init(&shaper->lock);
}

void shca_shaper_set(struct shca_shaper *shaper, struct shca_share *share,
		     const struct shca_rates *rates)
{
	spin_lock_bh(&shaper->lock);
	WRITE_ONCE(shaper->users, shaper->users - shca_rates_are_set(&share->rates) +
				  shca_rates_are_set(rates));
	*share = (struct shca_share){ .rates = *rates };
	spin_unlock_bh(&shaper->lock);
}

struct shca_rates shca_shaper_get(struct shca_shaper *shaper, const struct shca_share *share)
{
	struct shca_rates rates;

	spin_lock_bh(&shaper->lock);
	rates = share->rates;
	spin_unlock_bh(&shaper->lock);
	return rates;
}

static u64 shca_shaper_lower_rate(u64 rate, const struct shca_share *share)
{
	rate = min_not_zero(rate, share->rates.limit);
	return min_not_zero(rate, share->rates.min);
}

u64 shca_shaper_lowest(struct shca_shaper *shaper, const struct shca_share *own, u8 traffic_class)
{
	u64 rate = shca_shaper_lower_rate(0, own);

	spin_lock(&shaper->lock);
	rate = shca_shaper_lower_rate(shca_shaper_lower_rate(rate,
							     shca_shaper_class(shaper,
									       traffic_class)),
				      &shaper->device);
	spin_unlock(&shaper->lock);
	return rate;
}

u64 shca_charge_time(u64 *at, u32 bytes, u64 rate, u64 now, u64 credit)
{
	if (*at + credit < now)
		*at = now - credit;
	*at += div64_u64((u64)bytes * NSEC_PER_SEC, rate);
	return *at;
}

static u64 shca_shaper_charge_level(u64 *at, u32 bytes, u64 rate, u64 now)
{
	return shca_charge_time(at, bytes, rate, now, SHCA_SHAPER_CREDIT_NS);
}

/*
 * A sender that is below its guaranteed minimum rate need not wait for the limits of the levels
 * (traffic class, device) that enclose the one with the minimum. It is still charged to those
 * limits, so the other senders wait longer. If minimums add up to more than a limit, their senders
 * share that limit.
 */
struct shca_permit shca_shaper_charge(struct shca_shaper *shaper, struct shca_share *own,
				      u8 traffic_class, u32 bytes, u64 now)
{
	struct shca_share *levels[LEVELS] = {
		own, shca_shaper_class(shaper, traffic_class), &shaper->device
	};
	struct shca_permit permit = { .min_due_at = SHCA_NEVER };
	u64 debt_limit = now + MAX_DEBT_NS;

	spin_lock(&shaper->lock);
	for (int i = 0; i < LEVELS; i++) {
		struct shca_share *share = levels[i];
		u64 limit = share->rates.limit, at;

		if (limit) {
			at = shca_shaper_charge_level(&share->limit_at, bytes, limit, now);
			debt_limit = max(debt_limit, at);
			if (permit.min_due_at != SHCA_NEVER) {
				shca_shaper_charge_level(&share->guaranteed_at, bytes, limit, now);
				at = min(at, max(permit.min_due_at, share->guaranteed_at));
			}
			permit.ready_at = max(permit.ready_at, at);
		}
		if (share->rates.min) {
			at = shca_shaper_charge_level(&share->min_at, bytes, share->rates.min, now);
			permit.min_due_at = min(permit.min_due_at, at);
		}
	}

	for (int i = 0; i < LEVELS; i++)
		levels[i]->min_at = min(levels[i]->min_at, debt_limit);
	spin_unlock(&shaper->lock);
	return permit;
}
