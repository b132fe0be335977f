/* SPDX-License-Identifier: GPL-2.0 */
/*
 * To repair a gap, or as a TLP, the requester asks again for just a part of a READ, which splits
 * the READ. Some hardware ignores a repeated READ that stops short of the original's end. So unless
 * the peer is an shca or has answered one, a QP has at most one split, which is on trial. Go-back-N
 * takes that split back, and asks for all the rest of the READ.
 */
#ifndef SHCA_TRANSPORT_REQ_SPLIT_H
#define SHCA_TRANSPORT_REQ_SPLIT_H

#include "transport/qp.h"

/* Returns whether a READ request that is resent from @psn may end where none has ended before. */
bool shca_split_is_allowed(const struct shca_qp *qp, u32 psn);

bool shca_splits_are_answered(const struct shca_qp *qp);

/* Returns whether the peer has ignored so many splits that no more are tried. */
bool shca_splits_are_ignored(const struct shca_qp *qp);

/* Records that a resent READ request has made a split before the PSN @end. */
void shca_split_made(struct shca_qp *qp, u32 end);

/* Returns whether the latest split is in the range from @psn up to req->sent_psn. */
static inline bool shca_split_is_at_or_after(const struct shca_requester *req, u32 psn)
{
	/* A plain PSN comparison could wrap, since an old split may lie any distance behind. */
	return req->split - psn < req->sent_psn - psn;
}

/* Judges a split on trial by the responses up to the PSN @end, whose final one may be @last. */
void shca_split_judge(struct shca_qp *qp, u32 end, bool last);

/* Records that the peer answers splits. */
void shca_splits_work(struct shca_qp *qp);

/* Records that a peer which is answering other requests has not answered the split on trial. */
void shca_split_went_unanswered(struct shca_qp *qp);

/* Undoes the split that is on trial, if there is one. */
void shca_split_take_back(struct shca_qp *qp);

#endif
