/* SPDX-License-Identifier: GPL-2.0 */
/* The key by which an agent authenticates its manager: the M_Key, or the CC_Key. */
#ifndef SHCA_IB_MGMT_KEY_H
#define SHCA_IB_MGMT_KEY_H

#include <linux/types.h>

/*
 * Protection levels. With the wrong key, a Get reads the key as 0 from level 1 on, and gets no
 * response from level 2 on.
 */
#define SHCA_PROTECTION_HIDES	1
#define SHCA_PROTECTION_REFUSES	2

struct shca_key {
	__be64 value;			/* the key itself; 0 allows every request */
	u64 lease_end;			/* when the lease expires, in jiffies; 0 if not running */
	u16 lease_seconds;
	u16 violations;
	u8 protection;
};

static inline bool shca_key_fits(const struct shca_key *key, __be64 given)
{
	return !key->value || given == key->value;
}

/*
 * Returns whether a MAD with the M_Key or CC_Key @given may be served, and counts a violation if
 * not. Under shca_fabric_lock.
 */
bool shca_key_allows(struct shca_key *key, __be64 given, u8 method);

#endif
