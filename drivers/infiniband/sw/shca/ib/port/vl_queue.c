// SPDX-License-Identifier: GPL-2.0
#include "ib/node.h"
#include "ib/port/vl_queue.h"

/*
 * The most that an adapter's QPs may queue on one VL, in flow control credits (about bytes). MADs
 * and other bursts marked urgent may exceed it.
 */
#define SENDER_BACKLOG		SZ_64K

/*
 * Start-time fair queueing across input ports, weighted by their share. Returns the entry after
 * which @held belongs.
 */
static struct list_head *shca_vl_find_position(struct shca_vl *vl, struct shca_phys_port *in,
					       struct shca_held *held)
{
	u64 *next = &in->egress.vls[held->burst.vl].next_vtime;
	struct shca_held *before;

	held->qinfo.vtime = max(*next, vl->vtime);
	*next = held->qinfo.vtime + div_u64((u64)shca_credits_for(&held->burst) * SHCA_MAX_SHARE,
					    READ_ONCE(in->share));
	list_for_each_entry_reverse(before, &vl->queue, node)
		if (before->qinfo.vtime <= held->qinfo.vtime)
			break;
	return &before->node;
}

static void shca_vl_enqueue(struct shca_phys_port *in, struct shca_egress *egress,
			    struct shca_held *held)
{
	struct shca_vl *vl = &egress->vls[held->burst.vl];

	spin_lock(&egress->lock);
	if (!vl->backlog)
		WRITE_ONCE(vl->moved_at, ktime_get_ns());
	WRITE_ONCE(vl->backlog, vl->backlog + shca_credits_for(&held->burst));
	WRITE_ONCE(egress->waiting, egress->waiting | BIT(held->burst.vl));
	list_add(&held->node,
		 egress->shared ? shca_vl_find_position(vl, in, held) : vl->queue.prev);
	spin_unlock(&egress->lock);
	shca_egress_post(egress, SHCA_EGRESS_WORK);
}

static int shca_vl_refuse(struct shca_phys_port *in, const struct shca_burst *burst)
{
	bool management = burst->vl == SHCA_VL15;

	if (!burst->origin->local)
		shca_phys_port_count(in, management ? SHCA_VL15_DROPPED : SHCA_RCV_ERRORS,
				     burst->packets);
	return -ENOBUFS;
}

int shca_vl_add(struct shca_phys_port *in, u8 in_vl, u32 credits, struct shca_phys_port *out,
		struct shca_burst *burst)
{
	bool room = shca_credits_take(in, in_vl, credits);
	struct shca_held *held;

	if (in->num && in_vl != SHCA_VL15)
		shca_errors_note_buffer(in, !room);
	if (!room)
		return shca_vl_refuse(in, burst);

	held = shca_burst_hold(burst);
	if (!held) {
		shca_credits_return(in, in_vl, credits);
		return shca_vl_refuse(in, burst);
	}

	held->origin.local = false;
	held->burst.sent = 0;
	held->qinfo = (struct shca_queue_info){
		.since = burst->flooded_at ?: ktime_get_ns(),
		.credits = credits, .port_num = in->num, .vl = in_vl,
	};
	shca_vl_enqueue(in, &out->egress, held);
	return 0;
}

static u32 shca_vl_queued(struct shca_fair_queue *queue)
{
	const struct shca_vl_senders *senders = container_of(queue, typeof(*senders), queue);

	return shca_egress_backlog(senders->egress, senders->vl);
}

static void shca_vl_notify(struct shca_fair_queue *queue, u32 limit)
{
	const struct shca_vl_senders *senders = container_of(queue, typeof(*senders), queue);

	spin_lock(&senders->egress->lock);
	senders->egress->vls[senders->vl].wake_below = limit;
	spin_unlock(&senders->egress->lock);
}

static const struct shca_fair_queue_ops vl_ops = {
	.queued = shca_vl_queued,
	.notify = shca_vl_notify,
	.max_limit = SENDER_BACKLOG,
};

int shca_vl_senders_create(struct shca_end_port *end)
{
	end->senders = kcalloc(SHCA_NUM_VLS, sizeof(*end->senders), GFP_KERNEL);
	if (!end->senders)
		return -ENOMEM;

	for (int vl = 0; vl < SHCA_NUM_VLS; vl++) {
		shca_fair_queue_init(&end->senders[vl].queue, &vl_ops, &shca_real_clock);
		end->senders[vl].egress = &end->phys->egress;
		end->senders[vl].vl = vl;
	}
	return 0;
}

void shca_vl_senders_destroy(struct shca_end_port *end)
{
	for (int vl = 0; end->senders && vl < SHCA_NUM_VLS; vl++)
		shca_fair_queue_destroy(&end->senders[vl].queue);
	kfree(end->senders);
}

struct shca_held *shca_vl_first(struct shca_phys_port *port, u8 vl)
{
	struct shca_held *held;

	spin_lock(&port->egress.lock);
	held = list_first_entry_or_null(&port->egress.vls[vl].queue, struct shca_held, node);
	spin_unlock(&port->egress.lock);
	return held;
}

/*
 * Takes @credits off the VL's backlog, and with @all unlinks @held. Returns whether to wake
 * senders.
 */
static bool shca_vl_shorten(struct shca_egress *egress, struct shca_held *held, u32 credits,
			    bool all)
{
	struct shca_vl *vl = &egress->vls[held->burst.vl];
	bool wake;

	spin_lock(&egress->lock);
	if (all)
		list_del(&held->node);
	vl->vtime = max(vl->vtime, held->qinfo.vtime);
	WRITE_ONCE(vl->backlog, vl->backlog - credits);
	if (!vl->backlog)
		WRITE_ONCE(egress->waiting, egress->waiting & ~BIT(held->burst.vl));
	wake = vl->backlog < vl->wake_below;
	if (wake)
		vl->wake_below = 0;
	spin_unlock(&egress->lock);
	return wake;
}

void shca_vl_take(struct shca_phys_port *port, struct shca_held *held, u32 packets, u64 now)
{
	u32 gone = shca_credits_for(&held->burst), returned = held->qinfo.credits;
	bool all = packets == held->burst.packets;

	if (!all) {
		shca_burst_skip(&held->burst, packets);
		held->burst.hdr.psn &= SHCA_PSN_MASK;
		gone -= shca_credits_for(&held->burst);
		returned = min(returned, gone);
		held->qinfo.credits -= returned;
	}

	WRITE_ONCE(port->egress.vls[held->burst.vl].moved_at, now);
	if (shca_vl_shorten(&port->egress, held, gone, all))
		shca_fair_queue_drained(&port->end->senders[held->burst.vl].queue);
	shca_credits_return(&port->node->ports[held->qinfo.port_num], held->qinfo.vl, returned);
	if (all)
		shca_held_free(held);
}
