/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Link training and port states. A port is Polling, or Disabled, until it and its peer offer a
 * common width and speed. Then it is LinkUp, and the subnet manager takes it from Init through
 * Armed to Active. Unless they say otherwise, the functions that take a port run under
 * shca_fabric_lock.
 */
#ifndef SHCA_IB_PORT_TRAINING_H
#define SHCA_IB_PORT_TRAINING_H

#include "link/port.h"

struct shca_phys_port;
struct shca_node;

/* A set of widths, as IB_WIDTH_* bits, and a set of speeds, as BIT(enum shca_speed). */
struct shca_abilities {
	u8 widths;
	u8 speeds;
};

/*
 * The properties of a cable. With no rate, bit errors or delay, a cable is perfect and takes no
 * time.
 */
struct shca_cable {
	u64 rate;			/* rate limit in bytes a second, or 0 for none */
	u64 bits_per_error;
	u32 delay_us;
	u8 fec;				/* an enum shca_fec */
	struct shca_abilities abilities;
};

#define SHCA_ALL_WIDTHS \
	(IB_WIDTH_1X | IB_WIDTH_2X | IB_WIDTH_4X | IB_WIDTH_8X | IB_WIDTH_12X)
#define SHCA_PERFECT_CABLE	((struct shca_cable){ .abilities = { SHCA_ALL_WIDTHS, U8_MAX } })

/* The state of one end of a link. Written under shca_fabric_lock. */
struct shca_link_state {
	u8 state;			/* an enum ib_port_state */
	bool disabled;
	bool restart_due;		/* restart the link once the SMP's response has left */
	struct shca_abilities enabled;
	struct shca_abilities offered;	/* what the port offered when it last began to train */
	u8 width;			/* an IB_WIDTH_* bit, while the link is up */
	u8 speed;			/* an enum shca_speed, while the link is up */
};

/* By default a port supports up to 4X HDR, the fastest that OpenSM 3.3 knows. */
#define SHCA_DEFAULT_LANES	4
#define SHCA_DEFAULT_SPEED	SHCA_HDR

struct shca_abilities shca_abilities_up_to(u8 lanes, enum shca_speed speed);

static inline bool shca_same_abilities(struct shca_abilities a, struct shca_abilities b)
{
	return a.widths == b.widths && a.speeds == b.speeds;
}

/* These return the widest width or highest speed in a set, or 0 if it is empty. */
u8 shca_best_width(u8 widths);

static inline enum shca_speed shca_best_speed(u8 speeds)
{
	return speeds ? __fls(speeds) : 0;
}

enum ib_port_phys_state shca_phys_state(const struct shca_phys_port *port);

/* Returns what @port would offer if it began to train now. A disabled port offers nothing. */
struct shca_abilities shca_link_offer(const struct shca_phys_port *port);

/*
 * Returns the port's rate in bytes a second: its cable's, or else that of its width and speed.
 * Needs no lock.
 */
u64 shca_line_rate(const struct shca_phys_port *port);

/* Tells congestion control that shca_line_rate() may have changed. */
void shca_link_note_rate(struct shca_phys_port *port);

/* Takes the link down, and brings it up again if both ends can train. */
void shca_link_restart(struct shca_phys_port *port);

/* Restarts the link after a short delay, in which a response can still leave. */
void shca_phys_port_restart_soon(struct shca_phys_port *port);

/*
 * These three change one end of a link only. shca_link_up() does nothing unless the port's offer
 * has a width and a speed in common with @theirs.
 */
void shca_link_down(struct shca_phys_port *port);
void shca_link_up(struct shca_phys_port *port, struct shca_abilities theirs);

void shca_link_set_state(struct shca_phys_port *port, enum ib_port_state state);

/* Restarts the link if a port-down fault has been set or cleared. Takes shca_fabric_lock. */
void shca_link_refresh(struct shca_phys_port *port);

/*
 * Enables each port of @node with all of @supported, and restarts the links whose offer changes.
 * Takes shca_fabric_lock.
 */
void shca_node_set_abilities(struct shca_node *node, struct shca_abilities supported);

#endif
