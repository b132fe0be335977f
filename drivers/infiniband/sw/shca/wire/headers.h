/* SPDX-License-Identifier: GPL-2.0 */
/* The transport headers as they are on the wire, in the order in which they appear in a packet. */
#ifndef SHCA_WIRE_HEADERS_H
#define SHCA_WIRE_HEADERS_H

#include <linux/bits.h>
#include <linux/types.h>

#define SHCA_SMI_QPN		0
#define SHCA_GSI_QPN		1
#define SHCA_QPN_MASK		GENMASK(23, 0)
#define SHCA_MULTICAST_QPN	SHCA_QPN_MASK
#define SHCA_PROBE_QPN		(SHCA_QPN_MASK - 1)
#define SHCA_TRIAL_QPN		(SHCA_QPN_MASK - 2)
#define SHCA_ATOMIC_LEN		8

/* The "next header" of a GRH, which otherwise has the form of an IPv6 header. */
#define SHCA_GRH_NEXT_BTH	0x1b

/* BTH, the base transport header, which every packet has. */
struct shca_bth {
	u8 opcode;
	u8 flags;
#define SHCA_BTH_SOLICITED	BIT(7)
#define SHCA_BTH_MIGRATED	BIT(6)
#define SHCA_BTH_PAD		GENMASK(5, 4)
#define SHCA_BTH_VERSION	GENMASK(3, 0)
	__be16 pkey;
	__be32 qpn;		/* the ICRC omits the top byte, so switches may set FECN */
#define SHCA_BTH_MARKS		GENMASK(31, 30)
#define SHCA_FECN		BIT(1)
#define SHCA_BECN		BIT(0)
	__be32 psn;
#define SHCA_BTH_ACK_REQ	BIT(31)
} __packed;

/* XRCETH or RDETH: a zero byte, and the number of an XRC SRQ or of an EE context. */
struct shca_number_eth {
	__be32 number;
} __packed;

/* DETH, the datagram extended transport header. */
struct shca_deth {
	__be32 qkey;
#define SHCA_QKEY_OF_QP		BIT(31)	/* in a WQE: use the QP's own Q_Key */
	__be32 src_qpn;
} __packed;

/* The header of shca's own vendor opcodes. Documentation/verify.rst describes it. */
struct shca_extended_eth {
	__be16 operation;
#define SHCA_VERIFY_COMPUTE	1
#define SHCA_VERIFY_CHECK	2
	u8 variant;
#define SHCA_HASH_CRC32		1
	u8 reserved;
} __packed;

/* FETH, the FLUSH extended transport header. */
struct shca_feth {
	__be32 word;
#define SHCA_FETH_SELECTIVITY	GENMASK(5, 4)
#define SHCA_FETH_PLACEMENT	GENMASK(3, 0)
} __packed;

/* RETH, the RDMA extended transport header, which names remote memory. */
struct shca_reth {
	__be64 va;
	__be32 rkey;
	__be32 length;
} __packed;

/* AtomicETH, the operands of an atomic operation. */
struct shca_atomic_eth {
	__be64 va;
	__be32 rkey;
	__be64 swap_add;
	__be64 compare;
} __packed;

/* AETH, the ACK extended transport header. */
struct shca_aeth {
	__be32 word;
#define SHCA_AETH_SYNDROME	GENMASK(31, 24)
#define SHCA_AETH_MSN		GENMASK(23, 0)
} __packed;

/* AtomicAckETH, the value that an atomic operation found. */
struct shca_atomic_ack_eth {
	__be64 original;
} __packed;

/* ImmDt or IETH: immediate data, or the R_Key to invalidate. */
struct shca_imm {
	__be32 value;
} __packed;

/* After the headers come the payload, padded to four bytes, and the ICRC. */
#define SHCA_ICRC_LEN		4

#define SHCA_MAX_HDR_LEN	(sizeof(struct shca_bth) + sizeof(struct shca_number_eth) + \
				 sizeof(struct shca_deth) + sizeof(struct shca_atomic_eth))
#define SHCA_MAX_PAYLOAD	4096

#endif
