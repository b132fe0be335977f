// SPDX-License-Identifier: GPL-2.0
/*
 * The transmit path of a remote cable. Each packet of a burst becomes one or more fragments that
 * fit the path MTU. All fragments are padded to one size, so that they fit in one GSO skb.
 * The interface gets that skb whole only while the peer reports that our trials arrive.
 */
#include "ib/node.h"
#include "ib/port/packets.h"
#include "ib/tunnel/remote.h"
#include "udp/txbuf.h"
#include "udp/udp.h"

#define HDR_LEN		sizeof(struct shca_cable_frag)
#define MIN_FRAG	256

/* Some drivers leave shorter segments to the kernel, so those would not try the NIC. */
#define TRIAL_LEN	256

struct tx_path {
	struct shca_remote *remote;
	struct shca_av av;
	struct dst_entry *dst;
	u32 frag_len;		/* the bytes of a packet in each datagram */
	bool gso;		/* the interface may be given GSO skbs */
};

static bool shca_remote_tx_route(struct tx_path *path, struct shca_remote *remote)
{
	*path = (struct tx_path){
		.remote = remote, .av.sgid = remote->far.from, .av.dgid = remote->far.address,
		.gso = READ_ONCE(remote->gso_works) && shca_udp_bursts(&remote->port->end->port),
	};
	path->dst = shca_udp_route(remote->sock->sk, &path->av, remote->oif, SHCA_CABLE_UDP_PORT,
				   SHCA_CABLE_UDP_PORT);
	return path->dst;
}

/* Returns an skb with IP and UDP headers, and with tailroom for @linear more bytes. */
static struct sk_buff *shca_remote_tx_start_skb(const struct tx_path *path, u32 len,
						u32 segment_len, u32 linear)
{
	const struct shca_udp udp = {
		SHCA_CABLE_UDP_PORT, SHCA_CABLE_UDP_PORT, len, segment_len, true
	};
	struct sk_buff *skb = shca_ip_skb(path->dst->dev, &path->av, 0, sizeof(struct udphdr) + len,
					  sizeof(struct udphdr) + linear);

	if (!skb)
		return NULL;

	shca_udp_add_hdr(skb, &udp);
	shca_skb_pin_tx_queue(skb, ipv6_addr_hash(shca_gid_in6(&path->av.dgid)));
	return skb;
}

void shca_remote_send_control(struct shca_remote *remote, const void *datagram, u32 len)
{
	struct sk_buff *skb;
	struct tx_path path;

	if (!shca_remote_tx_route(&path, remote))
		return;

	skb = shca_remote_tx_start_skb(&path, len, len, len);
	if (skb) {
		skb_put_data(skb, datagram, len);
		shca_udp_send(skb, remote->sock->sk, path.dst);
	}
	dst_release(path.dst);
}

/* The trial is the second segment, since broken segmentation often spares the first. */
void shca_remote_send_trial(struct shca_remote *remote)
{
	const struct shca_cable_hdr segments[] = {
		shca_remote_hdr(remote, 0), shca_remote_hdr(remote, SHCA_CABLE_TRIAL),
	};
	const u32 len = ARRAY_SIZE(segments) * TRIAL_LEN;
	struct sk_buff *skb;
	struct tx_path path;

	if (!segments->epoch || !shca_udp_bursts(&remote->port->end->port) ||
	    !shca_remote_tx_route(&path, remote))
		return;

	skb = shca_remote_tx_start_skb(&path, len, TRIAL_LEN, len);
	if (skb) {
		for (int i = 0; i < ARRAY_SIZE(segments); i++)
			memcpy(skb_put_zero(skb, TRIAL_LEN), &segments[i], sizeof(*segments));
		shca_udp_send(skb, remote->sock->sk, path.dst);
	}
	dst_release(path.dst);
}

/*
 * Chooses a fragment size that cuts the longest packet evenly. Only the first or last packet can be
 * the longest.
 */
static bool shca_remote_tx_choose_frag_len(struct tx_path *path, const struct shca_burst *burst)
{
	int room = dst_mtu(path->dst) - shca_ip_hdr_len(&path->av) - sizeof(struct udphdr) -
		   HDR_LEN;
	struct shca_native packet;
	u32 longest;

	if (room < MIN_FRAG)
		return false;

	longest = shca_burst_native(burst, 0, &packet);
	longest = max(longest, shca_burst_native(burst, burst->packets - 1, &packet));
	path->frag_len = DIV_ROUND_UP(longest, DIV_ROUND_UP(longest, room));
	return true;
}

/*
 * Returns the bytes of all datagrams for a packet of @len. The @last packet of an skb needs no
 * padding.
 */
static u32 shca_remote_tx_datagram_bytes(const struct tx_path *path, u32 len, bool last)
{
	u32 frags = DIV_ROUND_UP(len, path->frag_len);

	return frags * HDR_LEN + (last ? len : frags * path->frag_len);
}

/*
 * The packet is first written contiguously, for its CRCs, and then moved apart for the fragment
 * headers.
 */
static int shca_remote_tx_add_packet(struct sk_buff *skb, const struct tx_path *path,
				     struct shca_burst *burst, u32 i, bool last)
{
	struct shca_remote *remote = path->remote;
	struct shca_native packet;
	u32 len = shca_burst_native(burst, i, &packet);
	u32 total = shca_remote_tx_datagram_bytes(path, len, last);
	struct shca_cable_frag hdr = {
		.hdr = shca_remote_hdr(remote, SHCA_CABLE_FRAG),
		.serial = cpu_to_be16(atomic_inc_return(&remote->serial)),
		.len = cpu_to_be16(len),
		.hops = burst->hops,
	};
	void *at = shca_txbuf_append(skb, total, HDR_LEN + shca_native_hdr_len(&packet));
	u32 used = shca_remote_tx_datagram_bytes(path, len, true);

	if (!at)
		return -ENOBUFS;
	if (!shca_burst_write(burst, &packet, at + HDR_LEN))
		return -EFAULT;

	for (int frag = DIV_ROUND_UP(len, path->frag_len) - 1; frag >= 0; frag--) {
		u32 offset = frag * path->frag_len;
		void *datagram = at + offset + frag * HDR_LEN;

		if (frag)
			memmove(datagram + HDR_LEN, at + HDR_LEN + offset,
				min(path->frag_len, len - offset));
		hdr.offset = cpu_to_be16(offset);
		memcpy(datagram, &hdr, HDR_LEN);
	}
	memset(at + used, 0, total - used);
	return 0;
}

/*
 * Returns how many packets go in the next skb, and sets @len to the length of their datagrams. An
 * skb that we segment can fail halfway, so it has only one packet.
 */
static u32 shca_remote_tx_plan(const struct tx_path *path, const struct shca_burst *burst, u32 *len)
{
	u32 room = min_t(u32, SHCA_MAX_DATAGRAM, SHCA_MAX_SEGMENTS * (HDR_LEN + path->frag_len));
	u32 packets = 0, padded = 0;

	while (burst->sent + packets < burst->packets && (path->gso || !packets)) {
		struct shca_native packet;
		u32 packet_len = shca_burst_native(burst, burst->sent + packets, &packet);

		if (padded + shca_remote_tx_datagram_bytes(path, packet_len, true) > room)
			break;
		*len = padded + shca_remote_tx_datagram_bytes(path, packet_len, true);
		padded += shca_remote_tx_datagram_bytes(path, packet_len, false);
		packets++;
	}
	return packets;
}

static int shca_remote_tx_send_skb(const struct tx_path *path, struct shca_burst *burst)
{
	struct sock *sk = path->remote->sock->sk;
	u32 len = 0, packets = shca_remote_tx_plan(path, burst, &len);
	struct sk_buff *skb = shca_remote_tx_start_skb(path, len, HDR_LEN + path->frag_len, 0);
	int err = skb ? 0 : -ENOBUFS;

	for (u32 i = 0; !err && i < packets; i++)
		err = shca_remote_tx_add_packet(skb, path, burst, burst->sent + i,
						i == packets - 1);
	if (err) {
		consume_skb(skb);
		return err;
	}

	skb_set_owner_w(skb, sk);
	if (path->gso)
		err = shca_udp_send(skb, sk, path->dst);
	else
		err = shca_udp_send_segments(skb, sk, path->dst);
	if (err == NET_XMIT_DROP || err == -ENOBUFS || err == -ENOMEM)
		return -ENOBUFS;
	if (net_xmit_eval(err))
		shca_phys_port_count(path->remote->port, SHCA_XMIT_DISCARDS, packets);
	burst->sent += packets;
	return 0;
}

/* Data VLs may use only half of the send buffer, so that no user's traffic can crowd out SMPs. */
bool shca_remote_has_room(struct shca_remote *remote, u8 vl)
{
	const struct sock *sk = remote->sock->sk;
	int share = sk->sk_sndbuf / (vl == SHCA_VL15 ? 1 : 2);

	if (sk_wmem_alloc_get(sk) <= share)
		return true;

	/*
	 * Check again after setting the flag, since the socket may have drained before it was set.
	 */
	atomic_xchg(&remote->refused, 1);
	return sk_wmem_alloc_get(sk) <= share;
}

int shca_remote_send(struct shca_remote *remote, struct shca_burst *burst)
{
	struct tx_path path = {};
	int err = 0;

	burst->sent = 0;
	if (shca_remote_tx_route(&path, remote) && shca_remote_tx_choose_frag_len(&path, burst))
		while (!err && burst->sent < burst->packets)
			err = shca_remote_tx_send_skb(&path, burst);
	dst_release(path.dst);

	atomic_add(shca_burst_bytes_sent(burst) + burst->sent * SHCA_CREDITS_PER_PACKET,
		   &remote->vls[burst->vl].sent);
	if (burst->sent < burst->packets)
		shca_phys_port_count(remote->port, SHCA_XMIT_DISCARDS,
				     burst->packets - burst->sent);
	return err;
}
