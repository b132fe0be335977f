/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions and windows, and their keys. */
#ifndef SHCA_MEM_MR_H
#define SHCA_MEM_MR_H

#include <rdma/ib_verbs.h>
#include <uapi/rdma/shca-abi.h>

#include "base/table.h"
#include "compat/compat.h"
#include "mem/odp.h"

/* A key is the region's number in the key table, and then a byte that must match too. */
#define SHCA_KEY_SHIFT		8
#define SHCA_KEY_TAG		GENMASK(SHCA_KEY_SHIFT - 1, 0)

/* Lets kernel QPs name any kernel address. Its number is one that no region has. */
#define SHCA_DMA_LKEY		0x100

#define SHCA_REMOTE_ACCESS	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
				 IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_FLUSH_GLOBAL | \
				 IB_ACCESS_FLUSH_PERSISTENT | SHCA_ACCESS_REMOTE_VERIFY)

enum shca_mr_kind {
	SHCA_MR_USER,		/* pinned */
	SHCA_MR_ODP,
	SHCA_MR_DMA,		/* all of the kernel's memory, by its own addresses */
	SHCA_MR_FAST_REG,
	SHCA_MR_MW_TYPE_1,	/* part of a program's region, for any QP of the PD */
	SHCA_MR_MW_TYPE_2,	/* the same for the one QP that bound it */
};

/* The QP on whose behalf memory is accessed. */
struct shca_access_ctx {
	struct shca_table *keys;
	const struct ib_pd *pd;
	const struct ib_pd *recv_pd;	/* for receive requests: its SRQ's, if it has one */
	struct shca_pager *pager;
	u64 id;			/* never reused */
	u32 remote_access;	/* that the QP gives its peer */
	bool kernel;		/* may use SHCA_DMA_LKEY */
};

/* Contiguous memory of a fast registration, up to offset "end". */
struct shca_extent {
	void *start;
	u64 end;
};

struct shca_extents {
	struct shca_extent *list;
	u32 count;
};

struct shca_pinned {
	struct ib_umem *umem;
	void **pages;
	bool persistent;	/* some of them are */
};

struct shca_mr {
	struct ib_mr ibmr;		/* unused in a window */
	struct shca_table_entry entry;
	enum shca_mr_kind kind;
	const struct ib_pd *pd;
	atomic_t bound_mws;		/* bound to it, or -1 while it is changed or destroyed */

	/*
	 * An access counts itself in, and then looks at "valid". Whoever clears
	 * that waits for the count to fall to zero, and may then change the mapping.
	 */
	atomic_t accesses;
	bool valid;
	spinlock_t lock;	/* among those who change it; taken with bottom halves off */

	/* The mapping. */
	u32 key;
	u32 access;			/* IB_ACCESS_ flags */
	u64 iova;
	u64 length;
	u64 first_offset;		/* of iova, in what lies behind */

	/* What lies behind, by kind. */
	union {
		struct shca_pinned user;
		struct shca_odp *odp;		/* by the process's addresses */
		struct {
			struct shca_extents extents;

			/* Set by ib_map_mr_sg(), for the next registration. */
			struct shca_extents staged;
			u32 staged_offset;
			u32 staged_entries;
			u32 max_entries;
			bool gaps;
		} fast;
		struct {
			struct shca_mr *region;	/* NULL if it is not bound */
			u64 ctx_id;
		} mw;
	};

	struct rcu_head rcu;
};

static inline struct shca_mr *to_shca_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct shca_mr, ibmr);
}

static inline bool shca_mr_is_mw(const struct shca_mr *mr)
{
	return mr->kind == SHCA_MR_MW_TYPE_1 || mr->kind == SHCA_MR_MW_TYPE_2;
}

/* Under RCU. The region that @key names in @pd, whatever the key's last byte. */
static inline struct shca_mr *shca_mr_find(struct shca_table *keys, const struct ib_pd *pd, u32 key)
{
	struct shca_mr *mr = shca_table_find(keys, key >> SHCA_KEY_SHIFT, struct shca_mr);

	return mr && READ_ONCE(mr->pd) == pd ? mr : NULL;
}

static inline bool shca_mr_covers(const struct shca_mr *mr, u64 addr, u64 length)
{
	return addr >= mr->iova && length <= mr->length && addr - mr->iova <= mr->length - length;
}

/* With IB_ACCESS_ON_DEMAND, a @start of 0 and a @length of U64_MAX cover the whole process. */
struct shca_mr *shca_mr_create_user(struct shca_table *keys, struct ib_pd *pd, u64 start,
				    u64 length, u64 iova, u32 access);
struct shca_mr *shca_mr_create_dma(struct shca_table *keys, struct ib_pd *pd, u32 access);

/* The address in its process of a program's region. */
u64 shca_mr_start(const struct shca_mr *mr);

/*
 * Gives a program's region all that shca_mr_create_user() takes. Its key stays, as programs
 * expect. A failure changes nothing, and is -EBUSY if a window is bound to it.
 */
int shca_mr_change_user(struct shca_mr *mr, struct ib_pd *pd, u64 start, u64 length, u64 iova,
			u32 access, bool other_memory);

/* -EBUSY if a window is bound to it. When it returns 0, no access is in flight. */
int shca_mr_destroy(struct shca_table *keys, struct shca_mr *mr);

/*
 * This and the other changes that work requests make run under RCU with bottom
 * halves off, and not during an access. When they return, no access to the old
 * mapping is in flight. @remote: the request is a peer's.
 */
bool shca_mr_invalidate(const struct shca_access_ctx *ctx, u32 key, bool remote);

/* For the files that make the other kinds. Publishing gives @mr its key, or frees it. */
struct shca_mr *shca_mr_alloc(struct ib_pd *pd, enum shca_mr_kind kind, u32 access);
struct shca_mr *shca_mr_publish(struct shca_table *keys, struct shca_mr *mr);
void shca_mr_unmap(struct shca_mr *mr) __must_hold(&mr->lock);

static inline void shca_mr_make_valid(struct shca_mr *mr)
{
	/* Pairs with shca_access_begin(), which then reads the mapping. */
	smp_store_release(&mr->valid, true);
}

/* A work request may find a region just before it is destroyed, and must then leave it be. */
static inline bool shca_mr_dying(const struct shca_mr *mr)
{
	return atomic_read(&mr->bound_mws) < 0;
}

#endif
