/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A burst is consecutive packets of one message, written as if they were one
 * large packet. It is what the transport and a link hand each other: a link cuts
 * it into packets on the way out, and joins packets into bursts on the way in.
 */
#ifndef SHCA_LINK_BURST_H
#define SHCA_LINK_BURST_H

#include <rdma/ib_verbs.h>

#include "wire/native.h"

struct sk_buff;

/* Bytes that can be read once, from the front. */
struct shca_payload {
	/* Copies @len bytes, or skips them if @to is NULL. False if they are gone. */
	bool (*read)(struct shca_payload *payload, void *to, u32 len);
};

static inline bool shca_same_gid(const union ib_gid *a, const union ib_gid *b)
{
	return a->global.interface_id == b->global.interface_id &&
	       a->global.subnet_prefix == b->global.subnet_prefix;
}

/* The network to which a RoCE address belongs. Others may use the same address. 0 on InfiniBand. */
struct shca_scope {
	u32 net;			/* the namespace: see shca_net_id() */
	u32 segment;			/* the VRF, or else the VLAN */
};

static inline bool shca_same_scope(const struct shca_scope *a, const struct shca_scope *b)
{
	return a->net == b->net && a->segment == b->segment;
}

/* Where a burst came from. */
struct shca_origin {
	union ib_gid sgid;
	union ib_gid dgid;
	struct shca_scope scope;	/* of the dgid */
	bool local;			/* the sender is further up this stack */
	bool congested;			/* its IP header is marked CE */
	u8 network_type;		/* enum rdma_network_type */
	u8 dgid_index;
	struct shca_local_route route;	/* on InfiniBand; the GIDs are 0 unless it is global */

	/* For datagrams, and for whatever is global. */
	u16 vlan_id;			/* SHCA_NO_VLAN if none */
	union rdma_network_hdr grh;
};

#define SHCA_NO_VLAN	0xffff

/*
 * A train is a burst of whole messages instead, each one packet. Its headers are the first's, and
 * so is its "mtu". Only a link that has set path->sender.takes_batches is offered one.
 */
struct shca_batch {
	/* Makes the first's headers those of message @i, but for the PSN. Returns its length. */
	u32 (*describe)(const struct shca_batch *batch, u32 i, struct shca_hdr *hdr);
};

struct shca_burst {
	/*
	 * The opcode is "first" if the first packet starts the message, "last" if
	 * the last ends it, and "only" if both. The PSN is the first packet's.
	 */
	struct shca_hdr hdr;
	u32 packets;
	u32 length;			/* of the whole payload */
	u32 mtu;			/* the payload of each packet but the last */
	struct shca_payload *payload;

	bool corrupt;			/* by an injected fault: its ICRC is not to fit */

	/* On the way in. */
	const struct shca_origin *origin;
	u8 port_index;			/* of the device's ports, from 0 */
	u8 lmc_mask;			/* the path bits of that port's LIDs, on InfiniBand */
	bool was_queued;		/* it came before its turn, and was kept */
	bool more;			/* another for the same QP follows at once */

	/* On InfiniBand. */
	u8 vl;				/* on the cable that it last took */
	u8 hops;			/* cables that it has crossed */
	u64 flooded_at;			/* when a multicast met its first switch, or 0 */

	/* On the way out. */
	const struct shca_batch *batch;	/* if it is one */
	bool no_gso;			/* do not leave segmentation to the interface */
	bool urgent;			/* it need not wait its turn for the link */
	bool rxe_flush;			/* see shca_icrc_rxe_flush() */
	u32 sent;			/* packets that the link took */
	int lost;			/* an errno, if the link knows that it lost some of them */
};

/* ACKs, NAKs and CNPs. They are what lets others go on, so they never wait behind them. */
static inline bool shca_burst_is_control(const struct shca_burst *burst)
{
	return shca_hdr_op(&burst->hdr) == SHCA_OP_ACK || shca_hdr_op(&burst->hdr) == SHCA_OP_CNP;
}

/* The headers of packet @i. Returns the length of its payload. */
u32 shca_burst_packet(const struct shca_burst *burst, u32 i, struct shca_hdr *hdr);

/* The payload of the packets that the link took. */
u32 shca_burst_bytes_sent(const struct shca_burst *burst);

/* If it is a train, cut it down to its first message. */
static inline void shca_burst_unbatch(struct shca_burst *burst)
{
	if (!burst->batch)
		return;

	burst->batch = NULL;
	burst->packets = 1;
	burst->length = burst->mtu;
}

/* Append a packet that has only the headers of a middle one. False if it does not belong. */
bool shca_burst_join(struct shca_burst *burst, const struct shca_hdr *hdr, u32 payload_len);

/* Keep no more than the first @packets. */
void shca_burst_cut(struct shca_burst *burst, u32 packets);

/* Drop some, not all, of the packets from the front. False if the payload is gone. */
bool shca_burst_skip(struct shca_burst *burst, u32 packets);

/* Some bytes, and then zeroes. */
struct shca_bytes {
	struct shca_payload payload;
	const void *bytes;
	u32 left;
};

struct shca_payload *shca_bytes_init(struct shca_bytes *payload, const void *bytes, u32 len);

/* Passes a payload on, and notes how much is left of it and whether it was gone. */
struct shca_watched_payload {
	struct shca_payload payload;
	struct shca_payload *inner;
	u32 left;
	bool failed;
};

/* Makes @burst read its payload through @watched. */
void shca_payload_watch(struct shca_watched_payload *watched, struct shca_burst *burst);

/* Skips what nobody has read. False if any of the payload was gone. */
bool shca_payload_finish(struct shca_watched_payload *watched);

/* A payload in an skb: pieces of one size, with @gap bytes of headers between them. */
struct shca_skb_payload {
	struct shca_payload payload;
	struct sk_buff *skb;
	u32 offset;
	u32 left;			/* of the current piece */
	u32 seg_len;
	u32 gap;
};

void shca_skb_payload_init(struct shca_skb_payload *payload, struct sk_buff *skb, u32 offset,
			   u32 seg_len, u32 gap);

/* What a node of the fabric notes of a burst that it keeps. */
struct shca_queue_info {
	u64 since;			/* in nanoseconds; on a cable, until when */
	u64 vtime;			/* its place in a queue that is shared */
	u32 credits;			/* that it takes up, in the buffer of the next two */
	u8 port_num;
	u8 vl;
};

/* A burst, kept for later. It holds no QP, port or device. */
struct shca_held {
	struct list_head node;
	struct shca_burst burst;
	struct shca_origin origin;
	struct shca_skb_payload data;
	u32 cost;			/* the memory that it pins */
	struct shca_queue_info qinfo;
};

/* Uses up the payload of @burst. NULL if there is no memory or the payload is gone. */
struct shca_held *shca_burst_hold(struct shca_burst *burst);
void shca_held_free(struct shca_held *held);
void shca_held_free_all(struct list_head *list);

/* A payload can be read once, so each use of a held burst takes a view of its own. */
struct shca_view {
	struct shca_burst burst;
	struct shca_skb_payload data;
};

static inline struct shca_burst *shca_held_view(const struct shca_held *held,
						struct shca_view *view)
{
	view->data = held->data;
	view->burst = held->burst;
	view->burst.payload = &view->data.payload;
	return &view->burst;
}

#endif
