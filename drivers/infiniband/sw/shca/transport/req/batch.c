// SPDX-License-Identifier: GPL-2.0
#include "diag/inject.h"
#include "transport/payload.h"
#include "transport/req/batch.h"
#include "transport/req/chunk.h"

struct train {
	struct shca_train train;
	struct shca_payload payload;
	const struct shca_qp *qp;
	const struct shca_lineup *lineup;
	u32 opened;			/* requests */
	struct shca_source source;	/* of the last of those */
};

static struct shca_send_wqe *request(const struct shca_qp *qp, const struct shca_lineup *lineup,
				     u32 i)
{
	return shca_sq_wqe(&qp->sq, qp->req.next + lineup->places[i]);
}

static u32 describe(const struct shca_train *inner, u32 i, struct shca_hdr *hdr)
{
	const struct train *train = container_of(inner, struct train, train);
	const struct shca_send_wqe *wqe = request(train->qp, train->lineup, i);

	hdr->opcode = train->qp->service | shca_wr_info(wqe->opcode)->operation;
	shca_wqe_describe(train->qp, wqe, hdr);
	return wqe->length;
}

/* A link reads packet by packet, so no read spans two requests. */
static bool read_train(struct shca_payload *payload, void *to, u32 len)
{
	struct train *train = container_of(payload, struct train, payload);
	struct shca_source *source = &train->source;

	if (!source->left) {
		const struct shca_send_wqe *wqe;

		wqe = request(train->qp, train->lineup, train->opened++);
		shca_wqe_seek(train->qp, wqe, 0, &source->cursor);
		shca_source_open(source, wqe->length);
	}
	return source->payload.read(&source->payload, to, len);
}

u32 shca_train_size(const struct shca_qp *qp)
{
	if (qp->req.not_ready || shca_pacer_applies(qp, &qp->attr.av) || shca_injecting(qp->port))
		return 1;
	return min(SHCA_TRAIN_LEN, qp->tx.burst_limit);
}

static void init_burst(struct shca_burst *burst, struct train *train)
{
	shca_burst_init(burst, train->qp, 0, request(train->qp, train->lineup, 0)->first_psn);
	burst->mtu = describe(&train->train, 0, &burst->hdr);
	burst->hdr.ack_req = true;
	burst->train = &train->train;
	burst->payload = &train->payload;
	burst->packets = train->lineup->count;
	burst->length = train->lineup->bytes;
}

static void cut(const struct shca_qp *qp, struct shca_lineup *lineup, u32 count)
{
	while (lineup->count > count)
		lineup->bytes -= request(qp, lineup, --lineup->count)->length;
}

void shca_train_send(struct shca_qp *qp, struct shca_lineup *lineup)
{
	struct shca_burst burst;

	do {
		struct train train = {
			.train.describe = describe, .payload.read = read_train,
			.qp = qp, .lineup = lineup,
		};
		int err;

		init_burst(&burst, &train);
		err = shca_transmit(qp, &qp->attr.av, &burst);
		shca_cursor_close(&train.source.cursor);
		if (err != -EFAULT)
			break;

		/* The memory of one is not there. Those before it still go. */
		if (train.source.cursor.stalled)
			shca_count(qp->port, SHCA_PAGING_STALLS, 1);
		else
			request(qp, lineup, train.opened - 1)->status = IB_WC_LOC_PROT_ERR;
		cut(qp, lineup, train.opened - 1);
	} while (lineup->count && !burst.sent);
	cut(qp, lineup, burst.sent);
}
