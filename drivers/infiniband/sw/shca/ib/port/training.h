/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The states of a link. A port is Polling, or Disabled, until it and its peer offer a width
 * and a speed in common. Then it is LinkUp, and the subnet manager takes it from Init through
 * Armed to Active. What takes a port runs under the fabric lock.
 */
#ifndef SHCA_IB_PORT_TRAINING_H
#define SHCA_IB_PORT_TRAINING_H

#include "link/port.h"

struct shca_phys_port;
struct shca_node;

/* Sets of IB_WIDTH_*, and of BIT(enum shca_speed). */
struct shca_abilities {
	u8 widths;
	u8 speeds;
};

/* What a cable is like. One with none of the first three is perfect, and takes no time. */
struct shca_cable {
	u64 rate;			/* in bytes a second */
	u64 bits_per_error;
	u32 delay_us;
	u8 fec;				/* enum shca_fec */
	struct shca_abilities abilities;
};

#define SHCA_ALL_WIDTHS \
	(IB_WIDTH_1X | IB_WIDTH_2X | IB_WIDTH_4X | IB_WIDTH_8X | IB_WIDTH_12X)
#define SHCA_PERFECT_CABLE	((struct shca_cable){ .abilities = { SHCA_ALL_WIDTHS, U8_MAX } })

/* One end of a link. Written under the fabric lock. */
struct shca_link_state {
	u8 state;			/* enum ib_port_state */
	bool disabled;
	bool restart_due;		/* once the answer to the SMP that asked has left */
	struct shca_abilities enabled;
	struct shca_abilities offered;	/* when the link last began to train */
	u8 width;			/* IB_WIDTH_*, while it is up */
	u8 speed;			/* enum shca_speed, likewise */
};

/* The fastest that OpenSM 3.3 knows. */
#define SHCA_DEFAULT_LANES	4
#define SHCA_DEFAULT_SPEED	SHCA_HDR

struct shca_abilities shca_abilities_up_to(u8 lanes, enum shca_speed speed);

static inline bool shca_same_abilities(struct shca_abilities a, struct shca_abilities b)
{
	return a.widths == b.widths && a.speeds == b.speeds;
}

/* The best of a set, or 0. */
u8 shca_best_width(u8 widths);

static inline enum shca_speed shca_best_speed(u8 speeds)
{
	return speeds ? __fls(speeds) : 0;
}

enum ib_port_phys_state shca_phys_state(const struct shca_phys_port *port);

/* What the port would offer if it began to train now: nothing if it is disabled. */
struct shca_abilities shca_link_offer(const struct shca_phys_port *port);

/* In bytes a second: its cable's, or else what its width and speed stand for. Needs no lock. */
u64 shca_line_rate(const struct shca_phys_port *port);

/* That may have changed. */
void shca_link_note_rate(struct shca_phys_port *port);

/* Takes the link down, and up again if it can be. */
void shca_link_restart(struct shca_phys_port *port);

/* Under the fabric lock. Has the link restart a little later. */
void shca_phys_port_restart_soon(struct shca_phys_port *port);

/* These change one end only. Coming up needs something in common with @theirs. */
void shca_link_down(struct shca_phys_port *port);
void shca_link_up(struct shca_phys_port *port, struct shca_abilities theirs);

void shca_link_set_state(struct shca_phys_port *port, enum ib_port_state state);

/* Takes the lock. Restarts the link if a fault that holds it down has been set or cleared. */
void shca_link_refresh(struct shca_phys_port *port);

/* Takes the lock. Enables each port, with all that is now supported. A new offer restarts it. */
void shca_node_set_abilities(struct shca_node *node, struct shca_abilities supported);

#endif
