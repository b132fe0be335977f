// SPDX-License-Identifier: GPL-2.0
#include "wire/headers.h"
#include "wire/opcode.h"

#define HDR_LEN(f)								\
	(sizeof(struct shca_bth) +						\
	 ((f) & SHCA_HAS_DETH ? sizeof(struct shca_deth) : 0) +			\
	 ((f) & SHCA_HAS_RETH ? sizeof(struct shca_reth) : 0) +			\
	 ((f) & SHCA_HAS_AETH ? sizeof(struct shca_aeth) : 0) +			\
	 ((f) & (SHCA_HAS_IMM | SHCA_HAS_INV) ? sizeof(struct shca_imm) : 0))

/* One packet of a message that may take several: IB_OPCODE_<stem>_<place><tail>. */
#define PART(stem, place, tail, operation, f)					\
	[IB_OPCODE_##stem##_##place##tail] = {					\
		.flags = (f), .op = (operation), .hdr_len = HDR_LEN(f),		\
		.at = {								\
			[0] = IB_OPCODE_##stem##_MIDDLE,			\
			[SHCA_FIRST] = IB_OPCODE_##stem##_FIRST,		\
			[SHCA_LAST] = IB_OPCODE_##stem##_LAST##tail,		\
			[SHCA_ONLY] = IB_OPCODE_##stem##_ONLY##tail,		\
		},								\
	}

/* The packets that start a message, and those that end it in one of its ways. */
#define HEADS(stem, operation, all, first)					\
	PART(stem, FIRST, /**/, operation, SHCA_FIRST | (all) | (first)),	\
	PART(stem, MIDDLE, /**/, operation, all)
#define TAILS(stem, tail, operation, all, first, last)				\
	PART(stem, LAST, tail, operation, SHCA_LAST | (all) | (last)),		\
	PART(stem, ONLY, tail, operation, SHCA_ONLY | (all) | (first) | (last))

#define SINGLE(name, operation, f)						\
	[IB_OPCODE_##name] = {							\
		.flags = SHCA_ONLY | (f), .op = (operation), .hdr_len = HDR_LEN(f), \
		.at = { [0 ... SHCA_ONLY] = IB_OPCODE_##name },			\
	}

#define SEND_AND_WRITE(service)							\
	HEADS(service##_SEND, SHCA_OP_SEND, SHCA_HAS_DATA, 0),			\
	TAILS(service##_SEND, /**/, SHCA_OP_SEND, SHCA_HAS_DATA, 0, 0),		\
	TAILS(service##_SEND, _WITH_IMMEDIATE, SHCA_OP_SEND, SHCA_HAS_DATA, 0,	\
	      SHCA_HAS_IMM),							\
	HEADS(service##_RDMA_WRITE, SHCA_OP_WRITE, SHCA_HAS_DATA, SHCA_HAS_RETH), \
	TAILS(service##_RDMA_WRITE, /**/, SHCA_OP_WRITE, SHCA_HAS_DATA,		\
	      SHCA_HAS_RETH, 0),						\
	TAILS(service##_RDMA_WRITE, _WITH_IMMEDIATE, SHCA_OP_WRITE, SHCA_HAS_DATA, \
	      SHCA_HAS_RETH, SHCA_HAS_IMM)

const struct shca_opcode_info shca_opcodes[256] = {
	SEND_AND_WRITE(RC),
	TAILS(RC_SEND, _WITH_INVALIDATE, SHCA_OP_SEND, SHCA_HAS_DATA, 0, SHCA_HAS_INV),
	SINGLE(RC_RDMA_READ_REQUEST, SHCA_OP_READ, SHCA_HAS_RETH),
	HEADS(RC_RDMA_READ_RESPONSE, SHCA_OP_READ_RESPONSE, SHCA_RESPONSE | SHCA_HAS_DATA,
	      SHCA_HAS_AETH),
	TAILS(RC_RDMA_READ_RESPONSE, /**/, SHCA_OP_READ_RESPONSE, SHCA_RESPONSE | SHCA_HAS_DATA,
	      SHCA_HAS_AETH, SHCA_HAS_AETH),
	SINGLE(RC_ACKNOWLEDGE, SHCA_OP_ACK, SHCA_RESPONSE | SHCA_HAS_AETH),

	SEND_AND_WRITE(UC),

	SINGLE(UD_SEND_ONLY, SHCA_OP_SEND, SHCA_HAS_DETH | SHCA_HAS_DATA),
	SINGLE(UD_SEND_ONLY_WITH_IMMEDIATE, SHCA_OP_SEND,
	       SHCA_HAS_DETH | SHCA_HAS_IMM | SHCA_HAS_DATA),

	[SHCA_OPCODE_CNP] = {
		.flags = SHCA_ONLY,
		.op = SHCA_OP_CNP,
		.hdr_len = sizeof(struct shca_bth) + SHCA_CNP_RESERVED_LEN,
		.at = { [0 ... SHCA_ONLY] = SHCA_OPCODE_CNP },
	},
};
