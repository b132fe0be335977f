/* SPDX-License-Identifier: GPL-2.0 */
/* A peer of b that writes its own RoCEv2 packets, on the interface va. */
#ifndef FORGER_H
#define FORGER_H

#include "lib/end.h"

#define FORGER_QPN	0x123
#define FORGER_MTU	1024

enum {
	OP_SEND_ONLY = 0x04, OP_WRITE_FIRST = 0x06, OP_WRITE_LAST = 0x08, OP_WRITE_ONLY = 0x0a,
	OP_READ = 0x0c, OP_RESPONSE_ONLY = 0x10, OP_ACK = 0x11, OP_ATOMIC_ACK = 0x12,
	OP_FETCH_ADD = 0x14,
};

struct packet {
	uint8_t opcode;
	uint32_t psn;
	uint64_t address;
	uint32_t key, range;
	uint8_t syndrome;
	uint32_t length;
	uint8_t payload[2 * FORGER_MTU];
};

void open_forger(void);
void forge(const struct packet *packet);

/* Reads the next packet, whose pad and reserved bits must be 0. Returns false on timeout. */
bool overhear(struct packet *packet, int milliseconds);

#endif
