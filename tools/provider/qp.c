// SPDX-License-Identifier: GPL-2.0
/* Creating, modifying and destroying QPs and EE contexts, which are QPs to libibverbs. */
#include <string.h>

#include "provider.h"

#define SENDS		(IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define WRITES		(IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM)
#define LOCAL		(IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW)
#define REPLIED		(IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | \
			 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_FLUSH | \
			 IBV_QP_EX_WITH_ATOMIC_WRITE)
#define ATTRIBUTES	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD | \
			 IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)

static uint64_t operations_of(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_RC:
	case IBV_QPT_XRC_SEND:
		return SENDS | WRITES | LOCAL | REPLIED | IBV_QP_EX_WITH_SEND_WITH_INV;
	case IBV_QPT_DRIVER:
		return SENDS | WRITES | REPLIED;
	case IBV_QPT_UC:
		return SENDS | WRITES | LOCAL;
	case IBV_QPT_UD:
		return SENDS;
	default:
		return 0;
	}
}

static int check(const struct ibv_qp_init_attr_ex *init)
{
	bool sends = init->qp_type != IBV_QPT_XRC_RECV;
	bool receives = sends && init->qp_type != IBV_QPT_XRC_SEND;

	if ((init->comp_mask & ~ATTRIBUTES) ||
	    ((init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) &&
	     (init->send_ops_flags & ~operations_of(init->qp_type))))
		return EOPNOTSUPP;
	return (sends && !init->send_cq) || (receives && !init->recv_cq) ? EINVAL : 0;
}

static int destroy_qp(struct ibv_qp *ibv)
{
	struct qp *qp = to_qp(ibv);
	int error = ibv_cmd_destroy_qp(ibv);

	if (error)
		return error;

	ring_destroy(&qp->sq.ring);
	ring_destroy(&qp->rq.ring);
	if (qp->own_cq)
		ibv_destroy_cq(qp->own_cq);
	free(qp);
	return 0;
}

static struct ibv_qp *create(struct ibv_context *context, struct ibv_qp_init_attr_ex *init,
			     struct shca_create_qp_cmd own)
{
	struct {
		struct ibv_create_qp_ex core;
		struct shca_create_qp_cmd own;
	} cmd = { .own = own };
	struct {
		struct ib_uverbs_ex_create_qp_resp core;
		struct rxe_create_qp_resp own;
	} response = {};
	struct qp *qp = calloc(1, sizeof(*qp));
	int error;

	if (!qp)
		return NULL;

	error = check(init) ?: ibv_cmd_create_qp_ex2(context, &qp->verbs, init, &cmd.core,
						     sizeof(cmd), &response.core, sizeof(response));
	if (error)
		return refuse(error, qp);

	error = ring_init(&qp->sq.ring, context, &response.own.sq_mi) ?:
		ring_init(&qp->rq.ring, context, &response.own.rq_mi);
	if (error) {
		destroy_qp(&qp->verbs.qp);
		return refuse(error, NULL);
	}

	qp->sq.max_sge = init->cap.max_send_sge;
	qp->sq.max_inline = init->cap.max_inline_data;
	qp->rq.max_sge = init->cap.max_recv_sge;
	if (qp->sq.ring.buf &&
	    ((init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) || own.kind == SHCA_QP_RD))
		offer_builders(qp);
	return &qp->verbs.qp;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init)
{
	if (init->qp_type == IBV_QPT_DRIVER)
		return refuse(EOPNOTSUPP, NULL);
	return create(context, init, (struct shca_create_qp_cmd){});
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	struct ibv_qp_init_attr_ex extended = { .comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd };
	struct ibv_qp *qp;

	/* Copy only up to comp_mask: sizeof(*init) includes tail padding that overlaps it. */
	memcpy(&extended, init, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	qp = create_qp_ex(pd->context, &extended);
	if (qp)
		init->cap = extended.cap;
	return qp;
}

static struct ibv_qp *create_for_rd(struct ibv_context *context, struct ibv_qp_init_attr_ex *init,
				    const struct shcadv_rd_attr *attr, enum shca_driver_qp kind)
{
	uint64_t mask = attr ? attr->comp_mask : 0;

	if (!has_extension(context, SHCA_EXT_RD) || (mask & ~SHCADV_RD_ATTR_DOMAIN_FD))
		return refuse(EOPNOTSUPP, NULL);
	if (init->qp_type != IBV_QPT_DRIVER)
		return refuse(EINVAL, NULL);
	if (mask && attr->domain_fd < 0)
		return refuse(EBADF, NULL);
	return create(context, init,
		      (struct shca_create_qp_cmd){ kind, mask ? attr->domain_fd : -1 });
}

struct ibv_qp *shcadv_create_rd_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *init,
				   const struct shcadv_rd_attr *attr)
{
	return create_for_rd(context, init, attr, SHCA_QP_RD);
}

struct ibv_qp *shcadv_create_eec(struct ibv_pd *pd, const struct shcadv_rd_attr *attr)
{
	struct ibv_cq *cq = ibv_create_cq(pd->context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_DRIVER,
		.send_cq = cq,
		.recv_cq = cq,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *eec;
	int error;

	if (!cq)
		return NULL;

	eec = create_for_rd(pd->context, &init, attr, SHCA_QP_EEC);
	if (!eec) {
		error = errno;
		ibv_destroy_cq(cq);
		return refuse(error, NULL);
	}
	to_qp(eec)->own_cq = cq;
	return eec;
}

static struct ibv_qp *open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	struct qp *qp = calloc(1, sizeof(*qp));
	struct ib_uverbs_create_qp_resp response;
	struct ibv_open_qp cmd = {};

	if (!qp)
		return NULL;
	return unless_failed(ibv_cmd_open_qp(context, &qp->verbs, sizeof(qp->verbs), attr, &cmd,
					     sizeof(cmd), &response, sizeof(response)), qp);
}

static int modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask)
{
	struct ib_uverbs_ex_modify_qp_resp response = {};
	struct ibv_modify_qp_ex cmd = {};
	int error;

	error = ibv_cmd_modify_qp_ex(ibv, attr, mask, &cmd, sizeof(cmd), &response,
				     sizeof(response));
	if (error || !(mask & IBV_QP_STATE) || attr->qp_state != IBV_QPS_RESET || !ibv->send_cq)
		return error;

	forget_completions(ibv->send_cq, ibv->qp_num);
	if (ibv->recv_cq)
		forget_completions(ibv->recv_cq, ibv->qp_num);
	return 0;
}

/*
 * Sets a QP's rate limit. max_burst_sz is refused, because the driver derives the burst size from
 * the rate.
 */
static int modify_rate_limit(struct ibv_qp *ibv, struct ibv_qp_rate_limit_attr *limit)
{
	struct ibv_qp_attr attr = { .rate_limit = limit->rate_limit };

	if (limit->comp_mask || limit->max_burst_sz)
		return EOPNOTSUPP;
	return modify_qp(ibv, &attr, IBV_QP_RATE_LIMIT);
}

static int query_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		    struct ibv_qp_init_attr *init)
{
	struct ibv_query_qp cmd;

	return ibv_cmd_query_qp(ibv, attr, mask, init, &cmd, sizeof(cmd));
}

const struct verbs_context_ops qp_ops = {
	.attach_mcast = ibv_cmd_attach_mcast,
	.create_qp = create_qp,
	.create_qp_ex = create_qp_ex,
	.destroy_qp = destroy_qp,
	.detach_mcast = ibv_cmd_detach_mcast,
	.modify_qp = modify_qp,
	.modify_qp_rate_limit = modify_rate_limit,
	.open_qp = open_qp,
	.query_qp = query_qp,
};
