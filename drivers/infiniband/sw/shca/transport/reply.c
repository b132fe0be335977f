// SPDX-License-Identifier: GPL-2.0
/* The responder's answers: READ responses first, and then one ACK or NAK for all the rest. */
#include "transport/payload.h"
#include "transport/state.h"

static struct shca_reply *reply_at(const struct shca_responder *resp, u32 index)
{
	return &resp->replies[index & (resp->reply_slots - 1)];
}

void shca_replies_grow(struct shca_responder *resp, struct shca_reply *replies, u32 slots)
{
	for (u32 i = resp->reply_tail; i != resp->reply_head; i++)
		replies[i & (slots - 1)] = *reply_at(resp, i);

	kfree(resp->replies);
	resp->replies = replies;
	resp->reply_slots = slots;
}

bool shca_reply_queue(struct shca_qp *qp, const struct shca_reply *reply)
{
	struct shca_responder *resp = &qp->resp;

	/* A requester that goes back will ask again for all that follows. */
	while (reply->repeated && shca_replies_pending(resp)) {
		const struct shca_reply *newest = reply_at(resp, resp->reply_head - 1);

		if (!shca_psn_after(newest->first_psn + newest->packets, reply->first_psn))
			break;
		resp->reply_head--;
	}

	/* If it asks for more than we allow, it got the oldest after all, or it is at fault. */
	if (shca_replies_pending(resp) >= qp->attr.max_dest_rd_atomic) {
		if (!shca_replies_pending(resp) || !reply_at(resp, resp->reply_tail)->repeated)
			return false;
		resp->reply_tail++;
	}

	*reply_at(resp, resp->reply_head++) = *reply;
	return true;
}

static int send_ack(struct shca_qp *qp, u8 syndrome, u32 psn)
{
	struct shca_burst burst;

	shca_burst_init(&burst, qp, IB_OPCODE_RC_ACKNOWLEDGE, psn);
	burst.hdr.syndrome = syndrome;
	burst.hdr.msn = qp->resp.msn;
	return shca_transmit(qp, &qp->attr.av, &burst);
}

/* The error goes to the receive request under way, or else becomes an event. */
static void fail(struct shca_qp *qp, u8 syndrome)
{
	if (!qp->has_recv_wqe) {
		shca_qp_fail(qp, syndrome == SHCA_NAK_ACCESS ? IB_EVENT_QP_ACCESS_ERR :
							       IB_EVENT_QP_REQ_ERR);
		return;
	}

	qp->recv_wqe->status = qp->recv_wqe->status ?: IB_WC_REM_INV_REQ_ERR;
	shca_qp_set_state(qp, IB_QPS_ERR);
}

void shca_reply_acknowledge(struct shca_qp *qp)
{
	struct shca_responder *resp = &qp->resp;
	u8 syndrome = resp->syndrome;
	bool ack = (syndrome & SHCA_SYNDROME_KIND) == SHCA_ACK;

	/* An ACK names the last packet that was executed, and a NAK the first that was not. */
	if (!syndrome || shca_replies_pending(resp) || send_ack(qp, syndrome, resp->psn - ack))
		return;

	resp->syndrome = 0;
	if (resp->failing)
		fail(qp, syndrome);
}

/* The region went away after the request was checked. */
static void abandon(struct shca_qp *qp, const struct shca_reply *reply)
{
	send_ack(qp, SHCA_NAK_ACCESS, reply->first_psn + reply->sent);

	/* A late duplicate of a READ whose region is rightly gone must do no harm. */
	if (reply->repeated)
		qp->resp.reply_tail++;
	else
		shca_qp_fail(qp, IB_EVENT_QP_ACCESS_ERR);
}

/* Returns the cost, or 0 to stop. */
static int send_reply(struct shca_qp *qp, struct shca_reply *reply)
{
	struct shca_source source;
	struct shca_burst burst;
	int err;

	shca_burst_init(&burst, qp, IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY,
			reply->first_psn + reply->sent);
	shca_burst_slice(&burst, reply->source.length, reply->sent,
			 shca_burst_size(qp, reply->packets - reply->sent));
	burst.hdr.syndrome = SHCA_PLAIN_ACK;
	burst.hdr.msn = reply->msn;

	shca_cursor_init(&source.cursor, &qp->domain, IB_ACCESS_REMOTE_READ, &reply->source, 1,
			 reply->sent * qp->attr.mtu);
	shca_source_attach(&source, &burst);
	err = shca_transmit(qp, &qp->attr.av, &burst);
	shca_cursor_close(&source.cursor);

	reply->sent += burst.sent;
	if (reply->repeated)
		shca_count(qp->port, SHCA_RETRANSMITTED, burst.sent);

	if (err == -EFAULT)
		abandon(qp, reply);
	else if (reply->sent == reply->packets)
		qp->resp.reply_tail++;
	return err == -EAGAIN ? 0 : shca_burst_cost(&burst);
}

bool shca_reply_run(struct shca_qp *qp)
{
	struct shca_responder *resp = &qp->resp;

	for (int budget = SHCA_TURN_BUDGET, cost; shca_replies_pending(resp); budget -= cost) {
		if (budget <= 0)
			return true;

		cost = send_reply(qp, reply_at(resp, resp->reply_tail));
		if (!cost)
			return false;
	}

	shca_reply_acknowledge(qp);
	return false;
}
