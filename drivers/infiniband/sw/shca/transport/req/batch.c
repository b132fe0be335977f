// SPDX-License-Identifier: GPL-2.0
#include "diag/inject.h"
#include "transport/payload.h"
#include "transport/req/batch.h"
#include "transport/req/chunk.h"

struct batch {
	struct shca_batch batch;
	struct shca_payload payload;
	const struct shca_qp *qp;
	const struct shca_batch_wqes *wqes;
	u32 opened;			/* how many WQEs' payloads have been opened */
	struct shca_source source;	/* the payload that was opened last */
};

static struct shca_send_wqe *shca_batch_wqe(const struct shca_qp *qp,
					    const struct shca_batch_wqes *wqes, u32 i)
{
	return shca_sq_wqe(&qp->sq, qp->req.next + wqes->offsets[i]);
}

static u32 shca_batch_describe(const struct shca_batch *inner, u32 i, struct shca_hdr *hdr)
{
	const struct batch *batch = container_of(inner, struct batch, batch);
	const struct shca_send_wqe *wqe = shca_batch_wqe(batch->qp, batch->wqes, i);

	hdr->opcode = batch->qp->service | shca_wr_info(wqe->opcode)->operation;
	shca_wqe_describe(batch->qp, wqe, hdr);
	return wqe->length;
}

/* A link reads a payload packet by packet, so no read spans two WQEs. */
static bool shca_batch_read(struct shca_payload *payload, void *to, u32 len)
{
	struct batch *batch = container_of(payload, struct batch, payload);
	struct shca_source *source = &batch->source;

	if (!source->left) {
		const struct shca_send_wqe *wqe;

		wqe = shca_batch_wqe(batch->qp, batch->wqes, batch->opened++);
		shca_wqe_seek(batch->qp, wqe, 0, &source->cursor);
		shca_source_open(source, wqe->length);
	}
	return source->payload.read(&source->payload, to, len);
}

u32 shca_batch_size(const struct shca_qp *qp)
{
	if (qp->req.after_rnr_nak || shca_pacer_applies(qp, &qp->attr.av) ||
	    shca_injecting(qp->port))
		return 1;
	return min(SHCA_BATCH_LEN, qp->tx.burst_limit);
}

static void shca_batch_init_burst(struct shca_burst *burst, struct batch *batch)
{
	shca_burst_init(burst, batch->qp, 0, shca_batch_wqe(batch->qp, batch->wqes, 0)->first_psn);
	burst->mtu = shca_batch_describe(&batch->batch, 0, &burst->hdr);
	burst->hdr.ack_req = true;
	burst->batch = &batch->batch;
	burst->payload = &batch->payload;
	burst->packets = batch->wqes->count;
	burst->length = batch->wqes->bytes;
}

static void shca_batch_cut(const struct shca_qp *qp, struct shca_batch_wqes *wqes, u32 count)
{
	while (wqes->count > count)
		wqes->bytes -= shca_batch_wqe(qp, wqes, --wqes->count)->length;
}

void shca_batch_send(struct shca_qp *qp, struct shca_batch_wqes *wqes)
{
	struct shca_burst burst;

	do {
		struct batch batch = {
			.batch.describe = shca_batch_describe, .payload.read = shca_batch_read,
			.qp = qp, .wqes = wqes,
		};
		int err;

		shca_batch_init_burst(&burst, &batch);
		err = shca_transmit(qp, &qp->attr.av, &burst);
		shca_cursor_close(&batch.source.cursor);
		if (err != -EFAULT)
			break;

		/* One WQE's memory is not accessible. Retry with only the WQEs before it. */
		if (batch.source.cursor.stalled)
			shca_count(qp->port, SHCA_PAGING_STALLS, 1);
		else
			shca_batch_wqe(qp, wqes, batch.opened - 1)->status = IB_WC_LOC_PROT_ERR;
		shca_batch_cut(qp, wqes, batch.opened - 1);
	} while (wqes->count && !burst.sent);
	shca_batch_cut(qp, wqes, burst.sent);
}
