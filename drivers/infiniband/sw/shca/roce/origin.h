/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_ROCE_ORIGIN_H
#define SHCA_ROCE_ORIGIN_H

#include <net/ip.h>

#include "link/burst.h"

/*
 * Sets origin->grh, which a UD receive buffer gets. On RoCEv2 the IP header stands in for the GRH.
 * @ip_hdr may be that of a whole GRO skb, so the length field is set from @len, the packet's own
 * length.
 */
static inline void shca_origin_set_grh(struct shca_origin *origin, const void *ip_hdr, u32 len)
{
	if (origin->network_type != RDMA_NETWORK_ROCE_V1)
		len += sizeof(struct udphdr);

	if (origin->network_type == RDMA_NETWORK_IPV4) {
		struct iphdr *ip = &origin->grh.roce4grh;

		memset(origin->grh.reserved, 0, sizeof(origin->grh.reserved));
		memcpy(ip, ip_hdr, sizeof(*ip));
		ip->tot_len = htons(sizeof(*ip) + len);
		ip_send_check(ip);
	} else {
		memcpy(&origin->grh.ibgrh, ip_hdr, sizeof(origin->grh.ibgrh));
		origin->grh.ibgrh.paylen = htons(len);
	}
}

#endif
