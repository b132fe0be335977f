// SPDX-License-Identifier: GPL-2.0
/* RC on links that are full, that spoil bursts, or that do anything at random. */
#include <linux/prandom.h>

#include "rig.h"

static void full_link_is_waited_for_and_nothing_is_sent_twice(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	a->room = 2;
	post(a, RDMA_WRITE, 1000);
	rig_deliver(expect_packet(a, OP_WRITE_FIRST, 0, 256));
	rig_deliver(expect_packet(a, OP_WRITE_MIDDLE, 1, 256));
	expect_silence(a);

	rig_open_link(a);
	rig_deliver(expect_packet(a, OP_WRITE_MIDDLE, 2, 256));
	rig_deliver(expect_packet(a, OP_WRITE_LAST, 3, 232));
	rig_run(a);
	expect_send(a, SUCCESS);
	rig_model_copy(b, 0, 0, 1000);
	expect_done(a);
}

static void timeout_does_not_run_before_a_packet_has_left(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	a->room = 0;
	post(a, RDMA_READ, 0);
	rig_wait(a, 100 * NSEC_PER_SEC);
	rig_open_link(a);
	rig_run(a);
	expect_send(a, SUCCESS);
	expect_count(a, ACK_TIMEOUT, 0);
}

static void read_responses_go_on_where_a_full_link_stopped_them(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	b->room = 1;
	post(a, RDMA_READ, 700);
	rig_run(a);
	rig_open_link(b);
	rig_deliver(expect_packet(b, OP_DATA_MIDDLE, 1, 256));
	rig_deliver(expect_packet(b, OP_DATA_LAST, 2, 188));
	expect_send(a, SUCCESS);
	rig_model_copy(a, 0, 0, 700);
	expect_done(a);
}

static void destroyed_qp_no_longer_waits_for_the_link(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	a->room = 0;
	post(a, RDMA_WRITE, 4);
	KUNIT_EXPECT_TRUE(test, wq_has_sleeper(&a->port.writable));
	shca_qp_ops.destroy_qp(&a->ibqp.ibqp, NULL);
	a->qp = NULL;
	KUNIT_EXPECT_FALSE(test, wq_has_sleeper(&a->port.writable));
}

static void refused_burst_is_offered_again_later_and_smaller(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	a->refusal = -ENOBUFS;
	a->room = 0;
	post(a, RDMA_WRITE, 16 * RIG_MTU);
	KUNIT_EXPECT_EQ(test, a->offered, 16);
	rig_tick(a);
	KUNIT_EXPECT_LT(test, a->offered, 16);

	a->room = U32_MAX;
	KUNIT_EXPECT_LT(test, rig_wait_for_packet(a), NSEC_PER_MSEC);
	rig_finish(a);
	expect_send(a, SUCCESS);
	expect_count(a, RETRANSMITTED, 0);
	rig_model_copy(a->peer, 0, 0, 16 * RIG_MTU);
	expect_done(a);
}

static void refused_ack_is_sent_later(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	b->refusal = -ENOBUFS;
	b->room = 0;
	post(a, RDMA_WRITE, 0);
	rig_carry(a);
	b->room = U32_MAX;
	rig_wait_for_packet(b);
	expect_ack(b, 0, 1);
	expect_silence(a);
}

static void link_that_always_refuses_ends_in_an_error(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	a->refusal = -ENOBUFS;
	a->room = 0;
	post(a, RDMA_WRITE, 1000);
	rig_finish(a);
	expect_send(a, RETRY_EXC_ERR);
}

static void qp_that_is_busy_keeps_a_bounded_backlog(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *packet = forge(a, OP_WRITE_ONLY, 0, 4096);
	u32 kept = 0;

	rig_pause(b);
	for (; kept < SZ_16M / 4096 && !rig_count(b, SHCA_DROP_BACKLOG_FULL); kept++)
		rig_deliver(packet);
	KUNIT_EXPECT_GT(test, kept, SZ_1M / 4096);
	expect_count(b, DROP_BACKLOG_FULL, 1);
}

static void transfer_all(struct rig_end *a, enum ib_wr_opcode opcode, int times)
{
	a->rig->join = true;
	while (times--) {
		rig_post(a, &(struct rig_request){ .opcode = opcode, .length = RIG_MEMORY });
		rig_finish(a);
		expect_send(a, SUCCESS);
	}
	rig_model_copy(opcode == IB_WR_RDMA_READ ? a : a->peer, 0, 0, RIG_MEMORY);
	expect_done(a);
}

static enum rig_fate spoil_segments(struct rig *rig, const struct rig_packet *packet)
{
	return packet->segment ? RIG_DROP : RIG_PASS;
}

static void check_fallback(struct kunit *test, enum ib_wr_opcode opcode)
{
	struct rig_end *a = rig_rc(test);
	struct rig_end *sender = opcode == IB_WR_RDMA_READ ? a->peer : a;
	u64 resent;

	a->rig->fate = spoil_segments;
	transfer_all(a, opcode, 7);
	resent = rig_count(sender, SHCA_RETRANSMITTED);
	KUNIT_EXPECT_GT(test, resent, 0);

	/* For longer than any trial. */
	transfer_all(a, opcode, 5);
	expect_count(sender, RETRANSMITTED, resent);
	KUNIT_EXPECT_TRUE(test, sender->lone);
}

static void writes_settle_on_lone_packets_where_bursts_are_spoilt(struct kunit *test)
{
	check_fallback(test, IB_WR_RDMA_WRITE);
}

static void read_responses_settle_on_lone_packets_where_bursts_are_spoilt(struct kunit *test)
{
	check_fallback(test, IB_WR_RDMA_READ);
}

struct weather {
	struct rnd_state random;
	u32 drop, duplicate, delay;	/* in percent */
};

static u32 draw(struct weather *weather, u32 below)
{
	return prandom_u32_state(&weather->random) % below;
}

static enum rig_fate random_fate(struct rig *rig, const struct rig_packet *packet)
{
	struct weather *weather = rig->script;

	if (draw(weather, 100) < weather->drop)
		return RIG_DROP;
	if (draw(weather, 100) < weather->duplicate)
		return RIG_DUPLICATE;
	return draw(weather, 100) < weather->delay ? RIG_DELAY : RIG_PASS;
}

static void set_weather(struct rig *rig, struct weather *weather, u64 seed)
{
	prandom_seed_state(&weather->random, seed);
	rig->fate = random_fate;
	rig->script = weather;
}

static void random_loss_does_not_end_bursts_for_good(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);
	struct weather weather = { .drop = 5 };

	set_weather(a->rig, &weather, 1);
	transfer_all(a, IB_WR_RDMA_WRITE, 6);
	KUNIT_EXPECT_GT(test, rig_count(a, SHCA_RETRANSMITTED), 0);

	weather.drop = 0;
	transfer_all(a, IB_WR_RDMA_WRITE, 2);
	KUNIT_EXPECT_FALSE(test, a->lone);
}

/*
 * Each end's memory has four parts, so that the outcome does not depend on how the
 * two directions interleave. Within a part requests overlap, so their order counts.
 */
#define PART		SZ_8K
#define CONSTANT	0
#define PEER_WRITES	PART
#define OWN_READS	(2 * PART)
#define PEER_ATOMICS	(3 * PART)
#define BATCH		12

struct batch {
	u32 receives;
	u32 lengths[BATCH];
};

/* On few words, so that each result depends on all that went before. */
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

static void post_random(struct rig_end *end, struct weather *weather, struct batch *batch)
{
	static const enum ib_wr_opcode opcodes[] = {
		IB_WR_SEND, IB_WR_SEND_WITH_IMM, IB_WR_RDMA_WRITE, IB_WR_RDMA_WRITE_WITH_IMM,
		IB_WR_RDMA_READ, IB_WR_RDMA_READ,
	};
	struct rig_request request = { .opcode = opcodes[draw(weather, ARRAY_SIZE(opcodes))] };
	u32 from, to;

	if (!draw(weather, 4)) {
		post_random_atomic(end, weather);
		return;
	}

	request.length = draw(weather, draw(weather, 2) ? 300 : 3000);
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
		rig_recv(end->peer, request.remote, request.length);
		batch->lengths[batch->receives++] = request.length;
	}
	rig_post(end, &request);
}

static void check_batch(struct kunit *test, struct rig_end *end, const struct batch *batch)
{
	for (int i = 0; i < BATCH; i++)
		expect_send(end, SUCCESS);
	for (int i = 0; i < batch->receives; i++)
		KUNIT_EXPECT_EQ(test, expect_recv(end->peer, SUCCESS)->byte_len, batch->lengths[i]);
}

static const struct storm {
	const char *name;
	u32 seed, drop, duplicate, delay;
	u8 max_reads;
} storms[] = {
	{ "loss", 1, 5, 0, 0, 16 },
	{ "duplicates", 2, 0, 20, 0, 2 },
	{ "reordering", 3, 0, 0, 20, 4 },
	{ "all", 4, 4, 5, 10, 16 },
	{ "all_with_one_read", 5, 4, 5, 10, 1 },
	{ "all_with_two_reads", 6, 8, 10, 20, 2 },
};

KUNIT_ARRAY_PARAM_DESC(storm, storms, name);

static void weather_storm(struct kunit *test, const struct storm *storm)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;
	struct weather weather = {
		.drop = storm->drop, .duplicate = storm->duplicate, .delay = storm->delay,
	};

	a->attr.sq_psn = 0xffff00;
	a->attr.max_rd_atomic = storm->max_reads;
	b->attr.max_dest_rd_atomic = storm->max_reads;
	set_weather(a->rig, &weather, storm->seed);
	rig_connect(a);

	for (int round = 0; round < 16; round++) {
		struct batch from_a = {}, from_b = {};

		a->rig->join = round & 1;
		for (int i = 0; i < BATCH; i++) {
			post_random(a, &weather, &from_a);
			post_random(b, &weather, &from_b);
			if (!draw(&weather, 3))
				rig_carry(draw(&weather, 2) ? a : b);
		}
		rig_finish(a);
		check_batch(test, a, &from_a);
		check_batch(test, b, &from_b);
		expect_done(a);
	}
	rig_close(a);
}

static void mixed_traffic_both_ways_ends_as_memcpy_would(struct kunit *test)
{
	struct storm storm = *(const struct storm *)test->param_value;

	for (int i = 0; i < 25; i++, storm.seed += 100)
		weather_storm(test, &storm);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(full_link_is_waited_for_and_nothing_is_sent_twice),
	KUNIT_CASE(timeout_does_not_run_before_a_packet_has_left),
	KUNIT_CASE(read_responses_go_on_where_a_full_link_stopped_them),
	KUNIT_CASE(destroyed_qp_no_longer_waits_for_the_link),
	KUNIT_CASE(refused_burst_is_offered_again_later_and_smaller),
	KUNIT_CASE(refused_ack_is_sent_later),
	KUNIT_CASE(link_that_always_refuses_ends_in_an_error),
	KUNIT_CASE(qp_that_is_busy_keeps_a_bounded_backlog),
	KUNIT_CASE_SLOW(writes_settle_on_lone_packets_where_bursts_are_spoilt),
	KUNIT_CASE_SLOW(read_responses_settle_on_lone_packets_where_bursts_are_spoilt),
	KUNIT_CASE_SLOW(random_loss_does_not_end_bursts_for_good),
	KUNIT_CASE_PARAM(mixed_traffic_both_ways_ends_as_memcpy_would, storm_gen_params),
	{}
};

static struct kunit_suite suite = { .name = "shca_rc_path", .test_cases = cases };
kunit_test_suite(suite);
