// SPDX-License-Identifier: GPL-2.0
/*
 * DCQCN needs no timer here. The periods that have passed are applied when the rate is next used.
 */
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "transport/cc/dcqcn.h"

#define GAIN_SHIFT		5

/* Each period of additive increase lets the QP send 1/16 of an MTU more per period. */
#define STEPS_PER_PACKET	16

/*
 * The stages of recovery, in periods with no cut: fast recovery, additive increase, and
 * multiplicative increase. After PERIODS_TO_END the limit is lifted.
 */
#define FAST_PERIODS		5
#define ADDITIVE_PERIODS	25
#define PERIODS_TO_END		250

static void shca_dcqcn_count_period(struct shca_dcqcn *dcqcn, u64 step)
{
	/* The first period is the one that had the cut, so it does not lower alpha. */
	if (dcqcn->quiet++)
		dcqcn->alpha -= dcqcn->alpha >> GAIN_SHIFT;

	if (dcqcn->quiet > FAST_PERIODS)
		dcqcn->target += step;
	if (dcqcn->quiet > FAST_PERIODS + ADDITIVE_PERIODS)
		dcqcn->target += dcqcn->target / 32;

	dcqcn->target = min(dcqcn->target, SHCA_DCQCN_MAX_RATE);
	dcqcn->rate = dcqcn->quiet < PERIODS_TO_END ? (dcqcn->rate + dcqcn->target + 1) / 2 : 0;
}

void shca_dcqcn_recover(struct shca_dcqcn *dcqcn, const struct shca_dcqcn_path *path, u64 now)
{
	u64 bytes = path->mtu / STEPS_PER_PACKET;

	while (dcqcn->rate && now - dcqcn->counted_to >= path->period) {
		dcqcn->counted_to += path->period;
		shca_dcqcn_count_period(dcqcn, div64_u64(bytes * NSEC_PER_SEC, path->period));
	}
}

void shca_dcqcn_cut(struct shca_dcqcn *dcqcn, const struct shca_dcqcn_path *path, u64 now)
{
	u64 rate;

	shca_dcqcn_recover(dcqcn, path, now);
	if (dcqcn->rate && !dcqcn->quiet)
		return;

	/* A software port has no line rate to start from, so cut from what the QP really sends. */
	rate = dcqcn->rate;
	if (!rate) {
		rate = min(path->first_rate, SHCA_DCQCN_MAX_RATE);
		dcqcn->binding = false;
		dcqcn->alpha = SHCA_DCQCN_ALPHA_ONE;
	} else if (!dcqcn->binding) {
		rate = clamp(mul_u64_u64_div_u64(dcqcn->bytes, NSEC_PER_SEC, now - dcqcn->cut_at),
			     rate / 16, rate);
	}

	/*
	 * CNPs keep coming while a congested queue drains. So a cut that directly follows another
	 * moves the target rate only halfway to the current rate. Otherwise the target would fall
	 * far below the QP's fair share.
	 */
	dcqcn->target = dcqcn->binding && dcqcn->quiet == 1 ? (dcqcn->target + rate) / 2 :
							      max(rate, SHCA_DCQCN_MIN_RATE);
	rate -= rate * dcqcn->alpha / (2 * SHCA_DCQCN_ALPHA_ONE);
	dcqcn->rate = max(rate, SHCA_DCQCN_MIN_RATE);
	dcqcn->alpha += (SHCA_DCQCN_ALPHA_ONE - dcqcn->alpha) >> GAIN_SHIFT;
	dcqcn->cut_at = now;
	dcqcn->counted_to = now;
	dcqcn->bytes = 0;
	dcqcn->quiet = 0;
	dcqcn->binding = false;
}
