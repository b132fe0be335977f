// SPDX-License-Identifier: GPL-2.0
/* Fuzzes a user-space program that writes anything into its rings, with a peer that serves it. */
#include "fuzzer.h"
#include "verbs/verbs.h"

/* The kinds of input record. "The argument" is record->argument. */
enum {
	/* Adds a WQE to the send ring, and rings the doorbell if record->argument is even. */
	SEND_SLOT,
	RECV_SLOT,
	SCRIBBLE,	/* writes anywhere in the ring that the argument picks */
	DOORBELL,
	PEER_SENDS,	/* the argument is the length in bytes */
	CARRY,		/* delivers the packets that are on the link */
	WAIT,
	MODIFY,		/* changes the QP state; argument bit 15 picks the RD QP, not its EEC */
	NUM_KINDS
};

static struct shca_ring *recv_ring(struct rig_end *end)
{
	return end->srq ? &end->shared.rq.ring : &end->worker->qp->rq.ring;
}

static void fill_slot(struct shca_ring *ring, const struct record *record)
{
	u32 index = shca_ring_producer(ring);

	memcpy(shca_ring_slot(ring, index), record->bytes,
	       min_t(u32, record->len, BIT(ring->slot_shift)));
	shca_ring_set_producer(ring, index + 1);
}

static void scribble(struct rig_end *end, const struct record *record)
{
	struct shca_ring *rings[] = {
		&end->worker->qp->sq.ring, recv_ring(end), &end->send.cq.ring, &end->recv.cq.ring,
	};
	struct shca_ring *ring = rings[record->argument % ARRAY_SIZE(rings)];
	u32 size = sizeof(*ring->buf) + ((ring->mask + 1) << ring->slot_shift);
	u32 at = record->argument / ARRAY_SIZE(rings) * sizeof(u32) % size;

	if (ring->buf)
		memcpy((void *)ring->buf + at, record->bytes, min_t(u32, record->len, size - at));
}

static void play(struct rig_end *end, const struct record *record)
{
	struct ib_sge sge = rig_sge(0, SZ_64K, end->peer->key);
	enum ib_qp_state state = record->argument % (IB_QPS_ERR + 1);
	const struct ib_send_wr *bad;

	switch (record->kind % NUM_KINDS) {
	case SEND_SLOT:
		fill_slot(&end->worker->qp->sq.ring, record);
		if (record->argument % 2)
			break;
		fallthrough;
	case DOORBELL:
		shca_post_ops.post_send(&end->worker->ibqp, NULL, &bad);
		break;
	case RECV_SLOT:
		if (recv_ring(end)->buf)
			fill_slot(recv_ring(end), record);
		break;
	case SCRIBBLE:
		scribble(end, record);
		break;
	case PEER_SENDS:
		try_post(end->peer, SEND, record->argument % 4096);
		break;
	case CARRY:
		rig_try_recv(end->peer, &sge, 1);
		rig_carry(end);
		rig_carry(end->peer);
		break;
	case WAIT:
		rig_wait(end, record->argument * NSEC_PER_USEC);
		break;
	case MODIFY:
		if (record->argument & BIT(15))
			rig_modify_other(end, end->worker, state);
		else
			rig_modify(end, state, rig_required(end, state));
		break;
	}
	rig_settle(end->rig);
}

void fuzz(struct kunit *test, u8 setup, struct input *input)
{
	struct victim victim = open_victim(test, setup % POSTING_SETUPS);
	struct rig_end *end = victim.end;
	struct shca_qp *qp = end->worker->qp;
	struct record record;

	/* Turn the kernel QP into a user-space QP. */
	shca_ring_init(&qp->sq.ring, qp->sq.mask, sizeof(struct rxe_send_wqe) + qp->sq.max_inline,
		       NULL);
	qp->access_ctx.kernel = false;
	if (setup / POSTING_SETUPS % 2)
		qp->extensions = RIG_EXTENSIONS;

	while (next_record(input, &record))
		play(end, &record);

	rig_modify_other(end, end->worker, IB_QPS_RESET);
	rig_move(end, IB_QPS_RESET);
	qp->access_ctx.kernel = true;
	rig_raise_to(end, IB_QPS_INIT);
	close_victim(&victim);
}

static void make_seed(u8 setup, enum ib_wr_opcode opcode, u32 length, u32 flags)
{
	struct kunit *test = run_begin();
	struct victim victim = open_victim(test, setup % POSTING_SETUPS);
	const struct rxe_sge sge = { RIG_IOVA + OPEN_AT, length, victim.end->key };
	u8 send_slot[sizeof(struct rxe_send_wqe) + sizeof(sge)] __aligned(8) = {};
	u8 recv_slot[sizeof(struct rxe_recv_wqe) + sizeof(sge)] __aligned(8) = {};
	struct rxe_send_wqe *send = (void *)send_slot;
	struct rxe_recv_wqe *recv = (void *)recv_slot;

	send->wr.opcode = opcode;
	send->wr.send_flags = flags;
	send->wr.ex.invalidate_rkey = victim.window_key;
	if (opcode == IB_WR_BIND_MW) {
		send->wr.wr.mw = (typeof(send->wr.wr.mw)){
			sge.addr, length, sge.lkey, victim.window_key, 7, IB_ACCESS_REMOTE_WRITE
		};
	} else if (opcode == IB_WR_FLUSH) {
		send->wr.wr.flush = (typeof(send->wr.wr.flush)){
			RIG_IOVA, length, victim.end->peer->key, PLACE_GLOBAL
		};
	} else {
		send->wr.wr.atomic.remote_addr = RIG_IOVA;
		send->wr.wr.rdma.rkey = victim.end->peer->key;
		send->wr.wr.atomic.rkey = victim.end->peer->key;
	}
	*(struct shca_wqe_extension *)&send->status = (struct shca_wqe_extension){
		rig_is_rd(victim.end->qp) ? victim.end->qp->entry.id :
					    victim.end->peer->shared.entry.id,
		victim.end->peer->worker->ibqp.qp_num, RIG_QKEY, 100,
	};
	send->dma.length = length;
	send->dma.num_sge = 1;
	send->dma.sge[0] = sge;
	recv->dma.num_sge = 1;
	recv->dma.sge[0] = sge;

	start_seed(setup);
	add_record(RECV_SLOT, 0, recv_slot, sizeof(recv_slot));
	add_record(SEND_SLOT, 0, send_slot, sizeof(send_slot));
	add_record(PEER_SENDS, length, NULL, 0);
	add_record(CARRY, 0, NULL, 0);
	add_record(SCRIBBLE, 0, send_slot, 4);
	add_record(CARRY, 0, NULL, 0);
	close_victim(&victim);
	run_end(test);
}

void make_seeds(void)
{
	for (u8 setup = 0; setup < 2 * POSTING_SETUPS; setup++) {
		for (int opcode = 0; opcode <= SHCA_WR_VERIFY_CHECK; opcode++) {
			if (!shca_wr_info(opcode)->services)
				continue;
			make_seed(setup, opcode, 8, IB_SEND_INLINE);
			make_seed(setup, opcode, 8, IB_SEND_FENCE);
			make_seed(setup, opcode, 700, IB_SEND_SIGNALED);
		}
	}
}
