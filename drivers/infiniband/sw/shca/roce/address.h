/* SPDX-License-Identifier: GPL-2.0 */
/* What an IP address is to a network interface. */
#ifndef SHCA_ROCE_ADDRESS_H
#define SHCA_ROCE_ADDRESS_H

#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

enum shca_address_role {
	SHCA_OTHER_ADDRESS,
	SHCA_OWN_ADDRESS,
	SHCA_FAR_END,		/* the "peer" of a point-to-point IPv4 address */
};

enum shca_address_role shca_address_role(const struct net_device *ndev, const union ib_gid *gid);

#endif
