/* SPDX-License-Identifier: GPL-2.0 */
/* Sending UDP with headers of our own making. The addresses are those of an address vector. */
#ifndef SHCA_UDP_UDP_H
#define SHCA_UDP_UDP_H

#include <linux/netdevice.h>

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
