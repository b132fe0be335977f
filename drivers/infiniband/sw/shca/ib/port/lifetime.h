/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Packet lifetimes, which end a credit deadlock by discarding bursts that have waited too long.
 * Call both functions from the egress's task. They return true if they have discarded a burst, and
 * otherwise make the task run again when the next lifetime expires.
 */
#ifndef SHCA_IB_PORT_LIFETIME_H
#define SHCA_IB_PORT_LIFETIME_H

#include "ib/node.h"

/* Applies the switch lifetime limit, and empties a VL that has stalled. */
bool shca_lifetime_expire(struct shca_phys_port *port, u64 now);

/* Applies HOQLife to the @vls, which have just been unable to send. */
bool shca_lifetime_expire_hoq(struct shca_phys_port *port, unsigned long vls, u64 now);

#endif
