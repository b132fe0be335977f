/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A task is work that one CPU does at a time, in short runs, with bottom halves off. During a run
 * that CPU is the task's owner, and needs no lock for the state that the task guards.
 *
 * Nobody spins on a task. A CPU that finds it busy sets event bits and leaves, and the owner
 * handles those events. So it is safe to enter a task recursively, as a looped-back packet does.
 */
#ifndef SHCA_BASE_TASK_H
#define SHCA_BASE_TASK_H

#include <linux/atomic.h>
#include <linux/bits.h>
#include <linux/delay.h>
#include <linux/list.h>
#include <linux/workqueue.h>

#define SHCA_TASK_EVENTS	GENMASK(27, 0)
#define SHCA_THIS_CPU		(-1)

struct shca_task;

/* Does one run of a task. Returns the events that need another run. */
typedef u32 shca_task_fn(struct shca_task *task, u32 events);

/**
 * struct shca_task - work that one CPU owns at a time
 * @state: the pending events and the RUNNING, QUEUED and PAUSED flags; changed atomically
 * @cpu: the CPU whose run queue holds the task, or -1; under that run queue's lock
 * @next_cpu: where the owner wants the next run, or SHCA_THIS_CPU; belongs to the owner
 * @node: the place in a run queue; under that run queue's lock
 * @run: the function that does one run
 */
struct shca_task {
	atomic_t state;
	s16 cpu;
	s16 next_cpu;
	struct list_head node;
	shca_task_fn *run;
};

int shca_tasks_init(void);
void shca_tasks_exit(void);

static inline void shca_task_init(struct shca_task *task, shca_task_fn *run)
{
	atomic_set(&task->state, 0);
	task->cpu = -1;
	task->next_cpu = SHCA_THIS_CPU;
	task->run = run;
}

/*
 * Returns whether work may be steered to @cpu: not if it is inactive or isolated, or has recently
 * run a real-time process.
 */
bool shca_cpu_takes_work(int cpu);

/*
 * Returns how long it has lately taken this CPU to send an IPI, which is far longer in a virtual
 * machine than on bare metal. Needs bottom halves off.
 */
u32 shca_ipi_ns(void);

/* Returns the mean time of an IPI after one more sample. A @mean of 0 stands for none yet. */
u32 shca_smooth_ipi_ns(u32 mean, u64 sample);

/*
 * Adds @events to @task, from any context. The run happens in a softirq, never inside the caller's
 * locks. It happens on @cpu if the task is idle and shca_cpu_takes_work(@cpu) is true.
 */
void shca_task_post_on(struct shca_task *task, int cpu, u32 events);

static inline void shca_task_post(struct shca_task *task, u32 events)
{
	shca_task_post_on(task, SHCA_THIS_CPU, events);
}

/* The owner of @task asks that the next run, if one is needed, happens on @cpu. */
static inline void shca_task_continue_on(struct shca_task *task, int cpu)
{
	task->next_cpu = cpu;
}

/*
 * Interrupts @cpu so that it serves its run queue now. Otherwise a busy CPU leaves queued tasks to
 * ksoftirqd, which competes with any process that polls there. Does nothing for SHCA_THIS_CPU.
 * Needs bottom halves off.
 */
void shca_tasks_hurry(int cpu);

/*
 * Queues @work on this CPU in shca's workqueue. If the caller is a worker itself, @work runs once
 * the caller sleeps or finishes.
 */
void shca_task_queue_work(struct work_struct *work);

/* Runs @task with @events at once if the context allows, and otherwise posts them. Any context. */
void shca_task_run(struct shca_task *task, u32 events);

/*
 * shca_task_enter() makes the caller the owner of @task without a run, with bottom halves off. It
 * fails if the task is busy, or if one of the events in @unless is pending. shca_task_leave() ends
 * the ownership and posts @events.
 */
bool shca_task_enter(struct shca_task *task, u32 unless);
void shca_task_leave(struct shca_task *task, u32 events);

/*
 * shca_task_pause() sleeps until the present run is over, and makes the caller the owner until
 * shca_task_resume(). Events that arrive meanwhile stay pending. A paused task may be freed. The
 * callers must serialise their pauses.
 */
void shca_task_pause(struct shca_task *task);
void shca_task_resume(struct shca_task *task, u32 events);

/*
 * Lets a little time pass in a wait for what another CPU does with bottom halves off. Under
 * PREEMPT_RT that work may have been preempted by the caller, so there this sleeps.
 */
static inline void shca_wait_a_moment(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		fsleep(20);
	else
		cpu_relax();
}

static inline bool shca_task_idle(const struct shca_task *task)
{
	return !atomic_read_acquire(&task->state);
}

#endif
