// SPDX-License-Identifier: GPL-2.0
#include "base/clock.h"

static u64 real_now(const struct shca_clock *clock)
{
	return ktime_get_ns();
}

static void real_wake_at(struct hrtimer *hrtimer, u64 time)
{
	hrtimer_start(hrtimer, ns_to_ktime(time), HRTIMER_MODE_ABS_SOFT);
}

const struct shca_clock shca_real_clock = {
	.now = real_now,
	.wake_at = real_wake_at,
};
