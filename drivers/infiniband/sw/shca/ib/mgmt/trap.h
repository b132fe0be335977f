/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An end port's unasked messages to its subnet manager. It keeps one of each kind, and sends it
 * once a second until that is repressed. A port that knows of no manager keeps quiet.
 */
#ifndef SHCA_IB_MGMT_TRAP_H
#define SHCA_IB_MGMT_TRAP_H

#include <linux/hrtimer.h>
#include <rdma/ib_smi.h>

struct shca_burst;
struct shca_end_port;
struct shca_phys_port;

enum shca_trap_kind {
	SHCA_TRAP_LINK_CHANGE,
	SHCA_TRAP_LOCAL_CHANGE,

	/* Others can cause these at will, so there is at most one of each in a second. */
	SHCA_TRAP_INTEGRITY,
	SHCA_TRAP_OVERRUN,
	SHCA_TRAP_MKEY,
	SHCA_TRAP_PKEY,
	SHCA_TRAP_QKEY,
	SHCA_TRAP_SWITCH_PKEY,

	SHCA_NUM_TRAPS
};

struct shca_traps {
	unsigned long pending;		/* a bit for each kind; also read without the lock */
	unsigned long sent;		/* since the timer last fired */
	u32 last_tid;
	u32 tids[SHCA_NUM_TRAPS];
	struct ib_mad_notice_attr notices[SHCA_NUM_TRAPS];
	struct hrtimer timer;
};

void shca_traps_init(struct shca_end_port *end);

/* From the end port's task. */
void shca_traps_send(struct shca_end_port *end, bool again);

/* Under the fabric lock. @changes are IB_NOTICE_TRAP_*_CHG. */
void shca_trap_link_change(struct shca_end_port *end);
void shca_trap_local_change(struct shca_end_port *end, u8 changes);
void shca_trap_port_errors(struct shca_phys_port *port, enum shca_trap_kind kind);
void shca_trap_bad_mkey(struct shca_end_port *end, const struct ib_smp *smp, u16 slid);
void shca_trap_repress(struct shca_end_port *end, __be64 tid);

/* With bottom halves off. It takes the lock. */
void shca_trap_bad_key(struct shca_phys_port *port, enum shca_trap_kind kind,
		       const struct shca_burst *burst);

#endif
