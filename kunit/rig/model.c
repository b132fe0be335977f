// SPDX-License-Identifier: GPL-2.0
#include "rig/model.h"

static u32 draw(struct weather *weather, u32 below)
{
	return prandom_u32_state(&weather->random) % below;
}

static enum rig_fate random_fate(struct rig *rig, const struct rig_packet *packet)
{
	struct weather *weather = rig->script;

	((struct rig_packet *)packet)->marked = draw(weather, 100) < weather->mark;
	if (draw(weather, 100) < weather->drop)
		return RIG_DROP;
	if (draw(weather, 100) < weather->duplicate)
		return RIG_DUPLICATE;
	return draw(weather, 100) < weather->delay ? RIG_DELAY : RIG_PASS;
}

void set_weather(struct rig *rig, struct weather *weather, u64 seed)
{
	prandom_seed_state(&weather->random, seed);
	rig->fate = random_fate;
	rig->script = weather;
}

/*
 * Each end's memory has four parts, so that the outcome does not depend on how the two directions
 * interleave. Requests overlap within a part, so their order matters.
 */
#define PART		SZ_32K
#define CONSTANT	0
#define PEER_WRITES	PART
#define OWN_READS	(2 * PART)
#define PEER_ATOMICS	(3 * PART)
#define BATCH		12
#define ROUNDS		4

struct batch {
	u32 receives;
	u32 receives_posted;
	u32 offsets[BATCH];
	u32 lengths[BATCH];
	bool alike;			/* most requests repeat the previous one */
	struct rig_request last;
};

static bool sends(const struct rig_end *end)
{
	return end->ibqp.ibqp.qp_type != IB_QPT_XRC_TGT;
}

static void post_receives(struct rig_end *sender, struct batch *batch)
{
	for (u32 *i = &batch->receives_posted; *i < batch->receives; ++*i)
		rig_recv(sender->peer, batch->offsets[*i], batch->lengths[*i]);
}

/* Atomics use only a few words, so that each result depends on all earlier ones. */
static void post_random_atomic(struct rig_end *end, struct weather *weather)
{
	static const enum ib_wr_opcode opcodes[] = {
		IB_WR_ATOMIC_FETCH_AND_ADD, IB_WR_ATOMIC_CMP_AND_SWP, IB_WR_ATOMIC_WRITE,
	};
	struct rig_request request = { .opcode = opcodes[draw(weather, ARRAY_SIZE(opcodes))] };

	request.length = 8;
	request.local = (request.opcode == IB_WR_ATOMIC_WRITE ? CONSTANT : OWN_READS) +
			draw(weather, PART - 8);
	request.remote = PEER_ATOMICS + 8 * draw(weather, 2);
	request.compare_add = *rig_model_word(end->peer, request.remote) + !draw(weather, 4);
	request.swap = draw(weather, U32_MAX);
	rig_model_atomic(end, &request);
	rig_post(end, &request);
}

/* Posts a VERIFY of memory that earlier requests have written. */
static void post_random_verify(struct rig_end *end, struct weather *weather)
{
	struct rig_request request = {};

	request.opcode = draw(weather, 2) ? IB_WR_VERIFY : IB_WR_VERIFY_CHECK;
	request.length = draw(weather, 500);
	request.local = OWN_READS + draw(weather, PART - 8);
	request.remote = PEER_WRITES + draw(weather, PART - request.length);
	request.hash = rig_model_hash(end->peer, request.remote, request.length);
	if (request.opcode == IB_WR_VERIFY)
		memcpy(end->model + request.local, &request.hash, sizeof(request.hash));
	rig_post(end, &request);
}

static void post_random(struct rig_end *end, struct weather *weather, struct batch *batch)
{
	static const enum ib_wr_opcode opcodes[] = {
		IB_WR_SEND, IB_WR_SEND_WITH_IMM, IB_WR_RDMA_WRITE, IB_WR_RDMA_WRITE_WITH_IMM,
		IB_WR_RDMA_READ, IB_WR_RDMA_READ,
	};
	static const u32 longest[] = { 2, 300, 300, 300, 3000, 3000, 3000, PART };
	struct rig_request request = { .opcode = opcodes[draw(weather, ARRAY_SIZE(opcodes))] };
	u32 from, to;

	if (!sends(end))
		return;
	if (!draw(weather, batch->alike ? 16 : 4)) {
		if (draw(weather, 3))
			post_random_atomic(end, weather);
		else
			post_random_verify(end, weather);
		return;
	}

	request.length = draw(weather, longest[draw(weather, ARRAY_SIZE(longest))]);
	if (batch->alike && batch->last.length && draw(weather, 8))
		request = batch->last;
	batch->last = request;
	request.flags = draw(weather, 8) ? 0 : IB_SEND_FENCE;
	from = CONSTANT + draw(weather, PART - request.length);
	to = draw(weather, PART - request.length);

	if (request.opcode == IB_WR_RDMA_READ) {
		request.local = OWN_READS + to;
		request.remote = from;
		rig_model_copy(end, request.local, from, request.length);
	} else {
		request.local = from;
		request.remote = PEER_WRITES + to;
		rig_model_copy(end->peer, request.remote, from, request.length);
	}

	if (request.opcode != IB_WR_RDMA_READ && request.opcode != IB_WR_RDMA_WRITE) {
		batch->offsets[batch->receives] = request.remote;
		batch->lengths[batch->receives++] = request.length;
	}
	if (draw(weather, 8))
		post_receives(end, batch);
	rig_post(end, &request);
}

static void check_batch(struct kunit *test, struct rig_end *end, const struct batch *batch)
{
	for (int i = 0; i < BATCH && sends(end); i++)
		expect_send(end, SUCCESS);
	for (int i = 0; i < batch->receives; i++)
		KUNIT_EXPECT_EQ(test, expect_recv(end->peer, SUCCESS)->byte_len, batch->lengths[i]);
}

/* Returns 0 one time in three, and otherwise a random percentage under @below. */
static u32 draw_percent(struct weather *weather, u32 below)
{
	return draw(weather, 3) ? draw(weather, below) : 0;
}

static void choose_settings(struct rig_end *end, struct weather *weather)
{
	end->attr.sq_psn = 0xffffff - draw(weather, draw(weather, 2) ? 500 : BIT(24));
	end->attr.max_rd_atomic = BIT(draw(weather, 5));
	end->peer->attr.max_dest_rd_atomic = end->attr.max_rd_atomic;

	/*
	 * Mark the pool for out-of-order packets as used up. The end then discards packets after a
	 * gap, as other adapters do.
	 */
	if (!draw(weather, 4))
		atomic_set(&end->dev.transport.ooo_pool, SHCA_OOO_POOL_BYTES);
	if (!draw(weather, 8))
		shca_pacer_restart(end->qp, &(struct shca_rates){ .limit = SZ_1M });
}

/* Does something random to the link or the clock, between two requests. */
static void disturb(struct rig_end *end, struct weather *weather)
{
	static const int refusals[] = { -EAGAIN, -ENOBUFS, -EBUSY };

	switch (draw(weather, 12)) {
	case 0 ... 3:
		rig_carry(end);
		break;
	case 4:
		rig_wait(end, draw(weather, 10 * NSEC_PER_MSEC));
		break;
	case 5:
		rig_open_link(end);
		end->refusal = refusals[draw(weather, ARRAY_SIZE(refusals))];
		end->room = draw(weather, 20);
		break;
	case 6:
		rig_pause(end);
		rig_carry(end->peer);
		rig_resume(end);
		break;
	}
}

static void post_in_turns(struct rig_end *a, struct weather *weather, struct batch *from_a,
			  struct batch *from_b)
{
	for (int i = 0; i < BATCH; i++) {
		post_random(a, weather, from_a);
		post_random(a->peer, weather, from_b);
		disturb(draw(weather, 2) ? a : a->peer, weather);
	}
}

/* Posts similar requests while the QP is paused, so that they can be sent as batches. */
static void post_at_once(struct rig_end *end, struct weather *weather, struct batch *batch)
{
	batch->alike = true;
	rig_pause(end);
	for (int i = 0; i < BATCH; i++)
		post_random(end, weather, batch);
	rig_resume(end);
	disturb(end, weather);
}

void model_run(struct kunit *test, u32 seed)
{
	static const enum ib_qp_type types[] = {
		IB_QPT_RC, IB_QPT_RC, IB_QPT_RC, IB_QPT_XRC_INI, IB_QPT_DRIVER,
	};
	struct rig_end *a = rig_open(test, types[seed % ARRAY_SIZE(types)]), *b = a->peer;
	struct weather weather = {};

	set_weather(a->rig, &weather, seed);
	weather.drop = draw_percent(&weather, 11);
	weather.duplicate = draw_percent(&weather, 21);
	weather.delay = draw_percent(&weather, 21);
	weather.mark = draw(&weather, 4) ? 0 : 5;
	a->rig->takes_batches = draw(&weather, 4);
	a->rig->like_hardware = seed % 3 == 2;
	choose_settings(a, &weather);
	choose_settings(b, &weather);
	rig_connect(a);

	for (int round = 0; round < ROUNDS; round++) {
		struct batch from_a = {}, from_b = {};

		a->rig->join = draw(&weather, 2);
		if (draw(&weather, 3)) {
			post_in_turns(a, &weather, &from_a, &from_b);
		} else {
			post_at_once(a, &weather, &from_a);
			post_at_once(b, &weather, &from_b);
		}

		post_receives(a, &from_a);
		post_receives(b, &from_b);
		rig_open_link(a);
		rig_open_link(b);
		rig_finish(a);
		check_batch(test, a, &from_a);
		check_batch(test, b, &from_b);
		expect_done(a);
	}
	rig_close(a);
}
