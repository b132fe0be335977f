/* SPDX-License-Identifier: GPL-2.0 */
/* The limits that a device reports and enforces. */
#ifndef SHCA_BASE_CAPS_H
#define SHCA_BASE_CAPS_H

#include <linux/sizes.h>

/* Module parameters can lower each of these limits except SHCA_MAX_GROUP_MEMBERS. */
#define SHCA_MAX_PD		SZ_1M
#define SHCA_MAX_AH		SZ_1M
#define SHCA_MAX_MR		SZ_1M
#define SHCA_MAX_MW		SZ_256K
#define SHCA_MAX_CQ		SZ_256K
#define SHCA_MAX_QP		SZ_128K
#define SHCA_MAX_SRQ		SZ_64K
#define SHCA_MAX_GROUPS		SZ_4K
#define SHCA_MAX_GROUP_MEMBERS	256

/* A ring has a power-of-two number of slots and keeps one empty, hence the "- 1". */
#define SHCA_MAX_CQE		(SZ_1M - 1)
#define SHCA_MAX_WR		(SZ_32K - 1)

#define SHCA_MAX_SGE		32
#define SHCA_MAX_INLINE		1024
#define SHCA_MAX_RD_ATOMIC	128
#define SHCA_MAX_MESSAGE	SZ_2G
/*
 * The most bytes that one VERIFY covers, so that hashing them takes much less than the shortest ACK
 * timeout.
 */
#define SHCA_MAX_VERIFY		SZ_1M
#define SHCA_MAX_FAST_REG_PAGES	SZ_4K

/*
 * The vendor ID is a locally administered OUI. Applications take 0 and 0xffffff to mean rdma_rxe,
 * and then avoid some features.
 */
#define SHCA_VENDOR_ID		0x025348

#define SHCA_GID_TABLE_LEN	256
#define SHCA_GUID_TABLE_LEN	32	/* the size of the GID table on InfiniBand */
#define SHCA_PKEY_TABLE_LEN	16

/*
 * GFP flags for memory whose size user space chooses. Past the cgroup's limit the allocation fails,
 * and the OOM killer does not run.
 */
#define SHCA_GFP_LARGE		(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

#endif
