// SPDX-License-Identifier: GPL-2.0
/* What of the send queue goes next, and when. */
#include "mem/fast_reg.h"
#include "transport/complete.h"
#include "transport/req/batch.h"
#include "transport/req/chunk.h"
#include "transport/req/timeout.h"

int shca_requester_reserve(struct shca_requester *req)
{
	if (!req->read_ends)
		req->read_ends = kmalloc(BITS_TO_BYTES(SHCA_MAX_WINDOW), GFP_KERNEL_ACCOUNT);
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
		bitmap_zero(req->read_ends, SHCA_MAX_WINDOW);
	shca_window_init(&req->window, qp->attr.mtu);
	shca_early_init(&req->early, &qp->transport->early_pool);
}

static bool fenced(const struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	if (!(wqe->flags & IB_SEND_FENCE))
		return false;
	/* Any earlier request may have to be sent again from the region. */
	if (wqe->opcode == IB_WR_LOCAL_INV)
		return qp->sq.tail != qp->req.next;
	return qp->req.reads;
}

/*
 * A program posts receives without telling its adapter, so more credit may never be
 * announced. Without any, messages go one at a time, and each ACK brings news.
 */
static bool lacks_credit(const struct shca_requester *req)
{
	return req->has_credit_limit && (s32)(req->recvs_limit - req->recvs_started) <= 0 &&
	       req->recvs_started != req->recvs_done;
}

static bool execute_locally(struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	if (wqe->opcode == IB_WR_REG_MR)
		return shca_mr_fast_reg(&qp->domain, wqe->reg.key, wqe->reg.rights);
	if (wqe->opcode == IB_WR_BIND_MW)
		return shca_mw_bind(&qp->domain, &wqe->bind);
	return shca_mr_invalidate(&qp->domain, wqe->inv_key, false);
}

static bool length_ok(const struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	if (shca_wqe_is_atomic(wqe) || wqe->opcode == IB_WR_ATOMIC_WRITE ||
	    shca_wr_verifies(wqe->opcode))
		return wqe->length == SHCA_ATOMIC_LEN;
	return qp->service != IB_OPCODE_UD || wqe->length <= shca_port_mtu(qp->port);
}

/* Once for each request, however often it is sent. False if it must wait. */
static bool start(struct shca_qp *qp, struct shca_send_wqe *wqe)
{
	const struct shca_wr_info *info = shca_wr_info(wqe->opcode);
	struct shca_requester *req = &qp->req;

	if (qp->state == IB_QPS_SQD || fenced(qp, wqe) || (info->takes_recv && lacks_credit(req)))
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
		if (!execute_locally(qp, wqe))
			wqe->status = IB_WC_MW_BIND_ERR;
	} else if (!length_ok(qp, wqe)) {
		wqe->status = IB_WC_LOC_LEN_ERR;
	} else {
		wqe->packets = wqe->opcode == IB_WR_FLUSH ? 1 :
			       shca_packets_for(wqe->length, qp->attr.mtu);
		req->free_psn += wqe->packets;
	}
	return true;
}

/* Waiting until a whole piece fits keeps bursts from crumbling. */
static bool window_allows(struct shca_qp *qp, u32 packets)
{
	struct shca_requester *req = &qp->req;
	u32 in_flight = req->next_psn - req->acked;

	if (in_flight && req->not_ready)
		return false;

	if (req->window.spacing && req->window.next_at > shca_now(&qp->timers))
		shca_timer_by(&qp->timers, SHCA_TIMER_PACE, req->window.next_at);
	else if (!in_flight || in_flight + packets <= req->window.size)
		return true;

	shca_window_held_back(&req->window);
	return false;
}

static u32 piece_limit(const struct shca_qp *qp, const struct shca_send_wqe *wqe)
{
	const struct shca_window *window = &qp->req.window;

	if (!shca_qp_reliable(qp))
		return U32_MAX;
	if (!shca_wqe_is_replied(wqe))
		return shca_window_piece(window);
	/* A repeat is split only if it must be, since each part then waits for the one before. */
	if (qp->req.next_psn != qp->req.sent_psn)
		return window->size;
	return max(shca_window_piece(window), window->size / shca_max_reads(qp));
}

/* An ACK costs as much as a burst does, so in mid-message a clean and quick path needs few. */
static bool wants_ack(const struct shca_qp *qp, u32 packets)
{
	const struct shca_requester *req = &qp->req;

	return req->window.lossy || req->went_back || req->window.spacing ||
	       qp->tx.path.sender.contended || shca_pacer_delays(qp) ||
	       req->unasked + packets >= req->window.size / 4;
}

static void note_sent(struct shca_qp *qp, u32 packets)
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
		shca_window_sent(&req->window, packets, req->next_psn, now);
	shca_timeout_start(qp, now);
}

static int send_piece(struct shca_qp *qp, struct shca_send_wqe *wqe)
{
	struct shca_requester *req = &qp->req;
	struct shca_piece piece = { .wqe = wqe, .psn = req->next_psn };
	bool replied = shca_wqe_is_replied(wqe);
	int cost;

	if (replied && (req->reads >= shca_max_reads(qp) || shca_piece_must_wait(qp, &piece)))
		return 0;

	shca_piece_cut(qp, &piece, piece_limit(qp, wqe));
	if (!window_allows(qp, piece.packets))
		return 0;

	piece.ack_req = wants_ack(qp, piece.packets);
	cost = shca_piece_send(qp, &piece);
	if (piece.bad_key)
		wqe->status = IB_WC_LOC_PROT_ERR;
	if (!piece.sent)
		return cost;

	req->reads += replied;
	req->unasked = piece.ack_req && piece.sent == piece.packets ? 0 : req->unasked + piece.sent;
	note_sent(qp, piece.sent);
	return cost;
}

static int send_alone(struct shca_qp *qp, struct shca_send_wqe *wqe)
{
	int cost = send_piece(qp, wqe);

	if (qp->req.next_psn == wqe->first_psn + wqe->packets)
		qp->req.next++;
	return cost;
}

static bool names_region(const struct shca_send_wqe *wqe)
{
	if (wqe->flags & IB_SEND_INLINE)
		return false;

	for (u32 i = 0; i < wqe->num_sge; i++)
		if (wqe->sge[i].lkey != SHCA_DMA_LKEY)
			return true;
	return false;
}

static bool fits_train(const struct shca_qp *qp, const struct shca_lineup *lineup,
		       const struct shca_send_wqe *wqe)
{
	u32 quantum = qp->tx.path.sender.quantum;

	/*
	 * Storage consumers register memory before each command. That takes effect at once,
	 * while the keys of those in front are checked only as they leave.
	 */
	if (wqe->opcode == IB_WR_REG_MR)
		return !lineup->names_region;
	return shca_train_takes(qp, wqe, qp->attr.mtu) &&
	       lineup->bytes + wqe->length <= min_not_zero(quantum, (u32)SHCA_BURST_BYTES);
}

/* The requests from the next on that can go together. Those are then started. */
static void line_up(struct shca_qp *qp, struct shca_lineup *lineup)
{
	struct shca_requester *req = &qp->req;
	u32 waiting = min_t(u32, shca_sq_head(&qp->sq) - req->next, U8_MAX);
	u32 room = req->window.size - min(req->next_psn - req->acked, req->window.size);

	room = min3(room, shca_window_piece(&req->window), shca_train_size(qp));
	for (u32 place = 0; place < waiting && lineup->count < room; place++) {
		struct shca_send_wqe *wqe = shca_sq_wqe(&qp->sq, req->next + place);

		if (!fits_train(qp, lineup, wqe))
			break;
		if (req->next + place == req->started && !start(qp, wqe))
			break;
		if (wqe->status)
			break;
		if (wqe->packets) {
			lineup->places[lineup->count++] = place;
			lineup->bytes += wqe->length;
			lineup->names_region |= names_region(wqe);
		}
	}
}

static int send_with_others(struct shca_qp *qp, struct shca_send_wqe *first)
{
	struct shca_lineup lineup = {};

	line_up(qp, &lineup);
	if (lineup.count < 2)
		return send_alone(qp, first);
	if (!window_allows(qp, lineup.count))
		return 0;

	shca_train_send(qp, &lineup);
	if (!lineup.count)
		return 0;

	qp->req.next += lineup.places[lineup.count - 1] + 1;
	qp->req.unasked = 0;
	note_sent(qp, lineup.count);
	return max(lineup.bytes, lineup.count * SZ_1K);
}

static int step(struct shca_qp *qp)
{
	struct shca_requester *req = &qp->req;
	struct shca_send_wqe *wqe = shca_sq_wqe(&qp->sq, req->next);

	if (shca_recovery_is_due(&req->recovery))
		return shca_recovery_resend(qp);
	if (shca_recovery_is_repairing(&req->recovery) ||
	    (req->next == req->started && !start(qp, wqe)))
		return 0;

	/* Nothing passes a request that has failed. It completes once those before it have. */
	if (wqe->status)
		return 0;

	if (wqe->packets == 1 && req->next + 1 != shca_sq_head(&qp->sq))
		return send_with_others(qp, wqe);
	if (wqe->packets)
		return send_alone(qp, wqe);

	req->next++;
	return SZ_1K;
}

bool shca_requester_run(struct shca_qp *qp)
{
	int budget = SHCA_TURN_BUDGET, cost;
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

		cost = step(qp);
		budget -= cost;
		shca_requester_retire(qp);

		/* What is posted meanwhile waits for the next turn, and so gathers into trains. */
		if (shca_sq_head(&qp->sq) != posted && (s32)(qp->req.next - posted) >= 0)
			budget = 0;
	} while (cost);
	return false;
}
