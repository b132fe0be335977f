/* SPDX-License-Identifier: GPL-2.0 */
/* Differences between kernels. The HAVE_ names come from compat/feature_tests.c. */
#ifndef SHCA_COMPAT_COMPAT_H
#define SHCA_COMPAT_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/topology.h>
#include <rdma/uverbs_ioctl.h>

#include "features.h"

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef HAVE_WQ_PERCPU
#define WQ_PERCPU 0
#endif

#ifndef HAVE_RT_OR_DL_TASK
#define rt_or_dl_task rt_task
#endif

/* On the kernels that lack these, turning bottom halves off is a lock even under PREEMPT_RT. */
#ifndef HAVE_LOCAL_LOCK_NESTED_BH
#define local_lock_nested_bh(lock) ((void)(lock))
#define local_unlock_nested_bh(lock) ((void)(lock))
#endif

#ifndef HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

/* Returns whether two CPUs share their last-level cache. Modules cannot call cpus_share_cache(). */
static inline bool shca_cpus_share_cache(int a, int b)
{
#if defined(HAVE_LLC_ID)
	return per_cpu_llc_id(a) == per_cpu_llc_id(b);
#elif defined(CONFIG_X86)
	return get_llc_id(a) == get_llc_id(b);
#elif defined(CONFIG_GENERIC_ARCH_TOPOLOGY)
	return cpumask_test_cpu(b, &cpu_topology[a].llc_sibling);
#else
	return true;
#endif
}

#ifdef HAVE_GUP_VMAS
#define get_user_pages_remote(mm, start, count, flags, pages, locked) \
	get_user_pages_remote(mm, start, count, flags, pages, NULL, locked)
#endif

#ifdef HAVE_FAST_CRC32_LE
#define SHCA_CRC32_LE_IS_FAST true
#else
#define SHCA_CRC32_LE_IS_FAST false
#endif

#ifndef HAVE_VIRT_DMA_TO_PTR
static inline void *ib_virt_dma_to_ptr(u64 dma_addr)
{
	return (void *)(uintptr_t)dma_addr;
}
#endif

/*
 * ATOMIC WRITE needs only these constants from the RDMA core. FLUSH needs MR access flags that an
 * older core refuses, so there FLUSH is not offered.
 */
#ifdef HAVE_FLUSH
#define SHCA_HAS_FLUSH			true
#define SHCA_FLUSH_WR(send_wr)		(&(send_wr)->wr.flush)
#else
#define SHCA_HAS_FLUSH			false
#define SHCA_FLUSH_WR(send_wr)		((const struct shca_flush_wr *)&(send_wr)->wr)

struct shca_flush_wr {
	u64 remote_addr;
	u32 length;
	u32 rkey;
	u8 type;
	u8 level;
};

#define IB_OPCODE_FLUSH			0x1c
#define IB_OPCODE_ATOMIC_WRITE		0x1d
#define IB_WR_FLUSH			14
#define IB_WR_ATOMIC_WRITE		15
#define IB_WC_FLUSH			8
#define IB_WC_ATOMIC_WRITE		9
#define IB_ACCESS_FLUSH_GLOBAL		BIT(8)
#define IB_ACCESS_FLUSH_PERSISTENT	BIT(9)
#define IB_DEVICE_FLUSH_GLOBAL		BIT_ULL(38)
#define IB_DEVICE_FLUSH_PERSISTENT	BIT_ULL(39)
#define IB_DEVICE_ATOMIC_WRITE		BIT_ULL(40)
#define IB_FLUSH_GLOBAL			BIT(0)
#define IB_FLUSH_PERSISTENT		BIT(1)
#define IB_FLUSH_RANGE			0
#define IB_FLUSH_MR			1
#endif

/* The last parameter of create_cq, and the udata that it carries. */
#ifdef HAVE_CREATE_CQ_ATTRS
#define SHCA_CREATE_CQ_TAIL struct uverbs_attr_bundle *attrs
#define SHCA_CREATE_CQ_UDATA (attrs ? &attrs->driver_udata : NULL)
#else
#define SHCA_CREATE_CQ_TAIL struct ib_udata *driver_udata
#define SHCA_CREATE_CQ_UDATA driver_udata
#endif

#ifdef HAVE_FILL_RES_SRQ
#define SHCA_FILL_RES_SRQ .fill_res_srq_entry = shca_restrack_fill_srq,
#else
#define SHCA_FILL_RES_SRQ
#endif

#ifndef HAVE_UMEM_GET_VA
#define ib_umem_get_va ib_umem_get
#endif

/* The last parameters of reg_user_mr. */
#ifdef HAVE_REG_MR_DMAH
#define SHCA_REG_MR_TAIL struct ib_dmah *dmah, struct ib_udata *udata
#define SHCA_REG_MR_HAS_HINTS (!!dmah)
#else
#define SHCA_REG_MR_TAIL struct ib_udata *udata
#define SHCA_REG_MR_HAS_HINTS false
#endif

#ifdef HAVE_RESIZE_USER_CQ
#define SHCA_RESIZE_CQ resize_user_cq
#define SHCA_RESIZE_CQ_COUNT unsigned int
#else
#define SHCA_RESIZE_CQ resize_cq
#define SHCA_RESIZE_CQ_COUNT int
#endif

/* ODP always works for FLUSH and ATOMIC WRITE, but older cores have no capability bits for them. */
#ifdef HAVE_ODP_FLUSH_CAPS
#define SHCA_ODP_FLUSH_CAPS (IB_ODP_SUPPORT_FLUSH | IB_ODP_SUPPORT_ATOMIC_WRITE)
#else
#define SHCA_ODP_FLUSH_CAPS 0
#endif

/*
 * Newer RDMA cores send port events for netdev changes unless the driver has this hook. shca sends
 * its own events, so the hook is empty.
 */
#ifdef HAVE_REPORT_PORT_EVENT
static inline void shca_compat_port_event(struct ib_device *ibdev, struct net_device *ndev,
					  unsigned long event)
{
}

#define SHCA_OWN_PORT_EVENTS .report_port_event = shca_compat_port_event,
#else
#define SHCA_OWN_PORT_EVENTS
#endif

/*
 * Each netlink command is either a "do" or a dump, never both, so the same table also works as
 * struct genl_ops on kernels without split ops.
 */
#ifdef HAVE_GENL_SPLIT_OPS
#define SHCA_GENL_OPS split_ops
#define SHCA_GENL_N_OPS n_split_ops
#else
#define genl_split_ops genl_ops
#define SHCA_GENL_OPS ops
#define SHCA_GENL_N_OPS n_ops
#endif

#endif
