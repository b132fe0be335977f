/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each GID has one transmit socket for each priority. Packets are charged to that socket until they
 * leave the interface, so a priority that PFC has paused blocks only its own packets.
 */
#ifndef SHCA_ROCE_TX_SOCK_H
#define SHCA_ROCE_TX_SOCK_H

#include <net/sock.h>

#include "link/port.h"

#define SHCA_NUM_PRIORITIES	8

struct shca_tx_sock {
	struct socket *sock;
	struct shca_fair_queue senders;
	wait_queue_entry_t waiter;	/* under the socket's wait queue lock */
};

/*
 * These open and close all SHCA_NUM_PRIORITIES sockets, and sleep. Closing does nothing if they are
 * not open. Once the sockets have been in use, the memory of @tx_socks must be freed through RCU.
 */
int shca_tx_socks_open(struct shca_tx_sock *tx_socks, struct net *net, int family);
void shca_tx_socks_close(struct shca_tx_sock *tx_socks);

static inline u32 shca_tx_sock_queued(const struct shca_tx_sock *tx_sock)
{
	return sk_wmem_alloc_get(tx_sock->sock->sk);
}

static inline bool shca_tx_sock_admit(struct shca_tx_sock *tx_sock, struct shca_sender *sender,
				      const struct shca_burst *burst)
{
	return shca_fair_queue_admit(&tx_sock->senders, sender, burst,
				     shca_tx_sock_queued(tx_sock));
}

/* Returns the skb->priority for service level @sl on @ndev. Under RCU. */
u32 shca_skb_priority(struct net_device *ndev, u8 sl);

#endif
