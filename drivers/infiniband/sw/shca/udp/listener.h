/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A listener is the IPv4 and IPv6 sockets on one UDP port of one namespace and VRF. Its users share
 * it, and it is open while it has any.
 */
#ifndef SHCA_UDP_LISTENER_H
#define SHCA_UDP_LISTENER_H

#include "udp/rx_queue.h"

struct shca_listener;

/*
 * Finds or opens a listener. @vrf is an ifindex, or 0. The caller keeps @net from being freed until
 * it puts the listener.
 */
struct shca_listener *shca_listener_get(const struct shca_udp_proto *proto, struct net *net,
					int vrf);
void shca_listener_put(struct shca_listener *listener);

#endif
