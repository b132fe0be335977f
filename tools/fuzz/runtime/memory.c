// SPDX-License-Identifier: GPL-2.0
/* Kernel allocations come from the C library, so that the sanitizers watch them. */
#include <linux/prandom.h>
#include <linux/vmalloc.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>

#include "rig/rig.h"
#include "runtime.h"

/* Pages are only ever turned back into addresses, so no struct page exists. */
struct page *mem_map = (struct page *)PAGE_SIZE;
unsigned long uml_physmem;

kmem_buckets kmalloc_caches[NR_KMALLOC_TYPES];
u32 atomic_failure_period;

/*
 * A pool for the rigs' memory. The sanitizer would otherwise map it afresh for each run, which
 * would take most of the run's time.
 */
#define BLOCKS	4

static struct {
	u8 bytes[BLOCKS][RIG_MEMORY] __aligned(PAGE_SIZE);
	unsigned long taken;
} pool;

static void *take_block(void)
{
	unsigned long block = ffz(pool.taken);

	if (block == BLOCKS)
		return aligned_alloc(PAGE_SIZE, RIG_MEMORY);

	pool.taken |= BIT(block);
	__asan_unpoison_memory_region(pool.bytes[block], RIG_MEMORY);
	return pool.bytes[block];
}

static void release(const void *memory)
{
	unsigned long block = ((uintptr_t)memory - (uintptr_t)pool.bytes) / RIG_MEMORY;

	if (block >= BLOCKS) {
		free((void *)memory);
		return;
	}

	pool.taken &= ~BIT(block);
	__asan_poison_memory_region(memory, RIG_MEMORY);
}

static void *allocate(size_t size, gfp_t gfp)
{
	void *memory;

	if (atomic_failure_period && !gfpflags_allow_blocking(gfp) &&
	    !(get_random_u32() % atomic_failure_period))
		return NULL;

	memory = malloc(size);
	return gfp & __GFP_ZERO ? memset(memory, 0, size) : memory;
}

void *__kmalloc_noprof(size_t size, gfp_t gfp)
{
	return allocate(size, gfp);
}

void *__kmalloc_large_noprof(size_t size, gfp_t gfp)
{
	return allocate(size, gfp);
}

void *__kmalloc_cache_noprof(struct kmem_cache *cache, gfp_t gfp, size_t size)
{
	return allocate(size, gfp);
}

void *__kvmalloc_node_noprof(size_t size, gfp_t gfp, int node)
{
	return size == RIG_MEMORY && gfp == GFP_KERNEL ? take_block() : allocate(size, gfp);
}

void __percpu *pcpu_alloc_noprof(size_t size, size_t align, bool reserved, gfp_t gfp)
{
	return allocate(size, gfp | __GFP_ZERO);
}

void *alloc_pages_exact_noprof(size_t size, gfp_t gfp)
{
	WARN_ON(size != RIG_MEMORY);
	return take_block();
}

/* A kmem_cache pointer here only encodes the object size. */
struct kmem_cache *__kmem_cache_create_args(const char *name, unsigned int size,
					    struct kmem_cache_args *args, slab_flags_t flags)
{
	return (void *)(uintptr_t)size;
}

void *kmem_cache_alloc_noprof(struct kmem_cache *cache, gfp_t gfp)
{
	return allocate((uintptr_t)cache, gfp);
}

/* Only the xarray calls this. */
void *kmem_cache_alloc_lru_noprof(struct kmem_cache *cache, struct list_lru *lru, gfp_t gfp)
{
	struct xa_node *node = allocate(sizeof(*node), GFP_KERNEL | __GFP_ZERO);

	INIT_LIST_HEAD(&node->private_list);
	return node;
}

void kfree(const void *memory)
{
	free((void *)memory);
}

void kvfree(const void *memory)
{
	release(memory);
}

void free_percpu(void __percpu *memory)
{
	free(memory);
}

void free_pages_exact(void *memory, size_t size)
{
	release(memory);
}

void kmem_cache_free(struct kmem_cache *cache, void *memory)
{
	free(memory);
}

int ib_dma_virt_map_sg(struct ib_device *ibdev, struct scatterlist *list, int count)
{
	for (struct scatterlist *sg = list; sg < list + count; sg++) {
		sg_dma_address(sg) = (uintptr_t)sg_virt(sg);
		sg_dma_len(sg) = sg->length;
	}
	return count;
}
