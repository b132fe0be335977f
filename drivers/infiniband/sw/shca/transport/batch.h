/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Batches: one-packet messages that wait side by side, as WQEs or as replies, cross the network
 * stack as one burst.
 */
#ifndef SHCA_TRANSPORT_BATCH_H
#define SHCA_TRANSPORT_BATCH_H

#include "transport/qp.h"

#define SHCA_BATCH_LEN	64U

/**
 * struct shca_tx_batch - a batch that a requester or a responder has gathered
 * @batch: describes each message to the link
 * @seek: starts @cursor at the payload of message @i, and returns the length of that payload
 * @qp: the QP that sends the batch
 * @count: the number of messages
 * @bytes: the payload of all messages together
 * @stalled: set by shca_batch_send(): a message's memory needs a page fault
 * @refused: set by shca_batch_send(): one more than the index of a message whose memory failed its
 *	access check, or 0
 */
struct shca_tx_batch {
	struct shca_batch batch;
	u32 (*seek)(const struct shca_tx_batch *batch, u32 i, struct shca_cursor *cursor);
	struct shca_qp *qp;
	u32 count;
	u32 bytes;

	bool stalled;
	u32 refused;
};

/* Returns the most messages that one batch of @qp may have now. */
u32 shca_batch_size(const struct shca_qp *qp);

/* Returns whether @batch has room for @length more bytes of payload. */
static inline bool shca_batch_has_room(const struct shca_tx_batch *batch, u32 length)
{
	return batch->bytes + length <=
	       min_not_zero(batch->qp->tx.path.sender.quantum, (u32)SHCA_BURST_BYTES);
}

/*
 * Offers @batch to the link, and cuts it down to the messages that the link took. It ends before
 * any message whose memory is not accessible. @burst has the headers that all messages share, and
 * the PSN of the first. Returns the cost against the run's budget, which is 0 if nothing was sent.
 */
int shca_batch_send(struct shca_tx_batch *batch, struct shca_burst *burst);

#endif
