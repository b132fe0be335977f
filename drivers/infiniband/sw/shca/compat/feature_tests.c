// SPDX-License-Identifier: GPL-2.0
/*
 * Feature tests, which find out which interfaces this kernel has. Distributions backport, so a
 * version number does not tell. The Makefile compiles each #ifdef section on its own.
 */
#include <linux/crc32.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <net/genetlink.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>

static void __maybe_unused shca_feature_test(const struct ib_device_ops *ops)
{
#ifdef TEST_FAST_CRC32_LE
	(void)crc32_optimizations;
#endif
#ifdef TEST_HRTIMER_SETUP
	(void)hrtimer_setup;
#endif
#ifdef TEST_VM_FLAGS_SET
	(void)vm_flags_set;
#endif
#ifdef TEST_GUP_VMAS
	get_user_pages_remote(NULL, 0, 0, 0, NULL, NULL, NULL);
#endif
#ifdef TEST_VIRT_DMA_TO_PTR
	(void)ib_virt_dma_to_ptr;
#endif
#ifdef TEST_FLUSH
	(void)IB_WR_FLUSH;
#endif
#ifdef TEST_CREATE_CQ_ATTRS
	ops->create_cq(NULL, NULL, (struct uverbs_attr_bundle *)NULL);
#endif
#ifdef TEST_FILL_RES_SRQ
	(void)ops->fill_res_srq_entry;
#endif
#ifdef TEST_REG_MR_DMAH
	ops->reg_user_mr(NULL, 0, 0, 0, 0, NULL, NULL);
#endif
#ifdef TEST_UMEM_GET_VA
	(void)ib_umem_get_va;
#endif
#ifdef TEST_RESIZE_USER_CQ
	(void)ops->resize_user_cq;
#endif
#ifdef TEST_ODP_FLUSH_CAPS
	(void)IB_ODP_SUPPORT_FLUSH;
#endif
#ifdef TEST_REPORT_PORT_EVENT
	(void)ops->report_port_event;
#endif
#ifdef TEST_GENL_SPLIT_OPS
	(void)sizeof(struct genl_split_ops);
#endif
#ifdef TEST_WQ_PERCPU
	(void)WQ_PERCPU;
#endif
}
