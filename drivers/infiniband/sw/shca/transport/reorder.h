/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the received bursts of a QP in PSN order, for its requester and for its responder. */
#ifndef SHCA_TRANSPORT_REORDER_H
#define SHCA_TRANSPORT_REORDER_H

#include "transport/qp.h"

void shca_reorder_request(struct shca_qp *qp, struct shca_burst *burst);
void shca_reorder_response(struct shca_qp *qp, struct shca_burst *burst);

/*
 * Returns whether queued bursts are in order and need only another run, in which the QP calls
 * shca_reorder_resume().
 */
static inline bool shca_reorder_is_behind(const struct shca_qp *qp)
{
	return unlikely(qp->req.ooo.deferred || qp->resp.ooo.deferred) &&
	       (shca_qp_reliable(qp) || !shca_pager_busy(&qp->pager));
}

void shca_reorder_resume(struct shca_qp *qp);

/* Handles the expiry of SHCA_TIMER_REQUEST_GAP or SHCA_TIMER_RESPONSE_GAP. */
void shca_reorder_gap_expired(struct shca_qp *qp, enum shca_timer timer);

#endif
