// SPDX-License-Identifier: GPL-2.0
/* MRs and the access check. The tests borrow a rig's memory, PDs and key table. */
#include "mem/fast_reg.h"
#include "rig/rig.h"

static bool may_read(struct rig_end *end, u64 addr, u32 length, u32 key)
{
	return rig_may(&end->qp->access_ctx, 0, addr, length, key);
}

static bool read_list(struct rig_end *end, const struct ib_sge *sge, u32 num_sge, u32 offset,
		      void *to, u32 len)
{
	struct shca_cursor cursor;
	bool ok;

	local_bh_disable();
	rcu_read_lock();
	shca_cursor_init(&cursor, &end->qp->access_ctx, 0, sge, num_sge, offset);
	ok = shca_cursor_read(&cursor, to, len);
	shca_cursor_close(&cursor);
	rcu_read_unlock();
	local_bh_enable();
	return ok;
}

static bool fast_reg(struct rig_end *end, u32 key)
{
	bool ok;

	local_bh_disable();
	scoped_guard(rcu)
		ok = shca_mr_fast_reg(&end->qp->access_ctx, key, RIG_RIGHTS);
	local_bh_enable();
	return ok;
}

static bool invalidate(struct rig_end *end, const struct ib_pd *pd, u32 key)
{
	const struct shca_access_ctx domain = { .keys = &end->dev.transport.keys, .pd = pd };
	bool ok;

	local_bh_disable();
	scoped_guard(rcu)
		ok = shca_mr_invalidate(&domain, key, false);
	local_bh_enable();
	return ok;
}

static void every_bit_of_the_key_and_the_pd_must_match(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct shca_access_ctx domain = { .keys = &a->dev.transport.keys, .pd = &a->pd };

	KUNIT_EXPECT_TRUE(test, rig_may(&domain, 0, RIG_IOVA, 8, a->key));
	for (int bit = 0; bit < 32; bit++)
		KUNIT_EXPECT_FALSE(test, rig_may(&domain, 0, RIG_IOVA, 8, a->key ^ BIT(bit)));
	domain.pd = &a->other_pd;
	KUNIT_EXPECT_FALSE(test, rig_may(&domain, 0, RIG_IOVA, 8, a->key));
}

static void each_right_grants_itself_and_local_reading(struct kunit *test)
{
	static const u32 access[] = {
		0, IB_ACCESS_LOCAL_WRITE, IB_ACCESS_REMOTE_READ, IB_ACCESS_REMOTE_WRITE,
		IB_ACCESS_REMOTE_ATOMIC, IB_ACCESS_FLUSH_GLOBAL,
	};
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	const struct shca_access_ctx *domain = &a->qp->access_ctx;

	for (int has = 0; has < ARRAY_SIZE(access); has++) {
		u32 key = rig_register(a, &a->pd, 0, 8, access[has]);

		for (int wants = 0; wants < ARRAY_SIZE(access); wants++)
			KUNIT_EXPECT_EQ(test, rig_may(domain, access[wants], RIG_IOVA, 8, key),
					!wants || wants == has);
		rig_revoke(a, key);
	}
}

static void range_must_lie_inside_without_wrapping(struct kunit *test)
{
	static const u64 iovas[] = { 0, 0x1234, U32_MAX - 50, U64_MAX - 99 };
	static const struct { s64 offset; u32 length; bool ok; } rows[] = {
		{ 0, 100, true }, { 99, 1, true }, { 0, 101, false }, { -1, 1, false },
		{ -1, 2, false }, { 99, 2, false }, { 100, 1, false }, { 1, U32_MAX, false },
		{ 1LL << 32, 1, false }, { S64_MIN, 1, false }, { -0xfffffffeLL, U32_MAX, false },
	};
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct ib_mr *mr = rig_map(a, &a->pd, 4050, 100);

	for (int i = 0; i < ARRAY_SIZE(iovas); i++) {
		mr->iova = iovas[i];
		KUNIT_ASSERT_TRUE(test, fast_reg(a, mr->lkey));
		for (int j = 0; j < ARRAY_SIZE(rows); j++)
			KUNIT_EXPECT_EQ_MSG(test, may_read(a, iovas[i] + rows[j].offset,
							   rows[j].length, mr->lkey),
					    rows[j].ok, "iova %#llx, row %d", iovas[i], j);
	}
}

static void dma_key_is_for_the_kernels_local_use_only(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct shca_access_ctx domain = a->qp->access_ctx;
	struct ib_sge sge = { (uintptr_t)a->memory + 5, 8, a->dev.ibdev.local_dma_lkey };
	u8 bytes[8];

	KUNIT_ASSERT_TRUE(test, read_list(a, &sge, 1, 0, bytes, 8));
	KUNIT_EXPECT_MEMEQ(test, bytes, a->memory + 5, 8);
	KUNIT_EXPECT_TRUE(test, rig_may(&domain, IB_ACCESS_LOCAL_WRITE, sge.addr, 8, sge.lkey));
	KUNIT_EXPECT_FALSE(test, rig_may(&domain, IB_ACCESS_REMOTE_READ, sge.addr, 8, sge.lkey));
	KUNIT_EXPECT_FALSE(test, rig_may(&domain, IB_ACCESS_REMOTE_WRITE, sge.addr, 8, sge.lkey));
	KUNIT_EXPECT_FALSE(test, rig_may(&domain, IB_ACCESS_REMOTE_ATOMIC, sge.addr, 8, sge.lkey));
	domain.kernel = false;
	KUNIT_EXPECT_FALSE(test, rig_may(&domain, 0, sge.addr, 8, sge.lkey));
}

static void dma_region_keeps_its_rights_and_cannot_be_changed(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct ib_mr *mr = shca_mr_ops.get_dma_mr(&a->pd, IB_ACCESS_REMOTE_READ);
	const struct shca_access_ctx *domain = &a->qp->access_ctx;
	u64 addr = (uintptr_t)a->memory;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, mr);
	a->regions[1] = mr;
	KUNIT_EXPECT_FALSE(test, invalidate(a, &a->pd, mr->rkey));
	KUNIT_EXPECT_FALSE(test, fast_reg(a, mr->rkey));
	KUNIT_EXPECT_TRUE(test, rig_may(domain, IB_ACCESS_REMOTE_READ, addr, 8, mr->rkey));
	KUNIT_EXPECT_FALSE(test, rig_may(domain, IB_ACCESS_REMOTE_WRITE, addr, 8, mr->rkey));
}

static void cursor_starts_anywhere_and_stops_at_the_end_of_its_list(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct ib_sge sges[] = {
		rig_sge(4093, 6, a->key), rig_sge(0, 0, ~a->key), rig_sge(100, 4, a->key),
	};
	u8 expected[10], bytes[11];

	memcpy(expected, a->memory + 4093, 6);
	memcpy(expected + 6, a->memory + 100, 4);
	for (u32 offset = 0; offset <= 10; offset++) {
		KUNIT_EXPECT_TRUE(test, read_list(a, sges, 3, offset, bytes, 10 - offset));
		KUNIT_EXPECT_MEMEQ(test, bytes, expected + offset, 10 - offset);
		KUNIT_EXPECT_FALSE(test, read_list(a, sges, 3, offset, bytes, 11 - offset));
	}
	sges[2].lkey ^= 1;
	KUNIT_EXPECT_FALSE(test, read_list(a, sges, 3, 0, bytes, 7));
}

/* Returns how many of the first @len bytes of a list the cursor hands out in one piece. */
static u32 first_piece(struct rig_end *end, const struct ib_sge *sge, u32 num_sge, u32 len)
{
	struct shca_cursor cursor;

	local_bh_disable();
	rcu_read_lock();
	shca_cursor_init(&cursor, &end->qp->access_ctx, IB_ACCESS_LOCAL_WRITE, sge, num_sge, 0);
	if (!shca_cursor_next(&cursor, &len))
		len = 0;
	shca_cursor_close(&cursor);
	rcu_read_unlock();
	local_bh_enable();
	return len;
}

static void word_is_one_piece_whatever_the_keys_of_its_sges(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	u32 other = rig_register(a, &a->pd, 0, 100, IB_ACCESS_LOCAL_WRITE);
	struct ib_sge sges[10];
	u8 bytes[10];

	for (int i = 0; i < ARRAY_SIZE(sges); i++)
		sges[i] = rig_sge(8 + i, 1, i % 2 ? other : a->key);
	for (u32 len = 1; len <= 10; len++)
		KUNIT_EXPECT_EQ(test, first_piece(a, sges, 10, len), min(len, 8));
	for (u32 offset = 0; offset < 10; offset++) {
		KUNIT_EXPECT_TRUE(test, read_list(a, sges, 10, offset, bytes, 10 - offset));
		KUNIT_EXPECT_MEMEQ(test, bytes, a->memory + 8 + offset, 10 - offset);
	}

	sges[5].addr++;
	KUNIT_EXPECT_EQ_MSG(test, first_piece(a, sges, 10, 8), 5, "an SGE lies elsewhere");
	sges[3].lkey = rig_register(a, &a->pd, 0, 100, 0);
	KUNIT_EXPECT_EQ_MSG(test, first_piece(a, sges, 10, 8), 3, "an SGE is read-only");

	/* This waits for ever if a cursor has not released the MR. */
	rig_revoke(a, other);
}

static void joined_bytes_of_persistent_memory_are_flushed_after_the_write(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	u32 key = rig_register_process(a, IB_ACCESS_LOCAL_WRITE), len = 8;
	struct shca_mr *pmem = rig_try_register_process(a, &a->pd, IB_ACCESS_LOCAL_WRITE);
	struct shca_cursor cursor;
	struct ib_sge sges[2];
	void *word, *unsaved;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, pmem);
	pmem->user.persistent = true;
	sges[0] = (struct ib_sge){ ALIGN(pmem->iova, 8), 4, key };
	sges[1] = (struct ib_sge){ sges[0].addr + 4, 4, pmem->ibmr.lkey };

	local_bh_disable();
	rcu_read_lock();
	shca_cursor_init(&cursor, &a->qp->access_ctx, IB_ACCESS_LOCAL_WRITE, sges, 2, 0);
	word = shca_cursor_next(&cursor, &len);
	unsaved = cursor.unsaved;
	shca_cursor_close(&cursor);
	rcu_read_unlock();
	local_bh_enable();

	KUNIT_EXPECT_EQ(test, len, 8);
	KUNIT_EXPECT_PTR_EQ(test, unsaved, word + 4);
}

static void registration_follows_its_pages_at_any_iova(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct ib_mr *mr = rig_map(a, &a->pd, 0, 1);
	struct ib_sge sge = { .addr = 0x555, .length = 8, .lkey = mr->lkey };
	struct scatterlist sg[2];
	u8 bytes[8];

	sg_init_table(sg, 2);
	sg_set_buf(&sg[0], a->memory + 5 * PAGE_SIZE - 3, 3);
	sg_set_buf(&sg[1], a->memory + PAGE_SIZE, 5);
	ib_dma_virt_map_sg(mr->device, sg, 2);
	KUNIT_ASSERT_EQ(test, ib_map_mr_sg(mr, sg, 2, NULL, PAGE_SIZE), 2);
	mr->iova = sge.addr;
	KUNIT_ASSERT_TRUE(test, fast_reg(a, mr->lkey));

	/* Remapping the MR has no effect until the next fast registration. */
	KUNIT_ASSERT_EQ(test, ib_map_mr_sg(mr, &sg[1], 1, NULL, PAGE_SIZE), 1);
	KUNIT_ASSERT_TRUE(test, read_list(a, &sge, 1, 0, bytes, 8));
	KUNIT_EXPECT_MEMEQ(test, bytes, a->memory + 5 * PAGE_SIZE - 3, 3);
	KUNIT_EXPECT_MEMEQ(test, bytes + 3, a->memory + PAGE_SIZE, 5);
}

static void registration_cannot_reach_past_its_pages(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct ib_mr *mr = rig_map(a, &a->pd, 96, 8);

	mr->length = PAGE_SIZE - 95;
	KUNIT_EXPECT_FALSE(test, fast_reg(a, mr->lkey));
	mr->length--;
	KUNIT_EXPECT_TRUE(test, fast_reg(a, mr->lkey));

	mr = rig_alloc(a, &a->pd, IB_MR_TYPE_MEM_REG, 1);
	KUNIT_EXPECT_FALSE_MSG(test, fast_reg(a, mr->lkey), "nothing is mapped");
}

static void only_the_latest_key_works_until_it_is_invalidated(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	u32 old = a->key, new = old ^ 0x5a;

	KUNIT_ASSERT_TRUE(test, fast_reg(a, new));
	KUNIT_EXPECT_FALSE(test, may_read(a, RIG_IOVA, 8, old));
	KUNIT_EXPECT_FALSE(test, invalidate(a, &a->pd, old));
	KUNIT_EXPECT_FALSE(test, invalidate(a, &a->other_pd, new));
	KUNIT_EXPECT_TRUE(test, may_read(a, RIG_IOVA, 8, new));

	KUNIT_EXPECT_TRUE(test, invalidate(a, &a->pd, new));
	KUNIT_EXPECT_FALSE(test, may_read(a, RIG_IOVA, 8, new));
	KUNIT_EXPECT_TRUE_MSG(test, invalidate(a, &a->pd, new), "a free region may be invalidated");

	rig_revoke(a, old);
	KUNIT_EXPECT_FALSE(test, fast_reg(a, new));
	KUNIT_EXPECT_FALSE(test, invalidate(a, &a->pd, new));
}

struct piece {
	u32 offset, length;
};

#define MAX_PIECES	6

static int map_pieces(struct rig_end *end, struct ib_mr *mr, const struct piece *pieces, int count,
		      unsigned int *skip, u32 page_size)
{
	struct scatterlist sg[MAX_PIECES];

	sg_init_table(sg, count);
	for (int i = 0; i < count; i++)
		sg_set_buf(&sg[i], end->memory + pieces[i].offset, pieces[i].length);
	ib_dma_virt_map_sg(mr->device, sg, count);
	return ib_map_mr_sg(mr, sg, count, skip, page_size);
}

/* Registers @mr, and checks that it covers exactly these ranges, joined end to end. */
static void expect_pieces(struct rig_end *end, struct ib_mr *mr, const struct piece *pieces,
			  int count)
{
	struct ib_sge sge = { .addr = mr->iova, .length = mr->length, .lkey = mr->lkey };
	struct kunit *test = end->rig->test;
	u8 *bytes = kunit_kmalloc(test, sge.length, GFP_KERNEL);
	u32 at = 0;

	KUNIT_ASSERT_NOT_NULL(test, bytes);
	KUNIT_ASSERT_TRUE(test, fast_reg(end, mr->lkey));
	KUNIT_ASSERT_TRUE(test, read_list(end, &sge, 1, 0, bytes, sge.length));

	for (int i = 0; i < count; at += pieces[i++].length) {
		const u8 *expected = end->memory + pieces[i].offset;
		u8 first;

		KUNIT_ASSERT_LE(test, at + pieces[i].length, sge.length);
		KUNIT_EXPECT_EQ_MSG(test, memcmp(bytes + at, expected, pieces[i].length), 0,
				    "piece %d", i);
		KUNIT_ASSERT_TRUE(test, read_list(end, &sge, 1, at, &first, 1));
		KUNIT_EXPECT_EQ(test, first, *expected);
	}
	KUNIT_EXPECT_EQ(test, at, sge.length);
	KUNIT_EXPECT_FALSE(test, may_read(end, sge.addr + at, 1, sge.lkey));
}

/* Byte ranges of odd sizes and alignments. The second and third are adjacent. */
static const struct piece ragged[MAX_PIECES] = {
	{ 9001, 7 }, { 100, 1 }, { 101, 5000 }, { 3, 2 }, { 70001, 9000 }, { 8191, 3 },
};

static void region_with_gaps_joins_elements_of_any_alignment(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct ib_mr *mr = rig_alloc(a, &a->pd, IB_MR_TYPE_SG_GAPS, MAX_PIECES);

	for (int count = MAX_PIECES; count; count--) {
		KUNIT_ASSERT_EQ(test, map_pieces(a, mr, ragged, count, NULL, PAGE_SIZE), count);
		expect_pieces(a, mr, ragged, count);
	}
}

static void region_with_gaps_starts_at_an_offset_and_takes_what_fits(struct kunit *test)
{
	static const struct piece taken[] = { { 9005, 3 }, { 100, 1 }, { 101, 5000 }, { 3, 2 } };
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct ib_mr *mr = rig_alloc(a, &a->pd, IB_MR_TYPE_SG_GAPS, 4);
	unsigned int skip = 8;

	KUNIT_EXPECT_EQ(test, map_pieces(a, mr, ragged, MAX_PIECES, &skip, PAGE_SIZE), -EINVAL);
	skip = 4;
	KUNIT_ASSERT_EQ(test, map_pieces(a, mr, ragged, MAX_PIECES, &skip, PAGE_SIZE), 4);
	KUNIT_EXPECT_EQ(test, skip, 0);
	expect_pieces(a, mr, taken, ARRAY_SIZE(taken));
}

static void region_without_gaps_ends_at_the_first(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct ib_mr *mr = rig_alloc(a, &a->pd, IB_MR_TYPE_MEM_REG, 16);

	KUNIT_ASSERT_EQ(test, map_pieces(a, mr, ragged + 1, 4, NULL, PAGE_SIZE), 2);
	expect_pieces(a, mr, ragged + 1, 2);
}

static void pages_may_be_of_any_power_of_two(struct kunit *test)
{
	static const struct piece one = { 12345, 100000 };
	struct rig_end *a = rig_open(test, IB_QPT_RC);
	struct ib_mr *mr = rig_alloc(a, &a->pd, IB_MR_TYPE_MEM_REG, 4);

	/* The rig's memory is aligned to its own size, and so to each of these page sizes. */
	for (u32 size = 512; size <= SZ_32K; size *= 4) {
		const struct piece pieces[] = {
			{ 6 * size - 9, 9 }, { size, 2 * size }, { 0, 11 },
		};

		KUNIT_ASSERT_EQ(test, map_pieces(a, mr, pieces, 3, NULL, size), 3);
		expect_pieces(a, mr, pieces, 3);
	}
	for (int shift = 21; shift <= 30; shift += 9) {
		KUNIT_ASSERT_EQ(test, map_pieces(a, mr, &one, 1, NULL, BIT(shift)), 1);
		expect_pieces(a, mr, &one, 1);
	}
	KUNIT_EXPECT_EQ(test, map_pieces(a, mr, &one, 1, NULL, 3 * SZ_4K), -EINVAL);
	KUNIT_EXPECT_EQ(test, map_pieces(a, mr, &one, 1, NULL, 0), -EINVAL);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_bit_of_the_key_and_the_pd_must_match),
	KUNIT_CASE(each_right_grants_itself_and_local_reading),
	KUNIT_CASE(range_must_lie_inside_without_wrapping),
	KUNIT_CASE(dma_key_is_for_the_kernels_local_use_only),
	KUNIT_CASE(dma_region_keeps_its_rights_and_cannot_be_changed),
	KUNIT_CASE(cursor_starts_anywhere_and_stops_at_the_end_of_its_list),
	KUNIT_CASE(word_is_one_piece_whatever_the_keys_of_its_sges),
	KUNIT_CASE(joined_bytes_of_persistent_memory_are_flushed_after_the_write),
	KUNIT_CASE(registration_follows_its_pages_at_any_iova),
	KUNIT_CASE(registration_cannot_reach_past_its_pages),
	KUNIT_CASE(only_the_latest_key_works_until_it_is_invalidated),
	KUNIT_CASE(region_with_gaps_joins_elements_of_any_alignment),
	KUNIT_CASE(region_with_gaps_starts_at_an_offset_and_takes_what_fits),
	KUNIT_CASE(region_without_gaps_ends_at_the_first),
	KUNIT_CASE(pages_may_be_of_any_power_of_two),
	{}
};

static struct kunit_suite suite = { .name = "shca_mem", .test_cases = cases };
kunit_test_suite(suite);
