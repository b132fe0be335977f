// SPDX-License-Identifier: GPL-2.0
/*
 * The RoCE transmit path. A burst becomes RoCEv2 packets, laid end to end in UDP GSO skbs.
 * Segmentation counts the IPv4 ID up from the first packet's. So each packet's ID can be the low
 * bits of its PSN, and its ICRC can be computed beforehand.
 *
 * RoCEv1 has no segmentation offload, so each of its packets takes an skb.
 */
#include <linux/etherdevice.h>
#include <net/inet_ecn.h>
#include <net/udp.h>

#include "roce/frame.h"
#include "roce/roce.h"
#include "roce/route.h"
#include "udp/txbuf.h"
#include "udp/udp.h"
#include "wire/crc.h"
#include "wire/icrc.h"

#define MAX_LINEAR	256

/* The packets that go in one skb. */
struct datagram {
	u32 first;
	u32 packets;
	u32 segment_len;
	u32 len;
	bool checksum;
	bool marked;		/* as congested, to see whether a CNP comes back */
};

static u32 shca_roce_tx_packet_len(const struct shca_burst *burst, u32 i)
{
	struct shca_hdr hdr;
	u32 payload_len = shca_burst_packet(burst, i, &hdr);

	return shca_packet_len(hdr.opcode, payload_len);
}

/* Chooses the packets for the next skb. GSO segments have one size, but the last may be shorter. */
static void shca_roce_tx_plan(const struct shca_burst *burst, u32 max_packets,
			      struct datagram *dgram)
{
	u32 left = burst->packets - burst->sent;
	u32 len = shca_roce_tx_packet_len(burst, burst->sent);

	*dgram = (struct datagram){
		.first = burst->sent, .packets = 1, .segment_len = len, .len = len,
	};

	while (dgram->packets < min(left, max_packets) && len == dgram->segment_len) {
		/* Within a message, only the first and last packets can differ in length. */
		if (burst->batch || dgram->packets == 1 || dgram->packets == left - 1)
			len = shca_roce_tx_packet_len(burst, dgram->first + dgram->packets);
		if (len > dgram->segment_len || dgram->len + len > SHCA_MAX_DATAGRAM)
			break;
		dgram->packets++;
		dgram->len += len;
	}
}

static u32 shca_roce_tx_udp_hdr_len(const struct shca_av *av)
{
	return av->v1 ? 0 : sizeof(struct udphdr);
}

static struct sk_buff *shca_roce_tx_start_skb(const struct shca_roce_path *path,
					      const struct datagram *dgram, u32 psn)
{
	const struct net_device *ndev = path->dst ? path->dst->dev : path->source->ndev;
	const struct shca_udp udp = {
		path->sport, ROCE_V2_UDP_DPORT, dgram->len, dgram->segment_len, dgram->checksum
	};
	u32 udp_len = shca_roce_tx_udp_hdr_len(&path->av);
	u32 linear = dgram->len <= MAX_LINEAR ? dgram->len : 0;
	struct sk_buff *skb;

	skb = shca_ip_skb(ndev, &path->av, psn, udp_len + dgram->len, udp_len + linear);
	if (!skb || !udp_len)
		return skb;

	shca_udp_add_hdr(skb, &udp);
	if (unlikely(dgram->marked) && shca_av_is_ipv4(&path->av))
		ip_hdr(skb)->tos |= INET_ECN_CE;
	else if (unlikely(dgram->marked))
		ipv6_change_dsfield(ipv6_hdr(skb), U8_MAX, INET_ECN_CE);
	return skb;
}

/*
 * Copies the payload, and then takes the CRC of the copy. User space may be changing memory that a
 * peer READs, so a CRC of the source might not match the bytes sent.
 */
static __always_inline bool shca_roce_tx_copy_payload(void *packet, u32 hdr_len, u32 payload_len,
						      struct shca_burst *burst, u32 *crc)
{
	if (payload_len && !burst->payload->read(burst->payload, packet + hdr_len, payload_len))
		return false;

	*crc = shca_crc32(*crc, packet + hdr_len, payload_len + shca_pad_len(payload_len));
	return true;
}

static void shca_roce_tx_put_icrc(void *packet, u32 len, const struct shca_burst *burst, u32 crc)
{
	__le32 *icrc_at = packet + len - SHCA_ICRC_LEN;

	*icrc_at = shca_icrc_finish(crc);
	if (unlikely(burst->corrupt))
		((u8 *)icrc_at)[-1] ^= 1;
}

static int shca_roce_tx_add_packet(struct sk_buff *skb, struct shca_icrc *icrc,
				   struct shca_burst *burst, u32 i, bool linear)
{
	struct shca_hdr hdr;
	u32 payload_len = shca_burst_packet(burst, i, &hdr);
	u32 len = shca_packet_len(hdr.opcode, payload_len);
	u32 hdr_len = shca_opcodes[hdr.opcode].hdr_len, crc;
	void *packet = linear ? skb_put(skb, len) : shca_txbuf_append(skb, len, hdr_len);

	if (!packet)
		return -ENOBUFS;

	/*
	 * Zero the word before the ICRC, which holds any pad. The payload or headers then overwrite
	 * its other bytes.
	 */
	memset(packet + len - SHCA_ICRC_LEN - sizeof(u32), 0, sizeof(u32));
	shca_packet_build(packet, &hdr, payload_len);
	crc = shca_icrc_start(icrc, hdr.psn, len, packet, hdr_len);
	if (!shca_roce_tx_copy_payload(packet, hdr_len, payload_len, burst, &crc))
		return -EFAULT;

	if (unlikely(burst->rxe_flush))
		crc = shca_icrc_rxe_flush(crc, packet, hdr_len);
	shca_roce_tx_put_icrc(packet, len, burst, crc);
	return 0;
}

/* The fast path: a Middle packet that follows another differs from it only in its PSN. */
static int shca_roce_tx_add_middle(struct sk_buff *skb, const struct shca_icrc *icrc,
				   struct shca_burst *burst, u32 i)
{
	struct shca_bth *bth = shca_txbuf_append(skb, icrc->len, sizeof(*bth));
	u32 psn = (burst->hdr.psn + i) & SHCA_PSN_MASK;
	u32 crc = shca_icrc_start_alike(icrc, psn, psn);

	if (!bth)
		return -ENOBUFS;

	*bth = icrc->bth;
	bth->psn = cpu_to_be32(psn);
	if (!shca_roce_tx_copy_payload(bth, sizeof(*bth), burst->mtu, burst, &crc))
		return -EFAULT;

	shca_roce_tx_put_icrc(bth, icrc->len, burst, crc);
	return 0;
}

static int shca_roce_tx_add_packets(struct sk_buff *skb, const struct shca_av *av,
				    const struct datagram *dgram, struct shca_burst *burst)
{
	bool plain = !burst->batch && !(shca_hdr_flags(&burst->hdr) & SHCA_HAS_NUMBER);
	struct shca_icrc icrc;
	int err = 0;

	shca_icrc_init(&icrc, skb_network_header(skb), av->v1 ? NULL : udp_hdr(skb));
	for (u32 i = dgram->first; !err && i < dgram->first + dgram->packets; i++) {
		if (plain && i > max(dgram->first, 1U) && i < burst->packets - 1)
			err = shca_roce_tx_add_middle(skb, &icrc, burst, i);
		else
			err = shca_roce_tx_add_packet(skb, &icrc, burst, i,
						      dgram->len <= MAX_LINEAR);
	}
	return err;
}

/* Gives this host a copy of a RoCEv1 multicast frame, as the IP stack does for RoCEv2. */
static void shca_roce_tx_loop_frame_back(struct sk_buff *skb)
{
	skb = skb_clone(skb, GFP_ATOMIC);
	if (!skb)
		return;

	skb->protocol = eth_type_trans(skb, skb->dev);
	skb->pkt_type = PACKET_LOOPBACK;
	netif_rx(skb);
}

static int shca_roce_tx_send_frame(struct sk_buff *skb, const struct shca_roce_path *path)
{
	skb->dev = path->source->ndev;
	skb->protocol = htons(ETH_P_IBOE);
	if (dev_hard_header(skb, skb->dev, ETH_P_IBOE, path->av.dmac, NULL, skb->len) < 0) {
		kfree_skb(skb);
		return -EINVAL;
	}

	if (is_multicast_ether_addr(path->av.dmac))
		shca_roce_tx_loop_frame_back(skb);
	return dev_queue_xmit(skb);
}

static int shca_roce_tx_send_skb(struct sk_buff *skb, const struct shca_roce_path *path,
				 bool control)
{
	const struct shca_tx_sock *tx_sock = shca_path_tx_sock(path);
	u32 queued = shca_tx_sock_queued(tx_sock) + skb->truesize;
	struct sock *sk = tx_sock->sock->sk;

	skb->priority = shca_skb_priority(path->source->ndev, path->av.sl);
	shca_skb_pin_tx_queue(skb, path->sport);

	/*
	 * Control packets never wait for room, so they are not charged to the socket. Packets for
	 * an unresolved neighbour are charged only up to a quarter of the socket's limit, so that
	 * they cannot fill it and block other QPs.
	 */
	if (!control && (queued < shca_fair_queue_limit(&tx_sock->senders) / 4 ||
			 shca_route_resolved(path)))
		skb_set_owner_w(skb, sk);

	return path->av.v1 ? shca_roce_tx_send_frame(skb, path) : shca_udp_send(skb, sk, path->dst);
}

static void shca_roce_tx_capture(const struct sk_buff *skb, const struct shca_roce_path *path,
				 const struct datagram *dgram, u32 psn)
{
	const u8 *own_mac = path->source->ndev->dev_addr;
	struct shca_roce_frame frame = {
		.gid = path->source,
		.dmac = path->loopback ? own_mac : path->av.dmac,
		.smac = own_mac,
		.skb = skb,
		.ip_id = psn,
	};

	for (frame.offset = skb->len - dgram->len; frame.offset < skb->len; frame.ip_id++) {
		frame.len = min(dgram->segment_len, skb->len - frame.offset);
		shca_roce_frame_show(&frame);
		frame.offset += frame.len;
	}
}

static struct sk_buff *
shca_roce_tx_make_skb(struct shca_port *port, const struct shca_roce_path *path,
		      const struct datagram *dgram, struct shca_burst *burst)
{
	u32 psn = burst->hdr.psn + dgram->first;
	struct sk_buff *skb = shca_roce_tx_start_skb(path, dgram, psn);
	int err = skb ? shca_roce_tx_add_packets(skb, &path->av, dgram, burst) : -ENOBUFS;

	if (err) {
		consume_skb(skb);
		return ERR_PTR(err);
	}

	if (shca_capturing(port))
		shca_roce_tx_capture(skb, path, dgram, psn);
	return skb;
}

static int shca_roce_tx_send_datagram(struct shca_port *port, const struct shca_roce_path *path,
				      const struct datagram *dgram, struct shca_burst *burst)
{
	struct sk_buff *skb = shca_roce_tx_make_skb(port, path, dgram, burst);
	int err;

	if (IS_ERR(skb))
		return PTR_ERR(skb);

	err = shca_roce_tx_send_skb(skb, path, shca_burst_is_control(burst));
	if (net_xmit_eval(err)) {
		/*
		 * A full qdisc may take the packets later. A firewall or a dead interface will not.
		 */
		shca_drop(port, SHCA_TX_DROPPED, dgram->packets);
		if (err == NET_XMIT_DROP || err == -ENOBUFS || err == -ENOMEM)
			return shca_tx_sock_queued(shca_path_tx_sock(path)) ? -EBUSY : -ENOBUFS;
		burst->lost = err < 0 ? err : -EIO;
		return 0;
	}

	shca_count(port, SHCA_TX_BURSTS, 1);
	shca_count(port, SHCA_TX_PACKETS, dgram->packets);
	shca_count(port, SHCA_TX_BYTES, dgram->len);
	return 0;
}

static int shca_roce_tx_drop_rest(struct shca_port *port, struct shca_burst *burst,
				  enum shca_stat reason)
{
	/*
	 * "shca probe" finds the path MTU with oversized packets, which are not counted as drops.
	 */
	if (reason != SHCA_TX_TOO_BIG || burst->hdr.src_qpn != SHCA_PROBE_QPN)
		shca_drop(port, reason, burst->packets - burst->sent);
	burst->lost = reason == SHCA_TX_TOO_BIG ? -EMSGSIZE : -ENETUNREACH;
	burst->sent = burst->packets;
	return 0;
}

/* Loopback makes no packets, so this builds them just for a capture, and then loops @burst back. */
static noinline int shca_roce_tx_captured_loopback(struct shca_port *port,
						   const struct shca_roce_path *path,
						   struct shca_burst *burst)
{
	struct shca_watched_payload watched;
	struct shca_burst *copy;
	struct shca_held *held;
	struct shca_view view;
	struct datagram dgram;
	int err;

	view.burst = *burst;
	shca_payload_watch(&watched, &view.burst);
	held = shca_burst_hold(&view.burst);
	if (!held)
		return watched.failed ? -EFAULT : -ENOBUFS;

	for (copy = shca_held_view(held, &view); copy->sent < copy->packets; copy->sent++) {
		struct sk_buff *skb;

		shca_roce_tx_plan(copy, 1, &dgram);
		skb = shca_roce_tx_make_skb(port, path, &dgram, copy);
		if (IS_ERR(skb)) {
			shca_held_free(held);
			return PTR_ERR(skb);
		}
		consume_skb(skb);
	}

	err = shca_loopback_transmit(port, path, shca_held_view(held, &view));
	burst->sent = view.burst.sent;
	shca_held_free(held);
	return err;
}

/* Returns whether a CNP can slow down the QP that sends with @hdr, as it can a connected one. */
static bool shca_roce_tx_is_connected(const struct shca_av *av, const struct shca_hdr *hdr)
{
	return !av->v1 && shca_opcode_service(hdr->opcode) != IB_OPCODE_UD;
}

/*
 * Returns the address vector to send with: @av, or a changed copy in @flow. The packets of a
 * connected QP are ECN-capable if the port uses ECN, unless the peer sends no CNPs. Unless the user
 * gave a flow label, the QP also gets its own, for switches to hash.
 */
static const struct shca_av *shca_roce_tx_flow_av(const struct shca_port *port,
						  const struct shca_roce_path *path,
						  const struct shca_av *av,
						  const struct shca_hdr *hdr, struct shca_av *flow)
{
	if (!shca_roce_tx_is_connected(av, hdr))
		return av;

	*flow = *av;
	if (READ_ONCE(port->ecn) && !shca_roce_peer_has(path->peer, SHCA_TRAIT_SENDS_NO_CNPS))
		flow->ecn = INET_ECN_ECT_0;
	flow->flow_label = av->flow_label ?: rdma_calc_flow_label(hdr->src_qpn, hdr->dest_qpn);
	return flow;
}

/*
 * Learns about the peer while data goes to it. A single datagram is not worth a trial, and nor are
 * MADs and probes. Returns whether to mark the next packet as congested.
 */
static bool shca_roce_tx_review_peer(struct shca_roce_port *roce, struct shca_roce_path *path,
				     const struct shca_burst *burst)
{
	bool connected = shca_roce_tx_is_connected(&path->av, &burst->hdr);

	if (unlikely(!path->peer)) {
		if (connected || (path->used && burst->hdr.src_qpn != SHCA_GSI_QPN))
			shca_route_peer(roce, path);
		path->used = true;
	}
	return shca_roce_peer_is_due(path->peer) &&
	       shca_roce_peer_review(roce, path->peer, &path->av, burst->hdr.pkey,
				     connected && READ_ONCE(roce->port.ecn));
}

/*
 * GSO needs UDP checksums, and GRO lets a packet without one overtake the others. So either all of
 * a QP's packets have a checksum or none does.
 */
static int shca_roce_tx_send_packets(struct shca_port *port, const struct shca_roce_path *path,
				     struct shca_burst *burst, enum shca_framing framing, bool mark)
{
	u32 max_len = path->dst ? dst_mtu(path->dst) : READ_ONCE(path->source->ndev->mtu);

	max_len -= min(max_len, shca_ip_hdr_len(&path->av) + shca_roce_tx_udp_hdr_len(&path->av));
	for (; burst->sent < burst->packets; mark = false) {
		u32 segments = framing == SHCA_FRAMING_GSO && !mark ? SHCA_MAX_SEGMENTS : 1;
		struct datagram dgram;
		int err;

		shca_roce_tx_plan(burst, segments, &dgram);
		if (dgram.segment_len > max_len)
			return shca_roce_tx_drop_rest(port, burst, SHCA_TX_TOO_BIG);

		dgram.checksum = framing != SHCA_FRAMING_PLAIN;
		dgram.marked = mark;
		err = shca_roce_tx_send_datagram(port, path, &dgram, burst);
		if (err)
			return err;
		burst->sent += dgram.packets;
	}
	return 0;
}

int shca_roce_transmit(struct shca_port *port, struct shca_path *link_path,
		       const struct shca_av *av, struct shca_burst *burst)
{
	struct shca_roce_path *path = to_roce_path(link_path);
	u16 sport = rdma_get_udp_sport(av->flow_label, burst->hdr.src_qpn, burst->hdr.dest_qpn);
	bool offload = shca_udp_bursts(port) && !av->v1, mark = false;
	enum shca_framing framing;
	struct shca_av flow;

	burst->sent = 0;
	av = shca_roce_tx_flow_av(port, path, av, &burst->hdr, &flow);
	if (!shca_route(to_roce(port), path, av, sport))
		return shca_roce_tx_drop_rest(port, burst, SHCA_TX_NO_ROUTE);

	WRITE_ONCE(path->sender.takes_batches, offload && !path->loopback);
	path->sender.to_shca = path->loopback || shca_roce_peer_has(path->peer, SHCA_TRAIT_IS_SHCA);
	if (path->loopback) {
		shca_burst_unbatch(burst);
		return shca_capturing(port) ? shca_roce_tx_captured_loopback(port, path, burst) :
					      shca_loopback_transmit(port, path, burst);
	}

	if (!shca_burst_is_control(burst)) {
		if (!shca_tx_sock_admit(shca_path_tx_sock(path), &path->sender, burst))
			return -EAGAIN;
		mark = shca_roce_tx_review_peer(to_roce(port), path, burst);
	}

	framing = offload ? shca_roce_peer_framing(path->peer) : SHCA_FRAMING_PLAIN;
	return shca_roce_tx_send_packets(port, path, burst, burst->framing ?: framing, mark);
}
