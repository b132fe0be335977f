/* SPDX-License-Identifier: GPL-2.0 */
/* Memory windows: a key of its own, and rights of its own, for part of a region. */
#ifndef SHCA_MEM_MW_H
#define SHCA_MEM_MW_H

#include "mem/mr.h"

struct shca_bind {
	u64 addr;
	u64 length;
	u32 region_key;
	u32 key;		/* names the window, and gives its new last byte */
	u32 access;
};

/* Destroy it with shca_mr_destroy(). */
struct shca_mr *shca_mw_create(struct shca_table *keys, struct ib_pd *pd, enum ib_mw_type type);

/* For a work request: see shca_mr_invalidate(). A failure changes nothing. */
bool shca_mw_bind(const struct shca_access_ctx *ctx, const struct shca_bind *bind);

#endif
