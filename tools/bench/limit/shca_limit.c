// SPDX-License-Identifier: GPL-2.0
/*
 * What no RoCE in software can avoid: each end copies each packet's payload and checksums it.
 * Loading this does only that, with the driver's CRC, on every CPU for a second.
 */
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "wire/crc.c"

#define MESSAGE		SZ_64K

static unsigned int mtu = SZ_4K;
module_param(mtu, uint, 0444);
MODULE_PARM_DESC(mtu, "The bytes of a packet");

static unsigned long mbps;
module_param(mbps, ulong, 0444);
MODULE_PARM_DESC(mbps, "The result, for all CPUs together");

struct runner {
	struct work_struct work;
	unsigned long mbps;
	u32 crc;
	u8 source[MESSAGE] __aligned(64), wire[MESSAGE], target[MESSAGE];
};

static void carry(struct runner *runner)
{
	for (u32 at = 0; at < MESSAGE; at += mtu) {
		memcpy(runner->wire + at, runner->source + at, mtu);
		runner->crc ^= shca_crc32(~0, runner->wire + at, mtu);
	}
	for (u32 at = 0; at < MESSAGE; at += mtu) {
		runner->crc ^= shca_crc32(~0, runner->wire + at, mtu);
		memcpy(runner->target + at, runner->wire + at, mtu);
	}
}

static void run(struct work_struct *work)
{
	struct runner *runner = container_of(work, struct runner, work);
	u64 start = ktime_get_ns(), bits = 0, took;

	do {
		carry(runner);
		bits += MESSAGE * BITS_PER_BYTE;
		took = ktime_get_ns() - start;
	} while (took < NSEC_PER_SEC);
	runner->mbps = div64_u64(bits * NSEC_PER_USEC, took);
}

static int __init limit_init(void)
{
	struct runner *runners;
	int cpu;

	if (!is_power_of_2(mtu) || mtu > MESSAGE)
		return -EINVAL;
	runners = kvcalloc(nr_cpu_ids, sizeof(*runners), GFP_KERNEL);
	if (!runners)
		return -ENOMEM;

	shca_crc_init();
	preempt_disable();
	for_each_online_cpu(cpu) {
		INIT_WORK(&runners[cpu].work, run);
		queue_work_on(cpu, system_long_wq, &runners[cpu].work);
	}
	preempt_enable();
	for_each_online_cpu(cpu) {
		flush_work(&runners[cpu].work);
		mbps += runners[cpu].mbps;
	}
	shca_crc_exit();
	kvfree(runners);
	return 0;
}

static void __exit limit_exit(void)
{
}

module_init(limit_init);
module_exit(limit_exit);
MODULE_DESCRIPTION("The limit that copying and checksumming set to software RoCE");
MODULE_LICENSE("GPL");
