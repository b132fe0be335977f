/* SPDX-License-Identifier: GPL-2.0 */
/* A native InfiniBand packet: the LRH, an optional GRH, the transport packet, and the VCRC. */
#ifndef SHCA_WIRE_NATIVE_H
#define SHCA_WIRE_NATIVE_H

#include "wire/packet.h"
#include "wire/vcrc.h"

#define SHCA_NUM_VLS		16
#define SHCA_DATA_VLS		15
#define SHCA_VL15		15
#define SHCA_BLOCK_LEN		64	/* bytes; the unit of VL arbitration weights */
#define SHCA_FIRST_MLID		0xc000
#define SHCA_PERMISSIVE_LID	0xffff

/* LRH, the local route header. */
struct shca_lrh {
	u8 vl_lver;
#define SHCA_LRH_VL		GENMASK(7, 4)
#define SHCA_LRH_VERSION	GENMASK(3, 0)
	u8 sl_lnh;
#define SHCA_LRH_SL		GENMASK(7, 4)
#define SHCA_LRH_NEXT		GENMASK(1, 0)
#define SHCA_LRH_NEXT_BTH	2
#define SHCA_LRH_NEXT_GRH	3
	__be16 dlid;
	__be16 words;		/* the length through the ICRC, in 4-byte words */
#define SHCA_LRH_WORDS		GENMASK(10, 0)
	__be16 slid;
} __packed;

#define SHCA_GRH_LEN		40

#define SHCA_MAX_NATIVE_LEN	(sizeof(struct shca_lrh) + SHCA_GRH_LEN + SHCA_MAX_HDR_LEN + \
				 SHCA_MAX_PAYLOAD + SHCA_ICRC_LEN + SHCA_VCRC_LEN)

/* The fields of an LRH, except the VL, which can change at each hop. */
struct shca_local_route {
	u16 dlid;
	u16 slid;
	u8 sl;
	bool global;		/* a GRH follows */
};

static inline bool shca_lid_is_multicast(u16 lid)
{
	return lid >= SHCA_FIRST_MLID && lid != SHCA_PERMISSIVE_LID;
}

/* Returns the length of the LRH and GRH, which is the offset of the BTH. */
static inline u32 shca_route_len(const struct shca_local_route *route)
{
	return sizeof(struct shca_lrh) + (route->global ? SHCA_GRH_LEN : 0);
}

static inline u32 shca_native_len(const struct shca_local_route *route, u8 opcode, u32 payload_len)
{
	return shca_route_len(route) + shca_packet_len(opcode, payload_len) + SHCA_VCRC_LEN;
}

struct shca_native {
	struct shca_local_route route;
	u8 vl;
	/* The GRH, if route.global; shca_native_build() sets PayLen in the packet's copy. */
	const void *grh;
	struct shca_hdr hdr;
	u32 payload_len;
	/* The ICRC is wrong; switches pass the packet on, and the destination drops it. */
	bool bad_icrc;
};

/* Returns the offset of the payload of @packet. */
static inline u32 shca_native_hdr_len(const struct shca_native *packet)
{
	return shca_route_len(&packet->route) + shca_opcodes[packet->hdr.opcode].hdr_len;
}

/* Writes the headers, pad and CRCs around a payload that is already in place at @bytes. */
void shca_native_build(void *bytes, const struct shca_native *packet);

/* Checks and decodes a packet. @len is from the LRH through the VCRC. */
enum shca_parse_result shca_native_parse(const void *bytes, u32 len, struct shca_native *packet);

#endif
