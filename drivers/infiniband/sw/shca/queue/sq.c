// SPDX-License-Identifier: GPL-2.0
#include "queue/sq.h"

#define RC	SHCA_RELIABLE
#define UC	SHCA_UC
#define UD	SHCA_UD

#define MESSAGE(allowed, op, wc) \
	.services = (allowed), .carries_data = true, .operation = IB_OPCODE_##op, .completion = (wc)
#define REPLIED(op, wc) \
	.services = RC, .replied = true, .operation = IB_OPCODE_##op, .completion = (wc)
#define LOCAL(wc) \
	.services = SHCA_RC | SHCA_XRC | UC, .local = true, .completion = (wc)
#define VERIFY \
	.services = RC, .replied = true, .operation = SHCA_OPCODE_EXTENDED, .user_only = true, \
	.completion = (enum ib_wc_opcode)SHCA_WC_VERIFY

const struct shca_wr_info shca_wr_infos[SHCA_WR_UNKNOWN + 1] = {
	[IB_WR_SEND] = { MESSAGE(RC | UC | UD, SEND_ONLY, IB_WC_SEND), .takes_recv = true },
	[IB_WR_SEND_WITH_IMM] = {
		MESSAGE(RC | UC | UD, SEND_ONLY_WITH_IMMEDIATE, IB_WC_SEND), .takes_recv = true
	},
	[IB_WR_SEND_WITH_INV] = {
		MESSAGE(SHCA_RC | SHCA_XRC, SEND_ONLY_WITH_INVALIDATE, IB_WC_SEND),
		.takes_recv = true
	},
	[IB_WR_RDMA_WRITE] = { MESSAGE(RC | UC, RDMA_WRITE_ONLY, IB_WC_RDMA_WRITE) },
	[IB_WR_RDMA_WRITE_WITH_IMM] = {
		MESSAGE(RC | UC, RDMA_WRITE_ONLY_WITH_IMMEDIATE, IB_WC_RDMA_WRITE),
		.takes_recv = true
	},

	[IB_WR_RDMA_READ] = { REPLIED(RDMA_READ_REQUEST, IB_WC_RDMA_READ) },
	[IB_WR_ATOMIC_CMP_AND_SWP] = { REPLIED(COMPARE_SWAP, IB_WC_COMP_SWAP) },
	[IB_WR_ATOMIC_FETCH_AND_ADD] = { REPLIED(FETCH_ADD, IB_WC_FETCH_ADD) },
	[IB_WR_ATOMIC_WRITE] = { REPLIED(ATOMIC_WRITE, IB_WC_ATOMIC_WRITE), .carries_data = true },
	/* The RDMA core has no struct in which a ULP could give the arguments of a FLUSH. */
	[IB_WR_FLUSH] = { REPLIED(FLUSH, IB_WC_FLUSH), .user_only = true },
	[SHCA_WR_VERIFY_COMPUTE] = { VERIFY },
	[SHCA_WR_VERIFY_CHECK] = { VERIFY, .carries_data = true },

	[IB_WR_LOCAL_INV] = { LOCAL(IB_WC_LOCAL_INV) },
	[IB_WR_BIND_MW] = { LOCAL(IB_WC_BIND_MW), .user_only = true },
	[IB_WR_REG_MR] = { LOCAL(IB_WC_REG_MR), .kernel_only = true },

	/* Only an EE context posts a RESYNC, to itself. */
	[SHCA_WR_RESYNC] = { .operation = SHCA_OPCODE_RESYNC },
};

int shca_sq_init(struct shca_sq *sq, const struct ib_qp_cap *cap, struct ib_ucontext *ucontext)
{
	/* Inline data and the scatter list share one area, which is as large as either needs. */
	u32 room = max_t(u32, max(cap->max_send_sge, 1U) * sizeof(struct ib_sge),
			 ALIGN(cap->max_inline_data, sizeof(struct ib_sge)));
	int err;

	*sq = (struct shca_sq){
		.wqe_size = sizeof(struct shca_send_wqe) + room,
		.mask = roundup_pow_of_two(cap->max_send_wr + 1) - 1,
		.max_sge = max(cap->max_send_sge, 1U),
		.max_inline = room,
	};
	spin_lock_init(&sq->post_lock);

	sq->wqes = kvmalloc_array(sq->mask + 1, sq->wqe_size, SHCA_GFP_LARGE);
	if (!sq->wqes)
		return -ENOMEM;
	if (!ucontext)
		return 0;

	err = shca_ring_init(&sq->ring, sq->mask, sizeof(struct rxe_send_wqe) + room, ucontext);
	if (err)
		kvfree(sq->wqes);
	return err;
}

void shca_sq_destroy(struct shca_sq *sq)
{
	/*
	 * Clear the busy flag, so that the next post makes a system call and learns that the device
	 * is gone.
	 */
	if (sq->busy)
		WRITE_ONCE(SHCA_RING_BUSY(sq->ring.buf), 0);
	shca_ring_destroy(&sq->ring);
	kvfree(sq->wqes);
}

void shca_sq_refuse(struct shca_sq *sq)
{
	shca_sq_set_busy(sq, false);
	sq->imported = shca_ring_producer(&sq->ring);
	sq->ring.index = sq->imported;
	shca_ring_set_consumer(&sq->ring, sq->ring.index);
}

void shca_sq_discard(struct shca_sq *sq)
{
	WRITE_ONCE(sq->tail, sq->head);
	if (sq->ring.buf)
		shca_sq_refuse(sq);
}

void shca_sq_pop(struct shca_sq *sq)
{
	/*
	 * Pairs with shca_sq_reserve(). The tail advances before the user ring's consumer index,
	 * because user space may fill a free slot at once, and that request needs a free WQE.
	 */
	smp_store_release(&sq->tail, sq->tail + 1);
	if (sq->ring.buf)
		shca_ring_set_consumer(&sq->ring, ++sq->ring.index);
}
