// SPDX-License-Identifier: GPL-2.0
/*
 * The sockets of one address family form an SO_REUSEPORT group, over which the stack spreads flows
 * by their addresses and ports. Only the first socket is bound. If all were, each look-up would
 * pass over the sockets of all other groups on the port, and each would get every multicast packet.
 */
#include <net/ipv6.h>
#include <net/sock_reuseport.h>
#include <net/udp.h>

#include "udp/listener.h"

/* With several RX queues for each CPU, the flows of different CPUs seldom share one. */
#define QUEUES_PER_CPU	8
#define MAX_QUEUES	64U

/* Guards the list of listeners and each one's count of users. */
static DEFINE_MUTEX(listeners_lock);
static LIST_HEAD(listeners);

static bool shca_listener_is_for(const struct shca_listener *listener,
				 const struct shca_udp_proto *proto, const struct net *net)
{
	return listener->rxqs->proto == proto && net_eq(sock_net(listener->rxqs->sock->sk), net);
}

/* Returns whether another VRF of @net has a listener for @proto. */
static bool shca_listener_has_twin(const struct shca_udp_proto *proto, const struct net *net)
{
	const struct shca_listener *listener;

	list_for_each_entry(listener, &listeners, node)
		if (shca_listener_is_for(listener, proto, net))
			return true;
	return false;
}

static int shca_listener_bind(const struct shca_rx_queue *rxq)
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} addr = {};
	struct sock *sk = rxq->sock->sk;
	int err;

	if (sk->sk_family == AF_INET) {
		addr.v4.sin_family = AF_INET;
		addr.v4.sin_port = htons(rxq->proto->port);
	} else {
		addr.v6.sin6_family = AF_INET6;
		addr.v6.sin6_port = htons(rxq->proto->port);
	}

	/*
	 * SO_REUSEPORT shares a port only among the sockets of one user. No process has this user
	 * ID, so the listeners of different VRFs can share the port, and nobody else can. The
	 * option is set for the bind only if need be, since it turns -ENOMEM into -EADDRINUSE.
	 */
	sk->sk_uid = INVALID_UID;
	SOCK_INODE(rxq->sock)->i_uid = INVALID_UID;
	sk->sk_reuseport = shca_listener_has_twin(rxq->proto, sock_net(sk));
	err = kernel_bind(rxq->sock, (void *)&addr, sizeof(addr)) ?: reuseport_alloc(sk, true);
	if (err)
		return err;
	sk->sk_reuseport = true;

	/*
	 * No socket of the group is connected. The flag only makes a look-up go on past the first
	 * group that matches. With udp_l3mdev_accept, the group outside any VRF could otherwise
	 * take the packets of a VRF that has its own.
	 */
	reuseport_has_conns_set(sk);
	return 0;
}

static int shca_listener_open_group(struct shca_rx_queue *rxqs, u32 count,
				    const struct shca_udp_proto *proto, struct net *net, int vrf,
				    int family)
{
	int err = shca_rx_queue_open(rxqs, proto, net, vrf, family) ?: shca_listener_bind(rxqs);

	for (u32 i = 1; !err && i < count; i++) {
		err = shca_rx_queue_open(&rxqs[i], proto, net, vrf, family);
		if (err)
			break;

		/* A look-up scores the socket that it selects, and takes no reference to it. */
		udp_sk(rxqs[i].sock->sk)->udp_port_hash = proto->port;
		sock_set_flag(rxqs[i].sock->sk, SOCK_RCU_FREE);
		err = reuseport_add_sock(rxqs[i].sock->sk, rxqs->sock->sk, true);
	}
	return err;
}

static void shca_listener_close(struct shca_listener *listener)
{
	for (u32 i = 0; i < 2 * listener->per_family; i++)
		shca_rx_queue_stop(&listener->rxqs[i]);
	synchronize_rcu_expedited();
	for (u32 i = 0; i < 2 * listener->per_family; i++)
		shca_rx_queue_release(&listener->rxqs[i]);
	kfree(listener);
}

static struct shca_listener *shca_listener_open(const struct shca_udp_proto *proto, struct net *net,
						int vrf)
{
	u32 count = proto->concurrent ? min(QUEUES_PER_CPU * num_online_cpus(), MAX_QUEUES) : 1;
	struct shca_listener *listener;
	int err;

	listener = kzalloc(struct_size(listener, rxqs, 2 * count), GFP_KERNEL);
	if (!listener)
		return ERR_PTR(-ENOMEM);

	listener->per_family = count;
	err = shca_listener_open_group(listener->rxqs, count, proto, net, vrf, AF_INET);
	if (!err) {
		err = shca_listener_open_group(listener->rxqs + count, count, proto, net, vrf,
					       AF_INET6);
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
		if (shca_listener_is_for(listener, proto, net) && listener->rxqs->vrf == vrf) {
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
