// SPDX-License-Identifier: GPL-2.0
#include "ib/node.h"
#include "ib/port/tap.h"

struct native_frame {
	struct shca_frame shown;
	const struct shca_held *held;
	struct shca_native packet;
	u32 index;
};

static void shca_tap_copy_frame(const struct shca_frame *shown, void *to)
{
	const struct native_frame *frame = container_of(shown, struct native_frame, shown);
	struct shca_view view;
	struct shca_burst *burst = shca_held_view(frame->held, &view);

	if ((frame->index && !shca_burst_skip(burst, frame->index)) ||
	    !shca_burst_write(burst, &frame->packet, to))
		memset(to, 0, shown->len);
}

static noinline void shca_tap_show(struct shca_port *port, struct net *net,
				   const struct shca_held *held)
{
	struct native_frame frame = { .shown.copy = shca_tap_copy_frame, .held = held };

	if (!IS_ENABLED(CONFIG_SHCA_DIAG))
		return;

	for (; frame.index < held->burst.packets; frame.index++) {
		frame.shown.len = shca_burst_native(&held->burst, frame.index, &frame.packet);
		shca_show_frame(port, net, &frame.shown);
	}
}

int shca_show_and_pass(struct shca_port *port, const struct shca_node *node,
		       struct shca_burst *burst, shca_pass_fn *pass)
{
	struct shca_held *held = shca_burst_hold(burst);
	struct shca_view view;
	int err;

	if (!held)
		return -ENOBUFS;

	shca_tap_show(port, shca_node_net(node), held);
	err = pass(port, shca_held_view(held, &view));
	burst->sent = view.burst.sent;
	shca_held_free(held);
	return err;
}

static struct shca_phys_port *shca_tap_phys_port(struct shca_port *port)
{
	return container_of(port, struct shca_tap, port)->phys;
}

static int shca_tap_cross(struct shca_port *port, struct shca_burst *burst)
{
	return shca_cable_cross(shca_tap_phys_port(port), burst);
}

/*
 * Transmits a burst that the tap's faults have let through. It is captured only now, so that a
 * capture shows what is really on the cable.
 */
static int shca_tap_sent_past_faults(struct shca_port *port, struct shca_path *path,
				     const struct shca_av *av, struct shca_burst *burst)
{
	return shca_capture(port, shca_tap_phys_port(port)->node, burst, shca_tap_cross);
}

int shca_tap_send(struct shca_tap *tap, struct shca_burst *burst)
{
	/*
	 * The burst has its LRH fields already, so the AV is empty. Passing one only marks the
	 * burst as outgoing.
	 */
	static const struct shca_av none;

	return shca_port_transmit(&tap->port, NULL, &none, burst);
}

static bool shca_tap_received_past_faults(struct shca_port *port, struct shca_burst *burst)
{
	return !shca_cable_enter(shca_tap_phys_port(port), burst);
}

int shca_pass_to_port(struct shca_port *port, struct shca_burst *burst)
{
	return shca_port_receive(port, burst) ? 0 : -ENOBUFS;
}

int shca_tap_receive(struct shca_tap *tap, struct shca_burst *burst)
{
	return shca_capture(&tap->port, tap->phys->node, burst, shca_pass_to_port);
}

static const struct shca_link_ops tap_ops = { .transmit = shca_tap_sent_past_faults };

static struct shca_tap *shca_tap_create(struct shca_phys_port *port)
{
	struct shca_tap *tap = kzalloc(sizeof(*tap), GFP_KERNEL);

	if (!tap || shca_port_init(&tap->port, tap->name, &tap_ops)) {
		kfree(tap);
		return NULL;
	}

	tap->port.kind = SHCA_TAP;
	tap->port.receive = shca_tap_received_past_faults;
	tap->phys = port;

	spin_lock_bh(&shca_fabric_lock);
	rcu_assign_pointer(port->tap, tap);
	spin_unlock_bh(&shca_fabric_lock);
	return tap;
}

struct shca_tap *shca_tap_get(struct shca_phys_port *port, bool create)
{
	struct shca_tap *tap = rcu_dereference_protected(port->tap, true);

	if (!tap && create)
		tap = shca_tap_create(port);

	/* Refresh the name, since the adapter may have been renamed. */
	if (tap)
		snprintf(tap->name, sizeof(tap->name), "%s/%u", port->node->name, port->num);
	return tap;
}

void shca_tap_destroy(struct shca_phys_port *port)
{
	struct shca_tap *tap = rcu_dereference_protected(port->tap, true);

	if (!tap)
		return;

	shca_diag_port_gone(&tap->port);
	shca_port_destroy(&tap->port);
	RCU_INIT_POINTER(port->tap, NULL);
	kfree(tap);
}
