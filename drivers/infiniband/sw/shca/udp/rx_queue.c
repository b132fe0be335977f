// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/ip.h>
#include <linux/udp.h>
#include <net/ipv6.h>

#include "base/steering.h"
#include "link/port.h"
#include "udp/rx_queue.h"

#define WAITING		BIT(0)

/* By skb->truesize, so that is some 100 small datagrams. */
#define TURN_BUDGET	SZ_128K

/* Acknowledgments and small messages are not passed to another CPU. */
#define BULK		SZ_1K

/* With this much waiting, whoever brings more helps. That holds back a sender on this host. */
#define LAGGING		SZ_256K

static void receive(struct shca_inlets *inlets, struct sk_buff *skb)
{
	struct shca_port *port = inlets->service->receive(inlets->net, inlets->vrf, skb);

	consume_skb(skb);

	/* Whose they were is unknown, so the next port to receive counts them. */
	if (unlikely(atomic_read(&inlets->dropped)) && port)
		shca_drop(port, SHCA_DROP_SOCKET_FULL, atomic_xchg(&inlets->dropped, 0));
}

static bool put(struct shca_inlet *inlet, struct sk_buff *skb)
{
	if (atomic_read(&inlet->inlets->cost) >= SHCA_RECEIVE_BUFFER) {
		atomic_inc(&inlet->inlets->dropped);
		kfree_skb_reason(skb, SKB_DROP_REASON_SOCKET_RCVBUFF);
		return false;
	}

	atomic_add(skb->truesize, &inlet->inlets->cost);
	spin_lock(&inlet->queue.lock);
	__skb_queue_tail(&inlet->queue, skb);
	spin_unlock(&inlet->queue.lock);
	return true;
}

static struct sk_buff *take(struct shca_inlet *inlet)
{
	struct sk_buff *skb;

	if (skb_queue_empty_lockless(&inlet->queue))
		return NULL;

	spin_lock(&inlet->queue.lock);
	skb = __skb_dequeue(&inlet->queue);
	spin_unlock(&inlet->queue.lock);
	atomic_sub(skb->truesize, &inlet->inlets->cost);
	return skb;
}

static u32 turn(struct shca_task *task, u32 events)
{
	struct shca_inlet *inlet = container_of(task, struct shca_inlet, task);
	int budget = TURN_BUDGET;
	struct sk_buff *skb;

	while (budget > 0 && (skb = take(inlet))) {
		budget -= skb->truesize;
		receive(inlet->inlets, skb);
	}
	if (skb_queue_empty_lockless(&inlet->queue))
		return 0;

	shca_task_continue_on(task, shca_pipeline_receiver());
	return WAITING;
}

static u32 flow_of(const struct sk_buff *skb)
{
	u32 source = ip_hdr(skb)->version == 4 ? ntohl(ip_hdr(skb)->saddr) :
						 ipv6_addr_hash(&ipv6_hdr(skb)->saddr);

	return hash_32(source ^ (u32)ntohs(udp_hdr(skb)->source) << 16, SHCA_INLET_BITS);
}

struct shca_ticket shca_inlet_admit(struct shca_inlets *inlets, struct sk_buff *skb, bool last)
{
	struct shca_inlet *inlet = &inlets->all[inlets->service->concurrent ? flow_of(skb) : 0];
	int cpu = skb->len >= BULK ? shca_pipeline_receiver() : SHCA_THIS_CPU;
	bool lags;

	if (last && cpu == SHCA_THIS_CPU && shca_task_enter(&inlet->task, WAITING))
		return (struct shca_ticket){ inlet, skb };

	if (put(inlet, skb)) {
		shca_task_post_on(&inlet->task, cpu, WAITING);
		shca_tasks_hurry(cpu);
	}
	lags = atomic_read(&inlets->cost) > LAGGING;
	return (struct shca_ticket){ last && lags ? inlet : NULL };
}

void shca_inlet_redeem(struct shca_ticket ticket)
{
	if (ticket.skb) {
		receive(ticket.inlet->inlets, ticket.skb);
		shca_task_leave(&ticket.inlet->task, 0);
	} else if (ticket.inlet) {
		shca_task_run(&ticket.inlet->task, WAITING);
	}
}

void shca_inlets_init(struct shca_inlets *inlets, const struct shca_service *service,
		      struct net *net, int vrf)
{
	inlets->service = service;
	inlets->net = net;
	inlets->vrf = vrf;
	for (int i = 0; i < ARRAY_SIZE(inlets->all); i++) {
		shca_task_init(&inlets->all[i].task, turn);
		skb_queue_head_init(&inlets->all[i].queue);
		inlets->all[i].inlets = inlets;
	}
}

void shca_inlets_destroy(struct shca_inlets *inlets)
{
	for (int i = 0; i < ARRAY_SIZE(inlets->all); i++) {
		shca_task_pause(&inlets->all[i].task);
		__skb_queue_purge(&inlets->all[i].queue);
	}
}
