/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Datagrams from a listener's sockets go on through inlets. Each is a task, which keeps the
 * order of its flows, so that different flows are received on different CPUs at once.
 */
#ifndef SHCA_UDP_RX_QUEUE_H
#define SHCA_UDP_RX_QUEUE_H

#include <linux/skbuff.h>

#include "base/task.h"

#define SHCA_RX_QUEUE_BITS	6
#define SHCA_RECEIVE_BUFFER	SZ_8M

struct shca_udp_proto {
	u16 port;
	bool concurrent;		/* or else all its datagrams are one flow */

	/*
	 * Under RCU with bottom halves off. @skb starts after its UDP header, and stays the
	 * caller's. Returns the port that it was for, or NULL.
	 */
	struct shca_port *(*receive)(struct net *net, int vrf, struct sk_buff *skb);
};

struct shca_rx_queue {
	struct shca_task task;
	struct sk_buff_head queue;
	struct shca_rx_queues *rxqs;
} ____cacheline_aligned_in_smp;

struct shca_rx_queues {
	const struct shca_udp_proto *proto;
	struct net *net;
	int vrf;
	atomic_t dropped;		/* and not yet counted by any port */
	atomic_t cost ____cacheline_aligned_in_smp;	/* of all queues */
	struct shca_rx_queue all[BIT(SHCA_RX_QUEUE_BITS)];
};

void shca_rx_queues_init(struct shca_rx_queues *rxqs, const struct shca_udp_proto *proto,
			 struct net *net, int vrf);

/* Sleeps. Nothing may be admitted any more. */
void shca_rx_queues_destroy(struct shca_rx_queues *rxqs);

/* A datagram, between the step that gives it its place in line and that which does the work. */
struct shca_rx_ticket {
	struct shca_rx_queue *rxq;	/* NULL if there is nothing to do */
	struct sk_buff *skb;		/* if set, the holder owns the inlet; else it helps out */
};

/*
 * Both under one stretch of RCU with bottom halves off. Datagrams keep the order in which they
 * are admitted. Only the @last of several gets a ticket, which must be redeemed, with no lock held.
 */
struct shca_rx_ticket shca_rx_queue_admit(struct shca_rx_queues *rxqs, struct sk_buff *skb,
					  bool last);
void shca_rx_queue_process(struct shca_rx_ticket ticket);

#endif
