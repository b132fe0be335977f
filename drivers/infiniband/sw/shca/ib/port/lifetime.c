// SPDX-License-Identifier: GPL-2.0
#include <linux/bitfield.h>

#include "ib/node.h"
#include "ib/port/lifetime.h"
#include "ib/port/vl_queue.h"

/* A lifetime is 4.096 us times two to the power of its code. A code above this means infinite. */
#define MAX_CODE	19

/* A stalled VL discards all packets for this many times HOQLife. */
#define STALL_LIFETIMES	8

/*
 * No subnet manager sets an adapter's HOQLife. But a QP's ACK timer starts only once its packets
 * have left, so a blocked VL would keep the QP from failing or migrating. The adapter therefore
 * empties a VL that has sent nothing for this long.
 */
#define ADAPTER_LIFETIME_NS	(10 * NSEC_PER_SEC)
#define ADAPTER_STALL_NS	(10 * NSEC_PER_MSEC)

/* Returns 0 for an infinite lifetime. */
static u64 shca_lifetime_ns(u8 code)
{
	return code > MAX_CODE ? 0 : 4096ULL << code;
}

static bool shca_lifetime_is_over(struct shca_phys_port *port, u64 since, u64 lifetime, u64 now)
{
	if (!lifetime)
		return false;

	shca_egress_wake_by(&port->egress, since + lifetime);
	return since + lifetime <= now;
}

static bool shca_lifetime_discard(struct shca_phys_port *port, struct shca_held *held,
				  enum shca_counter cause, u64 now)
{
	shca_phys_port_discard(port, cause, held->burst.packets);
	shca_vl_take(port, held, held->burst.packets, now);
	return true;
}

bool shca_lifetime_expire(struct shca_phys_port *port, u64 now)
{
	unsigned long vls = port->num ? READ_ONCE(port->egress.waiting) : 0;
	u64 lifetime = shca_lifetime_ns(READ_ONCE(port->node->lifetime));
	int vl;

	for_each_set_bit(vl, &vls, SHCA_DATA_VLS) {
		struct shca_held *held = shca_vl_first(port, vl);

		if (port->egress.vls[vl].stalled_until > now)
			return shca_lifetime_discard(port, held, SHCA_HOQ_DISCARDS, now);
		if (shca_is_switch(port->node) &&
		    shca_lifetime_is_over(port, held->qinfo.since, lifetime, now))
			return shca_lifetime_discard(port, held, SHCA_LIFETIME_DISCARDS, now);
	}
	return false;
}

bool shca_lifetime_expire_hoq(struct shca_phys_port *port, unsigned long vls, u64 now)
{
	u8 stall_hoq = READ_ONCE(port->config.stall_hoq);
	u8 count = FIELD_GET(SHCA_STALL_COUNT, stall_hoq);
	bool adapter = shca_is_adapter(port->node);
	u64 lifetime = adapter ? ADAPTER_LIFETIME_NS : shca_lifetime_ns(stall_hoq & SHCA_HOQ_LIFE);
	int number;

	if (!port->num)
		return false;

	for_each_set_bit(number, &vls, SHCA_DATA_VLS) {
		struct shca_vl *vl = &port->egress.vls[number];

		if (!shca_lifetime_is_over(port, READ_ONCE(vl->moved_at), lifetime, now))
			continue;

		if (adapter) {
			vl->stalled_until = now + ADAPTER_STALL_NS;
		} else if (count && ++vl->expiries >= count) {
			vl->stalled_until = now + STALL_LIFETIMES * lifetime;
			vl->expiries = 0;
		}
		return shca_lifetime_discard(port, shca_vl_first(port, number), SHCA_HOQ_DISCARDS,
					     now);
	}
	return false;
}
