/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bit errors on a cable, and what a port does about too many errors of a kind. This is a
 * model, and no bit changes: errors fall at random, and a code corrects so many in a block.
 */
#ifndef SHCA_IB_PORT_ERRORS_H
#define SHCA_IB_PORT_ERRORS_H

#include <linux/atomic.h>

struct shca_phys_port;

struct shca_link_errors {
	u8 thresholds;			/* as in PortInfo; written under the fabric lock */
	atomic_t bad_packets;		/* these two rise with each, and fall with a good one */
	atomic_t overruns;
};

/* Both with bottom halves off. Do @bytes that come in at @in survive its cable? */
bool shca_errors_packet_survives(struct shca_phys_port *in, u32 bytes);

/* A burst that came in at @in has found room in its buffer, or has @overrun it. */
void shca_errors_note_buffer(struct shca_phys_port *in, bool overrun);

#endif
