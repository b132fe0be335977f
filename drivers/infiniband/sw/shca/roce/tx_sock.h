/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A lane is what one address sends at one priority. Its packets are charged to a socket
 * until they leave the interface, so a priority that is paused holds back only its own.
 */
#ifndef SHCA_ROCE_TX_SOCK_H
#define SHCA_ROCE_TX_SOCK_H

#include <net/sock.h>

#include "link/port.h"

#define SHCA_LANES	8

/* The most that a lane may have in the queues of its interface, but for urgent bursts. */
#define SHCA_LANE_BYTES	SZ_256K

struct shca_lane {
	struct socket *sock;
	struct shca_fair_queue senders;
	wait_queue_entry_t waiter;	/* under the socket's wait queue lock */
};

/*
 * These sleep, and are for all SHCA_LANES. Closing does nothing if they are not open. Free lanes
 * that have been in use through RCU.
 */
int shca_lanes_open(struct shca_lane *lanes, struct net *net, int family);
void shca_lanes_close(struct shca_lane *lanes);

static inline u32 shca_lane_queued(const struct shca_lane *lane)
{
	return sk_wmem_alloc_get(lane->sock->sk);
}

static inline bool shca_lane_admit(struct shca_lane *lane, struct shca_sender *sender,
				   const struct shca_burst *burst)
{
	return shca_fair_queue_admit(&lane->senders, sender, burst, shca_lane_queued(lane));
}

/* Under RCU. The skb priority for service level @sl on @ndev. */
u32 shca_lane_priority(struct net_device *ndev, u8 sl);

#endif
