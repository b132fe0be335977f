// SPDX-License-Identifier: GPL-2.0
#include <linux/hashtable.h>
#include <net/l3mdev.h>
#include <rdma/ib_cache.h>

#include "roce/address.h"
#include "roce/roce.h"
#include "roce/route.h"
#include "udp/listener.h"

#define REPAIR_INTERVAL	HZ

/* Guards the two hash tables, v1_gids, and each port's gids[]. */
static DEFINE_MUTEX(gids_lock);
static DEFINE_HASHTABLE(all_gids, 8);
static DEFINE_HASHTABLE(gids_by_ifindex, 8);
static unsigned int v1_gids;

static struct packet_type v1_packets __read_mostly = {
	.type = cpu_to_be16(ETH_P_IBOE),
	.func = shca_roce_v1_receive,
};

static u32 shca_gid_key(const struct net *net, const union ib_gid *gid)
{
	return ipv6_addr_hash(shca_gid_in6(gid)) ^ net_hash_mix(net);
}

static u32 shca_gid_ifindex_key(const struct net *net, int ifindex)
{
	return ifindex ^ net_hash_mix(net);
}

/* Returns whether @gid can receive a packet for @dgid that entered the host as @in says. */
static bool shca_gid_in_reach(const struct shca_gid *gid, const struct shca_ingress *in,
			      const union ib_gid *dgid)
{
	if (!net_eq(gid->net, in->net) || gid->v1 != in->v1)
		return false;

	/* RoCEv1, multicast and link-local addresses are valid on their own interface only. */
	if (in->v1 || shca_gid_is_multicast(dgid) ||
	    (ipv6_addr_type(shca_gid_in6(dgid)) & IPV6_ADDR_LINKLOCAL))
		return gid->ndev->ifindex == in->ifindex;
	return READ_ONCE(gid->vrf) == in->vrf;
}

static bool shca_gid_is_in_scope(const struct shca_gid *gid, struct shca_scope scope)
{
	const struct shca_scope own = shca_gid_scope(gid);

	return shca_same_scope(&own, &scope);
}

struct shca_gid *shca_gid_source(struct shca_roce_port *roce, const struct shca_av *av)
{
	for (int i = 0; i < SHCA_GID_TABLE_LEN; i++) {
		struct shca_gid *gid;

		gid = rcu_dereference(roce->gids[(av->sgid_index + i) % SHCA_GID_TABLE_LEN]);
		if (gid && gid->v1 == av->v1 && shca_same_gid(&gid->gid, &av->sgid) &&
		    shca_gid_is_in_scope(gid, av->scope))
			return gid;
	}
	return NULL;
}

struct shca_gid *shca_gid_find_own(const struct shca_gid *source, const union ib_gid *dgid)
{
	const struct shca_ingress in = {
		.net = source->net,
		.vrf = READ_ONCE(source->vrf),
		.ifindex = source->ndev->ifindex,
		.v1 = source->v1,
	};
	struct shca_gid *gid, *found = NULL;

	/* If two VLANs have the address, choose the sender's own VLAN. */
	hash_for_each_possible_rcu(all_gids, gid, node, shca_gid_key(source->net, dgid))
		if (gid->roce == source->roce && shca_same_gid(&gid->gid, dgid) &&
		    shca_gid_in_reach(gid, &in, dgid) &&
		    (!found || shca_gid_is_in_scope(gid, shca_gid_scope(source))))
			found = gid;
	return found;
}

/*
 * Ranks the GIDs that could receive a packet. An address can be on several interfaces, and an
 * interface under several ports, as when a VLAN and its parent each have a device. The interface
 * that the packet came in on wins, and then the port that has the QP. All ports have QP 1, so a tie
 * is decided as the connection manager does: a device that the namespace may use wins, and
 * shca_gid_pick_better() then takes the oldest.
 */
static int shca_gid_rank(const struct shca_gid *gid, const struct shca_ingress *in,
			 const union ib_gid *dgid)
{
	struct shca_port *port = &gid->roce->port;

	return 4 * (gid->ndev->ifindex == in->ifindex) + 2 * port->owns(port, in->qpn, dgid) +
	       rdma_dev_access_netns(gid->roce->ibdev, in->net);
}

static struct shca_gid *shca_gid_pick_better(struct shca_gid *best, struct shca_gid *gid,
					     const struct shca_ingress *in,
					     const union ib_gid *dgid)
{
	int lead;

	if (!shca_gid_in_reach(gid, in, dgid))
		return best;
	if (!best)
		return gid;

	lead = shca_gid_rank(gid, in, dgid) - shca_gid_rank(best, in, dgid);
	return lead > 0 || (!lead && gid->roce->serial < best->roce->serial) ? gid : best;
}

struct shca_gid *shca_gid_receiver(const struct shca_ingress *in, const union ib_gid *dgid)
{
	struct shca_gid *gid, *best = NULL;

	if (shca_gid_is_multicast(dgid)) {
		hash_for_each_possible_rcu(gids_by_ifindex, gid, ifindex_node,
					   shca_gid_ifindex_key(in->net, in->ifindex))
			best = shca_gid_pick_better(best, gid, in, dgid);
		return best;
	}

	hash_for_each_possible_rcu(all_gids, gid, node, shca_gid_key(in->net, dgid))
		if (shca_same_gid(&gid->gid, dgid))
			best = shca_gid_pick_better(best, gid, in, dgid);
	return best;
}

static void shca_gid_repair_later(struct shca_roce_port *roce)
{
	queue_delayed_work(system_long_wq, &roce->repair, REPAIR_INTERVAL);
}

/* Another socket may have UDP port 4791 now and close later, so a failed open is retried. */
static int shca_gid_open_listener(struct shca_gid *gid)
{
	struct shca_listener *listener = shca_listener_get(&shca_roce_proto, gid->net, gid->vrf);

	if (IS_ERR(listener)) {
		shca_gid_repair_later(gid->roce);
		return PTR_ERR(listener);
	}

	gid->listener = listener;
	return 0;
}

static void shca_gid_start_receiving(struct shca_gid *gid)
{
	int err;

	if (gid->v1) {
		if (!v1_gids++)
			dev_add_pack(&v1_packets);
		return;
	}

	WRITE_ONCE(gid->vrf, l3mdev_master_ifindex(gid->ndev));
	err = shca_gid_open_listener(gid);
	if (err)
		net_warn_ratelimited("shca: %s cannot receive on UDP port 4791 yet: %pe\n",
				     gid->ndev->name, ERR_PTR(err));
}

static void shca_gid_stop_receiving(struct shca_gid *gid)
{
	if (gid->listener)
		shca_listener_put(gid->listener);
	else if (gid->v1 && !--v1_gids)
		dev_remove_pack(&v1_packets);
	gid->listener = NULL;
}

static int shca_gid_open_sockets(struct shca_gid *gid)
{
	int family = gid->v1 || shca_gid_is_ipv4(&gid->gid) ? AF_INET : AF_INET6;
	int err = shca_tx_socks_open(gid->tx_socks, gid->net, family);

	/* With its address family disabled, the default GID still works for loopback. */
	if (err && err != -EAFNOSUPPORT)
		return err;

	shca_gid_start_receiving(gid);
	return 0;
}

static int shca_gid_publish(struct shca_gid *gid)
{
	int err;

	guard(mutex)(&gids_lock);

	err = shca_gid_open_sockets(gid);
	if (err)
		return err;

	hash_add_rcu(all_gids, &gid->node, shca_gid_key(gid->net, &gid->gid));
	hash_add_rcu(gids_by_ifindex, &gid->ifindex_node,
		     shca_gid_ifindex_key(gid->net, gid->ndev->ifindex));
	rcu_assign_pointer(gid->roce->gids[gid->index], gid);
	atomic64_inc_return(&gid->roce->generation);
	return 0;
}

static void shca_gid_remove(struct shca_gid *gid)
{
	lockdep_assert_held(&gids_lock);

	hash_del_rcu(&gid->node);
	hash_del_rcu(&gid->ifindex_node);
	RCU_INIT_POINTER(gid->roce->gids[gid->index], NULL);
	atomic64_inc_return(&gid->roce->generation);
	synchronize_rcu_expedited();

	shca_routes_drop(gid->roce, gid);
	shca_tx_socks_close(gid->tx_socks);
	shca_gid_stop_receiving(gid);
	kfree_rcu(gid, rcu);
}

static bool shca_gid_is_for_port(const struct shca_gid *gid)
{
	struct net_device *own = gid->roce->ndev;

	/* Of a point-to-point IPv4 address, the RDMA core offers the far end. */
	if (shca_address_role(gid->ndev, &gid->gid) == SHCA_FAR_END)
		return false;
	if (!is_vlan_dev(own) || gid->ndev == own)
		return true;
	/*
	 * A port on a VLAN accepts the default GID of the VLAN's parent, since applications assume
	 * that GID index 0 exists.
	 */
	if (gid->ndev == shca_roce_core_netdev(gid->roce))
		return rdma_link_local_addr((struct in6_addr *)gid->gid.raw);

	guard(rcu)();
	return netdev_has_upper_dev_all_rcu(own, gid->ndev);
}

static int shca_gid_create(struct shca_port *port, const struct ib_gid_attr *attr)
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
	gid->v1 = attr->gid_type == IB_GID_TYPE_ROCE;
	gid->ndev = rcu_dereference_protected(attr->ndev, true);
	err = shca_gid_is_for_port(gid) ? rdma_read_gid_l2_fields(attr, &gid->vlan_id, NULL) :
					  -EADDRNOTAVAIL;
	if (err)
		goto out;

	/*
	 * A lasting reference would keep the namespace from ever being destroyed, so it is held
	 * only here, and shca_gid_net_exit() cleans up. A namespace that is already dying needs no
	 * GID.
	 */
	scoped_guard(rcu)
		net = maybe_get_net(dev_net(gid->ndev));
	if (!net)
		goto out;

	gid->net = net;
	err = shca_gid_publish(gid);
	put_net(net);
	if (!err)
		return 0;
out:
	kfree(gid);
	return err;
}

/* The RDMA core offers each address only once, so after a failure we ask it for a rescan. */
int shca_gid_add(struct shca_port *port, const struct ib_gid_attr *attr)
{
	int err = shca_gid_create(port, attr);

	if (err && err != -EADDRNOTAVAIL) {
		atomic_set(&to_roce(port)->lacks_gid, true);
		shca_gid_repair_later(to_roce(port));
	}
	return err;
}

static void shca_gid_open_missing_listeners(struct shca_roce_port *roce)
{
	guard(mutex)(&gids_lock);

	for (int i = 0; i < SHCA_GID_TABLE_LEN; i++) {
		struct shca_gid *gid;

		gid = rcu_dereference_protected(roce->gids[i], lockdep_is_held(&gids_lock));
		if (gid && !gid->v1 && !gid->listener && maybe_get_net(gid->net)) {
			shca_gid_open_listener(gid);
			put_net(gid->net);
		}
	}
}

void shca_gid_repair(struct work_struct *work)
{
	struct shca_roce_port *roce = container_of(work, struct shca_roce_port, repair.work);

	shca_gid_open_missing_listeners(roce);
	if (!atomic_read(&roce->lacks_gid))
		return;

	/*
	 * Getting the device fails while it registers, or while it unregisters and cancels this
	 * work.
	 */
	if (!ib_device_try_get(roce->ibdev)) {
		shca_gid_repair_later(roce);
		return;
	}

	atomic_set(&roce->lacks_gid, false);
	shca_gids_follow_interface(roce);
	rdma_roce_rescan_device(roce->ibdev);
	ib_device_put(roce->ibdev);
}

void shca_gid_del(struct shca_port *port, const struct ib_gid_attr *attr)
{
	struct shca_gid *gid;

	guard(mutex)(&gids_lock);

	gid = rcu_dereference_protected(to_roce(port)->gids[attr->index],
					lockdep_is_held(&gids_lock));
	if (gid)
		shca_gid_remove(gid);
}

/* Returns the namespace of the GID at @index, only to be compared, or NULL if there is none. */
static const struct net *shca_gid_net_at(struct shca_roce_port *roce, int index)
{
	const struct shca_gid *gid;

	guard(rcu)();

	gid = rcu_dereference(roce->gids[index]);
	return gid ? gid->net : NULL;
}

/*
 * No driver can remove one entry from the RDMA core's table. So the entry of an address that is
 * gone stays there with no struct shca_gid, and gets a new one if the address comes back.
 */
static void shca_gid_follow_entry(struct shca_roce_port *roce, const struct ib_gid_attr *attr)
{
	const struct net *net = shca_gid_net_at(roce, attr->index), *wanted = NULL;

	scoped_guard(rcu)
		if (shca_address_role(roce->ndev, &attr->gid) == SHCA_OWN_ADDRESS ||
		    rdma_link_local_addr((struct in6_addr *)attr->gid.raw))
			wanted = dev_net(roce->ndev);

	if (net && net != wanted)
		shca_gid_del(&roce->port, attr);
	if (wanted && net != wanted)
		shca_gid_add(&roce->port, attr);
}

void shca_gids_follow_interface(struct shca_roce_port *roce)
{
	static DEFINE_MUTEX(follow_lock);

	if (roce->ndev->type == ARPHRD_ETHER)
		return;

	guard(mutex)(&follow_lock);

	for (int i = 0; i < SHCA_GID_TABLE_LEN; i++) {
		const struct ib_gid_attr *attr = rdma_get_gid_attr(roce->ibdev, SHCA_PORT_NUM, i);

		if (IS_ERR(attr))
			continue;
		if (rcu_access_pointer(attr->ndev) == roce->ndev)
			shca_gid_follow_entry(roce, attr);
		rdma_put_gid_attr(attr);
	}
	rdma_roce_rescan_device(roce->ibdev);
}

/*
 * Removes the GIDs of a dying namespace, and closes their sockets. The RDMA core removes GIDs from
 * a workqueue, which might run only after the namespace is freed.
 */
void shca_gid_net_exit(struct net *net)
{
	struct hlist_node *next;
	struct shca_gid *gid;
	int bucket;

	guard(mutex)(&gids_lock);

	hash_for_each_safe(all_gids, bucket, next, gid, node)
		if (net_eq(gid->net, net))
			shca_gid_remove(gid);
}

static void shca_gid_change_vrf(struct shca_gid *gid)
{
	shca_gid_stop_receiving(gid);
	shca_gid_start_receiving(gid);
	atomic64_inc_return(&gid->roce->generation);
}

void shca_gid_master_changed(struct net_device *ndev)
{
	int vrf = l3mdev_master_ifindex(ndev);
	struct shca_gid *gid;

	guard(mutex)(&gids_lock);

	hash_for_each_possible(gids_by_ifindex, gid, ifindex_node,
			       shca_gid_ifindex_key(dev_net(ndev), ndev->ifindex))
		if (gid->ndev == ndev && !gid->v1 && gid->vrf != vrf)
			shca_gid_change_vrf(gid);
}
