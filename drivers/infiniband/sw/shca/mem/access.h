/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The only way to registered memory. A cursor walks a scatter list, and checks
 * key, PD, rights and range as it reaches each element. All of it runs under RCU
 * with bottom halves off.
 */
#ifndef SHCA_MEM_ACCESS_H
#define SHCA_MEM_ACCESS_H

#include "mem/mr.h"

/* On whose behalf memory is accessed. */
struct shca_domain {
	struct shca_table *keys;
	const struct ib_pd *pd;
	bool kernel;		/* may use SHCA_DMA_LKEY */
};

struct shca_cursor {
	const struct shca_domain *domain;
	u32 rights;

	/* The elements not yet reached, and how far into them to start. */
	const struct ib_sge *sge;
	u32 num_sge;
	u32 skip;

	/* What is left of the current one. With a region, "at" is an offset into its pages. */
	struct shca_mr *mr;
	u64 at;
	u32 left;
};

/* @rights is 0 to read local memory, and otherwise an IB_ACCESS_ flag. */
void shca_cursor_init(struct shca_cursor *cursor, const struct shca_domain *domain, u32 rights,
		      const struct ib_sge *sge, u32 num_sge, u32 offset);

/* Over kernel memory that needs no check. */
void shca_cursor_init_bytes(struct shca_cursor *cursor, const void *bytes, u32 len);

/*
 * The next contiguous bytes, at most *@len of them, which stay accessible until
 * the next call on the cursor. NULL if access is refused or the list has ended.
 */
void *shca_cursor_next(struct shca_cursor *cursor, u32 *len);

/* Lets go of the current region. Every cursor ends with this. */
void shca_cursor_close(struct shca_cursor *cursor);

/* Copy out of the memory, or only advance if @to is NULL, and into it. */
bool shca_cursor_read(struct shca_cursor *cursor, void *to, u32 len);
bool shca_cursor_write(struct shca_cursor *cursor, const void *from, u32 len);

/* Would a cursor be let into all of @sge? */
bool shca_access_ok(const struct shca_domain *domain, u32 rights, const struct ib_sge *sge);

#endif
