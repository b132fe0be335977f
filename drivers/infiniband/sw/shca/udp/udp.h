/* SPDX-License-Identifier: GPL-2.0 */
/* Sending UDP datagrams whose IP and UDP headers the driver builds from an address vector. */
#ifndef SHCA_UDP_UDP_H
#define SHCA_UDP_UDP_H

#include <linux/hash.h>
#include <linux/netdevice.h>
#include <net/ipv6.h>

#include "link/port.h"

/* The limits of one GSO skb. SHCA_MAX_DATAGRAM leaves room for all headers. */
#define SHCA_MAX_SEGMENTS	64
#define SHCA_MAX_DATAGRAM	(GSO_LEGACY_MAX_SIZE - 256)

struct shca_udp {
	u16 sport;
	u16 dport;
	u32 len;		/* bytes of UDP payload */
	u32 segment_len;	/* UDP payload bytes per packet; less than len for a GSO skb */
	bool checksum;
};

/* Returns whether the settings let @port hand GSO skbs to its interface. */
bool shca_udp_bursts(const struct shca_port *port);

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

/* Builds the IP header, or on RoCEv1 the GRH, for a payload of @len. An IPv4 checksum is left 0. */
void shca_ip_hdr_build(void *hdr, const struct shca_av *av, u16 id, u32 len);

/*
 * Returns an skb for @ndev with the header of shca_ip_hdr_build() and @room bytes of tailroom, or
 * NULL.
 */
struct sk_buff *shca_ip_skb(const struct net_device *ndev, const struct shca_av *av, u16 id,
			    u32 len, u32 room);

/*
 * Creates a kernel UDP socket. The socket layer reports a lack of memory as -ENFILE, which would
 * mislead users, so this returns -ENOMEM instead.
 */
static inline int shca_udp_socket(struct net *net, int family, struct socket **sock)
{
	int err = sock_create_kern(net, family, SOCK_DGRAM, IPPROTO_UDP, sock);

	return err == -ENFILE ? -ENOMEM : err;
}

/*
 * Returns the route to @av in the namespace of @sk, or NULL. If av->sgid is 0, it is set to the
 * route's source address.
 */
struct dst_entry *shca_udp_route(struct sock *sk, struct shca_av *av, int oif, u16 sport,
				 u16 dport);

/* Returns the length of the datagrams that GRO has merged in @skb, or @len if it is only one. */
static inline u32 shca_udp_segment_len(const struct sk_buff *skb, u32 len)
{
	bool merged = skb_is_gso(skb) && (skb_shinfo(skb)->gso_type & SKB_GSO_UDP_L4);

	return merged ? skb_shinfo(skb)->gso_size : len;
}

/* Appends the UDP header to an skb that has its IP header, and sets up checksum and GSO. */
void shca_udp_add_hdr(struct sk_buff *skb, const struct shca_udp *udp);

/*
 * Keeps all skbs with one value of @flow on one TX queue, and so in order. Otherwise XPS would pick
 * the queue of whichever CPU sends each skb. Different flows spread over the CPUs' queues.
 */
static inline void shca_skb_pin_tx_queue(struct sk_buff *skb, u32 flow)
{
#ifdef CONFIG_XPS
	skb->sender_cpu = reciprocal_scale(hash_32(flow, 32), nr_cpu_ids) + 1;
#endif
}

/* Sends @skb as ip_local_out() does, for either address family. */
int shca_udp_send(struct sk_buff *skb, struct sock *sk, struct dst_entry *dst);

/* As shca_udp_send(), but segments a GSO skb itself. Stops at the first error. */
int shca_udp_send_segments(struct sk_buff *skb, struct sock *sk, struct dst_entry *dst);

#endif
