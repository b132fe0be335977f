/* SPDX-License-Identifier: GPL-2.0 */
/* A RoCE port on a network interface. */
#ifndef SHCA_ROCE_ROCE_H
#define SHCA_ROCE_ROCE_H

#include <linux/netdevice.h>

#include "diag/echo.h"
#include "udp/listener.h"

struct shca_roce_port {
	struct shca_port port;
	struct ib_device *ibdev;
	struct net_device *ndev;
	netdevice_tracker tracker;	/* the core lets go of it while it can still query us */
	u64 serial;			/* older ports have lower ones */
	enum shca_setting bursts;	/* may change at any time */
	struct shca_echo_port echo;

	/* Guards the list, and the dst of each path on it; taken with bottom halves off. */
	spinlock_t paths_lock;
	struct hlist_head paths;

	/* Written under the lock in gid.c. */
	struct shca_gid __rcu *gids[SHCA_GID_TABLE_LEN];

	/* Counts the changes, to GIDs and groups, after which routes are looked up again. */
	atomic64_t generation;

	struct delayed_work repair;	/* see shca_gid_repair() */
	atomic_t lacks_gid;		/* adding one has failed */
};

static inline struct shca_roce_port *to_roce(struct shca_port *port)
{
	return container_of(port, struct shca_roce_port, port);
}

/*
 * The interface to tell the core of. It finds no address for a port on a VLAN, so it
 * is given the real one, and shca_gid_add() turns down those outside the VLAN.
 */
static inline struct net_device *shca_roce_core_netdev(const struct shca_roce_port *roce)
{
	return rdma_vlan_dev_real_dev(roce->ndev) ?: roce->ndev;
}

int shca_roce_module_init(void);
void shca_roce_module_exit(void);

int shca_roce_init(struct shca_roce_port *roce, struct ib_device *ibdev, struct net_device *ndev);
void shca_roce_destroy(struct shca_roce_port *roce);

/* @net is an shca_net_id(). */
bool shca_roce_has_gid_in(struct shca_port *port, u32 net);

/* Take state and MTU from the interface. True if consumers should hear of it. */
bool shca_roce_refresh(struct shca_roce_port *roce);

/* tx.c */
int shca_roce_transmit(struct shca_port *port, struct shca_path *path, const struct shca_av *av,
		       struct shca_burst *burst);

/* Does @roce leave segmentation to its interface? */
bool shca_roce_bursts(const struct shca_roce_port *roce);

/* rx.c */
extern const struct shca_udp_proto shca_roce_proto;

/* As packet_type.func, for RoCEv1. */
int shca_roce_v1_receive(struct sk_buff *skb, struct net_device *ndev, struct packet_type *type,
			 struct net_device *orig_ndev);

/* group.c */
/* As shca_link_ops.join and leave. */
int shca_group_join(struct shca_port *port, const union ib_gid *mgid, u32 net);
void shca_group_leave(struct shca_port *port, const union ib_gid *mgid, u32 net);

/* Under RTNL, after any change of an interface. @gone, if any, is leaving its namespace. */
void shca_groups_follow(const struct net_device *gone);

#endif
