/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The congestion window (cwnd) of a requester: how many packets it may have in flight, how far
 * apart it sends them, and how long it waits before a tail-loss probe (TLP).
 */
#ifndef SHCA_TRANSPORT_CC_CWND_H
#define SHCA_TRANSPORT_CC_CWND_H

#include <linux/time64.h>
#include <linux/types.h>

#define SHCA_MAX_CWND		4096

/* A path counts as lossy for this long after a loss, and losses are then declared sooner. */
#define SHCA_LOSSY_FOR_NS	NSEC_PER_SEC

/**
 * struct shca_cwnd - the congestion window and the RTT estimate
 * @size: cwnd itself, in packets
 * @floor: a single loss with no sign of a queue does not cut @size below this
 * @base: @size grows past this only while the RTT shows no queue
 * @max: the upper limit of @size
 * @ssthresh: the slow start threshold, in packets
 * @needed: how many more acknowledged packets may grow @size, since cwnd last limited the
 *	sender
 * @acked: the packets acknowledged towards the next increase, in congestion avoidance
 * @lossy: there was a loss within SHCA_LOSSY_FOR_NS
 * @tlp_backoff: how many times the TLP timeout has been doubled
 * @cut_at: when @size was last cut, in nanoseconds
 * @peak: @size before that cut, which is CUBIC's W_max
 * @climb_ms: how many milliseconds the curve takes to return to @peak, which is CUBIC's K
 * @srtt: the smoothed RTT, in nanoseconds
 * @min_rtt: the lowest RTT sample, in nanoseconds
 * @timed_since: when the packet that is being timed was sent, or 0 if there is none
 * @timed_psn: the PSN after that packet
 * @spacing: the nanoseconds between packets, or 0 if they may be sent together
 * @next_at: when the next packet may be sent, if there is a @spacing
 *
 * All of it belongs to the CPU that runs the QP.
 */
struct shca_cwnd {
	u32 size;
	u32 floor;
	u32 base;
	u32 max;
	u32 ssthresh;
	u32 needed;
	u32 acked;

	bool lossy;
	u8 tlp_backoff;

	u64 cut_at;
	u32 peak;
	u32 climb_ms;

	u64 srtt;
	u64 min_rtt;
	u64 timed_since;
	u32 timed_psn;

	u32 spacing;
	u64 next_at;
};

enum shca_loss {
	SHCA_LOSS_SINGLE,
	SHCA_LOSS_HEAVY,	/* many packets were lost, or go-back-N must resend many */
	SHCA_LOSS_SILENCE,	/* an ACK timeout: restart from the minimum */
};

void shca_cwnd_init(struct shca_cwnd *cwnd, u32 mtu);

/* Grows cwnd for @packets newly acknowledged packets. @psn is the first unacknowledged PSN. */
void shca_cwnd_acked(struct shca_cwnd *cwnd, u32 packets, u32 psn, u64 now);
void shca_cwnd_lost(struct shca_cwnd *cwnd, enum shca_loss loss, u64 now);

/* Ends slow start after an ECN mark. The pacer lowers the rate, so cwnd is not cut. */
void shca_cwnd_marked(struct shca_cwnd *cwnd);

/* Records that there was more to send than cwnd or its spacing allowed, so that cwnd may grow. */
static inline void shca_cwnd_held_back(struct shca_cwnd *cwnd)
{
	cwnd->needed = cwnd->size;
}

/*
 * Returns the most packets for one chunk. At least two chunks fit in cwnd, to keep the path busy.
 */
u32 shca_cwnd_chunk(const struct shca_cwnd *cwnd);

/* Records that @packets were sent for the first time. @psn is the PSN after them. */
void shca_cwnd_sent(struct shca_cwnd *cwnd, u32 packets, u32 psn, u64 now);

/* Returns the TLP timeout. It doubles with each TLP, until an ACK or an ACK timeout resets it. */
u64 shca_cwnd_tlp_timeout_ns(const struct shca_cwnd *cwnd);
void shca_cwnd_back_off_tlp(struct shca_cwnd *cwnd);

#endif
