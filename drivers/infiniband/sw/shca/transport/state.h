/* SPDX-License-Identifier: GPL-2.0 */
/* Changes of a QP's state, by its owner. */
#ifndef SHCA_TRANSPORT_STATE_H
#define SHCA_TRANSPORT_STATE_H

#include "transport/qp.h"

/* Stops what @state does not allow. Flushing waits for the end of the turn. */
void shca_qp_set_state(struct shca_qp *qp, enum ib_qp_state state);

static inline void shca_qp_raise(struct shca_qp *qp, enum ib_event_type event)
{
	shca_task_post(&qp->events, BIT(event));
}

/* An error that no completion tells of. */
void shca_qp_fail(struct shca_qp *qp, enum ib_event_type event);

u32 shca_qp_call_event_handler(struct shca_task *task, u32 events);

#endif
