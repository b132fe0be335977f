/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Faults on request. They act where bursts pass between the transport and a link, so
 * they serve every link alike. While no port has a rule, each hook is a no-op instruction.
 */
#ifndef SHCA_DIAG_INJECT_H
#define SHCA_DIAG_INJECT_H

#include "diag/watch.h"
#include "link/datapath.h"

#define SHCA_MAX_RULES	64

struct shca_rule {
	enum shca_injection kind;
	u32 value;		/* the delay, the code of the NAK, or the status */

	/* What it applies to. */
	u8 directions;
	u32 qpn;		/* ours, or 0 for any */
	u32 operations;

	/* Which of those it picks. Each direction has a sequence of its own. */
	u32 share;
	u32 every;		/* if not 0, in place of the share */
	u32 seed;
	u64 limit;		/* 0 for none */

	u64 seen[SHCA_RX + 1];
	u64 hits;
};

/* These sleep. Clearing sends on what was being delayed. */
int shca_inject_add(struct shca_port *port, const struct shca_rule *rule);
void shca_inject_clear(struct shca_port *port);
bool shca_inject_get(struct shca_port *port, u32 index, struct shca_rule *rule);

/* The rest runs under RCU with bottom halves off. */
static inline bool shca_injecting(const struct shca_port *port)
{
	return shca_port_filter(port);
}

/* The syndrome with which to refuse a request, or 0. That of an RNR NAK lacks its time. */
u8 shca_inject_refusal(struct shca_port *port, u32 qpn, u8 opcode);

/* The status with which a work request is to fail, or 0. A local one has no opcode: pass -1. */
enum ib_wc_status shca_inject_status(struct shca_port *port, enum shca_direction direction, u32 qpn,
				     int opcode);

/* A port that is going away loses its rules and its watchers. Sleeps. */
static inline void shca_diag_port_gone(struct shca_port *port)
{
	if (!IS_ENABLED(CONFIG_SHCA_DIAG))
		return;

	shca_inject_clear(port);
	shca_watch_port_gone(port);
}

#endif
