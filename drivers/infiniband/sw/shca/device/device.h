/* SPDX-License-Identifier: GPL-2.0 */
/* The devices that "rdma link add" makes, each of which lasts as long as its interface. */
#ifndef SHCA_DEVICE_DEVICE_H
#define SHCA_DEVICE_DEVICE_H

#include "verbs/verbs.h"

struct shca_device;
struct shca_node_spec;

struct shca_device_ops {
	/* Optional, and must not sleep: may it join @others, and with which GUID? */
	int (*claim)(struct shca_device *device, const struct list_head *others);

	/* Optional: has it an address in @net, though its interface is elsewhere? */
	bool (*reaches)(const struct shca_device *device, const struct net *net);

	/* Under RTNL: its interface, or a fault, may have changed the state of its port. */
	void (*refresh)(struct shca_device *device);

	/* Optional, and with no lock held: its interface may be in another namespace or VRF. */
	void (*follow)(struct shca_device *device);
};

struct shca_device {
	struct shca_hca hca;
	const struct shca_device_ops *ops;
	struct net_device *ndev;	/* which its port holds */
	struct list_head node;
	u64 serial;			/* older devices have lower ones; 0 until it is listed */

	/* What a change of the interface calls for, and must not be done under RTNL. */
	struct work_struct work;	/* holds a reference to the device while it is queued */
	bool orphaned;			/* its interface is gone for good; set under RTNL */
};

static inline struct shca_device *to_shca_device(struct ib_device *ibdev)
{
	return container_of(ibdev, struct shca_device, hca.ibdev);
}

extern const struct attribute_group shca_device_attributes;

int shca_devices_init(void);

/* Removes every device. */
void shca_devices_exit(void);

/* Listing comes before registering. Its dealloc_driver unlists it, whether or not it was. */
int shca_device_list(struct shca_device *device);
int shca_device_register(struct shca_device *device, const char *name);
void shca_device_unlist(struct shca_device *device);

/*
 * The next device that @net may see, with @name unless that is NULL. @cursor starts at 0,
 * and moves past it. Release it with ib_device_put().
 */
struct shca_device *shca_device_next(const struct net *net, const char *name, u64 *cursor);

/* Looks at the port's state again, and tells consumers of a change. Takes RTNL. */
void shca_device_refresh(struct shca_device *device);

/* newlink.c: the link types of "rdma link add". */
void shca_link_types_register(void);
void shca_link_types_unregister(void);

/* As "rdma link add" with the type shca_ib, but by a @plan. Logs why it fails. */
int shca_newlink_ib_spec(const char *name, struct net_device *ndev,
			 const struct shca_node_spec *spec);

/* roce_device.c and ib_device.c. The interface is Ethernet, or the loopback. */
int shca_roce_device_add(const char *name, struct net_device *ndev, bool v1);
int shca_ib_device_add(const char *name, struct net_device *ndev,
		       const struct shca_node_spec *spec);

/* parent.c */
/* An ERR_PTR() on failure. */
struct device *shca_parent_add(void);
void shca_parent_remove(struct device *dev);

void shca_parents_exit(void);

/* rxe_guard.c */
/* Fails if rdma_rxe is loaded, and otherwise keeps it from loading. */
int shca_rxe_guard_init(void);
void shca_rxe_guard_exit(void);

#endif
