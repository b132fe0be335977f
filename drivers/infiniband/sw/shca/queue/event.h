/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_QUEUE_EVENT_H
#define SHCA_QUEUE_EVENT_H

#include <rdma/ib_verbs.h>

/* Call @handler, if there is one, for each ib_event_type that has a bit in @events. */
static inline void shca_report_events(u32 events, struct ib_event *event,
				      void (*handler)(struct ib_event *, void *), void *context)
{
	for (; events && handler; events &= events - 1) {
		event->event = __ffs(events);
		handler(event, context);
	}
}

#endif
