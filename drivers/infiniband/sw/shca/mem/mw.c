// SPDX-License-Identifier: GPL-2.0
#include "mem/mw.h"

struct shca_mr *shca_mw_create(struct shca_table *keys, struct ib_pd *pd, enum ib_mw_type type)
{
	struct shca_mr *mw;

	mw = shca_mr_alloc(pd, type == IB_MW_TYPE_1 ? SHCA_MR_WINDOW_1 : SHCA_MR_WINDOW_2, 0);
	return mw ? shca_mr_publish(keys, mw) : ERR_PTR(-ENOMEM);
}

/* Until the core has unlocked a new region it may take it back, which must not fail. */
static bool is_settled(const struct shca_mr *region)
{
	const struct ib_uobject *uobject = READ_ONCE(region->ibmr.uobject);

	return !uobject || atomic_read(&uobject->usecnt) >= 0;
}

/* A window can give a peer no more than the program itself may do. */
static bool region_allows(const struct shca_mr *region, const struct ib_pd *pd,
			  const struct shca_bind *bind)
{
	u32 needed = IB_ACCESS_MW_BIND | (bind->rights & IB_ACCESS_FLUSH_PERSISTENT);

	if (bind->rights & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC))
		needed |= IB_ACCESS_LOCAL_WRITE;

	/* Pairs with shca_mr_make_valid(). */
	return smp_load_acquire(&region->valid) && is_settled(region) && region->pd == pd &&
	       (region->kind == SHCA_MR_USER || region->kind == SHCA_MR_ODP) &&
	       region->key == bind->region_key && (region->rights & needed) == needed &&
	       shca_mr_covers(region, bind->addr, bind->length);
}

/* The region for @bind, with the window counted. NULL if there is none that allows it. */
static struct shca_mr *hold_region(const struct shca_domain *domain, const struct shca_bind *bind)
{
	struct shca_mr *region = shca_mr_find(domain->keys, domain->pd, bind->region_key);

	/*
	 * The first check races with reregistration. It only keeps a bind that must fail from
	 * making deregistration fail too. The count then stops all changes.
	 */
	if (!region || !data_race(region_allows(region, domain->pd, bind)) ||
	    !atomic_inc_unless_negative(&region->windows))
		return NULL;
	if (region_allows(region, domain->pd, bind))
		return region;

	atomic_dec(&region->windows);
	return NULL;
}

static bool window_allows(const struct shca_mr *mw, const struct shca_bind *bind)
{
	if (shca_mr_dying(mw))
		return false;
	/* Type 1 is bound again to move it, and to length 0 to close it. */
	if (mw->kind == SHCA_MR_WINDOW_1)
		return !(bind->rights & IB_ZERO_BASED);
	return !mw->valid && bind->length;
}

static bool bind_window(struct shca_mr *mw, const struct shca_domain *domain,
			const struct shca_bind *bind) __must_hold(&mw->lock)
{
	struct shca_mr *region = NULL;

	if (!window_allows(mw, bind))
		return false;

	if (bind->length) {
		region = hold_region(domain, bind);
		if (!region)
			return false;
	}

	shca_mr_unmap(mw);
	if (!region)
		return true;

	mw->key = bind->key;
	mw->rights = bind->rights & SHCA_REMOTE_RIGHTS;
	mw->iova = bind->rights & IB_ZERO_BASED ? 0 : bind->addr;
	mw->length = bind->length;
	mw->first_offset = bind->addr - region->iova + region->first_offset;
	mw->window.region = region;
	mw->window.domain_id = domain->id;
	shca_mr_make_valid(mw);
	return true;
}

bool shca_mw_bind(const struct shca_domain *domain, const struct shca_bind *bind)
{
	struct shca_mr *mw = shca_mr_find(domain->keys, domain->pd, bind->key);
	bool ok;

	if (!mw || !shca_mr_is_window(mw))
		return false;

	spin_lock(&mw->lock);
	ok = bind_window(mw, domain, bind);
	spin_unlock(&mw->lock);
	return ok;
}
