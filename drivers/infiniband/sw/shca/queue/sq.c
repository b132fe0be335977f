// SPDX-License-Identifier: GPL-2.0
#include <linux/nospec.h>

#include "queue/sq.h"

#define RC	BIT(IB_QPT_RC)
#define UD	(BIT(IB_QPT_UD) | BIT(IB_QPT_GSI))

#define WITH_DATA(types, op, wc) \
	{ .qp_types = (types), .carries_data = true, .operation = (op), .completion = (wc) }

static const struct shca_wr_info wr_infos[] = {
	[IB_WR_SEND] = WITH_DATA(RC | UD, IB_OPCODE_SEND_ONLY, IB_WC_SEND),
	[IB_WR_SEND_WITH_IMM] = WITH_DATA(RC | UD, IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE, IB_WC_SEND),
	[IB_WR_SEND_WITH_INV] = WITH_DATA(RC, IB_OPCODE_SEND_ONLY_WITH_INVALIDATE, IB_WC_SEND),
	[IB_WR_RDMA_WRITE] = WITH_DATA(RC, IB_OPCODE_RDMA_WRITE_ONLY, IB_WC_RDMA_WRITE),
	[IB_WR_RDMA_WRITE_WITH_IMM] =
		WITH_DATA(RC, IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE, IB_WC_RDMA_WRITE),
	[IB_WR_RDMA_READ] = {
		.qp_types = RC,
		.operation = IB_OPCODE_RDMA_READ_REQUEST,
		.completion = IB_WC_RDMA_READ,
	},
	[IB_WR_LOCAL_INV] = { .qp_types = RC, .local = true, .completion = IB_WC_LOCAL_INV },
	[IB_WR_REG_MR] = {
		.qp_types = RC,
		.kernel_only = true,
		.local = true,
		.completion = IB_WC_REG_MR,
	},
};

const struct shca_wr_info *shca_wr_info(u32 opcode)
{
	static const struct shca_wr_info unknown;

	if (opcode >= ARRAY_SIZE(wr_infos))
		return &unknown;
	return &wr_infos[array_index_nospec(opcode, ARRAY_SIZE(wr_infos))];
}

int shca_sq_init(struct shca_sq *sq, const struct ib_qp_cap *cap, struct ib_ucontext *context)
{
	/* Inline data and the scatter list share their room, so each gets all of it. */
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

	sq->wqes = kvmalloc_array(sq->mask + 1, sq->wqe_size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!sq->wqes)
		return -ENOMEM;
	if (!context)
		return 0;

	err = shca_ring_init(&sq->ring, sq->mask, sizeof(struct rxe_send_wqe) + room, context);
	if (err)
		kvfree(sq->wqes);
	return err;
}

void shca_sq_destroy(struct shca_sq *sq)
{
	shca_ring_destroy(&sq->ring);
	kvfree(sq->wqes);
}

void shca_sq_refuse(struct shca_sq *sq)
{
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
	/* Pairs with shca_sq_reserve(). Before the ring, whose free slots promise room here. */
	smp_store_release(&sq->tail, sq->tail + 1);
	if (sq->ring.buf)
		shca_ring_set_consumer(&sq->ring, ++sq->ring.index);
}
