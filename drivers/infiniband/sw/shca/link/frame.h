/* SPDX-License-Identifier: GPL-2.0 */
/* One RoCE packet of an skb, as the Ethernet frame that it is on the wire. */
#ifndef SHCA_LINK_FRAME_H
#define SHCA_LINK_FRAME_H

#include "link/gid.h"
#include "link/watch.h"

struct shca_frame {
	const struct shca_gid *gid;	/* ours */
	const u8 *dmac;
	const u8 *smac;

	/* Its network and transport headers are those of all its packets. */
	const struct sk_buff *skb;
	u32 offset;			/* of the BTH */
	u32 len;			/* from there through the ICRC */
	u16 ip_id;
};

u32 shca_frame_len(const struct shca_frame *frame);
void shca_frame_copy(const struct shca_frame *frame, void *to);

static inline void shca_frame_show(const struct shca_frame *frame)
{
	shca_show_frame(&frame->gid->roce->port, frame->gid->net, frame);
}

#endif
