/* SPDX-License-Identifier: GPL-2.0 */
/* A piece is what one burst sends of a request, or what one READ packet asks for. */
#ifndef SHCA_TRANSPORT_REQ_CHUNK_H
#define SHCA_TRANSPORT_REQ_CHUNK_H

#include "transport/qp.h"

struct shca_chunk {
	struct shca_send_wqe *wqe;
	u32 psn;
	u32 packets;
	bool ack_req;		/* even if the message goes on */

	/* What became of it. */
	u32 sent;		/* PSNs */
	bool new_end;		/* no earlier request for a reply ended there */
	bool bad_key;
};

/* Sets piece->packets, to at most @limit. */
void shca_chunk_cut(const struct shca_qp *qp, struct shca_chunk *chunk, u32 limit);

/* For one that asks for a reply: may it be the rest of a READ whose start has yet to arrive? */
bool shca_chunk_must_wait(const struct shca_qp *qp, const struct shca_chunk *chunk);

/* Returns the cost, or 0 to stop. */
int shca_chunk_send(struct shca_qp *qp, struct shca_chunk *chunk);

/* Fills in the fields that the opcode of @hdr has. */
void shca_wqe_describe(const struct shca_qp *qp, const struct shca_send_wqe *wqe,
		       struct shca_hdr *hdr);

/* A cursor at @offset in the data that it carries. */
void shca_wqe_seek(const struct shca_qp *qp, const struct shca_send_wqe *wqe, u32 offset,
		   struct shca_cursor *cursor);

static inline bool shca_wqe_is_replied(const struct shca_send_wqe *wqe)
{
	return shca_wr_info(wqe->opcode)->replied;
}

#endif
