/* SPDX-License-Identifier: GPL-2.0 */
/* What adapters, switches and routers have in common: ports, some of which have an address. */
#ifndef SHCA_IB_NODE_H
#define SHCA_IB_NODE_H

#include <linux/netdevice.h>

#include "ib/end_port.h"
#include "ib/phys_port.h"

/*
 * Guards all that a subnet manager or a cable can change, in every node; taken with bottom
 * halves off, and never held while sending. Packets are forwarded without it.
 */
extern spinlock_t shca_fabric_lock;

#define shca_fabric_dereference(pointer) \
	rcu_dereference_protected(pointer, lockdep_is_held(&shca_fabric_lock))

/* The first five run under RCU with bottom halves off. */
struct shca_node_ops {
	/*
	 * A burst has come in. Returns the port by which it goes on, NULL if it has been seen
	 * to, or -ENOBUFS if there is no room for it. Without this, all goes to port 0.
	 */
	struct shca_phys_port *(*route)(struct shca_phys_port *in, struct shca_burst *burst);

	/* It has reached port 0. After -ENOBUFS, all past burst->sent is offered again. */
	int (*serve)(struct shca_phys_port *in, struct shca_burst *burst);

	/* As shca_forward(), for a burst of the node's own that goes by its LID. */
	int (*send)(struct shca_end_port *end, struct shca_burst *burst);

	/* Optional. From the end port's task. */
	void (*notify)(struct shca_end_port *end, u32 events);

	/* Optional. The subnet administrator has answered a request of the node's own. */
	void (*answered)(struct shca_end_port *end, const struct ib_sa_mad *answer);

	/* Sleeps. It is not in the topology; but an RDMA device is, and only begins to go. */
	void (*destroy)(struct shca_node *node);

	enum shca_node_kind kind;
};

struct shca_node {
	/* Constant, once it is in the topology. */
	const struct shca_node_ops *ops;
	const char *name;
	char *description;		/* IB_DEVICE_NODE_DESC_MAX bytes */
	struct net_device *ndev;	/* of an RDMA device, which is in its namespace */
	struct net *net;		/* of the others */
	__be64 guid;
	__be64 system_guid;
	bool in_fabric;			/* "shca fabric up" has made it */
	u8 num_ports;
	u8 num_ends;
	struct shca_phys_port *ports;	/* by number */
	struct shca_end_port *ends;
	u32 index;			/* in the topology, as are the next two */
	struct hlist_node by_name;
	struct hlist_node by_guid;

	/* Unless it is an RDMA device, which has its own. */
	char own_name[IB_DEVICE_NAME_MAX];
	char own_description[IB_DEVICE_NODE_DESC_MAX];

	/* Under the fabric lock. */
	struct shca_abilities supported;
	bool link_changed;		/* a switch's PortStateChange */
	u8 lifetime;			/* of a packet in a switch, as a code */
};

/* An RDMA device's name is kept as a pointer. Only that has @link_ops. */
int shca_node_init(struct shca_node *node, const char *name, const struct shca_node_ops *ops,
		   const struct shca_link_ops *link_ops, u8 num_ports);

/* Comes before destroying one that has been in use. It has had no cables for a grace period. */
void shca_node_stop(struct shca_node *node);
void shca_node_destroy(struct shca_node *node);

static inline bool shca_is_switch(const struct shca_node *node)
{
	return node->ops->kind == SHCA_NODE_SWITCH;
}

static inline bool shca_is_device(const struct shca_node *node)
{
	return node->ops->kind == SHCA_NODE_DEVICE;
}

/* With or without an RDMA device. */
static inline bool shca_is_adapter(const struct shca_node *node)
{
	return shca_is_device(node) || node->ops->kind == SHCA_NODE_HOST;
}

static inline u8 shca_node_type(const struct shca_node *node)
{
	if (shca_is_adapter(node))
		return RDMA_NODE_IB_CA;
	return shca_is_switch(node) ? RDMA_NODE_IB_SWITCH : RDMA_NODE_IB_ROUTER;
}

static inline struct net *shca_node_net(const struct shca_node *node)
{
	return node->ndev ? dev_net(node->ndev) : node->net;
}

#define shca_for_each_port(port, node) \
	for ((port) = (node)->ports + 1; (port) <= (node)->ports + (node)->num_ports; (port)++)

#define shca_for_each_end(end, node) \
	for ((end) = (node)->ends; (end) < (node)->ends + (node)->num_ends; (end)++)

/* Port 0 of the same node. */
static inline struct shca_phys_port *shca_port0_of(const struct shca_phys_port *port)
{
	return port->node->ports;
}

struct shca_node_spec {
	u8 num_ports;
	__be64 guid;
	__be64 system_guid;
	const char *description;
	struct shca_abilities abilities;
	bool in_fabric;

	/* For each end port, of u64 and of u16. They need not be aligned. */
	const void *port_guids;
	const void *lids;
};

/* Before the node is added to the topology. */
void shca_node_apply_spec(const struct shca_node_spec *spec, struct shca_node *node);

/* These give NULL if there is no memory. A host answers MADs, and has no RDMA device. */
struct shca_node *shca_host_create(const char *name, u8 num_ports);
struct shca_node *shca_router_create(const char *name, u8 num_ports);

#endif
