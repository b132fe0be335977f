// SPDX-License-Identifier: GPL-2.0
#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "fabric/topology.h"
#include "netlink/netlink.h"

static bool is_at(const struct shca_ibport *port, const struct shca_place *place)
{
	return place->port ? port == place->port : port->node == place->node;
}

/* Sets the port of @place, which must not be @taken. */
static int pick_port(struct shca_request *request, struct shca_place *place,
		     const struct shca_ibport *taken)
{
	if (place->port && place->port == taken)
		return shca_nl_refuse(request, -EINVAL, "a cable's ends need two different ports");
	if (place->port && shca_has_cable(place->port))
		return shca_nl_refuse(request, -EBUSY, "one of the ports has a cable already");

	for (int num = 1; !place->port && num <= place->node->num_ports; num++)
		if (!shca_has_cable(&place->node->ports[num]) && &place->node->ports[num] != taken)
			place->port = &place->node->ports[num];
	return place->port ? 0 : shca_nl_refuse(request, -ENOSPC, "the switch has no free port");
}

static int refuse_twin(struct shca_request *request)
{
	return shca_nl_refuse(request, -EEXIST, "that cable exists; for another, name its port");
}

static int add_local(struct shca_request *request, struct shca_place *here)
{
	struct shca_place there;
	int err = shca_nl_find_place(request, nla_data(request->attrs[SHCA_A_PEER_DEV]), &there);

	if (err)
		return err;

	for (int num = 1; num <= here->node->num_ports; num++) {
		const struct shca_ibport *port = &here->node->ports[num];
		const struct shca_ibport *peer = shca_topology_dereference(port->peer);

		if (peer && is_at(port, here) && is_at(peer, &there))
			return refuse_twin(request);
	}

	err = pick_port(request, here, there.port) ?: pick_port(request, &there, here->port);
	if (!err)
		shca_cable_add(here->port, there.port);
	return err;
}

static bool is_unicast(const union ib_gid *address)
{
	__be32 ipv4 = shca_gid_ipv4(address);

	if (shca_gid_is_ipv4(address))
		return !ipv4_is_zeronet(ipv4) && !ipv4_is_multicast(ipv4) && !ipv4_is_lbcast(ipv4);
	return !rdma_is_zero_gid(address) && !ipv6_addr_is_multicast(shca_gid_in6(address));
}

static int parse_far_end(struct shca_request *request, struct shca_far_end *far)
{
	struct nlattr **attrs = request->attrs;

	*far = (struct shca_far_end){ .net = request->net };
	nla_memcpy(&far->address, attrs[SHCA_A_PEER], sizeof(far->address));
	if (!is_unicast(&far->address))
		return shca_nl_refuse(request, -EINVAL, "a cable needs the address of one host");

	if (attrs[SHCA_A_ADDRESS]) {
		nla_memcpy(&far->from, attrs[SHCA_A_ADDRESS], sizeof(far->from));
		if (!is_unicast(&far->from) ||
		    shca_gid_is_ipv4(&far->from) != shca_gid_is_ipv4(&far->address))
			return shca_nl_refuse(request, -EINVAL,
					      "this end needs one address, of its peer's family");
	}

	if (attrs[SHCA_A_CABLE_ID]) {
		if (nla_get_u32(attrs[SHCA_A_CABLE_ID]) > U16_MAX)
			return shca_nl_refuse(request, -ERANGE, "a cable's ID is at most 65535");
		far->id = nla_get_u32(attrs[SHCA_A_CABLE_ID]);
		return 0;
	}
	while (far->id < U16_MAX && shca_remote_find(far->net, &far->address, far->id))
		far->id++;
	return 0;
}

static bool leads_to(const struct shca_request *request, const struct shca_remote *remote,
		     const struct shca_far_end *far)
{
	return remote && !memcmp(&remote->far.address, &far->address, sizeof(far->address)) &&
	       !memcmp(&remote->far.from, &far->from, sizeof(far->from)) &&
	       (!request->attrs[SHCA_A_CABLE_ID] || remote->far.id == far->id);
}

static int add_remote(struct shca_request *request, struct shca_place *here)
{
	struct shca_far_end far;
	int err = parse_far_end(request, &far);

	if (err)
		return err;

	for (int num = 1; num <= here->node->num_ports; num++) {
		const struct shca_ibport *port = &here->node->ports[num];

		if (is_at(port, here) &&
		    leads_to(request, shca_topology_dereference(port->remote), &far))
			return refuse_twin(request);
	}
	if (shca_remote_find(far.net, &far.address, far.id))
		return shca_nl_refuse(request, -ENOTUNIQ, "another cable to there has that ID");

	err = pick_port(request, here, NULL) ?: shca_cable_add_remote(here->port, &far);
	if (err == -EADDRINUSE)
		return shca_nl_refuse(request, err, "something else has UDP port "
				      __stringify(SHCA_CABLE_UDP_PORT));
	return err;
}

int shca_nl_cable_add(struct shca_request *request)
{
	struct nlattr **attrs = request->attrs;
	struct shca_place here;
	int err = shca_nl_find_place(request, request->name, &here);

	if (err)
		return err;
	if (attrs[SHCA_A_PEER] && !attrs[SHCA_A_PEER_DEV])
		return add_remote(request, &here);
	if (attrs[SHCA_A_PEER_DEV] && !attrs[SHCA_A_PEER] && !attrs[SHCA_A_ADDRESS] &&
	    !attrs[SHCA_A_CABLE_ID])
		return add_local(request, &here);
	return shca_nl_refuse(request, -EINVAL, "a cable goes either to a port or to an address");
}

int shca_nl_cable_delete(struct shca_request *request)
{
	struct shca_place place;
	int err = shca_nl_find_place(request, request->name, &place);

	if (err)
		return err;
	if (!place.port)
		return shca_nl_refuse(request, -EINVAL, "name the switch's port, as in NAME/1");
	if (!shca_has_cable(place.port))
		return shca_nl_refuse(request, -ENOENT, "that port has no cable");

	shca_cable_delete(place.port);
	return 0;
}

static void put_remote(struct shca_message *message, const struct shca_remote *remote)
{
	shca_put_gid(message, SHCA_A_PEER, &remote->far.address);
	shca_put_u32(message, SHCA_A_CABLE_ID, remote->far.id);
	if (!rdma_is_zero_gid(&remote->far.from))
		shca_put_gid(message, SHCA_A_ADDRESS, &remote->far.from);

	spin_lock_bh(&shca_fabric_lock);
	if (remote->peer_version) {
		shca_put_u8(message, SHCA_A_PEER_VERSION, remote->peer_version);
	} else if (remote->peer_epoch) {
		shca_put_u64(message, SHCA_A_PEER_GUID, be64_to_cpu(remote->peer_guid));
		shca_put_u8(message, SHCA_A_PEER_PORT, remote->peer_port);
	}
	spin_unlock_bh(&shca_fabric_lock);
}

static bool comes_before(const struct shca_ibport *a, const struct shca_ibport *b)
{
	return a->node == b->node ? a->num < b->num : a->node->index < b->node->index;
}

int shca_nl_cable_get(struct shca_request *request)
{
	const struct shca_ibport *port = request->ibport;
	const struct shca_ibport *peer = shca_topology_dereference(port->peer);
	const struct shca_remote *remote = shca_topology_dereference(port->remote);
	struct shca_message message;

	/* A list of all has each cable once. */
	if (!shca_has_cable(port) || (peer && request->whole && comes_before(peer, port) &&
				      net_eq(shca_node_net(peer->node), request->net)))
		return 0;

	shca_message_begin(&message, request);
	shca_put_u8(&message, SHCA_A_PORT, port->num);
	if (peer) {
		shca_put_name(&message, SHCA_A_PEER_DEV, peer->node->port.name);
		shca_put_u8(&message, SHCA_A_PEER_PORT, peer->num);
	} else {
		put_remote(&message, remote);
	}
	shca_put_link(&message, port);
	return shca_message_end(&message);
}
