/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * shca's extensions to the ABI of rdma_user_rxe.h. A provider requests them when it opens the
 * device. Numbers in this file never change.
 */
#ifndef _UAPI_RDMA_SHCA_ABI_H
#define _UAPI_RDMA_SHCA_ABI_H

#include <linux/types.h>

enum shca_extension {
	SHCA_EXT_BUSY_FLAG	= 1 << 0,
	SHCA_EXT_XRC		= 1 << 1,
	SHCA_EXT_RD		= 1 << 2,
	SHCA_EXT_VERIFY		= 1 << 3,
	SHCA_EXT_TIMESTAMPS	= 1 << 4,
	SHCA_EXT_RATE_LIMIT	= 1 << 5,
};

struct shca_alloc_context_cmd {
	__u32 extensions;		/* SHCA_EXT_* bits that the provider supports */
	__u32 reserved;
};

struct shca_alloc_context_resp {
	__u32 extensions;		/* the requested SHCA_EXT_* bits that are granted */
	__u32 max_verify_length;
};

/*
 * The busy flag in the header of a send ring. While it is not 0, the driver will check the ring
 * again by itself, so no doorbell is needed. A provider advances the producer index, issues a full
 * barrier, and only then reads the flag.
 */
#define SHCA_RING_BUSY(buf)	((buf)->pad_3[0])

/*
 * Extra fields of a send WQE. They overlay struct rxe_send_wqe from its "status" field on, which
 * providers do not otherwise use.
 */
struct shca_wqe_extension {
	__u32 number;			/* remote XRC SRQ number, or local EE context number */
	__u32 remote_qpn;		/* RD only, like remote_qkey */
	__u32 remote_qkey;
	__u32 verify_length;
};

/*
 * Opcodes of VERIFY, which addresses remote memory as an RDMA READ does. The local data of the work
 * request is the 8-byte hash.
 */
#define SHCA_WR_VERIFY_COMPUTE	30	/* the hash is written to the SGEs, in host byte order */
#define SHCA_WR_VERIFY_CHECK	31	/* the expected hash is inline data, big-endian */
#define SHCA_WC_VERIFY		135
#define SHCA_ACCESS_REMOTE_VERIFY (1 << 29)

#define SHCA_MIN_RATE_LIMIT	100	/* kbit/s */

/* Completion times in nanoseconds. They follow each ib_uverbs_wc of a CQ with timestamps. */
struct shca_wc_times {
	__aligned_u64 monotonic;
	__aligned_u64 real;
};

enum shca_driver_qp {
	SHCA_QP_RD = 1,
	SHCA_QP_EEC,			/* an RD end-to-end (EE) context */
};

/* Driver-specific input for creating a QP of type IB_QPT_DRIVER. */
struct shca_create_qp_cmd {
	__u32 kind;			/* enum shca_driver_qp */
	__s32 domain_fd;		/* RD domain: a regular file, or -1 for the PD's own */
};

#endif
