/* SPDX-License-Identifier: GPL-2.0 */
/* Regions that kernel consumers map anew for each I/O. */
#ifndef SHCA_MEM_FAST_REG_H
#define SHCA_MEM_FAST_REG_H

#include "mem/mr.h"

/* For @max_entries pages, or with @gaps for as many elements of any alignment. */
struct shca_mr *shca_mr_create_fast_reg(struct shca_table *keys, struct ib_pd *pd,
					u32 max_entries, bool gaps);

/* As ib_map_mr_sg(). It changes nothing that a key reaches. */
int shca_mr_stage(struct shca_mr *mr, struct scatterlist *sg, int sg_nents,
		  unsigned int *sg_offset);

/* Make what was staged the mapping. For a work request: see shca_mr_invalidate(). */
bool shca_mr_fast_reg(const struct shca_access_ctx *ctx, u32 key, u32 access);

/* The memory at @offset, which the extents cover. Cuts *@len to what is contiguous. */
void *shca_extents_find(const struct shca_extents *extents, u64 offset, u32 *len);

#endif
