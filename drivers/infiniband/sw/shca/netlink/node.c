// SPDX-License-Identifier: GPL-2.0
/* Adding, listing and deleting switches, routers and adapters. */
#include "ib/topo/adaptive.h"
#include "ib/topo/topology.h"
#include "ib/topo/vport.h"
#include "netlink/netlink.h"

/* Returns the kind of node that the request is about, or -1 for any. */
static int shca_nl_kind_of(const struct shca_request *request)
{
	const struct nlattr *kind;

	if (request->dump)
		kind = nlmsg_find_attr(request->nlh, GENL_HDRLEN, SHCA_A_NODE_KIND);
	else
		kind = request->attrs[SHCA_A_NODE_KIND];
	return kind ? nla_get_u8(kind) : -1;
}

static __be64 shca_nl_guid_in(const struct nlattr *attr)
{
	return attr ? cpu_to_be64(nla_get_u64(attr)) : 0;
}

static int shca_nl_parse_ends(struct shca_request *request, int num_ends,
			      struct shca_node_spec *spec)
{
	const struct nlattr *guids = request->attrs[SHCA_A_PORT_GUIDS];
	const struct nlattr *lids = request->attrs[SHCA_A_LIDS];

	if ((guids && nla_len(guids) != num_ends * sizeof(u64)) ||
	    (lids && nla_len(lids) != num_ends * sizeof(u16)))
		return shca_nl_refuse(request, -EINVAL, "give one GUID and one LID for each port");

	for (int i = 0; lids && i < num_ends; i++)
		if (((const u16 *)nla_data(lids))[i] >= SHCA_FIRST_MLID)
			return shca_nl_refuse(request, -ERANGE, "a LID is at most 49151");

	spec->port_guids = guids ? nla_data(guids) : NULL;
	spec->lids = lids ? nla_data(lids) : NULL;
	return 0;
}

static int shca_nl_parse_spec(struct shca_request *request, int kind, struct shca_node_spec *spec)
{
	struct nlattr **attrs = request->attrs, *description = attrs[SHCA_A_DESCRIPTION];
	const char *name = request->name;

	if (!*name || strlen(name) > SHCA_MAX_SWITCH_NAME || strchr(name, '/'))
		return shca_nl_refuse(request, -EINVAL,
				      "a node's name has 1 to 59 bytes, and no /");
	if (kind < 0 || !attrs[SHCA_A_PORTS])
		return shca_nl_refuse(request, -EINVAL,
				      "a node needs its kind and its number of ports");

	*spec = (struct shca_node_spec){
		.num_ports = nla_get_u8(attrs[SHCA_A_PORTS]),
		.guid = shca_nl_guid_in(attrs[SHCA_A_GUID]),
		.system_guid = shca_nl_guid_in(attrs[SHCA_A_SYSTEM_GUID]),
		.description = description ? nla_data(description) : NULL,
		.abilities = shca_abilities_up_to(SHCA_DEFAULT_LANES, SHCA_DEFAULT_SPEED),
		.in_fabric = attrs[SHCA_A_IN_FABRIC] && nla_get_u8(attrs[SHCA_A_IN_FABRIC]),
	};
	return shca_nl_abilities(request, &spec->abilities) ?:
	       shca_nl_parse_ends(request, kind == SHCA_NODE_SWITCH ? 1 : spec->num_ports, spec);
}

static int shca_nl_explain(struct shca_request *request, int err)
{
	if (err == -ENOTUNIQ)
		return shca_nl_refuse(request, err, "a device or another node has that name");
	if (err == -EADDRINUSE)
		return shca_nl_refuse(request, err, "another node or port has that GUID");
	if (err == -EPROTONOSUPPORT)
		return shca_nl_refuse(request, err, "that is neither Ethernet nor an IP tunnel");
	return err;
}

int shca_nl_add_device(struct shca_request *request, struct net_device *ndev,
		       const struct shca_node_spec *spec)
{
	if (!*request->name || strpbrk(request->name, "%/"))
		return shca_nl_refuse(request, -EINVAL, "a device needs a name, with no % or /");
	if (spec->num_ports > SHCA_MAX_DEVICE_PORTS)
		return shca_nl_refuse(request, -EINVAL, "an RDMA device has one or two ports");
	return shca_nl_explain(request, shca_newlink_ib_spec(request->name, ndev, spec));
}

static int shca_nl_refuse_duplicate_node(struct shca_request *request, int kind,
					 const struct shca_node_spec *spec)
{
	const struct shca_node *old = shca_topology_find(request->net, request->name);

	if (!old || old->ops->kind != kind || old->num_ports != spec->num_ports ||
	    !shca_same_abilities(old->supported, spec->abilities) ||
	    (spec->guid && spec->guid != old->guid))
		return 0;
	if (kind == SHCA_NODE_SWITCH)
		return shca_nl_refuse(request, -EEXIST, "that switch exists");
	return shca_nl_refuse(request, -EEXIST, "that node exists");
}

static int shca_nl_add_on_interface(struct shca_request *request, const struct shca_node_spec *spec)
{
	const struct nlattr *name = request->attrs[SHCA_A_NETDEV];
	struct net_device *ndev = name ? dev_get_by_name(request->net, nla_data(name)) : NULL;
	int err;

	if (!ndev)
		return shca_nl_refuse(request, -ENODEV, "there is no such interface");

	scoped_guard(mutex, &shca_topology_lock)
		err = shca_nl_refuse_duplicate_node(request, SHCA_NODE_DEVICE, spec);
	err = err ?: shca_nl_add_device(request, ndev, spec);
	dev_put(ndev);
	return err;
}

static int shca_nl_add_other(struct shca_request *request, int kind,
			     const struct shca_node_spec *spec)
{
	static struct shca_node *(*const creators[])(const char *name, u8 num_ports) = {
		[SHCA_NODE_SWITCH] = shca_switch_create,
		[SHCA_NODE_HOST] = shca_host_create,
		[SHCA_NODE_ROUTER] = shca_router_create,
	};
	struct shca_node *node;
	int err;

	guard(mutex)(&shca_topology_lock);

	err = shca_nl_refuse_duplicate_node(request, kind, spec);
	node = err ? NULL : creators[kind](request->name, spec->num_ports);
	if (!node)
		return err ?: -ENOMEM;

	node->net = request->net;
	shca_node_apply_spec(spec, node);
	err = shca_topology_add(node, request->name);
	if (err)
		shca_topology_delete(node);
	return shca_nl_explain(request, err);
}

static int shca_nl_node_add(struct shca_request *request)
{
	int kind = shca_nl_kind_of(request), err;
	struct shca_node_spec spec;

	err = shca_nl_parse_spec(request, kind, &spec);
	if (err)
		return err;
	return kind == SHCA_NODE_DEVICE ? shca_nl_add_on_interface(request, &spec) :
					  shca_nl_add_other(request, kind, &spec);
}

int shca_nl_node_add_doit(struct sk_buff *skb, struct genl_info *info)
{
	return shca_nl_do(skb, info, SHCA_NL_NAME, shca_nl_node_add);
}

static int shca_nl_no_such_node(struct shca_request *request, int kind)
{
	if (kind == SHCA_NODE_SWITCH)
		return shca_nl_refuse(request, -ENODEV,
				      "there is no such switch in this namespace");
	if (kind == SHCA_NODE_ROUTER)
		return shca_nl_refuse(request, -ENODEV,
				      "there is no such router in this namespace");
	return shca_nl_refuse(request, -ENODEV, "there is no such node in this namespace");
}

int shca_nl_delete_device(struct shca_request *request)
{
	u64 cursor = 0;
	struct shca_device *device = shca_device_next(request->net, request->name, &cursor);

	if (!device)
		return shca_nl_no_such_node(request, SHCA_NODE_DEVICE);

	ib_unregister_device_and_put(&device->hca.ibdev);
	return 0;
}

/*
 * Deletes a node that is not an RDMA device. For an RDMA device it returns 1, and the caller must
 * delete the device without shca_topology_lock.
 */
static int shca_nl_delete_other(struct shca_request *request, int kind)
{
	struct shca_node *node;

	guard(mutex)(&shca_topology_lock);

	node = shca_topology_find(request->net, request->name);
	if (!node || (kind >= 0 && node->ops->kind != kind))
		return shca_nl_no_such_node(request, kind);
	if (shca_is_built_in(node))
		return shca_nl_refuse(request, -EBUSY,
				      "it is built into an adapter, and goes with that");
	if (shca_is_device(node))
		return 1;

	shca_topology_delete(node);
	return 0;
}

static int shca_nl_node_delete(struct shca_request *request)
{
	int result = shca_nl_delete_other(request, shca_nl_kind_of(request));

	return result > 0 ? shca_nl_delete_device(request) : result;
}

int shca_nl_node_delete_doit(struct sk_buff *skb, struct genl_info *info)
{
	return shca_nl_do(skb, info, SHCA_NL_NAME, shca_nl_node_delete);
}

static int shca_nl_switch_set(struct shca_request *request)
{
	struct shca_node *node = shca_topology_find(request->net, request->name);
	const struct nlattr *adaptive = request->attrs[SHCA_A_ADAPTIVE];

	if (!node || !shca_is_switch(node))
		return shca_nl_no_such_node(request, SHCA_NODE_SWITCH);
	return adaptive ? shca_adaptive_set(to_switch(node), nla_get_u8(adaptive)) : 0;
}

int shca_nl_switch_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	return shca_nl_do(skb, info, SHCA_NL_TOPOLOGY, shca_nl_switch_set);
}

/* The dump visits each port, so a node is listed at its port 1. */
static int shca_nl_node_get(struct shca_request *request)
{
	struct shca_node *node = request->phys->node;
	char description[IB_DEVICE_NODE_DESC_MAX + 1] = {};
	int kind = shca_nl_kind_of(request);
	struct shca_message message;

	if (kind >= 0 && node->ops->kind != kind)
		return request->whole ? 0 : shca_nl_no_such_node(request, kind);
	if (request->phys->num != 1)
		return 0;

	memcpy(description, node->description, IB_DEVICE_NODE_DESC_MAX);
	shca_message_begin(&message, request);
	shca_put_u8(&message, SHCA_A_PORTS, node->num_ports);
	shca_put_end(&message, node->ends);
	shca_put_u8(&message, SHCA_A_NODE_KIND, node->ops->kind);
	shca_put(&message, SHCA_A_DESCRIPTION, description, strlen(description) + 1);
	shca_put_u8(&message, SHCA_A_IN_FABRIC, node->in_fabric);
	if (shca_is_switch(node))
		shca_put_u8(&message, SHCA_A_ADAPTIVE,
			    !!rcu_access_pointer(to_switch(node)->adaptive));
	return shca_message_end(&message);
}

int shca_nl_node_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return shca_nl_dump(skb, cb, SHCA_NL_PORT, shca_nl_node_get);
}
