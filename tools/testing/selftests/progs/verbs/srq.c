// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. */
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <rdma/rdma_user_rxe.h>

#include "lib/operation.h"

#define SLOT	3000
#define MARK	0x5eed5eed5eed5eedULL

static struct ibv_srq *srq;

static void connect_with_srq(enum ibv_qp_type type, uint32_t depth)
{
	open_ends_as(type);
	srq = create_srq_of(&b, depth, 2);
	connect_ends();
}

static void post_slots(int first, int count)
{
	for (int id = first; id < first + count; id++)
		post_receive(&b, id * SLOT, SLOT, id);
}

static void consume(int first, int count)
{
	for (int id = first; id < first + count; id++) {
		fill(a.buffer, SLOT);
		post_simple(&a, IBV_WR_SEND, SLOT, id);
		expect_completion(a.send_cq, IBV_WC_SUCCESS, id);
		EQUAL(expect_completion(b.recv_cq, IBV_WC_SUCCESS, id).byte_len, SLOT);
		CHECK(!memcmp(b.buffer + id * SLOT, a.buffer, SLOT));
	}
}

static struct ibv_srq_attr query(void)
{
	struct ibv_srq_attr attr;

	EQUAL(ibv_query_srq(srq, &attr), 0);
	return attr;
}

static int set_limit(uint32_t limit)
{
	return ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = limit }, IBV_SRQ_LIMIT);
}

static int resize(uint32_t max_wr)
{
	return ibv_modify_srq(srq, &(struct ibv_srq_attr){ .max_wr = max_wr }, IBV_SRQ_MAX_WR);
}

static void on_rc(void)
{
	connect_with_srq(IBV_QPT_RC, 4);
	exercise_buffers(DATA_OPERATIONS, 20000);
}

static void on_uc(void)
{
	connect_with_srq(IBV_QPT_UC, 4);
	exercise_buffers(UC_OPERATIONS, 20000);
}

static void on_ud(void)
{
	struct ibv_ah *ah;

	connect_with_srq(IBV_QPT_UD, 4);
	ah = ibv_create_ah(a.pd, &a.attr.ah_attr);
	CHECK(ah);
	post_receive(&b, 0, GRH + 500, 1);
	post_datagram(&a, ah, IBV_WR_SEND, 500, QKEY);
	EQUAL(expect_completion(b.recv_cq, IBV_WC_SUCCESS, 1).byte_len, GRH + 500);
	CHECK(!memcmp(b.buffer + GRH, a.buffer, 500));
}

static void several_qps_take_turns(void)
{
	struct ibv_qp *senders[3], *receivers[3];

	connect_with_srq(IBV_QPT_RC, 16);
	for (int i = 0; i < 3; i++) {
		connect_ends();
		senders[i] = a.qp;
		receivers[i] = b.qp;
	}
	post_slots(0, 9);
	for (int id = 0; id < 9; id++) {
		a.qp = senders[id % 3];
		b.qp = receivers[id % 3];
		consume(id, 1);
	}
}

static void keys_are_of_the_srqs_pd(void)
{
	open_ends();
	create_srq_of(&b, 4, 1);
	b.pd = ibv_alloc_pd(b.context);
	CHECK(b.pd);
	connect_ends();
	post_slots(0, 1);
	consume(0, 1);
}

static void empty_makes_the_sender_wait(void)
{
	connect_with_srq(IBV_QPT_RC, 4);
	post_simple(&a, IBV_WR_SEND, SLOT, 0);
	expect_no_completion(a.send_cq);
	post_slots(0, 1);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	expect_completion(b.recv_cq, IBV_WC_SUCCESS, 0);
}

static void limit_fires_once_per_arming(void)
{
	connect_with_srq(IBV_QPT_RC, 16);
	post_slots(0, 10);
	EQUAL(set_limit(query().max_wr + 1), EINVAL);
	EQUAL(set_limit(6), 0);
	EQUAL(query().srq_limit, 6);
	consume(0, 4);
	expect_no_event(&b);
	consume(4, 1);
	CHECK(expect_event(&b, IBV_EVENT_SRQ_LIMIT_REACHED).element.srq == srq);
	EQUAL(query().srq_limit, 0);
	consume(5, 2);
	expect_no_event(&b);

	EQUAL(set_limit(1), 0);
	consume(7, 3);
	expect_event(&b, IBV_EVENT_SRQ_LIMIT_REACHED);
}

static void last_wqe_leaves_the_rest_to_others(void)
{
	connect_with_srq(IBV_QPT_RC, 8);
	post_slots(0, 4);
	consume(0, 1);
	move_to(&b, IBV_QPS_ERR);
	CHECK(expect_event(&b, IBV_EVENT_QP_LAST_WQE_REACHED).element.qp == b.qp);
	expect_no_completion(b.recv_cq);
	expect_no_event(&b);
	EQUAL(ibv_destroy_qp(b.qp), 0);
	connect_ends();
	consume(1, 3);
}

static void last_wqe_follows_a_failed_receive(void)
{
	struct ibv_wc wc;

	connect_with_srq(IBV_QPT_RC, 8);
	post_slots(0, 2);
	post_simple(&a, IBV_WR_SEND, SLOT + 1, 0);
	expect_event(&b, IBV_EVENT_QP_LAST_WQE_REACHED);
	EQUAL(ibv_poll_cq(b.recv_cq, 1, &wc), 1);
	EQUAL(wc.status, IBV_WC_LOC_LEN_ERR);
	expect_completion(a.send_cq, IBV_WC_REM_INV_REQ_ERR, 0);
	connect_ends();
	consume(1, 1);
}

static void resizing_keeps_receives(void)
{
	connect_with_srq(IBV_QPT_RC, 7);
	post_slots(0, 5);
	consume(0, 5);
	post_slots(5, 7);	/* these wrap around the end of the ring */

	EQUAL(resize(30), 0);
	CHECK(query().max_wr >= 30);
	post_slots(12, 23);
	EQUAL(resize(7), EINVAL);
	EQUAL(resize(0), EINVAL);
	EQUAL(resize(limits().max_srq_wr + 1), EINVAL);
	consume(5, 27);

	EQUAL(resize(7), 0);
	CHECK(query().max_wr < 30);
	post_slots(35, 4);
	consume(32, 7);
}

static void busy_while_a_qp_has_it(void)
{
	connect_with_srq(IBV_QPT_RC, 4);
	EQUAL(ibv_destroy_srq(srq), EBUSY);
	post_slots(0, 1);
	consume(0, 1);
	EQUAL(ibv_destroy_qp(b.qp), 0);
	EQUAL(ibv_destroy_srq(srq), 0);
}

/* The provider posts no malformed WQE, so find one in its mapped rings to corrupt. */
static struct rxe_recv_wqe *find_marked_request(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	struct rxe_recv_wqe *found = NULL;
	char line[512];

	CHECK(maps);
	while (fgets(line, sizeof(line), maps)) {
		struct rxe_queue_buf *ring = (void *)strtoul(line, NULL, 16);
		struct rxe_recv_wqe *first = (void *)ring->data;

		if (strstr(line, "/uverbs") && first->wr_id == MARK)
			found = first;
	}
	fclose(maps);
	CHECK(found);
	return found;
}

static void malformed_request_is_an_event(void)
{
	connect_with_srq(IBV_QPT_RC, 4);
	post_receive(&b, 0, SLOT, MARK);
	find_marked_request()->dma.num_sge = query().max_sge + 1;
	fill(a.buffer, SLOT);
	post_simple(&a, IBV_WR_SEND, SLOT, 0);
	expect_events(&b, 1 << IBV_EVENT_SRQ_ERR | 1 << IBV_EVENT_QP_FATAL |
		      1 << IBV_EVENT_QP_LAST_WQE_REACHED);
	EQUAL(qp_state(&b), IBV_QPS_ERR);
	CHECK(is_untouched(b.buffer, SLOT));
}

const struct test_case srq_cases[] = {
	CASE(on_rc),
	CASE(on_uc),
	CASE(on_ud),
	CASE(several_qps_take_turns),
	CASE(keys_are_of_the_srqs_pd),
	CASE(empty_makes_the_sender_wait),
	CASE(limit_fires_once_per_arming),
	CASE(last_wqe_leaves_the_rest_to_others),
	CASE(last_wqe_follows_a_failed_receive),
	CASE(resizing_keeps_receives),
	CASE(busy_while_a_qp_has_it),
	CASE(malformed_request_is_an_event),
	{}
};
