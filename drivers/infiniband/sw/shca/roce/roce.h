/* SPDX-License-Identifier: GPL-2.0 */
/* A RoCE port on a network interface. */
#ifndef SHCA_ROCE_ROCE_H
#define SHCA_ROCE_ROCE_H

#include <linux/netdevice.h>

#include "link/port.h"

struct shca_roce {
	struct shca_port port;
	struct ib_device *ibdev;
	struct net_device *ndev;
	netdevice_tracker tracker;	/* the core lets go of it while it can still query us */
	u64 serial;			/* older ports have lower ones */
	bool active;			/* written under RTNL */

	/* Written under the lock in gid.c. */
	struct shca_gid __rcu *gids[SHCA_GID_TABLE_LEN];

	/* Counts the changes, to GIDs and groups, after which routes are looked up again. */
	atomic64_t generation;

	struct delayed_work repair;	/* see shca_gid_repair() */
	atomic_t lacks_gid;		/* adding one has failed */
};

static inline struct shca_roce *to_roce(struct shca_port *port)
{
	return container_of(port, struct shca_roce, port);
}

/*
 * The interface to tell the core of. It finds no address for a port on a VLAN, so it
 * is given the real one, and shca_gid_add() turns down those outside the VLAN.
 */
static inline struct net_device *shca_roce_core_netdev(const struct shca_roce *roce)
{
	return rdma_vlan_dev_real_dev(roce->ndev) ?: roce->ndev;
}

int shca_roce_module_init(void);
void shca_roce_module_exit(void);

int shca_roce_init(struct shca_roce *roce, struct ib_device *ibdev, struct net_device *ndev);
void shca_roce_destroy(struct shca_roce *roce);

/* @net is an shca_net_id(). */
bool shca_roce_has_gid_in(struct shca_port *port, u32 net);

/* Take state and MTU from the interface. True if consumers should hear of it. */
bool shca_roce_refresh(struct shca_roce *roce);

#endif
