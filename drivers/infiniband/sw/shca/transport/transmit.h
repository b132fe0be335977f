/* SPDX-License-Identifier: GPL-2.0 */
/* A QP's way out to its link, which fits its bursts to what the link can take. */
#ifndef SHCA_TRANSPORT_TRANSMIT_H
#define SHCA_TRANSPORT_TRANSMIT_H

#include "transport/cc/pacer.h"

struct shca_qp;

struct shca_transmitter {
	struct shca_path path;
	struct shca_pacer pacer;
	bool replied_last;	/* the last data was the responder's */
	u8 streams;		/* nonzero if one of the last few was long */

	u32 burst_limit;	/* packets; falls when the link turns a burst away */
	u8 refusals;		/* in a row */

	/* For interfaces that spoil the ICRC when they segment. See transmit.c. */
	u8 stalls;
	u8 strikes;
	bool no_gso;
	u32 lost_psn;
	u32 suspects;		/* PSNs from there that had gone in bursts when the trial began */
	u32 clean;		/* packets since the last change of "lone" */
};

/* With its headers this fills a GSO skb. */
#define SHCA_BURST_BYTES	(60 * SZ_1K)

/* What one turn may send for each of the requester and the responder. */
#define SHCA_RUN_BUDGET		SZ_128K

static inline int shca_burst_cost(const struct shca_burst *burst)
{
	return max_t(u32, burst->length, SZ_4K);
}

void shca_transmitter_reset(struct shca_qp *qp);

/* How many packets to put in the next burst of a message of @packets, of which @done are sent. */
u32 shca_burst_size(const struct shca_qp *qp, u8 opcode, u32 done, u32 packets);

/* Make @burst, whose opcode is that of a whole message of @length, a part of it. */
void shca_burst_slice(struct shca_burst *burst, u32 length, u32 first_packet, u32 packets);

/* A burst of one empty packet to the QP's peer. */
void shca_burst_init(struct shca_burst *burst, const struct shca_qp *qp, u8 opcode, u32 psn);

/*
 * Sets burst->sent. Unless all was, returns -EFAULT if the payload could not be
 * read, or -EAGAIN, and then the QP gets a turn when it is time to go on.
 */
int shca_transmit(struct shca_qp *qp, const struct shca_av *av, struct shca_burst *burst);

void shca_count_repeated(struct shca_qp *qp, u32 packets);

/* What the QP sent did not arrive, from @psn on. It has sent nothing from @end on. */
void shca_transmit_lost(struct shca_qp *qp, u32 psn, u32 end);

#endif
