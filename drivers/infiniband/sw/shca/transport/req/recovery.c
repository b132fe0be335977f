// SPDX-License-Identifier: GPL-2.0
/*
 * The protocol has no selective ACK. But a packet that is sent again arrives after all that
 * was in flight, so the answer to it names the next gap. If that starts right there, the gap
 * is a long one, or the peer has kept nothing, and each step sends twice as much as the last.
 */
#include "transport/migration.h"
#include "transport/req/chunk.h"
#include "transport/req/timeout.h"

/* From this many gaps in one window, or packets in one gap, a loss is a heavy one. */
#define HEAVY_LOSS		4

/* A peer that has shown that it keeps packets may seem not to, this many times in a row. */
#define FULL_TRUST		2

/* Then it gets another chance to show that it does. */
#define LOSSES_TO_GO_BACK	32

#define FLUSHES_TO_DOUBT	3

static struct shca_send_wqe *oldest(const struct shca_qp *qp)
{
	return shca_sq_wqe(&qp->sq, qp->sq.tail);
}

/* The time counts from when packets leave again, which a full queue can delay. */
static bool use_retry(struct shca_qp *qp)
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

static void cut_window(struct shca_qp *qp, enum shca_loss loss)
{
	shca_window_lost(&qp->req.window, loss, shca_now(&qp->timers));
}

/*
 * rdma_rxe drops a FLUSH that has the standard ICRC, and nothing tells us who the peer is. So once
 * too many in a row have gone unanswered to blame chance, try each kind in turn.
 */
static void suspect_flush_icrc(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;

	if (req->standard_flush_works)
		return;
	if (req->lost_flushes < FLUSHES_TO_DOUBT)
		req->lost_flushes++;
	if (req->lost_flushes == FLUSHES_TO_DOUBT ||
	    (req->retries && req->retries == qp->attr.retry_cnt))
		req->rxe_flush = !req->rxe_flush;
}

/* The peer may have dropped the oldest packet for its ICRC, so see to that. */
static void suspect_icrc(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;

	if (oldest(qp)->opcode == IB_WR_FLUSH)
		suspect_flush_icrc(qp);
	else if (!shca_wqe_is_replied(oldest(qp)) && req->recovery.mode != SHCA_PROBING)
		shca_transmit_lost(qp, req->acked, req->sent_psn);
}

static void go_back(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;

	req->next = qp->sq.tail;
	req->next_psn = req->acked;
	req->reads = 0;
	req->went_back = true;
	req->paging = false;
	req->recovery.mode = SHCA_FLOWING;
	shca_early_clear(&req->early);
	shca_timer_stop(&qp->timers, SHCA_TIMER_RESPONSE_GAP);
	shca_timeout_stop(qp);
}

void shca_recovery_start_over(struct shca_qp *qp)
{
	go_back(qp);
	qp->req.retries = 0;
	qp->req.waiting_since = 0;
	qp->req.window.timed_since = 0;
}

/* Makes the first @packets in flight due. */
static void plan(struct shca_qp *qp, u32 packets, bool whole)
{
	struct shca_requester *req = &qp->req;
	struct shca_recovery *recovery = &req->recovery;

	req->paging = false;
	recovery->from = req->acked;
	recovery->next = req->acked;
	recovery->until = req->acked + min(packets, req->next_psn - req->acked);
	recovery->index = qp->sq.tail;
	recovery->whole = whole;
	recovery->probe_newest = false;
	recovery->stalled = false;
	shca_timer_stop(&qp->timers, SHCA_TIMER_PROBE);
}

static void begin_repair(struct shca_qp *qp, enum shca_recovery_mode mode)
{
	struct shca_recovery *recovery = &qp->req.recovery;

	/* One cut does for all that was in flight. */
	if (!shca_recovery_is_repairing(recovery)) {
		*recovery = (struct shca_recovery){
			.trust = recovery->trust, .reply_trust = recovery->reply_trust,
		};
		cut_window(qp, SHCA_LOSS_SINGLE);
	}
	recovery->mode = mode;
	recovery->resent = qp->req.acked;
}

static void weigh_loss(struct shca_qp *qp, u32 packets)
{
	struct shca_recovery *recovery = &qp->req.recovery;

	if (!recovery->heavy && (packets >= HEAVY_LOSS || recovery->gaps >= HEAVY_LOSS)) {
		recovery->heavy = true;
		cut_window(qp, SHCA_LOSS_HEAVY);
	}
}

static void judge(s8 *trust, bool kept)
{
	if (kept)
		*trust = FULL_TRUST;
	else
		*trust = *trust > 0 ? *trust - 1 : -LOSSES_TO_GO_BACK;
}

/* With no timeout there are no probes, and only going back is sure to need none. */
static bool may_repair(struct shca_qp *qp, s8 *trust)
{
	if (*trust >= 0)
		return qp->attr.timeout;

	++*trust;
	return false;
}

static void first_step(struct shca_qp *qp)
{
	if (may_repair(qp, &qp->req.recovery.trust)) {
		begin_repair(qp, SHCA_REPAIRING_REQUESTS);
		plan(qp, 1, true);
	} else {
		cut_window(qp, SHCA_LOSS_HEAVY);
		go_back(qp);
	}
	suspect_icrc(qp);
}

/* Many gaps, at a round trip each, would take longer than sending it all again. */
static void next_step(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_recovery *recovery = &req->recovery;
	u32 packets = 1;

	if (req->acked != recovery->until && recovery->gaps < HEAVY_LOSS)
		recovery->gaps++;
	recovery->doubling = req->acked == recovery->until || recovery->gaps == HEAVY_LOSS;
	if (recovery->doubling)
		packets = 2 * (recovery->until - recovery->from);

	weigh_loss(qp, packets);
	plan(qp, min(packets, req->window.size), true);
}

/* What was sent again got through, and nothing after it. */
static void repair_tail(struct shca_qp *qp)
{
	first_step(qp);
	qp->req.recovery.doubling = true;
	qp->req.recovery.unreported = true;
}

static void end_repair(struct shca_recovery *recovery)
{
	if (recovery->naked)
		judge(&recovery->trust, recovery->kept);
	else if (recovery->mode == SHCA_REPAIRING_REPLIES)
		judge(&recovery->reply_trust, true);
	recovery->mode = SHCA_FLOWING;
}

void shca_recovery_advanced(struct shca_qp *qp, u64 now)
{
	struct shca_requester *req = &qp->req;
	struct shca_recovery *recovery = &req->recovery;

	/* With nothing in flight, the next burst starts them. */
	shca_timeout_stop(qp);
	if (req->next_psn != req->acked)
		shca_timeout_start(qp, now);
	if (likely(recovery->mode == SHCA_FLOWING))
		return;

	recovery->kept |= shca_psn_after(req->acked, recovery->resent);
	if (shca_psn_before(recovery->next, req->acked))
		recovery->next = shca_psn_before(req->acked, recovery->until) ? req->acked :
										recovery->until;

	if (recovery->mode == SHCA_PROBING) {
		if (req->acked != recovery->until || req->acked == req->next_psn)
			recovery->mode = SHCA_FLOWING;
	} else if (req->acked == req->next_psn) {
		end_repair(recovery);
	}
}

void shca_recovery_answered(struct shca_qp *qp, bool by_ack)
{
	struct shca_requester *req = &qp->req;
	struct shca_recovery *recovery = &req->recovery;

	if (likely(recovery->mode == SHCA_FLOWING) || req->early.packets || !shca_qp_sends(qp) ||
	    shca_psn_before(req->acked, recovery->until))
		return;

	/* The replies to requests that the peer had kept are on their way, but an ACK is last. */
	if (recovery->mode == SHCA_PROBING && recovery->telling) {
		repair_tail(qp);
	} else if (recovery->mode == SHCA_REPAIRING_REQUESTS &&
		   (by_ack || (recovery->doubling && req->acked == recovery->until))) {
		next_step(qp);
		recovery->unreported = true;
	}
}

void shca_recovery_nak(struct shca_qp *qp)
{
	struct shca_recovery *recovery = &qp->req.recovery;
	bool repairing = recovery->mode == SHCA_REPAIRING_REQUESTS;

	/* We have gone back, and are about to send it anyway. */
	if (qp->req.acked == qp->req.next_psn)
		return;

	if (!repairing || !recovery->unreported || recovery->from != qp->req.acked) {
		if (!use_retry(qp))
			return;
		if (repairing)
			next_step(qp);
		else
			first_step(qp);
	}
	recovery->unreported = false;
	recovery->naked = true;
}

/* How many packets are missing before the first response that came early. */
static u32 gap_length(const struct shca_requester *req)
{
	const struct shca_hdr *hdr = &shca_early_first(&req->early)->burst.hdr;
	bool ack = shca_hdr_op(hdr) == SHCA_OP_ACK &&
		   (hdr->syndrome & SHCA_SYNDROME_KIND) == SHCA_ACK;

	return hdr->psn + ack - req->acked;
}

void shca_recovery_gap(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_recovery *recovery = &req->recovery;
	bool repairing = shca_recovery_is_repairing(recovery);

	/* It has been asked for, and nothing shows that it was lost again. */
	if (req->acked == req->next_psn ||
	    (repairing && shca_psn_before(req->acked, recovery->until) &&
	     (!req->early.packets || gap_length(req) >= recovery->until - req->acked)))
		return;

	shca_count(qp->port, SHCA_IMPLIED_NAK, 1);
	if (!use_retry(qp))
		return;

	if (!req->early.packets || (!repairing && !may_repair(qp, &recovery->reply_trust))) {
		cut_window(qp, SHCA_LOSS_HEAVY);
		go_back(qp);
		return;
	}

	if (!repairing)
		begin_repair(qp, SHCA_REPAIRING_REPLIES);
	else if (recovery->gaps < HEAVY_LOSS)
		recovery->gaps++;
	weigh_loss(qp, gap_length(req));
	plan(qp, gap_length(req), false);
}

/*
 * The oldest packet draws an ACK that was lost, or fills a gap whose NAK was. The newest
 * draws a NAK for all between. Neither does harm if the peer was only slow.
 */
void shca_recovery_probe(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_recovery *recovery = &req->recovery;

	/* A responder may take a repeated READ as the end of the replies that it had queued. */
	if (recovery->mode == SHCA_REPAIRING_REPLIES && !req->early.packets &&
	    !shca_psn_before(req->acked, recovery->until)) {
		judge(&recovery->reply_trust, false);
		repair_tail(qp);
		return;
	}
	if (recovery->mode == SHCA_PROBING && req->acked == recovery->until) {
		repair_tail(qp);
		return;
	}

	shca_window_probed(&req->window);
	if (req->early.packets && shca_recovery_is_repairing(recovery)) {
		plan(qp, gap_length(req), false);
		return;
	}

	if (recovery->mode == SHCA_REPAIRING_REQUESTS) {
		plan(qp, 1, true);
		recovery->doubling = true;
	} else {
		recovery->telling &= recovery->mode == SHCA_PROBING;
		recovery->mode = SHCA_PROBING;
		plan(qp, 1, false);
		recovery->probe_newest = recovery->trust >= 0 && recovery->until != req->next_psn;
	}
	suspect_icrc(qp);
}

void shca_recovery_timeout(struct shca_qp *qp)
{
	shca_count(qp->port, SHCA_ACK_TIMEOUT, 1);
	if (!use_retry(qp))
		return;

	/* On a path that is slower than the timeout, that is no sign of a loss yet. */
	if (qp->req.retries * shca_timeout_ns(qp) < 2 * qp->req.window.round_trip) {
		shca_recovery_probe(qp);
		return;
	}

	cut_window(qp, SHCA_LOSS_SILENCE);
	go_back(qp);
	suspect_icrc(qp);
}

static int resend(struct shca_qp *qp, struct shca_piece *piece, u32 limit)
{
	struct shca_requester *req = &qp->req;
	bool probing = req->recovery.mode == SHCA_PROBING;
	int cost;

	if (piece->wqe->status)
		return 0;

	shca_piece_cut(qp, piece, limit);
	piece->ack_req = true;
	cost = shca_piece_send(qp, piece);

	/* If all has arrived, the program was right to let go of its memory. */
	if (piece->bad_key && probing) {
		req->recovery.mode = SHCA_FLOWING;
		shca_timeout_start(qp, shca_now(&qp->timers));
		return SZ_1K;
	}
	if (piece->bad_key)
		piece->wqe->status = IB_WC_LOC_PROT_ERR;
	if (!piece->sent)
		return cost;

	req->reads += piece->new_end;
	req->recovery.telling |= piece->new_end;
	req->resent = true;
	shca_count_repeated(qp, piece->sent);
	if (probing) {
		shca_count(qp->port, SHCA_LOSS_PROBES, 1);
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
		req->recovery.probe_newest = false;
		return SZ_1K;
	}

	cost = resend(qp, &piece, 1);
	req->recovery.probe_newest = !piece.sent;
	return cost;
}

static struct shca_send_wqe *find_next(struct shca_qp *qp)
{
	struct shca_recovery *recovery = &qp->req.recovery;

	if ((s32)(recovery->index - qp->sq.tail) < 0)
		recovery->index = qp->sq.tail;

	for (;; recovery->index++) {
		struct shca_send_wqe *wqe = shca_sq_wqe(&qp->sq, recovery->index);

		if (shca_psn_before(recovery->next, wqe->first_psn + wqe->packets))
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
	struct shca_recovery *recovery = &req->recovery;
	struct shca_piece piece = { .psn = recovery->next };
	u32 limit = recovery->until - recovery->next;
	int cost;

	if (!limit)
		return resend_newest(qp);

	piece.wqe = find_next(qp);
	recovery->stalled = shca_wqe_is_replied(piece.wqe) && must_wait(qp, &piece);
	if (recovery->stalled) {
		shca_timeout_start(qp, shca_now(&qp->timers));
		return 0;
	}
	if (shca_wqe_is_replied(piece.wqe) && recovery->whole)
		limit = req->next_psn - recovery->next;

	cost = resend(qp, &piece, limit);
	recovery->next += piece.sent;
	if (shca_psn_after(recovery->next, recovery->until))
		recovery->until = recovery->next;
	if (shca_psn_after(recovery->next, recovery->resent))
		recovery->resent = recovery->next;
	return cost;
}
