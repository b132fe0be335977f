/* SPDX-License-Identifier: GPL-2.0 */
/* What each opcode means. The opcodes themselves are the IB_OPCODE_ constants. */
#ifndef SHCA_WIRE_OPCODE_H
#define SHCA_WIRE_OPCODE_H

#include <linux/bits.h>
#include <rdma/ib_pack.h>

#include "compat.h"

#define SHCA_OPCODE_SERVICE	GENMASK(7, 5)
#define SHCA_OPCODE_OPERATION	GENMASK(4, 0)

#define SHCA_OPCODE_NATIVE_CNP	0x80
#define SHCA_OPCODE_CNP		0x81
#define SHCA_CNP_RESERVED_LEN	16

enum shca_op {
	SHCA_OP_UNKNOWN,
	SHCA_OP_SEND,
	SHCA_OP_WRITE,
	SHCA_OP_READ,
	SHCA_OP_READ_RESPONSE,
	SHCA_OP_ACK,
	SHCA_OP_COMPARE_SWAP,
	SHCA_OP_FETCH_ADD,
	SHCA_OP_ATOMIC_ACK,
	SHCA_OP_FLUSH,
	SHCA_OP_ATOMIC_WRITE,
	SHCA_OP_CNP,

	SHCA_NUM_OPS
};

enum {
	/* The place in a message. A middle packet has neither, an only packet both. */
	SHCA_FIRST	= BIT(0),
	SHCA_LAST	= BIT(1),
	SHCA_ONLY	= SHCA_FIRST | SHCA_LAST,

	/* What follows the BTH. */
	SHCA_HAS_DETH	= BIT(2),
	SHCA_HAS_RETH	= BIT(3),
	SHCA_HAS_AETH	= BIT(4),
	SHCA_HAS_IMM	= BIT(5),
	SHCA_HAS_INV	= BIT(6),
	SHCA_HAS_FETH	= BIT(7),
	SHCA_HAS_ATOMIC	= BIT(8),
	SHCA_HAS_RESULT	= BIT(9),
	SHCA_HAS_DATA	= BIT(10),

	SHCA_RESPONSE	= BIT(11),
	SHCA_REPLIED	= BIT(12),	/* a request for which an ACK is not answer enough */
};

struct shca_opcode_info {
	u16 flags;
	u8 op;			/* enum shca_op */
	u8 hdr_len;		/* with the BTH */
	u8 at[SHCA_ONLY + 1];	/* the operation's other opcodes, by place */
};

extern struct shca_opcode_info shca_opcodes[256];

void shca_opcodes_init(void);

static inline u8 shca_opcode_service(u8 opcode)
{
	return opcode & SHCA_OPCODE_SERVICE;
}

/* The opcode that a packet of the same message has at @place. */
static inline u8 shca_opcode_at(u8 opcode, unsigned int place)
{
	return shca_opcodes[opcode].at[place & SHCA_ONLY];
}

#endif
