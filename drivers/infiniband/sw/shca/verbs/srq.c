// SPDX-License-Identifier: GPL-2.0
#include "transport/ext/ext.h"
#include "verbs/verbs.h"

static bool depth_ok(u32 max_wr)
{
	return max_wr && max_wr <= SHCA_MAX_WR;
}

static struct shca_table *numbers_of(const struct ib_srq *ibsrq)
{
	return &to_shca_dev(ibsrq->device)->transport.srqs;
}

static int give_number(struct shca_srq *srq)
{
	int err = shca_table_add(numbers_of(&srq->ibsrq), &srq->entry);

	if (!err)
		srq->ibsrq.ext.xrc.srq_num = srq->entry.id;
	return err;
}

static int destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct shca_srq *srq = to_shca_srq(ibsrq);

	/* No receive QP holds it, but one may be using it in its present turn. */
	if (IS_ENABLED(CONFIG_SHCA_EXTENSIONS) && ibsrq->srq_type == IB_SRQT_XRC &&
	    ibsrq->ext.xrc.srq_num) {
		shca_table_remove(numbers_of(ibsrq), &srq->entry);
		shca_brokers_synchronize();
	}
	shca_srq_destroy(srq);
	shca_give(ibsrq->device, SHCA_SRQ, srq->shared);
	return 0;
}

static int create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct shca_srq *srq = to_shca_srq(ibsrq);
	struct rxe_create_srq_resp response = {};
	bool xrc = init->srq_type == IB_SRQT_XRC;
	int err;

	if (init->srq_type != IB_SRQT_BASIC && !(xrc && (shca_extensions(udata) & SHCA_EXT_XRC)))
		return -EOPNOTSUPP;
	if (!depth_ok(init->attr.max_wr) || init->attr.max_sge > SHCA_MAX_SGE)
		return -EINVAL;

	err = shca_no_command(udata) ?: shca_take(ibsrq->device, SHCA_SRQ, udata);
	if (err)
		return err;

	err = shca_srq_init(srq, init->attr.max_wr, init->attr.max_sge, shca_context(udata));
	if (err) {
		shca_give(ibsrq->device, SHCA_SRQ, udata);
		return err;
	}

	init->attr.max_wr = srq->rq.ring.mask;
	init->attr.max_sge = srq->rq.max_sge;
	if (!udata)
		return 0;

	response.mi = shca_ring_mminfo(&srq->rq.ring);
	err = shca_respond(udata, &response, sizeof(response)) ?: xrc ? give_number(srq) : 0;
	if (err)
		destroy_srq(ibsrq, udata);
	return err;
}

/* This verb has no response, so the provider says where it wants one. */
static int tell_of_ring(struct ib_udata *udata, const struct shca_ring *ring)
{
	struct mminfo info = shca_ring_mminfo(ring);
	struct rxe_modify_srq_cmd cmd;
	int err = shca_get_command(udata, &cmd, sizeof(cmd));

	if (!err && copy_to_user(u64_to_user_ptr(cmd.mmap_info_addr), &info, sizeof(info)))
		return -EFAULT;
	return err;
}

static int modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		      struct ib_udata *udata)
{
	const u32 *limit = mask & IB_SRQ_LIMIT ? &attr->srq_limit : NULL;
	struct shca_srq *srq = to_shca_srq(ibsrq);
	struct shca_ring ring;
	int err;

	if (mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		return -EINVAL;
	if (!(mask & IB_SRQ_MAX_WR))
		return shca_check_trailing(udata, sizeof(struct rxe_modify_srq_cmd)) ?:
		       shca_srq_modify(srq, NULL, limit);
	if (!depth_ok(attr->max_wr))
		return -EINVAL;

	err = shca_rq_make_ring(&srq->rq, &ring, attr->max_wr, shca_context(udata));
	if (err)
		return err;

	err = (udata ? tell_of_ring(udata, &ring) : 0) ?: shca_srq_modify(srq, &ring, limit);
	shca_ring_destroy(&ring);
	return err;
}

static int query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	return shca_srq_query(to_shca_srq(ibsrq), attr);
}

static int post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	struct shca_srq *srq = to_shca_srq(ibsrq);

	if (!srq->shared)
		return shca_rq_post(&srq->rq, wr, bad);

	*bad = wr;
	return -EINVAL;
}

const struct ib_device_ops shca_srq_ops = {
	.create_srq = create_srq,
	.destroy_srq = destroy_srq,
	.modify_srq = modify_srq,
	.post_srq_recv = post_srq_recv,
	.query_srq = query_srq,

	INIT_RDMA_OBJ_SIZE(ib_srq, shca_srq, ibsrq),
};
