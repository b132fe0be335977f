// SPDX-License-Identifier: GPL-2.0
#include "transport/ext/ext.h"
#include "verbs/verbs.h"

static struct shca_table *shca_srq_table(const struct ib_srq *ibsrq)
{
	return &to_shca_hca(ibsrq->device)->transport.srqs;
}

static int shca_publish_srq(struct shca_srq *srq)
{
	int err = shca_table_add(shca_srq_table(&srq->ibsrq), &srq->entry);

	if (!err)
		srq->ibsrq.ext.xrc.srq_num = srq->entry.id;
	return err;
}

static int shca_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct shca_srq *srq = to_shca_srq(ibsrq);

	/*
	 * An XRC target QP holds no reference to the SRQ, but may be using it in its present run.
	 */
	if (IS_ENABLED(CONFIG_SHCA_EXTENSIONS) && ibsrq->srq_type == IB_SRQT_XRC &&
	    ibsrq->ext.xrc.srq_num) {
		shca_table_remove(shca_srq_table(ibsrq), &srq->entry);
		shca_targets_synchronize();
	}
	shca_srq_destroy(srq);
	shca_uncharge_object(ibsrq->device, SHCA_SRQ, srq->shared);
	return 0;
}

static int shca_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
			   struct ib_udata *udata)
{
	struct shca_srq *srq = to_shca_srq(ibsrq);
	struct rxe_create_srq_resp response = {};
	bool xrc = init->srq_type == IB_SRQT_XRC;
	int err;

	if (init->srq_type != IB_SRQT_BASIC && !(xrc && (shca_extensions(udata) & SHCA_EXT_XRC)))
		return shca_refuse(ibsrq->device, -EOPNOTSUPP, "SRQ type %d is not supported",
				   init->srq_type);

	err = shca_check_range(ibsrq->device, "max_wr", init->attr.max_wr, 1, SHCA_MAX_WR) ?:
	      shca_check_range(ibsrq->device, "max_sge", init->attr.max_sge, 0, SHCA_MAX_SGE) ?:
	      shca_check_no_udata(udata) ?: shca_charge_object(ibsrq->device, SHCA_SRQ, udata);
	if (err)
		return err;

	err = shca_srq_init(srq, init->attr.max_wr, init->attr.max_sge, shca_ucontext_of(udata));
	if (err) {
		shca_uncharge_object(ibsrq->device, SHCA_SRQ, udata);
		return err;
	}

	init->attr.max_wr = srq->rq.ring.mask;
	init->attr.max_sge = srq->rq.max_sge;
	if (!udata)
		return 0;

	response.mi = shca_ring_mminfo(&srq->rq.ring);
	err = shca_respond(udata, &response, sizeof(response)) ?: xrc ? shca_publish_srq(srq) : 0;
	if (err)
		shca_destroy_srq(ibsrq, udata);
	return err;
}

/*
 * The modify_srq command has no driver response, so the provider passes the address at which it
 * wants the new ring's struct mminfo.
 */
static int shca_respond_with_srq_ring(struct ib_udata *udata, const struct shca_ring *ring)
{
	struct mminfo info = shca_ring_mminfo(ring);
	struct rxe_modify_srq_cmd cmd;
	int err = shca_get_command(udata, &cmd, sizeof(cmd));

	if (!err && copy_to_user(u64_to_user_ptr(cmd.mmap_info_addr), &info, sizeof(info)))
		return shca_refuse(shca_device_of(udata), -EFAULT,
				   "mmap_info_addr is not writable");
	return err;
}

static int shca_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
			   enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	const u32 *limit = mask & IB_SRQ_LIMIT ? &attr->srq_limit : NULL;
	struct shca_srq *srq = to_shca_srq(ibsrq);
	struct shca_ring ring;
	int err;

	if (mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		return shca_refuse(ibsrq->device, -EINVAL, "unknown SRQ attributes in %#x", mask);
	if (!(mask & IB_SRQ_MAX_WR))
		return shca_check_trailing(udata, sizeof(struct rxe_modify_srq_cmd)) ?:
		       shca_srq_modify(srq, NULL, limit);

	err = shca_check_range(ibsrq->device, "max_wr", attr->max_wr, 1, SHCA_MAX_WR) ?:
	      shca_rq_make_ring(&srq->rq, &ring, attr->max_wr, shca_ucontext_of(udata));
	if (err)
		return err;

	err = (udata ? shca_respond_with_srq_ring(udata, &ring) : 0) ?:
	      shca_srq_modify(srq, &ring, limit);
	shca_ring_destroy(&ring);
	return err;
}

static int shca_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	return shca_srq_query(to_shca_srq(ibsrq), attr);
}

static int shca_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			      const struct ib_recv_wr **bad)
{
	struct shca_srq *srq = to_shca_srq(ibsrq);

	if (!srq->shared)
		return shca_rq_post(&srq->rq, ibsrq->device, wr, bad);

	*bad = wr;
	return shca_refuse(ibsrq->device, -EINVAL, "a user SRQ takes receives only by its ring");
}

const struct ib_device_ops shca_srq_ops = {
	.create_srq = shca_create_srq,
	.destroy_srq = shca_destroy_srq,
	.modify_srq = shca_modify_srq,
	.post_srq_recv = shca_post_srq_recv,
	.query_srq = shca_query_srq,

	INIT_RDMA_OBJ_SIZE(ib_srq, shca_srq, ibsrq),
};
