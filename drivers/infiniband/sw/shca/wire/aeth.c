// SPDX-License-Identifier: GPL-2.0
#include <linux/time64.h>

#include "wire/aeth.h"

/* 2, 3, 4, 6, 8, 12 and so on for codes from 2: each is half a doubling. */
static u32 half_doublings(u8 code)
{
	return (2 + (code & 1)) << (code / 2 - 1);
}

u64 shca_rnr_wait_ns(u8 code)
{
	const u64 unit = 10 * NSEC_PER_USEC;

	code &= SHCA_SYNDROME_CODE;
	if (code == 1)
		return unit;
	/* Code 0 is the longest: it comes after 31. */
	return unit * half_doublings(code ?: 32);
}
