/* SPDX-License-Identifier: GPL-2.0 */
/* Memory for outgoing packets. */
#ifndef SHCA_UDP_TXBUF_H
#define SHCA_UDP_TXBUF_H

#include <linux/skbuff.h>

/*
 * Adds @len contiguous bytes to the fragments of @skb, and returns them, or NULL if there is no
 * memory or no free fragment. The caller must write all of them. Byte @aligned_at is aligned for
 * the CRC code, unless that would take another fragment. Needs bottom halves off.
 */
void *shca_txbuf_append(struct sk_buff *skb, u32 len, u32 aligned_at);

void shca_txbuf_exit(void);

#endif
