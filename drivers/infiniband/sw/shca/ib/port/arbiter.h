/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which data lane sends next, by the two weighted tables of a port. What a packet takes beyond
 * its entry's weight is owed in the next round, so the weights hold whatever the packets' size.
 */
#ifndef SHCA_IB_PORT_ARBITER_H
#define SHCA_IB_PORT_ARBITER_H

#include "wire/attributes.h"

/* One block of the attribute. OpenSM cannot fill a second. */
#define SHCA_ARBITER_ENTRIES	32

enum shca_priority {
	SHCA_LOW_PRIORITY,
	SHCA_HIGH_PRIORITY,
};

struct shca_arbiter_table {
	struct ib_vl_weight_elem entries[SHCA_ARBITER_ENTRIES];
	s16 allowances[SHCA_ARBITER_ENTRIES];	/* in blocks */
	u16 vls;			/* a bit for each that has a weight */
	u8 at;
};

struct shca_arbiter {
	struct shca_arbiter_table tables[SHCA_HIGH_PRIORITY + 1];
	u16 vls;			/* of both; may be read at any time */
	u8 high_limit;			/* in 4 KiB, as in PortInfo */
	u32 high_blocks;		/* sent while the low table has had to wait */
	enum shca_priority last;
};

/* All lanes alike. */
void shca_arbiter_init(struct shca_arbiter *arbiter);
void shca_arbiter_set(struct shca_arbiter *arbiter, enum shca_priority priority,
		      const struct ib_vl_weight_elem *entries);

/* One of the lanes in @ready, some of which have a weight. Its packet is then to be charged. */
u8 shca_arbiter_pick(struct shca_arbiter *arbiter, u16 ready);
void shca_arbiter_charge(struct shca_arbiter *arbiter, u32 bytes);

#endif
