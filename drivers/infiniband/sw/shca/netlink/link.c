// SPDX-License-Identifier: GPL-2.0
/* A device's settings, addresses and counters. */
#include <rdma/ib_cache.h>

#include "ib/adapter.h"
#include "ib/topo/topology.h"
#include "netlink/netlink.h"
#include "roce/roce.h"
#include "udp/udp.h"

static void shca_nl_put_gids(struct shca_message *message, const struct shca_request *request)
{
	guard(rcu)();

	for (int i = 0; i < SHCA_GID_TABLE_LEN; i++) {
		const struct shca_gid *gid = rcu_dereference(to_roce(request->port)->gids[i]);
		struct nlattr *nest;

		if (!gid || !net_eq(gid->net, request->net))
			continue;

		nest = shca_nest_begin(message, SHCA_A_GID);
		shca_put_u32(message, SHCA_A_GID_INDEX, i);
		shca_put_gid(message, SHCA_A_ADDRESS, &gid->gid);
		shca_put_u8(message, SHCA_A_ROCE_V1, gid->v1);
		shca_put_name(message, SHCA_A_NETDEV, gid->ndev->name);
		shca_nest_end(message, nest);
	}
}

static void shca_nl_put_roce(struct shca_message *message, const struct shca_request *request)
{
	struct shca_port *port = request->port;

	shca_put_u8(message, SHCA_A_ACTIVE, READ_ONCE(port->active));
	shca_put_u8(message, SHCA_A_OFFLOAD_FAILED, READ_ONCE(to_roce(port)->peers.offload_failed));
	shca_put_u8(message, SHCA_A_ANSWERS, READ_ONCE(to_roce(port)->echo.answers));
	shca_put_u8(message, SHCA_A_ECN, READ_ONCE(port->ecn));
	shca_nl_put_gids(message, request);
}

static void shca_nl_put_infiniband(struct shca_message *message, const struct shca_end_port *end)
{
	shca_put_u8(message, SHCA_A_ACTIVE, READ_ONCE(end->port.active));
	scoped_guard(mutex, &shca_topology_lock)
		shca_put_u8(message, SHCA_A_CABLED, shca_has_cable(shca_cable_port_of(end->phys)));
	shca_put_end(message, end);
	shca_put_link(message, end->phys);

	for (int i = 0; i < SHCA_GUID_TABLE_LEN; i++) {
		union ib_gid gid = shca_adapter_gid(end, i);
		struct nlattr *nest;

		if (!gid.global.interface_id)
			continue;

		nest = shca_nest_begin(message, SHCA_A_GID);
		shca_put_u32(message, SHCA_A_GID_INDEX, i);
		shca_put_gid(message, SHCA_A_ADDRESS, &gid);
		shca_nest_end(message, nest);
	}
}

static int shca_nl_put_link(struct shca_request *request, struct shca_port *port)
{
	const struct shca_device *device = request->device;
	u16 pkeys[SHCA_PKEY_TABLE_LEN];
	struct shca_message message;
	int count = 0;

	/*
	 * A subnet manager may leave unused entries between P_Keys, so send up to the last used
	 * one.
	 */
	for (int i = 0; i < SHCA_PKEY_TABLE_LEN; i++) {
		pkeys[i] = shca_port_pkey(port, i);
		count = pkeys[i] ? i + 1 : count;
	}

	shca_message_begin(&message, request);
	shca_put_port(&message, request, port);
	if (net_eq(dev_net(device->ndev), request->net))
		shca_put_name(&message, SHCA_A_NETDEV, device->ndev->name);
	shca_put_u8(&message, SHCA_A_ROCE_V1,
		    rdma_protocol_roce_eth_encap(&device->hca.ibdev, SHCA_PORT_NUM));
	shca_put_u32(&message, SHCA_A_MTU, shca_port_mtu(port));
	shca_put_u8(&message, SHCA_A_BURSTS, shca_udp_bursts(port));
	shca_put(&message, SHCA_A_PKEYS, pkeys, count * sizeof(*pkeys));
	if (shca_is_roce(port))
		shca_nl_put_roce(&message, request);
	else
		shca_nl_put_infiniband(&message, to_end_port(port));
	return shca_message_end(&message);
}

static int shca_nl_link_get(struct shca_request *request)
{
	for (; shca_nl_port(request, request->dump->position); request->dump->position++)
		if (shca_nl_put_link(request, shca_nl_port(request, request->dump->position)))
			return -EMSGSIZE;
	return 0;
}

int shca_nl_link_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return shca_nl_dump(skb, cb, SHCA_NL_DEVICE, shca_nl_link_get);
}

static int shca_nl_set_pkeys(struct shca_request *request, const struct nlattr *attr)
{
	struct ib_event event = {
		.device = &request->device->hca.ibdev,
		.element.port_num = SHCA_PORT_NUM,
		.event = IB_EVENT_PKEY_CHANGE,
	};
	u16 pkeys[SHCA_PKEY_TABLE_LEN] = {};
	static DEFINE_MUTEX(pkeys_lock);

	if (nla_len(attr) % sizeof(*pkeys))
		return shca_nl_refuse(request, -EINVAL, "a P_Key has two bytes");
	if (nla_len(attr) > sizeof(pkeys))
		return shca_nl_refuse(request, -ERANGE, "a port has at most 16 P_Keys");

	nla_memcpy(pkeys, attr, sizeof(pkeys));
	for (int i = 0; i < nla_len(attr) / sizeof(*pkeys); i++) {
		if (!(pkeys[i] & 0x7fff))
			return shca_nl_refuse(request, -EINVAL, "0 and 0x8000 are no P_Keys");
		for (int j = 0; j < i; j++)
			if (pkeys[j] == pkeys[i])
				return shca_nl_refuse(request, -EINVAL, "a P_Key is given twice");
	}

	scoped_guard(mutex, &pkeys_lock)
		for (int i = 0; i < SHCA_PKEY_TABLE_LEN; i++)
			WRITE_ONCE(request->port->pkeys[i], pkeys[i]);
	ib_dispatch_event(&event);
	return 0;
}

static int shca_nl_set_infiniband(struct shca_request *request, struct shca_node *node)
{
	struct nlattr **attrs = request->attrs;
	struct shca_abilities abilities = node->supported;
	struct shca_end_port *end;
	int err;

	if (attrs[SHCA_A_PKEYS])
		return shca_nl_refuse(request, -EOPNOTSUPP,
				      "on InfiniBand the subnet manager sets the P_Keys");
	if (attrs[SHCA_A_ANSWERS] || attrs[SHCA_A_ECN])
		return shca_nl_refuse(request, -EOPNOTSUPP, "that setting is for RoCE");

	err = shca_nl_abilities(request, &abilities);
	if (err)
		return err;

	if (attrs[SHCA_A_MAX_WIDTH] || attrs[SHCA_A_MAX_SPEED])
		shca_node_set_abilities(node, abilities);
	if (attrs[SHCA_A_BURSTS])
		shca_for_each_end(end, node)
			WRITE_ONCE(end->port.bursts, nla_get_u8(attrs[SHCA_A_BURSTS]));
	return 0;
}

static int shca_nl_link_set(struct shca_request *request)
{
	struct nlattr **attrs = request->attrs;
	int err;

	if (!shca_is_roce(request->port))
		return shca_nl_set_infiniband(request, to_end_port(request->port)->phys->node);
	if (attrs[SHCA_A_MAX_WIDTH] || attrs[SHCA_A_MAX_SPEED])
		return shca_nl_refuse(request, -EOPNOTSUPP, "that setting is for InfiniBand");
	if (!IS_ENABLED(CONFIG_SHCA_DIAG) && attrs[SHCA_A_ANSWERS])
		return shca_nl_refuse(request, -EOPNOTSUPP,
				      "this build of shca has no diagnostics");

	err = attrs[SHCA_A_PKEYS] ? shca_nl_set_pkeys(request, attrs[SHCA_A_PKEYS]) : 0;
	if (err)
		return err;

	if (attrs[SHCA_A_BURSTS])
		WRITE_ONCE(request->port->bursts, nla_get_u8(attrs[SHCA_A_BURSTS]));
	if (attrs[SHCA_A_ANSWERS])
		WRITE_ONCE(to_roce(request->port)->echo.answers,
			   nla_get_u8(attrs[SHCA_A_ANSWERS]));
	if (attrs[SHCA_A_ECN])
		WRITE_ONCE(request->port->ecn, nla_get_u8(attrs[SHCA_A_ECN]));
	return 0;
}

int shca_nl_link_set_doit(struct sk_buff *skb, struct genl_info *info)
{
	return shca_nl_do(skb, info, SHCA_NL_DEVICE, shca_nl_link_set);
}

static bool shca_nl_is_for_caller(const struct shca_request *request,
				  const struct shca_last_drop *last_drop)
{
	const struct shca_gid *gid;

	if (!shca_is_roce(request->port))
		return true;

	guard(rcu)();

	gid = rcu_dereference(to_roce(request->port)->gids[last_drop->gid_index]);
	return gid && net_eq(gid->net, request->net);
}

static void shca_nl_put_last_drop(struct shca_message *message, const struct shca_request *request,
				  const struct shca_port *port, enum shca_stat stat)
{
	/* A concurrent drop may be rewriting the record, which is harmless. */
	const struct shca_last_drop last_drop = data_race(port->last_drops[stat]);
	bool from_peer = !rdma_is_zero_gid(&last_drop.from);

	if (!last_drop.when || (from_peer && !shca_nl_is_for_caller(request, &last_drop)))
		return;

	shca_put_age(message, last_drop.when);
	if (stat == SHCA_DROP_BAD_PKEY)
		shca_put_u32(message, SHCA_A_PKEY, last_drop.key);
	if (request->admin && stat == SHCA_DROP_BAD_QKEY)
		shca_put_u32(message, SHCA_A_QKEY, last_drop.key);
	if (request->admin && from_peer)
		shca_put_gid(message, SHCA_A_ADDRESS, &last_drop.from);
	if (last_drop.lid)
		shca_put_u32(message, SHCA_A_PEER_LID, last_drop.lid);
}

static void shca_nl_put_counter(struct shca_message *message, const struct shca_request *request,
				enum shca_stat stat)
{
	const struct shca_port *port, *latest = request->port;
	u64 sum = 0;

	for (int i = 0; (port = shca_nl_port(request, i)); i++) {
		unsigned long when = READ_ONCE(port->last_drops[stat].when);
		unsigned long last = READ_ONCE(latest->last_drops[stat].when);

		sum += shca_stats_read(port->stats, stat);
		if (when && (!last || time_after(when, last)))
			latest = port;
	}

	shca_put_name(message, SHCA_A_NAME, shca_stat_descs[stat].name);
	shca_put_u64(message, SHCA_A_VALUE, sum);
	shca_nl_put_last_drop(message, request, latest, stat);
}

static int shca_nl_stat_get(struct shca_request *request)
{
	struct shca_message message;

	shca_message_begin(&message, request);
	for (int stat = 0; stat < SHCA_NUM_STATS; stat++) {
		struct nlattr *nest = shca_nest_begin(&message, SHCA_A_COUNTER);

		shca_nl_put_counter(&message, request, stat);
		shca_nest_end(&message, nest);
	}
	return shca_message_end(&message);
}

int shca_nl_stat_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return shca_nl_dump(skb, cb, SHCA_NL_DEVICE, shca_nl_stat_get);
}
