// SPDX-License-Identifier: GPL-2.0
#include "ib/node.h"
#include "ib/port/tap.h"
#include "ib/port/vl_queue.h"
#include "ib/tunnel/remote.h"

static bool shca_forward_is_management(const struct shca_burst *burst)
{
	return burst->vl == SHCA_VL15;
}

static bool shca_forward_state_allows(const struct shca_phys_port *port,
				      const struct shca_burst *burst)
{
	return READ_ONCE(port->link.state) >= (shca_forward_is_management(burst) ? IB_PORT_INIT :
					       IB_PORT_ACTIVE);
}

static bool shca_forward_fits_mtu(const struct shca_phys_port *port, const struct shca_burst *burst)
{
	return min(burst->length, burst->mtu) <= ib_mtu_enum_to_int(READ_ONCE(port->config.mtu));
}

/*
 * Counts the data and packets of @burst. @words is SHCA_XMIT_WORDS or SHCA_RCV_WORDS, each of which
 * is followed in the enum by its unicast and multicast packet counters.
 */
static void shca_forward_count(struct shca_phys_port *port, enum shca_counter words,
			       const struct shca_burst *burst)
{
	bool multicast = shca_lid_is_multicast(burst->origin->route.dlid);

	shca_phys_port_count(port, words, shca_burst_bytes(burst) / 4);
	shca_phys_port_count(port, words + (multicast ? SHCA_XMIT_MULTICAST : SHCA_XMIT_UNICAST),
			     burst->packets);
}

int shca_vl_for(const struct shca_phys_port *in, const struct shca_phys_port *out,
		const struct shca_burst *burst)
{
	u64 table = READ_ONCE(out->config.sl2vl[shca_is_switch(in->node) ? in->num : 0]);
	u8 vl = table << 4 * burst->origin->route.sl >> 60;

	if (shca_forward_is_management(burst) || !out->num)
		return burst->vl;
	return vl < READ_ONCE(out->config.data_vls) ? vl : -1;
}

#define FULL_MEMBER	0x8000

/*
 * Partition enforcement at a switch port, whose P_Key table is a copy of the attached adapter's.
 * Inbound, a packet must not claim full membership if @entry is limited.
 */
static bool shca_forward_pkey_passes(u16 pkey, u16 entry, enum shca_direction direction)
{
	if (direction == SHCA_TX)
		return shca_pkey_match(pkey, entry);
	return shca_pkey_match(pkey | FULL_MEMBER, entry) && pkey <= entry;
}

static bool shca_forward_check_partition(struct shca_phys_port *port, enum shca_direction direction,
					 const struct shca_burst *burst)
{
	for (int i = 0; i < SHCA_PKEY_TABLE_LEN; i++)
		if (shca_forward_pkey_passes(burst->hdr.pkey, READ_ONCE(port->config.pkeys[i]),
					     direction))
			return true;

	shca_phys_port_count(port, direction == SHCA_TX ? SHCA_XMIT_CONSTRAINT_ERRORS :
			     SHCA_RCV_CONSTRAINT_ERRORS, burst->packets);
	shca_trap_bad_key(port, SHCA_TRAP_SWITCH_PKEY, burst);
	return false;
}

/*
 * Applies partition enforcement, if it is on for @direction. A packet that fails is counted, and
 * raises trap 259. Needs bottom halves off.
 */
static bool shca_forward_partition_allows(struct shca_phys_port *port,
					  enum shca_direction direction,
					  const struct shca_burst *burst)
{
	return !(READ_ONCE(port->config.enforcing) & BIT(direction)) ||
	       burst->vl == SHCA_VL15 || shca_forward_check_partition(port, direction, burst);
}

/* Returns whether @burst may leave through @out, and if so sets its VL for that port. */
static bool shca_forward_admit(const struct shca_phys_port *in, struct shca_phys_port *out,
			       struct shca_burst *burst)
{
	int vl = shca_vl_for(in, out, burst);

	if (!shca_forward_state_allows(out, burst)) {
		shca_phys_port_discard(out, SHCA_INACTIVE_DISCARDS, burst->packets);
	} else if (!shca_forward_fits_mtu(out, burst)) {
		shca_phys_port_discard(out, SHCA_MTU_DISCARDS, burst->packets);
	} else if (vl < 0 || (out->num && burst->hops >= SHCA_MAX_HOPS)) {
		shca_phys_port_count(out, SHCA_XMIT_DISCARDS, burst->packets);
	} else if (shca_forward_partition_allows(out, SHCA_TX, burst)) {
		burst->vl = vl;
		return true;
	}
	return false;
}

/*
 * An SMP must be one whole MAD on VL15. Any other packet must be on an operational data VL, and fit
 * the MTU.
 */
static bool shca_forward_is_well_formed(const struct shca_phys_port *in,
					const struct shca_burst *burst)
{
	if (burst->hdr.dest_qpn == SHCA_SMI_QPN)
		return shca_forward_is_management(burst) && burst->length == IB_MGMT_MAD_SIZE;
	return burst->vl < READ_ONCE(in->config.data_vls) && shca_forward_fits_mtu(in, burst);
}

/* Checks and counts a burst that has arrived at @in. Returns as shca_node_ops.route. */
static struct shca_phys_port *shca_forward_accept(struct shca_phys_port *in,
						  struct shca_burst *burst)
{
	const struct shca_node *node = in->node;

	if (!shca_forward_state_allows(in, burst))
		return NULL;

	if ((READ_ONCE(in->cable.bits_per_error) &&
	     !shca_errors_packet_survives(in, shca_burst_bytes(burst))) ||
	    !shca_forward_is_well_formed(in, burst)) {
		shca_phys_port_count(in, SHCA_RCV_ERRORS, burst->packets);
		return NULL;
	}

	shca_forward_count(in, SHCA_RCV_WORDS, burst);
	if (burst->corrupt && shca_is_adapter(node))
		shca_phys_port_count(in, SHCA_RCV_ERRORS, burst->packets);
	if (!shca_forward_partition_allows(in, SHCA_RX, burst))
		return NULL;
	return node->ops->route ? node->ops->route(in, burst) : shca_port0_of(in);
}

int shca_forward_later(struct shca_phys_port *in, struct shca_phys_port *out,
		       struct shca_burst *burst, u32 credits)
{
	u8 in_vl = burst->vl;

	if (IS_ERR_OR_NULL(out) || !shca_forward_admit(in, out, burst))
		return PTR_ERR_OR_ZERO(out);
	return shca_vl_add(in, in_vl, credits, out, burst);
}

int shca_cable_enter(struct shca_phys_port *in, struct shca_burst *burst)
{
	return shca_forward_later(in, shca_forward_accept(in, burst), burst,
				  shca_credits_for(burst));
}

static int shca_forward_send_remote(struct shca_phys_port *out, struct shca_burst *burst)
{
	struct shca_remote *remote = rcu_dereference(out->remote);

	return remote ? shca_remote_send(remote, burst) : 0;
}

int shca_cable_cross(struct shca_phys_port *out, struct shca_burst *burst)
{
	struct shca_phys_port *in = rcu_dereference(out->peer);
	struct shca_tap *tap = in ? shca_busy_tap(in) : NULL;

	if (tap)
		return shca_tap_receive(tap, burst);
	return in ? shca_cable_enter(in, burst) : shca_forward_send_remote(out, burst);
}

static struct shca_phys_port *shca_forward_come_in(struct shca_phys_port *in,
						   struct shca_burst *burst)
{
	struct shca_tap *tap = shca_busy_tap(in);

	return tap ? ERR_PTR(shca_tap_receive(tap, burst)) : shca_forward_accept(in, burst);
}

/* Crosses the cable at @out, and sets @in to its far end. Returns as shca_node_ops.route there. */
static struct shca_phys_port *shca_forward_go_out(struct shca_phys_port *out,
						  struct shca_burst *burst,
						  struct shca_phys_port **in)
{
	struct shca_tap *tap = shca_busy_tap(out);

	burst->hops++;
	shca_forward_count(out, SHCA_XMIT_WORDS, burst);
	*in = rcu_dereference(out->peer);
	if (tap)
		return ERR_PTR(shca_tap_send(tap, burst));
	return *in ? shca_forward_come_in(*in, burst) :
	       ERR_PTR(shca_forward_send_remote(out, burst));
}

/*
 * Delivers @burst to an RDMA device. If the device is busy and has read none of it, the burst is
 * queued, which back-pressures its VL. The rest of a partly read burst is dropped.
 */
static noinline int shca_forward_serve_or_keep(struct shca_phys_port *in, struct shca_burst *burst)
{
	struct shca_watched_payload watched;
	struct shca_burst offered = *burst;

	offered.sent = 0;
	shca_payload_watch(&watched, &offered);
	if (!in->node->ops->serve(in, &offered))
		return 0;
	if (!offered.sent && watched.left == burst->length)
		return shca_vl_add(in, burst->vl, shca_credits_for(burst), shca_port0_of(in),
				     burst);

	shca_drop(&in->end->port, SHCA_DROP_BACKLOG_FULL, burst->packets - offered.sent);
	return 0;
}

/* This is a loop, not a recursion, so that the stack is as deep for 64 switches as for one. */
int shca_forward(struct shca_phys_port *in, struct shca_phys_port *out, struct shca_burst *burst)
{
	while (!IS_ERR_OR_NULL(out)) {
		u8 in_vl = burst->vl;

		if (!shca_forward_admit(in, out, burst))
			return 0;
		if (!shca_egress_is_clear(out, burst->vl))
			return shca_vl_add(in, in_vl, shca_credits_for(burst), out, burst);
		if (!out->num)
			return burst->origin->local ? in->node->ops->serve(in, burst) :
						      shca_forward_serve_or_keep(in, burst);
		out = shca_forward_go_out(out, burst, &in);
	}
	return PTR_ERR_OR_ZERO(out);
}

int shca_cable_depart(struct shca_phys_port *out, struct shca_burst *burst)
{
	struct shca_phys_port *in;

	out = shca_forward_go_out(out, burst, &in);
	return shca_forward(in, out, burst);
}

int shca_cable_arrive(struct shca_phys_port *in, struct shca_burst *burst)
{
	return shca_forward(in, shca_forward_come_in(in, burst), burst);
}
