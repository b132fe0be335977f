// SPDX-License-Identifier: GPL-2.0
/* A fair queue on a fast link: its limit, and the CPUs on which it wakes senders. */
#include <kunit/test.h>

#include "base/steering.h"
#include "link/fair_queue.h"

#define COMPLETION_NS	(50 * NSEC_PER_USEC)

/* A link with one sender, which always has more to send. */
struct link {
	struct shca_fair_queue queue;
	struct shca_clock clock;
	u64 now;
	atomic_t queued;

	struct shca_task task;
	struct shca_sender sender;
	int ran_on;
};

static u32 queued(struct shca_fair_queue *queue)
{
	return atomic_read(&container_of(queue, struct link, queue)->queued);
}

static void notify(struct shca_fair_queue *queue, u32 limit)
{
}

static const struct shca_fair_queue_ops ops = {
	.queued = queued, .notify = notify, .max_limit = SZ_256K, .completion_us = 250,
};

static u64 now(const struct shca_clock *clock)
{
	return container_of(clock, struct link, clock)->now;
}

static u32 fill_link(struct shca_task *task, u32 events)
{
	struct link *link = container_of(task, struct link, task);
	const struct shca_burst burst = { .packets = 4, .length = SZ_16K };

	link->ran_on = smp_processor_id();
	while (shca_fair_queue_admit(&link->queue, &link->sender, &burst, queued(&link->queue)))
		atomic_add(burst.length, &link->queued);
	return 0;
}

/* The two tasks wake each other, so the first is checked again. */
static void settle(struct link *link)
{
	while (!shca_task_idle(&link->queue.task) || !shca_task_idle(&link->task) ||
	       !shca_task_idle(&link->queue.task))
		schedule();
}

/* Lets @ns pass, in which all but @left of the queued bytes complete. Returns the new limit. */
static u32 complete_all_but(struct link *link, u32 left, u64 ns)
{
	link->now += ns;
	atomic_set(&link->queued, left);
	shca_fair_queue_drained(&link->queue);
	settle(link);
	return shca_fair_queue_limit(&link->queue);
}

static void close_link(void *context)
{
	struct link *link = context;

	shca_task_pause(&link->task);
	shca_fair_queue_destroy(&link->queue);
}

static struct link *open_link(struct kunit *test)
{
	struct link *link = kunit_kzalloc(test, sizeof(*link), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, link);
	link->clock.now = now;
	link->now = NSEC_PER_SEC;
	link->sender = (struct shca_sender){ .task = &link->task, .cpu = SHCA_THIS_CPU };
	shca_fair_queue_init(&link->queue, &ops, &link->clock);
	shca_task_init(&link->task, fill_link);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_link, link), 0);

	shca_task_run(&link->task, SHCA_SENDER_WOKEN);
	settle(link);
	return link;
}

static u32 run_at_full_speed(struct link *link)
{
	for (int i = 0; i < 5; i++)
		complete_all_but(link, 0, COMPLETION_NS);
	return shca_fair_queue_limit(&link->queue);
}

/* Drains half of the queue at @bytes_per_ms. Returns the new limit. */
static u32 run_at(struct link *link, u32 bytes_per_ms)
{
	u32 half = queued(&link->queue) / 2;

	return complete_all_but(link, half, div_u64((u64)half * NSEC_PER_MSEC, bytes_per_ms));
}

static void limit_covers_late_completions_and_falls_with_the_rate(struct kunit *test)
{
	const u32 per_ms_at_100_gbit = 12500000;
	struct link *link = open_link(test);

	KUNIT_EXPECT_GT(test, run_at_full_speed(link), SZ_1M);
	KUNIT_EXPECT_EQ(test, run_at(link, per_ms_at_100_gbit) / 10000, 312);
	KUNIT_EXPECT_EQ(test, run_at(link, per_ms_at_100_gbit / 1000), SZ_256K);
	run_at(link, per_ms_at_100_gbit / 1000);
	KUNIT_EXPECT_EQ(test, run_at(link, per_ms_at_100_gbit / 1000) / 1000, 50);
}

static void sender_wakes_on_its_own_cpu_only_if_the_link_is_fast(struct kunit *test)
{
	struct link *link = open_link(test);
	int here, neighbour;

	migrate_disable();
	here = smp_processor_id();
	neighbour = shca_neighbour_cpu(cpu_possible_mask);
	shca_sender_prefer_cpu(&link->sender, neighbour);
	run_at(link, SZ_64K);
	KUNIT_EXPECT_EQ(test, link->ran_on, here);

	run_at_full_speed(link);
	KUNIT_EXPECT_EQ(test, link->ran_on, neighbour == SHCA_THIS_CPU ? here : neighbour);

	shca_steering = SHCA_STEER_NEVER;
	run_at_full_speed(link);
	shca_steering = SHCA_STEER_IF_IT_PAYS;
	KUNIT_EXPECT_EQ(test, link->ran_on, here);
	migrate_enable();
}

static struct kunit_case cases[] = {
	KUNIT_CASE(limit_covers_late_completions_and_falls_with_the_rate),
	KUNIT_CASE(sender_wakes_on_its_own_cpu_only_if_the_link_is_fast),
	{}
};

static struct kunit_suite suite = { .name = "shca_fair_queue", .test_cases = cases };
kunit_test_suite(suite);
