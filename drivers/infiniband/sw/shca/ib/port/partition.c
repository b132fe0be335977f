// SPDX-License-Identifier: GPL-2.0
#include "ib/port/partition.h"

#define FULL_MEMBER	0x8000

/* The table is a copy of the host's. A limited member must not claim to be a full one. */
static bool passes(u16 pkey, u16 entry, enum shca_direction direction)
{
	if (direction == SHCA_TX)
		return shca_pkey_match(pkey, entry);
	return shca_pkey_match(pkey | FULL_MEMBER, entry) && pkey <= entry;
}

bool shca_partition_check(struct shca_ibport *port, enum shca_direction direction,
			  const struct shca_burst *burst)
{
	for (int i = 0; i < SHCA_PKEY_TABLE_LEN; i++)
		if (passes(burst->hdr.pkey, READ_ONCE(port->pkeys[i]), direction))
			return true;

	shca_ibport_count(port, direction == SHCA_TX ? SHCA_XMIT_CONSTRAINT_ERRORS :
						       SHCA_RCV_CONSTRAINT_ERRORS, burst->packets);
	shca_trap_bad_key(port, SHCA_TRAP_SWITCH_PKEY, burst);
	return false;
}
