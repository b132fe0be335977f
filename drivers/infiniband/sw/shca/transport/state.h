/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Changes of a QP's state. These are for the CPU that runs the QP, except for the two that sleep.
 */
#ifndef SHCA_TRANSPORT_STATE_H
#define SHCA_TRANSPORT_STATE_H

#include "transport/qp.h"

/*
 * Sets the state. Error and Reset stop the QP's timers and transmission, and drop its pending
 * replies and out-of-order packets. Reset also empties the queues. In Error, WQEs are flushed at
 * the end of the run.
 */
void shca_qp_set_state(struct shca_qp *qp, enum ib_qp_state state);

void shca_qp_set_port(struct shca_qp *qp, struct shca_port *port);

static inline void shca_qp_raise(struct shca_qp *qp, enum ib_event_type event)
{
	shca_events_raise(&qp->events, event);
}

/* Records why the QP is about to fail, unless it is in Error already. @memory may be NULL. */
void shca_qp_record_failure(struct shca_qp *qp, enum shca_cause cause, enum ib_wc_status status,
			    const struct ib_sge *memory);

/* Takes the QP to Error with an asynchronous @event, for an error that no completion reports. */
void shca_qp_fail(struct shca_qp *qp, enum ib_event_type event);

/* Fails the QP as if by a CQ overrun or a fatal error of the adapter. Sleeps. */
void shca_qp_inject_failure(struct shca_qp *qp, enum shca_cause cause);

/*
 * Takes the QP to Error with no event of its own, because its device is about to get one. Sleeps.
 */
void shca_qp_abandon(struct shca_qp *qp);

void shca_qp_call_event_handler(struct work_struct *work);

#endif
