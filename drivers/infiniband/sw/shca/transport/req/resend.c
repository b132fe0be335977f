// SPDX-License-Identifier: GPL-2.0
/* Sends the packets of the present step of loss recovery. */
#include "transport/req/chunk.h"
#include "transport/req/timeout.h"

static int resend(struct shca_qp *qp, struct shca_piece *piece, u32 limit)
{
	struct shca_requester *req = &qp->req;
	bool probing = !shca_recovery_is_repairing(&req->recovery);
	int cost;

	if (piece->wqe->status)
		return 0;

	shca_piece_cut(qp, piece, limit);
	piece->ack_req = true;
	cost = shca_piece_send(qp, piece);

	/* If all has arrived, the program was right to let go of its memory. */
	if (piece->bad_key && probing) {
		req->recovery.state = SHCA_RECOVERY_OPEN;
		shca_timeout_start(qp, shca_now(&qp->timers));
		return SZ_1K;
	}
	if (piece->bad_key)
		piece->wqe->status = IB_WC_LOC_PROT_ERR;
	if (!piece->sent)
		return cost;

	req->reads += piece->new_end;
	req->resent = true;
	shca_count_repeated(qp, piece->sent);
	if (probing) {
		shca_count(qp->port, SHCA_LOSS_PROBES, 1);
		if (piece->new_end)
			req->recovery.state = SHCA_RECOVERY_TLP_SPLIT;
		req->probed |= piece->psn == req->acked;
	}
	shca_timeout_start(qp, shca_now(&qp->timers));
	return cost;
}

/* Not a READ: a responder may not be able to go back to an earlier part of it after that. */
static int resend_newest(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_piece piece = { .psn = req->next_psn - 1 };
	u32 index = req->next == req->started ? req->next - 1 : req->next;
	int cost;

	do
		piece.wqe = shca_sq_wqe(&qp->sq, index--);
	while (shca_psn_after(piece.wqe->first_psn, piece.psn));

	if (shca_wqe_is_replied(piece.wqe) || piece.wqe->status) {
		req->recovery.step.reach = SHCA_STEP_RANGE;
		return SZ_1K;
	}

	cost = resend(qp, &piece, 1);
	if (piece.sent)
		req->recovery.step.reach = SHCA_STEP_RANGE;
	return cost;
}

static struct shca_send_wqe *find_next(struct shca_qp *qp)
{
	struct shca_recovery_step *step = &qp->req.recovery.step;

	if ((s32)(step->index - qp->sq.tail) < 0)
		step->index = qp->sq.tail;

	for (;; step->index++) {
		struct shca_send_wqe *wqe = shca_sq_wqe(&qp->sq, step->index);

		if (shca_psn_before(step->next, wqe->first_psn + wqe->packets))
			return wqe;
	}
}

static bool must_wait(const struct shca_qp *qp, const struct shca_piece *piece)
{
	/* A probe may have split a READ, and made one more than the peer allows. */
	if (qp->req.reads > shca_max_reads(qp) && piece->psn != qp->req.acked)
		return true;
	return shca_piece_must_wait(qp, piece);
}

int shca_recovery_resend(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_recovery_step *step = &req->recovery.step;
	struct shca_piece piece = { .psn = step->next };
	u32 limit = step->until - step->next;
	int cost;

	if (!limit)
		return resend_newest(qp);

	piece.wqe = find_next(qp);
	step->blocked = shca_wqe_is_replied(piece.wqe) && must_wait(qp, &piece);
	if (step->blocked) {
		shca_timeout_start(qp, shca_now(&qp->timers));
		return 0;
	}
	if (shca_wqe_is_replied(piece.wqe) && step->reach == SHCA_STEP_WHOLE_READS)
		limit = req->next_psn - step->next;

	cost = resend(qp, &piece, limit);
	step->next += piece.sent;
	if (shca_psn_after(step->next, step->until))
		step->until = step->next;
	if (shca_psn_after(step->next, req->recovery.repair.resent))
		req->recovery.repair.resent = step->next;
	return cost;
}
