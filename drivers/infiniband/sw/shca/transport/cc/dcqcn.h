/* SPDX-License-Identifier: GPL-2.0 */
/* The rate of a QP whose peer reports congestion, after DCQCN. Rates are in bytes a second. */
#ifndef SHCA_TRANSPORT_CC_DCQCN_H
#define SHCA_TRANSPORT_CC_DCQCN_H

#include <linux/bits.h>
#include <linux/types.h>

#define SHCA_DCQCN_MIN_RATE	125000ULL
#define SHCA_DCQCN_MAX_RATE	50000000000ULL
#define SHCA_DCQCN_ALPHA_ONE	BIT(15)

struct shca_dcqcn {
	u64 rate;		/* 0 while there is no congestion */
	u64 target;
	u64 cut_at;
	u64 counted_to;		/* the end of the last period that has had its effect */
	u64 bytes;		/* sent since the cut */
	u16 alpha;		/* how often periods have had a cut */
	u8 quiet;		/* periods since the cut */
	bool binding;		/* the rate has held something back since the cut */
};

/* What the rules are scaled to. */
struct shca_dcqcn_path {
	u64 period;		/* in nanoseconds: a little over a round trip */
	u64 first_rate;		/* the most that it can be sending at, as far as is known */
	u32 mtu;
};

/* A CNP has come. It counts once in a period. */
void shca_dcqcn_cut(struct shca_dcqcn *dcqcn, const struct shca_dcqcn_path *path, u64 now);

/* Raises the rate for the periods that have passed without one. */
void shca_dcqcn_recover(struct shca_dcqcn *dcqcn, const struct shca_dcqcn_path *path, u64 now);

#endif
