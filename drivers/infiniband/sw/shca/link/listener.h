/* SPDX-License-Identifier: GPL-2.0 */
/* The sockets on UDP port 4791 of one namespace and VRF, open while anyone needs them. */
#ifndef SHCA_LINK_LISTENER_H
#define SHCA_LINK_LISTENER_H

struct net;
struct shca_listener;

/* @vrf is an ifindex, or 0. The caller keeps @net from being freed until it puts the listener. */
struct shca_listener *shca_listener_get(struct net *net, int vrf);
void shca_listener_put(struct shca_listener *listener);

#endif
