/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When a requester's wait for an answer counts as a silence. An answer may only be queued: behind
 * those for other QPs, or for a page fault. So the probe and ACK timers are put off while the wait
 * is no longer than others have lately been, and while the peer is heard from.
 */
#ifndef SHCA_TRANSPORT_REQ_TIMEOUT_H
#define SHCA_TRANSPORT_REQ_TIMEOUT_H

#include "transport/qp.h"

/* The QP's local ACK timeout, which a code of 0 makes the shortest. */
u64 shca_timeout_ns(const struct shca_qp *qp);

/* Packets have left. Starts the probe and ACK timers, unless they are running. */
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

/* Notes for the peer's other QPs how long this one has waited. */
void shca_timeout_share_wait(struct shca_qp *qp, u64 now);

/* More is about to be acknowledged, which ends the wait. */
static inline void shca_timeout_answered(struct shca_qp *qp, u64 now)
{
	if (shca_peer_is_shared(qp->peer))
		shca_timeout_share_wait(qp, now);
	shca_timeout_end_wait(&qp->req);
}

/* The responder says that it has the oldest request, and that its answer will follow. */
void shca_timeout_answer_is_queued(struct shca_qp *qp);

/* The probe or ACK timer has fired. True if nothing is wrong yet, and it runs again. */
bool shca_timeout_postpone_tlp(struct shca_qp *qp);
bool shca_timeout_postpone_retry(struct shca_qp *qp);

#endif
