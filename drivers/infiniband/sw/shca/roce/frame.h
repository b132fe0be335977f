/* SPDX-License-Identifier: GPL-2.0 */
/* For captures: one RoCE packet of an skb, shown as the Ethernet frame that it is on the wire. */
#ifndef SHCA_ROCE_FRAME_H
#define SHCA_ROCE_FRAME_H

#include "diag/watch.h"
#include "roce/gid.h"

struct shca_roce_frame {
	struct shca_frame shown;
	const struct shca_gid *gid;	/* the local address */
	const u8 *dmac;
	const u8 *smac;

	/* The skb that holds the packet. All packets in it share its IP and UDP headers. */
	const struct sk_buff *skb;
	u32 offset;			/* where the packet's BTH is in skb */
	u32 len;			/* from the BTH through the ICRC */
	u16 ip_id;
};

void shca_roce_frame_show(struct shca_roce_frame *frame);

#endif
