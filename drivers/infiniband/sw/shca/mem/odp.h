/* SPDX-License-Identifier: GPL-2.0 */
/*
 * On-demand paging. A region's pages are not pinned: it has a page table of its
 * own, which faults fill and the owner's MMU notifier empties.
 */
#ifndef SHCA_MEM_ODP_H
#define SHCA_MEM_ODP_H

#include "base/task.h"

struct shca_fault;
struct shca_odp;

/* Has pages faulted in for one QP, so that nobody else waits for them. */
struct shca_pager {
	struct shca_task *task;		/* is posted "event" after each fault */
	u32 event;

	/* The rest is under pagers_lock in odp.c. */
	struct shca_fault *fault;	/* under way */
	struct shca_fault *failed;	/* the last that could not be served, until it is retried */
};

enum shca_fault_mode {
	SHCA_FAULT_READ,
	SHCA_FAULT_WRITE,
	SHCA_FAULT_NONE,		/* take only pages that are present */
};

#define SHCA_HAS_ODP	IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING)

static inline void shca_pager_init(struct shca_pager *pager, struct shca_task *task, u32 event)
{
	*pager = (struct shca_pager){ .task = task, .event = event };
}

static inline bool shca_pager_busy(const struct shca_pager *pager)
{
	return READ_ONCE(pager->fault);
}

extern atomic_t shca_odp_regions;

/* Could any access have to wait for a page fault? */
static inline bool shca_odp_is_in_use(void)
{
	return SHCA_HAS_ODP && atomic_read(&shca_odp_regions);
}

/* Callers of the rest test SHCA_HAS_ODP, so that the calls vanish without it. */
void shca_odp_module_exit(void);

/* Of the current process. A @length of U64_MAX stands for all of its memory. */
struct shca_odp *shca_odp_create(u64 start, u64 length);
void shca_odp_get(struct shca_odp *odp);
void shca_odp_put(struct shca_odp *odp);

/* Sleeps. -EFAULT if a page cannot be had, and -EBUSY if one does not stay in place. */
int shca_odp_prefetch(struct shca_odp *odp, unsigned long address, u32 length,
		      enum shca_fault_mode mode);

/*
 * With bottom halves off. Between begin and end, the pages that are found stay.
 * Failing to find one calls for a fault. The end takes the epoch that the beginning returned.
 */
u8 shca_odp_begin(struct shca_odp *odp);
void *shca_odp_find(struct shca_odp *odp, unsigned long address, bool write);
void shca_odp_end(struct shca_odp *odp, u8 epoch);

/* Forget all faults. One that is under way, which may take for ever, ends by itself. */
void shca_pager_reset(struct shca_pager *pager);

/* With bottom halves off. Has the fault under way lasted for so long that it may never end? */
bool shca_pager_is_stuck(const struct shca_pager *pager);

/* False if the page is known not to be had. Otherwise try again after the event. */
bool shca_pager_request(struct shca_pager *pager, struct shca_odp *odp, u64 address, u32 length,
			bool write);

#endif
