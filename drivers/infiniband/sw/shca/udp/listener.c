// SPDX-License-Identifier: GPL-2.0
/*
 * Listeners use plain UDP sockets with UDP_GRO, not tunnel sockets, because the stack cuts a GRO
 * skb into packets again before it calls encap_rcv.
 */
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/udp.h>

#include "udp/listener.h"
#include "udp/udp.h"

struct reader {
	struct shca_rx_queues *rxqs;
	struct socket *sock;		/* NULL if the address family is disabled */
	void (*stock_data_ready)(struct sock *sk);

	/* Keeps datagrams in order from the socket to the RX queues. */
	spinlock_t lock;
	/* The socket's drops already added to rxqs->dropped; under lock. */
	u32 drops_counted;
};

struct shca_listener {
	struct list_head node;
	unsigned int users;
	struct reader ipv4;
	struct reader ipv6;
	struct shca_rx_queues rxqs;
};

/* Guards the list of listeners and each one's count of users. */
static DEFINE_MUTEX(listeners_lock);
static LIST_HEAD(listeners);

/*
 * Testing for an empty socket is cheaper than a read that fails. A datagram that arrives after the
 * test causes another call of sk_data_ready.
 */
static bool shca_listener_is_empty(struct sock *sk)
{
	return skb_queue_empty_lockless(&udp_sk(sk)->reader_queue) &&
	       skb_queue_empty_lockless(&sk->sk_receive_queue);
}

static void shca_listener_count_drops(struct reader *reader,
				      const struct sk_buff *skb) __must_hold(&reader->lock)
{
	s32 drops = SOCK_SKB_CB(skb)->dropcount - reader->drops_counted;

	if (drops > 0) {
		atomic_add(drops, &reader->rxqs->dropped);
		reader->drops_counted += drops;
	}
}

/*
 * Moves all datagrams from the socket to the RX queues. The loop is bounded, because every other
 * producer blocks on reader->lock after one skb.
 */
static struct shca_rx_ticket shca_listener_drain(struct reader *reader,
						 struct sock *sk) __must_hold(&reader->lock)
{
	struct shca_rx_ticket ticket = {};
	int err = 0;

	for (bool last = shca_listener_is_empty(sk); !last && err != -EAGAIN;) {
		struct sk_buff *skb = skb_recv_udp(sk, MSG_DONTWAIT, &err);

		last = shca_listener_is_empty(sk);
		if (skb) {
			shca_listener_count_drops(reader, skb);
			ticket = shca_rx_queue_admit(reader->rxqs, skb, last);
		}
	}
	return ticket;
}

static void shca_listener_data_ready(struct sock *sk)
{
	struct shca_rx_ticket ticket;
	struct reader *reader;

	guard(rcu)();

	reader = rcu_dereference_sk_user_data(sk);
	if (!reader)
		return;

	local_bh_disable();
	spin_lock(&reader->lock);
	ticket = shca_listener_drain(reader, sk);
	spin_unlock(&reader->lock);
	shca_rx_queue_process(ticket);
	local_bh_enable();
}

/*
 * A socket in a VRF and a socket outside any VRF can bind the same UDP port only if both have
 * SO_REUSEPORT. This function sets or clears that option on all sockets of @proto in @net. The
 * option is set only during a bind, so that no process can join the reuseport group. Returns
 * whether @net has any such socket.
 */
static bool shca_listener_share_port(const struct shca_udp_proto *proto, const struct net *net,
				     bool share)
{
	struct shca_listener *listener;
	bool any = false;

	list_for_each_entry(listener, &listeners, node) {
		if (listener->rxqs.proto != proto || !net_eq(listener->rxqs.net, net))
			continue;
		any = true;
		listener->ipv4.sock->sk->sk_reuseport = share;
		if (listener->ipv6.sock)
			listener->ipv6.sock->sk->sk_reuseport = share;
	}
	return any;
}

static int shca_listener_bind_port(const struct shca_udp_proto *proto, struct socket *sock, int vrf)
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
		addr.v4.sin_port = htons(proto->port);
	} else {
		sock->sk->sk_ipv6only = true;
		udp_set_no_check6_rx(sock->sk, true);
		addr.v6.sin6_family = AF_INET6;
		addr.v6.sin6_port = htons(proto->port);
	}

	sock->sk->sk_reuseport = shca_listener_share_port(proto, sock_net(sock->sk), true);
	err = kernel_bind(sock, (void *)&addr, sizeof(addr));
	sock->sk->sk_reuseport = false;
	shca_listener_share_port(proto, sock_net(sock->sk), false);
	return err;
}

static int shca_listener_reader_open(struct reader *reader, struct shca_rx_queues *rxqs, int family)
{
	struct socket *sock;
	struct sock *sk;
	int err;

	err = shca_udp_socket(rxqs->net, family, &sock);
	if (err)
		return err;

	err = shca_listener_bind_port(rxqs->proto, sock, rxqs->vrf);
	if (err) {
		sock_release(sock);
		return err;
	}

	sk = sock->sk;
	WRITE_ONCE(sk->sk_rcvbuf, SHCA_RECEIVE_BUFFER);
	sock_set_flag(sk, SOCK_RXQ_OVFL);
#ifdef CONFIG_NET_RX_BUSY_POLL
	/* Turn busy polling off, since this socket is read from inside the NAPI poll. */
	WRITE_ONCE(sk->sk_ll_usec, 0);
#endif

	spin_lock_init(&reader->lock);
	reader->rxqs = rxqs;
	reader->sock = sock;
	reader->stock_data_ready = sk->sk_data_ready;
	rcu_assign_sk_user_data(sk, reader);
	WRITE_ONCE(sk->sk_data_ready, shca_listener_data_ready);
	return 0;
}

static void shca_listener_reader_close(struct reader *reader)
{
	struct socket *sock = reader->sock;

	if (!sock)
		return;

	WRITE_ONCE(sock->sk->sk_data_ready, reader->stock_data_ready);
	rcu_assign_sk_user_data(sock->sk, NULL);
	synchronize_rcu_expedited();
	sock_release(sock);
}

static void shca_listener_close(struct shca_listener *listener)
{
	shca_listener_reader_close(&listener->ipv6);
	shca_listener_reader_close(&listener->ipv4);
	shca_rx_queues_destroy(&listener->rxqs);
	kfree(listener);
}

static struct shca_listener *shca_listener_open(const struct shca_udp_proto *proto, struct net *net,
						int vrf)
{
	struct shca_listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	int err;

	if (!listener)
		return ERR_PTR(-ENOMEM);

	shca_rx_queues_init(&listener->rxqs, proto, net, vrf);
	err = shca_listener_reader_open(&listener->ipv4, &listener->rxqs, AF_INET);
	if (!err) {
		err = shca_listener_reader_open(&listener->ipv6, &listener->rxqs, AF_INET6);
		if (err == -EAFNOSUPPORT)
			err = 0;
	}
	if (err) {
		shca_listener_close(listener);
		return ERR_PTR(err);
	}

	listener->users = 1;
	list_add(&listener->node, &listeners);
	return listener;
}

struct shca_listener *shca_listener_get(const struct shca_udp_proto *proto, struct net *net,
					int vrf)
{
	struct shca_listener *listener;

	guard(mutex)(&listeners_lock);

	list_for_each_entry(listener, &listeners, node) {
		if (listener->rxqs.proto == proto && net_eq(listener->rxqs.net, net) &&
		    listener->rxqs.vrf == vrf) {
			listener->users++;
			return listener;
		}
	}
	return shca_listener_open(proto, net, vrf);
}

void shca_listener_put(struct shca_listener *listener)
{
	guard(mutex)(&listeners_lock);

	if (--listener->users)
		return;

	list_del(&listener->node);
	shca_listener_close(listener);
}
