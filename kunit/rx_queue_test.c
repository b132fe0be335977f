// SPDX-License-Identifier: GPL-2.0
/* Listeners and their RX queues: the order of datagrams, and the CPUs that receive them. */
#include <kunit/test.h>
#include <linux/rtnetlink.h>

#include "base/steering.h"
#include "udp/listener.h"
#include "udp/udp.h"

#define PORT	4790
#define FLOWS	32
#define SHORT	64

struct flow {
	u32 sent, received;
	bool reordered;
	u32 lists;			/* how many lists of datagrams began with one of the flow */
	int cpu;			/* CPU that received the last datagram */
	int sender;			/* shca_steering_tx_cpu() when the last datagram arrived */
	unsigned long received_at;	/* in jiffies */
};

struct bench {
	struct shca_udp_proto proto;
	struct shca_listener *listener;
	struct shca_port port;
	struct flow flows[FLOWS];
	bool loopback_was_up;
	struct socket *sock;		/* for routes */
};

/* The start of each datagram. */
struct label {
	struct bench *bench;
	struct flow *flow;
	u32 number;
	bool can_wait;
};

static struct label label_of(const struct sk_buff *skb)
{
	struct label label;

	WARN_ON(skb_copy_bits(skb, 0, &label, sizeof(label)));
	return label;
}

static struct shca_port *receive(struct net *net, int vrf, struct sk_buff *skbs, bool behind)
{
	label_of(skbs).flow->lists++;
	for (struct sk_buff *skb = skbs; skb; skb = skb->next) {
		struct flow *flow = label_of(skb).flow;

		flow->reordered |= label_of(skb).number != flow->received++;
		flow->cpu = smp_processor_id();
		flow->sender = shca_steering_tx_cpu(cpu_possible_mask);
		flow->received_at = jiffies;
	}
	return &label_of(skbs).bench->port;
}

static bool can_wait(const struct sk_buff *skb)
{
	return label_of(skb).can_wait;
}

/* Sends a datagram over the loopback interface. It arrives once bottom halves are on. */
static void send(struct kunit *test, int source, u32 len, bool waits)
{
	struct bench *bench = test->priv;
	struct flow *flow = &bench->flows[source];
	const struct label label = { bench, flow, flow->sent++, waits };
	const struct shca_udp udp = { 50000 + source, PORT, len, len };
	struct shca_av av = {};
	struct dst_entry *dst;
	struct sk_buff *skb;

	ipv6_addr_set_v4mapped(htonl(INADDR_LOOPBACK), (struct in6_addr *)av.dgid.raw);
	dst = shca_udp_route(bench->sock->sk, &av, 0, udp.sport, PORT);
	skb = dst ? shca_ip_skb(dst->dev, &av, 0, sizeof(struct udphdr) + len,
				sizeof(struct udphdr) + len) : NULL;
	KUNIT_EXPECT_NOT_NULL(test, skb);
	if (skb) {
		shca_udp_add_hdr(skb, &udp);
		memcpy(skb_put_zero(skb, len), &label, sizeof(label));
		shca_udp_send(skb, bench->sock->sk, dst);
	}
	dst_release(dst);
}

/* Waits until each datagram that was sent has been received or dropped. */
static void settle(struct bench *bench)
{
	schedule_timeout_uninterruptible(2);
	for (u32 i = 0; i < bench->listener->per_family; i++)
		while (!shca_task_idle(&bench->listener->rxqs[i].task))
			schedule();
}

static void set_loopback(bool up)
{
	struct net_device *loopback = init_net.loopback_dev;

	rtnl_lock();
	dev_change_flags(loopback, (loopback->flags & ~IFF_UP) | (up ? IFF_UP : 0), NULL);
	rtnl_unlock();
}

static void open_listener(struct kunit *test, bool concurrent)
{
	struct bench *bench = test->priv;
	struct shca_listener *listener;

	bench->proto = (struct shca_udp_proto){ PORT, concurrent, receive, can_wait };
	listener = shca_listener_get(&bench->proto, &init_net, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, listener);
	bench->listener = listener;
}

static int set_up(struct kunit *test)
{
	struct bench *bench = kunit_kzalloc(test, sizeof(*bench), GFP_KERNEL);

	if (!bench)
		return -ENOMEM;
	test->priv = bench;
	bench->loopback_was_up = init_net.loopback_dev->flags & IFF_UP;
	set_loopback(true);

	/* Wait until steering no longer counts any CPU as a sender. */
	schedule_timeout_uninterruptible(3);
	bench->port.stats = alloc_percpu(struct shca_stats);
	return bench->port.stats ? shca_udp_socket(&init_net, AF_INET, &bench->sock) : -ENOMEM;
}

static void tear_down(struct kunit *test)
{
	struct bench *bench = test->priv;

	if (!bench)
		return;
	if (bench->listener)
		shca_listener_put(bench->listener);
	if (bench->sock)
		sock_release(bench->sock);
	free_percpu(bench->port.stats);
	set_loopback(bench->loopback_was_up);
	for (int i = 0; i < FLOWS; i++)
		KUNIT_EXPECT_FALSE(test, bench->flows[i].reordered);
}

/* Returns how many flows get through while the first RX queue is paused. */
static int flows_past_a_paused_queue(struct kunit *test)
{
	struct bench *bench = test->priv;
	int passed = 0;

	shca_task_pause(&bench->listener->rxqs->task);
	for (int i = 0; i < FLOWS; i++)
		send(test, i, SHORT, false);
	schedule_timeout_uninterruptible(HZ / 10);
	for (int i = 0; i < FLOWS; i++)
		passed += bench->flows[i].received;

	shca_task_resume(&bench->listener->rxqs->task, 0);
	settle(bench);
	for (int i = 0; i < FLOWS; i++)
		KUNIT_EXPECT_EQ(test, bench->flows[i].received, 1);
	return passed;
}

static void flows_are_spread_over_the_rx_queues(struct kunit *test)
{
	open_listener(test, true);
	KUNIT_EXPECT_GE(test, flows_past_a_paused_queue(test), FLOWS / 2);
}

static void protocol_can_have_all_flows_in_one_rx_queue(struct kunit *test)
{
	open_listener(test, false);
	KUNIT_EXPECT_EQ(test, flows_past_a_paused_queue(test), 0);
}

static void only_datagrams_that_can_wait_gather(struct kunit *test)
{
	struct bench *bench = test->priv;

	open_listener(test, true);
	for (int source = 0; source < 3; source++) {
		local_bh_disable();
		for (int i = 0; i < 8; i++)
			send(test, source, SHORT, source == 2 || (source == 1 && i % 4 != 3));
		local_bh_enable();
		settle(bench);
		KUNIT_EXPECT_EQ(test, bench->flows[source].received, 8);
	}
	KUNIT_EXPECT_EQ(test, bench->flows[0].lists, 8);
	/* The network's softirq may run out of time, and let the tasklet run early. */
	KUNIT_EXPECT_GE(test, bench->flows[1].lists, 2);
	KUNIT_EXPECT_LE(test, bench->flows[1].lists, 3);
	KUNIT_EXPECT_LE(test, bench->flows[2].lists, 2);
}

static void flows_keep_their_order_whichever_way_each_goes(struct kunit *test)
{
	struct bench *bench = test->priv;

	open_listener(test, true);
	migrate_disable();
	for (u32 i = 0; i < 30 * FLOWS; i++) {
		local_bh_disable();
		if (i % 100 < 50)
			shca_steering_note_sending(cpu_possible_mask);
		send(test, i % FLOWS, i % 7 ? SHORT : SHCA_STEERING_BYTES, i % 5);
		local_bh_enable();
	}
	migrate_enable();

	settle(bench);
	for (int i = 0; i < FLOWS; i++)
		KUNIT_EXPECT_EQ(test, bench->flows[i].received, 30);
}

/* Returns false if the datagram took so long that this CPU no longer counted as a sender. */
static bool send_while_streaming(struct kunit *test, int source, u32 len)
{
	struct bench *bench = test->priv;
	unsigned long start = jiffies;

	local_bh_disable();
	shca_steering_note_sending(cpu_possible_mask);
	send(test, source, len, false);
	local_bh_enable();
	settle(bench);
	return time_before_eq(bench->flows[source].received_at, start + 1);
}

static void sending_cpu_gives_long_arrivals_to_its_neighbour(struct kunit *test)
{
	struct bench *bench = test->priv;
	int here, neighbour, round = 0;

	open_listener(test, true);
	if (shca_neighbour_cpu(cpu_possible_mask) == SHCA_THIS_CPU)
		kunit_skip(test, "it needs two CPUs in one node");

	migrate_disable();
	here = smp_processor_id();
	neighbour = shca_neighbour_cpu(cpu_possible_mask);
	send_while_streaming(test, 1, SHORT);
	KUNIT_EXPECT_EQ(test, shca_stats_read(bench->port.stats, SHCA_STEERED_RX), 0);

	/*
	 * A CPU counts as a sender only until the end of the next tick, and a guest can be stopped
	 * for that long. So repeat until a round ends within that time, and check only that round.
	 */
	while (!send_while_streaming(test, 0, SHCA_STEERING_BYTES) && round < 20)
		round++;
	migrate_enable();

	KUNIT_ASSERT_LT_MSG(test, round, 20, "no round was done within a tick");
	KUNIT_EXPECT_EQ(test, bench->flows[1].cpu, here);
	KUNIT_EXPECT_EQ(test, bench->flows[0].cpu, neighbour);
	KUNIT_EXPECT_EQ(test, bench->flows[0].sender, here);
	KUNIT_EXPECT_GT(test, shca_stats_read(bench->port.stats, SHCA_STEERED_RX), 0);
}

static void what_waits_is_bounded_and_the_rest_is_counted(struct kunit *test)
{
	const u32 offered = 2 * SHCA_RECEIVE_BUFFER / SZ_8K;
	struct bench *bench = test->priv;
	struct flow *flow = bench->flows;

	open_listener(test, false);
	shca_task_pause(&bench->listener->rxqs->task);
	for (u32 i = 0; i < offered; i++)
		send(test, 0, SZ_8K, false);
	schedule_timeout_uninterruptible(2);
	shca_task_resume(&bench->listener->rxqs->task, 0);
	settle(bench);
	KUNIT_EXPECT_LE(test, flow->received, offered / 2);

	/* The next datagram brings the count of drops. */
	send(test, 1, SHORT, false);
	settle(bench);
	KUNIT_EXPECT_EQ(test, shca_stats_read(bench->port.stats, SHCA_DROP_SOCKET_FULL),
			offered - flow->received);
}

/* Returns after how many of @bursts steering pays, if each has @bytes and takes @ns to send. */
static int steered(struct shca_meter *meter, int bursts, u32 bytes, u64 ns)
{
	int count = 0;

	local_bh_disable();
	while (bursts--) {
		if (shca_meter_is_due(meter))
			shca_meter_add(meter, ns, bytes, 1);
		count += shca_steering_pays(meter);
	}
	local_bh_enable();
	return count;
}

static void steering_pays_only_if_sending_is_slower_than_handing_over(struct kunit *test)
{
	struct shca_meter meter = {};

	KUNIT_EXPECT_EQ(test, steered(&meter, 200, SZ_64K, 16 * NSEC_PER_USEC), 0);
	KUNIT_EXPECT_EQ(test, steered(&meter, 14, SZ_64K, NSEC_PER_SEC), 0);
	KUNIT_EXPECT_GT(test, steered(&meter, 200, SZ_64K, NSEC_PER_SEC), 170);
	KUNIT_EXPECT_LT(test, steered(&meter, 200, 64, 1), 30);
}

static void time_of_an_ipi_recovers_from_any_decay(struct kunit *test)
{
	for (u32 decayed = 0; decayed < 16; decayed++) {
		u32 mean = decayed;

		for (int i = 0; i < 200; i++)
			mean = shca_smooth_ipi_ns(mean, 5000);
		KUNIT_EXPECT_EQ(test, mean, 5000);
	}
}

static void module_parameter_overrides_the_meter(struct kunit *test)
{
	struct shca_meter meter = {};

	shca_steering = SHCA_STEER_ALWAYS;
	KUNIT_EXPECT_EQ(test, steered(&meter, 200, SZ_64K, 1), 200);
	shca_steering = SHCA_STEER_NEVER;
	KUNIT_EXPECT_EQ(test, steered(&meter, 200, SZ_64K, NSEC_PER_SEC), 0);
	shca_steering = SHCA_STEER_IF_IT_PAYS;
}

static struct kunit_case cases[] = {
	KUNIT_CASE(steering_pays_only_if_sending_is_slower_than_handing_over),
	KUNIT_CASE(time_of_an_ipi_recovers_from_any_decay),
	KUNIT_CASE(module_parameter_overrides_the_meter),
	KUNIT_CASE(flows_are_spread_over_the_rx_queues),
	KUNIT_CASE(protocol_can_have_all_flows_in_one_rx_queue),
	KUNIT_CASE(only_datagrams_that_can_wait_gather),
	KUNIT_CASE(flows_keep_their_order_whichever_way_each_goes),
	KUNIT_CASE(sending_cpu_gives_long_arrivals_to_its_neighbour),
	KUNIT_CASE(what_waits_is_bounded_and_the_rest_is_counted),
	{}
};

static struct kunit_suite suite = {
	.name = "shca_rx_queue",
	.init = set_up,
	.exit = tear_down,
	.test_cases = cases,
};

kunit_test_suite(suite);
