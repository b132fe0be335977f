/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The asynchronous events of a QP, CQ or SRQ. One worker reports those of all objects, so that a
 * cause comes before its effect. Handlers need that process context: ULPs call ib_cm_notify() from
 * them, which could deadlock in a softirq, since the CM takes its table of IDs with softirqs on.
 */
#ifndef SHCA_BASE_EVENTS_H
#define SHCA_BASE_EVENTS_H

#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

/**
 * struct shca_events - the events of one object that are yet to be reported
 * @pending: a bit for each enum ib_event_type
 * @work: calls shca_events_report() for the object
 */
struct shca_events {
	atomic_t pending;
	struct work_struct work;
};

int shca_events_module_init(void);
void shca_events_module_exit(void);

void shca_events_init(struct shca_events *events, work_func_t report);

/* Any context. */
void shca_events_raise(struct shca_events *events, enum ib_event_type type);

/* Calls @handler, unless it is NULL, for each pending event. @event names the object. */
void shca_events_report(struct shca_events *events, struct ib_event *event,
			void (*handler)(struct ib_event *, void *), void *context);

/* Sleeps until the events that have been raised are reported. */
static inline void shca_events_flush(struct shca_events *events)
{
	flush_work(&events->work);
}

/* Drops the pending events, and sleeps until the handler has returned. None may be raised later. */
static inline void shca_events_stop(struct shca_events *events)
{
	cancel_work_sync(&events->work);
}

#endif
