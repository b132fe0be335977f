// SPDX-License-Identifier: GPL-2.0
#include "transport/req/chunk.h"
#include "transport/req/wqe_batch.h"

static struct shca_send_wqe *shca_wqe_batch_at(const struct shca_tx_batch *batch, u32 i)
{
	const struct shca_wqe_batch *wqes = container_of(batch, struct shca_wqe_batch, tx);

	return shca_sq_wqe(&batch->qp->sq, batch->qp->req.next + wqes->offsets[i]);
}

static u32 shca_wqe_batch_payload(const struct shca_send_wqe *wqe)
{
	return shca_wqe_is_replied(wqe) ? 0 : wqe->length;
}

static u32 shca_wqe_batch_describe(const struct shca_batch *inner, u32 i, struct shca_hdr *hdr)
{
	const struct shca_tx_batch *batch = container_of(inner, struct shca_tx_batch, batch);
	const struct shca_send_wqe *wqe = shca_wqe_batch_at(batch, i);

	hdr->opcode = batch->qp->service | shca_wr_info(wqe->opcode)->operation;
	shca_wqe_describe(batch->qp, wqe, hdr);
	return shca_wqe_batch_payload(wqe);
}

static u32 shca_wqe_batch_seek(const struct shca_tx_batch *batch, u32 i, struct shca_cursor *cursor)
{
	const struct shca_send_wqe *wqe = shca_wqe_batch_at(batch, i);

	shca_wqe_seek(batch->qp, wqe, 0, cursor);
	return shca_wqe_batch_payload(wqe);
}

void shca_wqe_batch_init(struct shca_wqe_batch *wqes, struct shca_qp *qp)
{
	*wqes = (struct shca_wqe_batch){
		.tx = {
			.batch.describe = shca_wqe_batch_describe,
			.seek = shca_wqe_batch_seek,
			.qp = qp,
		},
	};
}

bool shca_wqe_batch_fits(const struct shca_wqe_batch *wqes, const struct shca_send_wqe *wqe)
{
	const struct shca_qp *qp = wqes->tx.qp;

	/* A fence must also wait for the unsent READs and atomics of this batch. */
	if (wqes->reads && (wqe->flags & IB_SEND_FENCE))
		return false;

	/*
	 * Storage ULPs register an MR before each command. A registration takes effect at once, but
	 * the keys of earlier WQEs in the batch are checked only as they are sent. So a
	 * registration may join the batch only if none of those WQEs names an MR.
	 */
	if (wqe->opcode == IB_WR_REG_MR)
		return !wqes->names_region;

	/* A resent request for a reply has rules of its own, in chunk.c. */
	if (shca_wqe_is_replied(wqe) && (qp->req.next_psn != qp->req.sent_psn ||
					 qp->req.reads + wqes->reads >= shca_max_reads(qp)))
		return false;

	return shca_batch_takes(qp, wqe, qp->attr.mtu) &&
	       shca_batch_has_room(&wqes->tx, shca_wqe_batch_payload(wqe));
}

static bool shca_wqe_names_region(const struct shca_send_wqe *wqe)
{
	if (wqe->flags & IB_SEND_INLINE)
		return false;

	for (u32 i = 0; i < wqe->num_sge; i++)
		if (wqe->sge[i].lkey != SHCA_DMA_LKEY)
			return true;
	return false;
}

void shca_wqe_batch_add(struct shca_wqe_batch *wqes, u32 offset)
{
	const struct shca_send_wqe *wqe;

	wqes->offsets[wqes->tx.count] = offset;
	wqe = shca_wqe_batch_at(&wqes->tx, wqes->tx.count++);
	wqes->tx.bytes += shca_wqe_batch_payload(wqe);
	wqes->reads += shca_wqe_is_replied(wqe);
	wqes->names_region |= shca_wqe_names_region(wqe);
}

int shca_wqe_batch_send(struct shca_wqe_batch *wqes)
{
	struct shca_tx_batch *batch = &wqes->tx;
	struct shca_qp *qp = batch->qp;
	struct shca_burst burst;
	int cost;

	shca_burst_init(&burst, qp, 0, shca_wqe_batch_at(batch, 0)->first_psn);
	burst.hdr.ack_req = true;
	cost = shca_batch_send(batch, &burst);

	if (batch->stalled)
		shca_count(qp->port, SHCA_PAGING_STALLS, 1);
	if (batch->refused)
		shca_wqe_batch_at(batch, batch->refused - 1)->status = IB_WC_LOC_PROT_ERR;

	for (u32 i = 0; wqes->reads && i < batch->count; i++) {
		const struct shca_send_wqe *wqe = shca_wqe_batch_at(batch, i);

		if (shca_wqe_is_replied(wqe)) {
			__set_bit(wqe->first_psn % SHCA_MAX_CWND, qp->req.read_ends);
			qp->req.reads++;
		}
	}
	return cost;
}
