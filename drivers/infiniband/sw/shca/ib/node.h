/* SPDX-License-Identifier: GPL-2.0 */
/* Nodes: what adapters, switches and routers have in common. */
#ifndef SHCA_IB_NODE_H
#define SHCA_IB_NODE_H

#include <linux/netdevice.h>

#include "ib/end_port.h"
#include "ib/phys_port.h"

/*
 * Guards, in every node, the state that a subnet manager sets or that changes when a cable is
 * plugged or pulled. It is taken with bottom halves off, and never held while sending. Packets are
 * forwarded without it.
 */
extern spinlock_t shca_fabric_lock;

#define shca_fabric_dereference(pointer) \
	rcu_dereference_protected(pointer, lockdep_is_held(&shca_fabric_lock))

/**
 * struct shca_node_ops - how one kind of node behaves
 * @route: picks the output port for a burst that has arrived. Returns NULL if it has consumed
 *	the burst, or ERR_PTR(-ENOBUFS) if there is no room. Without this, all bursts go to port 0.
 * @serve: handles a burst that has reached port 0. After -ENOBUFS, the packets past
 *	burst->sent are offered again.
 * @send: sends a LID-routed burst of the node's own, and returns as shca_forward()
 * @notify: optional. Gets the SHCA_END_ASYNC_EVENTS of an end port, from its task.
 * @answered: optional. Gets the subnet administrator's response to a request of the node's
 *	own.
 * @destroy: frees a node that has left the topology, or starts to remove an RDMA device.
 *	Sleeps.
 * @kind: which kind of node this is
 *
 * All but @destroy run under RCU with bottom halves off.
 */
struct shca_node_ops {
	struct shca_phys_port *(*route)(struct shca_phys_port *in, struct shca_burst *burst);

	int (*serve)(struct shca_phys_port *in, struct shca_burst *burst);

	int (*send)(struct shca_end_port *end, struct shca_burst *burst);

	void (*notify)(struct shca_end_port *end, u32 events);

	void (*answered)(struct shca_end_port *end, const struct ib_sa_mad *answer);

	void (*destroy)(struct shca_node *node);

	enum shca_node_kind kind;
};

/**
 * struct shca_node - an InfiniBand adapter, switch or router
 * @ops: the behaviour of this kind of node
 * @name: the name that users know it by
 * @description: the NodeDescription, of IB_DEVICE_NODE_DESC_MAX bytes
 * @ndev: for an RDMA device or its built-in switch, the interface whose namespace it is in
 * @net: for any other node, its network namespace
 * @guid: the node GUID
 * @system_guid: the system image GUID
 * @in_fabric: "shca fabric up" created the node
 * @num_ports: the number of physical ports
 * @num_ends: the number of end ports
 * @ports: the ports by number, from port 0
 * @ends: the end ports
 * @index: the index in the topology; under shca_topology_lock
 * @by_name: the place in the topology's table of names; under the same lock
 * @by_guid: the place in its table of GUIDs; under the same lock
 * @own_name: the storage for @name, unless the node is an RDMA device
 * @own_description: the storage for @description, unless the node is an RDMA device
 * @supported: the widths and speeds of its ports; under shca_fabric_lock
 * @link_changed: a switch's PortStateChange; under the same lock
 * @lifetime: a switch's LifeTimeValue code; written under the same lock
 *
 * The fields up to @ends are constant once the node is in the topology.
 */
struct shca_node {
	const struct shca_node_ops *ops;
	const char *name;
	char *description;
	struct net_device *ndev;
	struct net *net;
	__be64 guid;
	__be64 system_guid;
	bool in_fabric;
	u8 num_ports;
	u8 num_ends;
	struct shca_phys_port *ports;
	struct shca_end_port *ends;
	u32 index;
	struct hlist_node by_name;
	struct hlist_node by_guid;

	char own_name[IB_DEVICE_NAME_MAX];
	char own_description[IB_DEVICE_NODE_DESC_MAX];

	struct shca_abilities supported;
	bool link_changed;
	u8 lifetime;
};

/*
 * @link_ops is NULL unless the node is an RDMA device. For an RDMA device, node->name points to
 * @name instead of to a copy, so that it follows a rename.
 */
int shca_node_init(struct shca_node *node, const char *name, const struct shca_node_ops *ops,
		   const struct shca_link_ops *link_ops, u8 num_ports);

/*
 * Stops the tasks and timers of a node that has been in use, before shca_node_destroy(). The node
 * must have had no cables for a grace period.
 */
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

/* Returns whether @node is a channel adapter, with or without an RDMA device. */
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

/* Returns port 0 of the node that @port belongs to. */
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

	/*
	 * The port GUIDs (u64) and LIDs (u16), one for each end port. Either array may be NULL or
	 * unaligned.
	 */
	const void *port_guids;
	const void *lids;
};

/* Gives @node the settings in @spec. Call it before the node is added to the topology. */
void shca_node_apply_spec(const struct shca_node_spec *spec, struct shca_node *node);

/*
 * These return NULL if there is no memory. A host is an adapter that only answers MADs, and has no
 * RDMA device.
 */
struct shca_node *shca_host_create(const char *name, u8 num_ports);
struct shca_node *shca_router_create(const char *name, u8 num_ports);

#endif
