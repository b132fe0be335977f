/* SPDX-License-Identifier: GPL-2.0 */
/* The InfiniBand link of an RDMA device: a node whose end ports lead to a transport. */
#ifndef SHCA_IB_ADAPTER_H
#define SHCA_IB_ADAPTER_H

#include "ib/node.h"

struct shca_adapter {
	struct shca_node node;
	struct ib_device *ibdev;
};

int shca_adapter_init(struct shca_adapter *adapter, struct ib_device *ibdev,
		      struct net_device *ndev, u8 num_ports);

/*
 * Returns the GID at @index. An unused index still has the subnet prefix, because the RDMA core
 * takes the prefix from the last entry.
 */
union ib_gid shca_adapter_gid(const struct shca_end_port *end, u32 index);

/* Changes the port's capability mask, and sends trap 144 for that and for the other @changes. */
void shca_adapter_announce(struct shca_end_port *end, u32 set, u32 clear, u8 changes);

#endif
