/* SPDX-License-Identifier: GPL-2.0 */
/* A switch's part in congestion control: FECN on packets that leave a long queue. */
#ifndef SHCA_IB_PORT_MARKING_H
#define SHCA_IB_PORT_MARKING_H

#include "link/burst.h"

struct shca_phys_port;

/* When a switch's port marks packets with FECN. */
struct shca_marking {
	u8 threshold;			/* 0 for never, up to 15 for the shortest queue */
	u8 min_blocks;
	u16 marking_rate;		/* packets that pass unmarked between two marks */
	bool as_victim;			/* also while it is itself held back */
	u16 unmarked;			/* belongs to the port's egress */
};

/* For the egress of a switch's port. A @victim's queue is long for lack of credits. */
void shca_mark_fecn(struct shca_phys_port *port, struct shca_burst *burst, bool victim);

#endif
