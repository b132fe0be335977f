// SPDX-License-Identifier: GPL-2.0
#include "mem/mw.h"

struct shca_mr *shca_mw_create(struct shca_table *keys, struct ib_pd *pd, enum ib_mw_type type)
{
	struct shca_mr *mw;

	mw = shca_mr_alloc(pd, type == IB_MW_TYPE_1 ? SHCA_MR_MW_TYPE_1 : SHCA_MR_MW_TYPE_2, 0);
	return mw ? shca_mr_publish(keys, mw) : ERR_PTR(-ENOMEM);
}

/*
 * Returns whether the RDMA core has committed the new MR. Until then the core may still destroy the
 * MR, and that must not fail, as it would if an MW were bound.
 */
static bool shca_mw_is_settled(const struct shca_mr *region)
{
	const struct ib_uobject *uobject = READ_ONCE(region->ibmr.uobject);

	return !uobject || atomic_read(&uobject->usecnt) >= 0;
}

/*
 * Returns whether @region allows @bind. An MW can grant a peer write access only if the MR allows
 * local writes.
 */
static bool shca_mw_region_allows(const struct shca_mr *region, const struct ib_pd *pd,
				  const struct shca_bind *bind)
{
	u32 needed = IB_ACCESS_MW_BIND | (bind->access & IB_ACCESS_FLUSH_PERSISTENT);

	if (bind->access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC))
		needed |= IB_ACCESS_LOCAL_WRITE;

	/* Pairs with shca_mr_make_valid(). */
	return smp_load_acquire(&region->valid) && shca_mw_is_settled(region) && region->pd == pd &&
	       (region->kind == SHCA_MR_USER || region->kind == SHCA_MR_ODP) &&
	       region->key == bind->region_key && (region->access & needed) == needed &&
	       shca_mr_covers(region, bind->addr, bind->length);
}

/* Returns the MR for @bind, with its bound_mws raised, or NULL if no MR allows the bind. */
static struct shca_mr *shca_mw_hold_region(const struct shca_access_ctx *ctx,
					   const struct shca_bind *bind)
{
	struct shca_mr *region = shca_mr_find(ctx->keys, ctx->pd, bind->region_key);

	/*
	 * The first check races with reregistration. It only keeps a doomed bind from raising
	 * bound_mws, which would make a concurrent deregistration fail. Once bound_mws is raised,
	 * the MR cannot change, and the second check decides.
	 */
	if (!region || !data_race(shca_mw_region_allows(region, ctx->pd, bind)) ||
	    !atomic_inc_unless_negative(&region->bound_mws))
		return NULL;
	if (shca_mw_region_allows(region, ctx->pd, bind))
		return region;

	atomic_dec(&region->bound_mws);
	return NULL;
}

static bool shca_mw_may_bind(const struct shca_mr *mw, const struct shca_bind *bind)
{
	if (shca_mr_dying(mw))
		return false;
	/* A type 1 MW may be rebound, and a bind with length 0 invalidates it. */
	if (mw->kind == SHCA_MR_MW_TYPE_1)
		return !(bind->access & IB_ZERO_BASED);
	return !mw->valid && bind->length;
}

static bool shca_mw_bind_locked(struct shca_mr *mw, const struct shca_access_ctx *ctx,
				const struct shca_bind *bind) __must_hold(&mw->lock)
{
	struct shca_mr *region = NULL;

	if (!shca_mw_may_bind(mw, bind))
		return false;

	if (bind->length) {
		region = shca_mw_hold_region(ctx, bind);
		if (!region)
			return false;
	}

	shca_mr_unmap(mw);
	if (!region)
		return true;

	mw->key = bind->key;
	mw->access = bind->access & SHCA_REMOTE_ACCESS;
	mw->iova = bind->access & IB_ZERO_BASED ? 0 : bind->addr;
	mw->length = bind->length;
	mw->first_offset = bind->addr - region->iova + region->first_offset;
	mw->mw.region = region;
	mw->mw.ctx_id = ctx->id;
	shca_mr_make_valid(mw);
	return true;
}

bool shca_mw_bind(const struct shca_access_ctx *ctx, const struct shca_bind *bind)
{
	struct shca_mr *mw = shca_mr_find(ctx->keys, ctx->pd, bind->key);
	bool ok;

	if (!mw || !shca_mr_is_mw(mw))
		return false;

	spin_lock(&mw->lock);
	ok = shca_mw_bind_locked(mw, ctx, bind);
	spin_unlock(&mw->lock);
	return ok;
}
