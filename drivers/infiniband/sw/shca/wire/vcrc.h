/* SPDX-License-Identifier: GPL-2.0 */
/* The variant CRC of a native InfiniBand packet. */
#ifndef SHCA_WIRE_VCRC_H
#define SHCA_WIRE_VCRC_H

#include <linux/types.h>

#define SHCA_VCRC_LEN	2

void shca_vcrc_init(void);

/* Returns the VCRC of @len bytes, which run from the LRH through the ICRC. */
__le16 shca_vcrc(const void *bytes, u32 len);

#endif
