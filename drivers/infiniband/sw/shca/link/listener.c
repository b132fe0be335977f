// SPDX-License-Identifier: GPL-2.0
/*
 * These are plain UDP sockets with UDP_GRO, not tunnel sockets: the stack cuts a
 * burst into packets again before it hands one to encap_rcv.
 */
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/udp.h>

#include "link/listener.h"
#include "link/udp.h"
#include "task.h"

#define RECEIVE_BUFFER		SZ_8M
#define DATAGRAMS_PER_TURN	32

#define READABLE		BIT(0)

struct reader {
	struct shca_task task;		/* so that one CPU drains the socket, in order */
	const struct shca_service *service;
	struct socket *sock;		/* NULL if the family is off */
	void (*stock_data_ready)(struct sock *sk);
	u32 drops_counted;
};

struct shca_listener {
	struct list_head node;
	struct net *net;
	int vrf;
	unsigned int users;
	struct reader ipv4;
	struct reader ipv6;
};

/* Guards the list and each listener's users. */
static DEFINE_MUTEX(listeners_lock);
static LIST_HEAD(listeners);

/* Cheaper than a read that fails. What comes later comes with an event of its own. */
static bool is_empty(struct sock *sk)
{
	return skb_queue_empty_lockless(&udp_sk(sk)->reader_queue) &&
	       skb_queue_empty_lockless(&sk->sk_receive_queue);
}

static u32 drain(struct shca_task *task, u32 events)
{
	struct reader *reader = container_of(task, struct reader, task);
	struct sock *sk = reader->sock->sk;
	int err;

	for (int i = 0; i < DATAGRAMS_PER_TURN; i++) {
		struct sk_buff *skb = skb_recv_udp(sk, MSG_DONTWAIT, &err);
		struct shca_port *port;
		u32 drops;

		if (!skb)
			return err == -EAGAIN ? 0 : READABLE;

		drops = SOCK_SKB_CB(skb)->dropcount - reader->drops_counted;
		port = reader->service->receive(sock_net(sk), sk->sk_bound_dev_if, skb);
		consume_skb(skb);

		/* Whose they were is unknown, so the next port to receive counts them. */
		if ((s32)drops > 0 && port) {
			shca_drop(port, SHCA_DROP_SOCKET_FULL, drops);
			reader->drops_counted += drops;
		}
		if (is_empty(sk))
			return 0;
	}
	return READABLE;
}

static void data_ready(struct sock *sk)
{
	struct reader *reader;

	guard(rcu)();

	reader = rcu_dereference_sk_user_data(sk);
	if (reader)
		shca_task_run(&reader->task, READABLE);
}

/*
 * The socket of a VRF can have the port beside that of no VRF only if both allow
 * it. They do just while one is bound, so that nobody else gets a share.
 * Returns whether @net has any.
 */
static bool share_port(const struct shca_service *service, const struct net *net, bool share)
{
	struct shca_listener *listener;
	bool any = false;

	list_for_each_entry(listener, &listeners, node) {
		if (listener->ipv4.service != service || !net_eq(listener->net, net))
			continue;
		any = true;
		listener->ipv4.sock->sk->sk_reuseport = share;
		if (listener->ipv6.sock)
			listener->ipv6.sock->sk->sk_reuseport = share;
	}
	return any;
}

static int bind_port(const struct shca_service *service, struct socket *sock, int vrf)
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} addr = {};
	int err, on = 1;

	err = sock->ops->setsockopt(sock, SOL_UDP, UDP_GRO, KERNEL_SOCKPTR(&on), sizeof(on));
	if (!err && vrf)
		err = sock_bindtoindex(sock->sk, vrf, true);
	if (err)
		return err;

	if (sock->sk->sk_family == AF_INET) {
		if (vrf)
			ip_sock_set_pktinfo(sock->sk);
		addr.v4.sin_family = AF_INET;
		addr.v4.sin_port = htons(service->port);
	} else {
		sock->sk->sk_ipv6only = true;
		udp_set_no_check6_rx(sock->sk, true);
		addr.v6.sin6_family = AF_INET6;
		addr.v6.sin6_port = htons(service->port);
	}

	sock->sk->sk_reuseport = share_port(service, sock_net(sock->sk), true);
	err = kernel_bind(sock, (void *)&addr, sizeof(addr));
	sock->sk->sk_reuseport = false;
	share_port(service, sock_net(sock->sk), false);
	return err;
}

static int reader_open(struct reader *reader, struct net *net, int vrf, int family)
{
	struct socket *sock;
	struct sock *sk;
	int err;

	err = shca_udp_socket(net, family, &sock);
	if (err)
		return err;

	err = bind_port(reader->service, sock, vrf);
	if (err) {
		sock_release(sock);
		return err;
	}

	sk = sock->sk;
	WRITE_ONCE(sk->sk_rcvbuf, RECEIVE_BUFFER);
	sock_set_flag(sk, SOCK_RXQ_OVFL);
#ifdef CONFIG_NET_RX_BUSY_POLL
	WRITE_ONCE(sk->sk_ll_usec, 0);	/* we read from inside the poll loop */
#endif

	shca_task_init(&reader->task, drain);
	reader->sock = sock;
	reader->stock_data_ready = sk->sk_data_ready;
	rcu_assign_sk_user_data(sk, reader);
	WRITE_ONCE(sk->sk_data_ready, data_ready);
	return 0;
}

static void reader_close(struct reader *reader)
{
	struct socket *sock = reader->sock;

	if (!sock)
		return;

	WRITE_ONCE(sock->sk->sk_data_ready, reader->stock_data_ready);
	rcu_assign_sk_user_data(sock->sk, NULL);
	synchronize_rcu_expedited();
	shca_task_pause(&reader->task);
	sock_release(sock);
}

static struct shca_listener *listener_open(const struct shca_service *service, struct net *net,
					   int vrf)
{
	struct shca_listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	int err;

	if (!listener)
		return ERR_PTR(-ENOMEM);

	listener->ipv4.service = service;
	listener->ipv6.service = service;
	err = reader_open(&listener->ipv4, net, vrf, AF_INET);
	if (!err) {
		err = reader_open(&listener->ipv6, net, vrf, AF_INET6);
		if (err == -EAFNOSUPPORT)
			err = 0;
	}
	if (err) {
		reader_close(&listener->ipv4);
		kfree(listener);
		return ERR_PTR(err);
	}

	listener->net = net;
	listener->vrf = vrf;
	listener->users = 1;
	list_add(&listener->node, &listeners);
	return listener;
}

struct shca_listener *shca_listener_get(const struct shca_service *service, struct net *net,
					int vrf)
{
	struct shca_listener *listener;

	guard(mutex)(&listeners_lock);

	list_for_each_entry(listener, &listeners, node) {
		if (listener->ipv4.service == service && net_eq(listener->net, net) &&
		    listener->vrf == vrf) {
			listener->users++;
			return listener;
		}
	}
	return listener_open(service, net, vrf);
}

void shca_listener_put(struct shca_listener *listener)
{
	guard(mutex)(&listeners_lock);

	if (--listener->users)
		return;

	list_del(&listener->node);
	reader_close(&listener->ipv6);
	reader_close(&listener->ipv4);
	kfree(listener);
}
