/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's fastest CRC-32. */
#ifndef SHCA_WIRE_CRC_H
#define SHCA_WIRE_CRC_H

#include <linux/types.h>

void shca_crc_init(void);
void shca_crc_exit(void);

/* Gives the same result as crc32_le(), with vector instructions where the kernel has them. */
u32 shca_crc32(u32 crc, const void *bytes, size_t len);

#endif
