// SPDX-License-Identifier: GPL-2.0
#include <linux/if_vlan.h>
#include <linux/pkt_sched.h>

#include "link/lane.h"
#include "link/udp.h"

/*
 * Packets can outlive this module in a qdisc. So the socket keeps its stock
 * sk_write_space, and we wait on it as a process would.
 */
static int sock_writable(wait_queue_entry_t *waiter, unsigned int mode, int sync, void *key)
{
	struct shca_lane *lane = container_of(waiter, struct shca_lane, waiter);

	list_del_init(&waiter->entry);
	wake_up_all(&lane->port->writable);
	return 0;
}

int shca_lanes_open(struct shca_lane *lanes, struct shca_port *port, struct net *net, int family)
{
	for (struct shca_lane *lane = lanes; lane < lanes + SHCA_LANES; lane++) {
		int err = shca_udp_socket(net, family, &lane->sock);

		if (err) {
			shca_lanes_close(lanes);
			return err;
		}

		lane->port = port;
		lane->sock->sk->sk_sndbuf = SHCA_LANE_BYTES;
		init_waitqueue_func_entry(&lane->waiter, sock_writable);
		INIT_LIST_HEAD(&lane->waiter.entry);
	}
	return 0;
}

void shca_lanes_close(struct shca_lane *lanes)
{
	for (struct shca_lane *lane = lanes; lane < lanes + SHCA_LANES && lane->sock; lane++) {
		scoped_guard(spinlock_irqsave, &lane->sock->wq.wait.lock)
			list_del_init(&lane->waiter.entry);
		sock_release(lane->sock);
		lane->sock = NULL;
		wake_up_all(&lane->port->writable);
	}
}

bool shca_lane_has_room(struct shca_lane *lane, struct shca_path *path, bool urgent)
{
	wait_queue_head_t *queue = &lane->sock->wq.wait;
	u32 limit = SHCA_LANE_BYTES;

	/* Those who wait are woken at half, and must not be kept from that by the others. */
	if (urgent)
		limit *= 2;
	else if (!list_empty_careful(&lane->waiter.entry))
		limit /= 2;

	if (shca_lane_queued(lane) < limit)
		return true;

	shca_path_wait(lane->port, path);
	scoped_guard(spinlock_irqsave, &queue->lock)
		if (list_empty(&lane->waiter.entry))
			__add_wait_queue(queue, &lane->waiter);

	/* Pairs with skwq_has_sleeper(): the last packet may have left meanwhile. */
	smp_mb();
	return shca_lane_queued(lane) < limit;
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
