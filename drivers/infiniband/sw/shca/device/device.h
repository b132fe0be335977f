/* SPDX-License-Identifier: GPL-2.0 */
/* The devices that "rdma link add" makes, each of which lasts as long as its interface. */
#ifndef SHCA_DEVICE_DEVICE_H
#define SHCA_DEVICE_DEVICE_H

#include "verbs/verbs.h"

struct shca_device;
struct shca_node_spec;

struct shca_device_ops {
	/*
	 * Optional. Checks the new device against the existing devices in @others, and may choose
	 * its GUID. Must not sleep.
	 */
	int (*claim)(struct shca_device *device, const struct list_head *others);

	/*
	 * Optional. Returns whether the device has an address in @net, though its interface is
	 * elsewhere.
	 */
	bool (*reaches)(const struct shca_device *device, const struct net *net);

	/* Updates the port state, which the interface or a fault may have changed. Under RTNL. */
	void (*refresh)(struct shca_device *device);

	/* Follows the interface's namespace, VRF and addresses. Called with no lock held. */
	void (*follow)(struct shca_device *device);
};

/**
 * struct shca_device - an HCA that is tied to a network interface
 * @hca: the adapter as the verbs see it, which embeds the ib_device
 * @ops: what differs between RoCE and InfiniBand
 * @ndev: the interface. The RoCE port or InfiniBand device holds the reference.
 * @node: the place in the list of devices; under devices_lock
 * @serial: orders devices by age, with the oldest lowest. It is 0 until the device is listed.
 * @work: handles the parts of a netdev event that cannot run under RTNL. It holds a reference
 *	to the device while it is queued.
 * @orphaned: the interface is gone for good; set under RTNL
 */
struct shca_device {
	struct shca_hca hca;
	const struct shca_device_ops *ops;
	struct net_device *ndev;
	struct list_head node;
	u64 serial;

	struct work_struct work;
	bool orphaned;
};

static inline struct shca_device *to_shca_device(struct ib_device *ibdev)
{
	return container_of(ibdev, struct shca_device, hca.ibdev);
}

extern const struct attribute_group shca_device_attributes;

int shca_devices_init(void);

/* Removes every device. */
void shca_devices_exit(void);

/*
 * List a device before registering it. Its dealloc_driver must unlist it, which is safe even if it
 * was never listed.
 */
int shca_device_list(struct shca_device *device);
int shca_device_register(struct shca_device *device, const char *name);
void shca_device_unlist(struct shca_device *device);

/*
 * Returns the next device that @net may see, with @name unless that is NULL. @cursor starts at 0,
 * and is moved past the device. Release the device with ib_device_put().
 */
struct shca_device *shca_device_next(const struct net *net, const char *name, u64 *cursor);

/* Updates the state of the device's port, and raises an event if it changed. Takes RTNL. */
void shca_device_refresh(struct shca_device *device);

/* newlink.c: the link types of "rdma link add". */
void shca_link_types_register(void);
void shca_link_types_unregister(void);

/*
 * Adds an InfiniBand device with the settings in @spec, as "rdma link add ... type shca_ib" does.
 * Logs the cause of a failure.
 */
int shca_newlink_ib_spec(const char *name, struct net_device *ndev,
			 const struct shca_node_spec *spec);

/* roce_device.c and ib_device.c. @ndev must be Ethernet, the loopback or an IP tunnel. */
int shca_roce_device_add(const char *name, struct net_device *ndev, bool v1);
int shca_ib_device_add(const char *name, struct net_device *ndev,
		       const struct shca_node_spec *spec);

/* The next three functions are in parent.c. */
/* Returns a new parent device for an InfiniBand HCA, which IPoIB needs, or an ERR_PTR(). */
struct device *shca_parent_add(void);
void shca_parent_remove(struct device *dev);

void shca_parents_exit(void);

/* The next two functions are in rxe_guard.c. */
/* Fails if rdma_rxe is loaded, and otherwise keeps it from loading. */
int shca_rxe_guard_init(void);
void shca_rxe_guard_exit(void);

#endif
