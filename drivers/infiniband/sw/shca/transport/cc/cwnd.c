// SPDX-License-Identifier: GPL-2.0
/* Slow start, and then CUBIC's growth (RFC 9438), which is never slower than Reno's. */
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/sizes.h>

#include "transport/cc/cwnd.h"
#include "wire/psn.h"

#define INITIAL_BYTES		SZ_32K
#define FLOOR_BYTES		SZ_64K
#define BASE_BYTES		SZ_1M
#define MAX_BYTES		SZ_8M
#define MIN_PACKETS		2U

/* CUBIC's constant C: the curve is 0.4 packets times the cube of the time in seconds. */
#define CUBE_MS_PER_PACKET	2500000000LL
#define MAX_CLIMB_MS		SZ_64K

/* With less queueing delay than this, a single loss is more likely noise than congestion. */
#define QUEUE_NS		(5 * NSEC_PER_MSEC)

/*
 * When packets are spaced out in time (cwnd->spacing), a chunk has as many as may be sent in this
 * time. A late sender may catch up by two chunks.
 */
#define CHUNK_NS		(2 * NSEC_PER_MSEC)

/*
 * The tail-loss probe (TLP) timeout is two RTTs plus this slack. The slack is longer than an shca
 * responder waits before it sends a NAK for a gap in the PSNs.
 */
#define TLP_SLACK_NS		(6 * NSEC_PER_MSEC)
#define LOSSY_TLP_SLACK_NS	(250 * NSEC_PER_USEC)
#define MAX_TLP_BACKOFF		16

void shca_cwnd_init(struct shca_cwnd *cwnd, u32 mtu)
{
	u32 max = min_t(u32, MAX_BYTES / mtu, SHCA_MAX_CWND);

	*cwnd = (struct shca_cwnd){
		.size = INITIAL_BYTES / mtu,
		.floor = FLOOR_BYTES / mtu,
		.base = min_t(u32, BASE_BYTES / mtu, max),
		.max = max,
		.ssthresh = max,
	};
}

/*
 * Packets are spaced out only on a long or lossy path, where sending all of cwnd at once could
 * overrun a queue. Elsewhere the timers cost more than they save.
 */
static void shca_cwnd_set_spacing(struct shca_cwnd *cwnd)
{
	u64 span = cwnd->size < cwnd->ssthresh ? cwnd->srtt / 2 :
						 div_u64(4 * cwnd->srtt, 5);

	if (span > 2 * CHUNK_NS && (cwnd->lossy || cwnd->min_rtt > 2 * CHUNK_NS))
		cwnd->spacing = min_t(u64, div_u64(span, cwnd->size), NSEC_PER_SEC);
	else
		cwnd->spacing = 0;
}

/*
 * Updates the smoothed RTT. A sample may include a stall or a tail-loss probe, so the effect of any
 * one sample is limited in size and duration.
 */
static void shca_cwnd_sample_rtt(struct shca_cwnd *cwnd, u64 sample)
{
	u64 mean = cwnd->srtt;

	mean = mean ? (7 * mean + min(sample, 4 * mean + TLP_SLACK_NS)) / 8 : sample;
	cwnd->srtt = min(mean, 4 * sample);
	cwnd->min_rtt = min_not_zero(cwnd->min_rtt, sample);
	cwnd->timed_since = 0;
}

static s64 shca_cwnd_cubic(s64 ms)
{
	return div64_s64(ms * ms * ms, CUBE_MS_PER_PACKET);
}

/* Returns how many packets must be acknowledged for cwnd to grow by one. */
static u32 shca_cwnd_step_cost(const struct shca_cwnd *cwnd, u64 now)
{
	s64 ms = min_t(u64, div_u64(now - cwnd->cut_at, NSEC_PER_MSEC), 2 * MAX_CLIMB_MS);
	s64 lag = cwnd->peak + shca_cwnd_cubic(ms - cwnd->climb_ms) - cwnd->size;

	if (!cwnd->cut_at || lag <= 1)
		return cwnd->size;
	return max(cwnd->size / (u32)min_t(s64, lag, cwnd->size), 2U);
}

static void shca_cwnd_grow(struct shca_cwnd *cwnd, u32 packets, u64 now)
{
	u32 limit = cwnd->srtt > 2 * cwnd->min_rtt ? cwnd->base : cwnd->max;
	u32 needed = min(packets, cwnd->needed), cost;

	cwnd->needed -= needed;
	if (cwnd->size >= limit)
		return;

	if (cwnd->size < cwnd->ssthresh) {
		cwnd->size += cwnd->size < cwnd->base ? packets : needed;
		cwnd->size = min3(cwnd->size, cwnd->ssthresh, limit);
	} else if (needed) {
		cost = shca_cwnd_step_cost(cwnd, now);
		cwnd->acked += needed;
		cwnd->size = min(cwnd->size + cwnd->acked / cost, limit);
		cwnd->acked %= cost;
	}
}

void shca_cwnd_acked(struct shca_cwnd *cwnd, u32 packets, u32 psn, u64 now)
{
	if (cwnd->timed_since && !shca_psn_before(psn, cwnd->timed_psn))
		shca_cwnd_sample_rtt(cwnd, now - cwnd->timed_since);
	if (cwnd->lossy && now - cwnd->cut_at > SHCA_LOSSY_FOR_NS)
		cwnd->lossy = false;

	cwnd->tlp_backoff = 0;
	shca_cwnd_grow(cwnd, packets, now);
	shca_cwnd_set_spacing(cwnd);
}

static u32 shca_cwnd_cubic_k(u32 packets)
{
	u32 ms = 0;

	for (u32 bit = MAX_CLIMB_MS / 2; bit; bit /= 2)
		if (shca_cwnd_cubic(ms | bit) < packets)
			ms |= bit;
	return ms;
}

void shca_cwnd_lost(struct shca_cwnd *cwnd, enum shca_loss loss, u64 now)
{
	bool queued = cwnd->srtt > cwnd->min_rtt + QUEUE_NS;
	u32 kept = cwnd->size * 7 / 10;

	if (loss == SHCA_LOSS_SINGLE && !queued)
		kept = max(cwnd->size * 7 / 8, min(cwnd->size, cwnd->floor));

	/*
	 * A timeout leaves ssthresh alone if cwnd is already minimal or no RTT has been measured,
	 * since it then says nothing new about the path's capacity.
	 */
	if (loss != SHCA_LOSS_SILENCE || (cwnd->size > MIN_PACKETS && cwnd->srtt)) {
		cwnd->ssthresh = max(kept, MIN_PACKETS);
		cwnd->peak = cwnd->size;
		cwnd->climb_ms = shca_cwnd_cubic_k(cwnd->size - cwnd->ssthresh);
	}

	if (loss == SHCA_LOSS_SILENCE) {
		/* Forget min_rtt, because the route may have changed. */
		cwnd->min_rtt = cwnd->srtt;
		cwnd->size = MIN_PACKETS;
		cwnd->tlp_backoff = 0;
	} else {
		cwnd->size = cwnd->ssthresh;
		cwnd->timed_since = 0;
	}
	cwnd->needed = 0;
	cwnd->cut_at = now;
	cwnd->lossy = true;
	shca_cwnd_set_spacing(cwnd);
}

void shca_cwnd_marked(struct shca_cwnd *cwnd)
{
	cwnd->ssthresh = min(cwnd->ssthresh, cwnd->size);
}

u32 shca_cwnd_chunk(const struct shca_cwnd *cwnd)
{
	if (!cwnd->spacing)
		return cwnd->size / 2;
	return clamp_t(u32, CHUNK_NS / cwnd->spacing, 1, cwnd->size / 2);
}

void shca_cwnd_sent(struct shca_cwnd *cwnd, u32 packets, u32 psn, u64 now)
{
	if (cwnd->spacing)
		cwnd->next_at = max(cwnd->next_at + 2 * CHUNK_NS, now) - 2 * CHUNK_NS +
				(u64)packets * cwnd->spacing;

	if (!cwnd->timed_since) {
		cwnd->timed_psn = psn;
		cwnd->timed_since = now;
	}
}

u64 shca_cwnd_tlp_timeout_ns(const struct shca_cwnd *cwnd)
{
	u64 slack = cwnd->lossy ? LOSSY_TLP_SLACK_NS : TLP_SLACK_NS;

	return (2 * cwnd->srtt + slack) << cwnd->tlp_backoff;
}

void shca_cwnd_back_off_tlp(struct shca_cwnd *cwnd)
{
	if (cwnd->tlp_backoff < MAX_TLP_BACKOFF)
		cwnd->tlp_backoff++;
}
