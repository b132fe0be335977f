// SPDX-License-Identifier: GPL-2.0
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "device/device.h"
#include "roce/gid.h"
#include "roce/roce.h"

/*
 * Guards the list of devices and last_serial. A device stays on the list, which has the oldest
 * first, for as long as it holds its network interface.
 */
static DEFINE_SPINLOCK(devices_lock);
static LIST_HEAD(devices);
static u64 last_serial;

/* Scripts and udev rules find the interface of a software adapter through the file "parent". */
static ssize_t parent_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct shca_device *device = rdma_device_to_drv_device(dev, struct shca_device, hca.ibdev);

	return sysfs_emit(buf, "%s\n", device->ndev->name);
}
static DEVICE_ATTR_RO(parent);

static ssize_t hca_type_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "shca\n");
}
static DEVICE_ATTR_RO(hca_type);

static struct attribute *attributes[] = { &dev_attr_hca_type.attr, &dev_attr_parent.attr, NULL };
const struct attribute_group shca_device_attributes = { .attrs = attributes };

static void shca_device_work(struct work_struct *work)
{
	struct shca_device *device = container_of(work, struct shca_device, work);

	if (READ_ONCE(device->orphaned)) {
		/*
		 * Fail the QPs first, or ULPs would wait out their timeouts and so delay the
		 * interface's removal.
		 */
		shca_hca_abandon_qps(&device->hca);
		ib_unregister_device_queued(&device->hca.ibdev);
	} else {
		device->ops->follow(device);
	}
	ib_device_put(&device->hca.ibdev);
}

int shca_device_list(struct shca_device *device)
{
	int err;

	INIT_WORK(&device->work, shca_device_work);
	spin_lock(&devices_lock);
	err = device->ops->claim ? device->ops->claim(device, &devices) : 0;
	if (!err) {
		device->serial = ++last_serial;
		list_add_tail(&device->node, &devices);
	}
	spin_unlock(&devices_lock);
	return err;
}

void shca_device_unlist(struct shca_device *device)
{
	if (!device->serial)
		return;

	spin_lock(&devices_lock);
	list_del(&device->node);
	spin_unlock(&devices_lock);
	flush_work(&device->work);
}

/*
 * Returns the first device whose serial number is above *@cursor and for which @wanted is true, or
 * NULL. Takes a reference to the device, and sets *@cursor to its serial number.
 */
static struct shca_device *shca_device_find_next(u64 *cursor,
						 bool (*wanted)(struct shca_device *, const void *),
						 const void *what)
{
	struct shca_device *device, *found = NULL;

	spin_lock(&devices_lock);
	list_for_each_entry(device, &devices, node) {
		if (device->serial > *cursor && wanted(device, what) &&
		    ib_device_try_get(&device->hca.ibdev)) {
			*cursor = device->serial;
			found = device;
			break;
		}
	}
	spin_unlock(&devices_lock);
	return found;
}

struct seeker {
	const struct net *net;
	const char *name;
};

static bool shca_device_is_sought(struct shca_device *device, const void *what)
{
	const struct seeker *seeker = what;

	if (seeker->name && strcmp(device->hca.ibdev.name, seeker->name))
		return false;
	return net_eq(dev_net(device->ndev), seeker->net) ||
	       (device->ops->reaches && device->ops->reaches(device, seeker->net));
}

struct shca_device *shca_device_next(const struct net *net, const char *name, u64 *cursor)
{
	return shca_device_find_next(cursor, shca_device_is_sought, &(struct seeker){ net, name });
}

static void shca_device_queue_work(struct shca_device *device)
{
	if (ib_device_try_get(&device->hca.ibdev) && !queue_work(system_long_wq, &device->work))
		ib_device_put(&device->hca.ibdev);
}

/* Reacts to the present state of the device's interface. Under RTNL, with the device registered. */
static void shca_device_follow_netdev(struct shca_device *device)
{
	const struct net_device *ndev = device->ndev;

	/*
	 * A device follows its interface to another namespace, unless the old namespace is being
	 * deleted.
	 */
	if (ndev->reg_state != NETREG_REGISTERED || !check_net(dev_net(ndev)))
		WRITE_ONCE(device->orphaned, true);
	else
		device->ops->refresh(device);
	shca_device_queue_work(device);
}

static bool shca_device_is_on(struct shca_device *device, const void *ndev)
{
	return device->ndev == ndev;
}

static void shca_device_follow_netdev_of(const struct net_device *ndev)
{
	struct shca_device *device;
	u64 cursor = 0;

	while ((device = shca_device_find_next(&cursor, shca_device_is_on, ndev))) {
		shca_device_follow_netdev(device);
		ib_device_put(&device->hca.ibdev);
	}
}

void shca_device_refresh(struct shca_device *device)
{
	rtnl_lock();
	shca_device_follow_netdev(device);
	rtnl_unlock();
}

int shca_device_register(struct shca_device *device, const char *name)
{
	struct net_device *ndev = device->ndev;
	int err = ib_register_device(&device->hca.ibdev, name, NULL);

	if (err)
		return err;

	/*
	 * Catch up on the netdev events from before registration, when the notifier could not find
	 * the device.
	 */
	rtnl_lock();
	shca_device_follow_netdev_of(ndev);
	rtnl_unlock();
	return 0;
}

static bool shca_device_sends_through(struct shca_device *device, const void *ndev)
{
	guard(rcu)();

	return device->ndev == ndev ||
	       netdev_has_upper_dev_all_rcu((struct net_device *)ndev, device->ndev);
}

static void shca_device_offloads_changed(const struct net_device *ndev)
{
	struct shca_device *device;
	u64 cursor = 0;

	while ((device = shca_device_find_next(&cursor, shca_device_sends_through, ndev))) {
		struct shca_port *port = shca_hca_port(&device->hca.ibdev, SHCA_PORT_NUM);

		if (shca_is_roce(port))
			shca_roce_peers_forget_gso(&to_roce(port)->peers);
		ib_device_put(&device->hca.ibdev);
	}
}

static int shca_device_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *ndev = netdev_notifier_info_to_dev(info);

	switch (event) {
	case NETDEV_FEAT_CHANGE:
	case NETDEV_BONDING_FAILOVER:
		shca_device_offloads_changed(ndev);
		break;
	case NETDEV_CHANGEUPPER:
		shca_gid_master_changed(ndev);
		fallthrough;
	case NETDEV_UP:
	case NETDEV_DOWN:
	case NETDEV_CHANGE:
	case NETDEV_CHANGEMTU:
	case NETDEV_REGISTER:
	case NETDEV_UNREGISTER:
		shca_groups_follow(event == NETDEV_UNREGISTER ? ndev : NULL);
		shca_device_follow_netdev_of(ndev);
		break;
	}
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = { .notifier_call = shca_device_netdev_event };

/* The RDMA core follows the addresses of Ethernet interfaces only. This may run in a softirq. */
static int shca_device_address_changed(struct net_device *ndev)
{
	struct ib_device *ibdev;

	if (ndev->type == ARPHRD_ETHER)
		return NOTIFY_DONE;

	ibdev = ib_device_get_by_netdev(ndev, RDMA_DRIVER_RXE);
	if (ibdev) {
		shca_device_queue_work(to_shca_device(ibdev));
		ib_device_put(ibdev);
	}
	return NOTIFY_DONE;
}

static int shca_device_ipv4_event(struct notifier_block *block, unsigned long event, void *address)
{
	return shca_device_address_changed(((struct in_ifaddr *)address)->ifa_dev->dev);
}

static int shca_device_ipv6_event(struct notifier_block *block, unsigned long event, void *address)
{
	return shca_device_address_changed(((struct inet6_ifaddr *)address)->idev->dev);
}

static struct notifier_block ipv4_notifier = { .notifier_call = shca_device_ipv4_event };
static struct notifier_block ipv6_notifier = { .notifier_call = shca_device_ipv6_event };

static bool shca_device_is_any(struct shca_device *device, const void *unused)
{
	return true;
}

/*
 * Waits for each device's work, which moves a remote cable after an interface that has just left
 * @net. Then shca_topology_net_exit() deletes the cables that are still in @net.
 */
static void __net_exit shca_device_net_exit(struct net *net)
{
	struct shca_device *device;
	u64 cursor = 0;

	while ((device = shca_device_find_next(&cursor, shca_device_is_any, NULL))) {
		flush_work(&device->work);
		ib_device_put(&device->hca.ibdev);
	}
}

static struct pernet_operations pernet_ops = { .exit = shca_device_net_exit };

int shca_devices_init(void)
{
	int err = register_pernet_subsys(&pernet_ops);

	if (err)
		return err;

	err = register_netdevice_notifier(&netdev_notifier);
	if (err) {
		unregister_pernet_subsys(&pernet_ops);
		return err;
	}

	register_inetaddr_notifier(&ipv4_notifier);
	register_inet6addr_notifier(&ipv6_notifier);
	return 0;
}

void shca_devices_exit(void)
{
	unregister_inet6addr_notifier(&ipv6_notifier);
	unregister_inetaddr_notifier(&ipv4_notifier);
	ib_unregister_driver(RDMA_DRIVER_RXE);
	unregister_netdevice_notifier(&netdev_notifier);
	unregister_pernet_subsys(&pernet_ops);
}
