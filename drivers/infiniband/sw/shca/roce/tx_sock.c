// SPDX-License-Identifier: GPL-2.0
#include <linux/if_vlan.h>
#include <linux/pkt_sched.h>

#include "roce/tx_sock.h"
#include "udp/udp.h"

/*
 * Packets can outlive this module in a qdisc. So the socket keeps its stock
 * sk_write_space, and we wait on it as a process would.
 */
static int sock_writable(wait_queue_entry_t *waiter, unsigned int mode, int sync, void *key)
{
	list_del_init(&waiter->entry);
	shca_fair_queue_drained(&container_of(waiter, struct shca_lane, waiter)->senders);
	return 0;
}

static u32 lane_queued(struct shca_fair_queue *queue)
{
	return shca_lane_queued(container_of(queue, struct shca_lane, senders));
}

/* A socket wakes its waiters when half of its buffer is free. */
static void lane_notify(struct shca_fair_queue *queue, u32 limit)
{
	struct shca_lane *lane = container_of(queue, struct shca_lane, senders);
	wait_queue_head_t *waiters = &lane->sock->wq.wait;

	WRITE_ONCE(lane->sock->sk->sk_sndbuf, limit);
	scoped_guard(spinlock_irqsave, &waiters->lock)
		if (list_empty(&lane->waiter.entry))
			__add_wait_queue(waiters, &lane->waiter);
}

static const struct shca_fair_queue_ops lane_ops = {
	.queued = lane_queued,
	.notify = lane_notify,
	.max_limit = SHCA_LANE_BYTES,
};

int shca_lanes_open(struct shca_lane *lanes, struct net *net, int family)
{
	for (struct shca_lane *lane = lanes; lane < lanes + SHCA_LANES; lane++) {
		int err = shca_udp_socket(net, family, &lane->sock);

		if (err) {
			shca_lanes_close(lanes);
			return err;
		}

		shca_fair_queue_init(&lane->senders, &lane_ops, &shca_real_clock);
		init_waitqueue_func_entry(&lane->waiter, sock_writable);
		INIT_LIST_HEAD(&lane->waiter.entry);
	}
	return 0;
}

void shca_lanes_close(struct shca_lane *lanes)
{
	for (struct shca_lane *lane = lanes; lane < lanes + SHCA_LANES && lane->sock; lane++) {
		shca_fair_queue_destroy(&lane->senders);
		scoped_guard(spinlock_irqsave, &lane->sock->wq.wait.lock)
			list_del_init(&lane->waiter.entry);
		sock_release(lane->sock);
		lane->sock = NULL;
	}
}

static bool tags_with(struct net_device *vlan, u32 priority, u8 sl)
{
	return vlan_dev_get_egress_qos_mask(vlan, priority) >> VLAN_PRIO_SHIFT == sl % SHCA_LANES;
}

/*
 * A VLAN interface takes the tag's priority from its egress map, whatever the skb has
 * in it. The connection manager takes the service level from there too, so go back.
 */
u32 shca_lane_priority(struct net_device *ndev, u8 sl)
{
	if (!is_vlan_dev(ndev) || tags_with(ndev, sl, sl))
		return sl;

	for (u32 priority = 0; priority <= TC_PRIO_MAX; priority++)
		if (tags_with(ndev, priority, sl))
			return priority;
	return sl;
}
