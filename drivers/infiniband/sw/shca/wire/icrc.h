/* SPDX-License-Identifier: GPL-2.0 */
/* The invariant CRC (ICRC) of a RoCE packet, or of an InfiniBand packet that has a GRH. */
#ifndef SHCA_WIRE_ICRC_H
#define SHCA_WIRE_ICRC_H

#include <linux/crc32.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>

#include "wire/headers.h"

#define SHCA_ICRC_LRH_LEN	8

/* A copy of the headers that the ICRC covers, with their variant fields set to all ones. */
struct shca_icrc {
	u8 bytes[SHCA_ICRC_LRH_LEN + sizeof(struct ipv6hdr) + sizeof(struct udphdr) +
		 sizeof(struct shca_bth)] __aligned(8);
	u8 bth_offset;
	bool ipv4;
	bool udp;

	/*
	 * "shared" caches the CRC of "bytes" with an IP ID and a PSN of 0. It is valid for packets
	 * with this "len" and this "bth".
	 */
	u32 shared;
	u32 len;
	struct shca_bth bth;
};

/*
 * The packets of a burst differ in little but their IP IDs and PSNs. A CRC is linear, so what one
 * byte of those fields adds to it depends only on the byte's value and position. These tables hold
 * that term, indexed by position (low byte first) and value.
 */
extern u32 shca_icrc_id_terms[sizeof(u16)][256];
extern u32 shca_icrc_psn_terms[sizeof(u32)][256];

void shca_icrc_tables_init(void);

/*
 * Prepares @icrc for any number of packets between the same addresses and UDP ports. For RoCEv1,
 * @ip_hdr is the GRH, which has the form of an IPv6 header, and @udp is NULL.
 */
void shca_icrc_init(struct shca_icrc *icrc, const void *ip_hdr, const struct udphdr *udp);

/**
 * shca_icrc_start() - the CRC of one packet's headers
 * @icrc: from shca_icrc_init()
 * @ip_id: the packet's ID, on IPv4
 * @len: its length, from the BTH through the ICRC
 * @hdrs: its transport headers
 * @hdr_len: their length
 *
 * Return: a CRC to continue over the payload and pad with shca_crc32().
 */
u32 shca_icrc_start(struct shca_icrc *icrc, u16 ip_id, u32 len, const void *hdrs, u32 hdr_len);

/*
 * Returns the CRC through the BTH of a packet that differs from the last one given to
 * shca_icrc_start() only in its IP ID and the BTH's PSN word.
 */
static inline u32 shca_icrc_start_alike(const struct shca_icrc *icrc, u16 ip_id, u32 psn)
{
	u32 crc = icrc->shared ^
		  shca_icrc_psn_terms[0][(u8)psn] ^ shca_icrc_psn_terms[1][(u8)(psn >> 8)] ^
		  shca_icrc_psn_terms[2][(u8)(psn >> 16)] ^ shca_icrc_psn_terms[3][psn >> 24];

	if (icrc->ipv4)
		crc ^= shca_icrc_id_terms[0][(u8)ip_id] ^ shca_icrc_id_terms[1][ip_id >> 8];
	return crc;
}

/*
 * On the wire, the ICRC of a FLUSH from rdma_rxe covers the transport headers a second time,
 * unmasked, where a payload would be. rdma_rxe accepts no other ICRC for a FLUSH.
 */
static inline u32 shca_icrc_rxe_flush(u32 crc, const void *hdrs, u32 hdr_len)
{
	return crc32_le(crc, hdrs, hdr_len);
}

static inline __le32 shca_icrc_finish(u32 crc)
{
	return cpu_to_le32(~crc);
}

#endif
