// SPDX-License-Identifier: GPL-2.0
/* The start and end of a fuzzer run, stand-ins for KUnit, and the failures that abort a run. */
#include <linux/prandom.h>
#include <linux/utsname.h>
#include <rdma/ib_verbs.h>

#include "runtime.h"
#include "transport/qp.h"
#include "wire/icrc.h"
#include "wire/opcode.h"
#include "wire/vcrc.h"

#define STDERR	2

struct action {
	struct list_head node;
	kunit_action_t *function;
	void *context;
};

struct uts_namespace init_uts_ns;
bool static_key_initialized = true;

static struct rnd_state random;
static LIST_HEAD(actions);

struct kunit *run_begin(void)
{
	static struct kunit test;
	static bool ready;

	if (!ready) {
		shca_opcodes_init();
		shca_icrc_tables_init();
		shca_vcrc_init();
		shca_tasks_init();
		shca_transport_module_init();
		ready = true;
	}
	prandom_seed_state(&random, 1);
	return &test;
}

void run_end(struct kunit *test)
{
	while (!list_empty(&actions)) {
		const struct action *last = list_first_entry(&actions, struct action, node);

		kunit_release_action(test, last->function, last->context);
	}
	schedule();
	synchronize_rcu();
}

int kunit_add_action_or_reset(struct kunit *test, kunit_action_t *function, void *context)
{
	struct action *action = malloc(sizeof(*action));

	action->function = function;
	action->context = context;
	list_add(&action->node, &actions);
	return 0;
}

void kunit_release_action(struct kunit *test, kunit_action_t *function, void *context)
{
	struct action *action;

	list_for_each_entry(action, &actions, node) {
		if (action->function == function && action->context == context) {
			list_del(&action->node);
			free(action);
			function(context);
			return;
		}
	}
}

void *kunit_kmalloc_array(struct kunit *test, size_t count, size_t size, gfp_t gfp)
{
	void *memory = kmalloc_array(count, size, gfp);

	kunit_add_action_or_reset(test, free, memory);
	return memory;
}

void __kunit_do_failed_assertion(struct kunit *test, const struct kunit_loc *place,
				 enum kunit_assert_type type, const struct kunit_assert *assert,
				 assert_format_t assert_format, const char *format, ...)
{
	va_list list;

	dprintf(STDERR, "%s:%d: a check failed: ", place->file, place->line);
	va_start(list, format);
	if (format)
		vdprintf(STDERR, format, list);
	va_end(list);
	dprintf(STDERR, "\n");
	abort();
}

void warn_slowpath_fmt(const char *file, int line, unsigned int taint, const char *format, ...)
{
	dprintf(STDERR, "%s:%d: WARNING\n", file, line);
	abort();
}

int _printk(const char *format, ...)
{
	return 0;
}

int ___ratelimit(struct ratelimit_state *state, const char *function)
{
	return 1;
}

u32 get_random_u32(void)
{
	return prandom_u32_state(&random);
}

u64 get_random_u64(void)
{
	return (u64)get_random_u32() << 32 | get_random_u32();
}

u8 get_random_u8(void)
{
	return get_random_u32();
}

void put_pid(struct pid *pid)
{
}

struct task_struct *pid_task(struct pid *pid, enum pid_type type)
{
	return NULL;
}

void dst_release(struct dst_entry *dst)
{
}

void ib_set_device_ops(struct ib_device *ibdev, const struct ib_device_ops *ops)
{
	for (int i = 0; i < sizeof(*ops) / sizeof(long); i++)
		((long *)&ibdev->ops)[i] |= ((const long *)ops)[i];
}

ssize_t sized_strscpy(char *to, const char *from, size_t size)
{
	return snprintf(to, size, "%s", from) < size ? strlen(to) : -E2BIG;
}

int scnprintf(char *to, size_t size, const char *format, ...)
{
	va_list list;

	va_start(list, format);
	vsnprintf(to, size, format, list);
	va_end(list);
	return strlen(to);
}

void *memchr_inv(const void *start, int value, size_t len)
{
	for (const u8 *at = start; at < (const u8 *)start + len; at++)
		if (*at != (u8)value)
			return (void *)at;
	return NULL;
}
