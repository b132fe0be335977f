/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The half of a QP that works through the send queue: requester.c sends, and
 * acks.c takes the answers, and recovery.c sees to what was lost.
 */
#ifndef SHCA_TRANSPORT_REQ_REQUESTER_H
#define SHCA_TRANSPORT_REQ_REQUESTER_H

#include "transport/cc/cwnd.h"
#include "transport/ooo_queue.h"
#include "transport/req/recovery.h"

struct shca_qp;

struct shca_requester {
	/* Send queue indices: tail <= next <= started <= head. */
	u32 next;		/* the request to send from */
	u32 started;		/* the first that has no PSNs yet */

	/* PSNs: acked <= next_psn <= sent_psn <= free_psn. */
	u32 acked;		/* the first that is not acknowledged */
	u32 next_psn;		/* the one to send next */
	u32 sent_psn;		/* the first that was never sent */
	u32 free_psn;		/* the first that no request has */

	u64 waiting_since;	/* for the next progress, or 0 until a packet has left */
	struct shca_cwnd cwnd;
	struct shca_recovery recovery;
	u32 since_ack_req;	/* packets sent since the last that asked for an ACK */
	u8 retries;		/* used since the last progress */
	u8 rnr_retries;
	bool resent;		/* it has sent something again since waiting_since */
	bool tlp_sent;		/* with the oldest packet, since the last progress or RNR NAK */
	bool in_go_back_n;	/* and has seen no progress since */
	bool after_rnr_nak;	/* likewise after an RNR NAK: send one burst only */
	bool paging;		/* a request or a reply met a page fault: wait for the pager */

	bool standard_flush_works;	/* the peer has answered a FLUSH with the standard ICRC */
	bool rxe_flush;			/* it seems to want the one that rdma_rxe computes */
	u8 lost_flushes;		/* in a row */

	/* End-to-end credits, by counts of the messages that take a receive request. */
	bool has_credit_limit;
	u32 recvs_started;
	u32 recvs_done;
	u32 recvs_limit;

	u32 reads;		/* requests since going back that await a reply */
	u32 split;		/* the latest PSN at which a repeat cut an earlier request short */
	/*
	 * A bit marks the last PSN of each request that awaits a reply. A long READ is
	 * several, and one that is repeated must not reach past the one that it repeats.
	 */
	unsigned long *read_ends;	/* SHCA_MAX_WINDOW of them; only on RC */

	struct shca_ooo_queue ooo;
};

/* Sleeps. For an RC QP, before it starts. */
int shca_requester_reserve(struct shca_requester *req);
void shca_requester_start(struct shca_qp *qp, u32 psn);

/* Sends what it may. True if it stopped only for its budget. */
bool shca_requester_run(struct shca_qp *qp);

/* acks.c */
void shca_requester_retire(struct shca_qp *qp);
void shca_requester_fail(struct shca_qp *qp, enum ib_wc_status status);
enum shca_verdict shca_requester_receive(struct shca_qp *qp, struct shca_burst *burst);

#endif
