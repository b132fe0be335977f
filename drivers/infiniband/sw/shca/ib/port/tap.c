// SPDX-License-Identifier: GPL-2.0
#include "ib/node.h"
#include "ib/port/tap.h"

struct native_frame {
	struct shca_frame shown;
	const struct shca_held *held;
	struct shca_native packet;
	u32 index;
};

static void copy_frame(const struct shca_frame *shown, void *to)
{
	const struct native_frame *frame = container_of(shown, struct native_frame, shown);
	struct shca_view view;
	struct shca_burst *burst = shca_held_view(frame->held, &view);

	if ((frame->index && !shca_burst_skip(burst, frame->index)) ||
	    !shca_burst_write(burst, &frame->packet, to))
		memset(to, 0, shown->len);
}

static noinline void show(struct shca_port *port, struct net *net, const struct shca_held *held)
{
	struct native_frame frame = { .shown.copy = copy_frame, .held = held };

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

	show(port, shca_node_net(node), held);
	err = pass(port, shca_held_view(held, &view));
	burst->sent = view.burst.sent;
	shca_held_free(held);
	return err;
}

static struct shca_ibport *place_of(struct shca_port *port)
{
	return container_of(port, struct shca_tap, port)->at;
}

static int cross(struct shca_port *port, struct shca_burst *burst)
{
	return shca_cross(place_of(port), burst);
}

/* A capture is on the cable's side of the faults. */
static int sent_past_faults(struct shca_port *port, struct shca_path *path,
			    const struct shca_av *av, struct shca_burst *burst)
{
	return shca_capture(port, place_of(port)->node, burst, cross);
}

int shca_tap_send(struct shca_tap *tap, struct shca_burst *burst)
{
	/* The burst has its route already. */
	static const struct shca_av none;

	return shca_port_transmit(&tap->port, NULL, &none, burst);
}

static bool received_past_faults(struct shca_port *port, struct shca_burst *burst)
{
	return !shca_enter(place_of(port), burst);
}

int shca_pass_in(struct shca_port *port, struct shca_burst *burst)
{
	return shca_port_receive(port, burst) ? 0 : -ENOBUFS;
}

int shca_tap_receive(struct shca_tap *tap, struct shca_burst *burst)
{
	return shca_capture(&tap->port, tap->at->node, burst, shca_pass_in);
}

static const struct shca_link_ops tap_ops = { .transmit = sent_past_faults };

static struct shca_tap *create_tap(struct shca_ibport *port)
{
	struct shca_tap *tap = kzalloc(sizeof(*tap), GFP_KERNEL);

	if (!tap || shca_port_init(&tap->port, tap->name, &tap_ops)) {
		kfree(tap);
		return NULL;
	}

	tap->port.kind = SHCA_TAP;
	tap->port.receive = received_past_faults;
	tap->at = port;

	spin_lock_bh(&shca_fabric_lock);
	rcu_assign_pointer(port->tap, tap);
	spin_unlock_bh(&shca_fabric_lock);
	return tap;
}

struct shca_tap *shca_tap_get(struct shca_ibport *port, bool create)
{
	struct shca_tap *tap = rcu_dereference_protected(port->tap, true);

	if (!tap && create)
		tap = create_tap(port);

	/* An adapter may have been renamed. */
	if (tap)
		snprintf(tap->name, sizeof(tap->name), "%s/%u", port->node->name, port->num);
	return tap;
}

void shca_tap_destroy(struct shca_ibport *port)
{
	struct shca_tap *tap = rcu_dereference_protected(port->tap, true);

	if (!tap)
		return;

	shca_diag_port_gone(&tap->port);
	shca_port_destroy(&tap->port);
	RCU_INIT_POINTER(port->tap, NULL);
	kfree(tap);
}
