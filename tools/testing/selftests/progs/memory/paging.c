// SPDX-License-Identifier: GPL-2.0
/* On-demand paging. The counter paging_stalls shows when the device had to ask for a page. */
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "lib/operation.h"

#define LENGTH		70000
#define PAGED		(ALL_ACCESS | IBV_ACCESS_ON_DEMAND)

static struct ibv_mr *whole[2];		/* the implicit ODP MRs of a and b, if any */

static long long stalls(struct end *end)
{
	return counter(end, "paging_stalls");
}

/* Returns ODP memory that neither the program nor the device has touched. */
static struct place fresh(struct end *end, size_t length)
{
	uint8_t *start = map_memory(length + 8, MAP_PRIVATE, -1) + 8;

	if (whole[end == &b])
		return place_in(whole[end == &b], (uintptr_t)start);
	return place_in(register_memory(end->pd, start, length, PAGED), 0);
}

static uint8_t *first_page(struct place place)
{
	return place.bytes - (uintptr_t)place.bytes % PAGE;
}

static void register_address_space(void)
{
	whole[0] = register_memory(a.pd, NULL, SIZE_MAX, PAGED);
	whole[1] = register_memory(b.pd, NULL, SIZE_MAX, PAGED);
}

static void capabilities(void)
{
	const uint32_t ud = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV;
	const uint32_t uc = ud | IBV_ODP_SUPPORT_WRITE;
	const uint32_t rc = uc | IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC;
	struct ibv_device_attr_ex attr;

	open_ends();
	EQUAL(ibv_query_device_ex(a.context, NULL, &attr), 0);
	EQUAL(attr.odp_caps.general_caps, IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT);
	EQUAL(attr.odp_caps.per_transport_caps.rc_odp_caps & rc, rc);
	EQUAL(attr.odp_caps.per_transport_caps.uc_odp_caps, uc);
	EQUAL(attr.odp_caps.per_transport_caps.ud_odp_caps, ud);
}

static void fault_on_each_side(void)
{
	long long before = stalls(&a), after;

	/* ATOMIC WRITE carries its data in the request, and FLUSH touches none. */
	for (int operation = 0; operation < ATOMIC_WRITE; operation++, before = after) {
		exercise(operation, fresh(&a, LENGTH), place_in(b.mr, 0), LENGTH);
		after = stalls(&a);
		CHECK(after > before);
	}
	before = stalls(&b);
	for (int operation = 0; operation < FLUSH; operation++, before = after) {
		exercise(operation, place_in(a.mr, 0), fresh(&b, LENGTH), LENGTH);
		after = stalls(&b);
		CHECK(after > before);
	}
	for (int operation = 0; operation < ALL_OPERATIONS; operation++)
		exercise(operation, fresh(&a, LENGTH), fresh(&b, LENGTH), LENGTH);
}

static void explicit_region(void)
{
	open_for_every_operation();
	fault_on_each_side();
}

static void implicit_region(void)
{
	open_for_every_operation();
	register_address_space();
	fault_on_each_side();
}

static void registration_touches_nothing(void)
{
	const size_t length = 64UL << 30;
	uint8_t *start = map_memory(length, MAP_PRIVATE | MAP_NORESERVE, -1), resident;
	struct ibv_mr *mr;

	open_and_connect();
	mr = register_memory(b.pd, start, length, PAGED);
	exercise(WRITE, place_in(a.mr, 0), place_in(mr, length - LENGTH), LENGTH);
	EQUAL(mincore(start + length / 2, PAGE, &resident), 0);
	EQUAL(resident & 1, 0);
}

static void longer_than_one_fault(void)
{
	const uint32_t length = 5 << 20;

	open_ends();
	a.attr.path_mtu = IBV_MTU_4096;
	b.attr.path_mtu = IBV_MTU_4096;
	connect_ends();
	exercise(SEND, fresh(&a, length), fresh(&b, length), length);
	exercise(READ, fresh(&a, length), fresh(&b, length), length);
}

static void receives_of_an_srq(void)
{
	open_ends();
	create_srq_of(&b, 4, 1);
	connect_ends();
	exercise(SEND, place_in(a.mr, 0), fresh(&b, LENGTH), LENGTH);
}

static void both_ends_of_uc(void)
{
	open_ends_as(IBV_QPT_UC);
	connect_ends();
	for (int operation = 0; operation < UC_OPERATIONS; operation++)
		exercise(operation, fresh(&a, LENGTH), fresh(&b, LENGTH), LENGTH);
}

static void both_ends_of_ud(void)
{
	struct ibv_ah *ah;

	open_ends_as(IBV_QPT_UD);
	connect_ends();
	ah = ibv_create_ah(a.pd, &a.attr.ah_attr);
	CHECK(ah);
	a.mr = register_memory(a.pd, a.buffer, BUFFER_SIZE, PAGED);
	b.mr = register_memory(b.pd, b.buffer, BUFFER_SIZE, PAGED);
	post_receive(&b, 0, GRH + 1000, 0);
	post_datagram(&a, ah, IBV_WR_SEND, 1000, QKEY);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	expect_completion(b.recv_cq, IBV_WC_SUCCESS, 0);
	CHECK(!memcmp(b.buffer + GRH, a.buffer, 1000));
}

static void follows_the_mapping(void)
{
	struct place local, remote;

	open_for_every_operation();
	local = fresh(&a, LENGTH);
	remote = fresh(&b, LENGTH);
	for (int operation = 0; operation < ALL_OPERATIONS; operation++) {
		exercise(operation, local, remote, LENGTH);
		EQUAL(madvise(first_page(local), LENGTH, MADV_DONTNEED), 0);
		CHECK(mmap(first_page(remote), LENGTH, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
	}
}

/* The kernel maps the shared zero page for a read, and the device must never write to it. */
static void writing_after_reading(void)
{
	static const uint8_t zeroes[LENGTH];
	struct place remote;

	open_and_connect();
	remote = fresh(&b, LENGTH);
	post_request(READ, place_in(a.mr, 0), remote, LENGTH);
	expect_done(&operations[READ], LENGTH);
	CHECK(!memcmp(a.buffer, zeroes, LENGTH));
	exercise(WRITE, place_in(a.mr, 0), remote, LENGTH);
	EQUAL(*(uint64_t *)fresh(&b, 8).bytes, 0);
}

static void write_protection_is_obeyed(void)
{
	struct place remote;

	open_and_connect();
	remote = fresh(&b, LENGTH);
	exercise(WRITE, place_in(a.mr, 0), remote, LENGTH);
	EQUAL(mprotect(first_page(remote), LENGTH, PROT_READ), 0);
	post_request(READ, place_in(a.mr, LENGTH), remote, LENGTH);
	expect_done(&operations[READ], LENGTH);
	expect_refusal(WRITE, remote, LENGTH, IBV_WC_REM_ACCESS_ERR);
	CHECK(!memcmp(remote.bytes, a.buffer + LENGTH, LENGTH));
}

/* Requests in flight during the unmap may succeed, but one posted after it must fail. */
static void unmap_during(int operation, struct end *end, enum ibv_wc_status status)
{
	struct place local = fresh(&a, LENGTH), remote = fresh(&b, LENGTH);
	struct ibv_wc wc;
	int left = 16;

	describe("(opcode %d, at %s)", operations[operation].opcode, end == &a ? "a" : "b");
	connect_ends();
	for (int i = 0; i < left; i++)
		post_request(operation, local, remote, LENGTH);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	EQUAL(munmap(first_page(end == &a ? local : remote), LENGTH), 0);
	post_request(operation, local, remote, LENGTH);

	do {
		CHECK(left--);
		wc = next_completion(a.send_cq);
	} while (wc.status == IBV_WC_SUCCESS);
	EQUAL(wc.status, status);
	while (left--)
		expect_completion(a.send_cq, IBV_WC_WR_FLUSH_ERR, 0);
	if (end == &b)
		expect_event(&b, IBV_EVENT_QP_ACCESS_ERR);
}

static void unmap_during_each(void)
{
	static const int used[] = { WRITE, READ, FETCH_ADD };

	for (size_t i = 0; i < ARRAY_SIZE(used); i++) {
		unmap_during(used[i], &a, IBV_WC_LOC_PROT_ERR);
		unmap_during(used[i], &b, IBV_WC_REM_ACCESS_ERR);
	}
}

static void munmap_during_traffic(void)
{
	open_ends();
	unmap_during_each();
}

static void munmap_under_an_implicit_region(void)
{
	open_ends();
	register_address_space();
	unmap_during_each();
}

/* The stock provider has no ibv_advise_mr() before rdma-core 59. Returns an errno. */
static int advise_list(struct end *end, int advice, const struct ibv_sge *list, uint16_t size)
{
	const struct ib_uverbs_attr attrs[] = {
		{ UVERBS_ATTR_ADVISE_MR_PD_HANDLE, 0, .data = end->pd->handle },
		{ UVERBS_ATTR_ADVISE_MR_ADVICE, sizeof(uint64_t), .data = advice },
		{ UVERBS_ATTR_ADVISE_MR_FLAGS, sizeof(uint32_t), .data = IBV_ADVISE_MR_FLAG_FLUSH },
		{ UVERBS_ATTR_ADVISE_MR_SGE_LIST, size, .data = (uintptr_t)list },
	};
	union {
		struct ib_uverbs_ioctl_hdr hdr;
		uint8_t room[sizeof(struct ib_uverbs_ioctl_hdr) + sizeof(attrs)];
	} command = {
		.hdr = {
			.length = sizeof(command),
			.object_id = UVERBS_OBJECT_MR,
			.method_id = UVERBS_METHOD_ADVISE_MR,
			.num_attrs = ARRAY_SIZE(attrs),
			.driver_id = RDMA_DRIVER_RXE,
		},
	};

	memcpy(command.room + sizeof(command.hdr), attrs, sizeof(attrs));
	return ioctl(end->context->cmd_fd, RDMA_VERBS_IOCTL, &command) ? errno : 0;
}

static int advise(struct end *end, int advice, struct place place, uint32_t length)
{
	struct ibv_sge list = { place.address, length, place.lkey };

	return advise_list(end, advice, &list, sizeof(list));
}

static bool stalls_after(int advice, bool resident, int operation)
{
	struct place remote = fresh(&b, LENGTH);
	long long before = stalls(&b);

	if (resident)
		fill(remote.bytes, LENGTH);
	EQUAL(advise(&b, advice, remote, LENGTH), 0);
	post_request(operation, place_in(a.mr, 0), remote, LENGTH);
	expect_done(&operations[operation], LENGTH);
	CHECK(!memcmp(a.buffer, remote.bytes, LENGTH));
	return stalls(&b) > before;
}

static void prefetch_spares_the_stall(void)
{
	open_and_connect();
	for (int round = 0; round < 2; round++) {
		CHECK(!stalls_after(IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, false, WRITE));
		CHECK(!stalls_after(IBV_ADVISE_MR_ADVICE_PREFETCH, false, READ));
		CHECK(stalls_after(IBV_ADVISE_MR_ADVICE_PREFETCH, false, WRITE));
		CHECK(!stalls_after(IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, true, READ));
		register_address_space();
	}
}

static void *keep_dropping_a_page(void *argument)
{
	const struct place *place = argument;

	for (;;) {
		EQUAL(advise(&b, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, *place, 1), 0);
		EQUAL(madvise(first_page(*place), PAGE, MADV_DONTNEED), 0);
	}
	return NULL;
}

/*
 * A paging stall at the responder causes an RNR NAK, so with rnr_retry 0 any stall fails the test.
 */
static void dropping_one_page_disturbs_no_other(void)
{
	static struct place dropped;
	struct place used;
	pthread_t thread;

	open_ends();
	register_address_space();
	a.attr.rnr_retry = 0;
	connect_ends();
	used = fresh(&b, LENGTH);
	dropped = fresh(&b, PAGE);
	EQUAL(advise(&b, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, used, LENGTH), 0);
	EQUAL(pthread_create(&thread, NULL, keep_dropping_a_page, &dropped), 0);
	for (int i = 0; i < 500; i++) {
		post_request(WRITE, place_in(a.mr, 0), used, LENGTH);
		expect_done(&operations[WRITE], LENGTH);
	}
}

static void prefetch_without_faults_leaves_holes(void)
{
	uint8_t *start = map_memory(LENGTH, MAP_SHARED, -1), resident;
	struct ibv_mr *mr;

	open_ends();
	mr = register_memory(b.pd, start, LENGTH, PAGED);
	EQUAL(advise(&b, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, place_in(mr, 0), LENGTH), 0);
	EQUAL(mincore(start, PAGE, &resident), 0);
	EQUAL(resident & 1, 0);
}

/* Prefetching all these pages would take far longer than the test's time limit. */
static void endless_prefetch_can_be_killed(void)
{
	static struct ibv_sge list[4000];
	int status;

	if (fork()) {
		CHECK(wait(&status) > 0);
		EQUAL(status, W_EXITCODE(0, SIGALRM));
		return;
	}

	open_ends();
	register_address_space();
	for (size_t i = 0; i < ARRAY_SIZE(list); i++)
		list[i] = (struct ibv_sge){ 1ULL << 40, UINT32_MAX, whole[1]->lkey };
	ualarm(100000, 0);
	EQUAL(advise_list(&b, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, list, sizeof(list)), 0);
}

static void bad_advice(void)
{
	const int advice = IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
	struct place place, wrong_key, read_only;

	open_ends();
	place = fresh(&b, LENGTH);
	wrong_key = place;
	wrong_key.lkey ^= 1;
	read_only = place_in(register_memory(b.pd, place.bytes, LENGTH, IBV_ACCESS_ON_DEMAND), 0);
	EQUAL(advise(&b, advice, place_in(b.mr, 0), LENGTH), EINVAL);
	EQUAL(advise(&b, advice, place, LENGTH + 1), EFAULT);
	EQUAL(advise(&b, advice, wrong_key, LENGTH), EFAULT);
	EQUAL(advise(&b, advice, read_only, LENGTH), EFAULT);
	EQUAL(advise(&b, 3, place, LENGTH), EOPNOTSUPP);
	EQUAL(advise(&b, advice, place, LENGTH), 0);
	EQUAL(munmap(first_page(place) + PAGE, PAGE), 0);
	EQUAL(advise(&b, advice, place, LENGTH), EFAULT);
}

const struct test_case paging_cases[] = {
	CASE(capabilities),
	CASE(explicit_region),
	CASE(implicit_region),
	CASE(registration_touches_nothing),
	CASE(longer_than_one_fault),
	CASE(receives_of_an_srq),
	CASE(both_ends_of_uc),
	CASE(both_ends_of_ud),
	CASE(follows_the_mapping),
	CASE(writing_after_reading),
	CASE(write_protection_is_obeyed),
	CASE(munmap_during_traffic),
	CASE(munmap_under_an_implicit_region),
	CASE(prefetch_spares_the_stall),
	CASE(dropping_one_page_disturbs_no_other),
	CASE(prefetch_without_faults_leaves_holes),
	CASE(endless_prefetch_can_be_killed),
	CASE(bad_advice),
	{}
};
