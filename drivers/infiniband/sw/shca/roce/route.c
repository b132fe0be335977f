// SPDX-License-Identifier: GPL-2.0
#include <net/inet_ecn.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "roce/route.h"
#include "udp/udp.h"

#define DEFAULT_HOP_LIMIT	64

static u8 ds_field(const struct shca_av *av)
{
	return av->traffic_class & ~INET_ECN_MASK;
}

static struct dst_entry *lookup_through(struct shca_path *path, int oif)
{
	struct dst_entry *dst = shca_udp_route(shca_path_lane(path)->sock->sk, &path->av, oif,
					       path->sport, ROCE_V2_UDP_DPORT);

	path->dst_cookie = 0;
	if (IS_ENABLED(CONFIG_IPV6) && dst && !shca_gid_is_ipv4(&path->av.dgid))
		path->dst_cookie = rt6_get_cookie((struct rt6_info *)dst);
	return dst;
}

/*
 * Packets leave through the interface of their source address, as they would from
 * hardware, unless the routing tables keep them on this host.
 */
static struct dst_entry *lookup(struct shca_path *path)
{
	bool ipv4 = shca_gid_is_ipv4(&path->av.dgid);
	struct net_device *ndev = path->source->ndev;
	struct dst_entry *dst;

	if (!shca_path_lane(path)->sock || ipv4 != shca_gid_is_ipv4(&path->av.sgid))
		return NULL;

	if (!shca_gid_is_multicast(&path->av.dgid) &&
	    (ipv4 || !rt6_need_strict(shca_gid_in6(&path->av.dgid)))) {
		dst = lookup_through(path, l3mdev_master_ifindex_rcu(ndev));
		if (dst && (dst->dev == ndev || (dst->dev->flags & IFF_LOOPBACK)))
			return dst;
		dst_release(dst);
	}
	return lookup_through(path, ndev->ifindex);
}

bool shca_route(struct shca_roce *roce, struct shca_path *path, const struct shca_av *av,
		u16 sport)
{
	/* Read first: a GID that is found afterwards lasts as long as this generation. */
	u64 generation = atomic64_read_acquire(&roce->generation);
	const struct shca_gid *own;

	if (path->source && path->generation == generation && path->sport == sport &&
	    !memcmp(&path->av, av, sizeof(*av)) &&
	    (!path->dst || dst_check(path->dst, path->dst_cookie)))
		return true;

	shca_path_set_route(&roce->port, path, NULL);
	path->av = *av;
	path->sport = sport;
	path->generation = generation;
	path->source = shca_gid_source(roce, av);
	if (!path->source)
		return false;

	own = shca_gid_find_own(path->source, &av->dgid);
	path->loopback = own;
	if (own)
		path->loopback_segment = shca_gid_scope(own).segment;
	if (!path->loopback && !av->v1) {
		shca_path_set_route(&roce->port, path, lookup(path));
		if (!path->dst)
			path->source = NULL;
	}
	return path->source;
}

bool shca_route_resolved(const struct shca_path *path)
{
	const struct in6_addr *daddr = shca_gid_in6(&path->av.dgid);
	struct neighbour *neigh;
	bool resolved;

	if (!path->dst)
		return true;

	if (shca_gid_is_ipv4(&path->av.dgid))
		neigh = dst_neigh_lookup(path->dst, &daddr->s6_addr32[3]);
	else
		neigh = dst_neigh_lookup(path->dst, daddr);
	if (!neigh)
		return false;

	resolved = READ_ONCE(neigh->nud_state) & NUD_VALID;
	neigh_release(neigh);
	return resolved;
}

void shca_ip_hdr_build(void *hdr, const struct shca_av *av, u16 id, u32 len)
{
	u8 hop_limit = av->hop_limit ?: DEFAULT_HOP_LIMIT;

	if (shca_av_is_ipv4(av)) {
		struct iphdr *ip = hdr;

		*ip = (struct iphdr){
			.version = 4,
			.ihl = sizeof(*ip) / 4,
			.tos = ds_field(av) | av->ecn,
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

		ip6_flow_hdr(ip, av->v1 ? av->traffic_class : ds_field(av) | av->ecn,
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
