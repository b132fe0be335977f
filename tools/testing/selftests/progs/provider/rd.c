// SPDX-License-Identifier: GPL-2.0
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "cases.h"

#define PROCESSES	4	/* processes on each device */
#define MESSAGES	12	/* messages from each process to each remote one */
#define LONGEST		3000

static struct shcadv_rd_attr domain = { SHCADV_RD_ATTR_DOMAIN_FD };
static uint32_t contexts[2];

static void connect_contexts(void)
{
	domain.domain_fd = domain_file();
	open_ends();
	a.qp = shcadv_create_eec(a.pd, &domain);
	b.qp = shcadv_create_eec(b.pd, &domain);
	CHECK(a.qp && b.qp);
	contexts[0] = a.qp->qp_num;
	contexts[1] = b.qp->qp_num;
	a.attr.dest_qp_num = contexts[1];
	b.attr.dest_qp_num = contexts[0];
	bring_up(&a);
	bring_up(&b);
}

static struct ibv_qp *create_rd_qp(struct end *end, const struct shcadv_rd_attr *where)
{
	struct ibv_qp_init_attr_ex init = { .comp_mask = IBV_QP_INIT_ATTR_PD, .pd = end->pd };

	memcpy(&init, &end->init, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	init.qp_type = IBV_QPT_DRIVER;
	return shcadv_create_rd_qp(end->context, &init, where);
}

static void add_rd_qp(struct end *end, const struct shcadv_rd_attr *where)
{
	static const int masks[] = {
		[IBV_QPS_INIT] = INIT_MASK | IBV_QP_QKEY, [IBV_QPS_RTS] = IBV_QP_SQ_PSN,
	};
	struct ibv_qp_attr attr = end->attr;

	end->qp = create_rd_qp(end, where);
	CHECK(end->qp);
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		EQUAL(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | masks[attr.qp_state]), 0);
}

static void finish_to(struct ibv_qp_ex *qp, int side, uint32_t qpn, struct ibv_sge local)
{
	EQUAL(shcadv_wr_set_rd_addr(qp, contexts[side], qpn, QKEY), 0);
	ibv_wr_set_sge_list(qp, 1, &local);
	EQUAL(ibv_wr_complete(qp), 0);
}

static void run(struct ibv_qp_ex *qp, uint32_t length, enum ibv_wc_status status)
{
	finish_to(qp, 0, b.qp->qp_num, sge(&a, 0, length));
	expect_completion(a.send_cq, status, 0);
}

static void write_read_add_and_verify(void)
{
	uint64_t *ours, *theirs;
	struct ibv_qp_ex *qp;
	struct place remote;

	connect_contexts();
	add_rd_qp(&a, &domain);
	add_rd_qp(&b, &domain);
	remote = place_in(register_memory(b.pd, b.buffer, BUFFER_SIZE,
					  ALL_ACCESS | SHCADV_ACCESS_REMOTE_VERIFY), 0);
	ours = (uint64_t *)a.buffer;
	theirs = (uint64_t *)b.buffer;

	fill(a.buffer, 100000);
	qp = start_requests(&a);
	ibv_wr_rdma_write(qp, remote.rkey, remote.address);
	run(qp, 100000, IBV_WC_SUCCESS);
	CHECK(!memcmp(a.buffer, b.buffer, 100000));

	fill(b.buffer, 100000);
	ibv_wr_rdma_read(start_requests(&a), remote.rkey, remote.address);
	run(qp, 100000, IBV_WC_SUCCESS);
	CHECK(!memcmp(a.buffer, b.buffer, 100000));

	ibv_wr_atomic_fetch_add(start_requests(&a), remote.rkey, remote.address, 5);
	run(qp, 8, IBV_WC_SUCCESS);
	EQUAL(*theirs, *ours + 5);

	EQUAL(shcadv_wr_verify(start_requests(&a), remote.rkey, remote.address, 100000), 0);
	run(qp, 8, IBV_WC_SUCCESS);
	EQUAL(*ours, crc32(0, b.buffer, 100000));
}

static void qp_of_another_domain_can_neither_send_nor_be_reached(void)
{
	struct ibv_qp_ex *qp;

	connect_contexts();
	add_rd_qp(&b, NULL);
	post_receive(&b, 0, 8, 0);
	for (int inside = 0; inside < 2; inside++) {
		add_rd_qp(&a, inside ? &domain : NULL);
		qp = start_requests(&a);
		ibv_wr_send(qp);
		run(qp, 8, inside ? IBV_WC_REM_INV_RD_REQ_ERR : IBV_WC_LOC_RDD_VIOL_ERR);
		EQUAL(qp_state(&a), IBV_QPS_SQE);
	}
	expect_no_completion(b.recv_cq);
}

static void wrong_arguments_are_refused(void)
{
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_SEND };

	connect_contexts();
	EQUAL(ibv_post_send(a.qp, &wr, &bad), EINVAL);
	REFUSED(create_rd_qp(&a, &(struct shcadv_rd_attr){ 2 }), EOPNOTSUPP);
	REFUSED(create_rd_qp(&a, &(struct shcadv_rd_attr){ 1, 999 }), EBADF);
	REFUSED(shcadv_create_eec(a.pd, &(struct shcadv_rd_attr){ 1, a.channel->fd }), EINVAL);
	add_rd_qp(&a, &domain);
	EQUAL(ibv_post_send(a.qp, &wr, &bad), EINVAL);
}

/*
 * State shared by the processes. The last process on the second device posts no receives until
 * "buffers" is set.
 */
static struct board {
	atomic_uint qpns[2][PROCESSES];
	atomic_bool done[2][PROCESSES];
	atomic_bool buffers;
} *board;

static uint32_t compose(uint8_t *bytes, uint32_t from, uint32_t to, uint32_t number)
{
	uint32_t length = 1 + (number * 1237 + from * 401 + to * 77) % LONGEST;

	for (uint32_t i = 0; i < length; i++)
		bytes[i] = (i * 2654435761U >> 13) + number + from * 31 + to * 7;
	return length;
}

static void send_all(int side, uint32_t qpn)
{
	for (int number = 0; number < MESSAGES; number++) {
		size_t offset = BUFFER_SIZE / 2 + number * LONGEST;
		struct ibv_qp_ex *qp = start_requests(&a);
		uint32_t length = compose(a.buffer + offset, a.qp->qp_num, qpn, number);

		ibv_wr_send(qp);
		finish_to(qp, side, qpn, sge(&a, offset, length));
	}
	for (int number = 0; number < MESSAGES; number++)
		expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
}

static void check_all(int side)
{
	uint32_t counts[PROCESSES] = {};
	uint8_t expected[LONGEST];

	for (int id = 0; id < PROCESSES * MESSAGES; id++) {
		struct ibv_wc wc = expect_completion(a.recv_cq, IBV_WC_SUCCESS, id);
		int from = 0;

		while (board->qpns[!side][from] != wc.src_qp)
			CHECK(++from < PROCESSES);
		EQUAL(shcadv_wc_eec_num(&wc), contexts[side]);
		EQUAL(wc.byte_len, compose(expected, wc.src_qp, a.qp->qp_num, counts[from]++));
		CHECK(!memcmp(a.buffer + id * LONGEST, expected, wc.byte_len));
	}
}

static void post_buffers(void)
{
	for (int id = 0; id < PROCESSES * MESSAGES; id++)
		post_receive(&a, id * LONGEST, LONGEST, id);
}

static void take_part(int side, int rank)
{
	bool starved = side && rank == PROCESSES - 1;

	alarm(100);
	open_end(&a, side);
	add_rd_qp(&a, &domain);
	if (!starved)
		post_buffers();
	board->qpns[side][rank] = a.qp->qp_num;

	/*
	 * The first sender starts with the receiver that has no buffers, and the others end with
	 * it.
	 */
	for (int i = 0; i < PROCESSES; i++) {
		int to = rank ? i : PROCESSES - 1 - i;

		while (!board->qpns[!side][to])
			usleep(1000);
		send_all(side, board->qpns[!side][to]);
		if (i == PROCESSES - 2 + side)
			board->done[side][rank] = true;
	}

	while (starved && !board->buffers)
		usleep(1000);
	if (starved)
		post_buffers();
	check_all(side);
	exit(0);
}

static void processes_share_a_context_and_one_without_buffers_stops_no_other(void)
{
	alarm(100);
	patience_ms = 100000;
	board = (void *)map_memory(sizeof(*board), MAP_SHARED, -1);
	connect_contexts();
	for (int i = 0; i < 2 * PROCESSES; i++)
		if (!fork())
			take_part(i / PROCESSES, i % PROCESSES);

	for (int i = 1; i < 2 * PROCESSES; i++)
		while (!board->done[i / PROCESSES][i % PROCESSES])
			usleep(10000);
	CHECK(!board->done[0][0]);
	CHECK(counter(&b, "out_of_buffer"));
	board->buffers = true;
	reap(2 * PROCESSES);
	EQUAL(qp_state(&a), IBV_QPS_RTS);
	EQUAL(qp_state(&b), IBV_QPS_RTS);
}

const struct test_case rd_cases[] = {
	CASE(write_read_add_and_verify),
	CASE(qp_of_another_domain_can_neither_send_nor_be_reached),
	CASE(wrong_arguments_are_refused),
	CASE(processes_share_a_context_and_one_without_buffers_stops_no_other),
	{}
};
