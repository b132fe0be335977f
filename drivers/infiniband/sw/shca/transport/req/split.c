// SPDX-License-Identifier: GPL-2.0
#include "transport/req/split.h"

/* A split or its answer can also just be lost. */
#define MAX_UNANSWERED	4

bool shca_splits_are_answered(const struct shca_qp *qp)
{
	return !shca_is_roce(qp->port) || qp->tx.path.sender.to_shca ||
	       READ_ONCE(qp->peer->answers_splits);
}

bool shca_splits_are_ignored(const struct shca_qp *qp)
{
	return !shca_splits_are_answered(qp) &&
	       READ_ONCE(qp->peer->unanswered_splits) >= MAX_UNANSWERED;
}

/*
 * A split is tried only at a gap in the responses, which shows that the peer has the original
 * request. Otherwise the peer might take the split for a new request. Its answer would then prove
 * nothing, and the split could not be taken back.
 */
bool shca_split_is_allowed(const struct shca_qp *qp, u32 psn)
{
	const struct shca_requester *req = &qp->req;

	if (shca_splits_are_answered(qp))
		return true;
	return req->recovery.state == SHCA_RECOVERY_RESPONSE && psn == req->acked &&
	       req->ooo.packets && !req->split_on_trial && !shca_splits_are_ignored(qp);
}

void shca_split_made(struct shca_qp *qp, u32 end)
{
	struct shca_requester *req = &qp->req;

	req->split_on_trial = !shca_splits_are_answered(qp);
	if (req->split_on_trial || !shca_split_is_at_or_after(req, end))
		req->split = end;
}

void shca_splits_work(struct shca_qp *qp)
{
	qp->req.split_on_trial = false;
	if (shca_splits_are_answered(qp))
		return;

	WRITE_ONCE(qp->peer->answers_splits, true);
	shca_note_trait(qp, SHCA_TRAIT_ANSWERS_SHORT_READS);
}

/* No original response ends at a split. One that passes the split proves nothing. */
void shca_split_judge(struct shca_qp *qp, u32 end, bool last)
{
	if (end == qp->req.split && last)
		shca_splits_work(qp);
	else if (!shca_psn_before(end, qp->req.split))
		qp->req.split_on_trial = false;
}

void shca_split_went_unanswered(struct shca_qp *qp)
{
	u8 unanswered = READ_ONCE(qp->peer->unanswered_splits);

	WRITE_ONCE(qp->peer->unanswered_splits, min(unanswered + 1, MAX_UNANSWERED));
	if (shca_splits_are_ignored(qp))
		shca_note_trait(qp, SHCA_TRAIT_IGNORES_SHORT_READS);
}

void shca_split_take_back(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;

	if (!req->split_on_trial)
		return;

	__clear_bit((req->split - 1) % SHCA_MAX_CWND, req->read_ends);
	req->split = req->acked;
	req->split_on_trial = false;
}
