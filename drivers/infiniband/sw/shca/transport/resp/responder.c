// SPDX-License-Identifier: GPL-2.0
/*
 * The responder's sequence checks. RC executes each request once and in order. UC executes the
 * messages that arrive whole.
 */
#include "transport/complete.h"
#include "transport/ext/ext.h"
#include "transport/resp/execute.h"
#include "transport/state.h"

void shca_responder_start(struct shca_qp *qp, u32 psn)
{
	struct shca_responder *resp = &qp->resp;

	*resp = (struct shca_responder){
		.psn = psn,
		.ack_end = psn,
		.slots = resp->slots,
		.num_slots = resp->num_slots,
	};
	shca_ooo_init(&resp->ooo, &qp->transport->ooo_pool);
}

static void shca_resp_nak(struct shca_qp *qp, u8 syndrome)
{
	struct shca_responder *resp = &qp->resp;

	resp->syndrome = syndrome;
	resp->gave_up = true;
	resp->verifying = false;
	resp->failing = syndrome > SHCA_NAK_SEQUENCE && !shca_ext(qp)->is_eec;
	shca_ooo_clear(&resp->ooo);
	shca_timer_stop(&qp->timers, SHCA_TIMER_REQUEST_GAP);
}

/*
 * Makes a PSN sequence error NAK due, or on UC skips the gap. reorder.c calls this once a gap
 * counts as a loss, which is after at most SHCA_GAP_WAIT_NS: see shca_gap_wait_ns().
 */
void shca_responder_gap(struct shca_qp *qp)
{
	shca_count(qp->port, SHCA_SEQ_NAK_SENT, 1);
	if (shca_qp_reliable(qp))
		qp->resp.syndrome = SHCA_NAK_SEQUENCE;
	else
		qp->resp.gave_up = true;
}

static void shca_resp_end_message(struct shca_responder *resp)
{
	resp->op = SHCA_OP_UNKNOWN;
	resp->offset = 0;
	resp->partial.len = 0;
}

static void shca_resp_finish_message(struct shca_qp *qp, const struct shca_burst *burst)
{
	const struct shca_hdr *hdr = &burst->hdr;
	u32 length = qp->resp.offset;

	shca_resp_end_message(&qp->resp);
	qp->resp.msn++;

	if (shca_hdr_op(hdr) == SHCA_OP_SEND || (shca_hdr_flags(hdr) & SHCA_HAS_IMM)) {
		struct ib_wc wc = { .byte_len = length, .src_qp = qp->attr.dest_qpn };

		/*
		 * Send the ACK before the receive completes, so that the peer's SEND completes
		 * before any answer to it arrives. For a storage ULP or a batch the ACK can wait,
		 * because a run sends ACKs before requests, and the answer comes on this QP. It
		 * must wait while bursts are queued out of order, since it would suggest another
		 * gap.
		 */
		if (!qp->storage_ulp && !burst->more && !qp->resp.ooo.packets)
			shca_reply_acknowledge(qp);
		shca_complete_recv(qp, burst, &wc);
	}
}

static void shca_resp_advance(struct shca_qp *qp, const struct shca_burst *burst)
{
	unsigned int flags = shca_hdr_flags(&burst->hdr);
	struct shca_responder *resp = &qp->resp;

	resp->op = shca_hdr_op(&burst->hdr);
	resp->psn = burst->hdr.psn + burst->packets;
	resp->offset += burst->length;
	resp->gave_up = false;
	resp->verifying = false;
	if (!(flags & SHCA_REPLIED))
		resp->ack_end = resp->psn;

	/*
	 * A reply acknowledges all earlier requests, and UC sends no ACK. Otherwise an ACK is due
	 * at the end of a message, for AckReq, or in place of a pending NAK.
	 */
	if (!shca_qp_reliable(qp) || (flags & SHCA_REPLIED))
		resp->syndrome = 0;
	else if ((flags & SHCA_LAST) || burst->hdr.ack_req || resp->syndrome)
		resp->syndrome = SHCA_PLAIN_ACK;

	if (flags & SHCA_LAST)
		shca_resp_finish_message(qp, burst);
}

/*
 * Returns how long to withhold an ACK. A requester with the same timeout as ours may take up to
 * four timeouts to retry.
 */
static u64 shca_resp_withholding_ns(const struct shca_qp *qp)
{
	u8 code = min_not_zero(qp->attr.timeout, (u8)SHCA_LAST_RESORT_CODE);

	return 4 * shca_ack_timeout_ns(max_t(u8, code, SHCA_MIN_TIMEOUT_CODE));
}

/*
 * Returns whether a duplicate SEND or WRITE gets an ACK now. If a reply came after it, no ACK is
 * safe with rdma_rxe: an ACK of the reply's last PSN completes a READ whose last packet was lost,
 * and an older ACK in mid-READ fails the QP. A requester that goes back N will ask for the reply
 * again anyway. So the ACK is withheld, and the older ACK is sent only if the duplicate comes
 * again, or if the requester falls silent because its window ends before the reply.
 */
static bool shca_resp_duplicate_gets_ack(struct shca_qp *qp, u32 psn)
{
	struct shca_responder *resp = &qp->resp;
	bool insists = shca_timer_running(&qp->timers, SHCA_TIMER_WITHHELD) &&
		       !shca_psn_after(psn, resp->withheld_psn);

	if (resp->ack_end == resp->psn)
		return true;

	shca_timer_start(&qp->timers, SHCA_TIMER_WITHHELD, shca_resp_withholding_ns(qp));
	resp->withheld_psn = psn;
	return insists;
}

/*
 * Responds to the duplicate packets of @burst. Returns true if new ones follow, and @burst now
 * starts at those.
 */
static bool shca_resp_answer_duplicate(struct shca_qp *qp, struct shca_burst *burst)
{
	struct shca_responder *resp = &qp->resp;
	u32 seen = min(resp->psn - burst->hdr.psn, burst->packets);

	shca_count(qp->port, SHCA_DUPLICATE_REQUEST, seen);
	if (shca_hdr_flags(&burst->hdr) & SHCA_REPLIED) {
		shca_execute_again(qp, burst);
	} else {
		shca_reply_repeat_ack(qp);
		if (shca_resp_duplicate_gets_ack(qp, burst->hdr.psn))
			shca_responder_owe_ack(resp);
	}
	return seen < burst->packets && shca_burst_skip(burst, seen);
}

static void shca_resp_record_failure(struct shca_qp *qp, const struct shca_hdr *hdr, u8 syndrome)
{
	unsigned int flags = shca_hdr_flags(hdr);
	struct ib_sge named = {
		.addr = hdr->va,
		.length = flags & SHCA_HAS_ATOMIC ? SHCA_ATOMIC_LEN : hdr->dma_len,
		.lkey = hdr->rkey,
	};
	const struct ib_sge *memory = flags & (SHCA_HAS_RETH | SHCA_HAS_ATOMIC) ? &named :
				      qp->resp.op == SHCA_OP_WRITE ? &qp->resp.target : NULL;

	if (qp->has_recv_wqe && qp->recv_wqe->status)
		shca_qp_record_failure(qp, SHCA_CAUSE_RECEIVE, qp->recv_wqe->status, memory);
	else if (syndrome == SHCA_NAK_OPERATION && shca_hdr_op(hdr) == SHCA_OP_EXTENDED)
		shca_qp_record_failure(qp, SHCA_CAUSE_MISMATCH, 0, memory);
	else if (syndrome == SHCA_NAK_OPERATION)
		shca_qp_record_failure(qp, SHCA_CAUSE_QP_FATAL, 0, memory);
	else
		shca_qp_record_failure(qp, syndrome == SHCA_NAK_ACCESS ? SHCA_CAUSE_PEER_ACCESS :
				       SHCA_CAUSE_PEER_INVALID, 0, memory);
}

static void shca_resp_refuse(struct shca_qp *qp, const struct shca_hdr *hdr, u8 syndrome)
{
	shca_resp_nak(qp, syndrome);
	if (qp->resp.failing)
		shca_resp_record_failure(qp, hdr, syndrome);
	else if (syndrome < SHCA_NAK_SEQUENCE)
		qp->stats.rnr_sent++;

	if (shca_ext(qp)->request_refused)
		shca_ext(qp)->request_refused(qp, syndrome);
}

void shca_responder_resync(struct shca_qp *qp, u32 psn)
{
	struct shca_responder *resp = &qp->resp;

	shca_resp_nak(qp, SHCA_PLAIN_ACK);
	shca_resp_end_message(resp);
	resp->reply_tail = resp->reply_head;
	resp->refusal = 0;
	resp->gave_up = false;
	resp->psn = psn + 1;
	resp->ack_end = resp->psn;
}

static enum shca_verdict shca_resp_receive_reliable(struct shca_qp *qp, struct shca_burst *burst)
{
	int result;

	if (qp->resp.failing || shca_psn_after(burst->hdr.psn, qp->resp.psn)) {
		shca_drop(qp->port, SHCA_DROP_AFTER_GAP, burst->packets);
		return SHCA_DONE;
	}
	if (burst->hdr.psn != qp->resp.psn && !shca_resp_answer_duplicate(qp, burst))
		return SHCA_DONE;

	result = qp->resp.refusal ?: shca_execute(qp, burst);
	if (result == SHCA_EXEC_DONE)
		shca_resp_advance(qp, burst);
	else if (result > 0)
		shca_resp_refuse(qp, &burst->hdr, result);
	return result == SHCA_EXEC_LATER ? SHCA_DEFERRED : SHCA_DONE;
}

/*
 * On UC, a message that loses a packet is dropped, and its receive WQE serves the next message.
 * That may start at any PSN. An invalid request costs only its own message.
 */
static enum shca_verdict shca_resp_receive_unreliable(struct shca_qp *qp, struct shca_burst *burst)
{
	bool first = shca_hdr_flags(&burst->hdr) & SHCA_FIRST;
	struct shca_responder *resp = &qp->resp;
	int result;

	if (shca_ooo_must_queue_first(&resp->ooo, burst))
		return SHCA_DEFERRED;
	if (first || burst->hdr.psn != resp->psn)
		shca_resp_end_message(resp);

	if (!first && resp->op == SHCA_OP_UNKNOWN) {
		shca_drop(qp->port, SHCA_DROP_AFTER_GAP, burst->packets);
	} else {
		result = shca_execute(qp, burst);
		if (result == SHCA_EXEC_DONE)
			shca_resp_advance(qp, burst);
		if (result == SHCA_EXEC_DONE || result == SHCA_EXEC_IGNORED)
			return SHCA_DONE;
		if (result == SHCA_EXEC_LATER && burst->was_queued &&
		    shca_ooo_may_wait_for_page(&resp->ooo))
			return SHCA_DEFERRED;

		if (qp->has_recv_wqe && qp->recv_wqe->status)
			shca_fail_by_recv(qp);
		shca_drop(qp->port, SHCA_DROP_REFUSED, burst->packets);
	}

	shca_resp_end_message(resp);
	resp->psn = burst->hdr.psn + burst->packets;
	resp->gave_up = false;
	return SHCA_DONE;
}

enum shca_verdict shca_responder_receive(struct shca_qp *qp, struct shca_burst *burst)
{
	burst->hdr.psn = shca_psn_expand(burst->hdr.psn, qp->resp.psn);
	if (shca_ext(qp)->request_arrives && shca_ext(qp)->request_arrives(qp, &burst->hdr))
		return SHCA_DONE;
	if (shca_psn_after(burst->hdr.psn, qp->resp.psn) && !qp->resp.gave_up)
		return SHCA_OUT_OF_ORDER;

	return shca_qp_reliable(qp) ? shca_resp_receive_reliable(qp, burst) :
	       shca_resp_receive_unreliable(qp, burst);
}
