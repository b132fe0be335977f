/* SPDX-License-Identifier: GPL-2.0 */
/* From a packet's transport headers to plain fields, and back. */
#ifndef SHCA_WIRE_PACKET_H
#define SHCA_WIRE_PACKET_H

#include "wire/headers.h"
#include "wire/opcode.h"
#include "wire/psn.h"

/* The opcode says which of the fields after the BTH's count. */
struct shca_hdr {
	u8 opcode;
	bool solicited;
	bool ack_req;
	u8 syndrome;
	u16 pkey;
	bool migreq_clear;	/* MigReq is clear: its sender has an alternate path ready */
	u8 fecn_becn;		/* SHCA_FECN and SHCA_BECN */
	u32 dest_qpn;
	u32 psn;
	u32 msn;
	u32 qkey;
	u32 src_qpn;
	u32 number;		/* of the XRC SRQ, or of the end-to-end context, that it is for */
	u64 va;
	u32 rkey;
	u32 dma_len;
	union {
		__be32 imm;
		u32 inv_key;
		struct {
			u8 selectivity;
			u8 placement;
		};
		struct {
			u64 swap_add;
			u64 compare;
		};
		struct {
			u16 extended;
			u8 variant;
		};
		u64 original;
	};
};

enum shca_parse_result {
	SHCA_PARSE_OK,
	SHCA_PARSE_SHORT,
	SHCA_PARSE_BAD_LENGTH,
	SHCA_PARSE_BAD_VERSION,
	SHCA_PARSE_BAD_OPCODE,
	SHCA_PARSE_BAD_VCRC,		/* of a native packet */
};

/**
 * shca_packet_parse() - check and decode the headers of a packet
 * @bytes: its first min(@len, SHCA_MAX_HDR_LEN) bytes, from the BTH on
 * @len: its length, from the BTH through the ICRC
 * @hdr: the fields
 * @payload_len: the payload's length, without the pad
 *
 * Return: why the packet must be dropped, or SHCA_PARSE_OK.
 */
enum shca_parse_result shca_packet_parse(const void *bytes, u32 len, struct shca_hdr *hdr,
					 u32 *payload_len);

/* Writes shca_opcodes[hdr->opcode].hdr_len bytes. */
void shca_packet_build(void *bytes, const struct shca_hdr *hdr, u32 payload_len);

static inline u32 shca_pad_len(u32 payload_len)
{
	return -payload_len & 3;
}

/* From the BTH through the ICRC. */
static inline u32 shca_packet_len(u8 opcode, u32 payload_len)
{
	return shca_opcodes[opcode].hdr_len + payload_len + shca_pad_len(payload_len) +
	       SHCA_ICRC_LEN;
}

static inline unsigned int shca_hdr_flags(const struct shca_hdr *hdr)
{
	return shca_opcodes[hdr->opcode].flags;
}

static inline enum shca_op shca_hdr_op(const struct shca_hdr *hdr)
{
	return shca_opcodes[hdr->opcode].op;
}

/* Is it a request whose answer is an atomic acknowledgment? */
static inline bool shca_hdr_wants_result(const struct shca_hdr *hdr)
{
	return (shca_hdr_flags(hdr) & SHCA_HAS_ATOMIC) ||
	       (shca_hdr_op(hdr) == SHCA_OP_EXTENDED && hdr->extended == SHCA_VERIFY_COMPUTE);
}

/* The QP or EE context that a packet is delivered to. */
static inline u32 shca_hdr_receiver(const struct shca_hdr *hdr)
{
	return shca_opcode_service(hdr->opcode) == IB_OPCODE_RD ? hdr->number : hdr->dest_qpn;
}

/* The XRC SRQ or RD QP that the receiver serves with a request. */
static inline u32 shca_hdr_target(const struct shca_hdr *hdr)
{
	return shca_opcode_service(hdr->opcode) == IB_OPCODE_RD ? hdr->dest_qpn : hdr->number;
}

#endif
