/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_DEVICE_H
#define SHCA_DEVICE_H

#include <linux/types.h>

struct net;
struct shca_dev;

/* Offers "rdma link add ... type shca" and "type shca_v1". */
int shca_devices_init(void);

/* Withdraws them, and removes every device. */
void shca_devices_exit(void);

/*
 * The next device that @net may see, with @name unless that is NULL. @cursor starts at 0,
 * and moves past it. Release it with ib_device_put().
 */
struct shca_dev *shca_device_next(const struct net *net, const char *name, u64 *cursor);

/* Looks at the port's state again, and tells consumers of a change. Takes RTNL. */
void shca_device_refresh(struct shca_dev *dev);

#endif
