// SPDX-License-Identifier: GPL-2.0
#include <linux/ethtool.h>
#include <net/rtnetlink.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_mad.h>

#include "roce/roce.h"
#include "roce/route.h"
#include "udp/txbuf.h"

bool shca_roce_refresh(struct shca_roce_port *roce)
{
	const struct net_device *ndev = roce->ndev;
	enum ib_mtu fits = iboe_get_mtu(READ_ONCE(ndev->mtu));
	bool active = netif_running(ndev) && netif_carrier_ok(ndev) && fits &&
		      !READ_ONCE(roce->port.diag.forced_down);
	u32 mtu = ib_mtu_enum_to_int(fits ?: IB_MTU_256);
	bool changed = active != roce->port.active || (active && mtu != roce->port.mtu);

	WRITE_ONCE(roce->port.active, active);
	WRITE_ONCE(roce->port.mtu, mtu);
	scoped_guard(rcu)
		WRITE_ONCE(roce->port.net, shca_net_id(dev_net(ndev)));
	return changed;
}

/*
 * Returns whether the interface knows the speed of a real link. A veth only claims 10 Gb/s.
 * ib_get_eth_speed() would log a warning for each query of an interface that has no speed.
 */
static bool shca_roce_has_speed(const struct shca_roce_port *roce)
{
	struct net_device *ndev = shca_roce_core_netdev(roce);
	struct ethtool_link_ksettings settings;
	int err;

	if (ndev->rtnl_link_ops && !strcmp(ndev->rtnl_link_ops->kind, "veth"))
		return false;

	rtnl_lock();
	err = __ethtool_get_link_ksettings(ndev, &settings);
	rtnl_unlock();
	return !err && settings.base.speed != (u32)SPEED_UNKNOWN;
}

static void shca_roce_query(struct shca_port *port, struct ib_port_attr *attr)
{
	struct shca_roce_port *roce = to_roce(port);

	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->ip_gids = true;

	if (READ_ONCE(roce->port.active)) {
		attr->state = IB_PORT_ACTIVE;
		attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	} else {
		attr->state = IB_PORT_DOWN;
		attr->phys_state = netif_running(roce->ndev) ? IB_PORT_PHYS_STATE_POLLING :
							       IB_PORT_PHYS_STATE_DISABLED;
	}

	/*
	 * A port with no known speed reports 200 Gb/s, since the CPU is then the limit. UCX copies
	 * large messages in 8 KiB pieces unless the port is faster than memcpy(), by enough to pay
	 * for registering the buffer. Under Open MPI, 100 Gb/s is not enough.
	 */
	if (!shca_roce_has_speed(roce) ||
	    ib_get_eth_speed(roce->ibdev, SHCA_PORT_NUM, &attr->active_speed,
			     &attr->active_width)) {
		attr->active_speed = IB_SPEED_HDR;
		attr->active_width = IB_WIDTH_4X;
	}
}

static int shca_roce_get_scope(struct shca_port *port, u8 index, struct shca_scope *scope)
{
	const struct shca_gid *gid;

	guard(rcu)();

	gid = rcu_dereference(to_roce(port)->gids[index]);
	if (!gid)
		return -EADDRNOTAVAIL;

	*scope = shca_gid_scope(gid);
	return 0;
}

static void shca_roce_receive_echo(struct shca_port *port, struct shca_burst *burst)
{
	shca_probe_receive(port, &to_roce(port)->echo, burst);
}

static bool shca_roce_note(struct shca_port *port, struct shca_path *path, enum shca_trait trait)
{
	struct shca_roce_peer *peer = shca_route_peer(to_roce(port), to_roce_path(path));

	return peer && shca_roce_peer_note(to_roce(port), peer, trait);
}

static void shca_roce_retransmitting(struct shca_path *path)
{
	struct shca_roce_peer *peer = to_roce_path(path)->peer;

	if (peer && !READ_ONCE(peer->doubted))
		WRITE_ONCE(peer->doubted, true);
}

static const struct shca_link_ops roce_ops = {
	.transmit = shca_roce_transmit,
	.reset_path = shca_route_reset,
	.note = shca_roce_note,
	.retransmitting = shca_roce_retransmitting,
	.receive_echo = IS_ENABLED(CONFIG_SHCA_DIAG) ? shca_roce_receive_echo : NULL,
	.query = shca_roce_query,
	.add_gid = shca_gid_add,
	.del_gid = shca_gid_del,
	.get_scope = shca_roce_get_scope,
	.has_gid_in = shca_roce_has_gid_in,
	.join = shca_group_join,
	.leave = shca_group_leave,
};

int shca_roce_init(struct shca_roce_port *roce, struct ib_device *ibdev, struct net_device *ndev)
{
	int err = shca_port_init(&roce->port, ibdev->name, &roce_ops);

	if (err)
		return err;

	roce->ibdev = ibdev;
	roce->ndev = ndev;
	shca_roce_peers_init(&roce->peers);
	spin_lock_init(&roce->paths_lock);
	if (IS_ENABLED(CONFIG_SHCA_DIAG))
		shca_echo_port_init(&roce->echo);
	INIT_DELAYED_WORK(&roce->repair, shca_gid_repair);
	netdev_hold(ndev, &roce->tracker, GFP_KERNEL);
	shca_roce_refresh(roce);
	return 0;
}

void shca_roce_destroy(struct shca_roce_port *roce)
{
	cancel_delayed_work_sync(&roce->repair);
	shca_roce_peers_destroy(&roce->peers);
	netdev_put(roce->ndev, &roce->tracker);
	shca_port_destroy(&roce->port);
}

bool shca_roce_has_gid_in(struct shca_port *port, u32 net)
{
	guard(rcu)();

	for (int i = 0; i < SHCA_GID_TABLE_LEN; i++) {
		const struct shca_gid *gid = rcu_dereference(to_roce(port)->gids[i]);

		if (gid && shca_net_id(gid->net) == net)
			return true;
	}
	return false;
}

static struct pernet_operations pernet_ops = {
	.exit = shca_gid_net_exit,
};

int shca_roce_module_init(void)
{
	return register_pernet_subsys(&pernet_ops);
}

void shca_roce_module_exit(void)
{
	unregister_pernet_subsys(&pernet_ops);
	shca_txbuf_exit();
}
