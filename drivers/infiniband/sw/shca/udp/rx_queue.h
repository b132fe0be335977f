/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An RX queue is a UDP socket and the task that reads it. The task keeps the socket's datagrams in
 * order, whichever CPU runs it. RX queues share no lock, so each can be read on its own CPU.
 */
#ifndef SHCA_UDP_RX_QUEUE_H
#define SHCA_UDP_RX_QUEUE_H

#include <linux/skbuff.h>

#include "base/task.h"

#define SHCA_RECEIVE_BUFFER	SZ_8M

/*
 * The protocol on one UDP port. Its functions run under RCU with bottom halves off, and get skbs
 * that start after their UDP headers.
 */
struct shca_udp_proto {
	u16 port;
	bool concurrent;		/* if false, each address family has only one RX queue */

	/*
	 * Handles a list of datagrams, which are linked by skb->next and stay the caller's. Returns
	 * the struct shca_port that the last was for, or NULL. @behind says that datagrams arrive
	 * faster than they are handled.
	 */
	struct shca_port *(*receive)(struct net *net, int vrf, struct sk_buff *skbs, bool behind);

	/*
	 * Returns whether receiving @skb may be put off until more datagrams arrive. They are then
	 * received as one list. Optional.
	 */
	bool (*can_wait)(const struct sk_buff *skb);
};

/**
 * struct shca_rx_queue - a UDP socket and the task that reads it
 * @task: passes the datagrams to @proto
 * @proto: the protocol; constant
 * @sock: the socket, or NULL if the RX queue is not open
 * @stock_data_ready: the socket's own callback, which is restored before the socket is released
 * @vrf: the ifindex of the VRF, or 0; constant
 * @drops_counted: how many of the socket's drops a port has counted
 * @ran_at: the jiffies of the last run
 * @ran_on: the CPU of that run
 * @squeezes: how often the network's softirq had run out of budget there
 *
 * The fields from @drops_counted on belong to the task's owner.
 */
struct shca_rx_queue {
	struct shca_task task;
	const struct shca_udp_proto *proto;
	struct socket *sock;
	void (*stock_data_ready)(struct sock *sk);
	int vrf;
	u32 drops_counted;
	unsigned long ran_at;
	int ran_on;
	u32 squeezes;
} ____cacheline_aligned_in_smp;

/* Opens @rxq with a socket that is not bound yet. Sleeps. */
int shca_rx_queue_open(struct shca_rx_queue *rxq, const struct shca_udp_proto *proto,
		       struct net *net, int vrf, int family);

/*
 * To close an RX queue, stop it, wait for a grace period, and then release it, which sleeps. Both
 * do nothing if it is not open.
 */
void shca_rx_queue_stop(struct shca_rx_queue *rxq);
void shca_rx_queue_release(struct shca_rx_queue *rxq);

#endif
