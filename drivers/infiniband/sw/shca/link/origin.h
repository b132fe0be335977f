/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHCA_LINK_ORIGIN_H
#define SHCA_LINK_ORIGIN_H

#include <net/ip.h>

#include "link/burst.h"

/*
 * A datagram's receiver is shown its IP header in place of a GRH. @ip_hdr may be
 * that of a whole GRO skb, so the packet's own length, @len, is put in.
 */
static inline void shca_origin_set_grh(struct shca_origin *origin, const void *ip_hdr, u32 len)
{
	u32 udp_len = sizeof(struct udphdr) + len;

	if (((const struct iphdr *)ip_hdr)->version == 4) {
		struct iphdr *ip = &origin->grh.roce4grh;

		origin->network_type = RDMA_NETWORK_IPV4;
		memset(origin->grh.reserved, 0, sizeof(origin->grh.reserved));
		memcpy(ip, ip_hdr, sizeof(*ip));
		ip->tot_len = htons(sizeof(*ip) + udp_len);
		ip_send_check(ip);
	} else {
		origin->network_type = RDMA_NETWORK_IPV6;
		memcpy(&origin->grh.ibgrh, ip_hdr, sizeof(origin->grh.ibgrh));
		origin->grh.ibgrh.paylen = htons(udp_len);
	}
}

#endif
