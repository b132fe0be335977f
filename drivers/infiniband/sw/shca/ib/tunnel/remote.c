// SPDX-License-Identifier: GPL-2.0
/*
 * The life cycle of a remote cable's end, and the hellos by which its link comes up and goes down.
 */
#include <linux/hashtable.h>
#include <linux/random.h>
#include <net/ipv6.h>
#include <net/l3mdev.h>

#include "ib/node.h"
#include "ib/tunnel/remote.h"
#include "udp/udp.h"

/*
 * The peer counts as gone after SILENT_TICKS of silence. That is counted in runs of hello_work and
 * not by the clock, so that a host that was suspended does not take its link down on resume.
 */
#define TICK		(HZ / 2)
#define SILENT_TICKS	6

/* A trial comes with each hello, and counts for this long. */
#define TRIAL_TICKS	3

/*
 * The socket's send buffer. Data VLs may fill half of it, which is also the level below which the
 * socket wakes its writers.
 */
#define SEND_BUFFER	SZ_512K

/* All remote cables. Read under RCU, and written under shca_topology_lock. */
static DEFINE_HASHTABLE(remotes, 8);

static u32 shca_remote_key_of(const union ib_gid *address, u16 id)
{
	return ipv6_addr_hash(shca_gid_in6(address)) ^ id;
}

struct shca_remote *shca_remote_find(const struct net *net, const union ib_gid *address, u16 id)
{
	struct shca_remote *remote;

	guard(rcu)();

	hash_for_each_possible_rcu(remotes, remote, node, shca_remote_key_of(address, id))
		if (net_eq(remote->far.net, net) && remote->far.id == id &&
		    !memcmp(&remote->far.address, address, sizeof(*address)))
			return remote;
	return NULL;
}

static void shca_remote_send_hello_now(struct shca_remote *remote)
{
	mod_delayed_work(system_highpri_wq, &remote->hello_work, 0);
}

static void shca_remote_new_epoch(struct shca_remote *remote)
{
	WRITE_ONCE(remote->epoch, get_random_u32() ?: 1);
}

void shca_remote_restart(struct shca_remote *remote)
{
	shca_remote_new_epoch(remote);
	shca_remote_send_hello_now(remote);
}

static struct shca_cable_hello shca_remote_hello_of(const struct shca_remote *remote,
						    struct shca_abilities offer)
{
	return (struct shca_cable_hello){
		.hdr = shca_remote_hdr(remote, SHCA_CABLE_HELLO),
		.own_epoch = cpu_to_be32(remote->epoch),
		.widths = offer.widths,
		.speeds = offer.speeds,
		.port = remote->port->num,
		.features = SHCA_CABLE_CREDITS |
			    (remote->trial_ticks ? SHCA_CABLE_TRIALS_ARRIVE : 0),
		.guid = remote->port->node->guid,
	};
}

static void shca_remote_send_hello(struct shca_remote *remote, const struct shca_cable_hello *hello)
{
	local_bh_disable();
	rcu_read_lock();
	shca_remote_send_control(remote, hello, sizeof(*hello));
	shca_remote_send_trial(remote);
	rcu_read_unlock();
	local_bh_enable();
}

static bool shca_remote_is_plugged(const struct shca_remote *remote) __must_hold(&shca_fabric_lock)
{
	return rcu_access_pointer(remote->port->remote) == remote;
}

static void shca_remote_tick(struct shca_remote *remote) __must_hold(&shca_fabric_lock)
{
	u8 silent = READ_ONCE(remote->silent_ticks);

	remote->next_tick = jiffies + TICK;
	if (remote->trial_ticks)
		remote->trial_ticks--;
	if (silent < SILENT_TICKS) {
		WRITE_ONCE(remote->silent_ticks, silent + 1);
		return;
	}

	remote->peer_version = 0;
	if (remote->peer_epoch) {
		WRITE_ONCE(remote->peer_epoch, 0);
		shca_link_restart(remote->port);
	}
}

static void shca_remote_hello_work(struct work_struct *work)
{
	struct shca_remote *remote = container_of(work, struct shca_remote, hello_work.work);
	struct shca_cable_hello hello;
	bool plugged;

	spin_lock_bh(&shca_fabric_lock);
	plugged = shca_remote_is_plugged(remote);
	if (plugged) {
		if (time_after_eq(jiffies, remote->next_tick))
			shca_remote_tick(remote);
		hello = shca_remote_hello_of(remote, remote->port->link.offered);
		queue_delayed_work(system_highpri_wq, &remote->hello_work, TICK);
	}
	spin_unlock_bh(&shca_fabric_lock);

	if (!plugged)
		return;

	shca_remote_send_hello(remote, &hello);
	shca_egress_post(&remote->port->egress, SHCA_EGRESS_GRANT);
}

/*
 * The peer has begun to train. Our link goes down too, but we need a new epoch only if our offer
 * has changed.
 */
static void shca_remote_peer_restarted(struct shca_remote *remote,
				       const struct shca_cable_hello *hello)
{
	struct shca_phys_port *port = remote->port;

	WRITE_ONCE(remote->peer_epoch, be32_to_cpu(hello->own_epoch));
	WRITE_ONCE(remote->peer_guid, hello->guid);
	WRITE_ONCE(remote->peer_has_credits, hello->features & SHCA_CABLE_CREDITS);
	remote->peer_port = hello->port;
	shca_link_down(port);
	if (!shca_same_abilities(port->link.offered, shca_link_offer(port)))
		shca_link_restart(port);
	shca_remote_send_hello_now(remote);
}

static void shca_remote_handle_hello(struct shca_remote *remote,
				     const struct shca_cable_hello *hello)
	__must_hold(&shca_fabric_lock)
{
	u32 theirs = be32_to_cpu(hello->own_epoch), ours = be32_to_cpu(hello->hdr.epoch);
	struct shca_phys_port *port = remote->port;

	/*
	 * While the link is up, ignore a hello that does not echo our epoch, so that an off-path
	 * sender cannot take the link down.
	 */
	if (shca_link_is_up(port) && ours != remote->epoch)
		return;
	if (hello->hdr.version != SHCA_CABLE_VERSION) {
		remote->peer_version = hello->hdr.version;
		WRITE_ONCE(remote->silent_ticks, 0);
		return;
	}
	if (!theirs || theirs == remote->epoch)
		return;

	WRITE_ONCE(remote->silent_ticks, 0);
	WRITE_ONCE(remote->gso_works, hello->features & SHCA_CABLE_TRIALS_ARRIVE);
	remote->peer_version = 0;
	if (theirs != remote->peer_epoch)
		shca_remote_peer_restarted(remote, hello);
	if (ours == remote->epoch && !shca_link_is_up(port))
		shca_link_up(port, (struct shca_abilities){ hello->widths, hello->speeds });
}

void shca_remote_receive_hello(struct shca_remote *remote, const struct shca_cable_hello *hello)
{
	spin_lock(&shca_fabric_lock);
	if (shca_remote_is_plugged(remote))
		shca_remote_handle_hello(remote, hello);
	spin_unlock(&shca_fabric_lock);
}

void shca_remote_receive_trial(struct shca_remote *remote, const struct shca_cable_hdr *trial)
{
	spin_lock(&shca_fabric_lock);
	if (shca_remote_is_plugged(remote) && be32_to_cpu(trial->epoch) == remote->epoch) {
		if (!remote->trial_ticks)
			shca_remote_send_hello_now(remote);
		remote->trial_ticks = TRIAL_TICKS;
	}
	spin_unlock(&shca_fabric_lock);
}

static int shca_remote_sock_has_room(wait_queue_entry_t *waiter, unsigned int mode, int sync,
				     void *key)
{
	struct shca_remote *remote = container_of(waiter, struct shca_remote, sock_waiter);

	if (atomic_xchg(&remote->refused, 0))
		shca_egress_post(&remote->port->egress, SHCA_EGRESS_WORK);
	return 0;
}

static int shca_remote_open_sockets(struct shca_remote *remote)
{
	int family = shca_gid_is_ipv4(&remote->far.address) ? AF_INET : AF_INET6;
	int err = shca_udp_socket(remote->far.net, family, &remote->sock);

	if (err)
		return err;

	remote->sock->sk->sk_sndbuf = SEND_BUFFER;
	remote->listener = shca_listener_get(&shca_cable_proto, remote->far.net, remote->vrf);
	if (IS_ERR(remote->listener))
		sock_release(remote->sock);
	return PTR_ERR_OR_ZERO(remote->listener);
}

struct shca_remote *shca_remote_create(struct shca_phys_port *port, const struct shca_far_end *far)
{
	struct shca_remote *remote = kvzalloc(sizeof(*remote), GFP_KERNEL);
	struct net_device *ndev = port->node->ndev;
	int err;

	if (!remote)
		return ERR_PTR(-ENOMEM);

	remote->port = port;
	remote->far = *far;
	if (ndev && !(ndev->flags & IFF_LOOPBACK)) {
		remote->oif = ndev->ifindex;
		remote->vrf = l3mdev_master_ifindex(ndev);
	}
	remote->next_tick = jiffies;
	INIT_DELAYED_WORK(&remote->hello_work, shca_remote_hello_work);

	err = shca_remote_open_sockets(remote);
	if (err) {
		kvfree(remote);
		return ERR_PTR(err);
	}

	init_waitqueue_func_entry(&remote->sock_waiter, shca_remote_sock_has_room);
	add_wait_queue(sk_sleep(remote->sock->sk), &remote->sock_waiter);
	hash_add_rcu(remotes, &remote->node, shca_remote_key_of(&far->address, far->id));
	return remote;
}

void shca_remote_destroy(struct shca_remote *remote)
{
	struct shca_cable_hello goodbye;

	hash_del_rcu(&remote->node);
	synchronize_rcu_expedited();
	cancel_delayed_work_sync(&remote->hello_work);

	/* Send a last hello that offers nothing, so that the peer need not wait for a timeout. */
	shca_remote_new_epoch(remote);
	goodbye = shca_remote_hello_of(remote, (struct shca_abilities){});
	if (check_net(remote->far.net))
		shca_remote_send_hello(remote, &goodbye);

	remove_wait_queue(sk_sleep(remote->sock->sk), &remote->sock_waiter);
	shca_listener_put(remote->listener);
	sock_release(remote->sock);
	kvfree(remote);
}
