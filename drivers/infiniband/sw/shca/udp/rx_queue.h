/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Datagrams from a listener's sockets are hashed by flow into RX queues. Each RX queue is a task,
 * which keeps its flows in order. Different flows can then be received on different CPUs at once.
 */
#ifndef SHCA_UDP_RX_QUEUE_H
#define SHCA_UDP_RX_QUEUE_H

#include <linux/skbuff.h>

#include "base/task.h"

#define SHCA_RX_QUEUE_BITS	6
#define SHCA_RECEIVE_BUFFER	SZ_8M

struct shca_udp_proto {
	u16 port;
	bool concurrent;		/* if false, all datagrams go to one RX queue */

	/*
	 * Handles one datagram, under RCU with bottom halves off. @skb starts after its UDP header,
	 * and stays the caller's. Returns the struct shca_port that the datagram was for, or NULL.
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
	atomic_t dropped;		/* drops that no port has counted yet */
	atomic_t cost ____cacheline_aligned_in_smp;	/* truesize of all queued skbs */
	struct shca_rx_queue all[BIT(SHCA_RX_QUEUE_BITS)];
};

void shca_rx_queues_init(struct shca_rx_queues *rxqs, const struct shca_udp_proto *proto,
			 struct net *net, int vrf);

/* Frees what is queued. Call it once no more datagrams can be admitted. Sleeps. */
void shca_rx_queues_destroy(struct shca_rx_queues *rxqs);

/* What shca_rx_queue_admit() leaves for shca_rx_queue_process() to do. */
struct shca_rx_ticket {
	struct shca_rx_queue *rxq;	/* NULL if there is nothing to do */
	/*
	 * If set, the ticket's holder owns rxq's task and must receive this skb. If NULL, the
	 * holder must run that task.
	 */
	struct sk_buff *skb;
};

/*
 * Receiving has two steps, within one RCU section with bottom halves off. shca_rx_queue_admit()
 * runs under the listener's lock for the socket, and fixes the order of datagrams. Of the datagrams
 * read together, only the @last gets a ticket. shca_rx_queue_process() must then be called with
 * that ticket, and with no lock held.
 */
struct shca_rx_ticket shca_rx_queue_admit(struct shca_rx_queues *rxqs, struct sk_buff *skb,
					  bool last);
void shca_rx_queue_process(struct shca_rx_ticket ticket);

#endif
