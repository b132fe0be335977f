// SPDX-License-Identifier: GPL-2.0
/* Memory regions and memory windows. */
#include "provider.h"

static_assert(SHCADV_ACCESS_REMOTE_VERIFY == SHCA_ACCESS_REMOTE_VERIFY, "one bit for both");

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *start, size_t length, uint64_t iova,
			     int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	struct ib_uverbs_reg_mr_resp response;
	struct ibv_reg_mr cmd;

	if (!mr)
		return NULL;
	return unless_failed(ibv_cmd_reg_mr(pd, start, length, iova, access, mr, &cmd, sizeof(cmd),
					    &response, sizeof(response)), mr);
}

static int rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *start, size_t length,
		    int access)
{
	struct ib_uverbs_rereg_mr_resp response;
	struct ibv_rereg_mr cmd;

	return ibv_cmd_rereg_mr(mr, flags, start, length, (uintptr_t)start, access, pd, &cmd,
				sizeof(cmd), &response, sizeof(response));
}

static int dereg_mr(struct verbs_mr *mr)
{
	return free_unless_failed(ibv_cmd_dereg_mr(mr), mr);
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ibv_mw *mw = calloc(1, sizeof(*mw));
	struct ib_uverbs_alloc_mw_resp response;
	struct ibv_alloc_mw cmd;

	if (!mw)
		return NULL;
	return unless_failed(ibv_cmd_alloc_mw(pd, type, mw, &cmd, sizeof(cmd), &response,
					      sizeof(response)), mw);
}

static int dealloc_mw(struct ibv_mw *mw)
{
	return free_unless_failed(ibv_cmd_dealloc_mw(mw), mw);
}

const struct verbs_context_ops memory_ops = {
	.advise_mr = ibv_cmd_advise_mr,
	.alloc_mw = alloc_mw,
	.dealloc_mw = dealloc_mw,
	.dereg_mr = dereg_mr,
	.reg_mr = reg_mr,
	.rereg_mr = rereg_mr,
};
