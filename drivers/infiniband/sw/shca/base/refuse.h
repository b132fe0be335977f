/* SPDX-License-Identifier: GPL-2.0 */
/* The debug messages by which a verb says why it failed. */
#ifndef SHCA_BASE_REFUSE_H
#define SHCA_BASE_REFUSE_H

#include <rdma/ib_verbs.h>

/*
 * Evaluates to @err, and logs the reason through dynamic debug. Turn the messages on with
 * "echo module shca +pf >/proc/dynamic_debug/control".
 */
#define shca_refuse(ibdev, err, format, ...) ({		\
	ibdev_dbg(ibdev, format "\n", ##__VA_ARGS__);	\
	(err);						\
})

/* Refuses with -EINVAL unless the argument called @name has a @value from @min to @max. */
static inline int shca_check_range(const struct ib_device *ibdev, const char *name, u32 value,
				   u32 min, u32 max)
{
	if (value >= min && value <= max)
		return 0;
	return shca_refuse(ibdev, -EINVAL, "%s is %u, not from %u to %u", name, value, min, max);
}

#endif
