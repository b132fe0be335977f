/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All access to registered memory goes through this file. A cursor walks a scatter list, and checks
 * key, PD, access flags and range as it reaches each SGE. Cursors are used under RCU with bottom
 * halves off.
 */
#ifndef SHCA_MEM_ACCESS_H
#define SHCA_MEM_ACCESS_H

#include "mem/mr.h"

/**
 * struct shca_cursor - a position in registered memory
 * @ctx: the QP on whose behalf memory is accessed
 * @access: the IB_ACCESS_ flag that is needed, or 0 for a local read
 * @receive: the list is a receive WQE's, whose SGEs may reach past their MR if no data does
 * @sge: the SGEs that the cursor has not reached yet
 * @num_sge: their number
 * @skip: the bytes to skip at the start of those SGEs
 * @mr: the MR or MW that the current SGE's key names, or NULL for a kernel address
 * @region: the same MR, or the MR under that MW
 * @pages: the pages of @region, if they are pinned and not persistent memory
 * @at: the byte offset into the memory behind @region
 * @left: the bytes left in the current SGE
 * @odp: the ODP state whose pages the cursor keeps from being invalidated
 * @unsaved: persistent memory that was handed out for writing, and is not yet flushed
 * @unsaved_len: its length in bytes
 * @odp_epoch: what shca_odp_begin() returned for @odp
 * @stalled: the cursor stopped for a page fault, not a refusal. Retry after the pager's event.
 * @num_joined: how many of @joined are valid
 * @joined: the MRs of later SGEs that have bytes in the word in which the current SGE ends
 *
 * A cursor lives on its user's stack. Until it is closed, it counts in mr->accesses.
 */
struct shca_cursor {
	const struct shca_access_ctx *ctx;
	u32 access;
	bool receive;

	const struct ib_sge *sge;
	u32 num_sge;
	u32 skip;

	struct shca_mr *mr;
	const struct shca_mr *region;
	void * const *pages;
	u64 at;
	u32 left;

	struct shca_odp *odp;
	void *unsaved;
	u32 unsaved_len;
	u8 odp_epoch;

	bool stalled;

	u8 num_joined;
	struct shca_mr *joined[sizeof(u64) - 1];
};

/*
 * Starts @cursor at byte @offset of a scatter list. @access is 0 for a local read, and otherwise an
 * IB_ACCESS_ flag.
 */
void shca_cursor_init(struct shca_cursor *cursor, const struct shca_access_ctx *ctx, u32 access,
		      const struct ib_sge *sge, u32 num_sge, u32 offset);

/*
 * Starts a cursor on a receive WQE. Applications post SGEs that reach past their MR, because
 * hardware checks only the bytes that it writes.
 */
static inline void shca_cursor_init_recv(struct shca_cursor *cursor,
					 const struct shca_access_ctx *ctx,
					 const struct ib_sge *sge, u32 num_sge, u32 offset)
{
	shca_cursor_init(cursor, ctx, IB_ACCESS_LOCAL_WRITE, sge, num_sge, offset);
	cursor->receive = true;
}

/* Starts a cursor on kernel memory that needs no check. */
void shca_cursor_init_bytes(struct shca_cursor *cursor, const void *bytes, u32 len);

/* The slow path of shca_cursor_next(). */
void *shca_cursor_find_next(struct shca_cursor *cursor, u32 *len);

/*
 * Returns the next contiguous bytes, and cuts *@len to their length. They stay accessible until the
 * next call on the cursor. *@len must not be 0. SGEs that share an aligned 64-bit word do not split
 * it. Returns NULL if access is refused, the list has ended, or an ODP page is missing (see
 * cursor->stalled).
 */
static __always_inline void *shca_cursor_next(struct shca_cursor *cursor, u32 *len)
{
	u64 at = cursor->at;

	if (!cursor->pages || *len > cursor->left)
		return shca_cursor_find_next(cursor, len);

	/* The fast path, which both sender and receiver take for each page of a message. */
	*len = min_t(u32, *len, PAGE_SIZE - offset_in_page(at));
	cursor->at += *len;
	cursor->left -= *len;
	return cursor->pages[at >> PAGE_SHIFT] + offset_in_page(at);
}

/* Releases the current MR. Each use of a cursor must end with this. */
void shca_cursor_close(struct shca_cursor *cursor);

/*
 * Copies 2, 4 or 8 bytes without tearing: an aligned source takes one load, and an aligned
 * destination one store.
 */
void shca_copy_word(void *to, const void *from, u32 len);

static inline void shca_copy_untorn(void *to, const void *from, u32 len)
{
	if (len == sizeof(u64) || len == sizeof(u32) || len == sizeof(u16))
		shca_copy_word(to, from, len);
	else
		memcpy(to, from, len);
}

/*
 * These copy from and to the memory at @cursor. A read into NULL only advances the cursor. They
 * return false when shca_cursor_next() returns NULL.
 */
bool shca_cursor_read(struct shca_cursor *cursor, void *to, u32 len);
bool shca_cursor_write(struct shca_cursor *cursor, const void *from, u32 len);

/* Returns whether @access to all of @sge is allowed. */
bool shca_access_ok(const struct shca_access_ctx *ctx, u32 access, const struct ib_sge *sge);

/* Returns whether @key allows @access, whatever the range. */
bool shca_key_ok(const struct shca_access_ctx *ctx, u32 access, u32 key);

/* Does the work of ibv_advise_mr() for one SGE. Sleeps. */
int shca_prefetch(const struct shca_access_ctx *ctx, const struct ib_sge *sge,
		  enum shca_fault_mode mode);

#endif
