/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The subnet management agent and the performance agent of a node. Each turns a request into
 * its answer, in place, and returns IB_MAD_RESULT_* as a driver's process_mad does. What is
 * neither answered nor consumed is for a manager on that node. They take the fabric lock.
 */
#ifndef SHCA_FABRIC_AGENTS_H
#define SHCA_FABRIC_AGENTS_H

#include <rdma/ib_pma.h>

#include "fabric/node.h"

#define SHCA_MAD_ANSWERED	(IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY)
#define SHCA_MAD_CONSUMED	(IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED)
#define SHCA_MAD_PASSED		IB_MAD_RESULT_SUCCESS

#define SHCA_MAD_UNSUPPORTED	IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB
#define SHCA_MAD_INVALID	IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE

int shca_sma(struct shca_ibport *in, struct ib_smp *smp);
int shca_pma(struct shca_node *node, struct ib_pma_mad *mad);

static inline bool shca_is_get_or_set(u8 method)
{
	return method == IB_MGMT_METHOD_GET || method == IB_MGMT_METHOD_SET;
}

static inline int shca_answer_mad(void *mad, u16 status)
{
	struct ib_mad_hdr *hdr = mad;

	hdr->method = IB_MGMT_METHOD_GET_RESP;
	hdr->status = cpu_to_be16(status);
	if (hdr->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		hdr->status |= IB_SMP_DIRECTION;
	return SHCA_MAD_ANSWERED;
}

#endif
