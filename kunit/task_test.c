// SPDX-License-Identifier: GPL-2.0
/* Tasks (struct shca_task), and the tables that find objects by number (struct shca_table). */
#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/rhashtable.h>
#include <linux/workqueue.h>

#include "base/steering.h"
#include "base/table.h"
#include "base/task.h"

#define PLAIN	BIT(0)
#define OTHER	BIT(1)
#define REENTER	BIT(2)
#define REPEAT	BIT(3)

struct worker {
	struct shca_task task;
	u32 turns, events, repeats;
	atomic_t inside;
	bool misused;		/* saw concurrent runs, or a run in the wrong context */
	atomic_t asked;
	u32 answered;
	int cpu;		/* CPU of the last run */
};

static u32 turn(struct shca_task *task, u32 events)
{
	struct worker *worker = container_of(task, struct worker, task);

	if (atomic_inc_return(&worker->inside) > 1 || !softirq_count() || irqs_disabled())
		worker->misused = true;
	worker->turns++;
	worker->cpu = smp_processor_id();
	worker->events |= events;
	worker->answered = atomic_read(&worker->asked);
	if (events & REENTER)
		shca_task_run(task, OTHER);
	atomic_dec(&worker->inside);
	return (events & REPEAT) && --worker->repeats ? REPEAT : 0;
}

static int make_worker(struct kunit *test)
{
	struct worker *worker = kunit_kzalloc(test, sizeof(*worker), GFP_KERNEL);

	if (!worker)
		return -ENOMEM;
	shca_task_init(&worker->task, turn);
	test->priv = worker;
	return 0;
}

static void stop_worker(struct kunit *test)
{
	struct worker *worker = test->priv;

	if (worker) {
		shca_task_pause(&worker->task);
		KUNIT_EXPECT_FALSE(test, worker->misused);
	}
}

static void settle(struct worker *worker)
{
	while (!shca_task_idle(&worker->task))
		schedule();
}

static void run_takes_the_turn_at_once(struct kunit *test)
{
	struct worker *worker = test->priv;

	shca_task_run(&worker->task, PLAIN);
	KUNIT_EXPECT_EQ(test, worker->events, PLAIN);
	KUNIT_EXPECT_TRUE(test, shca_task_idle(&worker->task));
}

static void events_with_interrupts_off_share_a_later_turn(struct kunit *test)
{
	struct worker *worker = test->priv;
	u32 turns;

	scoped_guard(irqsave) {
		shca_task_run(&worker->task, PLAIN);
		shca_task_post(&worker->task, OTHER);
		turns = worker->turns;
	}
	settle(worker);
	KUNIT_EXPECT_EQ(test, turns, 0);
	KUNIT_EXPECT_EQ(test, worker->turns, 1);
	KUNIT_EXPECT_EQ(test, worker->events, PLAIN | OTHER);
}

static void post_can_take_the_turn_on_another_cpu(struct kunit *test)
{
	struct worker *worker = test->priv;
	int cpu = get_cpu();

	shca_task_post_on(&worker->task, shca_neighbour_cpu(cpu_possible_mask), PLAIN);
	put_cpu();
	settle(worker);
	KUNIT_EXPECT_EQ(test, worker->events, PLAIN);
	KUNIT_EXPECT_EQ(test, worker->cpu != cpu,
			cpumask_weight(cpumask_of_node(cpu_to_node(cpu))) > 1);
}

static void run_from_inside_a_turn_comes_after_it(struct kunit *test)
{
	struct worker *worker = test->priv;

	shca_task_run(&worker->task, REENTER);
	settle(worker);
	KUNIT_EXPECT_EQ(test, worker->turns, 2);
	KUNIT_EXPECT_EQ(test, worker->events, REENTER | OTHER);
}

static void leftover_work_gets_turns_until_it_is_done(struct kunit *test)
{
	struct worker *worker = test->priv;

	worker->repeats = 100;
	shca_task_run(&worker->task, REPEAT);
	settle(worker);
	KUNIT_EXPECT_EQ(test, worker->turns, 100);
}

static void pause_stops_a_busy_task_and_keeps_its_events(struct kunit *test)
{
	struct worker *worker = test->priv;
	u32 turns;

	worker->repeats = U32_MAX;
	shca_task_run(&worker->task, REPEAT);
	shca_task_pause(&worker->task);
	turns = worker->turns;
	shca_task_run(&worker->task, PLAIN);
	KUNIT_EXPECT_EQ(test, worker->turns, turns);

	worker->repeats = 1;
	worker->events = 0;
	shca_task_resume(&worker->task, OTHER);
	KUNIT_EXPECT_EQ(test, worker->events, REPEAT | PLAIN | OTHER);
}

#define CROWD	5000

static u32 slow_turn(struct shca_task *task, u32 events)
{
	mdelay(1);
	return turn(task, events);
}

static void pause_does_not_wait_behind_other_tasks(struct kunit *test)
{
	struct worker *worker = test->priv, *crowd;
	u32 served = 0;

	crowd = kunit_kcalloc(test, CROWD, sizeof(*crowd), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, crowd);

	local_bh_disable();
	for (int i = 0; i < CROWD; i++) {
		shca_task_init(&crowd[i].task, slow_turn);
		shca_task_post(&crowd[i].task, PLAIN);
	}
	shca_task_post(&worker->task, PLAIN);
	local_bh_enable();

	shca_task_pause(&worker->task);
	for (int i = CROWD - 1; i >= 0; i--) {
		shca_task_pause(&crowd[i].task);
		served += crowd[i].turns;
	}
	KUNIT_EXPECT_LT(test, served, CROWD);

	shca_task_resume(&worker->task, 0);
	KUNIT_EXPECT_EQ(test, worker->events, PLAIN);
}

static void enter_fails_while_the_task_is_owned_or_behind(struct kunit *test)
{
	struct worker *worker = test->priv;
	struct shca_task *task = &worker->task;

	local_bh_disable();
	shca_task_post(task, PLAIN);
	KUNIT_EXPECT_FALSE(test, shca_task_enter(task, PLAIN));
	KUNIT_EXPECT_TRUE(test, shca_task_enter(task, OTHER));
	KUNIT_EXPECT_FALSE(test, shca_task_enter(task, 0));
	shca_task_leave(task, OTHER);
	local_bh_enable();

	settle(worker);
	KUNIT_EXPECT_EQ(test, worker->events, PLAIN | OTHER);
}

#define REQUESTS	5000

struct asker {
	struct work_struct work;
	struct worker *worker;
};

static void ask(struct work_struct *work)
{
	struct worker *worker = container_of(work, struct asker, work)->worker;

	for (int i = 0; i < REQUESTS; i++) {
		atomic_inc(&worker->asked);
		if (i & 1)
			shca_task_run(&worker->task, PLAIN);
		else
			shca_task_post(&worker->task, PLAIN);
	}
}

static void no_event_is_lost_when_all_cpus_ask_at_once(struct kunit *test)
{
	struct asker *askers = kunit_kcalloc(test, nr_cpu_ids, sizeof(*askers), GFP_KERNEL);
	struct worker *worker = test->priv;
	int cpu;

	KUNIT_ASSERT_NOT_NULL(test, askers);
	for_each_online_cpu(cpu) {
		askers[cpu].worker = worker;
		INIT_WORK(&askers[cpu].work, ask);
		queue_work_on(cpu, system_long_wq, &askers[cpu].work);
	}
	for_each_online_cpu(cpu)
		flush_work(&askers[cpu].work);

	settle(worker);
	KUNIT_EXPECT_EQ(test, worker->answered, REQUESTS * num_online_cpus());
}

static struct kunit_case task_cases[] = {
	KUNIT_CASE(run_takes_the_turn_at_once),
	KUNIT_CASE(events_with_interrupts_off_share_a_later_turn),
	KUNIT_CASE(post_can_take_the_turn_on_another_cpu),
	KUNIT_CASE(run_from_inside_a_turn_comes_after_it),
	KUNIT_CASE(leftover_work_gets_turns_until_it_is_done),
	KUNIT_CASE(pause_stops_a_busy_task_and_keeps_its_events),
	KUNIT_CASE(pause_does_not_wait_behind_other_tasks),
	KUNIT_CASE(enter_fails_while_the_task_is_owned_or_behind),
	KUNIT_CASE(no_event_is_lost_when_all_cpus_ask_at_once),
	{}
};

static struct kunit_suite task_suite = {
	.name = "shca_task",
	.init = make_worker,
	.exit = stop_worker,
	.test_cases = task_cases,
};

#define ENTRIES	200

static struct shca_table_entry *lookup(struct shca_table *table, u32 id)
{
	guard(rcu)();

	return shca_table_lookup(table, id);
}

/* A table contains a work item, so it cannot be on the stack. */
static struct shca_table *new_table(struct kunit *test, u32 limit)
{
	struct shca_table *table = kunit_kzalloc(test, sizeof(*table), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, table);
	KUNIT_ASSERT_EQ(test, shca_table_init(table, limit), 0);
	return table;
}

static void entries_are_found_by_scattered_24_bit_numbers(struct kunit *test)
{
	struct shca_table_entry *entries;
	u32 ones = 0, zeroes = 0;
	struct shca_table *table = new_table(test, ENTRIES);

	entries = kunit_kcalloc(test, ENTRIES, sizeof(*entries), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, entries);
	for (int i = 0; i < ENTRIES; i++) {
		KUNIT_EXPECT_EQ(test, shca_table_add(table, &entries[i]), 0);
		ones |= entries[i].id;
		zeroes |= ~entries[i].id;
	}
	KUNIT_EXPECT_EQ(test, ones, 0xffffff);
	KUNIT_EXPECT_EQ(test, zeroes, U32_MAX);

	for (int i = 0; i < ENTRIES; i++) {
		KUNIT_EXPECT_PTR_EQ(test, lookup(table, entries[i].id), &entries[i]);
		shca_table_remove(table, &entries[i]);
		KUNIT_EXPECT_NULL(test, lookup(table, entries[i].id));
	}
	shca_table_destroy(table);
}

static u32 buckets_in_use(struct shca_table *table)
{
	struct bucket_table *buckets;
	u32 used = 0;

	flush_work(&table->hash.run_work);
	guard(rcu)();

	buckets = rcu_dereference(table->hash.tbl);
	for (u32 i = 0; i < buckets->size; i++)
		used += !rht_is_a_nulls(rht_ptr_rcu(rht_bucket(buckets, i)));
	return used;
}

static void choosing_among_numbers_makes_no_long_chain(struct kunit *test)
{
	struct shca_table *table = new_table(test, ENTRIES);
	struct shca_table_entry entries[12];

	for (int kept = 0; kept < ARRAY_SIZE(entries);) {
		KUNIT_ASSERT_EQ(test, shca_table_add(table, &entries[kept]), 0);
		if (entries[kept].id % 64)
			shca_table_remove(table, &entries[kept]);
		else
			kept++;
	}
	KUNIT_EXPECT_GT(test, buckets_in_use(table), 1);

	for (int i = 0; i < ARRAY_SIZE(entries); i++)
		shca_table_remove(table, &entries[i]);
	shca_table_destroy(table);
}

static void refused_entry_takes_no_room(struct kunit *test)
{
	struct shca_table_entry entries[3];
	struct shca_table *table = new_table(test, 2);

	KUNIT_EXPECT_EQ(test, shca_table_add(table, &entries[0]), 0);
	KUNIT_EXPECT_EQ(test, shca_table_add(table, &entries[1]), 0);
	KUNIT_EXPECT_EQ(test, shca_table_add(table, &entries[2]), -ENOMEM);

	shca_table_remove(table, &entries[0]);
	KUNIT_EXPECT_EQ(test, shca_table_add(table, &entries[2]), 0);
	shca_table_remove(table, &entries[1]);
	shca_table_remove(table, &entries[2]);
	shca_table_destroy(table);
}

static struct kunit_case table_cases[] = {
	KUNIT_CASE(entries_are_found_by_scattered_24_bit_numbers),
	KUNIT_CASE(choosing_among_numbers_makes_no_long_chain),
	KUNIT_CASE(refused_entry_takes_no_room),
	{}
};

static struct kunit_suite table_suite = { .name = "shca_table", .test_cases = table_cases };

kunit_test_suites(&task_suite, &table_suite);
