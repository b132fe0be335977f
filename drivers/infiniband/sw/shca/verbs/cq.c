// SPDX-License-Identifier: GPL-2.0
#include "verbs/verbs.h"

static int destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	shca_cq_destroy(to_shca_cq(ibcq));
	atomic_inc(&to_shca_dev(ibcq->device)->cq_room);
	return 0;
}

static int create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     struct uverbs_attr_bundle *attrs)
{
	struct ib_udata *udata = attrs ? &attrs->driver_udata : NULL;
	struct shca_dev *dev = to_shca_dev(ibcq->device);
	struct shca_cq *cq = to_shca_cq(ibcq);
	struct rxe_create_cq_resp response;
	int err;

	if (attr->flags)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > SHCA_MAX_CQE ||
	    attr->comp_vector >= ibcq->device->num_comp_vectors)
		return -EINVAL;

	err = shca_take_room(&dev->cq_room);
	if (err)
		return err;

	err = shca_cq_init(cq, attr->cqe, shca_context(udata));
	if (err) {
		atomic_inc(&dev->cq_room);
		return err;
	}
	if (!udata)
		return 0;

	response.mi = shca_ring_mminfo(&cq->ring);
	err = shca_respond(udata, &response, sizeof(response));
	if (err)
		destroy_cq(ibcq, udata);
	return err;
}

static int poll_cq(struct ib_cq *ibcq, int max, struct ib_wc *wc)
{
	return shca_cq_poll(to_shca_cq(ibcq), max, wc);
}

static int req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	return shca_cq_arm(to_shca_cq(ibcq), flags);
}

const struct ib_device_ops shca_cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, shca_cq, ibcq),
};
