/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The half of a connected QP that serves its peer: responder.c picks the requests,
 * execute.c carries them out, and reply.c answers them, in order.
 */
#ifndef SHCA_TRANSPORT_RESP_RESPONDER_H
#define SHCA_TRANSPORT_RESP_RESPONDER_H

#include "transport/ooo_queue.h"
#include "wire/aeth.h"

struct shca_qp;

/* What to tell the requester if a reply has to wait. */
enum shca_notice {
	SHCA_NO_NOTICE,
	SHCA_NOTICE_ACK,	/* that the SEND or WRITE before it is done */
	SHCA_NOTICE_QUEUED,	/* see shca_reply_say_queued() */
	SHCA_NOTICE_RNR,	/* to try again later, if it waits for a page fault */
};

/* An answer that an ACK cannot stand in for. That of a FLUSH or ATOMIC WRITE is an empty READ's. */
struct shca_reply {
	union {
		struct ib_sge source;
		u64 original;
	};
	u32 first_psn;
	u32 packets;
	u32 sent;
	u32 msn;
	u32 number;		/* whom a broker reads from */
	bool atomic;
	bool repeated;		/* the requester may have no more use for it */
	bool acknowledges;	/* it follows a SEND or WRITE, and stands in for the ACK of that */
	u8 notice;		/* enum shca_notice */
};

/* What an atomic operation found, for when it is repeated. */
struct shca_result {
	u64 original;
	u32 psn;
};

struct shca_slot {
	struct shca_reply reply;
	struct shca_result result;
};

/* The bytes of a message after its last word boundary so far, which are not yet in memory. */
struct shca_partial_word {
	u8 bytes[sizeof(u64) - 1];
	u8 len;
};

struct shca_responder {
	u32 psn;		/* the one expected */
	u32 msn;		/* messages done */

	/* The message under way. */
	union {
		struct ib_sge target;	/* of a WRITE */
		struct {		/* while "verifying" */
			u32 hashed;
			u32 crc;
		};
	};
	struct shca_partial_word partial;
	u32 offset;
	u8 op;			/* enum shca_op: SHCA_OP_UNKNOWN between messages */

	bool established;	/* a request came in RTR, and the consumer was told */
	u8 syndrome;		/* of the answer that is due after the replies, or 0 */
	bool gave_up;		/* RC drops what follows the expected PSN; UC goes on with it */
	bool verifying;		/* part of the range of the expected VERIFY is hashed */
	bool failing;		/* the QP goes to Error once its NAK has left */
	u8 refusal;		/* a context's answer to all that is new, until a RESYNC */
	u8 paging_wait;		/* the code of the last RNR NAK for a page fault, or 0 */
	u32 withheld_psn;	/* the last duplicate, while SHCA_TIMER_WITHHELD runs */
	u32 ack_end;		/* the end of the last packet that was executed without a reply */

	/* Two rings in one array, by free-running indices. */
	u32 result_head;
	struct shca_slot *slots;
	u16 num_slots;		/* a power of two */
	u16 num_results;
	u32 reply_head;
	u32 reply_tail;
	u32 repeat_psn;		/* the end of the last reply that was repeated */

	struct shca_ooo_queue ooo;
};

/* The RNR waits for a page fault: 0.32 ms, and twice as long each time up to 82 ms. */
#define SHCA_FIRST_PAGING_WAIT	10
#define SHCA_LAST_PAGING_WAIT	26

/* Its credits are filled in as it is sent. */
#define SHCA_PLAIN_ACK	(SHCA_ACK | SHCA_CREDITS_UNKNOWN)

/* A NAK that is due says as much, and more. */
static inline void shca_responder_owe_ack(struct shca_responder *resp)
{
	resp->syndrome = resp->syndrome ?: SHCA_PLAIN_ACK;
}

void shca_responder_start(struct shca_qp *qp, u32 psn);
enum shca_verdict shca_responder_receive(struct shca_qp *qp, struct shca_burst *burst);
void shca_responder_gap(struct shca_qp *qp);

/* Forgets the message under way and all replies, acknowledges @psn, and expects the next. */
void shca_responder_resync(struct shca_qp *qp, u32 psn);

/* reply.c */
static inline u32 shca_replies_pending(const struct shca_responder *resp)
{
	return resp->reply_head - resp->reply_tail;
}

/* Sleeps. Makes room for @count replies, and keeps those that there are. */
int shca_replies_reserve(struct shca_responder *resp, u32 count);

/* Queues the answer to a request that came again, if there is a need and room. */
void shca_reply_repeat(struct shca_qp *qp, const struct shca_reply *reply);

/* False if the QP has as many replies to give as it allows. Only with room, queue one. */
bool shca_reply_make_room(struct shca_qp *qp);
void shca_reply_queue(struct shca_qp *qp, const struct shca_reply *reply);

/* A SEND or WRITE has come again, and its ACK may be waiting for a reply. */
void shca_reply_repeat_ack(struct shca_qp *qp);

/*
 * Tells an shca requester that the answer at @psn is queued, and so keeps it from timing out. That
 * is an ACK of the PSN before, with the Solicited Event bit set. The bit has no meaning there, nor
 * on a repeated request for a reply, where a requester sets it to say that it knows this notice.
 * Returns false, and says nothing, if the answer waits for a page fault that is stuck.
 */
bool shca_reply_send_queued_notice(struct shca_qp *qp, u32 psn);

void shca_result_save(struct shca_responder *resp, u32 psn, u64 original);
bool shca_result_find(const struct shca_responder *resp, u32 psn, u64 *original);

/* Sends the ACK or NAK that is due, unless replies must go first. */
void shca_reply_acknowledge(struct shca_qp *qp);

/* Sends what it may. True if it stopped only for its budget. */
bool shca_reply_run(struct shca_qp *qp);

#endif
