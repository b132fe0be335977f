// SPDX-License-Identifier: GPL-2.0
/* Each device has the same address on two VLANs. The program belongs to the first VLAN. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "verbs/multicast.h"

#define LENGTH	100

static void use_second_vlan(struct end *end)
{
	uint8_t *index = &end->attr.ah_attr.grh.sgid_index;
	union ibv_gid gid;

	do
		EQUAL(ibv_query_gid(end->context, 1, ++*index, &gid), 0);
	while (memcmp(&gid, &gids[end == &b], sizeof(gid)));
}

static void connection_keeps_to_its_vlan(void)
{
	open_ends();
	a.attr.timeout = 12;
	use_second_vlan(&a);
	connect_ends();
	fill(a.buffer, LENGTH);
	post_simple(&a, IBV_WR_RDMA_WRITE, LENGTH, 0);
	expect_completion(a.send_cq, IBV_WC_RETRY_EXC_ERR, 0);
	CHECK(is_untouched(b.buffer, LENGTH));

	use_second_vlan(&b);
	a.attr.timeout = 17;
	connect_ends();
	post_simple(&a, IBV_WR_RDMA_WRITE, LENGTH, 0);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
}

static void open_datagram_ends(void)
{
	open_datagram_end(&a, 0);
	open_datagram_end(&b, 1);
	EQUAL(attach(b.qp, 0), 0);
	for (int i = 0; i < 8; i++)
		post_receive(&b, 0, GRH + LENGTH, 0);
}

static void send_to_b(void)
{
	struct ibv_ah *ah = ibv_create_ah(a.pd, &a.attr.ah_attr);

	CHECK(ah);
	a.attr.dest_qp_num = b.qp->qp_num;
	post_datagram(&a, ah, IBV_WR_SEND, LENGTH, QKEY);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
}

static void send_to_its_group(void)
{
	send_to_group(0, LENGTH);
}

static void only_the_first_vlan_reaches_b(void (*send)(void))
{
	open_datagram_ends();
	send();
	expect_completion(b.recv_cq, IBV_WC_SUCCESS, 0);

	use_second_vlan(&a);
	send();
	expect_no_completion(b.recv_cq);
}

static void datagram_qp_keeps_to_its_vlan(void)
{
	only_the_first_vlan_reaches_b(send_to_b);
}

static void group_keeps_to_its_vlan(void)
{
	only_the_first_vlan_reaches_b(send_to_its_group);
}

/* Needs only one VLAN, and a command in MEANWHILE. The link may take a while to come up again. */
static void group_outlasts_a_change(void)
{
	struct ibv_wc wc;

	open_datagram_ends();
	send_to_its_group();
	expect_completion(b.recv_cq, IBV_WC_SUCCESS, 0);

	EQUAL(system(getenv("MEANWHILE")), 0);
	for (int waited = 0; !ibv_poll_cq(b.recv_cq, 1, &wc); waited += 100) {
		CHECK(waited < patience_ms);
		send_to_its_group();
		usleep(100000);
	}
	EQUAL(wc.status, IBV_WC_SUCCESS);
}

/* The command in MEANWHILE removes the peer. UC has no cwnd to hold the burst back. */
static void burst_to_a_peer_that_goes(void)
{
	open_ends_as(IBV_QPT_UC);
	connect_ends();
	EQUAL(system(getenv("MEANWHILE")), 0);
	post_simple(&a, IBV_WR_RDMA_WRITE, 65536, 0);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
}

const struct test_case tenant_cases[] = {
	CASE(connection_keeps_to_its_vlan),
	CASE(datagram_qp_keeps_to_its_vlan),
	CASE(group_keeps_to_its_vlan),
	CASE(group_outlasts_a_change),
	CASE(burst_to_a_peer_that_goes),
	{}
};
