// SPDX-License-Identifier: GPL-2.0
#include <linux/cache.h>
#include <linux/init.h>
#include <linux/kernel.h>

#include "wire/headers.h"
#include "wire/opcode.h"

#define RC	SHCA_RELIABLE
#define UC	SHCA_UC
#define UD	SHCA_UD
#define NOT_RD	(SHCA_RC | SHCA_XRC)

#define FIRST	SHCA_FIRST
#define LAST	SHCA_LAST
#define ONLY	SHCA_ONLY
#define RETH	SHCA_HAS_RETH
#define AETH	SHCA_HAS_AETH
#define IMM	SHCA_HAS_IMM
#define INV	SHCA_HAS_INV

/* What the low five bits of an opcode mean, and which services have that operation. */
struct operation {
	u8 op;
	u8 services;
	u16 flags;
};

static const struct operation operations[SHCA_OPCODE_OPERATION + 1] __initconst = {
	[IB_OPCODE_SEND_FIRST]			   = { SHCA_OP_SEND, RC | UC, FIRST },
	[IB_OPCODE_SEND_MIDDLE]			   = { SHCA_OP_SEND, RC | UC },
	[IB_OPCODE_SEND_LAST]			   = { SHCA_OP_SEND, RC | UC, LAST },
	[IB_OPCODE_SEND_LAST_WITH_IMMEDIATE]	   = { SHCA_OP_SEND, RC | UC, LAST | IMM },
	[IB_OPCODE_SEND_LAST_WITH_INVALIDATE]	   = { SHCA_OP_SEND, NOT_RD, LAST | INV },
	[IB_OPCODE_SEND_ONLY]			   = { SHCA_OP_SEND, RC | UC | UD, ONLY },
	[IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE]	   = { SHCA_OP_SEND, RC | UC | UD, ONLY | IMM },
	[IB_OPCODE_SEND_ONLY_WITH_INVALIDATE]	   = { SHCA_OP_SEND, NOT_RD, ONLY | INV },

	[IB_OPCODE_RDMA_WRITE_FIRST]		   = { SHCA_OP_WRITE, RC | UC, FIRST | RETH },
	[IB_OPCODE_RDMA_WRITE_MIDDLE]		   = { SHCA_OP_WRITE, RC | UC },
	[IB_OPCODE_RDMA_WRITE_LAST]		   = { SHCA_OP_WRITE, RC | UC, LAST },
	[IB_OPCODE_RDMA_WRITE_LAST_WITH_IMMEDIATE] = { SHCA_OP_WRITE, RC | UC, LAST | IMM },
	[IB_OPCODE_RDMA_WRITE_ONLY]		   = { SHCA_OP_WRITE, RC | UC, ONLY | RETH },
	[IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE] = { SHCA_OP_WRITE, RC | UC, ONLY | RETH | IMM },

	[IB_OPCODE_RDMA_READ_REQUEST]		   = { SHCA_OP_READ, RC, ONLY | RETH },
	[IB_OPCODE_RDMA_READ_RESPONSE_FIRST]	   = { SHCA_OP_READ_RESPONSE, RC, FIRST | AETH },
	[IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE]	   = { SHCA_OP_READ_RESPONSE, RC },
	[IB_OPCODE_RDMA_READ_RESPONSE_LAST]	   = { SHCA_OP_READ_RESPONSE, RC, LAST | AETH },
	[IB_OPCODE_RDMA_READ_RESPONSE_ONLY]	   = { SHCA_OP_READ_RESPONSE, RC, ONLY | AETH },

	[IB_OPCODE_ACKNOWLEDGE]			   = { SHCA_OP_ACK, RC, ONLY | AETH },

	[IB_OPCODE_COMPARE_SWAP]		   = { SHCA_OP_COMPARE_SWAP, RC, ONLY },
	[IB_OPCODE_FETCH_ADD]			   = { SHCA_OP_FETCH_ADD, RC, ONLY },
	[IB_OPCODE_ATOMIC_ACKNOWLEDGE]		   = { SHCA_OP_ATOMIC_ACK, RC, ONLY | AETH },
	[IB_OPCODE_FLUSH]			   = { SHCA_OP_FLUSH, RC, ONLY | RETH },
	[IB_OPCODE_ATOMIC_WRITE]		   = { SHCA_OP_ATOMIC_WRITE, RC, ONLY | RETH },
	[SHCA_OPCODE_EXTENDED]			   = { SHCA_OP_EXTENDED, RC, ONLY | RETH },
	[SHCA_OPCODE_RESYNC]			   = { SHCA_OP_RESYNC, SHCA_RD, ONLY },
};

/* The flags that all opcodes of one operation have in common. */
static const u16 common_flags[SHCA_NUM_OPS] __initconst = {
	[SHCA_OP_SEND]		= SHCA_HAS_DATA,
	[SHCA_OP_WRITE]		= SHCA_HAS_DATA,
	[SHCA_OP_READ]		= SHCA_REPLIED,
	[SHCA_OP_READ_RESPONSE]	= SHCA_RESPONSE | SHCA_HAS_DATA,
	[SHCA_OP_ACK]		= SHCA_RESPONSE,
	[SHCA_OP_COMPARE_SWAP]	= SHCA_REPLIED | SHCA_HAS_ATOMIC,
	[SHCA_OP_FETCH_ADD]	= SHCA_REPLIED | SHCA_HAS_ATOMIC,
	[SHCA_OP_ATOMIC_ACK]	= SHCA_RESPONSE | SHCA_HAS_RESULT,
	[SHCA_OP_FLUSH]		= SHCA_REPLIED | SHCA_HAS_FETH,
	[SHCA_OP_ATOMIC_WRITE]	= SHCA_REPLIED | SHCA_HAS_DATA,
	[SHCA_OP_EXTENDED]	= SHCA_REPLIED | SHCA_HAS_EXTENDED | SHCA_HAS_DATA,
};

struct shca_opcode_info shca_opcodes[256] __ro_after_init;

static u8 __init shca_opcode_hdr_len(unsigned int flags)
{
	return sizeof(struct shca_bth) +
	       (flags & SHCA_HAS_NUMBER ? sizeof(struct shca_number_eth) : 0) +
	       (flags & SHCA_HAS_DETH ? sizeof(struct shca_deth) : 0) +
	       (flags & SHCA_HAS_EXTENDED ? sizeof(struct shca_extended_eth) : 0) +
	       (flags & SHCA_HAS_FETH ? sizeof(struct shca_feth) : 0) +
	       (flags & SHCA_HAS_ATOMIC ? sizeof(struct shca_atomic_eth) : 0) +
	       (flags & SHCA_HAS_RESULT ? sizeof(struct shca_atomic_ack_eth) : 0) +
	       (flags & RETH ? sizeof(struct shca_reth) : 0) +
	       (flags & AETH ? sizeof(struct shca_aeth) : 0) +
	       (flags & (IMM | INV) ? sizeof(struct shca_imm) : 0);
}

/* Finds the opcode for position @place. Only a Last or Only packet has ImmDt or an IETH. */
static u8 __init shca_opcode_sibling(u8 opcode, unsigned int place)
{
	const struct shca_opcode_info *info = &shca_opcodes[opcode];
	unsigned int wanted = place | (place & LAST ? info->flags & (IMM | INV) : 0);

	if ((info->flags & (ONLY | IMM | INV)) == wanted)
		return opcode;

	for (int i = 0; i < ARRAY_SIZE(operations); i++) {
		u8 other = shca_opcode_of(shca_opcode_service(opcode), i);

		if (shca_opcodes[other].op == info->op &&
		    (shca_opcodes[other].flags & (ONLY | IMM | INV)) == wanted)
			return other;
	}
	return opcode;
}

static u16 __init shca_opcode_service_flags(u8 service, bool response)
{
	switch (service) {
	case IB_OPCODE_UD:
		return SHCA_HAS_DETH;
	case IB_OPCODE_RD:
		return SHCA_HAS_NUMBER | (response ? 0 : SHCA_HAS_DETH);
	case SHCA_OPCODE_XRC:
		return response ? 0 : SHCA_HAS_NUMBER;
	default:
		return 0;
	}
}

void __init shca_opcodes_init(void)
{
	for (int i = 0; i < ARRAY_SIZE(shca_opcodes); i++) {
		u8 service = i & SHCA_OPCODE_SERVICE, number = i & SHCA_OPCODE_OPERATION;
		struct shca_opcode_info *info = &shca_opcodes[shca_opcode_of(service, number)];
		const struct operation *operation = &operations[number];

		if (!(operation->services & SHCA_SERVICE_BIT(service)))
			continue;

		info->op = operation->op;
		info->flags = operation->flags | common_flags[info->op];
		info->flags |= shca_opcode_service_flags(service, info->flags & SHCA_RESPONSE);
		info->hdr_len = shca_opcode_hdr_len(info->flags);
	}

	shca_opcodes[SHCA_OPCODE_CNP] = (struct shca_opcode_info){
		.op = SHCA_OP_CNP,
		.flags = ONLY,
		.hdr_len = sizeof(struct shca_bth) + SHCA_CNP_RESERVED_LEN,
	};
	shca_opcodes[SHCA_OPCODE_NATIVE_CNP] = shca_opcodes[SHCA_OPCODE_CNP];

	for (int opcode = 0; opcode < ARRAY_SIZE(shca_opcodes); opcode++)
		for (int place = 0; place <= ONLY; place++)
			shca_opcodes[opcode].at[place] = shca_opcode_sibling(opcode, place);
}
