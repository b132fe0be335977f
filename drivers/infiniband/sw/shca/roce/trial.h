/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trial finds out whether packets with some framing reach a peer. It is a MAD: a Get of the
 * ClassPortInfo of the peer's connection manager, which the MAD layer of any adapter answers. A
 * trial of GSO is the second segment of its skb, since broken segmentation often spares the first.
 */
#ifndef SHCA_ROCE_TRIAL_H
#define SHCA_ROCE_TRIAL_H

#include "link/port.h"

/* The flags in the class-specific field of an answer, which a MAD layer leaves 0. */
#define SHCA_ANSWER_OF_SHCA	BIT(0)
#define SHCA_ANSWER_SENDS_CNPS	BIT(1)

struct shca_trial {
	const struct shca_av *av;
	u64 tid;		/* the transaction ID, which the answer repeats */
	u32 src_qpn;		/* where the answer goes: SHCA_TRIAL_QPN or SHCA_PROBE_QPN */
	u16 pkey;
	enum shca_framing framing;
};

/* These run under RCU with bottom halves off. This returns as shca_port_transmit_once(). */
int shca_trial_send(struct shca_port *port, const struct shca_trial *trial);

/* Handles a burst to or from SHCA_TRIAL_QPN. Returns false if the transport must have it. */
bool shca_trial_receive(struct shca_port *port, struct shca_burst *burst);

static inline bool shca_is_trial(const struct shca_hdr *hdr)
{
	return hdr->opcode == IB_OPCODE_UD_SEND_ONLY &&
	       (hdr->dest_qpn == SHCA_TRIAL_QPN ||
		(hdr->dest_qpn == SHCA_GSI_QPN && hdr->src_qpn == SHCA_TRIAL_QPN));
}

#endif
