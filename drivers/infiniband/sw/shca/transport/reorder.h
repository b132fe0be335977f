/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the bursts of a connection in order, for its requester and for its responder. */
#ifndef SHCA_TRANSPORT_REORDER_H
#define SHCA_TRANSPORT_REORDER_H

#include "transport/qp.h"

void shca_reorder_request(struct shca_qp *qp, struct shca_burst *burst);
void shca_reorder_response(struct shca_qp *qp, struct shca_burst *burst);

/* Are bursts that were kept due, and waiting only for a turn? If so, resume in the next. */
static inline bool shca_reorder_is_behind(const struct shca_qp *qp)
{
	return unlikely(qp->req.ooo.deferred || qp->resp.ooo.deferred) &&
	       (shca_qp_reliable(qp) || !shca_pager_busy(&qp->pager));
}

void shca_reorder_resume(struct shca_qp *qp);

/* One of the two timers for gaps has fired. */
void shca_reorder_gap_expired(struct shca_qp *qp, enum shca_timer timer);

#endif
