/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A QP's timers, which are deadlines behind one hrtimer. They belong to the owner of the QP's task
 * (see base/task.h), and need no lock.
 */
#ifndef SHCA_TRANSPORT_TIMERS_H
#define SHCA_TRANSPORT_TIMERS_H

#include "base/clock.h"

/*
 * The code of the shortest local ACK timeout that is used, about 17 ms. With a shorter timeout, a
 * host that is only busy could use up all seven retries.
 */
#define SHCA_MIN_TIMEOUT_CODE	12
/*
 * A timeout code of about a second, for waits that must end even if the QP's timeout is infinite.
 */
#define SHCA_LAST_RESORT_CODE	18

enum shca_timer {
	/* The local ACK timeout: go back N, which uses up a retry. */
	SHCA_TIMER_ACK,
	/* A few RTTs have passed with no response: send a tail-loss probe, which uses no retry. */
	SHCA_TIMER_TLP,
	/* The wait that an RNR NAK asked for is over. */
	SHCA_TIMER_RNR,
	/* The link refused packets, and may have room by now. */
	SHCA_TIMER_BACKOFF,
	/* The next burst is due, by the spacing of cwnd or by the pacer. */
	SHCA_TIMER_PACE,
	/* A gap before out-of-order requests, or responses, has not been filled. */
	SHCA_TIMER_REQUEST_GAP,
	SHCA_TIMER_RESPONSE_GAP,
	/* The ACK for a duplicate request was withheld, and no reply has replaced it. */
	SHCA_TIMER_WITHHELD,
	/* Poll a QP in Error for receive WQEs, which user space posts with no system call. */
	SHCA_TIMER_FLUSH,

	SHCA_NUM_TIMERS
};

struct shca_timers {
	const struct shca_clock *clock;
	u64 deadline[SHCA_NUM_TIMERS];	/* in nanoseconds; 0 if the timer is stopped */
	u64 wakeup:63;			/* the latest time at which the hrtimer fires, or 0 */
	u64 precise:1;			/* the ACK and TLP timers get no slack */
	struct hrtimer hrtimer;
};

void shca_timers_init(struct shca_timers *timers, const struct shca_clock *clock,
		      enum hrtimer_restart (*wake)(struct hrtimer *hrtimer));

static inline u64 shca_now(const struct shca_timers *timers)
{
	return timers->clock->now(timers->clock);
}

void shca_timer_start(struct shca_timers *timers, enum shca_timer timer, u64 delay_ns);

/* Makes @timer fire at @time, unless it is already set to fire earlier. */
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

/*
 * Stops the timers that are due, and returns a bit for each. Call it after the hrtimer has fired.
 */
unsigned long shca_timers_expire(struct shca_timers *timers);

#endif
