/* SPDX-License-Identifier: GPL-2.0 */
/* Between registered memory and the payloads of bursts. */
#ifndef SHCA_TRANSPORT_PAYLOAD_H
#define SHCA_TRANSPORT_PAYLOAD_H

#include "link/burst.h"
#include "mem/access.h"

/* A payload that is read from memory as the link asks for it. */
struct shca_source {
	struct shca_payload payload;
	struct shca_cursor cursor;
	u32 left;
};

/* Makes @source, whose cursor the caller sets up and closes, the payload of @burst. */
void shca_source_attach(struct shca_source *source, struct shca_burst *burst);

enum shca_placed {
	SHCA_PLACED,
	SHCA_PLACE_REFUSED,	/* by the memory */
	SHCA_PLACE_LOST,	/* the payload is gone: as if the burst had not come */
};

/* Copies the payload of @burst to @cursor, and closes that. */
enum shca_placed shca_place(struct shca_cursor *cursor, struct shca_burst *burst);

#endif
