/* SPDX-License-Identifier: GPL-2.0 */
/* From an address vector to a route and IP headers. */
#ifndef SHCA_ROCE_ROUTE_H
#define SHCA_ROCE_ROUTE_H

#include "roce/gid.h"

/* Under RCU. Makes @path lead to @av, and returns false if nothing does. */
bool shca_route(struct shca_roce *roce, struct shca_path *path, const struct shca_av *av,
		u16 sport);

/* Does the next hop of a routed @path have a link-layer address yet? */
bool shca_route_resolved(const struct shca_path *path);

static inline bool shca_av_is_ipv4(const struct shca_av *av)
{
	return !av->v1 && shca_gid_is_ipv4(&av->dgid);
}

static inline u32 shca_ip_hdr_len(const struct shca_av *av)
{
	return shca_av_is_ipv4(av) ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
}

/* The IP header, or on RoCEv1 the GRH, that @len bytes follow. An IPv4 checksum is left 0. */
void shca_ip_hdr_build(void *hdr, const struct shca_av *av, u16 id, u32 len);

/* An skb for @ndev that has such a header, and room for @room bytes of those. Or NULL. */
struct sk_buff *shca_ip_skb(const struct net_device *ndev, const struct shca_av *av, u16 id,
			    u32 len, u32 room);

#endif
