/* SPDX-License-Identifier: GPL-2.0 */
/* Conversion between a packet's transport headers and struct shca_hdr. */
#ifndef SHCA_WIRE_PACKET_H
#define SHCA_WIRE_PACKET_H

#include "wire/headers.h"
#include "wire/opcode.h"
#include "wire/psn.h"

/**
 * struct shca_hdr - the transport headers of a packet, in host byte order
 * @opcode: the BTH opcode, which says which of the fields after @psn are valid
 * @solicited: the Solicited Event bit
 * @ack_req: the AckReq bit
 * @syndrome: the AETH syndrome
 * @pkey: the P_Key
 * @migreq_clear: MigReq is 0, so the sender has an alternate path ready
 * @fecn_becn: SHCA_FECN and SHCA_BECN
 * @dest_qpn: the destination QP
 * @psn: the PSN: 24 bits on a link, and extended to 32 in the transport
 * @msn: the MSN of the AETH
 * @qkey: the Q_Key of the DETH
 * @src_qpn: the source QP of the DETH. On transmit it is set even if the packet has no DETH,
 *	because RoCE derives the flow label and the UDP source port from it.
 * @number: the XRC SRQ of the XRCETH, or the EE context of the RDETH
 * @va: the virtual address of the RETH or AtomicETH
 * @rkey: the R_Key of the RETH or AtomicETH
 * @dma_len: the length in the RETH, in bytes
 * @imm: the immediate data
 * @inv_key: the R_Key of the IETH
 * @selectivity: the selectivity level of the FETH
 * @placement: the placement type of the FETH
 * @swap_add: the swap or add operand of the AtomicETH
 * @compare: the compare operand of the AtomicETH
 * @extended: the operation of an extended request, such as SHCA_VERIFY_CHECK
 * @variant: the hash function of a VERIFY
 * @original: the value in the AtomicAckETH
 */
struct shca_hdr {
	u8 opcode;
	bool solicited;
	bool ack_req;
	u8 syndrome;
	u16 pkey;
	bool migreq_clear;
	u8 fecn_becn;
	u32 dest_qpn;
	u32 psn;
	u32 msn;
	u32 qkey;
	u32 src_qpn;
	u32 number;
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
	SHCA_PARSE_BAD_VCRC,		/* only for a native InfiniBand packet */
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

/* Encodes @hdr into the shca_opcodes[hdr->opcode].hdr_len bytes at @bytes. */
void shca_packet_build(void *bytes, const struct shca_hdr *hdr, u32 payload_len);

static inline u32 shca_pad_len(u32 payload_len)
{
	return -payload_len & 3;
}

/* Returns the length of a packet from the BTH through the ICRC. */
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

/* Returns whether @hdr is a request whose response is an ATOMIC Acknowledge. */
static inline bool shca_hdr_wants_result(const struct shca_hdr *hdr)
{
	return (shca_hdr_flags(hdr) & SHCA_HAS_ATOMIC) ||
	       (shca_hdr_op(hdr) == SHCA_OP_EXTENDED && hdr->extended == SHCA_VERIFY_COMPUTE);
}

/* Returns the number of the QP or EE context that a packet is delivered to. */
static inline u32 shca_hdr_receiver(const struct shca_hdr *hdr)
{
	return shca_opcode_service(hdr->opcode) == IB_OPCODE_RD ? hdr->number : hdr->dest_qpn;
}

/* Returns the number of the XRC SRQ or RD QP that a request is executed for. */
static inline u32 shca_hdr_target(const struct shca_hdr *hdr)
{
	return shca_opcode_service(hdr->opcode) == IB_OPCODE_RD ? hdr->dest_qpn : hdr->number;
}

#endif
