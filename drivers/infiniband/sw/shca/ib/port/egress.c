// SPDX-License-Identifier: GPL-2.0
#include "compat/compat.h"
#include "ib/node.h"
#include "ib/port/lifetime.h"
#include "ib/port/vl_queue.h"
#include "ib/tunnel/remote.h"

#define PIECES_PER_TURN		16

/* A cable with a rate takes a millisecond's worth at a time, and a little before it is free. */
#define PIECES_PER_SECOND	1000
#define LEAD_NS			(500 * NSEC_PER_USEC)

/* What it makes up for after a timer that was late. */
#define CATCH_UP_NS		(8 * NSEC_PER_MSEC)

/* For what does not say when it has room again: an adapter, or a remote end whose word was lost. */
#define RECEIVER_RETRY_NS	(200 * NSEC_PER_USEC)
#define REMOTE_RETRY_NS		(20 * NSEC_PER_MSEC)

/* A lane that is in neither table is never served. */
static bool may_send(struct shca_ibport *port, u8 lane)
{
	const struct shca_egress *egress = &port->egress;

	return (lane == SHCA_MANAGEMENT_VL || (READ_ONCE(egress->arbiter.lanes) & BIT(lane))) &&
	       shca_has_credit(port, lane, READ_ONCE(egress->lanes[lane].under_way));
}

bool shca_egress_is_clear(struct shca_ibport *port, u8 lane)
{
	const struct shca_cable *cable = &port->cable;

	if (shca_egress_backlog(&port->egress, lane))
		return false;

	/* Agents answer from the task, so that no chain of requests can fill the stack. */
	if (!port->num)
		return shca_is_device(port->node);
	return !READ_ONCE(cable->rate) && !READ_ONCE(cable->delay_us) &&
	       !READ_ONCE(cable->bits_per_error) &&
	       !READ_ONCE(port->egress.lanes[lane].under_way) && may_send(port, lane);
}

static void add_under_way(struct shca_egress *egress, const struct shca_burst *burst, int times)
{
	struct shca_vl *lane = &egress->lanes[burst->lane];

	WRITE_ONCE(lane->under_way, lane->under_way + times * shca_credits_for(burst));
}

/* A burst that a shorter delay would let overtake others still arrives after them. */
static void put_on_cable(struct shca_ibport *port, struct shca_burst *burst, u64 now)
{
	u64 delay = (u64)READ_ONCE(port->cable.delay_us) * NSEC_PER_USEC;
	struct shca_held *held;

	if (!delay && list_empty(&port->egress.on_cable)) {
		shca_depart(port, burst);
		return;
	}

	held = shca_burst_hold(burst);
	if (!held) {
		shca_ibport_count(port, SHCA_XMIT_DISCARDS, burst->packets);
		return;
	}

	if (burst->flooded_at)
		held->burst.flooded_at += delay;
	held->stay.since = now + delay;
	list_add_tail(&held->node, &port->egress.on_cable);
	add_under_way(&port->egress, burst, 1);
}

/* The first burst on the cable reaches its far end, if it is due, or with @lose nothing. */
static bool take_off_cable(struct shca_ibport *port, u64 now, bool lose)
{
	struct shca_egress *egress = &port->egress;
	struct shca_held *held = list_first_entry_or_null(&egress->on_cable, typeof(*held), node);
	struct shca_view view;

	if (!held)
		return false;
	if (held->stay.since > now && !lose) {
		shca_egress_wake_by(egress, held->stay.since);
		return false;
	}

	if (!lose)
		shca_depart(port, shca_held_view(held, &view));
	add_under_way(egress, &held->burst, -1);
	list_del(&held->node);
	shca_held_free(held);
	return true;
}

static void occupy_cable(struct shca_ibport *port, u32 bytes, u64 now)
{
	struct shca_egress *egress = &port->egress;
	u64 rate = READ_ONCE(port->cable.rate);

	if (!rate)
		return;

	egress->free_at = max(egress->free_at, egress->busy ? now - CATCH_UP_NS : now);
	egress->free_at += div64_u64((u64)bytes * NSEC_PER_SEC, rate);
}

/* Returns how many packets it took. */
static u32 hand_inside(struct shca_ibport *port, const struct shca_held *held,
		       struct shca_burst *burst, u64 now)
{
	struct shca_node *node = port->node;
	u32 packets = burst->packets;

	if (!node->ops->serve(&node->ports[held->stay.port_num], burst))
		return packets;

	port->egress.free_at = now + LEAD_NS + RECEIVER_RETRY_NS;
	return min(burst->sent, packets - 1);
}

static u32 hand_out(struct shca_ibport *port, struct shca_burst *burst, u64 now)
{
	struct shca_vl *lane = &port->egress.lanes[burst->lane];
	u32 packets = burst->packets;

	if (READ_ONCE(port->marking.threshold))
		shca_mark(port, burst, lane->held_back);
	lane->held_back = false;
	lane->expiries = 0;
	occupy_cable(port, shca_burst_bytes(burst), now);
	put_on_cable(port, burst, now);
	return packets;
}

/* Lanes that compete, and bit errors, go by single packets. */
static u32 piece_limit(const struct shca_ibport *port, const struct shca_burst *burst, u16 ready)
{
	u64 rate = READ_ONCE(port->cable.rate);

	if (burst->packets == 1 || !is_power_of_2(ready) || READ_ONCE(port->cable.bits_per_error))
		return 1;
	return rate ? max_t(u64, div_u64(rate, PIECES_PER_SECOND * burst->mtu), 1) : U32_MAX;
}

/* Sends a piece from one of the lanes in @ready. Returns which. */
static u8 send_piece(struct shca_ibport *port, u16 ready, u64 now)
{
	struct shca_egress *egress = &port->egress;
	struct shca_burst *burst;
	struct shca_held *held;
	struct shca_view view;
	bool contest;
	u32 packets;
	u8 lane;

	/* SMPs go first. */
	lane = __fls(ready);
	spin_lock(&egress->lock);
	contest = lane != SHCA_MANAGEMENT_VL && hweight16(ready & egress->arbiter.lanes) > 1;
	if (contest)
		lane = shca_arbiter_pick(&egress->arbiter, ready);
	held = list_first_entry(&egress->lanes[lane].queue, struct shca_held, node);
	burst = shca_held_view(held, &view);
	shca_burst_cut(burst, piece_limit(port, burst, ready));
	if (contest)
		shca_arbiter_charge(&egress->arbiter, shca_burst_bytes(burst));
	spin_unlock(&egress->lock);

	packets = port->num ? hand_out(port, burst, now) : hand_inside(port, held, burst, now);
	if (packets)
		shca_vl_take(port, held, packets, now);
	return lane;
}

static u16 find_ready(struct shca_ibport *port, unsigned long waiting, u64 now)
{
	struct shca_remote *remote = rcu_dereference(port->remote);
	u16 ready = 0;
	int lane;

	for_each_set_bit(lane, &waiting, SHCA_NUM_LANES) {
		if (may_send(port, lane))
			ready |= BIT(lane);
		else
			port->egress.lanes[lane].held_back = true;
	}

	if (remote && ready != waiting) {
		shca_remote_ask_for_credits(remote, now, REMOTE_RETRY_NS);
		shca_egress_wake_by(&port->egress, now + REMOTE_RETRY_NS);
	}
	return ready;
}

static void count_waiting(struct shca_ibport *port, bool waits, u64 now)
{
	u64 since = port->egress.waiting_since;

	if (waits == !!since)
		return;

	WRITE_ONCE(port->egress.waiting_since, waits ? now : 0);
	if (since)
		atomic64_add(div_u64(now - since, NSEC_PER_USEC), &port->counters.value[SHCA_XMIT_WAIT]);
}

/* True if something has moved. */
static bool step(struct shca_ibport *port)
{
	struct shca_egress *egress = &port->egress;
	u64 now = ktime_get_ns();
	u16 waiting, ready;

	egress->wake_at = U64_MAX;
	if (take_off_cable(port, now, false) || shca_lifetime_expire(port, now))
		return true;

	waiting = READ_ONCE(egress->waiting);
	if (waiting && egress->free_at > now + LEAD_NS) {
		egress->busy = true;
		shca_egress_wake_by(egress, egress->free_at - (port->num ? 0 : LEAD_NS));
		return false;
	}

	ready = find_ready(port, waiting, now);
	count_waiting(port, waiting && !ready, now);
	egress->busy &= !!ready;
	if (ready)
		waiting &= ~BIT(send_piece(port, ready, now));
	return shca_lifetime_expire_heads(port, waiting, now) || ready;
}

static void flush(struct shca_ibport *port)
{
	u64 now = ktime_get_ns();
	struct shca_held *held;

	while (take_off_cable(port, now, true))
		;
	port->egress.free_at = 0;

	/* Not an SMP that was sent after the link came back. */
	for (int lane = 0; lane < SHCA_NUM_LANES; lane++) {
		u32 left = shca_egress_backlog(&port->egress, lane);

		if (lane == SHCA_MANAGEMENT_VL && READ_ONCE(port->link.state) != IB_PORT_DOWN)
			break;
		while (left && (held = shca_vl_first(port, lane))) {
			left -= min(left, shca_credits_for(&held->burst));
			shca_ibport_discard(port, SHCA_INACTIVE_DISCARDS, held->burst.packets);
			shca_vl_take(port, held, held->burst.packets, now);
		}
		port->egress.lanes[lane].stalled_until = 0;
	}
}

static u32 turn(struct shca_task *task, u32 events)
{
	struct shca_ibport *port = container_of(task, struct shca_ibport, egress.task);
	struct shca_remote *remote = rcu_dereference(port->remote);
	struct shca_egress *egress = &port->egress;

	if (events & SHCA_EGRESS_FLUSH)
		flush(port);
	if ((events & SHCA_EGRESS_GRANT) && remote)
		shca_remote_grant(remote, false);

	for (int i = 0; i < PIECES_PER_TURN; i++) {
		if (step(port))
			continue;
		if (egress->wake_at != U64_MAX)
			hrtimer_start(&egress->timer, ns_to_ktime(egress->wake_at),
				      HRTIMER_MODE_ABS_SOFT);
		return 0;
	}
	return SHCA_EGRESS_WORK;
}

static enum hrtimer_restart timer_fired(struct hrtimer *timer)
{
	shca_egress_tell(container_of(timer, struct shca_egress, timer), SHCA_EGRESS_WORK);
	return HRTIMER_NORESTART;
}

void shca_egress_init(struct shca_ibport *port)
{
	struct shca_egress *egress = &port->egress;

	spin_lock_init(&egress->lock);
	shca_arbiter_init(&egress->arbiter);
	for (int lane = 0; lane < SHCA_NUM_LANES; lane++)
		INIT_LIST_HEAD(&egress->lanes[lane].queue);
	shca_task_init(&egress->task, turn);
	hrtimer_setup(&egress->timer, timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	INIT_LIST_HEAD(&egress->on_cable);
}

void shca_egress_destroy(struct shca_ibport *port)
{
	struct shca_egress *egress = &port->egress;

	hrtimer_cancel(&egress->timer);
	shca_held_free_all(&egress->on_cable);
	for (int lane = 0; lane < SHCA_NUM_LANES; lane++)
		shca_held_free_all(&egress->lanes[lane].queue);
}
