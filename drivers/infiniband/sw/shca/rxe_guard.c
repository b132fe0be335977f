// SPDX-License-Identifier: GPL-2.0
/*
 * Our devices have the driver ID of rdma_rxe, so that its provider library serves
 * them. That module takes any device with its ID for one of its own, so the two
 * must never be in one kernel.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/notifier.h>

#include "rxe_guard.h"

#define RXE	"rdma_rxe"

static int module_event(struct notifier_block *block, unsigned long state, void *data)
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

static struct notifier_block module_notifier = { .notifier_call = module_event };

static bool rxe_loaded(void)
{
#ifdef MODULE
	struct kobject *kobj = kset_find_obj(THIS_MODULE->mkobj.kobj.kset, RXE);

	kobject_put(kobj);
	return kobj;
#else
	return false;
#endif
}

int shca_rxe_guard_init(void)
{
	int err;

	if (IS_BUILTIN(CONFIG_RDMA_RXE)) {
		pr_err("cannot be loaded beside " RXE "; use a kernel that has it as a module\n");
		return -EBUSY;
	}

	/* The notifier first, so that a load that is under way meets one check or the other. */
	err = register_module_notifier(&module_notifier);
	if (err || !rxe_loaded())
		return err;

	pr_err("cannot be loaded beside " RXE "; run \"modprobe -r " RXE "\" first\n");
	unregister_module_notifier(&module_notifier);
	return -EBUSY;
}

void shca_rxe_guard_exit(void)
{
	unregister_module_notifier(&module_notifier);
}
