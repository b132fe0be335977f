// SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
/* Do not edit directly, auto-generated from: */
/*	Documentation/netlink/specs/shca.yaml */
/* YNL-GEN kernel source */
/* To regenerate run: tools/net/ynl/ynl-regen.sh */

#include <net/netlink.h>
#include <net/genetlink.h>

#include "generated.h"

#include <uapi/rdma/shca_netlink.h>
#include <compat/compat.h>

/* SHCA_CMD_LINK_GET - dump */
static const struct nla_policy shca_link_get_nl_policy[SHCA_A_DEV + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
};

/* SHCA_CMD_LINK_SET - do */
static const struct nla_policy shca_link_set_nl_policy[SHCA_A_ECN + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
	[SHCA_A_BURSTS] = NLA_POLICY_MAX(NLA_U8, 2),
	[SHCA_A_ANSWERS] = NLA_POLICY_MAX(NLA_U8, 1),
	[SHCA_A_ECN] = NLA_POLICY_MAX(NLA_U8, 1),
	[SHCA_A_PKEYS] = NLA_POLICY_MIN_LEN(2),
	[SHCA_A_MAX_WIDTH] = { .type = NLA_U8, },
	[SHCA_A_MAX_SPEED] = NLA_POLICY_MAX(NLA_U8, 7),
};

/* SHCA_CMD_STAT_GET - dump */
static const struct nla_policy shca_stat_get_nl_policy[SHCA_A_DEV + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
};

/* SHCA_CMD_QP_GET - dump */
static const struct nla_policy shca_qp_get_nl_policy[SHCA_A_DEV + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
};

/* SHCA_CMD_PROBE - do */
#ifdef CONFIG_SHCA_DIAG
static const struct nla_policy shca_probe_nl_policy[SHCA_A_FRAMING + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
	[SHCA_A_GID_INDEX] = NLA_POLICY_MAX(NLA_U32, 255),
	[SHCA_A_ADDRESS] = NLA_POLICY_EXACT_LEN(16),
	[SHCA_A_LENGTH] = NLA_POLICY_RANGE(NLA_U32, 16, 4096),
	[SHCA_A_SEQUENCE] = { .type = NLA_U32, },
	[SHCA_A_TOS] = { .type = NLA_U8, },
	[SHCA_A_FRAMING] = NLA_POLICY_MAX(NLA_U8, 3),
};
#endif /* CONFIG_SHCA_DIAG */

/* SHCA_CMD_CAPTURE_START - do */
#ifdef CONFIG_SHCA_DIAG
static const struct nla_policy shca_capture_start_nl_policy[SHCA_A_DEV + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
};
#endif /* CONFIG_SHCA_DIAG */

/* SHCA_CMD_FAULT_ADD - do */
#ifdef CONFIG_SHCA_DIAG
static const struct nla_policy shca_fault_add_nl_policy[SHCA_A_NAK + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
	[SHCA_A_KIND] = NLA_POLICY_RANGE(NLA_U8, 1, 12),
	[SHCA_A_DIRECTIONS] = NLA_POLICY_RANGE(NLA_U8, 1, 3),
	[SHCA_A_QPN] = NLA_POLICY_MIN(NLA_U32, 1),
	[SHCA_A_OPERATIONS] = NLA_POLICY_MIN(NLA_U32, 1),
	[SHCA_A_SHARE] = NLA_POLICY_MIN(NLA_U32, 1),
	[SHCA_A_EVERY] = NLA_POLICY_MIN(NLA_U32, 1),
	[SHCA_A_LIMIT] = NLA_POLICY_MIN(NLA_U64, 1),
	[SHCA_A_SEED] = { .type = NLA_U32, },
	[SHCA_A_DELAY] = { .type = NLA_U32, },
	[SHCA_A_NAK] = NLA_POLICY_MAX(NLA_U8, 3),
	[SHCA_A_STATUS] = NLA_POLICY_RANGE(NLA_U8, 1, 21),
};
#endif /* CONFIG_SHCA_DIAG */

/* SHCA_CMD_FAULT_GET - dump */
#ifdef CONFIG_SHCA_DIAG
static const struct nla_policy shca_fault_get_nl_policy[SHCA_A_DEV + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
};
#endif /* CONFIG_SHCA_DIAG */

/* SHCA_CMD_FAULT_CLEAR - do */
#ifdef CONFIG_SHCA_DIAG
static const struct nla_policy shca_fault_clear_nl_policy[SHCA_A_DEV + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
};
#endif /* CONFIG_SHCA_DIAG */

/* SHCA_CMD_CABLE_ADD - do */
#ifdef CONFIG_SHCA_IB
static const struct nla_policy shca_cable_add_nl_policy[SHCA_A_FEC + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
	[SHCA_A_PEER_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
	[SHCA_A_PEER] = NLA_POLICY_EXACT_LEN(16),
	[SHCA_A_ADDRESS] = NLA_POLICY_EXACT_LEN(16),
	[SHCA_A_CABLE_ID] = { .type = NLA_U32, },
	[SHCA_A_MAX_WIDTH] = { .type = NLA_U8, },
	[SHCA_A_MAX_SPEED] = NLA_POLICY_MAX(NLA_U8, 7),
	[SHCA_A_RATE_LIMIT] = { .type = NLA_U64, },
	[SHCA_A_DELAY] = { .type = NLA_U32, },
	[SHCA_A_BITS_PER_ERROR] = { .type = NLA_U64, },
	[SHCA_A_FEC] = NLA_POLICY_MAX(NLA_U8, 3),
};
#endif /* CONFIG_SHCA_IB */

/* SHCA_CMD_CABLE_DELETE - do */
#ifdef CONFIG_SHCA_IB
static const struct nla_policy shca_cable_delete_nl_policy[SHCA_A_DEV + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
};
#endif /* CONFIG_SHCA_IB */

/* SHCA_CMD_CABLE_GET - dump */
#ifdef CONFIG_SHCA_IB
static const struct nla_policy shca_cable_get_nl_policy[SHCA_A_DEV + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
};
#endif /* CONFIG_SHCA_IB */

/* SHCA_CMD_RATE_SET - do */
static const struct nla_policy shca_rate_set_nl_policy[SHCA_A_RATE_MIN + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
	[SHCA_A_QPN] = NLA_POLICY_MIN(NLA_U32, 1),
	[SHCA_A_CLASS] = { .type = NLA_U8, },
	[SHCA_A_RATE_LIMIT] = { .type = NLA_U64, },
	[SHCA_A_RATE_MIN] = { .type = NLA_U64, },
};

/* SHCA_CMD_RATE_GET - dump */
static const struct nla_policy shca_rate_get_nl_policy[SHCA_A_DEV + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
};

/* SHCA_CMD_NODE_ADD - do */
#ifdef CONFIG_SHCA_IB
static const struct nla_policy shca_node_add_nl_policy[SHCA_A_IN_FABRIC + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
	[SHCA_A_NODE_KIND] = NLA_POLICY_MAX(NLA_U8, 3),
	[SHCA_A_PORTS] = NLA_POLICY_RANGE(NLA_U8, 1, SHCA_MAX_PORTS),
	[SHCA_A_NETDEV] = { .type = NLA_NUL_STRING, .len = 15, },
	[SHCA_A_GUID] = NLA_POLICY_MIN(NLA_U64, 1),
	[SHCA_A_SYSTEM_GUID] = NLA_POLICY_MIN(NLA_U64, 1),
	[SHCA_A_DESCRIPTION] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_DESCRIPTION, },
	[SHCA_A_PORT_GUIDS] = { .type = NLA_BINARY, },
	[SHCA_A_LIDS] = { .type = NLA_BINARY, },
	[SHCA_A_MAX_WIDTH] = { .type = NLA_U8, },
	[SHCA_A_MAX_SPEED] = NLA_POLICY_MAX(NLA_U8, 7),
	[SHCA_A_IN_FABRIC] = NLA_POLICY_MAX(NLA_U8, 1),
};
#endif /* CONFIG_SHCA_IB */

/* SHCA_CMD_NODE_DELETE - do */
#ifdef CONFIG_SHCA_IB
static const struct nla_policy shca_node_delete_nl_policy[SHCA_A_NODE_KIND + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
	[SHCA_A_NODE_KIND] = NLA_POLICY_MAX(NLA_U8, 3),
};
#endif /* CONFIG_SHCA_IB */

/* SHCA_CMD_NODE_GET - dump */
#ifdef CONFIG_SHCA_IB
static const struct nla_policy shca_node_get_nl_policy[SHCA_A_NODE_KIND + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
	[SHCA_A_NODE_KIND] = NLA_POLICY_MAX(NLA_U8, 3),
};
#endif /* CONFIG_SHCA_IB */

/* SHCA_CMD_SWITCH_SET - do */
#ifdef CONFIG_SHCA_IB
static const struct nla_policy shca_switch_set_nl_policy[SHCA_A_ADAPTIVE + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
	[SHCA_A_ADAPTIVE] = NLA_POLICY_MAX(NLA_U8, 1),
};
#endif /* CONFIG_SHCA_IB */

/* SHCA_CMD_CABLE_SET - do */
#ifdef CONFIG_SHCA_IB
static const struct nla_policy shca_cable_set_nl_policy[SHCA_A_FEC + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
	[SHCA_A_MAX_WIDTH] = { .type = NLA_U8, },
	[SHCA_A_MAX_SPEED] = NLA_POLICY_MAX(NLA_U8, 7),
	[SHCA_A_RATE_LIMIT] = { .type = NLA_U64, },
	[SHCA_A_DELAY] = { .type = NLA_U32, },
	[SHCA_A_BITS_PER_ERROR] = { .type = NLA_U64, },
	[SHCA_A_FEC] = NLA_POLICY_MAX(NLA_U8, 3),
};
#endif /* CONFIG_SHCA_IB */

/* SHCA_CMD_VPORT_ADD - do */
#ifdef CONFIG_SHCA_IB
static const struct nla_policy shca_vport_add_nl_policy[SHCA_A_WEIGHT + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
	[SHCA_A_PEER_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
	[SHCA_A_GUID] = NLA_POLICY_MIN(NLA_U64, 1),
	[SHCA_A_WEIGHT] = NLA_POLICY_RANGE(NLA_U32, 1, SHCA_MAX_SHARE),
};
#endif /* CONFIG_SHCA_IB */

/* SHCA_CMD_VPORT_SET - do */
#ifdef CONFIG_SHCA_IB
static const struct nla_policy shca_vport_set_nl_policy[SHCA_A_WEIGHT + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
	[SHCA_A_WEIGHT] = NLA_POLICY_RANGE(NLA_U32, 1, SHCA_MAX_SHARE),
};
#endif /* CONFIG_SHCA_IB */

/* SHCA_CMD_VPORT_GET - dump */
#ifdef CONFIG_SHCA_IB
static const struct nla_policy shca_vport_get_nl_policy[SHCA_A_DEV + 1] = {
	[SHCA_A_DEV] = { .type = NLA_NUL_STRING, .len = SHCA_MAX_NAME_LEN, },
};
#endif /* CONFIG_SHCA_IB */

/* Ops table for shca */
const struct genl_split_ops shca_nl_ops[23] = {
	{
		.cmd		= SHCA_CMD_LINK_GET,
		.start		= shca_nl_dump_start,
		.dumpit		= shca_nl_link_get_dumpit,
		.policy		= shca_link_get_nl_policy,
		.maxattr	= SHCA_A_DEV,
		.flags		= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= SHCA_CMD_LINK_SET,
		.doit		= shca_nl_link_set_doit,
		.policy		= shca_link_set_nl_policy,
		.maxattr	= SHCA_A_ECN,
		.flags		= GENL_UNS_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SHCA_CMD_STAT_GET,
		.start		= shca_nl_dump_start,
		.dumpit		= shca_nl_stat_get_dumpit,
		.policy		= shca_stat_get_nl_policy,
		.maxattr	= SHCA_A_DEV,
		.flags		= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= SHCA_CMD_QP_GET,
		.start		= shca_nl_dump_start,
		.dumpit		= shca_nl_qp_get_dumpit,
		.policy		= shca_qp_get_nl_policy,
		.maxattr	= SHCA_A_DEV,
		.flags		= GENL_CMD_CAP_DUMP,
	},
#ifdef CONFIG_SHCA_DIAG
	{
		.cmd		= SHCA_CMD_PROBE,
		.doit		= shca_nl_probe_doit,
		.policy		= shca_probe_nl_policy,
		.maxattr	= SHCA_A_FRAMING,
		.flags		= GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SHCA_CMD_CAPTURE_START,
		.doit		= shca_nl_capture_start_doit,
		.policy		= shca_capture_start_nl_policy,
		.maxattr	= SHCA_A_DEV,
		.flags		= GENL_UNS_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd	= SHCA_CMD_CAPTURE_STOP,
		.doit	= shca_nl_capture_stop_doit,
		.flags	= GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SHCA_CMD_FAULT_ADD,
		.doit		= shca_nl_fault_add_doit,
		.policy		= shca_fault_add_nl_policy,
		.maxattr	= SHCA_A_NAK,
		.flags		= GENL_UNS_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SHCA_CMD_FAULT_GET,
		.start		= shca_nl_dump_start,
		.dumpit		= shca_nl_fault_get_dumpit,
		.policy		= shca_fault_get_nl_policy,
		.maxattr	= SHCA_A_DEV,
		.flags		= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= SHCA_CMD_FAULT_CLEAR,
		.doit		= shca_nl_fault_clear_doit,
		.policy		= shca_fault_clear_nl_policy,
		.maxattr	= SHCA_A_DEV,
		.flags		= GENL_UNS_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
#endif /* CONFIG_SHCA_DIAG */
#ifdef CONFIG_SHCA_IB
	{
		.cmd		= SHCA_CMD_CABLE_ADD,
		.doit		= shca_nl_cable_add_doit,
		.policy		= shca_cable_add_nl_policy,
		.maxattr	= SHCA_A_FEC,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SHCA_CMD_CABLE_DELETE,
		.doit		= shca_nl_cable_delete_doit,
		.policy		= shca_cable_delete_nl_policy,
		.maxattr	= SHCA_A_DEV,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SHCA_CMD_CABLE_GET,
		.start		= shca_nl_dump_start,
		.dumpit		= shca_nl_cable_get_dumpit,
		.policy		= shca_cable_get_nl_policy,
		.maxattr	= SHCA_A_DEV,
		.flags		= GENL_CMD_CAP_DUMP,
	},
#endif /* CONFIG_SHCA_IB */
	{
		.cmd		= SHCA_CMD_RATE_SET,
		.doit		= shca_nl_rate_set_doit,
		.policy		= shca_rate_set_nl_policy,
		.maxattr	= SHCA_A_RATE_MIN,
		.flags		= GENL_UNS_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SHCA_CMD_RATE_GET,
		.start		= shca_nl_dump_start,
		.dumpit		= shca_nl_rate_get_dumpit,
		.policy		= shca_rate_get_nl_policy,
		.maxattr	= SHCA_A_DEV,
		.flags		= GENL_CMD_CAP_DUMP,
	},
#ifdef CONFIG_SHCA_IB
	{
		.cmd		= SHCA_CMD_NODE_ADD,
		.doit		= shca_nl_node_add_doit,
		.policy		= shca_node_add_nl_policy,
		.maxattr	= SHCA_A_IN_FABRIC,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SHCA_CMD_NODE_DELETE,
		.doit		= shca_nl_node_delete_doit,
		.policy		= shca_node_delete_nl_policy,
		.maxattr	= SHCA_A_NODE_KIND,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SHCA_CMD_NODE_GET,
		.start		= shca_nl_dump_start,
		.dumpit		= shca_nl_node_get_dumpit,
		.policy		= shca_node_get_nl_policy,
		.maxattr	= SHCA_A_NODE_KIND,
		.flags		= GENL_CMD_CAP_DUMP,
	},
	{
		.cmd		= SHCA_CMD_SWITCH_SET,
		.doit		= shca_nl_switch_set_doit,
		.policy		= shca_switch_set_nl_policy,
		.maxattr	= SHCA_A_ADAPTIVE,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SHCA_CMD_CABLE_SET,
		.doit		= shca_nl_cable_set_doit,
		.policy		= shca_cable_set_nl_policy,
		.maxattr	= SHCA_A_FEC,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SHCA_CMD_VPORT_ADD,
		.doit		= shca_nl_vport_add_doit,
		.policy		= shca_vport_add_nl_policy,
		.maxattr	= SHCA_A_WEIGHT,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SHCA_CMD_VPORT_SET,
		.doit		= shca_nl_vport_set_doit,
		.policy		= shca_vport_set_nl_policy,
		.maxattr	= SHCA_A_WEIGHT,
		.flags		= GENL_ADMIN_PERM | GENL_CMD_CAP_DO,
	},
	{
		.cmd		= SHCA_CMD_VPORT_GET,
		.start		= shca_nl_dump_start,
		.dumpit		= shca_nl_vport_get_dumpit,
		.policy		= shca_vport_get_nl_policy,
		.maxattr	= SHCA_A_DEV,
		.flags		= GENL_CMD_CAP_DUMP,
	},
#endif /* CONFIG_SHCA_IB */
};
