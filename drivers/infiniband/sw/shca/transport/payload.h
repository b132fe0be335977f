/* SPDX-License-Identifier: GPL-2.0 */
/* Between registered memory and the payloads of bursts. */
#ifndef SHCA_TRANSPORT_PAYLOAD_H
#define SHCA_TRANSPORT_PAYLOAD_H

#include "transport/qp.h"

/* A payload that is read from memory as the link asks for it. */
struct shca_source {
	struct shca_payload payload;
	struct shca_cursor cursor;
	u32 left;
};

/* Makes it the next @length bytes at its cursor. */
struct shca_payload *shca_source_open(struct shca_source *source, u32 length);

/* As shca_transmit(), with the payload from @source, whose cursor it closes. */
int shca_transmit_from(struct shca_qp *qp, const struct shca_av *av, struct shca_burst *burst,
		       struct shca_source *source);

enum shca_placed {
	SHCA_PLACED,
	SHCA_PLACE_REFUSED,	/* by the memory */
	SHCA_PLACE_STALLED,	/* until a page fault is served */
	SHCA_PLACE_LOST,	/* the payload is gone: as if the burst had not come */
};

/* Why @cursor gave no memory. */
static inline enum shca_placed shca_not_placed(const struct shca_cursor *cursor)
{
	return cursor->stalled ? SHCA_PLACE_STALLED : SHCA_PLACE_REFUSED;
}

/*
 * Copies the payload of @burst to @cursor, and closes that. The aligned word or byte that ends a
 * message is stored after all the rest, at once. @partial, if any, carries the start of that word
 * from burst to burst, and @cursor must then start partial->len bytes before the payload.
 */
enum shca_placed shca_place(struct shca_cursor *cursor, struct shca_burst *burst,
			    struct shca_partial_word *partial);

#endif
