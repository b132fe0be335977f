// SPDX-License-Identifier: GPL-2.0
#include "fabric/forward.h"
#include "fabric/remote.h"
#include "fabric/tap.h"

u32 shca_burst_native(const struct shca_burst *burst, u32 i, struct shca_native *packet)
{
	packet->route = burst->origin->route;
	packet->grh = &burst->origin->grh;
	packet->payload_len = shca_burst_packet(burst, i, &packet->hdr);
	packet->bad_icrc = burst->corrupt;
	return shca_native_len(&packet->route, packet->hdr.opcode, packet->payload_len);
}

bool shca_burst_write(struct shca_burst *burst, const struct shca_native *packet, void *to)
{
	if (packet->payload_len &&
	    !burst->payload->read(burst->payload, to + shca_native_hdr_len(packet),
				  packet->payload_len))
		return false;

	shca_native_build(to, packet);
	return true;
}

u32 shca_burst_bytes(const struct shca_burst *burst)
{
	u32 middle = shca_route_len(&burst->origin->route) + sizeof(struct shca_bth) + burst->mtu +
		     SHCA_ICRC_LEN;
	struct shca_native packet;
	u32 bytes = shca_burst_native(burst, 0, &packet) - SHCA_VCRC_LEN;

	if (burst->packets == 1)
		return bytes;
	return bytes + (burst->packets - 2) * middle +
	       shca_burst_native(burst, burst->packets - 1, &packet) - SHCA_VCRC_LEN;
}

void shca_smp_init(struct shca_own_mad *mad, const void *smp, u16 slid, u16 dlid)
{
	mad->origin = (struct shca_origin){
		.network_type = RDMA_NETWORK_IB,
		.route = { .dlid = dlid, .slid = slid, .vl = SHCA_MANAGEMENT_VL },
	};
	mad->burst = (struct shca_burst){
		.hdr.opcode = IB_OPCODE_UD_SEND_ONLY,
		.hdr.pkey = IB_DEFAULT_PKEY_FULL,
		.packets = 1,
		.length = IB_MGMT_MAD_SIZE,
		.mtu = IB_MGMT_MAD_SIZE,
		.payload = shca_bytes_init(&mad->bytes, smp, IB_MGMT_MAD_SIZE),
		.origin = &mad->origin,
	};
}

static bool state_allows(const struct shca_ibport *port, const struct shca_burst *burst)
{
	bool management = burst->origin->route.vl == SHCA_MANAGEMENT_VL;

	return READ_ONCE(port->state) >= (management ? IB_PORT_INIT : IB_PORT_ACTIVE);
}

static bool fits(const struct shca_ibport *port, const struct shca_burst *burst)
{
	return min(burst->length, burst->mtu) <= ib_mtu_enum_to_int(READ_ONCE(port->mtu));
}

/* @words is one of the two counters of data, which those of packets follow. */
static void count(struct shca_ibport *port, enum shca_counter words, const struct shca_burst *burst,
		  int times)
{
	bool multicast = shca_lid_is_multicast(burst->origin->route.dlid);

	shca_ibport_count(port, words, shca_burst_bytes(burst) / 4 * times);
	shca_ibport_count(port, words + (multicast ? SHCA_XMIT_MULTICAST : SHCA_XMIT_UNICAST),
			  burst->packets * times);
}

static bool leave(struct shca_ibport *out, struct shca_burst *burst)
{
	if (!state_allows(out, burst) || !fits(out, burst) || burst->hops >= SHCA_MAX_HOPS) {
		shca_ibport_count(out, SHCA_XMIT_DISCARDS, burst->packets);
		return false;
	}

	burst->hops++;
	count(out, SHCA_XMIT_WORDS, burst, 1);
	return true;
}

static bool accept(struct shca_ibport *in, const struct shca_burst *burst)
{
	const struct shca_local_route *route = &burst->origin->route;

	if (!state_allows(in, burst))
		return false;

	/* There is one lane for data. The other is for SMPs, and they have no other. */
	if (route->vl != (burst->hdr.dest_qpn ? 0 : SHCA_MANAGEMENT_VL) || !fits(in, burst) ||
	    (!burst->hdr.dest_qpn && burst->length != IB_MGMT_MAD_SIZE)) {
		shca_ibport_count(in, SHCA_RCV_ERRORS, burst->packets);
		return false;
	}

	count(in, SHCA_RCV_WORDS, burst, 1);
	if (burst->corrupt && !in->node->is_switch)
		shca_ibport_count(in, SHCA_RCV_ERRORS, burst->packets);
	return true;
}

int shca_enter(struct shca_ibport *in, struct shca_burst *burst)
{
	return accept(in, burst) ? shca_node_enqueue(in, burst) : 0;
}

struct shca_ibport *shca_arrive(struct shca_ibport *in, struct shca_burst *burst)
{
	struct shca_tap *tap = shca_busy_tap(in);

	if (tap)
		return ERR_PTR(shca_tap_receive(tap, burst));
	return accept(in, burst) ? in->node->ops->receive(in, burst) : NULL;
}

static int send_remote(struct shca_ibport *out, struct shca_burst *burst)
{
	struct shca_remote *remote = rcu_dereference(out->remote);

	return remote ? shca_remote_send(remote, burst) : 0;
}

int shca_cross(struct shca_ibport *out, struct shca_burst *burst)
{
	struct shca_ibport *in = rcu_dereference(out->peer);
	struct shca_tap *tap = in ? shca_busy_tap(in) : NULL;

	if (tap)
		return shca_tap_receive(tap, burst);
	return in ? shca_enter(in, burst) : send_remote(out, burst);
}

/* The sender keeps the burst, so it has not come this way after all. */
static void uncount(struct shca_ibport *out, const u8 *ports, u32 cables,
		    const struct shca_burst *burst)
{
	for (u32 i = 1; ; i++) {
		struct shca_ibport *in = rcu_dereference(out->peer);

		count(out, SHCA_XMIT_WORDS, burst, -1);
		if (i == cables || !in || ports[i] > in->node->num_ports)
			return;
		count(in, SHCA_RCV_WORDS, burst, -1);
		out = &in->node->ports[ports[i]];
	}
}

/* A loop, so that the stack is as deep for 64 switches as for one. */
int shca_forward(struct shca_ibport *first, struct shca_burst *burst)
{
	struct shca_ibport *out = first;
	u8 ports[SHCA_MAX_HOPS];
	u32 cables = 0;

	while (!IS_ERR_OR_NULL(out) && leave(out, burst)) {
		struct shca_ibport *in = rcu_dereference(out->peer);
		struct shca_tap *tap = shca_busy_tap(out);

		ports[cables++] = out->num;
		if (tap)
			out = ERR_PTR(shca_tap_send(tap, burst));
		else
			out = in ? shca_arrive(in, burst) : ERR_PTR(send_remote(out, burst));
	}

	if (cables && out == ERR_PTR(-EAGAIN) && !burst->sent)
		uncount(first, ports, cables, burst);
	return PTR_ERR_OR_ZERO(out);
}
