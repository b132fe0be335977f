// SPDX-License-Identifier: GPL-2.0
/* ibv_post_send() and the send doorbell. */
#include <unistd.h>

#include "request.h"

/*
 * Rings the doorbell, which is a POST_SEND command with no work requests. It calls write()
 * directly, because the libibverbs helper would use the slower ioctl.
 */
static int call_adapter(struct ibv_qp *ibv)
{
	struct ib_uverbs_post_send_resp response;
	struct ibv_post_send cmd = {
		.hdr.command = IB_USER_VERBS_CMD_POST_SEND,
		.hdr.in_words = sizeof(cmd) / 4,
		.hdr.out_words = sizeof(response) / 4,
		.response = (uintptr_t)&response,
		.qp_handle = ibv->handle,
		.wqe_size = sizeof(struct ib_uverbs_send_wr),
	};

	return write(ibv->context->cmd_fd, &cmd, sizeof(cmd)) < 0 ? errno : 0;
}

int finish_requests(struct qp *qp, uint32_t end)
{
	struct ring *ring = &qp->sq.ring;
	bool any = ring_has_entry(ring, end);

	ring_set_producer(ring, end);
	pthread_spin_unlock(&ring->lock);

	/*
	 * Pairs with the driver's barrier after it clears the busy flag: either the driver sees the
	 * new WQEs, or this thread sees the flag clear and rings the doorbell.
	 */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (!any || __atomic_load_n(&SHCA_RING_BUSY(ring->buf), __ATOMIC_RELAXED))
		return 0;
	return call_adapter(&qp->verbs.qp);
}

static void add_data(struct send_queue *sq, const struct ibv_send_wr *from)
{
	if (!(from->send_flags & IBV_SEND_INLINE) || (uint32_t)from->num_sge > sq->max_sge) {
		set_list(sq, from->sg_list, from->num_sge);
		return;
	}
	for (int i = 0; i < from->num_sge; i++)
		add_inline(sq, (void *)(uintptr_t)from->sg_list[i].addr, from->sg_list[i].length);
}

static void add_posted(struct qp *qp, const struct ibv_send_wr *from)
{
	struct send_queue *sq = &qp->sq;
	struct rxe_send_wr *wr = add_request(sq, from->opcode, from->wr_id, from->send_flags);
	enum ibv_qp_type type = qp->verbs.qp.qp_type;

	wr->ex.imm_data = from->imm_data;
	if (type == IBV_QPT_XRC_SEND)
		extension_of(sq->last)->number = from->qp_type.xrc.remote_srqn;

	if (type == IBV_QPT_UD)
		set_datagram(sq, from->wr.ud.ah, from->wr.ud.remote_qpn, from->wr.ud.remote_qkey);
	else if (from->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
		 from->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		set_atomic(wr, from->wr.atomic.rkey, from->wr.atomic.remote_addr,
			   from->wr.atomic.compare_add, from->wr.atomic.swap);
	else if (from->opcode != IBV_WR_BIND_MW)
		set_remote(wr, from->wr.rdma.rkey, from->wr.rdma.remote_addr);
	else if (from->bind_mw.mw)
		set_binding(wr, from->bind_mw.mw, from->bind_mw.rkey, &from->bind_mw.bind_info);
	else
		fail(sq, EINVAL);

	/*
	 * struct ibv_send_wr has no fields for FLUSH parameters, or for the destination of an RD
	 * QP, whose type is IBV_QPT_DRIVER.
	 */
	if (type == IBV_QPT_DRIVER || from->opcode == IBV_WR_FLUSH)
		fail(sq, EINVAL);
	if (from->opcode != IBV_WR_BIND_MW && from->opcode != IBV_WR_LOCAL_INV)
		add_data(sq, from);
}

static int post_send(struct ibv_qp *ibv, struct ibv_send_wr *first, struct ibv_send_wr **bad)
{
	struct qp *qp = to_qp(ibv);
	struct ibv_send_wr *wr;
	int error, refusal;
	uint32_t end;

	if (!qp->sq.ring.buf) {
		*bad = first;
		return EINVAL;
	}

	start_requests(&qp->sq);
	for (wr = first, end = qp->sq.next; wr; wr = wr->next, end++) {
		add_posted(qp, wr);
		if (qp->sq.error)
			break;
	}
	error = qp->sq.error;

	/* The driver accepts all the new WQEs or none, so a failed doorbell fails the first WR. */
	refusal = finish_requests(qp, end);
	if (refusal || error)
		*bad = refusal ? first : wr;
	return refusal ?: error;
}

static int bind_mw(struct ibv_qp *ibv, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), bind->bind_info },
	};
	int error;

	if (bind->bind_info.mw_access_flags & IBV_ACCESS_ZERO_BASED)
		return EINVAL;

	error = post_send(ibv, &wr, &bad);
	if (!error)
		mw->rkey = wr.bind_mw.rkey;
	return error;
}

const struct verbs_context_ops send_ops = {
	.bind_mw = bind_mw,
	.post_send = post_send,
};
