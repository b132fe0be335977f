// SPDX-License-Identifier: GPL-2.0
/* RC with a peer that has the traits of hardware. */
#include "rig/rig.h"

#define PACKETS		40
#define LENGTH		(PACKETS * RIG_MTU)

static struct rig_end *with_hardware(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	a->rig->like_hardware = true;
	return a;
}

struct picky_responder {
	u32 lost;		/* the index of the response to lose, once */
	u32 first_psn;
	u32 ignored;
};

static enum rig_fate ignore_short_reads(struct rig *rig, const struct rig_packet *packet)
{
	struct picky_responder *peer = rig->script;
	u32 index = rig_psn(packet) - peer->first_psn;

	if (packet->hdr.opcode != OP_READ) {
		if (index != peer->lost)
			return RIG_PASS;
		peer->lost = U32_MAX;
		return RIG_DROP;
	}

	if (index + packet->hdr.dma_len / RIG_MTU == PACKETS)
		return RIG_PASS;
	peer->ignored++;
	return RIG_DROP;
}

/* Returns how many requests the peer ignored. */
static u32 read_and_lose(struct rig_end *a, u32 lost)
{
	struct picky_responder peer = { lost, a->qp->req.next_psn - a->attr.sq_psn };

	/* With a smaller cwnd the READ would be several requests, which end elsewhere. */
	a->qp->req.cwnd.size = 2 * PACKETS;
	a->rig->fate = ignore_short_reads;
	a->rig->script = &peer;
	post(a, RDMA_READ, LENGTH, .remote = 8 * lost);
	rig_finish(a);
	a->rig->fate = NULL;

	expect_send(a, SUCCESS);
	rig_model_copy(a, 0, 8 * lost, LENGTH);
	expect_done(a);
	return peer.ignored;
}

static void gaps_are_repaired_though_short_reads_are_ignored(struct kunit *test)
{
	struct rig_end *a = with_hardware(test);

	for (u32 loss = 0; loss < 10; loss++)
		KUNIT_EXPECT_EQ_MSG(test, read_and_lose(a, 3 * loss), loss < 4, "loss %u", loss);
	expect_count(a, ACK_TIMEOUT, 0);
	KUNIT_EXPECT_EQ(test, a->traits, BIT(SHCA_TRAIT_IGNORES_SHORT_READS));
}

/* A short request in place of a lost one would be answered, and so seem to prove the peer. */
static void tail_loss_probe_asks_for_the_whole_read(struct kunit *test)
{
	for (int arrives = 0; arrives < 2; arrives++) {
		struct rig_end *a = with_hardware(test);

		post(a, RDMA_READ, LENGTH);
		if (arrives)
			rig_carry(a);
		KUNIT_ASSERT_GT(test, rig_lose_all(arrives ? a->peer : a), 0);
		rig_wait_for_packet(a);
		KUNIT_EXPECT_EQ(test, take(a)->hdr.dma_len, LENGTH);
		rig_finish(a);
		expect_send(a, SUCCESS);
		KUNIT_EXPECT_EQ(test, a->traits, 0);
		rig_close(a);
	}
}

/* The peer stalls before its first response, and again after it. */
static void slow_peer_is_not_asked_for_a_whole_read_again(struct kunit *test)
{
	for (int hardware = 0; hardware < 2; hardware++) {
		struct rig_end *a = rig_open(test, IB_QPT_RC);

		a->attr.timeout = 18;
		a->rig->like_hardware = hardware;
		post(rig_connect(a), RDMA_READ, LENGTH);
		rig_carry(a);
		rig_wait(a, 10 * NSEC_PER_MSEC);
		rig_deliver(take(a->peer));
		rig_wait(a, 10 * NSEC_PER_MSEC);
		rig_finish(a);
		expect_send(a, SUCCESS);
		expect_count(a, RETRANSMITTED, hardware ? 0 : 2);
		rig_close(a);
	}
}

static void answered_short_read_is_noted(struct kunit *test)
{
	struct rig_end *a = with_hardware(test);
	struct rig_mishap mishap = { 5, RIG_DROP };

	a->rig->fate = rig_one_mishap;
	a->rig->script = &mishap;
	post(a, RDMA_READ, LENGTH);
	rig_finish(a);
	expect_send(a, SUCCESS);
	KUNIT_EXPECT_EQ(test, a->traits, BIT(SHCA_TRAIT_ANSWERS_SHORT_READS));
}

/* Returns how many of eight SENDs leave at once, after @before were acknowledged with 0 credits. */
static u32 sends_at_once(struct rig_end *a, u32 before)
{
	for (u32 psn = 0; psn < before; psn++) {
		post(a, SEND, 0);
		take(a);
		rig_deliver(forge(a->peer, OP_ACK, psn, 0, .syndrome = 0, .msn = psn + 1));
		expect_send(a, SUCCESS);
	}
	for (int i = 0; i < 8; i++)
		post(a, SEND, 0);
	return rig_lose_all(a);
}

static struct rig_end *with_rnr_retry(struct kunit *test, u8 rnr_retry)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);

	a->attr.rnr_retry = rnr_retry;
	return rig_connect(a);
}

static void credits_that_are_always_0_are_ignored_until_an_rnr_nak(struct kunit *test)
{
	struct rig_end *a = with_rnr_retry(test, 7);

	KUNIT_EXPECT_EQ(test, sends_at_once(with_rnr_retry(test, 7), 15), 1);
	KUNIT_EXPECT_EQ(test, sends_at_once(with_rnr_retry(test, 0), 16), 1);
	KUNIT_EXPECT_EQ(test, sends_at_once(a, 16), 8);
	KUNIT_EXPECT_EQ(test, a->traits, BIT(SHCA_TRAIT_ZERO_CREDITS));

	rig_deliver(forge(a->peer, OP_ACK, 16, 0, .syndrome = NAK_RNR | 1, .msn = 16));
	rig_wait_for_packet(a);
	rig_lose_all(a);
	rig_deliver(forge(a->peer, OP_ACK, 23, 0, .syndrome = 0, .msn = 24));
	post(a, SEND, 0);
	post(a, SEND, 0);
	KUNIT_EXPECT_EQ(test, rig_lose_all(a), 1);
}

/* Delivers @count empty WRITEs from @psn on. Returns whether the last drew a NAK at once. */
static bool deliver_writes(struct rig_end *a, u32 psn, u32 count)
{
	u64 naks = rig_count(a->peer, SHCA_SEQ_NAK_SENT);

	while (count--)
		rig_deliver(forge(a, OP_WRITE_ONLY, psn++, 0));
	rig_lose_all(a->peer);
	return rig_count(a->peer, SHCA_SEQ_NAK_SENT) > naks;
}

static void gap_is_a_loss_at_once_if_hardware_has_never_reordered(struct kunit *test)
{
	for (int kind = 0; kind < 3; kind++) {
		bool hardware = kind, reorders = kind == 2;
		struct rig_end *a = rig_rc(test);

		a->rig->like_hardware = hardware;
		KUNIT_EXPECT_FALSE(test, deliver_writes(a, reorders, 1));
		KUNIT_EXPECT_FALSE(test, deliver_writes(a, !reorders, 1));
		KUNIT_EXPECT_FALSE(test, deliver_writes(a, 2, 1100));
		KUNIT_EXPECT_EQ_MSG(test, deliver_writes(a, 1103, 1), hardware && !reorders,
				    "kind %d", kind);
		rig_close(a);
	}
}

static void backlog_of_a_busy_qp_draws_a_cnp_only_for_hardware(struct kunit *test)
{
	for (int hardware = 0; hardware < 2; hardware++) {
		struct rig_end *a = rig_rc(test), *b = a->peer;
		struct rig_packet *packet = forge(a, OP_WRITE_ONLY, -1, 4096);

		a->rig->like_hardware = hardware;
		rig_pause(b);
		while (b->qp->backlog.cost < 3 * SZ_1M)
			rig_deliver(packet);
		rig_wait(a, NSEC_PER_MSEC);
		rig_resume(b);
		expect_count(b, CNP_SENT, hardware);
		rig_close(a);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(gaps_are_repaired_though_short_reads_are_ignored),
	KUNIT_CASE(tail_loss_probe_asks_for_the_whole_read),
	KUNIT_CASE(slow_peer_is_not_asked_for_a_whole_read_again),
	KUNIT_CASE(answered_short_read_is_noted),
	KUNIT_CASE(credits_that_are_always_0_are_ignored_until_an_rnr_nak),
	KUNIT_CASE(gap_is_a_loss_at_once_if_hardware_has_never_reordered),
	KUNIT_CASE(backlog_of_a_busy_qp_draws_a_cnp_only_for_hardware),
	{}
};

static struct kunit_suite suite = { .name = "shca_rc_hardware", .test_cases = cases };
kunit_test_suite(suite);
