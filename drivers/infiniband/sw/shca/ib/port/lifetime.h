/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What ends a deadlock: ports discard bursts that have waited for too long.
 * Both are for an egress's task. They return true if they have discarded one, and otherwise
 * see to it that the task has a turn when the next is due.
 */
#ifndef SHCA_IB_PORT_LIFETIME_H
#define SHCA_IB_PORT_LIFETIME_H

#include "ib/node.h"

/* By the time spent in the switch, and in a lane that has stalled. */
bool shca_lifetime_expire(struct shca_phys_port *port, u64 now);

/* By the time spent at the head of one of those @lanes, which have just been passed over. */
bool shca_lifetime_expire_hoq(struct shca_phys_port *port, unsigned long vls, u64 now);

#endif
