// SPDX-License-Identifier: GPL-2.0
/*
 * Each size that the device reports works, and one more is refused. Needs two devices that nothing
 * else uses. The depth cases fill the deepest queues, which takes a while.
 */
#include <string.h>
#include <unistd.h>

#include "lib/operation.h"

#define PIECE		100
#define MOST_SGES	256

/* Fills @list with @count + 1 SGEs, which cover every other PIECE bytes of the buffer. */
static void lay_out(struct end *end, struct ibv_sge *list, int count)
{
	CHECK(count >= 32 && count < MOST_SGES);
	for (int i = 0; i <= count; i++)
		list[i] = sge(end, 2 * PIECE * i, PIECE);
}

static void expect_gathered(const struct ibv_sge *list, int count, const uint8_t *flat)
{
	for (int i = 0; i < count; i++)
		CHECK(!memcmp((void *)list[i].addr, flat + i * PIECE, PIECE));
}

static void send_sges(void)
{
	struct ibv_sge list[MOST_SGES];
	struct ibv_send_wr wr, *bad;
	int count;

	open_ends();
	count = limits().max_sge;
	EQUAL(limits().max_sge_rd, count);
	a.init.cap.max_send_sge = count + 1;
	REFUSED(ibv_create_qp(a.pd, &a.init), EINVAL);
	a.init.cap.max_send_sge = count;
	connect_ends();
	lay_out(&a, list, count);

	for (int operation = WRITE; operation <= READ; operation += READ - WRITE) {
		fill(a.buffer, 2 * count * PIECE);
		wr = request(&a, operations[operation].opcode, list);
		wr.num_sge = count + 1;
		EQUAL(ibv_post_send(a.qp, &wr, &bad), EINVAL);
		wr.num_sge = count;
		post(&a, &wr);
		expect_done(&operations[operation], count * PIECE);
		expect_gathered(list, count, b.buffer);
	}
}

static void receive_into(int count)
{
	struct ibv_sge list[MOST_SGES];
	struct ibv_recv_wr wr = { .sg_list = list, .num_sge = count + 1 }, *bad;

	connect_ends();
	lay_out(&b, list, count);
	EQUAL(b.init.srq ? ibv_post_srq_recv(b.init.srq, &wr, &bad) :
			   ibv_post_recv(b.qp, &wr, &bad), EINVAL);
	post_receive_list(&b, list, count, count * PIECE);
	fill(a.buffer, count * PIECE);
	post_simple(&a, IBV_WR_SEND, count * PIECE, 0);
	expect_done(&operations[SEND], count * PIECE);
	expect_gathered(list, count, a.buffer);
}

static void receive_sges(void)
{
	open_ends();
	b.init.cap.max_recv_sge = limits().max_sge + 1;
	REFUSED(ibv_create_qp(b.pd, &b.init), EINVAL);
	receive_into(--b.init.cap.max_recv_sge);
}

static void srq_sges(void)
{
	struct ibv_srq_init_attr init = { .attr.max_wr = 1 };

	open_ends();
	init.attr.max_sge = limits().max_srq_sge + 1;
	REFUSED(ibv_create_srq(b.pd, &init), EINVAL);
	create_srq_of(&b, 1, limits().max_srq_sge);
	receive_into(limits().max_srq_sge);
}

/* No device attribute reports the inline limit, so programs search for it. */
static void inline_data(void)
{
	struct ibv_send_wr wr, *bad;
	struct ibv_sge local;
	struct ibv_qp *qp;

	open_ends();
	a.init.cap.max_inline_data = 512;
	while ((qp = ibv_create_qp(a.pd, &a.init))) {
		EQUAL(ibv_destroy_qp(qp), 0);
		a.init.cap.max_inline_data++;
	}
	EQUAL(errno, EINVAL);
	local = (struct ibv_sge){ (uintptr_t)a.buffer, a.init.cap.max_inline_data-- };
	CHECK(a.init.cap.max_inline_data >= 512);
	a.attr.path_mtu = IBV_MTU_256;
	b.attr.path_mtu = IBV_MTU_256;
	connect_ends();

	fill(a.buffer, local.length);
	wr = request(&a, IBV_WR_RDMA_WRITE, &local);
	wr.send_flags |= IBV_SEND_INLINE;
	EQUAL(ibv_post_send(a.qp, &wr, &bad), EINVAL);
	local.length--;
	post(&a, &wr);
	expect_done(&operations[WRITE], local.length);
	CHECK(!memcmp(b.buffer, a.buffer, local.length));
}

static long long first_transmissions(void)
{
	return counter(&a, "tx_packets") - counter(&a, "retransmitted_packets") -
	       counter(&a, "trial_packets");
}

/* Posts the READs in one call, so that all are queued before the first is answered. */
static void post_reads(int count)
{
	struct ibv_send_wr wrs[count];
	struct ibv_sge list[count];

	for (int i = 0; i < count; i++) {
		list[i] = sge(&a, i * PIECE, PIECE);
		wrs[i] = request(&a, IBV_WR_RDMA_READ, &list[i]);
		wrs[i].wr.rdma.remote_addr += i * PIECE;
		wrs[i].next = i + 1 < count ? &wrs[i + 1] : NULL;
	}
	post(&a, wrs);
}

static void outstanding_reads(void)
{
	long long before;
	int most;

	open_ends();
	most = limits().max_qp_init_rd_atom;
	CHECK(most >= 128);
	EQUAL(limits().max_qp_rd_atom, most);
	a.init.cap.max_send_wr = most + 1;
	a.attr.max_rd_atomic = most;
	b.attr.max_dest_rd_atomic = most;
	/* A small MTU makes the initial cwnd, in packets, exceed max_rd_atomic. */
	a.attr.path_mtu = IBV_MTU_256;
	b.attr.path_mtu = IBV_MTU_256;
	a.attr.timeout = 0;			/* an infinite timeout */
	connect_ends();
	fill(b.buffer, (most + 1) * PIECE);
	post_reads(most + 1);
	for (int i = 0; i <= most; i++)
		expect_done(&operations[READ], PIECE);
	CHECK(!memcmp(a.buffer, b.buffer, (most + 1) * PIECE));

	/* With no responder, every READ that was sent stays outstanding. */
	create_qps();
	bring_up(&a);
	before = first_transmissions();
	post_reads(most + 1);
	for (int tries = 0; tries < 100 && first_transmissions() - before < most; tries++)
		expect_no_completion(a.send_cq);
	move_to(&a, IBV_QPS_RESET);
	EQUAL(first_transmissions() - before, most);
}

static void partition_keys(void)
{
	open_ends();
	create_qps();
	a.attr.qp_state = IBV_QPS_INIT;
	a.attr.pkey_index = limits().max_pkeys;
	EQUAL(ibv_modify_qp(a.qp, &a.attr, INIT_MASK), EINVAL);
	a.attr.pkey_index--;
	move_to(&a, IBV_QPS_INIT);
	EQUAL(qp_attr(&a).pkey_index, a.attr.pkey_index);
}

const struct test_case size_cases[] = {
	CASE(send_sges),
	CASE(receive_sges),
	CASE(srq_sges),
	CASE(inline_data),
	CASE(outstanding_reads),
	CASE(partition_keys),
	{}
};

/* Both queues are full before the first message leaves. */
static void fill_and_drain(int depth)
{
	struct ibv_send_wr send = request(&a, IBV_WR_SEND, NULL), *bad_send;
	struct ibv_recv_wr receive = {}, *bad;

	a.init.cap = (struct ibv_qp_cap){ .max_send_wr = limits().max_qp_wr };
	a.init.send_cq = create_cq_of(&a, depth);
	b.init.recv_cq = create_cq_of(&b, depth);
	connect_ends();
	move_to(&a, IBV_QPS_SQD);
	for (int id = 0; id < depth; id++) {
		post_receive_list(&b, NULL, 0, id);
		send.wr_id = id;
		post(&a, &send);
	}
	EQUAL(ibv_post_send(a.qp, &send, &bad_send), ENOMEM);
	EQUAL(b.init.srq ? ibv_post_srq_recv(b.init.srq, &receive, &bad) :
			   ibv_post_recv(b.qp, &receive, &bad), ENOMEM);

	move_to(&a, IBV_QPS_RTS);
	for (int id = 0; id < depth; id++) {
		expect_completion(a.init.send_cq, IBV_WC_SUCCESS, id);
		expect_completion(b.init.recv_cq, IBV_WC_SUCCESS, id);
	}
}

static void qp(void)
{
	open_ends();
	b.init.cap.max_recv_wr = limits().max_qp_wr;
	fill_and_drain(limits().max_qp_wr);
}

static void srq(void)
{
	struct ibv_srq_init_attr init = { .attr.max_sge = 1 };

	open_ends();
	REFUSED(ibv_create_srq(b.pd, &init), EINVAL);
	init.attr.max_wr = limits().max_srq_wr + 1;
	REFUSED(ibv_create_srq(b.pd, &init), EINVAL);
	create_srq_of(&b, limits().max_srq_wr, 1);
	fill_and_drain(limits().max_srq_wr);
}

/* Flushed receives are the quickest completions to make. */
static void cq(void)
{
	struct ibv_recv_wr wr = {}, *bad;
	struct ibv_wc wc;
	int depth, err;

	open_ends();
	depth = limits().max_cqe;
	a.init.recv_cq = create_cq_of(&a, depth);
	a.init.cap.max_recv_wr = limits().max_qp_wr;
	connect_ends();
	move_to(&a, IBV_QPS_ERR);
	for (; wr.wr_id <= (uint64_t)depth; wr.wr_id++) {
		while ((err = ibv_post_recv(a.qp, &wr, &bad)) == ENOMEM)
			usleep(1000);
		EQUAL(err, 0);
	}
	expect_event(&a, IBV_EVENT_CQ_ERR);
	for (int id = 0; id < depth; id++) {
		EQUAL(ibv_poll_cq(a.init.recv_cq, 1, &wc), 1);
		EQUAL(wc.wr_id, id);
	}
	expect_no_completion(a.init.recv_cq);
}

const struct test_case depth_cases[] = {
	CASE(qp),
	CASE(srq),
	CASE(cq),
	{}
};
