// SPDX-License-Identifier: GPL-2.0
/*
 * Which interfaces does this kernel have? Distributions backport, so a version
 * number does not tell. The Makefile compiles each section on its own.
 */
#include <linux/crc32.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <net/genetlink.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>

static void __maybe_unused probe(const struct ib_device_ops *ops)
{
#ifdef PROBE_FAST_CRC32_LE
	(void)crc32_optimizations;
#endif
#ifdef PROBE_HRTIMER_SETUP
	(void)hrtimer_setup;
#endif
#ifdef PROBE_VM_FLAGS_SET
	(void)vm_flags_set;
#endif
#ifdef PROBE_GUP_VMAS
	get_user_pages_remote(NULL, 0, 0, 0, NULL, NULL, NULL);
#endif
#ifdef PROBE_VIRT_DMA_TO_PTR
	(void)ib_virt_dma_to_ptr;
#endif
#ifdef PROBE_FLUSH
	(void)IB_WR_FLUSH;
#endif
#ifdef PROBE_CREATE_CQ_ATTRS
	ops->create_cq(NULL, NULL, (struct uverbs_attr_bundle *)NULL);
#endif
#ifdef PROBE_FILL_RES_SRQ
	(void)ops->fill_res_srq_entry;
#endif
#ifdef PROBE_REG_MR_DMAH
	ops->reg_user_mr(NULL, 0, 0, 0, 0, NULL, NULL);
#endif
#ifdef PROBE_UMEM_GET_VA
	(void)ib_umem_get_va;
#endif
#ifdef PROBE_RESIZE_USER_CQ
	(void)ops->resize_user_cq;
#endif
#ifdef PROBE_ODP_FLUSH_CAPS
	(void)IB_ODP_SUPPORT_FLUSH;
#endif
#ifdef PROBE_REPORT_PORT_EVENT
	(void)ops->report_port_event;
#endif
#ifdef PROBE_GENL_SPLIT_OPS
	(void)sizeof(struct genl_split_ops);
#endif
#ifdef PROBE_WQ_PERCPU
	(void)WQ_PERCPU;
#endif
}
