// SPDX-License-Identifier: GPL-2.0
#include "ib/node.h"
#include "ib/port/tap.h"
#include "ib/tunnel/remote.h"

static const u8 widest_first[] = {
	IB_WIDTH_12X, IB_WIDTH_8X, IB_WIDTH_4X, IB_WIDTH_2X, IB_WIDTH_1X,
};

struct shca_abilities shca_abilities_up_to(u8 lanes, enum shca_speed speed)
{
	struct shca_abilities abilities = { .speeds = GENMASK(speed, 0) };

	for (int i = 0; i < ARRAY_SIZE(widest_first); i++)
		if (ib_width_enum_to_int(widest_first[i]) <= lanes)
			abilities.widths |= widest_first[i];
	return abilities;
}

u8 shca_best_width(u8 widths)
{
	for (int i = 0; i < ARRAY_SIZE(widest_first); i++)
		if (widths & widest_first[i])
			return widest_first[i];
	return 0;
}

static bool shca_link_is_held_down(const struct shca_phys_port *port)
{
	const struct shca_tap *tap = shca_fabric_dereference(port->tap);

	return port->link.disabled || READ_ONCE(port->end->port.diag.forced_down) ||
	       (tap && READ_ONCE(tap->port.diag.forced_down));
}

enum ib_port_phys_state shca_phys_state(const struct shca_phys_port *port)
{
	if (shca_link_is_up(port))
		return IB_PORT_PHYS_STATE_LINK_UP;
	return port->link.disabled ? IB_PORT_PHYS_STATE_DISABLED : IB_PORT_PHYS_STATE_POLLING;
}

struct shca_abilities shca_link_offer(const struct shca_phys_port *port)
{
	struct shca_abilities offer = {
		port->link.enabled.widths & port->cable.abilities.widths,
		port->link.enabled.speeds & port->cable.abilities.speeds,
	};

	/*
	 * Disabling NDR disables XDR too, so that tools which do not know XDR can pick a lower
	 * speed.
	 */
	if (!(offer.speeds & BIT(SHCA_NDR)))
		offer.speeds &= ~BIT(SHCA_XDR);
	return shca_link_is_held_down(port) ? (struct shca_abilities){} : offer;
}

u64 shca_line_rate(const struct shca_phys_port *port)
{
	/* The data rate of one physical lane at each speed, in Mb/s. */
	static const u32 lane_rates[] = { 2000, 4000, 8000, 13636, 25000, 50000, 100000, 200000 };
	int lanes = ib_width_enum_to_int(READ_ONCE(port->link.width) ?: IB_WIDTH_1X);

	return READ_ONCE(port->cable.rate) ?:
	       (u64)lanes * lane_rates[READ_ONCE(port->link.speed)] * (1000000 / BITS_PER_BYTE);
}

void shca_link_note_rate(struct shca_phys_port *port)
{
	struct shca_throttles *throttles = &port->end->throttles;

	spin_lock(&throttles->lock);
	throttles->line_rate = shca_line_rate(port);
	spin_unlock(&throttles->lock);
}

void shca_link_set_state(struct shca_phys_port *port, enum ib_port_state state)
{
	enum ib_port_state old = port->link.state;
	struct shca_end_port *end = port->end;

	lockdep_assert_held(&shca_fabric_lock);
	if (state == old)
		return;

	WRITE_ONCE(port->link.state, state);
	if (state == IB_PORT_DOWN)
		shca_egress_post(&port->egress, SHCA_EGRESS_FLUSH);

	if (port == end->phys) {
		WRITE_ONCE(end->port.active, state == IB_PORT_ACTIVE);
		if (old == IB_PORT_ACTIVE || state == IB_PORT_ACTIVE)
			shca_end_post(end, old == IB_PORT_ACTIVE ? SHCA_END_PORT_ERR :
								   SHCA_END_PORT_ACTIVE);
	} else if (old == IB_PORT_DOWN || state == IB_PORT_DOWN) {
		port->node->link_changed = true;
		shca_trap_link_change(end);
	}
}

void shca_link_down(struct shca_phys_port *port)
{
	if (shca_link_is_up(port))
		shca_phys_port_count(port, SHCA_LINK_DOWNED, 1);
	shca_link_set_state(port, IB_PORT_DOWN);
}

void shca_link_up(struct shca_phys_port *port, struct shca_abilities theirs)
{
	u8 width = shca_best_width(port->link.offered.widths & theirs.widths);
	u8 speeds = port->link.offered.speeds & theirs.speeds;

	if (!width || !speeds)
		return;

	WRITE_ONCE(port->link.width, width);
	WRITE_ONCE(port->link.speed, shca_best_speed(speeds));
	shca_link_note_rate(port);
	shca_link_set_state(port, IB_PORT_INIT);
}

static void shca_link_begin_training(struct shca_phys_port *port)
{
	shca_link_down(port);
	port->link.offered = shca_link_offer(port);
}

void shca_link_restart(struct shca_phys_port *port)
{
	struct shca_remote *remote = shca_fabric_dereference(port->remote);
	struct shca_phys_port *peer = shca_fabric_dereference(port->peer);

	port->link.restart_due = false;
	shca_link_begin_training(port);
	if (peer) {
		shca_link_begin_training(peer);
		shca_link_up(port, peer->link.offered);
		shca_link_up(peer, port->link.offered);
	} else if (remote) {
		shca_remote_restart(remote);
	}
}

void shca_link_refresh(struct shca_phys_port *port)
{
	spin_lock_bh(&shca_fabric_lock);
	if (shca_link_is_held_down(port) != !port->link.offered.widths)
		shca_link_restart(port);
	spin_unlock_bh(&shca_fabric_lock);
}

void shca_node_set_abilities(struct shca_node *node, struct shca_abilities supported)
{
	spin_lock_bh(&shca_fabric_lock);
	node->supported = supported;
	for (int num = 0; num <= node->num_ports; num++) {
		struct shca_phys_port *port = &node->ports[num];

		port->link.disabled = false;
		port->link.enabled = supported;
		if (num && !shca_same_abilities(port->link.offered, shca_link_offer(port)))
			shca_link_restart(port);
	}
	spin_unlock_bh(&shca_fabric_lock);
}
