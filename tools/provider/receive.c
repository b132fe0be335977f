// SPDX-License-Identifier: GPL-2.0
/* Posting receives, and shared receive queues. */
#include <string.h>

#include "provider.h"

struct srq {
	struct verbs_srq verbs;
	struct receive_queue rq;
};

static struct srq *to_srq(struct ibv_srq *ibv)
{
	return container_of(ibv, struct srq, verbs.srq);
}

static int fill_slot(struct receive_queue *rq, uint32_t index, const struct ibv_recv_wr *wr)
{
	struct rxe_recv_wqe *slot = ring_slot(&rq->ring, index);

	if (!ring_has_room(&rq->ring, index))
		return ENOMEM;
	if ((uint32_t)wr->num_sge > rq->max_sge)
		return EINVAL;

	slot->wr_id = wr->wr_id;
	slot->dma.num_sge = wr->num_sge;
	if (wr->num_sge)
		memcpy(slot->dma.sge, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	return 0;
}

static int post(struct receive_queue *rq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	uint32_t index;
	int error = 0;

	pthread_spin_lock(&rq->ring.lock);
	for (index = ring_producer(&rq->ring); wr; wr = wr->next, index++) {
		error = fill_slot(rq, index, wr);
		if (error) {
			*bad = wr;
			break;
		}
	}
	ring_set_producer(&rq->ring, index);
	pthread_spin_unlock(&rq->ring.lock);
	return error;
}

static int post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct receive_queue *rq = &to_qp(ibv)->rq;

	if (rq->ring.buf && ibv->state != IBV_QPS_RESET)
		return post(rq, wr, bad);

	*bad = wr;
	return EINVAL;
}

static int post_srq_recv(struct ibv_srq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return post(&to_srq(ibv)->rq, wr, bad);
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *init)
{
	struct srq *srq = calloc(1, sizeof(*srq));
	struct ibv_create_xsrq cmd = {};
	struct {
		struct ib_uverbs_create_srq_resp core;
		struct rxe_create_srq_resp own;
	} response = {};
	int error;

	if (!srq)
		return NULL;

	error = ibv_cmd_create_srq_ex(context, &srq->verbs, init, &cmd, sizeof(cmd), &response.core,
				      sizeof(response));
	if (error)
		return refuse(error, srq);

	srq->rq.max_sge = init->attr.max_sge;
	error = ring_init(&srq->rq.ring, context, &response.own.mi);
	if (error)
		ibv_cmd_destroy_srq(&srq->verbs.srq);
	return unless_failed(error, srq);
}

static struct ibv_srq *create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	struct ibv_srq_init_attr_ex extended = {
		.srq_context = init->srq_context,
		.attr = init->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
		.srq_type = IBV_SRQT_BASIC,
		.pd = pd,
	};
	struct ibv_srq *srq = create_srq_ex(pd->context, &extended);

	init->attr = extended.attr;
	return srq;
}

static int modify_srq(struct ibv_srq *ibv, struct ibv_srq_attr *attr, int mask)
{
	struct ring *ring = &to_srq(ibv)->rq.ring;
	struct mminfo resized = {};
	struct {
		struct ibv_modify_srq core;
		struct rxe_modify_srq_cmd own;
	} cmd = { .own.mmap_info_addr = (uintptr_t)&resized };
	int error;

	pthread_spin_lock(&ring->lock);
	error = ibv_cmd_modify_srq(ibv, attr, mask, &cmd.core, sizeof(cmd));
	if (!error && resized.size)
		error = ring_replace(ring, ibv->context, &resized);
	pthread_spin_unlock(&ring->lock);
	return error;
}

static int query_srq(struct ibv_srq *ibv, struct ibv_srq_attr *attr)
{
	struct ibv_query_srq cmd;

	return ibv_cmd_query_srq(ibv, attr, &cmd, sizeof(cmd));
}

static int get_srq_num(struct ibv_srq *ibv, uint32_t *number)
{
	if (to_srq(ibv)->verbs.srq_type != IBV_SRQT_XRC)
		return EOPNOTSUPP;

	*number = to_srq(ibv)->verbs.srq_num;
	return 0;
}

static int destroy_srq(struct ibv_srq *ibv)
{
	int error = ibv_cmd_destroy_srq(ibv);

	if (!error)
		ring_destroy(&to_srq(ibv)->rq.ring);
	return free_unless_failed(error, to_srq(ibv));
}

const struct verbs_context_ops receive_ops = {
	.create_srq = create_srq,
	.create_srq_ex = create_srq_ex,
	.destroy_srq = destroy_srq,
	.get_srq_num = get_srq_num,
	.modify_srq = modify_srq,
	.post_recv = post_recv,
	.post_srq_recv = post_srq_recv,
	.query_srq = query_srq,
};
