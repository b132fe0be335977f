// SPDX-License-Identifier: GPL-2.0
#include "compat.h"
#include "verbs/verbs.h"

#define MR_RIGHTS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
			 IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_MW_BIND | IB_ACCESS_HUGETLB | \
			 IB_ZERO_BASED | IB_ACCESS_OPTIONAL)

static struct shca_table *keys_of(struct ib_device *ibdev)
{
	return &to_shca_dev(ibdev)->transport.keys;
}

static struct ib_mr *to_ibmr(struct shca_mr *mr)
{
	return IS_ERR(mr) ? ERR_CAST(mr) : &mr->ibmr;
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int rights,
				 SHCA_REG_MR_TAIL)
{
	if ((rights & ~MR_RIGHTS) || SHCA_REG_MR_HAS_HINTS)
		return ERR_PTR(-EOPNOTSUPP);

	return to_ibmr(shca_mr_create_user(keys_of(pd->device), pd, start, length,
					   rights & IB_ZERO_BASED ? 0 : iova, rights));
}

static struct ib_mr *get_dma_mr(struct ib_pd *pd, int rights)
{
	return to_ibmr(shca_mr_create_dma(keys_of(pd->device), pd, rights));
}

static struct ib_mr *alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	if (type != IB_MR_TYPE_MEM_REG || !max_pages || max_pages > SHCA_MAX_FAST_REG_PAGES)
		return ERR_PTR(-EINVAL);

	return to_ibmr(shca_mr_create_fast_reg(keys_of(pd->device), pd, max_pages));
}

static int map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_nents,
		     unsigned int *sg_offset)
{
	return shca_mr_stage(to_shca_mr(ibmr), sg, sg_nents, sg_offset);
}

static int dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct shca_mr *mr = to_shca_mr(ibmr);

	shca_mr_destroy(keys_of(mr->pd->device), mr);
	return 0;
}

const struct ib_device_ops shca_mr_ops = {
	.alloc_mr = alloc_mr,
	.dereg_mr = dereg_mr,
	.get_dma_mr = get_dma_mr,
	.map_mr_sg = map_mr_sg,
	.reg_user_mr = reg_user_mr,
};
