// SPDX-License-Identifier: GPL-2.0
/*
 * Pages come from get_user_pages(), not hmm_range_fault(). The driver reaches pages through the
 * kernel's direct map, and only get_user_pages() refuses pages that are not in it.
 */
#include <linux/cred.h>
#include <linux/kref.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/mmu_notifier.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "compat/compat.h"
#include "mem/odp.h"

/* How many bytes of its message a fault maps ahead, and how many pages it maps at a time. */
#define FAULT_AHEAD	SZ_2M
#define PAGES_AT_ONCE	64

/*
 * How long a failed fault is remembered. This outlasts any RNR wait that the responder asks for, so
 * the peer's retry finds the failure.
 */
#define FAILURE_LASTS	HZ

/* A fault that invalidations keep undoing gives up its worker after this long. */
#define RETRY_LIMIT	HZ

/* A fault that has lasted this long, which is longer than a disk read takes, counts as stuck. */
#define STUCK_AFTER	(4 * HZ)

/* How many kernel threads one user's faults may occupy. */
#define FAULTS_PER_USER	256

/*
 * A fault that is still running when its pager is reset is an orphan. An MR with this many orphans
 * starts no more faults.
 */
#define MAX_ORPHANS	1024

/* A page table entry is an XArray value: the page frame number, above these flags. */
#define WRITABLE	BIT(0)
#define INVALIDATED	BIT(1)	/* being removed; earlier accesses may still be using the page */
#define FRAME_SHIFT	2

/*
 * A FUSE server can block a page fault for ever. Each user's faults have their own workqueue, so
 * that they cannot block those of other users.
 */
struct fault_queue {
	struct list_head node;
	kuid_t uid;
	struct workqueue_struct *workqueue;
	atomic_t regions;
};

/* A range of pages that get_user_pages() is fetching for the page table. */
struct lookup {
	struct list_head node;
	unsigned long first;
	unsigned long count;
	bool stale;			/* an invalidation has overlapped the range meanwhile */
};

struct shca_odp {
	struct kref ref;
	struct mmu_interval_notifier notifier;
	struct fault_queue *queue;

	struct mutex lock;		/* guards lookups, and changes to pages and epoch */
	struct list_head lookups;
	struct xarray pages;		/* the page table, by virtual page number */

	/* New accesses count in accesses[epoch], so that the other element can fall to zero. */
	unsigned int epoch;
	atomic_t accesses[2];

	u32 orphans;			/* under pagers_lock */
};

struct shca_fault {
	struct work_struct work;
	struct shca_pager *pager;	/* NULL if the fault is an orphan */
	/* After a failure, holds no reference and is only compared. */
	struct shca_odp *odp;
	unsigned long address;
	u32 length;
	bool write;
	/* Jiffies when the fault was requested, or when it failed. */
	unsigned long since;
};

/* Guards the pointers between pagers and faults; taken with bottom halves off. */
static DEFINE_SPINLOCK(pagers_lock);

/* Guards the list of fault queues, and each increment of a queue's count of regions. */
static DEFINE_MUTEX(fault_queues_lock);
static LIST_HEAD(fault_queues);

atomic_t shca_odp_regions;

static struct page *shca_odp_entry_page(void *entry)
{
	return pfn_to_page(xa_to_value(entry) >> FRAME_SHIFT);
}

static bool shca_odp_entry_writable(void *entry)
{
	return xa_to_value(entry) & WRITABLE;
}

u8 shca_odp_begin(struct shca_odp *odp)
{
	u8 epoch = READ_ONCE(odp->epoch);

	atomic_inc(&odp->accesses[epoch]);
	/*
	 * Pairs with shca_odp_wait_for_accesses(): it sees our count, or we see the INVALIDATED
	 * entries.
	 */
	smp_mb__after_atomic();
	return epoch;
}

void shca_odp_end(struct shca_odp *odp, u8 epoch)
{
	atomic_dec_return_release(&odp->accesses[epoch]);
}

void *shca_odp_find(struct shca_odp *odp, unsigned long address, bool write)
{
	void *entry = xa_load(&odp->pages, address >> PAGE_SHIFT);

	if (!entry || (xa_to_value(entry) & INVALIDATED) ||
	    (write && !shca_odp_entry_writable(entry)))
		return NULL;
	return page_address(shca_odp_entry_page(entry)) + offset_in_page(address);
}

static void shca_odp_wait_for_epoch(struct shca_odp *odp, unsigned int epoch)
{
	while (atomic_read_acquire(&odp->accesses[epoch]))
		shca_wait_a_moment();
}

/* Waits for the accesses that have already begun, without blocking later ones. */
static void shca_odp_wait_for_accesses(struct shca_odp *odp)
{
	unsigned int epoch = odp->epoch;

	/* Pairs with shca_odp_begin(). */
	smp_mb();
	shca_odp_wait_for_epoch(odp, !epoch);
	WRITE_ONCE(odp->epoch, !epoch);
	shca_odp_wait_for_epoch(odp, epoch);
}

static void shca_odp_unmap(struct shca_odp *odp, unsigned long first, unsigned long last,
			   bool may_sleep)
{
	unsigned long index;
	bool any = false;
	void *entry;

	lockdep_assert_held(&odp->lock);
	xa_for_each_range(&odp->pages, index, entry, first, last) {
		xa_store(&odp->pages, index, xa_mk_value(xa_to_value(entry) | INVALIDATED),
			 GFP_NOWAIT);
		any = true;
		if (may_sleep)
			cond_resched();
	}
	if (!any)
		return;

	shca_odp_wait_for_accesses(odp);
	xa_for_each_range(&odp->pages, index, entry, first, last) {
		/*
		 * The driver writes through the direct map, which sets no dirty bit in the
		 * process's page table.
		 */
		if (shca_odp_entry_writable(entry))
			set_page_dirty(shca_odp_entry_page(entry));
		xa_erase(&odp->pages, index);
		if (may_sleep)
			cond_resched();
	}
}

static bool shca_odp_invalidate(struct mmu_interval_notifier *notifier,
				const struct mmu_notifier_range *range, unsigned long seq)
{
	struct shca_odp *odp = container_of(notifier, struct shca_odp, notifier);
	unsigned long first = PFN_DOWN(range->start), last = PFN_DOWN(range->end - 1);
	struct lookup *lookup;

	/* Under PREEMPT_RT the wait for accesses sleeps. */
	if (mmu_notifier_range_blockable(range))
		mutex_lock(&odp->lock);
	else if (IS_ENABLED(CONFIG_PREEMPT_RT) || !mutex_trylock(&odp->lock))
		return false;

	mmu_interval_set_seq(notifier, seq);
	list_for_each_entry(lookup, &odp->lookups, node)
		lookup->stale |= lookup->first <= last && first < lookup->first + lookup->count;
	shca_odp_unmap(odp, first, last, mmu_notifier_range_blockable(range));
	mutex_unlock(&odp->lock);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = { .invalidate = shca_odp_invalidate };

/*
 * Destroys the fault queues that no MR uses. shca_odp_free() cannot, because a worker may drop an
 * MR's last reference, and a worker cannot destroy its own workqueue.
 */
static void shca_odp_destroy_unused_queues(void)
{
	struct fault_queue *queue, *next;

	lockdep_assert_held(&fault_queues_lock);
	list_for_each_entry_safe(queue, next, &fault_queues, node) {
		if (atomic_read_acquire(&queue->regions))
			continue;
		list_del(&queue->node);
		destroy_workqueue(queue->workqueue);
		kfree(queue);
	}
}

/* Returns the current user's fault queue with its count of regions raised, or NULL. */
static struct fault_queue *shca_odp_get_fault_queue(void)
{
	struct fault_queue *queue;

	guard(mutex)(&fault_queues_lock);

	list_for_each_entry(queue, &fault_queues, node) {
		if (uid_eq(queue->uid, current_uid())) {
			atomic_inc(&queue->regions);
			return queue;
		}
	}

	shca_odp_destroy_unused_queues();
	queue = kzalloc(sizeof(*queue), GFP_KERNEL);
	if (!queue)
		return NULL;

	queue->workqueue = alloc_workqueue("shca_fault", WQ_UNBOUND | WQ_HIGHPRI, FAULTS_PER_USER);
	if (!queue->workqueue) {
		kfree(queue);
		return NULL;
	}

	queue->uid = current_uid();
	atomic_set(&queue->regions, 1);
	list_add(&queue->node, &fault_queues);
	return queue;
}

static void shca_odp_free(struct shca_odp *odp)
{
	if (odp->queue)
		atomic_dec_return_release(&odp->queue->regions);
	kfree(odp);
}

struct shca_odp *shca_odp_create(u64 start, u64 length)
{
	unsigned long first = start & PAGE_MASK, end = ULONG_MAX & PAGE_MASK;
	struct shca_odp *odp;
	int err;

	if (length == U64_MAX ? start : start >= end || length > end - start)
		return ERR_PTR(-EINVAL);
	if (length != U64_MAX)
		end = PAGE_ALIGN(start + length);

	odp = kzalloc(sizeof(*odp), GFP_KERNEL_ACCOUNT);
	if (!odp)
		return ERR_PTR(-ENOMEM);

	kref_init(&odp->ref);
	mutex_init(&odp->lock);
	INIT_LIST_HEAD(&odp->lookups);
	xa_init_flags(&odp->pages, XA_FLAGS_ACCOUNT);
	odp->queue = shca_odp_get_fault_queue();
	err = odp->queue ? mmu_interval_notifier_insert(&odp->notifier, current->mm, first,
							end - first, &notifier_ops) : -ENOMEM;
	if (err) {
		shca_odp_free(odp);
		return ERR_PTR(err);
	}

	atomic_inc(&shca_odp_regions);
	return odp;
}

static void shca_odp_release(struct kref *ref)
{
	struct shca_odp *odp = container_of(ref, struct shca_odp, ref);

	scoped_guard(mutex, &odp->lock)
		shca_odp_unmap(odp, 0, ULONG_MAX, true);
	mmu_interval_notifier_remove(&odp->notifier);
	xa_destroy(&odp->pages);
	atomic_dec(&shca_odp_regions);
	shca_odp_free(odp);
}

void shca_odp_get(struct shca_odp *odp)
{
	kref_get(&odp->ref);
}

void shca_odp_put(struct shca_odp *odp)
{
	kref_put(&odp->ref, shca_odp_release);
}

/* Takes references to the first pages of @lookup. Returns how many, or an errno. */
static long shca_odp_get_pages(struct shca_odp *odp, const struct lookup *lookup,
			       enum shca_fault_mode mode, struct page **pages)
{
	unsigned int flags = mode == SHCA_FAULT_WRITE ? FOLL_WRITE :
			     mode == SHCA_FAULT_NONE ? FOLL_NOFAULT : 0;
	struct mm_struct *mm = odp->notifier.mm;
	int err = 0, locked = 1;
	long count;

	/* Wait for the invalidations that began before @lookup was on the list. */
	mmu_interval_read_begin(&odp->notifier);

	mmap_read_lock(mm);
	count = get_user_pages_remote(mm, lookup->first << PAGE_SHIFT, lookup->count, flags, pages,
				      &locked);
	if (locked)
		mmap_read_unlock(mm);
	if (count <= 0)
		return count ?: -EFAULT;

	/* Reclaim takes odp->lock, so allocate outside it. */
	for (int i = 0; i < count && !err; i++)
		err = xa_reserve(&odp->pages, lookup->first + i, GFP_KERNEL);
	if (err)
		release_pages(pages, count);
	return err ?: count;
}

static void shca_odp_map(struct shca_odp *odp, unsigned long index, struct page **pages, int count,
			 bool write)
{
	lockdep_assert_held(&odp->lock);
	for (int i = 0; i < count; i++) {
		unsigned long value = page_to_pfn(pages[i]) << FRAME_SHIFT | (write ? WRITABLE : 0);

		/*
		 * shca_odp_get_pages() has reserved the slot. Any page already in it is this same
		 * page.
		 */
		if (write || !xa_load(&odp->pages, index + i))
			xa_store(&odp->pages, index + i, xa_mk_value(value), GFP_NOWAIT);
	}
}

/*
 * Maps pages from @index on. Returns how many, 0 if they were invalidated meanwhile, or an errno.
 */
static long shca_odp_try_pages(struct shca_odp *odp, unsigned long index, unsigned long wanted,
			       enum shca_fault_mode mode)
{
	struct lookup lookup = { .first = index, .count = wanted };
	struct page *pages[PAGES_AT_ONCE];
	long count;

	scoped_guard(mutex, &odp->lock)
		list_add(&lookup.node, &odp->lookups);

	count = shca_odp_get_pages(odp, &lookup, mode, pages);

	scoped_guard(mutex, &odp->lock) {
		list_del(&lookup.node);
		if (count > 0 && !lookup.stale)
			shca_odp_map(odp, index, pages, count, mode == SHCA_FAULT_WRITE);
	}
	if (count < 0)
		return count;

	release_pages(pages, count);
	return lookup.stale ? 0 : count;
}

/* Retries shca_odp_try_pages() until it maps a page. Returns -EBUSY if that takes too long. */
static long shca_odp_fault_pages(struct shca_odp *odp, unsigned long index, unsigned long wanted,
				 enum shca_fault_mode mode)
{
	unsigned long deadline = jiffies + RETRY_LIMIT;

	/*
	 * Refuse tagged addresses: get_user_pages() strips the tag, so invalidations would miss the
	 * entry.
	 */
	if (index >= PFN_DOWN(TASK_SIZE_MAX))
		return -EFAULT;

	wanted = min_t(unsigned long, wanted, PAGES_AT_ONCE);
	for (int tries = 0; time_before(jiffies, deadline); tries++) {
		/*
		 * Breaking copy-on-write invalidates the first try. After the second, ask for one
		 * page only.
		 */
		long count = shca_odp_try_pages(odp, index, tries < 2 ? wanted : 1, mode);

		cond_resched();
		if (count)
			return count;
	}
	return -EBUSY;
}

/* Maps pages until one fails. Returns 0 or that errno, and sets @done to the number mapped. */
static int shca_odp_fault_range(struct shca_odp *odp, unsigned long address, u32 length,
				enum shca_fault_mode mode, unsigned long *done)
{
	unsigned long wanted = PFN_UP(offset_in_page(address) + (u64)length);
	struct mm_struct *mm = odp->notifier.mm;
	long count = 0;

	*done = 0;
	if (!mmget_not_zero(mm))
		return -EFAULT;

	for (; *done < wanted; *done += count) {
		count = fatal_signal_pending(current) ? -EINTR :
			shca_odp_fault_pages(odp, PFN_DOWN(address) + *done, wanted - *done, mode);
		if (count == -EFAULT && mode == SHCA_FAULT_NONE)
			count = 1;
		if (count < 0)
			break;
	}

	mmput(mm);
	return min(count, 0L);
}

int shca_odp_prefetch(struct shca_odp *odp, unsigned long address, u32 length,
		      enum shca_fault_mode mode)
{
	unsigned long done;

	return shca_odp_fault_range(odp, address, length, mode, &done);
}

/* Wakes the pager of a fault that has ended. Returns a fault for the caller to free, or NULL. */
static struct shca_fault *shca_pager_report(struct shca_fault *fault,
					    bool failed) __must_hold(&pagers_lock)
{
	struct shca_pager *pager = fault->pager;

	if (!pager) {
		fault->odp->orphans--;
		return fault;
	}

	if (failed) {
		fault->since = jiffies;
		swap(pager->failed, fault);
	}
	WRITE_ONCE(pager->fault, NULL);
	shca_task_post(pager->task, pager->event);
	return fault;
}

static void shca_odp_fault_work(struct work_struct *work)
{
	struct shca_fault *fault = container_of(work, struct shca_fault, work);
	struct shca_odp *odp = fault->odp;
	struct mem_cgroup *owner = get_mem_cgroup_from_mm(odp->notifier.mm);
	/* Charge the page table's memory to the process's cgroup. */
	struct mem_cgroup *ours = set_active_memcg(owner);
	unsigned long done;
	int err;

	err = shca_odp_fault_range(odp, fault->address, fault->length,
				   fault->write ? SHCA_FAULT_WRITE : SHCA_FAULT_READ, &done);
	set_active_memcg(ours);
	mem_cgroup_put(owner);

	/*
	 * -EBUSY means valid memory that kept being invalidated. That is not reported as a failure,
	 * so the QP asks again.
	 */
	spin_lock_bh(&pagers_lock);
	fault = shca_pager_report(fault, !done && err != -EBUSY);
	spin_unlock_bh(&pagers_lock);

	shca_odp_put(odp);
	kfree(fault);
}

void shca_pager_reset(struct shca_pager *pager)
{
	spin_lock_bh(&pagers_lock);
	if (pager->fault) {
		pager->fault->pager = NULL;
		pager->fault->odp->orphans++;
	}
	kfree(pager->failed);
	shca_pager_init(pager, pager->task, pager->event);
	spin_unlock_bh(&pagers_lock);
}

bool shca_pager_is_stuck(const struct shca_pager *pager)
{
	bool stuck;

	spin_lock(&pagers_lock);
	stuck = pager->fault && time_after(jiffies, pager->fault->since + STUCK_AFTER);
	spin_unlock(&pagers_lock);
	return stuck;
}

static bool shca_pager_has_failed(const struct shca_fault *failed, const struct shca_fault *wanted)
{
	return failed && failed->odp == wanted->odp && failed->write == wanted->write &&
	       PFN_DOWN(failed->address) == PFN_DOWN(wanted->address) &&
	       time_before(jiffies, failed->since + FAILURE_LASTS);
}

static bool shca_pager_request_locked(const struct shca_fault *wanted) __must_hold(&pagers_lock)
{
	struct shca_pager *pager = wanted->pager;
	struct shca_fault *fault;

	if (shca_pager_has_failed(pager->failed, wanted)) {
		kfree(pager->failed);
		pager->failed = NULL;
		return false;
	}
	if (pager->fault)
		return true;
	if (wanted->odp->orphans >= MAX_ORPHANS)
		return false;

	fault = kmemdup(wanted, sizeof(*fault), GFP_ATOMIC | __GFP_NOWARN);
	if (!fault) {
		shca_task_post(pager->task, pager->event);
		return true;
	}

	shca_odp_get(fault->odp);
	WRITE_ONCE(pager->fault, fault);
	INIT_WORK(&fault->work, shca_odp_fault_work);
	queue_work(fault->odp->queue->workqueue, &fault->work);
	return true;
}

bool shca_pager_request(struct shca_pager *pager, struct shca_odp *odp, u64 address, u32 length,
			bool write)
{
	const struct shca_fault wanted = {
		.pager = pager,
		.odp = odp,
		.address = address,
		.length = min_t(u32, length, FAULT_AHEAD),
		.write = write,
		.since = jiffies,
	};
	bool hope;

	spin_lock(&pagers_lock);
	hope = shca_pager_request_locked(&wanted);
	spin_unlock(&pagers_lock);
	return hope;
}

void shca_odp_module_exit(void)
{
	struct fault_queue *queue;

	guard(mutex)(&fault_queues_lock);

	list_for_each_entry(queue, &fault_queues, node)
		flush_workqueue(queue->workqueue);
	shca_odp_destroy_unused_queues();
}
