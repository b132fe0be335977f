/* SPDX-License-Identifier: GPL-2.0 */
/* The key by which an agent knows its manager: the M_Key, or the CC_Key. */
#ifndef SHCA_IB_MGMT_KEY_H
#define SHCA_IB_MGMT_KEY_H

#include <linux/types.h>

/* From these on, a Get with the wrong key sees none, or gets no answer. */
#define SHCA_PROTECTION_HIDES	1
#define SHCA_PROTECTION_REFUSES	2

struct shca_key {
	__be64 value;			/* 0 lets everyone in */
	u64 lease_end;			/* in jiffies; 0 unless there has been a violation */
	u16 lease_seconds;
	u16 violations;
	u8 protection;
};

static inline bool shca_key_fits(const struct shca_key *key, __be64 given)
{
	return !key->value || given == key->value;
}

/* May a request with that method be served? If not, it is counted. */
bool shca_key_allows(struct shca_key *key, __be64 given, u8 method);

#endif
