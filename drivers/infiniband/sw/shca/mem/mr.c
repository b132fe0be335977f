// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>
#include <rdma/ib_umem.h>

#include "compat.h"
#include "mem/mr.h"

static struct shca_mr *mr_alloc(struct ib_pd *pd, enum shca_mr_kind kind, u32 rights)
{
	struct shca_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);

	if (!mr)
		return NULL;

	mr->kind = kind;
	mr->pd = pd;
	mr->rights = rights;
	spin_lock_init(&mr->lock);
	return mr;
}

static void mr_free(struct shca_mr *mr)
{
	if (mr->kind == SHCA_MR_USER)
		ib_umem_release(mr->umem);
	kvfree(mr->pages);
	kfree_rcu(mr, rcu);
}

static void make_valid(struct shca_mr *mr)
{
	/* Pairs with shca_access_begin(), which then reads the mapping. */
	smp_store_release(&mr->valid, true);
}

/* Accesses are short, never sleep and never wait, so spinning for them is safe. */
static void make_invalid(struct shca_mr *mr)
{
	WRITE_ONCE(mr->valid, false);
	/* Pairs with shca_access_begin(): it sees our store, or we see its count. */
	smp_mb();
	atomic_cond_read_acquire(&mr->accesses, !VAL);
}

/* Gives @mr its key, or frees it. */
static struct shca_mr *publish(struct shca_table *keys, struct shca_mr *mr)
{
	int err = shca_table_add(keys, &mr->entry);

	if (err) {
		mr_free(mr);
		return ERR_PTR(err);
	}

	mr->key = mr->entry.id << SHCA_KEY_SHIFT | get_random_u8();
	mr->ibmr.lkey = mr->key;
	mr->ibmr.rkey = mr->key;
	if (mr->kind != SHCA_MR_FAST_REG)
		make_valid(mr);
	return mr;
}

static int pin_pages(struct shca_mr *mr, struct ib_device *ibdev, u64 start)
{
	struct ib_umem *umem = ib_umem_get_va(ibdev, start, mr->length, mr->rights);
	struct sg_page_iter iter;
	size_t n = 0;

	if (IS_ERR(umem))
		return PTR_ERR(umem);

	mr->umem = umem;
	mr->first_offset = ib_umem_offset(umem);
	mr->page_shift = PAGE_SHIFT;
	mr->pages = kvmalloc_array(ib_umem_num_pages(umem), sizeof(*mr->pages),
				   GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!mr->pages)
		return -ENOMEM;

	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		mr->pages[n++] = page_address(sg_page_iter_page(&iter));
	return 0;
}

struct shca_mr *shca_mr_create_user(struct shca_table *keys, struct ib_pd *pd, u64 start,
				    u64 length, u64 iova, u32 rights)
{
	struct shca_mr *mr;
	int err;

	if (length && iova + (length - 1) < iova)
		return ERR_PTR(-EINVAL);

	mr = mr_alloc(pd, SHCA_MR_USER, rights);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->iova = iova;
	mr->length = length;
	err = length ? pin_pages(mr, pd->device, start) : 0;
	if (err) {
		mr_free(mr);
		return ERR_PTR(err);
	}
	return publish(keys, mr);
}

struct shca_mr *shca_mr_create_dma(struct shca_table *keys, struct ib_pd *pd, u32 rights)
{
	struct shca_mr *mr = mr_alloc(pd, SHCA_MR_DMA, rights);

	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->length = U64_MAX;
	return publish(keys, mr);
}

struct shca_mr *shca_mr_create_fast_reg(struct shca_table *keys, struct ib_pd *pd, u32 max_pages)
{
	struct shca_mr *mr = mr_alloc(pd, SHCA_MR_FAST_REG, 0);

	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->pages = kvmalloc_array(max_pages, 2 * sizeof(*mr->pages), GFP_KERNEL);
	if (!mr->pages) {
		mr_free(mr);
		return ERR_PTR(-ENOMEM);
	}

	mr->staged.pages = mr->pages + max_pages;
	mr->staged.max = max_pages;
	return publish(keys, mr);
}

void shca_mr_destroy(struct shca_table *keys, struct shca_mr *mr)
{
	shca_table_remove(keys, &mr->entry);

	/* A work request that found it just before must not make it valid again. */
	scoped_guard(spinlock_bh, &mr->lock) {
		make_invalid(mr);
		if (mr->kind == SHCA_MR_FAST_REG)
			mr->staged.count = 0;
	}
	mr_free(mr);
}

static int stage_page(struct ib_mr *ibmr, u64 addr)
{
	struct shca_mr *mr = to_shca_mr(ibmr);

	if (mr->staged.count == mr->staged.max)
		return -ENOMEM;

	mr->staged.pages[mr->staged.count++] = ib_virt_dma_to_ptr(addr);
	return 0;
}

int shca_mr_stage(struct shca_mr *mr, struct scatterlist *sg, int sg_nents,
		  unsigned int *sg_offset)
{
	int mapped;

	if (mr->kind != SHCA_MR_FAST_REG || !is_power_of_2(mr->ibmr.page_size))
		return -EINVAL;

	mr->staged.count = 0;
	mapped = ib_sg_to_pages(&mr->ibmr, sg, sg_nents, sg_offset, stage_page);

	/* Note it now: the consumer may choose any other iova before it registers. */
	mr->staged.first_offset = mr->ibmr.iova & (mr->ibmr.page_size - 1);
	return mapped;
}

static bool commit_staged(struct shca_mr *mr, u32 key, u32 rights) __must_hold(&mr->lock)
{
	u64 staged_len = (u64)mr->staged.count * mr->ibmr.page_size;

	if (!staged_len || mr->ibmr.length > staged_len - mr->staged.first_offset)
		return false;

	make_invalid(mr);
	mr->key = key;
	mr->rights = rights;
	mr->iova = mr->ibmr.iova;
	mr->length = mr->ibmr.length;
	mr->first_offset = mr->staged.first_offset;
	mr->page_shift = ilog2(mr->ibmr.page_size);
	memcpy(mr->pages, mr->staged.pages, mr->staged.count * sizeof(*mr->pages));
	make_valid(mr);
	return true;
}

bool shca_mr_fast_reg(struct shca_table *keys, const struct ib_pd *pd, u32 key, u32 rights)
{
	struct shca_mr *mr = shca_mr_find(keys, pd, key);
	bool ok;

	if (!mr || mr->kind != SHCA_MR_FAST_REG)
		return false;

	spin_lock(&mr->lock);
	ok = commit_staged(mr, key, rights);
	spin_unlock(&mr->lock);
	return ok;
}

bool shca_mr_invalidate(struct shca_table *keys, const struct ib_pd *pd, u32 key)
{
	struct shca_mr *mr = shca_mr_find(keys, pd, key);
	bool ok;

	if (!mr || mr->kind != SHCA_MR_FAST_REG)
		return false;

	/* Invalidating a free region is allowed, and consumers do it to be sure. */
	spin_lock(&mr->lock);
	ok = !mr->valid || mr->key == key;
	if (ok)
		make_invalid(mr);
	spin_unlock(&mr->lock);
	return ok;
}
