// SPDX-License-Identifier: GPL-2.0
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/siphash.h>
#include <linux/utsname.h>

#include "fabric/switch.h"
#include "fabric/topology.h"
#include "fabric/training.h"

/*
 * Locally administered. It is not the vendor ID, since the SRP target listens under a GUID,
 * and the connection manager keeps all that start with 0x02 to itself.
 */
#define GUID_OUI	0x065348ULL
#define GUID_SERIAL	GENMASK_ULL(39, 0)

/* Guards the nodes here too. */
DEFINE_MUTEX(shca_topology_lock);
static DEFINE_XARRAY_ALLOC1(nodes);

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

	for (unsigned long index = 0; (node = shca_topology_next(net, &index)); index++)
		if (!strcmp(node->port.name, name))
			return node;
	return NULL;
}

static bool guid_taken(__be64 guid)
{
	const struct shca_node *node;
	unsigned long index;

	xa_for_each(&nodes, index, node)
		if (node->guid == guid)
			return true;
	return false;
}

/* The lowest address that a maker has given one of its interfaces, or else its name. */
static u64 host_identity(void)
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

/* The same after each boot, and unlike those of other hosts. */
static __be64 make_guid(const struct shca_node *node, const char *name)
{
	const struct net_device *ndev = node->ndev;
	bool has_mac = ndev && ndev->addr_len == ETH_ALEN && is_valid_ether_addr(ndev->dev_addr) &&
		       ndev->addr_assign_type != NET_ADDR_RANDOM;
	siphash_key_t key = { { has_mac ? ether_addr_to_u64(ndev->dev_addr) : host_identity() } };
	__be64 guid;

	do {
		u64 serial = siphash(name, strlen(name), &key) & GUID_SERIAL;

		guid = cpu_to_be64(GUID_OUI << 40 | serial);
		key.key[1]++;
	} while (guid_taken(guid));
	return guid;
}

int shca_topology_add(struct shca_node *node, const char *name)
{
	static u32 next_index;
	int err;

	if (shca_topology_find(shca_node_net(node), name))
		return -ENOTUNIQ;
	if (node->guid && guid_taken(node->guid))
		return -EADDRINUSE;

	node->guid = node->guid ?: make_guid(node, name);
	node->address.guids[0] = node->guid;
	err = xa_alloc_cyclic(&nodes, &node->index, node, XA_LIMIT(1, SZ_16M - 1), &next_index,
			      GFP_KERNEL);
	return min(err, 0);
}

void shca_topology_remove(struct shca_node *node)
{
	if (!node->index)
		return;

	xa_erase(&nodes, node->index);
	for (int num = 1; num <= node->num_ports; num++)
		shca_cable_delete(&node->ports[num]);
	synchronize_rcu_expedited();
}

void shca_cable_add(struct shca_ibport *a, struct shca_ibport *b)
{
	spin_lock_bh(&shca_fabric_lock);
	rcu_assign_pointer(a->peer, b);
	rcu_assign_pointer(b->peer, a);
	shca_link_restart(a);
	spin_unlock_bh(&shca_fabric_lock);
}

int shca_cable_add_remote(struct shca_ibport *port, const struct shca_far_end *far)
{
	struct shca_remote *remote = shca_remote_create(port, far);

	if (IS_ERR(remote))
		return PTR_ERR(remote);

	spin_lock_bh(&shca_fabric_lock);
	rcu_assign_pointer(port->remote, remote);
	shca_link_restart(port);
	spin_unlock_bh(&shca_fabric_lock);
	return 0;
}

void shca_cable_delete(struct shca_ibport *port)
{
	struct shca_remote *remote = shca_topology_dereference(port->remote);
	struct shca_ibport *peer = shca_topology_dereference(port->peer);

	spin_lock_bh(&shca_fabric_lock);
	RCU_INIT_POINTER(port->remote, NULL);
	RCU_INIT_POINTER(port->peer, NULL);
	shca_link_down(port);
	if (peer) {
		RCU_INIT_POINTER(peer->peer, NULL);
		shca_link_down(peer);
	}
	spin_unlock_bh(&shca_fabric_lock);

	if (remote)
		shca_remote_destroy(remote);
}

static void pull_remote_cables(struct shca_node *node, const struct net *net)
{
	for (int num = 1; num <= node->num_ports; num++) {
		struct shca_remote *remote = shca_topology_dereference(node->ports[num].remote);

		if (remote && net_eq(remote->far.net, net))
			shca_cable_delete(&node->ports[num]);
	}
}

/* Adapters go with their interfaces, but only a little later. */
static void __net_exit net_exit(struct net *net)
{
	struct shca_node *node;
	unsigned long index;

	guard(mutex)(&shca_topology_lock);

	xa_for_each(&nodes, index, node) {
		pull_remote_cables(node, net);
		if (node->is_switch && net_eq(node->net, net)) {
			shca_topology_remove(node);
			shca_switch_destroy(to_switch(node));
		}
	}
}

static struct pernet_operations pernet_ops = { .exit = net_exit };

int shca_topology_module_init(void)
{
	return register_pernet_subsys(&pernet_ops);
}

void shca_topology_module_exit(void)
{
	unregister_pernet_subsys(&pernet_ops);
}
