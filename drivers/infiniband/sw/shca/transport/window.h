/* SPDX-License-Identifier: GPL-2.0 */
/* How many packets a requester may have in flight, and how soon it suspects a loss. */
#ifndef SHCA_TRANSPORT_WINDOW_H
#define SHCA_TRANSPORT_WINDOW_H

#include <linux/types.h>

#define SHCA_MAX_WINDOW	1024

struct shca_window {
	u32 size;
	u32 max;
	u32 threshold;		/* below it the window doubles each round trip */
	u32 acked;		/* towards the next step, above the threshold */

	bool lossy;		/* from a loss until the window is whole again */
	u8 probe_backoff;

	/* One round trip at a time is timed. */
	u32 timed_psn;
	u64 timed_since;	/* 0 if nothing is being timed */
	u64 round_trip;
};

void shca_window_init(struct shca_window *window, u32 mtu);
void shca_window_acked(struct shca_window *window, u32 packets);

/* @silence: no later packet got through either, so start again from little. */
void shca_window_lost(struct shca_window *window, bool silence);

/* The most to send or ask for at once: then two such pieces keep the path busy. */
static inline u32 shca_window_piece(const struct shca_window *window)
{
	return window->size / 2;
}

/* All before @psn was sent for the first time, or acknowledged, at @now. */
void shca_window_time_sent(struct shca_window *window, u32 psn, u64 now);
void shca_window_time_acked(struct shca_window *window, u32 psn, u64 now);
u64 shca_window_probe_ns(const struct shca_window *window);

#endif
