// SPDX-License-Identifier: GPL-2.0
#include "transport/payload.h"

static bool shca_source_read(struct shca_payload *payload, void *to, u32 len)
{
	struct shca_source *source = container_of(payload, struct shca_source, payload);
	bool ok = shca_cursor_read(&source->cursor, to, len);

	/*
	 * Release the MR as soon as all is read: over loopback, this very burst may invalidate it.
	 */
	source->left -= len;
	if (!source->left)
		shca_cursor_close(&source->cursor);
	return ok;
}

struct shca_payload *shca_source_open(struct shca_source *source, u32 length)
{
	source->payload.read = shca_source_read;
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

	/*
	 * Stop the requester until the fault is served, or each arriving packet would make it
	 * retry.
	 */
	if (!(shca_hdr_flags(&burst->hdr) & SHCA_RESPONSE))
		qp->req.paging = true;
	shca_count(qp->port, SHCA_PAGING_STALLS, 1);
	return -EAGAIN;
}

/* The bytes to copy to registered memory: first those in "head", then those of "payload". */
struct feed {
	u8 head[2 * sizeof(u64)];
	u32 head_at;
	u32 head_len;
	struct shca_payload *payload;
};

static __always_inline bool shca_feed_take(struct feed *feed, void *to, u32 len)
{
	u32 n = min(len, feed->head_len - feed->head_at);

	if (n)
		memcpy(to, feed->head + feed->head_at, n);
	feed->head_at += n;
	return n == len || feed->payload->read(feed->payload, to + n, len - n);
}

/*
 * Places the last @len bytes of a message. Applications poll on the end of a message, and memcpy()
 * keeps no order, so the last aligned word is stored after the rest.
 */
static bool shca_place_end(struct feed *feed, void *to, u32 len)
{
	u32 word_len = min_t(u32, BIT(__ffs((uintptr_t)(to + len) | sizeof(u64))), BIT(__fls(len)));
	u64 word;

	if (!shca_feed_take(feed, to, len - word_len) || !shca_feed_take(feed, &word, word_len))
		return false;

	/* Pairs with whatever barrier the application has after its poll. */
	smp_wmb();
	shca_copy_untorn(to + len - word_len, &word, word_len);
	return true;
}

/*
 * Places the last bytes of a burst that does not end its message. An incomplete word may turn out
 * to be the message's last, so its bytes wait in @partial for the next burst.
 */
static bool shca_place_whole_words(struct feed *feed, void *to, u32 len,
				   struct shca_partial_word *partial)
{
	struct shca_partial_word rest = {};

	rest.len = min_t(u32, (uintptr_t)(to + len) % sizeof(u64), len);
	if (!shca_feed_take(feed, to, len - rest.len) ||
	    !shca_feed_take(feed, rest.bytes, rest.len))
		return false;

	*partial = rest;
	return true;
}

static enum shca_placed shca_place_payload(struct shca_cursor *cursor, struct shca_burst *burst,
					   struct shca_partial_word *partial)
{
	struct feed feed = { .head_len = partial ? partial->len : 0, .payload = burst->payload };
	u32 left = feed.head_len + burst->length;

	if (partial)
		memcpy(feed.head, partial->bytes, sizeof(partial->bytes));

	/* On loopback the payload is the sender's memory, so read a short message with one load. */
	if (burst->origin->local && burst->length && burst->length <= sizeof(u64)) {
		if (!burst->payload->read(burst->payload, feed.head + feed.head_len, burst->length))
			return SHCA_PLACE_LOST;
		feed.head_len = left;
	}

	for (u32 len; left; left -= len) {
		void *to;
		bool ok;

		len = left;
		to = shca_cursor_next(cursor, &len);
		if (!to)
			return shca_not_placed(cursor);

		if (len == left && (shca_hdr_flags(&burst->hdr) & SHCA_LAST))
			ok = shca_place_end(&feed, to, len);
		else if (len == left && partial)
			ok = shca_place_whole_words(&feed, to, len, partial);
		else
			ok = shca_feed_take(&feed, to, len);
		if (!ok)
			return SHCA_PLACE_LOST;
	}
	return SHCA_PLACED;
}

enum shca_placed shca_place(struct shca_cursor *cursor, struct shca_burst *burst,
			    struct shca_partial_word *partial)
{
	enum shca_placed placed = shca_place_payload(cursor, burst, partial);

	shca_cursor_close(cursor);
	return placed;
}
