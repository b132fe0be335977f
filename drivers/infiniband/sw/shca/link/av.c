// SPDX-License-Identifier: GPL-2.0
#include "base/refuse.h"
#include "link/port.h"

#define MAX_SL	15

int shca_av_init(const struct ib_device *ibdev, struct shca_port *port, struct shca_av *av,
		 const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	bool global = rdma_ah_get_ah_flags(attr) & IB_AH_GRH;
	bool native = attr->type == RDMA_AH_ATTR_TYPE_IB;

	if (global ? !grh->sgid_attr : !native)
		return shca_refuse(ibdev, -EINVAL, "the address needs a GRH with a source GID");
	if (shca_check_range(ibdev, "sl", rdma_ah_get_sl(attr), 0, MAX_SL))
		return -EINVAL;

	memset(av, 0, sizeof(*av));
	av->sl = rdma_ah_get_sl(attr);
	av->static_rate = rdma_ah_get_static_rate(attr);
	if (global) {
		av->sgid = grh->sgid_attr->gid;
		av->dgid = grh->dgid;
		av->flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK;
		av->sgid_index = grh->sgid_index;
		av->hop_limit = grh->hop_limit;
		av->traffic_class = grh->traffic_class;
	}

	if (native) {
		av->dlid = rdma_ah_get_dlid(attr);
		av->path_bits = rdma_ah_get_path_bits(attr);
		av->global = global;
		av->port_index = rdma_ah_get_port_num(attr) > SHCA_PORT_NUM;
	} else {
		av->v1 = grh->sgid_attr->gid_type == IB_GID_TYPE_ROCE;
		memcpy(av->dmac, attr->roce.dmac, ETH_ALEN);
	}
	if (port->ops->get_scope && port->ops->get_scope(port, av->sgid_index, &av->scope))
		return shca_refuse(ibdev, -EADDRNOTAVAIL, "GID %u is not in use", av->sgid_index);
	return 0;
}

void shca_av_query(const struct shca_port *port, const struct shca_av *av,
		   struct rdma_ah_attr *attr)
{
	union ib_gid dgid = av->dgid;

	if (shca_is_roce(port)) {
		*attr = (struct rdma_ah_attr){ .type = RDMA_AH_ATTR_TYPE_ROCE };
		memcpy(attr->roce.dmac, av->dmac, ETH_ALEN);
	} else {
		*attr = (struct rdma_ah_attr){ .type = RDMA_AH_ATTR_TYPE_IB };
		rdma_ah_set_dlid(attr, av->dlid);
		rdma_ah_set_path_bits(attr, av->path_bits);
	}

	rdma_ah_set_port_num(attr, port->index + 1);
	rdma_ah_set_sl(attr, av->sl);
	rdma_ah_set_static_rate(attr, av->static_rate);
	if (shca_is_roce(port) || av->global)
		rdma_ah_set_grh(attr, &dgid, av->flow_label, av->sgid_index, av->hop_limit,
				av->traffic_class);
}

/*
 * Within a subnet the SLID, apart from its LMC path bits, identifies the peer. A packet from
 * another subnet has the router's SLID, so its SGID must match too.
 */
bool shca_av_is_native_source(const struct shca_av *av, const struct shca_burst *burst)
{
	const struct shca_origin *origin = burst->origin;

	if ((origin->route.slid ^ av->dlid) & ~burst->lmc_mask)
		return false;
	return !av->global || av->dgid.global.subnet_prefix == av->sgid.global.subnet_prefix ||
	       rdma_link_local_addr((struct in6_addr *)av->dgid.raw) ||
	       shca_same_gid(&origin->sgid, &av->dgid);
}
