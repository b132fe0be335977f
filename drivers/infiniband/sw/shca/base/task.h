/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A task is work that one CPU does at a time, in short turns, with bottom
 * halves off. That CPU owns whatever the task guards, and needs no lock for it.
 * Nobody waits for a turn: a CPU that finds the task busy sets event bits and
 * leaves, and the owner sees to them. So a task may be entered again from
 * below itself, as happens when a packet is looped straight back.
 */
#ifndef SHCA_BASE_TASK_H
#define SHCA_BASE_TASK_H

#include <linux/atomic.h>
#include <linux/bits.h>
#include <linux/list.h>
#include <linux/workqueue.h>

#define SHCA_TASK_EVENTS	GENMASK(27, 0)
#define SHCA_THIS_CPU		(-1)

struct shca_task;

/* One turn. Returns the events that need another. */
typedef u32 shca_task_fn(struct shca_task *task, u32 events);

struct shca_task {
	atomic_t state;
	s16 cpu;		/* whose queue it is on, under that queue's lock, or -1 */
	s16 next_cpu;		/* its owner's wish */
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

/* May another CPU hand work to @cpu? Not if it is isolated, or runs a real-time program. */
bool shca_cpu_takes_work(int cpu);

/*
 * From any context. The turn runs from a softirq, never inside the caller's locks, and
 * on @cpu if the task is at rest and that CPU takes work.
 */
void shca_task_post_on(struct shca_task *task, int cpu, u32 events);

static inline void shca_task_post(struct shca_task *task, u32 events)
{
	shca_task_post_on(task, SHCA_THIS_CPU, events);
}

/* For its owner: what is left after this turn goes to @cpu. */
static inline void shca_task_continue_on(struct shca_task *task, int cpu)
{
	task->next_cpu = cpu;
}

/*
 * What waits on a busy CPU is left to ksoftirqd, which shares it with any program that spins
 * there. This interrupts @cpu for another pass. It does nothing for SHCA_THIS_CPU, and needs
 * bottom halves off.
 */
void shca_tasks_hurry(int cpu);

/* Runs @work on this CPU, once the worker that calls this has nothing more to do, or sleeps. */
void shca_task_queue_work(struct work_struct *work);

/* From any context. Takes the turn here and now if it can, and posts otherwise. */
void shca_task_run(struct shca_task *task, u32 events);

/*
 * Own the task for work of the caller's own, with bottom halves off. Fails if it
 * is busy, or if one of the events @unless is waiting. Leaving posts @events.
 */
bool shca_task_enter(struct shca_task *task, u32 unless);
void shca_task_leave(struct shca_task *task, u32 events);

/*
 * Sleep until its present turn is over, and own the task until it is resumed. Events
 * are kept. A paused task may be freed. Callers exclude each other.
 */
void shca_task_pause(struct shca_task *task);
void shca_task_resume(struct shca_task *task, u32 events);

static inline bool shca_task_idle(const struct shca_task *task)
{
	return !atomic_read_acquire(&task->state);
}

#endif
