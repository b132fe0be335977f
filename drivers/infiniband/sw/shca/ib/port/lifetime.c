// SPDX-License-Identifier: GPL-2.0
#include <linux/bitfield.h>

#include "ib/node.h"
#include "ib/port/lifetime.h"
#include "ib/port/vl_queue.h"

/* A lifetime is 4.096 us times two to the power of its code. A higher one than this is for ever. */
#define MAX_CODE	19

/* A lane that has stalled discards all, for this many lifetimes of its head. */
#define STALL_LIFETIMES	8

/*
 * No manager sets an adapter's lifetime. Its QPs' timeouts run only while their packets leave, so
 * it empties a lane that stands still for this long, or they would neither fail nor migrate.
 */
#define ADAPTER_LIFETIME_NS	(10 * NSEC_PER_SEC)
#define ADAPTER_STALL_NS	(10 * NSEC_PER_MSEC)

/* 0 is for ever. */
static u64 lifetime_ns(u8 code)
{
	return code > MAX_CODE ? 0 : 4096ULL << code;
}

static bool is_over(struct shca_ibport *port, u64 since, u64 lifetime, u64 now)
{
	if (!lifetime)
		return false;

	shca_egress_wake_by(&port->egress, since + lifetime);
	return since + lifetime <= now;
}

static bool discard(struct shca_ibport *port, struct shca_held *held, enum shca_counter cause,
		    u64 now)
{
	shca_ibport_discard(port, cause, held->burst.packets);
	shca_vl_take(port, held, held->burst.packets, now);
	return true;
}

bool shca_lifetime_expire(struct shca_ibport *port, u64 now)
{
	unsigned long lanes = port->num ? READ_ONCE(port->egress.waiting) : 0;
	u64 lifetime = lifetime_ns(READ_ONCE(port->node->lifetime));
	int lane;

	for_each_set_bit(lane, &lanes, SHCA_DATA_LANES) {
		struct shca_held *held = shca_vl_first(port, lane);

		if (port->egress.lanes[lane].stalled_until > now)
			return discard(port, held, SHCA_HEAD_DISCARDS, now);
		if (shca_is_switch(port->node) && is_over(port, held->stay.since, lifetime, now))
			return discard(port, held, SHCA_LIFETIME_DISCARDS, now);
	}
	return false;
}

bool shca_lifetime_expire_heads(struct shca_ibport *port, unsigned long lanes, u64 now)
{
	u8 lifetimes = READ_ONCE(port->config.lifetimes), count = FIELD_GET(SHCA_STALL_COUNT, lifetimes);
	bool adapter = shca_is_adapter(port->node);
	u64 lifetime = adapter ? ADAPTER_LIFETIME_NS : lifetime_ns(lifetimes & SHCA_HEAD_LIFETIME);
	int number;

	if (!port->num)
		return false;

	for_each_set_bit(number, &lanes, SHCA_DATA_LANES) {
		struct shca_vl *lane = &port->egress.lanes[number];

		if (!is_over(port, READ_ONCE(lane->moved_at), lifetime, now))
			continue;

		if (adapter) {
			lane->stalled_until = now + ADAPTER_STALL_NS;
		} else if (count && ++lane->expiries >= count) {
			lane->stalled_until = now + STALL_LIFETIMES * lifetime;
			lane->expiries = 0;
		}
		return discard(port, shca_vl_first(port, number), SHCA_HEAD_DISCARDS, now);
	}
	return false;
}
