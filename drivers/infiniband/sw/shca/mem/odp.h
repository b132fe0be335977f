/* SPDX-License-Identifier: GPL-2.0 */
/*
 * On-demand paging (ODP). The pages of an ODP MR are not pinned. The MR has a page table of its
 * own, which page faults fill and the process's MMU notifier empties.
 */
#ifndef SHCA_MEM_ODP_H
#define SHCA_MEM_ODP_H

#include "base/task.h"

struct shca_fault;
struct shca_odp;

/* A pager requests page faults for one QP, so that no other QP waits for them. */
struct shca_pager {
	struct shca_task *task;		/* the QP's task, which gets "event" after each fault */
	u32 event;

	/* These are under pagers_lock, but shca_pager_busy() reads "fault" without it. */
	struct shca_fault *fault;	/* the fault in progress */
	/* The last fault that failed, until the QP asks for that page again. */
	struct shca_fault *failed;
};

enum shca_fault_mode {
	SHCA_FAULT_READ,
	SHCA_FAULT_WRITE,
	SHCA_FAULT_NONE,		/* map only pages that are already present */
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

/* Returns whether any ODP MR exists, so that an access might have to wait for a page fault. */
static inline bool shca_odp_is_in_use(void)
{
	return SHCA_HAS_ODP && atomic_read(&shca_odp_regions);
}

/* Callers of the functions below test SHCA_HAS_ODP, so that the calls vanish without ODP. */
void shca_odp_module_exit(void);

/* Creates a page table for memory of the current process. A @length of U64_MAX means all of it. */
struct shca_odp *shca_odp_create(u64 start, u64 length);
void shca_odp_get(struct shca_odp *odp);
void shca_odp_put(struct shca_odp *odp);

/*
 * Faults a range in, and sleeps. Returns 0 or an errno, such as -EFAULT if a page cannot be mapped,
 * or -EBUSY if a page keeps being invalidated.
 */
int shca_odp_prefetch(struct shca_odp *odp, unsigned long address, u32 length,
		      enum shca_fault_mode mode);

/*
 * Pages that shca_odp_find() returns stay valid between shca_odp_begin() and shca_odp_end(). Pass
 * the epoch from shca_odp_begin() to shca_odp_end(). shca_odp_find() returns NULL if a page fault
 * is needed. All three need bottom halves off.
 */
u8 shca_odp_begin(struct shca_odp *odp);
void *shca_odp_find(struct shca_odp *odp, unsigned long address, bool write);
void shca_odp_end(struct shca_odp *odp, u8 epoch);

/*
 * Makes @pager forget its faults. One that is in progress may take for ever, and is left to end by
 * itself.
 */
void shca_pager_reset(struct shca_pager *pager);

/*
 * Returns whether the fault in progress has lasted so long that it may never end. Needs bottom
 * halves off.
 */
bool shca_pager_is_stuck(const struct shca_pager *pager);

/*
 * Requests a page fault. Returns false if a fault on this page has just failed, or if too many
 * faults of destroyed or reset QPs still run on the MR. Otherwise the QP should retry once its task
 * gets pager->event.
 */
bool shca_pager_request(struct shca_pager *pager, struct shca_odp *odp, u64 address, u32 length,
			bool write);

#endif
