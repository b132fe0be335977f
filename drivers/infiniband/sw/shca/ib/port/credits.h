/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Flow control. A burst that has to wait in a node takes up the buffer of the lane by which it
 * came in, and the far end of that cable sends only while the buffer has room. What goes
 * straight through takes up nothing. All of this runs under RCU with bottom halves off.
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
	u32 size;			/* of each VL; written under the fabric lock */
	atomic_t used[SHCA_NUM_VLS];	/* by bursts that came in and are still in the node */
};

static inline u32 shca_credits_for(const struct shca_burst *burst)
{
	return burst->length + burst->packets * SHCA_CREDITS_PER_PACKET;
}

/* For a port with that cable. A long one gets the buffer that it needs to stay full. */
u32 shca_vl_buffer(const struct shca_cable *cable, bool remote);

/* May @out send on that lane, after the @under_way that it has not yet handed over? */
bool shca_has_credit(struct shca_phys_port *out, u8 vl, u32 in_flight);

/* False if the buffer is overrun, as when a sender pays no heed. */
bool shca_credits_take(struct shca_phys_port *in, u8 vl, u32 credits);
void shca_credits_return(struct shca_phys_port *in, u8 vl, u32 credits);

#endif
