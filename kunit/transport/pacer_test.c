// SPDX-License-Identifier: GPL-2.0
/* QPs that are slowed down: by CNPs, by a limit, by their static rate, and by a full link. */
#include "rig/rig.h"

#define MS		((u64)NSEC_PER_MSEC)

/* The bytes on the wire for all of RIG_MEMORY, including each packet's BTH and ICRC. */
#define WIRE_BYTES	(RIG_MEMORY / RIG_MTU * (RIG_MTU + 16))

static void deliver_marked(struct rig_packet *packet)
{
	packet->marked = true;
	rig_deliver(packet);
}

static void set_limit(struct rig_end *end, u64 bytes_per_second)
{
	shca_pacer_restart(end->qp, &(struct shca_rates){ .limit = bytes_per_second });
	rig_settle(end->rig);
}

/* Transfers the whole memory, and returns the time taken in nanoseconds. */
static u64 transfer(struct rig_end *a, enum ib_wr_opcode opcode)
{
	struct rig_end *to = opcode == IB_WR_RDMA_READ ? a : a->peer;
	u64 start = a->rig->now;

	a->rig->join = true;
	rig_post(a, &(struct rig_request){ .opcode = opcode, .length = RIG_MEMORY });
	for (rig_run(a); a->qp->sq.tail != a->qp->sq.head; rig_run(a))
		KUNIT_ASSERT_TRUE(a->rig->test, rig_tick(a));

	expect_send(a, SUCCESS);
	rig_model_copy(to, 0, 0, RIG_MEMORY);
	expect_done(a);
	return a->rig->now - start;
}

static void marks_draw_one_cnp_in_an_interval(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	struct rig_packet *cnp;

	post(a, RDMA_WRITE, 1000);
	rig_deliver(take(a));
	expect_silence(b);

	deliver_marked(take(a));
	cnp = take(b);
	KUNIT_EXPECT_EQ(test, cnp->hdr.opcode, OP_CNP);
	KUNIT_EXPECT_EQ(test, cnp->hdr.dest_qpn, a->qp->entry.id);
	KUNIT_EXPECT_EQ(test, cnp->hdr.psn, 0);
	KUNIT_EXPECT_EQ_MSG(test, cnp->bytes[1], 0, "SE, MigReq, PadCnt and TVer");
	KUNIT_EXPECT_EQ(test, cnp->bytes[4], 0x40);
	KUNIT_EXPECT_EQ(test, cnp->wire_len, 12 + 16 + 4);

	rig_wait(a, 49 * NSEC_PER_USEC);
	deliver_marked(take(a));
	expect_silence(b);
	rig_wait(a, NSEC_PER_USEC);
	deliver_marked(take(a));
	KUNIT_EXPECT_EQ(test, take(b)->hdr.opcode, OP_CNP);
	rig_deliver(expect_ack(b, 3, 1));
	expect_count(b, CNP_SENT, 2);

	/* A marked CNP must not trigger a CNP, or two congested QPs would exchange them forever. */
	deliver_marked(cnp);
	expect_silence(a);
	expect_count(a, CNP_HANDLED, 1);
	expect_send(a, SUCCESS);
}

static void storm(struct rig_end *end)
{
	for (int i = 0; i < 12; i++) {
		rig_wait(end, 25 * MS);
		rig_deliver(forge(end->peer, OP_CNP, 0, 0));
	}
}

static void cnps_slow_requests_and_read_responses_for_a_while(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	storm(a);
	KUNIT_EXPECT_EQ(test, transfer(a, IB_WR_RDMA_READ), 0);
	KUNIT_EXPECT_GT(test, transfer(a, IB_WR_RDMA_WRITE), 500 * MS);

	storm(a->peer);
	KUNIT_EXPECT_GT(test, transfer(a, IB_WR_RDMA_READ), 500 * MS);
	expect_count(a, ACK_TIMEOUT, 0);
	expect_count(a->peer, RETRANSMITTED, 0);

	rig_wait(a, 100 * NSEC_PER_SEC);
	KUNIT_EXPECT_EQ(test, transfer(a, IB_WR_RDMA_WRITE), 0);
	KUNIT_EXPECT_EQ(test, transfer(a, IB_WR_RDMA_READ), 0);
}

static void only_the_peer_of_a_connection_can_slow_it(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *ud = rig_connect(rig_open(test, IB_QPT_UD));
	struct rig_packet *cnp = forge(a->peer, OP_CNP, 0, 0);

	cnp->sgid.raw[3] ^= 1;
	rig_deliver(cnp);
	rig_deliver(forge(a->peer, OP_CNP, 0, 0, .pkey = 0x8123));
	rig_deliver(forge(a->peer, OP_CNP, 0, 0, .dest_qpn = a->qp->entry.id ^ 1));
	expect_count(a, DROP_WRONG_PEER, 1);
	expect_count(a, DROP_BAD_PKEY, 1);
	expect_count(a, CNP_IGNORED, 1);
	expect_count(a, CNP_HANDLED, 0);

	rig_deliver(forge(ud->peer, OP_CNP, 0, 0));
	expect_count(ud, DROP_WRONG_SERVICE, 1);
}

static void with_ecn_off_marks_and_cnps_do_nothing(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	a->port.ecn = false;
	storm(a);
	expect_count(a, CNP_IGNORED, 12);
	KUNIT_EXPECT_EQ(test, transfer(a, IB_WR_RDMA_WRITE), 0);

	deliver_marked(forge(a->peer, OP_WRITE_ONLY, 0, 0));
	expect_ack(a, 0, 1);
	expect_silence(a);
}

static void check_time(struct kunit *test, u64 took, u64 expected, u64 less_by)
{
	KUNIT_EXPECT_LE(test, took, expected);
	KUNIT_EXPECT_GE(test, took, expected - less_by);
}

/*
 * At the limit the transfer would take 1 s. A sender that was idle may send 20 ms of data at once,
 * and the last packets are charged only after they are sent.
 */
static void limit_holds_for_requests_and_read_responses(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	rig_wait(a, NSEC_PER_SEC);
	set_limit(a, WIRE_BYTES);
	check_time(test, transfer(a, IB_WR_RDMA_WRITE), 980 * MS, 16 * MS);
	expect_count(a, RETRANSMITTED, 0);
	KUNIT_EXPECT_EQ(test, transfer(a, IB_WR_RDMA_READ), 0);

	set_limit(a->peer, WIRE_BYTES);
	check_time(test, transfer(a, IB_WR_RDMA_READ), 980 * MS, 16 * MS);
	expect_count(a, ACK_TIMEOUT, 0);
}

static void lifting_a_limit_takes_effect_at_once(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	set_limit(a, 12500);
	post(a, RDMA_WRITE, RIG_MEMORY);
	rig_run(a);
	expect_no_wc(a);
	set_limit(a, 0);
	rig_run(a);
	expect_send(a, SUCCESS);
}

static void long_reply_does_not_starve_the_requests_of_its_qp(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;

	set_limit(b, WIRE_BYTES);
	post(a, RDMA_READ, SZ_16K);
	rig_run(a);
	post(b, RDMA_WRITE, 4);
	rig_wait_for_packet(b);
	expect_packet(b, OP_WRITE_ONLY, 0, 4);
	KUNIT_EXPECT_TRUE(test, shca_replies_pending(&b->qp->resp));
}

static void static_rate_is_obeyed(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	u64 took = 0;

	rdma_ah_set_static_rate(&a->attr.ah_attr, IB_RATE_2_5_GBPS);
	rig_wait(rig_connect(a), NSEC_PER_SEC);
	for (int i = 0; i < 5; i++)
		took += transfer(a, IB_WR_RDMA_WRITE);
	check_time(test, took, 5ULL * WIRE_BYTES * 16 / 5 - 2 * MS, MS / 4);
}

static void paused_link_loses_no_datagram(struct kunit *test)
{
	struct rig_end *a = rig_connect(rig_open(test, IB_QPT_UD));

	a->refusal = -EBUSY;
	a->room = 0;
	post(a, SEND, 4);
	rig_wait(a, 10 * NSEC_PER_SEC);
	expect_no_wc(a);

	a->room = 1;
	KUNIT_EXPECT_LT(test, rig_wait_for_packet(a), 30 * MS);
	expect_packet(a, OP_UD_SEND, 0, 4);
	expect_send(a, SUCCESS);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(marks_draw_one_cnp_in_an_interval),
	KUNIT_CASE(cnps_slow_requests_and_read_responses_for_a_while),
	KUNIT_CASE(only_the_peer_of_a_connection_can_slow_it),
	KUNIT_CASE(with_ecn_off_marks_and_cnps_do_nothing),
	KUNIT_CASE(limit_holds_for_requests_and_read_responses),
	KUNIT_CASE(lifting_a_limit_takes_effect_at_once),
	KUNIT_CASE(long_reply_does_not_starve_the_requests_of_its_qp),
	KUNIT_CASE(static_rate_is_obeyed),
	KUNIT_CASE(paused_link_loses_no_datagram),
	{}
};

static struct kunit_suite suite = { .name = "shca_pacer", .test_cases = cases };
kunit_test_suite(suite);
