// SPDX-License-Identifier: GPL-2.0
/* The life of a RoCE device, which follows that of its network interface. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/if_arp.h>
#include <linux/moduleparam.h>
#include <net/addrconf.h>
#include <net/l3mdev.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_mad.h>
#include <rdma/rdma_netlink.h>

#include "compat.h"
#include "device.h"
#include "link/gid.h"
#include "link/inject.h"
#include "link/listener.h"
#include "link/watch.h"
#include "verbs/verbs.h"

struct roce_dev {
	struct shca_dev dev;
	struct shca_roce roce;
	struct list_head node;
	bool v1;		/* it speaks RoCEv1 too */
};

static bool rxe_compat;
module_param(rxe_compat, bool, 0444);
MODULE_PARM_DESC(rxe_compat, "Also answer to \"rdma link add ... type rxe\" (default: N)");

/* Guards these. A device is on the list, oldest first, for as long as it has its interface. */
static DEFINE_SPINLOCK(devices_lock);
static LIST_HEAD(devices);
static u64 last_serial;

static int get_port_immutable(struct ib_device *ibdev, u32 port_num,
			      struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	if (container_of(ibdev, struct roce_dev, dev.ibdev)->v1)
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
	struct roce_dev *rdev = container_of(ibdev, struct roce_dev, dev.ibdev);
	struct net_device *ndev = shca_roce_core_netdev(&rdev->roce);

	dev_hold(ndev);
	return ndev;
}

/* The core has destroyed every object and removed every GID by now. */
static void dealloc_driver(struct ib_device *ibdev)
{
	struct roce_dev *rdev = container_of(ibdev, struct roce_dev, dev.ibdev);

	scoped_guard(spinlock, &devices_lock)
		list_del(&rdev->node);

	shca_inject_clear(&rdev->roce.port);
	shca_watch_port_gone(&rdev->roce.port);
	shca_verbs_destroy(&rdev->dev);
	shca_roce_destroy(&rdev->roce);
}

/* Scripts and udev rules find the interface of a software adapter by this file. */
static ssize_t parent_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct roce_dev *rdev = rdma_device_to_drv_device(device, struct roce_dev, dev.ibdev);

	return sysfs_emit(buf, "%s\n", rdev->roce.ndev->name);
}
static DEVICE_ATTR_RO(parent);

static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "shca\n");
}
static DEVICE_ATTR_RO(hca_type);

static struct attribute *roce_attrs[] = { &dev_attr_hca_type.attr, &dev_attr_parent.attr, NULL };
static const struct attribute_group roce_group = { .attrs = roce_attrs };

static const struct ib_device_ops roce_ops = {
	.dealloc_driver = dealloc_driver,
	.device_group = &roce_group,
	.get_link_layer = get_link_layer,
	.get_netdev = get_netdev,
	.get_port_immutable = get_port_immutable,
	SHCA_OWN_PORT_EVENTS
};

static struct roce_dev *roce_dev_create(struct net_device *ndev)
{
	struct roce_dev *rdev = ib_alloc_device(roce_dev, dev.ibdev);

	if (!rdev)
		return NULL;

	if (shca_roce_init(&rdev->roce, &rdev->dev.ibdev, ndev))
		goto err_device;
	if (shca_verbs_init(&rdev->dev, &rdev->roce.port))
		goto err_port;

	/* From here on ib_dealloc_device() undoes it all. */
	INIT_LIST_HEAD(&rdev->node);
	ib_set_device_ops(&rdev->dev.ibdev, &roce_ops);
	return rdev;

err_port:
	shca_roce_destroy(&rdev->roce);
err_device:
	ib_dealloc_device(&rdev->dev.ibdev);
	return NULL;
}

static bool guid_taken(__be64 guid) __must_hold(&devices_lock)
{
	const struct roce_dev *rdev;

	list_for_each_entry(rdev, &devices, node)
		if (rdev->dev.ibdev.node_guid == guid)
			return true;
	return false;
}

static struct roce_dev *find_on(const struct net_device *ndev) __must_hold(&devices_lock)
{
	struct roce_dev *rdev;

	list_for_each_entry(rdev, &devices, node)
		if (rdev->roce.ndev == ndev)
			return rdev;
	return NULL;
}

/* Claims the interface, and a GUID that no other device has. */
static int enlist(struct roce_dev *rdev)
{
	int err = -EEXIST;
	__be64 guid;

	addrconf_addr_eui48((u8 *)&guid, rdev->roce.ndev->dev_addr);

	spin_lock(&devices_lock);
	if (!find_on(rdev->roce.ndev)) {
		/* VLANs and ipvlans share a MAC, so count on from the two filler bytes. */
		while (guid_taken(guid))
			be64_add_cpu(&guid, -BIT_ULL(24));
		rdev->dev.ibdev.node_guid = guid;
		rdev->roce.serial = ++last_serial;
		list_add_tail(&rdev->node, &devices);
		err = 0;
	}
	spin_unlock(&devices_lock);
	return err;
}

/* Under RTNL, with the device registered. */
static void follow_netdev(struct roce_dev *rdev)
{
	struct ib_event event = { .device = &rdev->dev.ibdev, .element.port_num = SHCA_PORT_NUM };
	const struct net_device *ndev = rdev->roce.ndev;

	/* The device follows an interface to another namespace, unless its own is being deleted. */
	if (ndev->reg_state != NETREG_REGISTERED || !check_net(dev_net(ndev))) {
		ib_unregister_device_queued(&rdev->dev.ibdev);
	} else if (shca_roce_refresh(&rdev->roce)) {
		event.event = rdev->roce.active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR;
		ib_dispatch_event(&event);
	}
}

static void follow_netdev_of(struct net_device *ndev)
{
	struct roce_dev *rdev;

	spin_lock(&devices_lock);
	rdev = find_on(ndev);
	if (rdev && !ib_device_try_get(&rdev->dev.ibdev))
		rdev = NULL;
	spin_unlock(&devices_lock);

	if (rdev) {
		follow_netdev(rdev);
		ib_device_put(&rdev->dev.ibdev);
	}
}

void shca_device_refresh(struct shca_dev *dev)
{
	rtnl_lock();
	follow_netdev(container_of(dev, struct roce_dev, dev));
	rtnl_unlock();
}

struct shca_dev *shca_device_next(const struct net *net, const char *name, u64 *cursor)
{
	struct roce_dev *rdev, *found = NULL;

	spin_lock(&devices_lock);
	list_for_each_entry(rdev, &devices, node) {
		if (rdev->roce.serial > *cursor && (!name || !strcmp(rdev->roce.port.name, name)) &&
		    shca_roce_is_in(&rdev->roce, net) && ib_device_try_get(&rdev->dev.ibdev)) {
			found = rdev;
			*cursor = rdev->roce.serial;
			break;
		}
	}
	spin_unlock(&devices_lock);
	return found ? &found->dev : NULL;
}

static int netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	switch (event) {
	case NETDEV_UP:
	case NETDEV_DOWN:
	case NETDEV_CHANGE:
	case NETDEV_CHANGEMTU:
	case NETDEV_UNREGISTER:
		follow_netdev_of(netdev_notifier_info_to_dev(info));
		break;
	case NETDEV_CHANGEUPPER:
		shca_gid_master_changed(netdev_notifier_info_to_dev(info));
		break;
	}
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_event };

static int roce_dev_add(const char *name, struct net_device *ndev, bool v1)
{
	struct roce_dev *rdev = roce_dev_create(ndev);
	int err;

	if (!rdev)
		return -ENOMEM;

	rdev->v1 = v1;
	err = enlist(rdev) ?:
	      ib_device_set_netdev(&rdev->dev.ibdev, shca_roce_core_netdev(&rdev->roce),
				   SHCA_PORT_NUM) ?:
	      ib_register_device(&rdev->dev.ibdev, name, NULL);
	if (err) {
		ib_dealloc_device(&rdev->dev.ibdev);
		return err;
	}

	/* Until now the notifier could not find the device. */
	rtnl_lock();
	follow_netdev_of(ndev);
	rtnl_unlock();
	return 0;
}

static int try_newlink(const char *name, struct net_device *ndev, bool v1)
{
	struct shca_listener *listener;
	struct net *net;
	int err;

	if ((ndev->type != ARPHRD_ETHER && ndev->type != ARPHRD_LOOPBACK) ||
	    ndev->addr_len != ETH_ALEN)
		return -EPROTONOSUPPORT;
	if (!iboe_get_mtu(READ_ONCE(ndev->mtu)))
		return -EMSGSIZE;

	scoped_guard(rcu)
		net = maybe_get_net(dev_net(ndev));
	if (!net)
		return -ENODEV;

	/* Each GID holds the sockets open, but its failure would reach nobody. */
	listener = shca_listener_get(net, l3mdev_master_ifindex(ndev));
	err = PTR_ERR_OR_ZERO(listener);
	if (!err) {
		err = roce_dev_add(name, ndev, v1);
		shca_listener_put(listener);
	}
	put_net(net);
	return err;
}

static const char *refusal(int err)
{
	switch (err) {
	case -EPROTONOSUPPORT:
		return "it is not an Ethernet interface";
	case -EMSGSIZE:
		return "its MTU is too small for 256 bytes of payload";
	case -EEXIST:
		return "it has an shca device already";
	case -EADDRINUSE:
		return "UDP port 4791 is in use";
	case -ENFILE:
		return "an RDMA device of that name exists";
	default:
		return NULL;
	}
}

/* The core gives us no way to send the cause back, so it goes to the log. */
static int newlink(const char *name, struct net_device *ndev, bool v1)
{
	int err = try_newlink(name, ndev, v1);

	if (err && refusal(err))
		pr_err("cannot add %s on %s: %s\n", name, ndev->name, refusal(err));
	else if (err)
		pr_err("cannot add %s on %s: %pe\n", name, ndev->name, ERR_PTR(err));

	/* The core's errno for a name that is taken reads "Too many open files". */
	return err == -ENFILE ? -ENOTUNIQ : err;
}

static int newlink_v2(const char *name, struct net_device *ndev)
{
	return newlink(name, ndev, false);
}

static int newlink_v1(const char *name, struct net_device *ndev)
{
	return newlink(name, ndev, true);
}

/* Two types, since with both versions each address takes two GID indices. */
static struct rdma_link_ops link_types[] = {
	{ .type = "shca", .newlink = newlink_v2 },
	{ .type = "shca_v1", .newlink = newlink_v1 },
	{ .type = "rxe", .newlink = newlink_v2 },	/* last: see num_link_types() */
};

static int num_link_types(void)
{
	return ARRAY_SIZE(link_types) - !rxe_compat;
}

int shca_devices_init(void)
{
	int err = register_netdevice_notifier(&netdev_notifier);

	for (int i = 0; !err && i < num_link_types(); i++)
		rdma_link_register(&link_types[i]);
	return err;
}

void shca_devices_exit(void)
{
	for (int i = 0; i < num_link_types(); i++)
		rdma_link_unregister(&link_types[i]);
	ib_unregister_driver(RDMA_DRIVER_RXE);
	unregister_netdevice_notifier(&netdev_notifier);
}
