/* SPDX-License-Identifier: GPL-2.0 */
/* A switch's part in congestion control: it sets FECN on packets that leave a long queue. */
#ifndef SHCA_IB_PORT_MARKING_H
#define SHCA_IB_PORT_MARKING_H

#include "link/burst.h"

struct shca_phys_port;

/* The rules by which a switch port sets FECN. */
struct shca_marking {
	/* Congestion threshold: 0 never marks, 15 marks the soonest. */
	u8 threshold;
	u8 min_blocks;
	u16 marking_rate;		/* packets that pass unmarked between two marks */
	bool as_victim;			/* mark even while the port itself lacks credits */
	/* Packets since the last mark; belongs to the egress's task. */
	u16 unmarked;
};

/*
 * Sets FECN in @burst if the rules say so. @victim means that the queue is long for lack of
 * credits. For the egress's task.
 */
void shca_mark_fecn(struct shca_phys_port *port, struct shca_burst *burst, bool victim);

#endif
