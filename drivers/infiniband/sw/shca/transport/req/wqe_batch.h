/* SPDX-License-Identifier: GPL-2.0 */
/* A batch of the one-packet WQEs at the front of a send queue. */
#ifndef SHCA_TRANSPORT_REQ_WQE_BATCH_H
#define SHCA_TRANSPORT_REQ_WQE_BATCH_H

#include "transport/batch.h"

/**
 * struct shca_wqe_batch - the WQEs of a batch
 * @tx: the batch
 * @names_region: one of the WQEs has the L_Key of an MR
 * @reads: how many of the WQEs need a reply
 * @offsets: the index of each WQE, counted from req.next. Any WQEs between them are local
 *	operations, which send nothing.
 */
struct shca_wqe_batch {
	struct shca_tx_batch tx;
	bool names_region;
	u32 reads;
	u8 offsets[SHCA_BATCH_LEN];
};

/*
 * Returns whether @wqe is a SEND, WRITE, READ or atomic that could be part of a batch. Code that
 * posts WQEs passes the port's MTU as @mtu, since only the CPU that runs the QP may read the path
 * MTU.
 */
static inline bool shca_batch_takes(const struct shca_qp *qp, const struct shca_send_wqe *wqe,
				    u32 mtu)
{
	const struct shca_wr_info *info = shca_wr_info(wqe->opcode);

	return shca_qp_reliable(qp) && READ_ONCE(qp->tx.path.sender.takes_batches) &&
	       wqe->length && wqe->length <= mtu &&
	       (info->replied ? wqe->opcode == IB_WR_RDMA_READ || shca_wqe_is_atomic(wqe) :
				info->carries_data);
}

void shca_wqe_batch_init(struct shca_wqe_batch *wqes, struct shca_qp *qp);

/* Returns whether @wqe, the next in the send queue, may join @wqes. */
bool shca_wqe_batch_fits(const struct shca_wqe_batch *wqes, const struct shca_send_wqe *wqe);

/* Adds the WQE that is @offset places after req.next, and has its PSN. */
void shca_wqe_batch_add(struct shca_wqe_batch *wqes, u32 offset);

/* Does shca_batch_send(), and records which of the sent WQEs await a reply. */
int shca_wqe_batch_send(struct shca_wqe_batch *wqes);

#endif
