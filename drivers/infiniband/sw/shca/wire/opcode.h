/* SPDX-License-Identifier: GPL-2.0 */
/* What each opcode means. The opcodes themselves are the IB_OPCODE_ constants. */
#ifndef SHCA_WIRE_OPCODE_H
#define SHCA_WIRE_OPCODE_H

#include <linux/bits.h>
#include <rdma/ib_pack.h>

#include "compat/compat.h"

#define SHCA_OPCODE_SERVICE	GENMASK(7, 5)
#define SHCA_OPCODE_OPERATION	GENMASK(4, 0)

/* The kernel has no names for the XRC service's opcode prefix or for RD's RESYNC. */
#define SHCA_OPCODE_XRC		0xa0
#define SHCA_OPCODE_RESYNC	0x15

/*
 * An extended request, such as VERIFY, has a vendor opcode whose low three bits name its service.
 * In tables by operation, it takes the place of the reserved operation SHCA_OPCODE_EXTENDED.
 */
#define SHCA_OPCODE_VENDOR	0xc0
#define SHCA_OPCODE_EXTENDED	0x1f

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
	SHCA_OP_EXTENDED,
	SHCA_OP_RESYNC,
	SHCA_OP_CNP,

	SHCA_NUM_OPS
};

enum {
	/* The packet's position in its message. A Middle packet has neither flag. */
	SHCA_FIRST	= BIT(0),
	SHCA_LAST	= BIT(1),
	SHCA_ONLY	= SHCA_FIRST | SHCA_LAST,

	/* What follows the BTH: extended headers, and with SHCA_HAS_DATA a payload. */
	SHCA_HAS_DETH	= BIT(2),
	SHCA_HAS_RETH	= BIT(3),
	SHCA_HAS_AETH	= BIT(4),
	SHCA_HAS_IMM	= BIT(5),
	SHCA_HAS_INV	= BIT(6),
	SHCA_HAS_FETH	= BIT(7),
	SHCA_HAS_ATOMIC	= BIT(8),
	SHCA_HAS_RESULT	= BIT(9),	/* AtomicAckETH */
	SHCA_HAS_DATA	= BIT(10),
	SHCA_HAS_NUMBER	= BIT(11),	/* XRCETH or RDETH */
	SHCA_HAS_EXTENDED = BIT(12),	/* shca's own header, for VERIFY */

	SHCA_RESPONSE	= BIT(13),
	/* A request that needs a READ response or an ATOMIC Acknowledge. */
	SHCA_REPLIED	= BIT(14),
};

struct shca_opcode_info {
	u16 flags;
	u8 op;			/* an enum shca_op */
	u8 hdr_len;		/* bytes, including the BTH */
	u8 at[SHCA_ONLY + 1];	/* the opcodes of the same message, by position */
};

extern struct shca_opcode_info shca_opcodes[256];

void shca_opcodes_init(void);

static inline u8 shca_opcode_service(u8 opcode)
{
	return opcode >= SHCA_OPCODE_VENDOR ? opcode << 5 : opcode & SHCA_OPCODE_SERVICE;
}

static inline u8 shca_opcode_operation(u8 opcode)
{
	return opcode >= SHCA_OPCODE_VENDOR ? SHCA_OPCODE_EXTENDED : opcode & SHCA_OPCODE_OPERATION;
}

static inline u8 shca_opcode_of(u8 service, u8 operation)
{
	return operation == SHCA_OPCODE_EXTENDED ? SHCA_OPCODE_VENDOR | service >> 5 :
						   service | operation;
}

/* Bits for sets of services. */
#define SHCA_SERVICE_BIT(service)	BIT((service) >> 5)
#define SHCA_RC			SHCA_SERVICE_BIT(IB_OPCODE_RC)
#define SHCA_UC			SHCA_SERVICE_BIT(IB_OPCODE_UC)
#define SHCA_RD			SHCA_SERVICE_BIT(IB_OPCODE_RD)
#define SHCA_UD			SHCA_SERVICE_BIT(IB_OPCODE_UD)
#define SHCA_XRC		SHCA_SERVICE_BIT(SHCA_OPCODE_XRC)
#define SHCA_RELIABLE		(SHCA_RC | SHCA_RD | SHCA_XRC)

/* Returns the opcode of the packet at position @place of the message that @opcode is part of. */
static inline u8 shca_opcode_at(u8 opcode, unsigned int place)
{
	return shca_opcodes[opcode].at[place & SHCA_ONLY];
}

/* Returns the header length of a Middle packet of the message that @opcode is part of. */
static inline u8 shca_middle_hdr_len(u8 opcode)
{
	return shca_opcodes[shca_opcode_at(opcode, 0)].hdr_len;
}

#endif
