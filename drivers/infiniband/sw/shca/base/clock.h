/* SPDX-License-Identifier: GPL-2.0 */
/* The time that QPs and transmit queues go by. Tests have a clock of their own. */
#ifndef SHCA_BASE_CLOCK_H
#define SHCA_BASE_CLOCK_H

#include <linux/hrtimer.h>

/* Times are in nanoseconds, and never 0. */
struct shca_clock {
	u64 (*now)(const struct shca_clock *clock);
	void (*wake_at)(struct hrtimer *hrtimer, u64 time);
};

extern const struct shca_clock shca_real_clock;

#endif
