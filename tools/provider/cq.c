// SPDX-License-Identifier: GPL-2.0
/* Completion queues. */
#include <string.h>

#include "provider.h"

#define FIELDS	(IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | \
		 IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

static_assert(offsetof(struct ibv_wc, dlid_path_bits) ==
	      offsetof(struct ib_uverbs_wc, dlid_path_bits), "the kernel writes an ibv_wc");
static_assert((int)SHCADV_WC_VERIFY == SHCA_WC_VERIFY, "one opcode for both");

struct completion {
	struct ibv_wc wc;
	struct shca_wc_times times;
};

struct cq {
	struct verbs_cq verbs;
	struct ring ring;

	/* Polling state, valid between ibv_start_poll() and ibv_end_poll(). */
	uint32_t next;
	const struct completion *current;
};

static struct cq *to_cq(struct ibv_cq *ibv)
{
	return container_of(ibv, struct cq, verbs.cq);
}

static struct cq *from_extended(struct ibv_cq_ex *ibv)
{
	return container_of(ibv, struct cq, verbs.cq_ex);
}

static int poll_cq(struct ibv_cq *ibv, int room, struct ibv_wc *wc)
{
	struct ring *ring = &to_cq(ibv)->ring;
	uint32_t first;
	int count = 0;

	pthread_spin_lock(&ring->lock);
	first = ring_consumer(ring);
	for (; count < room && ring_has_entry(ring, first + count); count++)
		memcpy(&wc[count], ring_slot(ring, first + count), sizeof(*wc));
	if (count)
		ring_set_consumer(ring, first + count);
	pthread_spin_unlock(&ring->lock);
	return count;
}

/*
 * Removes the CQEs of @qp_num. The remaining CQEs are moved towards the producer end of the ring,
 * because only the kernel may change the producer index.
 */
void forget_completions(struct ibv_cq *ibv, uint32_t qp_num)
{
	struct ring *ring = &to_cq(ibv)->ring;
	uint32_t first, from, to;

	pthread_spin_lock(&ring->lock);
	first = ring_consumer(ring);
	to = ring_producer(ring);
	for (from = to; (from & ring->mask) != first;) {
		const struct completion *each = ring_slot(ring, --from);

		if (each->wc.qp_num != qp_num)
			memmove(ring_slot(ring, --to), each, sizeof(*each));
	}
	ring_set_consumer(ring, to);
	pthread_spin_unlock(&ring->lock);
}

static int next_poll(struct ibv_cq_ex *ibv)
{
	struct cq *cq = from_extended(ibv);

	/* Release the previous CQE now, so that a long polling batch does not fill the CQ. */
	if (cq->current)
		ring_set_consumer(&cq->ring, cq->next);
	if (!ring_has_entry(&cq->ring, cq->next))
		return ENOENT;

	cq->current = ring_slot(&cq->ring, cq->next++);
	ibv->wr_id = cq->current->wc.wr_id;
	ibv->status = cq->current->wc.status;
	return 0;
}

static int start_poll(struct ibv_cq_ex *ibv, struct ibv_poll_cq_attr *attr)
{
	struct cq *cq = from_extended(ibv);
	int error;

	if (attr && attr->comp_mask)
		return EINVAL;

	pthread_spin_lock(&cq->ring.lock);
	cq->next = ring_consumer(&cq->ring);
	cq->current = NULL;
	error = next_poll(ibv);
	if (error)
		pthread_spin_unlock(&cq->ring.lock);
	return error;
}

static void end_poll(struct ibv_cq_ex *ibv)
{
	struct cq *cq = from_extended(ibv);

	ring_set_consumer(&cq->ring, cq->next);
	pthread_spin_unlock(&cq->ring.lock);
}

static const struct completion *current(struct ibv_cq_ex *ibv)
{
	return from_extended(ibv)->current;
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *ibv)
{
	return current(ibv)->wc.opcode;
}

static uint32_t read_vendor_err(struct ibv_cq_ex *ibv)
{
	return current(ibv)->wc.vendor_err;
}

static uint32_t read_byte_len(struct ibv_cq_ex *ibv)
{
	return current(ibv)->wc.byte_len;
}

static __be32 read_imm_data(struct ibv_cq_ex *ibv)
{
	return current(ibv)->wc.imm_data;
}

static uint32_t read_qp_num(struct ibv_cq_ex *ibv)
{
	return current(ibv)->wc.qp_num;
}

static uint32_t read_src_qp(struct ibv_cq_ex *ibv)
{
	return current(ibv)->wc.src_qp;
}

static unsigned int read_wc_flags(struct ibv_cq_ex *ibv)
{
	return current(ibv)->wc.wc_flags;
}

static uint32_t read_slid(struct ibv_cq_ex *ibv)
{
	return current(ibv)->wc.slid;
}

static uint8_t read_sl(struct ibv_cq_ex *ibv)
{
	return current(ibv)->wc.sl;
}

static uint8_t read_dlid_path_bits(struct ibv_cq_ex *ibv)
{
	return current(ibv)->wc.dlid_path_bits;
}

static uint64_t read_time(struct ibv_cq_ex *ibv)
{
	return current(ibv)->times.monotonic;
}

static uint64_t read_real_time(struct ibv_cq_ex *ibv)
{
	return current(ibv)->times.real;
}

static void offer_readers(struct ibv_cq_ex *ibv)
{
	ibv->start_poll = start_poll;
	ibv->next_poll = next_poll;
	ibv->end_poll = end_poll;
	ibv->read_opcode = read_opcode;
	ibv->read_vendor_err = read_vendor_err;
	ibv->read_byte_len = read_byte_len;
	ibv->read_imm_data = read_imm_data;
	ibv->read_qp_num = read_qp_num;
	ibv->read_src_qp = read_src_qp;
	ibv->read_wc_flags = read_wc_flags;
	ibv->read_slid = read_slid;
	ibv->read_sl = read_sl;
	ibv->read_dlid_path_bits = read_dlid_path_bits;
	ibv->read_completion_ts = read_time;
	ibv->read_completion_wallclock_ns = read_real_time;
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_create_cq_ex cmd = {};
	struct {
		struct ib_uverbs_ex_create_cq_resp core;
		struct rxe_create_cq_resp own;
	} response = {};
	struct cq *cq;
	int error;

	if ((attr->wc_flags & ~FIELDS) || (attr->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS))
		return refuse(EOPNOTSUPP, NULL);

	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return NULL;

	error = ibv_cmd_create_cq_ex(context, attr, &cq->verbs, &cmd, sizeof(cmd), &response.core,
				     sizeof(response), 0);
	if (error)
		return refuse(error, cq);

	error = ring_init(&cq->ring, context, &response.own.mi);
	if (error)
		ibv_cmd_destroy_cq(&cq->verbs.cq);
	offer_readers(&cq->verbs.cq_ex);
	return unless_failed(error, cq);
}

static struct ibv_cq *create_cq(struct ibv_context *context, int entries,
				struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = entries, .channel = channel, .comp_vector = vector,
	};

	return ibv_cq_ex_to_cq(create_cq_ex(context, &attr));
}

static int resize_cq(struct ibv_cq *ibv, int entries)
{
	struct ring *ring = &to_cq(ibv)->ring;
	struct {
		struct ib_uverbs_resize_cq_resp core;
		struct rxe_resize_cq_resp own;
	} response = {};
	struct ibv_resize_cq cmd;
	int error;

	pthread_spin_lock(&ring->lock);
	error = ibv_cmd_resize_cq(ibv, entries, &cmd, sizeof(cmd), &response.core,
				  sizeof(response)) ?:
		ring_replace(ring, ibv->context, &response.own.mi);
	pthread_spin_unlock(&ring->lock);
	return error;
}

static int modify_cq(struct ibv_cq *ibv, struct ibv_modify_cq_attr *attr)
{
	struct ibv_modify_cq cmd = {};

	return ibv_cmd_modify_cq(ibv, attr, &cmd, sizeof(cmd));
}

static int destroy_cq(struct ibv_cq *ibv)
{
	int error = ibv_cmd_destroy_cq(ibv);

	if (!error)
		ring_destroy(&to_cq(ibv)->ring);
	return free_unless_failed(error, to_cq(ibv));
}

const struct verbs_context_ops cq_ops = {
	.create_cq = create_cq,
	.create_cq_ex = create_cq_ex,
	.destroy_cq = destroy_cq,
	.modify_cq = modify_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = ibv_cmd_req_notify_cq,
	.resize_cq = resize_cq,
};
