// SPDX-License-Identifier: GPL-2.0
/* The ICRC and the RoCE receive path, against a reference that works on whole frames. */
#include <kunit/test.h>
#include <linux/crc32.h>
#include <linux/prandom.h>

#include "roce/gid.h"
#include "roce/roce.h"
#include "wire/crc.h"
#include "wire/icrc.h"

#define UDP_LEN		8
#define PIECE		256
#define FIRST_ID	0xfffe
#define MAX_BURSTS	4

/* A frame's bytes from the IP header, or the GRH of RoCEv1, through the ICRC. */
struct frame {
	u8 bytes[512] __aligned(8);
	u32 ip_len;
	u32 udp_len;
	u32 len;
};

/* Returns the variant bits of byte @i, which the ICRC does not cover. */
static u8 variant_bits(const struct frame *frame, u32 i)
{
	u32 udp = frame->ip_len;

	if ((frame->udp_len && (i == udp + 6 || i == udp + 7)) || i == udp + frame->udp_len + 4)
		return 0xff;
	if (frame->ip_len == 20)
		return i == 1 || i == 8 || i == 10 || i == 11 ? 0xff : 0;
	if (i == 0)
		return 0x0f;
	return i <= 3 || i == 7 ? 0xff : 0;
}

static u32 crc_byte(u32 crc, u8 byte)
{
	crc ^= byte;
	for (int bit = 0; bit < 8; bit++)
		crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	return crc;
}

static u32 reference_icrc(const struct frame *frame)
{
	u32 crc = ~0;

	for (int i = 0; i < 8; i++)
		crc = crc_byte(crc, 0xff);
	for (u32 i = 0; i < frame->len - 4; i++)
		crc = crc_byte(crc, frame->bytes[i] | variant_bits(frame, i));
	return ~crc;
}

static void seal(struct frame *frame)
{
	u32 icrc = reference_icrc(frame);

	for (int i = 0; i < 4; i++)
		frame->bytes[frame->len - 4 + i] = icrc >> 8 * i;
}

/* Returns a GID from the address ranges reserved for documentation. */
static union ib_gid address(bool ipv6, u8 host)
{
	if (ipv6)
		return (union ib_gid){ .raw = { 0x20, 0x01, 0x0d, 0xb8, [15] = host } };
	return (union ib_gid){ .raw = { [10] = 0xff, 0xff, 192, 0, 2, host } };
}

static void build_ip_hdr(struct frame *frame, bool ipv6, u16 id)
{
	union ib_gid from = address(ipv6, 1), to = address(ipv6, 2);
	struct ipv6hdr *ip6 = (void *)frame->bytes;
	struct iphdr *ip = (void *)frame->bytes;

	if (ipv6)
		*ip6 = (struct ipv6hdr){
			.version = 6, .payload_len = htons(frame->len - 40),
			.nexthdr = IPPROTO_UDP, .hop_limit = 64,
			.saddr = *shca_gid_in6(&from), .daddr = *shca_gid_in6(&to),
		};
	else
		*ip = (struct iphdr){
			.version = 4, .ihl = 5, .tot_len = htons(frame->len), .id = htons(id),
			.frag_off = htons(IP_DF), .ttl = 64, .protocol = IPPROTO_UDP,
			.saddr = shca_gid_ipv4(&from), .daddr = shca_gid_ipv4(&to),
		};
}

/* Each byte of the payload is the low byte of the PSN. */
static void build_frame(struct frame *frame, bool ipv6, u16 id, const struct shca_hdr *hdr,
			u32 length)
{
	u32 udp_len = UDP_LEN + shca_packet_len(hdr->opcode, length);
	struct udphdr *udp;

	*frame = (struct frame){ .ip_len = ipv6 ? 40 : 20, .udp_len = UDP_LEN };
	frame->len = frame->ip_len + udp_len;
	build_ip_hdr(frame, ipv6, id);

	udp = (void *)frame->bytes + frame->ip_len;
	*udp = (struct udphdr){ .source = htons(69), .dest = htons(4791), .len = htons(udp_len) };
	shca_packet_build(udp + 1, hdr, length);
	memset((void *)(udp + 1) + shca_opcodes[hdr->opcode].hdr_len, hdr->psn, length);
	seal(frame);
}

/* A GRH is an IPv6 header whose next header, 0x1b, is the BTH. */
static void convert_to_v1(struct frame *frame)
{
	struct ipv6hdr *grh = (void *)frame->bytes;

	frame->len -= UDP_LEN;
	frame->udp_len = 0;
	memmove(frame->bytes + 40, frame->bytes + 40 + UDP_LEN, frame->len - 40);
	grh->nexthdr = 0x1b;
	grh->payload_len = htons(frame->len - 40);
	seal(frame);
}

static void crc_is_crc32_at_any_length_and_alignment(struct kunit *test)
{
	static const u32 long_lengths[] = { 511, 512, 1023, 1024, 4095, 4096, 4100 };
	u8 *bytes = kunit_kmalloc(test, 4200, GFP_KERNEL);
	struct rnd_state random;

	KUNIT_ASSERT_NOT_NULL(test, bytes);
	KUNIT_EXPECT_EQ(test, ~shca_crc32(~0, "123456789", 9), 0xcbf43926);
	prandom_seed_state(&random, 1);
	prandom_bytes_state(&random, bytes, 4200);

	for (u32 offset = 0; offset < 17; offset++) {
		for (u32 i = 0; i < 280 + ARRAY_SIZE(long_lengths); i++) {
			u32 len = i < 280 ? i : long_lengths[i - 280];
			u32 seed = prandom_u32_state(&random);

			KUNIT_ASSERT_EQ_MSG(test, shca_crc32(seed, bytes + offset, len),
					    crc32_le(seed, bytes + offset, len), "%u at %u", len,
					    offset);
		}
	}
}

static u32 driver_icrc(const struct frame *frame, u32 hdr_len)
{
	const u8 *bth = frame->bytes + frame->ip_len + frame->udp_len;
	u32 len = frame->len - frame->ip_len - frame->udp_len, crc;
	struct shca_icrc icrc;

	shca_icrc_init(&icrc, frame->bytes, frame->udp_len ? (const void *)bth - UDP_LEN : NULL);
	crc = shca_icrc_start(&icrc, frame->bytes[4] << 8 | frame->bytes[5], len, bth, hdr_len);
	return le32_to_cpu(shca_icrc_finish(shca_crc32(crc, bth + hdr_len, len - hdr_len - 4)));
}

/*
 * Returns true for bits of the IP version and the length fields. They define the frame's layout, so
 * they cannot be flipped alone.
 */
static bool is_structural(const struct frame *frame, u32 i, u8 bit)
{
	u32 ip_length = frame->ip_len == 20 ? 2 : 4, udp_length = frame->ip_len + 4;

	return (!i && bit >= 0x10) || (i & ~1) == ip_length ||
	       (frame->udp_len && (i & ~1) == udp_length);
}

static const struct family {
	const char *name;
	bool ipv6;
} families[] = { { "ipv4", false }, { "ipv6", true } };

KUNIT_ARRAY_PARAM_DESC(family, families, name);

static void check_each_bit(struct kunit *test, bool ipv6, bool v1)
{
	const struct shca_hdr hdr = { .opcode = 0x0b, .pkey = 0xffff, .dest_qpn = 7, .psn = 9 };
	struct frame frame;
	u32 original;

	build_frame(&frame, ipv6, 0x1234, &hdr, 5);
	if (v1)
		convert_to_v1(&frame);
	original = reference_icrc(&frame);
	KUNIT_ASSERT_EQ(test, driver_icrc(&frame, 32), original);

	for (u32 n = 0; n < 8 * (frame.len - 4); n++) {
		u32 i = n / 8, bit = BIT(n % 8), icrc;

		if (is_structural(&frame, i, bit))
			continue;

		frame.bytes[i] ^= bit;
		icrc = driver_icrc(&frame, 32);
		KUNIT_ASSERT_EQ_MSG(test, icrc, reference_icrc(&frame), "bit %u", n);
		KUNIT_ASSERT_EQ_MSG(test, icrc == original, !!(variant_bits(&frame, i) & bit),
				    "bit %u", n);
		frame.bytes[i] ^= bit;
	}
}

static void icrc_covers_each_invariant_bit_and_no_other(struct kunit *test)
{
	const struct family *family = test->param_value;

	check_each_bit(test, family->ipv6, false);
}

static void icrc_of_a_packet_owes_nothing_to_the_one_before(struct kunit *test)
{
	const struct family *family = test->param_value;
	struct shca_hdr hdr = { .opcode = 0x07 };
	struct shca_icrc icrc;
	struct rnd_state random;
	struct frame frame;
	u32 length = PIECE;

	prandom_seed_state(&random, 1);
	for (int i = 0; i < 200; i++) {
		u32 bits = prandom_u32_state(&random), len, hdr_len, crc;
		u16 id = prandom_u32_state(&random);
		const u8 *bth;

		hdr.psn = bits >> 8;
		hdr.ack_req = bits & 1;
		hdr.opcode ^= i % 5 == 1;
		hdr.pkey += i % 7 == 2;
		hdr.dest_qpn += i % 11 == 3;
		length -= i % 13 == 4 ? 4 : 0;
		build_frame(&frame, family->ipv6, id, &hdr, length);

		bth = frame.bytes + frame.ip_len + UDP_LEN;
		len = shca_packet_len(hdr.opcode, length);
		hdr_len = shca_opcodes[hdr.opcode].hdr_len;
		if (!i)
			shca_icrc_init(&icrc, frame.bytes, (const void *)bth - UDP_LEN);
		crc = shca_crc32(shca_icrc_start(&icrc, id, len, bth, hdr_len), bth + hdr_len,
				 length);
		KUNIT_ASSERT_EQ_MSG(test, ~crc, reference_icrc(&frame), "packet %d", i);
	}
}

/* A port with one address on the loopback interface, and the bursts that it received. */
struct receiver {
	struct kunit *test;
	struct ib_device ibdev;
	struct shca_roce_port roce;
	u32 qpn;			/* the only QP besides QP 1 */
	struct ib_gid_attr gid;
	bool ipv6;
	int vrf;			/* VRF on which frames arrive */

	struct frame frame;		/* the next frame to append to skb */
	struct sk_buff *skb;
	struct sk_buff *list;		/* the skbs that come before skb */
	bool behind;			/* the RX queue says that it is behind */
	bool holds;			/* read each burst from a struct shca_held */
	u32 count;
	struct shca_burst bursts[MAX_BURSTS];
	struct shca_origin origin;
};

static bool record(struct shca_port *port, struct shca_burst *burst)
{
	struct receiver *rx = port->receiver;
	struct shca_held *held = rx->holds ? shca_burst_hold(burst) : NULL;
	struct shca_payload *payload = held ? held->burst.payload : burst->payload;
	struct sk_buff *next = NULL;
	u8 piece[PIECE];

	/* A held burst outlives the list. */
	if (held)
		swap(next, held->data.skb->next);
	for (u32 i = 0; i < burst->packets; i++) {
		u32 len = min(burst->length - i * burst->mtu, burst->mtu);

		if (!payload->read(payload, piece, len) ||
		    memchr_inv(piece, (u8)(burst->hdr.psn + i), len))
			KUNIT_FAIL(rx->test, "PSN %u has the wrong payload", burst->hdr.psn + i);
	}
	if (held) {
		held->data.skb->next = next;
		shca_held_free(held);
	}
	if (rx->count < MAX_BURSTS)
		rx->bursts[rx->count] = *burst;
	rx->count++;
	rx->origin = *burst->origin;
	return true;
}

static bool owns(struct shca_port *port, u32 qpn, const union ib_gid *dgid)
{
	const struct receiver *rx = port->receiver;

	return qpn == 1 || qpn == rx->qpn;
}

static void close_receiver(void *context)
{
	struct receiver *rx = context;

	kfree_skb(rx->skb);
	kfree_skb_list(rx->list);
	shca_gid_del(&rx->roce.port, &rx->gid);
	shca_roce_destroy(&rx->roce);
}

static struct receiver *open_typed_receiver(struct kunit *test, bool ipv6, enum ib_gid_type type)
{
	struct receiver *rx = kunit_kzalloc(test, sizeof(*rx), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, rx);
	KUNIT_ASSERT_EQ(test, shca_roce_init(&rx->roce, &rx->ibdev, init_net.loopback_dev), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_receiver, rx), 0);
	rx->test = test;
	rx->ipv6 = ipv6;
	rx->roce.port.receive = record;
	rx->roce.port.owns = owns;
	rx->roce.port.receiver = rx;
	rx->gid.gid = address(ipv6, 2);
	rx->gid.gid_type = type;
	RCU_INIT_POINTER(rx->gid.ndev, init_net.loopback_dev);
	KUNIT_ASSERT_EQ(test, shca_gid_add(&rx->roce.port, &rx->gid), 0);
	return rx;
}

static struct receiver *open_receiver(struct kunit *test, bool ipv6)
{
	return open_typed_receiver(test, ipv6, IB_GID_TYPE_ROCE_UDP_ENCAP);
}

static void add_fragment(struct receiver *rx, const u8 *bytes, u32 len)
{
	struct page *page = alloc_page(GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(rx->test, page);
	memcpy(page_address(page), bytes, len);
	skb_add_rx_frag(rx->skb, skb_shinfo(rx->skb)->nr_frags, page, 0, len, PAGE_SIZE);
}

/*
 * Appends rx->frame to rx->skb as GRO does: only the first frame keeps its IP and UDP headers. The
 * frame's last @cut bytes go in a separate skb fragment.
 */
static void merge_frame(struct receiver *rx, u32 cut)
{
	const struct frame *frame = &rx->frame;
	u32 start = frame->ip_len + UDP_LEN;

	if (rx->skb) {
		skb_shinfo(rx->skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(rx->skb)->gso_size = skb_shinfo(rx->skb)->gso_size ?: rx->skb->len;
	} else {
		rx->skb = alloc_skb(start, GFP_KERNEL);
		KUNIT_ASSERT_NOT_NULL(rx->test, rx->skb);
		skb_put_data(rx->skb, frame->bytes, start);
		skb_reset_network_header(rx->skb);
		skb_set_transport_header(rx->skb, frame->ip_len);
		skb_pull(rx->skb, start);
		rx->skb->skb_iif = init_net.loopback_dev->ifindex;
	}

	add_fragment(rx, frame->bytes + start, frame->len - start - cut);
	if (cut)
		add_fragment(rx, frame->bytes + frame->len - cut, cut);
}

static void prepare(struct receiver *rx, u8 opcode, u32 qpn, u32 psn, u32 length, u16 id)
{
	const struct shca_hdr hdr = { .opcode = opcode, .dest_qpn = qpn, .psn = psn };

	build_frame(&rx->frame, rx->ipv6, id, &hdr, length);
}

/* Appends rx->skb to the list, so that the next frame starts another. */
static void end_skb(struct receiver *rx)
{
	struct sk_buff **end = &rx->list;

	while (*end)
		end = &(*end)->next;
	*end = rx->skb;
	rx->skb = NULL;
}

static struct shca_port *receive(struct receiver *rx)
{
	struct shca_port *port;

	end_skb(rx);
	rx->count = 0;
	local_bh_disable();
	scoped_guard(rcu)
		port = shca_roce_proto.receive(&init_net, rx->vrf, rx->list, rx->behind);
	local_bh_enable();

	kfree_skb_list(rx->list);
	rx->list = NULL;
	return port;
}

static u64 count(const struct receiver *rx, enum shca_stat stat)
{
	return shca_stats_read(rx->roce.port.stats, stat);
}

/*
 * Receives a four-packet SEND from PSN 40, with IP IDs from @id in steps of @step. The packet with
 * index @spoilt, if any, is corrupted.
 */
static void receive_send(struct receiver *rx, u16 id, u16 step, int spoilt)
{
	static const u8 opcodes[] = { 0x00, 0x01, 0x01, 0x02 };

	for (int i = 0; i < 4; i++) {
		prepare(rx, opcodes[i], 5, 40 + i, i < 3 ? PIECE : 9, id + i * step);
		rx->frame.bytes[rx->frame.len - 5] ^= i == spoilt;
		merge_frame(rx, 3 * i);
	}
	receive(rx);
}

static void expect_burst(struct receiver *rx, u32 i, u8 opcode, u32 psn, u32 packets)
{
	KUNIT_ASSERT_LT(rx->test, i, rx->count);
	KUNIT_EXPECT_EQ(rx->test, rx->bursts[i].hdr.opcode, opcode);
	KUNIT_EXPECT_EQ(rx->test, rx->bursts[i].hdr.psn, psn);
	KUNIT_EXPECT_EQ(rx->test, rx->bursts[i].packets, packets);
}

static void merged_packets_of_a_message_are_one_burst(struct kunit *test)
{
	const struct family *family = test->param_value;
	struct receiver *rx = open_receiver(test, family->ipv6);
	union ib_gid sender = address(family->ipv6, 1);

	receive_send(rx, FIRST_ID, 1, -1);
	expect_burst(rx, 0, 0x04, 40, 4);
	KUNIT_EXPECT_EQ(test, rx->bursts[0].length, 3 * PIECE + 9);
	KUNIT_EXPECT_MEMEQ(test, &rx->origin.sgid, &sender, sizeof(sender));
	KUNIT_EXPECT_MEMEQ(test, &rx->origin.dgid, &rx->gid.gid, sizeof(sender));
	KUNIT_EXPECT_EQ(test, count(rx, SHCA_RX_PACKETS), 4);
	KUNIT_EXPECT_EQ(test, count(rx, SHCA_RX_BYTES), 4 * 16 + 3 * PIECE + 12);
}

static void bad_icrc_costs_only_its_own_packet(struct kunit *test)
{
	const struct family *family = test->param_value;
	struct receiver *rx = open_receiver(test, family->ipv6);

	receive_send(rx, FIRST_ID, 1, 1);
	expect_burst(rx, 0, 0x00, 40, 1);
	expect_burst(rx, 1, 0x02, 42, 2);
	receive_send(rx, FIRST_ID, 1, 0);
	expect_burst(rx, 0, 0x02, 41, 3);
	receive_send(rx, FIRST_ID, 1, 3);
	expect_burst(rx, 0, 0x00, 40, 3);
	KUNIT_EXPECT_EQ(test, rx->count, 1);
	KUNIT_EXPECT_EQ(test, count(rx, SHCA_DROP_BAD_ICRC), 3);
}

/*
 * Receives four SEND Middle packets across the PSN wrap. Unless @at is -1, a bit is flipped in the
 * third packet, @at bytes from the start of its BTH. With @sealed, the ICRC is then recomputed.
 */
static void receive_middles(struct receiver *rx, int at, bool sealed)
{
	for (int i = 0; i < 4; i++) {
		prepare(rx, 0x01, 5, (0xfffffe + i) & 0xffffff, PIECE, FIRST_ID + i);
		if (i == 2 && at >= 0)
			rx->frame.bytes[rx->frame.ip_len + UDP_LEN + at] ^= 1;
		if (sealed)
			seal(&rx->frame);
		merge_frame(rx, 0);
	}
	receive(rx);
}

static void each_middle_packet_is_checked_in_full(struct kunit *test)
{
	const struct family *family = test->param_value;
	struct receiver *rx = open_receiver(test, family->ipv6);
	static const int differences[] = { 2, 3, 5, 7, 9, 10 };

	receive_middles(rx, -1, false);
	expect_burst(rx, 0, 0x01, 0xfffffe, 4);
	KUNIT_EXPECT_EQ(test, count(rx, SHCA_RX_BYTES), 4 * (16 + PIECE));

	/* A different P_Key, QPN or PSN splits the burst. */
	for (int i = 0; i < ARRAY_SIZE(differences); i++) {
		receive_middles(rx, differences[i], true);
		expect_burst(rx, 0, 0x01, 0xfffffe, 2);
		KUNIT_EXPECT_EQ(test, rx->count, 3);
	}

	for (int at = 12; at < 16 + PIECE; at++) {
		receive_middles(rx, at, false);
		expect_burst(rx, 1, 0x01, 1, 1);
	}
	KUNIT_EXPECT_EQ(test, count(rx, SHCA_DROP_BAD_ICRC), 4 + PIECE);
}

static void packets_of_a_list_are_one_burst_however_they_were_merged(struct kunit *test)
{
	const struct family *family = test->param_value;
	struct receiver *rx = open_receiver(test, family->ipv6);
	static const u8 opcodes[] = { 0x00, 0x01, 0x01, 0x01, 0x01, 0x02 };

	/* Each of the low five bits ends an skb after one packet. */
	for (u32 ends = 0; ends < 64; ends++) {
		rx->holds = ends & BIT(5);
		for (int i = 0; i < 6; i++) {
			prepare(rx, opcodes[i], 5, 40 + i, i < 5 ? PIECE : 9, i);
			merge_frame(rx, i == 3 ? 7 : 0);
			if (ends & BIT(i))
				end_skb(rx);
		}
		receive(rx);
		expect_burst(rx, 0, 0x04, 40, 6);
	}
}

/*
 * Receives four SEND Middle packets in an skb each. In the third, the bits @flip are changed in
 * byte @at of the frame. With @sealed, the ICRC is then recomputed.
 */
static void receive_lone_middles(struct receiver *rx, u32 at, u8 flip, bool sealed)
{
	for (int i = 0; i < 4; i++) {
		prepare(rx, 0x01, 5, i, PIECE, 1000 * i);
		rx->frame.bytes[at] ^= i == 2 ? flip : 0;
		if (sealed)
			seal(&rx->frame);
		merge_frame(rx, 0);
		end_skb(rx);
	}
	receive(rx);
}

static void each_packet_of_a_list_is_checked_in_full(struct kunit *test)
{
	/* The CE mark, Don't Fragment, the source address and port, and the QPN. */
	static const u8 others[][2] = { { 1, 3 }, { 6, 0x40 }, { 15, 8 }, { 21, 1 }, { 35, 1 } };
	/* The IP ID, the source address and port, the payload and the ICRC. */
	static const u32 spoilt[] = { 5, 15, 21, 100, 40 + PIECE };
	struct receiver *rx = open_receiver(test, false);

	receive_lone_middles(rx, 0, 0, true);
	expect_burst(rx, 0, 0x01, 0, 4);

	for (int i = 0; i < ARRAY_SIZE(others); i++) {
		receive_lone_middles(rx, others[i][0], others[i][1], true);
		expect_burst(rx, 0, 0x01, 0, 2);
	}
	expect_burst(rx, 2, 0x01, 3, 1);
	KUNIT_EXPECT_EQ(test, count(rx, SHCA_ECN_MARKED), 1);
	KUNIT_EXPECT_EQ(test, count(rx, SHCA_DROP_BAD_IP), 1);
	KUNIT_EXPECT_EQ(test, count(rx, SHCA_DROP_BAD_ICRC), 0);

	for (int i = 0; i < ARRAY_SIZE(spoilt); i++) {
		receive_lone_middles(rx, spoilt[i], 1, false);
		expect_burst(rx, 1, 0x01, 3, 1);
	}
	KUNIT_EXPECT_EQ(test, count(rx, SHCA_DROP_BAD_ICRC), ARRAY_SIZE(spoilt));
}

static void burst_from_a_list_has_at_most_64_kib(struct kunit *test)
{
	struct receiver *rx = open_receiver(test, false);

	rx->holds = true;
	for (int i = 0; i < 300; i++) {
		prepare(rx, 0x01, 5, i, PIECE, i);
		merge_frame(rx, 0);
		end_skb(rx);
	}
	receive(rx);
	expect_burst(rx, 0, 0x01, 0, 255);
	expect_burst(rx, 1, 0x01, 255, 45);
}

static void lone_packet_can_wait_only_in_mid_message(struct kunit *test)
{
	static const struct { u8 opcode; bool ack_req, waits; } rows[] = {
		{ 0x00, false, true }, { 0x07, false, true }, { 0x0e, false, true },
		{ 0x21, false, true }, { 0x07, true }, { 0x02 }, { 0x04 }, { 0x0c }, { 0x0f },
		{ 0x11 }, { 0x64 }, { 0x81 }, { 0xff },
	};
	struct receiver *rx = open_receiver(test, false);

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		prepare(rx, 0x01, 5, 0, PIECE, 0);
		rx->frame.bytes[28] = rows[i].opcode;
		rx->frame.bytes[36] = rows[i].ack_req << 7;
		merge_frame(rx, 0);
		KUNIT_EXPECT_EQ_MSG(test, shca_roce_proto.can_wait(rx->skb), rows[i].waits,
				    "row %d", i);
		end_skb(rx);
	}
}

static void ip_id_may_be_fixed_but_not_arbitrary(struct kunit *test)
{
	struct receiver *rx = open_receiver(test, false);

	receive_send(rx, 0, 0, -1);
	expect_burst(rx, 0, 0x04, 40, 4);
	receive_send(rx, 1000, 7, -1);
	expect_burst(rx, 0, 0x00, 40, 1);
	KUNIT_EXPECT_EQ(test, count(rx, SHCA_DROP_BAD_ICRC), 3);
}

static void path_may_rewrite_an_id_that_was_the_psn(struct kunit *test)
{
	struct receiver *rx = open_receiver(test, false);

	for (int i = 0; i < 4; i++) {
		prepare(rx, 0x01, 5, 0x123456 + i, PIECE, 0x3456 + i);
		((struct iphdr *)rx->frame.bytes)->id = htons(1000 * i);
		merge_frame(rx, 100);
		if (i % 2)
			end_skb(rx);
	}
	receive(rx);
	expect_burst(rx, 0, 0x01, 0x123456, 4);
	KUNIT_EXPECT_EQ(test, count(rx, SHCA_DROP_BAD_ICRC), 0);
}

static void merged_qps_are_told_apart_and_may_use_the_psn_as_id(struct kunit *test)
{
	static const u32 psns[] = { 0x10020, 0x777777, 0x10021 };
	struct receiver *rx = open_receiver(test, false);

	for (int i = 0; i < 3; i++) {
		prepare(rx, 0x01, 5 + (i & 1), psns[i], PIECE, psns[i]);
		merge_frame(rx, 100);
	}
	receive(rx);
	for (int i = 0; i < 3; i++)
		expect_burst(rx, i, 0x01, psns[i], 1);
}

static void datagram_is_shown_its_own_ip_header(struct kunit *test)
{
	const struct family *family = test->param_value;
	struct receiver *rx = open_receiver(test, family->ipv6);
	const u8 *grh = (const u8 *)&rx->origin.grh;

	for (int i = 0; i < 2; i++) {
		prepare(rx, 0x64, 5, i, i ? 8 : 100, 0);
		merge_frame(rx, 0);
	}
	receive(rx);
	expect_burst(rx, 1, 0x64, 1, 1);

	if (!family->ipv6)
		ip_send_check((struct iphdr *)rx->frame.bytes);
	KUNIT_EXPECT_MEMEQ(test, grh + 40 - rx->frame.ip_len, rx->frame.bytes, rx->frame.ip_len);
	KUNIT_EXPECT_EQ(test, rx->origin.network_type,
			family->ipv6 ? RDMA_NETWORK_IPV6 : RDMA_NETWORK_IPV4);
}

static void each_fault_is_dropped_under_its_own_name(struct kunit *test)
{
	static const struct { u32 byte; u8 flip; enum shca_stat reason; } faults[] = {
		{ 0, 0x03, SHCA_DROP_BAD_IP },		/* IPv4 options */
		{ 6, 0x40, SHCA_DROP_BAD_IP },		/* no DF */
		{ 28, 0xc0, SHCA_DROP_BAD_OPCODE },
		{ 28, 0x0e, SHCA_DROP_SHORT },		/* a WRITE with no room for its RETH */
		{ 29, 0x01, SHCA_DROP_BAD_VERSION },
		{ 29, 0x10, SHCA_DROP_BAD_LENGTH },
	};
	struct receiver *rx = open_receiver(test, false);

	for (int i = 0; i < ARRAY_SIZE(faults); i++) {
		u64 before = count(rx, faults[i].reason);

		prepare(rx, 0x04, 5, 0, 0, 0);
		rx->frame.bytes[faults[i].byte] ^= faults[i].flip;
		seal(&rx->frame);
		merge_frame(rx, 0);
		receive(rx);
		KUNIT_EXPECT_EQ_MSG(test, rx->count, 0, "row %d", i);
		KUNIT_EXPECT_EQ_MSG(test, count(rx, faults[i].reason), before + 1, "row %d", i);
	}
}

static void only_a_published_address_receives(struct kunit *test)
{
	struct receiver *rx = open_receiver(test, false);

	prepare(rx, 0x04, 5, 0, 0, 0);
	merge_frame(rx, 0);
	KUNIT_EXPECT_PTR_EQ(test, receive(rx), &rx->roce.port);

	merge_frame(rx, 0);
	ip_hdr(rx->skb)->daddr ^= htonl(1);
	KUNIT_EXPECT_NULL(test, receive(rx));

	shca_gid_del(&rx->roce.port, &rx->gid);
	merge_frame(rx, 0);
	KUNIT_EXPECT_NULL(test, receive(rx));
}

static void v1_icrc_covers_each_invariant_bit_and_no_other(struct kunit *test)
{
	check_each_bit(test, true, true);
}

static void prepare_v1(struct receiver *rx, u8 opcode, u32 length)
{
	prepare(rx, opcode, 5, 7, length, 0);
	convert_to_v1(&rx->frame);
}

/* Receives the first @len bytes of the RoCEv1 frame, in an skb with no linear data. */
static int receive_v1(struct receiver *rx, u32 len, u8 pkt_type)
{
	struct net_device *ndev = init_net.loopback_dev;
	int result;

	rx->skb = alloc_skb(0, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(rx->test, rx->skb);
	rx->skb->pkt_type = pkt_type;
	add_fragment(rx, rx->frame.bytes, len);

	rx->count = 0;
	local_bh_disable();
	scoped_guard(rcu)
		result = shca_roce_v1_receive(rx->skb, ndev, NULL, ndev);
	local_bh_enable();
	rx->skb = NULL;
	return result;
}

static void v1_frame_ends_where_its_grh_says_and_shows_that_grh(struct kunit *test)
{
	struct receiver *rx = open_typed_receiver(test, true, IB_GID_TYPE_ROCE);
	union ib_gid sender = address(true, 1);

	prepare_v1(rx, 0x64, 9);
	memset(rx->frame.bytes + rx->frame.len, 0xa5, 8);
	for (u32 padding = 0; padding <= 8; padding++) {
		receive_v1(rx, rx->frame.len + padding, PACKET_HOST);
		expect_burst(rx, 0, 0x64, 7, 1);
		KUNIT_EXPECT_EQ(test, rx->count, 1);
		KUNIT_EXPECT_EQ(test, rx->bursts[0].length, 9);
	}
	KUNIT_EXPECT_EQ(test, rx->origin.network_type, RDMA_NETWORK_ROCE_V1);
	KUNIT_EXPECT_MEMEQ(test, &rx->origin.sgid, &sender, sizeof(sender));
	KUNIT_EXPECT_MEMEQ(test, &rx->origin.grh, rx->frame.bytes, 40);
	KUNIT_EXPECT_EQ(test, count(rx, SHCA_RX_BYTES), 9 * (12 + 8 + 12 + 4));
}

static void v1_frame_with_a_bad_grh_is_dropped_and_counted(struct kunit *test)
{
	/* The frame has 24 bytes after its GRH. */
	static const struct { u32 byte; u8 value; enum shca_stat reason; } faults[] = {
		{ 0, 0x40, SHCA_DROP_BAD_IP },		/* IPVer */
		{ 6, IPPROTO_UDP, SHCA_DROP_BAD_IP },
		{ 4, 0xff, SHCA_DROP_BAD_IP },		/* PayLen */
		{ 5, 25, SHCA_DROP_BAD_IP },
		{ 5, 23, SHCA_DROP_BAD_LENGTH },
		{ 5, 20, SHCA_DROP_BAD_ICRC },
		{ 5, 12, SHCA_DROP_SHORT },
		{ 5, 0, SHCA_DROP_SHORT },
	};
	struct receiver *rx = open_typed_receiver(test, true, IB_GID_TYPE_ROCE);

	for (int i = 0; i < ARRAY_SIZE(faults); i++) {
		u64 before = count(rx, faults[i].reason);

		prepare_v1(rx, 0x04, 8);
		rx->frame.bytes[faults[i].byte] = faults[i].value;
		seal(&rx->frame);
		receive_v1(rx, rx->frame.len, PACKET_HOST);
		KUNIT_EXPECT_EQ_MSG(test, rx->count, 0, "row %d", i);
		KUNIT_EXPECT_EQ_MSG(test, count(rx, faults[i].reason), before + 1, "row %d", i);
	}
}

static void v1_frame_that_is_cut_short_or_for_another_host_is_not_delivered(struct kunit *test)
{
	struct receiver *rx = open_typed_receiver(test, true, IB_GID_TYPE_ROCE);

	prepare_v1(rx, 0x04, 8);
	for (u32 len = 1; len < rx->frame.len; len++)
		receive_v1(rx, len, PACKET_HOST);
	KUNIT_EXPECT_EQ(test, receive_v1(rx, rx->frame.len, PACKET_OTHERHOST), NET_RX_DROP);
	KUNIT_EXPECT_EQ(test, count(rx, SHCA_RX_PACKETS), 0);
	KUNIT_EXPECT_EQ(test, receive_v1(rx, rx->frame.len, PACKET_HOST), NET_RX_SUCCESS);
	KUNIT_EXPECT_EQ(test, count(rx, SHCA_RX_PACKETS), 1);
}

static void address_receives_only_the_version_of_its_type(struct kunit *test)
{
	for (int v1 = 0; v1 < 2; v1++) {
		struct receiver *rx = v1 ? open_typed_receiver(test, true, IB_GID_TYPE_ROCE) :
					   open_receiver(test, true);

		prepare(rx, 0x04, 5, 0, 0, 0);
		merge_frame(rx, 0);
		receive(rx);
		KUNIT_EXPECT_EQ(test, rx->count, !v1);

		convert_to_v1(&rx->frame);
		receive_v1(rx, rx->frame.len, PACKET_HOST);
		KUNIT_EXPECT_EQ(test, rx->count, v1);
		kunit_release_action(test, close_receiver, rx);
	}
}

static void address_receives_only_in_its_own_vrf(struct kunit *test)
{
	struct receiver *rx = open_receiver(test, false);

	prepare(rx, 0x04, 5, 0, 0, 0);
	for (rx->vrf = 0; rx->vrf < 2; rx->vrf++) {
		merge_frame(rx, 0);
		receive(rx);
		KUNIT_EXPECT_EQ(test, rx->count, !rx->vrf);
	}
}

static void of_two_ports_the_one_with_the_qp_receives_or_else_the_older(struct kunit *test)
{
	struct receiver *older = open_receiver(test, false), *newer = open_receiver(test, false);

	newer->roce.serial = older->roce.serial + 1;
	older->qpn = 2;
	newer->qpn = 3;
	for (u32 qpn = 1; qpn <= 4; qpn++) {
		prepare(older, 0x04, qpn, 0, 0, 0);
		merge_frame(older, 0);
		KUNIT_EXPECT_PTR_EQ(test, receive(older), &(qpn == 3 ? newer : older)->roce.port);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(crc_is_crc32_at_any_length_and_alignment),
	KUNIT_CASE_PARAM(icrc_covers_each_invariant_bit_and_no_other, family_gen_params),
	KUNIT_CASE_PARAM(icrc_of_a_packet_owes_nothing_to_the_one_before, family_gen_params),
	KUNIT_CASE_PARAM(merged_packets_of_a_message_are_one_burst, family_gen_params),
	KUNIT_CASE_PARAM(bad_icrc_costs_only_its_own_packet, family_gen_params),
	KUNIT_CASE_PARAM(each_middle_packet_is_checked_in_full, family_gen_params),
	KUNIT_CASE_PARAM(packets_of_a_list_are_one_burst_however_they_were_merged,
			 family_gen_params),
	KUNIT_CASE(each_packet_of_a_list_is_checked_in_full),
	KUNIT_CASE(burst_from_a_list_has_at_most_64_kib),
	KUNIT_CASE(lone_packet_can_wait_only_in_mid_message),
	KUNIT_CASE(ip_id_may_be_fixed_but_not_arbitrary),
	KUNIT_CASE(path_may_rewrite_an_id_that_was_the_psn),
	KUNIT_CASE(merged_qps_are_told_apart_and_may_use_the_psn_as_id),
	KUNIT_CASE_PARAM(datagram_is_shown_its_own_ip_header, family_gen_params),
	KUNIT_CASE(each_fault_is_dropped_under_its_own_name),
	KUNIT_CASE(only_a_published_address_receives),
	KUNIT_CASE(v1_icrc_covers_each_invariant_bit_and_no_other),
	KUNIT_CASE(v1_frame_ends_where_its_grh_says_and_shows_that_grh),
	KUNIT_CASE(v1_frame_with_a_bad_grh_is_dropped_and_counted),
	KUNIT_CASE(v1_frame_that_is_cut_short_or_for_another_host_is_not_delivered),
	KUNIT_CASE(address_receives_only_the_version_of_its_type),
	KUNIT_CASE(address_receives_only_in_its_own_vrf),
	KUNIT_CASE(of_two_ports_the_one_with_the_qp_receives_or_else_the_older),
	{}
};

static struct kunit_suite suite = { .name = "shca_roce", .test_cases = cases };
kunit_test_suite(suite);
