/* SPDX-License-Identifier: GPL-2.0 */
/* Which of a port's QPs belong to which multicast groups. */
#ifndef SHCA_TRANSPORT_MULTICAST_H
#define SHCA_TRANSPORT_MULTICAST_H

#include <linux/hashtable.h>

#include "link/port.h"

struct shca_qp;

struct shca_groups {
	struct mutex lock;		/* serialises writers; readers use RCU */
	DECLARE_HASHTABLE(table, 6);
	/*
	 * How many groups have a user QP (index 0), and how many have a ULP's QP (index 1). Each
	 * count may reach "max", so that user space cannot keep IPoIB from joining a group.
	 */
	u32 count[2];
	u32 max;
};

struct shca_member {
	struct list_head node;
	struct shca_qp *qp;
	/*
	 * How many times the QP is attached. The RDMA core attaches it once for each MLID that is
	 * given with the MGID.
	 */
	u32 attachments;
	struct rcu_head rcu;
};

void shca_groups_init(struct shca_groups *groups);

/* Returns the one network namespace in which @qp receives multicast. */
u32 shca_multicast_net(const struct shca_qp *qp);

/*
 * These implement ib_attach_mcast() and ib_detach_mcast(). In each namespace, the link joins the
 * groups of the QPs there.
 */
int shca_multicast_attach(struct shca_qp *qp, const union ib_gid *mgid);
int shca_multicast_detach(struct shca_qp *qp, const union ib_gid *mgid);

/* Returns the list of struct shca_member of a group, or NULL. Under RCU. */
struct list_head *shca_multicast_members(struct shca_groups *groups, const union ib_gid *mgid);

#endif
