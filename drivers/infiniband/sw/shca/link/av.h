/* SPDX-License-Identifier: GPL-2.0 */
/* Address vectors, for any link. */
#ifndef SHCA_LINK_AV_H
#define SHCA_LINK_AV_H

#include <rdma/ib_addr.h>

#include "link/burst.h"

struct shca_port;

/**
 * struct shca_av - an address vector, which says where a burst goes
 * @sgid: the source GID
 * @dgid: the destination GID
 * @scope: on RoCE, the namespace and the VRF or VLAN of @sgid
 * @flow_label: the flow label, or 0 to derive one from the QP numbers
 * @sgid_index: where @sgid was in the GID table when the vector was made
 * @hop_limit: the hop limit or TTL
 * @traffic_class: the traffic class, as the user gave it
 * @static_rate: an enum ib_rate
 * @dmac: on RoCE, the destination MAC
 * @dlid: on InfiniBand, the destination LID
 * @path_bits: on InfiniBand, the low bits of the source LID
 * @global: on InfiniBand, whether packets have a GRH. If not, the GIDs are unused.
 * @sl: the service level
 * @v1: the path is RoCEv1, which is not routed and so needs @dmac
 * @port_index: the device's port, from 0
 * @ecn: the ECN bits to send, which the driver sets and the user does not
 *
 * The struct has no padding, so that two vectors can be compared with memcmp().
 */
struct shca_av {
	union ib_gid sgid;
	union ib_gid dgid;
	struct shca_scope scope;
	u32 flow_label;
	u8 sgid_index;
	u8 hop_limit;
	u8 traffic_class;
	u8 static_rate;
	union {
		u8 dmac[ETH_ALEN];
		struct {
			u16 dlid;
			u8 path_bits;
			bool global;
		};
	};
	u8 sl;
	u8 v1 : 1;
	u8 port_index : 1;
	u8 ecn : 6;
};

static inline bool shca_gid_is_multicast(const union ib_gid *gid)
{
	return rdma_is_multicast_addr((struct in6_addr *)gid->raw);
}

/* Returns the vector that leads back to where a RoCEv2 datagram came from. */
static inline struct shca_av shca_av_back_to(const struct shca_origin *origin)
{
	struct shca_av av = {
		.sgid = origin->dgid,
		.dgid = origin->sgid,
		.scope = origin->scope,
		.sgid_index = origin->dgid_index,
	};

	memcpy(av.dmac, origin->smac, ETH_ALEN);
	return av;
}

/* Returns whether a packet came by RoCEv2 between two single addresses, and so may be answered. */
static inline bool shca_origin_is_unicast_v2(const struct shca_origin *origin)
{
	return origin->network_type != RDMA_NETWORK_ROCE_V1 &&
	       !shca_gid_is_multicast(&origin->dgid) && !shca_gid_is_multicast(&origin->sgid);
}

/* Fills in @av from @attr, whose source GID the RDMA core has already resolved. */
int shca_av_init(const struct ib_device *ibdev, struct shca_port *port, struct shca_av *av,
		 const struct rdma_ah_attr *attr);
void shca_av_query(const struct shca_port *port, const struct shca_av *av,
		   struct rdma_ah_attr *attr);

/* On InfiniBand, returns whether @burst came from the port that @av addresses. */
bool shca_av_is_native_source(const struct shca_av *av, const struct shca_burst *burst);

#endif
