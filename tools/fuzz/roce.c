// SPDX-License-Identifier: GPL-2.0
/* Fuzzes RoCE packets, from the IP header on, to a QP with receives and requests outstanding. */
#include <net/udp.h>

#include "fuzzer.h"
#include "roce/gid.h"
#include "roce/roce.h"

enum {
	UDP_PACKET,	/* merged by GRO, if the argument gives a segment size */
	V1_PACKET,
	WAIT,		/* the argument is in units of 10 us */
	POST,
	ROOM,		/* the argument is how many more packets the link accepts */
	GATHERED,	/* a UDP packet that waits, to be received in a list with the next */
	NUM_KINDS
};

static struct shca_gid gid = { .net = &init_net, .vlan_id = SHCA_NO_VLAN };

struct shca_gid *shca_gid_receiver(const struct shca_ingress *in, const union ib_gid *dgid)
{
	return &gid;
}

bool shca_roce_answers_at_once(struct shca_roce_port *roce)
{
	return true;
}

void shca_roce_peer_answered(struct shca_roce_port *roce, const struct shca_origin *origin, u64 tid,
			     u16 flags)
{
}

static struct shca_echo_port echo;

static void receive_echo(struct shca_port *port, struct shca_burst *burst)
{
	shca_probe_receive(port, &echo, burst);
}

static struct sk_buff *gathered, **gathered_end = &gathered;

static void free_gathered(void)
{
	struct sk_buff *skb, *next;

	skb_list_walk_safe(gathered, skb, next) {
		skb_mark_not_on_list(skb);
		consume_skb(skb);
	}
	gathered = NULL;
	gathered_end = &gathered;
}

/* Receives a UDP packet, after only the checks that the network stack would make first. */
static void receive_udp(const struct record *record)
{
	u32 ip_len = record->len && record->bytes[0] >> 4 == 4 ? sizeof(struct iphdr) :
								 sizeof(struct ipv6hdr);
	struct sk_buff *skb;

	if (record->len < ip_len + sizeof(struct udphdr))
		return;

	skb = skb_from(record->bytes, record->len);
	skb_set_transport_header(skb, ip_len);
	__skb_pull(skb, ip_len + sizeof(struct udphdr));
	skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
	skb_shinfo(skb)->gso_size = record->argument;
	*gathered_end = skb;
	gathered_end = &skb->next;
	shca_roce_proto.can_wait(skb);
	if (record->kind % NUM_KINDS == GATHERED)
		return;

	shca_roce_proto.receive(&init_net, 0, gathered, record->argument & 1);
	free_gathered();
}

void skb_scrub_packet(struct sk_buff *skb, bool across_namespaces)
{
}

void *__pskb_pull_tail(struct sk_buff *skb, int len)
{
	return NULL;
}

static void receive(const struct record *record)
{
	static struct net_device ndev;

	local_bh_disable();
	if (record->kind % NUM_KINDS != V1_PACKET)
		receive_udp(record);
	else
		shca_roce_v1_receive(skb_from(record->bytes, record->len), &ndev, NULL, NULL);
	local_bh_enable();
}

static void post_work(struct rig_end *end, u16 argument)
{
	static const enum ib_wr_opcode opcodes[] = {
		IB_WR_SEND, IB_WR_RDMA_WRITE, IB_WR_RDMA_READ, IB_WR_ATOMIC_FETCH_AND_ADD,
	};
	enum ib_wr_opcode opcode = argument & BIT(15) ? IB_WR_VERIFY + argument % 2 :
							opcodes[argument % 4];
	struct ib_sge sge = rig_sge(OPEN_AT + 2000, 1001, end->key);

	rig_try_recv(end, &sge, 1);
	rig_try_post(end, &(struct rig_request){
		.opcode = opcode, .length = argument / 4 % 2048, .local = OPEN_AT,
	});
}

void fuzz(struct kunit *test, u8 setup, struct input *input)
{
	struct victim victim = open_victim(test, setup);
	struct rig_end *end = victim.end;
	static struct shca_link_ops ops;
	struct record record;

	ops = rig_link_ops;
	ops.receive_echo = receive_echo;
	end->port.ops = &ops;
	shca_echo_port_init(&echo);
	gid.roce = to_roce(&end->port);
	while (next_record(input, &record)) {
		switch (record.kind % NUM_KINDS) {
		case WAIT:
			rig_wait(end, record.argument * 10 * NSEC_PER_USEC);
			break;
		case POST:
			post_work(end, record.argument);
			break;
		case ROOM:
			rig_open_link(end);
			end->refusal = -EAGAIN;
			end->room = record.argument;
			break;
		default:
			receive(&record);
		}
		rig_settle(end->rig);
		rig_lose_all(end);
	}
	free_gathered();
	close_victim(&victim);
}

/*
 * Adds the packets that @peer sent to the seed. @framing is 0 for IPv6, 1 for IPv4, 2 for RoCEv1.
 * The IPv4 packets come as one list.
 */
static void record_packets(struct rig_end *peer, int framing)
{
	const struct rig_packet *packet;

	list_for_each_entry(packet, &peer->wire, node) {
		bool waits = framing == 1 && !list_is_last(&packet->node, &peer->wire);
		u32 hdr_len = framing == 1 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
		union {
			struct ipv6hdr ip6;
			struct iphdr ip;
			u8 bytes[8 * RIG_MTU];
		} frame = {};

		if (framing == 1) {
			frame.ip.version = 4;
			frame.ip.ihl = sizeof(frame.ip) / 4;
			frame.ip.frag_off = htons(IP_DF);
		} else {
			frame.ip6.version = 6;
			frame.ip6.nexthdr = framing ? SHCA_GRH_NEXT_BTH : IPPROTO_UDP;
			frame.ip6.payload_len = htons(packet->wire_len);
			memcpy(&frame.ip6.saddr, &packet->sgid, sizeof(packet->sgid));
			memcpy(&frame.ip6.daddr, &packet->dgid, sizeof(packet->dgid));
		}

		hdr_len += framing == 2 ? 0 : sizeof(struct udphdr);
		memcpy(frame.bytes + hdr_len, packet->bytes, packet->wire_len);
		add_record(framing == 2 ? V1_PACKET : waits ? GATHERED : UDP_PACKET, 0, &frame,
			   hdr_len + packet->wire_len);
	}
}

/* Adds the packets that @peer sent to the seed as one record, merged as by GRO. */
static void record_merged(struct rig_end *peer)
{
	const struct rig_packet *packet = list_first_entry(&peer->wire, struct rig_packet, node);
	u32 len = sizeof(struct ipv6hdr) + sizeof(struct udphdr), segment = packet->wire_len;
	union {
		struct ipv6hdr ip6;
		u8 bytes[8 * RIG_MTU];
	} frame = { .ip6 = { .version = 6, .nexthdr = IPPROTO_UDP } };

	memcpy(&frame.ip6.saddr, &packet->sgid, sizeof(packet->sgid));
	memcpy(&frame.ip6.daddr, &packet->dgid, sizeof(packet->dgid));
	list_for_each_entry(packet, &peer->wire, node) {
		memcpy(frame.bytes + len, packet->bytes, packet->wire_len);
		len += packet->wire_len;
	}
	add_record(UDP_PACKET, segment, &frame, len);
}

/* Makes a seed from a real exchange of one request from each end. Framing 3 is merged by GRO. */
static void make_seed(u8 setup, enum ib_wr_opcode opcode, u32 length, int framing)
{
	struct kunit *test = run_begin();
	struct victim victim = open_victim(test, setup);
	struct rig_end *end = victim.end, *peer = end->peer;
	u16 own = opcode % 4 + 4 * (opcode % 4 == 3 ? 8 : length) +
		  (shca_wr_verifies(opcode) << 15);
	struct rig_request request = {
		.opcode = opcode, .length = length, .remote = OPEN_AT + 8,
		.invalidate = victim.window_key,
	};

	/*
	 * An XRC receive QP cannot post, so with that peer the seed has only the victim's request.
	 */
	if (!rig_try_post(peer, &request) || end->ibqp.ibqp.qp_type == IB_QPT_XRC_INI) {
		start_seed(setup);
		add_record(POST, own, NULL, 0);
		rig_try_recv(peer, &(struct ib_sge){ RIG_IOVA, 2000, peer->key }, 1);
		post_work(end, own);
		if (framing == 3 && !list_empty(&peer->wire)) {
			record_merged(peer);
		} else {
			rig_carry(end);
			record_packets(peer, framing);
		}
		add_record(WAIT, 1000, NULL, 0);
	}
	close_victim(&victim);
	run_end(test);
}

void make_seeds(void)
{
	for (u8 setup = 0; setup < NUM_SETUPS; setup++) {
		for (int opcode = 0; opcode <= IB_WR_ATOMIC_WRITE; opcode++) {
			make_seed(setup, opcode, 8, 0);
			make_seed(setup, opcode, 700, 0);
			make_seed(setup, opcode, 1000, 3);
		}
		make_seed(setup, IB_WR_VERIFY, 700, 0);
		make_seed(setup, IB_WR_VERIFY_CHECK, 0, 0);
		make_seed(setup, IB_WR_SEND, 1000, 1);
		make_seed(setup, IB_WR_SEND, 100, 2);
	}
}
