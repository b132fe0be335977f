// SPDX-License-Identifier: GPL-2.0
/* Sends the packets of the present step of loss recovery. */
#include "transport/req/chunk.h"
#include "transport/req/timeout.h"

static int shca_resend_chunk(struct shca_qp *qp, struct shca_chunk *chunk, u32 limit)
{
	struct shca_requester *req = &qp->req;
	bool is_tlp = !shca_recovery_is_repairing(&req->recovery);
	int cost;

	if (chunk->wqe->status)
		return 0;

	shca_chunk_cut(qp, chunk, limit);
	chunk->ack_req = true;
	cost = shca_chunk_send(qp, chunk);

	/*
	 * The user may have deregistered the MR because all its data has arrived. So a bad L_Key in
	 * a tail-loss probe is not an error.
	 */
	if (chunk->bad_key && is_tlp) {
		req->recovery.state = SHCA_RECOVERY_OPEN;
		shca_timeout_start(qp, shca_now(&qp->timers));
		return SZ_1K;
	}
	if (chunk->bad_key)
		chunk->wqe->status = IB_WC_LOC_PROT_ERR;
	if (!chunk->sent)
		return cost;

	req->reads += chunk->new_end;
	req->resent = true;
	shca_count_repeated(qp, chunk->sent);
	if (is_tlp) {
		shca_count(qp->port, SHCA_LOSS_PROBES, 1);
		if (chunk->new_end)
			req->recovery.state = SHCA_RECOVERY_TLP_SPLIT;
		req->tlp_sent |= chunk->psn == req->acked;
	}
	shca_timeout_start(qp, shca_now(&qp->timers));
	return cost;
}

/*
 * Resends the newest packet for a TLP, unless it asks for a reply. A responder that has repeated a
 * later READ may be unable to go back to an earlier one.
 */
static int shca_resend_newest(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_chunk chunk = { .psn = req->next_psn - 1 };
	u32 index = req->next == req->started ? req->next - 1 : req->next;
	int cost;

	do
		chunk.wqe = shca_sq_wqe(&qp->sq, index--);
	while (shca_psn_after(chunk.wqe->first_psn, chunk.psn));

	if (shca_wqe_is_replied(chunk.wqe) || chunk.wqe->status) {
		req->recovery.step.reach = SHCA_STEP_RANGE;
		return SZ_1K;
	}

	cost = shca_resend_chunk(qp, &chunk, 1);
	if (chunk.sent)
		req->recovery.step.reach = SHCA_STEP_RANGE;
	return cost;
}

static struct shca_send_wqe *shca_resend_find_next(struct shca_qp *qp)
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

static bool shca_resend_must_wait(const struct shca_qp *qp, const struct shca_chunk *chunk)
{
	/* A TLP may have split a READ, and so made one more request than max_rd_atomic allows. */
	if (qp->req.reads > shca_max_reads(qp) && chunk->psn != qp->req.acked)
		return true;
	return shca_chunk_must_wait(qp, chunk);
}

int shca_recovery_resend(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_recovery_step *step = &req->recovery.step;
	struct shca_chunk chunk = { .psn = step->next };
	u32 limit = step->until - step->next;
	int cost;

	if (!limit)
		return shca_resend_newest(qp);

	chunk.wqe = shca_resend_find_next(qp);
	step->blocked = shca_wqe_is_replied(chunk.wqe) && shca_resend_must_wait(qp, &chunk);
	if (step->blocked) {
		shca_timeout_start(qp, shca_now(&qp->timers));
		return 0;
	}
	if (shca_wqe_is_replied(chunk.wqe) && step->reach == SHCA_STEP_WHOLE_READS)
		limit = req->next_psn - step->next;

	cost = shca_resend_chunk(qp, &chunk, limit);
	step->next += chunk.sent;
	if (shca_psn_after(step->next, step->until))
		step->until = step->next;
	if (shca_psn_after(step->next, req->recovery.repair.resent))
		req->recovery.repair.resent = step->next;
	return cost;
}
