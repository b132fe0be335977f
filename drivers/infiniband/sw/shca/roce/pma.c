// SPDX-License-Identifier: GPL-2.0
/* The standard port counters of a RoCE port, which the RDMA core reads for sysfs with MADs. */
#include <rdma/ib_pma.h>

#include "roce/roce.h"

/* Returns the sum of the counters from @first to @last, which like a PMA's stops at @most. */
static u64 shca_roce_pma_sum(const struct shca_port *port, enum shca_stat first,
			     enum shca_stat last, u64 most)
{
	u64 sum = 0;

	for (enum shca_stat stat = first; stat <= last; stat++)
		sum += shca_stats_read(port->stats, stat);
	return min(sum, most);
}

static void shca_roce_pma_errors(const struct shca_port *port, struct ib_pma_portcounters *out)
{
	out->port_rcv_errors =
		cpu_to_be16(shca_roce_pma_sum(port, SHCA_DROP_BAD_IP, SHCA_DROP_BAD_ICRC, U16_MAX));
	out->port_xmit_discards =
		cpu_to_be16(shca_roce_pma_sum(port, SHCA_TX_DROPPED, SHCA_TX_TOO_BIG, U16_MAX));
	out->port_rcv_constraint_errors =
		shca_roce_pma_sum(port, SHCA_DROP_BAD_PKEY, SHCA_DROP_BAD_PKEY, U8_MAX);
}

/* Data is counted in words of four bytes. */
static void shca_roce_pma_traffic(const struct shca_port *port, struct ib_pma_portcounters_ext *out)
{
	out->port_xmit_data = cpu_to_be64(shca_stats_read(port->stats, SHCA_TX_BYTES) / 4);
	out->port_rcv_data = cpu_to_be64(shca_stats_read(port->stats, SHCA_RX_BYTES) / 4);
	out->port_xmit_packets = cpu_to_be64(shca_stats_read(port->stats, SHCA_TX_PACKETS));
	out->port_rcv_packets = cpu_to_be64(shca_stats_read(port->stats, SHCA_RX_PACKETS));
}

bool shca_roce_pma(const struct shca_port *port, const struct ib_mad_hdr *request,
		   struct ib_pma_mad *reply)
{
	void *data = reply->data;

	if (request->mgmt_class != IB_MGMT_CLASS_PERF_MGMT || request->method != IB_MGMT_METHOD_GET)
		return false;

	*reply = (struct ib_pma_mad){ .mad_hdr = *request };
	reply->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	if (request->attr_id == IB_PMA_CLASS_PORT_INFO)
		*(struct ib_class_port_info *)data = (struct ib_class_port_info){
			.base_version = IB_MGMT_BASE_VERSION,
			.class_version = 1,
			.capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF,
		};
	else if (request->attr_id == IB_PMA_PORT_COUNTERS)
		shca_roce_pma_errors(port, data);
	else if (request->attr_id == IB_PMA_PORT_COUNTERS_EXT)
		shca_roce_pma_traffic(port, data);
	else
		return false;
	return true;
}
