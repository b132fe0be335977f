/* SPDX-License-Identifier: GPL-2.0 */
/* A QP's timers. They are deadlines that its owner keeps, behind one hrtimer. */
#ifndef SHCA_TRANSPORT_TIMERS_H
#define SHCA_TRANSPORT_TIMERS_H

#include "base/clock.h"

/* About 17 ms. A host can be busy for longer than seven shorter timeouts. */
#define SHCA_MIN_TIMEOUT_CODE	12
/* About a second, for a wait that must end though the QP has no timeout. */
#define SHCA_LAST_RESORT_CODE	18

enum shca_timer {
	/* Packets are unacknowledged for the QP's timeout: send again, using up a retry. */
	SHCA_TIMER_ACK,
	/* The same for a few round trips: send one or two again. Uses no retry. */
	SHCA_TIMER_TLP,
	/* The wait that an RNR NAK asked for is over. */
	SHCA_TIMER_RNR,
	/* The link turned packets away, and may have room by now. */
	SHCA_TIMER_BACKOFF,
	/* It is time for the next burst, by the window's spacing or by the pacer. */
	SHCA_TIMER_PACE,
	/* Requests, or responses, came early and those before them never did. */
	SHCA_TIMER_REQUEST_GAP,
	SHCA_TIMER_RESPONSE_GAP,
	/* The ACK for a duplicate was withheld, and no reply has made up for it. */
	SHCA_TIMER_WITHHELD,
	/* A program may have posted receives to its QP in Error, which takes no system call. */
	SHCA_TIMER_FLUSH,

	SHCA_NUM_TIMERS
};

struct shca_timers {
	const struct shca_clock *clock;
	u64 deadline[SHCA_NUM_TIMERS];	/* 0 if stopped */
	u64 wakeup;			/* what the hrtimer is set for, or 0 */
	struct hrtimer hrtimer;
};

void shca_timers_init(struct shca_timers *timers, const struct shca_clock *clock,
		      enum hrtimer_restart (*wake)(struct hrtimer *hrtimer));

static inline u64 shca_now(const struct shca_timers *timers)
{
	return timers->clock->now(timers->clock);
}

void shca_timer_start(struct shca_timers *timers, enum shca_timer timer, u64 delay_ns);

/* Makes it fire at @time, unless it will before. */
void shca_timer_by(struct shca_timers *timers, enum shca_timer timer, u64 time);

static inline void shca_timer_stop(struct shca_timers *timers, enum shca_timer timer)
{
	timers->deadline[timer] = 0;
}

static inline bool shca_timer_running(const struct shca_timers *timers, enum shca_timer timer)
{
	return timers->deadline[timer];
}

static inline void shca_timers_stop_all(struct shca_timers *timers)
{
	memset(timers->deadline, 0, sizeof(timers->deadline));
}

/* After the hrtimer has fired. Stops the timers that are due, and returns a bit for each. */
unsigned long shca_timers_expire(struct shca_timers *timers);

#endif
