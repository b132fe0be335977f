/* SPDX-License-Identifier: GPL-2.0 */
/* Packets that an injected fault holds back, and sends on when their time has come. */
#ifndef SHCA_DIAG_DELAY_H
#define SHCA_DIAG_DELAY_H

#include <linux/hrtimer.h>

#include "base/task.h"
#include "link/port.h"

struct shca_delayed;

struct shca_delay_queue {
	struct shca_port *port;
	struct shca_task task;		/* owns the path, and sets the timer */
	struct shca_path path;
	struct hrtimer timer;

	spinlock_t lock;		/* guards the rest; taken with bottom halves off */
	struct list_head packets;	/* by deadline */
	u32 cost;
	struct shca_delayed *yielding[SHCA_RX + 1];	/* until another has passed it */
};

void shca_delay_queue_init(struct shca_delay_queue *queue, struct shca_port *port);

/* Sends on all that it has. Nobody may be adding more. */
void shca_delay_queue_destroy(struct shca_delay_queue *queue);

/* How a packet is to be held back. */
struct shca_delay {
	const struct shca_av *av;	/* NULL if it is on its way in */
	u64 ns;
	u8 copies;
	bool yield;			/* and then let the next one in its direction go first */
};

/* Takes @held over. A line that is full loses it. */
void shca_delay_packet(struct shca_delay_queue *queue, struct shca_held *held,
		       const struct shca_delay *delay);

/* A packet has gone by, or will in @ns. */
void shca_delay_passed(struct shca_delay_queue *queue, enum shca_direction direction, u64 ns);

#endif
