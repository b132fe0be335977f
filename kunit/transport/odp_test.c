// SPDX-License-Identifier: GPL-2.0
/* On-demand paging. A new region has no pages, so the first access to each one faults. */
#include <linux/mman.h>

#include "rig/rig.h"

#define ON_DEMAND	(RIG_RIGHTS | IB_ACCESS_ON_DEMAND)
#define SECOND_PAGE	(RIG_PROCESS + PAGE_SIZE)

/* The second packet of a message at this offset straddles the first two pages. */
#define ACROSS		(SECOND_PAGE - 304)
#define LENGTH		600

#define TAG		(0x5aULL << 56)

/* An RNR NAK with the timer code for 0.32 ms. */
#define PAGING_NAK	(NAK_RNR | 10)

static void unmap_from_second_page(struct rig_end *end)
{
	KUNIT_ASSERT_EQ(end->rig->test,
			vm_munmap(end->process + PAGE_SIZE, RIG_PROCESS_LEN - PAGE_SIZE), 0);
	end->mapped = PAGE_SIZE;
}

static void replace_second_page(struct rig_end *end, unsigned long prot)
{
	unsigned long address = end->process + PAGE_SIZE;
	unsigned long flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;

	KUNIT_ASSERT_EQ(end->rig->test, vm_mmap(NULL, address, PAGE_SIZE, prot, flags, 0), address);
	memset(end->model + SECOND_PAGE, 0, PAGE_SIZE);
}

static int advise(struct rig_end *end, u32 key, u32 offset, u32 length,
		  enum ib_uverbs_advise_mr_advice advice)
{
	struct ib_sge sge = rig_sge(offset, length, key);

	return shca_paging_ops.advise_mr(&end->pd, advice, 0, &sge, 1, NULL);
}

#define FOR_READING	IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH
#define FOR_WRITING	IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE
#define IF_PRESENT	IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT

static const struct operation {
	const char *name;
	enum ib_wr_opcode opcode;
	u32 at, length;
	enum ib_wc_status unmapped;	/* status if the responder's page is unmapped */
} operations[] = {
	{ "send", IB_WR_SEND, ACROSS, LENGTH, IB_WC_REM_OP_ERR },
	{ "write", IB_WR_RDMA_WRITE, ACROSS, LENGTH, IB_WC_REM_ACCESS_ERR },
	{ "write_imm", IB_WR_RDMA_WRITE_WITH_IMM, ACROSS, LENGTH, IB_WC_REM_ACCESS_ERR },
	{ "read", IB_WR_RDMA_READ, ACROSS, LENGTH, IB_WC_REM_ACCESS_ERR },
	{ "fetch_add", IB_WR_ATOMIC_FETCH_AND_ADD, SECOND_PAGE, 8, IB_WC_REM_ACCESS_ERR },
	{ "atomic_write", IB_WR_ATOMIC_WRITE, SECOND_PAGE, 8, IB_WC_REM_ACCESS_ERR },
};

KUNIT_ARRAY_PARAM_DESC(operation, operations, name);

static bool takes_a_receive(const struct operation *op)
{
	return op->opcode == IB_WR_SEND || op->opcode == IB_WR_RDMA_WRITE_WITH_IMM;
}

/* Runs the struct operation that is the test's parameter, with the same offset at both ends. */
static void run_operation(struct rig_end *a, u32 lkey, u32 rkey)
{
	const struct operation *op = a->rig->test->param_value;
	struct ib_sge sge = rig_sge(op->at, op->length, rkey);
	const struct rig_request request = {
		.opcode = op->opcode, .length = op->length, .local = op->at, .remote = op->at,
		.lkey = lkey, .rkey = rkey, .compare_add = 1,
	};

	if (takes_a_receive(op))
		KUNIT_ASSERT_EQ(a->rig->test, rig_try_recv(a->peer, &sge, 1), 0);
	if (op->length == 8)
		rig_model_atomic(a, &request);
	else
		rig_model_copy(op->opcode == IB_WR_RDMA_READ ? a : a->peer, op->at, op->at, LENGTH);
	rig_post(a, &request);
	rig_finish(a);
}

static void operation_faults_at_both_ends_once_and_uses_no_retry(struct kunit *test)
{
	const struct operation *op = test->param_value;
	struct rig_end *a = rig_open(test, IB_QPT_RC), *b = a->peer;
	u32 lkey = rig_register_process(a, ON_DEMAND), rkey = rig_register_process(b, ON_DEMAND);

	a->attr.retry_cnt = 0;
	rig_connect(a);

	/* Prefetch the first page, so that the fault occurs in the middle of a packet. */
	KUNIT_ASSERT_EQ(test, advise(a, lkey, RIG_PROCESS, 1, FOR_WRITING), 0);
	KUNIT_ASSERT_EQ(test, advise(b, rkey, RIG_PROCESS, 1, FOR_WRITING), 0);
	for (int lap = 0; lap < 2; lap++) {
		u64 before[] = {
			rig_count(a, SHCA_PAGING_STALLS), rig_count(b, SHCA_PAGING_STALLS),
		};

		run_operation(a, lkey, rkey);
		expect_send(a, SUCCESS);
		if (takes_a_receive(op))
			KUNIT_EXPECT_EQ(test, expect_recv(b, SUCCESS)->byte_len, LENGTH);
		KUNIT_EXPECT_EQ(test, rig_count(a, SHCA_PAGING_STALLS) > before[0], !lap);
		KUNIT_EXPECT_EQ(test, rig_count(b, SHCA_PAGING_STALLS) > before[1], !lap);
		expect_done(a);
	}
}

static void page_that_the_responder_has_unmapped_is_a_remote_error(struct kunit *test)
{
	const struct operation *op = test->param_value;
	struct rig_end *a = rig_rc(test), *b = a->peer;
	u32 key = rig_register_process(b, ON_DEMAND);

	run_operation(a, a->key, key);
	expect_send(a, SUCCESS);
	unmap_from_second_page(b);
	run_operation(a, a->key, key);
	rig_expect_send(RIG_HERE, a, op->unmapped);
	KUNIT_EXPECT_EQ(test, b->qp->state, IB_QPS_ERR);
}

static void page_that_the_requester_has_unmapped_is_a_protection_error(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	u32 key = rig_register_process(a, ON_DEMAND);

	run_operation(a, key, b->key);
	expect_send(a, SUCCESS);
	unmap_from_second_page(a);
	run_operation(a, key, b->key);
	expect_send(a, LOC_PROT_ERR);
	expect_state(a, ERR, 0);
	expect_state(b, RTS, 0);
}

static void responder_that_faults_is_not_ready_at_that_packet(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	u32 key = rig_register_process(b, ON_DEMAND);

	KUNIT_ASSERT_EQ(test, advise(b, key, RIG_PROCESS, 1, FOR_WRITING), 0);
	post(a, RDMA_WRITE, LENGTH, .remote = ACROSS, .rkey = key);
	rig_carry(a);
	rig_deliver(expect_nak(b, PAGING_NAK, 1, 0));
	KUNIT_EXPECT_EQ(test, rig_wait_for_packet(a), 320 * NSEC_PER_USEC);

	/* The responder faults again without progress, so it doubles the RNR timer. */
	replace_second_page(b, PROT_READ | PROT_WRITE);
	rig_carry(a);
	rig_deliver(expect_nak(b, PAGING_NAK + 2, 1, 0));
	rig_finish(a);
	expect_send(a, SUCCESS);
	rig_model_copy(b, ACROSS, 0, LENGTH);
	expect_done(a);
}

static void region_follows_a_new_mapping_and_its_protection(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	u32 key = rig_register_process(b, ON_DEMAND);

	KUNIT_ASSERT_EQ(test, advise(b, key, RIG_PROCESS, RIG_PROCESS_LEN, FOR_WRITING), 0);
	replace_second_page(b, PROT_READ);
	post(a, RDMA_READ, LENGTH, .remote = ACROSS, .rkey = key);
	rig_finish(a);
	expect_send(a, SUCCESS);
	rig_model_copy(a, 0, ACROSS, LENGTH);

	post(a, RDMA_WRITE, 8, .remote = SECOND_PAGE, .rkey = key);
	rig_finish(a);
	expect_send(a, REM_ACCESS_ERR);
	expect_state(b, ERR, ACCESS_EVENT);
	expect_memory(a);
	expect_memory(b);
}

static void prefetch_spares_the_faults_of_its_own_kind(struct kunit *test)
{
	struct rig_end *a = rig_rc(test), *b = a->peer;
	u32 key = rig_register_process(b, ON_DEMAND);

	KUNIT_EXPECT_EQ(test, advise(b, key, RIG_PROCESS, 1, FOR_READING), 0);
	KUNIT_EXPECT_EQ(test, advise(b, key, SECOND_PAGE, 1, IF_PRESENT), 0);
	KUNIT_EXPECT_EQ(test, advise(b, key, SECOND_PAGE + PAGE_SIZE, PAGE_SIZE + 1, FOR_WRITING),
			0);
	post(a, RDMA_READ, LENGTH, .remote = ACROSS, .rkey = key);
	post(a, RDMA_WRITE, LENGTH, .remote = ACROSS + 2 * PAGE_SIZE, .rkey = key);
	rig_run(a);
	expect_send(a, SUCCESS);
	expect_send(a, SUCCESS);
	expect_count(b, PAGING_STALLS, 0);

	post(a, RDMA_WRITE, 8, .remote = RIG_PROCESS, .rkey = key);
	rig_carry(a);
	expect_nak(b, PAGING_NAK, 6, 2);
}

static void prefetch_of_what_cannot_be_had_is_an_error(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);
	u32 key = rig_register_process(a, ON_DEMAND);
	u32 read_only = rig_register_process(a, IB_ACCESS_ON_DEMAND);

	KUNIT_EXPECT_EQ(test, advise(a, a->key, 0, 8, FOR_READING), -EINVAL);
	KUNIT_EXPECT_EQ(test, advise(a, key ^ 1, RIG_PROCESS, 8, FOR_READING), -EFAULT);
	KUNIT_EXPECT_EQ(test, advise(a, key, RIG_PROCESS + 1, RIG_PROCESS_LEN, FOR_READING),
			-EFAULT);
	KUNIT_EXPECT_EQ(test, advise(a, read_only, RIG_PROCESS, 8, FOR_WRITING), -EFAULT);
	KUNIT_EXPECT_EQ(test, advise(a, key, RIG_PROCESS, 8, IF_PRESENT + 1), -EOPNOTSUPP);

	unmap_from_second_page(a);
	KUNIT_EXPECT_EQ(test, advise(a, key, ACROSS, LENGTH, FOR_READING), -EFAULT);
	KUNIT_EXPECT_EQ(test, advise(a, key, ACROSS, LENGTH, IF_PRESENT), 0);
}

/* On arm64 a tagged address names the same page, but munmap() would not invalidate it in the MR. */
static void tagged_address_is_not_prefetched(struct kunit *test)
{
	struct rig_end *a = rig_rc(test);
	struct shca_odp *odp;

	rig_register_process(a, ON_DEMAND);
	odp = shca_odp_create(0, U64_MAX);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, odp);
	KUNIT_EXPECT_EQ(test, shca_odp_prefetch(odp, a->process, 1, SHCA_FAULT_WRITE), 0);
	KUNIT_EXPECT_EQ(test, shca_odp_prefetch(odp, a->process | TAG, 1, SHCA_FAULT_WRITE),
			-EFAULT);
	shca_odp_put(odp);
}

static void unreliable_services_lose_nothing_to_a_fault_at_either_end(struct kunit *test)
{
	for (int ud = 0; ud < 2; ud++) {
		struct rig_end *a = rig_connect(rig_open(test, ud ? IB_QPT_UD : IB_QPT_UC));
		struct rig_end *b = a->peer;
		u32 rkey = rig_register_process(b, ON_DEMAND);
		u32 lkey = rig_register_process(a, ON_DEMAND);

		for (u32 length = 7; length <= 8; length++) {
			struct ib_sge sge = rig_sge(RIG_PROCESS, 100, rkey);

			KUNIT_ASSERT_EQ(test, rig_try_recv(b, &sge, 1), 0);
			post(a, SEND, length, .local = RIG_PROCESS, .lkey = lkey);
			expect_send(a, SUCCESS);
		}
		rig_carry(a);
		KUNIT_EXPECT_EQ(test, expect_recv(b, SUCCESS)->byte_len, 40 * ud + 7);
		KUNIT_EXPECT_EQ(test, expect_recv(b, SUCCESS)->byte_len, 40 * ud + 8);
		KUNIT_EXPECT_GT(test, rig_count(b, SHCA_PAGING_STALLS), 0);
		expect_state(b, RTS, 0);
		rig_close(a);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(operation_faults_at_both_ends_once_and_uses_no_retry,
			 operation_gen_params),
	KUNIT_CASE_PARAM(page_that_the_responder_has_unmapped_is_a_remote_error,
			 operation_gen_params),
	KUNIT_CASE_PARAM(page_that_the_requester_has_unmapped_is_a_protection_error,
			 operation_gen_params),
	KUNIT_CASE(responder_that_faults_is_not_ready_at_that_packet),
	KUNIT_CASE(region_follows_a_new_mapping_and_its_protection),
	KUNIT_CASE(prefetch_spares_the_faults_of_its_own_kind),
	KUNIT_CASE(prefetch_of_what_cannot_be_had_is_an_error),
	KUNIT_CASE(tagged_address_is_not_prefetched),
	KUNIT_CASE(unreliable_services_lose_nothing_to_a_fault_at_either_end),
	{}
};

static struct kunit_suite suite = { .name = "shca_odp", .test_cases = cases };
kunit_test_suite(suite);
