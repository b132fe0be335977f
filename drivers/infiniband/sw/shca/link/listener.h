/* SPDX-License-Identifier: GPL-2.0 */
/* The sockets on one UDP port of one namespace and VRF, open while anyone needs them. */
#ifndef SHCA_LINK_LISTENER_H
#define SHCA_LINK_LISTENER_H

#include <linux/types.h>

struct net;
struct shca_listener;
struct sk_buff;

struct shca_service {
	u16 port;

	/*
	 * Under RCU with bottom halves off, on one CPU at a time for each family. @skb starts
	 * after its UDP header, and stays the caller's. Returns the port that it was for, or NULL.
	 */
	struct shca_port *(*receive)(struct net *net, int vrf, struct sk_buff *skb);
};

/* @vrf is an ifindex, or 0. The caller keeps @net from being freed until it puts the listener. */
struct shca_listener *shca_listener_get(const struct shca_service *service, struct net *net,
					int vrf);
void shca_listener_put(struct shca_listener *listener);

#endif
