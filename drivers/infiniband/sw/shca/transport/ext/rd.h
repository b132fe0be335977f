/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reliable datagrams. An end-to-end context is a QP of its own, which runs as one of RC does. An
 * RD QP only has queues: it lends its oldest request to the context that this names, and gets it
 * back with the outcome. A context takes turns among its QPs, with one message under way. If it
 * gives that up, it sends a RESYNC, and then the two ends agree again on the next PSN.
 */
#ifndef SHCA_TRANSPORT_EXT_RD_H
#define SHCA_TRANSPORT_EXT_RD_H

#include "transport/ext/target.h"

enum shca_loan {
	SHCA_LOAN_NONE,
	SHCA_LOAN_QUEUED,
	SHCA_LOAN_ACTIVE,
	SHCA_LOAN_RECALLED,		/* under way, but no longer wanted */
	SHCA_LOAN_RETURNED,
};

/* What a context says of a request that it returns. */
struct shca_outcome {
	enum ib_wc_status status;
	u8 rnr;				/* the syndrome, if the receiver was not ready */
	u8 rnr_retry;			/* the context's */
};

struct shca_rd {
	const void *domain;		/* only its QPs and contexts work together */
	struct shca_qp *qp;

	/* Under the transport's rd_lock. */
	struct list_head waiters;	/* a context's, or a QP's place in one */
	struct list_head receivers;	/* contexts with a QP's receives, or a place there */
	struct shca_rd *partner;	/* the QP that a context sends for, or the reverse */
	bool open;			/* a context takes requests, or a QP messages */
	enum shca_loan loan;
	struct shca_outcome outcome;	/* a context's owner notes its own there */

	/* Of a QP, for contexts to read. A life is unique, and lasts from Init until Reset. */
	u64 generation;
	u32 qkey;
	u32 access;
	enum shca_cause broken_by;

	/* A context's own. */
	struct shca_access_ctx sender;	/* for the request under way */
	u32 sender_qpn;
	bool needs_resync;
};

/* The state of any XRC or RD QP. Each kind uses the parts that it needs. */
struct shca_ext_state {
	struct shca_ext ext;
	struct shca_target target;	/* of an XRC target QP or an EE context */
	struct shca_rd rd;		/* of an RD QP or an EE context */
};

static inline struct shca_target *to_target(const struct shca_qp *qp)
{
	return &container_of(qp->ext, struct shca_ext_state, ext)->target;
}

static inline struct shca_rd *to_rd(const struct shca_qp *qp)
{
	return &container_of(qp->ext, struct shca_ext_state, ext)->rd;
}

static inline bool shca_qp_is_eec(const struct shca_qp *qp)
{
	return shca_ext(qp)->is_eec;
}

extern const struct shca_ext_ops shca_rd_qp_ops, shca_eec_ops;

void shca_rd_init(struct shca_qp *qp, const void *domain);

/* From the own receive queue of an RD QP, for it or for a context. */
bool shca_rd_take_recv(struct shca_qp *qp, struct shca_recv_wqe *wqe);

#endif
