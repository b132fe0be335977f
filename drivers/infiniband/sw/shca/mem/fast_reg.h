/* SPDX-License-Identifier: GPL-2.0 */
/* Fast registration MRs, which ULPs map anew for each I/O. */
#ifndef SHCA_MEM_FAST_REG_H
#define SHCA_MEM_FAST_REG_H

#include "mem/mr.h"

/* Creates an MR for @max_entries pages, or with @gaps for that many SGEs of any alignment. */
struct shca_mr *shca_mr_create_fast_reg(struct shca_table *keys, struct ib_pd *pd,
					u32 max_entries, bool gaps);

/*
 * Prepares the mapping for the next IB_WR_REG_MR, as ib_map_mr_sg(). The memory that the MR's key
 * reaches does not change yet.
 */
int shca_mr_stage(struct shca_mr *mr, struct scatterlist *sg, int sg_nents,
		  unsigned int *sg_offset);

/*
 * Executes IB_WR_REG_MR: the mapping from shca_mr_stage() takes effect. Call it in the same context
 * as shca_mr_invalidate().
 */
bool shca_mr_fast_reg(const struct shca_access_ctx *ctx, u32 key, u32 access);

/*
 * Returns the memory at @offset, which must be within @extents. Cuts *@len to what is contiguous.
 */
void *shca_extents_find(const struct shca_extents *extents, u64 offset, u32 *len);

#endif
