/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_LINK_RX_H
#define SHCA_LINK_RX_H

#include <linux/netdevice.h>

#include "link/port.h"

/*
 * Under RCU with bottom halves off. @skb starts after its UDP header, and stays
 * the caller's. Returns the port that it was for, or NULL.
 */
struct shca_port *shca_roce_receive(struct net *net, int vrf, struct sk_buff *skb);

/* As packet_type.func, for RoCEv1. */
int shca_roce_v1_receive(struct sk_buff *skb, struct net_device *ndev, struct packet_type *type,
			 struct net_device *orig_ndev);

#endif
