/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A lane is what one address sends at one priority. Its packets are charged to a socket
 * until they leave the interface, so a priority that is paused holds back only its own.
 */
#ifndef SHCA_LINK_LANE_H
#define SHCA_LINK_LANE_H

#include <net/sock.h>

#include "link/port.h"

#define SHCA_LANES	8

/* What a lane may have in the queues of its interface. Urgent bursts may double it. */
#define SHCA_LANE_BYTES	SZ_256K

struct shca_lane {
	struct shca_port *port;
	struct socket *sock;
	wait_queue_entry_t waiter;	/* under the socket's wait queue lock */
};

/* These sleep, and are for all SHCA_LANES. Closing does nothing if they are not open. */
int shca_lanes_open(struct shca_lane *lanes, struct shca_port *port, struct net *net, int family);
void shca_lanes_close(struct shca_lane *lanes);

static inline u32 shca_lane_queued(const struct shca_lane *lane)
{
	return sk_wmem_alloc_get(lane->sock->sk);
}

/* May a burst go now? If not, @path is woken when one may. */
bool shca_lane_has_room(struct shca_lane *lane, struct shca_path *path, bool urgent);

/* Under RCU. The skb priority for service level @sl on @ndev. */
u32 shca_lane_priority(struct net_device *ndev, u8 sl);

#endif
