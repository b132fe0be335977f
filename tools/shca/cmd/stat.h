/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STAT_H
#define STAT_H

#include "lib/print.h"

/* For each device an object with "dev" and "counters", which has each by name. Or NULL. */
struct json_object *read_counters(const char *device);

#endif
