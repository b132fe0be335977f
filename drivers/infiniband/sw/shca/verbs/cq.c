// SPDX-License-Identifier: GPL-2.0
#include "compat/compat.h"
#include "verbs/verbs.h"

#define CQ_FLAGS	(IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN | \
			 IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)

static int shca_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	shca_cq_destroy(to_shca_cq(ibcq));
	shca_uncharge_object(ibcq->device, SHCA_CQ, to_shca_cq(ibcq)->shared);
	return 0;
}

static int shca_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
			  SHCA_CREATE_CQ_TAIL)
{
	struct ib_udata *udata = SHCA_CREATE_CQ_UDATA;
	bool timestamps = attr->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	struct shca_cq *cq = to_shca_cq(ibcq);
	struct rxe_create_cq_resp response;
	int err;

	if ((attr->flags & ~CQ_FLAGS) ||
	    (timestamps && !(shca_extensions(udata) & SHCA_EXT_TIMESTAMPS)))
		return shca_refuse(ibcq->device, -EOPNOTSUPP, "CQ flags %#x are not supported",
				   attr->flags);

	err = shca_check_range(ibcq->device, "cqe", attr->cqe, 1, SHCA_MAX_CQE) ?:
	      shca_check_range(ibcq->device, "comp_vector", attr->comp_vector, 0,
			       ibcq->device->num_comp_vectors - 1) ?: shca_check_no_udata(udata) ?:
	      shca_charge_object(ibcq->device, SHCA_CQ, udata);
	if (err)
		return err;

	cq->ignore_overrun = attr->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
	cq->timestamps = timestamps;
	err = shca_cq_init(cq, attr->cqe, shca_ucontext_of(udata));
	if (err) {
		shca_uncharge_object(ibcq->device, SHCA_CQ, udata);
		return err;
	}
	if (!udata)
		return 0;

	response.mi = shca_ring_mminfo(&cq->ring);
	err = shca_respond(udata, &response, sizeof(response));
	if (err)
		shca_destroy_cq(ibcq, udata);
	return err;
}

static int shca_resize_cq(struct ib_cq *ibcq, SHCA_RESIZE_CQ_COUNT entries, struct ib_udata *udata)
{
	struct shca_ring ring;
	int err;

	err = shca_check_range(ibcq->device, "cqe", entries, 1, SHCA_MAX_CQE) ?:
	      shca_check_no_udata(udata) ?:
	      shca_cq_make_ring(&ring, entries, shca_ucontext_of(udata));
	if (err)
		return err;

	if (udata) {
		struct rxe_resize_cq_resp response = { .mi = shca_ring_mminfo(&ring) };

		err = shca_respond(udata, &response, sizeof(response));
	}
	err = err ?: shca_cq_exchange_ring(to_shca_cq(ibcq), &ring);
	shca_ring_destroy(&ring);
	return err;
}

static int shca_modify_cq(struct ib_cq *ibcq, u16 count, u16 period_us)
{
	shca_cq_moderate(to_shca_cq(ibcq), count, period_us);
	return 0;
}

static int shca_poll_cq(struct ib_cq *ibcq, int max, struct ib_wc *wc)
{
	return shca_cq_poll(to_shca_cq(ibcq), max, wc);
}

static int shca_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	return shca_cq_arm(to_shca_cq(ibcq), flags);
}

const struct ib_device_ops shca_cq_ops = {
	.create_cq = shca_create_cq,
	.destroy_cq = shca_destroy_cq,
	.modify_cq = shca_modify_cq,
	.poll_cq = shca_poll_cq,
	.req_notify_cq = shca_req_notify_cq,
	.SHCA_RESIZE_CQ = shca_resize_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, shca_cq, ibcq),
};
