/* SPDX-License-Identifier: GPL-2.0 */
/* One RoCE packet of an skb, as the Ethernet frame that it is on the wire. */
#ifndef SHCA_ROCE_FRAME_H
#define SHCA_ROCE_FRAME_H

#include "diag/watch.h"
#include "roce/gid.h"

struct shca_roce_frame {
	struct shca_frame shown;
	const struct shca_gid *gid;	/* ours */
	const u8 *dmac;
	const u8 *smac;

	/* Its network and transport headers are those of all its packets. */
	const struct sk_buff *skb;
	u32 offset;			/* of the BTH */
	u32 len;			/* from there through the ICRC */
	u16 ip_id;
};

void shca_roce_frame_show(struct shca_roce_frame *frame);

#endif
