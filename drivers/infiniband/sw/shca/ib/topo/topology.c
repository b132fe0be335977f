// SPDX-License-Identifier: GPL-2.0
#include <linux/etherdevice.h>
#include <linux/hashtable.h>
#include <linux/if_arp.h>
#include <linux/jhash.h>
#include <linux/siphash.h>
#include <linux/utsname.h>

#include "ib/node.h"
#include "ib/topo/topology.h"

/*
 * A locally administered OUI for GUIDs. It differs from the vendor ID, because the SRP target uses
 * its GUID as a service ID, and the connection manager reserves those that start with 0x02.
 */
#define GUID_OUI	0x065348ULL
#define GUID_SERIAL	GENMASK_ULL(39, 0)

/* shca_topology_lock also guards the tables of nodes below. */
DEFINE_MUTEX(shca_topology_lock);
static DEFINE_XARRAY_ALLOC1(nodes);
static DEFINE_HASHTABLE(by_guid, 11);
static DEFINE_HASHTABLE(by_port_guid, 11);
static DEFINE_HASHTABLE(by_name, 11);

/* RDMA devices are in a list and not in by_name, since they can be renamed at any time. */
static HLIST_HEAD(devices);

static u32 shca_topology_name_key(const char *name)
{
	return jhash(name, strlen(name), 0);
}

struct shca_node *shca_topology_next(const struct net *net, unsigned long *index)
{
	struct shca_node *node;
	unsigned long at;

	lockdep_assert_held(&shca_topology_lock);
	xa_for_each_start(&nodes, at, node, *index) {
		if (net_eq(shca_node_net(node), net)) {
			*index = at;
			return node;
		}
	}
	return NULL;
}

struct shca_node *shca_topology_find(const struct net *net, const char *name)
{
	struct shca_node *node;

	lockdep_assert_held(&shca_topology_lock);
	hash_for_each_possible(by_name, node, by_name, shca_topology_name_key(name))
		if (net_eq(shca_node_net(node), net) && !strcmp(node->name, name))
			return node;
	hlist_for_each_entry(node, &devices, by_name)
		if (net_eq(shca_node_net(node), net) && !strcmp(node->name, name))
			return node;
	return NULL;
}

static bool shca_topology_node_has_guid(__be64 guid)
{
	const struct shca_node *node;

	hash_for_each_possible(by_guid, node, by_guid, be64_to_cpu(guid))
		if (node->guid == guid)
			return true;
	return false;
}

static bool shca_topology_port_has_guid(__be64 guid)
{
	const struct shca_end_port *end;

	hash_for_each_possible(by_port_guid, end, by_guid, be64_to_cpu(guid))
		if (end->address.guids[0] == guid)
			return true;
	return false;
}

/*
 * Identifies the host: by the lowest permanent MAC address of its interfaces, or else by its name.
 */
static u64 shca_topology_host_identity(void)
{
	static const siphash_key_t key;
	const struct net_device *ndev;
	u64 lowest = U64_MAX;

	guard(rcu)();

	for_each_netdev_rcu(&init_net, ndev)
		if (ndev->type == ARPHRD_ETHER && is_valid_ether_addr(ndev->perm_addr))
			lowest = min(lowest, ether_addr_to_u64(ndev->perm_addr));
	if (lowest != U64_MAX)
		return lowest;
	return siphash(init_utsname()->nodename, strlen(init_utsname()->nodename), &key);
}

/*
 * Makes a GUID that is the same after each boot, and differs between hosts. A node GUID has
 * @port_num 0.
 */
static __be64 shca_topology_make_guid(const struct shca_node *node, const char *name, u8 port_num)
{
	const struct net_device *ndev = node->ndev;
	bool has_mac = ndev && ndev->addr_len == ETH_ALEN && is_valid_ether_addr(ndev->dev_addr) &&
		       ndev->addr_assign_type != NET_ADDR_RANDOM;
	siphash_key_t key = { { has_mac ? ether_addr_to_u64(ndev->dev_addr) :
				shca_topology_host_identity() } };
	__be64 guid;

	key.key[1] = (u64)port_num << 32;
	do {
		u64 serial = siphash(name, strlen(name), &key) & GUID_SERIAL;

		guid = cpu_to_be64(GUID_OUI << 40 | serial);
		key.key[1]++;
	} while (shca_topology_node_has_guid(guid) || shca_topology_port_has_guid(guid));
	return guid;
}

/*
 * Registers the port GUIDs of @node. A single end port gets the node GUID unless it was given one.
 */
static int shca_topology_enter_ports(struct shca_node *node, const char *name)
{
	struct shca_end_port *end;

	shca_for_each_end(end, node) {
		__be64 *guid = &end->address.guids[0];

		if (!*guid && node->num_ends == 1)
			*guid = node->guid;
		else if (!*guid)
			*guid = shca_topology_make_guid(node, name, end->phys->num);
		if (shca_topology_port_has_guid(*guid))
			return -EADDRINUSE;
		hash_add(by_port_guid, &end->by_guid, be64_to_cpu(*guid));
	}
	return 0;
}

static void shca_topology_forget_ports(struct shca_node *node)
{
	struct shca_end_port *end;

	shca_for_each_end(end, node)
		hash_del(&end->by_guid);
}

int shca_topology_add(struct shca_node *node, const char *name)
{
	static u32 next_index;
	int err;

	if (shca_topology_find(shca_node_net(node), name))
		return -ENOTUNIQ;
	if (node->guid && shca_topology_node_has_guid(node->guid))
		return -EADDRINUSE;

	node->guid = node->guid ?: shca_topology_make_guid(node, name, 0);
	node->system_guid = node->system_guid ?: node->guid;
	err = shca_topology_enter_ports(node, name) ?:
	      xa_alloc_cyclic(&nodes, &node->index, node, XA_LIMIT(1, SZ_16M - 1), &next_index,
			      GFP_KERNEL);
	if (err < 0) {
		node->index = 0;
		shca_topology_forget_ports(node);
		return err;
	}

	hash_add(by_guid, &node->by_guid, be64_to_cpu(node->guid));
	if (shca_is_device(node))
		hlist_add_head(&node->by_name, &devices);
	else
		hash_add(by_name, &node->by_name, shca_topology_name_key(name));
	return 0;
}

void shca_topology_remove(struct shca_node *node)
{
	struct shca_phys_port *port;

	if (!node->index)
		return;

	xa_erase(&nodes, node->index);
	hash_del(&node->by_guid);
	hash_del(&node->by_name);
	shca_topology_forget_ports(node);
	shca_for_each_port(port, node)
		shca_cable_delete(port);
	synchronize_rcu_expedited();
}

void shca_topology_delete(struct shca_node *node)
{
	shca_topology_remove(node);
	node->ops->destroy(node);
}

static void shca_topology_pull_remote_cables(struct shca_node *node, const struct net *net)
{
	struct shca_phys_port *port;

	shca_for_each_port(port, node) {
		struct shca_remote *remote = shca_topology_dereference(port->remote);

		if (remote && net_eq(remote->far.net, net))
			shca_cable_delete(port);
	}
}

/*
 * Deletes the nodes and remote cables of a dying namespace. RDMA devices are removed a little
 * later, with their interfaces.
 */
static void __net_exit shca_topology_net_exit(struct net *net)
{
	struct shca_node *node;
	unsigned long index;

	guard(mutex)(&shca_topology_lock);

	xa_for_each(&nodes, index, node) {
		shca_topology_pull_remote_cables(node, net);
		if (!node->ndev && net_eq(node->net, net))
			shca_topology_delete(node);
	}
}

static struct pernet_operations pernet_ops = { .exit = shca_topology_net_exit };

int shca_topology_module_init(void)
{
	return register_pernet_subsys(&pernet_ops);
}

void shca_topology_module_exit(void)
{
	unregister_pernet_subsys(&pernet_ops);
}
