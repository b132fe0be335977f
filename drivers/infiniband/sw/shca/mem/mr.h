/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions (MRs) and memory windows (MWs), and their keys. */
#ifndef SHCA_MEM_MR_H
#define SHCA_MEM_MR_H

#include <rdma/ib_verbs.h>
#include <uapi/rdma/shca-abi.h>

#include "base/table.h"
#include "compat/compat.h"
#include "mem/odp.h"

/* A key is the MR's 24-bit number in the key table, followed by a tag byte that must match too. */
#define SHCA_KEY_SHIFT		8
#define SHCA_KEY_TAG		GENMASK(SHCA_KEY_SHIFT - 1, 0)

/*
 * The local DMA key lets kernel QPs name any kernel address. It would be MR number 1, which is
 * never allocated.
 */
#define SHCA_DMA_LKEY		0x100

#define SHCA_REMOTE_ACCESS	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
				 IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_FLUSH_GLOBAL | \
				 IB_ACCESS_FLUSH_PERSISTENT | SHCA_ACCESS_REMOTE_VERIFY)

enum shca_mr_kind {
	SHCA_MR_USER,		/* pinned user memory */
	SHCA_MR_ODP,
	SHCA_MR_DMA,		/* all kernel memory, by kernel address */
	SHCA_MR_FAST_REG,
	SHCA_MR_MW_TYPE_1,	/* part of a user MR, for any QP of the PD */
	SHCA_MR_MW_TYPE_2,	/* part of a user MR, for the QP that bound it */
};

/**
 * struct shca_access_ctx - on whose behalf memory is accessed: what the access check knows of a QP
 * @keys: the device's table of MRs and MWs
 * @pd: the QP's PD
 * @recv_pd: the PD for receive WQEs, which is the SRQ's if the QP has one
 * @pager: serves the QP's ODP page faults
 * @id: identifies the QP to type 2 MWs, and is never reused
 * @remote_access: the IB_ACCESS_ flags that the QP grants to its peer
 * @kernel: the QP belongs to a ULP, and may use SHCA_DMA_LKEY
 *
 * The context belongs to the CPU that runs the QP.
 */
struct shca_access_ctx {
	struct shca_table *keys;
	const struct ib_pd *pd;
	const struct ib_pd *recv_pd;
	struct shca_pager *pager;
	u64 id;
	u32 remote_access;
	bool kernel;
};

/* A contiguous part of a fast registration. "end" is the offset in the MR at which it ends. */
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
	bool persistent;	/* some of the pages are persistent memory */
};

/**
 * struct shca_mr - a memory region or memory window
 * @ibmr: the RDMA core's part; unused in an MW
 * @entry: the place in the key table
 * @kind: which member of the union is in use
 * @pd: the protection domain
 * @bound_mws: how many MWs are bound to this MR, or -1 while it is being changed or destroyed
 * @accesses: how many cursors are using the mapping
 * @rt_lock: under PREEMPT_RT, each of those holds this for reading
 * @valid: new accesses are allowed
 * @lock: serialises changes to the mapping; taken with bottom halves off
 * @key: the L_Key and R_Key
 * @access: the IB_ACCESS_ flags
 * @iova: the first address, as keys name it
 * @length: the length in bytes
 * @first_offset: the byte offset of @iova in the memory behind the MR
 * @user: the pinned pages of a user MR
 * @odp: the page table of an ODP MR, indexed by the process's addresses
 * @fast: the state of a fast registration MR
 * @fast.extents: the present mapping
 * @fast.staged: the mapping that ib_map_mr_sg() has prepared for the next registration
 * @fast.staged_offset: the @first_offset of that mapping
 * @fast.staged_entries: how many pages or SGEs that mapping has
 * @fast.max_entries: how many it may have
 * @fast.gaps: the MR is IB_MR_TYPE_SG_GAPS
 * @mw: the state of an MW
 * @mw.region: the MR that the MW is bound to, or NULL
 * @mw.ctx_id: the id in the access context of the QP that bound it
 * @rcu: for freeing
 *
 * The fields from @key on are the mapping. An access increments @accesses and then checks @valid.
 * To change the mapping, clear @valid under @lock and wait for @accesses to fall to zero.
 */
struct shca_mr {
	struct ib_mr ibmr;
	struct shca_table_entry entry;
	enum shca_mr_kind kind;
	const struct ib_pd *pd;
	atomic_t bound_mws;

	atomic_t accesses;
	rwlock_t rt_lock;
	bool valid;
	spinlock_t lock;		/* guards changes to the mapping */

	u32 key;
	u32 access;
	u64 iova;
	u64 length;
	u64 first_offset;

	union {
		struct shca_pinned user;
		struct shca_odp *odp;
		struct {
			struct shca_extents extents;

			struct shca_extents staged;
			u32 staged_offset;
			u32 staged_entries;
			u32 max_entries;
			bool gaps;
		} fast;
		struct {
			struct shca_mr *region;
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

/* Returns the MR or MW that @key names in @pd, ignoring the key's tag, or NULL. Under RCU. */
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

/* Returns the address of a user MR in its process. */
u64 shca_mr_start(const struct shca_mr *mr);

/*
 * Reregisters a user MR with the arguments of shca_mr_create_user(). @other_memory says that the
 * address range changes. The key stays the same, as applications expect. A failure changes nothing,
 * and is -EBUSY if an MW is bound to the MR.
 */
int shca_mr_change_user(struct shca_mr *mr, struct ib_pd *pd, u64 start, u64 length, u64 iova,
			u32 access, bool other_memory);

/* Returns -EBUSY if an MW is bound to @mr. Once it has returned 0, no access is in flight. */
int shca_mr_destroy(struct shca_table *keys, struct shca_mr *mr);

/*
 * Invalidates @key for a local WQE, or with @remote for a peer's SEND with Invalidate.
 *
 * Like each change to a mapping that a WQE makes, this runs under RCU with bottom halves off, and
 * never while the caller has a cursor open. When it returns, no access to the old mapping is in
 * flight.
 */
bool shca_mr_invalidate(const struct shca_access_ctx *ctx, u32 key, bool remote);

/*
 * These are for fast_reg.c and mw.c. shca_mr_publish() gives @mr its key, or frees it on failure.
 */
struct shca_mr *shca_mr_alloc(struct ib_pd *pd, enum shca_mr_kind kind, u32 access);
struct shca_mr *shca_mr_publish(struct shca_table *keys, struct shca_mr *mr);
void shca_mr_unmap(struct shca_mr *mr) __must_hold(&mr->lock);

static inline void shca_mr_make_valid(struct shca_mr *mr)
{
	/* Pairs with shca_access_begin(), which then reads the mapping. */
	smp_store_release(&mr->valid, true);
}

/*
 * Returns whether @mr is being destroyed or reregistered. A WQE may find an MR just before that
 * begins, and must then leave it alone.
 */
static inline bool shca_mr_dying(const struct shca_mr *mr)
{
	return atomic_read(&mr->bound_mws) < 0;
}

#endif
