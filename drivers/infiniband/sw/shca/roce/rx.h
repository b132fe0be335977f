/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_ROCE_RX_H
#define SHCA_ROCE_RX_H

#include <linux/netdevice.h>

#include "udp/listener.h"

extern const struct shca_service shca_roce_service;

/* As packet_type.func, for RoCEv1. */
int shca_roce_v1_receive(struct sk_buff *skb, struct net_device *ndev, struct packet_type *type,
			 struct net_device *orig_ndev);

#endif
