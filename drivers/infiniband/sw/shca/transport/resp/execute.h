/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_TRANSPORT_RESP_EXECUTE_H
#define SHCA_TRANSPORT_RESP_EXECUTE_H

#include "transport/payload.h"

/* The results of executing a burst. Any positive result is the syndrome of a NAK. */
#define SHCA_EXEC_DONE	0
#define SHCA_EXEC_IGNORED	(-1)	/* treat the burst as lost */
#define SHCA_EXEC_LATER	(-2)	/* queue the burst, and execute it in a later run */

/*
 * Executes @burst, which has the expected PSN, and queues its reply if it has one. A receive WQE
 * that is at fault gets an error status. For a READ, sets burst->packets to the PSNs of the reply.
 */
int shca_execute(struct shca_qp *qp, struct shca_burst *burst);

/* Queues the reply to a duplicate request, if that reply can still be given. */
void shca_execute_again(struct shca_qp *qp, const struct shca_burst *burst);

/* Turns the result of placing data into a result of shca_execute(). */
int shca_execute_result(struct shca_qp *qp, enum shca_placed placed);

static inline bool shca_qp_allows(const struct shca_qp *qp, u32 access)
{
	return qp->access_ctx.remote_access & access;
}

static inline struct ib_sge shca_reth_sge(const struct shca_hdr *hdr)
{
	return (struct ib_sge){ .addr = hdr->va, .length = hdr->dma_len, .lkey = hdr->rkey };
}

#endif
