// SPDX-License-Identifier: GPL-2.0
/* What a loss costs: how many packets are sent again, and how long that takes. */
#include "rig/rig.h"

#define MS		((u64)NSEC_PER_MSEC)
#define PACKETS		40
#define LENGTH		(PACKETS * RIG_MTU)

/* The packets to drop. Each is dropped only on its first transmission. */
struct losses {
	u64 data;		/* a bit for each packet of the message */
	u32 acks;		/* number of ACKs and NAKs still to drop */
	u32 reads;		/* number of READ requests still to drop */
	u32 first_psn;
};

static enum rig_fate lose_some(struct rig *rig, const struct rig_packet *packet)
{
	struct losses *losses = rig->script;
	u32 *left = packet->hdr.opcode == OP_ACK ? &losses->acks :
		    packet->hdr.opcode == OP_READ ? &losses->reads : NULL;
	u64 bit = BIT_ULL((rig_psn(packet) - losses->first_psn) % 64);

	if (left ? !*left : !(losses->data & bit))
		return RIG_PASS;

	if (left)
		--*left;
	else
		losses->data &= ~bit;
	return RIG_DROP;
}

struct cost {
	u32 resent;
	u64 ns;
};

static struct cost transfer(struct rig_end *a, enum ib_wr_opcode opcode, struct losses losses)
{
	struct rig_end *from = opcode == IB_WR_RDMA_READ ? a->peer : a;
	u64 start = a->rig->now, resent = rig_count(from, SHCA_RETRANSMITTED);
	u32 source = a->send.posted * 8;

	losses.first_psn = a->qp->req.next_psn - a->attr.sq_psn;
	a->rig->fate = lose_some;
	a->rig->script = &losses;
	rig_post(a, &(struct rig_request){
		.opcode = opcode, .length = LENGTH,
		.local = from == a ? source : 0, .remote = from == a ? 0 : source,
	});
	for (rig_run(a); a->qp->sq.tail != a->qp->sq.head; rig_run(a))
		KUNIT_ASSERT_TRUE(a->rig->test, rig_tick(a));
	a->rig->fate = NULL;

	expect_send(a, SUCCESS);
	rig_model_copy(from->peer, 0, source, LENGTH);
	expect_done(a);
	expect_count(a, ACK_TIMEOUT, 0);
	KUNIT_EXPECT_EQ(a->rig->test, losses.data | losses.acks | losses.reads, 0);
	KUNIT_EXPECT_EQ(a->rig->test, atomic_read(&from->peer->dev.transport.ooo_pool), 0);
	return (struct cost){ rig_count(from, SHCA_RETRANSMITTED) - resent, a->rig->now - start };
}

#define write(a, ...)	transfer(a, IB_WR_RDMA_WRITE, (struct losses){ __VA_ARGS__ })
#define read(a, ...)	transfer(a, IB_WR_RDMA_READ, (struct losses){ __VA_ARGS__ })

static void each_loss_costs_one_packet(struct kunit *test)
{
	for (int join = 0; join < 2; join++) {
		struct rig_end *a = rig_rc(test);

		a->rig->join = join;
		KUNIT_EXPECT_EQ(test, write(a, BIT(0)).resent, 1);
		KUNIT_EXPECT_EQ(test, read(a, BIT(0)).resent, 1);
		KUNIT_EXPECT_EQ(test, write(a, BIT(3) | BIT(5) | BIT(30)).resent, 3);
		KUNIT_EXPECT_EQ(test, read(a, BIT(3) | BIT(5) | BIT(30)).resent, 3);
		rig_close(a);
	}
}

static void after_one_loss_the_next_costs_no_time(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	KUNIT_EXPECT_EQ(test, write(a, BIT(9)).ns, 4 * MS);
	KUNIT_EXPECT_EQ(test, write(a, BIT(9) | BIT(20)).ns, 0);
	KUNIT_EXPECT_EQ(test, read(a, BIT(9)).ns, MS / 4);
	KUNIT_EXPECT_EQ(test, read(a, BIT(9) | BIT(20)).ns, 0);

	rig_wait(a, NSEC_PER_SEC);
	KUNIT_EXPECT_EQ(test, write(a, BIT(9)).ns, 4 * MS);
}

static void long_gap_is_filled_in_doubling_steps(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	KUNIT_EXPECT_EQ(test, write(a, GENMASK(14, 5)).resent, 1 + 2 + 4 + 8);
	KUNIT_EXPECT_EQ(test, a->qp->req.cwnd.size, (128 + 5) * 7 / 10);
	expect_count(a->peer, SEQ_NAK_SENT, 1);
	KUNIT_EXPECT_EQ(test, read(rig_rc(test), GENMASK(14, 5)).resent, 10);
}

/* Delivers a WRITE's first packet after @places later ones. Returns true if that causes a NAK. */
static bool late_by(struct rig_end *a, int places)
{
	u64 naks = rig_count(a->peer, SHCA_SEQ_NAK_SENT);
	struct rig_packet *late;

	post(a, RDMA_WRITE, 10 * RIG_MTU);
	late = take(a);
	while (places--)
		rig_deliver(take(a));
	rig_deliver(late);
	rig_run(a);
	expect_send(a, SUCCESS);
	return rig_count(a->peer, SHCA_SEQ_NAK_SENT) != naks;
}

static void lossy_path_may_reorder_by_three_and_then_by_what_it_has_shown(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	write(a, BIT(9));
	KUNIT_EXPECT_FALSE(test, late_by(a, 3));
	KUNIT_EXPECT_TRUE(test, late_by(a, 4));
	KUNIT_EXPECT_FALSE(test, late_by(a, 6));
}

/* Loses the first of two WRITEs. Returns whether both are sent again at once. */
static bool goes_back_n(struct rig_end *a)
{
	bool both;

	write(a);
	post(a, RDMA_WRITE, 0);
	post(a, RDMA_WRITE, 0);
	take(a);
	rig_carry(a);
	rig_wait_for_packet(a->peer);
	rig_deliver(take(a->peer));
	both = list_count_nodes(&a->wire) == 2;
	rig_run(a);
	expect_send(a, SUCCESS);
	expect_send(a, SUCCESS);
	return both;
}

/* Returns how many losses get go-back-N before the next repair. */
static int losses_until_repair(struct rig_end *a)
{
	int losses = 0;

	while (losses < 100 && goes_back_n(a))
		losses++;
	return losses;
}

static void peer_that_discards_is_noticed_and_tried_again(struct kunit *test)
{
	static const int pauses[] = { 4, 8, 16, 32, 32 };
	struct rig_end *a = rig_rc(test), *b = a->peer;
	atomic_t full = ATOMIC_INIT(SHCA_OOO_POOL_BYTES);
	u64 acks;

	b->qp->resp.ooo.pool = &full;
	KUNIT_EXPECT_EQ(test, write(a, BIT(9)).resent, PACKETS - 9);
	KUNIT_EXPECT_EQ(test, losses_until_repair(a), 0);

	/* Go-back-N costs the responder one NAK, and one ACK for each chunk. */
	acks = b->qp->stats.tx_packets;
	KUNIT_EXPECT_EQ(test, write(a, BIT(9)).ns, 0);
	KUNIT_EXPECT_LE(test, b->qp->stats.tx_packets - acks, 3);
	KUNIT_EXPECT_EQ(test, losses_until_repair(a), 1);
	for (int i = 0; i < ARRAY_SIZE(pauses); i++)
		KUNIT_EXPECT_EQ(test, losses_until_repair(a), pauses[i]);

	b->qp->resp.ooo.pool = &b->dev.transport.ooo_pool;
	KUNIT_EXPECT_EQ(test, losses_until_repair(a), 32);
	KUNIT_EXPECT_EQ(test, write(a, BIT(0)).resent, 1);
}

static void very_late_packets_do_not_lead_to_go_back_n(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);
	struct rig_packet *late[9];

	/* The repair resends all ten packets, so nothing shows that the peer kept the last. */
	post(a, RDMA_WRITE, 10 * RIG_MTU);
	for (int i = 0; i < ARRAY_SIZE(late); i++)
		late[i] = take(a);
	rig_finish(a);
	expect_send(a, SUCCESS);
	expect_count(a, RETRANSMITTED, 10);
	for (int i = 0; i < ARRAY_SIZE(late); i++)
		rig_deliver(late[i]);
	rig_run(a);

	KUNIT_EXPECT_EQ(test, write(a, BIT(9)).resent, 1);
}

/* Posts a request of @opcode during a repair. Returns whether it leaves before the repair ends. */
static bool overtakes_repair(struct rig_end *a, enum ib_wr_opcode opcode)
{
	const struct rig_request request = { .opcode = opcode, .length = 8 * RIG_MTU };
	bool read = opcode == IB_WR_RDMA_READ;
	struct rig_packet *repair;
	bool left;

	rig_post(a, &request);
	if (read)
		rig_carry(a);
	take(read ? a->peer : a);
	rig_carry(read ? a->peer : a);
	if (!read) {
		rig_wait_for_packet(a->peer);
		rig_carry(a->peer);
	}
	rig_wait_for_packet(a);
	repair = take(a);

	rig_post(a, &request);
	left = !list_empty(&a->wire);

	/* The answer to the repair comes first, and must not pass for news of another gap. */
	rig_deliver(repair);
	rig_carry(a->peer);
	rig_run(a);
	expect_send(a, SUCCESS);
	expect_send(a, SUCCESS);
	return left;
}

static void new_packets_follow_a_repair_once_the_peer_has_kept_some(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	KUNIT_EXPECT_FALSE(test, overtakes_repair(a, IB_WR_RDMA_WRITE));
	KUNIT_EXPECT_TRUE(test, overtakes_repair(a, IB_WR_RDMA_WRITE));
	expect_count(a, RETRANSMITTED, 2);

	a = rig_rc(test);
	KUNIT_EXPECT_FALSE(test, overtakes_repair(a, IB_WR_RDMA_READ));
	KUNIT_EXPECT_TRUE(test, overtakes_repair(a, IB_WR_RDMA_READ));
	expect_count(a->peer, RETRANSMITTED, 2);
}

/* Returns a connected RC end with an ACK timeout of 67 ms and a retry count of 0. */
static struct rig_end *rig_without_retries(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	a->attr.retry_cnt = 0;
	return rig_connect(a);
}

static void lost_last_packet_ack_or_request_takes_one_probe_and_no_retry(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, write(rig_without_retries(test), BIT_ULL(PACKETS - 1)).ns, 6 * MS);
	KUNIT_EXPECT_EQ(test, write(rig_without_retries(test), .acks = 1).ns, 6 * MS);
	KUNIT_EXPECT_EQ(test, read(rig_without_retries(test), BIT_ULL(PACKETS - 1)).ns, 6 * MS);
	KUNIT_EXPECT_EQ(test, read(rig_without_retries(test), .reads = 1).ns, 6 * MS);
	KUNIT_EXPECT_EQ(test, read(rig_without_retries(test), GENMASK_ULL(39, 20)).ns, 6 * MS);
}

static void lost_nak_or_tail_takes_one_probe(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, write(rig_rc(test), BIT(0), .acks = 1).ns, 6 * MS);
	KUNIT_EXPECT_LE(test, write(rig_rc(test), BIT(9), .acks = 1).ns, 12 * MS);
	KUNIT_EXPECT_EQ(test, write(rig_rc(test), GENMASK_ULL(39, 20)).ns, 10 * MS);
}

static void probes_go_on_while_the_rest_of_a_read_waits(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	post(a, RDMA_READ, LENGTH);
	rig_carry(a);
	rig_wait_for_packet(a);
	expect_packet(a, OP_READ, 0, 0);
	for (int i = 0; i < 8; i++)
		take(b);
	rig_carry(b);

	/*
	 * The requester asks again only for the one packet that the tail-loss probe asked for. The
	 * test drops this request too.
	 */
	rig_wait_for_packet(a);
	KUNIT_EXPECT_EQ(test, expect_packet(a, OP_READ, 0, 0)->hdr.dma_len, RIG_MTU);
	expect_silence(a);

	/* Act as if the tail-loss probe timer had fired between two runs of the QP's task. */
	rig_pause(a);
	shca_timer_stop(&a->qp->timers, SHCA_TIMER_TLP);
	shca_qp_kick(a->qp);
	rig_resume(a);
	rig_finish(a);

	expect_send(a, SUCCESS);
	expect_count(a, ACK_TIMEOUT, 0);
	rig_model_copy(a, 0, 0, LENGTH);
	expect_done(a);
}

static void needless_probe_costs_two_packets_and_no_window(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	for (int i = 0; i < 10; i++)
		post(a, RDMA_WRITE, 0);
	post(a, RDMA_WRITE, LENGTH);
	rig_wait(a, 6 * MS);
	rig_run(a);
	expect_count(a, RETRANSMITTED, 2);
	expect_count(a, LOSS_PROBES, 2);
	KUNIT_EXPECT_FALSE(test, a->qp->req.cwnd.lossy);

	a = rig_rc(test);
	post(a, RDMA_READ, LENGTH);
	rig_carry(a);
	rig_wait(a, 6 * MS);
	rig_run(a);
	expect_count(a->peer, RETRANSMITTED, 1);
	KUNIT_EXPECT_FALSE(test, a->qp->req.cwnd.lossy);
}

static void probe_does_not_fail_a_request_whose_memory_has_gone(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);
	u32 key = rig_register(a, &a->pd, 0, 8, RIG_RIGHTS);

	post(a, RDMA_WRITE, 8, .lkey = key);
	rig_carry(a);
	rig_revoke(a, key);
	rig_wait(a, 30 * MS);
	rig_run(a);
	expect_send(a, SUCCESS);
}

static void timeouts_on_a_slow_path_count_but_only_probe(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	for (int i = 0; i < 3; i++) {
		post(a, RDMA_WRITE, LENGTH);
		rig_wait(a, 150 * MS);
		rig_finish(a);
		expect_send(a, SUCCESS);
	}
	expect_count(a, ACK_TIMEOUT, 6);
	KUNIT_EXPECT_GE(test, a->qp->req.cwnd.size, PACKETS);
}

static void repair_goes_ahead_of_queued_replies_and_cancels_none(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	b->room = 3;
	post(a, RDMA_READ, 4 * RIG_MTU);
	post(a, RDMA_READ, 8);
	rig_carry(a);
	take(b);
	rig_run(a);
	rig_wait(a, 4 * MS);
	rig_carry(a);

	rig_open_link(b);
	rig_deliver(expect_packet(b, OP_DATA_ONLY, 0, RIG_MTU));
	rig_deliver(expect_packet(b, OP_DATA_LAST, 3, RIG_MTU));
	rig_deliver(expect_packet(b, OP_DATA_ONLY, 4, 8));
	expect_send(a, SUCCESS);
	expect_send(a, SUCCESS);
}

static void probe_for_a_queued_reply_cancels_none(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	b->room = 1;
	post(a, RDMA_READ, RIG_MTU + 9);
	post(a, RDMA_READ, 8, .local = 1000);
	rig_run(a);
	rig_wait(a, 6 * MS);
	rig_deliver(expect_packet(a, OP_READ, 1, 0));

	rig_open_link(b);
	rig_deliver(expect_packet(b, OP_DATA_ONLY, 1, 9));
	rig_deliver(expect_packet(b, OP_DATA_ONLY, 2, 8));
	expect_send(a, SUCCESS);
	expect_send(a, SUCCESS);
	rig_model_copy(a, 0, 0, RIG_MTU + 9);
	rig_model_copy(a, 1000, 0, 8);
	expect_done(a);
}

/* Drops READ response 0 and those from 5 on. Returns how many packets the next request asks for. */
static u32 lose_first_and_tail(struct rig_end *a)
{
	struct rig_packet *request;

	post(a, RDMA_READ, 10 * RIG_MTU);
	rig_carry(a);
	take(a->peer);
	for (int i = 1; i < 5; i++)
		rig_deliver(take(a->peer));
	rig_lose_all(a->peer);

	rig_wait_for_packet(a);
	request = take(a);
	rig_deliver(request);
	rig_finish(a);
	expect_send(a, SUCCESS);
	expect_count(a, ACK_TIMEOUT, 0);
	return request->hdr.dma_len / RIG_MTU;
}

static void responder_that_drops_its_queue_is_noticed(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	KUNIT_EXPECT_EQ(test, lose_first_and_tail(a), 1);
	KUNIT_EXPECT_EQ(test, lose_first_and_tail(a), 1);
	KUNIT_EXPECT_EQ(test, lose_first_and_tail(a), 10);

	a = rig_open(test, IB_QPT_RC);
	a->attr.timeout = 0;
	KUNIT_EXPECT_EQ(test, lose_first_and_tail(rig_connect(a)), 10);
}

static void nak_for_what_is_next_after_going_back_does_not_stall(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	post(a, RDMA_WRITE, 10 * RIG_MTU);
	while (!rig_count(a, SHCA_ACK_TIMEOUT)) {
		rig_lose_all(a);
		rig_wait_for_packet(a);
	}
	rig_carry(a);
	rig_lose_all(a->peer);
	rig_deliver(forge(a->peer, OP_ACK, 2, 0, .syndrome = NAK_SEQUENCE));
	rig_finish(a);
	expect_send(a, SUCCESS);
}

static void probes_use_no_rnr_retry(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;

	a->attr.rnr_retry = 1;
	post(rig_connect(a), SEND, 0);
	rig_wait(a, 20 * MS);
	rig_carry(a);
	for (int i = 0; i < 3; i++) {
		rig_deliver(expect_nak(b, NAK_RNR | 12, 0, 0));
		rig_wait(a, MS);
	}
	expect_no_wc(a);

	rig_wait_for_packet(a);
	rig_deliver(take(a));
	rig_deliver(take(b));
	expect_send(a, RNR_RETRY_EXC_ERR);
}

static void lost_probes_add_no_rnr_retry(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;

	a->attr.rnr_retry = 1;
	a->attr.timeout = 20;
	post(rig_connect(a), SEND, 0);
	rig_wait(a, NSEC_PER_SEC);
	KUNIT_EXPECT_GT(test, rig_lose_all(a), 3);

	rig_finish(a);
	expect_send(a, RNR_RETRY_EXC_ERR);
	expect_count(b, OUT_OF_BUFFER, 2);
}

static void kept_packets_are_placed_a_turn_at_a_time(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;
	const u32 packets = SZ_2M / 4096;

	b->attr.path_mtu = IB_MTU_4096;
	rig_connect(a);
	for (int psn = 1; psn <= packets; psn++)
		rig_deliver(forge(a, OP_WRITE_ONLY, psn % packets, 4096, .dma_len = 4096));
	KUNIT_EXPECT_LE(test, b->expected_at_once, 1 + SZ_512K / 4096);
	KUNIT_EXPECT_EQ(test, b->qp->resp.msn, packets);
}

static void kept_reads_past_the_limit_are_dropped_not_refused(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;

	b->attr.max_dest_rd_atomic = 2;
	rig_connect(a);
	for (int psn = 2; psn >= 0; psn--)
		rig_deliver(forge(a, OP_READ, psn, 0));
	expect_packet(b, OP_DATA_ONLY, 0, 0);
	expect_packet(b, OP_DATA_ONLY, 1, 0);
	expect_done(a);
}

static void early_packets_are_bounded_in_reach_memory_and_time(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *packet = forge(a, OP_WRITE_ONLY, 0, 4096);
	atomic_t *pool = &b->dev.transport.ooo_pool;

	rig_deliver(forge(a, OP_WRITE_ONLY, 4096, 0));
	expect_nak(b, NAK_SEQUENCE, 0, 0);
	expect_count(b, RX_EARLY, 0);

	for (int i = 0; i < 4095; i++) {
		packet->hdr.psn++;
		rig_deliver(packet);
	}
	KUNIT_EXPECT_GT(test, rig_count(b, SHCA_RX_EARLY), 1024);
	KUNIT_EXPECT_LT(test, atomic_read(pool), SZ_16M + SZ_128K);

	rig_wait(a, NSEC_PER_SEC);
	KUNIT_EXPECT_EQ(test, atomic_read(pool), 0);
	expect_done(a);

	rig_deliver(packet);
	rig_deliver(packet);
	KUNIT_EXPECT_EQ(test, b->qp->resp.ooo.packets, 1);
	rig_move(b, IB_QPS_ERR);
	KUNIT_EXPECT_EQ(test, atomic_read(pool), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(each_loss_costs_one_packet),
	KUNIT_CASE(after_one_loss_the_next_costs_no_time),
	KUNIT_CASE(long_gap_is_filled_in_doubling_steps),
	KUNIT_CASE(lossy_path_may_reorder_by_three_and_then_by_what_it_has_shown),
	KUNIT_CASE(peer_that_discards_is_noticed_and_tried_again),
	KUNIT_CASE(very_late_packets_do_not_lead_to_go_back_n),
	KUNIT_CASE(new_packets_follow_a_repair_once_the_peer_has_kept_some),
	KUNIT_CASE(lost_last_packet_ack_or_request_takes_one_probe_and_no_retry),
	KUNIT_CASE(lost_nak_or_tail_takes_one_probe),
	KUNIT_CASE(probes_go_on_while_the_rest_of_a_read_waits),
	KUNIT_CASE(needless_probe_costs_two_packets_and_no_window),
	KUNIT_CASE(probe_does_not_fail_a_request_whose_memory_has_gone),
	KUNIT_CASE(timeouts_on_a_slow_path_count_but_only_probe),
	KUNIT_CASE(repair_goes_ahead_of_queued_replies_and_cancels_none),
	KUNIT_CASE(probe_for_a_queued_reply_cancels_none),
	KUNIT_CASE(responder_that_drops_its_queue_is_noticed),
	KUNIT_CASE(nak_for_what_is_next_after_going_back_does_not_stall),
	KUNIT_CASE(probes_use_no_rnr_retry),
	KUNIT_CASE(lost_probes_add_no_rnr_retry),
	KUNIT_CASE(kept_packets_are_placed_a_turn_at_a_time),
	KUNIT_CASE(kept_reads_past_the_limit_are_dropped_not_refused),
	KUNIT_CASE(early_packets_are_bounded_in_reach_memory_and_time),
	{}
};

static struct kunit_suite suite = { .name = "shca_rc_repair", .test_cases = cases };
kunit_test_suite(suite);
