/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring buffer shared with the kernel driver. Each side writes only its own index, and one slot
 * always stays empty.
 */
#ifndef RING_H
#define RING_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_user_rxe.h>

struct ring {
	pthread_spinlock_t lock;	/* protects the fields below and user space's index */
	struct rxe_queue_buf *buf;	/* NULL if the object has no such ring */
	size_t size;
	uint32_t mask;
	uint32_t slot_shift;
};

/*
 * ring_init() and ring_replace() map a ring, and return 0 or an errno. ring_replace() maps the new
 * buffer after a resize, and its caller holds the ring's lock.
 */
int ring_init(struct ring *ring, struct ibv_context *context, const struct mminfo *where);
int ring_replace(struct ring *ring, struct ibv_context *context, const struct mminfo *where);
void ring_destroy(struct ring *ring);

static inline void *ring_slot(const struct ring *ring, uint32_t index)
{
	return ring->buf->data + ((size_t)(index & ring->mask) << ring->slot_shift);
}

/* Indices are masked when read, so that a corrupted index cannot make a loop endless. */
static inline uint32_t ring_producer(const struct ring *ring)
{
	return __atomic_load_n(&ring->buf->producer_index, __ATOMIC_ACQUIRE) & ring->mask;
}

static inline uint32_t ring_consumer(const struct ring *ring)
{
	return __atomic_load_n(&ring->buf->consumer_index, __ATOMIC_ACQUIRE) & ring->mask;
}

static inline void ring_set_producer(struct ring *ring, uint32_t index)
{
	__atomic_store_n(&ring->buf->producer_index, index & ring->mask, __ATOMIC_RELEASE);
}

static inline void ring_set_consumer(struct ring *ring, uint32_t index)
{
	__atomic_store_n(&ring->buf->consumer_index, index & ring->mask, __ATOMIC_RELEASE);
}

/* Returns true if the producer may fill the slot at @index. */
static inline bool ring_has_room(const struct ring *ring, uint32_t index)
{
	return ((index + 1) & ring->mask) != ring_consumer(ring);
}

/* Returns true if the consumer may read the slot at @index. */
static inline bool ring_has_entry(const struct ring *ring, uint32_t index)
{
	return (index & ring->mask) != ring_producer(ring);
}

#endif
