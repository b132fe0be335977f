/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Send queues. Posting checks a work request and copies it to a WQE in kernel memory. The transport
 * sees only that copy, whether the request came from a user ring or from a ULP.
 */
#ifndef SHCA_QUEUE_SQ_H
#define SHCA_QUEUE_SQ_H

#include <linux/nospec.h>

#include "link/port.h"
#include "mem/mw.h"
#include "queue/ring.h"

struct shca_remote_memory {
	u64 va;
	u32 rkey;
	u8 selectivity;			/* the Selectivity Level of a FLUSH */
	u8 placement;
	u64 swap_add;			/* the value that an atomic swaps in or adds */
	u64 compare;
	u32 verify_length;
};

/* The destination of an XRC or RD request. */
struct shca_recipient {
	u32 number;			/* the remote XRC SRQ, or the local EE context */
	u32 qpn;
	u32 qkey;
};

/**
 * struct shca_send_wqe - the driver's checked copy of a send work request
 * @wr_id: the caller's ID for the completion
 * @opcode: what the WQE does
 * @status: an error once the WQE has failed
 * @flags: the IB_SEND_ flags
 * @length: the length of the message in bytes
 * @num_sge: the number of entries in @sge
 * @first_psn: the PSN of the first packet, set when the requester starts the WQE
 * @packets: the number of PSNs, set at the same time. It is 0 for a local operation.
 * @imm: the immediate data
 * @inv_key: the key to invalidate
 * @rdma: the remote memory and the operands
 * @to: the destination, on XRC and RD
 * @ud: the destination, on UD
 * @reg: the key and access flags of IB_WR_REG_MR
 * @bind: the arguments of IB_WR_BIND_MW
 * @sge: the scatter list
 * @data: the payload, with IB_SEND_INLINE
 *
 * The poster fills a WQE in under sq->post_lock. After shca_sq_commit() it belongs to the CPU that
 * runs the QP.
 */
struct shca_send_wqe {
	u64 wr_id;
	enum ib_wr_opcode opcode;
	enum ib_wc_status status;
	u32 flags;
	u32 length;
	u32 num_sge;

	u32 first_psn;
	u32 packets;

	union {
		__be32 imm;
		u32 inv_key;
	};
	union {
		struct {
			struct shca_remote_memory rdma;
			struct shca_recipient to;
		};
		struct {
			struct shca_av av;
			u32 qpn;
			u32 qkey;
			u16 pkey_index;
		} ud;
		struct {
			u32 key;
			u32 access;
		} reg;
		struct shca_bind bind;
	};
	union {
		DECLARE_FLEX_ARRAY(struct ib_sge, sge);
		DECLARE_FLEX_ARRAY(u8, data);
	};
};

static inline bool shca_wqe_is_atomic(const struct shca_send_wqe *wqe)
{
	return wqe->opcode == IB_WR_ATOMIC_CMP_AND_SWP || wqe->opcode == IB_WR_ATOMIC_FETCH_AND_ADD;
}

/* Returns whether the response to @wqe is an ATOMIC Acknowledge. */
static inline bool shca_wqe_has_result(const struct shca_send_wqe *wqe)
{
	return shca_wqe_is_atomic(wqe) || wqe->opcode == SHCA_WR_VERIFY_COMPUTE;
}

static inline bool shca_wr_verifies(u32 opcode)
{
	return opcode == SHCA_WR_VERIFY_COMPUTE || opcode == SHCA_WR_VERIFY_CHECK;
}

/* The properties of one work request opcode. */
struct shca_wr_info {
	u8 services;			/* the services that allow it: SHCA_RC and so on */
	bool kernel_only;
	bool user_only;
	bool local;			/* sends no packet */
	bool carries_data;		/* has a payload, which may be inline */
	bool takes_recv;		/* consumes a receive WQE at the responder */
	bool replied;			/* needs a reply, and counts against max_rd_atomic */
	/* The BTH opcode of an Only packet, less the service bits. */
	u8 operation;
	enum ib_wc_opcode completion;
};

#define SHCA_WR_RESYNC		(IB_WR_REG_MR + 1)
#define SHCA_WR_UNKNOWN		(SHCA_WR_RESYNC + 1)

extern const struct shca_wr_info shca_wr_infos[SHCA_WR_UNKNOWN + 1];

/* Never returns NULL. The entry for an unknown opcode allows no service. */
static inline const struct shca_wr_info *shca_wr_info(u32 opcode)
{
	opcode = min_t(u32, opcode, SHCA_WR_UNKNOWN);
	return &shca_wr_infos[array_index_nospec(opcode, ARRAY_SIZE(shca_wr_infos))];
}

/**
 * struct shca_sq - a send queue
 * @wqes: the array of struct shca_send_wqe
 * @wqe_size: the bytes of each WQE, with its SGEs or inline data
 * @mask: the number of WQEs minus one, which is also the capacity
 * @max_sge: the most SGEs in a WQE
 * @max_inline: the most bytes of inline data in a WQE
 * @tail: the index of the oldest WQE that is not complete; written as the QP runs
 * @ring: the ring of a user QP. Its slots are given back as their WQEs complete.
 * @post_lock: guards @head, @imported and @busy; taken with interrupts off
 * @head: the index for the next WQE that is posted
 * @imported: the index in @ring of the next request to copy to a WQE
 * @busy: the value of SHCA_RING_BUSY(), which tells shca's provider to skip the doorbell
 */
struct shca_sq {
	void *wqes;
	u32 wqe_size;
	u32 mask;
	u16 max_sge;
	u16 max_inline;

	u32 tail;

	struct shca_ring ring;

	spinlock_t post_lock;		/* guards head, imported and busy */
	u32 head;
	u32 imported;
	bool busy;
};

int shca_sq_init(struct shca_sq *sq, const struct ib_qp_cap *cap, struct ib_ucontext *ucontext);
void shca_sq_destroy(struct shca_sq *sq);

static inline struct shca_send_wqe *shca_sq_wqe(const struct shca_sq *sq, u32 index)
{
	return sq->wqes + (size_t)(index & sq->mask) * sq->wqe_size;
}

/* Returns the WQE for a poster to fill in, or NULL if the queue is full. */
static inline struct shca_send_wqe *shca_sq_reserve(struct shca_sq *sq)
	__must_hold(&sq->post_lock)
{
	/* Pairs with the release in shca_sq_pop(): the WQEs before the tail are unused. */
	if (sq->head - smp_load_acquire(&sq->tail) == sq->mask)
		return NULL;
	return shca_sq_wqe(sq, sq->head);
}

static inline void shca_sq_commit(struct shca_sq *sq) __must_hold(&sq->post_lock)
{
	/* Publishes the new WQE. Pairs with the acquire in shca_sq_head(). */
	smp_store_release(&sq->head, sq->head + 1);
}

static inline void shca_sq_set_busy(struct shca_sq *sq, bool busy) __must_hold(&sq->post_lock)
{
	WRITE_ONCE(sq->busy, busy);
	WRITE_ONCE(SHCA_RING_BUSY(sq->ring.buf), busy);
}

/*
 * Discards the requests in the user ring that have not been copied to WQEs. The send queue must
 * hold no WQE.
 */
void shca_sq_refuse(struct shca_sq *sq) __must_hold(&sq->post_lock);

/* Discards all WQEs. The transport must not be using any. */
void shca_sq_discard(struct shca_sq *sq) __must_hold(&sq->post_lock);

/* Returns the head index for the transport, which may then read the WQEs before it. */
static inline u32 shca_sq_head(const struct shca_sq *sq)
{
	/* Pairs with shca_sq_commit(). */
	return smp_load_acquire(&sq->head);
}

void shca_sq_pop(struct shca_sq *sq);

static inline u64 shca_total_length(const struct ib_sge *sge, u32 num_sge)
{
	u64 length = 0;

	while (num_sge--)
		length += sge[num_sge].length;
	return length;
}

/* Copies the scatter list into @wqe, and only then reads it for the length. */
static inline void shca_wqe_set_sge(struct shca_send_wqe *wqe, const void *sge, u32 num_sge)
{
	u64 length;

	/* User space may be rewriting the source. */
	data_race(memcpy(wqe->sge, sge, num_sge * sizeof(*wqe->sge)));
	wqe->num_sge = num_sge;

	length = shca_total_length(wqe->sge, num_sge);
	if (length > SHCA_MAX_MESSAGE)
		wqe->status = IB_WC_LOC_LEN_ERR;
	else
		wqe->length = length;
}

static inline void shca_wqe_set_atomic(struct shca_send_wqe *wqe, u64 compare_add, u64 swap)
{
	bool add = wqe->opcode == IB_WR_ATOMIC_FETCH_AND_ADD;

	wqe->rdma.swap_add = add ? compare_add : swap;
	wqe->rdma.compare = add ? 0 : compare_add;
}

#endif
