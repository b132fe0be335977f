/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The management agents of a node: SMA, PMA and congestion control agent (CCA). Each turns a
 * request into its response in place, and returns IB_MAD_RESULT_* as a driver's process_mad does. A
 * MAD that is neither answered nor consumed is for a manager on that node. The agents take
 * shca_fabric_lock.
 */
#ifndef SHCA_IB_MGMT_AGENTS_H
#define SHCA_IB_MGMT_AGENTS_H

#include <rdma/ib_pma.h>

#include "ib/node.h"

#define SHCA_MAD_ANSWERED	(IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY)
#define SHCA_MAD_CONSUMED	(IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED)
#define SHCA_MAD_PASSED		IB_MAD_RESULT_SUCCESS

#define SHCA_MAD_UNSUPPORTED	IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB
#define SHCA_MAD_INVALID	IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE

/*
 * RespTimeValue: 4.096 us times 2^18, or about a second. It is this long because the agents of an
 * RDMA device run only when the RDMA core's MAD worker is scheduled.
 */
#define SHCA_RESPONSE_TIME	18

int shca_sma(struct shca_phys_port *in, struct ib_smp *smp, u16 slid);
int shca_pma(struct shca_phys_port *in, struct ib_pma_mad *mad);
int shca_cca(struct shca_phys_port *in, struct shca_congestion_mad *mad);

/*
 * In vl_tables.c. These get or set SLtoVLMappingTable and VLArbitrationTable for the SMA, and
 * return the MAD status. Under shca_fabric_lock.
 */
u16 shca_sl2vl_table(struct shca_phys_port *in, struct ib_smp *smp);
u16 shca_vl_arb_table(struct shca_phys_port *in, struct ib_smp *smp);

/*
 * In port0.c. shca_port0_serve() is shca_node_ops.serve for every node that has no RDMA device.
 * shca_port0_send() is shca_node_ops.send for those of them that are not switches.
 */
int shca_port0_serve(struct shca_phys_port *in, struct shca_burst *burst);
int shca_port0_send(struct shca_end_port *end, struct shca_burst *burst);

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

/* Writes ClassPortInfo into the @len bytes at @data for a Get. Returns the MAD status. */
static inline u16 shca_class_port_info(const struct ib_mad_hdr *hdr, __be16 capabilities, u8 *data,
				       size_t len)
{
	struct ib_class_port_info info = {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = hdr->class_version,
		.capability_mask = capabilities,
	};

	if (hdr->method == IB_MGMT_METHOD_SET)
		return SHCA_MAD_UNSUPPORTED;

	ib_set_cpi_resp_time(&info, SHCA_RESPONSE_TIME);
	memcpy_and_pad(data, len, &info, sizeof(info), 0);
	return 0;
}

#endif
