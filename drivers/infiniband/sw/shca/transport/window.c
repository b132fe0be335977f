// SPDX-License-Identifier: GPL-2.0
/* Slow start, additive increase and multiplicative decrease, as in TCP Reno. */
#include <linux/minmax.h>
#include <linux/sizes.h>
#include <linux/time64.h>

#include "transport/window.h"
#include "wire/psn.h"

#define INITIAL_BYTES		SZ_128K
#define MAX_BYTES		SZ_1M
#define MIN_PACKETS		2U

#define MIN_PROBE_NS		(4ULL * NSEC_PER_MSEC)
#define MAX_PROBE_BACKOFF	16

void shca_window_init(struct shca_window *window, u32 mtu)
{
	u32 max = min_t(u32, MAX_BYTES / mtu, SHCA_MAX_WINDOW);

	*window = (struct shca_window){ .size = INITIAL_BYTES / mtu, .max = max, .threshold = max };
}

void shca_window_acked(struct shca_window *window, u32 packets)
{
	if (window->size < window->threshold) {
		window->size = min(window->size + packets, window->threshold);
	} else if (window->size < window->max) {
		window->acked += packets;
		if (window->acked >= window->size) {
			window->acked = 0;
			window->size++;
		}
	} else {
		window->lossy = false;
	}
}

void shca_window_lost(struct shca_window *window, bool silence)
{
	/* A second silence says nothing new about what the path can take. */
	if (window->size > MIN_PACKETS)
		window->threshold = max(window->size / 2, MIN_PACKETS);
	window->size = silence ? MIN_PACKETS : min(window->size, window->threshold);
	window->acked = 0;

	window->lossy = true;
	window->timed_since = 0;
	if (silence && window->probe_backoff < MAX_PROBE_BACKOFF)
		window->probe_backoff++;
}

void shca_window_time_sent(struct shca_window *window, u32 psn, u64 now)
{
	if (window->timed_since)
		return;

	window->timed_psn = psn;
	window->timed_since = now;
}

void shca_window_time_acked(struct shca_window *window, u32 psn, u64 now)
{
	u64 sample = now - window->timed_since;

	if (!window->timed_since || shca_psn_before(psn, window->timed_psn))
		return;

	window->round_trip = window->round_trip ? (7 * window->round_trip + sample) / 8 : sample;
	window->timed_since = 0;
	window->probe_backoff = 0;
}

u64 shca_window_probe_ns(const struct shca_window *window)
{
	return max(3 * window->round_trip, MIN_PROBE_NS) << window->probe_backoff;
}
