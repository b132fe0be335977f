/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fault injection. Its rules act where bursts pass between the transport and a link, so they serve
 * every link alike. While no port has a rule, each hook is a no-op instruction.
 */
#ifndef SHCA_DIAG_INJECT_H
#define SHCA_DIAG_INJECT_H

#include "diag/watch.h"
#include "link/datapath.h"

#define SHCA_MAX_RULES	64

struct shca_rule {
	enum shca_injection kind;
	u32 value;		/* the delay in us, the NAK code, or the completion status */

	/* Which packets or WQEs the rule applies to. */
	u8 directions;
	u32 qpn;		/* a local QP, or 0 for any */
	u32 operations;

	/*
	 * Which of the matching packets or WQEs get the fault: a random share, out of
	 * SHCA_SHARE_ALL. Each direction has its own pseudo-random sequence.
	 */
	u32 share;
	u32 every;		/* if not 0, each Nth match gets the fault, and share is ignored */
	u32 seed;
	u64 limit;		/* the most faults to inject, or 0 for no limit */

	u64 seen[SHCA_RX + 1];
	u64 hits;
};

/* These three sleep. shca_inject_clear() also sends or delivers all delayed packets. */
int shca_inject_add(struct shca_port *port, const struct shca_rule *rule);
void shca_inject_clear(struct shca_port *port);
bool shca_inject_get(struct shca_port *port, u32 index, struct shca_rule *rule);

/*
 * Returns whether @port has any rule. This and the next two run under RCU with bottom halves off.
 */
static inline bool shca_injecting(const struct shca_port *port)
{
	return shca_port_filter(port);
}

/*
 * Returns the AETH syndrome of the NAK to inject for a request, or 0. For an RNR NAK, the caller
 * adds the timer code.
 */
u8 shca_inject_refusal(struct shca_port *port, u32 qpn, u8 opcode);

/* Returns the status with which a WQE is to fail, or 0. @opcode is -1 for a local operation. */
enum ib_wc_status shca_inject_status(struct shca_port *port, enum shca_direction direction, u32 qpn,
				     int opcode);

/* Removes the rules and watchers of a port that is going away. Sleeps. */
static inline void shca_diag_port_gone(struct shca_port *port)
{
	if (!IS_ENABLED(CONFIG_SHCA_DIAG))
		return;

	shca_inject_clear(port);
	shca_watch_port_gone(port);
}

#endif
