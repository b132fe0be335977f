/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rate of a RoCE QP whose peer sends CNPs, by rules based on DCQCN. Rates are in bytes a
 * second, and times in nanoseconds.
 */
#ifndef SHCA_TRANSPORT_CC_DCQCN_H
#define SHCA_TRANSPORT_CC_DCQCN_H

#include <linux/bits.h>
#include <linux/types.h>

#define SHCA_DCQCN_MIN_RATE	125000ULL
#define SHCA_DCQCN_MAX_RATE	50000000000ULL
#define SHCA_DCQCN_ALPHA_ONE	BIT(15)

struct shca_dcqcn {
	u64 rate;		/* the current rate; 0 while there is no congestion */
	u64 target;
	u64 cut_at;
	u64 counted_to;		/* the end of the last period that has been applied */
	u64 bytes;		/* the bytes sent since the rate was last cut */
	u16 alpha;		/* the moving average of the share of periods with a cut */
	u8 quiet;		/* the periods since the rate was last cut */
	bool binding;		/* the rate has delayed a burst since the last cut */
};

/* The properties of the path, to which the DCQCN rules are scaled. */
struct shca_dcqcn_path {
	u64 period;		/* a little over one RTT */
	u64 first_rate;		/* an upper estimate of the rate before any cut */
	u32 mtu;
};

/* Cuts the rate for a CNP, at most once in a period. */
void shca_dcqcn_cut(struct shca_dcqcn *dcqcn, const struct shca_dcqcn_path *path, u64 now);

/* Raises the rate for the periods that have passed without a CNP. */
void shca_dcqcn_recover(struct shca_dcqcn *dcqcn, const struct shca_dcqcn_path *path, u64 now);

#endif
