// SPDX-License-Identifier: GPL-2.0
/* Bursts, P_Keys and transmit memory. */
#include <kunit/test.h>

#include "link/port.h"
#include "udp/txbuf.h"

KUNIT_DEFINE_ACTION_WRAPPER(drop_skb, kfree_skb, struct sk_buff *);

static struct sk_buff *new_skb(struct kunit *test, u32 size)
{
	struct sk_buff *skb = alloc_skb(size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, skb);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, drop_skb, skb), 0);
	return skb;
}

/* A payload in which each byte is its own offset, modulo 251. */
struct counting_payload {
	struct shca_payload payload;
	u32 offset;
	u32 length;
};

static bool read_counting(struct shca_payload *payload, void *to, u32 len)
{
	struct counting_payload *from = container_of(payload, struct counting_payload, payload);

	if (len > from->length - from->offset)
		return false;
	for (u32 i = 0; to && i < len; i++)
		((u8 *)to)[i] = (from->offset + i) % 251;
	from->offset += len;
	return true;
}

static void burst_is_cut_into_first_middle_and_last(struct kunit *test)
{
	static const struct { u8 burst, packets[3]; } rows[] = {
		{ 0x05, { 0x00, 0x01, 0x03 } },
		{ 0x0b, { 0x06, 0x07, 0x09 } },
		{ 0x06, { 0x06, 0x07, 0x07 } },
		{ 0x07, { 0x07, 0x07, 0x07 } },
		{ 0x16, { 0x01, 0x01, 0x16 } },
		{ 0x10, { 0x0d, 0x0e, 0x0f } },
		{ 0x24, { 0x20, 0x21, 0x22 } },
	};
	struct shca_burst burst = {
		.hdr = { .psn = 10, .solicited = true, .ack_req = true },
		.packets = 3, .length = 515, .mtu = 256,
	};
	struct shca_hdr hdr;

	for (int row = 0; row < ARRAY_SIZE(rows); row++) {
		burst.hdr.opcode = rows[row].burst;
		for (u32 i = 0; i < 3; i++) {
			KUNIT_EXPECT_EQ(test, shca_burst_packet(&burst, i, &hdr), i < 2 ? 256 : 3);
			KUNIT_EXPECT_EQ(test, hdr.opcode, rows[row].packets[i]);
			KUNIT_EXPECT_EQ(test, hdr.psn, 10 + i);
			KUNIT_EXPECT_EQ(test, hdr.solicited, i == 2);
			KUNIT_EXPECT_EQ(test, hdr.ack_req, i == 2);
		}
	}
}

static struct shca_burst one_packet(u8 opcode)
{
	return (struct shca_burst){
		.hdr = { .opcode = opcode, .psn = 0xffffff, .dest_qpn = 5, .pkey = 9 },
		.packets = 1, .length = 256, .mtu = 256,
	};
}

static void joined_packets_keep_their_ack_request_and_event(struct kunit *test)
{
	struct shca_hdr middle = { .opcode = 1, .dest_qpn = 5, .pkey = 9, .ack_req = true };
	struct shca_hdr last = { .opcode = 2, .dest_qpn = 5, .pkey = 9, .solicited = true };
	struct shca_burst burst = one_packet(0x00);

	last.psn = 1;
	KUNIT_ASSERT_TRUE(test, shca_burst_join(&burst, &middle, 256));
	KUNIT_EXPECT_EQ(test, burst.hdr.opcode, 0x00);
	KUNIT_ASSERT_TRUE(test, shca_burst_join(&burst, &last, 7));
	KUNIT_EXPECT_EQ(test, burst.hdr.opcode, 0x04);
	KUNIT_EXPECT_EQ(test, burst.packets, 3);
	KUNIT_EXPECT_EQ(test, burst.length, 519);
	KUNIT_EXPECT_TRUE(test, burst.hdr.ack_req && burst.hdr.solicited);
}

static void only_the_next_packet_of_the_same_message_joins(struct kunit *test)
{
	static const struct { u8 head, next; u32 psn, qpn, pkey, length; } rows[] = {
		{ 0x00, 0x01, 1, 5, 9, 256 },
		{ 0x00, 0x01, 0, 6, 9, 256 },
		{ 0x00, 0x01, 0, 5, 8, 256 },
		{ 0x00, 0x02, 0, 5, 9, 257 },
		{ 0x00, 0x02, 0, 5, 9, 0 },
		{ 0x00, 0x00, 0, 5, 9, 256 },	/* a new message */
		{ 0x02, 0x01, 0, 5, 9, 256 },	/* after a Last packet */
		{ 0x00, 0x07, 0, 5, 9, 256 },	/* another operation */
		{ 0x00, 0x21, 0, 5, 9, 256 },	/* another service */
		{ 0x00, 0x03, 0, 5, 9, 256 },	/* an extra header (ImmDt) */
	};
	struct shca_hdr hdr = { .opcode = 0x01, .dest_qpn = 5, .pkey = 9 };
	struct shca_burst burst = one_packet(0x00);

	KUNIT_ASSERT_TRUE(test, shca_burst_join(&burst, &hdr, 252));
	hdr.psn++;
	KUNIT_EXPECT_FALSE_MSG(test, shca_burst_join(&burst, &hdr, 256), "after a short packet");

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		burst = one_packet(rows[i].head);
		hdr = (struct shca_hdr){
			.opcode = rows[i].next, .psn = rows[i].psn, .dest_qpn = rows[i].qpn,
			.pkey = rows[i].pkey,
		};
		KUNIT_EXPECT_FALSE_MSG(test, shca_burst_join(&burst, &hdr, rows[i].length),
				       "row %d", i);
		KUNIT_EXPECT_TRUE(test, burst.packets == 1 && burst.length == 256);
	}
}

static void skipping_leaves_the_rest_of_the_message(struct kunit *test)
{
	struct counting_payload data = { .payload.read = read_counting, .length = 600 };
	struct shca_burst burst = {
		.hdr = { .opcode = 0x0b, .psn = 7 }, .packets = 3, .length = 600, .mtu = 256,
		.payload = &data.payload,
	};

	KUNIT_ASSERT_TRUE(test, shca_burst_skip(&burst, 2));
	KUNIT_EXPECT_EQ(test, burst.hdr.opcode, 0x09);
	KUNIT_EXPECT_EQ(test, burst.hdr.psn, 9);
	KUNIT_EXPECT_EQ(test, burst.packets, 1);
	KUNIT_EXPECT_EQ(test, burst.length, 88);
	KUNIT_EXPECT_EQ(test, data.offset, 512);
}

static void held_skb_payload_skips_headers_and_shares_the_skb(struct kunit *test)
{
	struct sk_buff *skb = new_skb(test, 32);
	struct shca_origin origin = {};
	struct shca_skb_payload data;
	struct shca_burst burst = { .length = 10, .payload = &data.payload, .origin = &origin };
	struct shca_payload *payload;
	struct shca_held *held;
	char text[10];

	skb_put_data(skb, "...abcd--efgh--ij", 17);
	shca_skb_payload_init(&data, skb, 3, 4, 2);
	held = shca_burst_hold(&burst);
	KUNIT_ASSERT_NOT_NULL(test, held);
	KUNIT_EXPECT_TRUE(test, skb_shared(skb));

	payload = held->burst.payload;
	KUNIT_EXPECT_TRUE(test, payload->read(payload, NULL, 1));
	KUNIT_EXPECT_TRUE(test, payload->read(payload, text, 9));
	KUNIT_EXPECT_MEMEQ(test, text, "bcdefghij", 9);
	KUNIT_EXPECT_FALSE(test, payload->read(payload, text, 1));
	shca_held_free(held);
	KUNIT_EXPECT_FALSE(test, skb_shared(skb));
}

static void held_message_of_a_batch_is_not_charged_for_the_others(struct kunit *test)
{
	struct sk_buff *skb = new_skb(test, SZ_32K);
	struct shca_skb_payload data;
	struct shca_burst burst = { .length = 4, .payload = &data.payload };
	struct shca_held *held;
	char text[4];

	memcpy(skb_put_zero(skb, SZ_32K) + 100, "abcd", 4);
	skb_shinfo(skb)->gso_size = 100;
	shca_skb_payload_init(&data, skb, 100, 4, 0);
	held = shca_burst_hold(&burst);
	KUNIT_ASSERT_NOT_NULL(test, held);
	KUNIT_EXPECT_FALSE(test, skb_shared(skb));
	KUNIT_EXPECT_LT(test, held->cost, SZ_2K);
	KUNIT_EXPECT_TRUE(test, held->burst.payload->read(held->burst.payload, text, 4));
	KUNIT_EXPECT_MEMEQ(test, text, "abcd", 4);
	shca_held_free(held);
}

static void held_burst_has_its_own_copy_of_other_payloads(struct kunit *test)
{
	struct counting_payload data = { .payload.read = read_counting, .length = SZ_64K };
	struct shca_origin origin = { .vlan_id = 3 };
	struct shca_burst burst = { .length = SZ_64K, .payload = &data.payload, .origin = &origin };
	struct shca_held *held = shca_burst_hold(&burst);
	u8 byte;

	KUNIT_ASSERT_NOT_NULL(test, held);
	origin.vlan_id = 4;
	KUNIT_EXPECT_EQ(test, held->burst.origin->vlan_id, 3);
	KUNIT_EXPECT_GE(test, held->cost, SZ_64K);
	for (u32 at = 4095; at < SZ_64K; at += 4096) {
		held->burst.payload->read(held->burst.payload, NULL, 4095);
		KUNIT_EXPECT_TRUE(test, held->burst.payload->read(held->burst.payload, &byte, 1));
		KUNIT_EXPECT_EQ(test, byte, at % 251);
	}
	shca_held_free(held);

	KUNIT_EXPECT_NULL_MSG(test, shca_burst_hold(&burst), "its payload is used up");
}

static void pkeys_match_in_one_partition_with_a_full_member(struct kunit *test)
{
	static const struct shca_port port = { .pkeys = { 0xffff, 0x0005, 0, 0x8005 } };

	KUNIT_EXPECT_TRUE(test, shca_pkey_match(0x8005, 0x8005));
	KUNIT_EXPECT_TRUE(test, shca_pkey_match(0x8005, 0x0005));
	KUNIT_EXPECT_TRUE(test, shca_pkey_match(0x0005, 0x8005));
	KUNIT_EXPECT_FALSE(test, shca_pkey_match(0x0005, 0x0005));
	KUNIT_EXPECT_FALSE(test, shca_pkey_match(0x8005, 0xc005));
	KUNIT_EXPECT_FALSE(test, shca_pkey_match(0x8000, 0x8000));

	KUNIT_EXPECT_EQ(test, shca_port_find_pkey(&port, 0x7fff), 0);
	KUNIT_EXPECT_EQ(test, shca_port_find_pkey(&port, 0x8005), 1);
	KUNIT_EXPECT_EQ(test, shca_port_find_pkey(&port, 0x0005), 3);
	KUNIT_EXPECT_EQ(test, shca_port_find_pkey(&port, 0x8000), -ENOENT);
}

#define PACKET_LEN	4112
#define PACKETS		15

/* Appends packets to @skb, filling packet i with @mark + i. Returns the address of the first. */
static void *fill(struct kunit *test, struct sk_buff *skb, u8 mark)
{
	void *first = NULL;

	local_bh_disable();
	for (int i = 0; i < PACKETS; i++) {
		void *bytes = shca_txbuf_append(skb, PACKET_LEN, 12);

		if (bytes)
			memset(bytes, mark + i, PACKET_LEN);
		first = first ?: bytes;
	}
	local_bh_enable();
	KUNIT_ASSERT_EQ(test, skb->len, PACKETS * PACKET_LEN);
	return first;
}

static void transmit_memory_is_never_reused_under_an_skb(struct kunit *test)
{
	u8 *packet = kunit_kmalloc(test, PACKET_LEN, GFP_KERNEL);
	struct sk_buff *skbs[24];	/* more than a CPU's cached transmit memory can back */

	KUNIT_ASSERT_NOT_NULL(test, packet);
	for (int i = 0; i < ARRAY_SIZE(skbs); i++) {
		struct sk_buff *brief = new_skb(test, 0);

		fill(test, brief, 200);
		kunit_release_action(test, drop_skb, brief);
		skbs[i] = new_skb(test, 0);
		KUNIT_EXPECT_EQ(test, ((uintptr_t)fill(test, skbs[i], i) + 12) % 16, 0);
	}

	for (int i = 0; i < ARRAY_SIZE(skbs); i++) {
		for (int j = 0; j < PACKETS; j++) {
			int err = skb_copy_bits(skbs[i], j * PACKET_LEN, packet, PACKET_LEN);

			KUNIT_ASSERT_EQ(test, err, 0);
			KUNIT_ASSERT_NULL(test, memchr_inv(packet, i + j, PACKET_LEN));
		}
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(burst_is_cut_into_first_middle_and_last),
	KUNIT_CASE(joined_packets_keep_their_ack_request_and_event),
	KUNIT_CASE(only_the_next_packet_of_the_same_message_joins),
	KUNIT_CASE(skipping_leaves_the_rest_of_the_message),
	KUNIT_CASE(held_skb_payload_skips_headers_and_shares_the_skb),
	KUNIT_CASE(held_message_of_a_batch_is_not_charged_for_the_others),
	KUNIT_CASE(held_burst_has_its_own_copy_of_other_payloads),
	KUNIT_CASE(pkeys_match_in_one_partition_with_a_full_member),
	KUNIT_CASE(transmit_memory_is_never_reused_under_an_skb),
	{}
};

static struct kunit_suite suite = { .name = "shca_link", .test_cases = cases };
kunit_test_suite(suite);
