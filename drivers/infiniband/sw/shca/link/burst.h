/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A burst is a run of consecutive packets of one message, described as if they were one large
 * packet. It is what the transport and a link hand each other: a link cuts a burst into packets on
 * transmit, and joins packets into bursts on receive.
 */
#ifndef SHCA_LINK_BURST_H
#define SHCA_LINK_BURST_H

#include <rdma/ib_verbs.h>

#include "wire/native.h"

struct sk_buff;

/* The payload of a burst. It can be read only once, from the front. */
struct shca_payload {
	/*
	 * Copies the next @len bytes, or skips them if @to is NULL. Returns false if their memory
	 * is no longer accessible.
	 */
	bool (*read)(struct shca_payload *payload, void *to, u32 len);
};

static inline bool shca_same_gid(const union ib_gid *a, const union ib_gid *b)
{
	return a->global.interface_id == b->global.interface_id &&
	       a->global.subnet_prefix == b->global.subnet_prefix;
}

/*
 * The network to which a RoCE address belongs, since other networks may use the same address. It is
 * all zeroes on InfiniBand.
 */
struct shca_scope {
	u32 net;			/* the network namespace, as shca_net_id() */
	u32 segment;			/* the VRF's ifindex, negated; outside a VRF, the VLAN ID */
};

static inline bool shca_same_scope(const struct shca_scope *a, const struct shca_scope *b)
{
	return a->net == b->net && a->segment == b->segment;
}

/**
 * struct shca_origin - where a received burst came from
 * @sgid: the source GID. On InfiniBand both GIDs are 0 unless the packet had a GRH.
 * @dgid: the destination GID
 * @scope: on RoCE, the namespace and the VRF or VLAN of @dgid
 * @local: the sender is further up this call stack, and the payload is its memory
 * @congested: the IP header is marked CE
 * @no_checksum: the UDP checksum is 0, as from hardware
 * @heeds_cnps: such a packet is ECN-capable too. Its sender may have no window, and slow down only
 *	for a CNP.
 * @backlogged: @heeds_cnps holds, and this host is falling behind
 * @network_type: an enum rdma_network_type
 * @dgid_index: the index of @dgid in the port's GID table
 * @route: on InfiniBand, the fields of the LRH
 * @vlan_id: for a datagram, the VLAN ID or SHCA_NO_VLAN
 * @smac: for a datagram on RoCE, the source MAC, or 0 if there was none
 * @grh: the GRH or IP header, for a datagram and for any InfiniBand packet that has a GRH
 */
struct shca_origin {
	union ib_gid sgid;
	union ib_gid dgid;
	struct shca_scope scope;
	bool local;
	bool congested;
	bool no_checksum:1;
	bool heeds_cnps:1;
	bool backlogged:1;
	u8 network_type;
	u8 dgid_index;
	struct shca_local_route route;

	u16 vlan_id;
	u8 smac[ETH_ALEN];
	union rdma_network_hdr grh;
};

#define SHCA_NO_VLAN	0xffff

/*
 * A batch is a burst whose packets are whole one-packet messages. The burst's "hdr" and "mtu"
 * describe the first message. A link gets batches only if it sets path->sender.takes_batches.
 */
struct shca_batch {
	/*
	 * Changes @hdr from the first message's headers to those of message @i, except for the PSN.
	 * Returns that message's length.
	 */
	u32 (*describe)(const struct shca_batch *batch, u32 i, struct shca_hdr *hdr);
};

/**
 * struct shca_burst - consecutive packets of one message, or a batch of one-packet messages
 * @hdr: the headers. The opcode is First if the first packet starts the message, Last if the
 *	last packet ends it, and Only if both hold. The PSN is that of the first packet.
 * @packets: the number of packets
 * @length: the payload of all packets together, in bytes
 * @mtu: the payload of each packet but the last, in bytes
 * @payload: the source of those bytes
 * @corrupt: fault injection wants the packets to have a bad ICRC
 * @origin: on receive, where the burst came from
 * @port_index: on receive, the device's port, from 0
 * @lmc_mask: on receive over InfiniBand, the mask of the path bits in that port's LIDs
 * @was_queued: on receive, the burst has waited in an out-of-order queue
 * @more: on receive, another burst for the same QP follows at once
 * @more_alike: @more holds, and that burst has the same opcode and the next PSN
 * @vl: on InfiniBand, the VL on the last cable
 * @hops: on InfiniBand, how many cables the burst has crossed
 * @flooded_at: when a multicast burst reached its first switch, in nanoseconds, or 0
 * @batch: on transmit, describes the messages of a batch. Otherwise NULL.
 * @framing: on transmit over RoCEv2, an enum shca_framing
 * @urgent: on transmit, the burst bypasses the fair queue
 * @rxe_flush: on transmit, use the ICRC of shca_icrc_rxe_flush()
 * @sent: set by the link: how many packets it took
 * @lost: set by the link: an errno, if it knows that it lost some of those packets
 *
 * A burst belongs to one call stack at a time, and needs no lock.
 */
struct shca_burst {
	struct shca_hdr hdr;
	u32 packets;
	u32 length;
	u32 mtu;
	struct shca_payload *payload;

	bool corrupt;

	const struct shca_origin *origin;
	u8 port_index;
	u8 lmc_mask;
	bool was_queued;
	bool more;
	bool more_alike;

	u8 vl;
	u8 hops;
	u64 flooded_at;

	const struct shca_batch *batch;
	u8 framing;
	bool urgent;
	bool rxe_flush;
	u32 sent;
	int lost;
};

/*
 * Returns whether @burst is an ACK, NAK or CNP. Those let other senders go on, so they never wait
 * behind data.
 */
static inline bool shca_burst_is_control(const struct shca_burst *burst)
{
	return shca_hdr_op(&burst->hdr) == SHCA_OP_ACK || shca_hdr_op(&burst->hdr) == SHCA_OP_CNP;
}

/* Records in the received @burst that a packet with @next follows at once. */
static inline void shca_burst_set_next(struct shca_burst *burst, const struct shca_hdr *next)
{
	burst->more = next->dest_qpn == burst->hdr.dest_qpn;
	burst->more_alike = burst->more && next->opcode == burst->hdr.opcode &&
			    next->psn == ((burst->hdr.psn + 1) & SHCA_PSN_MASK);
}

/* Fills in @hdr for packet @i of @burst. Returns the length of that packet's payload. */
u32 shca_burst_packet(const struct shca_burst *burst, u32 i, struct shca_hdr *hdr);

/* Returns the payload bytes of the packets that the link took. */
u32 shca_burst_bytes_sent(const struct shca_burst *burst);

/* If @burst is a batch, cuts it down to its first message. */
static inline void shca_burst_unbatch(struct shca_burst *burst)
{
	if (!burst->batch)
		return;

	burst->batch = NULL;
	burst->packets = 1;
	burst->length = burst->mtu;
}

/*
 * Appends a packet to @burst if it is the next of the same message, and has only the headers of a
 * Middle packet. Returns whether it did.
 */
bool shca_burst_join(struct shca_burst *burst, const struct shca_hdr *hdr, u32 payload_len);

/* Shortens @burst to at most its first @packets. */
void shca_burst_cut(struct shca_burst *burst, u32 packets);

/*
 * Removes the first @packets, but not all, from @burst. Returns false if the memory of their
 * payload is no longer accessible.
 */
bool shca_burst_skip(struct shca_burst *burst, u32 packets);

/* A payload that reads from a buffer, and gives zeroes past its end. */
struct shca_bytes {
	struct shca_payload payload;
	const void *bytes;
	u32 left;
};

struct shca_payload *shca_bytes_init(struct shca_bytes *payload, const void *bytes, u32 len);

/* A wrapper around a payload, which records how much is unread and whether a read failed. */
struct shca_watched_payload {
	struct shca_payload payload;
	struct shca_payload *inner;
	u32 left;
	bool failed;
};

/* Makes @burst read its payload through @watched. */
void shca_payload_watch(struct shca_watched_payload *watched, struct shca_burst *burst);

/* Skips the unread rest of the payload. Returns false if any read of it has failed. */
bool shca_payload_finish(struct shca_watched_payload *watched);

/*
 * A payload in an skb: segments of @seg_len bytes, with @gap bytes of headers between them. A gap
 * that passes the end of the skb goes on in skb->next.
 */
struct shca_skb_payload {
	struct shca_payload payload;
	struct sk_buff *skb;
	u32 offset;
	u32 left;			/* bytes left in the current segment */
	u32 seg_len;
	u32 gap;
};

void shca_skb_payload_init(struct shca_skb_payload *payload, struct sk_buff *skb, u32 offset,
			   u32 seg_len, u32 gap);

/* What an InfiniBand node records about a burst while the burst waits in it. */
struct shca_queue_info {
	/* In ns: when the burst was queued, or when it will reach the end of its cable. */
	u64 since;
	/* The burst's start tag, if its VL uses start-time fair queueing. */
	u64 vtime;
	/* The link credits that the burst takes up in the input buffer of port_num and vl. */
	u32 credits;
	u8 port_num;
	u8 vl;
};

/**
 * struct shca_held - a burst that is kept for later, with its own copy of or reference to the
 *	payload
 * @node: the place in the queue that holds the burst, under that queue's rules
 * @burst: the burst, which points to @origin and @data
 * @origin: where the burst came from
 * @data: the payload, with a reference to its skb
 * @cost: the memory that the held burst pins, in bytes
 * @qinfo: its queueing state in the InfiniBand node that holds the burst
 *
 * A held burst has no reference to any QP, port or device.
 */
struct shca_held {
	struct list_head node;
	struct shca_burst burst;
	struct shca_origin origin;
	struct shca_skb_payload data;
	u32 cost;
	struct shca_queue_info qinfo;
};

/*
 * Makes a struct shca_held of @burst, and consumes its payload. Returns NULL if allocation fails or
 * the payload cannot be read.
 */
struct shca_held *shca_burst_hold(struct shca_burst *burst);
void shca_held_free(struct shca_held *held);
void shca_held_free_all(struct list_head *list);

/* A payload can be read only once, so each use of a held burst reads it through a fresh view. */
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
