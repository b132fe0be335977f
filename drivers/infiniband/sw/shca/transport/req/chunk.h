/* SPDX-License-Identifier: GPL-2.0 */
/* A chunk is the part of a WQE that one burst sends, or that one READ request asks for. */
#ifndef SHCA_TRANSPORT_REQ_CHUNK_H
#define SHCA_TRANSPORT_REQ_CHUNK_H

#include "transport/qp.h"

struct shca_chunk {
	struct shca_send_wqe *wqe;
	u32 psn;
	u32 packets;
	bool ack_req;		/* set AckReq even in mid-message */

	/* shca_chunk_send() sets the fields below. */
	u32 sent;		/* how many PSNs were sent or asked for */
	bool new_end;		/* no earlier request asked for a reply that ends at this PSN */
	bool bad_key;
};

/* Sets chunk->packets, to at most @limit. */
void shca_chunk_cut(const struct shca_qp *qp, struct shca_chunk *chunk, u32 limit);

/*
 * Returns whether @chunk, which asks for a reply, must wait. It must if it may be the later part of
 * a split READ whose earlier part has not arrived.
 */
bool shca_chunk_must_wait(const struct shca_qp *qp, const struct shca_chunk *chunk);

/* Sends @chunk. Returns its cost against the run's budget, or 0 if the requester must stop. */
int shca_chunk_send(struct shca_qp *qp, struct shca_chunk *chunk);

/* Fills in from @wqe the header fields that the opcode of @hdr has. */
void shca_wqe_describe(const struct shca_qp *qp, const struct shca_send_wqe *wqe,
		       struct shca_hdr *hdr);

/* Starts @cursor at byte @offset of the payload of @wqe. */
void shca_wqe_seek(const struct shca_qp *qp, const struct shca_send_wqe *wqe, u32 offset,
		   struct shca_cursor *cursor);

static inline bool shca_wqe_is_replied(const struct shca_send_wqe *wqe)
{
	return shca_wr_info(wqe->opcode)->replied;
}

#endif
