/* SPDX-License-Identifier: GPL-2.0 */
/* Differences between the releases of rdma-core. HAVE_FLUSH comes from the Makefile. */
#ifndef COMPAT_H
#define COMPAT_H

#include <infiniband/driver.h>

#ifndef HAVE_FLUSH
#define IBV_WR_FLUSH		14
#define IBV_QP_EX_WITH_FLUSH	0
#endif

/*
 * Newer releases of rdma-core have given these private calls one more argument, which this provider
 * does not need. Each such change raises IBVERBS_PABI_VERSION to the number of the release.
 */
#if IBVERBS_PABI_VERSION >= 57
#define ibv_cmd_get_context(context, cmd, cmd_size, ...) \
	ibv_cmd_get_context(context, cmd, cmd_size, NULL, __VA_ARGS__)
#endif
#if IBVERBS_PABI_VERSION >= 59
#define ibv_cmd_create_cq_ex(context, attr, ...) \
	ibv_cmd_create_cq_ex(context, attr, NULL, __VA_ARGS__)
#endif
#if IBVERBS_PABI_VERSION >= 64
#define ibv_cmd_create_qp_ex2(...) ibv_cmd_create_qp_ex2(__VA_ARGS__, NULL)
#endif

#endif
