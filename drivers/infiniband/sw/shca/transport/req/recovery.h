/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Loss recovery at the requester. RC has no selective ACK, so the requester has three tools:
 *
 * - A tail-loss probe (TLP) resends a packet after a short silence, to find out if one was lost.
 * - Selective repair resends, or asks again for, only the packets of one gap at a time.
 * - Go-back-N resends all that is unacknowledged. It follows an ACK timeout, a loss on the way to a
 *   peer that discards out-of-order packets, and each call of shca_recovery_start_over(). It needs
 *   no state of its own.
 *
 * The table in recovery.c lists what each event does in each state. All of this belongs to the
 * owner of the QP's task (see base/task.h), and needs no lock.
 */
#ifndef SHCA_TRANSPORT_REQ_RECOVERY_H
#define SHCA_TRANSPORT_REQ_RECOVERY_H

#include <linux/types.h>

struct shca_qp;

/**
 * enum shca_recovery_state - what the requester is doing about loss
 * @SHCA_RECOVERY_OPEN: nothing, or go-back-N
 * @SHCA_RECOVERY_TLP: a TLP is being sent or awaits its response
 * @SHCA_RECOVERY_TLP_SPLIT: the same, where the TLP asked for just the start of a READ. No other
 *	response ends at that PSN, so one that does proves that the rest was lost.
 * @SHCA_RECOVERY_REQUEST: request packets were lost. Each step resends one packet.
 * @SHCA_RECOVERY_DOUBLING: the same, for a gap of unknown length. Each step resends twice as many
 *	packets as the last.
 * @SHCA_RECOVERY_RESPONSE: response packets were lost. Each step asks again for one gap.
 * @SHCA_RECOVERY_STATES: their number
 *
 * The last three states are those of a repair, which lasts until all that was in flight at its
 * start is acknowledged. For new packets meanwhile, see shca_recovery_allows_new().
 */
enum shca_recovery_state {
	SHCA_RECOVERY_OPEN,
	SHCA_RECOVERY_TLP,
	SHCA_RECOVERY_TLP_SPLIT,
	SHCA_RECOVERY_REQUEST,
	SHCA_RECOVERY_DOUBLING,
	SHCA_RECOVERY_RESPONSE,
	SHCA_RECOVERY_STATES
};

/**
 * enum shca_recovery_event - what drives loss recovery
 * @SHCA_ON_PROGRESS: more PSNs are acknowledged
 * @SHCA_ON_ACK: an ACK has covered the present step, and no response is out of order
 * @SHCA_ON_REPLY_END: as @SHCA_ON_ACK, but for the last packet of a READ or atomic response
 * @SHCA_ON_SEQ_NAK: a PSN sequence error NAK names the first unacknowledged packet
 * @SHCA_ON_RESPONSE_GAP: the response to that packet counts as lost, since later ones have come
 * @SHCA_ON_TLP_TIMER: SHCA_TIMER_TLP has fired
 * @SHCA_ON_ACK_TIMER: SHCA_TIMER_ACK has fired
 * @SHCA_ON_QUEUED_NOTICE: the responder says that it has the request and will respond
 * @SHCA_RECOVERY_EVENTS: their number
 */
enum shca_recovery_event {
	SHCA_ON_PROGRESS,
	SHCA_ON_ACK,
	SHCA_ON_REPLY_END,
	SHCA_ON_SEQ_NAK,
	SHCA_ON_RESPONSE_GAP,
	SHCA_ON_TLP_TIMER,
	SHCA_ON_ACK_TIMER,
	SHCA_ON_QUEUED_NOTICE,
	SHCA_RECOVERY_EVENTS
};

/**
 * enum shca_step_reach - what a TLP, or one round trip of a repair, resends beyond its PSN range
 * @SHCA_STEP_RANGE: nothing
 * @SHCA_STEP_WHOLE_READS: the rest of a READ that the range reaches into
 * @SHCA_STEP_AND_NEWEST: the last packet in flight
 */
enum shca_step_reach {
	SHCA_STEP_RANGE,
	SHCA_STEP_WHOLE_READS,
	SHCA_STEP_AND_NEWEST,
};

/**
 * struct shca_recovery_step - the packets that a TLP, or one round trip of a repair, resends
 * @from: the first PSN
 * @next: the PSN to resend next, with @from <= @next <= @until
 * @until: the PSN after the last
 * @index: a send queue index that is not past the WQE of @next
 * @reach: an enum shca_step_reach
 * @blocked: @next is a READ request that must wait for the responses before it
 */
struct shca_recovery_step {
	u32 from;
	u32 next;
	u32 until;
	u32 index;
	u8 reach;
	bool blocked;
};

/**
 * struct shca_repair - what has happened since a repair began
 * @resent: the first PSN that the repair has not resent
 * @end: the PSN after those that were in flight when the repair began, or when it left
 *	SHCA_RECOVERY_RESPONSE
 * @gaps: the gaps after the first, counted up to HEAVY_LOSS
 * @cwnd_cut_twice: the loss has turned out to be a heavy one
 * @nak_pending: the present gap was inferred from an ACK, so the peer's NAK for it may yet come
 * @got_seq_nak: a PSN sequence error NAK has arrived, so a packet got past a gap
 * @peer_kept: the peer has acknowledged a packet that was not resent
 */
struct shca_repair {
	u32 resent;
	u32 end;
	u8 gaps;
	bool cwnd_cut_twice:1;
	bool nak_pending:1;
	bool got_seq_nak:1;
	bool peer_kept:1;
};

/**
 * struct shca_trust - whether selective repair works with the peer
 * @level: above 0 if it has worked, and 0 if it is to be tried. Below 0, the number of losses that
 *	will get go-back-N before that.
 * @failures: how many repairs in a row have failed at a @level of 0
 */
struct shca_trust {
	s8 level;
	u8 failures;
};

/**
 * struct shca_recovery - the state machine of loss recovery
 * @step: valid in each state but SHCA_RECOVERY_OPEN
 * @repair: valid during a repair
 * @state: an enum shca_recovery_state
 * @request_trust: whether the peer keeps out-of-order requests
 * @response_trust: whether the peer goes on with its responses after a repeated READ
 */
struct shca_recovery {
	struct shca_recovery_step step;
	struct shca_repair repair;
	u8 state;
	struct shca_trust request_trust;
	struct shca_trust response_trust;
};

/* Returns whether the present step has packets left to resend. */
static inline bool shca_recovery_is_due(const struct shca_recovery *recovery)
{
	return recovery->state != SHCA_RECOVERY_OPEN &&
	       (recovery->step.next != recovery->step.until ||
		recovery->step.reach == SHCA_STEP_AND_NEWEST);
}

/*
 * Returns whether the requester has resent all that it can for now. Until then, the peer's silence
 * is no sign of loss.
 */
static inline bool shca_recovery_awaits_peer(const struct shca_recovery *recovery)
{
	return !shca_recovery_is_due(recovery) || recovery->step.blocked;
}

static inline bool shca_recovery_is_repairing(const struct shca_recovery *recovery)
{
	return recovery->state >= SHCA_RECOVERY_REQUEST;
}

/*
 * Returns whether new packets may be sent. During a repair they keep the path busy, but only if the
 * peer has shown that it keeps what follows a gap, and if the gaps are short and few.
 */
static inline bool shca_recovery_allows_new(const struct shca_recovery *recovery)
{
	if (!shca_recovery_is_repairing(recovery))
		return true;
	if (recovery->state == SHCA_RECOVERY_DOUBLING || recovery->repair.cwnd_cut_twice)
		return false;
	return (recovery->state == SHCA_RECOVERY_REQUEST ? recovery->request_trust.level :
							   recovery->response_trust.level) > 0;
}

void shca_recovery_handle(struct shca_qp *qp, enum shca_recovery_event event);

/*
 * Starts go-back-N for a reason other than loss: an RNR NAK, a path migration, a page fault for a
 * reply, or an abandoned RD message. It uses no retry, and does not cut cwnd.
 */
void shca_recovery_start_over(struct shca_qp *qp);

/* resend.c. Resends one chunk of the present step. Returns as shca_chunk_send(). */
int shca_recovery_resend(struct shca_qp *qp);

#endif
