/* SPDX-License-Identifier: GPL-2.0 */
/* Sending UDP with headers of our own making. The addresses are those of an address vector. */
#ifndef SHCA_UDP_UDP_H
#define SHCA_UDP_UDP_H

#include <linux/netdevice.h>
#include <net/ipv6.h>

#include "link/port.h"

/* What fits in one GSO skb. The length leaves room for all headers. */
#define SHCA_MAX_SEGMENTS	64
#define SHCA_MAX_DATAGRAM	(GSO_LEGACY_MAX_SIZE - 256)

struct shca_udp {
	u16 sport;
	u16 dport;
	u32 len;		/* of the payload */
	u32 segment_len;	/* if that is less, the skb is for GSO */
	bool checksum;
};

static inline const struct in6_addr *shca_gid_in6(const union ib_gid *gid)
{
	return (const struct in6_addr *)gid->raw;
}

static inline bool shca_gid_is_ipv4(const union ib_gid *gid)
{
	return ipv6_addr_v4mapped(shca_gid_in6(gid));
}

static inline __be32 shca_gid_ipv4(const union ib_gid *gid)
{
	return shca_gid_in6(gid)->s6_addr32[3];
}

static inline bool shca_av_is_ipv4(const struct shca_av *av)
{
	return !av->v1 && shca_gid_is_ipv4(&av->dgid);
}

static inline u32 shca_ip_hdr_len(const struct shca_av *av)
{
	return shca_av_is_ipv4(av) ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
}

/* The IP header, or on RoCEv1 the GRH, that @len bytes follow. An IPv4 checksum is left 0. */
void shca_ip_hdr_build(void *hdr, const struct shca_av *av, u16 id, u32 len);

/* An skb for @ndev that has such a header, and room for @room bytes of those. Or NULL. */
struct sk_buff *shca_ip_skb(const struct net_device *ndev, const struct shca_av *av, u16 id,
			    u32 len, u32 room);

/* A kernel socket. Its creation says "too many open files" where it lacks memory. */
static inline int shca_udp_socket(struct net *net, int family, struct socket **sock)
{
	int err = sock_create_kern(net, family, SOCK_DGRAM, IPPROTO_UDP, sock);

	return err == -ENFILE ? -ENOMEM : err;
}

/* The route in the namespace of @sk, or NULL. A source address of 0 becomes the route's. */
struct dst_entry *shca_udp_route(struct sock *sk, struct shca_av *av, int oif, u16 sport,
				 u16 dport);

/* To an skb that has its IP header. */
void shca_udp_add_hdr(struct sk_buff *skb, const struct shca_udp *udp);

/* As ip_local_out(), for either family. */
int shca_udp_send(struct sk_buff *skb, struct sock *sk, struct dst_entry *dst);

#endif
