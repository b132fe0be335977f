// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/ip.h>
#include <linux/udp.h>
#include <net/ipv6.h>

#include "base/steering.h"
#include "link/port.h"
#include "udp/rx_queue.h"

#define WAITING		BIT(0)

/* The budget of one run counts skb->truesize, so it is about 100 small datagrams. */
#define RUN_BUDGET	SZ_128K

/* Datagrams shorter than this, such as ACKs, are not steered to another CPU. */
#define BULK		SZ_1K

/*
 * With more than this many bytes in a listener's RX queues, the CPU that queues a datagram runs its
 * RX queue too, which slows a sender on this host down.
 */
#define LAGGING		SZ_256K

static void shca_rx_queue_receive(struct shca_rx_queues *rxqs, struct sk_buff *skb)
{
	struct shca_port *port = rxqs->proto->receive(rxqs->net, rxqs->vrf, skb);

	consume_skb(skb);

	/* The port of a dropped datagram is unknown, so the next port to receive counts it. */
	if (unlikely(atomic_read(&rxqs->dropped)) && port)
		shca_drop(port, SHCA_DROP_SOCKET_FULL, atomic_xchg(&rxqs->dropped, 0));
}

static bool shca_rx_queue_enqueue(struct shca_rx_queue *rxq, struct sk_buff *skb)
{
	if (atomic_read(&rxq->rxqs->cost) >= SHCA_RECEIVE_BUFFER) {
		atomic_inc(&rxq->rxqs->dropped);
		kfree_skb_reason(skb, SKB_DROP_REASON_SOCKET_RCVBUFF);
		return false;
	}

	atomic_add(skb->truesize, &rxq->rxqs->cost);
	spin_lock(&rxq->queue.lock);
	__skb_queue_tail(&rxq->queue, skb);
	spin_unlock(&rxq->queue.lock);
	return true;
}

static struct sk_buff *shca_rx_queue_dequeue(struct shca_rx_queue *rxq)
{
	struct sk_buff *skb;

	if (skb_queue_empty_lockless(&rxq->queue))
		return NULL;

	spin_lock(&rxq->queue.lock);
	skb = __skb_dequeue(&rxq->queue);
	spin_unlock(&rxq->queue.lock);
	atomic_sub(skb->truesize, &rxq->rxqs->cost);
	return skb;
}

static u32 shca_rx_queue_run(struct shca_task *task, u32 events)
{
	struct shca_rx_queue *rxq = container_of(task, struct shca_rx_queue, task);
	int budget = RUN_BUDGET;
	struct sk_buff *skb;

	while (budget > 0 && (skb = shca_rx_queue_dequeue(rxq))) {
		budget -= skb->truesize;
		shca_rx_queue_receive(rxq->rxqs, skb);
	}
	if (skb_queue_empty_lockless(&rxq->queue))
		return 0;

	shca_task_continue_on(task, shca_steering_rx_cpu());
	return WAITING;
}

static u32 shca_rx_queue_hash_flow(const struct sk_buff *skb)
{
	u32 source = ip_hdr(skb)->version == 4 ? ntohl(ip_hdr(skb)->saddr) :
						 ipv6_addr_hash(&ipv6_hdr(skb)->saddr);

	return hash_32(source ^ (u32)ntohs(udp_hdr(skb)->source) << 16, SHCA_RX_QUEUE_BITS);
}

struct shca_rx_ticket shca_rx_queue_admit(struct shca_rx_queues *rxqs, struct sk_buff *skb,
					  bool last)
{
	struct shca_rx_queue *rxq = &rxqs->all[rxqs->proto->concurrent ?
					       shca_rx_queue_hash_flow(skb) : 0];
	int cpu = skb->len >= BULK ? shca_steering_rx_cpu() : SHCA_THIS_CPU;
	bool lags;

	if (last && cpu == SHCA_THIS_CPU && shca_task_enter(&rxq->task, WAITING))
		return (struct shca_rx_ticket){ rxq, skb };

	if (shca_rx_queue_enqueue(rxq, skb)) {
		shca_task_post_on(&rxq->task, cpu, WAITING);
		shca_tasks_hurry(cpu);
	}
	lags = atomic_read(&rxqs->cost) > LAGGING;
	return (struct shca_rx_ticket){ last && lags ? rxq : NULL };
}

void shca_rx_queue_process(struct shca_rx_ticket ticket)
{
	if (ticket.skb) {
		shca_rx_queue_receive(ticket.rxq->rxqs, ticket.skb);
		shca_task_leave(&ticket.rxq->task, 0);
	} else if (ticket.rxq) {
		shca_task_run(&ticket.rxq->task, WAITING);
	}
}

void shca_rx_queues_init(struct shca_rx_queues *rxqs, const struct shca_udp_proto *proto,
			 struct net *net, int vrf)
{
	rxqs->proto = proto;
	rxqs->net = net;
	rxqs->vrf = vrf;
	for (int i = 0; i < ARRAY_SIZE(rxqs->all); i++) {
		shca_task_init(&rxqs->all[i].task, shca_rx_queue_run);
		skb_queue_head_init(&rxqs->all[i].queue);
		rxqs->all[i].rxqs = rxqs;
	}
}

void shca_rx_queues_destroy(struct shca_rx_queues *rxqs)
{
	for (int i = 0; i < ARRAY_SIZE(rxqs->all); i++) {
		shca_task_pause(&rxqs->all[i].task);
		__skb_queue_purge(&rxqs->all[i].queue);
	}
}
