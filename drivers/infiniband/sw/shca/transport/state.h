/* SPDX-License-Identifier: GPL-2.0 */
/* Changes of a QP's state, by its owner. */
#ifndef SHCA_TRANSPORT_STATE_H
#define SHCA_TRANSPORT_STATE_H

#include "transport/qp.h"

/* Stops what @state does not allow. Flushing waits for the end of the turn. */
void shca_qp_set_state(struct shca_qp *qp, enum ib_qp_state state);

void shca_qp_set_port(struct shca_qp *qp, struct shca_port *port);

static inline void shca_qp_raise(struct shca_qp *qp, enum ib_event_type event)
{
	shca_task_post(&qp->events, BIT(event));
}

/* Note why the QP is about to fail, unless it has already. @memory may be NULL. */
void shca_qp_record_failure(struct shca_qp *qp, enum shca_cause cause, enum ib_wc_status status,
			    const struct ib_sge *memory);

/* An error that no completion tells of. */
void shca_qp_fail(struct shca_qp *qp, enum ib_event_type event);

/* Sleeps. The QP fails as if the adapter had, of a CQ overrun or a fatal error. */
void shca_qp_inject_failure(struct shca_qp *qp, enum shca_cause cause);

/* Sleeps. Takes it to Error with no event of its own: its device is about to have one. */
void shca_qp_abandon(struct shca_qp *qp);

u32 shca_qp_call_event_handler(struct shca_task *task, u32 events);

#endif
