// SPDX-License-Identifier: GPL-2.0
/*
 * The RoCE receive path, which turns skbs into bursts. GRO may have merged the packets of any QPs
 * that share a UDP source port, so each segment is parsed and verified by itself. Where GRO has not
 * merged the packets of a message, they come as a list of skbs, and still make one burst.
 */
#include <net/inet_ecn.h>

#include "link/datapath.h"
#include "roce/frame.h"
#include "roce/origin.h"
#include "roce/roce.h"
#include "roce/trial.h"
#include "udp/udp.h"
#include "wire/crc.h"
#include "wire/icrc.h"

/*
 * The ICRC covers the IPv4 ID, but GRO keeps only that of the first packet, and a router that
 * merges packets and segments them again may number them anew. These are the ways in which
 * senders choose their IDs, and each is tried. shca uses the PSN, which no path changes.
 */
enum id_rule { ID_COUNTS, ID_IS_PSN, ID_FIXED, ID_RULES };

/* The skb that is being received, and what it has in common with those before it in the list. */
struct datagram {
	struct shca_ingress in;
	bool behind;			/* packets arrive faster than they are received */
	const struct shca_gid *gid;
	struct shca_port *port;
	struct sk_buff *skb;
	struct skb_seq_state seq;
	struct shca_icrc icrc;
	enum id_rule id_rule;		/* the rule that last gave a good ICRC */

	/* The packets that have been verified, and are not yet delivered. */
	struct shca_origin origin;
	struct shca_burst burst;
	struct shca_skb_payload payload;
};

struct packet {
	u32 index;
	u32 offset;
	u32 len;
	u32 payload_len;
	const void *bytes;		/* a copy of the packet's headers */
	struct shca_hdr hdr;
};

static void shca_roce_rx_rewind(struct datagram *dgram)
{
	skb_abort_seq_read(&dgram->seq);
	skb_prepare_seq_read(dgram->skb, 0, dgram->skb->len, &dgram->seq);
}

static bool shca_roce_rx_icrc_ok(struct datagram *dgram, const struct packet *packet, u16 ip_id)
{
	u32 hdr_len = shca_opcodes[packet->hdr.opcode].hdr_len;
	u32 at = packet->offset + hdr_len, end = packet->offset + packet->len - SHCA_ICRC_LEN;
	u32 crc = shca_icrc_start(&dgram->icrc, ip_id, packet->len, packet->bytes, hdr_len);
	__le32 icrc;

	while (at < end) {
		const u8 *data;
		u32 n = skb_seq_read(at, &data, &dgram->seq);

		if (!n)
			return false;
		if (n >= end - at + SHCA_ICRC_LEN) {
			memcpy(&icrc, data + end - at, sizeof(icrc));
			return icrc == shca_icrc_finish(shca_crc32(crc, data, end - at));
		}
		n = min(n, end - at);
		crc = shca_crc32(crc, data, n);
		at += n;
	}

	if (skb_copy_bits(dgram->skb, end, &icrc, sizeof(icrc)))
		return false;
	return icrc == shca_icrc_finish(crc) ||
	       (shca_hdr_op(&packet->hdr) == SHCA_OP_FLUSH &&
		icrc == shca_icrc_finish(shca_icrc_rxe_flush(crc, packet->bytes, hdr_len)));
}

static u16 shca_roce_rx_guess_id(const struct datagram *dgram, const struct packet *packet,
				 enum id_rule rule)
{
	u16 first = ntohs(ip_hdr(dgram->skb)->id);

	if (rule == ID_IS_PSN)
		return packet->hdr.psn;
	return rule == ID_COUNTS ? first + packet->index : first;
}

static bool shca_roce_rx_verify(struct datagram *dgram, const struct packet *packet)
{
	if (dgram->origin.network_type != RDMA_NETWORK_IPV4)
		return shca_roce_rx_icrc_ok(dgram, packet, 0);

	for (int tries = 0; tries < ID_RULES; tries++) {
		if (shca_roce_rx_icrc_ok(dgram, packet,
					 shca_roce_rx_guess_id(dgram, packet, dgram->id_rule)))
			return true;
		dgram->id_rule = (dgram->id_rule + 1) % ID_RULES;
		shca_roce_rx_rewind(dgram);
	}
	return false;
}

static void shca_roce_rx_deliver(struct datagram *dgram)
{
	struct shca_burst *burst = &dgram->burst;
	u32 packets = burst->packets;

	if (packets && unlikely(shca_is_trial(&burst->hdr)) &&
	    shca_trial_receive(dgram->port, burst))
		packets = 0;
	if (packets && !shca_port_receive(dgram->port, burst))
		shca_drop(dgram->port, SHCA_DROP_BACKLOG_FULL, packets);
	burst->packets = 0;
}

static void shca_roce_rx_count(const struct datagram *dgram, u32 packets, u32 len)
{
	shca_count(dgram->port, SHCA_RX_PACKETS, packets);
	shca_count(dgram->port, SHCA_RX_BYTES, packets * len);
	if (dgram->origin.congested)
		shca_count(dgram->port, SHCA_ECN_MARKED, packets);
}

/* Returns zeroes if @skb has no Ethernet header, as from tun or WireGuard. */
static const struct ethhdr *shca_roce_rx_eth_hdr(const struct sk_buff *skb)
{
	static const struct ethhdr none;

	return skb_mac_header_was_set(skb) && skb_mac_header_len(skb) >= ETH_HLEN ? eth_hdr(skb) :
										    &none;
}

static void shca_roce_rx_accept(struct datagram *dgram, const struct packet *packet)
{
	shca_roce_rx_count(dgram, 1, packet->len);
	if (dgram->burst.packets &&
	    shca_burst_join(&dgram->burst, &packet->hdr, packet->payload_len))
		return;
	shca_burst_set_next(&dgram->burst, &packet->hdr);
	shca_roce_rx_deliver(dgram);

	dgram->burst = (struct shca_burst){
		.hdr = packet->hdr,
		.packets = 1,
		.length = packet->payload_len,
		.mtu = packet->payload_len,
		.payload = &dgram->payload.payload,
		.origin = &dgram->origin,
	};
	shca_skb_payload_init(&dgram->payload, dgram->skb,
			      packet->offset + shca_opcodes[packet->hdr.opcode].hdr_len,
			      packet->payload_len,
			      SHCA_ICRC_LEN + shca_middle_hdr_len(packet->hdr.opcode));
	if (shca_hdr_flags(&packet->hdr) & SHCA_HAS_DETH) {
		shca_origin_set_grh(&dgram->origin, skb_network_header(dgram->skb), packet->len);
		memcpy(dgram->origin.smac, shca_roce_rx_eth_hdr(dgram->skb)->h_source, ETH_ALEN);
	}
}

static void shca_roce_rx_reject(struct datagram *dgram, enum shca_stat reason)
{
	/* The packets of a burst must be adjacent in the skb, so a bad packet ends the burst. */
	shca_roce_rx_deliver(dgram);
	shca_drop_from(dgram->port, reason, 1, &dgram->origin, 0);
}

static void shca_roce_rx_capture(const struct datagram *dgram, const struct packet *packet)
{
	const struct sk_buff *skb = dgram->skb;
	const struct ethhdr *eth = shca_roce_rx_eth_hdr(skb);
	struct shca_roce_frame frame = {
		.gid = dgram->gid,
		.dmac = eth->h_dest,
		.smac = eth->h_source,
		.skb = skb,
		.offset = packet->offset,
		.len = packet->len,
		.ip_id = shca_roce_rx_guess_id(dgram, packet, dgram->id_rule),
	};

	shca_roce_frame_show(&frame);
}

static void shca_roce_rx_packet(struct datagram *dgram, struct packet *packet)
{
	static const enum shca_stat reasons[] = {
		[SHCA_PARSE_SHORT] = SHCA_DROP_SHORT,
		[SHCA_PARSE_BAD_LENGTH] = SHCA_DROP_BAD_LENGTH,
		[SHCA_PARSE_BAD_VERSION] = SHCA_DROP_BAD_VERSION,
		[SHCA_PARSE_BAD_OPCODE] = SHCA_DROP_BAD_OPCODE,
	};
	u32 len = min_t(u32, packet->len, SHCA_MAX_HDR_LEN);
	enum shca_parse_result result = SHCA_PARSE_SHORT;
	u8 bytes[SHCA_MAX_HDR_LEN];
	bool intact;

	/* Parse a copy of the headers, since someone else may be able to write the skb's pages. */
	packet->bytes = bytes;
	if (!skb_copy_bits(dgram->skb, packet->offset, bytes, len))
		result = shca_packet_parse(bytes, packet->len, &packet->hdr, &packet->payload_len);

	intact = result == SHCA_PARSE_OK && shca_roce_rx_verify(dgram, packet);
	if (shca_capturing(dgram->port))
		shca_roce_rx_capture(dgram, packet);

	if (result != SHCA_PARSE_OK)
		shca_roce_rx_reject(dgram, reasons[result]);
	else if (!intact && shca_is_trial(&packet->hdr))
		shca_roce_rx_deliver(dgram);	/* a trial that fails is no fault */
	else if (!intact)
		shca_roce_rx_reject(dgram, SHCA_DROP_BAD_ICRC);
	else
		shca_roce_rx_accept(dgram, packet);
}

/*
 * Fills in @origin from the IP header or GRH. Returns false for a header that RoCE forbids, such as
 * one with IP options or extension headers, or an IPv4 header without Don't Fragment.
 */
static bool shca_roce_rx_read_ip_hdr(const struct sk_buff *skb, bool v1, struct shca_origin *origin)
{
	struct in6_addr *saddr = (struct in6_addr *)&origin->sgid;
	struct in6_addr *daddr = (struct in6_addr *)&origin->dgid;
	const struct ipv6hdr *ip6 = ipv6_hdr(skb);
	const struct iphdr *ip = ip_hdr(skb);

	if (!v1 && ip->version == 4) {
		origin->network_type = RDMA_NETWORK_IPV4;
		origin->congested = INET_ECN_is_ce(ip->tos);
		ipv6_addr_set_v4mapped(ip->saddr, saddr);
		ipv6_addr_set_v4mapped(ip->daddr, daddr);
		return ip->ihl == sizeof(*ip) / 4 && ip->frag_off == htons(IP_DF);
	}

	origin->network_type = v1 ? RDMA_NETWORK_ROCE_V1 : RDMA_NETWORK_IPV6;
	*saddr = ip6->saddr;
	*daddr = ip6->daddr;
	if (v1)
		return ip6->version == 6 && ip6->nexthdr == SHCA_GRH_NEXT_BTH &&
		       ntohs(ip6->payload_len) <= skb->len;

	origin->congested = INET_ECN_is_ce(ipv6_get_dsfield(ip6));
	return ip6->nexthdr == IPPROTO_UDP && !ipv6_addr_v4mapped(saddr) &&
	       !ipv6_addr_v4mapped(daddr);
}

/*
 * Returns whether the packet at @data has a good ICRC, and the same BTH as the packet before it
 * except for the next PSN.
 */
static bool shca_roce_rx_is_next_middle(const struct datagram *dgram, const struct packet *packet,
					const u8 *data)
{
	u32 crc = shca_icrc_start_alike(&dgram->icrc,
					shca_roce_rx_guess_id(dgram, packet, dgram->id_rule),
					packet->hdr.psn);
	struct shca_bth bth = dgram->icrc.bth;
	__le32 icrc;

	bth.psn = cpu_to_be32(packet->hdr.psn);
	if (memcmp(data, &bth, sizeof(bth)))
		return false;

	memcpy(&icrc, data + sizeof(bth) + packet->payload_len, sizeof(icrc));
	return icrc == shca_icrc_finish(shca_crc32(crc, data + sizeof(bth), packet->payload_len));
}

/*
 * The fast path: after one Middle packet, most packets are the next Middle packets of the same
 * message. Those are verified and added to the burst without being parsed. Returns whether there
 * were any.
 */
static bool shca_roce_rx_middle_packets(struct datagram *dgram, struct packet *packet,
					u32 segment_len)
{
	const u8 *data = NULL;
	u32 packets = 0, left = 0;

	if (!dgram->burst.packets || packet->len != segment_len ||
	    (shca_hdr_flags(&packet->hdr) & (SHCA_ONLY | SHCA_HAS_NUMBER)) ||
	    !packet->payload_len || packet->payload_len != dgram->burst.mtu ||
	    shca_capturing(dgram->port))
		return false;

	for (; packet->offset < dgram->skb->len; packets++) {
		packet->hdr.psn = (dgram->burst.hdr.psn + dgram->burst.packets + packets) &
				  SHCA_PSN_MASK;
		left = left ?: skb_seq_read(packet->offset, &data, &dgram->seq);
		if (left < packet->len || !shca_roce_rx_is_next_middle(dgram, packet, data))
			break;
		data += packet->len;
		left -= packet->len;
		packet->offset += packet->len;
		packet->index++;
	}

	shca_roce_rx_count(dgram, packets, packet->len);
	dgram->burst.packets += packets;
	dgram->burst.length += packets * packet->payload_len;
	return packets;
}

/* Verifies the packets of dgram->skb. @packet still describes the last one, for the fast path. */
static void shca_roce_rx_segments(struct datagram *dgram, struct packet *packet)
{
	struct sk_buff *skb = dgram->skb;
	/* A RoCEv1 frame may still have Ethernet padding, so take the length from the GRH. */
	u32 len = dgram->in.v1 ? ntohs(ipv6_hdr(skb)->payload_len) : skb->len;
	u32 segment_len = shca_udp_segment_len(skb, len);

	packet->offset = 0;
	packet->index = 0;
	skb_prepare_seq_read(skb, 0, skb->len, &dgram->seq);
	do {
		if (shca_roce_rx_middle_packets(dgram, packet, segment_len))
			continue;

		packet->len = min(segment_len, len - packet->offset);
		shca_roce_rx_packet(dgram, packet);
		packet->offset += packet->len;
		packet->index++;
	} while (packet->offset < len);
	skb_abort_seq_read(&dgram->seq);
}

/*
 * Returns the first packet's destination QP, or on RD its EE context. Each valid packet is long
 * enough for a BTH and an RDETH.
 */
static u32 shca_roce_rx_first_dest_qpn(const struct sk_buff *skb)
{
	struct {
		struct shca_bth bth;
		struct shca_number_eth rdeth;
	} start = {};

	skb_copy_bits(skb, 0, &start, sizeof(start));
	return be32_to_cpu(shca_opcode_service(start.bth.opcode) == IB_OPCODE_RD ?
			   start.rdeth.number : start.bth.qpn) & SHCA_QPN_MASK;
}

/* In a VRF, skb_iif is the VRF device, and the real interface is in the skb's cb. */
static int shca_roce_rx_ifindex(const struct sk_buff *skb, int vrf)
{
	if (!vrf)
		return skb->skb_iif;
	return ip_hdr(skb)->version == 4 ? PKTINFO_SKB_CB(skb)->ipi_ifindex : IP6CB(skb)->iif;
}

/* Returns whether @skb came the same way as dgram->skb, and is for the same QP. */
static bool shca_roce_rx_same_flow(const struct datagram *dgram, const struct sk_buff *skb)
{
	struct shca_origin origin;

	return shca_roce_rx_read_ip_hdr(skb, false, &origin) &&
	       origin.congested == dgram->origin.congested &&
	       shca_same_gid(&origin.sgid, &dgram->origin.sgid) &&
	       shca_same_gid(&origin.dgid, &dgram->origin.dgid) &&
	       udp_hdr(skb)->source == udp_hdr(dgram->skb)->source &&
	       shca_roce_rx_ifindex(skb, dgram->in.vrf) == dgram->in.ifindex &&
	       shca_roce_rx_first_dest_qpn(skb) == dgram->in.qpn;
}

static void shca_roce_rx_judge_sender(struct datagram *dgram)
{
	struct shca_origin *origin = &dgram->origin;
	const struct sk_buff *skb = dgram->skb;
	u8 ds_field;

	if (dgram->in.v1 || udp_hdr(skb)->check)
		return;

	ds_field = origin->network_type == RDMA_NETWORK_IPV4 ? ipv4_get_dsfield(ip_hdr(skb)) :
							       ipv6_get_dsfield(ipv6_hdr(skb));
	origin->no_checksum = true;
	origin->heeds_cnps = !INET_ECN_is_not_ect(ds_field);
	origin->backlogged = origin->heeds_cnps && dgram->behind;
}

/*
 * Receives dgram->skb, which starts at a BTH, and the skbs of its flow that follow it. Leaves the
 * last of them in dgram->skb, and returns their port, or NULL.
 */
static struct shca_port *shca_roce_rx_flow(struct datagram *dgram)
{
	struct sk_buff *skb = dgram->skb;
	bool hdr_ok = shca_roce_rx_read_ip_hdr(skb, dgram->in.v1, &dgram->origin);
	struct packet packet = {};
	struct shca_gid *gid;

	dgram->in.qpn = shca_roce_rx_first_dest_qpn(skb);
	gid = shca_gid_receiver(&dgram->in, &dgram->origin.dgid);
	if (!gid)
		return NULL;

	dgram->gid = gid;
	dgram->port = &gid->roce->port;
	if (!hdr_ok) {
		shca_drop(dgram->port, SHCA_DROP_BAD_IP, 1);
		return dgram->port;
	}

	dgram->origin.scope = shca_gid_scope(gid);
	dgram->origin.dgid_index = gid->index;
	dgram->origin.vlan_id = gid->vlan_id;
	shca_roce_rx_judge_sender(dgram);
	shca_icrc_init(&dgram->icrc, skb_network_header(skb), dgram->in.v1 ? NULL : udp_hdr(skb));
	do {
		/* A longer burst could not be copied into one skb, if it had to be held. */
		if (dgram->burst.length + skb->len > SZ_64K) {
			dgram->burst.more = true;
			shca_roce_rx_deliver(dgram);
		}
		dgram->skb = skb;
		shca_roce_rx_segments(dgram, &packet);
		skb = skb->next;
	} while (skb && shca_roce_rx_same_flow(dgram, skb));

	shca_roce_rx_deliver(dgram);
	return dgram->port;
}

static struct shca_port *shca_roce_rx_udp(struct net *net, int vrf, struct sk_buff *skbs,
					  bool behind)
{
	struct shca_port *port = NULL;

	while (skbs) {
		struct datagram dgram = { .in = { .net = net, .vrf = vrf }, .skb = skbs };

		dgram.behind = behind;
		dgram.in.ifindex = shca_roce_rx_ifindex(skbs, vrf);
		port = shca_roce_rx_flow(&dgram);
		skbs = dgram.skb->next;
	}
	return port;
}

/* A lone packet can wait if it neither ends its message nor asks for an ACK. */
static bool shca_roce_rx_can_wait(const struct sk_buff *skb)
{
	const struct shca_bth *bth;
	struct shca_bth copy;

	if (skb_is_gso(skb))
		return false;

	bth = skb_header_pointer(skb, 0, sizeof(copy), &copy);
	return bth && (shca_opcodes[bth->opcode].flags & (SHCA_HAS_DATA | SHCA_LAST)) ==
		      SHCA_HAS_DATA && !(bth->psn & cpu_to_be32(SHCA_BTH_ACK_REQ));
}

const struct shca_udp_proto shca_roce_proto = {
	.port = ROCE_V2_UDP_DPORT,
	.concurrent = true,
	.receive = shca_roce_rx_udp,
	.can_wait = shca_roce_rx_can_wait,
};

int shca_roce_v1_receive(struct sk_buff *skb, struct net_device *ndev, struct packet_type *type,
			 struct net_device *orig_ndev)
{
	struct datagram dgram = {
		.in = { .net = dev_net(ndev), .ifindex = ndev->ifindex, .v1 = true },
	};
	bool taken = false;

	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb)
		return NET_RX_DROP;

	if (skb->pkt_type != PACKET_OTHERHOST && pskb_may_pull(skb, sizeof(struct ipv6hdr))) {
		/* The skb may be queued for a while, so detach it from its socket and its route. */
		skb_orphan(skb);
		skb_scrub_packet(skb, true);
		skb_mark_not_on_list(skb);

		skb_reset_network_header(skb);
		__skb_pull(skb, sizeof(struct ipv6hdr));
		dgram.skb = skb;
		taken = shca_roce_rx_flow(&dgram);
	}

	consume_skb(skb);
	return taken ? NET_RX_SUCCESS : NET_RX_DROP;
}
