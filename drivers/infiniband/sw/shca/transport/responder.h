/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The half of a connected QP that serves its peer: responder.c executes requests,
 * and reply.c answers them, in order.
 */
#ifndef SHCA_TRANSPORT_RESPONDER_H
#define SHCA_TRANSPORT_RESPONDER_H

#include "transport/early.h"

struct shca_qp;

/* A READ that is not yet answered in full. */
struct shca_reply {
	struct ib_sge source;
	u32 first_psn;
	u32 packets;
	u32 sent;
	u32 msn;
	bool repeated;		/* the requester may have no more use for it */
};

struct shca_responder {
	u32 psn;		/* the one expected */
	u32 msn;		/* messages done */
	bool established;	/* a request came in RTR, and the consumer was told */

	/* The message under way. */
	enum shca_op op;	/* SHCA_OP_UNKNOWN between messages */
	u32 offset;
	struct ib_sge target;	/* of a WRITE */

	u8 syndrome;		/* of the answer that is due after the replies, or 0 */
	bool nak_sent;		/* so all but the expected PSN is dropped */
	bool failing;		/* the QP goes to Error once its NAK has left */
	u32 repeat_psn;		/* the end of the last READ that was repeated */

	/* A ring, by free-running indices. */
	struct shca_reply *replies;
	u32 reply_slots;	/* a power of two */
	u32 reply_head;
	u32 reply_tail;

	struct shca_early early;
};

#define SHCA_PLAIN_ACK	(SHCA_ACK | SHCA_CREDITS_UNKNOWN)

void shca_responder_start(struct shca_qp *qp, u32 psn);
enum shca_verdict shca_responder_receive(struct shca_qp *qp, struct shca_burst *burst);
void shca_responder_gap(struct shca_qp *qp);

/* reply.c */
static inline u32 shca_replies_pending(const struct shca_responder *resp)
{
	return resp->reply_head - resp->reply_tail;
}

/* Take over @replies, a larger ring, and free the old one. */
void shca_replies_grow(struct shca_responder *resp, struct shca_reply *replies, u32 slots);

/* False if the QP has as many READs to answer as it allows. */
bool shca_reply_queue(struct shca_qp *qp, const struct shca_reply *reply);

/* Sends the ACK or NAK that is due, unless replies must go first. */
void shca_reply_acknowledge(struct shca_qp *qp);

/* Sends what it may. True if it stopped only for its budget. */
bool shca_reply_run(struct shca_qp *qp);

#endif
