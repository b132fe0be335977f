// SPDX-License-Identifier: GPL-2.0
/* The requester's receive side: ACKs, NAKs and replies, and the completion of send WQEs. */
#include "transport/complete.h"
#include "transport/ext/ext.h"
#include "transport/payload.h"
#include "transport/req/split.h"
#include "transport/req/timeout.h"
#include "transport/state.h"

/* A peer that has taken this many messages with 0 credits does not count its receive WQEs. */
#define MESSAGES_WITHOUT_CREDIT	16

static struct shca_send_wqe *shca_req_oldest_wqe(struct shca_qp *qp)
{
	return shca_sq_wqe(&qp->sq, qp->sq.tail);
}

static void shca_req_stop_sending(struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	bool remote = shca_wr_info(wqe->opcode)->replied || wqe->opcode == IB_WR_RDMA_WRITE ||
		      wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM;
	const struct ib_sge memory = { wqe->rdma.va, wqe->length, wqe->rdma.rkey };

	if (shca_ext(qp)->absorb_send_error && shca_ext(qp)->absorb_send_error(qp, wqe))
		return;

	shca_qp_record_failure(qp, SHCA_CAUSE_SEND, wqe->status, remote ? &memory : NULL);
	shca_qp_set_state(qp, shca_qp_reliable(qp) ? IB_QPS_ERR : IB_QPS_SQE);
}

/* Completes, in order, the WQEs that are fully acknowledged or have failed. */
void shca_requester_retire(struct shca_qp *qp)
{
	while (shca_qp_sends(qp) && qp->sq.tail != qp->req.started) {
		const struct shca_send_wqe *wqe = shca_req_oldest_wqe(qp);

		/*
		 * Change the state first, since the user may query it as soon as the completion
		 * appears.
		 */
		if (wqe->status)
			shca_req_stop_sending(qp, wqe);
		else if (shca_psn_before(qp->req.acked, wqe->first_psn + wqe->packets))
			return;

		qp->req.recvs_done += shca_wr_info(wqe->opcode)->takes_recv;
		shca_complete_send(qp, wqe->status);
	}
}

void shca_requester_fail(struct shca_qp *qp, enum ib_wc_status status)
{
	shca_req_oldest_wqe(qp)->status = status;
	shca_requester_retire(qp);
}

/* Records that all PSNs before @psn are acknowledged. */
static void shca_req_advance(struct shca_qp *qp, u32 psn)
{
	struct shca_requester *req = &qp->req;
	u64 now;

	if (psn == req->acked)
		return;

	now = shca_now(&qp->timers);
	shca_timeout_answered(qp, now);
	shca_cwnd_acked(&req->cwnd, psn - req->acked, psn, now);
	req->acked = psn;
	if (shca_psn_before(req->next_psn, psn))
		req->next_psn = psn;
	req->rnr_retries = 0;
	req->tlp_sent = false;
	req->in_go_back_n = false;
	req->after_rnr_nak = false;

	/* If nothing is in flight now, the next burst starts the timers. */
	shca_timeout_stop(qp);
	if (req->next_psn != req->acked)
		shca_timeout_start(qp, now);
	shca_recovery_handle(qp, SHCA_ON_PROGRESS);
	shca_requester_retire(qp);

	/*
	 * Even if the QP's ACK timeout is infinite, the WQE that is now the oldest may need the
	 * timers, as a VERIFY does.
	 */
	if (unlikely(!qp->attr.timeout) && shca_qp_sends(qp) && req->next_psn != req->acked)
		shca_timeout_start(qp, now);
}

/*
 * A response with @psn implicitly acknowledges all earlier requests, but cannot replace a missing
 * reply. Returns false if the QP has failed, or if such a reply is missing. That becomes an implied
 * NAK once reorder.c declares the gap a loss.
 */
static bool shca_req_acknowledge(struct shca_qp *qp, u32 psn)
{
	struct shca_requester *req = &qp->req;
	u32 reach = psn;

	for (u32 i = qp->sq.tail; i != req->started; i++) {
		const struct shca_send_wqe *wqe = shca_sq_wqe(&qp->sq, i);

		if (!shca_psn_before(wqe->first_psn, psn))
			break;
		if (shca_wr_info(wqe->opcode)->replied) {
			reach = i == qp->sq.tail ? req->acked : wqe->first_psn;
			break;
		}
	}

	shca_req_advance(qp, reach);
	return reach == psn && shca_qp_sends(qp);
}

/*
 * Returns how long to wait after an RNR NAK. Each TLP draws an RNR NAK of its own, which must not
 * use up a retry. Those NAKs are spread over as much time as the TLPs were, and are ignored during
 * the wait. So the wait is at least that long.
 */
static u64 shca_req_rnr_wait_ns(const struct shca_qp *qp, u8 syndrome)
{
	const struct shca_requester *req = &qp->req;
	u64 spread = req->tlp_sent && req->waiting_since ?
		     shca_now(&qp->timers) - req->waiting_since : 0;

	return max_t(u64, shca_rnr_wait_ns(syndrome), spread);
}

/* Handles an RNR NAK: uses one of the rnr_retry retries, and resends after the RNR timer. */
static void shca_req_handle_rnr_nak(struct shca_qp *qp, u8 syndrome)
{
	struct shca_requester *req = &qp->req;
	u64 wait = shca_req_rnr_wait_ns(qp, syndrome);

	shca_count(qp->port, SHCA_RNR_NAK_RECEIVED, 1);
	qp->stats.rnr_received++;
	req->credits_matter = true;
	if (shca_ext(qp)->rnr_nak) {
		shca_ext(qp)->rnr_nak(qp, syndrome);
		return;
	}
	if (qp->attr.rnr_retry != SHCA_RNR_RETRY_FOR_EVER &&
	    req->rnr_retries++ >= qp->attr.rnr_retry) {
		shca_count(qp->port, SHCA_RNR_RETRY_EXCEEDED, 1);
		shca_requester_fail(qp, IB_WC_RNR_RETRY_EXC_ERR);
		return;
	}

	shca_recovery_start_over(qp);
	req->after_rnr_nak = true;
	req->tlp_sent = false;
	shca_timer_start(&qp->timers, SHCA_TIMER_RNR, wait);
}

static enum ib_wc_status shca_req_nak_status(u8 syndrome)
{
	switch (syndrome) {
	case SHCA_NAK_INVALID:
		return IB_WC_REM_INV_REQ_ERR;
	case SHCA_NAK_ACCESS:
		return IB_WC_REM_ACCESS_ERR;
	case SHCA_NAK_OPERATION:
		return IB_WC_REM_OP_ERR;
	case SHCA_NAK_INVALID_RD:
		return IB_WC_REM_INV_RD_REQ_ERR;
	default:
		return IB_WC_BAD_RESP_ERR;
	}
}

static void shca_req_handle_nak(struct shca_qp *qp, u8 syndrome)
{
	bool rnr = (syndrome & SHCA_SYNDROME_KIND) == SHCA_RNR_NAK;

	if (!rnr && syndrome != SHCA_NAK_SEQUENCE) {
		shca_requester_fail(qp, shca_req_nak_status(syndrome));
	} else if (qp->req.next_psn == qp->req.acked && qp->req.in_go_back_n) {
		/*
		 * Nothing has been sent since go-back-N began, so this NAK is for the loss already
		 * known.
		 */
		shca_drop(qp->port, SHCA_DROP_STALE_RESPONSE, 1);
	} else if (rnr) {
		shca_req_handle_rnr_nak(qp, syndrome);
	} else {
		shca_count(qp->port, SHCA_SEQ_NAK_RECEIVED, 1);
		shca_recovery_handle(qp, SHCA_ON_SEQ_NAK);
	}
}

static bool shca_req_reply_fits(const struct shca_qp *qp, const struct shca_send_wqe *wqe,
				const struct shca_burst *burst)
{
	u32 done = burst->hdr.psn - wqe->first_psn, mtu = qp->attr.mtu;
	u32 left = wqe->opcode == IB_WR_RDMA_READ ? wqe->length - done * mtu : 0;

	/*
	 * First and Last opcodes are not checked: they depend on how the READ was split into
	 * requests.
	 */
	return shca_wr_info(wqe->opcode)->replied && burst->packets <= wqe->packets - done &&
	       shca_wqe_has_result(wqe) == (shca_hdr_op(&burst->hdr) == SHCA_OP_ATOMIC_ACK) &&
	       (burst->hdr.syndrome & SHCA_SYNDROME_KIND) == SHCA_ACK &&
	       (burst->packets == 1 || burst->mtu == mtu) &&
	       burst->length == min(left, burst->packets * mtu);
}

/* Places the payload of a READ response, or the result in an ATOMIC Acknowledge, for @wqe. */
static enum shca_placed shca_req_place_reply(struct shca_qp *qp, const struct shca_send_wqe *wqe,
					     struct shca_burst *burst)
{
	struct shca_cursor cursor;
	bool ok;

	shca_cursor_init(&cursor, shca_send_access_ctx(qp), IB_ACCESS_LOCAL_WRITE, wqe->sge,
			 wqe->num_sge, (burst->hdr.psn - wqe->first_psn) * qp->attr.mtu);
	if (!shca_wqe_has_result(wqe))
		return shca_place(&cursor, burst, NULL);

	ok = shca_cursor_write(&cursor, &burst->hdr.original, SHCA_ATOMIC_LEN);
	shca_cursor_close(&cursor);
	return ok ? SHCA_PLACED : shca_not_placed(&cursor);
}

static void shca_req_take_reply(struct shca_qp *qp, struct shca_burst *burst)
{
	u32 psn = burst->hdr.psn, end = psn + burst->packets;
	struct shca_requester *req = &qp->req;
	enum shca_placed placed;

	if (!shca_req_reply_fits(qp, shca_req_oldest_wqe(qp), burst)) {
		shca_requester_fail(qp, IB_WC_BAD_RESP_ERR);
		return;
	}

	placed = shca_req_place_reply(qp, shca_req_oldest_wqe(qp), burst);
	if (placed == SHCA_PLACE_REFUSED) {
		shca_requester_fail(qp, IB_WC_LOC_PROT_ERR);
	} else if (placed == SHCA_PLACE_STALLED) {
		shca_count(qp->port, SHCA_PAGING_STALLS, 1);
		shca_recovery_start_over(qp);
		req->paging = true;
	}
	if (placed != SHCA_PLACED)
		return;

	if (unlikely(shca_req_oldest_wqe(qp)->opcode == IB_WR_FLUSH)) {
		req->standard_flush_works = !req->rxe_flush;
		req->lost_flushes = 0;
	}

	for (; psn != end; psn++)
		if (__test_and_clear_bit(psn % SHCA_MAX_CWND, req->read_ends) &&
		    shca_psn_before(psn, req->next_psn))
			req->reads--;
	if (unlikely(req->split_on_trial))
		shca_split_judge(qp, end, shca_hdr_flags(&burst->hdr) & SHCA_LAST);
	shca_req_advance(qp, end);
	if (shca_hdr_flags(&burst->hdr) & SHCA_LAST)
		shca_recovery_handle(qp, SHCA_ON_REPLY_END);
}

/*
 * Takes the end-to-end credits from an ACK that covers all acknowledged PSNs. Some hardware always
 * announces 0, which would allow one SEND in each round trip. Its credits are ignored until it
 * sends an RNR NAK, if the QP can survive one.
 */
static void shca_req_take_credits(struct shca_qp *qp, u8 syndrome)
{
	struct shca_requester *req = &qp->req;
	u8 code = syndrome & SHCA_SYNDROME_CODE;

	req->has_credit_limit = code != SHCA_CREDITS_UNKNOWN;
	req->recvs_limit = req->recvs_done + shca_credits(code);
	req->credits_matter |= code;
	if (!req->credits_matter && req->recvs_done >= MESSAGES_WITHOUT_CREDIT) {
		shca_note_trait(qp, SHCA_TRAIT_ZERO_CREDITS);
		req->has_credit_limit = !qp->attr.rnr_retry;
	}
}

enum shca_verdict shca_requester_receive(struct shca_qp *qp, struct shca_burst *burst)
{
	struct shca_requester *req = &qp->req;
	struct shca_hdr *hdr = &burst->hdr;
	bool reply = shca_hdr_op(hdr) != SHCA_OP_ACK;
	bool ack = !reply && (hdr->syndrome & SHCA_SYNDROME_KIND) == SHCA_ACK;
	u32 end;

	if (shca_ext(qp)->response_arrives)
		shca_ext(qp)->response_arrives(qp);

	hdr->psn = shca_psn_expand(hdr->psn, req->acked);
	end = hdr->psn + burst->packets;
	if (ack && hdr->solicited) {
		/* Only shca sends a queued notice. */
		shca_splits_work(qp);
		if (end == req->acked)
			shca_timeout_answer_is_queued(qp);
		return SHCA_DONE;
	}
	if (ack && end == req->acked) {
		shca_req_take_credits(qp, hdr->syndrome);
		return SHCA_DONE;
	}
	if (!shca_psn_after(end, req->acked) || shca_psn_after(end, req->sent_psn)) {
		shca_drop(qp->port, SHCA_DROP_STALE_RESPONSE, burst->packets);
		return SHCA_DONE;
	}
	if (shca_psn_before(hdr->psn, req->acked) && !shca_burst_skip(burst, req->acked - hdr->psn))
		return SHCA_DONE;

	if (!shca_req_acknowledge(qp, ack ? end : hdr->psn)) {
		if (shca_qp_sends(qp) && !req->in_go_back_n)
			return SHCA_OUT_OF_ORDER;
		shca_drop(qp->port, SHCA_DROP_AFTER_GAP, burst->packets);
	} else if (reply) {
		shca_req_take_reply(qp, burst);
	} else if (ack) {
		shca_req_take_credits(qp, hdr->syndrome);
		shca_recovery_handle(qp, SHCA_ON_ACK);
	} else {
		shca_req_handle_nak(qp, hdr->syndrome);
	}
	return SHCA_DONE;
}
