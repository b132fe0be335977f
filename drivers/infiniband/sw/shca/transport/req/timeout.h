/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The requester's TLP and ACK timers. A response that is late may only be queued: behind those for
 * other QPs, or for a page fault. So both timers are postponed while the wait is no longer than
 * others to the same peer have lately been, and while that peer is heard from.
 */
#ifndef SHCA_TRANSPORT_REQ_TIMEOUT_H
#define SHCA_TRANSPORT_REQ_TIMEOUT_H

#include "transport/qp.h"

/* Returns the QP's local ACK timeout. For an infinite one (code 0), returns the shortest. */
u64 shca_timeout_ns(const struct shca_qp *qp);

/* Starts the TLP and ACK timers, unless they are running. Call it when packets have been sent. */
void shca_timeout_start(struct shca_qp *qp, u64 now);

static inline void shca_timeout_stop(struct shca_qp *qp)
{
	shca_timer_stop(&qp->timers, SHCA_TIMER_ACK);
	shca_timer_stop(&qp->timers, SHCA_TIMER_TLP);
}

static inline void shca_timeout_end_wait(struct shca_requester *req)
{
	req->waiting_since = 0;
	req->resent = false;
	req->retries = 0;
}

/* Records how long this QP has waited for a response, for the other QPs to the same peer. */
void shca_timeout_share_wait(struct shca_qp *qp, u64 now);

/* Ends the wait for progress. Call it just before req.acked advances. */
static inline void shca_timeout_answered(struct shca_qp *qp, u64 now)
{
	if (shca_peer_is_shared(qp->peer))
		shca_timeout_share_wait(qp, now);
	shca_timeout_end_wait(&qp->req);
}

/* Handles a queued notice: the responder has the oldest request, and its response will follow. */
void shca_timeout_answer_is_queued(struct shca_qp *qp);

/*
 * Call these when the TLP or ACK timer has fired. They return true if the wait is not yet unusual,
 * and they have restarted the timer.
 */
bool shca_timeout_postpone_tlp(struct shca_qp *qp);
bool shca_timeout_postpone_retry(struct shca_qp *qp);

#endif
