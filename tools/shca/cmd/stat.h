/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STAT_H
#define STAT_H

#include "lib/print.h"

/*
 * Returns an array with one object per device, or NULL on failure. Each object has "dev" and
 * "counters", which maps counter names to values.
 */
struct json_object *read_counters(const char *device);

#endif
