// SPDX-License-Identifier: GPL-2.0
#include "transport/early.h"

bool shca_early_keep(struct shca_early *early, struct shca_burst *burst)
{
	struct shca_held *held;
	struct list_head *at;

	if (early->count == SHCA_MAX_EARLY)
		return false;

	held = shca_burst_hold(burst);
	if (!held)
		return false;

	list_for_each_prev(at, &early->bursts) {
		const struct shca_held *other = list_entry(at, struct shca_held, node);

		if (!shca_psn_after(other->burst.hdr.psn, burst->hdr.psn))
			break;
	}
	list_add(&held->node, at);
	early->count++;
	return true;
}

struct shca_held *shca_early_take(struct shca_early *early)
{
	struct shca_held *held = list_first_entry_or_null(&early->bursts, struct shca_held, node);

	if (held) {
		list_del(&held->node);
		early->count--;
	}
	return held;
}

void shca_early_put_back(struct shca_early *early, struct shca_held *held)
{
	list_add(&held->node, &early->bursts);
	early->count++;
}

void shca_early_clear(struct shca_early *early)
{
	shca_held_free_all(&early->bursts);
	early->count = 0;
}
