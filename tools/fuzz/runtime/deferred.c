// SPDX-License-Identifier: GPL-2.0
/*
 * Tasklets run when bottom halves are enabled again. All other deferred work runs when the caller
 * would sleep.
 */
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/wait_bit.h>

#include "runtime.h"

#define MAX_TIMERS	64

static struct task_struct only_task;
struct thread_info only_thread = { .task = &only_task };
struct cpumask __cpu_online_mask = { { 1 } }, __cpu_possible_mask = { { 1 } };
int signals_enabled = 1;		/* User Mode Linux's interrupt enable flag */
typeof(jiffies) jiffies;
struct workqueue_struct *system_wq, *system_percpu_wq, *system_highpri_wq;

static struct tasklet_struct *due_tasklet;
static struct rcu_head *rcu_callbacks;
static LIST_HEAD(works);
static LIST_HEAD(delayed_works);
static struct hrtimer *timers[MAX_TIMERS];

void block_signals(void)
{
	signals_enabled = 0;
}

void unblock_signals(void)
{
	signals_enabled = 1;
}

int um_set_signals(int enable)
{
	swap(signals_enabled, enable);
	return enable;
}

void tasklet_setup(struct tasklet_struct *tasklet, void (*callback)(struct tasklet_struct *))
{
	*tasklet = (struct tasklet_struct){ .callback = callback };
}

void __tasklet_schedule(struct tasklet_struct *tasklet)
{
	WARN_ON(due_tasklet);
	due_tasklet = tasklet;
}

bool irq_work_queue(struct irq_work *work)
{
	work->func(work);
	return true;
}

static void run_tasklets(void)
{
	preempt_count_add(SOFTIRQ_OFFSET);
	while (due_tasklet) {
		struct tasklet_struct *tasklet = xchg(&due_tasklet, NULL);

		tasklet->state = 0;
		tasklet->callback(tasklet);
	}
	preempt_count_sub(SOFTIRQ_OFFSET);
}

void __local_bh_enable_ip(unsigned long ip, unsigned int count)
{
	preempt_count_sub(count);
	if (!in_interrupt() && !irqs_disabled())
		run_tasklets();
}

struct workqueue_struct *alloc_workqueue(const char *format, unsigned int flags, int max, ...)
{
	return (struct workqueue_struct *)&works;
}

static bool add_work(struct work_struct *work, struct list_head *list)
{
	bool idle = list_empty(&work->entry);

	list_move_tail(&work->entry, list);
	return idle;
}

bool queue_work_on(int cpu, struct workqueue_struct *queue, struct work_struct *work)
{
	return add_work(work, &works);
}

bool queue_delayed_work_on(int cpu, struct workqueue_struct *queue, struct delayed_work *work,
			   unsigned long delay)
{
	return add_work(&work->work, delay ? &delayed_works : &works);
}

bool mod_delayed_work_on(int cpu, struct workqueue_struct *queue, struct delayed_work *work,
			 unsigned long delay)
{
	return !queue_delayed_work_on(cpu, queue, work, delay);
}

bool cancel_work_sync(struct work_struct *work)
{
	bool pending = !list_empty(&work->entry);

	list_del_init(&work->entry);
	return pending;
}

bool flush_work(struct work_struct *work)
{
	bool pending = cancel_work_sync(work);

	if (pending)
		work->func(work);
	return pending;
}

unsigned int work_busy(struct work_struct *work)
{
	return list_empty(&work->entry) ? 0 : WORK_BUSY_PENDING;
}

bool cancel_delayed_work_sync(struct delayed_work *work)
{
	return cancel_work_sync(&work->work);
}

void init_timer_key(struct timer_list *timer, void (*function)(struct timer_list *),
		    unsigned int flags, const char *name, struct lock_class_key *key)
{
}

asmlinkage void schedule(void)
{
	WARN_ON(in_interrupt() || irqs_disabled());
	jiffies++;
	run_tasklets();
	while (!list_empty(&works)) {
		struct work_struct *work = list_first_entry(&works, struct work_struct, entry);

		list_del_init(&work->entry);
		work->func(work);
	}
}

int __cond_resched(void)
{
	return 0;
}

void call_rcu(struct rcu_head *head, rcu_callback_t function)
{
	*head = (struct rcu_head){ .next = rcu_callbacks, .func = function };
	rcu_callbacks = head;
}

void synchronize_rcu(void)
{
	while (rcu_callbacks) {
		struct rcu_head *head = rcu_callbacks;

		rcu_callbacks = head->next;
		if (__is_kvfree_rcu_offset((uintptr_t)head->func))
			free((void *)head - (uintptr_t)head->func);
		else
			head->func(head);
	}
}

void __srcu_read_unlock(struct srcu_struct *srcu, int reader)
{
}

void synchronize_srcu(struct srcu_struct *srcu)
{
}

ktime_t ktime_get(void)
{
	return (jiffies + 1) * TICK_NSEC;
}

void hrtimer_init(struct hrtimer *timer, clockid_t clock, enum hrtimer_mode mode)
{
	memset(timer, 0, sizeof(*timer));
}

int hrtimer_cancel(struct hrtimer *timer)
{
	for (int i = 0; i < MAX_TIMERS; i++)
		if (timers[i] == timer)
			timers[i] = NULL;
	return xchg(&timer->state, HRTIMER_STATE_INACTIVE);
}

void hrtimer_start_range_ns(struct hrtimer *timer, ktime_t time, u64 range, enum hrtimer_mode mode)
{
	int slot = 0;

	hrtimer_cancel(timer);
	while (timers[slot])
		slot++;
	timers[slot] = timer;
	timer->state = HRTIMER_STATE_ENQUEUED;
}

void fire_timers(void)
{
	jiffies += HZ;
	local_bh_disable();
	for (int i = 0; i < MAX_TIMERS; i++) {
		struct hrtimer *timer = timers[i];

		if (timer && hrtimer_cancel(timer) && timer->function(timer) == HRTIMER_RESTART)
			hrtimer_start(timer, 0, HRTIMER_MODE_REL);
	}
	local_bh_enable();

	list_splice_tail_init(&delayed_works, &works);
	schedule();
}
