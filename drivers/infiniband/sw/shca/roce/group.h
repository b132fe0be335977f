/* SPDX-License-Identifier: GPL-2.0 */
/* The IP multicast groups of RoCE ports, which follow their interfaces. */
#ifndef SHCA_ROCE_GROUP_H
#define SHCA_ROCE_GROUP_H

#include "roce/roce.h"

/* As shca_link_ops.join and leave. */
int shca_group_join(struct shca_port *port, const union ib_gid *mgid, u32 net);
void shca_group_leave(struct shca_port *port, const union ib_gid *mgid, u32 net);

/* Under RTNL, after any change of an interface. @gone, if any, is leaving its namespace. */
void shca_groups_follow(const struct net_device *gone);

#endif
