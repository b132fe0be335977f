/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Adaptive routing. A switch may send a flow through any port from which the LFTs reach its DLID in
 * as many hops as from the usual port. So each hop brings the flow nearer, and it cannot loop. A
 * flow that moves may be reordered, which only reliable services correct. Other services follow the
 * LFT.
 */
#ifndef SHCA_IB_TOPO_ADAPTIVE_H
#define SHCA_IB_TOPO_ADAPTIVE_H

#include "ib/topo/switch.h"

/* Turns adaptive routing on or off. Under shca_topology_lock. */
int shca_adaptive_set(struct shca_switch *sw, bool on);

/*
 * Returns the output port for @burst, for which the LFT gives @usual. Under RCU with bottom halves
 * off.
 */
struct shca_phys_port *
shca_adaptive_port(struct shca_adaptive *adaptive, const struct shca_phys_port *in,
		   struct shca_phys_port *usual, const struct shca_burst *burst);

#endif
