/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The responder of a connected QP. responder.c checks the order of requests, execute.c executes
 * them, and reply.c sends the responses in order.
 */
#ifndef SHCA_TRANSPORT_RESP_RESPONDER_H
#define SHCA_TRANSPORT_RESP_RESPONDER_H

#include "transport/ooo_queue.h"
#include "wire/aeth.h"

struct shca_qp;

/* What to tell the requester if a reply has to wait. */
enum shca_notice {
	SHCA_NO_NOTICE,
	SHCA_NOTICE_ACK,	/* an ACK for the SEND or WRITE before the reply */
	SHCA_NOTICE_QUEUED,	/* see shca_reply_send_queued_notice() */
	SHCA_NOTICE_RNR,	/* an RNR NAK, if the reply waits for a page fault */
};

/**
 * struct shca_reply - a response that an ACK cannot replace: a READ response or an ATOMIC
 *	Acknowledge
 * @source: the memory to read. The reply to a FLUSH or ATOMIC WRITE is an empty READ response.
 * @original: the result of an atomic operation or of a VERIFY
 * @first_psn: the PSN of the first packet
 * @packets: the number of packets
 * @sent: how many of them have been sent
 * @msn: the MSN for the AETH
 * @number: on XRC or RD, the SRQ or QP whose PD the memory is in
 * @atomic: the reply is an ATOMIC Acknowledge
 * @repeated: the reply is for a duplicate request, so the requester may no longer need it
 * @acknowledges: the reply follows a SEND or WRITE, and replaces the ACK for it
 * @notice: an enum shca_notice
 */
struct shca_reply {
	union {
		struct ib_sge source;
		u64 original;
	};
	u32 first_psn;
	u32 packets;
	u32 sent;
	u32 msn;
	u32 number;
	bool atomic;
	bool repeated;
	bool acknowledges;
	u8 notice;
};

/* The saved result of an atomic operation, for a duplicate of its request. */
struct shca_result {
	u64 original;
	u32 psn;
};

struct shca_slot {
	struct shca_reply reply;
	struct shca_result result;
};

/*
 * The bytes of the message in progress that come after its last 8-byte boundary so far. They are
 * kept here until the next burst, so that the message's last word is written with one store.
 */
struct shca_partial_word {
	u8 bytes[sizeof(u64) - 1];
	u8 len;
};

/**
 * struct shca_responder - the state of a QP's responder
 * @psn: the expected PSN
 * @msn: the number of messages completed
 * @target: the RETH of the WRITE in progress
 * @hashed: while @verifying, the bytes hashed so far
 * @crc: while @verifying, the CRC of those bytes
 * @partial: the last bytes of the message in progress, which are not yet placed
 * @offset: the bytes received of the message in progress
 * @op: the enum shca_op of that message, or SHCA_OP_UNKNOWN between messages
 * @established: a request arrived in RTR, and IB_EVENT_COMM_EST has been raised
 * @syndrome: the ACK or NAK to send after the replies, or 0
 * @gave_up: packets after the expected PSN are not queued: RC drops them, and UC executes them
 * @verifying: the VERIFY at the expected PSN is partly hashed
 * @failing: the QP goes to Error once its NAK has been sent
 * @refusal: an EE context's NAK for each new request until a RESYNC, or 0
 * @paging_wait: the timer code of the last RNR NAK for a page fault, or 0
 * @withheld_psn: the PSN of the last duplicate, while SHCA_TIMER_WITHHELD runs
 * @ack_end: the PSN after the last executed packet that needs no reply
 * @result_head: the free-running index for the next saved result
 * @slots: one array that holds two rings: the replies and the saved results
 * @num_slots: its size, a power of two
 * @num_results: how many saved results are valid
 * @reply_head: the free-running index for the next reply
 * @reply_tail: the free-running index of the oldest reply
 * @repeat_psn: the PSN after the last reply that was repeated
 * @ooo: the requests that arrived out of order
 *
 * All of it belongs to the CPU that runs the QP.
 */
struct shca_responder {
	u32 psn;
	u32 msn;

	union {
		struct ib_sge target;
		struct {
			u32 hashed;
			u32 crc;
		};
	};
	struct shca_partial_word partial;
	u32 offset;
	u8 op;

	bool established;
	u8 syndrome;
	bool gave_up;
	bool verifying;
	bool failing;
	u8 refusal;
	u8 paging_wait;
	u32 withheld_psn;
	u32 ack_end;

	u32 result_head;
	struct shca_slot *slots;
	u16 num_slots;
	u16 num_results;
	u32 reply_head;
	u32 reply_tail;
	u32 repeat_psn;

	struct shca_ooo_queue ooo;
};

/* The RNR timer codes for a page fault. The wait starts at 0.32 ms, and doubles up to 82 ms. */
#define SHCA_FIRST_PAGING_WAIT	10
#define SHCA_LAST_PAGING_WAIT	26

/* An ACK whose credit count is filled in when it is sent. */
#define SHCA_PLAIN_ACK	(SHCA_ACK | SHCA_CREDITS_UNKNOWN)

/* Makes an ACK due, unless a NAK is due already, which acknowledges as much. */
static inline void shca_responder_owe_ack(struct shca_responder *resp)
{
	resp->syndrome = resp->syndrome ?: SHCA_PLAIN_ACK;
}

void shca_responder_start(struct shca_qp *qp, u32 psn);
enum shca_verdict shca_responder_receive(struct shca_qp *qp, struct shca_burst *burst);
void shca_responder_gap(struct shca_qp *qp);

/*
 * Handles a RESYNC: drops the message in progress and all replies, ACKs @psn, and expects the next.
 */
void shca_responder_resync(struct shca_qp *qp, u32 psn);

/* reply.c */
static inline u32 shca_replies_pending(const struct shca_responder *resp)
{
	return resp->reply_head - resp->reply_tail;
}

/* Makes room for @count replies, and keeps the queued ones. Sleeps. */
int shca_replies_reserve(struct shca_responder *resp, u32 count);

/* Queues @reply for a duplicate request, unless it is queued already or there is no room. */
void shca_reply_repeat(struct shca_qp *qp, const struct shca_reply *reply);

/* Returns whether there is room for another reply, and one run could then send them all. */
bool shca_replies_may_gather(const struct shca_qp *qp);

/* Returns false if max_dest_rd_atomic replies are pending. Call it before shca_reply_queue(). */
bool shca_reply_make_room(struct shca_qp *qp);
void shca_reply_queue(struct shca_qp *qp, const struct shca_reply *reply);

/* Handles a duplicate SEND or WRITE whose ACK may be stuck behind a waiting reply. */
void shca_reply_repeat_ack(struct shca_qp *qp);

/*
 * Sends a queued notice, which tells an shca requester that the response at @psn is queued, and so
 * keeps it from timing out. The notice is an ACK of the PSN before, with the Solicited Event bit
 * set. The specification gives that bit no meaning in an ACK, nor in a resent request for a reply,
 * where a requester sets it to show that it understands the notice. Returns false, and sends
 * nothing, if the response waits for a page fault that is stuck.
 */
bool shca_reply_send_queued_notice(struct shca_qp *qp, u32 psn);

void shca_result_save(struct shca_responder *resp, u32 psn, u64 original);
bool shca_result_find(const struct shca_responder *resp, u32 psn, u64 *original);

/* Sends the ACK or NAK that is due, unless replies must go first. */
void shca_reply_acknowledge(struct shca_qp *qp);

/* Sends the pending responses. Returns true if it stopped only for its budget. */
bool shca_reply_run(struct shca_qp *qp);

#endif
