/* SPDX-License-Identifier: GPL-2.0 */
/* A QP's transmit path, which sizes its bursts to what the link can take. */
#ifndef SHCA_TRANSPORT_TRANSMIT_H
#define SHCA_TRANSPORT_TRANSMIT_H

#include "base/steering.h"
#include "transport/cc/pacer.h"

struct shca_qp;

/**
 * struct shca_transmitter - the transmit state that a QP's requester and responder share
 * @path: the link's state for this QP
 * @pacer: the rate limits
 * @replied_last: the last data that was sent was a READ response
 * @streams: not 0 if one of the last few bursts was long, and worth CPU steering
 * @meter: whether CPU steering pays
 * @burst_limit: the most packets in a burst. It falls when the link refuses a burst.
 * @refusals: how many times in a row the link has refused
 *
 * All of it belongs to the CPU that runs the QP.
 */
struct shca_transmitter {
	struct shca_path path;
	struct shca_pacer pacer;
	bool replied_last;
	u8 streams;
	struct shca_meter meter;

	u32 burst_limit;
	u8 refusals;
};

/* The payload of a full burst. With its headers it fills one GSO skb. */
#define SHCA_BURST_BYTES	(60 * SZ_1K)

/* The bytes that the requester, and likewise the responder, may send in one run. */
#define SHCA_RUN_BUDGET		SZ_128K

static inline int shca_burst_cost(const struct shca_burst *burst)
{
	return max_t(u32, burst->length, SZ_4K);
}

void shca_transmitter_reset(struct shca_qp *qp);

/*
 * Returns how many packets to put in the next burst of a message of @packets, of which @done are
 * sent.
 */
u32 shca_burst_size(const struct shca_qp *qp, u8 opcode, u32 done, u32 packets);

/*
 * Turns @burst, whose opcode is that of a whole message of @length bytes, into @packets of that
 * message.
 */
void shca_burst_slice(struct shca_burst *burst, u32 length, u32 first_packet, u32 packets);

/* Initialises @burst as one packet with no payload, addressed to the QP's peer. */
void shca_burst_init(struct shca_burst *burst, const struct shca_qp *qp, u8 opcode, u32 psn);

/*
 * Sends @burst, and sets burst->sent. Returns 0 if all packets count as sent, which includes those
 * that a dead link has refused. Returns -EFAULT if the payload could not be read. Otherwise returns
 * -EAGAIN, and the QP runs again when it may go on.
 */
int shca_transmit(struct shca_qp *qp, const struct shca_av *av, struct shca_burst *burst);

void shca_count_repeated(struct shca_qp *qp, u32 packets);

/* Tells the link what the QP's peer has shown. Returns as shca_link_ops.note. */
bool shca_note_trait(struct shca_qp *qp, enum shca_trait trait);

#endif
