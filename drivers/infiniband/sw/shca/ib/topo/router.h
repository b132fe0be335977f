/* SPDX-License-Identifier: GPL-2.0 */
/* A router. Each of its ports is in a subnet of its own, and it forwards between those by GID. */
#ifndef SHCA_IB_TOPO_ROUTER_H
#define SHCA_IB_TOPO_ROUTER_H

#include "ib/node.h"

/* NULL if there is no memory. */
struct shca_node *shca_router_create(const char *name, u8 num_ports);

#endif
