/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_KUNIT_MODEL_H
#define SHCA_KUNIT_MODEL_H

#include <linux/prandom.h>

#include "rig/rig.h"

/* The percentages of packets that a link drops, duplicates, delays and marks with CE. */
struct weather {
	struct rnd_state random;
	u32 drop, duplicate, delay, mark;
};

void set_weather(struct rig *rig, struct weather *weather, u64 seed);

/*
 * Posts random requests at both ends of an RC, XRC or RD connection, on a link with random faults.
 * Memory and completions must end up as memcpy() would have left them. @seed determines the whole
 * run.
 */
void model_run(struct kunit *test, u32 seed);

/*
 * Keeps many RC QPs busy, in both directions, on one slow lossless link (see crowd.c). No QP may
 * fail or starve, and retransmissions must be rare. If the link is then cut, all QPs must fail on
 * time.
 */
void model_run_crowd(struct kunit *test, u32 seed);

#endif
