/* SPDX-License-Identifier: GPL-2.0 */
/* The delay queue, in which fault injection holds packets back until their deadlines. */
#ifndef SHCA_DIAG_DELAY_H
#define SHCA_DIAG_DELAY_H

#include <linux/hrtimer.h>

#include "base/task.h"
#include "link/port.h"

struct shca_delayed;

struct shca_delay_queue {
	struct shca_port *port;
	struct shca_task task;		/* sends the packets, and owns path and timer */
	struct shca_path path;
	struct hrtimer timer;

	spinlock_t lock;		/* guards the fields below; taken with bottom halves off */
	struct list_head packets;	/* ordered by deadline */
	u32 cost;
	/* For each direction, the reordered packet that waits to be overtaken, or NULL. */
	struct shca_delayed *yielding[SHCA_RX + 1];
};

void shca_delay_queue_init(struct shca_delay_queue *queue, struct shca_port *port);

/* Sends or delivers all queued packets at once. Call it once no more can be added. */
void shca_delay_queue_destroy(struct shca_delay_queue *queue);

/* How a packet is to be held back. */
struct shca_delay {
	const struct shca_av *av;	/* where to send the packet; NULL for a received one */
	u64 ns;
	u8 copies;
	/* Reorder: let the next packet in this direction go first. */
	bool yield;
};

/* Queues @held, and takes ownership of it. If the queue is full, the packet is dropped. */
void shca_delay_packet(struct shca_delay_queue *queue, struct shca_held *held,
		       const struct shca_delay *delay);

/*
 * Tells the queue that a packet in @direction has gone by, or will in @ns. That releases the
 * reordered packet, if any, that waits to be overtaken.
 */
void shca_delay_passed(struct shca_delay_queue *queue, enum shca_direction direction, u64 ns);

#endif
