// SPDX-License-Identifier: GPL-2.0
#include "mem/access.h"

#define REMOTE_RIGHTS	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

static void shca_access_end(struct shca_mr *mr)
{
	atomic_dec_return_release(&mr->accesses);
}

/* Keeps the mapping of @mr as it is, until shca_access_end(). */
static bool shca_access_begin(struct shca_mr *mr)
{
	/* Those who would be refused stay out of the count, so that it can fall to zero. */
	if (!READ_ONCE(mr->valid))
		return false;

	atomic_inc(&mr->accesses);
	/* Pairs with make_invalid(). */
	smp_mb__after_atomic();
	/* Pairs with make_valid(). */
	if (smp_load_acquire(&mr->valid))
		return true;

	shca_access_end(mr);
	return false;
}

static bool grants(const struct shca_mr *mr, u32 rights, const struct ib_sge *sge)
{
	return mr->key == sge->lkey && (mr->rights & rights) == rights &&
	       sge->addr >= mr->iova && sge->length <= mr->length &&
	       sge->addr - mr->iova <= mr->length - sge->length;
}

/* The one access check. */
static bool enter(struct shca_cursor *cursor, const struct ib_sge *sge)
{
	const struct shca_domain *domain = cursor->domain;
	struct shca_mr *mr;

	cursor->at = sge->addr;
	if (sge->lkey == SHCA_DMA_LKEY)
		return domain->kernel && !(cursor->rights & REMOTE_RIGHTS);

	mr = shca_mr_find(domain->keys, domain->pd, sge->lkey);
	if (!mr || !shca_access_begin(mr))
		return false;
	if (!grants(mr, cursor->rights, sge)) {
		shca_access_end(mr);
		return false;
	}

	cursor->mr = mr;
	cursor->at = sge->addr - mr->iova + mr->first_offset;
	return true;
}

/* Empty elements name no memory, so their keys are never looked at. */
static bool next_element(struct shca_cursor *cursor)
{
	shca_cursor_close(cursor);

	while (cursor->num_sge && cursor->skip >= cursor->sge->length) {
		cursor->skip -= cursor->sge->length;
		cursor->sge++;
		cursor->num_sge--;
	}
	if (!cursor->num_sge || !enter(cursor, cursor->sge))
		return false;

	cursor->at += cursor->skip;
	cursor->left = cursor->sge->length - cursor->skip;
	cursor->skip = 0;
	cursor->sge++;
	cursor->num_sge--;
	return true;
}

void shca_cursor_init(struct shca_cursor *cursor, const struct shca_domain *domain, u32 rights,
		      const struct ib_sge *sge, u32 num_sge, u32 offset)
{
	*cursor = (struct shca_cursor){
		.domain = domain, .rights = rights, .sge = sge, .num_sge = num_sge, .skip = offset,
	};
}

void shca_cursor_init_bytes(struct shca_cursor *cursor, const void *bytes, u32 len)
{
	*cursor = (struct shca_cursor){ .at = (uintptr_t)bytes, .left = len };
}

void *shca_cursor_next(struct shca_cursor *cursor, u32 *len)
{
	const struct shca_mr *mr;
	void *bytes;

	if (!cursor->left && !next_element(cursor))
		return NULL;

	mr = cursor->mr;
	*len = min(*len, cursor->left);
	if (mr && mr->kind != SHCA_MR_DMA) {
		u32 page_size = 1U << mr->page_shift, offset = cursor->at & (page_size - 1);

		bytes = mr->pages[cursor->at >> mr->page_shift] + offset;
		*len = min(*len, page_size - offset);
	} else {
		bytes = ib_virt_dma_to_ptr(cursor->at);
	}

	cursor->at += *len;
	cursor->left -= *len;
	return bytes;
}

void shca_cursor_close(struct shca_cursor *cursor)
{
	if (cursor->mr)
		shca_access_end(cursor->mr);
	cursor->mr = NULL;
	cursor->left = 0;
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
			memcpy(to + done, from, n);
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
		memcpy(to, from + done, n);
	}
	return true;
}

bool shca_access_ok(const struct shca_domain *domain, u32 rights, const struct ib_sge *sge)
{
	struct shca_cursor cursor = { .domain = domain, .rights = rights };
	bool ok = !sge->length || enter(&cursor, sge);

	shca_cursor_close(&cursor);
	return ok;
}
