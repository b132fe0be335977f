// SPDX-License-Identifier: GPL-2.0
#include <linux/bitfield.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "ib/node.h"
#include "ib/port/throttle.h"

/* After a late timer, a throttled QP may send faster to make up for this much lost time. */
#define CREDIT_NS	(2 * NSEC_PER_MSEC)

/*
 * Returns the congestion state that applies: the QP's @own, or the SL's if congestion control is by
 * SL. Its CCTI is first lowered by one for each CCTI_Timer period that has passed.
 */
static struct shca_throttle *shca_throttle_decay(struct shca_throttles *throttles,
						 struct shca_throttle *own, u8 sl,
						 u64 now) __must_hold(&throttles->lock)
{
	const struct shca_sl_setting *rules = &throttles->setting.sls[sl];
	bool by_sl = be16_to_cpu(throttles->setting.control) & SHCA_THROTTLE_BY_SL;
	struct shca_throttle *throttle = by_sl ? &throttles->sls[sl] : own;
	u64 period = (u64)be16_to_cpu(rules->period) << SHCA_CONGESTION_TICK_SHIFT;
	u64 periods = period && now > throttle->eased_at ?
		      div64_u64(now - throttle->eased_at, period) : 0;

	throttle->eased_at += periods * period;
	throttle->index -= min_t(u64, periods, throttle->index);
	throttle->index = min(max_t(u16, throttle->index, rules->min_index), throttles->last_index);
	return throttle;
}

static void shca_throttle_log(struct shca_adapter_log *log, u8 sl,
			      const struct shca_adapter_log_entry *flow, u64 now)
{
	memmove(log->entries + 1, log->entries, sizeof(log->entries) - sizeof(*log->entries));
	log->entries[0] = *flow;
	log->entries[0].time = shca_congestion_time(now);
	log->sls |= cpu_to_be16(BIT(sl));
	if (log->events != cpu_to_be16(U16_MAX))
		be16_add_cpu(&log->events, 1);
}

void shca_throttle_becn(struct shca_throttles *throttles, struct shca_throttle *own, u8 sl,
			const struct shca_adapter_log_entry *flow, u64 now)
{
	const struct shca_sl_setting *rules = &throttles->setting.sls[sl];
	struct shca_throttle *throttle;
	u16 before;

	spin_lock(&throttles->lock);
	throttle = shca_throttle_decay(throttles, own, sl, now);
	before = throttle->index;
	throttle->index = min_t(u16, before + rules->increase, throttles->last_index);
	if (before < rules->trigger && throttle->index >= rules->trigger)
		shca_throttle_log(&throttles->log, sl, flow, now);
	spin_unlock(&throttles->lock);
}

/*
 * Returns the rate for CCT entry @index in bytes a second, or 0 for no limit. An entry gives the
 * delay after a packet as a multiple of the packet's own time on the link.
 */
static u64 shca_throttle_rate_at(const struct shca_throttles *throttles, u16 index)
{
	u32 multiplier = be16_get_bits(throttles->table[index], SHCA_CCT_MULTIPLIER);
	u32 shift = be16_get_bits(throttles->table[index], SHCA_CCT_SHIFT);

	if (!multiplier)
		return 0;
	return div_u64(throttles->line_rate << shift, BIT(shift) + multiplier) ?: 1;
}

u64 shca_throttle_charge(struct shca_throttles *throttles, struct shca_throttle *own, u8 sl,
			 u32 bytes, u64 now)
{
	struct shca_throttle *throttle;
	u64 rate;

	spin_lock(&throttles->lock);
	throttle = shca_throttle_decay(throttles, own, sl, now);
	rate = shca_throttle_rate_at(throttles, throttle->index);
	if (rate)
		throttle->ready_at = max(throttle->ready_at, now - min_t(u64, now, CREDIT_NS)) +
				     div64_u64((u64)bytes * NSEC_PER_SEC, rate);
	own->ready_at = throttle->ready_at;
	spin_unlock(&throttles->lock);
	return rate;
}
