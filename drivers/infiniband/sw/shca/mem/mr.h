/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions and their keys. */
#ifndef SHCA_MEM_MR_H
#define SHCA_MEM_MR_H

#include <rdma/ib_verbs.h>

#include "table.h"

/* A key is the region's number in the key table, and then a byte that must match too. */
#define SHCA_KEY_SHIFT		8

/* Lets kernel QPs name any kernel address. Its number is one that no region has. */
#define SHCA_DMA_LKEY		0x100

enum shca_mr_kind {
	SHCA_MR_USER,
	SHCA_MR_DMA,		/* all of the kernel's memory, by its own addresses */
	SHCA_MR_FAST_REG,
};

struct shca_mr {
	struct ib_mr ibmr;
	struct shca_table_entry entry;
	enum shca_mr_kind kind;
	const struct ib_pd *pd;

	/*
	 * An access counts itself in, and then looks at "valid". Whoever clears
	 * that waits for the count to fall to zero, and may then change the mapping.
	 */
	atomic_t accesses;
	bool valid;
	spinlock_t lock;	/* among those who change it; taken with bottom halves off */

	/* The mapping. */
	u32 key;
	u32 rights;		/* IB_ACCESS_ flags */
	u64 iova;
	u64 length;
	u32 first_offset;	/* of iova, in the first page */
	u8 page_shift;
	void **pages;

	union {
		struct ib_umem *umem;
		/* Set by ib_map_mr_sg(), for the next fast registration. */
		struct {
			void **pages;
			u32 count;
			u32 max;
			u32 first_offset;
		} staged;
	};

	struct rcu_head rcu;
};

static inline struct shca_mr *to_shca_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct shca_mr, ibmr);
}

struct shca_mr *shca_mr_create_user(struct shca_table *keys, struct ib_pd *pd, u64 start,
				    u64 length, u64 iova, u32 rights);
struct shca_mr *shca_mr_create_dma(struct shca_table *keys, struct ib_pd *pd, u32 rights);
struct shca_mr *shca_mr_create_fast_reg(struct shca_table *keys, struct ib_pd *pd, u32 max_pages);

/* When it returns, no access is in flight. */
void shca_mr_destroy(struct shca_table *keys, struct shca_mr *mr);

/* As ib_map_mr_sg(). */
int shca_mr_stage(struct shca_mr *mr, struct scatterlist *sg, int sg_nents,
		  unsigned int *sg_offset);

/*
 * For work requests: under RCU with bottom halves off, and not during an access.
 * When they return, no access to the old mapping is in flight.
 */
bool shca_mr_fast_reg(struct shca_table *keys, const struct ib_pd *pd, u32 key, u32 rights);
bool shca_mr_invalidate(struct shca_table *keys, const struct ib_pd *pd, u32 key);

/* Under RCU. The region that @key names in @pd, whatever the key's last byte. */
static inline struct shca_mr *shca_mr_find(struct shca_table *keys, const struct ib_pd *pd, u32 key)
{
	struct shca_mr *mr = shca_table_find(keys, key >> SHCA_KEY_SHIFT, struct shca_mr);

	return mr && mr->pd == pd ? mr : NULL;
}

#endif
