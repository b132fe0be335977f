// SPDX-License-Identifier: GPL-2.0
#include <linux/jiffies.h>
#include <linux/moduleparam.h>
#include <linux/percpu.h>
#include <linux/topology.h>

#include "base/steering.h"
#include "base/task.h"
#include "compat/compat.h"

/*
 * What it costs to have a KiB of payload move to another CPU's cache, with a margin. A fast CPU
 * sends a KiB in less time than that, so its streams are not steered.
 */
#define MOVE_NS_PER_KIB	512

/* One burst in this many is timed. The number is odd, since requests often come in pairs. */
#define TIMING_PERIOD	7
#define MAX_VOTES	7

#define BEST_RANK	3

unsigned int shca_steering = SHCA_STEER_IF_IT_PAYS;
module_param_named(steering, shca_steering, uint, 0644);
MODULE_PARM_DESC(steering, "Give a busy QP a second CPU: 0 never, 1 if it pays, 2 always");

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

/* Ranks @cpu as a neighbour of @here. The best one shares its cache, but not its core. */
static int shca_steering_rank(int here, int cpu)
{
	return 2 * shca_cpus_share_cache(here, cpu) +
	       !cpumask_test_cpu(cpu, topology_sibling_cpumask(here));
}

int shca_neighbour_cpu(const struct cpumask *allowed)
{
	int here = raw_smp_processor_id(), best = SHCA_THIS_CPU, best_rank = -1, cpu;

	for_each_cpu_wrap(cpu, cpumask_of_node(cpu_to_node(here)), here) {
		int rank = shca_steering_rank(here, cpu);

		if (cpu == here || rank <= best_rank || !shca_steering_may_use(cpu, allowed))
			continue;
		best = cpu;
		best_rank = rank;
		if (rank == BEST_RANK)
			break;
	}
	return best;
}

bool shca_meter_is_due(struct shca_meter *meter)
{
	if (++meter->untimed < TIMING_PERIOD)
		return false;

	meter->untimed = 0;
	return true;
}

void shca_meter_add(struct shca_meter *meter, u64 ns, u32 bytes, u32 per_ipi)
{
	bool pays = ns > shca_ipi_ns() / per_ipi + (u64)bytes * MOVE_NS_PER_KIB / SZ_1K;

	WRITE_ONCE(meter->votes, clamp(meter->votes + (pays ? 1 : -1), 0, MAX_VOTES));
}

bool shca_steering_pays(const struct shca_meter *meter)
{
	unsigned int mode = READ_ONCE(shca_steering);

	return mode == SHCA_STEER_IF_IT_PAYS ? READ_ONCE(meter->votes) > MAX_VOTES / 2 : mode;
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
