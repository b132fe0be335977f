// SPDX-License-Identifier: GPL-2.0
/*
 * Deadlines move with each ACK, and are rarely reached. So the hrtimer is only ever moved earlier.
 * When a deadline moves later, the hrtimer fires early and is set again.
 */
#include "compat/compat.h"
#include "transport/timers.h"

/*
 * Each busy QP's hrtimer fires every few milliseconds for its TLP timer. With this slack, those of
 * many QPs share an interrupt.
 */
#define SLACK_NS	NSEC_PER_MSEC

void shca_timers_init(struct shca_timers *timers, const struct shca_clock *clock,
		      enum hrtimer_restart (*wake)(struct hrtimer *hrtimer))
{
	timers->clock = clock;
	hrtimer_setup(&timers->hrtimer, wake, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
}

static u64 shca_timer_slack(const struct shca_timers *timers, enum shca_timer timer)
{
	bool loose = timer == SHCA_TIMER_ACK || timer == SHCA_TIMER_TLP;

	return loose && !timers->precise ? SLACK_NS : 0;
}

/* Makes the hrtimer fire by @latest, and if it has to be set for that, not before @time. */
static void shca_timers_wake_by(struct shca_timers *timers, u64 time, u64 latest)
{
	if (timers->wakeup && timers->wakeup <= latest)
		return;

	timers->wakeup = latest;
	timers->clock->wake_at(&timers->hrtimer, time, latest - time);
}

void shca_timer_start(struct shca_timers *timers, enum shca_timer timer, u64 delay_ns)
{
	shca_timer_stop(timers, timer);
	shca_timer_by(timers, timer, shca_now(timers) + delay_ns);
}

void shca_timer_by(struct shca_timers *timers, enum shca_timer timer, u64 time)
{
	timers->deadline[timer] = min_not_zero(timers->deadline[timer], time);
	shca_timers_wake_by(timers, time, time + shca_timer_slack(timers, timer));
}

unsigned long shca_timers_expire(struct shca_timers *timers)
{
	u64 now = shca_now(timers), next = U64_MAX, latest = U64_MAX;
	unsigned long due = 0;

	for (int timer = 0; timer < SHCA_NUM_TIMERS; timer++) {
		if (timers->deadline[timer] > now) {
			next = min(next, timers->deadline[timer]);
			latest = min(latest, timers->deadline[timer] +
					     shca_timer_slack(timers, timer));
		} else if (timers->deadline[timer]) {
			shca_timer_stop(timers, timer);
			due |= BIT(timer);
		}
	}

	timers->wakeup = 0;
	if (next != U64_MAX)
		shca_timers_wake_by(timers, next, latest);
	return due;
}
