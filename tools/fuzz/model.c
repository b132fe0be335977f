// SPDX-License-Identifier: GPL-2.0
/*
 * model FIRST COUNT: runs the model tests of kunit/rig/model.h with those seeds, while some
 * allocations fail.
 */
#include <linux/crc32.h>

#include "rig/model.h"
#include "runtime/runtime.h"

#define SEEDS_PER_CROWD	50

static u32 seed;

static void name_seed(void)
{
	dprintf(2, "The model test failed with seed %u\n", seed);
}

/* VERIFY needs a real CRC, not the fuzzers' constant. The rig's packets have no ICRC to match. */
u32 crc32_le(u32 crc, const u8 *bytes, size_t len)
{
	while (len--) {
		crc ^= *bytes++;
		for (int bit = 0; bit < BITS_PER_BYTE; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return crc;
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		dprintf(2, "usage: model FIRST COUNT\n");
		return 2;
	}

	__sanitizer_set_death_callback(name_seed);
	for (seed = atoi(argv[1]); seed < atoi(argv[1]) + atoi(argv[2]); seed++) {
		struct kunit *test = run_begin();

		atomic_failure_period = seed % 4 ? 0 : 20;
		model_run(test, seed);
		atomic_failure_period = 0;
		if (seed % SEEDS_PER_CROWD == 0)
			model_run_crowd(test, seed / SEEDS_PER_CROWD);
		run_end(test);
	}
	return 0;
}
