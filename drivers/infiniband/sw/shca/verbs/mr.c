// SPDX-License-Identifier: GPL-2.0
/* Memory regions and windows. */
#include "compat/compat.h"
#include "mem/fast_reg.h"
#include "verbs/verbs.h"

struct shca_verbs_mw {
	struct ib_mw ibmw;
	struct shca_mr *mw;
};

static struct shca_table *shca_keys_of(struct ib_device *ibdev)
{
	return &to_shca_hca(ibdev)->transport.keys;
}

/* Returns the core's part of a new MR. If @mr is an error, uncharges its quota and returns that. */
static struct ib_mr *shca_finish_mr(struct ib_pd *pd, struct shca_mr *mr, bool user)
{
	if (!IS_ERR(mr))
		return &mr->ibmr;

	shca_uncharge_object(pd->device, SHCA_MR, user);
	return ERR_CAST(mr);
}

/*
 * SHCA_ACCESS_REMOTE_VERIFY is in the core's range of optional flags, which other providers may use
 * with another meaning. So it counts only with the VERIFY extension.
 */
static u32 shca_known_access(u32 access, struct ib_udata *udata)
{
	return shca_extensions(udata) & SHCA_EXT_VERIFY ? access :
							  access & ~SHCA_ACCESS_REMOTE_VERIFY;
}

/* The RDMA core has checked the access flags against each other and against our capabilities. */
static struct ib_mr *shca_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				      SHCA_REG_MR_TAIL)
{
	if (SHCA_REG_MR_HAS_HINTS)
		return ERR_PTR(shca_refuse(pd->device, -EOPNOTSUPP,
					   "DMA handles are not supported"));
	if (shca_check_no_udata(udata))
		return ERR_PTR(-EOPNOTSUPP);
	if (shca_charge_object(pd->device, SHCA_MR, true))
		return ERR_PTR(-ENOMEM);

	return shca_finish_mr(pd, shca_mr_create_user(shca_keys_of(pd->device), pd, start, length,
						      access & IB_ZERO_BASED ? 0 : iova,
						      shca_known_access(access, udata)), true);
}

/*
 * The MR is changed in place, because the core would leave a new MR pointing to the old one's
 * uobject.
 */
static struct ib_mr *shca_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length,
					u64 iova, int new_access, struct ib_pd *pd,
					struct ib_udata *udata)
{
	struct shca_mr *mr = to_shca_mr(ibmr);
	u32 access = flags & IB_MR_REREG_ACCESS ? shca_known_access(new_access, udata) : mr->access;
	bool moves = flags & IB_MR_REREG_TRANS;

	if (shca_check_no_udata(udata))
		return ERR_PTR(-EOPNOTSUPP);
	if (!moves && ((access ^ mr->access) & IB_ZERO_BASED))
		return ERR_PTR(shca_refuse(pd->device, -EINVAL,
					   "changing IB_ZERO_BASED needs a new translation"));
	if (!moves) {
		start = shca_mr_start(mr);
		length = mr->length;
		iova = mr->iova;
	}
	return ERR_PTR(shca_mr_change_user(mr, pd, start, length, access & IB_ZERO_BASED ? 0 : iova,
					   access, moves));
}

static struct ib_mr *shca_get_dma_mr(struct ib_pd *pd, int access)
{
	if (shca_charge_object(pd->device, SHCA_MR, false))
		return ERR_PTR(-ENOMEM);

	return shca_finish_mr(pd, shca_mr_create_dma(shca_keys_of(pd->device), pd, access), false);
}

static struct ib_mr *shca_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_entries)
{
	bool gaps = type == IB_MR_TYPE_SG_GAPS;

	if (!gaps && type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(shca_refuse(pd->device, -EINVAL, "MR type %d is not supported",
					   type));
	if (shca_check_range(pd->device, "max_num_sg", max_entries, 1, SHCA_MAX_FAST_REG_PAGES))
		return ERR_PTR(-EINVAL);
	if (shca_charge_object(pd->device, SHCA_MR, false))
		return ERR_PTR(-ENOMEM);

	return shca_finish_mr(pd, shca_mr_create_fast_reg(shca_keys_of(pd->device), pd, max_entries,
							  gaps), false);
}

static int shca_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_nents,
			  unsigned int *sg_offset)
{
	return shca_mr_stage(to_shca_mr(ibmr), sg, sg_nents, sg_offset);
}

static int shca_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct shca_mr *mr = to_shca_mr(ibmr);
	bool user = mr->kind == SHCA_MR_USER || mr->kind == SHCA_MR_ODP;
	struct ib_device *ibdev = mr->pd->device;
	int err = shca_mr_destroy(shca_keys_of(ibdev), mr);

	if (!err)
		shca_uncharge_object(ibdev, SHCA_MR, user);
	return err;
}

static int shca_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct shca_mr *mw;

	if (shca_check_no_udata(udata))
		return -EOPNOTSUPP;
	if (shca_charge_object(ibmw->device, SHCA_MW, true))
		return -ENOMEM;

	mw = shca_mw_create(shca_keys_of(ibmw->device), ibmw->pd, ibmw->type);
	if (IS_ERR(mw)) {
		shca_uncharge_object(ibmw->device, SHCA_MW, true);
		return PTR_ERR(mw);
	}

	container_of(ibmw, struct shca_verbs_mw, ibmw)->mw = mw;
	ibmw->rkey = mw->ibmr.rkey;
	return 0;
}

static int shca_dealloc_mw(struct ib_mw *ibmw)
{
	shca_uncharge_object(ibmw->device, SHCA_MW, true);
	return shca_mr_destroy(shca_keys_of(ibmw->device),
			       container_of(ibmw, struct shca_verbs_mw, ibmw)->mw);
}

const struct ib_device_ops shca_mr_ops = {
	.alloc_mr = shca_alloc_mr,
	.alloc_mw = shca_alloc_mw,
	.dealloc_mw = shca_dealloc_mw,
	.dereg_mr = shca_dereg_mr,
	.get_dma_mr = shca_get_dma_mr,
	.map_mr_sg = shca_map_mr_sg,
	.reg_user_mr = shca_reg_user_mr,
	.rereg_user_mr = shca_rereg_user_mr,

	INIT_RDMA_OBJ_SIZE(ib_mw, shca_verbs_mw, ibmw),
};

/* The prefetch runs in the caller, so it is complete on return, with or without the FLUSH flag. */
static int shca_advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
			  struct ib_sge *sge, u32 num_sge, struct uverbs_attr_bundle *attrs)
{
	static const enum shca_fault_mode modes[] = {
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH] = SHCA_FAULT_READ,
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE] = SHCA_FAULT_WRITE,
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT] = SHCA_FAULT_NONE,
	};
	const struct shca_access_ctx ctx = { .keys = shca_keys_of(pd->device), .pd = pd };
	int err = 0;

	if (advice >= ARRAY_SIZE(modes))
		return shca_refuse(pd->device, -EOPNOTSUPP, "advice %d is not supported", advice);

	for (u32 i = 0; !err && i < num_sge; i++)
		err = shca_prefetch(&ctx, &sge[i], modes[advice]);
	return err ? shca_refuse(pd->device, err, "prefetch needs mapped memory in an ODP MR") : 0;
}

const struct ib_device_ops shca_paging_ops = {
	.advise_mr = shca_advise_mr,
};
