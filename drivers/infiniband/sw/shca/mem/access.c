// SPDX-License-Identifier: GPL-2.0
#include <linux/libnvdimm.h>

#include "mem/access.h"
#include "mem/fast_reg.h"

#define WRITE_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

static void shca_access_end(struct shca_mr *mr)
{
	atomic_dec_return_release(&mr->accesses);
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		read_unlock(&mr->rt_lock);
}

/* Keeps the mapping of @mr as it is, until shca_access_end(). Returns false if @mr is invalid. */
static bool shca_access_begin(struct shca_mr *mr)
{
	/*
	 * An access to an invalid MR stays out of mr->accesses, so that shca_mr_unmap() sees the
	 * count fall to zero.
	 */
	if (!READ_ONCE(mr->valid))
		return false;

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		read_lock(&mr->rt_lock);
	atomic_inc(&mr->accesses);
	/* Pairs with shca_mr_unmap(). */
	smp_mb__after_atomic();
	/* Pairs with shca_mr_make_valid(). */
	if (smp_load_acquire(&mr->valid))
		return true;

	shca_access_end(mr);
	return false;
}

static bool shca_mr_grants(const struct shca_mr *mr, const struct shca_access_ctx *ctx, u32 access,
			   u32 key)
{
	if (shca_mr_is_mw(mr) && !(access & SHCA_REMOTE_ACCESS))
		return false;
	if (mr->kind == SHCA_MR_MW_TYPE_2 && mr->mw.ctx_id != ctx->id)
		return false;
	return mr->key == key && (mr->access & access) == access;
}

/*
 * The one access check, for L_Keys and R_Keys alike: the responder passes an R_Key in @sge->lkey.
 * It checks the key, the PD, the access flags, and the range of the first @length bytes, unless
 * that is 0. On success the cursor counts in mr->accesses, which deregistration waits for.
 */
static bool shca_cursor_enter(struct shca_cursor *cursor, const struct ib_sge *sge, u32 length)
{
	const struct shca_access_ctx *ctx = cursor->ctx;
	const struct ib_pd *pd;
	struct shca_mr *mr;

	cursor->at = sge->addr;
	if (sge->lkey == SHCA_DMA_LKEY)
		return ctx->kernel && !(cursor->access & SHCA_REMOTE_ACCESS);

	pd = cursor->receive ? ctx->recv_pd : ctx->pd;
	mr = shca_mr_find(ctx->keys, pd, sge->lkey);
	if (!mr || !shca_access_begin(mr))
		return false;

	/* Check the PD again: until the access began, reregistration could change it. */
	if (mr->pd != pd || !shca_mr_grants(mr, ctx, cursor->access, sge->lkey) ||
	    (length && !shca_mr_covers(mr, sge->addr, length))) {
		shca_access_end(mr);
		return false;
	}

	cursor->mr = mr;
	cursor->region = shca_mr_is_mw(mr) ? mr->mw.region : mr;
	cursor->at = sge->addr - mr->iova + mr->first_offset;
	if (cursor->region->kind == SHCA_MR_USER && !cursor->region->user.persistent)
		cursor->pages = cursor->region->user.pages;
	return true;
}

/* Moves to the next SGE that has bytes left. The key of an empty SGE is never checked. */
static bool shca_cursor_next_sge(struct shca_cursor *cursor)
{
	struct ib_sge sge;
	u32 length;

	shca_cursor_close(cursor);

	while (cursor->num_sge && cursor->skip >= cursor->sge->length) {
		cursor->skip -= cursor->sge->length;
		cursor->sge++;
		cursor->num_sge--;
	}
	if (!cursor->num_sge)
		return false;

	sge = *cursor->sge++;
	cursor->num_sge--;
	if (!shca_cursor_enter(cursor, &sge, cursor->receive ? cursor->skip + 1 : sge.length)) {
		cursor->num_sge = 0;
		return false;
	}

	length = sge.length;
	if (cursor->mr)
		length = min_t(u64, length, cursor->mr->length - (sge.addr - cursor->mr->iova));

	cursor->at += cursor->skip;
	cursor->left = length - cursor->skip;
	cursor->skip = 0;
	/* A receive SGE that was cut at the end of its MR ends the list. */
	if (length != sge.length)
		cursor->num_sge = 0;
	return true;
}

void shca_cursor_init(struct shca_cursor *cursor, const struct shca_access_ctx *ctx, u32 access,
		      const struct ib_sge *sge, u32 num_sge, u32 offset)
{
	/* This runs twice for each message, so the array at the end is not cleared. */
	memset(cursor, 0, offsetof(struct shca_cursor, joined));
	cursor->ctx = ctx;
	cursor->access = access;
	cursor->sge = sge;
	cursor->num_sge = num_sge;
	cursor->skip = offset;
}

void shca_cursor_init_bytes(struct shca_cursor *cursor, const void *bytes, u32 len)
{
	shca_cursor_init(cursor, NULL, 0, NULL, 0, 0);
	cursor->at = (uintptr_t)bytes;
	cursor->left = len;
}

/*
 * Writes to persistent memory are flushed from the CPU cache at once, so a FLUSH request has
 * nothing left to do.
 */
static void shca_cursor_flush_pmem(struct shca_cursor *cursor)
{
	if (likely(!cursor->unsaved))
		return;

	arch_wb_cache_pmem(cursor->unsaved, cursor->unsaved_len);
	pmem_wmb();
	cursor->unsaved = NULL;
}

static void *shca_cursor_find_pinned(struct shca_cursor *cursor, u32 len)
{
	const struct shca_mr *region = cursor->region;
	void *bytes = region->user.pages[cursor->at >> PAGE_SHIFT] + offset_in_page(cursor->at);

	if (unlikely(region->user.persistent) && (cursor->access & WRITE_ACCESS)) {
		cursor->unsaved = bytes;
		cursor->unsaved_len = len;
	}
	return bytes;
}

static void *shca_cursor_find_on_demand(struct shca_cursor *cursor)
{
	struct shca_odp *odp = cursor->region->odp;
	bool write = cursor->access & WRITE_ACCESS;
	void *bytes;

	if (!SHCA_HAS_ODP)
		return NULL;

	if (!cursor->odp) {
		cursor->odp = odp;
		cursor->odp_epoch = shca_odp_begin(odp);
	}
	bytes = shca_odp_find(odp, cursor->at, write);
	if (!bytes)
		cursor->stalled = shca_pager_request(cursor->ctx->pager, odp, cursor->at,
						     cursor->left, write);
	return bytes;
}

static void *shca_cursor_find(struct shca_cursor *cursor, u32 *len)
{
	const struct shca_mr *region = cursor->region;

	if (!region || region->kind == SHCA_MR_DMA)
		return ib_virt_dma_to_ptr(cursor->at);
	if (region->kind == SHCA_MR_FAST_REG)
		return shca_extents_find(&region->fast.extents, cursor->at, len);

	*len = min_t(u32, *len, PAGE_SIZE - offset_in_page(cursor->at));
	return region->kind == SHCA_MR_USER ? shca_cursor_find_pinned(cursor, *len) :
	       shca_cursor_find_on_demand(cursor);
}

static void *shca_cursor_advance(struct shca_cursor *cursor, u32 *len)
{
	void *bytes;

	shca_cursor_flush_pmem(cursor);
	if (!cursor->left && !shca_cursor_next_sge(cursor))
		return NULL;

	*len = min(*len, cursor->left);
	bytes = shca_cursor_find(cursor, len);
	cursor->at += *len;
	cursor->left -= *len;
	return bytes;
}

/*
 * The current SGE ends at @end, inside an aligned 64-bit word. Takes up to @wanted more bytes of
 * that word from the SGEs that follow, if they continue it, so that the caller can access the word
 * at once. Each SGE has its own key checked. The word is in one page, which the current SGE keeps
 * from being freed. Returns the number of bytes taken.
 */
static u32 shca_cursor_join(struct shca_cursor *cursor, const void *end, u32 wanted)
{
	wanted = min_t(u32, wanted, PTR_ALIGN(end, sizeof(u64)) - end);

	while (cursor->skip < wanted) {
		u32 len = wanted - cursor->skip;
		struct shca_cursor ahead;
		const void *bytes;
		bool continues;

		shca_cursor_init(&ahead, cursor->ctx, cursor->access, cursor->sge, cursor->num_sge,
				 cursor->skip);
		ahead.receive = cursor->receive;
		bytes = shca_cursor_advance(&ahead, &len);
		continues = bytes == end + cursor->skip;
		if (continues && ahead.mr) {
			cursor->joined[cursor->num_joined++] = ahead.mr;
			ahead.mr = NULL;
		}
		/* The bytes are not written yet. Flushing any of a word flushes all of it. */
		if (continues && ahead.unsaved && !cursor->unsaved) {
			cursor->unsaved = ahead.unsaved;
			cursor->unsaved_len = ahead.unsaved_len;
		}
		shca_cursor_close(&ahead);

		/* A failed page fault is reported only once, so the SGE must not be tried again. */
		if (!bytes) {
			cursor->stalled = ahead.stalled;
			cursor->num_sge = 0;
		}
		if (!continues)
			break;
		cursor->skip += len;
	}
	return cursor->skip;
}

void *shca_cursor_find_next(struct shca_cursor *cursor, u32 *len)
{
	u32 wanted = *len;
	void *bytes = shca_cursor_advance(cursor, len);

	if (!bytes || cursor->left || *len == wanted)
		return bytes;

	*len += shca_cursor_join(cursor, bytes + *len, wanted - *len);
	return cursor->stalled ? NULL : bytes;
}

void shca_cursor_close(struct shca_cursor *cursor)
{
	shca_cursor_flush_pmem(cursor);
	if (SHCA_HAS_ODP && cursor->odp)
		shca_odp_end(cursor->odp, cursor->odp_epoch);
	if (cursor->mr)
		shca_access_end(cursor->mr);
	while (cursor->num_joined)
		shca_access_end(cursor->joined[--cursor->num_joined]);

	cursor->odp = NULL;
	cursor->mr = NULL;
	cursor->region = NULL;
	cursor->pages = NULL;
	cursor->left = 0;
}

union word {
	u16 half;
	u32 single;
	u64 whole;
};

static void shca_load_word(union word *word, const void *from, u32 len)
{
	if (!IS_ALIGNED((uintptr_t)from, len))
		memcpy(word, from, len);
	else if (len == sizeof(u64))
		word->whole = READ_ONCE(*(const u64 *)from);
	else if (len == sizeof(u32))
		word->single = READ_ONCE(*(const u32 *)from);
	else
		word->half = READ_ONCE(*(const u16 *)from);
}

static void shca_store_word(void *to, const union word *word, u32 len)
{
	if (!IS_ALIGNED((uintptr_t)to, len))
		memcpy(to, word, len);
	else if (len == sizeof(u64))
		WRITE_ONCE(*(u64 *)to, word->whole);
	else if (len == sizeof(u32))
		WRITE_ONCE(*(u32 *)to, word->single);
	else
		WRITE_ONCE(*(u16 *)to, word->half);
}

void shca_copy_word(void *to, const void *from, u32 len)
{
	union word word;

	shca_load_word(&word, from, len);
	shca_store_word(to, &word, len);
}

bool shca_cursor_read(struct shca_cursor *cursor, void *to, u32 len)
{
	for (u32 done = 0, n; done < len; done += n) {
		const void *from;

		n = len - done;
		from = shca_cursor_next(cursor, &n);
		if (!from)
			return false;
		if (to)
			shca_copy_untorn(to + done, from, n);
	}
	return true;
}

bool shca_cursor_write(struct shca_cursor *cursor, const void *from, u32 len)
{
	for (u32 done = 0, n; done < len; done += n) {
		void *to;

		n = len - done;
		to = shca_cursor_next(cursor, &n);
		if (!to)
			return false;
		shca_copy_untorn(to, from + done, n);
	}
	return true;
}

static bool shca_access_check(const struct shca_access_ctx *ctx, u32 access,
			      const struct ib_sge *sge)
{
	struct shca_cursor cursor = { .ctx = ctx, .access = access };
	bool ok = shca_cursor_enter(&cursor, sge, sge->length);

	shca_cursor_close(&cursor);
	return ok;
}

bool shca_access_ok(const struct shca_access_ctx *ctx, u32 access, const struct ib_sge *sge)
{
	return !sge->length || shca_access_check(ctx, access, sge);
}

bool shca_key_ok(const struct shca_access_ctx *ctx, u32 access, u32 key)
{
	return shca_access_check(ctx, access, &(struct ib_sge){ .lkey = key });
}

int shca_prefetch(const struct shca_access_ctx *ctx, const struct ib_sge *sge,
		  enum shca_fault_mode mode)
{
	struct shca_cursor cursor = {
		.ctx = ctx,
		.access = mode == SHCA_FAULT_WRITE ? IB_ACCESS_LOCAL_WRITE : 0,
	};
	struct shca_odp *odp = NULL;
	int err;

	if (!SHCA_HAS_ODP)
		return -EOPNOTSUPP;

	local_bh_disable();
	rcu_read_lock();
	err = shca_cursor_enter(&cursor, sge, sge->length) ? -EINVAL : -EFAULT;
	if (cursor.region && cursor.region->kind == SHCA_MR_ODP) {
		odp = cursor.region->odp;
		shca_odp_get(odp);
	}
	shca_cursor_close(&cursor);
	rcu_read_unlock();
	local_bh_enable();
	if (!odp)
		return err;

	err = sge->length ? shca_odp_prefetch(odp, cursor.at, sge->length, mode) : 0;
	shca_odp_put(odp);
	return err;
}
