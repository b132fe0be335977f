// SPDX-License-Identifier: GPL-2.0
/* The driver details that "rdma -dd resource show" prints for each object. */
#include <net/netlink.h>
#include <rdma/rdma_netlink.h>
#include <rdma/restrack.h>

#include "verbs/verbs.h"

struct detail {
	const char *name;
	u32 value;
};

static int shca_restrack_put_details(struct sk_buff *msg, const char *kind,
				     const struct detail *details, int count)
{
	struct nlattr *nest = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_DRIVER);
	int err = nest ? 0 : -EMSGSIZE;

	if (!err && kind)
		err = rdma_nl_put_driver_string(msg, "kind", kind);
	for (int i = 0; !err && i < count; i++)
		err = rdma_nl_put_driver_u32(msg, details[i].name, details[i].value);

	if (err) {
		nla_nest_cancel(msg, nest);
		return -EMSGSIZE;
	}
	nla_nest_end(msg, nest);
	return 0;
}

/*
 * The QP is not paused, so that nobody can stall it by asking. Its figures may be from different
 * moments.
 */
static int shca_restrack_put_qp(struct sk_buff *msg, const struct shca_qp *qp)
{
	const struct detail details[] = {
		{ "sq_depth", qp->sq.mask },
		{ "sq_used", shca_sq_head(&qp->sq) - qp->sq.tail },
		{ "rq_depth", qp->rq.ring.mask },
		{ "rq_used", shca_qp_has_rq(qp) ? shca_rq_count(&qp->rq) : 0 },
		{ "acked_psn", qp->req.acked & SHCA_PSN_MASK },
		{ "next_psn", qp->req.next_psn & SHCA_PSN_MASK },
		{ "window", qp->req.cwnd.size },
		{ "reads", qp->req.reads },
		{ "retries", qp->req.retries },
		{ "rnr_retries", qp->req.rnr_retries },
		{ "expected_psn", qp->resp.psn & SHCA_PSN_MASK },
		{ "msn", qp->resp.msn & SHCA_PSN_MASK },
		{ "replies", shca_replies_pending(&qp->resp) },
		{ "early", qp->req.ooo.packets + qp->resp.ooo.packets },
	};

	return shca_restrack_put_details(msg, NULL, details, ARRAY_SIZE(details));
}

static int shca_restrack_fill_qp(struct sk_buff *msg, struct ib_qp *ibqp)
{
	struct shca_verbs_qp *vqp = to_shca_verbs_qp(ibqp);

	guard(mutex)(&vqp->lock);

	/* The QP keeps running, so its figures may change while they are read. */
	return vqp->qp ? data_race(shca_restrack_put_qp(msg, vqp->qp)) : 0;
}

/*
 * A CQ or SRQ may be half destroyed, so this function and shca_restrack_fill_srq() read nothing
 * from the memory of its ring.
 */
static int shca_restrack_fill_cq(struct sk_buff *msg, struct ib_cq *ibcq)
{
	const struct shca_cq *cq = to_shca_cq(ibcq);
	const struct detail details[] = {
		{ "armed", !!READ_ONCE(cq->armed) },
		{ "overrun", READ_ONCE(cq->overrun) },
		{ "moderation_count", READ_ONCE(cq->wait_count) },
		{ "moderation_us", READ_ONCE(cq->wait_us) },
	};

	return shca_restrack_put_details(msg, NULL, details, ARRAY_SIZE(details));
}

static int __maybe_unused shca_restrack_fill_srq(struct sk_buff *msg, struct ib_srq *ibsrq)
{
	const struct shca_srq *srq = to_shca_srq(ibsrq);
	const struct detail details[] = {
		{ "depth", READ_ONCE(srq->rq.ring.mask) },
		{ "limit", READ_ONCE(srq->limit) },
		{ "broken", READ_ONCE(srq->broken) },
	};

	return shca_restrack_put_details(msg, NULL, details, ARRAY_SIZE(details));
}

static int shca_restrack_fill_mr(struct sk_buff *msg, struct ib_mr *ibmr)
{
	static const char * const kinds[] = {
		[SHCA_MR_USER] = "pinned",
		[SHCA_MR_ODP] = "on-demand",
		[SHCA_MR_DMA] = "dma",
		[SHCA_MR_FAST_REG] = "fast-reg",
	};
	const struct shca_mr *mr = to_shca_mr(ibmr);
	const struct detail details[] = {
		{ "valid", READ_ONCE(mr->valid) },
		{ "access", READ_ONCE(mr->access) },
		{ "windows", atomic_read(&mr->bound_mws) },
	};

	return shca_restrack_put_details(msg, kinds[mr->kind], details, ARRAY_SIZE(details));
}

const struct ib_device_ops shca_restrack_ops = {
	.fill_res_cq_entry = shca_restrack_fill_cq,
	.fill_res_mr_entry = shca_restrack_fill_mr,
	.fill_res_qp_entry = shca_restrack_fill_qp,
	SHCA_FILL_RES_SRQ
};
