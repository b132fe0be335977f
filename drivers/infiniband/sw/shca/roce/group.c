// SPDX-License-Identifier: GPL-2.0
#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "roce/gid.h"
#include "roce/roce.h"

struct membership {
	struct list_head node;
	struct shca_roce_port *roce;
	union ib_gid mgid;
	u32 net;
	struct net_device *ndev;	/* the interface that has joined the group, or NULL */
};

/* The multicast memberships of all RoCE ports. Under RTNL. */
static LIST_HEAD(memberships);

/*
 * Returns whether @ndev has IP state for the family of @mgid. An interface loses that state, and
 * its groups, when its MTU falls below the family's minimum, for example.
 */
static bool shca_group_has_ip(struct net_device *ndev, const union ib_gid *mgid)
{
	if (shca_gid_is_ipv4(mgid))
		return __in_dev_get_rtnl(ndev);
	return IS_ENABLED(CONFIG_IPV6) && rtnl_dereference(ndev->ip6_ptr);
}

/*
 * Joins the IP multicast group. That also admits the MAC address which RoCEv1 uses for the group.
 */
static int shca_group_join_on(struct membership *member, struct net_device *ndev)
{
	const union ib_gid *mgid = &member->mgid;
	int err = 0;

	if (!ndev || !shca_group_has_ip(ndev, mgid))
		return -ENODEV;

	if (shca_gid_is_ipv4(mgid))
		ip_mc_inc_group(__in_dev_get_rtnl(ndev), shca_gid_ipv4(mgid));
	else if (IS_ENABLED(CONFIG_IPV6))
		err = ipv6_dev_mc_inc(ndev, shca_gid_in6(mgid));
	if (err)
		return err;

	member->ndev = ndev;
	/*
	 * A cached IPv4 route records whether this host is in the group, so it must be looked up
	 * again.
	 */
	atomic64_inc_return(&member->roce->generation);
	return 0;
}

static void shca_group_leave_on(struct membership *member)
{
	const union ib_gid *mgid = &member->mgid;

	if (!member->ndev)
		return;

	if (shca_gid_is_ipv4(mgid))
		ip_mc_dec_group(__in_dev_get_rtnl(member->ndev), shca_gid_ipv4(mgid));
	else if (IS_ENABLED(CONFIG_IPV6))
		ipv6_dev_mc_dec(member->ndev, shca_gid_in6(mgid));
	member->ndev = NULL;
	atomic64_inc_return(&member->roce->generation);
}

struct search {
	const struct membership *member;
	const struct net_device *gone;
	struct net_device *found;
};

static int shca_group_match_interface(struct net_device *ndev, struct netdev_nested_priv *priv)
{
	struct search *search = priv->data;
	u32 net = search->member->net;

	if (ndev == search->gone || ndev->reg_state != NETREG_REGISTERED ||
	    (net != SHCA_NET_OF_PORT && net != shca_net_id(dev_net(ndev))))
		return 0;

	search->found = ndev;
	return 1;
}

/*
 * Returns the interface on which to join the group: the port's own, or for a member in another
 * namespace, the first interface there that is stacked on the port's.
 */
static struct net_device *shca_group_interface_for(const struct membership *member,
						   const struct net_device *gone)
{
	struct search search = { member, gone };
	struct netdev_nested_priv priv = { .data = &search };

	guard(rcu)();

	if (!shca_group_match_interface(member->roce->ndev, &priv) &&
	    member->net != SHCA_NET_OF_PORT)
		netdev_walk_all_upper_dev_rcu(member->roce->ndev, shca_group_match_interface,
					      &priv);
	return search.found;
}

int shca_group_join(struct shca_port *port, const union ib_gid *mgid, u32 net)
{
	struct membership *member = kmalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	int err;

	if (!member)
		return -ENOMEM;

	*member = (struct membership){ .roce = to_roce(port), .mgid = *mgid, .net = net };
	rtnl_lock();
	err = shca_group_join_on(member, shca_group_interface_for(member, NULL));
	if (err)
		kfree(member);
	else
		list_add(&member->node, &memberships);
	rtnl_unlock();
	return err;
}

void shca_group_leave(struct shca_port *port, const union ib_gid *mgid, u32 net)
{
	struct membership *member;

	rtnl_lock();
	list_for_each_entry(member, &memberships, node) {
		if (member->roce == to_roce(port) && member->net == net &&
		    shca_same_gid(&member->mgid, mgid)) {
			shca_group_leave_on(member);
			list_del(&member->node);
			kfree(member);
			break;
		}
	}
	rtnl_unlock();
}

void shca_groups_follow(const struct net_device *gone)
{
	struct membership *member;

	list_for_each_entry(member, &memberships, node) {
		struct net_device *ndev = shca_group_interface_for(member, gone);

		if (member->ndev &&
		    (member->ndev == gone || !shca_group_has_ip(member->ndev, &member->mgid)))
			member->ndev = NULL;
		if (member->ndev != ndev) {
			shca_group_leave_on(member);
			shca_group_join_on(member, ndev);
		}
	}
}
