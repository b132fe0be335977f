// SPDX-License-Identifier: GPL-2.0
/* Unreliable datagrams. */
#include <arpa/inet.h>
#include <netinet/ip.h>
#include <string.h>

#include "lib/end.h"

#define HOP_LIMIT	64		/* the RDMA core takes it from the route, not the AH */
#define TRAFFIC_CLASS	0x68
#define OWN_QKEY	0x80000000	/* stands for the Q_Key of the sending QP */

static struct ibv_ah *to_b;
static uint32_t mtu;

static void open_datagram_ends(void)
{
	struct ibv_port_attr port;

	open_ends_as(IBV_QPT_UD);
	connect_ends();
	a.attr.ah_attr.grh.traffic_class = TRAFFIC_CLASS;
	to_b = ibv_create_ah(a.pd, &a.attr.ah_attr);
	CHECK(to_b);
	EQUAL(ibv_query_port(a.context, 1, &port), 0);
	mtu = 128 << port.active_mtu;
}

static void send_datagram(enum ibv_wr_opcode opcode, uint32_t length, uint32_t qkey)
{
	post_datagram(&a, to_b, opcode, length, qkey);
	EQUAL(expect_completion(a.send_cq, IBV_WC_SUCCESS, 0).opcode, IBV_WC_SEND);
}

static struct ibv_wc expect_datagram(uint32_t length)
{
	struct ibv_wc wc = expect_completion(b.recv_cq, IBV_WC_SUCCESS, 0);

	EQUAL(wc.opcode, IBV_WC_RECV);
	EQUAL(wc.byte_len, GRH + length);
	EQUAL(wc.src_qp, a.qp->qp_num);
	EQUAL(wc.wc_flags & IBV_WC_GRH, a.attr.ah_attr.is_global ? IBV_WC_GRH : 0);
	EQUAL(wc.slid, lids[0]);
	CHECK(!memcmp(b.buffer + GRH, a.buffer, length));
	return wc;
}

static struct ibv_wc deliver(enum ibv_wr_opcode opcode, uint32_t length, uint32_t qkey)
{
	post_receive(&b, 0, GRH + length, 0);
	send_datagram(opcode, length, qkey);
	return expect_datagram(length);
}

static void lengths_up_to_the_mtu(void)
{
	open_datagram_ends();
	for (uint32_t length = 0; length <= mtu; length = length == 5 ? mtu - 1 : length + 1) {
		describe("(%u bytes)", length);
		CHECK(!(deliver(IBV_WR_SEND, length, QKEY).wc_flags & IBV_WC_WITH_IMM));
		CHECK(is_untouched(b.buffer + GRH + length, 64));
	}
}

static void immediate_data(void)
{
	struct ibv_wc wc;

	open_datagram_ends();
	wc = deliver(IBV_WR_SEND_WITH_IMM, 100, QKEY);
	CHECK(wc.wc_flags & IBV_WC_WITH_IMM);
	EQUAL(ntohl(wc.imm_data), IMMEDIATE);
}

static void network_header(void)
{
	const uint32_t udp_length = 8 + 12 + 8 + 100 + 4;	/* UDP, BTH, DETH, data, ICRC */
	const struct ibv_grh *ip6;
	const struct iphdr *ip4;

	open_datagram_ends();
	deliver(IBV_WR_SEND, 100, QKEY);
	ip6 = (void *)b.buffer;
	ip4 = (void *)(b.buffer + GRH - sizeof(*ip4));
	if (IN6_IS_ADDR_V4MAPPED((struct in6_addr *)&gids[0])) {
		EQUAL(ip4->version, 4);
		EQUAL(ip4->ihl, 5);
		EQUAL(IPTOS_DSCP(ip4->tos), TRAFFIC_CLASS);
		EQUAL(ntohs(ip4->tot_len), sizeof(*ip4) + udp_length);
		EQUAL(ip4->ttl, HOP_LIMIT);
		EQUAL(ip4->protocol, IPPROTO_UDP);
		CHECK(!memcmp(&ip4->saddr, &gids[0].raw[12], 4));
		CHECK(!memcmp(&ip4->daddr, &gids[1].raw[12], 4));
	} else {
		EQUAL(ntohl(ip6->version_tclass_flow) >> 28, 6);
		EQUAL(IPTOS_DSCP(ntohl(ip6->version_tclass_flow) >> 20), TRAFFIC_CLASS);
		EQUAL(ntohs(ip6->paylen), udp_length - (lids[0] ? 8 : 0));
		EQUAL(ip6->hop_limit, HOP_LIMIT);
		EQUAL(ip6->next_hdr, lids[0] ? 0x1b : IPPROTO_UDP);
		CHECK(!memcmp(&ip6->sgid, &gids[0], 16));
		CHECK(!memcmp(&ip6->dgid, &gids[1], 16));
	}
}

static void reply_to_the_sender(void)
{
	struct ibv_ah *to_a;
	struct ibv_wc wc;

	open_datagram_ends();
	wc = deliver(IBV_WR_SEND, 100, QKEY);
	to_a = ibv_create_ah_from_wc(b.pd, &wc, (struct ibv_grh *)b.buffer, 1);
	CHECK(to_a);
	post_receive(&a, 0, GRH + 200, 0);
	post_datagram(&b, to_a, IBV_WR_SEND, 200, QKEY);
	EQUAL(expect_completion(a.recv_cq, IBV_WC_SUCCESS, 0).src_qp, b.qp->qp_num);
	CHECK(!memcmp(a.buffer + GRH, b.buffer, 200));
}

static void wrong_qkey_is_dropped(void)
{
	struct ibv_port_attr before, after;

	open_datagram_ends();
	EQUAL(ibv_query_port(b.context, 1, &before), 0);
	post_receive(&b, 0, GRH + 200, 0);
	send_datagram(IBV_WR_SEND, 200, QKEY + 1);
	expect_no_completion(b.recv_cq);
	CHECK(is_untouched(b.buffer, GRH + 200));
	send_datagram(IBV_WR_SEND, 100, QKEY);
	expect_datagram(100);
	EQUAL(ibv_query_port(b.context, 1, &after), 0);
	EQUAL(after.qkey_viol_cntr, before.qkey_viol_cntr + 1);
}

static void high_qkey_means_own(void)
{
	open_datagram_ends();
	deliver(IBV_WR_SEND, 100, OWN_QKEY);
}

static void dropped_without_a_receive(void)
{
	open_datagram_ends();
	send_datagram(IBV_WR_SEND, 50, QKEY);
	expect_no_completion(b.recv_cq);
	deliver(IBV_WR_SEND, 100, QKEY);
}

static void receive_too_short(void)
{
	open_datagram_ends();
	post_receive(&b, 0, GRH + 99, 0);
	send_datagram(IBV_WR_SEND, 100, QKEY);
	expect_completion(b.recv_cq, IBV_WC_LOC_LEN_ERR, 0);
	CHECK(is_untouched(b.buffer + GRH + 99, 64));
}

static void longer_than_the_mtu(void)
{
	open_datagram_ends();
	post_receive(&b, 0, GRH + mtu + 1, 0);
	post_datagram(&a, to_b, IBV_WR_SEND, mtu + 1, QKEY);
	expect_completion(a.send_cq, IBV_WC_LOC_LEN_ERR, 0);
	expect_no_completion(b.recv_cq);
}

const struct test_case ud_cases[] = {
	CASE(lengths_up_to_the_mtu),
	CASE(immediate_data),
	CASE(network_header),
	CASE(reply_to_the_sender),
	CASE(wrong_qkey_is_dropped),
	CASE(high_qkey_means_own),
	CASE(dropped_without_a_receive),
	CASE(receive_too_short),
	CASE(longer_than_the_mtu),
	{}
};
