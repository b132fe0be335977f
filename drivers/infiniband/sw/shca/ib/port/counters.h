/* SPDX-License-Identifier: GPL-2.0 */
/* What each InfiniBand port counts, for the performance management agent. */
#ifndef SHCA_IB_PORT_COUNTERS_H
#define SHCA_IB_PORT_COUNTERS_H

#include <linux/atomic.h>

enum shca_counter {
	SHCA_XMIT_WORDS,
	SHCA_XMIT_UNICAST,
	SHCA_XMIT_MULTICAST,
	SHCA_RCV_WORDS,
	SHCA_RCV_UNICAST,
	SHCA_RCV_MULTICAST,
	SHCA_XMIT_WAIT,			/* in microseconds */

	SHCA_RCV_ERRORS,
	SHCA_RELAY_ERRORS,
	SHCA_VL15_DROPPED,
	SHCA_XMIT_CONSTRAINT_ERRORS,
	SHCA_RCV_CONSTRAINT_ERRORS,

	SHCA_XMIT_DISCARDS,
	SHCA_INACTIVE_DISCARDS,
	SHCA_MTU_DISCARDS,
	SHCA_LIFETIME_DISCARDS,
	SHCA_HOQ_DISCARDS,

	SHCA_LINK_DOWNED,
	SHCA_LINK_RECOVERIES,
	SHCA_INTEGRITY_ERRORS,
	SHCA_OVERRUN_ERRORS,

	SHCA_SYMBOL_ERRORS,
	SHCA_CORRECTED_SYMBOLS,
	SHCA_CORRECTED_BLOCKS,
	SHCA_UNCORRECTABLE_BLOCKS,

	SHCA_NUM_COUNTERS
};

/* The number of counter fields in the PMA's attributes: the size of readings[] in pma.c. */
#define SHCA_NUM_READINGS	35

struct shca_counters {
	atomic64_t value[SHCA_NUM_COUNTERS];
	u64 zeroes[SHCA_NUM_READINGS];	/* each PMA field's raw value when last cleared */
};

#endif
