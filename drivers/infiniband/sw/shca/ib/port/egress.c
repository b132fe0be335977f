// SPDX-License-Identifier: GPL-2.0
#include "compat/compat.h"
#include "ib/node.h"
#include "ib/port/lifetime.h"
#include "ib/port/vl_queue.h"
#include "ib/tunnel/remote.h"

#define QUANTA_PER_RUN		16

/*
 * A quantum is the data that is sent at once. On a cable with a rate it is one millisecond's worth,
 * and it may be sent up to LEAD_NS before the cable is free.
 */
#define QUANTA_PER_SECOND	1000
#define LEAD_NS			(500 * NSEC_PER_USEC)

/* After a late timer, a busy cable may send faster to make up for this much lost time. */
#define CATCH_UP_NS		(8 * NSEC_PER_MSEC)

/*
 * Retry intervals for when no wake-up will come: an RDMA device that had no room for a burst, and a
 * remote cable whose credit grant may have been lost.
 */
#define RECEIVER_RETRY_NS	(200 * NSEC_PER_USEC)
#define REMOTE_RETRY_NS		(20 * NSEC_PER_MSEC)

/* A data VL that is in neither arbitration table is never served. */
static bool shca_egress_may_send(struct shca_phys_port *port, u8 vl)
{
	const struct shca_egress *egress = &port->egress;

	return (vl == SHCA_VL15 || (READ_ONCE(egress->arbiter.vls) & BIT(vl))) &&
	       shca_has_credit(port, vl, READ_ONCE(egress->vls[vl].in_flight));
}

bool shca_egress_is_clear(struct shca_phys_port *port, u8 vl)
{
	const struct shca_cable *cable = &port->cable;

	if (shca_egress_backlog(&port->egress, vl))
		return false;

	/*
	 * Bursts for the management agents at port 0 always go through the queue, so that no chain
	 * of MADs and responses can overflow the stack. An RDMA device is called directly.
	 */
	if (!port->num)
		return shca_is_device(port->node);
	return !READ_ONCE(cable->rate) && !READ_ONCE(cable->delay_us) &&
	       !READ_ONCE(cable->bits_per_error) &&
	       !READ_ONCE(port->egress.vls[vl].in_flight) && shca_egress_may_send(port, vl);
}

static void shca_egress_add_in_flight(struct shca_egress *egress, const struct shca_burst *burst,
				      int times)
{
	struct shca_vl *vl = &egress->vls[burst->vl];

	WRITE_ONCE(vl->in_flight, vl->in_flight + times * shca_credits_for(burst));
}

/* Bursts stay in order on a cable, even if its delay has just been shortened. */
static void shca_egress_put_on_cable(struct shca_phys_port *port, struct shca_burst *burst, u64 now)
{
	u64 delay = (u64)READ_ONCE(port->cable.delay_us) * NSEC_PER_USEC;
	struct shca_held *held;

	if (!delay && list_empty(&port->egress.on_cable)) {
		shca_cable_depart(port, burst);
		return;
	}

	held = shca_burst_hold(burst);
	if (!held) {
		shca_phys_port_count(port, SHCA_XMIT_DISCARDS, burst->packets);
		return;
	}

	if (burst->flooded_at)
		held->burst.flooded_at += delay;
	held->qinfo.since = now + delay;
	list_add_tail(&held->node, &port->egress.on_cable);
	shca_egress_add_in_flight(&port->egress, burst, 1);
}

/*
 * Delivers the first burst on the cable if it is due, or with @lose drops it. Returns whether it
 * did either.
 */
static bool shca_egress_take_off_cable(struct shca_phys_port *port, u64 now, bool lose)
{
	struct shca_egress *egress = &port->egress;
	struct shca_held *held = list_first_entry_or_null(&egress->on_cable, typeof(*held), node);
	struct shca_view view;

	if (!held)
		return false;
	if (held->qinfo.since > now && !lose) {
		shca_egress_wake_by(egress, held->qinfo.since);
		return false;
	}

	if (!lose)
		shca_cable_depart(port, shca_held_view(held, &view));
	shca_egress_add_in_flight(egress, &held->burst, -1);
	list_del(&held->node);
	shca_held_free(held);
	return true;
}

static void shca_egress_occupy_cable(struct shca_phys_port *port, u32 bytes, u64 now)
{
	struct shca_egress *egress = &port->egress;
	u64 rate = READ_ONCE(port->cable.rate);

	if (!rate)
		return;

	egress->free_at = max(egress->free_at, egress->busy ? now - CATCH_UP_NS : now);
	egress->free_at += div64_u64((u64)bytes * NSEC_PER_SEC, rate);
}

/* Hands @burst to the node's port 0. Returns how many of its packets were accepted. */
static u32 shca_egress_to_port0(struct shca_phys_port *port, const struct shca_held *held,
				struct shca_burst *burst, u64 now)
{
	struct shca_node *node = port->node;
	u32 packets = burst->packets;

	if (!node->ops->serve(&node->ports[held->qinfo.port_num], burst))
		return packets;

	port->egress.free_at = now + LEAD_NS + RECEIVER_RETRY_NS;
	return min(burst->sent, packets - 1);
}

static u32 shca_egress_to_cable(struct shca_phys_port *port, struct shca_burst *burst, u64 now)
{
	struct shca_vl *vl = &port->egress.vls[burst->vl];
	u32 packets = burst->packets;

	if (READ_ONCE(port->marking.threshold))
		shca_mark_fecn(port, burst, vl->held_back);
	vl->held_back = false;
	vl->expiries = 0;
	shca_egress_occupy_cable(port, shca_burst_bytes(burst), now);
	shca_egress_put_on_cable(port, burst, now);
	return packets;
}

/*
 * Returns the most packets to send at once. It is one if VLs compete, or if the cable has bit
 * errors.
 */
static u32 shca_egress_quantum(const struct shca_phys_port *port, const struct shca_burst *burst,
			       u16 ready)
{
	u64 rate = READ_ONCE(port->cable.rate);

	if (burst->packets == 1 || !is_power_of_2(ready) || READ_ONCE(port->cable.bits_per_error))
		return 1;
	return rate ? max_t(u64, div_u64(rate, QUANTA_PER_SECOND * burst->mtu), 1) : U32_MAX;
}

/* Sends one quantum from one of the VLs in @ready. Returns that VL. */
static u8 shca_egress_send_quantum(struct shca_phys_port *port, u16 ready, u64 now)
{
	struct shca_egress *egress = &port->egress;
	struct shca_burst *burst;
	struct shca_held *held;
	struct shca_view view;
	bool contest;
	u32 packets;
	u8 vl;

	/* VL15 has the highest bit, and always goes first. */
	vl = __fls(ready);
	spin_lock(&egress->lock);
	contest = vl != SHCA_VL15 && hweight16(ready & egress->arbiter.vls) > 1;
	if (contest)
		vl = shca_arbiter_pick(&egress->arbiter, ready);
	held = list_first_entry(&egress->vls[vl].queue, struct shca_held, node);
	burst = shca_held_view(held, &view);
	shca_burst_cut(burst, shca_egress_quantum(port, burst, ready));
	if (contest)
		shca_arbiter_charge(&egress->arbiter, shca_burst_bytes(burst));
	spin_unlock(&egress->lock);

	packets = port->num ? shca_egress_to_cable(port, burst, now) :
		  shca_egress_to_port0(port, held, burst, now);
	if (packets)
		shca_vl_take(port, held, packets, now);
	return vl;
}

static u16 shca_egress_find_ready(struct shca_phys_port *port, unsigned long waiting, u64 now)
{
	struct shca_remote *remote = rcu_dereference(port->remote);
	u16 ready = 0;
	int vl;

	for_each_set_bit(vl, &waiting, SHCA_NUM_VLS) {
		if (shca_egress_may_send(port, vl))
			ready |= BIT(vl);
		else
			port->egress.vls[vl].held_back = true;
	}

	if (remote && ready != waiting) {
		shca_remote_ask_for_credits(remote, now, REMOTE_RETRY_NS);
		shca_egress_wake_by(&port->egress, now + REMOTE_RETRY_NS);
	}
	return ready;
}

static void shca_egress_count_waiting(struct shca_phys_port *port, bool waits, u64 now)
{
	u64 since = port->egress.waiting_since;

	if (waits == !!since)
		return;

	WRITE_ONCE(port->egress.waiting_since, waits ? now : 0);
	if (since)
		atomic64_add(div_u64(now - since, NSEC_PER_USEC),
			     &port->counters.value[SHCA_XMIT_WAIT]);
}

/* Sends, delivers or discards one burst. Returns false if there was nothing to do. */
static bool shca_egress_step(struct shca_phys_port *port)
{
	struct shca_egress *egress = &port->egress;
	u64 now = ktime_get_ns();
	u16 waiting, ready;

	egress->wake_at = U64_MAX;
	if (shca_egress_take_off_cable(port, now, false) || shca_lifetime_expire(port, now))
		return true;

	waiting = READ_ONCE(egress->waiting);
	if (waiting && egress->free_at > now + LEAD_NS) {
		egress->busy = true;
		shca_egress_wake_by(egress, egress->free_at - (port->num ? 0 : LEAD_NS));
		return false;
	}

	ready = shca_egress_find_ready(port, waiting, now);
	shca_egress_count_waiting(port, waiting && !ready, now);
	egress->busy &= !!ready;
	if (ready)
		waiting &= ~BIT(shca_egress_send_quantum(port, ready, now));
	return shca_lifetime_expire_hoq(port, waiting, now) || ready;
}

static void shca_egress_flush(struct shca_phys_port *port)
{
	u64 now = ktime_get_ns();
	struct shca_held *held;

	while (shca_egress_take_off_cable(port, now, true))
		;
	port->egress.free_at = 0;

	/*
	 * Discard the queued bursts, but keep the SMPs on VL15 if the link is up again: they may
	 * have been sent since it came up.
	 */
	for (int vl = 0; vl < SHCA_NUM_VLS; vl++) {
		u32 left = shca_egress_backlog(&port->egress, vl);

		if (vl == SHCA_VL15 && READ_ONCE(port->link.state) != IB_PORT_DOWN)
			break;
		while (left && (held = shca_vl_first(port, vl))) {
			left -= min(left, shca_credits_for(&held->burst));
			shca_phys_port_discard(port, SHCA_INACTIVE_DISCARDS, held->burst.packets);
			shca_vl_take(port, held, held->burst.packets, now);
		}
		port->egress.vls[vl].stalled_until = 0;
	}
}

static u32 shca_egress_run(struct shca_task *task, u32 events)
{
	struct shca_phys_port *port = container_of(task, struct shca_phys_port, egress.task);
	struct shca_remote *remote = rcu_dereference(port->remote);
	struct shca_egress *egress = &port->egress;

	if (events & SHCA_EGRESS_FLUSH)
		shca_egress_flush(port);
	if ((events & SHCA_EGRESS_GRANT) && remote)
		shca_remote_grant(remote, false);

	for (int i = 0; i < QUANTA_PER_RUN; i++) {
		if (shca_egress_step(port))
			continue;
		if (egress->wake_at != U64_MAX)
			hrtimer_start(&egress->timer, ns_to_ktime(egress->wake_at),
				      HRTIMER_MODE_ABS_SOFT);
		return 0;
	}
	return SHCA_EGRESS_WORK;
}

static enum hrtimer_restart shca_egress_timer_fired(struct hrtimer *timer)
{
	shca_egress_post(container_of(timer, struct shca_egress, timer), SHCA_EGRESS_WORK);
	return HRTIMER_NORESTART;
}

void shca_egress_init(struct shca_phys_port *port)
{
	struct shca_egress *egress = &port->egress;

	spin_lock_init(&egress->lock);
	shca_arbiter_init(&egress->arbiter);
	for (int vl = 0; vl < SHCA_NUM_VLS; vl++)
		INIT_LIST_HEAD(&egress->vls[vl].queue);
	shca_task_init(&egress->task, shca_egress_run);
	hrtimer_setup(&egress->timer, shca_egress_timer_fired, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS_SOFT);
	INIT_LIST_HEAD(&egress->on_cable);
}

void shca_egress_destroy(struct shca_phys_port *port)
{
	struct shca_egress *egress = &port->egress;

	hrtimer_cancel(&egress->timer);
	shca_held_free_all(&egress->on_cable);
	for (int vl = 0; vl < SHCA_NUM_VLS; vl++)
		shca_held_free_all(&egress->vls[vl].queue);
}
