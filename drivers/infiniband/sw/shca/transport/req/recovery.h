/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a requester does about a loss. It repairs, by sending or asking for only what is
 * missing. It goes back, and sends everything again, after a timeout and to a peer that
 * discards what follows a gap. And it probes a silence, to find out whether there is a loss.
 */
#ifndef SHCA_TRANSPORT_REQ_RECOVERY_H
#define SHCA_TRANSPORT_REQ_RECOVERY_H

#include <linux/types.h>

struct shca_qp;

enum shca_recovery_mode {
	SHCA_FLOWING,
	SHCA_PROBING,
	/* In these nothing new is sent until all that was in flight has been acknowledged. */
	SHCA_REPAIRING_REQUESTS,
	SHCA_REPAIRING_REPLIES,
};

struct shca_recovery {
	enum shca_recovery_mode mode;

	/* The PSNs of the present step: from <= next <= until. */
	u32 from;
	u32 next;
	u32 until;
	u32 index;		/* in the send queue, not past the request that has "next" */
	bool whole;		/* a READ that it reaches is repeated to its end */
	bool probe_newest;	/* and then the last packet in flight */
	bool stalled;		/* "next" waits for the replies before it */
	bool telling;		/* no answer but that to the probe can end where it does */
	bool doubling;		/* more than one packet seems to be missing */
	bool unreported;	/* the peer's NAK for it may yet come */

	/* Since the repair began. */
	u32 resent;		/* the first PSN that it has not reached */
	u8 gaps;
	bool heavy;		/* the window was cut a second time */
	bool naked;		/* so a packet got past a gap */
	bool kept;		/* and the peer acknowledged one that was not sent again */

	/* Above 0 if the peer keeps early packets. Below 0, for as many losses we go back. */
	s8 trust;
	s8 reply_trust;		/* likewise, if it goes on with its replies after a repair */
};

static inline bool shca_recovery_is_due(const struct shca_recovery *recovery)
{
	return recovery->mode != SHCA_FLOWING &&
	       (recovery->next != recovery->until || recovery->probe_newest);
}

/* Silence means nothing while it is we who have yet to send. */
static inline bool shca_recovery_awaits_peer(const struct shca_recovery *recovery)
{
	return !shca_recovery_is_due(recovery) || recovery->stalled;
}

static inline bool shca_recovery_is_repairing(const struct shca_recovery *recovery)
{
	return recovery->mode > SHCA_PROBING;
}

/* Sends a piece of what is due. Returns the cost, or 0 to stop. */
int shca_recovery_resend(struct shca_qp *qp);

/* More is acknowledged. */
void shca_recovery_advanced(struct shca_qp *qp, u64 now);

/* That was by an ACK, or else by the last packet of a reply, so the peer may have no more. */
void shca_recovery_answered(struct shca_qp *qp, bool by_ack);

/* The first packet that is not acknowledged was lost: the peer says so, or its reply was. */
void shca_recovery_nak(struct shca_qp *qp);
void shca_recovery_gap(struct shca_qp *qp);

/* The timers of these names have fired. */
void shca_recovery_probe(struct shca_qp *qp);
void shca_recovery_timeout(struct shca_qp *qp);

/* Go back, though nothing was lost and nobody is at fault. No time counts until we send. */
void shca_recovery_start_over(struct shca_qp *qp);

#endif
