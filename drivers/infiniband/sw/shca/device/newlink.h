/* SPDX-License-Identifier: GPL-2.0 */
/* The link types of "rdma link add". */
#ifndef SHCA_DEVICE_NEWLINK_H
#define SHCA_DEVICE_NEWLINK_H

#include <linux/netdevice.h>

struct shca_plan;

void shca_link_types_register(void);
void shca_link_types_unregister(void);

/* As "rdma link add" with the type shca_ib, but by a @plan. Logs why it fails. */
int shca_newlink_planned(const char *name, struct net_device *ndev, const struct shca_plan *plan);

/* roce_device.c and ib_device.c. The interface is Ethernet, or the loopback. */
int shca_roce_device_add(const char *name, struct net_device *ndev, bool v1);
int shca_ib_device_add(const char *name, struct net_device *ndev, const struct shca_plan *plan);

#endif
