// SPDX-License-Identifier: GPL-2.0
/*
 * Pages come from get_user_pages(), not hmm_range_fault(): we read them through the
 * kernel's own mapping, and only the former refuses those that have none.
 */
#include <linux/kref.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/mmu_notifier.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "compat.h"
#include "mem/odp.h"

/* How far a fault reads ahead within its message, and in what steps. */
#define FAULT_AHEAD	SZ_2M
#define BATCH		64

/* Longer than any RNR wait that we ask for. */
#define FAILURE_LASTS	HZ

/* Faults that are stuck outlive their QPs. A region with this many gives no more. */
#define MAX_ORPHANS	1024

/* An entry of the page table is a value: the page frame, and this bit. */
#define WRITABLE	BIT(0)

struct shca_odp {
	struct kref ref;
	struct mmu_interval_notifier notifier;

	struct mutex lock;		/* among those who change the page table */
	struct xarray pages;		/* by virtual page number */

	/* Entries are taken out only with the gate closed, once the accesses have ended. */
	atomic_t accesses;
	bool closed;

	u32 orphans;			/* under pagers_lock */
};

struct shca_fault {
	struct work_struct work;
	struct shca_pager *pager;	/* NULL if nobody waits any more */
	struct shca_odp *odp;
	unsigned long address;
	u32 length;
	bool write;
};

/* Guards what links pagers and faults; taken with bottom halves off. */
static DEFINE_SPINLOCK(pagers_lock);
static struct workqueue_struct *fault_queue;

static struct page *entry_page(void *entry)
{
	return pfn_to_page(xa_to_value(entry) >> 1);
}

static bool entry_writable(void *entry)
{
	return xa_to_value(entry) & WRITABLE;
}

bool shca_odp_begin(struct shca_odp *odp)
{
	if (READ_ONCE(odp->closed))
		return false;

	atomic_inc(&odp->accesses);
	/* Pairs with the barriers in unmap(). */
	smp_mb__after_atomic();
	/* With the gate open again, the entries are gone. */
	if (!smp_load_acquire(&odp->closed))
		return true;

	shca_odp_end(odp);
	return false;
}

void shca_odp_end(struct shca_odp *odp)
{
	atomic_dec_return_release(&odp->accesses);
}

void *shca_odp_find(struct shca_odp *odp, unsigned long address, bool write)
{
	void *entry = xa_load(&odp->pages, address >> PAGE_SHIFT);

	if (!entry || (write && !entry_writable(entry)))
		return NULL;
	return page_address(entry_page(entry)) + offset_in_page(address);
}

static void unmap(struct shca_odp *odp, unsigned long first, unsigned long last, bool may_sleep)
{
	unsigned long index = first;
	void *entry;

	lockdep_assert_held(&odp->lock);
	if (!xa_find(&odp->pages, &index, last, XA_PRESENT))
		return;

	/* Either an access sees the gate closed, or we see its count. */
	smp_store_mb(odp->closed, true);
	atomic_cond_read_acquire(&odp->accesses, !VAL);

	xa_for_each_range(&odp->pages, index, entry, first, last) {
		/* Our writes leave no mark in the process's page table. */
		if (entry_writable(entry))
			set_page_dirty(entry_page(entry));
		xa_erase(&odp->pages, index);
		if (may_sleep)
			cond_resched();
	}

	/* Pairs with shca_odp_begin(). */
	smp_store_release(&odp->closed, false);
}

static bool invalidate(struct mmu_interval_notifier *notifier,
		       const struct mmu_notifier_range *range, unsigned long seq)
{
	struct shca_odp *odp = container_of(notifier, struct shca_odp, notifier);

	if (mmu_notifier_range_blockable(range))
		mutex_lock(&odp->lock);
	else if (!mutex_trylock(&odp->lock))
		return false;

	mmu_interval_set_seq(notifier, seq);
	unmap(odp, range->start >> PAGE_SHIFT, (range->end - 1) >> PAGE_SHIFT,
	      mmu_notifier_range_blockable(range));
	mutex_unlock(&odp->lock);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = { .invalidate = invalidate };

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
	xa_init_flags(&odp->pages, XA_FLAGS_ACCOUNT);
	err = mmu_interval_notifier_insert(&odp->notifier, current->mm, first, end - first,
					   &notifier_ops);
	if (err) {
		kfree(odp);
		return ERR_PTR(err);
	}
	return odp;
}

static void release(struct kref *ref)
{
	struct shca_odp *odp = container_of(ref, struct shca_odp, ref);

	scoped_guard(mutex, &odp->lock)
		unmap(odp, 0, ULONG_MAX, true);
	mmu_interval_notifier_remove(&odp->notifier);
	xa_destroy(&odp->pages);
	kfree(odp);
}

void shca_odp_get(struct shca_odp *odp)
{
	kref_get(&odp->ref);
}

void shca_odp_put(struct shca_odp *odp)
{
	kref_put(&odp->ref, release);
}

/* False if the mapping has changed since @seq, so that @pages may be stale. */
static bool map(struct shca_odp *odp, unsigned long index, struct page **pages, int count,
		bool write, unsigned long seq)
{
	guard(mutex)(&odp->lock);

	if (mmu_interval_read_retry(&odp->notifier, seq))
		return false;

	for (int i = 0; i < count; i++) {
		void *entry = xa_mk_value(page_to_pfn(pages[i]) << 1 | (write ? WRITABLE : 0));

		/* The slot is reserved. A page that is there already stays the same page. */
		if (write || !xa_load(&odp->pages, index + i))
			xa_store(&odp->pages, index + i, entry, GFP_NOWAIT);
	}
	return true;
}

/* Returns how many pages from @index on it mapped, at least one, or an errno. */
static long fault_batch(struct shca_odp *odp, unsigned long index, unsigned long wanted,
			enum shca_fault_mode mode)
{
	unsigned int flags = mode == SHCA_FAULT_WRITE ? FOLL_WRITE :
			     mode == SHCA_FAULT_NONE ? FOLL_NOFAULT : 0;
	struct mm_struct *mm = odp->notifier.mm;
	struct page *pages[BATCH];
	bool mapped;
	long count;

	do {
		unsigned long seq = mmu_interval_read_begin(&odp->notifier);
		int err = 0, locked = 1;

		mmap_read_lock(mm);
		count = get_user_pages_remote(mm, index << PAGE_SHIFT, min_t(ulong, wanted, BATCH),
					      flags, pages, &locked);
		if (locked)
			mmap_read_unlock(mm);
		cond_resched();
		if (count <= 0)
			return count ?: -EFAULT;

		/* Reclaim takes the lock, so allocate outside it. */
		for (int i = 0; i < count && !err; i++)
			err = xa_reserve(&odp->pages, index + i, GFP_KERNEL);
		mapped = !err && map(odp, index, pages, count, mode == SHCA_FAULT_WRITE, seq);

		release_pages(pages, count);
		if (err)
			return err;
	} while (!mapped);
	return count;
}

/* Maps pages until one cannot be had, and returns how many. */
static unsigned long fault_range(struct shca_odp *odp, unsigned long address, u32 length,
				 enum shca_fault_mode mode)
{
	unsigned long wanted = PFN_UP(offset_in_page(address) + (u64)length), done = 0;
	struct mm_struct *mm = odp->notifier.mm;

	if (!mmget_not_zero(mm))
		return 0;

	while (done < wanted && !fatal_signal_pending(current)) {
		long count = fault_batch(odp, PFN_DOWN(address) + done, wanted - done, mode);

		if (count == -EFAULT && mode == SHCA_FAULT_NONE)
			count = 1;
		if (count < 0)
			break;
		done += count;
	}

	mmput(mm);
	return done;
}

int shca_odp_prefetch(struct shca_odp *odp, unsigned long address, u32 length,
		      enum shca_fault_mode mode)
{
	u64 mapped = (u64)fault_range(odp, address, length, mode) << PAGE_SHIFT;

	return mapped < offset_in_page(address) + (u64)length ? -EFAULT : 0;
}

static void report(const struct shca_fault *fault, bool served) __must_hold(&pagers_lock)
{
	struct shca_pager *pager = fault->pager;

	if (!pager) {
		fault->odp->orphans--;
		return;
	}

	if (!served) {
		pager->failed_odp = fault->odp;
		pager->failed_page = PFN_DOWN(fault->address);
		pager->failed_write = fault->write;
		pager->failed_until = jiffies + FAILURE_LASTS;
	}
	WRITE_ONCE(pager->fault, NULL);
	shca_task_post(pager->task, pager->event);
}

static void serve_fault(struct work_struct *work)
{
	struct shca_fault *fault = container_of(work, struct shca_fault, work);
	struct mem_cgroup *owner = get_mem_cgroup_from_mm(fault->odp->notifier.mm);
	/* The process pays for our page table. */
	struct mem_cgroup *ours = set_active_memcg(owner);
	bool served = fault_range(fault->odp, fault->address, fault->length,
				  fault->write ? SHCA_FAULT_WRITE : SHCA_FAULT_READ);

	set_active_memcg(ours);
	mem_cgroup_put(owner);

	spin_lock_bh(&pagers_lock);
	report(fault, served);
	spin_unlock_bh(&pagers_lock);

	shca_odp_put(fault->odp);
	kfree(fault);
}

void shca_pager_reset(struct shca_pager *pager)
{
	spin_lock_bh(&pagers_lock);
	if (pager->fault) {
		pager->fault->pager = NULL;
		pager->fault->odp->orphans++;
	}
	shca_pager_init(pager, pager->task, pager->event);
	spin_unlock_bh(&pagers_lock);
}

static bool request(const struct shca_fault *wanted) __must_hold(&pagers_lock)
{
	struct shca_pager *pager = wanted->pager;
	struct shca_fault *fault;

	if (pager->failed_odp == wanted->odp && pager->failed_page == PFN_DOWN(wanted->address) &&
	    pager->failed_write == wanted->write && time_before(jiffies, pager->failed_until)) {
		pager->failed_odp = NULL;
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
	INIT_WORK(&fault->work, serve_fault);
	queue_work(fault_queue, &fault->work);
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
	};
	bool hope;

	if (address >= TASK_SIZE_MAX)
		return false;

	spin_lock(&pagers_lock);
	hope = request(&wanted);
	spin_unlock(&pagers_lock);
	return hope;
}

int shca_odp_module_init(void)
{
	fault_queue = alloc_workqueue("shca_fault", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return fault_queue ? 0 : -ENOMEM;
}

void shca_odp_module_exit(void)
{
	destroy_workqueue(fault_queue);
}
