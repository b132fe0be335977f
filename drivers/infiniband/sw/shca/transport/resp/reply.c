// SPDX-License-Identifier: GPL-2.0
/*
 * The responder's transmit side: first the replies, and then one ACK or NAK for all other requests.
 */
#include "transport/batch.h"
#include "transport/ext/ext.h"
#include "transport/payload.h"
#include "transport/state.h"

static struct shca_reply *shca_reply_at(const struct shca_responder *resp, u32 index)
{
	return &resp->slots[index & (resp->num_slots - 1)].reply;
}

static struct shca_result *shca_result_at(const struct shca_responder *resp, u32 index)
{
	return &resp->slots[index & (resp->num_slots - 1)].result;
}

int shca_replies_reserve(struct shca_responder *resp, u32 count)
{
	struct shca_slot *slots;

	if (count <= resp->num_slots)
		return 0;

	/* Keep at least two slots, since a repeated reply may have to go in front of another. */
	count = roundup_pow_of_two(max(count, 2U));
	slots = kcalloc(count, sizeof(*slots), GFP_KERNEL_ACCOUNT);
	if (!slots)
		return -ENOMEM;

	/* Both sizes are powers of two, so each free-running index still finds its old entry. */
	for (u32 i = 0; resp->num_slots && i < count; i++)
		slots[i] = resp->slots[i & (resp->num_slots - 1)];

	kfree(resp->slots);
	resp->slots = slots;
	resp->num_slots = count;
	return 0;
}

bool shca_replies_may_gather(const struct shca_qp *qp)
{
	return shca_replies_pending(&qp->resp) <
	       clamp_t(u32, qp->attr.max_dest_rd_atomic, 1, SHCA_RUN_BUDGET / SZ_4K);
}

bool shca_reply_make_room(struct shca_qp *qp)
{
	struct shca_responder *resp = &qp->resp;

	if (shca_replies_pending(resp) < qp->attr.max_dest_rd_atomic)
		return true;

	/*
	 * If the oldest reply is a repeated one, a new request shows that the requester got the
	 * original after all. Otherwise the requester has exceeded max_dest_rd_atomic.
	 */
	if (!shca_replies_pending(resp) || !shca_reply_at(resp, resp->reply_tail)->repeated)
		return false;
	resp->reply_tail++;
	return true;
}

void shca_reply_queue(struct shca_qp *qp, const struct shca_reply *reply)
{
	*shca_reply_at(&qp->resp, qp->resp.reply_head++) = *reply;
}

static u32 shca_reply_end_of(const struct shca_reply *reply)
{
	return reply->first_psn + reply->packets;
}

/* Returns the queued reply that has yet to send all the PSNs of @again, or NULL. */
static struct shca_reply *shca_reply_find_unsent(const struct shca_responder *resp,
						 const struct shca_reply *again)
{
	for (u32 i = resp->reply_tail; i != resp->reply_head; i++) {
		struct shca_reply *reply = shca_reply_at(resp, i);

		if (shca_psn_before(again->first_psn, reply->first_psn + reply->sent))
			break;
		if (!shca_psn_after(shca_reply_end_of(again), shca_reply_end_of(reply)))
			return reply;
	}
	return NULL;
}

/*
 * Makes the unsent rest of @reply a message of its own. Hardware that asks again for the rest of a
 * READ expects a First packet.
 */
static void shca_reply_restart(struct shca_reply *reply, u32 mtu)
{
	reply->source.addr += reply->sent * mtu;
	reply->source.length -= reply->sent * mtu;
	reply->first_psn += reply->sent;
	reply->packets -= reply->sent;
	reply->sent = 0;
}

static bool shca_reply_fits_in_front(const struct shca_responder *resp,
				     const struct shca_reply *again)
{
	const struct shca_reply *front;

	if (!shca_replies_pending(resp) || shca_replies_pending(resp) == resp->num_slots)
		return false;

	front = shca_reply_at(resp, resp->reply_tail);
	return !front->repeated &&
	       !shca_psn_after(shca_reply_end_of(again), front->first_psn + front->sent);
}

/*
 * A requester that repairs one gap still wants the queued replies, so the repeated one goes in
 * front of them. A requester that goes back N asks for each reply again. It shows that by starting
 * where its last duplicate ended, and the queued replies from there on are dropped.
 */
void shca_reply_repeat(struct shca_qp *qp, const struct shca_reply *reply)
{
	struct shca_responder *resp = &qp->resp;
	bool goes_on = reply->first_psn == resp->repeat_psn;
	struct shca_reply *unsent = shca_reply_find_unsent(resp, reply);

	if (unsent) {
		if (unsent->sent && unsent->packets - unsent->sent == reply->packets)
			shca_reply_restart(unsent, qp->attr.mtu);
		if (unsent == shca_reply_at(resp, resp->reply_tail) &&
		    unsent->first_psn + unsent->sent == reply->first_psn)
			unsent->notice = reply->notice;
		return;
	}

	resp->repeat_psn = shca_reply_end_of(reply);
	if (!goes_on && shca_reply_fits_in_front(resp, reply)) {
		*shca_reply_at(resp, --resp->reply_tail) = *reply;
		return;
	}

	while (shca_replies_pending(resp) &&
	       shca_psn_after(shca_reply_end_of(shca_reply_at(resp, resp->reply_head - 1)),
			      reply->first_psn))
		resp->reply_head--;
	if (shca_reply_make_room(qp))
		shca_reply_queue(qp, reply);
}

void shca_reply_repeat_ack(struct shca_qp *qp)
{
	struct shca_reply *first;

	if (!shca_replies_pending(&qp->resp))
		return;

	first = shca_reply_at(&qp->resp, qp->resp.reply_tail);
	if (first->acknowledges)
		first->notice = SHCA_NOTICE_ACK;
}

void shca_result_save(struct shca_responder *resp, u32 psn, u64 original)
{
	*shca_result_at(resp, resp->result_head++) = (struct shca_result){ original, psn };
	resp->num_results = min_t(u32, resp->num_results + 1, resp->num_slots);
}

bool shca_result_find(const struct shca_responder *resp, u32 psn, u64 *original)
{
	for (u32 age = 1; age <= resp->num_results; age++) {
		const struct shca_result *result = shca_result_at(resp, resp->result_head - age);

		if (result->psn == psn) {
			*original = result->original;
			return true;
		}
	}
	return false;
}

/*
 * Returns the syndrome of an ACK, whose end-to-end credits count the receive WQEs not yet
 * completed. A QP with an SRQ gives no count, since other QPs may take those WQEs.
 */
static u8 shca_reply_ack_syndrome(const struct shca_qp *qp)
{
	if (!shca_qp_has_rq(qp))
		return SHCA_ACK | SHCA_CREDITS_UNKNOWN;
	return SHCA_ACK | shca_credit_code(shca_rq_count(&qp->rq) + (qp->resp.op == SHCA_OP_SEND));
}

static void shca_reply_init_response(struct shca_burst *burst, const struct shca_qp *qp,
				     u8 operation, u32 psn)
{
	shca_burst_init(burst, qp, qp->service | operation, psn);
	if (shca_ext(qp)->address_response)
		shca_ext(qp)->address_response(qp, &burst->hdr);
}

static int shca_reply_send_aeth(struct shca_qp *qp, u8 syndrome, u32 psn, u32 msn, bool solicited)
{
	struct shca_burst burst;

	shca_reply_init_response(&burst, qp, IB_OPCODE_ACKNOWLEDGE, psn);
	burst.hdr.syndrome = syndrome == SHCA_PLAIN_ACK ? shca_reply_ack_syndrome(qp) : syndrome;
	burst.hdr.msn = msn;
	burst.hdr.solicited = solicited;
	return shca_transmit(qp, &qp->attr.av, &burst);
}

static int shca_reply_send_ack(struct shca_qp *qp, u8 syndrome, u32 psn)
{
	return shca_reply_send_aeth(qp, syndrome, psn, qp->resp.msn, false);
}

bool shca_reply_send_queued_notice(struct shca_qp *qp, u32 psn)
{
	if (SHCA_HAS_ODP && shca_pager_busy(&qp->pager) && shca_pager_is_stuck(&qp->pager))
		return false;

	shca_reply_send_aeth(qp, SHCA_PLAIN_ACK, psn - 1, qp->resp.msn, true);
	return true;
}

/*
 * Sends the ACK, RNR NAK or queued notice that reply->notice asks for. @reply is first in the
 * queue, and must wait for the link or for a page fault.
 */
static void shca_reply_send_notice(struct shca_qp *qp, struct shca_reply *reply)
{
	u32 psn = reply->first_psn + reply->sent;

	if (reply->notice == SHCA_NOTICE_QUEUED && !shca_reply_send_queued_notice(qp, psn))
		reply->notice = SHCA_NOTICE_RNR;

	if (reply->notice == SHCA_NOTICE_ACK)
		shca_reply_send_aeth(qp, SHCA_PLAIN_ACK, psn - 1, reply->msn - 1, false);
	else if (reply->notice == SHCA_NOTICE_RNR && shca_pager_busy(&qp->pager))
		shca_reply_send_aeth(qp, SHCA_RNR_NAK | SHCA_LAST_PAGING_WAIT, psn, reply->msn - 1,
				     false);
	reply->notice = SHCA_NO_NOTICE;
}

/*
 * Takes the QP to Error after a fatal NAK. The receive WQE in progress reports the error, or else
 * an asynchronous event does. On XRC both do.
 */
static void shca_reply_fail_qp(struct shca_qp *qp, u8 syndrome)
{
	if (qp->has_recv_wqe)
		qp->recv_wqe->status = qp->recv_wqe->status ?: IB_WC_REM_INV_REQ_ERR;

	if (qp->has_recv_wqe && !shca_ext(qp)->is_target)
		shca_qp_set_state(qp, IB_QPS_ERR);
	else
		shca_qp_fail(qp, syndrome == SHCA_NAK_ACCESS ? IB_EVENT_QP_ACCESS_ERR :
				 syndrome == SHCA_NAK_INVALID ? IB_EVENT_QP_REQ_ERR :
								IB_EVENT_QP_FATAL);
}

void shca_reply_acknowledge(struct shca_qp *qp)
{
	struct shca_responder *resp = &qp->resp;
	u8 syndrome = resp->syndrome;
	bool ack = (syndrome & SHCA_SYNDROME_KIND) == SHCA_ACK;

	/* An ACK carries the last PSN that needs no reply, and a NAK the first PSN not executed. */
	if (!syndrome || shca_replies_pending(resp) ||
	    shca_reply_send_ack(qp, syndrome, ack ? resp->ack_end - 1 : resp->psn))
		return;

	resp->syndrome = 0;
	if (resp->failing)
		shca_reply_fail_qp(qp, syndrome);
}

/* Gives up a READ reply whose MR was deregistered after the request was checked. */
static void shca_reply_abandon(struct shca_qp *qp, const struct shca_reply *reply)
{
	/*
	 * The MR may have been deregistered because the READ was complete, so a late duplicate must
	 * not fail the QP. Except on RD it gets no NAK either, because rdma_rxe may take that NAK
	 * for the NAK of a later READ.
	 */
	if (!reply->repeated || shca_ext(qp)->is_eec)
		shca_reply_send_ack(qp, SHCA_NAK_ACCESS, reply->first_psn + reply->sent);

	if (reply->repeated || shca_ext(qp)->is_eec) {
		qp->resp.reply_tail++;
	} else {
		shca_qp_record_failure(qp, SHCA_CAUSE_PEER_ACCESS, 0, &reply->source);
		shca_qp_fail(qp, IB_EVENT_QP_ACCESS_ERR);
	}
}

static u8 shca_reply_operation(const struct shca_reply *reply)
{
	return reply->atomic ? IB_OPCODE_ATOMIC_ACKNOWLEDGE : IB_OPCODE_RDMA_READ_RESPONSE_ONLY;
}

/* Starts @cursor at the first unsent byte of a READ response. */
static void shca_reply_seek(struct shca_qp *qp, const struct shca_reply *reply,
			    struct shca_cursor *cursor)
{
	if (shca_ext(qp)->select_target)
		shca_ext(qp)->select_target(qp, reply->number);
	shca_cursor_init(cursor, &qp->access_ctx, IB_ACCESS_REMOTE_READ, &reply->source, 1,
			 reply->sent * qp->attr.mtu);
}

static int shca_reply_send_data(struct shca_qp *qp, const struct shca_reply *reply,
				struct shca_burst *burst)
{
	struct shca_source source;

	shca_burst_slice(burst, reply->source.length, reply->sent,
			 shca_burst_size(qp, burst->hdr.opcode, reply->sent, reply->packets));
	shca_reply_seek(qp, reply, &source.cursor);
	return shca_transmit_from(qp, &qp->attr.av, burst, &source);
}

/* Cancels the ACK that is due, if the newly sent @reply acknowledges as much. */
static void shca_reply_stand_in_for_ack(struct shca_qp *qp, const struct shca_reply *reply)
{
	if (shca_psn_before(reply->first_psn, qp->resp.ack_end))
		return;

	shca_timer_stop(&qp->timers, SHCA_TIMER_WITHHELD);
	if (qp->resp.syndrome == SHCA_PLAIN_ACK)
		qp->resp.syndrome = 0;
}

/* Sends the next burst of @reply. Returns its cost against the run's budget, or 0 to stop. */
static int shca_reply_send(struct shca_qp *qp, struct shca_reply *reply)
{
	struct shca_burst burst;
	int err;

	shca_reply_init_response(&burst, qp, shca_reply_operation(reply),
				 reply->first_psn + reply->sent);
	burst.hdr.syndrome = shca_reply_ack_syndrome(qp);
	burst.hdr.msn = reply->msn;

	if (reply->atomic) {
		burst.hdr.original = reply->original;
		err = shca_transmit(qp, &qp->attr.av, &burst);
	} else {
		err = shca_reply_send_data(qp, reply, &burst);
	}

	reply->sent += burst.sent;
	if (burst.sent) {
		reply->acknowledges = false;
		reply->notice = SHCA_NO_NOTICE;
		shca_reply_stand_in_for_ack(qp, reply);
	}
	if (reply->repeated)
		shca_count_repeated(qp, burst.sent);

	if (err == -EFAULT)
		shca_reply_abandon(qp, reply);
	else if (err == -EAGAIN)
		shca_reply_send_notice(qp, reply);
	else if (reply->sent == reply->packets)
		qp->resp.reply_tail++;
	return err == -EAGAIN ? 0 : shca_burst_cost(&burst);
}

static u32 shca_reply_payload(const struct shca_reply *reply)
{
	return reply->atomic ? 0 : reply->source.length;
}

static const struct shca_reply *shca_reply_in_batch(const struct shca_tx_batch *batch, u32 i)
{
	return shca_reply_at(&batch->qp->resp, batch->qp->resp.reply_tail + i);
}

static u32 shca_reply_batch_describe(const struct shca_batch *inner, u32 i, struct shca_hdr *hdr)
{
	const struct shca_tx_batch *batch = container_of(inner, struct shca_tx_batch, batch);
	const struct shca_reply *reply = shca_reply_in_batch(batch, i);

	hdr->opcode = batch->qp->service | shca_reply_operation(reply);
	hdr->msn = reply->msn;
	if (reply->atomic)
		hdr->original = reply->original;
	return shca_reply_payload(reply);
}

static u32 shca_reply_batch_seek(const struct shca_tx_batch *batch, u32 i,
				 struct shca_cursor *cursor)
{
	const struct shca_reply *reply = shca_reply_in_batch(batch, i);

	if (shca_reply_payload(reply))
		shca_reply_seek(batch->qp, reply, cursor);
	return shca_reply_payload(reply);
}

/* Fills @batch with the oldest replies, while they are new, of one packet and of adjacent PSNs. */
static void shca_reply_gather_batch(struct shca_tx_batch *batch)
{
	u32 room = min(shca_replies_pending(&batch->qp->resp), shca_batch_size(batch->qp));
	u32 psn = shca_reply_in_batch(batch, 0)->first_psn;

	for (; batch->count < room; batch->count++) {
		const struct shca_reply *reply = shca_reply_in_batch(batch, batch->count);

		if (reply->packets != 1 || reply->repeated || reply->first_psn != psn++ ||
		    !shca_batch_has_room(batch, shca_reply_payload(reply)))
			return;
		batch->bytes += shca_reply_payload(reply);
	}
}

/*
 * Sends the oldest replies as a batch, and returns its cost. If it returns 0, shca_reply_send()
 * deals with the oldest reply, and with whatever kept that from being sent.
 */
static int shca_reply_send_batch(struct shca_qp *qp)
{
	struct shca_tx_batch batch = {
		.batch.describe = shca_reply_batch_describe,
		.seek = shca_reply_batch_seek,
		.qp = qp,
	};
	struct shca_burst burst;
	int cost;

	shca_reply_gather_batch(&batch);
	if (batch.count < 2)
		return 0;

	shca_reply_init_response(&burst, qp, 0, shca_reply_in_batch(&batch, 0)->first_psn);
	burst.hdr.syndrome = shca_reply_ack_syndrome(qp);
	cost = shca_batch_send(&batch, &burst);

	/* The pager reports a failed page fault only once, so this reply must not be retried. */
	if (batch.refused == 1) {
		shca_reply_abandon(qp, shca_reply_in_batch(&batch, 0));
		return SZ_1K;
	}

	if (cost)
		shca_reply_stand_in_for_ack(qp, shca_reply_in_batch(&batch, batch.count - 1));
	qp->resp.reply_tail += batch.count;
	return cost;
}

bool shca_reply_run(struct shca_qp *qp)
{
	struct shca_responder *resp = &qp->resp;

	for (int budget = SHCA_RUN_BUDGET, cost; shca_replies_pending(resp); budget -= cost) {
		if (budget <= 0)
			return true;

		cost = shca_replies_pending(resp) > 1 ? shca_reply_send_batch(qp) : 0;
		cost = cost ?: shca_reply_send(qp, shca_reply_at(resp, resp->reply_tail));
		if (!cost)
			return false;
	}

	shca_reply_acknowledge(qp);
	return false;
}
