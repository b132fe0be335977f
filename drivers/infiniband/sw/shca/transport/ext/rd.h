/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reliable datagrams. An end-to-end context is a QP of its own, which runs as one of RC does. An
 * RD QP only has queues: it lends its oldest request to the context that this names, and gets it
 * back with the outcome. A context takes turns among its QPs, with one message under way. If it
 * gives that up, it sends a RESYNC, and then the two ends agree again on the next PSN.
 */
#ifndef SHCA_TRANSPORT_EXT_RD_H
#define SHCA_TRANSPORT_EXT_RD_H

#include "transport/qp.h"

enum shca_loan {
	SHCA_AT_HOME,
	SHCA_IN_LINE,
	SHCA_UNDER_WAY,
	SHCA_RECALLED,			/* under way, but no longer wanted */
	SHCA_RETURNED,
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
	struct list_head line;		/* a context's, or a QP's place in one */
	struct list_head receivers;	/* contexts with a QP's receives, or a place there */
	struct shca_rd *partner;	/* the QP that a context sends for, or the reverse */
	bool open;			/* a context takes requests, or a QP messages */
	enum shca_loan loan;
	struct shca_outcome outcome;	/* a context's owner notes its own there */

	/* Of a QP, for contexts to read. A life is unique, and lasts from Init until Reset. */
	u64 life;
	u32 qkey;
	u32 rights;
	enum shca_cause broken_by;

	/* A context's own. */
	struct shca_domain sender;	/* for the request under way */
	u32 sender_qpn;
	bool out_of_step;
};

int shca_rd_init(struct shca_qp *qp, const void *domain);

/* After each change of state or attributes. For Reset, it sleeps until no context is using it. */
void shca_rd_follow_state(struct shca_qp *qp);

/* In place of shca_requester_run(), for either kind. */
bool shca_rd_run(struct shca_qp *qp);

/* While a context has its oldest request, an RD QP must not flush that. */
static inline bool shca_rd_has_lent(const struct shca_qp *qp)
{
	return shca_qp_is_rd(qp) && READ_ONCE(qp->rd->loan) != SHCA_AT_HOME;
}

/* From the own receive queue of an RD QP, for it or for a context. */
bool shca_rd_take_recv(struct shca_qp *qp, struct shca_recv_wqe *wqe);

/* The rest is for a context. This gives up a request that its QP no longer wants. */
void shca_context_check(struct shca_qp *qp);

/* Its request has failed. False if that is the end of the context too. */
bool shca_context_give_up(struct shca_qp *qp, const struct shca_send_wqe *wqe);

void shca_context_complete(struct shca_qp *qp, enum ib_wc_status status);

/* In which the keys of a send request count. */
static inline const struct shca_domain *shca_send_domain(const struct shca_qp *qp)
{
	return unlikely(qp->rd) ? &qp->rd->sender : &qp->domain;
}

#endif
