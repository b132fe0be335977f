// SPDX-License-Identifier: GPL-2.0
/* Automatic path migration. Needs two adapters whose four ports are in one subnet. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/end.h"

#define LENGTH	10000

static void order_fault(const char *verb, const struct end *end, int port, const char *rest)
{
	char command[256];

	snprintf(command, sizeof(command), "shca fault %s %s/%d %s", verb,
		 ibv_get_device_name(end->context->device), port, rest);
	EQUAL(system(command), 0);
}

static int modify(struct end *end, enum ibv_mig_state state, int mask)
{
	end->attr.path_mig_state = state;
	return ibv_modify_qp(end->qp, &end->attr, IBV_QP_PATH_MIG_STATE | mask);
}

static void rearm(struct end *end, const struct end *peer, int port_num)
{
	struct ibv_port_attr port;

	EQUAL(ibv_query_port(peer->context, port_num, &port), 0);
	end->attr.alt_ah_attr = (struct ibv_ah_attr){ .dlid = port.lid, .port_num = port_num };
	end->attr.alt_port_num = port_num;
	end->attr.alt_timeout = 17;
	EQUAL(modify(end, IBV_MIG_REARM, IBV_QP_ALT_PATH), 0);
}

static void transfer(struct end *from, struct end *to)
{
	fill(from->buffer, LENGTH);
	post_receive(to, 0, LENGTH, 1);
	post_simple(from, IBV_WR_SEND, LENGTH, 2);
	expect_completion(to->recv_cq, IBV_WC_SUCCESS, 1);
	expect_completion(from->send_cq, IBV_WC_SUCCESS, 2);
	CHECK(!memcmp(from->buffer, to->buffer, LENGTH));
}

static void arm(int port_num)
{
	rearm(&a, &b, port_num);
	transfer(&a, &b);
	transfer(&b, &a);
	EQUAL(qp_attr(&a).path_mig_state, IBV_MIG_REARM);

	rearm(&b, &a, port_num);
	transfer(&a, &b);
	transfer(&b, &a);
	EQUAL(qp_attr(&a).path_mig_state, IBV_MIG_ARMED);
	EQUAL(qp_attr(&b).path_mig_state, IBV_MIG_ARMED);
	EQUAL(qp_attr(&b).alt_port_num, port_num);
}

static void expect_both_at(int port_num)
{
	for (struct end *end = &a; end; end = end == &a ? &b : NULL) {
		expect_event(end, IBV_EVENT_PATH_MIG);
		EQUAL(qp_attr(end).path_mig_state, IBV_MIG_MIGRATED);
		EQUAL(qp_attr(end).port_num, port_num);
	}
	transfer(&b, &a);
}

static void there_and_back(enum ibv_qp_type type)
{
	open_ends_as(type);
	connect_ends();
	for (int port_num = 2; port_num; port_num--) {
		arm(port_num);
		EQUAL(modify(&a, IBV_MIG_MIGRATED, 0), 0);
		transfer(&a, &b);
		expect_both_at(port_num);
	}
}

static void rc_when_told(void)
{
	there_and_back(IBV_QPT_RC);
}

static void uc_when_told(void)
{
	there_and_back(IBV_QPT_UC);
}

static void when_retries_run_out(void)
{
	open_ends();
	a.attr.retry_cnt = 1;
	connect_ends();
	arm(2);
	order_fault("add", &b, 1, "drop");
	transfer(&a, &b);
	order_fault("clear", &b, 1, "");
	expect_both_at(2);
}

static void only_once(void)
{
	open_ends();
	a.attr.retry_cnt = 1;
	connect_ends();
	arm(2);
	order_fault("add", &b, 1, "drop");
	order_fault("add", &b, 2, "drop");
	post_simple(&a, IBV_WR_RDMA_WRITE, LENGTH, 0);
	expect_completion(a.send_cq, IBV_WC_RETRY_EXC_ERR, 0);
	order_fault("clear", &b, 1, "");
	order_fault("clear", &b, 2, "");
}

static void to_another_path_than_the_peer_has(void)
{
	open_and_connect();
	arm(2);
	a.attr.alt_ah_attr.port_num = 1;
	a.attr.alt_port_num = 1;
	EQUAL(modify(&a, IBV_MIG_REARM, IBV_QP_ALT_PATH), 0);
	transfer(&a, &b);
	transfer(&b, &a);
	EQUAL(modify(&a, IBV_MIG_MIGRATED, 0), 0);
	post_simple(&a, IBV_WR_RDMA_WRITE, LENGTH, 0);
	expect_event(&b, IBV_EVENT_PATH_MIG_ERR);
	EQUAL(qp_attr(&b).port_num, 1);
}

static void wrong_paths_are_refused(void)
{
	open_and_connect();
	CHECK(limits().device_cap_flags & IBV_DEVICE_AUTO_PATH_MIG);
	EQUAL(modify(&a, IBV_MIG_REARM, 0), EINVAL);

	a.attr.alt_ah_attr = (struct ibv_ah_attr){ .dlid = 1, .port_num = 3 };
	a.attr.alt_port_num = 3;
	EQUAL(modify(&a, IBV_MIG_REARM, IBV_QP_ALT_PATH), EINVAL);
	a.attr.alt_ah_attr.port_num = 2;
	a.attr.alt_port_num = 2;
	a.attr.alt_pkey_index = 16;
	EQUAL(modify(&a, IBV_MIG_REARM, IBV_QP_ALT_PATH), EINVAL);
	EQUAL(qp_attr(&a).path_mig_state, IBV_MIG_MIGRATED);
	transfer(&a, &b);
}

const struct test_case migration_cases[] = {
	CASE(rc_when_told),
	CASE(uc_when_told),
	CASE(when_retries_run_out),
	CASE(only_once),
	CASE(to_another_path_than_the_peer_has),
	CASE(wrong_paths_are_refused),
	{}
};
