/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Link-level flow control. A burst that has to wait in a node occupies the input buffer of the VL
 * on which it arrived, and the far end of that cable sends only while the buffer has room. A burst
 * that goes straight through occupies nothing. All of this runs under RCU with bottom halves off.
 */
#ifndef SHCA_IB_PORT_CREDITS_H
#define SHCA_IB_PORT_CREDITS_H

#include "link/burst.h"
#include "wire/cable.h"

struct shca_cable;
struct shca_phys_port;

#define SHCA_VL_BUFFER	SZ_64K

/* The input buffer of a port, in credits. */
struct shca_rx_buffer {
	u32 size;			/* the size for each VL; written under shca_fabric_lock */
	/* Credits of the bursts that arrived here and still wait in the node. */
	atomic_t used[SHCA_NUM_VLS];
};

static inline u32 shca_credits_for(const struct shca_burst *burst)
{
	return burst->length + burst->packets * SHCA_CREDITS_PER_PACKET;
}

/*
 * Returns the input buffer size for each VL of a port with @cable, in credits. A cable with a delay
 * gets more, so that flow control does not limit its throughput.
 */
u32 shca_vl_buffer(const struct shca_cable *cable, bool remote);

/* Returns whether @out may send on @vl, given @in_flight credits that are still on its cable. */
bool shca_has_credit(struct shca_phys_port *out, u8 vl, u32 in_flight);

/*
 * Occupies @credits of the buffer. Returns false on an overrun, as when a sender ignores credits.
 */
bool shca_credits_take(struct shca_phys_port *in, u8 vl, u32 credits);
void shca_credits_return(struct shca_phys_port *in, u8 vl, u32 credits);

#endif
