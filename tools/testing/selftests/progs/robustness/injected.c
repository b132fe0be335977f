// SPDX-License-Identifier: GPL-2.0
/* What a program sees of each fault that the shca tool injects. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lib/operation.h"

#define DATAGRAMS	24
#define SLOT		128

static void run(const char *verb, struct end *end, const char *rest)
{
	char command[256];

	snprintf(command, sizeof(command), "shca %s %s %s", verb, end->context->device->name, rest);
	describe("(%s)", command);
	EQUAL(system(command), 0);
}

static void clear_faults(void)
{
	run("fault clear", &a, "");
	run("fault clear", &b, "");
}

static void inject(struct end *end, const char *fault)
{
	static bool cleared_at_exit;

	if (!cleared_at_exit)
		atexit(clear_faults);
	cleared_at_exit = true;
	run("fault add", end, fault);
}

static void inject_into_qp(struct end *end, const char *fault)
{
	char words[64];

	snprintf(words, sizeof(words), "%s qp %u", fault, end->qp->qp_num);
	inject(end, words);
}

static void expect_reason(struct end *end, const char *words)
{
	char rest[160];

	snprintf(rest, sizeof(rest), "qp %u | grep -q 'failed.*%s'", end->qp->qp_num, words);
	run("qp show", end, rest);
}

/* Sends numbered datagrams, and returns their order of arrival as a string of letters. */
static char *send_datagrams(int expected)
{
	struct ibv_ah *ah = ibv_create_ah(a.pd, &a.attr.ah_attr);
	char *order = calloc(2 * DATAGRAMS + 1, 1);

	CHECK(ah && order);
	for (int i = 0; i < expected; i++)
		post_receive(&b, i * SLOT, SLOT, i);
	for (int i = 0; i < DATAGRAMS; i++) {
		post_datagram(&a, ah, IBV_WR_SEND, 1 + i, QKEY);
		expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	}
	for (int i = 0; i < expected; i++)
		order[i] = 'a' + expect_completion(b.recv_cq, IBV_WC_SUCCESS, i).byte_len - GRH - 1;
	return order;
}

/* Injects @fault, and checks that counter @name rises by @times and datagrams arrive in @order. */
static void meddle(struct end *end, const char *fault, const char *name, int times,
		   const char *order)
{
	long long before;

	open_ends_as(IBV_QPT_UD);
	connect_ends();
	before = counter(end, name);
	inject(end, fault);
	CHECK(!strcmp(send_datagrams(strlen(order)), order));
	post_receive(&b, 0, SLOT, 0);
	expect_no_completion(b.recv_cq);
	EQUAL(counter(end, name) - before, times);
}

static void drop_on_the_way_out(void)
{
	meddle(&a, "drop every 4 dir tx", "injected_drops", 6, "abcefgijkmnoqrsuvw");
}

static void drop_on_the_way_in_up_to_a_count(void)
{
	meddle(&b, "drop every 2 dir rx count 3", "injected_drops", 3, "aceghijklmnopqrstuvwx");
}

static void limits_keep_a_fault_off_other_packets(void)
{
	open_ends_as(IBV_QPT_UD);
	connect_ends();
	inject(&a, "drop dir rx");
	inject(&a, "drop opcode write,read,0x11");
	inject(&a, "drop qp 1");
	EQUAL(strlen(send_datagrams(DATAGRAMS)), DATAGRAMS);
}

static void corrupt_at(struct end *end)
{
	long long before;

	open_ends();
	before = counter(&b, "drop_bad_icrc");
	meddle(end, "corrupt every 8", "injected_corruptions", 3, "abcdefgijklmnoqrstuvw");
	EQUAL(counter(&b, "drop_bad_icrc") - before, 3);
}

static void corrupt_on_the_way_out(void)
{
	corrupt_at(&a);
}

static void corrupt_on_the_way_in(void)
{
	corrupt_at(&b);
}

static void duplicates_arrive(void)
{
	char *order;

	open_ends_as(IBV_QPT_UD);
	connect_ends();
	inject(&a, "duplicate every 12");
	order = send_datagrams(DATAGRAMS + 2);
	CHECK(strchr(order, 'l') != strrchr(order, 'l'));
	CHECK(strchr(order, 'x') != strrchr(order, 'x'));
	CHECK(counter(&a, "injected_duplicates") >= 2);
}

/* Both requests are posted in one call, so that the second is sent while the first is held back. */
static void one_overtakes_another(void)
{
	struct ibv_sge first, second;
	struct ibv_send_wr wrs[2];
	long long early;

	open_and_connect();
	early = counter(&b, "rx_early_packets");
	inject(&a, "reorder dir tx count 1");
	fill(a.buffer, 200);
	first = sge(&a, 0, 100);
	second = sge(&a, 100, 100);
	wrs[0] = request(&a, IBV_WR_RDMA_WRITE, &first);
	wrs[1] = request(&a, IBV_WR_RDMA_WRITE, &second);
	wrs[0].next = &wrs[1];
	post(&a, wrs);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);

	CHECK(!memcmp(b.buffer, a.buffer + 100, 100));
	EQUAL(counter(&b, "rx_early_packets") - early, 1);
	CHECK(counter(&a, "injected_reorderings") > 0);
}

static long long milliseconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000LL + time.tv_nsec / 1000000;
}

static void packets_come_late(void)
{
	long long start;

	open_and_connect();
	inject(&a, "delay 100ms");
	start = milliseconds();
	exercise(READ, place_in(a.mr, 0), place_in(b.mr, 0), 3000);
	CHECK(milliseconds() - start >= 200);
	CHECK(counter(&a, "injected_delays") >= 4);
}

static void clearing_sends_on_what_is_delayed(void)
{
	open_ends_as(IBV_QPT_UC);
	connect_ends();
	inject(&a, "delay 10s");
	post_receive(&b, 0, 100, 0);
	post_simple(&a, IBV_WR_SEND, 100, 0);
	expect_no_completion(b.recv_cq);
	run("fault clear", &a, "");
	patience_ms = 3000;
	expect_completion(b.recv_cq, IBV_WC_SUCCESS, 0);
}

static void seed_repeats_the_losses(void)
{
	static const char * const faults[] = {
		"drop 50% seed 7", "drop 50% seed 7", "drop 50% seed 8",
	};
	char *orders[3];

	open_ends_as(IBV_QPT_UD);
	for (int round = 0; round < 3; round++) {
		long long before = counter(&a, "injected_drops");
		int arrived;

		connect_ends();
		inject(&a, faults[round]);
		for (int i = 0; i < DATAGRAMS; i++)
			post_receive(&b, i * SLOT, SLOT, i);
		orders[round] = send_datagrams(0);
		arrived = DATAGRAMS - (counter(&a, "injected_drops") - before);
		CHECK(arrived >= 4 && arrived <= DATAGRAMS - 4);
		for (int i = 0; i < arrived; i++)
			orders[round][i] = next_completion(b.recv_cq).byte_len;
		run("fault clear", &a, "");
	}
	CHECK(!strcmp(orders[0], orders[1]) && strcmp(orders[0], orders[2]));
}

static void receiver_is_not_ready(void)
{
	long long naks;

	open_ends();
	a.attr.rnr_retry = 2;
	connect_ends();
	naks = counter(&a, "rnr_nak_received");
	inject(&b, "rnr count 2");
	exercise(SEND, place_in(a.mr, 0), place_in(b.mr, 0), 100);
	EQUAL(counter(&a, "rnr_nak_received") - naks, 2);

	inject(&b, "rnr");
	post_receive(&b, 0, 100, 0);
	post_simple(&a, IBV_WR_SEND, 100, 0);
	expect_completion(a.send_cq, IBV_WC_RNR_RETRY_EXC_ERR, 0);
	expect_reason(&a, "no receive posted");
}

static void sequence_nak(void)
{
	long long naks;

	open_and_connect();
	naks = counter(&a, "packet_seq_err");
	inject(&b, "nak sequence count 1");
	exercise(WRITE, place_in(a.mr, 0), place_in(b.mr, 0), 5000);
	EQUAL(counter(&a, "packet_seq_err") - naks, 1);
}

static void fatal_naks(void)
{
	static const struct {
		const char *fault;
		enum ibv_wc_status status;
		enum ibv_event_type event;
		const char *ours, *theirs;
	} naks[] = {
		{ "nak invalid-request", IBV_WC_REM_INV_REQ_ERR, IBV_EVENT_QP_REQ_ERR,
		  "called a request invalid", "(injected): the peer sent an invalid" },
		{ "nak remote-access", IBV_WC_REM_ACCESS_ERR, IBV_EVENT_QP_ACCESS_ERR,
		  "refused access", "(injected): the peer asked for memory" },
		{ "nak remote-operation", IBV_WC_REM_OP_ERR, IBV_EVENT_QP_FATAL,
		  "could not carry out", "(injected): the adapter" },
	};

	open_ends();
	for (size_t i = 0; i < ARRAY_SIZE(naks); i++) {
		long long errors = counter(&b, "injected_errors");

		connect_ends();
		inject_into_qp(&b, naks[i].fault);
		post_simple(&a, IBV_WR_RDMA_WRITE, 100, 0);
		expect_completion(a.send_cq, naks[i].status, 0);
		expect_event(&b, naks[i].event);
		EQUAL(qp_state(&b), IBV_QPS_ERR);
		CHECK(is_untouched(b.buffer, BUFFER_SIZE));
		EQUAL(counter(&b, "injected_errors") - errors, 1);
		expect_reason(&a, naks[i].ours);
		expect_reason(&b, naks[i].theirs);
	}
}

static void send_completion(void)
{
	open_and_connect();
	inject(&a, "completion IBV_WC_LOC_PROT_ERR every 2");
	for (int id = 0; id < 3; id++)
		post_simple(&a, IBV_WR_RDMA_WRITE, 100, id);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	expect_completion(a.send_cq, IBV_WC_LOC_PROT_ERR, 1);
	expect_completion(a.send_cq, IBV_WC_WR_FLUSH_ERR, 2);
	EQUAL(qp_state(&a), IBV_QPS_ERR);
	expect_reason(&a, "loc-prot-err (injected)");
	CHECK(counter(&a, "injected_errors") > 0);
}

static void receive_completion(void)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM };

	open_ends();
	inject(&b, "completion general-err dir rx");
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		connect_ends();
		post_receive(&b, 0, 100, 0);
		post_receive(&b, 0, 100, 1);
		post_simple(&a, opcodes[i], 100, 0);
		expect_completion(b.recv_cq, IBV_WC_GENERAL_ERR, 0);
		expect_completion(b.recv_cq, IBV_WC_WR_FLUSH_ERR, 1);
		expect_completion(a.send_cq, IBV_WC_REM_OP_ERR, 0);
	}
	expect_reason(&b, "general-err (injected)");
}

static void qp_fatal(void)
{
	long long errors;

	open_and_connect();
	errors = counter(&b, "injected_errors");
	post_receive(&b, 0, 100, 0);
	inject_into_qp(&b, "qp-fatal");
	CHECK(expect_event(&b, IBV_EVENT_QP_FATAL).element.qp == b.qp);
	expect_completion(b.recv_cq, IBV_WC_WR_FLUSH_ERR, 0);
	EQUAL(qp_state(&a), IBV_QPS_RTS);
	EQUAL(counter(&b, "injected_errors") - errors, 1);
	expect_reason(&b, "fatal error on this QP");
}

static void cq_overrun(void)
{
	long long errors;

	open_ends();
	b.init.send_cq = b.recv_cq;
	connect_ends();
	errors = counter(&b, "injected_errors");
	post_receive(&b, 0, 100, 0);
	inject_into_qp(&b, "cq-overrun");
	expect_events(&b, 1 << IBV_EVENT_CQ_ERR | 1 << IBV_EVENT_QP_FATAL);
	expect_no_completion(b.recv_cq);
	EQUAL(counter(&b, "injected_errors") - errors, 1);
	expect_reason(&b, "overran");
}

static void port_down(void)
{
	struct ibv_port_attr port;
	long long drops;

	open_ends();
	a.attr.timeout = 12;
	connect_ends();
	drops = counter(&a, "injected_drops");
	inject(&a, "port-down");
	expect_event(&a, IBV_EVENT_PORT_ERR);
	EQUAL(ibv_query_port(a.context, 1, &port), 0);
	EQUAL(port.state, IBV_PORT_DOWN);
	post_simple(&a, IBV_WR_RDMA_WRITE, 100, 0);
	expect_completion(a.send_cq, IBV_WC_RETRY_EXC_ERR, 0);
	CHECK(counter(&a, "injected_drops") - drops >= 8);
	expect_reason(&a, "never answered");

	run("fault clear", &a, "");
	expect_event(&a, IBV_EVENT_PORT_ACTIVE);
	connect_ends();
	exercise(WRITE, place_in(a.mr, 0), place_in(b.mr, 0), 100);
}

static void device_fatal(void)
{
	long long errors;

	open_and_connect();
	errors = counter(&a, "injected_errors");
	post_receive(&a, 0, 100, 0);
	inject(&a, "device-fatal");
	expect_event(&a, IBV_EVENT_DEVICE_FATAL);
	expect_completion(a.recv_cq, IBV_WC_WR_FLUSH_ERR, 0);
	REFUSED(ibv_create_qp(a.pd, &a.init), EIO);
	EQUAL(ibv_modify_qp(a.qp, &(struct ibv_qp_attr){}, IBV_QP_STATE), EIO);
	EQUAL(counter(&a, "injected_errors") - errors, 1);
	EQUAL(ibv_destroy_qp(a.qp), 0);

	open_and_connect();
	exercise(WRITE, place_in(a.mr, 0), place_in(b.mr, 0), 100);
}

static void every_operation_under_all_packet_faults(void)
{
	static const char * const faults[] = {
		"drop 3%", "corrupt 3%", "duplicate 5%", "reorder 5%", "delay 1ms 5%",
	};

	open_ends();
	a.attr.timeout = 14;
	a.send_ops = EXTENDED_OPS;
	connect_ends();
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		inject(&a, faults[i]);
	for (int round = 0; round < 8; round++)
		exercise_buffers(ALL_OPERATIONS, 1 + 3000 * round);
}

const struct test_case injected_cases[] = {
	CASE(drop_on_the_way_out),
	CASE(drop_on_the_way_in_up_to_a_count),
	CASE(limits_keep_a_fault_off_other_packets),
	CASE(corrupt_on_the_way_out),
	CASE(corrupt_on_the_way_in),
	CASE(duplicates_arrive),
	CASE(one_overtakes_another),
	CASE(packets_come_late),
	CASE(clearing_sends_on_what_is_delayed),
	CASE(seed_repeats_the_losses),
	CASE(receiver_is_not_ready),
	CASE(sequence_nak),
	CASE(fatal_naks),
	CASE(send_completion),
	CASE(receive_completion),
	CASE(qp_fatal),
	CASE(cq_overrun),
	CASE(port_down),
	CASE(device_fatal),
	CASE(every_operation_under_all_packet_faults),
	{}
};
