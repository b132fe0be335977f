// SPDX-License-Identifier: GPL-2.0
/*
 * shca devices have the driver ID of rdma_rxe, so that the stock rxe provider serves them. rdma_rxe
 * treats any device with that ID as its own, so the two modules must never be loaded together.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/notifier.h>
#include <linux/rculist.h>
#include <linux/uaccess.h>

#include "device/device.h"

#define RXE	"rdma_rxe"

static int shca_rxe_guard_module_event(struct notifier_block *block, unsigned long state,
				       void *data)
{
#ifdef CONFIG_MODULES
	const struct module *module = data;

	if (state == MODULE_STATE_COMING && !strcmp(module->name, RXE)) {
		pr_err(RXE " cannot be loaded beside shca; run \"modprobe -r shca\" first\n");
		return notifier_from_errno(-EBUSY);
	}
#endif
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = { .notifier_call = shca_rxe_guard_module_event };

/*
 * Searches the module list, because a loading module is on it before its notifiers run, but appears
 * in sysfs only later. The list's head is not a module, so each name is read with a nofault copy.
 */
static bool shca_rxe_guard_is_loaded(void)
{
#ifdef MODULE
	const struct module *module;
	char name[sizeof(RXE)];

	guard(rcu)();

	list_for_each_entry_rcu(module, &THIS_MODULE->list, list)
		if (!copy_from_kernel_nofault(name, module->name, sizeof(name)) &&
		    !memcmp(name, RXE, sizeof(name)))
			return true;
#endif
	return false;
}

int shca_rxe_guard_init(void)
{
	int err;

	if (IS_BUILTIN(CONFIG_RDMA_RXE)) {
		pr_err("cannot be loaded beside " RXE "; use a kernel that has it as a module\n");
		return -EBUSY;
	}

	/*
	 * Register the notifier first, so that a concurrent load of rdma_rxe fails one check or the
	 * other.
	 */
	err = register_module_notifier(&module_notifier);
	if (err || !shca_rxe_guard_is_loaded())
		return err;

	pr_err("cannot be loaded beside " RXE "; run \"modprobe -r " RXE "\" first\n");
	unregister_module_notifier(&module_notifier);
	return -EBUSY;
}

void shca_rxe_guard_exit(void)
{
	unregister_module_notifier(&module_notifier);
}
