/* SPDX-License-Identifier: GPL-2.0 */
/* A RoCE port on a network interface. */
#ifndef SHCA_ROCE_ROCE_H
#define SHCA_ROCE_ROCE_H

#include <linux/netdevice.h>
#include <rdma/ib_pma.h>

#include "diag/echo.h"
#include "roce/peer.h"
#include "udp/listener.h"

/**
 * struct shca_roce_port - a RoCE port on a network interface
 * @port: the part that the transport sees
 * @ibdev: the RDMA device
 * @ndev: the interface
 * @tracker: our reference to @ndev. The RDMA core may query the port after dropping its own.
 * @serial: orders ports by age, with the oldest lowest
 * @echo: the settings of "shca probe"
 * @paths_lock: guards @paths and the dst of each path on it; taken with bottom halves off
 * @paths: the paths (struct shca_roce_path) that hold a route
 * @peers: what the port has learned of the addresses that it sends to
 * @gids: the GID table; read under RCU, and written under gids_lock
 * @generation: counts the changes to GIDs and groups, after which routes are looked up again
 * @repair: runs shca_gid_repair()
 * @lacks_gid: adding a GID has failed, so the RDMA core must offer them all again
 */
struct shca_roce_port {
	struct shca_port port;
	struct ib_device *ibdev;
	struct net_device *ndev;
	netdevice_tracker tracker;
	u64 serial;
	struct shca_echo_port echo;

	spinlock_t paths_lock;		/* guards paths, and their routes */
	struct hlist_head paths;

	struct shca_roce_peers peers;

	struct shca_gid __rcu *gids[SHCA_GID_TABLE_LEN];

	atomic64_t generation;

	struct delayed_work repair;
	atomic_t lacks_gid;
};

static inline struct shca_roce_port *to_roce(struct shca_port *port)
{
	return container_of(port, struct shca_roce_port, port);
}

/*
 * Returns the interface to give the RDMA core. The core finds no address for a port on a VLAN, so
 * it is given the VLAN's parent, and shca_gid_add() refuses the addresses outside the VLAN.
 */
static inline struct net_device *shca_roce_core_netdev(const struct shca_roce_port *roce)
{
	return rdma_vlan_dev_real_dev(roce->ndev) ?: roce->ndev;
}

int shca_roce_module_init(void);
void shca_roce_module_exit(void);

int shca_roce_init(struct shca_roce_port *roce, struct ib_device *ibdev, struct net_device *ndev);
void shca_roce_destroy(struct shca_roce_port *roce);

/* Returns whether @port has a GID in the namespace whose shca_net_id() is @net. */
bool shca_roce_has_gid_in(struct shca_port *port, u32 net);

/* Takes the port's state and MTU from its interface. Returns whether to send a port event. */
bool shca_roce_refresh(struct shca_roce_port *roce);

/* tx.c */
int shca_roce_transmit(struct shca_port *port, struct shca_path *path, const struct shca_av *av,
		       struct shca_burst *burst);

/* pma.c. Answers a Get of port counters. Returns false for any other MAD. */
bool shca_roce_pma(const struct shca_port *port, const struct ib_mad_hdr *request,
		   struct ib_pma_mad *reply);

/* rx.c */
extern const struct shca_udp_proto shca_roce_proto;

/* Receives a RoCEv1 frame, as packet_type.func. */
int shca_roce_v1_receive(struct sk_buff *skb, struct net_device *ndev, struct packet_type *type,
			 struct net_device *orig_ndev);

/* group.c */
/* These two are shca_link_ops.join and shca_link_ops.leave. */
int shca_group_join(struct shca_port *port, const union ib_gid *mgid, u32 net);
void shca_group_leave(struct shca_port *port, const union ib_gid *mgid, u32 net);

/*
 * Moves multicast memberships to the right interface after any netdev event. @gone, if set, is an
 * interface that is leaving its namespace. Under RTNL.
 */
void shca_groups_follow(const struct net_device *gone);

#endif
