/* SPDX-License-Identifier: GPL-2.0 */
/* The AETH syndrome, and the encodings of end-to-end credits, RNR waits and ACK timeouts. */
#ifndef SHCA_WIRE_AETH_H
#define SHCA_WIRE_AETH_H

#include <linux/bits.h>
#include <linux/types.h>

#define SHCA_SYNDROME_KIND	GENMASK(6, 5)
#define SHCA_SYNDROME_CODE	GENMASK(4, 0)

enum {
	SHCA_ACK		= 0x00,	/* the low five bits are a credit code */
	SHCA_RNR_NAK		= 0x20,	/* the low five bits are an RNR timer code */
	SHCA_NAK		= 0x60,

	SHCA_NAK_SEQUENCE	= 0x60,
	SHCA_NAK_INVALID	= 0x61,
	SHCA_NAK_ACCESS		= 0x62,
	SHCA_NAK_OPERATION	= 0x63,
	SHCA_NAK_INVALID_RD	= 0x64,
};

#define SHCA_CREDITS_UNKNOWN	31
#define SHCA_RNR_RETRY_FOR_EVER	7

u64 shca_rnr_wait_ns(u8 code);

/* Credit codes can express only some counts, so shca_credit_code() rounds down. */
u8 shca_credit_code(u32 credits);
u32 shca_credits(u8 code);

static inline u64 shca_ack_timeout_ns(u8 code)
{
	return 4096ULL << (code & 31);
}

#endif
