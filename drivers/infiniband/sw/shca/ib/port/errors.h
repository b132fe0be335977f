/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bit errors on a cable, and a port's error thresholds. Bit errors are a statistical model, and no
 * bit really changes: errors fall at random, and FEC corrects up to a fixed number in each block.
 */
#ifndef SHCA_IB_PORT_ERRORS_H
#define SHCA_IB_PORT_ERRORS_H

#include <linux/atomic.h>

struct shca_phys_port;

struct shca_link_errors {
	/* LocalPhyErrors and OverrunErrors; written under shca_fabric_lock. */
	u8 thresholds;
	/*
	 * The counts that are compared with LocalPhyErrors and OverrunErrors. Each rises with a
	 * damaged packet or an overrun respectively, and falls with a good arrival.
	 */
	atomic_t bad_packets;
	atomic_t overruns;
};

/*
 * Returns whether a packet of @bytes that arrives at @in has no uncorrected bit error. Too many
 * damaged packets raise trap 129 and restart the link. Needs bottom halves off, and may take
 * shca_fabric_lock.
 */
bool shca_errors_packet_survives(struct shca_phys_port *in, u32 bytes);

/*
 * Records whether a burst that arrived at @in has @overrun the input buffer. Too many overruns
 * raise trap 130. Needs bottom halves off, and may take shca_fabric_lock.
 */
void shca_errors_note_buffer(struct shca_phys_port *in, bool overrun);

#endif
