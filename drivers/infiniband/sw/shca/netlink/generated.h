/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/* Do not edit directly, auto-generated from: */
/*	Documentation/netlink/specs/shca.yaml */
/* YNL-GEN kernel header */
/* To regenerate run: tools/net/ynl/ynl-regen.sh */

#ifndef _LINUX_SHCA_GEN_H
#define _LINUX_SHCA_GEN_H

#include <net/netlink.h>
#include <net/genetlink.h>

#include <uapi/rdma/shca_netlink.h>
#include <compat/compat.h>

#define SHCA_MAX_NAME_LEN	63

/* Ops table for shca */
extern const struct genl_split_ops shca_nl_ops[23];

int shca_nl_dump_start(struct netlink_callback *cb);

int shca_nl_link_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int shca_nl_link_set_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_stat_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int shca_nl_qp_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int shca_nl_probe_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_capture_start_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_capture_stop_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_fault_add_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_fault_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int shca_nl_fault_clear_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_cable_add_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_cable_delete_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_cable_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int shca_nl_rate_set_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_rate_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int shca_nl_node_add_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_node_delete_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_node_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int shca_nl_switch_set_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_cable_set_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_vport_add_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_vport_set_doit(struct sk_buff *skb, struct genl_info *info);
int shca_nl_vport_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);

#endif /* _LINUX_SHCA_GEN_H */
