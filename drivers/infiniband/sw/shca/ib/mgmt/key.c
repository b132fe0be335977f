// SPDX-License-Identifier: GPL-2.0
#include <linux/jiffies.h>
#include <rdma/ib_mad.h>

#include "ib/mgmt/key.h"
#include "ib/node.h"

/*
 * A violation starts the lease period (M_KeyLeasePeriod, or the CC_Key's). If no request has the
 * right key before the period ends, the protection level falls to 0.
 */
bool shca_key_allows(struct shca_key *key, __be64 given, u8 method)
{
	u64 now = get_jiffies_64();

	if (key->lease_end && time_after_eq64(now, key->lease_end)) {
		key->protection = 0;
		key->lease_end = 0;
	}
	if (shca_key_fits(key, given)) {
		key->lease_end = 0;
		return true;
	}
	if (method == IB_MGMT_METHOD_GET && key->protection < SHCA_PROTECTION_REFUSES)
		return true;

	if (key->violations < U16_MAX)
		key->violations++;
	if (key->lease_seconds && !key->lease_end)
		key->lease_end = now + (u64)key->lease_seconds * HZ;
	return false;
}
