// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "wire/icrc.h"

void shca_icrc_init(struct shca_icrc *icrc, const void *ip_hdr, const struct udphdr *udp)
{
	void *ip = icrc->bytes + SHCA_ICRC_LRH_LEN;

	memset(icrc->bytes, 0xff, SHCA_ICRC_LRH_LEN);
	if (((const struct iphdr *)ip_hdr)->version == 4) {
		struct iphdr *ip4 = memcpy(ip, ip_hdr, sizeof(*ip4));

		ip4->tos = 0xff;
		ip4->ttl = 0xff;
		ip4->check = (__force __sum16)0xffff;
		icrc->bth_offset = SHCA_ICRC_LRH_LEN + sizeof(*ip4);
	} else {
		struct ipv6hdr *ip6 = memcpy(ip, ip_hdr, sizeof(*ip6));

		ip6->priority = 0xf;
		memset(ip6->flow_lbl, 0xff, sizeof(ip6->flow_lbl));
		ip6->hop_limit = 0xff;
		icrc->bth_offset = SHCA_ICRC_LRH_LEN + sizeof(*ip6);
	}

	icrc->udp = udp;
	if (udp) {
		struct udphdr *masked = memcpy(icrc->bytes + icrc->bth_offset, udp, sizeof(*udp));

		masked->check = (__force __sum16)0xffff;
		icrc->bth_offset += sizeof(*udp);
	}
}

u32 shca_icrc_start(struct shca_icrc *icrc, u16 ip_id, u32 len, const void *hdrs, u32 hdr_len)
{
	struct iphdr *ip4 = (void *)icrc->bytes + SHCA_ICRC_LRH_LEN;
	u8 *bth = icrc->bytes + icrc->bth_offset;

	if (icrc->udp) {
		len += sizeof(struct udphdr);
		((struct udphdr *)bth - 1)->len = htons(len);
	}

	if (ip4->version == 4) {
		ip4->tot_len = htons(sizeof(*ip4) + len);
		ip4->id = htons(ip_id);
	} else {
		((struct ipv6hdr *)ip4)->payload_len = htons(len);
	}

	memcpy(bth, hdrs, hdr_len);
	bth[offsetof(struct shca_bth, qpn)] = 0xff;
	return crc32_le(~0, icrc->bytes, icrc->bth_offset + hdr_len);
}
