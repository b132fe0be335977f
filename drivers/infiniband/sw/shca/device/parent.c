// SPDX-License-Identifier: GPL-2.0
/*
 * The parent devices of InfiniBand HCAs. A child, such as the SCSI host of a disk that is still
 * open, can hold a reference to a parent after the module is unloaded. The release function is
 * module code and must not run then, so the driver drops its own reference only when no other is
 * left.
 */
#include <linux/pci.h>

#include "device/device.h"

struct parent {
	struct pci_dev pci;	/* SMC (net/smc) treats any parent as a struct pci_dev */
	struct list_head node;
};

/* Guards the list of parents that are removed but still referenced. */
static DEFINE_MUTEX(parents_lock);
static LIST_HEAD(removed);

static void shca_parent_release(struct device *dev)
{
	kfree(container_of(dev, struct parent, pci.dev));
}

struct device *shca_parent_add(void)
{
	struct parent *parent = kzalloc(sizeof(*parent), GFP_KERNEL);
	static atomic_t count;
	struct device *dev;
	int err;

	if (!parent)
		return ERR_PTR(-ENOMEM);

	dev = &parent->pci.dev;
	device_initialize(dev);
	dev->release = shca_parent_release;
	err = dev_set_name(dev, "shca.%u", atomic_fetch_inc(&count)) ?: device_add(dev);
	if (err) {
		put_device(dev);
		return ERR_PTR(err);
	}
	return dev;
}

static void shca_parent_release_unheld(void)
{
	struct parent *parent, *next;

	guard(mutex)(&parents_lock);

	list_for_each_entry_safe(parent, next, &removed, node) {
		if (kref_read(&parent->pci.dev.kobj.kref) == 1) {
			list_del(&parent->node);
			put_device(&parent->pci.dev);
		}
	}
}

void shca_parent_remove(struct device *dev)
{
	device_del(dev);
	scoped_guard(mutex, &parents_lock)
		list_add(&container_of(dev, struct parent, pci.dev)->node, &removed);
	shca_parent_release_unheld();
}

/*
 * Parents that are still referenced at unload are leaked on purpose, so that unloading never waits
 * for a process.
 */
void shca_parents_exit(void)
{
	shca_parent_release_unheld();
}
