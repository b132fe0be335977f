// SPDX-License-Identifier: GPL-2.0
#include "ib/topo/topology.h"
#include "ib/topo/vport.h"
#include "netlink/netlink.h"

static int shca_nl_find_parent(struct shca_request *request, struct shca_phys_port **parent)
{
	const struct nlattr *name = request->attrs[SHCA_A_PEER_DEV];
	int err;

	if (!name)
		return shca_nl_refuse(request, -EINVAL, "a virtual port needs a parent");

	err = shca_nl_find_port(request, nla_data(name), parent);
	if (err)
		return err;
	if (!shca_is_device((*parent)->node) ||
	    (!(*parent)->uplink && shca_vport_switch_port(*parent)))
		return shca_nl_refuse(request, -EINVAL,
				      "the parent must be an RDMA device, and no virtual port");
	return 0;
}

/* Fills in @spec from the parent, and sets @ndev to the parent's interface, with a reference. */
static int shca_nl_prepare_vport(struct shca_request *request, struct shca_node_spec *spec,
				 struct net_device **ndev)
{
	const struct shca_phys_port *sw_port;
	const struct shca_node *old;
	struct shca_phys_port *parent;
	int err;

	guard(mutex)(&shca_topology_lock);

	err = shca_nl_find_parent(request, &parent);
	if (err)
		return err;

	old = shca_topology_find(request->net, request->name);
	sw_port = old && old != parent->node ? shca_vport_switch_port(&old->ports[1]) : NULL;
	if (sw_port && shca_vport_parent(sw_port->node) == parent)
		return shca_nl_refuse(request, -EEXIST, "that virtual port exists");

	spec->system_guid = parent->node->system_guid;
	spec->abilities = parent->node->supported;
	*ndev = parent->node->ndev;
	dev_hold(*ndev);
	return 0;
}

static int shca_nl_no_vport(struct shca_request *request)
{
	return shca_nl_refuse(request, -ENODEV, "that is no virtual port, nor the parent of one");
}

static int shca_nl_vport_set(struct shca_request *request)
{
	const struct nlattr *weight = request->attrs[SHCA_A_WEIGHT];
	struct shca_phys_port *port;
	int err = shca_nl_find_port(request, request->name, &port);

	if (err)
		return err;
	if (!shca_vport_switch_port(port))
		return shca_nl_no_vport(request);

	if (weight)
		WRITE_ONCE(shca_vport_switch_port(port)->share, nla_get_u32(weight));
	return 0;
}

int shca_nl_vport_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	return shca_nl_do(skb, info, SHCA_NL_TOPOLOGY, shca_nl_vport_set);
}

/*
 * Looks the parent and the new port up again, since either may have gone or got a cable while the
 * lock was not held.
 */
static int shca_nl_attach_vport(struct shca_request *request, const struct net_device *ndev)
{
	struct shca_phys_port *parent, *vport;
	int err;

	guard(mutex)(&shca_topology_lock);

	err = shca_nl_find_parent(request, &parent) ?:
	      shca_nl_find_port(request, request->name, &vport);
	if (err)
		return err;
	if (vport == parent || shca_has_cable(vport) || vport->node->ndev != ndev)
		return -EBUSY;

	err = shca_vport_add(parent, vport);
	if (err == -ENOSPC)
		return shca_nl_refuse(request, err, "the parent has its "
				      __stringify(SHCA_MAX_VPORTS) " virtual ports");
	if (err == -ENOTUNIQ)
		return shca_nl_refuse(request, err, "another node has the name for its switch");
	return err ?: shca_nl_vport_set(request);
}

static int shca_nl_vport_add(struct shca_request *request)
{
	const struct nlattr *guid = request->attrs[SHCA_A_GUID];
	struct shca_node_spec spec = {
		.num_ports = 1, .guid = guid ? cpu_to_be64(nla_get_u64(guid)) : 0,
	};
	struct net_device *ndev;
	int err = shca_nl_prepare_vport(request, &spec, &ndev);

	if (err)
		return err;

	err = shca_nl_add_device(request, ndev, &spec);
	if (!err) {
		err = shca_nl_attach_vport(request, ndev);
		if (err)
			shca_nl_delete_device(request);
	}
	dev_put(ndev);
	return err;
}

int shca_nl_vport_add_doit(struct sk_buff *skb, struct genl_info *info)
{
	return shca_nl_do(skb, info, SHCA_NL_NAME, shca_nl_vport_add);
}

static int shca_nl_vport_get(struct shca_request *request)
{
	const struct shca_phys_port *port = request->phys, *parent;
	const struct shca_phys_port *sw_port = shca_vport_switch_port(port);
	struct shca_message message;

	if (!sw_port)
		return request->whole || port->node->num_ports > 1 ? 0 : shca_nl_no_vport(request);

	parent = shca_vport_parent(sw_port->node);
	shca_message_begin(&message, request);
	shca_put_u8(&message, SHCA_A_PORT, port->num);
	if (parent != port) {
		shca_put_name(&message, SHCA_A_PEER_DEV, parent->node->name);
		shca_put_u8(&message, SHCA_A_PEER_PORT, parent->num);
	}
	shca_put_u32(&message, SHCA_A_WEIGHT, sw_port->share);
	shca_put_end(&message, port->end);
	return shca_message_end(&message);
}

int shca_nl_vport_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return shca_nl_dump(skb, cb, SHCA_NL_PORT, shca_nl_vport_get);
}
