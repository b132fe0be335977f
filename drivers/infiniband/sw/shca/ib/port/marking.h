/* SPDX-License-Identifier: GPL-2.0 */
/* A switch's part in congestion control: FECN on packets that leave a long queue. */
#ifndef SHCA_IB_PORT_MARKING_H
#define SHCA_IB_PORT_MARKING_H

#include "ib/node.h"

/* For the egress of a switch's port. A @victim's queue is long for lack of credits. */
void shca_mark(struct shca_ibport *port, struct shca_burst *burst, bool victim);

#endif
