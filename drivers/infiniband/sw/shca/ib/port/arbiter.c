// SPDX-License-Identifier: GPL-2.0
#include "ib/node.h"
#include "ib/port/arbiter.h"
#include "wire/native.h"

#define BLOCKS_PER_LIMIT	(SZ_4K / SHCA_BLOCK_LEN)
#define NO_LIMIT		255
#define DEFAULT_WEIGHT		64

void shca_arbiter_set(struct shca_arbiter *arbiter, enum shca_priority priority,
		      const struct ib_vl_weight_elem *entries)
{
	struct shca_arbiter_table *table = &arbiter->tables[priority];

	*table = (struct shca_arbiter_table){ .at = SHCA_ARBITER_ENTRIES - 1 };
	for (int i = 0; i < SHCA_ARBITER_ENTRIES; i++) {
		u8 vl = entries[i].vl & SHCA_LOW;

		table->entries[i] = (struct ib_vl_weight_elem){ vl, entries[i].weight };
		if (entries[i].weight && vl != SHCA_VL15)
			table->vls |= BIT(vl);
	}
	WRITE_ONCE(arbiter->vls, arbiter->tables[0].vls | arbiter->tables[1].vls);
}

void shca_arbiter_init(struct shca_arbiter *arbiter)
{
	struct ib_vl_weight_elem entries[SHCA_ARBITER_ENTRIES] = {};

	*arbiter = (struct shca_arbiter){};
	for (int vl = 0; vl < SHCA_DATA_VLS; vl++)
		entries[vl] = (struct ib_vl_weight_elem){ vl, DEFAULT_WEIGHT };
	shca_arbiter_set(arbiter, SHCA_LOW_PRIORITY, entries);
}

static u8 shca_arbiter_pick_entry(struct shca_arbiter_table *table, u16 ready)
{
	for (;;) {
		s16 *allowance = &table->allowances[table->at];
		u8 vl = table->entries[table->at].vl;

		if (*allowance > 0 && (ready & BIT(vl)))
			return vl;

		/* A VL with nothing to send does not save its allowance for later. */
		*allowance = min_t(s16, *allowance, 0);
		table->at = (table->at + 1) % SHCA_ARBITER_ENTRIES;
		table->allowances[table->at] += table->entries[table->at].weight;
	}
}

/* A VLHighLimit of 0 still lets one high-priority packet go for each low-priority one. */
static bool shca_arbiter_high_may_go_on(const struct shca_arbiter *arbiter)
{
	return !arbiter->high_blocks || arbiter->high_limit == NO_LIMIT ||
	       arbiter->high_blocks < arbiter->high_limit * BLOCKS_PER_LIMIT;
}

u8 shca_arbiter_pick(struct shca_arbiter *arbiter, u16 ready)
{
	bool high = ready & arbiter->tables[SHCA_HIGH_PRIORITY].vls;
	bool low = ready & arbiter->tables[SHCA_LOW_PRIORITY].vls;

	arbiter->last = high && (!low || shca_arbiter_high_may_go_on(arbiter)) ?
			SHCA_HIGH_PRIORITY : SHCA_LOW_PRIORITY;
	if (!low || arbiter->last == SHCA_LOW_PRIORITY)
		arbiter->high_blocks = 0;
	return shca_arbiter_pick_entry(&arbiter->tables[arbiter->last], ready);
}

void shca_arbiter_charge(struct shca_arbiter *arbiter, u32 bytes)
{
	struct shca_arbiter_table *table = &arbiter->tables[arbiter->last];
	u32 blocks = DIV_ROUND_UP(bytes, SHCA_BLOCK_LEN);

	table->allowances[table->at] -= blocks;
	if (arbiter->last == SHCA_HIGH_PRIORITY)
		arbiter->high_blocks += blocks;
}
