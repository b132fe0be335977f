// SPDX-License-Identifier: GPL-2.0
/* The queues of received UDP datagrams: their order, and the CPUs that process them. */
#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/ip.h>
#include <linux/udp.h>

#include "base/steering.h"
#include "udp/rx_queue.h"

#define FLOWS	8
#define SHORT	64

struct flow {
	u32 sent, received;
	bool reordered;
	int cpu;			/* CPU that received the last datagram */
	int sender;			/* shca_steering_tx_cpu() when the last datagram arrived */
	unsigned long received_at;	/* in jiffies */
};

struct bench {
	struct shca_udp_proto service;
	struct flow flows[FLOWS];
	struct shca_rx_queues inlets;
};

struct label {
	struct flow *flow;
	u32 number;
};

static struct shca_port *receive(struct net *net, int vrf, struct sk_buff *skb)
{
	const struct label *label = (void *)skb->cb;
	struct flow *flow = label->flow;

	flow->reordered |= label->number != flow->received++;
	flow->cpu = smp_processor_id();
	flow->sender = shca_steering_tx_cpu(cpu_possible_mask);
	flow->received_at = jiffies;
	return NULL;
}

static struct shca_rx_ticket admit(struct kunit *test, u16 source, u32 len, bool last)
{
	struct sk_buff *skb = alloc_skb(sizeof(struct iphdr) + sizeof(struct udphdr) + len,
					GFP_ATOMIC);
	struct bench *bench = test->priv;
	struct flow *flow = &bench->flows[source];

	KUNIT_EXPECT_NOT_NULL(test, skb);
	if (!skb)
		return (struct shca_rx_ticket){};

	skb_reset_network_header(skb);
	*(struct iphdr *)skb_put(skb, sizeof(struct iphdr)) = (struct iphdr){ .version = 4 };
	skb_set_transport_header(skb, skb->len);
	*(struct udphdr *)skb_put(skb, sizeof(struct udphdr)) =
		(struct udphdr){ .source = htons(source) };
	skb_pull(skb, skb->len);
	skb_put(skb, len);
	*(struct label *)skb->cb = (struct label){ flow, flow->sent++ };
	return shca_rx_queue_admit(&bench->inlets, skb, last);
}

static void begin(void)
{
	local_bh_disable();
	rcu_read_lock();
}

static void end(void)
{
	rcu_read_unlock();
	local_bh_enable();
}

static void settle(struct bench *bench)
{
	for (int i = 0; i < ARRAY_SIZE(bench->inlets.all); i++)
		while (!shca_task_idle(&bench->inlets.all[i].task))
			schedule();
}

static int set_up(struct kunit *test)
{
	struct bench *bench = kunit_kzalloc(test, sizeof(*bench), GFP_KERNEL);

	if (!bench)
		return -ENOMEM;
	bench->service = (struct shca_udp_proto){ .concurrent = true, .receive = receive };
	shca_rx_queues_init(&bench->inlets, &bench->service, NULL, 0);
	test->priv = bench;

	/* Wait until steering no longer counts any CPU as a sender. */
	schedule_timeout_uninterruptible(3);
	return 0;
}

static void tear_down(struct kunit *test)
{
	struct bench *bench = test->priv;

	if (!bench)
		return;
	shca_rx_queues_destroy(&bench->inlets);
	for (int i = 0; i < FLOWS; i++)
		KUNIT_EXPECT_FALSE(test, bench->flows[i].reordered);
}

static void lone_datagram_is_received_at_once(struct kunit *test)
{
	struct bench *bench = test->priv;

	begin();
	shca_rx_queue_process(admit(test, 0, SHCA_STEERING_BYTES, true));
	KUNIT_EXPECT_EQ(test, bench->flows[0].received, 1);
	KUNIT_EXPECT_EQ(test, bench->flows[0].sender, SHCA_THIS_CPU);
	end();
}

static void held_flow_holds_up_no_other(struct kunit *test)
{
	struct bench *bench = test->priv;
	struct shca_rx_ticket held;

	begin();
	held = admit(test, 0, SHORT, true);
	shca_rx_queue_process(admit(test, 0, SHORT, true));
	shca_rx_queue_process(admit(test, 1, SHORT, true));
	KUNIT_EXPECT_EQ(test, bench->flows[0].received, 0);
	KUNIT_EXPECT_EQ(test, bench->flows[1].received, 1);
	shca_rx_queue_process(held);
	end();

	settle(bench);
	KUNIT_EXPECT_EQ(test, bench->flows[0].received, 2);
}

static void service_can_have_all_in_one_line(struct kunit *test)
{
	struct bench *bench = test->priv;
	struct shca_rx_ticket held;

	bench->service.concurrent = false;
	begin();
	held = admit(test, 0, SHORT, true);
	shca_rx_queue_process(admit(test, 1, SHORT, true));
	KUNIT_EXPECT_EQ(test, bench->flows[1].received, 0);
	shca_rx_queue_process(held);
	end();

	settle(bench);
	KUNIT_EXPECT_EQ(test, bench->flows[1].received, 1);
}

static void flows_keep_their_order_whichever_way_each_goes(struct kunit *test)
{
	struct bench *bench = test->priv;

	for (u32 i = 0; i < 1000; i++) {
		begin();
		if (i % 100 < 50)
			shca_steering_note_sending(cpu_possible_mask);
		shca_rx_queue_process(admit(test, i % FLOWS, i % 7 ? SHORT : SHCA_STEERING_BYTES,
					    i % 5));
		end();
	}

	settle(bench);
	for (int i = 0; i < FLOWS; i++)
		KUNIT_EXPECT_EQ(test, bench->flows[i].received, 1000 / FLOWS);
	KUNIT_EXPECT_EQ(test, atomic_read(&bench->inlets.cost), 0);
}

static void sending_cpu_gives_long_arrivals_to_its_neighbour(struct kunit *test)
{
	struct bench *bench = test->priv;
	struct flow *flow = &bench->flows[0];
	unsigned long start;
	int here, neighbour;

	/*
	 * A CPU counts as a sender only until the end of the next tick, and a guest can be stopped
	 * for that long. So repeat until a round ends within that time, and check only that round.
	 */
	for (int round = 0;; round++) {
		KUNIT_ASSERT_LT_MSG(test, round, 20, "no round was done within a tick");
		begin();
		start = jiffies;
		here = smp_processor_id();
		neighbour = shca_neighbour_cpu(cpu_possible_mask);
		shca_steering_note_sending(cpu_possible_mask);
		shca_rx_queue_process(admit(test, 1, SHORT, true));
		shca_rx_queue_process(admit(test, 0, SHCA_STEERING_BYTES, true));
		end();
		settle(bench);
		if (neighbour == SHCA_THIS_CPU)
			kunit_skip(test, "it needs two CPUs in one node");
		if (time_before_eq(flow->received_at, start + 1))
			break;
	}

	KUNIT_EXPECT_EQ(test, bench->flows[1].cpu, here);
	KUNIT_EXPECT_EQ(test, flow->cpu, neighbour);
	KUNIT_EXPECT_EQ(test, flow->sender, here);
}

static void what_waits_is_bounded_and_the_rest_is_counted(struct kunit *test)
{
	const u32 offered = 2 * SHCA_RECEIVE_BUFFER / SZ_8K;
	struct bench *bench = test->priv;
	struct shca_rx_ticket held;

	begin();
	held = admit(test, 0, SHORT, true);
	for (u32 i = 0; i < offered; i++)
		admit(test, 0, SZ_8K, false);
	shca_rx_queue_process(held);
	end();

	settle(bench);
	KUNIT_EXPECT_LE(test, bench->flows[0].received, offered / 2);
	KUNIT_EXPECT_EQ(test, bench->flows[0].received + atomic_read(&bench->inlets.dropped),
			offered + 1);
}

/* Returns how many of @bursts are steered, if each KiB of them takes @ns to send. */
static int steered(u16 *cost, int bursts, u64 ns)
{
	int count = 0;

	while (bursts--)
		count += shca_steering_pays(cost, 64 * ns, SZ_64K);
	return count;
}

static void only_a_slow_stream_is_steered(struct kunit *test)
{
	u16 cost = 0;

	KUNIT_EXPECT_EQ(test, steered(&cost, 100, 250), 0);
	KUNIT_EXPECT_EQ(test, steered(&cost, 2, NSEC_PER_SEC), 0);
	KUNIT_EXPECT_GT(test, steered(&cost, 100, 2000), 90);
	KUNIT_EXPECT_LT(test, steered(&cost, 100, 250), 20);
}

static struct kunit_case inlet_cases[] = {
	KUNIT_CASE(only_a_slow_stream_is_steered),
	KUNIT_CASE(lone_datagram_is_received_at_once),
	KUNIT_CASE(held_flow_holds_up_no_other),
	KUNIT_CASE(service_can_have_all_in_one_line),
	KUNIT_CASE(flows_keep_their_order_whichever_way_each_goes),
	KUNIT_CASE(sending_cpu_gives_long_arrivals_to_its_neighbour),
	KUNIT_CASE(what_waits_is_bounded_and_the_rest_is_counted),
	{}
};

static struct kunit_suite inlet_suite = {
	.name = "shca_rx_queue",
	.init = set_up,
	.exit = tear_down,
	.test_cases = inlet_cases,
};

kunit_test_suite(inlet_suite);
