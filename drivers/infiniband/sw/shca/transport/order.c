// SPDX-License-Identifier: GPL-2.0
#include "transport/order.h"

/* The requester or the responder. */
struct half {
	enum shca_verdict (*receive)(struct shca_qp *qp, struct shca_burst *burst);
	void (*gap)(struct shca_qp *qp);
	struct shca_early *early;
	const u32 *expected;
	enum shca_timer timer;
};

static struct half requester(struct shca_qp *qp)
{
	return (struct half){
		shca_requester_receive, shca_recovery_gap, &qp->req.early, &qp->req.acked,
		SHCA_TIMER_RESPONSE_GAP
	};
}

static struct half responder(struct shca_qp *qp)
{
	return (struct half){
		shca_responder_receive, shca_responder_gap, &qp->resp.early, &qp->resp.psn,
		SHCA_TIMER_REQUEST_GAP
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

/* Go on with the early bursts up to the next gap. False if none was due. */
static bool catch_up(struct shca_qp *qp, const struct half *half)
{
	struct shca_held *held;
	bool moved = false;

	while ((held = shca_early_take(half->early))) {
		if (half->receive(qp, &held->burst) == SHCA_EARLY) {
			shca_early_put_back(half->early, held);
			break;
		}
		shca_held_free(held);
		moved = true;
	}
	return moved;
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
		if (catch_up(qp, half))
			witnesses = half->early->packets;
		if (!half->early->packets)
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

	if (shca_gap_is_lost(half.early, *half.expected))
		shca_early_clear(half.early);
	if (half.early->packets)
		give_up(qp, &half);
	settle(qp, &half, 0);
}

/* What lies further ahead than any window is a stray, and would keep a gap open for good. */
static bool may_keep(const struct shca_qp *qp, const struct half *half,
		     const struct shca_burst *burst)
{
	return shca_early_has_room(half->early) &&
	       (!shca_qp_reliable(qp) || burst->hdr.psn - *half->expected < SHCA_MAX_WINDOW);
}

static void keep(struct shca_qp *qp, const struct half *half, struct shca_burst *burst)
{
	u32 packets = burst->packets;

	/* UC goes on past a gap that it has given up on. */
	if (!may_keep(qp, half, burst)) {
		give_up(qp, half);
		settle(qp, half, 0);
		if (qp->state == IB_QPS_ERR || half->receive(qp, burst) == SHCA_DONE)
			return;
	}

	if (may_keep(qp, half, burst) && shca_early_keep(half->early, burst))
		shca_count(qp->port, SHCA_RX_EARLY, packets);
	else
		shca_drop(qp->port, SHCA_DROP_AFTER_GAP, packets);
	settle(qp, half, packets);
}

static __always_inline void receive(struct shca_qp *qp, struct half half, struct shca_burst *burst)
{
	struct shca_early *early = half.early;

	if (unlikely(early->has_lost) && early->lost_psn != *half.expected &&
	    burst->hdr.psn == (early->lost_psn & SHCA_PSN_MASK) &&
	    shca_hdr_op(&burst->hdr) != SHCA_OP_ACK)
		shca_gap_was_late(early);

	if (half.receive(qp, burst) == SHCA_EARLY)
		keep(qp, &half, burst);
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
