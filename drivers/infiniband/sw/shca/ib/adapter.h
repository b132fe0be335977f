/* SPDX-License-Identifier: GPL-2.0 */
/* The InfiniBand side of an RDMA device: a node whose end ports deliver packets to QPs. */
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
 * Returns the GID at @index. The GID of an unused index has the subnet prefix and a zero GUID,
 * because the RDMA core takes the port's subnet prefix from the last entry.
 */
union ib_gid shca_adapter_gid(const struct shca_end_port *end, u32 index);

/*
 * Changes the port's CapabilityMask. Sends trap 144 if the mask changed, or if @changes has
 * IB_NOTICE_TRAP_*_CHG bits. Takes shca_fabric_lock.
 */
void shca_adapter_announce(struct shca_end_port *end, u32 set, u32 clear, u8 changes);

#endif
