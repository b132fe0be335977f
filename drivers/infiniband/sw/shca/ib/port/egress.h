/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The egress of a port: its output queues. A burst waits there if the far end has no credits, if
 * other bursts are waiting, or if the cable has a rate, a delay or bit errors. Port 0 has an egress
 * too, for bursts that are addressed to the node.
 */
#ifndef SHCA_IB_PORT_EGRESS_H
#define SHCA_IB_PORT_EGRESS_H

#include <linux/hrtimer.h>

#include "base/task.h"
#include "ib/port/arbiter.h"
#include "wire/native.h"

struct shca_phys_port;

/**
 * struct shca_vl - the output queue of one virtual lane
 * @queue: the waiting struct shca_held. Only the egress's task removes them.
 * @backlog: the flow control credits of @queue, including the burst that is being sent
 * @wake_below: if not 0, an adapter's QPs are woken when @backlog falls below this
 * @moved_at: when a packet last left, or the queue became non-empty, in nanoseconds. HOQLife
 *	counts from here.
 * @vtime: on a shared uplink, the start tag of the last burst that left
 * @next_vtime: on a port that feeds a shared uplink, its next start tag; under the uplink's
 *	lock
 * @in_flight: the credits of the bursts on a cable with a delay
 * @held_back: the VL has lacked credits since a packet last left
 * @expiries: how many packets in a row have exceeded HOQLife
 * @stalled_until: until when the VL is stalled and discards all packets, in nanoseconds
 *
 * The fields up to @vtime are under the egress's lock. Those from @in_flight on belong to its task.
 */
struct shca_vl {
	struct list_head queue;
	u32 backlog;
	u32 wake_below;
	u64 moved_at;
	u64 vtime;
	u64 next_vtime;

	u32 in_flight;
	bool held_back;
	u8 expiries;
	u64 stalled_until;
};

enum {
	SHCA_EGRESS_WORK	= BIT(0),
	SHCA_EGRESS_FLUSH	= BIT(1),	/* the link has gone down */
	SHCA_EGRESS_GRANT	= BIT(2),	/* send a credit grant on the remote cable */
};

/**
 * struct shca_egress - the output side of a port
 * @lock: guards @waiting, @arbiter and the queues; taken with bottom halves off
 * @waiting: a bit for each VL that has a backlog
 * @shared: the port is the uplink of a built-in switch, and is fair among input ports
 * @arbiter: the VL arbitration tables
 * @vls: the queues
 * @task: sends the bursts. Only its owner uses the fields below.
 * @timer: wakes @task
 * @wake_at: the time for which this run will set @timer, in nanoseconds
 * @free_at: when the cable will have carried all that was sent, in nanoseconds
 * @busy: the last run stopped because the cable was not free
 * @waiting_since: since when packets have waited with no VL able to send, or 0; for
 *	PortXmitWait
 * @on_cable: the struct shca_held that are crossing a cable with a delay
 */
struct shca_egress {
	spinlock_t lock;		/* guards waiting, arbiter and the queues */
	u16 waiting;
	bool shared;
	struct shca_arbiter arbiter;
	struct shca_vl vls[SHCA_NUM_VLS];

	struct shca_task task;
	struct hrtimer timer;
	u64 wake_at;
	u64 free_at;
	bool busy;
	u64 waiting_since;
	struct list_head on_cable;
};

void shca_egress_init(struct shca_phys_port *port);

/* Frees the queued bursts. The task must be paused or never have run, and no more may be added. */
void shca_egress_destroy(struct shca_phys_port *port);

static inline void shca_egress_post(struct shca_egress *egress, u32 events)
{
	shca_task_post(&egress->task, events);
}

static inline u32 shca_egress_backlog(const struct shca_egress *egress, u8 vl)
{
	return READ_ONCE(egress->vls[vl].backlog);
}

/* Returns whether a burst on @vl may go straight through @port, with no queueing. Under RCU. */
bool shca_egress_is_clear(struct shca_phys_port *port, u8 vl);

/* Asks for the egress's task to run again no later than @time. Call it from that task. */
static inline void shca_egress_wake_by(struct shca_egress *egress, u64 time)
{
	egress->wake_at = min(egress->wake_at, time);
}

#endif
