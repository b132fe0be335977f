/* SPDX-License-Identifier: GPL-2.0 */
/* Which of a port's QPs belong to which multicast groups. */
#ifndef SHCA_TRANSPORT_MULTICAST_H
#define SHCA_TRANSPORT_MULTICAST_H

#include <linux/hashtable.h>

#include "link/port.h"

struct shca_qp;

struct shca_groups {
	struct mutex lock;		/* among writers; readers use RCU */
	DECLARE_HASHTABLE(table, 6);
	u32 count;
	u32 max;
};

struct shca_member {
	struct list_head node;
	struct shca_qp *qp;
	u32 attachments;		/* the core counts one for each LID, which RoCE ignores */
	struct rcu_head rcu;
};

void shca_groups_init(struct shca_groups *groups);

/* The one namespace in which @qp is in its groups. */
u32 shca_multicast_net(const struct shca_qp *qp);

/* As ib_attach_mcast() and ib_detach_mcast(). In each namespace, the link is in its QPs' groups. */
int shca_multicast_attach(struct shca_qp *qp, const union ib_gid *mgid);
int shca_multicast_detach(struct shca_qp *qp, const union ib_gid *mgid);

/* Under RCU. A list of shca_member, or NULL. */
struct list_head *shca_multicast_members(struct shca_groups *groups, const union ib_gid *mgid);

#endif
