// SPDX-License-Identifier: GPL-2.0
/* Native packets, their CRCs, and the steps of a directed route. */
#include <kunit/test.h>
#include <linux/random.h>
#include <rdma/ib_pack.h>

#include "wire/directed.h"
#include "wire/native.h"

static u16 vcrc_by_bits(const u8 *bytes, u32 len)
{
	u16 crc = 0xffff;

	for (u32 bit = 0; bit < 8 * len; bit++)
		crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? 0xd008 : 0);
	return ~crc;
}

static void vcrc_has_the_known_value(struct kunit *test)
{
	__le16 vcrc = shca_vcrc("123456789", 9);

	KUNIT_EXPECT_MEMEQ(test, &vcrc, "\x3d\x0a", 2);
}

static void vcrc_is_the_same_at_each_length_and_alignment(struct kunit *test)
{
	u8 *bytes = kunit_kmalloc(test, SZ_8K, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, bytes);
	get_random_bytes(bytes, SZ_8K);
	for (u32 len = 0; len < 4300; len += len < 400 ? 1 : 61)
		KUNIT_ASSERT_EQ_MSG(test, le16_to_cpu(shca_vcrc(bytes + len % 9, len)),
				    vcrc_by_bits(bytes + len % 9, len), "%u bytes", len);
}

#define PAYLOAD_LEN	5

static u32 build(u8 *bytes, bool global)
{
	static const u8 grh[SHCA_GRH_LEN] = { 0x60, [6] = SHCA_GRH_NEXT_BTH, 64, 0xfe, 0x80 };
	const struct shca_native packet = {
		.route = { .dlid = 0x1234, .slid = 0x5678, .sl = 9, .global = global },
		.vl = 1,
		.grh = grh,
		.hdr = { .opcode = IB_OPCODE_RC_SEND_ONLY, .dest_qpn = 77, .psn = 3 },
		.payload_len = PAYLOAD_LEN,
	};

	memcpy(bytes + shca_native_hdr_len(&packet), "hello", PAYLOAD_LEN);
	shca_native_build(bytes, &packet);
	return shca_native_len(&packet.route, packet.hdr.opcode, PAYLOAD_LEN);
}

/* Recomputes the VCRC, as a switch does, and parses the packet. */
static enum shca_parse_result reseal_and_parse(u8 *bytes, u32 len, struct shca_native *packet)
{
	__le16 vcrc = shca_vcrc(bytes, len - sizeof(vcrc));

	memcpy(bytes + len - sizeof(vcrc), &vcrc, sizeof(vcrc));
	return shca_native_parse(bytes, len, packet);
}

static void packet_has_its_lrh_and_parses_back(struct kunit *test)
{
	struct shca_native packet;
	u8 bytes[128];

	KUNIT_EXPECT_EQ(test, build(bytes, false), 8 + 12 + 8 + 4 + 2);
	KUNIT_EXPECT_MEMEQ(test, bytes, "\x10\x92\x12\x34\x00\x08\x56\x78", 8);
	KUNIT_EXPECT_MEMEQ(test, bytes + 20, "hello\0\0\0", 8);

	KUNIT_ASSERT_EQ(test, shca_native_parse(bytes, build(bytes, true), &packet), SHCA_PARSE_OK);
	KUNIT_EXPECT_MEMEQ(test, bytes, "\x10\x93\x12\x34\x00\x12\x56\x78\x60\0\0\0\0\x18", 14);
	KUNIT_EXPECT_EQ(test, packet.route.dlid, 0x1234);
	KUNIT_EXPECT_EQ(test, packet.route.slid, 0x5678);
	KUNIT_EXPECT_EQ(test, packet.route.sl, 9);
	KUNIT_EXPECT_PTR_EQ(test, packet.grh, (const void *)bytes + 8);
	KUNIT_EXPECT_EQ(test, packet.hdr.dest_qpn, 77);
	KUNIT_EXPECT_EQ(test, packet.payload_len, PAYLOAD_LEN);
	KUNIT_EXPECT_FALSE(test, packet.bad_icrc);
}

static bool may_change(bool global, u32 at, u8 bit)
{
	if (!global)
		return (at == 0 && bit > 0x0f) || at == 8 + 4;
	return (at == 0 && bit > 0x0f) || (at == 1 && bit > 3) || at == 2 || at == 3 ||
	       (at == 4 && bit > 7) || at == 6 || at == 7 || (at == 8 && bit <= 0x0f) ||
	       (at >= 9 && at <= 11) || at == 15 || at == 48 + 4;
}

static void each_bit_is_guarded_unless_it_may_change_on_the_way(struct kunit *test)
{
	struct shca_native packet;
	u8 bytes[128];

	for (int global = 0; global < 2; global++) {
		u32 len = build(bytes, global);

		for (u32 bit = 0; bit < 8 * (len - SHCA_VCRC_LEN); bit++) {
			bool passes;

			build(bytes, global);
			bytes[bit / 8] ^= BIT(bit % 8);
			KUNIT_ASSERT_EQ(test, shca_native_parse(bytes, len, &packet),
					SHCA_PARSE_BAD_VCRC);
			passes = reseal_and_parse(bytes, len, &packet) == SHCA_PARSE_OK &&
				 !packet.bad_icrc;
			KUNIT_ASSERT_EQ_MSG(test, passes, may_change(global, bit / 8, BIT(bit % 8)),
					    "bit %u, global %d", bit, global);
		}
	}
}

/* Each truncated copy is allocated at its exact length, so that KASAN sees any overread. */
static void packet_that_is_cut_short_is_refused(struct kunit *test)
{
	struct shca_native packet;
	u8 whole[128];
	u32 full = build(whole, true);

	for (u32 len = SHCA_VCRC_LEN; len < full; len++) {
		u8 *bytes = kunit_kmalloc(test, len, GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(test, bytes);
		whole[5] = (len - SHCA_VCRC_LEN) / 4;
		memcpy(bytes, whole, len);
		KUNIT_EXPECT_NE(test, reseal_and_parse(bytes, len, &packet), SHCA_PARSE_OK);
	}
}

#define expect_step(smp, in_port, what, where) do {			\
	struct shca_dr_step step = shca_directed_step(smp, in_port);	\
									\
	KUNIT_EXPECT_EQ(test, step.kind, SHCA_DR_##what);		\
	KUNIT_EXPECT_EQ(test, step.to, where);				\
} while (0)

static void answer_retraces_a_directed_route(struct kunit *test)
{
	struct ib_smp smp = {
		.hop_ptr = 1, .hop_cnt = 3, .initial_path = { 0, 1, 5, 6 },
		.dr_slid = IB_LID_PERMISSIVE, .dr_dlid = IB_LID_PERMISSIVE,
	};

	expect_step(&smp, 11, PORT, 5);
	expect_step(&smp, 12, PORT, 6);
	expect_step(&smp, 13, AGENT, 0);
	smp.status = IB_SMP_DIRECTION;
	expect_step(&smp, 0, PORT, 13);
	expect_step(&smp, 6, PORT, 12);
	expect_step(&smp, 5, PORT, 11);
	KUNIT_EXPECT_EQ(test, smp.hop_ptr, 1);
	expect_step(&smp, 1, DISCARD, 0);
	expect_step(&smp, 1, DISCARD, 0);
}

static void directed_route_may_start_and_end_by_lid(struct kunit *test)
{
	struct ib_smp smp = {
		.hop_cnt = 1, .initial_path = { 0, 4 },
		.dr_slid = cpu_to_be16(21), .dr_dlid = cpu_to_be16(22),
	};

	expect_step(&smp, 9, PORT, 4);
	expect_step(&smp, 8, LID, 22);
	expect_step(&smp, 7, AGENT, 0);
	smp.status = IB_SMP_DIRECTION;
	expect_step(&smp, 2, PORT, 8);
	expect_step(&smp, 4, LID, 21);
}

static void hops_out_of_range_are_discarded(struct kunit *test)
{
	struct ib_smp smp = { .hop_cnt = 63, .hop_ptr = 63, .dr_dlid = IB_LID_PERMISSIVE };

	expect_step(&smp, 1, AGENT, 0);
	for (int back = 0; back < 2; back++) {
		smp = (struct ib_smp){ .hop_cnt = 64, .hop_ptr = 64 };
		smp.status = back ? IB_SMP_DIRECTION : 0;
		expect_step(&smp, 1, DISCARD, 0);
		smp.hop_cnt = 2;
		smp.hop_ptr = 4;
		expect_step(&smp, 1, DISCARD, 0);
	}
}

static struct kunit_case native_cases[] = {
	KUNIT_CASE(vcrc_has_the_known_value),
	KUNIT_CASE(vcrc_is_the_same_at_each_length_and_alignment),
	KUNIT_CASE(packet_has_its_lrh_and_parses_back),
	KUNIT_CASE(each_bit_is_guarded_unless_it_may_change_on_the_way),
	KUNIT_CASE(packet_that_is_cut_short_is_refused),
	KUNIT_CASE(answer_retraces_a_directed_route),
	KUNIT_CASE(directed_route_may_start_and_end_by_lid),
	KUNIT_CASE(hops_out_of_range_are_discarded),
	{}
};

static struct kunit_suite native_suite = { .name = "shca_native", .test_cases = native_cases };

kunit_test_suite(native_suite);
