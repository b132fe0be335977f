// SPDX-License-Identifier: GPL-2.0
#include "transport/ext/ext.h"
#include "verbs/post.h"

static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	int err;

	if (qp->domain.kernel) {
		err = shca_post_kernel(qp, wr, bad);
	} else {
		/* A program posts to its ring, and then calls with an empty list. */
		*bad = wr;
		err = wr || shca_ext(qp)->is_target ? -EINVAL : shca_post_user(qp);
	}

	if (qp->batches)
		shca_qp_kick_batch(qp);
	else if (shca_post_streams(qp))
		shca_qp_kick_aside(qp);
	else
		shca_qp_kick(qp);
	return err;
}

static int post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	int err;

	if (!qp->domain.kernel || !shca_qp_has_rq(qp) || READ_ONCE(qp->state) == IB_QPS_RESET) {
		*bad = wr;
		return -EINVAL;
	}

	err = shca_rq_post(&qp->rq, wr, bad);

	/* Pairs with the barrier in shca_qp_set_state(): it flushes these, or we see Error. */
	smp_mb();
	if (READ_ONCE(qp->state) == IB_QPS_ERR)
		shca_qp_kick(qp);
	return err;
}

const struct ib_device_ops shca_post_ops = {
	.post_recv = post_recv,
	.post_send = post_send,
};
