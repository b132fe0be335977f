// SPDX-License-Identifier: GPL-2.0
/* A RoCE device, whose port follows the state of its interface. */
#include <linux/etherdevice.h>
#include <net/addrconf.h>
#include <net/l3mdev.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_mad.h>

#include "compat/compat.h"
#include "device/device.h"
#include "diag/inject.h"
#include "roce/gid.h"

struct shca_roce_device {
	struct shca_device device;
	struct shca_roce_port roce;
	bool v1;		/* the device has RoCEv1 GIDs too */
};

static struct shca_roce_device *shca_roce_device_of(const struct ib_device *ibdev)
{
	return container_of(ibdev, struct shca_roce_device, device.hca.ibdev);
}

static int shca_roce_get_port_immutable(struct ib_device *ibdev, u32 port_num,
					struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	if (shca_roce_device_of(ibdev)->v1)
		immutable->core_cap_flags |= RDMA_CORE_PORT_IBA_ROCE;
	immutable->gid_tbl_len = SHCA_GID_TABLE_LEN;
	immutable->pkey_tbl_len = SHCA_PKEY_TABLE_LEN;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static enum rdma_link_layer shca_roce_get_link_layer(struct ib_device *ibdev, u32 port_num)
{
	return IB_LINK_LAYER_ETHERNET;
}

/* The RDMA core knows the interface already, but SMC in older kernels asks only the driver. */
static struct net_device *shca_roce_get_netdev(struct ib_device *ibdev, u32 port_num)
{
	struct net_device *ndev = shca_roce_core_netdev(&shca_roce_device_of(ibdev)->roce);

	dev_hold(ndev);
	return ndev;
}

/* Only this host may read the counters. A MAD from the network has a @wc. */
static int shca_roce_process_mad(struct ib_device *ibdev, int flags, u32 port_num,
				 const struct ib_wc *wc, const struct ib_grh *grh,
				 const struct ib_mad *in, struct ib_mad *out, size_t *out_size,
				 u16 *out_pkey_index)
{
	if (wc || !shca_roce_pma(&shca_roce_device_of(ibdev)->roce.port, &in->mad_hdr,
				 (struct ib_pma_mad *)out))
		return IB_MAD_RESULT_SUCCESS;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

/* The RDMA core has destroyed every object and removed every GID by now. */
static void shca_roce_dealloc_driver(struct ib_device *ibdev)
{
	struct shca_roce_device *rdev = shca_roce_device_of(ibdev);

	shca_device_unlist(&rdev->device);
	shca_diag_port_gone(&rdev->roce.port);
	shca_verbs_destroy(&rdev->device.hca);
	shca_roce_destroy(&rdev->roce);
}

static const struct ib_device_ops roce_ops = {
	.dealloc_driver = shca_roce_dealloc_driver,
	.device_group = &shca_device_attributes,
	.get_link_layer = shca_roce_get_link_layer,
	.get_netdev = shca_roce_get_netdev,
	.get_port_immutable = shca_roce_get_port_immutable,
	.process_mad = shca_roce_process_mad,
	SHCA_OWN_PORT_EVENTS
};

static bool shca_roce_guid_taken(const struct list_head *others, __be64 guid)
{
	const struct shca_device *other;

	list_for_each_entry(other, others, node)
		if (other->hca.ibdev.node_guid == guid)
			return true;
	return false;
}

static int shca_roce_claim(struct shca_device *device, const struct list_head *others)
{
	const struct shca_device *other;
	u8 mac[ETH_ALEN] __aligned(2);
	__be64 guid;

	list_for_each_entry(other, others, node)
		if (other->ndev == device->ndev && other->ops == device->ops)
			return -EEXIST;

	/* A connection manager tells peers apart by GUID, so a tunnel needs a unique one too. */
	if (device->ndev->addr_len == ETH_ALEN)
		ether_addr_copy(mac, device->ndev->dev_addr);
	else
		eth_random_addr(mac);

	/*
	 * The GUID is the EUI-64 of the MAC address. VLANs and ipvlans share a MAC address, so the
	 * two filler bytes (ff:fe) are decremented until the GUID is unique.
	 */
	addrconf_addr_eui48((u8 *)&guid, mac);
	while (shca_roce_guid_taken(others, guid))
		be64_add_cpu(&guid, -BIT_ULL(24));
	device->hca.ibdev.node_guid = guid;
	return 0;
}

static bool shca_roce_reaches(const struct shca_device *device, const struct net *net)
{
	return shca_roce_has_gid_in(&shca_roce_device_of(&device->hca.ibdev)->roce.port,
				    shca_net_id(net));
}

static void shca_roce_device_refresh(struct shca_device *device)
{
	struct ib_event event = { .device = &device->hca.ibdev, .element.port_num = SHCA_PORT_NUM };
	struct shca_roce_port *roce = &shca_roce_device_of(event.device)->roce;

	if (shca_roce_refresh(roce)) {
		event.event = roce->port.active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR;
		ib_dispatch_event(&event);
	}
}

static void shca_roce_device_follow(struct shca_device *device)
{
	shca_gids_follow_interface(&shca_roce_device_of(&device->hca.ibdev)->roce);
}

static const struct shca_device_ops device_ops = {
	.claim = shca_roce_claim,
	.reaches = shca_roce_reaches,
	.refresh = shca_roce_device_refresh,
	.follow = shca_roce_device_follow,
};

static struct shca_roce_device *shca_roce_device_create(struct net_device *ndev)
{
	struct shca_roce_device *rdev = ib_alloc_device(shca_roce_device, device.hca.ibdev);

	if (!rdev)
		return NULL;

	if (shca_roce_init(&rdev->roce, &rdev->device.hca.ibdev, ndev))
		goto err_device;
	if (shca_verbs_init(&rdev->device.hca, &rdev->roce.port))
		goto err_port;

	/* From here on, ib_dealloc_device() undoes everything. */
	rdev->device.ops = &device_ops;
	rdev->device.ndev = ndev;
	ib_set_device_ops(&rdev->device.hca.ibdev, &roce_ops);
	return rdev;

err_port:
	shca_roce_destroy(&rdev->roce);
err_device:
	ib_dealloc_device(&rdev->device.hca.ibdev);
	return NULL;
}

static int shca_roce_device_publish(const char *name, struct net_device *ndev, bool v1)
{
	struct shca_roce_device *rdev = shca_roce_device_create(ndev);
	struct ib_device *ibdev;
	int err;

	if (!rdev)
		return -ENOMEM;

	ibdev = &rdev->device.hca.ibdev;
	rdev->v1 = v1;
	err = shca_device_list(&rdev->device);
	rdev->roce.serial = rdev->device.serial;
	err = err ?:
	      ib_device_set_netdev(ibdev, shca_roce_core_netdev(&rdev->roce), SHCA_PORT_NUM) ?:
	      shca_device_register(&rdev->device, name);
	if (err)
		ib_dealloc_device(ibdev);
	return err;
}

int shca_roce_device_add(const char *name, struct net_device *ndev, bool v1)
{
	struct shca_listener *listener;
	struct net *net;
	int err;

	if (!iboe_get_mtu(READ_ONCE(ndev->mtu)))
		return -EMSGSIZE;

	scoped_guard(rcu)
		net = maybe_get_net(dev_net(ndev));
	if (!net)
		return -ENODEV;

	/*
	 * Adding a GID opens the UDP listener too, but a failure there cannot be reported to the
	 * user. So open the listener here first.
	 */
	listener = shca_listener_get(&shca_roce_proto, net, l3mdev_master_ifindex(ndev));
	err = PTR_ERR_OR_ZERO(listener);
	if (!err) {
		err = shca_roce_device_publish(name, ndev, v1);
		shca_listener_put(listener);
	}
	put_net(net);
	return err;
}
