// SPDX-License-Identifier: GPL-2.0
#include "base/refuse.h"
#include "mem/fast_reg.h"

struct shca_mr *shca_mr_create_fast_reg(struct shca_table *keys, struct ib_pd *pd,
					u32 max_entries, bool gaps)
{
	struct shca_mr *mr = shca_mr_alloc(pd, SHCA_MR_FAST_REG, 0);
	struct shca_extent *list = kvmalloc_array(max_entries, 2 * sizeof(*list), GFP_KERNEL);

	if (!mr || !list) {
		kvfree(list);
		kfree(mr);
		return ERR_PTR(-ENOMEM);
	}

	mr->fast.extents.list = list;
	mr->fast.staged.list = list + max_entries;
	mr->fast.max_entries = max_entries;
	mr->fast.gaps = gaps;
	return shca_mr_publish(keys, mr);
}

/* Returns the offset at which extent @i starts. For i == count, that is the total length. */
static u64 shca_fast_reg_offset_of(const struct shca_extents *extents, u32 i)
{
	return i ? extents->list[i - 1].end : 0;
}

void *shca_extents_find(const struct shca_extents *extents, u64 offset, u32 *len)
{
	u32 low = 0, high = extents->count - 1;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (extents->list[middle].end > offset)
			high = middle;
		else
			low = middle + 1;
	}

	*len = min_t(u64, *len, extents->list[low].end - offset);
	return extents->list[low].start + (offset - shca_fast_reg_offset_of(extents, low));
}

static int shca_fast_reg_stage(struct shca_mr *mr, u64 addr, u32 len)
{
	struct shca_extents *staged = &mr->fast.staged;
	u64 total = shca_fast_reg_offset_of(staged, staged->count);
	void *start = ib_virt_dma_to_ptr(addr);
	u32 last = staged->count - 1;

	if (mr->fast.staged_entries == mr->fast.max_entries)
		return -ENOMEM;
	mr->fast.staged_entries++;

	if (!staged->count ||
	    staged->list[last].start + (total - shca_fast_reg_offset_of(staged, last)) != start)
		staged->list[staged->count++].start = start;
	staged->list[staged->count - 1].end = total + len;
	return 0;
}

static int shca_fast_reg_stage_page(struct ib_mr *ibmr, u64 addr)
{
	return shca_fast_reg_stage(to_shca_mr(ibmr), addr, ibmr->page_size);
}

static int shca_fast_reg_stage_elements(struct shca_mr *mr, struct scatterlist *list, int nents,
					unsigned int *sg_offset)
{
	unsigned int skip = sg_offset ? *sg_offset : 0;
	struct scatterlist *sg;
	int i;

	if (nents <= 0 || skip > sg_dma_len(list))
		return shca_refuse(mr->pd->device, -EINVAL,
				   "the offset is past the first SG entry");

	mr->ibmr.iova = sg_dma_address(list) + skip;
	for_each_sg(list, sg, nents, i) {
		if (shca_fast_reg_stage(mr, sg_dma_address(sg) + skip, sg_dma_len(sg) - skip))
			break;
		skip = 0;
	}

	mr->ibmr.length = shca_fast_reg_offset_of(&mr->fast.staged, mr->fast.staged.count);
	if (sg_offset)
		*sg_offset = 0;
	return i;
}

int shca_mr_stage(struct shca_mr *mr, struct scatterlist *sg, int sg_nents,
		  unsigned int *sg_offset)
{
	int mapped;

	if (mr->kind != SHCA_MR_FAST_REG || (!mr->fast.gaps && !is_power_of_2(mr->ibmr.page_size)))
		return shca_refuse(mr->pd->device, -EINVAL,
				   "not a fast registration MR, or a bad page size");

	mr->fast.staged.count = 0;
	mr->fast.staged_entries = 0;
	if (mr->fast.gaps)
		return shca_fast_reg_stage_elements(mr, sg, sg_nents, sg_offset);

	mapped = ib_sg_to_pages(&mr->ibmr, sg, sg_nents, sg_offset, shca_fast_reg_stage_page);

	/* Record the page offset now, since the ULP may change the iova before it posts the WR. */
	mr->fast.staged_offset = mr->ibmr.iova & (mr->ibmr.page_size - 1);
	return mapped;
}

static bool shca_fast_reg_commit(struct shca_mr *mr, u32 key, u32 access) __must_hold(&mr->lock)
{
	const struct shca_extents *staged = &mr->fast.staged;

	/* Persistent FLUSH is refused, since only pinned user pages are known to be persistent. */
	if (shca_mr_dying(mr) || (access & IB_ACCESS_FLUSH_PERSISTENT) || !staged->count ||
	    mr->ibmr.length > shca_fast_reg_offset_of(staged,
						      staged->count) - mr->fast.staged_offset)
		return false;

	shca_mr_unmap(mr);
	mr->key = key;
	mr->access = access;
	mr->iova = mr->ibmr.iova;
	mr->length = mr->ibmr.length;
	mr->first_offset = mr->fast.staged_offset;
	mr->fast.extents.count = staged->count;
	memcpy(mr->fast.extents.list, staged->list, staged->count * sizeof(*staged->list));
	shca_mr_make_valid(mr);
	return true;
}

bool shca_mr_fast_reg(const struct shca_access_ctx *ctx, u32 key, u32 access)
{
	struct shca_mr *mr = shca_mr_find(ctx->keys, ctx->pd, key);
	bool ok;

	if (!mr || mr->kind != SHCA_MR_FAST_REG)
		return false;

	spin_lock(&mr->lock);
	ok = shca_fast_reg_commit(mr, key, access);
	spin_unlock(&mr->lock);
	return ok;
}
