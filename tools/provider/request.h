/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Helpers that build send WQEs in the ring, for both ibv_post_send() and the ibv_wr_*() calls. The
 * caller holds the ring's lock. The first error is recorded in sq->error, so callers need not check
 * each step.
 */
#ifndef REQUEST_H
#define REQUEST_H

#include <string.h>

#include "provider.h"

static inline void fail(struct send_queue *sq, int error)
{
	sq->error = sq->error ?: error;
}

static inline struct shca_wqe_extension *extension_of(struct rxe_send_wqe *wqe)
{
	return (void *)wqe + offsetof(struct rxe_send_wqe, status);
}

static inline void start_requests(struct send_queue *sq)
{
	pthread_spin_lock(&sq->ring.lock);
	sq->next = ring_producer(&sq->ring);
	sq->last = ring_slot(&sq->ring, sq->next);
	sq->error = 0;
}

/*
 * Starts a new WQE. If the ring is full, this records ENOMEM and returns the slot that always stays
 * empty, which the caller can safely write to.
 */
static inline struct rxe_send_wr *add_request(struct send_queue *sq, uint32_t opcode, uint64_t id,
					      unsigned int flags)
{
	struct rxe_send_wqe *wqe = ring_slot(&sq->ring, sq->next);

	if (ring_has_room(&sq->ring, sq->next))
		sq->next++;
	else
		fail(sq, ENOMEM);

	sq->last = wqe;
	wqe->wr.wr_id = id;
	wqe->wr.opcode = opcode;
	wqe->wr.send_flags = flags;
	wqe->wr.wr.ud.ah_num = 0;
	wqe->dma.length = 0;
	wqe->dma.num_sge = 0;
	memset(extension_of(wqe), 0, sizeof(struct shca_wqe_extension));
	return &wqe->wr;
}

static inline void set_remote(struct rxe_send_wr *wr, uint32_t rkey, uint64_t address)
{
	wr->wr.rdma.remote_addr = address;
	wr->wr.rdma.rkey = rkey;
}

static inline void set_atomic(struct rxe_send_wr *wr, uint32_t rkey, uint64_t address,
			      uint64_t compare_add, uint64_t swap)
{
	wr->wr.atomic.remote_addr = address;
	wr->wr.atomic.compare_add = compare_add;
	wr->wr.atomic.swap = swap;
	wr->wr.atomic.rkey = rkey;
}

static inline void set_binding(struct rxe_send_wr *wr, const struct ibv_mw *mw, uint32_t rkey,
			       const struct ibv_mw_bind_info *info)
{
	wr->wr.mw.addr = info->addr;
	wr->wr.mw.length = info->length;
	wr->wr.mw.mr_lkey = info->mr ? info->mr->lkey : 0;
	wr->wr.mw.mw_rkey = mw->rkey;
	wr->wr.mw.rkey = rkey;
	wr->wr.mw.access = info->mw_access_flags;
}

static inline void set_datagram(struct send_queue *sq, struct ibv_ah *ah, uint32_t qpn,
				uint32_t qkey)
{
	if (!ah) {
		fail(sq, EINVAL);
		return;
	}
	sq->last->wr.wr.ud.ah_num = container_of(ah, struct ah, ibv)->number;
	sq->last->wr.wr.ud.remote_qpn = qpn;
	sq->last->wr.wr.ud.remote_qkey = qkey;
}

static inline void set_list(struct send_queue *sq, const struct ibv_sge *list, size_t count)
{
	if (count > sq->max_sge) {
		fail(sq, EINVAL);
		return;
	}
	for (size_t i = 0; i < count; i++)
		memcpy(&sq->last->dma.sge[i], &list[i], sizeof(*list));
	sq->last->dma.num_sge = count;
}

static inline void add_inline(struct send_queue *sq, const void *data, size_t length)
{
	struct rxe_dma_info *dma = &sq->last->dma;

	if (length > sq->max_inline - dma->length) {
		fail(sq, EINVAL);
		return;
	}
	if (length)
		memcpy(dma->inline_data + dma->length, data, length);
	dma->length += length;
}

/*
 * Publishes the WQEs before index @end, unlocks the ring, and rings the doorbell if needed. Returns
 * 0 or an errno.
 */
int finish_requests(struct qp *qp, uint32_t end);

#endif
