/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_KUNIT_MODEL_H
#define SHCA_KUNIT_MODEL_H

#include <linux/prandom.h>

#include "rig/rig.h"

/* What a link does to packets, in percent. */
struct weather {
	struct rnd_state random;
	u32 drop, duplicate, delay, mark;
};

void set_weather(struct rig *rig, struct weather *weather, u64 seed);

/*
 * Random requests of both ends of an RC, XRC or RD connection, in random weather. Memory and
 * completions must end up as memcpy() would have left them. The seed decides everything.
 */
void model_run(struct kunit *test, u32 seed);

/*
 * crowd.c. Many RC QPs stay busy, in both directions, on one slow link that loses nothing. None may
 * fail or starve, and hardly a packet may be sent twice. If it is then cut, all fail on time.
 */
void model_run_crowd(struct kunit *test, u32 seed);

#endif
