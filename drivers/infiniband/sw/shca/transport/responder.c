// SPDX-License-Identifier: GPL-2.0
/* Executes the requests of a connected QP's peer, once each and in order. */
#include "transport/complete.h"
#include "transport/payload.h"
#include "transport/state.h"

/* What executing a burst gives, if not the syndrome of a NAK. */
#define ACCEPTED	0
#define VANISHED	(-1)	/* as if it had never come */

void shca_responder_start(struct shca_qp *qp, u32 psn)
{
	struct shca_responder *resp = &qp->resp;

	*resp = (struct shca_responder){
		.psn = psn,
		.replies = resp->replies,
		.reply_slots = resp->reply_slots,
	};
	shca_early_init(&resp->early);
}

static void nak(struct shca_qp *qp, u8 syndrome)
{
	struct shca_responder *resp = &qp->resp;

	resp->syndrome = syndrome;
	resp->nak_sent = true;
	resp->failing = syndrome > SHCA_NAK_SEQUENCE;
	shca_early_clear(&resp->early);
	shca_timer_stop(&qp->timers, SHCA_TIMER_REQUEST_GAP);
}

void shca_responder_gap(struct shca_qp *qp)
{
	shca_count(qp->port, SHCA_SEQ_NAK_SENT, 1);
	nak(qp, SHCA_NAK_SEQUENCE);
}

static int not_ready(struct shca_qp *qp)
{
	shca_count(qp->port, SHCA_OUT_OF_BUFFER, 1);
	return SHCA_RNR_NAK | qp->attr.min_rnr_timer;
}

/* The receive request is to blame, or suffers. It completes when the QP is flushed. */
static int fail_recv(struct shca_qp *qp, enum ib_wc_status status, u8 syndrome)
{
	qp->recv_wqe->status = status;
	return syndrome;
}

static int execute_send(struct shca_qp *qp, struct shca_burst *burst)
{
	const struct shca_recv_wqe *wqe = qp->recv_wqe;
	const struct shca_domain *domain = &qp->domain;
	struct shca_cursor cursor;
	enum shca_placed placed;

	if (!shca_take_recv(qp))
		return not_ready(qp);
	if (wqe->status)
		return SHCA_NAK_OPERATION;
	if (burst->length > wqe->length - qp->resp.offset)
		return fail_recv(qp, IB_WC_LOC_LEN_ERR, SHCA_NAK_INVALID);

	shca_cursor_init(&cursor, domain, IB_ACCESS_LOCAL_WRITE, wqe->sge, wqe->num_sge,
			 qp->resp.offset);
	placed = shca_place(&cursor, burst);
	if (placed == SHCA_PLACE_REFUSED)
		return fail_recv(qp, IB_WC_LOC_PROT_ERR, SHCA_NAK_OPERATION);
	if (placed == SHCA_PLACE_LOST)
		return VANISHED;

	if ((shca_hdr_flags(&burst->hdr) & SHCA_HAS_INV) &&
	    !shca_mr_invalidate(domain->keys, domain->pd, burst->hdr.inv_key))
		return fail_recv(qp, IB_WC_LOC_ACCESS_ERR, SHCA_NAK_ACCESS);
	return ACCEPTED;
}

static struct ib_sge named_memory(const struct shca_hdr *hdr)
{
	return (struct ib_sge){ .addr = hdr->va, .length = hdr->dma_len, .lkey = hdr->rkey };
}

static int execute_write(struct shca_qp *qp, struct shca_burst *burst)
{
	unsigned int flags = shca_hdr_flags(&burst->hdr);
	struct shca_responder *resp = &qp->resp;
	struct shca_cursor cursor;
	enum shca_placed placed;
	u32 left;

	if (flags & SHCA_FIRST)
		resp->target = named_memory(&burst->hdr);

	left = resp->target.length - resp->offset;
	if (!(qp->attr.rights & IB_ACCESS_REMOTE_WRITE) || resp->target.length > SHCA_MAX_MESSAGE ||
	    (flags & SHCA_LAST ? burst->length != left : burst->length >= left))
		return SHCA_NAK_INVALID;
	if ((flags & SHCA_HAS_IMM) && !shca_take_recv(qp))
		return not_ready(qp);

	/* This checks the whole range, so a WRITE that does not fit changes nothing. */
	shca_cursor_init(&cursor, &qp->domain, IB_ACCESS_REMOTE_WRITE, &resp->target, 1,
			 resp->offset);
	placed = shca_place(&cursor, burst);
	if (placed == SHCA_PLACE_REFUSED)
		return flags & SHCA_HAS_IMM ? fail_recv(qp, IB_WC_LOC_ACCESS_ERR, SHCA_NAK_ACCESS) :
					      SHCA_NAK_ACCESS;
	return placed == SHCA_PLACED ? ACCEPTED : VANISHED;
}

static bool read_allowed(const struct shca_qp *qp, const struct shca_hdr *hdr)
{
	return (qp->attr.rights & IB_ACCESS_REMOTE_READ) && hdr->dma_len <= SHCA_MAX_MESSAGE;
}

static struct shca_reply reply_to(const struct shca_qp *qp, const struct shca_hdr *hdr)
{
	return (struct shca_reply){
		.source = named_memory(hdr),
		.first_psn = hdr->psn,
		.packets = shca_packets_for(hdr->dma_len, qp->attr.mtu),
		.msn = qp->resp.msn,
	};
}

static int execute_read(struct shca_qp *qp, struct shca_burst *burst)
{
	struct shca_reply reply = reply_to(qp, &burst->hdr);

	if (!read_allowed(qp, &burst->hdr))
		return SHCA_NAK_INVALID;
	if (!shca_access_ok(&qp->domain, IB_ACCESS_REMOTE_READ, &reply.source))
		return SHCA_NAK_ACCESS;

	reply.msn++;
	if (!shca_reply_queue(qp, &reply))
		return SHCA_NAK_INVALID;

	/* The request stands for all the packets of its reply. */
	burst->packets = reply.packets;
	return ACCEPTED;
}

/* A message's packets are first, middle and last, and all but the last are full. */
static bool well_formed(const struct shca_qp *qp, const struct shca_burst *burst)
{
	unsigned int place = shca_hdr_flags(&burst->hdr) & SHCA_ONLY;
	u32 full = burst->packets * qp->attr.mtu;

	if (qp->resp.op != (place & SHCA_FIRST ? SHCA_OP_UNKNOWN : shca_hdr_op(&burst->hdr)))
		return false;
	if (burst->packets > 1 && burst->mtu != qp->attr.mtu)
		return false;
	if (!(place & SHCA_LAST))
		return burst->length == full;
	return burst->length <= full && (burst->length || place == SHCA_ONLY);
}

static int execute(struct shca_qp *qp, struct shca_burst *burst)
{
	if (!well_formed(qp, burst))
		return SHCA_NAK_INVALID;

	switch (shca_hdr_op(&burst->hdr)) {
	case SHCA_OP_SEND:
		return execute_send(qp, burst);
	case SHCA_OP_WRITE:
		return execute_write(qp, burst);
	case SHCA_OP_READ:
		return execute_read(qp, burst);
	default:
		return SHCA_NAK_INVALID;
	}
}

static void finish_message(struct shca_qp *qp, const struct shca_hdr *hdr)
{
	struct shca_responder *resp = &qp->resp;
	u32 length = resp->offset;

	resp->op = SHCA_OP_UNKNOWN;
	resp->offset = 0;
	resp->msn++;

	if (shca_hdr_op(hdr) == SHCA_OP_SEND || (shca_hdr_flags(hdr) & SHCA_HAS_IMM)) {
		struct ib_wc wc = { .byte_len = length, .src_qp = qp->attr.dest_qpn };

		/* Storage drivers expect a send to complete before the answer to it does. */
		shca_reply_acknowledge(qp);
		shca_complete_recv(qp, hdr, &wc);
	}
}

static void executed(struct shca_qp *qp, const struct shca_burst *burst)
{
	bool last = shca_hdr_flags(&burst->hdr) & SHCA_LAST;
	struct shca_responder *resp = &qp->resp;

	resp->op = shca_hdr_op(&burst->hdr);
	resp->psn += burst->packets;
	resp->offset += burst->length;
	resp->nak_sent = false;

	/* A reply acknowledges all before it. Otherwise an answer that was due is now an ACK. */
	if (resp->op == SHCA_OP_READ)
		resp->syndrome = 0;
	else if (last || burst->hdr.ack_req || resp->syndrome)
		resp->syndrome = SHCA_PLAIN_ACK;

	if (last)
		finish_message(qp, &burst->hdr);
}

/* A READ is executed again, from the memory as it is now. The rest is only acknowledged. */
static void answer_duplicate(struct shca_qp *qp, const struct shca_hdr *hdr)
{
	struct shca_responder *resp = &qp->resp;
	struct shca_reply reply;

	if (shca_hdr_op(hdr) != SHCA_OP_READ) {
		resp->syndrome = resp->syndrome ?: SHCA_PLAIN_ACK;
		return;
	}

	reply = reply_to(qp, hdr);
	reply.repeated = true;
	if (!read_allowed(qp, hdr) || reply.packets > resp->psn - hdr->psn)
		return;

	if (hdr->psn != resp->repeat_psn)
		shca_transmit_lost(qp, hdr->psn);
	resp->repeat_psn = hdr->psn + reply.packets;
	shca_reply_queue(qp, &reply);
}

enum shca_verdict shca_responder_receive(struct shca_qp *qp, struct shca_burst *burst)
{
	struct shca_responder *resp = &qp->resp;
	struct shca_hdr *hdr = &burst->hdr;
	int result;

	hdr->psn = shca_psn_expand(hdr->psn, resp->psn);
	if (resp->failing || shca_psn_after(hdr->psn, resp->psn)) {
		if (!resp->nak_sent)
			return SHCA_EARLY;
		shca_drop(qp->port, SHCA_DROP_AFTER_GAP, burst->packets);
		return SHCA_DONE;
	}

	if (hdr->psn != resp->psn) {
		u32 seen = min(resp->psn - hdr->psn, burst->packets);

		shca_count(qp->port, SHCA_DUPLICATE_REQUEST, seen);
		answer_duplicate(qp, hdr);
		if (seen == burst->packets || !shca_burst_skip(burst, seen))
			return SHCA_DONE;
	}

	result = execute(qp, burst);
	if (result == ACCEPTED)
		executed(qp, burst);
	else if (result != VANISHED)
		nak(qp, result);
	return SHCA_DONE;
}
