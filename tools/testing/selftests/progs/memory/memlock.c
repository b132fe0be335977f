// SPDX-License-Identifier: GPL-2.0
/* Needs a user without privileges, whose RLIMIT_MEMLOCK is a few MiB. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "lib/operation.h"

static size_t allowance(void)
{
	struct rlimit limit;

	EQUAL(getrlimit(RLIMIT_MEMLOCK, &limit), 0);
	return limit.rlim_cur;
}

static void pinning_stops_at_the_limit(void)
{
	size_t left = allowance() - 2 * BUFFER_SIZE;
	uint8_t *start = map_memory(left + PAGE, MAP_PRIVATE, -1);

	open_and_connect();
	for (int round = 0; round < 2; round++) {
		struct ibv_mr *mr;

		REFUSED(ibv_reg_mr(b.pd, start, left + 1, ALL_ACCESS), ENOMEM);
		mr = register_memory(b.pd, start, left, ALL_ACCESS);
		REFUSED(ibv_reg_mr(a.pd, start + left, 1, ALL_ACCESS), ENOMEM);
		exercise_each(DATA_OPERATIONS, place_in(a.mr, 0), place_in(mr, left - PAGE), PAGE);
		EQUAL(ibv_dereg_mr(mr), 0);
	}
}

static void paged_memory_is_not_counted(void)
{
	size_t length = 2 * allowance();
	struct ibv_mr *mr;

	open_and_connect();
	mr = register_memory(b.pd, map_memory(length, MAP_PRIVATE, -1), length,
			     ALL_ACCESS | IBV_ACCESS_ON_DEMAND);
	exercise_each(DATA_OPERATIONS, place_in(a.mr, 0), place_in(mr, length - PAGE), PAGE);
}

const struct test_case memlock_cases[] = {
	CASE(pinning_stops_at_the_limit),
	CASE(paged_memory_is_not_counted),
	{}
};
