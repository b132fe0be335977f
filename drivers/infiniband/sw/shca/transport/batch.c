// SPDX-License-Identifier: GPL-2.0
#include "diag/inject.h"
#include "transport/batch.h"
#include "transport/payload.h"

/* The payloads of a batch's messages, one after another. */
struct payloads {
	struct shca_payload payload;
	const struct shca_tx_batch *batch;
	u32 opened;			/* how many messages' payloads have been opened */
	struct shca_source source;	/* the payload that was opened last */
};

/* A link reads a payload packet by packet, so no read spans two messages. */
static bool shca_batch_read(struct shca_payload *payload, void *to, u32 len)
{
	struct payloads *all = container_of(payload, struct payloads, payload);
	struct shca_source *source = &all->source;

	while (len && !source->left)
		shca_source_open(source,
				 all->batch->seek(all->batch, all->opened++, &source->cursor));
	return !len || source->payload.read(&source->payload, to, len);
}

u32 shca_batch_size(const struct shca_qp *qp)
{
	if (!qp->tx.path.sender.takes_batches || shca_pacer_applies(qp, &qp->attr.av) ||
	    shca_injecting(qp->port))
		return 1;
	return min(SHCA_BATCH_LEN, qp->tx.burst_limit);
}

static void shca_batch_cut(struct shca_tx_batch *batch, u32 count)
{
	while (batch->count > count) {
		struct shca_hdr unused = {};

		batch->bytes -= batch->batch.describe(&batch->batch, --batch->count, &unused);
	}
}

int shca_batch_send(struct shca_tx_batch *batch, struct shca_burst *burst)
{
	do {
		struct payloads all = { .payload.read = shca_batch_read, .batch = batch };
		int err;

		burst->batch = &batch->batch;
		burst->payload = &all.payload;
		burst->packets = batch->count;
		burst->length = batch->bytes;
		burst->mtu = batch->batch.describe(&batch->batch, 0, &burst->hdr);
		err = shca_transmit(batch->qp, &batch->qp->attr.av, burst);
		shca_cursor_close(&all.source.cursor);
		if (err != -EFAULT)
			break;

		/* One message's memory is not accessible. Retry with only those before it. */
		if (all.source.cursor.stalled)
			batch->stalled = true;
		else
			batch->refused = all.opened;
		shca_batch_cut(batch, all.opened - 1);
	} while (batch->count && !burst->sent);

	shca_batch_cut(batch, burst->sent);
	return max(batch->bytes, batch->count * SZ_1K);
}
