/* SPDX-License-Identifier: GPL-2.0 */
/* Copying between registered memory and the payloads of bursts. */
#ifndef SHCA_TRANSPORT_PAYLOAD_H
#define SHCA_TRANSPORT_PAYLOAD_H

#include "transport/qp.h"

/* A payload that is read from registered memory as the link asks for it. */
struct shca_source {
	struct shca_payload payload;
	struct shca_cursor cursor;
	u32 left;
};

/* Returns a payload that reads the next @length bytes at the cursor of @source. */
struct shca_payload *shca_source_open(struct shca_source *source, u32 length);

/* Does shca_transmit() with the payload from @source, and then closes its cursor. */
int shca_transmit_from(struct shca_qp *qp, const struct shca_av *av, struct shca_burst *burst,
		       struct shca_source *source);

enum shca_placed {
	SHCA_PLACED,
	SHCA_PLACE_REFUSED,	/* the access check failed */
	SHCA_PLACE_STALLED,	/* a page fault must be served first */
	SHCA_PLACE_LOST,	/* the payload could not be read; treat the burst as lost */
};

/* Returns why @cursor gave no memory. */
static inline enum shca_placed shca_not_placed(const struct shca_cursor *cursor)
{
	return cursor->stalled ? SHCA_PLACE_STALLED : SHCA_PLACE_REFUSED;
}

/*
 * Copies the payload of @burst to @cursor, and closes the cursor. The aligned word or byte that
 * ends a message is stored last, with one store. @partial, if set, carries the start of that word
 * from one burst to the next. @cursor must then start partial->len bytes before the payload.
 */
enum shca_placed shca_place(struct shca_cursor *cursor, struct shca_burst *burst,
			    struct shca_partial_word *partial);

#endif
