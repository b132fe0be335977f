// SPDX-License-Identifier: GPL-2.0
#include "transport/ext/ext.h"
#include "transport/req/timeout.h"

/*
 * A request's age is the time since it was sent. If all QPs to a peer queue a whole cwnd in one
 * FIFO, that age shows how long the next QP in the FIFO has waited. With fair queueing the age
 * overstates that wait, so it counts only up to this time.
 */
#define MAX_AGE_NS	(128 * NSEC_PER_MSEC)

/*
 * Returns the timeout code in effect. VERIFY and EE contexts time out even with a code of 0,
 * because a peer may not know VERIFY, and because many QPs wait for an EE context.
 */
static u8 shca_timeout_code(const struct shca_qp *qp)
{
	if (qp->attr.timeout)
		return qp->attr.timeout;
	if (shca_ext(qp)->is_eec || shca_wr_verifies(shca_sq_wqe(&qp->sq, qp->sq.tail)->opcode))
		return SHCA_LAST_RESORT_CODE;
	return 0;
}

u64 shca_timeout_ns(const struct shca_qp *qp)
{
	return shca_ack_timeout_ns(max_t(u8, shca_timeout_code(qp), SHCA_MIN_TIMEOUT_CODE));
}

void shca_timeout_start(struct shca_qp *qp, u64 now)
{
	struct shca_requester *req = &qp->req;
	struct shca_timers *timers = &qp->timers;

	req->waiting_since = req->waiting_since ?: now;
	if (!shca_timeout_code(qp))
		return;

	timers->precise = req->cwnd.lossy;
	if (!shca_timer_running(timers, SHCA_TIMER_TLP))
		shca_timer_by(timers, SHCA_TIMER_TLP, now + shca_cwnd_tlp_timeout_ns(&req->cwnd));
	if (!shca_timer_running(timers, SHCA_TIMER_ACK))
		shca_timer_by(timers, SHCA_TIMER_ACK, now + shca_timeout_ns(qp));
}

static u64 shca_timeout_waited(const struct shca_requester *req, u64 now)
{
	return now - (req->waiting_since ?: now);
}

/*
 * A wait during which a packet was resent may have been due to a loss, so it is not used (Karn's
 * rule).
 */
void shca_timeout_share_wait(struct shca_qp *qp, u64 now)
{
	const struct shca_requester *req = &qp->req;
	u64 age = min_t(u64, now - (req->cwnd.timed_since ?: now), MAX_AGE_NS);

	if (!req->resent)
		shca_peer_note_wait(qp->peer, max(shca_timeout_waited(req, now), age), now);
	shca_peer_heard(qp->peer, now);
}

void shca_timeout_answer_is_queued(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	u64 now = shca_now(&qp->timers);

	shca_peer_note_wait(qp->peer, shca_timeout_waited(req, now), now);
	shca_peer_heard(qp->peer, now);
	shca_timeout_end_wait(req);

	shca_recovery_handle(qp, SHCA_ON_QUEUED_NOTICE);
	shca_timeout_stop(qp);
	if (req->next_psn != req->acked)
		shca_timeout_start(qp, now);
}

/*
 * Returns the time until which the QP's present wait for a response is usual for its peer. That is
 * at most two ACK timeouts for each QP to the peer, so with few QPs one slow QP cannot delay the
 * others' timers by much.
 */
static u64 shca_timeout_usual_until(const struct shca_qp *qp, u64 now)
{
	u64 usual = shca_peer_longest_wait(qp->peer, now);

	return qp->req.waiting_since +
	       2 * min(usual, READ_ONCE(qp->peer->qps) * shca_timeout_ns(qp));
}

/* Returns how many ACK timeouts may pass with no retransmission: half of the QP's tries. */
static u32 shca_timeout_quiet_tries(const struct shca_qp *qp)
{
	return qp->attr.retry_cnt / 2 + 1;
}

static u64 shca_timeout_silent_since(const struct shca_qp *qp)
{
	return max(qp->req.waiting_since, READ_ONCE(qp->peer->heard_at));
}

bool shca_timeout_postpone_tlp(struct shca_qp *qp)
{
	u64 now = shca_now(&qp->timers), at;

	/*
	 * Send the tail-loss probe halfway to the latest time for a retry. If it is answered in
	 * time, no QP to this peer needs to retry.
	 */
	at = shca_timeout_silent_since(qp) + shca_timeout_quiet_tries(qp) * shca_timeout_ns(qp) / 2;
	at = min(at, shca_timeout_usual_until(qp, now));
	if (at <= now) {
		if (shca_peer_claim_tlp(qp->peer, now))
			return false;
		shca_cwnd_back_off_tlp(&qp->req.cwnd);
		at = now + shca_cwnd_tlp_timeout_ns(&qp->req.cwnd);
	}

	shca_timer_by(&qp->timers, SHCA_TIMER_TLP, at);
	return true;
}

/*
 * Timeouts that pass while the timer is postponed count as retries, so that a dead peer is still
 * reported in the time that the user asked for.
 */
bool shca_timeout_postpone_retry(struct shca_qp *qp)
{
	u64 now = shca_now(&qp->timers), timeout = shca_timeout_ns(qp), at, slept;
	u32 tries = shca_timeout_quiet_tries(qp);

	at = min(shca_timeout_usual_until(qp, now) + timeout,
		 shca_timeout_silent_since(qp) + tries * timeout);
	if (at <= now)
		return false;

	slept = div64_u64(at - qp->req.waiting_since, timeout);
	qp->req.retries = clamp_t(u64, slept, 1, tries) - 1;
	shca_timer_by(&qp->timers, SHCA_TIMER_ACK, at);
	return true;
}
