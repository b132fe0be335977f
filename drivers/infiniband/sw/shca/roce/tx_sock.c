// SPDX-License-Identifier: GPL-2.0
#include <linux/if_vlan.h>
#include <linux/pkt_sched.h>

#include "roce/tx_sock.h"
#include "udp/udp.h"

/*
 * Packets can stay in a qdisc after this module is unloaded, so no callback of the socket may point
 * into the module. The socket keeps its stock sk_write_space, and this function waits on the
 * socket's wait queue as a process would.
 */
static int shca_tx_sock_writable(wait_queue_entry_t *waiter, unsigned int mode, int sync, void *key)
{
	list_del_init(&waiter->entry);
	shca_fair_queue_drained(&container_of(waiter, struct shca_tx_sock, waiter)->senders);
	return 0;
}

static u32 shca_tx_sock_queue_length(struct shca_fair_queue *queue)
{
	return shca_tx_sock_queued(container_of(queue, struct shca_tx_sock, senders));
}

/* A socket wakes its waiters when half of sk_sndbuf is free, so sk_sndbuf sets the threshold. */
static void shca_tx_sock_notify(struct shca_fair_queue *queue, u32 limit)
{
	struct shca_tx_sock *tx_sock = container_of(queue, struct shca_tx_sock, senders);
	wait_queue_head_t *waiters = &tx_sock->sock->wq.wait;

	WRITE_ONCE(tx_sock->sock->sk->sk_sndbuf, limit);
	scoped_guard(spinlock_irqsave, &waiters->lock)
		if (list_empty(&tx_sock->waiter.entry))
			__add_wait_queue(waiters, &tx_sock->waiter);
}

/*
 * A NIC frees an skb at its completion interrupt, which many put off for 50 or 64 us. The socket
 * wakes its senders only when it is half empty, so it must hold several times that much.
 */
static const struct shca_fair_queue_ops tx_sock_ops = {
	.queued = shca_tx_sock_queue_length,
	.notify = shca_tx_sock_notify,
	.max_limit = SZ_256K,
	.completion_us = 250,
};

int shca_tx_socks_open(struct shca_tx_sock *tx_socks, struct net *net, int family)
{
	for (struct shca_tx_sock *tx_sock = tx_socks; tx_sock < tx_socks +
	     SHCA_NUM_PRIORITIES; tx_sock++) {
		int err = shca_udp_socket(net, family, &tx_sock->sock);

		if (err) {
			shca_tx_socks_close(tx_socks);
			return err;
		}

		shca_fair_queue_init(&tx_sock->senders, &tx_sock_ops, &shca_real_clock);
		init_waitqueue_func_entry(&tx_sock->waiter, shca_tx_sock_writable);
		INIT_LIST_HEAD(&tx_sock->waiter.entry);
	}
	return 0;
}

void shca_tx_socks_close(struct shca_tx_sock *tx_socks)
{
	for (struct shca_tx_sock *tx_sock = tx_socks; tx_sock < tx_socks + SHCA_NUM_PRIORITIES &&
	     tx_sock->sock; tx_sock++) {
		shca_fair_queue_destroy(&tx_sock->senders);
		scoped_guard(spinlock_irqsave, &tx_sock->sock->wq.wait.lock)
			list_del_init(&tx_sock->waiter.entry);
		sock_release(tx_sock->sock);
		tx_sock->sock = NULL;
	}
}

static bool shca_tx_sock_tags_with(struct net_device *vlan, u32 priority, u8 sl)
{
	return vlan_dev_get_egress_qos_mask(vlan, priority) >> VLAN_PRIO_SHIFT ==
	       sl % SHCA_NUM_PRIORITIES;
}

/*
 * A VLAN interface derives the tag's priority (PCP) from skb->priority by its egress map. The
 * connection manager derives the SL by the same map, so this function inverts the map to make the
 * PCP equal the SL.
 */
u32 shca_skb_priority(struct net_device *ndev, u8 sl)
{
	if (!is_vlan_dev(ndev) || shca_tx_sock_tags_with(ndev, sl, sl))
		return sl;

	for (u32 priority = 0; priority <= TC_PRIO_MAX; priority++)
		if (shca_tx_sock_tags_with(ndev, priority, sl))
			return priority;
	return sl;
}
