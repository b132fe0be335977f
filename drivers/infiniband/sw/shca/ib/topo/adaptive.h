/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Adaptive routing. A switch may send a flow by any port from which the tables reach its LID over
 * as many cables as from the usual one, so each step brings it nearer and it cannot loop. A flow
 * that moves may overtake itself, which only RC puts right: all else keeps to the tables.
 */
#ifndef SHCA_IB_TOPO_ADAPTIVE_H
#define SHCA_IB_TOPO_ADAPTIVE_H

#include "ib/topo/switch.h"

/* Under the topology lock. */
int shca_adaptive_set(struct shca_switch *sw, bool on);

/* Under RCU with bottom halves off. The port for @burst, whose table gives @usual. */
struct shca_phys_port *
shca_adaptive_port(struct shca_adaptive *adaptive, const struct shca_phys_port *in,
		   struct shca_phys_port *usual, const struct shca_burst *burst);

#endif
