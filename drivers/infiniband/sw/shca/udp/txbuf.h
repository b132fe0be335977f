/* SPDX-License-Identifier: GPL-2.0 */
/* Memory for outgoing packets. */
#ifndef SHCA_UDP_TXBUF_H
#define SHCA_UDP_TXBUF_H

#include <linux/skbuff.h>

/*
 * With bottom halves off. Adds @len contiguous bytes to the pages of @skb, all of
 * which the caller must write. Byte @aligned_at is placed to suit the CRC where
 * that costs no fragment. NULL if there is no memory.
 */
void *shca_txbuf_append(struct sk_buff *skb, u32 len, u32 aligned_at);

void shca_txbuf_exit(void);

#endif
