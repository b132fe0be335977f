/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A switch's part in directed routes. An SMP may go by LID to where its directed part starts,
 * and by LID again from where that ends. Its answer retraces all three parts.
 */
#ifndef SHCA_WIRE_DIRECTED_H
#define SHCA_WIRE_DIRECTED_H

#include <rdma/ib_smi.h>

struct shca_dr_step {
	enum {
		SHCA_DR_DISCARD,
		SHCA_DR_AGENT,		/* it is for this switch */
		SHCA_DR_PORT,
		SHCA_DR_LID,
	} kind;
	u16 to;
};

/* Moves @smp on by one node. It came in at @in_port, or is an answer of this switch. */
struct shca_dr_step shca_directed_step(struct ib_smp *smp, u8 in_port);

#endif
