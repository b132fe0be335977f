// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/time64.h>

#include "wire/aeth.h"

/* Credit and RNR timer codes from 2 on follow the series 2, 3, 4, 6, 8, 12 and so on. */
static u32 shca_aeth_half_doublings(u8 code)
{
	return (2 + (code & 1)) << (code / 2 - 1);
}

u64 shca_rnr_wait_ns(u8 code)
{
	const u64 unit = 10 * NSEC_PER_USEC;

	code &= SHCA_SYNDROME_CODE;
	if (code == 1)
		return unit;
	/* RNR timer code 0 is the longest wait, and follows code 31 in the series. */
	return unit * shca_aeth_half_doublings(code ?: 32);
}

u32 shca_credits(u8 code)
{
	return code < 2 ? code : shca_aeth_half_doublings(code);
}

u8 shca_credit_code(u32 credits)
{
	unsigned int log;

	if (credits < 2)
		return credits;

	log = ilog2(credits);
	return log < 15 ? 2 * log + (credits >> (log - 1) & 1) : SHCA_CREDITS_UNKNOWN - 1;
}
