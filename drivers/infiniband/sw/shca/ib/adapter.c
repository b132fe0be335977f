// SPDX-License-Identifier: GPL-2.0
#include <linux/bitfield.h>
#include <net/ipv6.h>
#include <rdma/ib_sa.h>

#include "ib/adapter.h"
#include "ib/mgmt/port_info.h"
#include "ib/node.h"
#include "ib/port/tap.h"
#include "ib/port/vl_queue.h"

static struct ib_device *shca_adapter_device_of(struct shca_node *node)
{
	return container_of(node, struct shca_adapter, node)->ibdev;
}

union ib_gid shca_adapter_gid(const struct shca_end_port *end, u32 index)
{
	const struct shca_address *address = &end->address;

	return (union ib_gid){
		.global = { READ_ONCE(address->prefix), READ_ONCE(address->guids[index]) }
	};
}

/*
 * Returns whether @gid addresses @end. The default (link-local) prefix is accepted as well as the
 * subnet's, except for QP 1: the RDMA core cannot answer a MAD whose DGID is not in the GID table.
 */
static bool shca_adapter_has_gid(const struct shca_end_port *end, const union ib_gid *gid, u32 qpn)
{
	__be64 prefix = gid->global.subnet_prefix, guid = gid->global.interface_id;

	if (guid == cpu_to_be64(IB_SA_WELL_KNOWN_GUID))
		return qpn == SHCA_GSI_QPN;
	if (prefix != READ_ONCE(end->address.prefix) &&
	    (prefix != SHCA_DEFAULT_PREFIX || qpn == SHCA_GSI_QPN))
		return false;

	for (int i = 0; guid && i < SHCA_GUID_TABLE_LEN; i++)
		if (guid == READ_ONCE(end->address.guids[i]))
			return true;
	return false;
}

static bool shca_adapter_is_for(const struct shca_end_port *end, const struct shca_burst *burst)
{
	const struct shca_origin *origin = burst->origin;
	const struct shca_local_route *route = &origin->route;

	if (shca_lid_is_multicast(route->dlid) || burst->hdr.dest_qpn == SHCA_MULTICAST_QPN)
		return shca_lid_is_multicast(route->dlid) && route->global &&
		       burst->hdr.dest_qpn == SHCA_MULTICAST_QPN;
	if (route->dlid == SHCA_PERMISSIVE_LID)
		return burst->hdr.dest_qpn == SHCA_SMI_QPN;
	return shca_end_has_lid(end, route->dlid) &&
	       (!route->global || shca_adapter_has_gid(end, &origin->dgid, burst->hdr.dest_qpn));
}

static int shca_adapter_deliver(struct shca_port *port, struct shca_burst *burst)
{
	u32 packets = burst->packets, bytes = shca_burst_bytes(burst);
	bool marked = burst->hdr.fecn_becn & SHCA_FECN;
	int err = 0;

	burst->port_index = port->index;
	burst->lmc_mask = READ_ONCE(to_end_port(port)->address.lmc_mask);
	if (!shca_adapter_is_for(to_end_port(port), burst))
		shca_drop_from(port, SHCA_DROP_WRONG_ADDRESS, packets, burst->origin, 0);
	else
		err = shca_pass_to_port(port, burst);

	if (!err) {
		shca_count(port, SHCA_RX_PACKETS, packets);
		shca_count(port, SHCA_RX_BYTES, bytes);
		shca_count(port, SHCA_ECN_MARKED, marked ? packets : 0);
	}
	return err;
}

static int shca_adapter_serve(struct shca_phys_port *in, struct shca_burst *burst)
{
	return shca_capture(&in->end->port, in->node, burst, shca_adapter_deliver);
}

/*
 * Sends a multicast burst. QPs on this port that are in the group get their copy here, since no
 * switch sends a packet back through the port on which it arrived.
 */
static noinline int shca_adapter_send_multicast(struct shca_end_port *end, struct shca_burst *burst)
{
	struct shca_held *held = shca_burst_hold(burst);
	struct shca_view view;
	int err;

	if (!held)
		return -ENOBUFS;

	err = shca_forward(shca_port0_of(end->phys), end->phys, shca_held_view(held, &view));
	if (!err && end->port.owns(&end->port, SHCA_MULTICAST_QPN, &held->origin.dgid))
		shca_adapter_deliver(&end->port, shca_held_view(held, &view));
	shca_held_free(held);
	return err;
}

static int shca_adapter_send_captured(struct shca_port *port, struct shca_burst *burst)
{
	const struct shca_local_route *route = &burst->origin->route;
	struct shca_end_port *end = to_end_port(port);

	if (burst->vl != SHCA_VL15 && !READ_ONCE(port->active))
		shca_drop(port, SHCA_TX_NO_ROUTE, burst->packets);
	else if (shca_end_has_lid(end, route->dlid))
		return shca_adapter_deliver(port, burst);
	else if (shca_lid_is_multicast(route->dlid))
		return shca_adapter_send_multicast(end, burst);
	return shca_forward(shca_port0_of(end->phys), end->phys, burst);
}

static int shca_adapter_send(struct shca_end_port *end, struct shca_burst *burst)
{
	return shca_capture(&end->port, end->phys->node, burst, shca_adapter_send_captured);
}

static void shca_adapter_add_grh(struct shca_origin *origin, const struct shca_av *av,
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

static struct shca_local_route shca_adapter_local_route(const struct shca_end_port *end,
							const struct shca_av *av, bool management)
{
	u16 slid = READ_ONCE(end->address.lid) | (av->path_bits & READ_ONCE(end->address.lmc_mask));

	return (struct shca_local_route){
		.dlid = av->dlid,
		.slid = management && av->dlid == SHCA_PERMISSIVE_LID ? SHCA_PERMISSIVE_LID : slid,
		.sl = av->sl,
		.global = av->global && !management,
	};
}

static int shca_adapter_send_burst(struct shca_port *port, struct shca_path *path,
				   const struct shca_av *av, struct shca_burst *burst)
{
	struct shca_end_port *end = to_end_port(port);
	bool management = burst->hdr.src_qpn == SHCA_SMI_QPN;
	bool is_mad = burst->hdr.src_qpn <= SHCA_GSI_QPN;
	bool to_qp0 = burst->hdr.dest_qpn == SHCA_SMI_QPN;
	struct shca_origin origin = {
		.local = true,
		.network_type = RDMA_NETWORK_IB,
		.route = shca_adapter_local_route(end, av, management),
	};
	struct shca_watched_payload watched;
	struct shca_burst copy = *burst;
	u32 bytes;
	int err;

	/*
	 * Only QP 0 may send to QP 0, or any user could manage the subnet, and QP 0 may send to no
	 * other QP. LID 0 is reserved.
	 */
	if (management != to_qp0 || !av->dlid) {
		shca_drop(port, SHCA_TX_NO_ROUTE, burst->packets);
		burst->sent = burst->packets;
		return 0;
	}

	if (origin.route.global)
		shca_adapter_add_grh(&origin, av, burst);
	copy.origin = &origin;
	copy.hdr.psn &= SHCA_PSN_MASK;
	copy.sent = 0;
	copy.vl = management ? SHCA_VL15 : 0;
	copy.vl = max(shca_vl_for(shca_port0_of(end->phys), end->phys, &copy), 0);
	copy.urgent |= is_mad || shca_burst_is_control(burst);
	if (!shca_end_has_lid(end, av->dlid) &&
	    !shca_fair_queue_admit(&end->senders[copy.vl].queue, is_mad ? NULL : &path->sender,
				   &copy, shca_egress_backlog(&end->phys->egress, copy.vl))) {
		/*
		 * If the VL's queue is full, drop a MAD instead of making it wait, because the RDMA
		 * core waits for its MADs to complete before it removes a device.
		 */
		if (is_mad)
			shca_phys_port_count(end->phys, SHCA_XMIT_DISCARDS, burst->packets);
		burst->sent = is_mad ? burst->packets : 0;
		return is_mad ? 0 : -EAGAIN;
	}

	bytes = shca_burst_bytes(&copy);
	shca_payload_watch(&watched, &copy);
	err = shca_adapter_send(end, &copy);

	/*
	 * A bad L_Key must fail the send even if the burst was dropped before its payload was read.
	 */
	if (watched.failed || (!err && !shca_payload_finish(&watched)))
		err = -EFAULT;

	burst->sent = err ? min(copy.sent, burst->packets - 1) : burst->packets;
	shca_count(port, SHCA_TX_BURSTS, !!burst->sent);
	shca_count(port, SHCA_TX_PACKETS, burst->sent);
	shca_count(port, SHCA_TX_BYTES, err ? bytes / burst->packets * burst->sent : bytes);
	return err;
}

/*
 * Turns @mad into a response, and delivers it to the local QP 1 as if it came from @av, the
 * destination of @request.
 */
static void shca_adapter_answer_own_request(struct shca_end_port *end, const struct shca_av *av,
					    const struct shca_burst *request, struct ib_mad *mad)
{
	const struct shca_origin origin = {
		.local = true,
		.network_type = RDMA_NETWORK_IB,
		.route = { .dlid = shca_adapter_local_route(end, av, false).slid,
			   .slid = av->dlid },
	};
	struct shca_burst response = *request;
	struct shca_bytes payload;

	mad->mad_hdr.method |= IB_MGMT_METHOD_RESP;
	response.origin = &origin;
	response.payload = shca_bytes_init(&payload, mad, sizeof(*mad));
	response.port_index = end->port.index;
	response.lmc_mask = READ_ONCE(end->address.lmc_mask);
	end->port.receive(&end->port, &response);
}

/*
 * Sends a MAD while the device is being removed. The RDMA core then leaves each multicast group,
 * and waits 12 s for each response if no subnet manager is there. Nothing depends on that response,
 * so the request goes out as usual and the adapter answers it too.
 */
static noinline int shca_adapter_send_last_mad(struct shca_port *port, struct shca_path *path,
					       const struct shca_av *av, struct shca_burst *burst)
{
	struct shca_burst copy = *burst;
	struct shca_bytes payload;
	struct ib_mad mad;
	int err;

	if (!burst->payload->read(burst->payload, &mad, sizeof(mad)))
		return -EFAULT;

	copy.payload = shca_bytes_init(&payload, &mad, sizeof(mad));
	err = shca_adapter_send_burst(port, path, av, &copy);
	burst->sent = copy.sent;
	if (!err && mad.mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_ADM &&
	    mad.mad_hdr.method == IB_SA_METHOD_DELETE)
		shca_adapter_answer_own_request(to_end_port(port), av, burst, &mad);
	return err;
}

static int shca_adapter_transmit(struct shca_port *port, struct shca_path *path,
				 const struct shca_av *av, struct shca_burst *burst)
{
	struct ib_device *ibdev = shca_adapter_device_of(to_end_port(port)->phys->node);

	/* The RDMA core holds unregistration_lock while it removes a device from its clients. */
	if (burst->hdr.src_qpn == SHCA_GSI_QPN && burst->length == sizeof(struct ib_mad) &&
	    mutex_is_locked(&ibdev->unregistration_lock))
		return shca_adapter_send_last_mad(port, path, av, burst);
	return shca_adapter_send_burst(port, path, av, burst);
}

/* Converts to enum ib_port_speed, whose bits have a gap after QDR, for FDR10. */
static u16 shca_adapter_core_speed(enum shca_speed speed)
{
	return BIT(speed + (speed > SHCA_QDR));
}

static void shca_adapter_query(struct shca_port *port, struct ib_port_attr *attr)
{
	const struct shca_end_port *end = to_end_port(port);

	spin_lock_bh(&shca_fabric_lock);
	attr->state = end->phys->link.state;
	attr->phys_state = shca_phys_state(end->phys);
	attr->active_width = shca_active_width(end->phys);
	attr->active_speed = shca_adapter_core_speed(shca_active_speed(end->phys));
	attr->max_vl_num = shca_vl_cap_code(SHCA_DATA_VLS);
	attr->port_cap_flags = shca_capabilities(end);
	attr->port_cap_flags2 = shca_capabilities2(end->phys->node);
	attr->gid_tbl_len = SHCA_GUID_TABLE_LEN;
	attr->subnet_prefix = be64_to_cpu(end->address.prefix);
	attr->lid = end->address.lid;
	attr->lmc = end->address.lmc;
	attr->sm_lid = end->address.sm_lid;
	attr->sm_sl = end->address.sm_sl;
	attr->subnet_timeout = end->address.subnet_timeout;
	attr->bad_pkey_cntr = shca_violations(end, SHCA_DROP_BAD_PKEY);
	attr->qkey_viol_cntr = shca_violations(end, SHCA_DROP_BAD_QKEY);
	spin_unlock_bh(&shca_fabric_lock);
}

static void shca_adapter_report(struct shca_port *port, enum shca_stat reason,
				const struct shca_burst *burst)
{
	shca_trap_bad_key(to_end_port(port)->phys,
			  reason == SHCA_DROP_BAD_PKEY ? SHCA_TRAP_PKEY : SHCA_TRAP_QKEY, burst);
}

static void shca_adapter_throttle(struct shca_port *port, struct shca_throttle *own,
				  const struct shca_flow *flow, u64 now)
{
	struct shca_end_port *end = to_end_port(port);
	const struct shca_adapter_log_entry entry = {
		.local = cpu_to_be32(FIELD_PREP(SHCA_LOG_QPN, flow->qpn) |
				     FIELD_PREP(SHCA_LOG_SL, flow->av->sl) |
				     FIELD_GET(SHCA_OPCODE_SERVICE, flow->service)),
		.remote = cpu_to_be32(FIELD_PREP(SHCA_LOG_QPN, flow->peer_qpn)),
		.local_lid = cpu_to_be16(READ_ONCE(end->address.lid)),
		.remote_lid = cpu_to_be16(flow->av->dlid),
	};

	shca_throttle_becn(&end->throttles, own, flow->av->sl, &entry, now);
}

static u64 shca_adapter_charge(struct shca_port *port, struct shca_throttle *own, u8 sl, u32 bytes,
			       u64 now)
{
	return shca_throttle_charge(&to_end_port(port)->throttles, own, sl, bytes, now);
}

static void shca_adapter_notify(struct shca_end_port *end, u32 events)
{
	static const struct {
		u32 events;
		enum ib_event_type type;
	} types[] = {
		{ SHCA_END_PORT_ERR, IB_EVENT_PORT_ERR },
		{ SHCA_END_PKEY_CHANGE, IB_EVENT_PKEY_CHANGE },
		{ SHCA_END_GID_CHANGE, IB_EVENT_GID_CHANGE },
		{ SHCA_END_LID_CHANGE, IB_EVENT_LID_CHANGE },
		{ SHCA_END_SM_CHANGE, IB_EVENT_SM_CHANGE },
		{ SHCA_END_REREGISTER, IB_EVENT_CLIENT_REREGISTER },
		{ SHCA_END_PORT_ACTIVE, IB_EVENT_PORT_ACTIVE },
	};
	struct ib_event event = {
		.device = shca_adapter_device_of(end->phys->node),
			  .element.port_num = end->phys->num,
	};

	if (!READ_ONCE(end->port.active))
		events &= ~SHCA_END_PORT_ACTIVE;

	/* The RDMA core must get no event for a device that it is removing. */
	if (!ib_device_try_get(event.device))
		return;

	for (int i = 0; i < ARRAY_SIZE(types); i++) {
		event.event = types[i].type;
		if (events & types[i].events)
			ib_dispatch_event(&event);
	}
	ib_device_put(event.device);
}

void shca_adapter_announce(struct shca_end_port *end, u32 set, u32 clear, u8 changes)
{
	u32 old;

	spin_lock_bh(&shca_fabric_lock);
	old = shca_capabilities(end);
	end->capabilities = (end->capabilities | set) & ~clear;
	if (changes || shca_capabilities(end) != old)
		shca_trap_local_change(end, changes);
	spin_unlock_bh(&shca_fabric_lock);
}

static void shca_adapter_destroy(struct shca_node *node)
{
	struct ib_device *ibdev = shca_adapter_device_of(node);

	if (!ib_device_try_get(ibdev))
		return;

	ib_unregister_device_queued(ibdev);
	ib_device_put(ibdev);
}

static const struct shca_node_ops node_ops = {
	.kind = SHCA_NODE_DEVICE,
	.serve = shca_adapter_serve,
	.send = shca_adapter_send,
	.notify = shca_adapter_notify,
	.destroy = shca_adapter_destroy,
};

static const struct shca_link_ops link_ops = {
	.transmit = shca_adapter_transmit,
	.throttle = shca_adapter_throttle,
	.charge = shca_adapter_charge,
	.query = shca_adapter_query,
	.report = shca_adapter_report,
};

int shca_adapter_init(struct shca_adapter *adapter, struct ib_device *ibdev,
		      struct net_device *ndev, u8 num_ports)
{
	int err = shca_node_init(&adapter->node, ibdev->name, &node_ops, &link_ops, num_ports);

	adapter->ibdev = ibdev;
	adapter->node.ndev = ndev;
	adapter->node.description = ibdev->node_desc;
	return err;
}
