// SPDX-License-Identifier: GPL-2.0
/*
 * A burst becomes packets, and each of those one or more datagrams that the path can carry.
 * They all have one size, with a little padding, so that they fit in one GSO skb.
 */
#include "ib/node.h"
#include "ib/port/packets.h"
#include "ib/tunnel/remote.h"
#include "udp/txbuf.h"
#include "udp/udp.h"

#define HDR_LEN		sizeof(struct shca_cable_piece)
#define MIN_PIECE	256

struct way {
	struct shca_remote *remote;
	struct shca_av av;
	struct dst_entry *dst;
	u32 piece;		/* the bytes of a packet in each datagram */
};

static bool find_way(struct way *way, struct shca_remote *remote)
{
	*way = (struct way){
		.remote = remote, .av.sgid = remote->far.from, .av.dgid = remote->far.address,
	};
	way->dst = shca_udp_route(remote->sock->sk, &way->av, remote->oif, SHCA_CABLE_UDP_PORT,
				  SHCA_CABLE_UDP_PORT);
	return way->dst;
}

/* With its headers, and room for @linear bytes more. */
static struct sk_buff *start_skb(const struct way *way, u32 len, u32 segment_len, u32 linear)
{
	const struct shca_udp udp = {
		SHCA_CABLE_UDP_PORT, SHCA_CABLE_UDP_PORT, len, segment_len, true
	};
	struct sk_buff *skb = shca_ip_skb(way->dst->dev, &way->av, 0, sizeof(struct udphdr) + len,
					  sizeof(struct udphdr) + linear);

	if (skb)
		shca_udp_add_hdr(skb, &udp);
	return skb;
}

void shca_remote_say(struct shca_remote *remote, const void *datagram, u32 len)
{
	struct sk_buff *skb;
	struct way way;

	if (!find_way(&way, remote))
		return;

	skb = start_skb(&way, len, len, len);
	if (skb) {
		skb_put_data(skb, datagram, len);
		shca_udp_send(skb, remote->sock->sk, way.dst);
	}
	dst_release(way.dst);
}

/* Cuts the longest packet evenly. Only the first or the last can be that. */
static bool choose_piece(struct way *way, const struct shca_burst *burst)
{
	int room = dst_mtu(way->dst) - shca_ip_hdr_len(&way->av) - sizeof(struct udphdr) - HDR_LEN;
	struct shca_native packet;
	u32 longest;

	if (room < MIN_PIECE)
		return false;

	longest = shca_burst_native(burst, 0, &packet);
	longest = max(longest, shca_burst_native(burst, burst->packets - 1, &packet));
	way->piece = DIV_ROUND_UP(longest, DIV_ROUND_UP(longest, room));
	return true;
}

/* Of the datagrams of a packet of @len. The last of an skb needs no padding. */
static u32 datagram_bytes(const struct way *way, u32 len, bool last)
{
	u32 pieces = DIV_ROUND_UP(len, way->piece);

	return pieces * HDR_LEN + (last ? len : pieces * way->piece);
}

/* The packet is written in one stretch, for its CRCs, and then moved apart for the headers. */
static int add_packet(struct sk_buff *skb, const struct way *way, struct shca_burst *burst, u32 i,
		      bool last)
{
	struct shca_remote *remote = way->remote;
	struct shca_native packet;
	u32 len = shca_burst_native(burst, i, &packet), total = datagram_bytes(way, len, last);
	struct shca_cable_piece hdr = {
		.hdr = shca_remote_hdr(remote, SHCA_CABLE_PIECE),
		.serial = cpu_to_be16(atomic_inc_return(&remote->serial)),
		.len = cpu_to_be16(len),
		.hops = burst->hops,
	};
	void *at = shca_txbuf_append(skb, total, HDR_LEN + shca_native_hdr_len(&packet));
	u32 used = datagram_bytes(way, len, true);

	if (!at)
		return -ENOBUFS;
	if (!shca_burst_write(burst, &packet, at + HDR_LEN))
		return -EFAULT;

	for (int piece = DIV_ROUND_UP(len, way->piece) - 1; piece >= 0; piece--) {
		u32 offset = piece * way->piece;
		void *datagram = at + offset + piece * HDR_LEN;

		if (piece)
			memmove(datagram + HDR_LEN, at + HDR_LEN + offset,
				min(way->piece, len - offset));
		hdr.offset = cpu_to_be16(offset);
		memcpy(datagram, &hdr, HDR_LEN);
	}
	memset(at + used, 0, total - used);
	return 0;
}

/* How many packets go in the next skb, and the length that they make. */
static u32 plan(const struct way *way, const struct shca_burst *burst, u32 *len)
{
	u32 room = min_t(u32, SHCA_MAX_DATAGRAM, SHCA_MAX_SEGMENTS * (HDR_LEN + way->piece));
	u32 packets = 0, padded = 0;

	while (burst->sent + packets < burst->packets) {
		struct shca_native packet;
		u32 packet_len = shca_burst_native(burst, burst->sent + packets, &packet);

		if (padded + datagram_bytes(way, packet_len, true) > room)
			break;
		*len = padded + datagram_bytes(way, packet_len, true);
		padded += datagram_bytes(way, packet_len, false);
		packets++;
	}
	return packets;
}

static int send_some(const struct way *way, struct shca_burst *burst)
{
	struct sock *sk = way->remote->sock->sk;
	u32 len = 0, packets = plan(way, burst, &len);
	struct sk_buff *skb = start_skb(way, len, HDR_LEN + way->piece, 0);
	int err = skb ? 0 : -ENOBUFS;

	for (u32 i = 0; !err && i < packets; i++)
		err = add_packet(skb, way, burst, burst->sent + i, i == packets - 1);
	if (err) {
		consume_skb(skb);
		return err;
	}

	skb_set_owner_w(skb, sk);
	err = shca_udp_send(skb, sk, way->dst);
	if (err == NET_XMIT_DROP || err == -ENOBUFS || err == -ENOMEM)
		return -ENOBUFS;
	if (net_xmit_eval(err))
		shca_ibport_count(way->remote->port, SHCA_XMIT_DISCARDS, packets);
	burst->sent += packets;
	return 0;
}

/* No user's traffic can crowd out SMPs. */
bool shca_remote_has_room(struct shca_remote *remote, u8 lane)
{
	const struct sock *sk = remote->sock->sk;
	int share = sk->sk_sndbuf / (lane == SHCA_MANAGEMENT_VL ? 1 : 2);

	if (sk_wmem_alloc_get(sk) <= share)
		return true;

	/* It may have drained before it could see this. */
	atomic_xchg(&remote->refused, 1);
	return sk_wmem_alloc_get(sk) <= share;
}

int shca_remote_send(struct shca_remote *remote, struct shca_burst *burst)
{
	struct way way = {};
	int err = 0;

	burst->sent = 0;
	if (find_way(&way, remote) && choose_piece(&way, burst))
		while (!err && burst->sent < burst->packets)
			err = send_some(&way, burst);
	dst_release(way.dst);

	atomic_add(shca_burst_bytes_sent(burst) + burst->sent * SHCA_CREDITS_PER_PACKET,
		   &remote->lanes[burst->lane].sent);
	if (burst->sent < burst->packets)
		shca_ibport_count(remote->port, SHCA_XMIT_DISCARDS, burst->packets - burst->sent);
	return err;
}
