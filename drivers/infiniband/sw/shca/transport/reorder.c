// SPDX-License-Identifier: GPL-2.0
#include "transport/receive.h"
#include "transport/reorder.h"

/* How much of what was kept is carried out in one turn. */
#define CATCH_UP_BUDGET	(2 * SHCA_TURN_BUDGET)

/* The requester or the responder. */
struct half {
	enum shca_verdict (*receive)(struct shca_qp *qp, struct shca_burst *burst);
	void (*gap)(struct shca_qp *qp);
	struct shca_early *early;
	const u32 *expected;
	enum shca_timer timer;
};

static void response_gap(struct shca_qp *qp)
{
	shca_recovery_handle(qp, SHCA_ON_RESPONSE_GAP);
}

static struct half requester(struct shca_qp *qp)
{
	return (struct half){
		shca_requester_receive, response_gap, &qp->req.early, &qp->req.acked,
		SHCA_TIMER_RESPONSE_GAP
	};
}

static struct half responder(struct shca_qp *qp)
{
	return (struct half){
		qp->service == IB_OPCODE_UD ? shca_datagram_place : shca_responder_receive,
		shca_responder_gap, &qp->resp.early, &qp->resp.psn, SHCA_TIMER_REQUEST_GAP
	};
}

/* Once for each gap. */
static void give_up(struct shca_qp *qp, const struct half *half)
{
	if (shca_gap_is_lost(half->early, *half->expected))
		return;

	shca_gap_set_lost(half->early, *half->expected, shca_now(&qp->timers));
	shca_timer_start(&qp->timers, half->timer, SHCA_EARLY_LIFE_NS);
	half->gap(qp);
}

static int cost_of(const struct shca_burst *burst)
{
	bool hashes = shca_hdr_op(&burst->hdr) == SHCA_OP_EXTENDED;

	return clamp_t(u32, hashes ? burst->hdr.dma_len : burst->length, SZ_1K, CATCH_UP_BUDGET);
}

/* Go on with the bursts that were kept, up to the next gap or for a turn. False if none was due. */
static bool catch_up(struct shca_qp *qp, const struct half *half)
{
	int budget = CATCH_UP_BUDGET;
	struct shca_held *held;

	while ((held = shca_early_take(half->early))) {
		const struct shca_skb_payload unread = held->data;
		enum shca_verdict verdict = budget > 0 ? half->receive(qp, &held->burst) :
							 SHCA_DEFERRED;

		if (verdict == SHCA_DEFERRED) {
			held->data = unread;
			half->early->deferred = true;
		}
		if (verdict != SHCA_DONE) {
			shca_early_put_back(half->early, held);
			break;
		}
		budget -= cost_of(&held->burst);
		shca_held_free(held);
	}
	return budget < CATCH_UP_BUDGET;
}

static bool is_overdue(struct shca_qp *qp, const struct half *half, u32 witnesses)
{
	struct shca_early *early = half->early;
	u64 now = shca_now(&qp->timers);

	if (shca_gap_is_lost(early, *half->expected)) {
		if (!shca_timer_running(&qp->timers, half->timer))
			shca_timer_start(&qp->timers, half->timer, SHCA_EARLY_LIFE_NS);
		return false;
	}

	if (early->gap_psn != *half->expected || !shca_timer_running(&qp->timers, half->timer)) {
		early->gap_psn = *half->expected;
		early->witnesses = 0;
		shca_timer_start(&qp->timers, half->timer, shca_gap_wait_ns(early, now));
	}
	return shca_gap_witness(early, witnesses, now);
}

/*
 * While a gap fills from its front, what was kept says nothing about the rest of it, which
 * may be on its way. It does count against the gaps that come after.
 */
static void settle(struct shca_qp *qp, const struct half *half, u32 witnesses)
{
	for (;;) {
		if (!half->early->deferred && catch_up(qp, half))
			witnesses = half->early->packets;
		if (!half->early->packets || half->early->deferred)
			break;
		if (!is_overdue(qp, half, witnesses))
			return;
		give_up(qp, half);
	}
	shca_timer_stop(&qp->timers, half->timer);
}

void shca_order_gap_expired(struct shca_qp *qp, enum shca_timer timer)
{
	const struct half half = timer == SHCA_TIMER_REQUEST_GAP ? responder(qp) : requester(qp);

	if (half.early->deferred)
		return;
	if (shca_gap_is_lost(half.early, *half.expected))
		shca_early_clear(half.early);
	if (half.early->packets)
		give_up(qp, &half);
	settle(qp, &half, 0);
}

/* What lies further ahead than any window is a stray, and would keep a gap open for good. */
static bool may_keep(const struct shca_qp *qp, const struct half *half,
		     const struct shca_burst *burst, enum shca_verdict verdict)
{
	/* The burst that is due has a place in any case. */
	if (verdict == SHCA_DEFERRED && !half->early->deferred)
		return true;
	if (!shca_early_has_room(half->early))
		return false;
	if (shca_qp_reliable(qp))
		return burst->hdr.psn - *half->expected < SHCA_MAX_WINDOW;
	return !half->early->deferred || shca_may_wait_for_page(half->early);
}

static void keep(struct shca_qp *qp, const struct half *half, struct shca_burst *burst,
		 enum shca_verdict verdict)
{
	struct shca_early *early = half->early;
	u32 packets = burst->packets;

	/* UC goes on past a gap that it has given up on. */
	if (!early->deferred && !may_keep(qp, half, burst, verdict)) {
		give_up(qp, half);
		settle(qp, half, 0);
		verdict = qp->state == IB_QPS_ERR ? SHCA_DONE : half->receive(qp, burst);
		if (verdict == SHCA_DONE)
			return;
	}

	if (!may_keep(qp, half, burst, verdict) || !shca_early_keep(early, burst))
		shca_drop(qp->port, SHCA_DROP_AFTER_GAP, packets);
	else if (verdict == SHCA_EARLY)
		shca_count(qp->port, SHCA_RX_EARLY, early->deferred ? 0 : packets);
	else if (shca_qp_reliable(qp))
		early->deferred = true;		/* a long VERIFY, which must not run here */
	settle(qp, half, packets);
}

static __always_inline void receive(struct shca_qp *qp, struct half half, struct shca_burst *burst)
{
	struct shca_early *early = half.early;
	enum shca_verdict verdict;

	if (unlikely(early->has_lost) && early->lost_psn != *half.expected &&
	    burst->hdr.psn == (early->lost_psn & SHCA_PSN_MASK) &&
	    shca_hdr_op(&burst->hdr) != SHCA_OP_ACK)
		shca_gap_was_late(early);

	verdict = half.receive(qp, burst);
	if (verdict != SHCA_DONE)
		keep(qp, &half, burst, verdict);
	else if (early->packets)
		settle(qp, &half, 0);
}

void shca_order_request(struct shca_qp *qp, struct shca_burst *burst)
{
	receive(qp, responder(qp), burst);
}

void shca_order_response(struct shca_qp *qp, struct shca_burst *burst)
{
	receive(qp, requester(qp), burst);
}

static void resume(struct shca_qp *qp, struct half half)
{
	if (!half.early->deferred)
		return;

	half.early->deferred = false;
	settle(qp, &half, half.early->packets);
}

void shca_order_resume(struct shca_qp *qp)
{
	resume(qp, requester(qp));
	resume(qp, responder(qp));
}
