// SPDX-License-Identifier: GPL-2.0
/* A RoCE device, whose port follows the state of its interface. */
#include <net/addrconf.h>
#include <net/l3mdev.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_mad.h>

#include "compat/compat.h"
#include "device/device.h"
#include "diag/inject.h"
#include "roce/roce.h"

struct roce_dev {
	struct shca_device device;
	struct shca_roce roce;
	bool v1;		/* it speaks RoCEv1 too */
};

static struct roce_dev *to_roce_dev(const struct ib_device *ibdev)
{
	return container_of(ibdev, struct roce_dev, device.dev.ibdev);
}

static int get_port_immutable(struct ib_device *ibdev, u32 port_num,
			      struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	if (to_roce_dev(ibdev)->v1)
		immutable->core_cap_flags |= RDMA_CORE_PORT_IBA_ROCE;
	immutable->gid_tbl_len = SHCA_GID_TABLE_LEN;
	immutable->pkey_tbl_len = SHCA_PKEY_TABLE_LEN;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ibdev, u32 port_num)
{
	return IB_LINK_LAYER_ETHERNET;
}

/* The core knows it already, but the SMC of older kernels asks only the driver. */
static struct net_device *get_netdev(struct ib_device *ibdev, u32 port_num)
{
	struct net_device *ndev = shca_roce_core_netdev(&to_roce_dev(ibdev)->roce);

	dev_hold(ndev);
	return ndev;
}

/* The core has destroyed every object and removed every GID by now. */
static void dealloc_driver(struct ib_device *ibdev)
{
	struct roce_dev *rdev = to_roce_dev(ibdev);

	shca_device_unlist(&rdev->device);
	shca_diag_port_gone(&rdev->roce.port);
	shca_verbs_destroy(&rdev->device.dev);
	shca_roce_destroy(&rdev->roce);
}

static const struct ib_device_ops roce_ops = {
	.dealloc_driver = dealloc_driver,
	.device_group = &shca_device_attributes,
	.get_link_layer = get_link_layer,
	.get_netdev = get_netdev,
	.get_port_immutable = get_port_immutable,
	SHCA_OWN_PORT_EVENTS
};

static bool guid_taken(const struct list_head *others, __be64 guid)
{
	const struct shca_device *other;

	list_for_each_entry(other, others, node)
		if (other->dev.ibdev.node_guid == guid)
			return true;
	return false;
}

static int claim(struct shca_device *device, const struct list_head *others)
{
	const struct shca_device *other;
	__be64 guid;

	list_for_each_entry(other, others, node)
		if (other->ndev == device->ndev && other->ops == device->ops)
			return -EEXIST;

	/* VLANs and ipvlans share a MAC, so count on from the two filler bytes. */
	addrconf_addr_eui48((u8 *)&guid, device->ndev->dev_addr);
	while (guid_taken(others, guid))
		be64_add_cpu(&guid, -BIT_ULL(24));
	device->dev.ibdev.node_guid = guid;
	return 0;
}

static bool reaches(const struct shca_device *device, const struct net *net)
{
	return shca_roce_has_gid_in(&to_roce_dev(&device->dev.ibdev)->roce.port, shca_net_id(net));
}

static void refresh(struct shca_device *device)
{
	struct ib_event event = { .device = &device->dev.ibdev, .element.port_num = SHCA_PORT_NUM };
	struct shca_roce *roce = &to_roce_dev(event.device)->roce;

	if (shca_roce_refresh(roce)) {
		event.event = roce->port.active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR;
		ib_dispatch_event(&event);
	}
}

static const struct shca_device_ops device_ops = {
	.claim = claim,
	.reaches = reaches,
	.refresh = refresh,
};

static struct roce_dev *create(struct net_device *ndev)
{
	struct roce_dev *rdev = ib_alloc_device(roce_dev, device.dev.ibdev);

	if (!rdev)
		return NULL;

	if (shca_roce_init(&rdev->roce, &rdev->device.dev.ibdev, ndev))
		goto err_device;
	if (shca_verbs_init(&rdev->device.dev, &rdev->roce.port))
		goto err_port;

	/* From here on ib_dealloc_device() undoes it all. */
	rdev->device.ops = &device_ops;
	rdev->device.ndev = ndev;
	ib_set_device_ops(&rdev->device.dev.ibdev, &roce_ops);
	return rdev;

err_port:
	shca_roce_destroy(&rdev->roce);
err_device:
	ib_dealloc_device(&rdev->device.dev.ibdev);
	return NULL;
}

static int add(const char *name, struct net_device *ndev, bool v1)
{
	struct roce_dev *rdev = create(ndev);
	struct ib_device *ibdev;
	int err;

	if (!rdev)
		return -ENOMEM;

	ibdev = &rdev->device.dev.ibdev;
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

	/* Each GID holds the sockets open, but its failure would reach nobody. */
	listener = shca_listener_get(&shca_roce_service, net, l3mdev_master_ifindex(ndev));
	err = PTR_ERR_OR_ZERO(listener);
	if (!err) {
		err = add(name, ndev, v1);
		shca_listener_put(listener);
	}
	put_net(net);
	return err;
}
