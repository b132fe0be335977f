// SPDX-License-Identifier: GPL-2.0
#include <linux/hashtable.h>
#include <net/sock.h>
#include <rdma/ib_cache.h>

#include "link/gid.h"
#include "link/listener.h"

/* What one address may have waiting in the queues of its interface. */
#define SEND_BUFFER	SZ_256K

/* Guards all_gids and each port's gids[]. */
static DEFINE_MUTEX(gids_lock);
static DEFINE_HASHTABLE(all_gids, 8);

static u32 gid_key(const struct net *net, const union ib_gid *gid)
{
	return ipv6_addr_hash(shca_gid_in6(gid)) ^ net_hash_mix(net);
}

static bool gid_is(const struct shca_gid *entry, const struct net *net, const union ib_gid *gid)
{
	return net_eq(entry->net, net) &&
	       ipv6_addr_equal(shca_gid_in6(&entry->gid), shca_gid_in6(gid));
}

/* An IPv6 link-local address means something on its own interface only. */
static bool is_link_local(const union ib_gid *gid)
{
	return ipv6_addr_type(shca_gid_in6(gid)) & IPV6_ADDR_LINKLOCAL;
}

struct shca_gid *shca_gid_source(struct shca_roce *roce, const struct shca_av *av)
{
	for (int i = 0; i < SHCA_GID_TABLE_LEN; i++) {
		struct shca_gid *gid;

		gid = rcu_dereference(roce->gids[(av->sgid_index + i) % SHCA_GID_TABLE_LEN]);
		if (gid && !memcmp(&gid->gid, &av->sgid, sizeof(av->sgid)))
			return gid;
	}
	return NULL;
}

bool shca_gid_is_own(const struct shca_gid *source, const union ib_gid *dgid)
{
	struct shca_gid *gid;

	hash_for_each_possible_rcu(all_gids, gid, node, gid_key(source->net, dgid))
		if (gid->roce == source->roce && gid_is(gid, source->net, dgid) &&
		    (gid->ndev == source->ndev || !is_link_local(dgid)))
			return true;
	return false;
}

/*
 * An address can be on several interfaces, and an interface under several ports.
 * The interface that the packet came in on wins, and then the port that sits
 * right on it, such as that of a VLAN over that of its parent.
 */
struct shca_gid *shca_gid_receiver(const struct net *net, const union ib_gid *dgid, int ifindex)
{
	struct shca_gid *gid, *best = NULL;
	int best_score = -1;

	hash_for_each_possible_rcu(all_gids, gid, node, gid_key(net, dgid)) {
		bool came_in_here = gid->ndev->ifindex == ifindex;
		int score = 2 * came_in_here + (gid->ndev == gid->roce->ndev);

		if (score > best_score && gid_is(gid, net, dgid) &&
		    (came_in_here || !is_link_local(dgid))) {
			best = gid;
			best_score = score;
		}
	}
	return best;
}

/*
 * Packets can outlive this module in a qdisc. So the socket keeps its stock
 * sk_write_space, and we wait on it as a process would.
 */
static int sock_writable(wait_queue_entry_t *waiter, unsigned int mode, int sync, void *key)
{
	struct shca_gid *gid = container_of(waiter, struct shca_gid, sock_waiter);

	list_del_init(&waiter->entry);
	wake_up_all(&gid->roce->port.writable);
	return 0;
}

bool shca_gid_has_room(struct shca_gid *gid, struct shca_path *path)
{
	wait_queue_head_t *queue = &gid->sock->wq.wait;
	struct sock *sk = gid->sock->sk;

	if (sk_wmem_alloc_get(sk) < SEND_BUFFER)
		return true;

	shca_path_wait(&gid->roce->port, path);
	scoped_guard(spinlock_irqsave, &queue->lock)
		if (list_empty(&gid->sock_waiter.entry))
			__add_wait_queue(queue, &gid->sock_waiter);

	/* Pairs with skwq_has_sleeper(): the last packet may have left meanwhile. */
	smp_mb();
	return sk_wmem_alloc_get(sk) < SEND_BUFFER;
}

static int open_sockets(struct shca_gid *gid)
{
	int family = shca_gid_is_ipv4(&gid->gid) ? AF_INET : AF_INET6;
	int err;

	gid->listener = shca_listener_get(gid->net);
	if (IS_ERR(gid->listener))
		return PTR_ERR(gid->listener);

	err = sock_create_kern(gid->net, family, SOCK_DGRAM, IPPROTO_UDP, &gid->sock);
	if (err == -EAFNOSUPPORT)
		return 0;	/* the default GID still serves for loopback */
	if (err) {
		shca_listener_put(gid->listener);
		return err;
	}

	gid->sock->sk->sk_sndbuf = SEND_BUFFER;
	init_waitqueue_func_entry(&gid->sock_waiter, sock_writable);
	INIT_LIST_HEAD(&gid->sock_waiter.entry);
	return 0;
}

static void close_sockets(struct shca_gid *gid)
{
	if (gid->sock) {
		scoped_guard(spinlock_irqsave, &gid->sock->wq.wait.lock)
			list_del_init(&gid->sock_waiter.entry);
		sock_release(gid->sock);
		wake_up_all(&gid->roce->port.writable);
	}
	shca_listener_put(gid->listener);
}

static int publish(struct shca_gid *gid)
{
	int err;

	guard(mutex)(&gids_lock);

	err = open_sockets(gid);
	if (err)
		return err;

	hash_add_rcu(all_gids, &gid->node, gid_key(gid->net, &gid->gid));
	rcu_assign_pointer(gid->roce->gids[gid->index], gid);
	atomic64_inc_return(&gid->roce->generation);
	return 0;
}

static void remove_gid(struct shca_gid *gid)
{
	lockdep_assert_held(&gids_lock);

	hash_del_rcu(&gid->node);
	RCU_INIT_POINTER(gid->roce->gids[gid->index], NULL);
	atomic64_inc_return(&gid->roce->generation);
	synchronize_rcu_expedited();

	close_sockets(gid);
	kfree(gid);
}

int shca_gid_add(struct shca_port *port, const struct ib_gid_attr *attr)
{
	struct shca_gid *gid;
	struct net *net;
	int err;

	gid = kzalloc(sizeof(*gid), GFP_KERNEL);
	if (!gid)
		return -ENOMEM;

	gid->gid = attr->gid;
	gid->roce = to_roce(port);
	gid->index = attr->index;
	gid->ndev = rcu_dereference_protected(attr->ndev, true);
	err = rdma_read_gid_l2_fields(attr, &gid->vlan_id, NULL);
	if (err)
		goto out;

	/*
	 * Holding the namespace for longer would keep it from ever going, so
	 * shca_gid_net_exit() takes over. One that is already going needs no address.
	 */
	scoped_guard(rcu)
		net = maybe_get_net(dev_net(gid->ndev));
	if (!net)
		goto out;

	gid->net = net;
	err = publish(gid);
	put_net(net);
	if (!err)
		return 0;
out:
	kfree(gid);
	return err;
}

void shca_gid_del(struct shca_port *port, const struct ib_gid_attr *attr)
{
	struct shca_gid *gid;

	guard(mutex)(&gids_lock);

	gid = rcu_dereference_protected(to_roce(port)->gids[attr->index],
					lockdep_is_held(&gids_lock));
	if (gid)
		remove_gid(gid);
}

/* The core removes addresses from a workqueue, which may be too late for our sockets. */
void shca_gid_net_exit(struct net *net)
{
	struct hlist_node *next;
	struct shca_gid *gid;
	int bucket;

	guard(mutex)(&gids_lock);

	hash_for_each_safe(all_gids, bucket, next, gid, node)
		if (net_eq(gid->net, net))
			remove_gid(gid);
}
