// SPDX-License-Identifier: GPL-2.0
/*
 * RC has no selective ACK. But a resent packet arrives after all that was in flight, so its ACK or
 * NAK names the next gap. If that gap starts right after the resent packet, the gap is a long one
 * or the peer has kept nothing. Each step then resends twice as much as the last.
 */
#include "transport/migration.h"
#include "transport/req/chunk.h"
#include "transport/req/split.h"
#include "transport/req/timeout.h"

/* A loss is SHCA_LOSS_HEAVY with this many gaps after the first, or packets in one gap. */
#define HEAVY_LOSS		4

/*
 * Once a peer has shown that it keeps out-of-order packets, selective repair is still used after
 * this many losses in a row in which the peer seemed to discard them.
 */
#define FULL_TRUST		2

/*
 * Packets that are very late can make a repair resend everything, as if the peer had kept nothing.
 * So with no trust left, one more failed repair still changes nothing. After the second, two losses
 * get go-back-N, and that number doubles with each further failure, up to 32.
 */
#define MAX_FAILURES		5

#define FLUSHES_TO_DOUBT	3

/* A TLP that must ask for a whole READ waits for this many TLP timeouts: 0.2 s or more. */
#define WAITS_FOR_WHOLE_READ	5

static bool shca_recovery_in_tlp(const struct shca_recovery *recovery)
{
	return recovery->state == SHCA_RECOVERY_TLP || recovery->state == SHCA_RECOVERY_TLP_SPLIT;
}

/*
 * Uses one retry. Returns false if none was left, and the QP has failed or migrated. The ACK timer
 * restarts only when packets leave again, which a full queue can delay.
 */
static bool shca_recovery_use_retry(struct shca_qp *qp)
{
	shca_timeout_stop(qp);
	if (qp->req.retries++ < qp->attr.retry_cnt)
		return true;

	if (shca_qp_is_armed(qp)) {
		shca_migrate(qp);
		return false;
	}

	shca_count(qp->port, SHCA_RETRY_EXCEEDED, 1);
	shca_requester_fail(qp, IB_WC_RETRY_EXC_ERR);
	return false;
}

static void shca_recovery_cut_cwnd(struct shca_qp *qp, enum shca_loss loss)
{
	shca_cwnd_lost(&qp->req.cwnd, loss, shca_now(&qp->timers));
}

/*
 * rdma_rxe drops a FLUSH that has the standard ICRC, and nothing tells us what the peer is. So once
 * several FLUSHes in a row have gone unanswered, alternate between the two kinds of ICRC.
 */
static void shca_recovery_suspect_flush_icrc(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;

	if (req->standard_flush_works || shca_sq_wqe(&qp->sq, qp->sq.tail)->opcode != IB_WR_FLUSH)
		return;
	if (req->lost_flushes < FLUSHES_TO_DOUBT)
		req->lost_flushes++;
	if (req->lost_flushes == FLUSHES_TO_DOUBT ||
	    (req->retries && req->retries == qp->attr.retry_cnt))
		req->rxe_flush = !req->rxe_flush;
}

static void shca_recovery_go_back_n(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;

	shca_split_take_back(qp);
	req->next = qp->sq.tail;
	req->next_psn = req->acked;
	req->reads = 0;
	req->in_go_back_n = true;
	req->paging = false;
	req->recovery.state = SHCA_RECOVERY_OPEN;
	shca_ooo_clear(&req->ooo);
	shca_timer_stop(&qp->timers, SHCA_TIMER_RESPONSE_GAP);
	shca_timeout_stop(qp);
}

void shca_recovery_start_over(struct shca_qp *qp)
{
	shca_recovery_go_back_n(qp);
	qp->req.retries = 0;
	qp->req.waiting_since = 0;
	qp->req.cwnd.timed_since = 0;
}

/* Starts a step that resends the oldest @packets in flight. */
static void shca_recovery_start_step(struct shca_qp *qp, u32 packets, enum shca_step_reach reach)
{
	struct shca_requester *req = &qp->req;

	/* A new packet that is being timed would include the repair in its RTT. */
	if (shca_recovery_is_repairing(&req->recovery))
		req->cwnd.timed_since = 0;

	req->paging = false;
	req->recovery.step = (struct shca_recovery_step){
		.from = req->acked,
		.next = req->acked,
		.until = req->acked + min(packets, req->next_psn - req->acked),
		.index = qp->sq.tail,
		.reach = reach,
	};
	shca_timer_stop(&qp->timers, SHCA_TIMER_TLP);
}

static void shca_recovery_begin_repair(struct shca_qp *qp, enum shca_recovery_state state)
{
	struct shca_recovery *recovery = &qp->req.recovery;

	/* One cut of cwnd answers all the losses among the packets that were in flight. */
	if (!shca_recovery_is_repairing(recovery)) {
		recovery->repair = (struct shca_repair){};
		shca_recovery_cut_cwnd(qp, SHCA_LOSS_SINGLE);
	}
	recovery->state = state;
	recovery->repair.resent = qp->req.acked;
	recovery->repair.end = qp->req.next_psn;
}

static void shca_recovery_weigh_loss(struct shca_qp *qp, u32 packets)
{
	struct shca_repair *repair = &qp->req.recovery.repair;

	if (!repair->cwnd_cut_twice && (packets >= HEAVY_LOSS || repair->gaps >= HEAVY_LOSS)) {
		repair->cwnd_cut_twice = true;
		shca_recovery_cut_cwnd(qp, SHCA_LOSS_HEAVY);
	}
}

static void shca_recovery_update_trust(struct shca_trust *trust, bool kept)
{
	if (kept) {
		*trust = (struct shca_trust){ .level = FULL_TRUST };
	} else if (trust->level > 0) {
		trust->level--;
	} else {
		trust->level = trust->failures ? -(1 << trust->failures) : 0;
		trust->failures = min(trust->failures + 1, MAX_FAILURES);
	}
}

/* A QP with no ACK timeout sends no TLP, and a repair can need one. Go-back-N does not. */
static bool shca_recovery_may_repair(struct shca_qp *qp, struct shca_trust *trust)
{
	if (trust->level >= 0)
		return qp->attr.timeout;

	trust->level++;
	return false;
}

static void shca_recovery_give_up_repair(struct shca_qp *qp)
{
	shca_recovery_cut_cwnd(qp, SHCA_LOSS_HEAVY);
	shca_recovery_go_back_n(qp);
}

static void shca_recovery_first_request_step(struct shca_qp *qp, enum shca_recovery_state state)
{
	if (shca_recovery_may_repair(qp, &qp->req.recovery.request_trust)) {
		shca_recovery_begin_repair(qp, state);
		shca_recovery_start_step(qp, 1, SHCA_STEP_WHOLE_READS);
	} else {
		shca_recovery_give_up_repair(qp);
	}
	shca_recovery_suspect_flush_icrc(qp);
}

/*
 * Starts the next step of repairing lost requests. Finding a gap costs a round trip, so with many
 * gaps, as with one long gap, each step resends twice as many packets as the last.
 */
static void shca_recovery_next_request_step(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_recovery *recovery = &req->recovery;
	bool same_gap = req->acked == recovery->step.until;
	u32 packets = 1;

	if (!same_gap && recovery->repair.gaps < HEAVY_LOSS)
		recovery->repair.gaps++;

	recovery->state = SHCA_RECOVERY_REQUEST;
	if (same_gap || recovery->repair.gaps == HEAVY_LOSS) {
		recovery->state = SHCA_RECOVERY_DOUBLING;
		packets = 2 * (recovery->step.until - recovery->step.from);
	}

	shca_recovery_weigh_loss(qp, packets);
	packets = min3(packets, req->cwnd.size, recovery->repair.end - req->acked);
	shca_recovery_start_step(qp, packets, SHCA_STEP_WHOLE_READS);
}

/* The resent packet has arrived and nothing after it, so the whole tail was lost. */
static void shca_recovery_repair_tail(struct shca_qp *qp)
{
	shca_recovery_first_request_step(qp, SHCA_RECOVERY_DOUBLING);
	qp->req.recovery.repair.nak_pending = true;
}

/* Moves the present step past the packets that have been acknowledged meanwhile. */
static void shca_recovery_skip_acked(struct shca_requester *req)
{
	struct shca_recovery_step *step = &req->recovery.step;

	if (shca_psn_before(step->next, req->acked))
		step->next = shca_psn_before(req->acked, step->until) ? req->acked : step->until;
}

static void shca_recovery_cancel_tlp(struct shca_qp *qp)
{
	qp->req.recovery.state = SHCA_RECOVERY_OPEN;
}

/*
 * An ACK that ends exactly at the TLP, with more in flight, does not show whether the rest was
 * lost. So only other progress ends the TLP state.
 */
static void shca_recovery_tlp_progress(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;

	shca_recovery_skip_acked(req);
	if (req->acked != req->recovery.step.until || req->acked == req->next_psn)
		shca_recovery_cancel_tlp(qp);
}

static void shca_recovery_repair_progress(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_recovery *recovery = &req->recovery;

	recovery->repair.peer_kept |= shca_psn_after(req->acked, recovery->repair.resent);
	shca_recovery_skip_acked(req);
	if (shca_psn_before(req->acked, recovery->repair.end))
		return;

	if (recovery->repair.got_seq_nak)
		shca_recovery_update_trust(&recovery->request_trust, recovery->repair.peer_kept);
	else if (recovery->state == SHCA_RECOVERY_RESPONSE)
		shca_recovery_update_trust(&recovery->response_trust, true);
	recovery->state = SHCA_RECOVERY_OPEN;

	/* A peer that has kept nothing has also discarded what was sent during the repair. */
	if (recovery->repair.got_seq_nak && !recovery->repair.peer_kept &&
	    req->acked != req->next_psn)
		shca_recovery_go_back_n(qp);
}

/*
 * A responder sends an ACK only after executing all the packets that it has. So if an ACK does not
 * end the repair, the first packet that it leaves unacknowledged is missing too.
 */
static void shca_recovery_infer_next_gap(struct shca_qp *qp)
{
	shca_recovery_next_request_step(qp);
	qp->req.recovery.repair.nak_pending = true;
}

/*
 * During a repair, a reply may be followed by responses to requests that the peer had queued. So
 * infer a further loss only if the reply ends exactly where the resent packets did.
 */
static void shca_recovery_infer_if_same_gap(struct shca_qp *qp)
{
	if (qp->req.acked == qp->req.recovery.step.until)
		shca_recovery_infer_next_gap(qp);
}

static void shca_recovery_note_nak(struct shca_repair *repair)
{
	repair->nak_pending = false;
	repair->got_seq_nak = true;
}

/* Handles a PSN sequence error NAK that arrives while no lost request is being repaired. */
static void shca_recovery_first_nak(struct shca_qp *qp)
{
	if (!shca_recovery_use_retry(qp))
		return;

	shca_recovery_first_request_step(qp, SHCA_RECOVERY_REQUEST);
	shca_recovery_note_nak(&qp->req.recovery.repair);
}

/* Handles a PSN sequence error NAK that arrives while lost requests are being repaired. */
static void shca_recovery_later_nak(struct shca_qp *qp)
{
	struct shca_recovery *recovery = &qp->req.recovery;

	if (!recovery->repair.nak_pending || recovery->step.from != qp->req.acked) {
		if (!shca_recovery_use_retry(qp))
			return;
		shca_recovery_next_request_step(qp);
	}
	shca_recovery_note_nak(&recovery->repair);
}

/* Returns how many packets are missing before the first out-of-order response. */
static u32 shca_recovery_gap_length(const struct shca_requester *req)
{
	const struct shca_hdr *hdr = &shca_ooo_first(&req->ooo)->burst.hdr;
	bool ack = shca_hdr_op(hdr) == SHCA_OP_ACK &&
		   (hdr->syndrome & SHCA_SYNDROME_KIND) == SHCA_ACK;

	return hdr->psn + ack - req->acked;
}

static void shca_recovery_response_step(struct shca_qp *qp)
{
	shca_recovery_weigh_loss(qp, shca_recovery_gap_length(&qp->req));
	shca_recovery_start_step(qp, shca_recovery_gap_length(&qp->req), SHCA_STEP_RANGE);
}

/* Handles an implied NAK: a later response has arrived, and an earlier reply is missing. */
static void shca_recovery_first_gap(struct shca_qp *qp)
{
	shca_count(qp->port, SHCA_IMPLIED_NAK, 1);
	if (!shca_recovery_use_retry(qp))
		return;

	if (qp->req.ooo.packets && !shca_splits_are_ignored(qp) &&
	    shca_recovery_may_repair(qp, &qp->req.recovery.response_trust)) {
		shca_recovery_begin_repair(qp, SHCA_RECOVERY_RESPONSE);
		shca_recovery_response_step(qp);
	} else {
		shca_recovery_give_up_repair(qp);
	}
}

static void shca_recovery_later_gap(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_recovery *recovery = &req->recovery;

	/* The present step has asked for this gap, and nothing shows that it was lost again. */
	if (shca_psn_before(req->acked, recovery->step.until) &&
	    (!req->ooo.packets ||
	     shca_recovery_gap_length(req) >= recovery->step.until - req->acked))
		return;

	shca_count(qp->port, SHCA_IMPLIED_NAK, 1);
	if (!shca_recovery_use_retry(qp))
		return;
	if (!req->ooo.packets) {
		shca_recovery_give_up_repair(qp);
		return;
	}

	if (recovery->repair.gaps < HEAVY_LOSS)
		recovery->repair.gaps++;
	shca_recovery_response_step(qp);
}

/* If the peer is only slow, such a TLP costs a whole READ's responses. */
static bool shca_recovery_tlp_is_too_dear(const struct shca_qp *qp)
{
	const struct shca_send_wqe *wqe = shca_sq_wqe(&qp->sq, qp->sq.tail);
	const struct shca_cwnd *cwnd = &qp->req.cwnd;

	return wqe->opcode == IB_WR_RDMA_READ && wqe->packets > 1 &&
	       !shca_splits_are_answered(qp) && !cwnd->lossy &&
	       cwnd->tlp_backoff <= WAITS_FOR_WHOLE_READ;
}

/*
 * A TLP resends the oldest packet, which draws an ACK that was lost or fills a gap whose NAK was
 * lost. It also resends the newest, which draws a NAK for any gap before it. Neither does harm if
 * the peer was only slow.
 */
static void shca_recovery_send_tlp(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	bool newest_too = req->recovery.request_trust.level >= 0 && req->next_psn - req->acked > 1;

	shca_cwnd_back_off_tlp(&req->cwnd);
	if (shca_recovery_tlp_is_too_dear(qp)) {
		shca_timeout_start(qp, shca_now(&qp->timers));
		return;
	}

	if (!shca_recovery_in_tlp(&req->recovery))
		req->recovery.state = SHCA_RECOVERY_TLP;
	shca_recovery_start_step(qp, 1, newest_too ? SHCA_STEP_AND_NEWEST : SHCA_STEP_RANGE);
	shca_recovery_suspect_flush_icrc(qp);
}

static void shca_recovery_tlp_silence(struct shca_qp *qp)
{
	if (qp->req.acked == qp->req.recovery.step.until)
		shca_recovery_repair_tail(qp);
	else
		shca_recovery_send_tlp(qp);
}

static void shca_recovery_ask_for_gap_again(struct shca_qp *qp)
{
	shca_cwnd_back_off_tlp(&qp->req.cwnd);
	shca_recovery_start_step(qp, shca_recovery_gap_length(&qp->req), SHCA_STEP_RANGE);
}

static void shca_recovery_request_silence(struct shca_qp *qp)
{
	if (qp->req.ooo.packets) {
		shca_recovery_ask_for_gap_again(qp);
		return;
	}

	shca_cwnd_back_off_tlp(&qp->req.cwnd);
	shca_recovery_start_step(qp, 1, SHCA_STEP_WHOLE_READS);
	qp->req.recovery.state = SHCA_RECOVERY_DOUBLING;
	shca_recovery_suspect_flush_icrc(qp);
}

static void shca_recovery_response_silence(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;

	if (req->split_on_trial) {
		shca_split_went_unanswered(qp);
		shca_recovery_give_up_repair(qp);
	} else if (req->ooo.packets) {
		shca_recovery_ask_for_gap_again(qp);
	} else if (shca_psn_before(req->acked, req->recovery.step.until)) {
		shca_recovery_send_tlp(qp);
	} else {
		/* The responder has dropped the responses that it had queued after the gap. */
		shca_recovery_update_trust(&req->recovery.response_trust, false);
		shca_recovery_repair_tail(qp);
	}
}

/* Handles the expiry of the Local ACK Timeout. */
static void shca_recovery_ack_timeout(struct shca_qp *qp)
{
	shca_count(qp->port, SHCA_ACK_TIMEOUT, 1);
	if (!shca_recovery_use_retry(qp))
		return;

	/* Where the RTT is longer than the ACK timeout, a timeout is no sign of loss yet. */
	if (qp->req.retries * shca_timeout_ns(qp) < 2 * qp->req.cwnd.srtt) {
		shca_recovery_handle(qp, SHCA_ON_TLP_TIMER);
		return;
	}

	shca_recovery_cut_cwnd(qp, SHCA_LOSS_SILENCE);
	shca_recovery_go_back_n(qp);
	shca_recovery_suspect_flush_icrc(qp);
}

/*
 * The state machine. Each line is an event that matters in that state, its action, and the other
 * states that the action can lead to. "GBN" is go-back-N, which leads to OPEN.
 *
 * Two more transitions are in resend.c: a TLP that splits a READ leads to TLP_SPLIT, and a TLP
 * whose memory has been deregistered leads to OPEN. shca_recovery_start_over(), a path migration
 * and the QP's failure lead to OPEN from any state. Where the RTT is longer than the ACK timeout,
 * the ACK timer acts as the TLP timer.
 */
static void (*const actions[SHCA_RECOVERY_STATES][SHCA_RECOVERY_EVENTS])(struct shca_qp *qp) = {
	[SHCA_RECOVERY_OPEN] = {
		[SHCA_ON_SEQ_NAK] = shca_recovery_first_nak,		/* REQUEST, GBN */
		[SHCA_ON_RESPONSE_GAP] = shca_recovery_first_gap,	/* RESPONSE, GBN */
		[SHCA_ON_TLP_TIMER] = shca_recovery_send_tlp,		/* TLP */
		[SHCA_ON_ACK_TIMER] = shca_recovery_ack_timeout,	/* GBN */
	},
	[SHCA_RECOVERY_TLP] = {
		[SHCA_ON_PROGRESS] = shca_recovery_tlp_progress,	/* OPEN */
		[SHCA_ON_SEQ_NAK] = shca_recovery_first_nak,		/* REQUEST, GBN */
		[SHCA_ON_RESPONSE_GAP] = shca_recovery_first_gap,	/* RESPONSE, GBN */
		[SHCA_ON_TLP_TIMER] = shca_recovery_tlp_silence,	/* DOUBLING, GBN */
		[SHCA_ON_ACK_TIMER] = shca_recovery_ack_timeout,	/* GBN */
		[SHCA_ON_QUEUED_NOTICE] = shca_recovery_cancel_tlp,	/* OPEN */
	},
	[SHCA_RECOVERY_TLP_SPLIT] = {
		[SHCA_ON_PROGRESS] = shca_recovery_tlp_progress,	/* OPEN */
		[SHCA_ON_ACK]		= shca_recovery_repair_tail,		/* DOUBLING, GBN */
		[SHCA_ON_REPLY_END] = shca_recovery_repair_tail,	/* DOUBLING, GBN */
		[SHCA_ON_SEQ_NAK] = shca_recovery_first_nak,		/* REQUEST, GBN */
		[SHCA_ON_RESPONSE_GAP] = shca_recovery_first_gap,	/* RESPONSE, GBN */
		[SHCA_ON_TLP_TIMER] = shca_recovery_send_tlp,
		[SHCA_ON_ACK_TIMER] = shca_recovery_ack_timeout,	/* GBN */
		[SHCA_ON_QUEUED_NOTICE] = shca_recovery_cancel_tlp,	/* OPEN */
	},
	[SHCA_RECOVERY_REQUEST] = {
		[SHCA_ON_PROGRESS] = shca_recovery_repair_progress,	/* OPEN */
		[SHCA_ON_ACK]		= shca_recovery_infer_next_gap,	/* DOUBLING */
		[SHCA_ON_SEQ_NAK] = shca_recovery_later_nak,		/* DOUBLING */
		[SHCA_ON_RESPONSE_GAP] = shca_recovery_later_gap,	/* GBN */
		[SHCA_ON_TLP_TIMER] = shca_recovery_request_silence,	/* DOUBLING */
		[SHCA_ON_ACK_TIMER] = shca_recovery_ack_timeout,	/* GBN */
	},
	[SHCA_RECOVERY_DOUBLING] = {
		[SHCA_ON_PROGRESS] = shca_recovery_repair_progress,	/* OPEN */
		[SHCA_ON_ACK]		= shca_recovery_infer_next_gap,	/* REQUEST */
		[SHCA_ON_REPLY_END] = shca_recovery_infer_if_same_gap,
		[SHCA_ON_SEQ_NAK] = shca_recovery_later_nak,		/* REQUEST */
		[SHCA_ON_RESPONSE_GAP] = shca_recovery_later_gap,	/* GBN */
		[SHCA_ON_TLP_TIMER] = shca_recovery_request_silence,
		[SHCA_ON_ACK_TIMER] = shca_recovery_ack_timeout,	/* GBN */
	},
	[SHCA_RECOVERY_RESPONSE] = {
		[SHCA_ON_PROGRESS] = shca_recovery_repair_progress,	/* OPEN */
		[SHCA_ON_SEQ_NAK] = shca_recovery_first_nak,		/* REQUEST, GBN */
		[SHCA_ON_RESPONSE_GAP] = shca_recovery_later_gap,	/* GBN */
		[SHCA_ON_TLP_TIMER] = shca_recovery_response_silence,	/* TLP, DOUBLING, GBN */
		[SHCA_ON_ACK_TIMER] = shca_recovery_ack_timeout,	/* GBN */
	},
};

static bool shca_recovery_event_counts(const struct shca_qp *qp, enum shca_recovery_event event)
{
	const struct shca_requester *req = &qp->req;

	switch (event) {
	case SHCA_ON_ACK:
	case SHCA_ON_REPLY_END:
		return !req->ooo.packets && shca_qp_sends(qp) &&
		       !shca_psn_before(req->acked, req->recovery.step.until);
	case SHCA_ON_SEQ_NAK:
	case SHCA_ON_RESPONSE_GAP:
		/* With nothing in flight, go-back-N has begun and will resend the packet. */
		return req->acked != req->next_psn;
	default:
		return true;
	}
}

void shca_recovery_handle(struct shca_qp *qp, enum shca_recovery_event event)
{
	void (*action)(struct shca_qp *qp) = actions[qp->req.recovery.state][event];

	if (action && shca_recovery_event_counts(qp, event))
		action(qp);
}
