// SPDX-License-Identifier: GPL-2.0
/* Standard verbs that the stock provider leaves out, and posting with no system call. */
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "cases.h"

static int calls;

/* Overrides the C library's write(), also for the provider, to count the verbs system calls. */
ssize_t write(int fd, const void *bytes, size_t length)
{
	calls += a.context && fd == a.context->cmd_fd;
	return syscall(SYS_write, fd, bytes, length);
}

static uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void post_to_a_busy_queue_makes_no_call(void)
{
	open_ends();
	b.attr.min_rnr_timer = 0;	/* 655 ms */
	connect_ends();
	post_simple(&a, IBV_WR_SEND, 8, 0);
	EQUAL(calls, 1);
	while (!counter(&a, "rnr_nak_received"))
		continue;

	post_simple(&a, IBV_WR_SEND, 8, 1);
	calls = 0;
	for (int id = 2; id < QUEUE_DEPTH; id++)
		post_simple(&a, IBV_WR_SEND, 8, id);
	EQUAL(calls, 0);

	for (int id = 0; id < QUEUE_DEPTH; id++)
		post_receive(&b, 0, 8, id);
	for (int id = 0; id < QUEUE_DEPTH; id++)
		expect_completion(a.send_cq, IBV_WC_SUCCESS, id);
}

/* Each post races with the driver clearing the send ring's busy flag. */
static void no_post_is_overlooked(void)
{
	struct ibv_wc wc;

	open_and_connect();
	for (int round = 0; round < 150; round++) {
		int count = 1 + round % 37;
		uint64_t deadline = now(CLOCK_MONOTONIC) + patience_ms * 1000000ULL;

		for (int id = 0; id < count; id++)
			post_simple(&a, IBV_WR_RDMA_WRITE, 64, id);
		while (count && now(CLOCK_MONOTONIC) < deadline)
			count -= ibv_poll_cq(a.send_cq, 1, &wc);
		EQUAL(count, 0);
	}
}

static void region_moves_and_changes_its_rights_and_pd(void)
{
	struct ibv_pd *other;
	struct place before;
	struct ibv_mr *mr;

	open_and_connect();
	other = ibv_alloc_pd(b.context);
	mr = register_memory(other, b.buffer, PAGE, 0);
	before = place_in(mr, 0);
	EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, b.pd, NULL, 0, 0), 0);
	EQUAL(ibv_dealloc_pd(other), 0);
	EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS), 0);
	exercise_each(ATOMIC_WRITE, place_in(a.mr, 0), place_in(mr, 0), PAGE);

	/* A refused re-registration leaves the MR unchanged. */
	EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, (void *)PAGE, PAGE, 0),
	      IBV_REREG_MR_ERR_CMD);
	exercise(WRITE, place_in(a.mr, 0), place_in(mr, 0), PAGE);

	EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, b.buffer + 9 * PAGE + 8,
			   3 * PAGE, 0), 0);
	exercise_each(ATOMIC_WRITE, place_in(a.mr, 0), place_in(mr, 0), 3 * PAGE);
	EQUAL(mr->rkey, before.rkey);
	expect_refusal(WRITE, before, 8, IBV_WC_REM_ACCESS_ERR);
}

static void reset_removes_only_its_own_completions(void)
{
	struct ibv_qp *qps[2];

	open_ends();
	for (int i = 0; i < 2; i++) {
		connect_ends();
		qps[i] = a.qp;
	}
	for (int id = 0; id < 6; id++) {
		a.qp = qps[id % 2];
		move_to(&a, IBV_QPS_ERR);
		post_simple(&a, IBV_WR_SEND, 8, id);
		usleep(50000);
	}
	move_to(&a, IBV_QPS_RESET);

	a.qp = qps[0];
	for (int id = 0; id < 6; id += 2)
		expect_completion(a.send_cq, IBV_WC_WR_FLUSH_ERR, id);
	expect_no_completion(a.send_cq);
}

static void completions_tell_their_time(void)
{
	struct ibv_cq_init_attr_ex init = {
		1, &a, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
				   IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
	};
	struct ibv_values_ex start = { IBV_VALUES_MASK_RAW_CLOCK };
	uint64_t real_start = now(CLOCK_REALTIME);
	struct ibv_poll_cq_attr plain = {};
	struct ibv_device_attr_ex device;
	struct ibv_cq_ex *cq;

	open_ends();
	EQUAL(ibv_query_device_ex(a.context, NULL, &device), 0);
	EQUAL(device.hca_core_clock, 1000000);
	cq = ibv_create_cq_ex(a.context, &init);
	CHECK(cq);
	a.init.send_cq = ibv_cq_ex_to_cq(cq);
	connect_ends();

	EQUAL(ibv_query_rt_values_ex(a.context, &start), 0);
	post_simple(&a, IBV_WR_RDMA_WRITE, 8, 0);
	while (ibv_start_poll(cq, &plain))
		usleep(1000);
	CHECK(ibv_wc_read_completion_ts(cq) > (uint64_t)start.raw_clock.tv_nsec);
	CHECK(ibv_wc_read_completion_ts(cq) < now(CLOCK_MONOTONIC));
	CHECK(ibv_wc_read_completion_wallclock_ns(cq) > real_start);
	CHECK(ibv_wc_read_completion_wallclock_ns(cq) < now(CLOCK_REALTIME));
}

static void moderated_event_waits_for_its_time(void)
{
	struct ibv_modify_cq_attr moderation = { IBV_CQ_ATTR_MODERATE, { 100, 60000 } };
	uint64_t start;

	open_and_connect();
	EQUAL(ibv_modify_cq(a.send_cq, &moderation), 0);
	EQUAL(ibv_req_notify_cq(a.send_cq, 0), 0);
	start = now(CLOCK_MONOTONIC);
	post_simple(&a, IBV_WR_RDMA_WRITE, 8, 0);
	CHECK(becomes_readable(a.channel->fd, patience_ms));
	CHECK(now(CLOCK_MONOTONIC) - start >= 60000000);
}

static void rate_limit_holds_a_qp_back(void)
{
	struct ibv_qp_rate_limit_attr limit = { 4000 };
	uint64_t start;

	open_and_connect();
	EQUAL(ibv_modify_qp_rate_limit(a.qp, &limit), 0);
	start = now(CLOCK_MONOTONIC);
	exercise(WRITE, place_in(a.mr, 0), place_in(b.mr, 0), 250000);
	CHECK(now(CLOCK_MONOTONIC) - start >= 450000000);

	limit.rate_limit = 99;
	EQUAL(ibv_modify_qp_rate_limit(a.qp, &limit), EINVAL);

	/* Set the lowest limit and remove it. If it stayed in force, the WRITE would time out. */
	limit.rate_limit = 100;
	EQUAL(ibv_modify_qp_rate_limit(a.qp, &limit), 0);
	limit.rate_limit = 0;
	EQUAL(ibv_modify_qp_rate_limit(a.qp, &limit), 0);
	exercise(WRITE, place_in(a.mr, 0), place_in(b.mr, 0), BUFFER_SIZE);
}

const struct test_case extra_cases[] = {
	CASE(post_to_a_busy_queue_makes_no_call),
	CASE(no_post_is_overlooked),
	CASE(region_moves_and_changes_its_rights_and_pd),
	CASE(reset_removes_only_its_own_completions),
	CASE(completions_tell_their_time),
	CASE(moderated_event_waits_for_its_time),
	CASE(rate_limit_holds_a_qp_back),
	{}
};
