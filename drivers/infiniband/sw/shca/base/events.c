// SPDX-License-Identifier: GPL-2.0
#include "base/events.h"

/* The worker is bound to no CPU, so a real-time process on one cannot hold it up. */
static struct workqueue_struct *workqueue;

void shca_events_init(struct shca_events *events, work_func_t report)
{
	atomic_set(&events->pending, 0);
	INIT_WORK(&events->work, report);
}

void shca_events_raise(struct shca_events *events, enum ib_event_type type)
{
	atomic_or(BIT(type), &events->pending);
	queue_work(workqueue, &events->work);
}

void shca_events_report(struct shca_events *events, struct ib_event *event,
			void (*handler)(struct ib_event *, void *), void *context)
{
	for (u32 types = atomic_xchg(&events->pending, 0); types && handler; types &= types - 1) {
		event->event = __ffs(types);
		handler(event, context);
	}
}

int shca_events_module_init(void)
{
	workqueue = alloc_ordered_workqueue("shca_event", WQ_HIGHPRI | WQ_MEM_RECLAIM);
	return workqueue ? 0 : -ENOMEM;
}

void shca_events_module_exit(void)
{
	destroy_workqueue(workqueue);
}
