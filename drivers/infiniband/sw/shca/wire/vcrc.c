// SPDX-License-Identifier: GPL-2.0
/*
 * The VCRC's polynomial is x^16 + x^12 + x^3 + x + 1, for which the kernel has no code. Its 64th
 * power, x^1024 + x^768 + x^192 + x^64 + 1, is a multiple of it whose terms lie whole 64-bit words
 * apart. So a word can be XORed into the words 4, 13, 15 and 16 places later and then left out,
 * with no change to the CRC. Only the last 16 words need the tables.
 */
#include <asm/byteorder.h>
#include <linux/cache.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "wire/vcrc.h"

#define REFLECTED_POLYNOMIAL	0xd008
#define WORDS			16
#define BLOCK			(WORDS * sizeof(u64))

/* tables[n][byte] is the CRC of that byte and n zero bytes after it. */
static u16 tables[sizeof(u64)][256] __ro_after_init;

void shca_vcrc_init(void)
{
	for (int byte = 0; byte < 256; byte++) {
		u16 crc = byte;

		for (int n = 0; n < ARRAY_SIZE(tables); n++) {
			for (int bit = 0; bit < 8; bit++)
				crc = crc >> 1 ^ (crc & 1 ? REFLECTED_POLYNOMIAL : 0);
			tables[n][byte] = crc;
		}
	}
}

/* Takes eight bytes at a time, since their look-ups need not wait for each other. */
static u16 shca_vcrc_by_table(u16 crc, const u8 *bytes, u32 len)
{
	for (; len >= sizeof(u64); len -= sizeof(u64), bytes += sizeof(u64))
		crc = tables[7][bytes[0] ^ (u8)crc] ^ tables[6][bytes[1] ^ crc >> 8] ^
		      tables[5][bytes[2]] ^ tables[4][bytes[3]] ^ tables[3][bytes[4]] ^
		      tables[2][bytes[5]] ^ tables[1][bytes[6]] ^ tables[0][bytes[7]];
	while (len--)
		crc = crc >> 8 ^ tables[0][(crc ^ *bytes++) & 0xff];
	return crc;
}

/* Returns word @i of @block, XORed with what the 16 words before it fold into it. */
static __always_inline u64 shca_vcrc_fold(const u64 *before, const void *block, int i)
{
	u64 word;

	__builtin_memcpy(&word, block + i * sizeof(word), sizeof(word));
	return word ^ before[i] ^ before[(i + 1) % WORDS] ^ before[(i + 3) % WORDS] ^
	       before[(i + 12) % WORDS];
}

static u16 shca_vcrc_by_folding(u16 crc, const void *block, u32 blocks)
{
	u64 before[WORDS] = { (__force u64)cpu_to_le64(crc) }, rest[WORDS];

	for (; --blocks; block += BLOCK) {
#pragma GCC unroll 16
		for (int i = 0; i < WORDS; i++)
			before[i] = shca_vcrc_fold(before, block, i);
	}

#pragma GCC unroll 16
	for (int i = 0; i < WORDS; i++) {
		rest[i] = shca_vcrc_fold(before, block, i);
		before[i] = 0;
	}
	return shca_vcrc_by_table(0, (const u8 *)rest, BLOCK);
}

__le16 shca_vcrc(const void *bytes, u32 len)
{
	u32 head = len % BLOCK;
	u16 crc = shca_vcrc_by_table(0xffff, bytes, head);

	if (len > head)
		crc = shca_vcrc_by_folding(crc, bytes + head, len / BLOCK);
	return cpu_to_le16(crc ^ 0xffff);
}
