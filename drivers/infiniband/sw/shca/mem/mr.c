// SPDX-License-Identifier: GPL-2.0
/*
 * Allocation, keys, invalidation and destruction for all kinds of MR, and the creation of user and
 * DMA MRs, which no WQE can remap.
 */
#include <linux/ioport.h>
#include <linux/random.h>
#include <rdma/ib_umem.h>

#include "base/caps.h"
#include "base/refuse.h"
#include "mem/mr.h"

struct shca_mr *shca_mr_alloc(struct ib_pd *pd, enum shca_mr_kind kind, u32 access)
{
	struct shca_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);

	if (!mr)
		return NULL;

	mr->kind = kind;
	mr->pd = pd;
	mr->access = access;
	spin_lock_init(&mr->lock);
	rwlock_init(&mr->rt_lock);
	return mr;
}

static void shca_mr_free(struct shca_mr *mr)
{
	if (mr->kind == SHCA_MR_USER) {
		ib_umem_release(mr->user.umem);
		kvfree(mr->user.pages);
	} else if (mr->kind == SHCA_MR_FAST_REG) {
		kvfree(mr->fast.extents.list);
	} else if (SHCA_HAS_ODP && mr->kind == SHCA_MR_ODP && mr->odp) {
		shca_odp_put(mr->odp);
	}
	kfree_rcu(mr, rcu);
}

/*
 * Makes @mr invalid and waits for its accesses. They are short and never sleep or wait, so it is
 * safe to spin. But under PREEMPT_RT the caller may have preempted one, and must block.
 */
void shca_mr_unmap(struct shca_mr *mr)
{
	WRITE_ONCE(mr->valid, false);
	/* Pairs with shca_access_begin(): it sees our store, or we see its count. */
	smp_mb();
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		/* Over loopback, one MR is invalidated during an access to another. */
		write_lock_nested(&mr->rt_lock, SINGLE_DEPTH_NESTING);
		write_unlock(&mr->rt_lock);
	} else {
		atomic_cond_read_acquire(&mr->accesses, !VAL);
	}

	if (shca_mr_is_mw(mr) && mr->mw.region) {
		atomic_dec_return_release(&mr->mw.region->bound_mws);
		mr->mw.region = NULL;
	}
}

struct shca_mr *shca_mr_publish(struct shca_table *keys, struct shca_mr *mr)
{
	int err = shca_table_add(keys, &mr->entry);

	if (err) {
		shca_mr_free(mr);
		return ERR_PTR(err);
	}

	mr->key = mr->entry.id << SHCA_KEY_SHIFT | get_random_u8();
	mr->ibmr.lkey = mr->key;
	mr->ibmr.rkey = mr->key;
	if (mr->kind != SHCA_MR_FAST_REG && !shca_mr_is_mw(mr))
		shca_mr_make_valid(mr);
	return mr;
}

static bool shca_mr_is_persistent(struct page *page)
{
	resource_size_t start = page_to_phys(page);

	return IS_ENABLED(CONFIG_ARCH_HAS_PMEM_API) && is_zone_device_page(page) &&
	       (region_intersects(start, PAGE_SIZE, IORESOURCE_MEM,
				  IORES_DESC_PERSISTENT_MEMORY) == REGION_INTERSECTS ||
		region_intersects(start, PAGE_SIZE, IORESOURCE_MEM,
				  IORES_DESC_PERSISTENT_MEMORY_LEGACY) == REGION_INTERSECTS);
}

static int shca_mr_pin_pages(struct shca_mr *mr, struct ib_device *ibdev, u64 start)
{
	struct ib_umem *umem = ib_umem_get_va(ibdev, start, mr->length, mr->access);
	size_t count = 0, persistent = 0;
	struct sg_page_iter iter;

	if (IS_ERR(umem))
		return shca_refuse(ibdev, PTR_ERR(umem), "cannot pin %llu bytes at %#llx: %pe",
				   mr->length, start, umem);

	mr->user.umem = umem;
	mr->first_offset = ib_umem_offset(umem);
	mr->user.pages = kvmalloc_array(ib_umem_num_pages(umem), sizeof(*mr->user.pages),
					SHCA_GFP_LARGE);
	if (!mr->user.pages)
		return -ENOMEM;

	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0) {
		mr->user.pages[count++] = page_address(sg_page_iter_page(&iter));
		persistent += shca_mr_is_persistent(sg_page_iter_page(&iter));
	}

	mr->user.persistent = persistent;
	if ((mr->access & IB_ACCESS_FLUSH_PERSISTENT) && persistent != count)
		return shca_refuse(ibdev, -EINVAL, "persistent FLUSH needs persistent memory");
	return 0;
}

static int shca_mr_init_odp(struct shca_mr *mr, u64 start)
{
	struct shca_odp *odp;

	/*
	 * The pages behind an ODP address can change, so they cannot be promised to be persistent.
	 */
	if (mr->access & IB_ACCESS_FLUSH_PERSISTENT)
		return shca_refuse(mr->pd->device, -EINVAL, "persistent FLUSH needs pinned memory");

	odp = SHCA_HAS_ODP ? shca_odp_create(start, mr->length) : ERR_PTR(-EOPNOTSUPP);
	if (IS_ERR(odp))
		return shca_refuse(mr->pd->device, PTR_ERR(odp),
				   "no ODP for %llu bytes at %#llx: %pe", mr->length, start, odp);

	mr->odp = odp;
	mr->first_offset = start;
	return 0;
}

static struct shca_mr *shca_mr_make_user(struct ib_pd *pd, u64 start, u64 length, u64 iova,
					 u32 access)
{
	bool on_demand = (access & IB_ACCESS_ON_DEMAND) && length;
	struct shca_mr *mr;
	int err = 0;

	if (length && iova + (length - 1) < iova)
		return ERR_PTR(shca_refuse(pd->device, -EINVAL, "iova + length overflows"));

	mr = shca_mr_alloc(pd, on_demand ? SHCA_MR_ODP : SHCA_MR_USER, access);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->iova = iova;
	mr->length = length;
	if (length)
		err = on_demand ? shca_mr_init_odp(mr, start) :
		      shca_mr_pin_pages(mr, pd->device, start);
	if (err) {
		shca_mr_free(mr);
		return ERR_PTR(err);
	}
	return mr;
}

struct shca_mr *shca_mr_create_user(struct shca_table *keys, struct ib_pd *pd, u64 start,
				    u64 length, u64 iova, u32 access)
{
	struct shca_mr *mr = shca_mr_make_user(pd, start, length, iova, access);

	return IS_ERR(mr) ? mr : shca_mr_publish(keys, mr);
}

u64 shca_mr_start(const struct shca_mr *mr)
{
	return mr->kind == SHCA_MR_USER && mr->length ? mr->user.umem->address : mr->first_offset;
}

/*
 * Returns whether the present pages of @mr can serve with the new @access. Pinning them again would
 * count twice against RLIMIT_MEMLOCK.
 */
static bool shca_mr_can_keep_pages(const struct shca_mr *mr, u32 access)
{
	if (((access ^ mr->access) & IB_ACCESS_ON_DEMAND) ||
	    (access & ~mr->access & IB_ACCESS_FLUSH_PERSISTENT))
		return false;
	return mr->kind == SHCA_MR_ODP || !mr->length || mr->user.umem->writable ||
	       !ib_access_writable(access);
}

static void shca_mr_swap_memory(struct shca_mr *a, struct shca_mr *b)
{
	/* "user" covers all of the union that a pinned or ODP MR uses. */
	swap(a->user, b->user);
	swap(a->kind, b->kind);
	swap(a->iova, b->iova);
	swap(a->length, b->length);
	swap(a->first_offset, b->first_offset);
}

int shca_mr_change_user(struct shca_mr *mr, struct ib_pd *pd, u64 start, u64 length, u64 iova,
			u32 access, bool other_memory)
{
	struct shca_mr *other = NULL;

	if (other_memory || !shca_mr_can_keep_pages(mr, access))
		other = shca_mr_make_user(pd, start, length, iova, access);
	if (IS_ERR(other))
		return PTR_ERR(other);

	if (atomic_cmpxchg(&mr->bound_mws, 0, -1)) {
		if (other)
			shca_mr_free(other);
		return shca_refuse(pd->device, -EBUSY, "an MW is bound to the MR");
	}

	spin_lock_bh(&mr->lock);
	shca_mr_unmap(mr);
	spin_unlock_bh(&mr->lock);

	/*
	 * An access may have found the MR under its old PD, so shca_cursor_enter() checks the PD
	 * again.
	 */
	WRITE_ONCE(mr->pd, pd);
	if (other)
		shca_mr_swap_memory(mr, other);
	mr->access = access;
	shca_mr_make_valid(mr);
	atomic_set_release(&mr->bound_mws, 0);
	if (other)
		shca_mr_free(other);
	return 0;
}

struct shca_mr *shca_mr_create_dma(struct shca_table *keys, struct ib_pd *pd, u32 access)
{
	struct shca_mr *mr;

	if (access & IB_ACCESS_FLUSH_PERSISTENT)
		return ERR_PTR(shca_refuse(pd->device, -EINVAL, "a DMA MR is not persistent"));

	mr = shca_mr_alloc(pd, SHCA_MR_DMA, access);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->length = U64_MAX;
	return shca_mr_publish(keys, mr);
}

int shca_mr_destroy(struct shca_table *keys, struct shca_mr *mr)
{
	if (atomic_cmpxchg(&mr->bound_mws, 0, -1))
		return shca_refuse(mr->pd->device, -EBUSY, "an MW is bound to the MR");

	shca_table_remove(keys, &mr->entry);
	spin_lock_bh(&mr->lock);
	shca_mr_unmap(mr);
	spin_unlock_bh(&mr->lock);
	shca_mr_free(mr);
	return 0;
}

static bool shca_mr_may_invalidate(const struct shca_mr *mr, const struct shca_access_ctx *ctx,
				   u32 key, bool remote) __must_hold(&mr->lock)
{
	/* Invalidating an MR that is already invalid is allowed, and ULPs do it to be sure. */
	if (!mr->valid)
		return true;
	if (remote && mr->kind == SHCA_MR_MW_TYPE_2 && mr->mw.ctx_id != ctx->id)
		return false;
	return mr->key == key;
}

bool shca_mr_invalidate(const struct shca_access_ctx *ctx, u32 key, bool remote)
{
	struct shca_mr *mr = shca_mr_find(ctx->keys, ctx->pd, key);
	bool ok;

	if (!mr || (mr->kind != SHCA_MR_FAST_REG && mr->kind != SHCA_MR_MW_TYPE_2))
		return false;

	spin_lock(&mr->lock);
	ok = shca_mr_may_invalidate(mr, ctx, key, remote);
	if (ok)
		shca_mr_unmap(mr);
	spin_unlock(&mr->lock);
	return ok;
}
