// SPDX-License-Identifier: GPL-2.0
#include <linux/moduleparam.h>
#include <net/inet_ecn.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <net/udp.h>

#include "udp/udp.h"

#define DEFAULT_HOP_LIMIT	64

static bool bursts = true;
module_param(bursts, bool, 0644);
MODULE_PARM_DESC(bursts, "Leave segmentation to the interface where that works (default: Y)");

bool shca_udp_bursts(const struct shca_port *port)
{
	enum shca_setting setting = READ_ONCE(port->bursts);

	return setting == SHCA_DEFAULT ? READ_ONCE(bursts) : setting;
}

static u8 shca_udp_ds_field(const struct shca_av *av)
{
	return av->traffic_class & ~INET_ECN_MASK;
}

static struct dst_entry *shca_udp_route_ipv4(struct sock *sk, struct shca_av *av, int oif,
					     u16 sport, u16 dport)
{
	struct rtable *rt;
	struct flowi4 fl;

	flowi4_init_output(&fl, oif, 0, shca_udp_ds_field(av), RT_SCOPE_UNIVERSE,
			   IPPROTO_UDP, 0, shca_gid_ipv4(&av->dgid), shca_gid_ipv4(&av->sgid),
			   htons(dport), htons(sport), sock_net_uid(sock_net(sk), NULL));
	rt = ip_route_output_key(sock_net(sk), &fl);
	if (IS_ERR(rt))
		return NULL;

	ipv6_addr_set_v4mapped(fl.saddr, (struct in6_addr *)av->sgid.raw);
	return &rt->dst;
}

static struct dst_entry *shca_udp_route_ipv6(struct sock *sk, struct shca_av *av, int oif,
					     u16 sport, u16 dport)
{
#if IS_ENABLED(CONFIG_IPV6)
	struct flowi6 fl = {
		.flowi6_oif = oif,
		.flowi6_proto = IPPROTO_UDP,
		.flowi6_uid = sock_net_uid(sock_net(sk), NULL),
		.daddr = *shca_gid_in6(&av->dgid),
		.saddr = *shca_gid_in6(&av->sgid),
		.flowlabel = ip6_make_flowinfo(shca_udp_ds_field(av), htonl(av->flow_label)),
		.fl6_dport = htons(dport),
		.fl6_sport = htons(sport),
	};
	struct dst_entry *dst = ip6_dst_lookup_flow(sock_net(sk), sk, &fl, NULL);

	if (!IS_ERR(dst)) {
		memcpy(av->sgid.raw, &fl.saddr, sizeof(av->sgid.raw));
		return dst;
	}
#endif
	return NULL;
}

struct dst_entry *shca_udp_route(struct sock *sk, struct shca_av *av, int oif, u16 sport,
				 u16 dport)
{
	return shca_gid_is_ipv4(&av->dgid) ? shca_udp_route_ipv4(sk, av, oif, sport, dport) :
					     shca_udp_route_ipv6(sk, av, oif, sport, dport);
}

static void shca_udp_set_checksum(struct sk_buff *skb, u32 len)
{
	struct udphdr *udp = udp_hdr(skb);

	if (ip_hdr(skb)->version == 4)
		udp->check = ~udp_v4_check(len, ip_hdr(skb)->saddr, ip_hdr(skb)->daddr, 0);
	else
		udp->check = ~udp_v6_check(len, &ipv6_hdr(skb)->saddr, &ipv6_hdr(skb)->daddr, 0);

	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);
}

void shca_udp_add_hdr(struct sk_buff *skb, const struct shca_udp *udp)
{
	u32 len = sizeof(struct udphdr) + udp->len;

	*(struct udphdr *)skb_put(skb, sizeof(struct udphdr)) = (struct udphdr){
		.source = htons(udp->sport),
		.dest = htons(udp->dport),
		.len = htons(len),
	};
	if (udp->checksum)
		shca_udp_set_checksum(skb, len);

	if (udp->len > udp->segment_len) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = udp->segment_len;
		skb_shinfo(skb)->gso_segs = DIV_ROUND_UP(udp->len, udp->segment_len);
	}
}

int shca_udp_send(struct sk_buff *skb, struct sock *sk, struct dst_entry *dst)
{
	skb_dst_set(skb, dst_clone(dst));
	if (IS_ENABLED(CONFIG_IPV6) && ip_hdr(skb)->version != 4)
		return ip6_local_out(sock_net(sk), sk, skb);
	return ip_local_out(sock_net(sk), sk, skb);
}

int shca_udp_send_segments(struct sk_buff *skb, struct sock *sk, struct dst_entry *dst)
{
	struct sk_buff *segments, *next;
	int err = 0;

	if (!skb_is_gso(skb))
		return shca_udp_send(skb, sk, dst);

	skb->dev = dst->dev;
	skb->protocol = htons(ip_hdr(skb)->version == 4 ? ETH_P_IP : ETH_P_IPV6);
	segments = skb_gso_segment(skb, NETIF_F_SG | NETIF_F_HW_CSUM);
	consume_skb(skb);
	if (IS_ERR_OR_NULL(segments))
		return -ENOBUFS;

	skb_list_walk_safe(segments, skb, next) {
		skb_mark_not_on_list(skb);
		if (net_xmit_eval(err))
			kfree_skb(skb);
		else
			err = shca_udp_send(skb, sk, dst);
	}
	return err;
}

void shca_ip_hdr_build(void *hdr, const struct shca_av *av, u16 id, u32 len)
{
	u8 hop_limit = av->hop_limit ?: DEFAULT_HOP_LIMIT;

	if (shca_av_is_ipv4(av)) {
		struct iphdr *ip = hdr;

		*ip = (struct iphdr){
			.version = 4,
			.ihl = sizeof(*ip) / 4,
			.tos = shca_udp_ds_field(av) | av->ecn,
			.tot_len = htons(sizeof(*ip) + len),
			.id = htons(id),
			.frag_off = htons(IP_DF),
			.ttl = hop_limit,
			.protocol = IPPROTO_UDP,
		};
		ip->saddr = shca_gid_ipv4(&av->sgid);
		ip->daddr = shca_gid_ipv4(&av->dgid);
	} else {
		struct ipv6hdr *ip = hdr;

		ip6_flow_hdr(ip, av->v1 ? av->traffic_class : shca_udp_ds_field(av) | av->ecn,
			     htonl(av->flow_label));
		ip->payload_len = htons(len);
		ip->nexthdr = av->v1 ? SHCA_GRH_NEXT_BTH : IPPROTO_UDP;
		ip->hop_limit = hop_limit;
		ip->saddr = *shca_gid_in6(&av->sgid);
		ip->daddr = *shca_gid_in6(&av->dgid);
	}
}

struct sk_buff *shca_ip_skb(const struct net_device *ndev, const struct shca_av *av, u16 id,
			    u32 len, u32 room)
{
	u32 headroom = LL_RESERVED_SPACE(ndev), ip_len = shca_ip_hdr_len(av);
	struct sk_buff *skb = alloc_skb(headroom + ip_len + room, GFP_ATOMIC | __GFP_NOWARN);

	if (!skb)
		return NULL;

	skb_reserve(skb, headroom);
	skb_reset_network_header(skb);
	shca_ip_hdr_build(skb_put(skb, ip_len), av, id, len);
	skb_set_transport_header(skb, ip_len);
	return skb;
}
