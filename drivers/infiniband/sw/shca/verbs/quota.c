// SPDX-License-Identifier: GPL-2.0
#include <linux/moduleparam.h>

#include "base/caps.h"
#include "verbs/quota.h"

static struct limit {
	unsigned int value;	/* must be first, for param_get_uint() */
	unsigned int max;
} limits[SHCA_NUM_OBJECTS] = {
	[SHCA_PD] = { SHCA_MAX_PD, SHCA_MAX_PD },
	[SHCA_AH] = { SHCA_MAX_AH, SHCA_MAX_AH },
	[SHCA_MR] = { SHCA_MAX_MR, SHCA_MAX_MR },
	[SHCA_MW] = { SHCA_MAX_MW, SHCA_MAX_MW },
	[SHCA_CQ] = { SHCA_MAX_CQ, SHCA_MAX_CQ },
	[SHCA_QP] = { SHCA_MAX_QP, SHCA_MAX_QP },
	[SHCA_SRQ] = { SHCA_MAX_SRQ, SHCA_MAX_SRQ },
	[SHCA_GROUP] = { SHCA_MAX_GROUPS, SHCA_MAX_GROUPS },
};

static int shca_quota_set_limit(const char *text, const struct kernel_param *param)
{
	const struct limit *limit = param->arg;
	int err = param_set_uint_minmax(text, param, 1, limit->max);

	if (err)
		pr_err("shca: %s must be a number from 1 to %u\n", param->name, limit->max);
	return err;
}

static const struct kernel_param_ops limit_ops = { .set = shca_quota_set_limit,
						   .get = param_get_uint };

module_param_cb(max_pd, &limit_ops, &limits[SHCA_PD], 0644);
MODULE_PARM_DESC(max_pd, "Protection domains of each new device");
module_param_cb(max_ah, &limit_ops, &limits[SHCA_AH], 0644);
MODULE_PARM_DESC(max_ah, "Address handles of each new device");
module_param_cb(max_mr, &limit_ops, &limits[SHCA_MR], 0644);
MODULE_PARM_DESC(max_mr, "Memory regions of each new device");
module_param_cb(max_mw, &limit_ops, &limits[SHCA_MW], 0644);
MODULE_PARM_DESC(max_mw, "Memory windows of each new device");
module_param_cb(max_cq, &limit_ops, &limits[SHCA_CQ], 0644);
MODULE_PARM_DESC(max_cq, "Completion queues of each new device");
module_param_cb(max_qp, &limit_ops, &limits[SHCA_QP], 0644);
MODULE_PARM_DESC(max_qp, "Queue pairs of each new device");
module_param_cb(max_srq, &limit_ops, &limits[SHCA_SRQ], 0644);
MODULE_PARM_DESC(max_srq, "Shared receive queues of each new device");
module_param_cb(max_mcast_grp, &limit_ops, &limits[SHCA_GROUP], 0644);
MODULE_PARM_DESC(max_mcast_grp, "Multicast groups of each new device");

void shca_quota_init(struct shca_quota *quota)
{
	for (int kind = 0; kind < SHCA_NUM_OBJECTS; kind++)
		quota->limit[kind] = READ_ONCE(limits[kind].value);
}
