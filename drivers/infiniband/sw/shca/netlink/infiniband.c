// SPDX-License-Identifier: GPL-2.0
/* What requests about nodes and cables have in common. */
#include <linux/bitfield.h>

#include "ib/port/tap.h"
#include "ib/topo/topology.h"
#include "netlink/netlink.h"

int shca_nl_find_place(struct shca_request *request, const char *name, struct shca_nl_place *place)
{
	char node_name[IB_DEVICE_NAME_MAX], *slash;
	u8 num;

	strscpy(node_name, name, sizeof(node_name));
	slash = strchr(node_name, '/');
	if (slash)
		*slash = 0;

	place->node = shca_topology_find(request->net, node_name);
	if (!place->node)
		return shca_nl_refuse(request, -ENODEV,
				      "there is no such switch or InfiniBand adapter in this namespace");

	place->port = shca_is_switch(place->node) || place->node->num_ports > 1 ?
		      NULL : &place->node->ports[1];
	if (!slash)
		return 0;
	if (kstrtou8(slash + 1, 10, &num) || !num || num > place->node->num_ports)
		return shca_nl_refuse(request, -ENODEV, "there is no such port");

	place->port = &place->node->ports[num];
	return 0;
}

int shca_nl_find_port(struct shca_request *request, const char *name, struct shca_phys_port **port)
{
	struct shca_nl_place place;
	int err = shca_nl_find_place(request, name, &place);

	if (err)
		return err;
	if (!place.port && shca_is_switch(place.node))
		return shca_nl_refuse(request, -EINVAL, "name the switch's port, as in NAME/1");
	if (!place.port)
		return shca_nl_refuse(request, -EINVAL,
				      "it has several ports: name one, as in NAME/1");

	*port = place.port;
	return 0;
}

static u8 shca_nl_lanes_of(u8 widths)
{
	return ib_width_enum_to_int(shca_best_width(widths));
}

int shca_nl_abilities(struct shca_request *request, struct shca_abilities *abilities)
{
	const struct nlattr *width = request->attrs[SHCA_A_MAX_WIDTH];
	const struct nlattr *speed = request->attrs[SHCA_A_MAX_SPEED];
	u8 lanes = width ? nla_get_u8(width) : shca_nl_lanes_of(abilities->widths);

	*abilities = shca_abilities_up_to(lanes, speed ? nla_get_u8(speed) :
						 shca_best_speed(abilities->speeds));
	if (!lanes || shca_nl_lanes_of(abilities->widths) != lanes)
		return shca_nl_refuse(request, -EINVAL, "a link has 1, 2, 4, 8 or 12 lanes");
	return 0;
}

void shca_put_abilities(struct shca_message *message, struct shca_abilities abilities)
{
	shca_put_u8(message, SHCA_A_MAX_WIDTH, shca_nl_lanes_of(abilities.widths));
	shca_put_u8(message, SHCA_A_MAX_SPEED, shca_best_speed(abilities.speeds));
}

void shca_put_end(struct shca_message *message, const struct shca_end_port *end)
{
	spin_lock_bh(&shca_fabric_lock);
	shca_put_u64(message, SHCA_A_GUID, be64_to_cpu(end->phys->node->guid));
	shca_put_u64(message, SHCA_A_PORT_GUID, be64_to_cpu(end->address.guids[0]));
	shca_put_u32(message, SHCA_A_LID, end->address.lid);
	shca_put_u32(message, SHCA_A_SM_LID, end->address.sm_lid);
	shca_put_abilities(message, end->phys->node->supported);
	spin_unlock_bh(&shca_fabric_lock);
}

void shca_put_link(struct shca_message *message, const struct shca_phys_port *port)
{
	spin_lock_bh(&shca_fabric_lock);
	shca_put_u8(message, SHCA_A_PORT_STATE, port->link.state);
	shca_put_u8(message, SHCA_A_PHYS_STATE, shca_phys_state(port));
	if (shca_link_is_up(port)) {
		shca_put_u8(message, SHCA_A_WIDTH, shca_nl_lanes_of(port->link.width));
		shca_put_u8(message, SHCA_A_SPEED, port->link.speed);
	}
	spin_unlock_bh(&shca_fabric_lock);
}

static int shca_nl_serve_port(struct shca_request *request, struct shca_phys_port *port)
{
	/*
	 * Only a request that is not a dump may create a tap, because all such requests about taps
	 * need CAP_NET_ADMIN.
	 */
	bool create = !request->dump;
	struct shca_tap *tap;
	int err;

	request->phys = port;
	request->name = port->node->name;
	err = shca_nl_authorize(request);
	if (err)
		return err;

	if (request->subject == SHCA_NL_DEVICE_OR_TAP) {
		tap = shca_tap_get(port, create);
		if (!tap && create)
			return -ENOMEM;

		request->port = tap ? &tap->port : NULL;
		request->name = tap ? tap->name : NULL;
	}
	return request->serve(request);
}

int shca_nl_do_in_fabric(struct shca_request *request)
{
	struct shca_nl_place place;

	guard(mutex)(&shca_topology_lock);

	if (request->subject == SHCA_NL_TOPOLOGY)
		return request->serve(request);
	return shca_nl_find_place(request, request->name, &place) ?:
	       shca_nl_serve_port(request, place.port);
}

/*
 * A dump resumes from a 64-bit position. That of an InfiniBand port is made of IN_FABRIC, its
 * node's index and its port number, so ports come after all RDMA devices.
 */
#define IN_FABRIC	BIT_ULL(63)
#define NODE_INDEX	GENMASK_ULL(39, 8)

/* Dumps the port @only of @node, or all its ports if that is NULL. */
static int shca_nl_dump_node(struct shca_request *request, struct shca_node *node,
			     const struct shca_phys_port *only)
{
	for (int num = 1; num <= node->num_ports; num++) {
		u64 subject = IN_FABRIC | FIELD_PREP(NODE_INDEX, node->index) | num;
		int err;

		if (subject <= request->dump->done || (only && only->num != num))
			continue;

		shca_dump_move_to(request->dump, subject);
		err = shca_nl_serve_port(request, &node->ports[num]);
		if (err)
			return err;
		request->dump->done = subject;
	}
	return 0;
}

int shca_nl_dump_fabric(struct shca_request *request, const char *name)
{
	u64 done = request->dump->done;
	unsigned long index = done & IN_FABRIC ? FIELD_GET(NODE_INDEX, done) : 0;
	struct shca_nl_place place;
	struct shca_node *node;
	int err = 0;

	guard(mutex)(&shca_topology_lock);

	request->whole = !name;
	if (name)
		return shca_nl_find_place(request, name, &place) ?:
		       shca_nl_dump_node(request, place.node, place.port);

	for (; !err && (node = shca_topology_next(request->net, &index)); index++)
		err = shca_nl_dump_node(request, node, NULL);
	return err;
}
