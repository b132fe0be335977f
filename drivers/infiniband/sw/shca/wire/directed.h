/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a switch forwards directed-route SMPs. An SMP may be LID-routed to the start of its directed
 * part, and again from the end of that part. Its response retraces all three parts.
 */
#ifndef SHCA_WIRE_DIRECTED_H
#define SHCA_WIRE_DIRECTED_H

#include <rdma/ib_smi.h>

struct shca_dr_step {
	enum {
		SHCA_DR_DISCARD,
		SHCA_DR_AGENT,		/* the SMP is for this switch's SMA */
		SHCA_DR_PORT,
		SHCA_DR_LID,
	} kind;
	u16 to;
};

/*
 * Advances @smp by one hop, and returns where it goes next. The SMP came in at @in_port, or is a
 * response of this switch.
 */
struct shca_dr_step shca_directed_step(struct ib_smp *smp, u8 in_port);

#endif
