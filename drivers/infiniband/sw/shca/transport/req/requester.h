/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The requester, which works through the send queue. requester.c sends, acks.c handles the
 * responses, and recovery.c handles loss.
 */
#ifndef SHCA_TRANSPORT_REQ_REQUESTER_H
#define SHCA_TRANSPORT_REQ_REQUESTER_H

#include "transport/cc/cwnd.h"
#include "transport/ooo_queue.h"
#include "transport/req/recovery.h"

struct shca_qp;

/**
 * struct shca_requester - the state of a QP's requester
 * @next: the send queue index of the WQE to send from
 * @started: the index of the first WQE that has no PSNs yet
 * @acked: the first PSN that is not acknowledged
 * @next_psn: the PSN to send next
 * @sent_psn: the first PSN that has never been sent
 * @free_psn: the first PSN that no WQE has
 * @waiting_since: when the wait for the next progress began, in nanoseconds, or 0 until a
 *	packet is sent
 * @cwnd: the congestion window
 * @recovery: the state machine of loss recovery
 * @since_ack_req: the packets sent since the last one with AckReq
 * @retries: the retries used since the last progress
 * @rnr_retries: the RNR retries used since the last progress
 * @resent: a packet has been resent since @waiting_since
 * @tlp_sent: a TLP has resent the oldest packet since the last progress or RNR NAK
 * @in_go_back_n: go-back-N has begun, and there has been no progress since
 * @after_rnr_nak: there has been no progress since an RNR NAK, so only one burst may be in
 *	flight
 * @paging: a WQE's memory needs a page fault, so the requester waits for the pager
 * @split_on_trial: @split has not been passed, and the peer has never answered a split
 * @standard_flush_works: the peer has answered a FLUSH that had the standard ICRC
 * @rxe_flush: FLUSHes are sent with the ICRC that rdma_rxe expects
 * @lost_flushes: how many FLUSHes in a row went unanswered
 * @has_credit_limit: the peer announces end-to-end credits
 * @credits_matter: the peer has announced more than 0 credits, or has sent an RNR NAK
 * @recvs_started: how many started messages need a receive WQE
 * @recvs_done: how many of those are complete
 * @recvs_limit: the value of @recvs_started at which the end-to-end credits run out
 * @reads: the requests that await a reply, which max_rd_atomic limits
 * @split: the latest PSN at which a resent READ request ended before the original did
 * @read_ends: a bitmap of SHCA_MAX_CWND PSNs, with the last PSN of each request that awaits a
 *	reply. A long READ is several requests, and a resent one must not reach past the end of its
 *	original.
 * @ooo: the responses that arrived out of order
 *
 * The indices keep sq.tail <= @next <= @started <= sq.head, and the PSNs keep @acked <= @next_psn
 * <= @sent_psn <= @free_psn. All of it belongs to the CPU that runs the QP.
 */
struct shca_requester {
	u32 next;
	u32 started;

	u32 acked;
	u32 next_psn;
	u32 sent_psn;
	u32 free_psn;

	u64 waiting_since;
	struct shca_cwnd cwnd;
	struct shca_recovery recovery;
	u32 since_ack_req;
	u8 retries;
	u8 rnr_retries;
	bool resent;
	bool tlp_sent;
	bool in_go_back_n;
	bool after_rnr_nak;
	bool paging;
	bool split_on_trial;

	bool standard_flush_works;
	bool rxe_flush;
	u8 lost_flushes;

	bool has_credit_limit;
	bool credits_matter;
	u32 recvs_started;
	u32 recvs_done;
	u32 recvs_limit;

	u32 reads;
	u32 split;
	unsigned long *read_ends;

	struct shca_ooo_queue ooo;
};

/* Allocates what the requester of a reliable QP needs, before it starts. Sleeps. */
int shca_requester_reserve(struct shca_requester *req);
void shca_requester_start(struct shca_qp *qp, u32 psn);

/* Sends as many requests as are allowed. Returns true if only SHCA_RUN_BUDGET stopped it. */
bool shca_requester_run(struct shca_qp *qp);

/* acks.c */
void shca_requester_retire(struct shca_qp *qp);
void shca_requester_fail(struct shca_qp *qp, enum ib_wc_status status);
enum shca_verdict shca_requester_receive(struct shca_qp *qp, struct shca_burst *burst);

#endif
