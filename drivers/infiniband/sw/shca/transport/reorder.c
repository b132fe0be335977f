// SPDX-License-Identifier: GPL-2.0
#include "transport/receive.h"
#include "transport/reorder.h"

/* How many bytes of queued bursts are handled in one run. */
#define CATCH_UP_BUDGET	(2 * SHCA_RUN_BUDGET)

/* A peer counts as one that never reorders once this many packets have come in order. */
#define PACKETS_IN_ORDER	1024

/* The receive side of the requester or of the responder, so that one code path serves both. */
struct half {
	enum shca_verdict (*receive)(struct shca_qp *qp, struct shca_burst *burst);
	void (*gap)(struct shca_qp *qp);
	struct shca_ooo_queue *ooo;
	const u32 *expected;
	enum shca_timer timer;
};

static void shca_reorder_response_gap(struct shca_qp *qp)
{
	shca_recovery_handle(qp, SHCA_ON_RESPONSE_GAP);
}

static struct half shca_reorder_requester(struct shca_qp *qp)
{
	return (struct half){
		shca_requester_receive, shca_reorder_response_gap, &qp->req.ooo, &qp->req.acked,
		SHCA_TIMER_RESPONSE_GAP
	};
}

static struct half shca_reorder_responder(struct shca_qp *qp)
{
	return (struct half){
		qp->service == IB_OPCODE_UD ? shca_datagram_place : shca_responder_receive,
		shca_responder_gap, &qp->resp.ooo, &qp->resp.psn, SHCA_TIMER_REQUEST_GAP
	};
}

/* Declares the present gap a loss, once for each gap. */
static void shca_reorder_declare_loss(struct shca_qp *qp, const struct half *half)
{
	if (shca_gap_is_lost(half->ooo, *half->expected))
		return;

	shca_gap_set_lost(half->ooo, *half->expected, shca_now(&qp->timers));
	shca_timer_start(&qp->timers, half->timer, SHCA_OOO_LIFE_NS);
	half->gap(qp);
}

static int shca_reorder_cost_of(const struct shca_burst *burst)
{
	bool hashes = shca_hdr_op(&burst->hdr) == SHCA_OP_EXTENDED;

	return clamp_t(u32, hashes ? burst->hdr.dma_len : burst->length, SZ_1K, CATCH_UP_BUDGET);
}

/* Handles queued bursts, up to the next gap or the budget. Returns false if none was in order. */
static bool shca_reorder_catch_up(struct shca_qp *qp, const struct half *half)
{
	int budget = CATCH_UP_BUDGET;
	struct shca_held *held;

	while ((held = shca_ooo_take(half->ooo))) {
		const struct shca_skb_payload unread = held->data;
		enum shca_verdict verdict = budget > 0 ? half->receive(qp, &held->burst) :
							 SHCA_DEFERRED;

		if (verdict == SHCA_DEFERRED) {
			held->data = unread;
			half->ooo->deferred = true;
		}
		if (verdict != SHCA_DONE) {
			shca_ooo_put_back(half->ooo, held);
			break;
		}
		budget -= shca_reorder_cost_of(&held->burst);
		shca_held_free(held);
	}
	return budget < CATCH_UP_BUDGET;
}

static bool shca_reorder_is_overdue(struct shca_qp *qp, const struct half *half, u32 later_packets)
{
	struct shca_ooo_queue *ooo = half->ooo;
	u64 now = shca_now(&qp->timers);

	if (shca_gap_is_lost(ooo, *half->expected)) {
		if (!shca_timer_running(&qp->timers, half->timer))
			shca_timer_start(&qp->timers, half->timer, SHCA_OOO_LIFE_NS);
		return false;
	}

	if (ooo->gap_psn != *half->expected || !shca_timer_running(&qp->timers, half->timer)) {
		ooo->gap_psn = *half->expected;
		ooo->later_packets = 0;
		shca_timer_start(&qp->timers, half->timer, shca_gap_wait_ns(ooo, now));
	}
	return shca_gap_count_later(ooo, later_packets, now);
}

/*
 * Handles the queued bursts that are now in order, and times the gap that remains. @later_packets
 * counts towards declaring that gap a loss. While a gap fills from its front, the rest of it may be
 * in flight, so packets that were queued earlier are not counted. They are counted once a later gap
 * is reached.
 */
static void shca_reorder_drain(struct shca_qp *qp, const struct half *half, u32 later_packets)
{
	for (;;) {
		if (!half->ooo->deferred && shca_reorder_catch_up(qp, half))
			later_packets = half->ooo->packets;
		if (!half->ooo->packets || half->ooo->deferred)
			break;
		if (!shca_reorder_is_overdue(qp, half, later_packets))
			return;
		shca_reorder_declare_loss(qp, half);
	}
	shca_timer_stop(&qp->timers, half->timer);
}

void shca_reorder_gap_expired(struct shca_qp *qp, enum shca_timer timer)
{
	const struct half half = timer == SHCA_TIMER_REQUEST_GAP ? shca_reorder_responder(qp) :
				 shca_reorder_requester(qp);

	if (half.ooo->deferred)
		return;
	if (shca_gap_is_lost(half.ooo, *half.expected))
		shca_ooo_clear(half.ooo);
	if (half.ooo->packets)
		shca_reorder_declare_loss(qp, &half);
	shca_reorder_drain(qp, &half, 0);
}

/*
 * Returns whether @burst may be queued. A PSN further ahead than any cwnd is a stray, which would
 * keep a gap open for ever.
 */
static bool shca_reorder_may_enqueue(const struct shca_qp *qp, const struct half *half,
				     const struct shca_burst *burst, enum shca_verdict verdict)
{
	/* An in-order burst that must wait is queued even with no room, if it is the first. */
	if (verdict == SHCA_DEFERRED && !half->ooo->deferred)
		return true;
	if (!shca_ooo_has_room(half->ooo))
		return false;
	if (shca_qp_reliable(qp))
		return burst->hdr.psn - *half->expected < SHCA_MAX_CWND;
	return !half->ooo->deferred || shca_ooo_may_wait_for_page(half->ooo);
}

/*
 * Returns whether @burst opens a gap in the requests that is a loss at once. Hardware goes on
 * sending at line rate until it gets the NAK, and then sends all that again. shca, whose packets
 * have checksums, has a window and resends only the gap.
 */
static bool shca_reorder_opens_sure_gap(const struct shca_qp *qp, const struct shca_ooo_queue *ooo,
					const struct shca_burst *burst)
{
	return burst->origin->no_checksum && shca_qp_reliable(qp) && ooo == &qp->resp.ooo &&
	       !ooo->packets && !ooo->reordered && qp->stats.rx_packets > PACKETS_IN_ORDER;
}

static void shca_reorder_enqueue(struct shca_qp *qp, const struct half *half,
				 struct shca_burst *burst, enum shca_verdict verdict)
{
	struct shca_ooo_queue *ooo = half->ooo;
	bool lost = verdict == SHCA_OUT_OF_ORDER && shca_reorder_opens_sure_gap(qp, ooo, burst);
	u32 packets = burst->packets;

	/* If the burst cannot be queued, the gap is a loss now. UC can then go on past the gap. */
	if (!ooo->deferred && !shca_reorder_may_enqueue(qp, half, burst, verdict)) {
		shca_reorder_declare_loss(qp, half);
		shca_reorder_drain(qp, half, 0);
		verdict = qp->state == IB_QPS_ERR ? SHCA_DONE : half->receive(qp, burst);
		if (verdict == SHCA_DONE)
			return;
	}

	if (!shca_reorder_may_enqueue(qp, half, burst, verdict) || !shca_ooo_keep(ooo, burst))
		shca_drop(qp->port, SHCA_DROP_AFTER_GAP, packets);
	else if (verdict == SHCA_OUT_OF_ORDER)
		shca_count(qp->port, SHCA_RX_EARLY, ooo->deferred ? 0 : packets);
	else if (shca_qp_reliable(qp))
		ooo->deferred = true;		/* a long VERIFY, which is hashed in later runs */
	if (lost && ooo->packets)
		shca_reorder_declare_loss(qp, half);
	shca_reorder_drain(qp, half, packets);
}

static __always_inline void shca_reorder_receive(struct shca_qp *qp, struct half half,
						 struct shca_burst *burst)
{
	struct shca_ooo_queue *ooo = half.ooo;
	enum shca_verdict verdict;

	if (unlikely(ooo->has_lost) && ooo->lost_psn != *half.expected &&
	    burst->hdr.psn == (ooo->lost_psn & SHCA_PSN_MASK) &&
	    shca_hdr_op(&burst->hdr) != SHCA_OP_ACK)
		shca_gap_was_late(ooo);

	verdict = half.receive(qp, burst);
	if (verdict != SHCA_DONE) {
		shca_reorder_enqueue(qp, &half, burst, verdict);
	} else if (ooo->packets) {
		ooo->reordered |= !ooo->has_lost && !ooo->deferred;
		shca_reorder_drain(qp, &half, 0);
	}
}

void shca_reorder_request(struct shca_qp *qp, struct shca_burst *burst)
{
	shca_reorder_receive(qp, shca_reorder_responder(qp), burst);
}

void shca_reorder_response(struct shca_qp *qp, struct shca_burst *burst)
{
	shca_reorder_receive(qp, shca_reorder_requester(qp), burst);
}

static void shca_reorder_resume_half(struct shca_qp *qp, struct half half)
{
	if (!half.ooo->deferred)
		return;

	half.ooo->deferred = false;
	shca_reorder_drain(qp, &half, half.ooo->packets);
}

void shca_reorder_resume(struct shca_qp *qp)
{
	shca_reorder_resume_half(qp, shca_reorder_requester(qp));
	shca_reorder_resume_half(qp, shca_reorder_responder(qp));
}
