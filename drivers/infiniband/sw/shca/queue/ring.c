// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "base/caps.h"
#include "compat/compat.h"
#include "queue/ring.h"

/* The mmap entry owns the memory of a user ring, since an mmap() may race with its destruction. */
struct mapping {
	struct rdma_user_mmap_entry entry;
	void *memory;
};

static int shca_ring_alloc_shared(struct shca_ring *ring, size_t size, struct ib_ucontext *ucontext)
{
	struct mapping *mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	int err = -ENOMEM;

	if (!mapping)
		return -ENOMEM;

	size = PAGE_ALIGN(size);
	mapping->memory = __vmalloc(size, SHCA_GFP_LARGE | __GFP_ZERO);
	if (mapping->memory)
		err = rdma_user_mmap_entry_insert(ucontext, &mapping->entry, size);
	if (err) {
		shca_ring_mmap_free(&mapping->entry);
		return err;
	}

	ring->buf = mapping->memory;
	ring->mapping = &mapping->entry;
	return 0;
}

int shca_ring_init(struct shca_ring *ring, u32 capacity, u32 slot_size,
		   struct ib_ucontext *ucontext)
{
	size_t size;
	int err;

	*ring = (struct shca_ring){
		.mask = roundup_pow_of_two(capacity + 1) - 1,
		.slot_shift = order_base_2(slot_size),
	};
	size = sizeof(*ring->buf) + ((size_t)(ring->mask + 1) << ring->slot_shift);

	if (ucontext) {
		err = shca_ring_alloc_shared(ring, size, ucontext);
	} else {
		ring->buf = kvzalloc(size, GFP_KERNEL | __GFP_NOWARN);
		err = ring->buf ? 0 : -ENOMEM;
	}
	if (err)
		return err;

	ring->buf->log2_elem_size = ring->slot_shift;
	ring->buf->index_mask = ring->mask;
	return 0;
}

/* Frees @ring. A ring that was never initialised is allowed, if it is all zeroes. */
void shca_ring_destroy(struct shca_ring *ring)
{
	if (ring->mapping)
		rdma_user_mmap_entry_remove(ring->mapping);
	else
		kvfree(ring->buf);
}

void shca_ring_copy(struct shca_ring *to, const struct shca_ring *from, u32 first, u32 count)
{
	for (u32 i = first; i != first + count; i++) {
		/* User space may be rewriting the slots, so the copy is untrusted too. */
		data_race(memcpy(shca_ring_slot(to, i), shca_ring_slot(from, i),
				 BIT(to->slot_shift)));
	}
}

void shca_ring_copy_ahead(struct shca_ring *to, const struct shca_ring *from, u32 first, u32 count)
{
	for (u32 done = 0; done < count; done += SHCA_RING_SLOTS_AT_ONCE) {
		shca_ring_copy(to, from, first + done, min(count - done, SHCA_RING_SLOTS_AT_ONCE));
		cond_resched();
	}
}

struct mminfo shca_ring_mminfo(const struct shca_ring *ring)
{
	return (struct mminfo){
		.offset = rdma_user_mmap_get_offset(ring->mapping),
		.size = ring->mapping->npages << PAGE_SHIFT,
	};
}

/* The VMA holds only page references, so it can outlive the ring and the module. */
int shca_ring_mmap(struct ib_ucontext *ucontext, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get(ucontext, vma);
	void *memory;
	int err = 0;

	if (!entry)
		return -EINVAL;

	memory = container_of(entry, struct mapping, entry)->memory;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	for (size_t offset = 0; !err && offset < entry->npages << PAGE_SHIFT; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset, vmalloc_to_page(memory + offset));

	rdma_user_mmap_entry_put(entry);
	return err;
}

void shca_ring_mmap_free(struct rdma_user_mmap_entry *entry)
{
	struct mapping *mapping = container_of(entry, struct mapping, entry);

	vfree(mapping->memory);
	kfree(mapping);
}
