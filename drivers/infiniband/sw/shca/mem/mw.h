/* SPDX-License-Identifier: GPL-2.0 */
/* Memory windows. An MW gives part of an MR its own R_Key and access flags. */
#ifndef SHCA_MEM_MW_H
#define SHCA_MEM_MW_H

#include "mem/mr.h"

struct shca_bind {
	u64 addr;
	u64 length;
	u32 region_key;
	u32 key;		/* names the MW, and gives its new tag byte */
	u32 access;
};

/* Creates an unbound MW. Destroy it with shca_mr_destroy(). */
struct shca_mr *shca_mw_create(struct shca_table *keys, struct ib_pd *pd, enum ib_mw_type type);

/*
 * Executes IB_WR_BIND_MW. Call it in the same context as shca_mr_invalidate(). A failure changes
 * nothing.
 */
bool shca_mw_bind(const struct shca_access_ctx *ctx, const struct shca_bind *bind);

#endif
