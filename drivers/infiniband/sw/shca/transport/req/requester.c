// SPDX-License-Identifier: GPL-2.0
/* The requester's transmit side, which decides what part of the send queue goes next, and when. */
#include "mem/fast_reg.h"
#include "transport/complete.h"
#include "transport/req/chunk.h"
#include "transport/req/timeout.h"
#include "transport/req/wqe_batch.h"

int shca_requester_reserve(struct shca_requester *req)
{
	if (!req->read_ends)
		req->read_ends = kmalloc(BITS_TO_BYTES(SHCA_MAX_CWND), GFP_KERNEL_ACCOUNT);
	return req->read_ends ? 0 : -ENOMEM;
}

void shca_requester_start(struct shca_qp *qp, u32 psn)
{
	struct shca_requester *req = &qp->req;

	*req = (struct shca_requester){
		.next = req->next,
		.started = req->started,
		.acked = psn,
		.next_psn = psn,
		.sent_psn = psn,
		.free_psn = psn,
		.split = psn,
		.read_ends = req->read_ends,
	};
	if (req->read_ends)
		bitmap_zero(req->read_ends, SHCA_MAX_CWND);
	shca_cwnd_init(&req->cwnd, qp->attr.mtu);
	shca_ooo_init(&req->ooo, &qp->transport->ooo_pool);
}

/* Returns whether the Fence Indicator of @wqe makes it wait for earlier WQEs. */
static bool shca_req_fenced(const struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	if (!(wqe->flags & IB_SEND_FENCE))
		return false;
	/*
	 * A fenced local invalidate waits for all earlier WQEs, which may have to be resent from
	 * the MR.
	 */
	if (wqe->opcode == IB_WR_LOCAL_INV)
		return qp->sq.tail != qp->req.next;
	return qp->req.reads;
}

/*
 * Returns whether a message must wait for end-to-end credits. User space posts receives without
 * telling its adapter, so new credits may never be announced. With no credits, one message at a
 * time is still sent, and its ACK brings the new count.
 */
static bool shca_req_lacks_credit(const struct shca_requester *req)
{
	return req->has_credit_limit && (s32)(req->recvs_limit - req->recvs_started) <= 0 &&
	       req->recvs_started != req->recvs_done;
}

static bool shca_req_execute_locally(struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	if (wqe->opcode == IB_WR_REG_MR)
		return shca_mr_fast_reg(&qp->access_ctx, wqe->reg.key, wqe->reg.access);
	if (wqe->opcode == IB_WR_BIND_MW)
		return shca_mw_bind(&qp->access_ctx, &wqe->bind);
	return shca_mr_invalidate(&qp->access_ctx, wqe->inv_key, false);
}

static bool shca_req_length_ok(const struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	if (shca_wqe_is_atomic(wqe) || wqe->opcode == IB_WR_ATOMIC_WRITE ||
	    shca_wr_verifies(wqe->opcode))
		return wqe->length == SHCA_ATOMIC_LEN;
	return qp->service != IB_OPCODE_UD || wqe->length <= shca_port_mtu(qp->port);
}

/*
 * Gives @wqe its PSNs, or executes it if it is a local operation. This happens once for each WQE,
 * however often it is resent. Returns false if the WQE must wait.
 */
static bool shca_req_start_wqe(struct shca_qp *qp, struct shca_send_wqe *wqe)
{
	const struct shca_wr_info *info = shca_wr_info(wqe->opcode);
	struct shca_requester *req = &qp->req;

	if (qp->state == IB_QPS_SQD || shca_req_fenced(qp, wqe) ||
	    (info->takes_recv && shca_req_lacks_credit(req)))
		return false;

	wqe->first_psn = req->free_psn;
	wqe->packets = 0;
	req->started++;
	req->recvs_started += info->takes_recv;
	if (shca_injecting(qp->port) && !wqe->status)
		wqe->status = shca_injected_status(qp, SHCA_TX, info->local ? -1 : info->operation);
	if (wqe->status)
		return true;

	if (info->local) {
		if (!shca_req_execute_locally(qp, wqe))
			wqe->status = IB_WC_MW_BIND_ERR;
	} else if (!shca_req_length_ok(qp, wqe)) {
		wqe->status = IB_WC_LOC_LEN_ERR;
	} else {
		wqe->packets = wqe->opcode == IB_WR_FLUSH ? 1 :
			       shca_packets_for(wqe->length, qp->attr.mtu);
		req->free_psn += wqe->packets;
	}
	return true;
}

/*
 * Returns the most packets that may be unacknowledged. Those after a gap have left the path, but
 * stay unacknowledged for the round trip of the repair. So a repair may have a second cwnd of new
 * packets in flight, if their spacing keeps them to one cwnd for each round trip.
 */
static u32 shca_req_window(const struct shca_requester *req)
{
	if (req->cwnd.spacing && shca_recovery_is_repairing(&req->recovery))
		return min(2 * req->cwnd.size, req->cwnd.max);
	return req->cwnd.size;
}

/* Returns whether @packets may be sent now. Waiting until a whole chunk fits keeps bursts large. */
static bool shca_req_cwnd_allows(struct shca_qp *qp, u32 packets)
{
	struct shca_requester *req = &qp->req;
	u32 in_flight = req->next_psn - req->acked;

	if (in_flight && req->after_rnr_nak)
		return false;

	if (req->cwnd.spacing && req->cwnd.next_at > shca_now(&qp->timers))
		shca_timer_by(&qp->timers, SHCA_TIMER_PACE, req->cwnd.next_at);
	else if (!in_flight || in_flight + packets <= shca_req_window(req))
		return true;

	shca_cwnd_held_back(&req->cwnd);
	return false;
}

static u32 shca_req_chunk_limit(const struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	const struct shca_cwnd *cwnd = &qp->req.cwnd;

	if (!shca_qp_reliable(qp))
		return U32_MAX;
	if (!shca_wqe_is_replied(wqe))
		return shca_cwnd_chunk(cwnd);
	/*
	 * A resent READ is split only if it must be, since each part then waits for the one before.
	 */
	if (qp->req.next_psn != qp->req.sent_psn)
		return cwnd->size;
	return max(shca_cwnd_chunk(cwnd), cwnd->size / shca_max_reads(qp));
}

/*
 * Returns whether to set AckReq in mid-message. An ACK costs as much CPU time as a burst, so a fast
 * path with no loss asks only four times for each cwnd.
 */
static bool shca_req_wants_ack(const struct shca_qp *qp, u32 packets)
{
	const struct shca_requester *req = &qp->req;

	return req->cwnd.lossy || req->in_go_back_n || req->cwnd.spacing ||
	       qp->tx.path.sender.contended || shca_pacer_delays(qp) ||
	       req->since_ack_req + packets >= req->cwnd.size / 4;
}

static void shca_req_note_sent(struct shca_qp *qp, u32 packets)
{
	struct shca_requester *req = &qp->req;
	u32 repeated = min(packets, req->sent_psn - req->next_psn);
	u64 now;

	req->next_psn += packets;
	if (packets > repeated)
		req->sent_psn = req->next_psn;

	if (!shca_qp_reliable(qp)) {
		req->acked = req->next_psn;
		return;
	}

	now = shca_now(&qp->timers);
	req->resent |= !!repeated;
	if (repeated)
		shca_count_repeated(qp, repeated);
	else
		shca_cwnd_sent(&req->cwnd, packets, req->next_psn, now);
	shca_timeout_start(qp, now);
}

static int shca_req_send_chunk(struct shca_qp *qp, struct shca_send_wqe *wqe)
{
	struct shca_requester *req = &qp->req;
	struct shca_chunk chunk = { .wqe = wqe, .psn = req->next_psn };
	bool replied = shca_wqe_is_replied(wqe);
	int cost;

	if (replied && (req->reads >= shca_max_reads(qp) || shca_chunk_must_wait(qp, &chunk)))
		return 0;

	shca_chunk_cut(qp, &chunk, shca_req_chunk_limit(qp, wqe));
	if (!shca_req_cwnd_allows(qp, chunk.packets))
		return 0;

	chunk.ack_req = shca_req_wants_ack(qp, chunk.packets);
	cost = shca_chunk_send(qp, &chunk);
	if (chunk.bad_key)
		wqe->status = IB_WC_LOC_PROT_ERR;
	if (!chunk.sent)
		return cost;

	req->reads += replied;
	req->since_ack_req = chunk.ack_req &&
			     chunk.sent == chunk.packets ? 0 : req->since_ack_req + chunk.sent;
	shca_req_note_sent(qp, chunk.sent);
	return cost;
}

static int shca_req_send_single(struct shca_qp *qp, struct shca_send_wqe *wqe)
{
	int cost = shca_req_send_chunk(qp, wqe);

	if (qp->req.next_psn == wqe->first_psn + wqe->packets)
		qp->req.next++;
	return cost;
}

/*
 * Fills @wqes with the WQEs from req.next on that can form one batch. Gives each new WQE its PSNs,
 * or executes it if it is a local operation.
 */
static void shca_req_gather_batch(struct shca_qp *qp, struct shca_wqe_batch *wqes)
{
	struct shca_requester *req = &qp->req;
	u32 waiting = min_t(u32, shca_sq_head(&qp->sq) - req->next, U8_MAX);
	u32 room = shca_req_window(req) - min(req->next_psn - req->acked, shca_req_window(req));

	room = min3(room, shca_cwnd_chunk(&req->cwnd), shca_batch_size(qp));
	shca_wqe_batch_init(wqes, qp);
	for (u32 place = 0; place < waiting && wqes->tx.count < room; place++) {
		struct shca_send_wqe *wqe = shca_sq_wqe(&qp->sq, req->next + place);

		if (!shca_wqe_batch_fits(wqes, wqe))
			break;
		if (req->next + place == req->started && !shca_req_start_wqe(qp, wqe))
			break;
		if (wqe->status)
			break;
		if (wqe->packets)
			shca_wqe_batch_add(wqes, place);
	}
}

static int shca_req_send_batch(struct shca_qp *qp, struct shca_send_wqe *first)
{
	struct shca_wqe_batch wqes;
	int cost;

	shca_req_gather_batch(qp, &wqes);
	if (wqes.tx.count < 2)
		return shca_req_send_single(qp, first);
	if (!shca_req_cwnd_allows(qp, wqes.tx.count))
		return 0;

	cost = shca_wqe_batch_send(&wqes);
	if (!cost)
		return 0;

	qp->req.next += wqes.offsets[wqes.tx.count - 1] + 1;
	qp->req.since_ack_req = 0;
	shca_req_note_sent(qp, wqes.tx.count);
	return cost;
}

static int shca_req_send_next(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_send_wqe *wqe = shca_sq_wqe(&qp->sq, req->next);

	if (shca_recovery_is_due(&req->recovery))
		return shca_recovery_resend(qp);
	if (!shca_recovery_allows_new(&req->recovery) ||
	    (req->next == req->started && !shca_req_start_wqe(qp, wqe)))
		return 0;

	/* Nothing is sent after a failed WQE, which completes once the WQEs before it have. */
	if (wqe->status)
		return 0;

	if (wqe->packets == 1 && req->next + 1 != shca_sq_head(&qp->sq) && !req->after_rnr_nak)
		return shca_req_send_batch(qp, wqe);
	if (wqe->packets)
		return shca_req_send_single(qp, wqe);

	req->next++;
	return SZ_1K;
}

bool shca_requester_run(struct shca_qp *qp)
{
	int budget = SHCA_RUN_BUDGET, cost;
	u32 posted = shca_sq_head(&qp->sq);

	if (qp->req.paging && shca_pager_busy(&qp->pager))
		return false;
	qp->req.paging = false;

	do {
		if (!shca_qp_sends(qp) || !shca_requester_has_work(qp) ||
		    shca_timer_running(&qp->timers, SHCA_TIMER_RNR))
			return false;
		if (budget <= 0)
			return true;

		cost = shca_req_send_next(qp);
		budget -= cost;
		shca_requester_retire(qp);

		/*
		 * WQEs that were posted during this run wait for the next run, and so gather into
		 * batches.
		 */
		if (shca_sq_head(&qp->sq) != posted && (s32)(qp->req.next - posted) >= 0)
			budget = 0;
	} while (cost);
	return false;
}
