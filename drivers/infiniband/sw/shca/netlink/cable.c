// SPDX-License-Identifier: GPL-2.0
#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "ib/topo/topology.h"
#include "ib/topo/vport.h"
#include "netlink/netlink.h"

/* Updates @cable from the attributes of the request. */
static int shca_nl_parse_cable(struct shca_request *request, struct shca_cable *cable)
{
	struct nlattr **attrs = request->attrs;

	if (!shca_nl_take_rate(attrs[SHCA_A_RATE_LIMIT], &cable->rate))
		return shca_nl_refuse(request, -ERANGE, "a rate is from 100 kbit/s to 1 Tbit/s");
	if (attrs[SHCA_A_DELAY])
		cable->delay_us = nla_get_u32(attrs[SHCA_A_DELAY]);
	if (attrs[SHCA_A_BITS_PER_ERROR])
		cable->bits_per_error = nla_get_u64(attrs[SHCA_A_BITS_PER_ERROR]);
	if (attrs[SHCA_A_FEC])
		cable->fec = nla_get_u8(attrs[SHCA_A_FEC]);

	if (cable->delay_us > SHCA_MAX_CABLE_DELAY)
		return shca_nl_refuse(request, -ERANGE, "a cable's delay is at most a second");
	if (cable->bits_per_error && (cable->bits_per_error < SHCA_MIN_BITS_PER_ERROR ||
				      cable->bits_per_error > SHCA_MAX_BITS_PER_ERROR))
		return shca_nl_refuse(request, -ERANGE, "a bit error rate is from 1e-15 to 1e-2");
	return shca_nl_abilities(request, &cable->abilities);
}

/*
 * Finds where a cable is to go. The cable of an adapter with virtual ports is at its built-in
 * switch.
 */
static int shca_nl_find_cable_end(struct shca_request *request, const char *name,
				  struct shca_nl_place *place)
{
	int err = shca_nl_find_place(request, name, place);

	if (err)
		return err;
	if (shca_is_built_in(place->node) && place->port != &place->node->ports[1])
		return shca_nl_refuse(request, -EBUSY,
				      "a built-in switch has a cable only at port 1");

	if (place->port) {
		place->port = shca_cable_port_of(place->port);
		place->node = place->port->node;
	}
	return 0;
}

static bool shca_nl_is_at(const struct shca_phys_port *port, const struct shca_nl_place *place)
{
	return place->port ? port == place->port : port->node == place->node;
}

/*
 * Checks that place->port is free, or picks a free port if it is NULL. @taken, the cable's other
 * end, does not count as free.
 */
static int shca_nl_pick_port(struct shca_request *request, struct shca_nl_place *place,
			     const struct shca_phys_port *taken)
{
	if (place->port && place->port == taken)
		return shca_nl_refuse(request, -EINVAL, "a cable's ends need two different ports");
	if (place->port && shca_has_cable(place->port))
		return shca_nl_refuse(request, -EBUSY, "one of the ports has a cable already");

	for (int num = 1; !place->port && num <= place->node->num_ports; num++)
		if (!shca_has_cable(&place->node->ports[num]) && &place->node->ports[num] != taken)
			place->port = &place->node->ports[num];
	return place->port ? 0 : shca_nl_refuse(request, -ENOSPC, "it has no free port");
}

static int shca_nl_refuse_duplicate_cable(struct shca_request *request)
{
	return shca_nl_refuse(request, -EEXIST, "that cable exists; for another, name its port");
}

static int shca_nl_add_local(struct shca_request *request, struct shca_nl_place *here,
			     const struct shca_cable *cable)
{
	struct shca_nl_place there;
	int err = shca_nl_find_cable_end(request, nla_data(request->attrs[SHCA_A_PEER_DEV]),
					 &there);

	if (err)
		return err;

	for (int num = 1; num <= here->node->num_ports; num++) {
		const struct shca_phys_port *port = &here->node->ports[num];
		const struct shca_phys_port *peer = shca_topology_dereference(port->peer);

		if (peer && shca_nl_is_at(port, here) && shca_nl_is_at(peer, &there))
			return shca_nl_refuse_duplicate_cable(request);
	}

	err = shca_nl_pick_port(request, here, there.port) ?:
	      shca_nl_pick_port(request, &there, here->port);
	if (!err)
		shca_cable_add(here->port, there.port, cable);
	return err;
}

static bool shca_nl_is_unicast(const union ib_gid *address)
{
	__be32 ipv4 = shca_gid_ipv4(address);

	if (shca_gid_is_ipv4(address))
		return !ipv4_is_zeronet(ipv4) && !ipv4_is_multicast(ipv4) && !ipv4_is_lbcast(ipv4);
	return !rdma_is_zero_gid(address) && !ipv6_addr_is_multicast(shca_gid_in6(address));
}

static int shca_nl_parse_far_end(struct shca_request *request, struct shca_far_end *far)
{
	struct nlattr **attrs = request->attrs;

	*far = (struct shca_far_end){ .net = request->net };
	nla_memcpy(&far->address, attrs[SHCA_A_PEER], sizeof(far->address));
	if (!shca_nl_is_unicast(&far->address))
		return shca_nl_refuse(request, -EINVAL, "a cable needs the address of one host");

	if (attrs[SHCA_A_ADDRESS]) {
		nla_memcpy(&far->from, attrs[SHCA_A_ADDRESS], sizeof(far->from));
		if (!shca_nl_is_unicast(&far->from) ||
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

static bool shca_nl_leads_to(const struct shca_request *request, const struct shca_remote *remote,
			     const struct shca_far_end *far)
{
	return remote && !memcmp(&remote->far.address, &far->address, sizeof(far->address)) &&
	       !memcmp(&remote->far.from, &far->from, sizeof(far->from)) &&
	       (!request->attrs[SHCA_A_CABLE_ID] || remote->far.id == far->id);
}

static int shca_nl_add_remote(struct shca_request *request, struct shca_nl_place *here,
			      const struct shca_cable *cable)
{
	struct shca_far_end far;
	int err = shca_nl_parse_far_end(request, &far);

	if (err)
		return err;

	for (int num = 1; num <= here->node->num_ports; num++) {
		const struct shca_phys_port *port = &here->node->ports[num];

		if (shca_nl_is_at(port, here) &&
		    shca_nl_leads_to(request, shca_topology_dereference(port->remote), &far))
			return shca_nl_refuse_duplicate_cable(request);
	}
	if (shca_remote_find(far.net, &far.address, far.id))
		return shca_nl_refuse(request, -ENOTUNIQ, "another cable to there has that ID");

	err = shca_nl_pick_port(request, here, NULL) ?:
	      shca_cable_add_remote(here->port, &far, cable);
	if (err == -EADDRINUSE)
		return shca_nl_refuse(request, err, "something else has UDP port "
				      __stringify(SHCA_CABLE_UDP_PORT));
	return err;
}

static int shca_nl_cable_add(struct shca_request *request)
{
	struct nlattr **attrs = request->attrs;
	struct shca_cable cable = SHCA_PERFECT_CABLE;
	struct shca_nl_place here;
	int err = shca_nl_find_cable_end(request, request->name, &here) ?:
		  shca_nl_parse_cable(request, &cable);

	if (err)
		return err;
	if (attrs[SHCA_A_PEER] && !attrs[SHCA_A_PEER_DEV])
		return shca_nl_add_remote(request, &here, &cable);
	if (attrs[SHCA_A_PEER_DEV] && !attrs[SHCA_A_PEER] && !attrs[SHCA_A_ADDRESS] &&
	    !attrs[SHCA_A_CABLE_ID])
		return shca_nl_add_local(request, &here, &cable);
	return shca_nl_refuse(request, -EINVAL, "a cable goes either to a port or to an address");
}

int shca_nl_cable_add_doit(struct sk_buff *skb, struct genl_info *info)
{
	return shca_nl_do(skb, info, SHCA_NL_TOPOLOGY, shca_nl_cable_add);
}

static int shca_nl_find_cable(struct shca_request *request, struct shca_phys_port **port)
{
	int err = shca_nl_find_port(request, request->name, port);

	if (err)
		return err;

	*port = shca_cable_port_of(*port);
	if (!shca_has_cable(*port))
		return shca_nl_refuse(request, -ENOENT, "that port has no cable");
	if (shca_vport_switch_port(*port) || (shca_is_built_in((*port)->node) && (*port)->num != 1))
		return shca_nl_refuse(request, -EBUSY, "that cable is inside an adapter");
	return 0;
}

static int shca_nl_cable_set(struct shca_request *request)
{
	struct shca_phys_port *port;
	struct shca_cable cable;
	int err = shca_nl_find_cable(request, &port);

	if (err)
		return err;

	cable = port->cable;
	err = shca_nl_parse_cable(request, &cable);
	if (!err)
		shca_cable_change(port, &cable);
	return err;
}

int shca_nl_cable_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	return shca_nl_do(skb, info, SHCA_NL_TOPOLOGY, shca_nl_cable_set);
}

static int shca_nl_cable_delete(struct shca_request *request)
{
	struct shca_phys_port *port;
	int err = shca_nl_find_cable(request, &port);

	if (!err)
		shca_cable_delete(port);
	return err;
}

int shca_nl_cable_delete_doit(struct sk_buff *skb, struct genl_info *info)
{
	return shca_nl_do(skb, info, SHCA_NL_TOPOLOGY, shca_nl_cable_delete);
}

static void shca_nl_put_cable(struct shca_message *message, const struct shca_cable *cable)
{
	if (!shca_same_abilities(cable->abilities, SHCA_PERFECT_CABLE.abilities))
		shca_put_abilities(message, cable->abilities);
	if (cable->rate)
		shca_put_u64(message, SHCA_A_RATE_LIMIT, cable->rate * BITS_PER_BYTE);
	if (cable->delay_us)
		shca_put_u32(message, SHCA_A_DELAY, cable->delay_us);
	if (cable->bits_per_error)
		shca_put_u64(message, SHCA_A_BITS_PER_ERROR, cable->bits_per_error);
	if (cable->fec)
		shca_put_u8(message, SHCA_A_FEC, cable->fec);
}

static void shca_nl_put_counts(struct shca_message *message, const struct shca_phys_port *port,
			       const struct shca_phys_port *peer)
{
	shca_put_u64(message, SHCA_A_TX_BYTES, shca_phys_port_read(port, SHCA_XMIT_WORDS) * 4);
	shca_put_u64(message, SHCA_A_RX_BYTES, shca_phys_port_read(port, SHCA_RCV_WORDS) * 4);
	shca_put_u64(message, SHCA_A_TX_WAIT, shca_phys_port_read(port, SHCA_XMIT_WAIT));
	if (peer)
		shca_put_u64(message, SHCA_A_RX_WAIT, shca_phys_port_read(peer, SHCA_XMIT_WAIT));
	shca_put_u64(message, SHCA_A_DISCARDS, shca_phys_port_read(port, SHCA_XMIT_DISCARDS) +
		     (peer ? shca_phys_port_read(peer, SHCA_XMIT_DISCARDS) : 0));
}

static void shca_nl_put_remote(struct shca_message *message, const struct shca_remote *remote)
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

static bool shca_nl_comes_before(const struct shca_phys_port *a, const struct shca_phys_port *b)
{
	return a->node == b->node ? a->num < b->num : a->node->index < b->node->index;
}

static int shca_nl_cable_get(struct shca_request *request)
{
	const struct shca_phys_port *port = request->phys;
	const struct shca_phys_port *peer = shca_topology_dereference(port->peer);
	const struct shca_remote *remote = shca_topology_dereference(port->remote);
	struct shca_message message;

	/* A dump of all cables lists each local cable once, from its first end. */
	if (!shca_has_cable(port) || (peer && request->whole && shca_nl_comes_before(peer, port) &&
				      net_eq(shca_node_net(peer->node), request->net)))
		return 0;

	shca_message_begin(&message, request);
	shca_put_u8(&message, SHCA_A_PORT, port->num);
	if (peer) {
		shca_put_name(&message, SHCA_A_PEER_DEV, peer->node->name);
		shca_put_u8(&message, SHCA_A_PEER_PORT, peer->num);
	} else {
		shca_nl_put_remote(&message, remote);
	}
	shca_put_link(&message, port);
	shca_nl_put_cable(&message, &port->cable);
	shca_nl_put_counts(&message, port, peer);
	return shca_message_end(&message);
}

int shca_nl_cable_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return shca_nl_dump(skb, cb, SHCA_NL_PORT, shca_nl_cable_get);
}
