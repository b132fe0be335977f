// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_mad.h>

#include "transport/ext/ext.h"
#include "transport/payload.h"
#include "transport/req/chunk.h"
#include "transport/req/split.h"

void shca_chunk_cut(const struct shca_qp *qp, struct shca_chunk *chunk, u32 limit)
{
	const struct shca_send_wqe *wqe = chunk->wqe;
	const struct shca_wr_info *info = shca_wr_info(wqe->opcode);
	u32 done = chunk->psn - wqe->first_psn;

	if (!info->replied) {
		chunk->packets = min(shca_burst_size(qp, qp->service | info->operation, done,
						     wqe->packets), limit);
		return;
	}

	if (chunk->psn != qp->req.sent_psn && !shca_split_is_allowed(qp, chunk->psn))
		limit = U32_MAX;
	chunk->packets = min(wqe->packets - done, limit);
	for (u32 i = 0; i < min(chunk->packets, qp->req.sent_psn - chunk->psn); i++)
		if (test_bit((chunk->psn + i) % SHCA_MAX_CWND, qp->req.read_ends))
			chunk->packets = i + 1;
}

/* Once rdma_rxe has resent the later part of a READ, it ignores requests for an earlier part. */
bool shca_chunk_must_wait(const struct shca_qp *qp, const struct shca_chunk *chunk)
{
	return chunk->psn != qp->req.acked && shca_split_is_at_or_after(&qp->req, chunk->psn);
}

static const struct shca_av *shca_chunk_address_datagram(const struct shca_qp *qp,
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

void shca_wqe_describe(const struct shca_qp *qp, const struct shca_send_wqe *wqe,
		       struct shca_hdr *hdr)
{
	unsigned int flags = shca_hdr_flags(hdr);

	if (shca_ext(qp)->address_request)
		shca_ext(qp)->address_request(qp, &wqe->to, hdr);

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
	} else if (flags & SHCA_HAS_EXTENDED) {
		hdr->extended = shca_wqe_has_result(wqe) ? SHCA_VERIFY_COMPUTE : SHCA_VERIFY_CHECK;
		hdr->variant = SHCA_HASH_CRC32;
		hdr->dma_len = wqe->rdma.verify_length;
	}

	hdr->solicited = (wqe->flags & IB_SEND_SOLICITED) && (flags & SHCA_LAST) &&
			 shca_wr_info(wqe->opcode)->takes_recv;
}

void shca_wqe_seek(const struct shca_qp *qp, const struct shca_send_wqe *wqe, u32 offset,
		   struct shca_cursor *cursor)
{
	if (wqe->flags & IB_SEND_INLINE)
		shca_cursor_init_bytes(cursor, wqe->data + offset, wqe->length - offset);
	else
		shca_cursor_init(cursor, shca_send_access_ctx(qp), 0, wqe->sge, wqe->num_sge,
				 offset);
}

/* Sends @burst, with its payload from byte @offset of the WQE's data. */
static int shca_chunk_send_burst(struct shca_qp *qp, struct shca_chunk *chunk,
				 struct shca_burst *burst, u32 offset)
{
	const struct shca_send_wqe *wqe = chunk->wqe;
	const struct shca_av *av = &qp->attr.av;
	struct shca_source source;
	int err;

	if (qp->service == IB_OPCODE_UD)
		av = shca_chunk_address_datagram(qp, wqe, &burst->hdr);

	shca_wqe_seek(qp, wqe, offset, &source.cursor);
	err = shca_transmit_from(qp, av, burst, &source);
	chunk->bad_key = err == -EFAULT;
	return err ? 0 : shca_burst_cost(burst);
}

static void shca_chunk_note_reply_end(struct shca_qp *qp, struct shca_chunk *chunk)
{
	struct shca_requester *req = &qp->req;
	u32 end = chunk->psn + chunk->packets;

	chunk->sent = chunk->packets;
	chunk->new_end = !__test_and_set_bit((end - 1) % SHCA_MAX_CWND, req->read_ends);
	if (chunk->new_end && shca_psn_before(end, req->sent_psn))
		shca_split_made(qp, end);
}

/* Sends the one request packet that asks for a reply of one or more packets. */
static int shca_chunk_send_replied(struct shca_qp *qp, struct shca_chunk *chunk,
				   struct shca_burst *burst)
{
	const struct shca_send_wqe *wqe = chunk->wqe;
	u32 offset = (chunk->psn - wqe->first_psn) * qp->attr.mtu;
	int cost;

	shca_wqe_describe(qp, wqe, &burst->hdr);
	burst->hdr.ack_req = true;
	/*
	 * The Solicited Event bit on a resent request lets an shca responder say that the reply is
	 * queued: see shca_reply_send_queued_notice().
	 */
	burst->hdr.solicited = shca_psn_before(chunk->psn, qp->req.sent_psn);
	if (wqe->opcode == IB_WR_RDMA_READ) {
		burst->hdr.va += offset;
		burst->hdr.dma_len = min(wqe->length - offset, chunk->packets * qp->attr.mtu);
	} else if (shca_wr_info(wqe->opcode)->carries_data) {
		burst->length = SHCA_ATOMIC_LEN;
	} else if (wqe->opcode == IB_WR_FLUSH) {
		burst->rxe_flush = qp->req.rxe_flush;
	}

	cost = shca_chunk_send_burst(qp, chunk, burst, 0);
	if (burst->sent)
		shca_chunk_note_reply_end(qp, chunk);
	return cost;
}

static int shca_chunk_send_data(struct shca_qp *qp, struct shca_chunk *chunk,
				struct shca_burst *burst)
{
	u32 done = chunk->psn - chunk->wqe->first_psn;
	int cost;

	shca_burst_slice(burst, chunk->wqe->length, done, chunk->packets);
	shca_wqe_describe(qp, chunk->wqe, &burst->hdr);
	chunk->ack_req |= !!(shca_hdr_flags(&burst->hdr) & SHCA_LAST);
	burst->hdr.ack_req = chunk->ack_req && shca_qp_reliable(qp);

	cost = shca_chunk_send_burst(qp, chunk, burst, done * qp->attr.mtu);
	chunk->sent = burst->sent;
	return cost;
}

int shca_chunk_send(struct shca_qp *qp, struct shca_chunk *chunk)
{
	const struct shca_wr_info *info = shca_wr_info(chunk->wqe->opcode);
	struct shca_burst burst;

	shca_burst_init(&burst, qp, shca_opcode_of(qp->service, info->operation), chunk->psn);
	return info->replied ? shca_chunk_send_replied(qp, chunk, &burst) :
	       shca_chunk_send_data(qp, chunk, &burst);
}
