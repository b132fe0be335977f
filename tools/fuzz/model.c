// SPDX-License-Identifier: GPL-2.0
/* model FIRST COUNT: the model test of kunit/model.c with those seeds, and failing allocations. */
#include "model.h"
#include "runtime/runtime.h"

static u32 seed;

static void name_seed(void)
{
	dprintf(2, "The model test failed with seed %u\n", seed);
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
		run_end(test);
	}
	return 0;
}
