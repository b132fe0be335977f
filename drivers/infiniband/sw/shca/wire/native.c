// SPDX-License-Identifier: GPL-2.0
#include <linux/bitfield.h>
#include <linux/string.h>

#include "wire/crc.h"
#include "wire/icrc.h"
#include "wire/native.h"

/* Computes the ICRC of the packet whose LRH is at @bytes. @len is from the BTH through the ICRC. */
static __le32 shca_native_icrc_of(const void *bytes, const struct shca_native *packet, u32 len)
{
	const void *bth = bytes + shca_route_len(&packet->route);
	u32 hdr_len = shca_opcodes[packet->hdr.opcode].hdr_len, crc;

	if (packet->route.global) {
		struct shca_icrc icrc;

		shca_icrc_init(&icrc, bytes + sizeof(struct shca_lrh), NULL);
		crc = shca_icrc_start(&icrc, 0, len, bth, hdr_len);
	} else {
		u8 masked[sizeof(struct shca_lrh) + SHCA_MAX_HDR_LEN];

		memcpy(masked, bytes, sizeof(struct shca_lrh) + hdr_len);
		masked[offsetof(struct shca_lrh, vl_lver)] |= SHCA_LRH_VL;
		masked[sizeof(struct shca_lrh) + offsetof(struct shca_bth, qpn)] = 0xff;
		crc = crc32_le(~0, masked, sizeof(struct shca_lrh) + hdr_len);
	}
	return shca_icrc_finish(shca_crc32(crc, bth + hdr_len, len - hdr_len - SHCA_ICRC_LEN));
}

static void shca_native_build_route(void *bytes, const struct shca_native *packet, u32 len)
{
	const struct shca_local_route *route = &packet->route;
	struct shca_lrh *lrh = bytes;
	struct ipv6hdr grh;

	*lrh = (struct shca_lrh){
		.vl_lver = FIELD_PREP(SHCA_LRH_VL, packet->vl),
		.sl_lnh = FIELD_PREP(SHCA_LRH_SL, route->sl) |
			  (route->global ? SHCA_LRH_NEXT_GRH : SHCA_LRH_NEXT_BTH),
		.dlid = cpu_to_be16(route->dlid),
		.words = cpu_to_be16((shca_route_len(route) + len) / 4),
		.slid = cpu_to_be16(route->slid),
	};
	if (!route->global)
		return;

	memcpy(&grh, packet->grh, sizeof(grh));
	grh.payload_len = htons(len);
	memcpy(bytes + sizeof(*lrh), &grh, sizeof(grh));
}

void shca_native_build(void *bytes, const struct shca_native *packet)
{
	u32 len = shca_packet_len(packet->hdr.opcode, packet->payload_len);
	u32 end = shca_route_len(&packet->route) + len;
	__le32 icrc;
	__le16 vcrc;

	shca_native_build_route(bytes, packet, len);
	shca_packet_build(bytes + end - len, &packet->hdr, packet->payload_len);
	memset(bytes + shca_native_hdr_len(packet) + packet->payload_len, 0,
	       shca_pad_len(packet->payload_len));

	icrc = shca_native_icrc_of(bytes, packet, len) ^ cpu_to_le32(packet->bad_icrc);
	memcpy(bytes + end - sizeof(icrc), &icrc, sizeof(icrc));
	vcrc = shca_vcrc(bytes, end);
	memcpy(bytes + end, &vcrc, sizeof(vcrc));
}

/* Decodes the LRH and GRH. @len is through the ICRC, and at least that of an LRH. */
static enum shca_parse_result shca_native_parse_route(const void *bytes, u32 len,
						      struct shca_native *packet)
{
	const struct shca_lrh *lrh = bytes;
	u8 next = FIELD_GET(SHCA_LRH_NEXT, lrh->sl_lnh);
	struct ipv6hdr grh;

	if (lrh->vl_lver & SHCA_LRH_VERSION)
		return SHCA_PARSE_BAD_VERSION;
	if (next != SHCA_LRH_NEXT_BTH && next != SHCA_LRH_NEXT_GRH)
		return SHCA_PARSE_BAD_OPCODE;
	if (be16_get_bits(lrh->words, SHCA_LRH_WORDS) * 4 != len)
		return SHCA_PARSE_BAD_LENGTH;

	packet->route = (struct shca_local_route){
		.dlid = be16_to_cpu(lrh->dlid),
		.slid = be16_to_cpu(lrh->slid),
		.sl = FIELD_GET(SHCA_LRH_SL, lrh->sl_lnh),
		.global = next == SHCA_LRH_NEXT_GRH,
	};
	packet->vl = FIELD_GET(SHCA_LRH_VL, lrh->vl_lver);
	packet->grh = packet->route.global ? bytes + sizeof(*lrh) : NULL;
	if (!packet->grh)
		return SHCA_PARSE_OK;
	if (len < sizeof(*lrh) + sizeof(grh))
		return SHCA_PARSE_SHORT;

	memcpy(&grh, packet->grh, sizeof(grh));
	if (grh.version != 6)
		return SHCA_PARSE_BAD_VERSION;
	if (grh.nexthdr != SHCA_GRH_NEXT_BTH)
		return SHCA_PARSE_BAD_OPCODE;
	return ntohs(grh.payload_len) == len - sizeof(*lrh) - sizeof(grh) ? SHCA_PARSE_OK :
									    SHCA_PARSE_BAD_LENGTH;
}

enum shca_parse_result shca_native_parse(const void *bytes, u32 len, struct shca_native *packet)
{
	enum shca_parse_result result;
	u32 bth_at;
	__le32 icrc;
	__le16 vcrc;

	if (len < sizeof(struct shca_lrh) + sizeof(vcrc))
		return SHCA_PARSE_SHORT;

	len -= sizeof(vcrc);
	vcrc = shca_vcrc(bytes, len);
	if (memcmp(bytes + len, &vcrc, sizeof(vcrc)))
		return SHCA_PARSE_BAD_VCRC;

	result = shca_native_parse_route(bytes, len, packet);
	if (result != SHCA_PARSE_OK)
		return result;

	bth_at = shca_route_len(&packet->route);
	result = shca_packet_parse(bytes + bth_at, len - bth_at, &packet->hdr,
				   &packet->payload_len);
	if (result != SHCA_PARSE_OK)
		return result;

	icrc = shca_native_icrc_of(bytes, packet, len - bth_at);
	packet->bad_icrc = memcmp(bytes + len - sizeof(icrc), &icrc, sizeof(icrc));
	return SHCA_PARSE_OK;
}
