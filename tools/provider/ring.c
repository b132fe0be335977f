// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/mman.h>

#include "ring.h"

int ring_replace(struct ring *ring, struct ibv_context *context, const struct mminfo *where)
{
	struct rxe_queue_buf *buf = mmap(NULL, where->size, PROT_READ | PROT_WRITE, MAP_SHARED,
					 context->cmd_fd, where->offset);

	if (buf == MAP_FAILED)
		return errno;

	ring_destroy(ring);
	ring->buf = buf;
	ring->size = where->size;
	ring->mask = buf->index_mask;
	ring->slot_shift = buf->log2_elem_size;
	return 0;
}

int ring_init(struct ring *ring, struct ibv_context *context, const struct mminfo *where)
{
	pthread_spin_init(&ring->lock, PTHREAD_PROCESS_PRIVATE);
	return where->size ? ring_replace(ring, context, where) : 0;
}

void ring_destroy(struct ring *ring)
{
	if (ring->buf)
		munmap(ring->buf, ring->size);
}
