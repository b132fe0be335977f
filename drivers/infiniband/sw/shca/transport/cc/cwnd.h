/* SPDX-License-Identifier: GPL-2.0 */
/* How many packets a requester may have in flight, how far apart, and when it suspects a loss. */
#ifndef SHCA_TRANSPORT_CC_CWND_H
#define SHCA_TRANSPORT_CC_CWND_H

#include <linux/time64.h>
#include <linux/types.h>

#define SHCA_MAX_CWND		4096

/* After a loss, the next gap or silence is more likely one too. */
#define SHCA_LOSSY_FOR_NS	NSEC_PER_SEC

/* Sizes are in packets, and times in nanoseconds. */
struct shca_cwnd {
	u32 size;
	u32 floor;		/* noise does not cut it below this */
	u32 base;		/* it grows past this only to fill a long path */
	u32 max;
	u32 ssthresh;		/* below it the window doubles each round trip */
	u32 needed;		/* packets that filled it, and whose ACKs may therefore grow it */
	u32 acked;		/* towards the next step, above the threshold */

	bool lossy;
	u8 tlp_backoff;

	/* The curve since the last cut: back at "peak" after "climb_ms". */
	u64 cut_at;
	u32 peak;
	u32 climb_ms;

	/* One round trip at a time is timed. */
	u64 srtt;
	u64 min_rtt;
	u64 timed_since;	/* 0 if nothing is being timed */
	u32 timed_psn;

	u32 spacing;		/* between packets; 0 if they may go together */
	u64 next_at;
};

enum shca_loss {
	SHCA_LOSS_SINGLE,
	SHCA_LOSS_HEAVY,	/* many packets, or a peer that makes us repeat many */
	SHCA_LOSS_SILENCE,	/* nothing got through: start again from little */
};

void shca_cwnd_init(struct shca_cwnd *cwnd, u32 mtu);

/* @packets more are acknowledged, which are all before @psn. */
void shca_cwnd_acked(struct shca_cwnd *cwnd, u32 packets, u32 psn, u64 now);
void shca_cwnd_lost(struct shca_cwnd *cwnd, enum shca_loss loss, u64 now);

/* The path has marked a packet. The rate is what falls; the window only stops doubling. */
void shca_cwnd_marked(struct shca_cwnd *cwnd);

/* There was more to send than the window or its spacing allowed. */
static inline void shca_cwnd_held_back(struct shca_cwnd *cwnd)
{
	cwnd->needed = cwnd->size;
}

/* The most to send or ask for at once. At least two such pieces keep the path busy. */
u32 shca_cwnd_chunk(const struct shca_cwnd *cwnd);

/* @packets were sent for the first time, which are all before @psn. */
void shca_cwnd_sent(struct shca_cwnd *cwnd, u32 packets, u32 psn, u64 now);

/* The silence after which to probe, which doubles with each probe until an ACK or a timeout. */
u64 shca_cwnd_tlp_timeout_ns(const struct shca_cwnd *cwnd);
void shca_cwnd_back_off_tlp(struct shca_cwnd *cwnd);

#endif
