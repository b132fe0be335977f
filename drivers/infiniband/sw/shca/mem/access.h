/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The only way to registered memory. A cursor walks a scatter list, and checks
 * key, PD, rights and range as it reaches each element. All of it runs under RCU
 * with bottom halves off.
 */
#ifndef SHCA_MEM_ACCESS_H
#define SHCA_MEM_ACCESS_H

#include "mem/mr.h"

struct shca_cursor {
	const struct shca_access_ctx *ctx;
	u32 access;
	bool receive;			/* an element may reach past its region, if we do not */

	/* The elements not yet reached, and how far into them to start. */
	const struct ib_sge *sge;
	u32 num_sge;
	u32 skip;

	/* What is left of the current one. "at" is an offset into what lies behind. */
	struct shca_mr *mr;		/* that the key names; NULL for kernel addresses */
	const struct shca_mr *region;	/* the same, or the one under a window */
	void * const *pages;		/* the region's, if they are pinned and not persistent */
	u64 at;
	u32 left;

	struct shca_odp *odp;		/* whose pages it holds in place */
	void *unsaved;			/* persistent memory that it last gave out for writing */
	u32 unsaved_len;
	u8 odp_epoch;			/* for shca_odp_end() */

	/* It stopped for a page fault, not a refusal: try again after the pager's event. */
	bool stalled;
};

/* @rights is 0 to read local memory, and otherwise an IB_ACCESS_ flag. */
void shca_cursor_init(struct shca_cursor *cursor, const struct shca_access_ctx *ctx, u32 access,
		      const struct ib_sge *sge, u32 num_sge, u32 offset);

/* For a receive request. Programs round those up, since hardware checks only what it writes. */
static inline void shca_cursor_init_recv(struct shca_cursor *cursor,
					 const struct shca_access_ctx *ctx,
					 const struct ib_sge *sge, u32 num_sge, u32 offset)
{
	shca_cursor_init(cursor, ctx, IB_ACCESS_LOCAL_WRITE, sge, num_sge, offset);
	cursor->receive = true;
}

/* Over kernel memory that needs no check. */
void shca_cursor_init_bytes(struct shca_cursor *cursor, const void *bytes, u32 len);

/* The general case of shca_cursor_next(). */
void *shca_cursor_find_next(struct shca_cursor *cursor, u32 *len);

/*
 * The next contiguous bytes, at most *@len of them, which stay accessible until
 * the next call on the cursor. NULL if access is refused or the list has ended.
 */
static __always_inline void *shca_cursor_next(struct shca_cursor *cursor, u32 *len)
{
	u64 at = cursor->at;

	if (!cursor->pages || !cursor->left)
		return shca_cursor_find_next(cursor, len);

	/* A long message comes here for each page, at both ends. */
	*len = min3(*len, cursor->left, (u32)(PAGE_SIZE - offset_in_page(at)));
	cursor->at += *len;
	cursor->left -= *len;
	return cursor->pages[at >> PAGE_SHIFT] + offset_in_page(at);
}

/* Lets go of the current region. Every cursor ends with this. */
void shca_cursor_close(struct shca_cursor *cursor);

/* 2, 4 or 8 bytes, with one load and one store at each end that is aligned. */
void shca_copy_word(void *to, const void *from, u32 len);

static inline void shca_copy_untorn(void *to, const void *from, u32 len)
{
	if (len == sizeof(u64) || len == sizeof(u32) || len == sizeof(u16))
		shca_copy_word(to, from, len);
	else
		memcpy(to, from, len);
}

/* Copy out of the memory, or only advance if @to is NULL, and into it. */
bool shca_cursor_read(struct shca_cursor *cursor, void *to, u32 len);
bool shca_cursor_write(struct shca_cursor *cursor, const void *from, u32 len);

/* Would a cursor be let into all of @sge? */
bool shca_access_ok(const struct shca_access_ctx *ctx, u32 access, const struct ib_sge *sge);

/* Does @key have @rights, whatever the range? */
bool shca_key_ok(const struct shca_access_ctx *ctx, u32 access, u32 key);

/* As ibv_advise_mr(), for one element. Sleeps. */
int shca_prefetch(const struct shca_access_ctx *ctx, const struct ib_sge *sge,
		  enum shca_fault_mode mode);

#endif
