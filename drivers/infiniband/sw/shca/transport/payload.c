// SPDX-License-Identifier: GPL-2.0
#include "transport/payload.h"

static bool read_source(struct shca_payload *payload, void *to, u32 len)
{
	struct shca_source *source = container_of(payload, struct shca_source, payload);
	bool ok = shca_cursor_read(&source->cursor, to, len);

	/* Let go at once: over loopback, this very burst may invalidate the region. */
	source->left -= len;
	if (!source->left)
		shca_cursor_close(&source->cursor);
	return ok;
}

struct shca_payload *shca_source_open(struct shca_source *source, u32 length)
{
	source->payload.read = read_source;
	source->left = length;
	return &source->payload;
}

int shca_transmit_from(struct shca_qp *qp, const struct shca_av *av, struct shca_burst *burst,
		       struct shca_source *source)
{
	int err;

	burst->payload = shca_source_open(source, burst->length);
	err = shca_transmit(qp, av, burst);
	shca_cursor_close(&source->cursor);
	if (!source->cursor.stalled)
		return err;

	shca_count(qp->port, SHCA_PAGING_STALLS, 1);
	return -EAGAIN;
}

static enum shca_placed place(struct shca_cursor *cursor, struct shca_payload *payload, u32 len)
{
	for (u32 n; len; len -= n) {
		void *to;

		n = len;
		to = shca_cursor_next(cursor, &n);
		if (!to)
			return shca_not_placed(cursor);
		if (!payload->read(payload, to, n))
			return SHCA_PLACE_LOST;
	}
	return SHCA_PLACED;
}

enum shca_placed shca_place(struct shca_cursor *cursor, struct shca_burst *burst)
{
	/* Programs poll on the last byte of a WRITE, and a CPU's copy keeps no order. */
	u32 last = burst->length && shca_hdr_op(&burst->hdr) == SHCA_OP_WRITE &&
		   (shca_hdr_flags(&burst->hdr) & SHCA_LAST);
	enum shca_placed placed = place(cursor, burst->payload, burst->length - last);

	/* Pairs with whatever barrier the program has after its poll. */
	smp_wmb();
	if (placed == SHCA_PLACED)
		placed = place(cursor, burst->payload, last);

	shca_cursor_close(cursor);
	return placed;
}
