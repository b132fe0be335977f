/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A listener is the IPv4 and IPv6 RX queues on one UDP port of one namespace and VRF. Its users
 * share it, and it is open while it has any.
 */
#ifndef SHCA_UDP_LISTENER_H
#define SHCA_UDP_LISTENER_H

#include "udp/rx_queue.h"

/**
 * struct shca_listener - the RX queues on one UDP port
 * @node: the place in the list of listeners; under listeners_lock
 * @users: how many have got the listener; under listeners_lock
 * @per_family: how many RX queues each address family has
 * @rxqs: those for IPv4, and then those for IPv6, which are not open if IPv6 is disabled
 */
struct shca_listener {
	struct list_head node;
	unsigned int users;
	unsigned int per_family;
	struct shca_rx_queue rxqs[];
};

/*
 * Finds or opens a listener. @vrf is an ifindex, or 0. The caller keeps @net from being freed until
 * it puts the listener.
 */
struct shca_listener *shca_listener_get(const struct shca_udp_proto *proto, struct net *net,
					int vrf);
void shca_listener_put(struct shca_listener *listener);

#endif
