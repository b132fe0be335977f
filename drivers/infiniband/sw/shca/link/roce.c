// SPDX-License-Identifier: GPL-2.0
#include <linux/ethtool.h>
#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_mad.h>

#include "link/gid.h"
#include "link/roce.h"
#include "link/tx.h"
#include "link/txbuf.h"

bool shca_roce_refresh(struct shca_roce *roce)
{
	const struct net_device *ndev = roce->ndev;
	enum ib_mtu fits = iboe_get_mtu(READ_ONCE(ndev->mtu));
	bool active = netif_running(ndev) && netif_carrier_ok(ndev) && fits &&
		      !READ_ONCE(roce->port.forced_down);
	u32 mtu = ib_mtu_enum_to_int(fits ?: IB_MTU_256);
	bool changed = active != roce->active || (active && mtu != roce->port.mtu);

	WRITE_ONCE(roce->active, active);
	WRITE_ONCE(roce->port.mtu, mtu);
	return changed;
}

/* The core would log each query of an interface that has none. */
static bool has_speed(const struct shca_roce *roce)
{
	struct ethtool_link_ksettings settings;
	int err;

	rtnl_lock();
	err = __ethtool_get_link_ksettings(shca_roce_core_netdev(roce), &settings);
	rtnl_unlock();
	return !err && settings.base.speed != (u32)SPEED_UNKNOWN;
}

static void roce_query(struct shca_port *port, struct ib_port_attr *attr)
{
	struct shca_roce *roce = to_roce(port);

	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->ip_gids = true;

	if (READ_ONCE(roce->active)) {
		attr->state = IB_PORT_ACTIVE;
		attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	} else {
		attr->state = IB_PORT_DOWN;
		attr->phys_state = netif_running(roce->ndev) ? IB_PORT_PHYS_STATE_POLLING :
							       IB_PORT_PHYS_STATE_DISABLED;
	}

	if (!has_speed(roce) || ib_get_eth_speed(roce->ibdev, SHCA_PORT_NUM, &attr->active_speed,
						 &attr->active_width)) {
		attr->active_speed = IB_SPEED_SDR;
		attr->active_width = IB_WIDTH_1X;
	}
}

static int change_ipv4_group(struct net_device *ndev, __be32 group, bool join)
{
	struct in_device *in_dev = __in_dev_get_rtnl(ndev);

	if (!in_dev)
		return -ENODEV;

	if (join)
		ip_mc_inc_group(in_dev, group);
	else
		ip_mc_dec_group(in_dev, group);
	return 0;
}

/* The IP group also lets in the MAC address that RoCEv1 uses for it. */
static int change_group(struct shca_port *port, const union ib_gid *mgid, bool join)
{
	struct shca_roce *roce = to_roce(port);
	int err = -EAFNOSUPPORT;

	rtnl_lock();
	if (shca_gid_is_ipv4(mgid))
		err = change_ipv4_group(roce->ndev, shca_gid_ipv4(mgid), join);
	else if (IS_ENABLED(CONFIG_IPV6))
		err = join ? ipv6_dev_mc_inc(roce->ndev, shca_gid_in6(mgid)) :
			     ipv6_dev_mc_dec(roce->ndev, shca_gid_in6(mgid));
	rtnl_unlock();

	/* An IPv4 route notes whether this host wants a copy. */
	atomic64_inc_return(&roce->generation);
	return err;
}

static int roce_join(struct shca_port *port, const union ib_gid *mgid)
{
	return change_group(port, mgid, true);
}

static void roce_leave(struct shca_port *port, const union ib_gid *mgid)
{
	change_group(port, mgid, false);
}

static const struct shca_link_ops roce_ops = {
	.transmit = shca_roce_transmit,
	.query = roce_query,
	.add_gid = shca_gid_add,
	.del_gid = shca_gid_del,
	.join = roce_join,
	.leave = roce_leave,
};

int shca_roce_init(struct shca_roce *roce, struct ib_device *ibdev, struct net_device *ndev)
{
	int err = shca_port_init(&roce->port, ibdev->name, &roce_ops);

	if (err)
		return err;

	roce->ibdev = ibdev;
	roce->ndev = ndev;
	netdev_hold(ndev, &roce->tracker, GFP_KERNEL);
	shca_roce_refresh(roce);
	return 0;
}

void shca_roce_destroy(struct shca_roce *roce)
{
	netdev_put(roce->ndev, &roce->tracker);
	shca_port_destroy(&roce->port);
}

bool shca_roce_has_gid_in(const struct shca_roce *roce, const struct net *net)
{
	guard(rcu)();

	for (int i = 0; i < SHCA_GID_TABLE_LEN; i++) {
		const struct shca_gid *gid = rcu_dereference(roce->gids[i]);

		if (gid && net_eq(gid->net, net))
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
