// SPDX-License-Identifier: GPL-2.0
/*
 * Each CPU has a run queue, whose tasklet serves round-robin the tasks that could not run at once.
 */
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/percpu.h>
#include <linux/sched/isolation.h>
#include <linux/sched/rt.h>
#include <linux/smp.h>
#include <linux/wait_bit.h>

#include "base/clock.h"
#include "base/task.h"
#include "compat/compat.h"

#define RUNNING	BIT(30)
#define QUEUED	BIT(29)
#define PAUSED	BIT(28)

/* After this many runs the tasklet yields to other softirqs, above all the network's. */
#define RUNS_PER_PASS	16U

/* No work is steered to a CPU for this long after a real-time process was found on it. */
#define REALTIME_PAUSE	HZ

struct run_queue {
	spinlock_t lock;	/* guards tasks and length; taken with interrupts off */
	struct list_head tasks;
	u32 length;
	struct tasklet_struct tasklet;
	struct irq_work irq_work;

	/* The smoothed time that this CPU takes to send an IPI, and the jiffies of the last. */
	u32 ipi_ns;
	unsigned long ipi_at;

	/* These two times are in jiffies, and need no lock. */
	unsigned long realtime_at;	/* when an IPI last found a real-time process here */
	unsigned long usable_at;	/* when this CPU was last seen not to be isolated */

	/*
	 * Bit 0 is set while an IPI is in flight. The CPU that set it owns ipi_from, ipi and
	 * ipi_back.
	 */
	unsigned long ipi_sent;
	int ipi_from;
	call_single_data_t ipi;
	call_single_data_t ipi_back;
};

static DEFINE_PER_CPU_SHARED_ALIGNED(struct run_queue, run_queues);
static struct workqueue_struct *workqueue;

/*
 * A CPU that is coming up or going down is online but not active, and may have no ksoftirqd. This
 * is called for each posted WQE, so the test for isolation is cached for the rest of the tick.
 */
bool shca_cpu_takes_work(int cpu)
{
	struct run_queue *queue = per_cpu_ptr(&run_queues, cpu);
	unsigned long now = jiffies;

	if (!cpu_active(cpu) || now - READ_ONCE(queue->realtime_at) < REALTIME_PAUSE)
		return false;
	if (READ_ONCE(queue->usable_at) == now)
		return true;
	if (cpu_is_isolated(cpu) || !housekeeping_cpu(cpu, HK_TYPE_TICK))
		return false;

	WRITE_ONCE(queue->usable_at, now);
	return true;
}

static void shca_task_accept_ipi(void *info)
{
	struct run_queue *queue = info;

	clear_bit_unlock(0, &queue->ipi_sent);
	/* PREEMPT_RT forbids raising a softirq here. Its irq_work runs in a thread. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		irq_work_queue(&queue->irq_work);
	else
		tasklet_schedule(&queue->tasklet);
}

/*
 * On a CPU that runs a real-time process, our softirq would take time from that process, and the
 * workers that it wakes would starve. So the IPI is sent back, and the CPU that asked runs this
 * queue's tasklet itself. Real-time kernel threads, such as migration/N, do not count, because they
 * run only briefly.
 */
static void shca_task_answer_ipi(void *info)
{
	struct run_queue *queue = info;

	if (rt_or_dl_task(current) && !(current->flags & PF_KTHREAD)) {
		WRITE_ONCE(queue->realtime_at, jiffies);
		if (!smp_call_function_single_async(queue->ipi_from, &queue->ipi_back))
			return;
	}
	shca_task_accept_ipi(queue);
}

/*
 * The time halves with each second that has no IPI. One that is too high to let any be sent is thus
 * measured again.
 */
u32 shca_ipi_ns(void)
{
	const struct run_queue *own = this_cpu_ptr(&run_queues);

	return READ_ONCE(own->ipi_ns) >> min((jiffies - READ_ONCE(own->ipi_at)) / HZ, 31UL);
}

/*
 * A sample may include a stall, so it counts for at most twice the mean. Without rounding up, a
 * mean that has decayed to a few nanoseconds could never grow again.
 */
u32 shca_smooth_ipi_ns(u32 mean, u64 sample)
{
	if (!mean)
		return min_t(u64, sample, NSEC_PER_MSEC);
	return DIV_ROUND_UP_ULL(7ULL * mean + min(sample, 2ULL * mean), 8);
}

static void shca_task_time_ipi(u64 ns)
{
	struct run_queue *own = this_cpu_ptr(&run_queues);

	WRITE_ONCE(own->ipi_ns, shca_smooth_ipi_ns(shca_ipi_ns(), ns));
	WRITE_ONCE(own->ipi_at, jiffies);
}

/*
 * Interrupts @cpu to serve @queue. Returns false if @cpu is offline, and the caller then runs that
 * CPU's tasklet itself.
 */
static bool shca_task_send_ipi(struct run_queue *queue, int cpu)
{
	u64 start;

	if (test_and_set_bit(0, &queue->ipi_sent))
		return true;

	queue->ipi_from = smp_processor_id();
	start = ktime_get_ns();
	if (!smp_call_function_single_async(cpu, &queue->ipi)) {
		shca_task_time_ipi(ktime_get_ns() - start);
		return true;
	}

	clear_bit_unlock(0, &queue->ipi_sent);
	return false;
}

static void shca_task_wake_cpu(struct run_queue *queue, int cpu)
{
	if (cpu != smp_processor_id() && shca_task_send_ipi(queue, cpu))
		return;

	/* Where an irq_work has no interrupt, as in User Mode Linux, it waits for the next tick. */
	if (in_interrupt() || !arch_irq_work_has_interrupt())
		tasklet_schedule(&queue->tasklet);
	else
		irq_work_queue(&queue->irq_work);
}

/*
 * Returns whether the caller may turn bottom halves off and on again. It may not under a lock that
 * it took with spin_lock_irqsave(), since the softirqs that then run may want that lock. Under
 * PREEMPT_RT such a lock leaves interrupts on, and shows only as an RCU read-side section.
 */
static bool shca_task_may_run_softirqs(void)
{
	if (irqs_disabled() || in_hardirq())
		return false;
	return !IS_ENABLED(CONFIG_PREEMPT_RT) || softirq_count() || !rcu_preempt_depth();
}

static void shca_task_enqueue(struct shca_task *task, int cpu)
{
	bool may_run_softirqs = shca_task_may_run_softirqs();
	struct run_queue *queue;
	unsigned long flags;

	/* With bottom halves on, a softirq raised from process context would wait for ksoftirqd. */
	if (may_run_softirqs)
		local_bh_disable();
	else if (IS_ENABLED(CONFIG_PREEMPT_RT))
		migrate_disable();

	if (cpu == SHCA_THIS_CPU || !shca_cpu_takes_work(cpu))
		cpu = smp_processor_id();
	queue = per_cpu_ptr(&run_queues, cpu);
	spin_lock_irqsave(&queue->lock, flags);
	list_add_tail(&task->node, &queue->tasks);
	WRITE_ONCE(queue->length, queue->length + 1);
	WRITE_ONCE(task->cpu, cpu);
	spin_unlock_irqrestore(&queue->lock, flags);
	shca_task_wake_cpu(queue, cpu);

	if (may_run_softirqs)
		local_bh_enable();
	else if (IS_ENABLED(CONFIG_PREEMPT_RT))
		migrate_enable();
}

void shca_tasks_hurry(int cpu)
{
	if (cpu != SHCA_THIS_CPU && READ_ONCE(per_cpu(run_queues, cpu).length) &&
	    shca_cpu_takes_work(cpu))
		shca_task_wake_cpu(per_cpu_ptr(&run_queues, cpu), cpu);
}

static void shca_task_dequeue(struct run_queue *queue,
			      struct shca_task *task) __must_hold(&queue->lock)
{
	list_del(&task->node);
	WRITE_ONCE(queue->length, queue->length - 1);
	WRITE_ONCE(task->cpu, -1);
}

/*
 * Clears the flags in @clear and adds @events. Returns true if the caller must queue the task,
 * because it has events and is not running, queued or paused.
 */
static bool shca_task_update_state(struct shca_task *task, u32 clear, u32 events)
{
	int old = atomic_read(&task->state), new;
	bool queue;

	do {
		new = (old & ~clear) | events;
		queue = (new & SHCA_TASK_EVENTS) && !(new & (RUNNING | QUEUED | PAUSED));
	} while (!atomic_try_cmpxchg(&task->state, &old, queue ? new | QUEUED : new));

	if (clear && (new & PAUSED))
		wake_up_var(task);	/* uses only the address, since the task may be freed */
	return queue;
}

/* Clears the flags in @clear, adds @events, and does one run unless the task is busy. */
static void shca_task_try_run(struct shca_task *task, u32 clear, u32 events)
{
	int old = atomic_read(&task->state), new;
	u32 mine;

	do {
		new = (old & ~clear) | events;
		mine = new & (RUNNING | PAUSED) ? 0 : new & SHCA_TASK_EVENTS;
	} while (!atomic_try_cmpxchg(&task->state, &old, mine ? (new ^ mine) | RUNNING : new));

	if (mine) {
		rcu_read_lock();
		events = task->run(task, mine);
		rcu_read_unlock();
		shca_task_leave(task, events);
	} else if (clear && (new & PAUSED)) {
		wake_up_var(task);
	}
}

void shca_task_post_on(struct shca_task *task, int cpu, u32 events)
{
	if (shca_task_update_state(task, 0, events))
		shca_task_enqueue(task, cpu);
}

void shca_task_queue_work(struct work_struct *work)
{
	queue_work(workqueue, work);
}

void shca_task_run(struct shca_task *task, u32 events)
{
	if (!shca_task_may_run_softirqs()) {
		shca_task_post(task, events);
		return;
	}

	local_bh_disable();
	shca_task_try_run(task, 0, events);
	local_bh_enable();
}

bool shca_task_enter(struct shca_task *task, u32 unless)
{
	int old = atomic_read(&task->state);

	do {
		if (old & (RUNNING | PAUSED | unless))
			return false;
	} while (!atomic_try_cmpxchg(&task->state, &old, old | RUNNING));
	return true;
}

void shca_task_leave(struct shca_task *task, u32 events)
{
	int cpu = task->next_cpu;

	task->next_cpu = SHCA_THIS_CPU;
	if (shca_task_update_state(task, RUNNING, events))
		shca_task_enqueue(task, cpu);
	else
		shca_tasks_hurry(cpu);
}

/*
 * Takes a paused task off its run queue. If pausing waited for the tasks ahead of it, destroying
 * many busy QPs would take quadratic time.
 */
static void shca_task_unqueue(struct shca_task *task)
{
	int cpu = READ_ONCE(task->cpu);
	struct run_queue *queue;

	if (cpu < 0)
		return;

	queue = per_cpu_ptr(&run_queues, cpu);
	spin_lock_irq(&queue->lock);
	if (READ_ONCE(task->cpu) == cpu) {
		shca_task_dequeue(queue, task);
		atomic_andnot(QUEUED, &task->state);
	}
	spin_unlock_irq(&queue->lock);
}

void shca_task_pause(struct shca_task *task)
{
	might_sleep();
	atomic_fetch_or(PAUSED, &task->state);
	shca_task_unqueue(task);
	wait_var_event(task, !(atomic_read_acquire(&task->state) & (RUNNING | QUEUED)));
}

void shca_task_resume(struct shca_task *task, u32 events)
{
	local_bh_disable();
	shca_task_try_run(task, PAUSED, events);
	local_bh_enable();
}

static struct shca_task *shca_task_take_first(struct run_queue *queue)
{
	struct shca_task *task;

	spin_lock_irq(&queue->lock);
	task = list_first_entry_or_null(&queue->tasks, struct shca_task, node);
	if (task)
		shca_task_dequeue(queue, task);
	spin_unlock_irq(&queue->lock);
	return task;
}

/* Serves the run queue of one CPU. No task runs twice in one pass. */
static void shca_task_tasklet(struct tasklet_struct *tasklet)
{
	struct run_queue *queue = from_tasklet(queue, tasklet, tasklet);
	u32 runs = min(READ_ONCE(queue->length), RUNS_PER_PASS);
	struct shca_task *task;

	while (runs-- && (task = shca_task_take_first(queue)))
		shca_task_try_run(task, QUEUED, 0);

	if (READ_ONCE(queue->length))
		tasklet_schedule(tasklet);
}

static void shca_task_raise_tasklet(struct irq_work *work)
{
	tasklet_schedule(&container_of(work, struct run_queue, irq_work)->tasklet);
}

int shca_tasks_init(void)
{
	int cpu;

	workqueue = alloc_workqueue("shca", WQ_PERCPU | WQ_MEM_RECLAIM, 0);
	if (!workqueue)
		return -ENOMEM;

	for_each_possible_cpu(cpu) {
		struct run_queue *queue = per_cpu_ptr(&run_queues, cpu);

		spin_lock_init(&queue->lock);
		INIT_LIST_HEAD(&queue->tasks);
		tasklet_setup(&queue->tasklet, shca_task_tasklet);
		init_irq_work(&queue->irq_work, shca_task_raise_tasklet);
		queue->realtime_at = jiffies - REALTIME_PAUSE;
		queue->usable_at = jiffies - 1;
		INIT_CSD(&queue->ipi, shca_task_answer_ipi, queue);
		INIT_CSD(&queue->ipi_back, shca_task_accept_ipi, queue);
	}
	return 0;
}

void shca_tasks_exit(void)
{
	int cpu;

	destroy_workqueue(workqueue);

	/*
	 * An IPI can outlive the task that it was sent for. Wait until each has been taken, and
	 * then for its handler, which counts as an RCU reader.
	 */
	for_each_possible_cpu(cpu)
		while (test_bit(0, &per_cpu(run_queues, cpu).ipi_sent))
			shca_wait_a_moment();
	synchronize_rcu_expedited();

	for_each_possible_cpu(cpu) {
		struct run_queue *queue = per_cpu_ptr(&run_queues, cpu);

		irq_work_sync(&queue->irq_work);
		tasklet_kill(&queue->tasklet);
	}
}

static u64 shca_real_clock_now(const struct shca_clock *clock)
{
	return ktime_get_ns();
}

static void shca_real_clock_wake_at(struct hrtimer *hrtimer, u64 time, u64 slack)
{
	hrtimer_start_range_ns(hrtimer, ns_to_ktime(time), slack, HRTIMER_MODE_ABS_SOFT);
}

const struct shca_clock shca_real_clock = {
	.now = shca_real_clock_now,
	.wake_at = shca_real_clock_wake_at,
};
