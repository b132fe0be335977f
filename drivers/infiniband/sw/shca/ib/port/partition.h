/* SPDX-License-Identifier: GPL-2.0 */
/* A switch's port keeps the host behind it to its partitions, whatever that host does. */
#ifndef SHCA_IB_PORT_PARTITION_H
#define SHCA_IB_PORT_PARTITION_H

#include "ib/node.h"

bool shca_partition_check(struct shca_ibport *port, enum shca_direction direction,
			  const struct shca_burst *burst);

/* With bottom halves off. What may not pass is counted, and the subnet manager is told. */
static inline bool shca_partition_allows(struct shca_ibport *port, enum shca_direction direction,
					 const struct shca_burst *burst)
{
	return !(READ_ONCE(port->enforcing) & BIT(direction)) ||
	       burst->lane == SHCA_MANAGEMENT_VL || shca_partition_check(port, direction, burst);
}

#endif
