// SPDX-License-Identifier: GPL-2.0
#include "fabric/switch.h"
#include "fabric/topology.h"
#include "fabric/training.h"
#include "netlink/netlink.h"

static bool is_same(const struct shca_node *old, const struct shca_node *new)
{
	return old->is_switch && old->num_ports == new->num_ports &&
	       shca_same_abilities(old->supported, new->supported) &&
	       (!new->guid || new->guid == old->guid);
}

static int add(struct shca_request *request, struct shca_node *node)
{
	const struct shca_node *old = shca_topology_find(request->net, request->name);
	struct shca_abilities abilities;
	int err = shca_nl_abilities(request, node, &abilities);

	if (err)
		return err;

	shca_node_set_abilities(node, abilities);
	if (request->attrs[SHCA_A_GUID])
		node->guid = cpu_to_be64(nla_get_u64(request->attrs[SHCA_A_GUID]));
	if (old && is_same(old, node))
		return shca_nl_refuse(request, -EEXIST, "that switch exists");

	err = shca_topology_add(node, request->name);
	if (err == -ENOTUNIQ)
		return shca_nl_refuse(request, err, "an adapter or another switch has that name");
	if (err == -EADDRINUSE)
		return shca_nl_refuse(request, err, "an adapter or another switch has that GUID");
	return err;
}

int shca_nl_switch_add(struct shca_request *request)
{
	const char *name = request->name;
	struct shca_switch *sw;
	int err;

	if (!*name || strlen(name) > SHCA_MAX_SWITCH_NAME || strchr(name, '/'))
		return shca_nl_refuse(request, -EINVAL,
				      "a switch's name has 1 to 59 bytes, and no /");
	if (!request->attrs[SHCA_A_PORTS])
		return shca_nl_refuse(request, -EINVAL, "a switch needs its number of ports");

	sw = shca_switch_create(request->net, name, nla_get_u8(request->attrs[SHCA_A_PORTS]));
	if (!sw)
		return -ENOMEM;

	err = add(request, &sw->node);
	if (err)
		shca_switch_destroy(sw);
	return err;
}

static int no_switch(struct shca_request *request)
{
	return shca_nl_refuse(request, -ENODEV, "there is no such switch in this namespace");
}

int shca_nl_switch_delete(struct shca_request *request)
{
	struct shca_node *node = shca_topology_find(request->net, request->name);

	if (!node || !node->is_switch)
		return no_switch(request);

	shca_topology_remove(node);
	shca_switch_destroy(to_switch(node));
	return 0;
}

/* Port 1 stands for its switch. */
int shca_nl_switch_get(struct shca_request *request)
{
	const struct shca_node *node = request->ibport->node;
	struct shca_message message;

	if (!node->is_switch)
		return request->whole ? 0 : no_switch(request);
	if (request->ibport->num != 1)
		return 0;

	shca_message_begin(&message, request);
	shca_put_u8(&message, SHCA_A_PORTS, node->num_ports);
	shca_put_node(&message, node);
	return shca_message_end(&message);
}
