// SPDX-License-Identifier: GPL-2.0
/*
 * Feature tests, which find out which interfaces this kernel has. Distributions backport, so a
 * version number does not tell. Each test is one line. features.sh compiles this file once, and
 * defines the name in the comment of each line that has no error.
 */
#include <linux/crc32.h>
#include <linux/hrtimer.h>
#include <linux/local_lock.h>
#include <linux/mm.h>
#include <linux/sched/rt.h>
#include <net/genetlink.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>

static void __maybe_unused shca_feature_test(const struct ib_device_ops *ops)
{
	(void)crc32_optimizations;				/* HAVE_FAST_CRC32_LE */
	(void)hrtimer_setup;					/* HAVE_HRTIMER_SETUP */
	(void)vm_flags_set;					/* HAVE_VM_FLAGS_SET */
	get_user_pages_remote(NULL, 0, 0, 0, NULL, NULL, NULL);	/* HAVE_GUP_VMAS */
	(void)ib_virt_dma_to_ptr;				/* HAVE_VIRT_DMA_TO_PTR */
	(void)IB_WR_FLUSH;					/* HAVE_FLUSH */
	ops->create_cq(NULL, NULL, (struct uverbs_attr_bundle *)NULL); /* HAVE_CREATE_CQ_ATTRS */
	(void)ops->fill_res_srq_entry;				/* HAVE_FILL_RES_SRQ */
	ops->reg_user_mr(NULL, 0, 0, 0, 0, NULL, NULL);		/* HAVE_REG_MR_DMAH */
	(void)ib_umem_get_va;					/* HAVE_UMEM_GET_VA */
	(void)ops->resize_user_cq;				/* HAVE_RESIZE_USER_CQ */
	(void)IB_ODP_SUPPORT_FLUSH;				/* HAVE_ODP_FLUSH_CAPS */
	(void)ops->report_port_event;				/* HAVE_REPORT_PORT_EVENT */
	(void)sizeof(struct genl_split_ops);			/* HAVE_GENL_SPLIT_OPS */
	(void)per_cpu_llc_id;					/* HAVE_LLC_ID */
	(void)WQ_PERCPU;					/* HAVE_WQ_PERCPU */
	local_lock_nested_bh((local_lock_t __percpu *)NULL);	/* HAVE_LOCAL_LOCK_NESTED_BH */
	(void)rt_or_dl_task;					/* HAVE_RT_OR_DL_TASK */
}
