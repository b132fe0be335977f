// SPDX-License-Identifier: GPL-2.0
/* From the send queue to bursts. */
#include <rdma/ib_mad.h>

#include "mem/fast_reg.h"
#include "transport/complete.h"
#include "transport/payload.h"

void shca_requester_start(struct shca_qp *qp, u32 psn)
{
	struct shca_requester *req = &qp->req;

	*req = (struct shca_requester){
		.next = req->next,
		.started = req->started,
		.acked = psn,
		.next_psn = psn,
		.sent_psn = psn,
		.free_psn = psn,
	};
	shca_window_init(&req->window, qp->attr.mtu);
	shca_early_init(&req->early);
}

static bool fenced(const struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	if (!(wqe->flags & IB_SEND_FENCE))
		return false;
	/* Any earlier request may have to be sent again from the region. */
	if (wqe->opcode == IB_WR_LOCAL_INV)
		return qp->sq.tail != qp->req.next;
	return qp->req.reads;
}

/*
 * A program posts receives without telling its adapter, so more credit may never be
 * announced. Without any, messages go one at a time, and each ACK brings news.
 */
static bool lacks_credit(const struct shca_requester *req)
{
	return req->has_credit_limit && (s32)(req->recvs_limit - req->recvs_started) <= 0 &&
	       req->recvs_started != req->recvs_done;
}

static bool execute_locally(struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	if (wqe->opcode == IB_WR_REG_MR)
		return shca_mr_fast_reg(&qp->domain, wqe->reg.key, wqe->reg.rights);
	if (wqe->opcode == IB_WR_BIND_MW)
		return shca_mw_bind(&qp->domain, &wqe->bind);
	return shca_mr_invalidate(&qp->domain, wqe->inv_key, false);
}

static bool length_ok(const struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	if (shca_wqe_is_atomic(wqe) || wqe->opcode == IB_WR_ATOMIC_WRITE)
		return wqe->length == SHCA_ATOMIC_LEN;
	return qp->service != IB_OPCODE_UD || wqe->length <= shca_port_mtu(qp->port);
}

/* Once for each request, however often it is sent. False if it must wait. */
static bool start(struct shca_qp *qp, struct shca_send_wqe *wqe)
{
	const struct shca_wr_info *info = shca_wr_info(wqe->opcode);
	struct shca_requester *req = &qp->req;

	if (qp->state == IB_QPS_SQD || fenced(qp, wqe) || (info->takes_recv && lacks_credit(req)))
		return false;

	wqe->first_psn = req->free_psn;
	wqe->packets = 0;
	req->started++;
	req->recvs_started += info->takes_recv;
	if (shca_injecting(qp->port) && !wqe->status)
		wqe->status = shca_injected_status(qp, SHCA_TX, info->local ? -1 : info->operation);
	if (wqe->status)
		return true;

	if (info->local) {
		if (!execute_locally(qp, wqe))
			wqe->status = IB_WC_MW_BIND_ERR;
	} else if (!length_ok(qp, wqe)) {
		wqe->status = IB_WC_LOC_LEN_ERR;
	} else {
		wqe->packets = wqe->opcode == IB_WR_FLUSH ? 1 :
			       shca_packets_for(wqe->length, qp->attr.mtu);
		req->free_psn += wqe->packets;
	}
	return true;
}

/* Waiting until a whole piece fits keeps bursts from crumbling. */
static bool window_allows(const struct shca_qp *qp, u32 packets)
{
	const struct shca_requester *req = &qp->req;
	u32 in_flight = req->next_psn - req->acked;

	return !in_flight || (in_flight + packets <= req->window.size && !req->not_ready);
}

static const struct shca_av *address_datagram(const struct shca_qp *qp,
					      const struct shca_send_wqe *wqe,
					      struct shca_hdr *hdr)
{
	hdr->dest_qpn = wqe->ud.qpn;
	hdr->qkey = wqe->ud.qkey & SHCA_QKEY_OF_QP ? qp->attr.qkey : wqe->ud.qkey;
	if (qp->entry.id == SHCA_GSI_QPN)
		hdr->pkey = shca_port_pkey(qp->port, wqe->ud.pkey_index);
	else if (qp->entry.id == SHCA_SMI_QPN)
		hdr->pkey = IB_DEFAULT_PKEY_FULL;
	return &wqe->ud.av;
}

static void describe(const struct shca_send_wqe *wqe, struct shca_hdr *hdr)
{
	unsigned int flags = shca_hdr_flags(hdr);

	if (flags & (SHCA_HAS_RETH | SHCA_HAS_ATOMIC)) {
		hdr->va = wqe->rdma.va;
		hdr->rkey = wqe->rdma.rkey;
		hdr->dma_len = wqe->length;
	}

	if (flags & SHCA_HAS_IMM) {
		hdr->imm = wqe->imm;
	} else if (flags & SHCA_HAS_INV) {
		hdr->inv_key = wqe->inv_key;
	} else if (flags & SHCA_HAS_ATOMIC) {
		hdr->swap_add = wqe->rdma.swap_add;
		hdr->compare = wqe->rdma.compare;
	} else if (flags & SHCA_HAS_FETH) {
		hdr->selectivity = wqe->rdma.selectivity;
		hdr->placement = wqe->rdma.placement;
	}

	hdr->solicited = (wqe->flags & IB_SEND_SOLICITED) && (flags & SHCA_LAST) &&
			 shca_wr_info(wqe->opcode)->takes_recv;
}

static void start_burst(struct shca_qp *qp, const struct shca_send_wqe *wqe,
			struct shca_burst *burst)
{
	shca_burst_init(burst, qp, qp->service | shca_wr_info(wqe->opcode)->operation,
			qp->req.next_psn);
	burst->hdr.ack_req = shca_qp_reliable(qp);
}

/* The payload is from @offset in the request's data. Returns the cost, or 0 to stop. */
static int send_burst(struct shca_qp *qp, struct shca_send_wqe *wqe, struct shca_burst *burst,
		      u32 offset)
{
	const struct shca_av *av = &qp->attr.av;
	struct shca_source source;
	int err;

	if (qp->service == IB_OPCODE_UD)
		av = address_datagram(qp, wqe, &burst->hdr);

	if (wqe->flags & IB_SEND_INLINE)
		shca_cursor_init_bytes(&source.cursor, wqe->data + offset, burst->length);
	else
		shca_cursor_init(&source.cursor, &qp->domain, 0, wqe->sge, wqe->num_sge, offset);

	err = shca_transmit_from(qp, av, burst, &source);
	if (err == -EFAULT)
		wqe->status = IB_WC_LOC_PROT_ERR;
	return err ? 0 : shca_burst_cost(burst);
}

/* One packet, which asks for one or more. */
static int send_replied(struct shca_qp *qp, struct shca_send_wqe *wqe)
{
	struct shca_requester *req = &qp->req;
	u32 done = req->next_psn - wqe->first_psn, offset = done * qp->attr.mtu;
	u32 packets = min(wqe->packets - done, shca_window_piece(&req->window));
	struct shca_burst burst;
	int cost;

	for (u32 i = 0; i < min(packets, req->sent_psn - req->next_psn); i++)
		if (test_bit((req->next_psn + i) % SHCA_MAX_WINDOW, req->read_ends))
			packets = i + 1;

	/* As on ConnectX, a limit of 0 means 1. */
	if ((req->reads && req->reads >= qp->attr.max_rd_atomic) || !window_allows(qp, packets))
		return 0;

	start_burst(qp, wqe, &burst);
	describe(wqe, &burst.hdr);
	if (wqe->opcode == IB_WR_RDMA_READ) {
		burst.hdr.va += offset;
		burst.hdr.dma_len = min(wqe->length - offset, packets * qp->attr.mtu);
	} else if (wqe->opcode == IB_WR_ATOMIC_WRITE) {
		burst.length = SHCA_ATOMIC_LEN;
	} else if (wqe->opcode == IB_WR_FLUSH) {
		burst.rxe_flush = req->rxe_flush;
	}

	cost = send_burst(qp, wqe, &burst, 0);
	if (burst.sent) {
		__set_bit((req->next_psn + packets - 1) % SHCA_MAX_WINDOW, req->read_ends);
		req->reads++;
		shca_requester_sent(qp, packets);
	}
	return cost;
}

/* An ACK costs as much as a burst does, so in mid-message a clean path needs few. */
static bool wants_ack(const struct shca_requester *req, const struct shca_burst *burst)
{
	return (shca_hdr_flags(&burst->hdr) & SHCA_LAST) || req->window.lossy || req->went_back ||
	       req->unasked + burst->packets >= req->window.size / 4;
}

static int send_data(struct shca_qp *qp, struct shca_send_wqe *wqe)
{
	struct shca_requester *req = &qp->req;
	u32 done = req->next_psn - wqe->first_psn, packets;
	struct shca_burst burst;
	int cost;

	start_burst(qp, wqe, &burst);
	packets = min(shca_burst_size(qp, burst.hdr.opcode, done, wqe->packets),
		      shca_window_piece(&req->window));
	if (!window_allows(qp, packets))
		return 0;

	shca_burst_slice(&burst, wqe->length, done, packets);
	describe(wqe, &burst.hdr);
	burst.hdr.ack_req &= wants_ack(req, &burst);

	cost = send_burst(qp, wqe, &burst, done * qp->attr.mtu);
	req->unasked = burst.hdr.ack_req && burst.sent == packets ? 0 : req->unasked + burst.sent;
	if (burst.sent)
		shca_requester_sent(qp, burst.sent);
	return cost;
}

static int step(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_send_wqe *wqe = shca_sq_wqe(&qp->sq, req->next);
	int cost = SZ_1K;

	if (req->next == req->started && !start(qp, wqe))
		return 0;

	/* Nothing passes a request that has failed. It completes once those before it have. */
	if (wqe->status)
		return 0;

	if (wqe->packets)
		cost = shca_wr_info(wqe->opcode)->replied ? send_replied(qp, wqe) :
							    send_data(qp, wqe);
	if (req->next_psn == wqe->first_psn + wqe->packets)
		req->next++;
	return cost;
}

bool shca_requester_run(struct shca_qp *qp)
{
	int budget = SHCA_TURN_BUDGET, cost;

	if (qp->req.paging && shca_pager_busy(&qp->pager))
		return false;
	qp->req.paging = false;

	do {
		if (!shca_qp_sends(qp) || qp->req.next == shca_sq_head(&qp->sq) ||
		    shca_timer_running(&qp->timers, SHCA_TIMER_RNR))
			return false;
		if (budget <= 0)
			return true;

		cost = step(qp);
		budget -= cost;
		shca_requester_retire(qp);
	} while (cost);
	return false;
}
