// SPDX-License-Identifier: GPL-2.0
/* With one thread, a wait is a loop around schedule(), and locking a held mutex is a deadlock. */
#include <linux/wait_bit.h>

#include "runtime.h"

void __mutex_init(struct mutex *mutex, const char *name, struct lock_class_key *key)
{
	atomic_long_set(&mutex->owner, 0);
}

void mutex_lock(struct mutex *mutex)
{
	WARN_ON(in_interrupt() || irqs_disabled() || atomic_long_xchg(&mutex->owner, 1));
}

void mutex_unlock(struct mutex *mutex)
{
	WARN_ON(!atomic_long_xchg(&mutex->owner, 0));
}

void __init_waitqueue_head(struct wait_queue_head *queue, const char *name,
			   struct lock_class_key *key)
{
	INIT_LIST_HEAD(&queue->head);
}

void add_wait_queue(struct wait_queue_head *queue, struct wait_queue_entry *waiter)
{
	list_add(&waiter->entry, &queue->head);
}

void remove_wait_queue(struct wait_queue_head *queue, struct wait_queue_entry *waiter)
{
	list_del(&waiter->entry);
}

int __wake_up(struct wait_queue_head *queue, unsigned int mode, int count, void *key)
{
	struct wait_queue_entry *waiter, *next;
	unsigned long flags;

	local_irq_save(flags);
	list_for_each_entry_safe(waiter, next, &queue->head, entry)
		waiter->func(waiter, mode, 0, key);
	local_irq_restore(flags);
	return 0;
}

struct wait_queue_head *__var_waitqueue(void *variable)
{
	return NULL;
}

void init_wait_var_entry(struct wait_bit_queue_entry *waiter, void *variable, int flags)
{
}

long prepare_to_wait_event(struct wait_queue_head *queue, struct wait_queue_entry *waiter,
			   int state)
{
	return 0;
}

void finish_wait(struct wait_queue_head *queue, struct wait_queue_entry *waiter)
{
}

void wake_up_var(void *variable)
{
}
