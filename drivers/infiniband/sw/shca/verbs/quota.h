/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How many objects of each kind a device allows. User space and the kernel are counted apart, so
 * that the reported limit can really be reached, and no process can starve the connection manager.
 */
#ifndef SHCA_VERBS_QUOTA_H
#define SHCA_VERBS_QUOTA_H

#include <linux/atomic.h>
#include <linux/errno.h>

enum shca_object {
	SHCA_PD,
	SHCA_AH,
	SHCA_MR,
	SHCA_MW,
	SHCA_CQ,
	SHCA_QP,
	SHCA_SRQ,
	SHCA_GROUP,	/* counted by the transport */

	SHCA_NUM_OBJECTS
};

struct shca_quota {
	u32 limit[SHCA_NUM_OBJECTS];
	atomic_t used[SHCA_NUM_OBJECTS][2];
};

/* Takes the limits from the present values of the module parameters. */
void shca_quota_init(struct shca_quota *quota);

static inline int shca_quota_take(struct shca_quota *quota, enum shca_object kind, bool user)
{
	return atomic_add_unless(&quota->used[kind][user], 1, quota->limit[kind]) ? 0 : -ENOMEM;
}

static inline void shca_quota_give(struct shca_quota *quota, enum shca_object kind, bool user)
{
	atomic_dec(&quota->used[kind][user]);
}

#endif
