// SPDX-License-Identifier: GPL-2.0
#include "ib/node.h"
#include "ib/port/vl_queue.h"

/* The most that an adapter has ready to send on a VL, but for urgent bursts. */
#define SENDER_BACKLOG		SZ_64K

/* Each way in gets its share: a burst goes by when it would start if each had a cable that wide. */
static struct list_head *place_by_share(struct shca_vl *lane, struct shca_ibport *in,
					struct shca_held *held)
{
	u64 *next = &in->egress.lanes[held->burst.lane].next_turn;
	struct shca_held *before;

	held->stay.turn = max(*next, lane->turn);
	*next = held->stay.turn + div_u64((u64)shca_credits_for(&held->burst) * SHCA_MAX_SHARE,
					  READ_ONCE(in->share));
	list_for_each_entry_reverse(before, &lane->queue, node)
		if (before->stay.turn <= held->stay.turn)
			break;
	return &before->node;
}

static void add(struct shca_ibport *in, struct shca_egress *egress, struct shca_held *held)
{
	struct shca_vl *lane = &egress->lanes[held->burst.lane];

	spin_lock(&egress->lock);
	if (!lane->backlog)
		WRITE_ONCE(lane->moved_at, ktime_get_ns());
	WRITE_ONCE(lane->backlog, lane->backlog + shca_credits_for(&held->burst));
	WRITE_ONCE(egress->waiting, egress->waiting | BIT(held->burst.lane));
	list_add(&held->node, egress->shared ? place_by_share(lane, in, held) : lane->queue.prev);
	spin_unlock(&egress->lock);
	shca_egress_tell(egress, SHCA_EGRESS_WORK);
}

static int refuse(struct shca_ibport *in, const struct shca_burst *burst)
{
	bool management = burst->lane == SHCA_MANAGEMENT_VL;

	if (!burst->origin->local)
		shca_ibport_count(in, management ? SHCA_VL15_DROPPED : SHCA_RCV_ERRORS,
				  burst->packets);
	return -ENOBUFS;
}

int shca_vl_add(struct shca_ibport *in, u8 in_lane, u32 credits, struct shca_ibport *out,
		struct shca_burst *burst)
{
	bool room = shca_credits_take(in, in_lane, credits);
	struct shca_held *held;

	if (in->num && in_lane != SHCA_MANAGEMENT_VL)
		shca_errors_note_buffer(in, !room);
	if (!room)
		return refuse(in, burst);

	held = shca_burst_hold(burst);
	if (!held) {
		shca_credits_return(in, in_lane, credits);
		return refuse(in, burst);
	}

	held->origin.local = false;
	held->burst.sent = 0;
	held->stay = (struct shca_stay){
		.since = burst->flooded_at ?: ktime_get_ns(),
		.credits = credits, .port_num = in->num, .lane = in_lane,
	};
	add(in, &out->egress, held);
	return 0;
}

static u32 vl_queued(struct shca_fair_queue *queue)
{
	const struct shca_vl_senders *senders = container_of(queue, typeof(*senders), queue);

	return shca_egress_backlog(senders->egress, senders->lane);
}

static void vl_notify(struct shca_fair_queue *queue, u32 limit)
{
	const struct shca_vl_senders *senders = container_of(queue, typeof(*senders), queue);

	spin_lock(&senders->egress->lock);
	senders->egress->lanes[senders->lane].wake_below = limit;
	spin_unlock(&senders->egress->lock);
}

static const struct shca_fair_queue_ops vl_ops = {
	.queued = vl_queued,
	.notify = vl_notify,
	.max_limit = SENDER_BACKLOG,
};

int shca_vl_senders_create(struct shca_endport *end)
{
	end->senders = kcalloc(SHCA_NUM_LANES, sizeof(*end->senders), GFP_KERNEL);
	if (!end->senders)
		return -ENOMEM;

	for (int lane = 0; lane < SHCA_NUM_LANES; lane++) {
		shca_fair_queue_init(&end->senders[lane].queue, &vl_ops, &shca_real_clock);
		end->senders[lane].egress = &end->at->egress;
		end->senders[lane].lane = lane;
	}
	return 0;
}

void shca_vl_senders_destroy(struct shca_endport *end)
{
	for (int lane = 0; end->senders && lane < SHCA_NUM_LANES; lane++)
		shca_fair_queue_destroy(&end->senders[lane].queue);
	kfree(end->senders);
}

struct shca_held *shca_vl_first(struct shca_ibport *port, u8 lane)
{
	struct shca_held *held;

	spin_lock(&port->egress.lock);
	held = list_first_entry_or_null(&port->egress.lanes[lane].queue, struct shca_held, node);
	spin_unlock(&port->egress.lock);
	return held;
}

/* True if senders are to be woken. */
static bool shorten(struct shca_egress *egress, struct shca_held *held, u32 credits, bool all)
{
	struct shca_vl *lane = &egress->lanes[held->burst.lane];
	bool wake;

	spin_lock(&egress->lock);
	if (all)
		list_del(&held->node);
	lane->turn = max(lane->turn, held->stay.turn);
	WRITE_ONCE(lane->backlog, lane->backlog - credits);
	if (!lane->backlog)
		WRITE_ONCE(egress->waiting, egress->waiting & ~BIT(held->burst.lane));
	wake = lane->backlog < lane->wake_below;
	if (wake)
		lane->wake_below = 0;
	spin_unlock(&egress->lock);
	return wake;
}

void shca_vl_take(struct shca_ibport *port, struct shca_held *held, u32 packets, u64 now)
{
	u32 gone = shca_credits_for(&held->burst), returned = held->stay.credits;
	bool all = packets == held->burst.packets;

	if (!all) {
		shca_burst_skip(&held->burst, packets);
		held->burst.hdr.psn &= SHCA_PSN_MASK;
		gone -= shca_credits_for(&held->burst);
		returned = min(returned, gone);
		held->stay.credits -= returned;
	}

	WRITE_ONCE(port->egress.lanes[held->burst.lane].moved_at, now);
	if (shorten(&port->egress, held, gone, all))
		shca_fair_queue_drained(&port->end->senders[held->burst.lane].queue);
	shca_credits_return(&port->node->ports[held->stay.port_num], held->stay.lane, returned);
	if (all)
		shca_held_free(held);
}
