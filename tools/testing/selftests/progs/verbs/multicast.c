// SPDX-License-Identifier: GPL-2.0
/* UD multicast. The groups are IPv4 or IPv6, like the addresses on the command line. */
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "multicast.h"

#define LENGTH	700

static const char *group_address(int number)
{
	static char address[32];

	snprintf(address, sizeof(address),
		 IN6_IS_ADDR_V4MAPPED((struct in6_addr *)&gids[0]) ? "239.1.2.%d" : "ff05::77:%d",
		 number + 1);
	return address;
}

static uint16_t group_lid(int number)
{
	return lids[0] ? 0xc100 + number : 0;
}

union ibv_gid group_gid(int number)
{
	return parse_gid(group_address(number));
}

int attach(struct ibv_qp *qp, int group)
{
	union ibv_gid gid = group_gid(group);

	return ibv_attach_mcast(qp, &gid, group_lid(group));
}

int detach(struct ibv_qp *qp, int group)
{
	union ibv_gid gid = group_gid(group);

	return ibv_detach_mcast(qp, &gid, group_lid(group));
}

void open_datagram_end(struct end *end, int side)
{
	open_end(end, side);
	end->init.qp_type = IBV_QPT_UD;
	create_qp_of(end);
	bring_up(end);
}

void send_to_group(int group, uint32_t length)
{
	struct ibv_ah_attr attr = a.attr.ah_attr;
	struct ibv_ah *ah;

	attr.grh.dgid = group_gid(group);
	attr.dlid = group_lid(group);
	ah = ibv_create_ah(a.pd, &attr);
	CHECK(ah);
	a.attr.dest_qp_num = MULTICAST_QPN;
	post_datagram(&a, ah, IBV_WR_SEND, length, QKEY);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
}

static void open_listener(struct end *end, int side)
{
	open_datagram_end(end, side);
	for (int i = 0; i < 8; i++)
		post_receive(end, PAGE, GRH + LENGTH, 0);
}

static void expect_one_copy(struct end *end, int group)
{
	struct ibv_wc wc = expect_completion(end->recv_cq, IBV_WC_SUCCESS, 0);
	union ibv_gid gid = group_gid(group);

	EQUAL(wc.byte_len, GRH + LENGTH);
	EQUAL(wc.src_qp, a.qp->qp_num);
	CHECK(!memcmp(end->buffer + PAGE + GRH, a.buffer, LENGTH));
	/* Both the IPv4 header and the GRH end with the destination address. */
	CHECK(!memcmp(end->buffer + PAGE + GRH - 4, &gid.raw[12], 4));
	expect_no_completion(end->recv_cq);
}

static void each_member_gets_one_copy(void)
{
	struct end second = {}, outsider = {};

	open_listener(&a, 0);
	open_listener(&b, 1);
	open_listener(&second, 1);
	open_listener(&outsider, 1);
	EQUAL(attach(b.qp, 0), 0);
	EQUAL(attach(b.qp, 0), 0);
	EQUAL(attach(second.qp, 0), 0);
	EQUAL(attach(outsider.qp, 1), 0);

	send_to_group(0, LENGTH);
	expect_one_copy(&b, 0);
	expect_one_copy(&second, 0);
	expect_no_completion(outsider.recv_cq);
	expect_no_completion(a.recv_cq);
	send_to_group(1, LENGTH);
	expect_one_copy(&outsider, 1);
	expect_no_completion(b.recv_cq);
}

static void sender_may_be_a_member(void)
{
	open_listener(&a, 0);
	open_listener(&b, 1);
	EQUAL(attach(b.qp, 0), 0);
	send_to_group(0, LENGTH);
	expect_one_copy(&b, 0);

	EQUAL(attach(a.qp, 0), 0);
	send_to_group(0, LENGTH);
	expect_one_copy(&a, 0);
	expect_one_copy(&b, 0);
}

static bool interface_is_in(int group)
{
	char command[2 * IBV_SYSFS_PATH_MAX];

	snprintf(command, sizeof(command),
		 "read dev <%s/ports/1/gid_attrs/ndevs/0 && ip maddr show dev $dev | grep -qwF %s",
		 devices[1]->ibdev_path, group_address(group));
	return !system(command);
}

static void ip_group_lasts_as_long_as_a_member(void)
{
	struct end second = {};

	open_listener(&a, 0);
	open_listener(&b, 1);
	open_listener(&second, 1);
	EQUAL(attach(b.qp, 0), 0);
	EQUAL(attach(second.qp, 0), 0);
	EQUAL(detach(b.qp, 0), 0);
	CHECK(interface_is_in(0));
	send_to_group(0, LENGTH);
	expect_one_copy(&second, 0);
	expect_no_completion(b.recv_cq);

	EQUAL(detach(second.qp, 0), 0);
	CHECK(!interface_is_in(0));
	send_to_group(0, LENGTH);
	expect_no_completion(second.recv_cq);
}

/* A LID means nothing on Ethernet, but the RDMA core counts an attachment for each GID and LID. */
static void attached_under_two_lids(void)
{
	union ibv_gid gid = group_gid(0);

	open_listener(&a, 0);
	open_listener(&b, 1);
	for (int lid = 1; lid <= 2; lid++)
		EQUAL(ibv_attach_mcast(b.qp, &gid, lid), 0);
	for (int lid = 1; lid <= 2; lid++) {
		send_to_group(0, LENGTH);
		expect_one_copy(&b, 0);
		EQUAL(ibv_detach_mcast(b.qp, &gid, lid), 0);
	}
	EQUAL(ibv_destroy_qp(b.qp), 0);
}

static void bad_arguments(void)
{
	open_and_connect();
	EQUAL(attach(b.qp, 0), EINVAL);

	open_listener(&a, 0);
	open_listener(&b, 1);
	EQUAL(ibv_attach_mcast(b.qp, &gids[1], 0), EINVAL);
	EQUAL(attach(b.qp, 0), 0);
	EQUAL(detach(b.qp, 1), EINVAL);
	EQUAL(ibv_destroy_qp(b.qp), EBUSY);
	send_to_group(0, LENGTH);
	expect_one_copy(&b, 0);
}

const struct test_case multicast_cases[] = {
	CASE(each_member_gets_one_copy),
	CASE(sender_may_be_a_member),
	CASE(ip_group_lasts_as_long_as_a_member),
	CASE(attached_under_two_lids),
	CASE(bad_arguments),
	{}
};
