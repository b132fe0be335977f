/* SPDX-License-Identifier: GPL-2.0 */
/*
 * VL arbitration, by a port's high- and low-priority weighted tables. If a packet is larger than
 * what is left of its entry's weight, the excess is deducted in the next round. So bandwidth
 * follows the weights for any packet size.
 */
#ifndef SHCA_IB_PORT_ARBITER_H
#define SHCA_IB_PORT_ARBITER_H

#include "wire/attributes.h"

/*
 * Each table is one 32-entry block of VLArbitrationTable, since OpenSM cannot fill a second block.
 */
#define SHCA_ARBITER_ENTRIES	32

enum shca_priority {
	SHCA_LOW_PRIORITY,
	SHCA_HIGH_PRIORITY,
};

struct shca_arbiter_table {
	struct ib_vl_weight_elem entries[SHCA_ARBITER_ENTRIES];
	/* What each entry may still send, in 64-byte blocks. */
	s16 allowances[SHCA_ARBITER_ENTRIES];
	u16 vls;			/* a bit for each VL that has a weight */
	u8 at;
};

struct shca_arbiter {
	struct shca_arbiter_table tables[SHCA_HIGH_PRIORITY + 1];
	u16 vls;			/* a bit for each VL in either table; read locklessly */
	u8 high_limit;			/* VLHighLimit, in units of 4 KiB */
	u32 high_blocks;		/* high-priority blocks sent while low priority waited */
	enum shca_priority last;
};

/* Gives all data VLs the same weight. */
void shca_arbiter_init(struct shca_arbiter *arbiter);
void shca_arbiter_set(struct shca_arbiter *arbiter, enum shca_priority priority,
		      const struct ib_vl_weight_elem *entries);

/*
 * Returns the next VL to send among @ready, of which at least one must have a weight. Charge its
 * packet with shca_arbiter_charge().
 */
u8 shca_arbiter_pick(struct shca_arbiter *arbiter, u16 ready);
void shca_arbiter_charge(struct shca_arbiter *arbiter, u32 bytes);

#endif
