/* SPDX-License-Identifier: GPL-2.0 */
/* Differences between kernels. The HAVE_ names come from compat/probes.c. */
#ifndef SHCA_COMPAT_H
#define SHCA_COMPAT_H

#include <linux/hrtimer.h>

#include "probed.h"

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifdef HAVE_FAST_CRC32_LE
#define SHCA_CRC32_LE_IS_FAST true
#else
#define SHCA_CRC32_LE_IS_FAST false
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

/* Paging works for these everywhere, but older cores have no bits to say so. */
#ifdef HAVE_ODP_FLUSH_CAPS
#define SHCA_ODP_FLUSH_CAPS (IB_ODP_SUPPORT_FLUSH | IB_ODP_SUPPORT_ATOMIC_WRITE)
#else
#define SHCA_ODP_FLUSH_CAPS 0
#endif

/* Newer cores send port events themselves, unless the driver has this hook. */
#ifdef HAVE_REPORT_PORT_EVENT
#include <rdma/ib_verbs.h>

static inline void shca_compat_port_event(struct ib_device *ibdev, struct net_device *ndev,
					  unsigned long event)
{
}

#define SHCA_OWN_PORT_EVENTS .report_port_event = shca_compat_port_event,
#else
#define SHCA_OWN_PORT_EVENTS
#endif

#endif
