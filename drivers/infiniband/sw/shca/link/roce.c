// SPDX-License-Identifier: GPL-2.0
#include <linux/ethtool.h>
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
	bool active = netif_running(ndev) && netif_carrier_ok(ndev) && fits;
	u32 mtu = ib_mtu_enum_to_int(fits ?: IB_MTU_256);
	bool changed = active != roce->active || (active && mtu != roce->port.mtu);

	WRITE_ONCE(roce->active, active);
	WRITE_ONCE(roce->port.mtu, mtu);
	return changed;
}

static void roce_query(struct shca_port *port, struct ib_device *ibdev, struct ib_port_attr *attr)
{
	struct shca_roce *roce = to_roce(port);
	const struct ethtool_ops *ethtool = roce->ndev->ethtool_ops;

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

	/* The core would log each query of an interface that has no speed. */
	if (!ethtool || !ethtool->get_link_ksettings ||
	    ib_get_eth_speed(ibdev, SHCA_PORT_NUM, &attr->active_speed, &attr->active_width)) {
		attr->active_speed = IB_SPEED_SDR;
		attr->active_width = IB_WIDTH_1X;
	}
}

static const struct shca_link_ops roce_ops = {
	.transmit = shca_roce_transmit,
	.query = roce_query,
	.add_gid = shca_gid_add,
	.del_gid = shca_gid_del,
};

int shca_roce_init(struct shca_roce *roce, const char *name, struct net_device *ndev)
{
	int err = shca_port_init(&roce->port, name, &roce_ops);

	if (err)
		return err;

	roce->ndev = ndev;
	shca_roce_refresh(roce);
	return 0;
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
