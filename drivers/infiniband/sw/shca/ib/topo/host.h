/* SPDX-License-Identifier: GPL-2.0 */
/* An adapter with no RDMA device. It answers management packets, and swallows the rest. */
#ifndef SHCA_IB_TOPO_HOST_H
#define SHCA_IB_TOPO_HOST_H

#include "ib/node.h"

/* NULL if there is no memory. */
struct shca_node *shca_host_create(const char *name, u8 num_ports);

#endif
