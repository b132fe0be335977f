/* SPDX-License-Identifier: GPL-2.0 */
/* The sockets on one UDP port of one namespace and VRF, open while anyone needs them. */
#ifndef SHCA_UDP_LISTENER_H
#define SHCA_UDP_LISTENER_H

#include "udp/rx_queue.h"

struct shca_listener;

/* @vrf is an ifindex, or 0. The caller keeps @net from being freed until it puts the listener. */
struct shca_listener *shca_listener_get(const struct shca_udp_proto *proto, struct net *net,
					int vrf);
void shca_listener_put(struct shca_listener *listener);

#endif
