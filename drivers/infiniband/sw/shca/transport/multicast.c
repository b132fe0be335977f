// SPDX-License-Identifier: GPL-2.0
#include <linux/jhash.h>

#include "transport/qp.h"

struct group {
	struct hlist_node node;
	union ib_gid mgid;
	struct list_head members;
	u32 count[2];		/* members, indexed as shca_groups.count */
	struct rcu_head rcu;
};

void shca_groups_init(struct shca_groups *groups)
{
	mutex_init(&groups->lock);
	hash_init(groups->table);
	memset(groups->count, 0, sizeof(groups->count));
	groups->max = SHCA_MAX_GROUPS;
}

static u32 shca_multicast_group_key(const union ib_gid *mgid)
{
	return jhash(mgid->raw, sizeof(mgid->raw), 0);
}

static struct group *shca_multicast_find_group(struct shca_groups *groups, const union ib_gid *mgid)
{
	struct group *group;

	hash_for_each_possible_rcu(groups->table, group, node, shca_multicast_group_key(mgid),
				   lockdep_is_held(&groups->lock))
		if (!memcmp(&group->mgid, mgid, sizeof(*mgid)))
			return group;
	return NULL;
}

static struct shca_member *shca_multicast_find_member(struct group *group, const struct shca_qp *qp)
{
	struct shca_member *member;

	list_for_each_entry(member, &group->members, node)
		if (member->qp == qp)
			return member;
	return NULL;
}

struct list_head *shca_multicast_members(struct shca_groups *groups, const union ib_gid *mgid)
{
	struct group *group = shca_multicast_find_group(groups, mgid);

	return group ? &group->members : NULL;
}

u32 shca_multicast_net(const struct shca_qp *qp)
{
	return qp->net ?: SHCA_NET_OF_PORT;
}

/*
 * Returns whether no member of @group is in the namespace of @qp, which is not a member. The link
 * must then join or leave for @qp.
 */
static bool shca_multicast_is_alone_in_net(const struct group *group, const struct shca_qp *qp)
{
	const struct shca_member *member;

	list_for_each_entry(member, &group->members, node)
		if (shca_multicast_net(member->qp) == shca_multicast_net(qp))
			return false;
	return true;
}

static struct group *shca_multicast_add_group(struct shca_groups *groups, const union ib_gid *mgid)
{
	struct group *group = kzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);

	if (!group)
		return NULL;

	group->mgid = *mgid;
	INIT_LIST_HEAD(&group->members);
	hash_add_rcu(groups->table, &group->node, shca_multicast_group_key(mgid));
	return group;
}

static void shca_multicast_remove_if_empty(struct group *group)
{
	if (!list_empty(&group->members))
		return;

	hash_del_rcu(&group->node);
	kfree_rcu(group, rcu);
}

static int shca_multicast_add_member(struct group *group, struct shca_qp *qp)
{
	struct shca_groups *groups = &qp->transport->groups;
	bool kernel = qp->access_ctx.kernel;
	struct shca_port *port = qp->port;
	struct shca_member *member;
	int err = 0;

	if (!group->count[kernel] && groups->count[kernel] >= groups->max)
		return shca_qp_refuse(qp, -ENOMEM, "no room for group %pI6c", &group->mgid);
	if (group->count[kernel] >= SHCA_MAX_GROUP_MEMBERS)
		return shca_qp_refuse(qp, -ENOMEM, "group %pI6c is full", &group->mgid);

	member = kzalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	if (!member)
		return -ENOMEM;

	if (port->ops->join && shca_multicast_is_alone_in_net(group, qp))
		err = port->ops->join(port, &group->mgid, shca_multicast_net(qp));
	if (err) {
		kfree(member);
		return shca_qp_refuse(qp, err, "no interface can join %pI6c", &group->mgid);
	}

	member->qp = qp;
	member->attachments = 1;
	list_add_tail_rcu(&member->node, &group->members);
	if (!group->count[kernel]++)
		groups->count[kernel]++;
	return 0;
}

int shca_multicast_attach(struct shca_qp *qp, const union ib_gid *mgid)
{
	struct shca_groups *groups = &qp->transport->groups;
	struct shca_member *member;
	struct group *group;
	int err;

	guard(mutex)(&groups->lock);

	group = shca_multicast_find_group(groups, mgid) ?: shca_multicast_add_group(groups, mgid);
	if (!group)
		return -ENOMEM;

	member = shca_multicast_find_member(group, qp);
	if (member) {
		member->attachments++;
		return 0;
	}

	err = shca_multicast_add_member(group, qp);
	shca_multicast_remove_if_empty(group);
	return err;
}

int shca_multicast_detach(struct shca_qp *qp, const union ib_gid *mgid)
{
	struct shca_groups *groups = &qp->transport->groups;
	struct shca_member *member;
	struct group *group;

	guard(mutex)(&groups->lock);

	group = shca_multicast_find_group(groups, mgid);
	member = group ? shca_multicast_find_member(group, qp) : NULL;
	if (!member)
		return shca_qp_refuse(qp, -EINVAL, "not attached to %pI6c", mgid);
	if (--member->attachments)
		return 0;

	list_del_rcu(&member->node);
	kfree_rcu(member, rcu);
	if (!--group->count[qp->access_ctx.kernel])
		groups->count[qp->access_ctx.kernel]--;
	if (qp->port->ops->leave && shca_multicast_is_alone_in_net(group, qp))
		qp->port->ops->leave(qp->port, mgid, shca_multicast_net(qp));
	shca_multicast_remove_if_empty(group);
	return 0;
}
