/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring in the layout that the stock provider maps. User space may write
 * anything anywhere in it, so the size and our own index are kept here, and the
 * other side's index is only ever used masked.
 */
#ifndef SHCA_QUEUE_RING_H
#define SHCA_QUEUE_RING_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_user_rxe.h>

/* How many slots are copied without giving other work a chance. */
#define SHCA_RING_SLOTS_AT_ONCE	256U

struct shca_ring {
	struct rxe_queue_buf *buf;
	struct rdma_user_mmap_entry *mapping;	/* NULL unless it is shared */
	u32 mask;				/* also the capacity: one slot stays empty */
	u32 index;				/* ours, whichever end we are */
	u8 slot_shift;
};

/* With a @context, the ring can be mapped by it, and is charged to the caller. */
int shca_ring_init(struct shca_ring *ring, u32 capacity, u32 slot_size,
		   struct ib_ucontext *ucontext);
void shca_ring_destroy(struct shca_ring *ring);

/*
 * Copy @count slots, from index @first on, to the same indices of a new ring. A program's can be
 * 64 MiB, and are copied ahead: with no lock, before the rings are exchanged.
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
	/* The slots before it are filled. */
	return smp_load_acquire(&ring->buf->producer_index) & ring->mask;
}

static inline u32 shca_ring_consumer(const struct shca_ring *ring)
{
	/* The slots before it have been read. */
	return smp_load_acquire(&ring->buf->consumer_index) & ring->mask;
}

static inline void shca_ring_set_producer(struct shca_ring *ring, u32 index)
{
	/* Pairs with the consumer's acquire. */
	smp_store_release(&ring->buf->producer_index, index & ring->mask);
}

static inline void shca_ring_set_consumer(struct shca_ring *ring, u32 index)
{
	/* Pairs with the producer's acquire. */
	smp_store_release(&ring->buf->consumer_index, index & ring->mask);
}

/* The number of slots from index @from up to @to. */
static inline u32 shca_ring_distance(const struct shca_ring *ring, u32 from, u32 to)
{
	return (to - from) & ring->mask;
}

#endif
