// SPDX-License-Identifier: GPL-2.0
/*
 * RX queues use plain UDP sockets with UDP_GRO, not tunnel sockets, because the stack cuts a GRO
 * skb into packets again before it calls encap_rcv.
 */
#include <net/ip.h>
#include <net/udp.h>

#include "base/steering.h"
#include "udp/rx_queue.h"
#include "udp/udp.h"

#define WAITING		BIT(0)
#define STEERED		BIT(1)

/* The budget of one run counts skb->truesize, so it is about 100 small datagrams. */
#define RUN_BUDGET	SZ_128K

/*
 * With more than this many bytes in its socket, the CPU that adds a datagram runs the RX queue too,
 * which slows a sender on this host down.
 */
#define LAGGING		SZ_256K

/*
 * Testing for an empty socket is cheaper than a read that fails. A datagram that arrives after the
 * test causes another call of sk_data_ready.
 */
static bool shca_rx_queue_is_empty(struct sock *sk)
{
	return skb_queue_empty_lockless(&udp_sk(sk)->reader_queue) &&
	       skb_queue_empty_lockless(&sk->sk_receive_queue);
}

/* Returns a list of the datagrams for one run. Sets *@drops to the socket's count of drops. */
static struct sk_buff *shca_rx_queue_take(struct sock *sk, u32 *drops)
{
	struct sk_buff *skbs = NULL, **end = &skbs;
	int budget = RUN_BUDGET, err;

	while (budget > 0 && !shca_rx_queue_is_empty(sk) &&
	       (*end = skb_recv_udp(sk, MSG_DONTWAIT, &err))) {
		budget -= (*end)->truesize;
		*drops = SOCK_SKB_CB(*end)->dropcount;
		end = &(*end)->next;
	}
	return skbs;
}

/*
 * A backlog forms in the socket only if another CPU fills it. Otherwise it forms out of sight, in
 * the NIC's ring, and shows in that the network's softirq uses up its budget.
 */
static bool shca_rx_queue_is_behind(struct shca_rx_queue *rxq)
{
	u32 squeezes = this_cpu_read(softnet_data.time_squeeze);
	bool squeezed = rxq->ran_on == smp_processor_id() && rxq->squeezes != squeezes &&
			jiffies - rxq->ran_at <= 1;

	rxq->ran_at = jiffies;
	rxq->ran_on = smp_processor_id();
	rxq->squeezes = squeezes;
	return squeezed || udp_rqueue_get(rxq->sock->sk) > SHCA_RECEIVE_BUFFER / 4;
}

static void shca_rx_queue_receive(struct shca_rx_queue *rxq, u32 events)
{
	struct sk_buff *skbs, *skb, *next;
	struct sock *sk = rxq->sock->sk;
	struct shca_port *port;
	u32 drops;

	skbs = shca_rx_queue_take(sk, &drops);
	if (!skbs)
		return;

	port = rxq->proto->receive(sock_net(sk), rxq->vrf, skbs, shca_rx_queue_is_behind(rxq));
	skb_list_walk_safe(skbs, skb, next) {
		skb_mark_not_on_list(skb);
		consume_skb(skb);
	}
	if (!port)
		return;

	if (events & STEERED)
		shca_count(port, SHCA_STEERED_RX, 1);

	/* The port of a dropped datagram is unknown, so the next port to receive counts it. */
	if (unlikely((s32)(drops - rxq->drops_counted) > 0)) {
		shca_drop(port, SHCA_DROP_SOCKET_FULL, drops - rxq->drops_counted);
		rxq->drops_counted = drops;
	}
}

static u32 shca_rx_queue_run(struct shca_task *task, u32 events)
{
	struct shca_rx_queue *rxq = container_of(task, struct shca_rx_queue, task);

	shca_rx_queue_receive(rxq, events);
	if (shca_rx_queue_is_empty(rxq->sock->sk))
		return 0;

	shca_task_continue_on(task, shca_steering_rx_cpu());
	return WAITING;
}

static bool shca_rx_queue_newest_can_wait(const struct shca_rx_queue *rxq, struct sock *sk)
{
	const struct sk_buff *skb;
	bool waits;

	if (!rxq->proto->can_wait)
		return false;

	spin_lock(&sk->sk_receive_queue.lock);
	skb = skb_peek_tail(&sk->sk_receive_queue);
	waits = skb && rxq->proto->can_wait(skb);
	spin_unlock(&sk->sk_receive_queue.lock);
	return waits;
}

/*
 * A datagram that can wait is left to the tasklet, which runs after the network's softirq has
 * delivered all that it has. Any other runs the RX queue at once, unless it is steered.
 */
static void shca_rx_queue_schedule(struct shca_rx_queue *rxq, struct sock *sk)
{
	bool waits = shca_rx_queue_newest_can_wait(rxq, sk);
	int queued = udp_rqueue_get(sk), cpu = SHCA_THIS_CPU;

	if (waits || queued >= SHCA_STEERING_BYTES)
		cpu = shca_steering_rx_cpu();

	if (cpu != SHCA_THIS_CPU) {
		shca_task_post_on(&rxq->task, cpu, WAITING | STEERED);
		shca_tasks_hurry(cpu);
	} else if (waits) {
		shca_task_post(&rxq->task, WAITING);
	}
	if ((cpu == SHCA_THIS_CPU && !waits) || queued > LAGGING)
		shca_task_run(&rxq->task, WAITING);
}

static void shca_rx_queue_data_ready(struct sock *sk)
{
	struct shca_rx_queue *rxq;

	guard(rcu)();

	rxq = rcu_dereference_sk_user_data(sk);
	if (!rxq)
		return;

	local_bh_disable();
	shca_rx_queue_schedule(rxq, sk);
	local_bh_enable();
}

int shca_rx_queue_open(struct shca_rx_queue *rxq, const struct shca_udp_proto *proto,
		       struct net *net, int vrf, int family)
{
	struct socket *sock;
	struct sock *sk;
	int err, on = 1;

	err = shca_udp_socket(net, family, &sock);
	if (err)
		return err;

	err = sock->ops->setsockopt(sock, SOL_UDP, UDP_GRO, KERNEL_SOCKPTR(&on), sizeof(on));
	if (!err && vrf)
		err = sock_bindtoindex(sock->sk, vrf, true);
	if (err) {
		sock_release(sock);
		return err;
	}

	sk = sock->sk;
	if (family == AF_INET6) {
		sk->sk_ipv6only = true;
		udp_set_no_check6_rx(sk, true);
	} else if (vrf) {
		ip_sock_set_pktinfo(sk);
	}
	WRITE_ONCE(sk->sk_rcvbuf, SHCA_RECEIVE_BUFFER);
	sock_set_flag(sk, SOCK_RXQ_OVFL);
#ifdef CONFIG_NET_RX_BUSY_POLL
	/* Turn busy polling off, since this socket is read from inside the NAPI poll. */
	WRITE_ONCE(sk->sk_ll_usec, 0);
#endif

	*rxq = (struct shca_rx_queue){
		.proto = proto, .sock = sock, .stock_data_ready = sk->sk_data_ready, .vrf = vrf,
	};
	shca_task_init(&rxq->task, shca_rx_queue_run);
	rcu_assign_sk_user_data(sk, rxq);
	WRITE_ONCE(sk->sk_data_ready, shca_rx_queue_data_ready);
	return 0;
}

void shca_rx_queue_stop(struct shca_rx_queue *rxq)
{
	if (!rxq->sock)
		return;

	WRITE_ONCE(rxq->sock->sk->sk_data_ready, rxq->stock_data_ready);
	rcu_assign_sk_user_data(rxq->sock->sk, NULL);
}

void shca_rx_queue_release(struct shca_rx_queue *rxq)
{
	if (!rxq->sock)
		return;

	shca_task_pause(&rxq->task);
	sock_release(rxq->sock);
}
