// SPDX-License-Identifier: GPL-2.0
#include <linux/jhash.h>

#include "transport/qp.h"

struct group {
	struct hlist_node node;
	union ib_gid mgid;
	struct list_head members;
	u32 count;
	struct rcu_head rcu;
};

void shca_groups_init(struct shca_groups *groups)
{
	mutex_init(&groups->lock);
	hash_init(groups->table);
	groups->count = 0;
	groups->max = SHCA_MAX_GROUPS;
}

static u32 group_key(const union ib_gid *mgid)
{
	return jhash(mgid->raw, sizeof(mgid->raw), 0);
}

static struct group *find_group(struct shca_groups *groups, const union ib_gid *mgid)
{
	struct group *group;

	hash_for_each_possible_rcu(groups->table, group, node, group_key(mgid),
				   lockdep_is_held(&groups->lock))
		if (!memcmp(&group->mgid, mgid, sizeof(*mgid)))
			return group;
	return NULL;
}

static struct shca_member *find_member(struct group *group, const struct shca_qp *qp)
{
	struct shca_member *member;

	list_for_each_entry(member, &group->members, node)
		if (member->qp == qp)
			return member;
	return NULL;
}

struct list_head *shca_multicast_members(struct shca_groups *groups, const union ib_gid *mgid)
{
	struct group *group = find_group(groups, mgid);

	return group ? &group->members : NULL;
}

static struct group *join(struct shca_groups *groups, struct shca_port *port,
			  const union ib_gid *mgid)
{
	struct group *group = NULL;
	int err;

	if (groups->count < groups->max)
		group = kzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);
	if (!group)
		return ERR_PTR(-ENOMEM);

	err = port->ops->join ? port->ops->join(port, mgid) : 0;
	if (err) {
		kfree(group);
		return ERR_PTR(err);
	}

	group->mgid = *mgid;
	INIT_LIST_HEAD(&group->members);
	hash_add_rcu(groups->table, &group->node, group_key(mgid));
	groups->count++;
	return group;
}

static void leave(struct shca_groups *groups, struct shca_port *port, struct group *group)
{
	if (port->ops->leave)
		port->ops->leave(port, &group->mgid);
	hash_del_rcu(&group->node);
	groups->count--;
	kfree_rcu(group, rcu);
}

int shca_multicast_attach(struct shca_qp *qp, const union ib_gid *mgid)
{
	struct shca_groups *groups = &qp->transport->groups;
	struct shca_member *member;
	struct group *group;

	guard(mutex)(&groups->lock);

	group = find_group(groups, mgid);
	member = group ? find_member(group, qp) : NULL;
	if (member) {
		member->attachments++;
		return 0;
	}
	if (group && group->count == SHCA_MAX_GROUP_MEMBERS)
		return -ENOMEM;

	member = kzalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	if (!member)
		return -ENOMEM;

	if (!group)
		group = join(groups, qp->port, mgid);
	if (IS_ERR(group)) {
		kfree(member);
		return PTR_ERR(group);
	}

	member->qp = qp;
	member->attachments = 1;
	list_add_tail_rcu(&member->node, &group->members);
	group->count++;
	return 0;
}

int shca_multicast_detach(struct shca_qp *qp, const union ib_gid *mgid)
{
	struct shca_groups *groups = &qp->transport->groups;
	struct shca_member *member;
	struct group *group;

	guard(mutex)(&groups->lock);

	group = find_group(groups, mgid);
	member = group ? find_member(group, qp) : NULL;
	if (!member)
		return -EINVAL;
	if (--member->attachments)
		return 0;

	list_del_rcu(&member->node);
	kfree_rcu(member, rcu);
	if (!--group->count)
		leave(groups, qp->port, group);
	return 0;
}
