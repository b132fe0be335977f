// SPDX-License-Identifier: GPL-2.0
/* Adding, changing and removing cables. */
#include <net/l3mdev.h>

#include "ib/node.h"
#include "ib/topo/topology.h"

static void shca_cable_configure(struct shca_phys_port *port, const struct shca_cable *cable)
	__must_hold(&shca_fabric_lock)
{
	WRITE_ONCE(port->cable.rate, cable->rate);
	WRITE_ONCE(port->cable.bits_per_error, cable->bits_per_error);
	WRITE_ONCE(port->cable.delay_us, cable->delay_us);
	WRITE_ONCE(port->cable.fec, cable->fec);
	port->cable.abilities = cable->abilities;
	WRITE_ONCE(port->buffer.size, shca_vl_buffer(cable, rcu_access_pointer(port->remote)));
	shca_link_note_rate(port);
	shca_egress_post(&port->egress, SHCA_EGRESS_WORK);
}

void shca_cable_add(struct shca_phys_port *a, struct shca_phys_port *b,
		    const struct shca_cable *cable)
{
	spin_lock_bh(&shca_fabric_lock);
	rcu_assign_pointer(a->peer, b);
	rcu_assign_pointer(b->peer, a);
	shca_cable_configure(a, cable);
	shca_cable_configure(b, cable);
	shca_link_restart(a);
	spin_unlock_bh(&shca_fabric_lock);
}

static void shca_cable_plug_remote(struct shca_remote *remote, const struct shca_cable *cable)
{
	spin_lock_bh(&shca_fabric_lock);
	rcu_assign_pointer(remote->port->remote, remote);
	shca_cable_configure(remote->port, cable);
	shca_link_restart(remote->port);
	spin_unlock_bh(&shca_fabric_lock);
}

int shca_cable_add_remote(struct shca_phys_port *port, const struct shca_far_end *far,
			  const struct shca_cable *cable)
{
	struct shca_remote *remote = shca_remote_create(port, far);

	if (!IS_ERR(remote))
		shca_cable_plug_remote(remote, cable);
	return PTR_ERR_OR_ZERO(remote);
}

void shca_cable_change(struct shca_phys_port *port, const struct shca_cable *cable)
{
	struct shca_phys_port *peer = shca_topology_dereference(port->peer);
	bool retrains = !shca_same_abilities(port->cable.abilities, cable->abilities);

	spin_lock_bh(&shca_fabric_lock);
	shca_cable_configure(port, cable);
	if (peer)
		shca_cable_configure(peer, cable);
	if (retrains)
		shca_link_restart(port);
	spin_unlock_bh(&shca_fabric_lock);
}

int shca_cable_move(struct shca_phys_port *from, struct shca_phys_port *to)
{
	struct shca_remote *remote = shca_topology_dereference(from->remote);
	struct shca_phys_port *peer = shca_topology_dereference(from->peer);
	const struct shca_cable cable = from->cable;

	remote = remote ? shca_remote_create(to, &remote->far) : NULL;
	if (IS_ERR(remote))
		return PTR_ERR(remote);

	shca_cable_delete(from);
	if (remote)
		shca_cable_plug_remote(remote, &cable);
	else if (peer)
		shca_cable_add(to, peer, &cable);
	return 0;
}

/*
 * Moves a remote cable's sockets to @net. The new end is opened first, so a failure changes
 * nothing.
 */
static int shca_cable_reopen_remote(struct shca_remote *old, struct net *net)
{
	struct shca_phys_port *port = old->port;
	const struct shca_cable cable = port->cable;
	struct shca_far_end far = old->far;
	struct shca_remote *remote;

	if (!net_eq(far.net, net) && shca_remote_find(net, &far.address, far.id))
		return -EEXIST;

	far.net = net;
	remote = shca_remote_create(port, &far);
	if (IS_ERR(remote))
		return PTR_ERR(remote);

	shca_cable_delete(port);
	shca_cable_plug_remote(remote, &cable);
	return 0;
}

void shca_cable_follow_interface(struct shca_phys_port *port)
{
	struct shca_remote *remote = shca_topology_dereference(port->remote);
	struct net_device *ndev = port->node->ndev;
	struct net *net;
	int err = 0;

	/*
	 * A cable that is not bound to an interface follows the routing table, and need not move.
	 */
	if (!remote || !remote->oif)
		return;

	scoped_guard(rcu)
		net = maybe_get_net(dev_net(ndev));
	if (!net)
		return;

	if (!net_eq(remote->far.net, net) || remote->oif != READ_ONCE(ndev->ifindex) ||
	    remote->vrf != l3mdev_master_ifindex(ndev))
		err = shca_cable_reopen_remote(remote, net);
	if (err)
		net_warn_ratelimited("shca: the remote cable of %s cannot follow %s: %pe\n",
				     port->node->name, ndev->name, ERR_PTR(err));
	put_net(net);
}

static void shca_cable_unplug(struct shca_phys_port *port) __must_hold(&shca_fabric_lock)
{
	RCU_INIT_POINTER(port->remote, NULL);
	RCU_INIT_POINTER(port->peer, NULL);
	shca_link_down(port);
	shca_cable_configure(port, &SHCA_PERFECT_CABLE);
}

void shca_cable_delete(struct shca_phys_port *port)
{
	struct shca_remote *remote = shca_topology_dereference(port->remote);
	struct shca_phys_port *peer = shca_topology_dereference(port->peer);

	if (!remote && !peer)
		return;

	spin_lock_bh(&shca_fabric_lock);
	shca_cable_unplug(port);
	if (peer)
		shca_cable_unplug(peer);
	spin_unlock_bh(&shca_fabric_lock);

	if (remote)
		shca_remote_destroy(remote);
}
