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

/* The curve is 0.4 packets times the cube of the seconds. */
#define CUBE_MS_PER_PACKET	2500000000LL
#define MAX_CLIMB_MS		SZ_64K

/* A lone loss behind less of a queue than this is more likely noise than congestion. */
#define QUEUE_NS		(5 * NSEC_PER_MSEC)

/* A piece is what goes in this time, and a sender that is late may make up for two. */
#define PIECE_NS		(2 * NSEC_PER_MSEC)

/* Longer than the peer waits before it reports a gap. */
#define PROBE_SLACK_NS		(6 * NSEC_PER_MSEC)
#define LOSSY_PROBE_SLACK_NS	NSEC_PER_MSEC
#define MAX_PROBE_BACKOFF	16

void shca_window_init(struct shca_window *window, u32 mtu)
{
	u32 max = min_t(u32, MAX_BYTES / mtu, SHCA_MAX_WINDOW);

	*window = (struct shca_window){
		.size = INITIAL_BYTES / mtu,
		.floor = FLOOR_BYTES / mtu,
		.base = min_t(u32, BASE_BYTES / mtu, max),
		.max = max,
		.threshold = max,
	};
}

/* Timers cost more than they save unless a whole window at once could overrun a queue. */
static void set_spacing(struct shca_window *window)
{
	u64 span = window->size < window->threshold ? window->round_trip / 2 :
						      div_u64(4 * window->round_trip, 5);

	if (span > 2 * PIECE_NS && (window->lossy || window->min_round_trip > 2 * PIECE_NS))
		window->spacing = min_t(u64, div_u64(span, window->size), NSEC_PER_SEC);
	else
		window->spacing = 0;
}

/* A sample may include a stall or a probe, so none moves the mean far, or for long. */
static void take_sample(struct shca_window *window, u64 sample)
{
	u64 mean = window->round_trip;

	mean = mean ? (7 * mean + min(sample, 4 * mean + PROBE_SLACK_NS)) / 8 : sample;
	window->round_trip = min(mean, 4 * sample);
	window->min_round_trip = min_not_zero(window->min_round_trip, sample);
	window->timed_since = 0;
}

static s64 curve(s64 ms)
{
	return div64_s64(ms * ms * ms, CUBE_MS_PER_PACKET);
}

/* How many packets must be acknowledged for the window to grow by one. */
static u32 step_cost(const struct shca_window *window, u64 now)
{
	s64 ms = min_t(u64, div_u64(now - window->cut_at, NSEC_PER_MSEC), 2 * MAX_CLIMB_MS);
	s64 lag = window->peak + curve(ms - window->climb_ms) - window->size;

	if (!window->cut_at || lag <= 1)
		return window->size;
	return max(window->size / (u32)min_t(s64, lag, window->size), 2U);
}

static void grow(struct shca_window *window, u32 packets, u64 now)
{
	u32 limit = window->round_trip > 2 * window->min_round_trip ? window->base : window->max;
	u32 needed = min(packets, window->needed), cost;

	window->needed -= needed;
	if (window->size >= limit)
		return;

	if (window->size < window->threshold) {
		window->size += window->size < window->base ? packets : needed;
		window->size = min3(window->size, window->threshold, limit);
	} else if (needed) {
		cost = step_cost(window, now);
		window->acked += needed;
		window->size = min(window->size + window->acked / cost, limit);
		window->acked %= cost;
	}
}

void shca_window_acked(struct shca_window *window, u32 packets, u32 psn, u64 now)
{
	if (window->timed_since && !shca_psn_before(psn, window->timed_psn))
		take_sample(window, now - window->timed_since);
	if (window->lossy && now - window->cut_at > SHCA_LOSSY_FOR_NS)
		window->lossy = false;

	window->probe_backoff = 0;
	grow(window, packets, now);
	set_spacing(window);
}

static u32 time_to_climb(u32 packets)
{
	u32 ms = 0;

	for (u32 bit = MAX_CLIMB_MS / 2; bit; bit /= 2)
		if (curve(ms | bit) < packets)
			ms |= bit;
	return ms;
}

void shca_window_lost(struct shca_window *window, enum shca_loss loss, u64 now)
{
	bool queued = window->round_trip > window->min_round_trip + QUEUE_NS;
	u32 kept = window->size * 7 / 10;

	if (loss == SHCA_LOSS_SINGLE && !queued)
		kept = max(window->size * 7 / 8, min(window->size, window->floor));

	/* A second silence says nothing new about what the path can take, nor does the first. */
	if (loss != SHCA_LOSS_SILENCE || (window->size > MIN_PACKETS && window->round_trip)) {
		window->threshold = max(kept, MIN_PACKETS);
		window->peak = window->size;
		window->climb_ms = time_to_climb(window->size - window->threshold);
	}

	if (loss == SHCA_LOSS_SILENCE) {
		/* The route may have changed. */
		window->min_round_trip = window->round_trip;
		window->size = MIN_PACKETS;
		window->probe_backoff = 0;
	} else {
		window->size = window->threshold;
		window->timed_since = 0;
	}
	window->needed = 0;
	window->cut_at = now;
	window->lossy = true;
	set_spacing(window);
}

void shca_window_marked(struct shca_window *window)
{
	window->threshold = min(window->threshold, window->size);
}

u32 shca_window_piece(const struct shca_window *window)
{
	if (!window->spacing)
		return window->size / 2;
	return clamp_t(u32, PIECE_NS / window->spacing, 1, window->size / 2);
}

void shca_window_sent(struct shca_window *window, u32 packets, u32 psn, u64 now)
{
	if (window->spacing)
		window->next_at = max(window->next_at + 2 * PIECE_NS, now) - 2 * PIECE_NS +
				  (u64)packets * window->spacing;

	if (!window->timed_since) {
		window->timed_psn = psn;
		window->timed_since = now;
	}
}

u64 shca_window_probe_ns(const struct shca_window *window)
{
	u64 slack = window->lossy ? LOSSY_PROBE_SLACK_NS : PROBE_SLACK_NS;

	return (2 * window->round_trip + slack) << window->probe_backoff;
}

void shca_window_probed(struct shca_window *window)
{
	if (window->probe_backoff < MAX_PROBE_BACKOFF)
		window->probe_backoff++;
}
