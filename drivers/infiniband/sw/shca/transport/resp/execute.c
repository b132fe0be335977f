// SPDX-License-Identifier: GPL-2.0
/* What each kind of request does at the responder. */
#include "transport/complete.h"
#include "transport/ext/ext.h"
#include "transport/payload.h"
#include "transport/resp/execute.h"

static int shca_execute_rnr(struct shca_qp *qp)
{
	/* A broken SRQ has just taken the QP to Error, so no RNR NAK is due. */
	if (qp->state == IB_QPS_ERR)
		return SHCA_EXEC_IGNORED;

	shca_count(qp->port, SHCA_OUT_OF_BUFFER, 1);
	return SHCA_RNR_NAK | qp->attr.min_rnr_timer;
}

/* Gives the receive WQE an error status, and returns @syndrome. The WQE completes in the flush. */
static int shca_execute_fail_recv(struct shca_qp *qp, enum ib_wc_status status, u8 syndrome)
{
	qp->recv_wqe->status = status;
	return syndrome;
}

int shca_execute_result(struct shca_qp *qp, enum shca_placed placed)
{
	struct shca_responder *resp = &qp->resp;

	switch (placed) {
	case SHCA_PLACED:
		resp->paging_wait = 0;
		return SHCA_EXEC_DONE;
	case SHCA_PLACE_STALLED:
		shca_count(qp->port, SHCA_PAGING_STALLS, 1);
		if (!shca_qp_reliable(qp))
			return SHCA_EXEC_LATER;

		/*
		 * On RD an RNR NAK ends the message, and would waste its receive WQE. Send a queued
		 * notice instead.
		 */
		if (shca_ext(qp)->is_eec && qp->has_recv_wqe &&
		    shca_reply_send_queued_notice(qp, resp->psn))
			return SHCA_EXEC_IGNORED;

		resp->paging_wait = clamp(resp->paging_wait + 2, SHCA_FIRST_PAGING_WAIT,
					  SHCA_LAST_PAGING_WAIT);
		return SHCA_RNR_NAK | resp->paging_wait;
	case SHCA_PLACE_REFUSED:
		return SHCA_NAK_ACCESS;
	default:
		return SHCA_EXEC_IGNORED;
	}
}

static int shca_execute_send(struct shca_qp *qp, struct shca_burst *burst)
{
	const struct shca_recv_wqe *wqe = qp->recv_wqe;
	struct shca_cursor cursor;
	enum shca_placed placed;

	if (!shca_take_recv_for(qp, &burst->hdr))
		return shca_execute_rnr(qp);
	if (wqe->status)
		return SHCA_NAK_OPERATION;
	if (burst->length > wqe->length - qp->resp.offset)
		return shca_execute_fail_recv(qp, IB_WC_LOC_LEN_ERR, SHCA_NAK_INVALID);

	shca_cursor_init_recv(&cursor, &qp->access_ctx, wqe->sge, wqe->num_sge,
			      qp->resp.offset - qp->resp.partial.len);
	placed = shca_place(&cursor, burst, &qp->resp.partial);
	if (placed == SHCA_PLACE_REFUSED)
		return shca_execute_fail_recv(qp, IB_WC_LOC_PROT_ERR, SHCA_NAK_OPERATION);

	if (placed == SHCA_PLACED && (shca_hdr_flags(&burst->hdr) & SHCA_HAS_INV) &&
	    !shca_mr_invalidate(&qp->access_ctx, burst->hdr.inv_key, true))
		return shca_execute_fail_recv(qp, IB_WC_LOC_ACCESS_ERR, SHCA_NAK_ACCESS);
	return shca_execute_result(qp, placed);
}

static int shca_execute_write(struct shca_qp *qp, struct shca_burst *burst)
{
	unsigned int flags = shca_hdr_flags(&burst->hdr);
	struct shca_responder *resp = &qp->resp;
	struct shca_cursor cursor;
	enum shca_placed placed;
	u32 left;

	if (flags & SHCA_FIRST)
		resp->target = shca_reth_sge(&burst->hdr);

	left = resp->target.length - resp->offset;
	if (!shca_qp_allows(qp, IB_ACCESS_REMOTE_WRITE) || resp->target.length > SHCA_MAX_MESSAGE ||
	    (flags & SHCA_LAST ? burst->length != left : burst->length >= left))
		return SHCA_NAK_INVALID;
	if ((flags & SHCA_HAS_IMM) && !shca_take_recv_for(qp, &burst->hdr))
		return shca_execute_rnr(qp);
	if ((flags & SHCA_HAS_IMM) && qp->fault_injected && qp->recv_wqe->status)
		return SHCA_NAK_OPERATION;

	/*
	 * The cursor checks the whole range of the RETH, so a WRITE that does not fit changes
	 * nothing.
	 */
	shca_cursor_init(&cursor, &qp->access_ctx, IB_ACCESS_REMOTE_WRITE, &resp->target, 1,
			 resp->offset - resp->partial.len);
	placed = shca_place(&cursor, burst, &resp->partial);
	if (placed == SHCA_PLACE_REFUSED && (flags & SHCA_HAS_IMM) && shca_qp_reliable(qp))
		return shca_execute_fail_recv(qp, IB_WC_LOC_ACCESS_ERR, SHCA_NAK_ACCESS);
	return shca_execute_result(qp, placed);
}

static int shca_execute_check_read(struct shca_qp *qp, const struct shca_hdr *hdr,
				   struct shca_reply *reply)
{
	if (!shca_qp_allows(qp, IB_ACCESS_REMOTE_READ) || hdr->dma_len > SHCA_MAX_MESSAGE)
		return SHCA_NAK_INVALID;

	reply->source = shca_reth_sge(hdr);
	reply->number = shca_hdr_target(hdr);
	reply->packets = shca_packets_for(hdr->dma_len, qp->attr.mtu);
	return SHCA_EXEC_DONE;
}

static int shca_execute_read(struct shca_qp *qp, const struct shca_hdr *hdr,
			     struct shca_reply *reply)
{
	int result = shca_execute_check_read(qp, hdr, reply);

	if (!result && !shca_access_ok(&qp->access_ctx, IB_ACCESS_REMOTE_READ, &reply->source))
		return SHCA_NAK_ACCESS;
	return result;
}

/* These are the CPU's own atomic instructions, so that local processes can use the word too. */
static u64 shca_execute_atomic_op(const struct shca_hdr *hdr, atomic64_t *word, u64 written)
{
	switch (shca_hdr_op(hdr)) {
	case SHCA_OP_COMPARE_SWAP:
		return atomic64_cmpxchg(word, hdr->compare, hdr->swap_add);
	case SHCA_OP_FETCH_ADD:
		return atomic64_fetch_add(hdr->swap_add, word);
	default:
		/*
		 * ATOMIC WRITE is fully ordered: whoever sees the new word also sees all earlier
		 * writes.
		 */
		return atomic64_xchg(word, written);
	}
}

static int shca_execute_on_word(struct shca_qp *qp, const struct shca_hdr *hdr, u32 access,
				u64 written, u64 *original)
{
	struct ib_sge sge = { .addr = hdr->va, .length = SHCA_ATOMIC_LEN, .lkey = hdr->rkey };
	int result = SHCA_NAK_INVALID;
	u32 len = SHCA_ATOMIC_LEN;
	struct shca_cursor cursor;
	atomic64_t *word;

	if (!shca_qp_allows(qp, access) || !IS_ALIGNED(hdr->va, SHCA_ATOMIC_LEN))
		return SHCA_NAK_INVALID;

	shca_cursor_init(&cursor, &qp->access_ctx, access, &sge, 1, 0);
	word = shca_cursor_next(&cursor, &len);
	if (!word) {
		result = shca_execute_result(qp, shca_not_placed(&cursor));
	} else if (len == SHCA_ATOMIC_LEN && IS_ALIGNED((uintptr_t)word, SHCA_ATOMIC_LEN)) {
		/*
		 * The length and alignment are checked again, since an aligned iova can map to
		 * unaligned or split memory.
		 */
		*original = shca_execute_atomic_op(hdr, word, written);
		result = shca_execute_result(qp, SHCA_PLACED);
	}
	shca_cursor_close(&cursor);
	return result;
}

static int shca_execute_atomic(struct shca_qp *qp, const struct shca_hdr *hdr,
			       struct shca_reply *reply)
{
	int result = shca_execute_on_word(qp, hdr, IB_ACCESS_REMOTE_ATOMIC, 0, &reply->original);

	reply->atomic = true;
	if (!result)
		shca_result_save(&qp->resp, hdr->psn, reply->original);
	return result;
}

static int shca_execute_atomic_write(struct shca_qp *qp, struct shca_burst *burst)
{
	u64 value, original;

	if (burst->length != SHCA_ATOMIC_LEN || burst->hdr.dma_len != SHCA_ATOMIC_LEN)
		return SHCA_NAK_INVALID;
	if (!burst->payload->read(burst->payload, &value, sizeof(value)))
		return SHCA_EXEC_IGNORED;
	return shca_execute_on_word(qp, &burst->hdr, IB_ACCESS_REMOTE_WRITE, value, &original);
}

/*
 * Executes a FLUSH. Earlier WRITEs are already in memory, and have been written back from the CPU
 * cache if the memory is persistent, so only the checks and a barrier remain.
 */
static int shca_execute_flush(struct shca_qp *qp, const struct shca_hdr *hdr)
{
	u32 access = (hdr->placement & IB_FLUSH_GLOBAL ? IB_ACCESS_FLUSH_GLOBAL : 0) |
		     (hdr->placement & IB_FLUSH_PERSISTENT ? IB_ACCESS_FLUSH_PERSISTENT : 0);
	struct ib_sge range = shca_reth_sge(hdr);

	if (!access || (hdr->placement & ~(IB_FLUSH_GLOBAL | IB_FLUSH_PERSISTENT)) ||
	    hdr->selectivity > IB_FLUSH_MR)
		return SHCA_NAK_INVALID;
	if (!shca_key_ok(&qp->access_ctx, access, hdr->rkey) ||
	    (hdr->selectivity == IB_FLUSH_RANGE &&
	     !shca_access_ok(&qp->access_ctx, access, &range)))
		return SHCA_NAK_ACCESS;

	/* Make earlier WRITEs visible to every CPU before the reply is sent. */
	smp_mb();
	return SHCA_EXEC_DONE;
}

static int shca_execute_replied(struct shca_qp *qp, struct shca_burst *burst)
{
	const struct shca_hdr *hdr = &burst->hdr;
	struct shca_reply reply = { .first_psn = hdr->psn, .packets = 1, .msn = qp->resp.msn + 1 };
	int result;

	/*
	 * A request beyond max_dest_rd_atomic gets an Invalid Request NAK. If it waited in the
	 * out-of-order queue, it is only dropped, since the requester may have started go-back-N
	 * meanwhile.
	 */
	if (!shca_reply_make_room(qp))
		return burst->was_queued ? SHCA_EXEC_IGNORED : SHCA_NAK_INVALID;

	if (shca_hdr_op(hdr) == SHCA_OP_READ)
		result = shca_execute_read(qp, hdr, &reply);
	else if (shca_hdr_op(hdr) == SHCA_OP_FLUSH)
		result = shca_execute_flush(qp, hdr);
	else if (shca_hdr_op(hdr) == SHCA_OP_ATOMIC_WRITE)
		result = shca_execute_atomic_write(qp, burst);
	else if (shca_hdr_op(hdr) != SHCA_OP_EXTENDED)
		result = shca_execute_atomic(qp, hdr, &reply);
	else if (IS_ENABLED(CONFIG_SHCA_EXTENSIONS))
		result = shca_execute_verify(qp, burst, &reply);
	else
		result = SHCA_NAK_INVALID;
	if (result)
		return result;

	reply.acknowledges = qp->resp.ack_end == hdr->psn;
	if (reply.acknowledges && qp->resp.syndrome == SHCA_PLAIN_ACK)
		reply.notice = SHCA_NOTICE_ACK;
	shca_reply_queue(qp, &reply);
	burst->packets = reply.packets;
	return SHCA_EXEC_DONE;
}

/*
 * Checks the opcode sequence (First, Middle, Last), and that each packet but the last has a full
 * MTU.
 */
static bool shca_execute_well_formed(const struct shca_qp *qp, const struct shca_burst *burst)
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

static int shca_execute_injected_refusal(struct shca_qp *qp, const struct shca_hdr *hdr)
{
	u8 syndrome;

	if (!shca_qp_reliable(qp) || !(shca_hdr_flags(hdr) & SHCA_FIRST))
		return SHCA_EXEC_DONE;

	syndrome = shca_inject_refusal(qp->port, qp->entry.id, hdr->opcode);
	if (syndrome == SHCA_RNR_NAK)
		return shca_execute_rnr(qp);
	if (syndrome == SHCA_NAK_SEQUENCE)
		shca_count(qp->port, SHCA_SEQ_NAK_SENT, 1);
	qp->fault_injected |= syndrome > SHCA_NAK_SEQUENCE;
	return syndrome;
}

int shca_execute(struct shca_qp *qp, struct shca_burst *burst)
{
	int refusal = shca_injecting(qp->port) ? shca_execute_injected_refusal(qp, &burst->hdr) :
		      SHCA_EXEC_DONE;

	if (shca_ext(qp)->admit_request && !refusal)
		refusal = shca_ext(qp)->admit_request(qp, burst);
	if (refusal)
		return refusal;
	if (!shca_execute_well_formed(qp, burst))
		return SHCA_NAK_INVALID;
	if (shca_hdr_flags(&burst->hdr) & SHCA_REPLIED)
		return shca_execute_replied(qp, burst);
	if (shca_hdr_op(&burst->hdr) == SHCA_OP_SEND)
		return shca_execute_send(qp, burst);
	return shca_execute_write(qp, burst);
}

static bool shca_execute_may_read_again(struct shca_qp *qp, const struct shca_burst *burst,
					struct shca_reply *reply)
{
	bool refused = shca_ext(qp)->admit_duplicate && shca_ext(qp)->admit_duplicate(qp, burst);

	if (!refused && !shca_execute_check_read(qp, &burst->hdr, reply))
		return true;

	/*
	 * On RD, ignoring the READ would make the requester's whole EE context time out. So queue a
	 * reply with a QP number that no RD QP has: its access check fails, and a NAK is sent
	 * instead.
	 */
	reply->source = shca_reth_sge(&burst->hdr);
	reply->number = SHCA_MULTICAST_QPN;
	return shca_ext(qp)->is_eec;
}

/* A duplicate READ is executed again, from the memory as it is now. No other request is. */
void shca_execute_again(struct shca_qp *qp, const struct shca_burst *burst)
{
	const struct shca_hdr *hdr = &burst->hdr;
	struct shca_responder *resp = &qp->resp;
	struct shca_reply reply = {
		.first_psn = hdr->psn,
		.packets = 1,
		.msn = resp->msn,
		.atomic = shca_hdr_wants_result(hdr),
		.repeated = true,
		.notice = hdr->solicited ? SHCA_NOTICE_QUEUED : SHCA_NOTICE_RNR,
	};

	if (reply.atomic && !shca_result_find(resp, hdr->psn, &reply.original))
		return;

	if (shca_hdr_op(hdr) == SHCA_OP_READ &&
	    (!shca_execute_may_read_again(qp, burst, &reply) ||
	     reply.packets > resp->psn - hdr->psn))
		return;
	shca_reply_repeat(qp, &reply);
}
