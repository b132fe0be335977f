/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Send queues. Posting checks a request and copies it to kernel memory, which is
 * all that the transport sees, whether it came from a program's ring or from a
 * kernel consumer.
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
	u8 selectivity;			/* of a FLUSH */
	u8 placement;
	u64 swap_add;			/* of an atomic operation */
	u64 compare;
	u32 verify_length;
};

/* On XRC and RD. */
struct shca_recipient {
	u32 number;			/* of the remote SRQ, or of the local context */
	u32 qpn;
	u32 qkey;
};

struct shca_send_wqe {
	u64 wr_id;
	enum ib_wr_opcode opcode;
	enum ib_wc_status status;	/* not success once it has failed */
	u32 flags;			/* IB_SEND_ flags */
	u32 length;
	u32 num_sge;

	/* Set when the transport starts on it. A local operation has no packets. */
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
		DECLARE_FLEX_ARRAY(u8, data);	/* with IB_SEND_INLINE */
	};
};

static inline bool shca_wqe_is_atomic(const struct shca_send_wqe *wqe)
{
	return wqe->opcode == IB_WR_ATOMIC_CMP_AND_SWP || wqe->opcode == IB_WR_ATOMIC_FETCH_AND_ADD;
}

/* It is answered by an atomic acknowledgment. */
static inline bool shca_wqe_has_result(const struct shca_send_wqe *wqe)
{
	return shca_wqe_is_atomic(wqe) || wqe->opcode == SHCA_WR_VERIFY_COMPUTE;
}

static inline bool shca_wr_verifies(u32 opcode)
{
	return opcode == SHCA_WR_VERIFY_COMPUTE || opcode == SHCA_WR_VERIFY_CHECK;
}

/* What each kind of request is. */
struct shca_wr_info {
	u8 services;			/* on which it can be posted: SHCA_RC and so on */
	bool kernel_only;
	bool user_only;
	bool local;			/* sends nothing */
	bool carries_data;		/* and so may be inline */
	bool takes_recv;		/* at the responder */
	bool replied;			/* counts against max_rd_atomic */
	u8 operation;			/* the opcode of a one-packet message, less the service */
	enum ib_wc_opcode completion;
};

#define SHCA_WR_RESYNC		(IB_WR_REG_MR + 1)
#define SHCA_WR_UNKNOWN		(SHCA_WR_RESYNC + 1)

extern const struct shca_wr_info shca_wr_infos[SHCA_WR_UNKNOWN + 1];

/* Never NULL: an unknown opcode is allowed on no QP. */
static inline const struct shca_wr_info *shca_wr_info(u32 opcode)
{
	opcode = min_t(u32, opcode, SHCA_WR_UNKNOWN);
	return &shca_wr_infos[array_index_nospec(opcode, ARRAY_SIZE(shca_wr_infos))];
}

struct shca_sq {
	void *wqes;
	u32 wqe_size;
	u32 mask;			/* also the capacity */
	u16 max_sge;
	u16 max_inline;

	u32 tail;			/* the transport's: the oldest that is not complete */

	/* A program's ring. Its slots are given back as their requests complete. */
	struct shca_ring ring;

	spinlock_t post_lock;		/* guards the next three; taken with interrupts off */
	u32 head;
	u32 imported;			/* the ring index that matches head */
	bool busy;			/* as SHCA_RING_BUSY() last was set */
};

int shca_sq_init(struct shca_sq *sq, const struct ib_qp_cap *cap, struct ib_ucontext *ucontext);
void shca_sq_destroy(struct shca_sq *sq);

static inline struct shca_send_wqe *shca_sq_wqe(const struct shca_sq *sq, u32 index)
{
	return sq->wqes + (size_t)(index & sq->mask) * sq->wqe_size;
}

/* For posters: the request to fill in, or NULL if the queue is full. */
static inline struct shca_send_wqe *shca_sq_reserve(struct shca_sq *sq)
	__must_hold(&sq->post_lock)
{
	/* Pairs with shca_sq_pop(). */
	if (sq->head - smp_load_acquire(&sq->tail) == sq->mask)
		return NULL;
	return shca_sq_wqe(sq, sq->head);
}

static inline void shca_sq_commit(struct shca_sq *sq) __must_hold(&sq->post_lock)
{
	/* Pairs with shca_sq_head(). */
	smp_store_release(&sq->head, sq->head + 1);
}

static inline void shca_sq_set_busy(struct shca_sq *sq, bool busy) __must_hold(&sq->post_lock)
{
	WRITE_ONCE(sq->busy, busy);
	WRITE_ONCE(SHCA_RING_BUSY(sq->ring.buf), busy);
}

/* Forget the requests in the ring that are not imported. The queue must be empty. */
void shca_sq_refuse(struct shca_sq *sq) __must_hold(&sq->post_lock);

/* Forget all requests. The transport must not be using any. */
void shca_sq_discard(struct shca_sq *sq) __must_hold(&sq->post_lock);

/* For the transport. */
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

/* Copies the list, and only then looks at it. */
static inline void shca_wqe_set_sge(struct shca_send_wqe *wqe, const void *sge, u32 num_sge)
{
	u64 length;

	/* A program may be rewriting it. */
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
