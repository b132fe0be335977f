// SPDX-License-Identifier: GPL-2.0
#include "fuzzer.h"
#include "mem/mw.h"

#define FOREIGN_AT	32768

struct victim open_victim(struct kunit *test, u8 setup)
{
	static const enum ib_qp_type types[NUM_SETUPS / 2] = {
		IB_QPT_RC, IB_QPT_UC, IB_QPT_UD, IB_QPT_XRC_INI, IB_QPT_DRIVER, IB_QPT_XRC_TGT,
		IB_QPT_GSI,
	};
	struct rig_end *end = rig_open(test, types[setup % NUM_SETUPS / 2]);
	struct victim victim = { .end = end };

	if (setup % 2 && setup % NUM_SETUPS / 2 < 3)
		rig_use_srq(end, &end->pd);

	rig_revoke(end, end->key);
	end->key = rig_register(end, &end->pd, OPEN_AT, OPEN_LEN, RIG_RIGHTS | IB_ACCESS_MW_BIND);
	victim.readable_key = rig_register(end, &end->pd, READABLE_AT, READABLE_LEN,
					   IB_ACCESS_REMOTE_READ | SHCA_ACCESS_REMOTE_VERIFY);
	victim.foreign_key = rig_register(end, &end->other_pd, FOREIGN_AT, 100, RIG_RIGHTS);
	end->windows[0] = shca_mw_create(&end->dev.transport.keys, &end->pd, IB_MW_TYPE_2);
	victim.window_key = end->windows[0]->key;

	__asan_poison_memory_region(end->memory, RIG_SPACE);
	__asan_unpoison_memory_region(end->memory + OPEN_AT, OPEN_LEN);
	__asan_unpoison_memory_region(end->memory + READABLE_AT, READABLE_LEN);
	rig_connect(end);
	return victim;
}

void close_victim(struct victim *victim)
{
	struct rig_end *end = victim->end;

	WARN_ON(memcmp(end->memory + READABLE_AT, end->model + READABLE_AT, READABLE_LEN));

	/* Nothing that the QP has buffered may outlast the connection. */
	rig_move(end, IB_QPS_ERR);
	KUNIT_EXPECT_EQ(end->rig->test, atomic_read(&end->dev.transport.ooo_pool), 0);
	rig_close(end);
}
