/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Batches: one-packet WQEs that wait side by side in a send queue cross the network stack as one
 * burst.
 */
#ifndef SHCA_TRANSPORT_REQ_BATCH_H
#define SHCA_TRANSPORT_REQ_BATCH_H

#include "transport/qp.h"

#define SHCA_BATCH_LEN	64U

/*
 * Returns whether @wqe could be part of a batch. Code that posts WQEs passes the port's MTU as
 * @mtu, since only the CPU that runs the QP may read the path MTU.
 */
static inline bool shca_batch_takes(const struct shca_qp *qp, const struct shca_send_wqe *wqe,
				    u32 mtu)
{
	const struct shca_wr_info *info = shca_wr_info(wqe->opcode);

	return shca_qp_reliable(qp) && READ_ONCE(qp->tx.path.sender.takes_batches) &&
	       info->carries_data && !info->replied && wqe->length && wqe->length <= mtu;
}

/* The WQEs of a batch. Any WQEs between them are local operations, which send nothing. */
struct shca_batch_wqes {
	u32 count;
	u32 bytes;
	bool names_region;		/* one of the WQEs has the L_Key of an MR */
	u8 offsets[SHCA_BATCH_LEN];	/* the index of each WQE, counted from req.next */
};

/* Returns the most WQEs that one batch may have now. */
u32 shca_batch_size(const struct shca_qp *qp);

/* Offers @wqes to the link as one batch, and cuts @wqes down to those that the link took. */
void shca_batch_send(struct shca_qp *qp, struct shca_batch_wqes *wqes);

#endif
