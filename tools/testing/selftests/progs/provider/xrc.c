// SPDX-License-Identifier: GPL-2.0
/* XRC, from the send QP of end a to the receive QP of end b. */
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cases.h"

static struct ibv_xrcd *open_domain(int fd)
{
	struct ibv_xrcd_init_attr init = {
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, fd, O_CREAT
	};
	struct ibv_xrcd *domain = ibv_open_xrcd(b.context, &init);

	CHECK(domain);
	return domain;
}

static void add_srq(struct ibv_xrcd *domain)
{
	struct ibv_srq_init_attr_ex init = {
		.attr = { QUEUE_DEPTH, MAX_SGE },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = b.pd,
		.xrcd = domain,
		.cq = b.recv_cq,
	};

	b.init.srq = ibv_create_srq_ex(b.context, &init);
	CHECK(b.init.srq);
	EQUAL(ibv_get_srq_num(b.init.srq, &a.remote_srq), 0);
}

static struct ibv_xrcd *open_and_connect_in(int fd)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD,
	};

	open_ends_as(IBV_QPT_XRC_SEND);
	init.xrcd = open_domain(fd);
	add_srq(init.xrcd);
	b.qp = ibv_create_qp_ex(b.context, &init);
	CHECK(b.qp);
	a.send_ops = EXTENDED_OPS;
	create_qp_of(&a);
	a.attr.dest_qp_num = b.qp->qp_num;
	b.attr.dest_qp_num = a.qp->qp_num;
	bring_up(&a);
	bring_up(&b);
	return init.xrcd;
}

static void every_operation(void)
{
	open_and_connect_in(-1);
	CHECK(limits().device_cap_flags & IBV_DEVICE_XRC);
	exercise_buffers(ALL_OPERATIONS, 100);
	exercise_buffers(ALL_OPERATIONS, 100000);
}

static struct ibv_qp *open_qp(struct ibv_xrcd *domain, uint32_t qpn)
{
	struct ibv_qp_open_attr attr = {
		IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE, qpn, domain,
		.qp_type = IBV_QPT_XRC_RECV,
	};

	return ibv_open_qp(b.context, &attr);
}

static void serve_as_second(int fd, int channel)
{
	uint32_t qpn = b.qp->qp_num;
	struct ibv_xrcd *domain;

	open_end(&b, 1);
	domain = open_domain(fd);
	add_srq(domain);
	b.qp = open_qp(domain, qpn);
	CHECK(b.qp);
	post_receive(&b, 0, 5000, 0);
	EQUAL(send(channel, &a.remote_srq, sizeof(a.remote_srq), 0), sizeof(a.remote_srq));
	EQUAL(expect_completion(b.recv_cq, IBV_WC_SUCCESS, 0).byte_len, 5000);
	CHECK(!memcmp(b.buffer, a.buffer, 5000));
	_exit(0);
}

static void receive_qp_serves_each_process_and_outlives_its_maker(void)
{
	int fd = domain_file(), channel[2];

	open_and_connect_in(fd);
	exercise_buffers(DATA_OPERATIONS, 5000);
	EQUAL(socketpair(AF_UNIX, SOCK_DGRAM, 0, channel), 0);
	if (!fork())
		serve_as_second(fd, channel[1]);

	CHECK(becomes_readable(channel[0], patience_ms));
	EQUAL(recv(channel[0], &a.remote_srq, sizeof(a.remote_srq), 0), sizeof(a.remote_srq));
	EQUAL(ibv_destroy_qp(b.qp), 0);
	post_simple(&a, IBV_WR_SEND, 5000, 0);
	expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
	reap(1);
	expect_no_completion(b.recv_cq);
}

static void other_domain_is_out_of_reach(void)
{
	struct ibv_xrcd *other;

	open_and_connect_in(domain_file());
	other = open_domain(domain_file());
	REFUSED(open_qp(other, b.qp->qp_num), EINVAL);
	add_srq(other);
	expect_refusal(WRITE, place_in(b.mr, 0), 8, IBV_WC_REM_INV_REQ_ERR);
}

static void each_qp_has_only_its_half(void)
{
	struct ibv_send_wr *bad_send, send = {};
	struct ibv_recv_wr *bad, receive = {};
	struct ibv_xrcd *domain = open_and_connect_in(-1);

	EQUAL(ibv_post_recv(a.qp, &receive, &bad), EINVAL);
	EQUAL(ibv_post_recv(b.qp, &receive, &bad), EINVAL);
	EQUAL(ibv_post_send(b.qp, &send, &bad_send), EINVAL);
	EQUAL(ibv_close_xrcd(domain), EBUSY);
	EQUAL(ibv_destroy_qp(b.qp), 0);
	EQUAL(ibv_destroy_srq(b.init.srq), 0);
	EQUAL(ibv_close_xrcd(domain), 0);
}

const struct test_case xrc_cases[] = {
	CASE(every_operation),
	CASE(receive_qp_serves_each_process_and_outlives_its_maker),
	CASE(other_domain_is_out_of_reach),
	CASE(each_qp_has_only_its_half),
	{}
};
