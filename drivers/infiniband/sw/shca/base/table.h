/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tables of objects by 24-bit number: QPs, memory keys, XRC SRQs and address handles. Numbers are
 * drawn at random, so that they are hard to guess and slow to be reused.
 */
#ifndef SHCA_BASE_TABLE_H
#define SHCA_BASE_TABLE_H

#include <linux/rhashtable-types.h>

struct shca_table_entry {
	struct rhash_head node;
	u32 id;
};

struct shca_table {
	struct rhashtable hash;
	atomic_t room;
};

int shca_table_init(struct shca_table *table, u32 limit);
void shca_table_destroy(struct shca_table *table);

/*
 * Adds @entry under a random ID. The two lowest and the two highest IDs are reserved QP numbers,
 * and are never drawn. The caller needs no lock: the rhashtable locks its buckets.
 */
int shca_table_add(struct shca_table *table, struct shca_table_entry *entry);

/* RCU readers may still see @entry afterwards, so the caller must free it through RCU. */
void shca_table_remove(struct shca_table *table, struct shca_table_entry *entry);

/* Returns the entry for @id, or NULL. Call under rcu_read_lock(). */
struct shca_table_entry *shca_table_lookup(struct shca_table *table, u32 id);

#define shca_table_find(table, id, type) ({					\
	struct shca_table_entry *__entry = shca_table_lookup(table, id);	\
										\
	__entry ? container_of(__entry, type, entry) : NULL;			\
})

#endif
