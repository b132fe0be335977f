/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The way out of a port, for bursts that cannot go straight on: because the far end has no
 * room, because others are waiting, or because the cable takes time. All that waits in a node
 * waits here, also what is for port 0.
 */
#ifndef SHCA_IB_PORT_EGRESS_H
#define SHCA_IB_PORT_EGRESS_H

#include <linux/hrtimer.h>

#include "base/task.h"
#include "ib/port/arbiter.h"
#include "wire/native.h"

struct shca_phys_port;

/* Sizes are in credits, and times in nanoseconds. */
struct shca_vl {
	/* Under the egress's lock. */
	struct list_head queue;		/* of shca_held; only the task takes from it */
	u32 backlog;			/* with what the task is just sending */
	u32 wake_below;			/* if not 0, an adapter's QPs wait for such a backlog */
	u64 moved_at;			/* when a packet last left, or it ceased to be empty */
	u64 vtime;			/* if it is shared: of the last that left */
	u64 next_vtime;			/* under the lock of a shared one, for what comes in here */

	/* The task's own. */
	u32 in_flight;			/* on a cable with a delay */
	bool held_back;			/* for lack of credits, since a packet last left */
	u8 expiries;			/* at the head of the queue, in a row */
	u64 stalled_until;
};

enum {
	SHCA_EGRESS_WORK	= BIT(0),
	SHCA_EGRESS_FLUSH	= BIT(1),	/* the link has gone down */
	SHCA_EGRESS_GRANT	= BIT(2),	/* a remote end is to be told of its credits */
};

struct shca_egress {
	spinlock_t lock;		/* taken with bottom halves off */
	u16 waiting;			/* a bit for each lane that has a backlog */
	bool shared;			/* it is the uplink of a built-in switch */
	struct shca_arbiter arbiter;
	struct shca_vl vls[SHCA_NUM_VLS];

	/* The rest belongs to the task. */
	struct shca_task task;
	struct hrtimer timer;
	u64 wake_at;			/* what this turn will set the timer for */
	u64 free_at;			/* when the cable has carried all that has left */
	bool busy;			/* it last stopped for that */
	u64 waiting_since;		/* with packets, and none that may go; or 0 */
	struct list_head on_cable;	/* of shca_held, until they arrive */
};

void shca_egress_init(struct shca_phys_port *port);

/* Its task is paused or has never run, and nothing is added any more. */
void shca_egress_destroy(struct shca_phys_port *port);

static inline void shca_egress_post(struct shca_egress *egress, u32 events)
{
	shca_task_post(&egress->task, events);
}

static inline u32 shca_egress_backlog(const struct shca_egress *egress, u8 vl)
{
	return READ_ONCE(egress->vls[vl].backlog);
}

/* Under RCU. May a burst on that lane go straight on? */
bool shca_egress_is_clear(struct shca_phys_port *port, u8 vl);

/* For its task: it wants another turn by @time. */
static inline void shca_egress_wake_by(struct shca_egress *egress, u64 time)
{
	egress->wake_at = min(egress->wake_at, time);
}

#endif
