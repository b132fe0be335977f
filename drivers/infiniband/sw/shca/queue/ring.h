/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring in the layout that the stock provider maps. User space may write anything anywhere in it.
 * So the size and our own index are kept in kernel memory, and the other side's index is always
 * masked before use.
 */
#ifndef SHCA_QUEUE_RING_H
#define SHCA_QUEUE_RING_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_user_rxe.h>

/* The most slots that are copied without a chance for other work to run. */
#define SHCA_RING_SLOTS_AT_ONCE	256U

/**
 * struct shca_ring - a ring of WQEs or completions
 * @buf: the header and the slots, which user space may be writing
 * @mapping: the entry for mmap(), or NULL if the ring is a ULP's
 * @mask: the number of slots minus one. That is also the capacity, since one slot stays empty.
 * @index: the driver's own index, whether it is the producer or the consumer
 * @slot_shift: log2 of the size of a slot in bytes
 *
 * The queue that contains the ring says which lock guards it.
 */
struct shca_ring {
	struct rxe_queue_buf *buf;
	struct rdma_user_mmap_entry *mapping;
	u32 mask;
	u32 index;
	u8 slot_shift;
};

/* With a @ucontext, that context can map the ring, and the memory is charged to the caller. */
int shca_ring_init(struct shca_ring *ring, u32 capacity, u32 slot_size,
		   struct ib_ucontext *ucontext);
void shca_ring_destroy(struct shca_ring *ring);

/*
 * These copy @count slots, from index @first on, to the same indices of a new ring. A user ring can
 * be 64 MiB, so shca_ring_copy_ahead() copies most of it with no lock, before the exchange.
 */
void shca_ring_copy(struct shca_ring *to, const struct shca_ring *from, u32 first, u32 count);
void shca_ring_copy_ahead(struct shca_ring *to, const struct shca_ring *from, u32 first, u32 count);

struct mminfo shca_ring_mminfo(const struct shca_ring *ring);
int shca_ring_mmap(struct ib_ucontext *ucontext, struct vm_area_struct *vma);
void shca_ring_mmap_free(struct rdma_user_mmap_entry *entry);

static inline void *shca_ring_slot(const struct shca_ring *ring, u32 index)
{
	return ring->buf->data + ((size_t)(index & ring->mask) << ring->slot_shift);
}

static inline u32 shca_ring_producer(const struct shca_ring *ring)
{
	/* Pairs with the producer's release: the slots before the index are filled. */
	return smp_load_acquire(&ring->buf->producer_index) & ring->mask;
}

static inline u32 shca_ring_consumer(const struct shca_ring *ring)
{
	/* Pairs with the consumer's release: the slots before the index have been read. */
	return smp_load_acquire(&ring->buf->consumer_index) & ring->mask;
}

static inline void shca_ring_set_producer(struct shca_ring *ring, u32 index)
{
	/* Publishes the filled slots. Pairs with the consumer's acquire of this index. */
	smp_store_release(&ring->buf->producer_index, index & ring->mask);
}

static inline void shca_ring_set_consumer(struct shca_ring *ring, u32 index)
{
	/* Frees the slots that were read. Pairs with the producer's acquire of this index. */
	smp_store_release(&ring->buf->consumer_index, index & ring->mask);
}

/* Returns the number of slots from index @from up to @to. */
static inline u32 shca_ring_distance(const struct shca_ring *ring, u32 from, u32 to)
{
	return (to - from) & ring->mask;
}

#endif
