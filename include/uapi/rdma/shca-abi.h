/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What shca adds to the ABI of rdma_user_rxe.h, for a provider that asks for it when it opens
 * the device. Numbers in this file never change.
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
	__u32 extensions;		/* that the provider knows */
	__u32 reserved;
};

struct shca_alloc_context_resp {
	__u32 extensions;		/* those of them that it gets */
	__u32 max_verify_length;
};

/*
 * While this word of a send ring's header is not 0, the adapter will look at the ring again
 * by itself. A provider reads it after it has moved the producer's index, and a full barrier.
 */
#define SHCA_RING_BUSY(buf)	((buf)->pad_3[0])

/* In a send request, over the words from "status" on, for which no provider has a use. */
struct shca_wqe_extension {
	__u32 number;			/* of the remote XRC SRQ, or of the local context */
	__u32 remote_qpn;		/* on RD, as is the next */
	__u32 remote_qkey;
	__u32 verify_length;
};

/* A VERIFY names its memory as a READ does. Its own data is the hash: eight bytes. */
#define SHCA_WR_VERIFY_COMPUTE	30	/* written to its list, in the host's order */
#define SHCA_WR_VERIFY_CHECK	31	/* inline, and big-endian */
#define SHCA_WC_VERIFY		135
#define SHCA_ACCESS_REMOTE_VERIFY (1 << 29)

#define SHCA_MIN_RATE_LIMIT	100	/* kbit/s */

/* After each ib_uverbs_wc of a CQ that has timestamps. In nanoseconds. */
struct shca_wc_times {
	__aligned_u64 monotonic;
	__aligned_u64 real;
};

enum shca_driver_qp {
	SHCA_QP_RD = 1,
	SHCA_QP_EEC,			/* an end-to-end context */
};

/* For IB_QPT_DRIVER. */
struct shca_create_qp_cmd {
	__u32 kind;			/* enum shca_driver_qp */
	__s32 domain_fd;		/* a regular file, or -1 for the PD's own domain */
};

#endif
