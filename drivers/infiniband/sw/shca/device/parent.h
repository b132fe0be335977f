/* SPDX-License-Identifier: GPL-2.0 */
/* The parent in sysfs that IPoIB needs an adapter to have. */
#ifndef SHCA_DEVICE_PARENT_H
#define SHCA_DEVICE_PARENT_H

#include <linux/device.h>

/* An ERR_PTR() on failure. */
struct device *shca_parent_add(void);
void shca_parent_remove(struct device *dev);

void shca_parents_exit(void);

#endif
