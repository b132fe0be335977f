// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>
#include <linux/rhashtable.h>
#include <linux/slab.h>

#include "base/table.h"

#define FIRST_ID	2
#define LAST_ID		0xfffffc	/* the QP numbers above this are reserved */

static int shca_table_compare(struct rhashtable_compare_arg *arg, const void *object)
{
	return *(const u32 *)arg->key != ((const struct shca_table_entry *)object)->id;
}

/* Random IDs still need a seeded hash, because user space chooses which objects it keeps. */
static const struct rhashtable_params params = {
	.obj_cmpfn = shca_table_compare,
	.head_offset = offsetof(struct shca_table_entry, node),
	.key_offset = offsetof(struct shca_table_entry, id),
	.key_len = sizeof_field(struct shca_table_entry, id),
	.automatic_shrinking = true,
};

int shca_table_init(struct shca_table *table, u32 limit)
{
	atomic_set(&table->room, limit);
	return rhashtable_init(&table->hash, &params);
}

void shca_table_destroy(struct shca_table *table)
{
	WARN_ON(atomic_read(&table->hash.nelems));
	rhashtable_destroy(&table->hash);
}

static int shca_table_add_as(struct shca_table *table, struct shca_table_entry *entry, u32 id)
{
	int err;

	if (atomic_dec_if_positive(&table->room) < 0)
		return -ENOMEM;

	entry->id = id;
	err = rhashtable_lookup_insert_fast(&table->hash, &entry->node, params);
	if (err)
		atomic_inc(&table->room);
	return err;
}

int shca_table_add(struct shca_table *table, struct shca_table_entry *entry)
{
	int err;

	/* The device's limits keep a table under a fifth full, so few draws collide. */
	do {
		err = shca_table_add_as(table, entry, get_random_u32_inclusive(FIRST_ID, LAST_ID));
	} while (err == -EEXIST);
	return err;
}

void shca_table_remove(struct shca_table *table, struct shca_table_entry *entry)
{
	rhashtable_remove_fast(&table->hash, &entry->node, params);
	atomic_inc(&table->room);
}

struct shca_table_entry *shca_table_lookup(struct shca_table *table, u32 id)
{
	return rhashtable_lookup(&table->hash, &id, params);
}
