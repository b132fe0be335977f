/* SPDX-License-Identifier: GPL-2.0 */
/* Address vectors, for any link. */
#ifndef SHCA_LINK_AV_H
#define SHCA_LINK_AV_H

#include <rdma/ib_addr.h>

#include "link/burst.h"

struct shca_port;

/* An address vector: where a burst goes. It has no padding, so that two compare as bytes. */
struct shca_av {
	union ib_gid sgid;
	union ib_gid dgid;
	struct shca_scope scope;	/* of the sgid */
	u32 flow_label;
	u8 sgid_index;
	u8 hop_limit;
	u8 traffic_class;
	u8 static_rate;			/* enum ib_rate */
	union {
		u8 dmac[ETH_ALEN];
		struct {		/* InfiniBand */
			u16 dlid;
			u8 path_bits;
			bool global;	/* or else the GIDs are of no account */
		};
	};
	u8 sl;
	u8 v1 : 1;			/* RoCEv1, which is not routed and so needs the MAC */
	u8 port_index : 1;
	u8 ecn : 6;			/* the adapter's, not the program's */
};

static inline bool shca_gid_is_multicast(const union ib_gid *gid)
{
	return rdma_is_multicast_addr((struct in6_addr *)gid->raw);
}

/* @attr has been through the RDMA core, which finds its source GID. */
int shca_av_init(struct shca_port *port, struct shca_av *av, const struct rdma_ah_attr *attr);
void shca_av_query(const struct shca_port *port, const struct shca_av *av,
		   struct rdma_ah_attr *attr);

/* On InfiniBand: has that come from where @av leads? */
bool shca_av_is_native_source(const struct shca_av *av, const struct shca_burst *burst);

#endif
