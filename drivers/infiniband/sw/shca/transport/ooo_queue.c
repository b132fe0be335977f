// SPDX-License-Identifier: GPL-2.0
#include "transport/ooo_queue.h"

#define MAX_TOLERANCE	512

void shca_ooo_init(struct shca_ooo_queue *ooo, atomic_t *pool)
{
	*ooo = (struct shca_ooo_queue){ .pool = pool, .tolerance = SHCA_MIN_TOLERANCE };
	INIT_LIST_HEAD(&ooo->bursts);
}

void shca_ooo_clear(struct shca_ooo_queue *ooo)
{
	shca_held_free_all(&ooo->bursts);
	atomic_sub(ooo->cost, ooo->pool);
	ooo->cost = 0;
	ooo->packets = 0;
	ooo->has_lost = false;
	ooo->deferred = false;
}

bool shca_ooo_has_room(const struct shca_ooo_queue *ooo)
{
	return ooo->packets < SHCA_MAX_CWND && ooo->cost < SHCA_OOO_BYTES &&
	       atomic_read(ooo->pool) < SHCA_OOO_POOL_BYTES;
}

static void shca_ooo_add(struct shca_ooo_queue *ooo, struct shca_held *held,
			 struct list_head *after)
{
	list_add(&held->node, after);
	ooo->packets += held->burst.packets;
	ooo->cost += held->cost;
	atomic_add(held->cost, ooo->pool);
}

/*
 * Returns the entry after which @psn belongs. The search runs from both ends, because new packets
 * belong near the tail and resent ones near the head.
 */
static struct list_head *shca_ooo_find_position(struct shca_ooo_queue *ooo, u32 psn)
{
	struct list_head *front = ooo->bursts.next, *back = ooo->bursts.prev;

	for (; front != &ooo->bursts; front = front->next, back = back->prev) {
		if (!shca_psn_after(list_entry(back, struct shca_held, node)->burst.hdr.psn, psn))
			return back;
		if (shca_psn_after(list_entry(front, struct shca_held, node)->burst.hdr.psn, psn))
			return front->prev;
	}
	return &ooo->bursts;
}

/*
 * Returns whether @kept makes @burst a duplicate. An ACK reuses the PSN of another packet, so the
 * operations must match too.
 */
static bool shca_ooo_covers(const struct shca_burst *kept, const struct shca_burst *burst)
{
	return shca_hdr_op(&kept->hdr) == shca_hdr_op(&burst->hdr) &&
	       kept->hdr.syndrome == burst->hdr.syndrome &&
	       !shca_psn_before(kept->hdr.psn + kept->packets, burst->hdr.psn + burst->packets);
}

bool shca_ooo_keep(struct shca_ooo_queue *ooo, struct shca_burst *burst)
{
	struct shca_held *held;
	struct list_head *after;

	after = shca_ooo_find_position(ooo, burst->hdr.psn);
	if (after != &ooo->bursts &&
	    shca_ooo_covers(&list_entry(after, struct shca_held, node)->burst, burst))
		return false;

	held = shca_burst_hold(burst);
	if (!held)
		return false;

	held->burst.was_queued = true;
	shca_ooo_add(ooo, held, after);
	return true;
}

struct shca_held *shca_ooo_take(struct shca_ooo_queue *ooo)
{
	struct shca_held *held = shca_ooo_first(ooo);

	if (held) {
		list_del(&held->node);
		ooo->packets -= held->burst.packets;
		ooo->cost -= held->cost;
		atomic_sub(held->cost, ooo->pool);
	}
	return held;
}

void shca_ooo_put_back(struct shca_ooo_queue *ooo, struct shca_held *held)
{
	shca_ooo_add(ooo, held, &ooo->bursts);
}

u64 shca_gap_wait_ns(const struct shca_ooo_queue *ooo, u64 now)
{
	if (now >= ooo->lossy_until)
		return SHCA_GAP_WAIT_NS;
	return min_t(u64, ooo->tolerance * SHCA_WAIT_PER_PACKET_NS, SHCA_GAP_WAIT_NS);
}

bool shca_gap_count_later(struct shca_ooo_queue *ooo, u32 later_packets, u64 now)
{
	ooo->later_packets += later_packets;
	return now < ooo->lossy_until && ooo->later_packets > ooo->tolerance;
}

void shca_gap_set_lost(struct shca_ooo_queue *ooo, u32 psn, u64 now)
{
	ooo->lost_psn = psn;
	ooo->has_lost = true;
	ooo->lossy_until = now + SHCA_LOSSY_FOR_NS;
	if (ooo->tolerance > SHCA_MIN_TOLERANCE)
		ooo->tolerance--;
}

void shca_gap_was_late(struct shca_ooo_queue *ooo)
{
	ooo->tolerance = min(2 * ooo->tolerance, MAX_TOLERANCE);
	ooo->reordered = true;
	ooo->has_lost = false;
}
