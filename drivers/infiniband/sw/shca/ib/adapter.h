/* SPDX-License-Identifier: GPL-2.0 */
/* The InfiniBand link of an adapter: a node with a transport behind its ports. */
#ifndef SHCA_IB_ADAPTER_H
#define SHCA_IB_ADAPTER_H

#include "ib/node.h"

struct shca_adapter {
	struct shca_node node;
	struct ib_device *ibdev;
};

int shca_adapter_init(struct shca_adapter *adapter, struct ib_device *ibdev,
		      struct net_device *ndev, u8 num_ports);

/* An index that has no GUID still has the prefix: the core takes that from the last. */
union ib_gid shca_adapter_gid(const struct shca_end_port *end, u32 index);

/* Tells the subnet manager of new capabilities, and of the @changes of trap 144. */
void shca_adapter_announce(struct shca_end_port *end, u32 set, u32 clear, u8 changes);

#endif
