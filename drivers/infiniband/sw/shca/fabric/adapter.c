// SPDX-License-Identifier: GPL-2.0
#include <net/ipv6.h>
#include <rdma/ib_sa.h>

#include "fabric/adapter.h"
#include "fabric/forward.h"
#include "fabric/port_info.h"
#include "fabric/room.h"
#include "fabric/tap.h"
#include "fabric/training.h"
#include "fabric/trap.h"

static struct shca_adapter *adapter_of(struct shca_node *node)
{
	return to_adapter(&node->port);
}

union ib_gid shca_adapter_gid(const struct shca_adapter *adapter, u32 index)
{
	const struct shca_address *address = &adapter->node.address;

	return (union ib_gid){
		.global = { READ_ONCE(address->prefix), READ_ONCE(address->guids[index]) }
	};
}

/* The default prefix always serves too, but the core cannot answer a MAD that has it. */
static bool has_gid(const struct shca_node *node, const union ib_gid *gid, u32 qpn)
{
	__be64 prefix = gid->global.subnet_prefix, guid = gid->global.interface_id;

	if (guid == cpu_to_be64(IB_SA_WELL_KNOWN_GUID))
		return qpn == SHCA_GSI_QPN;
	if (prefix != READ_ONCE(node->address.prefix) &&
	    (prefix != SHCA_DEFAULT_PREFIX || qpn == SHCA_GSI_QPN))
		return false;

	for (int i = 0; guid && i < SHCA_GUID_TABLE_LEN; i++)
		if (guid == READ_ONCE(node->address.guids[i]))
			return true;
	return false;
}

static bool is_for(const struct shca_node *node, const struct shca_burst *burst)
{
	const struct shca_origin *origin = burst->origin;
	const struct shca_local_route *route = &origin->route;

	if (shca_lid_is_multicast(route->dlid) || burst->hdr.dest_qpn == SHCA_MULTICAST_QPN)
		return shca_lid_is_multicast(route->dlid) && route->global &&
		       burst->hdr.dest_qpn == SHCA_MULTICAST_QPN;
	if (route->dlid == SHCA_PERMISSIVE_LID)
		return burst->hdr.dest_qpn == SHCA_SMI_QPN;
	return shca_node_has_lid(node, route->dlid) &&
	       (!route->global || has_gid(node, &origin->dgid, burst->hdr.dest_qpn));
}

static int deliver(struct shca_port *port, struct shca_burst *burst)
{
	u32 packets = burst->packets, bytes = shca_burst_bytes(burst);
	int err = 0;

	if (!is_for(&to_adapter(port)->node, burst))
		shca_drop_from(port, SHCA_DROP_WRONG_ADDRESS, packets, burst->origin, 0);
	else
		err = shca_pass_in(port, burst);

	if (!err) {
		shca_count(port, SHCA_RX_PACKETS, packets);
		shca_count(port, SHCA_RX_BYTES, bytes);
	} else if (!burst->origin->local) {
		shca_drop(port, SHCA_DROP_BACKLOG_FULL, packets);
	}
	return err;
}

static struct shca_ibport *receive(struct shca_ibport *in, struct shca_burst *burst)
{
	return ERR_PTR(shca_capture(&in->node->port, in->node, burst, deliver));
}

static void serve(struct shca_ibport *in, const struct shca_held *held)
{
	struct shca_view view;

	receive(in, shca_held_view(held, &view));
}

/* Members of the group on this port get it too, and no switch sends it back. */
static noinline int send_multicast(struct shca_node *node, struct shca_burst *burst)
{
	struct shca_held *held = shca_burst_hold(burst);
	struct shca_view view;
	int err;

	if (!held)
		return -ENOBUFS;

	err = shca_forward(shca_end_port(node), shca_held_view(held, &view));
	if (!err && node->port.owns(&node->port, SHCA_MULTICAST_QPN, &held->origin.dgid))
		deliver(&node->port, shca_held_view(held, &view));
	shca_held_free(held);
	return err;
}

static int send_seen(struct shca_port *port, struct shca_burst *burst)
{
	const struct shca_local_route *route = &burst->origin->route;
	struct shca_node *node = &to_adapter(port)->node;
	struct shca_ibport *out = shca_end_port(node);

	if (route->vl != SHCA_MANAGEMENT_VL && READ_ONCE(out->state) != IB_PORT_ACTIVE)
		shca_drop(port, SHCA_TX_NO_ROUTE, burst->packets);
	else if (shca_node_has_lid(node, route->dlid))
		return deliver(port, burst);
	else if (shca_lid_is_multicast(route->dlid))
		return send_multicast(node, burst);
	return shca_forward(out, burst);
}

static int send(struct shca_node *node, struct shca_burst *burst)
{
	return shca_capture(&node->port, node, burst, send_seen);
}

static void add_grh(struct shca_origin *origin, const struct shca_av *av,
		    const struct shca_burst *burst)
{
	struct ib_grh *grh = &origin->grh.ibgrh;

	origin->sgid = av->sgid;
	origin->dgid = av->dgid;
	ip6_flow_hdr((struct ipv6hdr *)grh, av->traffic_class, htonl(av->flow_label));
	grh->paylen = htons(shca_packet_len(burst->hdr.opcode, burst->length));
	grh->next_hdr = SHCA_GRH_NEXT_BTH;
	grh->hop_limit = av->hop_limit;
	grh->sgid = av->sgid;
	grh->dgid = av->dgid;
}

static struct shca_local_route local_route(const struct shca_node *node, const struct shca_av *av,
					   bool management)
{
	u16 slid = READ_ONCE(node->address.lid) | (av->path_bits & READ_ONCE(node->port.path_mask));

	return (struct shca_local_route){
		.dlid = av->dlid,
		.slid = management && av->dlid == SHCA_PERMISSIVE_LID ? SHCA_PERMISSIVE_LID : slid,
		.vl = management ? SHCA_MANAGEMENT_VL : 0,
		.sl = av->sl,
		.global = av->global && !management,
	};
}

static int transmit(struct shca_port *port, struct shca_path *path, const struct shca_av *av,
		    struct shca_burst *burst)
{
	struct shca_node *node = &to_adapter(port)->node;
	bool management = burst->hdr.src_qpn == SHCA_SMI_QPN;
	bool to_qp0 = burst->hdr.dest_qpn == SHCA_SMI_QPN;
	struct shca_origin origin = {
		.local = true,
		.network_type = RDMA_NETWORK_IB,
		.route = local_route(node, av, management),
	};
	struct shca_watched_payload watched;
	u32 mark = shca_room_mark(), bytes;
	struct shca_burst copy = *burst;
	int err;

	/* Whoever could reach QP 0 from another could manage the subnet. Nobody has the LID 0. */
	if (management != to_qp0 || !av->dlid) {
		shca_drop(port, SHCA_TX_NO_ROUTE, burst->packets);
		burst->sent = burst->packets;
		return 0;
	}

	if (origin.route.global)
		add_grh(&origin, av, burst);
	copy.origin = &origin;
	copy.hdr.psn &= SHCA_PSN_MASK;
	copy.sent = 0;
	bytes = shca_burst_bytes(&copy);
	shca_payload_watch(&watched, &copy);
	err = send(node, &copy);
	if (err == -EAGAIN)
		shca_room_wait(port, path, mark);

	/* A sender must learn of its own bad key, also if nobody had a use for the data. */
	if (watched.failed || (!err && !shca_payload_finish(&watched)))
		err = -EFAULT;

	burst->sent = err ? min(copy.sent, burst->packets - 1) : burst->packets;
	shca_count(port, SHCA_TX_BURSTS, !!burst->sent);
	shca_count(port, SHCA_TX_PACKETS, burst->sent);
	shca_count(port, SHCA_TX_BYTES, err ? bytes / burst->packets * burst->sent : bytes);
	return err;
}

/* The core's numbers leave a gap after QDR, for FDR10. */
static u16 core_speed(enum shca_speed speed)
{
	return BIT(speed + (speed > SHCA_QDR));
}

static void query(struct shca_port *port, struct ib_port_attr *attr)
{
	const struct shca_node *node = &to_adapter(port)->node;
	const struct shca_ibport *end = shca_end_port(node);

	spin_lock_bh(&shca_fabric_lock);
	attr->state = end->state;
	attr->phys_state = shca_phys_state(end);
	attr->active_width = shca_active_width(end);
	attr->active_speed = core_speed(shca_active_speed(end));
	attr->port_cap_flags = shca_capabilities(node);
	attr->port_cap_flags2 = shca_more_capabilities(node);
	attr->gid_tbl_len = SHCA_GUID_TABLE_LEN;
	attr->subnet_prefix = be64_to_cpu(node->address.prefix);
	attr->lid = node->address.lid;
	attr->lmc = node->address.lmc;
	attr->sm_lid = node->address.sm_lid;
	attr->sm_sl = node->address.sm_sl;
	attr->subnet_timeout = node->address.subnet_timeout;
	attr->bad_pkey_cntr = shca_violations(node, SHCA_DROP_BAD_PKEY);
	attr->qkey_viol_cntr = shca_violations(node, SHCA_DROP_BAD_QKEY);
	spin_unlock_bh(&shca_fabric_lock);
}

static void tell(struct shca_node *node, u32 news)
{
	static const struct {
		u32 news;
		enum ib_event_type type;
	} events[] = {
		{ SHCA_NEWS_LEFT_ACTIVE, IB_EVENT_PORT_ERR },
		{ SHCA_NEWS_PKEYS, IB_EVENT_PKEY_CHANGE },
		{ SHCA_NEWS_GIDS, IB_EVENT_GID_CHANGE },
		{ SHCA_NEWS_LID, IB_EVENT_LID_CHANGE },
		{ SHCA_NEWS_MANAGER, IB_EVENT_SM_CHANGE },
		{ SHCA_NEWS_REREGISTER, IB_EVENT_CLIENT_REREGISTER },
		{ SHCA_NEWS_ACTIVE, IB_EVENT_PORT_ACTIVE },
	};
	struct ib_event event = {
		.device = adapter_of(node)->ibdev, .element.port_num = SHCA_PORT_NUM,
	};

	if (READ_ONCE(shca_end_port(node)->state) != IB_PORT_ACTIVE)
		news &= ~SHCA_NEWS_ACTIVE;

	/* The core must get no event for a device that it is removing. */
	if (!ib_device_try_get(event.device))
		return;

	for (int i = 0; i < ARRAY_SIZE(events); i++) {
		event.event = events[i].type;
		if (news & events[i].news)
			ib_dispatch_event(&event);
	}
	ib_device_put(event.device);
}

void shca_adapter_announce(struct shca_adapter *adapter, u32 set, u32 clear, u8 changes)
{
	struct shca_node *node = &adapter->node;
	u32 old;

	spin_lock_bh(&shca_fabric_lock);
	old = shca_capabilities(node);
	node->capabilities = (node->capabilities | set) & ~clear;
	if (changes || shca_capabilities(node) != old)
		shca_trap_raise(node, IB_NOTICE_TRAP_CAP_MASK_CHG, changes);
	spin_unlock_bh(&shca_fabric_lock);
}

static const struct shca_node_ops node_ops = {
	.receive = receive,
	.serve = serve,
	.send = send,
	.tell = tell,
};

static const struct shca_link_ops link_ops = {
	.transmit = transmit,
	.query = query,
};

int shca_adapter_init(struct shca_adapter *adapter, struct ib_device *ibdev,
		      struct net_device *ndev)
{
	int err = shca_node_init(&adapter->node, ibdev->name, &node_ops, &link_ops, 1);

	if (err)
		return err;

	adapter->ibdev = ibdev;
	adapter->node.ndev = ndev;
	adapter->node.description = ibdev->node_desc;
	shca_room_subscribe(&adapter->room, &adapter->node.port);
	return 0;
}

void shca_adapter_destroy(struct shca_adapter *adapter)
{
	shca_room_unsubscribe(&adapter->room);
	shca_node_destroy(&adapter->node);
}
