/* SPDX-License-Identifier: GPL-2.0 */
/* The time source of QPs and transmit queues. KUnit tests substitute a fake clock. */
#ifndef SHCA_BASE_CLOCK_H
#define SHCA_BASE_CLOCK_H

#include <linux/hrtimer.h>

/* A clock's times are in nanoseconds, and are never 0. */
struct shca_clock {
	u64 (*now)(const struct shca_clock *clock);
	/* Makes @hrtimer fire at @time, or up to @slack later. */
	void (*wake_at)(struct hrtimer *hrtimer, u64 time, u64 slack);
};

extern const struct shca_clock shca_real_clock;

#endif
