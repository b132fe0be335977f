// SPDX-License-Identifier: GPL-2.0
/*
 * Fuzzes MADs, and the datagrams of a remote cable with the InfiniBand packets in them. The subnet
 * is a host and two switches in a loop, with a remote cable at the first switch. The second switch
 * routes adaptively, and has both ports of a router and a faulty cable attached.
 */
#include <net/ip.h>

#include "ib/topo/adaptive.h"
#include "ib/topo/topology.h"
#include "ib/mgmt/trap.h"
#include "fuzzer.h"
#include "rig/subnet.h"
#include "wire/vcrc.h"

enum {
	SMP,		/* from the host, to the LID in the argument */
	GMP,
	HOST_SMP,	/* to the host's own agents */
	HOST_GMP,
	DATAGRAM,	/* merged by GRO, if the argument gives a segment size */
	PACKET,		/* an InfiniBand packet; gets a VCRC; the argument is the fragment size */
	TIMERS,
	NUM_KINDS
};

enum { HOST_LID = 1, NEAR_LID, FAR_LID, REMOTE_LID, ROUTER_LID };

#define REMOTE_PORT	4
#define OTHER_PREFIX	0xfd
#define PEER_EPOCH	0x01020304
#define PEER_ADDRESS	htonl(0xc0000202)

static struct subnet_host *host;
static struct shca_node *near;

int shca_remote_send(struct shca_remote *remote, struct shca_burst *burst)
{
	burst->sent = burst->packets;
	return !burst->length || burst->payload->read(burst->payload, NULL, burst->length) ? 0 :
											   -EFAULT;
}

void shca_remote_send_control(struct shca_remote *remote, const void *datagram, u32 len)
{
}

void shca_remote_send_trial(struct shca_remote *remote)
{
}

bool shca_remote_has_room(struct shca_remote *remote, u8 vl)
{
	return true;
}

static struct shca_cable_hdr cable_hdr(u8 kind)
{
	const struct shca_remote *remote = rcu_access_pointer(near->ports[REMOTE_PORT].remote);

	return (struct shca_cable_hdr){ SHCA_CABLE_VERSION, kind, 0, cpu_to_be32(remote->epoch) };
}

static struct shca_cable_hello peer_hello(void)
{
	return (struct shca_cable_hello){
		cable_hdr(SHCA_CABLE_HELLO), cpu_to_be32(PEER_EPOCH), 0xff, 0xff, 1,
		SHCA_CABLE_CREDITS,
	};
}

static void receive_datagram(const void *bytes, u32 len, u16 segment_len)
{
	struct iphdr *ip = malloc(sizeof(*ip) + len);
	struct sk_buff *skb;

	*ip = (struct iphdr){ .version = 4, .saddr = PEER_ADDRESS };
	memcpy(ip + 1, bytes, len);
	skb = skb_from(ip, sizeof(*ip) + len);
	free(ip);

	__skb_pull(skb, sizeof(*ip));
	skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
	skb_shinfo(skb)->gso_size = segment_len;
	local_bh_disable();
	shca_cable_proto.receive(&init_net, 0, skb, false);
	local_bh_enable();
	consume_skb(skb);
}

static void receive_packet(const struct record *record)
{
	static u8 packet[U16_MAX], datagram[sizeof(struct shca_cable_frag) + U16_MAX];
	u32 len = record->len, size = record->argument ?: len;
	__le16 vcrc;

	if (len < sizeof(vcrc))
		return;

	memcpy(packet, record->bytes, len);
	vcrc = shca_vcrc(packet, len - sizeof(vcrc));
	memcpy(packet + len - sizeof(vcrc), &vcrc, sizeof(vcrc));

	for (u32 at = 0; at < len; at += size) {
		const struct shca_cable_frag piece = {
			cable_hdr(SHCA_CABLE_FRAG), 0, cpu_to_be16(len), cpu_to_be16(at),
		};

		memcpy(datagram, &piece, sizeof(piece));
		memcpy(datagram + sizeof(piece), packet + at, min(size, len - at));
		receive_datagram(datagram, sizeof(piece) + min(size, len - at), 0);
	}
}

static void address_mad(struct shca_own_mad *own, const void *mad, u16 dlid, bool general)
{
	shca_smp_init(own, mad, dlid == SHCA_PERMISSIVE_LID ? dlid : HOST_LID, dlid);
	if (general) {
		own->burst.hdr.dest_qpn = SHCA_GSI_QPN;
		own->burst.hdr.qkey = IB_QP1_QKEY;
		own->burst.vl = 0;
	}
}

static void play(struct kunit *test, const struct record *record)
{
	struct shca_own_mad own;
	struct ib_smp mad;

	memcpy_and_pad(&mad, sizeof(mad), record->bytes, record->len, 0);
	switch (record->kind % NUM_KINDS) {
	case SMP:
	case GMP:
		address_mad(&own, &mad, record->argument, record->kind % NUM_KINDS == GMP);
		subnet_send(test, host, &own.burst);
		break;
	case HOST_SMP:
		shca_sma(&host->node.ports[1], &mad, record->argument);
		break;
	case HOST_GMP:
		if (mad.mgmt_class == IB_MGMT_CLASS_CONG_MGMT)
			shca_cca(&host->node.ports[1], (struct shca_congestion_mad *)&mad);
		else
			shca_pma(&host->node.ports[1], (struct ib_pma_mad *)&mad);
		break;
	case DATAGRAM:
		receive_datagram(record->bytes, record->len, record->argument);
		break;
	case PACKET:
		receive_packet(record);
		break;
	case TIMERS:
		fire_timers();
		break;
	}
	subnet_settle(test);
}

/*
 * Sets the LFT of @node. @ports has the output ports for the LIDs from HOST_LID to ROUTER_LID. The
 * other LIDs below 64 go to port 3, which is a forwarding loop between the two switches.
 */
static void route(struct kunit *test, struct shca_node *node, const char *ports)
{
	struct ib_smp *info = subnet_smp(test, IB_MGMT_METHOD_SET, IB_SMP_ATTR_SWITCH_INFO, 0);
	struct ib_smp *table = subnet_smp(test, IB_MGMT_METHOD_SET,
					  IB_SMP_ATTR_LINEAR_FORWARD_TABLE, 0);

	((struct shca_switch_info *)info->data)->lft_top = cpu_to_be16(63);
	memset(table->data, 3, sizeof(table->data));
	memcpy(table->data + HOST_LID, ports, ROUTER_LID);
	KUNIT_ASSERT_EQ(test, subnet_ask(test, node, info) | subnet_ask(test, node, table), 0);
}

static void open_subnet(struct kunit *test, bool active)
{
	struct shca_far_end far_end = { .net = &init_net };
	struct shca_cable_hello hello;
	struct shca_node *far, *router;

	subnet_init(test);
	host = subnet_host(test);
	near = subnet_switch(test, 4);
	far = subnet_switch(test, 20);
	subnet_plug(&host->node, 1, near, 1);
	subnet_plug(near, 2, far, 3);
	subnet_plug(near, 3, far, 2);
	router = subnet_router(test);
	subnet_plug(far, 5, router, 1);
	subnet_plug(far, 6, router, 2);
	subnet_set_cable(far, 6, (struct shca_cable){ SZ_1M, 10000, 1000, SHCA_FEC_FIRECODE });

	ipv6_addr_set_v4mapped(PEER_ADDRESS, (struct in6_addr *)&far_end.address);
	scoped_guard(mutex, &shca_topology_lock)
		WARN_ON(shca_adaptive_set(to_switch(far), true) ||
			shca_cable_add_remote(&near->ports[REMOTE_PORT], &far_end,
					      &SHCA_PERFECT_CABLE));
	subnet_settle(test);
	if (!active)
		return;

	hello = peer_hello();
	receive_datagram(&hello, sizeof(hello), 0);
	subnet_activate(test, &host->node, HOST_LID);
	subnet_activate(test, near, NEAR_LID);
	subnet_activate(test, far, FAR_LID);
	KUNIT_ASSERT_EQ(test, near->ports[REMOTE_PORT].link.state, IB_PORT_ACTIVE);
	subnet_activate(test, router, ROUTER_LID);
	KUNIT_ASSERT_EQ(test, subnet_set(test, router, 2, PI_PREFIX, OTHER_PREFIX) |
			subnet_set(test, router, 2, PI_SM_LID + 1, HOST_LID), 0);
	route(test, near, "\x01\0\x02\x04\x02");
	route(test, far, "\x03\x03\0\x03\x05");
}

void fuzz(struct kunit *test, u8 setup, struct input *input)
{
	struct record record;

	open_subnet(test, setup % 2);
	while (next_record(input, &record))
		play(test, &record);
	subnet_exit(test);
}

static void add_packet(const struct ib_smp *mad, u16 dlid, bool global)
{
	const struct ipv6hdr grh = {
		.version = 6, .nexthdr = SHCA_GRH_NEXT_BTH, .hop_limit = 2,
		.daddr.s6_addr = { dlid == ROUTER_LID ? OTHER_PREFIX : 0xfe, 0x80 },
	};
	u8 bytes[SHCA_MAX_NATIVE_LEN];
	struct shca_native packet = {
		.route = { .dlid = dlid, .slid = REMOTE_LID, .global = global },
		.vl = global ? 0 : SHCA_VL15,
		.grh = global ? &grh : NULL,
		.hdr = {
			.opcode = IB_OPCODE_UD_SEND_ONLY, .pkey = IB_DEFAULT_PKEY_FULL,
			.dest_qpn = global, .qkey = IB_QP1_QKEY,
		},
		.payload_len = sizeof(*mad),
	};

	memcpy(bytes + shca_native_hdr_len(&packet), mad, sizeof(*mad));
	shca_native_build(bytes, &packet);
	add_record(PACKET, 100, bytes,
		   shca_route_len(&packet.route) + sizeof(__le16) +
		   shca_packet_len(packet.hdr.opcode, packet.payload_len));
}

static void make_seed(struct kunit *test, u8 class, u8 method, u16 attribute)
{
	struct ib_smp *mad = subnet_smp(test, method, cpu_to_be16(attribute), 0);
	bool general = class == IB_MGMT_CLASS_PERF_MGMT || class == IB_MGMT_CLASS_CONG_MGMT;
	u16 dlid = NEAR_LID;

	if (!general && mad->attr_id == IB_SMP_ATTR_PORT_INFO)
		memcpy(mad->data, subnet_edit(test, near, 0)->data, sizeof(mad->data));
	mad->mgmt_class = class;
	if (class == IB_MGMT_CLASS_CONG_MGMT)
		mad->class_version = SHCA_CCA_VERSION;
	if (class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) {
		dlid = SHCA_PERMISSIVE_LID;
		mad->dr_slid = IB_LID_PERMISSIVE;
		mad->dr_dlid = IB_LID_PERMISSIVE;
		mad->hop_ptr = 1;
		mad->hop_cnt = 2;
		mad->initial_path[2] = 2;
	}

	start_seed(1);
	add_record(general ? GMP : SMP, dlid, mad, sizeof(*mad));
	add_record(general ? HOST_GMP : HOST_SMP, 0, mad, sizeof(*mad));
	add_record(TIMERS, 0, NULL, 0);
	add_packet(mad, dlid, general);
	add_packet(mad, ROUTER_LID, general);
}

void make_seeds(void)
{
	static const u8 classes[] = {
		IB_MGMT_CLASS_SUBN_LID_ROUTED, IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE,
		IB_MGMT_CLASS_PERF_MGMT, IB_MGMT_CLASS_CONG_MGMT,
	};
	struct kunit *test = run_begin();
	struct shca_cable_grant grant;
	struct shca_cable_hello hello;

	open_subnet(test, true);
	hello = peer_hello();
	grant = (struct shca_cable_grant){ cable_hdr(SHCA_CABLE_GRANT), SHCA_GRANT_ASKS };
	for (u8 setup = 0; setup < 2; setup++) {
		start_seed(setup);
		add_record(DATAGRAM, 0, &hello, sizeof(hello));
		add_record(DATAGRAM, 0, &grant, sizeof(grant));
	}
	for (int i = 0; i < ARRAY_SIZE(classes); i++) {
		for (u16 attribute = 1; attribute <= 0x20; attribute++) {
			make_seed(test, classes[i], IB_MGMT_METHOD_GET, attribute);
			make_seed(test, classes[i], IB_MGMT_METHOD_SET, attribute);
		}
	}
	subnet_exit(test);
	run_end(test);
}
