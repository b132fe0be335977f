/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The addresses of RoCE ports. The RDMA core gives a port the addresses of its interface and of
 * each interface stacked on it, in any namespace. So the namespace and the sockets belong to the
 * address, not to the port.
 */
#ifndef SHCA_ROCE_GID_H
#define SHCA_ROCE_GID_H

#include "roce/roce.h"
#include "roce/tx_sock.h"
#include "udp/udp.h"

/**
 * struct shca_gid - one entry of a RoCE port's GID table
 * @node: the place in the hash table by address
 * @ifindex_node: the place in the hash table by interface
 * @gid: the address
 * @roce: the port
 * @ndev: the interface that has the address. The RDMA core holds it until after del_gid.
 * @net: that interface's namespace. No reference is held: see shca_gid_net_exit().
 * @index: the index in the GID table
 * @vlan_id: the interface's VLAN ID, or SHCA_NO_VLAN
 * @v1: the GID type is RoCEv1
 * @vrf: the ifindex of the interface's VRF, or 0
 * @listener: the receiving sockets. It is NULL for RoCEv1, and while they cannot be opened.
 * @tx_socks: one for each priority. They have no sockets if the address family is disabled.
 * @rcu: for freeing
 *
 * GIDs are read under RCU, and added and removed under gids_lock. Only @vrf and @listener change in
 * between, also under gids_lock.
 */
struct shca_gid {
	struct hlist_node node;
	struct hlist_node ifindex_node;
	union ib_gid gid;
	struct shca_roce_port *roce;
	struct net_device *ndev;
	struct net *net;
	u16 index;
	u16 vlan_id;
	bool v1;

	int vrf;
	struct shca_listener *listener;

	struct shca_tx_sock tx_socks[SHCA_NUM_PRIORITIES];
	struct rcu_head rcu;
};

static inline struct shca_scope shca_gid_scope(const struct shca_gid *gid)
{
	int vrf = READ_ONCE(gid->vrf);

	return (struct shca_scope){ shca_net_id(gid->net), vrf ? -vrf : gid->vlan_id };
}

int shca_gid_add(struct shca_port *port, const struct ib_gid_attr *attr);
void shca_gid_del(struct shca_port *port, const struct ib_gid_attr *attr);
void shca_gid_net_exit(struct net *net);

/* The work function of roce->repair, which retries what failed when a GID was added. */
void shca_gid_repair(struct work_struct *work);

/*
 * Does for an interface that is not Ethernet what the RDMA core does for one that is: brings the
 * GIDs in line with its addresses and its namespace. The caller holds a reference to the device.
 */
void shca_gids_follow_interface(struct shca_roce_port *roce);

/* Called under RTNL when @ndev may have joined or left a VRF. */
void shca_gid_master_changed(struct net_device *ndev);

/*
 * Returns the source GID of @av, or NULL. An address that was removed and added again at another
 * index is still found, if it is in the same namespace and VRF or VLAN. Under RCU.
 */
struct shca_gid *shca_gid_source(struct shca_roce_port *roce, const struct shca_av *av);

/*
 * Returns the entry for @dgid on the port of @source, if @source can reach it by loopback, or NULL.
 * Under RCU.
 */
struct shca_gid *shca_gid_find_own(const struct shca_gid *source, const union ib_gid *dgid);

/* Where a packet entered the host. */
struct shca_ingress {
	const struct net *net;
	int vrf;			/* RoCEv2 only */
	int ifindex;
	u32 qpn;			/* the destination QP, not yet verified */
	bool v1;
};

/*
 * Returns the GID that receives a packet for @dgid, or NULL. For a multicast group, that is any GID
 * of the right port. Under RCU.
 */
struct shca_gid *shca_gid_receiver(const struct shca_ingress *in, const union ib_gid *dgid);

#endif
