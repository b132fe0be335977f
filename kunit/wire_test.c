// SPDX-License-Identifier: GPL-2.0
/* Opcodes, headers, PSNs and time codes. */
#include <kunit/test.h>

#include "wire/aeth.h"
#include "wire/packet.h"

#define DATA	SHCA_HAS_DATA
#define IMM	SHCA_HAS_IMM
#define RETH	SHCA_HAS_RETH
#define ANSWER	(SHCA_RESPONSE | SHCA_HAS_AETH)
#define ASKS	(SHCA_ONLY | SHCA_REPLIED)

#define MAX_HDR	52

struct meaning {
	enum shca_op op;
	u8 hdr_len;
	u16 flags;
};

static const struct meaning rc_meanings[32] = {
	[0x00] = { SHCA_OP_SEND, 12, SHCA_FIRST | DATA },
	[0x01] = { SHCA_OP_SEND, 12, DATA },
	[0x02] = { SHCA_OP_SEND, 12, SHCA_LAST | DATA },
	[0x03] = { SHCA_OP_SEND, 16, SHCA_LAST | IMM | DATA },
	[0x04] = { SHCA_OP_SEND, 12, SHCA_ONLY | DATA },
	[0x05] = { SHCA_OP_SEND, 16, SHCA_ONLY | IMM | DATA },
	[0x06] = { SHCA_OP_WRITE, 28, SHCA_FIRST | RETH | DATA },
	[0x07] = { SHCA_OP_WRITE, 12, DATA },
	[0x08] = { SHCA_OP_WRITE, 12, SHCA_LAST | DATA },
	[0x09] = { SHCA_OP_WRITE, 16, SHCA_LAST | IMM | DATA },
	[0x0a] = { SHCA_OP_WRITE, 28, SHCA_ONLY | RETH | DATA },
	[0x0b] = { SHCA_OP_WRITE, 32, SHCA_ONLY | RETH | IMM | DATA },
	[0x0c] = { SHCA_OP_READ, 28, ASKS | RETH },
	[0x0d] = { SHCA_OP_READ_RESPONSE, 16, SHCA_FIRST | ANSWER | DATA },
	[0x0e] = { SHCA_OP_READ_RESPONSE, 12, SHCA_RESPONSE | DATA },
	[0x0f] = { SHCA_OP_READ_RESPONSE, 16, SHCA_LAST | ANSWER | DATA },
	[0x10] = { SHCA_OP_READ_RESPONSE, 16, SHCA_ONLY | ANSWER | DATA },
	[0x11] = { SHCA_OP_ACK, 16, SHCA_ONLY | ANSWER },
	[0x12] = { SHCA_OP_ATOMIC_ACK, 24, SHCA_ONLY | ANSWER | SHCA_HAS_RESULT },
	[0x13] = { SHCA_OP_COMPARE_SWAP, 40, ASKS | SHCA_HAS_ATOMIC },
	[0x14] = { SHCA_OP_FETCH_ADD, 40, ASKS | SHCA_HAS_ATOMIC },
	[0x16] = { SHCA_OP_SEND, 16, SHCA_LAST | SHCA_HAS_INV | DATA },
	[0x17] = { SHCA_OP_SEND, 16, SHCA_ONLY | SHCA_HAS_INV | DATA },
	[0x1c] = { SHCA_OP_FLUSH, 32, ASKS | SHCA_HAS_FETH | RETH },
	[0x1d] = { SHCA_OP_ATOMIC_WRITE, 28, ASKS | RETH | DATA },
};

static struct meaning with(struct meaning base, u16 flag, u8 length)
{
	if (base.op) {
		base.hdr_len += length;
		base.flags |= flag;
	}
	return base;
}

static struct meaning on_xrc(struct meaning rc)
{
	return rc.flags & SHCA_RESPONSE ? rc : with(rc, SHCA_HAS_NUMBER, 4);
}

static struct meaning on_rd(struct meaning rc)
{
	rc = with(rc, SHCA_HAS_NUMBER, 4);
	return rc.flags & SHCA_RESPONSE ? rc : with(rc, SHCA_HAS_DETH, 8);
}

static struct meaning meaning_of(u8 opcode)
{
	const struct meaning extended = {
		SHCA_OP_EXTENDED, 32, ASKS | SHCA_HAS_EXTENDED | RETH | DATA
	};
	struct meaning meaning = rc_meanings[opcode & 0x1f];

	switch (opcode) {
	case 0x00 ... 0x2b:
		return meaning;
	case 0x40 ... 0x54:
	case 0x5c ... 0x5d:
		return on_rd(meaning);
	case 0x55:
		return on_rd((struct meaning){ SHCA_OP_RESYNC, 12, SHCA_ONLY });
	case 0x64:
	case 0x65:
		return with(meaning, SHCA_HAS_DETH, 8);
	case 0xa0 ... 0xbf:
		return on_xrc(meaning);
	case 0xc0:
		return extended;
	case 0xc2:
		return on_rd(extended);
	case 0xc5:
		return on_xrc(extended);
	case 0x80:
	case 0x81:
		return (struct meaning){ SHCA_OP_CNP, 28, SHCA_ONLY };
	default:
		return (struct meaning){ SHCA_OP_UNKNOWN };
	}
}

static void each_opcode_means_what_the_protocol_says(struct kunit *test)
{
	for (int opcode = 0; opcode < 256; opcode++) {
		const struct shca_opcode_info *info = &shca_opcodes[opcode];
		struct meaning meaning = meaning_of(opcode);

		KUNIT_EXPECT_EQ_MSG(test, info->op, meaning.op, "%#x", opcode);
		KUNIT_EXPECT_EQ_MSG(test, info->hdr_len, meaning.hdr_len, "%#x", opcode);
		KUNIT_EXPECT_EQ_MSG(test, info->flags, meaning.flags, "%#x", opcode);
		KUNIT_EXPECT_LE(test, info->hdr_len, SHCA_MAX_HDR_LEN);
	}
}

static void opcodes_of_a_message_share_service_operation_and_ending(struct kunit *test)
{
	const u16 ending = SHCA_HAS_IMM | SHCA_HAS_INV;

	for (int opcode = 0; opcode < 0xc0; opcode++) {
		struct meaning own = meaning_of(opcode);
		bool may_be_long = (own.flags & DATA) && own.op != SHCA_OP_ATOMIC_WRITE &&
				   opcode >> 5 != 3;

		for (int place = 0; may_be_long && place <= SHCA_ONLY; place++) {
			u8 other = shca_opcode_at(opcode, place);
			struct meaning meaning = meaning_of(other);

			KUNIT_EXPECT_EQ(test, other >> 5, opcode >> 5);
			KUNIT_EXPECT_EQ(test, meaning.op, own.op);
			KUNIT_EXPECT_EQ(test, meaning.flags & SHCA_ONLY, place);
			KUNIT_EXPECT_EQ(test, meaning.flags & ending,
					place & SHCA_LAST ? own.flags & ending : 0);
		}
	}
}

/* Parses a copy with only the bytes that the parser may read, so that KASAN sees an overread. */
static int parse(struct kunit *test, const u8 *bytes, u32 len, struct shca_hdr *hdr, u32 *payload)
{
	u8 *copy = kmemdup(bytes, min_t(u32, len, SHCA_MAX_HDR_LEN), GFP_KERNEL);
	int result;

	KUNIT_ASSERT_NOT_NULL(test, copy);
	result = shca_packet_parse(copy, len, hdr, payload);
	kfree(copy);
	return result;
}

static void fields_lie_where_the_protocol_puts_them(struct kunit *test)
{
	static const struct { struct shca_hdr hdr; u32 payload; u8 bytes[MAX_HDR]; } samples[] = {
		{ { .opcode = 0x0b, .solicited = true, .ack_req = true, .pkey = 0x8102,
		    .dest_qpn = 0x030405, .psn = 0x060708, .va = 0x1112131415161718,
		    .rkey = 0x21222324, .dma_len = 0x31323334, .imm = cpu_to_be32(0x41424344) }, 5,
		  { 0x0b, 0xf0, 0x81, 0x02, 0, 3, 4, 5, 0x80, 6, 7, 8,
		    0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18, 0x21, 0x22, 0x23, 0x24,
		    0x31, 0x32, 0x33, 0x34, 0x41, 0x42, 0x43, 0x44 } },
		{ { .opcode = 0x11, .psn = 0xffffff, .syndrome = 0x62, .msn = 0x0a0b0c }, 0,
		  { 0x11, 0x40, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0x62, 0x0a, 0x0b, 0x0c } },
		{ { .opcode = 0x17, .inv_key = 0x01020304 }, 3,
		  { 0x17, 0x50, [12] = 1, 2, 3, 4 } },
		{ { .opcode = 0x65, .qkey = 0x80010000, .src_qpn = 0x050607,
		    .imm = cpu_to_be32(9) }, 2,
		  { 0x65, 0x60, [12] = 0x80, 1, 0, 0, 0, 5, 6, 7, 0, 0, 0, 9 } },
		{ { .opcode = 0x81, .dest_qpn = 2 }, 0, { 0x81, 0, [4] = 0x40, [7] = 2 } },
		{ { .opcode = 0x13, .va = 0x1112131415161718, .rkey = 0x21222324,
		    .swap_add = 0x3132333435363738, .compare = 0x4142434445464748 }, 0,
		  { 0x13, 0x40, [12] = 0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18,
		    0x21, 0x22, 0x23, 0x24, 0x31, 0x32, 0x33, 0x34, 0x35, 0x36, 0x37, 0x38,
		    0x41, 0x42, 0x43, 0x44, 0x45, 0x46, 0x47, 0x48 } },
		{ { .opcode = 0x12, .syndrome = 0x1f, .msn = 9, .original = 0x0102030405060708 }, 0,
		  { 0x12, 0x40, [12] = 0x1f, 0, 0, 9, 1, 2, 3, 4, 5, 6, 7, 8 } },
		{ { .opcode = 0x1c, .selectivity = 1, .placement = 2, .va = 3, .rkey = 4,
		    .dma_len = 5 }, 0,
		  { 0x1c, 0x40, [15] = 0x12, [23] = 3, [27] = 4, [31] = 5 } },
		{ { .opcode = 0x1d, .va = 16, .rkey = 4, .dma_len = 8 }, 8,
		  { 0x1d, 0x40, [19] = 16, [23] = 4, [27] = 8 } },
		{ { .opcode = 0xaa, .number = 0x010203, .va = 5, .rkey = 6, .dma_len = 4 }, 4,
		  { 0xaa, 0x40, [13] = 1, 2, 3, [23] = 5, [27] = 6, [31] = 4 } },
		{ { .opcode = 0x44, .number = 0x010203, .qkey = 7, .src_qpn = 8 }, 0,
		  { 0x44, 0x40, [13] = 1, 2, 3, [19] = 7, [23] = 8 } },
		{ { .opcode = 0x51, .number = 9, .syndrome = 0x64 }, 0,
		  { 0x51, 0x40, [15] = 9, 0x64 } },
		{ { .opcode = 0xc0, .extended = 2, .variant = 1, .va = 5, .rkey = 6, .dma_len = 7 },
		  8, { 0xc0, 0x40, [13] = 2, 1, [23] = 5, [27] = 6, [31] = 7 } },
	};

	for (int i = 0; i < ARRAY_SIZE(samples); i++) {
		const u8 *expected = samples[i].bytes;
		u32 hdr_len = meaning_of(expected[0]).hdr_len, payload;
		struct shca_hdr hdr;
		u8 bytes[MAX_HDR];

		memset(bytes, 0xee, sizeof(bytes));
		shca_packet_build(bytes, &samples[i].hdr, samples[i].payload);
		KUNIT_EXPECT_MEMEQ(test, bytes, expected, hdr_len);

		KUNIT_ASSERT_EQ(test, parse(test, expected,
					    hdr_len + ALIGN(samples[i].payload, 4) + 4, &hdr,
					    &payload), SHCA_PARSE_OK);
		KUNIT_EXPECT_EQ(test, payload, samples[i].payload);
		KUNIT_EXPECT_EQ(test, hdr.psn, samples[i].hdr.psn);
		shca_packet_build(bytes, &hdr, payload);
		KUNIT_EXPECT_MEMEQ(test, bytes, expected, hdr_len);
	}
}

static void each_opcode_is_built_as_it_was_parsed(struct kunit *test)
{
	for (int opcode = 0; opcode < 256; opcode++) {
		struct meaning meaning = meaning_of(opcode);
		u8 bytes[MAX_HDR], again[MAX_HDR + 1];
		struct shca_hdr hdr;
		u32 payload, at = 12;

		if (!meaning.op || meaning.op == SHCA_OP_CNP)
			continue;

		for (int i = 0; i < sizeof(bytes); i++)
			bytes[i] = 0x90 + i;
		bytes[0] = opcode;
		bytes[1] = 0xc0;
		bytes[4] = 0;
		bytes[8] = 0x80;
		if (meaning.flags & SHCA_HAS_NUMBER) {
			bytes[at] = 0;
			at += 4;
		}
		if (meaning.flags & SHCA_HAS_DETH) {
			bytes[at + 4] = 0;
			at += 8;
		}
		if (meaning.flags & SHCA_HAS_EXTENDED)
			bytes[at + 3] = 0;
		if (meaning.flags & SHCA_HAS_FETH)
			memcpy(bytes + at, "\0\0\0\x29", 4);

		KUNIT_ASSERT_EQ(test, parse(test, bytes, meaning.hdr_len + 4, &hdr, &payload), 0);
		memset(again, 0xee, sizeof(again));
		shca_packet_build(again, &hdr, payload);
		KUNIT_EXPECT_MEMEQ(test, again, bytes, meaning.hdr_len);
		KUNIT_EXPECT_EQ(test, again[meaning.hdr_len], 0xee);
	}
}

static void reserved_bits_are_ignored(struct kunit *test)
{
	static const u8 bytes[32] = { 0x64, 0, 0, 0, 0xff, 0, 0, 1, 0x7f, 0, 0, 2, [16] = 0xff };
	struct shca_hdr hdr;
	u32 payload;

	KUNIT_ASSERT_EQ(test, parse(test, bytes, 24, &hdr, &payload), SHCA_PARSE_OK);
	KUNIT_EXPECT_EQ(test, hdr.dest_qpn, 1);
	KUNIT_EXPECT_EQ(test, hdr.psn, 2);
	KUNIT_EXPECT_EQ(test, hdr.src_qpn, 0);
	KUNIT_EXPECT_FALSE(test, hdr.ack_req);
}

static void short_or_unknown_packet_is_refused_without_overreading(struct kunit *test)
{
	for (int opcode = 0; opcode < 256; opcode++) {
		struct meaning meaning = meaning_of(opcode);
		u8 bytes[MAX_HDR] = { opcode };
		struct shca_hdr hdr;
		u32 payload;

		if (!meaning.op)
			KUNIT_EXPECT_EQ(test, parse(test, bytes, 16, &hdr, &payload),
					SHCA_PARSE_BAD_OPCODE);
		for (u32 len = 0; meaning.op && len < meaning.hdr_len + 4; len++)
			KUNIT_EXPECT_EQ(test, parse(test, bytes, len, &hdr, &payload),
					SHCA_PARSE_SHORT);
	}
}

static void length_pad_and_version_must_make_sense(struct kunit *test)
{
	static const struct { u8 opcode, flags; u32 len; int result; } rows[] = {
		{ 0x04, 0x01, 16, SHCA_PARSE_BAD_VERSION },
		{ 0x04, 0x08, 16, SHCA_PARSE_BAD_VERSION },
		{ 0x04, 0x00, 17, SHCA_PARSE_BAD_LENGTH },	/* not a multiple of 4 */
		{ 0x04, 0x30, 19, SHCA_PARSE_BAD_LENGTH },
		{ 0x04, 0x10, 16, SHCA_PARSE_BAD_LENGTH },	/* a pad with no payload */
		{ 0x04, 0x30, 20, SHCA_PARSE_OK },
		{ 0x00, 0x10, 272, SHCA_PARSE_BAD_LENGTH },	/* a pad in a First packet */
		{ 0x01, 0x10, 272, SHCA_PARSE_BAD_LENGTH },
		{ 0x04, 0x00, 16 + 4096, SHCA_PARSE_OK },
		{ 0x04, 0x30, 16 + 4100, SHCA_PARSE_BAD_LENGTH },
		{ 0x04, 0x00, U32_MAX - 3, SHCA_PARSE_BAD_LENGTH },
		{ 0x11, 0x00, 24, SHCA_PARSE_BAD_LENGTH },	/* an ACK with a payload */
		{ 0x0c, 0x00, 36, SHCA_PARSE_BAD_LENGTH },
		{ 0x12, 0x00, 32, SHCA_PARSE_BAD_LENGTH },
		{ 0x13, 0x00, 48, SHCA_PARSE_BAD_LENGTH },
		{ 0x14, 0x00, 48, SHCA_PARSE_BAD_LENGTH },
		{ 0x1c, 0x00, 40, SHCA_PARSE_BAD_LENGTH },
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		u8 bytes[MAX_HDR] = { rows[i].opcode, rows[i].flags };
		struct shca_hdr hdr;
		u32 payload;

		KUNIT_EXPECT_EQ_MSG(test, parse(test, bytes, rows[i].len, &hdr, &payload),
				    rows[i].result, "row %d", i);
	}
}

static void psn_expands_to_the_nearest_with_its_low_bits(struct kunit *test)
{
	static const u32 nears[] = { 0, 1, 0x7fffff, 0xffffff, 0x1000000, 0x7fffffff, U32_MAX };
	static const s32 steps[] = { -0x800000, -0x7fffff, -1, 0, 1, 0x7fffff };

	for (int i = 0; i < ARRAY_SIZE(nears); i++) {
		for (int j = 0; j < ARRAY_SIZE(steps); j++) {
			u32 psn = nears[i] + steps[j];

			KUNIT_EXPECT_EQ(test, shca_psn_expand(psn & 0xffffff, nears[i]), psn);
			KUNIT_EXPECT_EQ(test, shca_psn_before(psn, nears[i]), steps[j] < 0);
			KUNIT_EXPECT_EQ(test, shca_psn_after(psn, nears[i]), steps[j] > 0);
		}
	}
}

static void message_takes_one_psn_per_mtu_and_at_least_one(struct kunit *test)
{
	for (u32 mtu = 256; mtu <= 4096; mtu *= 2) {
		KUNIT_EXPECT_EQ(test, shca_packets_for(0, mtu), 1);
		KUNIT_EXPECT_EQ(test, shca_packets_for(mtu, mtu), 1);
		KUNIT_EXPECT_EQ(test, shca_packets_for(mtu + 1, mtu), 2);
		KUNIT_EXPECT_EQ(test, shca_packets_for(1U << 31, mtu), (1U << 31) / mtu);
		KUNIT_EXPECT_EQ(test, shca_packets_for(U32_MAX, mtu), U32_MAX / mtu + 1);
	}
}

static void time_codes_match_the_protocols_tables(struct kunit *test)
{
	static const u32 rnr_us[32] = {
		655360, 10, 20, 30, 40, 60, 80, 120,
		160, 240, 320, 480, 640, 960, 1280, 1920,
		2560, 3840, 5120, 7680, 10240, 15360, 20480, 30720,
		40960, 61440, 81920, 122880, 163840, 245760, 327680, 491520,
	};

	for (int code = 0; code < 32; code++) {
		KUNIT_EXPECT_EQ(test, shca_rnr_wait_ns(code), rnr_us[code] * 1000ULL);
		KUNIT_EXPECT_EQ(test, shca_rnr_wait_ns(0x20 | code), rnr_us[code] * 1000ULL);
	}
	KUNIT_EXPECT_EQ(test, shca_ack_timeout_ns(1), 8192);
	KUNIT_EXPECT_EQ(test, shca_ack_timeout_ns(14), 67108864);
	KUNIT_EXPECT_EQ(test, shca_ack_timeout_ns(31), 8796093022208);
}

static void credit_codes_match_the_protocols_table_and_round_down(struct kunit *test)
{
	static const u32 credits[31] = {
		0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768,
		1024, 1536, 2048, 3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768,
	};

	for (int code = 0; code < 31; code++) {
		u32 most = code < 30 ? credits[code + 1] - 1 : U32_MAX;

		KUNIT_EXPECT_EQ(test, shca_credits(code), credits[code]);
		KUNIT_EXPECT_EQ(test, shca_credit_code(credits[code]), code);
		KUNIT_EXPECT_EQ(test, shca_credit_code(most), code);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(each_opcode_means_what_the_protocol_says),
	KUNIT_CASE(opcodes_of_a_message_share_service_operation_and_ending),
	KUNIT_CASE(fields_lie_where_the_protocol_puts_them),
	KUNIT_CASE(each_opcode_is_built_as_it_was_parsed),
	KUNIT_CASE(reserved_bits_are_ignored),
	KUNIT_CASE(short_or_unknown_packet_is_refused_without_overreading),
	KUNIT_CASE(length_pad_and_version_must_make_sense),
	KUNIT_CASE(psn_expands_to_the_nearest_with_its_low_bits),
	KUNIT_CASE(message_takes_one_psn_per_mtu_and_at_least_one),
	KUNIT_CASE(time_codes_match_the_protocols_tables),
	KUNIT_CASE(credit_codes_match_the_protocols_table_and_round_down),
	{}
};

static struct kunit_suite suite = { .name = "shca_wire", .test_cases = cases };
kunit_test_suite(suite);
