/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The addresses of RoCE ports. The RDMA core gives a port those of its
 * interface and of each one stacked on it, in any namespace. So the namespace and
 * the sockets belong to the address, not to the port.
 */
#ifndef SHCA_ROCE_GID_H
#define SHCA_ROCE_GID_H

#include "roce/roce.h"
#include "roce/tx_sock.h"
#include "udp/udp.h"

/* Constant while published, and read under RCU. */
struct shca_gid {
	struct hlist_node node;
	struct hlist_node ifindex_node;
	union ib_gid gid;
	struct shca_roce_port *roce;
	struct net_device *ndev;	/* the core holds it until after del_gid */
	struct net *net;
	u16 index;
	u16 vlan_id;
	bool v1;

	/* These change, under the lock in gid.c, when the interface joins or leaves a VRF. */
	int vrf;			/* its ifindex, or 0 */
	struct shca_listener *listener;	/* NULL for RoCEv1, and while it cannot be opened */

	struct shca_tx_sock tx_socks[SHCA_NUM_PRIORITIES];	/* with no sockets if its family is off */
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

/* For roce->repair: tries again what failed when a GID was added. */
void shca_gid_repair(struct work_struct *work);

/* Under RTNL: @ndev has another master, or none. */
void shca_gid_master_changed(struct net_device *ndev);

/* The address that @av sends from, even if it came back at another index within its scope. */
struct shca_gid *shca_gid_source(struct shca_roce_port *roce, const struct shca_av *av);

/* The address @dgid of the same port, if @source can reach that without the wire. */
struct shca_gid *shca_gid_find_own(const struct shca_gid *source, const union ib_gid *dgid);

/* How a packet came in. */
struct shca_ingress {
	const struct net *net;
	int vrf;			/* RoCEv2 only */
	int ifindex;
	u32 qpn;			/* that it is for, not yet verified */
	bool v1;
};

/* The address that receives a packet for @dgid. For a group, any of the right port. */
struct shca_gid *shca_gid_receiver(const struct shca_ingress *in, const union ib_gid *dgid);

#endif
