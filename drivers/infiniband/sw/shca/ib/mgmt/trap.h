/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The traps that an end port sends to its subnet manager. The port keeps one of each kind, and
 * sends it once a second until it is repressed. A port with no MasterSMLID sends none.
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

	/*
	 * Other nodes can cause the kinds from here on at will, so each is limited to one trap a
	 * second.
	 */
	SHCA_TRAP_INTEGRITY,
	SHCA_TRAP_OVERRUN,
	SHCA_TRAP_MKEY,
	SHCA_TRAP_PKEY,
	SHCA_TRAP_QKEY,
	SHCA_TRAP_SWITCH_PKEY,

	SHCA_NUM_TRAPS
};

struct shca_traps {
	/* A bit for each kind; also read without shca_fabric_lock. */
	unsigned long pending;
	unsigned long sent;		/* the kinds that were sent since the timer last fired */
	u32 last_tid;
	u32 tids[SHCA_NUM_TRAPS];
	struct ib_mad_notice_attr notices[SHCA_NUM_TRAPS];
	struct hrtimer timer;
};

void shca_traps_init(struct shca_end_port *end);

/* Sends the pending traps, from the end port's task. With @again, also those sent before. */
void shca_traps_send(struct shca_end_port *end, bool again);

/* These five run under shca_fabric_lock. @changes has IB_NOTICE_TRAP_*_CHG bits. */
void shca_trap_link_change(struct shca_end_port *end);
void shca_trap_local_change(struct shca_end_port *end, u8 changes);
void shca_trap_port_errors(struct shca_phys_port *port, enum shca_trap_kind kind);
void shca_trap_bad_mkey(struct shca_end_port *end, const struct ib_smp *smp, u16 slid);
void shca_trap_repress(struct shca_end_port *end, __be64 tid);

/* Reports a bad P_Key or Q_Key. Takes shca_fabric_lock, and needs bottom halves off. */
void shca_trap_bad_key(struct shca_phys_port *port, enum shca_trap_kind kind,
		       const struct shca_burst *burst);

#endif
