/* SPDX-License-Identifier: GPL-2.0 */
/* Small requests that wait side by side in a send queue cross the network stack together. */
#ifndef SHCA_TRANSPORT_REQ_BATCH_H
#define SHCA_TRANSPORT_REQ_BATCH_H

#include "transport/qp.h"

#define SHCA_BATCH_LEN	64U

/* Could it be part of one? Posters ask too, so @mtu is whichever they may read. */
static inline bool shca_batch_takes(const struct shca_qp *qp, const struct shca_send_wqe *wqe,
				    u32 mtu)
{
	const struct shca_wr_info *info = shca_wr_info(wqe->opcode);

	return shca_qp_reliable(qp) && READ_ONCE(qp->tx.path.sender.takes_batches) && info->carries_data &&
	       !info->replied && wqe->length && wqe->length <= mtu;
}

/* The requests of a train. Those that lie between them send nothing. */
struct shca_batch_wqes {
	u32 count;
	u32 bytes;
	bool names_region;		/* one of them does, by its key */
	u8 offsets[SHCA_BATCH_LEN];	/* counted from the requester's next */
};

/* The most requests that may go in one now. */
u32 shca_batch_size(const struct shca_qp *qp);

/* Offers them to the link, and cuts @lineup down to those that it took. */
void shca_batch_send(struct shca_qp *qp, struct shca_batch_wqes *wqes);

#endif
