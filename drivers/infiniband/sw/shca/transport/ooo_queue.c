// SPDX-License-Identifier: GPL-2.0
#include "transport/ooo_queue.h"

#define MAX_TOLERANCE	512

void shca_early_init(struct shca_early *early, atomic_t *pool)
{
	*early = (struct shca_early){ .pool = pool, .tolerance = SHCA_MIN_TOLERANCE };
	INIT_LIST_HEAD(&early->bursts);
}

void shca_early_clear(struct shca_early *early)
{
	shca_held_free_all(&early->bursts);
	atomic_sub(early->cost, early->pool);
	early->cost = 0;
	early->packets = 0;
	early->has_lost = false;
	early->deferred = false;
}

bool shca_early_has_room(const struct shca_early *early)
{
	return early->packets < SHCA_MAX_WINDOW && early->cost < SHCA_EARLY_BYTES &&
	       atomic_read(early->pool) < SHCA_EARLY_POOL_BYTES;
}

static void add(struct shca_early *early, struct shca_held *held, struct list_head *after)
{
	list_add(&held->node, after);
	early->packets += held->burst.packets;
	early->cost += held->cost;
	atomic_add(held->cost, early->pool);
}

/* New packets belong near the end, and those that are sent again near the front. */
static struct list_head *place_of(struct shca_early *early, u32 psn)
{
	struct list_head *front = early->bursts.next, *back = early->bursts.prev;

	for (; front != &early->bursts; front = front->next, back = back->prev) {
		if (!shca_psn_after(list_entry(back, struct shca_held, node)->burst.hdr.psn, psn))
			return back;
		if (shca_psn_after(list_entry(front, struct shca_held, node)->burst.hdr.psn, psn))
			return front->prev;
	}
	return &early->bursts;
}

/* An ACK has the PSN of another packet, and stands for none. */
static bool covers(const struct shca_burst *kept, const struct shca_burst *burst)
{
	return shca_hdr_op(&kept->hdr) == shca_hdr_op(&burst->hdr) &&
	       kept->hdr.syndrome == burst->hdr.syndrome &&
	       !shca_psn_before(kept->hdr.psn + kept->packets, burst->hdr.psn + burst->packets);
}

bool shca_early_keep(struct shca_early *early, struct shca_burst *burst)
{
	struct shca_held *held;
	struct list_head *after;

	after = place_of(early, burst->hdr.psn);
	if (after != &early->bursts &&
	    covers(&list_entry(after, struct shca_held, node)->burst, burst))
		return false;

	held = shca_burst_hold(burst);
	if (!held)
		return false;

	held->burst.early = true;
	add(early, held, after);
	return true;
}

struct shca_held *shca_early_take(struct shca_early *early)
{
	struct shca_held *held = shca_early_first(early);

	if (held) {
		list_del(&held->node);
		early->packets -= held->burst.packets;
		early->cost -= held->cost;
		atomic_sub(held->cost, early->pool);
	}
	return held;
}

void shca_early_put_back(struct shca_early *early, struct shca_held *held)
{
	add(early, held, &early->bursts);
}

u64 shca_gap_wait_ns(const struct shca_early *early, u64 now)
{
	if (now >= early->lossy_until)
		return SHCA_GAP_WAIT_NS;
	return min_t(u64, early->tolerance * SHCA_WAIT_PER_PACKET_NS, SHCA_GAP_WAIT_NS);
}

bool shca_gap_witness(struct shca_early *early, u32 witnesses, u64 now)
{
	early->witnesses += witnesses;
	return now < early->lossy_until && early->witnesses > early->tolerance;
}

void shca_gap_set_lost(struct shca_early *early, u32 psn, u64 now)
{
	early->lost_psn = psn;
	early->has_lost = true;
	early->lossy_until = now + SHCA_LOSSY_FOR_NS;
	if (early->tolerance > SHCA_MIN_TOLERANCE)
		early->tolerance--;
}

void shca_gap_was_late(struct shca_early *early)
{
	early->tolerance = min(2 * early->tolerance, MAX_TOLERANCE);
	early->has_lost = false;
}
