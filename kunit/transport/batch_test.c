// SPDX-License-Identifier: GPL-2.0
/* Batches of small requests and replies. On the wire, each looks as it would if sent alone. */
#include "rig/rig.h"
#include "transport/req/doorbell.h"

#define COUNT	10
#define LEN	61

/* Returns a paused RC end that has completed one request, so that later posts form a batch. */
static struct rig_end *at_platform(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	a->rig->takes_batches = true;
	post(a, RDMA_WRITE, 0);
	rig_run(a);
	expect_send(a, SUCCESS);
	rig_pause(a);
	return a;
}

static void post_write(struct rig_end *a, u32 i, u32 length, u32 lkey)
{
	post(a, RDMA_WRITE, length, .local = 100 * i, .remote = 5000 - 300 * i, .lkey = lkey,
	     .flags = i % 3 || lkey ? 0 : IB_SEND_INLINE);
	if (!lkey)
		rig_model_copy(a->peer, 5000 - 300 * i, 100 * i, length);
}

static void post_writes(struct rig_end *a, u32 from, u32 to)
{
	for (u32 i = from; i < to; i++)
		post_write(a, i, LEN, 0);
}

static void expect_successes(struct rig_end *a, u32 count)
{
	while (count--)
		expect_send(a, SUCCESS);
}

static void like_requests_share_a_burst_and_an_ack(struct kunit *test)
{
	struct rig_end *a = at_platform(test);

	post_writes(a, 0, COUNT);
	rig_resume(a);
	KUNIT_EXPECT_EQ(test, a->offered, COUNT);

	a->rig->join = true;
	rig_pause(a->peer);
	rig_carry(a);
	rig_resume(a->peer);
	rig_deliver(expect_ack(a->peer, COUNT, COUNT + 1));
	expect_successes(a, COUNT);
	expect_done(a);
}

static void sends_share_an_ack_which_precedes_the_answer(struct kunit *test)
{
	struct rig_end *a = at_platform(test);

	for (u32 i = 0; i < COUNT; i++) {
		rig_recv(a->peer, 100 * i, LEN);
		post(a, SEND, LEN);
	}
	a->qp->req.has_credit_limit = false;
	rig_resume(a);

	a->rig->join = true;
	rig_pause(a->peer);
	rig_carry(a);
	post(a->peer, RDMA_WRITE, 0);
	rig_resume(a->peer);
	rig_deliver(expect_ack(a->peer, COUNT, COUNT + 1));
	expect_successes(a, COUNT);
	expect_packet(a->peer, OP_WRITE_ONLY, 0, 0);
}

static void each_message_has_its_own_headers(struct kunit *test)
{
	struct rig_end *a = at_platform(test);

	for (u32 i = 0; i < COUNT; i++)
		post(a, RDMA_WRITE_WITH_IMM, LEN, .remote = 100 * i, .rkey = 7 + i, .imm = 9 + i,
		     .flags = i % 2 ? 0 : IB_SEND_SOLICITED);
	a->qp->req.has_credit_limit = false;
	rig_resume(a);

	for (u32 i = 0; i < COUNT; i++) {
		struct rig_packet *packet = expect_packet(a, OP_WRITE_ONLY_IMM, 1 + i, LEN);

		KUNIT_EXPECT_EQ(test, packet->segment, i);
		KUNIT_EXPECT_EQ(test, packet->hdr.va, RIG_IOVA + 100 * i);
		KUNIT_EXPECT_EQ(test, packet->hdr.rkey, 7 + i);
		KUNIT_EXPECT_EQ(test, packet->hdr.dma_len, LEN);
		KUNIT_EXPECT_EQ(test, be32_to_cpu(packet->hdr.imm), 9 + i);
		KUNIT_EXPECT_EQ(test, packet->hdr.solicited, !(i % 2));
		KUNIT_EXPECT_TRUE(test, packet->hdr.ack_req);
	}
}

static void long_request_goes_alone(struct kunit *test)
{
	struct rig_end *a = at_platform(test);

	post_writes(a, 0, 4);
	post_write(a, 4, a->qp->attr.mtu + 1, 0);
	post_writes(a, 5, COUNT);
	rig_resume(a);
	KUNIT_EXPECT_EQ(test, a->offered, COUNT - 5);
	rig_run(a);
	expect_successes(a, COUNT);
	expect_done(a);
}

static void lengths_and_opcodes_may_differ(struct kunit *test)
{
	struct rig_end *a = at_platform(test);

	post(a, RDMA_WRITE, LEN);
	post(a, SEND, 3);
	post(a, RDMA_WRITE_WITH_IMM, LEN + 1);
	a->qp->req.has_credit_limit = false;
	rig_resume(a);
	KUNIT_EXPECT_EQ(test, a->offered, 3);
	expect_packet(a, OP_WRITE_ONLY, 1, LEN);
	expect_packet(a, OP_SEND_ONLY, 2, 3);
	expect_packet(a, OP_WRITE_ONLY_IMM, 3, LEN + 1);
	KUNIT_EXPECT_EQ(test, a->qp->stats.tx_bytes, 2 * LEN + 4);
}

static void registrations_may_lie_between(struct kunit *test)
{
	struct rig_end *a = at_platform(test);

	for (u32 i = 0; i < 3; i++) {
		struct ib_sge sge = { (uintptr_t)a->memory, LEN, SHCA_DMA_LKEY };

		post(a, RDMA_WRITE, 0, .sges = &sge, .num_sge = 1, .remote = 100 * i);
		rig_model_copy(a->peer, 100 * i, 0, LEN);
		post(a, REG_MR, 0, .mr = rig_map(a, &a->pd, 0, 8));
	}
	rig_resume(a);
	KUNIT_EXPECT_EQ(test, a->offered, 3);
	rig_run(a);
	for (u32 i = 0; i < 3; i++) {
		KUNIT_EXPECT_EQ(test, expect_send(a, SUCCESS)->opcode, IB_WC_RDMA_WRITE);
		KUNIT_EXPECT_EQ(test, expect_send(a, SUCCESS)->opcode, IB_WC_REG_MR);
	}
	expect_done(a);
}

static void registration_does_not_reach_back(struct kunit *test)
{
	struct rig_end *a = at_platform(test);
	struct ib_mr *mr = rig_map(a, &a->pd, 0, LEN);

	post(a, RDMA_WRITE, LEN, .lkey = mr->lkey);
	post(a, REG_MR, 0, .mr = mr);
	post(a, RDMA_WRITE, LEN, .lkey = mr->lkey);
	rig_resume(a);
	expect_silence(a);
	expect_send(a, LOC_PROT_ERR);
	expect_send(a, WR_FLUSH_ERR);
	KUNIT_EXPECT_FALSE(test, rig_may(&a->qp->access_ctx, 0, RIG_IOVA, LEN, mr->lkey));
}

static void bad_key_fails_its_own_request_and_none_before(struct kunit *test)
{
	struct rig_end *a = at_platform(test);

	post_writes(a, 0, 4);
	post_write(a, 4, LEN, a->key ^ 1);
	post(a, RDMA_WRITE, LEN);
	rig_resume(a);
	rig_run(a);
	expect_successes(a, 4);
	expect_send(a, LOC_PROT_ERR);
	expect_send(a, WR_FLUSH_ERR);
	expect_memory(a->peer);
}

static void full_link_takes_the_rest_later(struct kunit *test)
{
	struct rig_end *a = at_platform(test);

	post_writes(a, 0, COUNT);
	a->room = 3;
	a->refusal = -EAGAIN;
	rig_resume(a);
	rig_run(a);
	expect_successes(a, 3);
	expect_no_wc(a);
	KUNIT_EXPECT_EQ(test, a->qp->stats.tx_bytes, 3 * LEN);

	rig_open_link(a);
	rig_run(a);
	expect_successes(a, COUNT - 3);
	expect_count(a, RETRANSMITTED, 0);
	expect_done(a);
}

static void sends_stay_within_the_credits(struct kunit *test)
{
	struct rig_end *a = at_platform(test);

	for (u32 i = 0; i < 4; i++)
		rig_recv(a->peer, 0, LEN);
	post(a, RDMA_WRITE, 0);
	rig_resume(a);
	rig_run(a);

	rig_pause(a);
	for (u32 i = 0; i < COUNT; i++)
		post(a, SEND, LEN);
	rig_resume(a);
	KUNIT_EXPECT_EQ(test, a->offered, 4);
	KUNIT_EXPECT_EQ(test, rig_lose_all(a), 4);
}

static void fenced_request_stays_behind(struct kunit *test)
{
	struct rig_end *a = at_platform(test);

	post(a, RDMA_READ, LEN);
	post_writes(a, 0, 3);
	post(a, RDMA_WRITE, LEN, .flags = IB_SEND_FENCE);
	rig_resume(a);
	KUNIT_EXPECT_EQ(test, a->offered, 1 + 3);
	KUNIT_EXPECT_EQ(test, rig_lose_all(a), 1 + 3);
}

/* Posts request @i of a mix of READs and atomics. */
static void post_replied(struct rig_end *a, u32 i)
{
	struct rig_request *add = REQUEST(ATOMIC_FETCH_AND_ADD, 8, .local = 100 * i, .remote = 8,
					  .compare_add = i + 1);

	if (i % 4 < 2) {
		post(a, RDMA_READ, LEN, .local = 100 * i, .remote = 5000 - 300 * i);
		rig_model_copy(a, 100 * i, 5000 - 300 * i, LEN);
	} else {
		rig_post(a, add);
		rig_model_atomic(a, add);
	}
}

/* Sends the requests that wait at @a, and lets its peer find them all at once. */
static void arrive_together(struct rig_end *a)
{
	rig_resume(a);
	rig_pause(a->peer);
	rig_carry(a);
	rig_resume(a->peer);
}

static void reads_and_atomics_share_a_burst_each_way(struct kunit *test)
{
	struct rig_end *a = at_platform(test);

	for (u32 i = 0; i < COUNT; i++)
		post_replied(a, i);
	arrive_together(a);
	KUNIT_EXPECT_EQ(test, a->offered, COUNT);

	for (u32 i = 0; i < COUNT; i++) {
		struct rig_packet *reply = i % 4 < 2 ?
					   expect_packet(a->peer, OP_DATA_ONLY, 1 + i, LEN) :
					   expect_packet(a->peer, OP_ATOMIC_ACK, 1 + i, 0);

		KUNIT_EXPECT_EQ(test, reply->segment, i);
		KUNIT_EXPECT_EQ(test, reply->hdr.msn, 2 + i);
		rig_deliver(reply);
	}
	expect_successes(a, COUNT);
	expect_done(a);
}

static void reads_stay_within_max_rd_atomic(struct kunit *test)
{
	struct rig_end *a = at_platform(test);

	a->qp->attr.max_rd_atomic = 4;
	for (u32 i = 0; i < COUNT; i++)
		post_replied(a, i);
	rig_resume(a);
	KUNIT_EXPECT_EQ(test, rig_lose_all(a), 4);

	rig_finish(a);
	expect_successes(a, COUNT);
	expect_done(a);
}

static void write_between_replies_ends_their_batch(struct kunit *test)
{
	struct rig_end *a = at_platform(test);

	post_replied(a, 0);
	post_replied(a, 1);
	post(a, RDMA_WRITE, 1, .local = 9000, .remote = 9000);
	rig_model_copy(a->peer, 9000, 9000, 1);
	post_replied(a, 2);
	arrive_together(a);
	rig_deliver(expect_packet(a->peer, OP_DATA_ONLY, 1, LEN));
	rig_deliver(expect_packet(a->peer, OP_DATA_ONLY, 2, LEN));
	rig_deliver(expect_packet(a->peer, OP_ATOMIC_ACK, 4, 0));
	expect_successes(a, 4);
	expect_done(a);
}

static void revoked_key_fails_its_own_read_and_none_before(struct kunit *test)
{
	struct rig_end *a = at_platform(test), *b = a->peer;
	u32 key = rig_register(b, &b->pd, 0, LEN, IB_ACCESS_REMOTE_READ);

	for (u32 i = 0; i < 4; i++)
		post_replied(a, i);
	post(a, RDMA_READ, LEN, .local = 9000, .rkey = key);
	post(a, RDMA_READ, LEN, .local = 9000);
	b->room = 0;
	b->refusal = -EAGAIN;
	arrive_together(a);

	rig_revoke(b, key);
	rig_open_link(b);
	rig_run(a);
	expect_successes(a, 4);
	expect_send(a, REM_ACCESS_ERR);
	expect_send(a, WR_FLUSH_ERR);
	expect_memory(a);
}

static void full_link_takes_the_other_replies_later(struct kunit *test)
{
	struct rig_end *a = at_platform(test), *b = a->peer;

	for (u32 i = 0; i < COUNT; i++)
		post_replied(a, i);
	b->room = 3;
	b->refusal = -EAGAIN;
	arrive_together(a);
	rig_run(a);
	expect_successes(a, 3);
	expect_no_wc(a);

	rig_open_link(b);
	rig_run(a);
	expect_successes(a, COUNT - 3);
	expect_count(b, RETRANSMITTED, 0);
	expect_done(a);
}

/*
 * Simulates a CPU that keeps sending, and so steers received packets to another CPU. It is too busy
 * to run the send work that the other CPU hands back to it.
 */
struct busy_sender {
	struct work_struct work;
	unsigned long until;
};

static void keep_sending(struct work_struct *work)
{
	struct busy_sender *sender = container_of(work, struct busy_sender, work);

	local_bh_disable();
	while (time_before(jiffies, READ_ONCE(sender->until))) {
		shca_steering_note_sending(cpu_possible_mask);
		shca_steering_rx_cpu();
		cpu_relax();
	}
	local_bh_enable();
}

static bool hands_back(void)
{
	bool hands;

	local_bh_disable();
	hands = shca_steering_tx_cpu(cpu_possible_mask) != SHCA_THIS_CPU;
	local_bh_enable();
	return hands;
}

static void what_waits_leaves_before_a_change_and_from_here(struct kunit *test)
{
	struct busy_sender sender;
	bool helps = false;
	struct rig_end *a;

	if (num_online_cpus() != 2 || shca_neighbour_cpu(cpu_possible_mask) == SHCA_THIS_CPU)
		kunit_skip(test, "it needs just two CPUs, in one node");

	a = at_platform(test);
	post(a, RDMA_WRITE, LEN);
	rig_resume(a);
	rig_pause(a);
	post_writes(a, 0, COUNT);
	a->qp->tx.streams = 1;

	migrate_disable();
	INIT_WORK_ONSTACK(&sender.work, keep_sending);
	sender.until = jiffies + HZ;
	schedule_work_on(shca_neighbour_cpu(cpu_possible_mask), &sender.work);
	while (!helps && time_before(jiffies, sender.until))
		helps = hands_back();
	shca_doorbell_sync(a->qp);
	shca_task_pause(&a->qp->task);
	migrate_enable();

	WRITE_ONCE(sender.until, jiffies);
	flush_work(&sender.work);
	destroy_work_on_stack(&sender.work);
	KUNIT_EXPECT_TRUE(test, helps);
	KUNIT_EXPECT_EQ(test, rig_lose_all(a), 1 + COUNT);
	rig_resume(a);
}

/* Posts as a storage target does. The caller must be a worker. */
static void post_as_target(struct rig_end *a, u32 length)
{
	struct ib_cq *cq = &a->recv.cq.ibcq;
	enum ib_poll_context usual = cq->poll_ctx;

	a->qp->storage_ulp = true;
	cq->poll_ctx = IB_POLL_WORKQUEUE;
	KUNIT_EXPECT_EQ(a->rig->test, try_post(a, RDMA_WRITE, length), 0);
	cq->poll_ctx = usual;
	a->qp->storage_ulp = false;
}

/* Returns the packets that have been sent after a post and a sync. */
static long post_and_sync_from_worker(void *end)
{
	struct rig_end *a = end;

	post_as_target(a, LEN);
	shca_doorbell_sync(a->qp);
	return rig_lose_all(a);
}

static void post_bulk_from_cq_worker(struct work_struct *work)
{
	struct rig_end *a = container_of(work, struct rig_end, recv.cq.ibcq.work);

	post_as_target(a, SZ_64K);
	KUNIT_EXPECT_FALSE(a->rig->test, list_empty(&a->wire));
}

static void bulk_data_does_not_wait_for_the_worker(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);
	struct work_struct *work = &a->recv.cq.ibcq.work;

	INIT_WORK(work, post_bulk_from_cq_worker);
	schedule_work(work);
	flush_work(work);
	rig_settle(a->rig);
	rig_lose_all(a);
}

static void what_waits_for_the_worker_leaves_before_a_change(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);

	KUNIT_EXPECT_EQ(test, work_on_cpu(raw_smp_processor_id(), post_and_sync_from_worker, a), 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(like_requests_share_a_burst_and_an_ack),
	KUNIT_CASE(sends_share_an_ack_which_precedes_the_answer),
	KUNIT_CASE(each_message_has_its_own_headers),
	KUNIT_CASE(long_request_goes_alone),
	KUNIT_CASE(lengths_and_opcodes_may_differ),
	KUNIT_CASE(registrations_may_lie_between),
	KUNIT_CASE(registration_does_not_reach_back),
	KUNIT_CASE(bad_key_fails_its_own_request_and_none_before),
	KUNIT_CASE(full_link_takes_the_rest_later),
	KUNIT_CASE(sends_stay_within_the_credits),
	KUNIT_CASE(fenced_request_stays_behind),
	KUNIT_CASE(reads_and_atomics_share_a_burst_each_way),
	KUNIT_CASE(reads_stay_within_max_rd_atomic),
	KUNIT_CASE(write_between_replies_ends_their_batch),
	KUNIT_CASE(revoked_key_fails_its_own_read_and_none_before),
	KUNIT_CASE(full_link_takes_the_other_replies_later),
	KUNIT_CASE(what_waits_leaves_before_a_change_and_from_here),
	KUNIT_CASE(what_waits_for_the_worker_leaves_before_a_change),
	KUNIT_CASE(bulk_data_does_not_wait_for_the_worker),
	{}
};

static struct kunit_suite suite = { .name = "shca_batch", .test_cases = cases };
kunit_test_suite(suite);
