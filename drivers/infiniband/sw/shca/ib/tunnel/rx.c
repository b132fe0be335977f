// SPDX-License-Identifier: GPL-2.0
/*
 * The receive path of a remote cable, which reassembles packets. Each field is checked before use.
 */
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/udp.h>

#include "ib/node.h"
#include "ib/tunnel/remote.h"
#include "udp/udp.h"

static noinline void shca_remote_rx_packet(struct shca_remote *remote, const void *bytes, u32 len,
					   u8 hops)
{
	struct shca_phys_port *in = remote->port;
	struct shca_origin origin = { .network_type = RDMA_NETWORK_IB };
	struct shca_native packet;
	struct shca_bytes payload;
	struct shca_burst burst;

	if (shca_native_parse(bytes, len, &packet) != SHCA_PARSE_OK) {
		shca_phys_port_count(in, SHCA_RCV_ERRORS, 1);
		return;
	}

	origin.route = packet.route;
	if (packet.grh) {
		memcpy(&origin.grh, packet.grh, sizeof(origin.grh));
		origin.sgid = origin.grh.ibgrh.sgid;
		origin.dgid = origin.grh.ibgrh.dgid;
	}

	burst = (struct shca_burst){
		.hdr = packet.hdr,
		.packets = 1,
		.length = packet.payload_len,
		.mtu = packet.payload_len,
		.payload = shca_bytes_init(&payload, bytes + shca_native_hdr_len(&packet),
					   packet.payload_len),
		.corrupt = packet.bad_icrc,
		.origin = &origin,
		.vl = packet.vl,
		.hops = hops,
	};
	atomic_add(shca_credits_for(&burst), &remote->vls[packet.vl].received);
	shca_cable_arrive(in, &burst);
	if (packet.vl != SHCA_VL15)
		shca_remote_review_credits(remote, packet.vl);
}

static struct shca_assembly *shca_remote_rx_start_assembly(struct shca_remote *remote, u16 serial,
							   u16 len)
{
	struct shca_assembly *assembly = NULL;

	/*
	 * Discard any old assembly with this serial number, so that it gets none of the new
	 * fragments.
	 */
	for (int i = SHCA_ASSEMBLIES - 1; i >= 0; i--) {
		if (remote->assemblies[i].serial == serial)
			remote->assemblies[i].len = 0;
		if (!remote->assemblies[i].len)
			assembly = &remote->assemblies[i];
	}

	assembly = assembly ?: &remote->assemblies[remote->victim++ % SHCA_ASSEMBLIES];
	assembly->serial = serial;
	assembly->len = len;
	assembly->filled = 0;
	return assembly;
}

/*
 * Finds the assembly that a fragment continues. The fragments of one packet must arrive in order.
 */
static struct shca_assembly *shca_remote_rx_find_assembly(struct shca_remote *remote, u16 serial,
							  u16 len, u16 offset)
{
	for (int i = 0; i < SHCA_ASSEMBLIES; i++) {
		struct shca_assembly *assembly = &remote->assemblies[i];

		if (assembly->len == len && assembly->serial == serial &&
		    assembly->filled == offset)
			return assembly;
	}
	return NULL;
}

/* The fragment's @size bytes of data are at offset @at in @skb. */
static void shca_remote_rx_frag(struct shca_remote *remote, const struct shca_cable_frag *frag,
				const struct sk_buff *skb, u32 at, u32 size)
{
	u16 len = be16_to_cpu(frag->len), offset = be16_to_cpu(frag->offset);
	u16 serial = be16_to_cpu(frag->serial);
	struct shca_assembly *assembly;

	if (be32_to_cpu(frag->hdr.epoch) != READ_ONCE(remote->epoch))
		return;

	WRITE_ONCE(remote->silent_ticks, 0);
	if (len > SHCA_MAX_NATIVE_LEN || offset >= len) {
		shca_phys_port_count(remote->port, SHCA_RCV_ERRORS, 1);
		return;
	}

	size = min_t(u32, size, len - offset);
	assembly = offset ? shca_remote_rx_find_assembly(remote, serial, len, offset) :
			    shca_remote_rx_start_assembly(remote, serial, len);
	if (!assembly || skb_copy_bits(skb, at, assembly->bytes + offset, size)) {
		/* A packet that has lost a fragment counts as one error, at its last fragment. */
		shca_phys_port_count(remote->port, SHCA_RCV_ERRORS, offset + size == len);
		return;
	}

	assembly->filled += size;
	if (assembly->filled == len) {
		shca_remote_rx_packet(remote, assembly->bytes, len, frag->hops);
		assembly->len = 0;
	}
}

static noinline void shca_remote_rx_grant(struct shca_remote *remote, const struct sk_buff *skb,
					  u32 at)
{
	struct shca_cable_grant grant;

	if (!skb_copy_bits(skb, at, &grant, sizeof(grant)))
		shca_remote_receive_grant(remote, &grant);
}

static void shca_remote_rx_datagram(struct net *net, int vrf, const union ib_gid *from,
				    const struct sk_buff *skb, u32 at, u32 len)
{
	union {
		struct shca_cable_hdr hdr;
		struct shca_cable_hello hello;
		struct shca_cable_frag frag;
	} head = {};
	struct shca_remote *remote;

	if (len < sizeof(head.hdr) || skb_copy_bits(skb, at, &head, min_t(u32, len, sizeof(head))))
		return;

	remote = shca_remote_find(net, from, be16_to_cpu(head.hdr.id));
	if (!remote || remote->vrf != vrf)
		return;

	if (head.hdr.version != SHCA_CABLE_VERSION ||
	    (head.hdr.kind == SHCA_CABLE_HELLO && len >= sizeof(head.hello)))
		shca_remote_receive_hello(remote, &head.hello);
	else if (head.hdr.kind == SHCA_CABLE_FRAG && len > sizeof(head.frag))
		shca_remote_rx_frag(remote, &head.frag, skb, at + sizeof(head.frag),
				    len - sizeof(head.frag));
	else if (head.hdr.kind == SHCA_CABLE_GRANT && len >= sizeof(struct shca_cable_grant))
		shca_remote_rx_grant(remote, skb, at);
	else if (head.hdr.kind == SHCA_CABLE_TRIAL)
		shca_remote_receive_trial(remote, &head.hdr);
}

/* GRO may have merged the datagrams of all the cables between two hosts. */
static void shca_remote_rx_skb(struct net *net, int vrf, struct sk_buff *skb)
{
	u32 segment_len = shca_udp_segment_len(skb, skb->len);
	union {
		struct in6_addr in6;
		union ib_gid gid;
	} from;

	/*
	 * The network stack has not verified the UDP checksum yet. Hellos and grants have no CRC of
	 * their own, so verify it here.
	 */
	if (udp_lib_checksum_complete(skb))
		return;

	/*
	 * Refuse IPv4-mapped sources on IPv6. Otherwise the IPv4 and the IPv6 socket could both
	 * deliver to one cable, whose reassembly buffers have no lock.
	 */
	if (ip_hdr(skb)->version == 4)
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, &from.in6);
	else if (!ipv6_addr_v4mapped(&ipv6_hdr(skb)->saddr))
		from.in6 = ipv6_hdr(skb)->saddr;
	else
		return;

	for (u32 at = 0; at < skb->len; at += segment_len)
		shca_remote_rx_datagram(net, vrf, &from.gid, skb, at,
					min(segment_len, skb->len - at));
}

static struct shca_port *shca_remote_rx_udp(struct net *net, int vrf, struct sk_buff *skbs,
					    bool behind)
{
	for (struct sk_buff *skb = skbs; skb; skb = skb->next)
		shca_remote_rx_skb(net, vrf, skb);
	return NULL;
}

const struct shca_udp_proto shca_cable_proto = {
	.port = SHCA_CABLE_UDP_PORT, .receive = shca_remote_rx_udp,
};
