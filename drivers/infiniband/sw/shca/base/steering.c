// SPDX-License-Identifier: GPL-2.0
#include <linux/jiffies.h>
#include <linux/math64.h>
#include <linux/moduleparam.h>
#include <linux/percpu.h>
#include <linux/topology.h>

#include "base/steering.h"
#include "base/task.h"

/*
 * Steered data must move to the second CPU's cache, which takes a fast CPU longer than receiving
 * it does. So a stream is steered only where a KiB takes this long to send, as in an emulator.
 */
#define DEFAULT_STEERING_NS	512

static ushort steering_ns = DEFAULT_STEERING_NS;
module_param(steering_ns, ushort, 0644);
MODULE_PARM_DESC(steering_ns, "Give a stream two CPUs if a KiB takes this long to send (default: 512)");

/*
 * The steering state of one CPU. Other CPUs read it for each burst, so a field is written only when
 * its value changes.
 */
struct role {
	unsigned long sent_at;		/* jiffies when this CPU last sent a stream */
	/* jiffies when received data was last steered to this CPU */
	unsigned long helped_at;
	int helped;			/* the CPU that last steered received data to this one */

	/*
	 * Only the CPU itself uses the next two fields. "allowed" is the CPU affinity of the
	 * process whose stream it last sent.
	 */
	/* compared, but never dereferenced */
	const struct cpumask *allowed;
	int neighbour;			/* the CPU that takes received data while this one sends */
};

static DEFINE_PER_CPU_SHARED_ALIGNED(struct role, roles);

static void shca_steering_stamp(unsigned long *when)
{
	unsigned long now = jiffies;

	if (READ_ONCE(*when) != now)
		WRITE_ONCE(*when, now);
}

static bool shca_steering_is_recent(const unsigned long *when)
{
	unsigned long then = READ_ONCE(*when);

	return time_in_range(jiffies, then, then + 1);
}

static bool shca_steering_is_sending(int cpu)
{
	return shca_steering_is_recent(&per_cpu(roles, cpu).sent_at);
}

static bool shca_steering_may_use(int cpu, const struct cpumask *allowed)
{
	return cpumask_test_cpu(cpu, allowed) && shca_cpu_takes_work(cpu);
}

int shca_neighbour_cpu(const struct cpumask *allowed)
{
	int here = raw_smp_processor_id(), cpu;

	for_each_cpu_wrap(cpu, cpumask_of_node(cpu_to_node(here)), here)
		if (cpu != here && shca_steering_may_use(cpu, allowed))
			return cpu;
	return SHCA_THIS_CPU;
}

bool shca_steering_pays(u16 *ns_per_kib, u64 ns, u32 bytes)
{
	/* An interrupt can fall into any burst, so a sample counts for at most twice the mean. */
	u32 most = clamp_t(u32, 2 * *ns_per_kib, DEFAULT_STEERING_NS, U16_MAX - 1);

	*ns_per_kib = (7 * *ns_per_kib + min_t(u64, div_u64(ns, bytes / SZ_1K), most)) / 8;
	return *ns_per_kib >= READ_ONCE(steering_ns);
}

void shca_steering_note_sending(const struct cpumask *allowed)
{
	struct role *role = this_cpu_ptr(&roles);

	if (role->allowed == allowed && time_in_range(jiffies, role->sent_at, role->sent_at))
		return;

	role->allowed = allowed;
	role->neighbour = shca_neighbour_cpu(allowed);
	shca_steering_stamp(&role->sent_at);
}

int shca_steering_rx_cpu(void)
{
	int here = smp_processor_id();
	int cpu = shca_steering_is_sending(here) ? per_cpu(roles, here).neighbour : SHCA_THIS_CPU;
	struct role *helper;

	if (cpu == SHCA_THIS_CPU || shca_steering_is_sending(cpu))
		return SHCA_THIS_CPU;

	helper = per_cpu_ptr(&roles, cpu);
	if (READ_ONCE(helper->helped) != here)
		WRITE_ONCE(helper->helped, here);
	shca_steering_stamp(&helper->helped_at);
	return cpu;
}

int shca_steering_tx_cpu(const struct cpumask *allowed)
{
	const struct role *role = this_cpu_ptr(&roles);
	int cpu = READ_ONCE(role->helped);

	if (!shca_steering_is_recent(&role->helped_at) || shca_steering_is_recent(&role->sent_at) ||
	    !shca_steering_is_sending(cpu))
		return SHCA_THIS_CPU;
	return shca_steering_may_use(cpu, allowed) ? cpu : SHCA_THIS_CPU;
}
