/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A tap holds the faults and captures on a cable, at one of its ends. A burst that has passed a tap
 * always waits in a queue of the next node, so that taps along a loop do not pile up on the stack.
 */
#ifndef SHCA_IB_PORT_TAP_H
#define SHCA_IB_PORT_TAP_H

#include "diag/inject.h"
#include "ib/node.h"

struct shca_tap {
	struct shca_port port;
	struct shca_phys_port *phys;
	char name[IB_DEVICE_NAME_MAX + sizeof("/254")];
};

/*
 * Returns the tap of @port, or NULL if it has none and @create is false or there is no memory.
 * Under shca_topology_lock.
 */
struct shca_tap *shca_tap_get(struct shca_phys_port *port, bool create);

/* Frees the tap of @port, if any. A tap lasts as long as its node. */
void shca_tap_destroy(struct shca_phys_port *port);

/*
 * Returns the tap of @port if it has a fault or a capture. The functions from here on run under RCU
 * with bottom halves off, and those that take a burst return as shca_forward().
 */
static inline struct shca_tap *shca_busy_tap(const struct shca_phys_port *port)
{
	struct shca_tap *tap = rcu_dereference(port->tap);

	return tap && (shca_injecting(&tap->port) || shca_capturing(&tap->port)) ? tap : NULL;
}

int shca_tap_send(struct shca_tap *tap, struct shca_burst *burst);
int shca_tap_receive(struct shca_tap *tap, struct shca_burst *burst);

typedef int shca_pass_fn(struct shca_port *port, struct shca_burst *burst);

/* Calls shca_port_receive(), and turns its result into 0 or -ENOBUFS. */
shca_pass_fn shca_pass_to_port;

int shca_show_and_pass(struct shca_port *port, const struct shca_node *node,
		       struct shca_burst *burst, shca_pass_fn *pass);

/* Shows the packets of @burst to the captures on @port, and then calls @pass. */
static inline int shca_capture(struct shca_port *port, const struct shca_node *node,
			       struct shca_burst *burst, shca_pass_fn *pass)
{
	return shca_capturing(port) ? shca_show_and_pass(port, node, burst, pass) :
				      pass(port, burst);
}

#endif
