/* SPDX-License-Identifier: GPL-2.0 */
/*
 * On-demand paging. A region's pages are not pinned: it has a page table of its
 * own, which faults fill and the owner's MMU notifier empties.
 */
#ifndef SHCA_MEM_ODP_H
#define SHCA_MEM_ODP_H

#include "task.h"

struct shca_fault;
struct shca_odp;

/* Has pages faulted in for one QP, so that nobody else waits for them. */
struct shca_pager {
	struct shca_task *task;		/* is posted "event" after each fault */
	u32 event;

	/*
	 * The rest is under the lock in odp.c. First the last access that could not be served,
	 * until it is tried again or grows old.
	 */
	bool failed_write;
	const struct shca_odp *failed_odp;
	unsigned long failed_page;
	unsigned long failed_until;

	struct shca_fault *fault;	/* under way */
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

/* Callers of the rest test SHCA_HAS_ODP, so that the calls vanish without it. */
int shca_odp_module_init(void);
void shca_odp_module_exit(void);

/* Of the current process. A @length of U64_MAX stands for all of its memory. */
struct shca_odp *shca_odp_create(u64 start, u64 length);
void shca_odp_get(struct shca_odp *odp);
void shca_odp_put(struct shca_odp *odp);

/* Sleeps. -EFAULT if a page cannot be had. */
int shca_odp_prefetch(struct shca_odp *odp, unsigned long address, u32 length,
		      enum shca_fault_mode mode);

/*
 * With bottom halves off. Between begin and end, the pages that are found stay.
 * Failing to begin, or to find one, calls for a fault.
 */
bool shca_odp_begin(struct shca_odp *odp);
void *shca_odp_find(struct shca_odp *odp, unsigned long address, bool write);
void shca_odp_end(struct shca_odp *odp);

/* Forget all faults. One that is under way, which may take for ever, ends by itself. */
void shca_pager_reset(struct shca_pager *pager);

/* False if the page is known not to be had. Otherwise try again after the event. */
bool shca_pager_request(struct shca_pager *pager, struct shca_odp *odp, u64 address, u32 length,
			bool write);

#endif
