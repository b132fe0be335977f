/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_TRANSPORT_RESP_EXECUTE_H
#define SHCA_TRANSPORT_RESP_EXECUTE_H

#include "transport/payload.h"

/* What executing a burst gives, if not the syndrome of a NAK. */
#define SHCA_EXEC_DONE	0
#define SHCA_EXEC_IGNORED	(-1)	/* as if it had never come */
#define SHCA_EXEC_LATER	(-2)	/* keep it, and execute it again in a later turn */

/*
 * Do what the expected @burst asks, and queue its reply if it has one. A receive
 * request that is to blame gets its status. For a READ, sets burst->packets.
 */
int shca_execute(struct shca_qp *qp, struct shca_burst *burst);

/* Queue the reply to a request that came before, if it can still be given. */
void shca_execute_again(struct shca_qp *qp, const struct shca_hdr *hdr);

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
