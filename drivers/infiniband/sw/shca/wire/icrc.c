// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "wire/icrc.h"

#define BEFORE_PSN	offsetof(struct shca_bth, psn)
#define AFTER_IP_ID	(sizeof(struct iphdr) - offsetofend(struct iphdr, id) + \
			 sizeof(struct udphdr) + sizeof(struct shca_bth))

u32 shca_icrc_id_terms[sizeof(u16)][256] __read_mostly;
u32 shca_icrc_psn_terms[sizeof(u32)][256] __read_mostly;

static void shca_icrc_fill_terms(u32 (*terms)[256], u32 width, u32 followers)
{
	u8 bytes[sizeof(u32) + AFTER_IP_ID] = {};

	for (u32 place = 0; place < width; place++) {
		for (u32 value = 0; value < 256; value++) {
			bytes[0] = value;
			terms[place][value] = crc32_le(0, bytes, 1 + place + followers);
		}
	}
}

void shca_icrc_tables_init(void)
{
	shca_icrc_fill_terms(shca_icrc_id_terms, ARRAY_SIZE(shca_icrc_id_terms), AFTER_IP_ID);
	shca_icrc_fill_terms(shca_icrc_psn_terms, ARRAY_SIZE(shca_icrc_psn_terms), 0);
}

void shca_icrc_init(struct shca_icrc *icrc, const void *ip_hdr, const struct udphdr *udp)
{
	void *ip = icrc->bytes + SHCA_ICRC_LRH_LEN;

	memset(icrc->bytes, 0xff, SHCA_ICRC_LRH_LEN);
	icrc->ipv4 = ((const struct iphdr *)ip_hdr)->version == 4;
	if (icrc->ipv4) {
		struct iphdr *ip4 = memcpy(ip, ip_hdr, sizeof(*ip4));

		ip4->tos = 0xff;
		ip4->id = 0;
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

	icrc->len = 0;
	icrc->udp = udp;
	if (udp) {
		struct udphdr *masked = memcpy(icrc->bytes + icrc->bth_offset, udp, sizeof(*udp));

		masked->check = (__force __sum16)0xffff;
		icrc->bth_offset += sizeof(*udp);
	}
}

static void shca_icrc_cache_headers(struct shca_icrc *icrc, u32 len, const struct shca_bth *bth)
{
	struct shca_bth *masked = (void *)icrc->bytes + icrc->bth_offset;
	void *ip = icrc->bytes + SHCA_ICRC_LRH_LEN;

	icrc->len = len;
	icrc->bth = *bth;
	if (icrc->udp) {
		len += sizeof(struct udphdr);
		((struct udphdr *)masked - 1)->len = htons(len);
	}

	if (icrc->ipv4)
		((struct iphdr *)ip)->tot_len = htons(sizeof(struct iphdr) + len);
	else
		((struct ipv6hdr *)ip)->payload_len = htons(len);

	*masked = *bth;
	masked->qpn |= cpu_to_be32((u32)~SHCA_QPN_MASK);
	masked->psn = 0;
	icrc->shared = crc32_le(~0, icrc->bytes, icrc->bth_offset + sizeof(*bth));
}

u32 shca_icrc_start(struct shca_icrc *icrc, u16 ip_id, u32 len, const void *hdrs, u32 hdr_len)
{
	const struct shca_bth *bth = hdrs;
	u32 crc;

	if (len != icrc->len || memcmp(bth, &icrc->bth, BEFORE_PSN))
		shca_icrc_cache_headers(icrc, len, bth);

	crc = shca_icrc_start_alike(icrc, ip_id, be32_to_cpu(bth->psn));
	if (hdr_len > sizeof(*bth))
		crc = crc32_le(crc, hdrs + sizeof(*bth), hdr_len - sizeof(*bth));
	return crc;
}
