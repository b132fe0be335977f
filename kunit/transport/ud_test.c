// SPDX-License-Identifier: GPL-2.0
/* Datagrams, on UD QPs and on the GSI QP. */
#include <linux/delay.h>
#include <rdma/ib_mad.h>

#include "rig/rig.h"

#define GRH_LEN		40
#define MULTICAST_QPN	0xffffff

static struct rig_end *rig_ud(struct kunit *test)
{
	return rig_connect(rig_open(test, IB_QPT_UD));
}

static void model_datagram(struct rig_end *end, u32 to, u32 length)
{
	struct ib_grh grh = { .sgid = end->peer->gid.gid, .dgid = end->gid.gid };

	memcpy(end->model + to, &grh, GRH_LEN);
	rig_model_copy(end, to + GRH_LEN, 0, length);
}

static void datagram_completes_unacknowledged_and_lands_behind_a_grh(struct kunit *test)
{
	struct rig_end *a = rig_ud(test), *b = a->peer;
	struct rig_packet *packet;
	struct ib_wc *wc;

	post(a, SEND, 4096);
	KUNIT_EXPECT_EQ(test, expect_send(a, SUCCESS)->opcode, IB_WC_SEND);
	packet = expect_packet(a, OP_UD_SEND, 0, 4096);
	KUNIT_EXPECT_EQ(test, packet->hdr.qkey, RIG_QKEY);
	KUNIT_EXPECT_EQ(test, packet->hdr.src_qpn, a->ibqp.ibqp.qp_num);
	KUNIT_EXPECT_FALSE(test, packet->hdr.ack_req);

	rig_recv(b, 100, GRH_LEN + 4096);
	rig_deliver(packet);
	wc = expect_recv(b, SUCCESS);
	KUNIT_EXPECT_EQ(test, wc->opcode, IB_WC_RECV);
	KUNIT_EXPECT_EQ(test, wc->byte_len, GRH_LEN + 4096);
	KUNIT_EXPECT_EQ(test, wc->src_qp, a->ibqp.ibqp.qp_num);
	KUNIT_EXPECT_EQ(test, wc->wc_flags, IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE);
	KUNIT_EXPECT_EQ(test, wc->network_hdr_type, RDMA_NETWORK_IPV6);

	rig_wait(a, 100 * NSEC_PER_SEC);
	model_datagram(b, 100, 4096);
	expect_done(a);
}

static void datagram_carries_immediate_data_and_the_solicited_bit(struct kunit *test)
{
	struct rig_end *a = rig_ud(test), *b = a->peer;
	struct ib_wc *wc;

	ib_req_notify_cq(&b->recv.cq.ibcq, IB_CQ_SOLICITED);
	rig_recv(b, 0, GRH_LEN);
	post(a, SEND_WITH_IMM, 0, .imm = 0x0a0b0c0d, .flags = IB_SEND_SOLICITED);
	rig_deliver(expect_packet(a, OP_UD_SEND_IMM, 0, 0));
	wc = expect_recv(b, SUCCESS);
	KUNIT_EXPECT_TRUE(test, wc->wc_flags & IB_WC_WITH_IMM);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(wc->ex.imm_data), 0x0a0b0c0d);
	KUNIT_EXPECT_EQ(test, b->recv.notifications, 1);
}

static void psns_count_up_but_receivers_ignore_them(struct kunit *test)
{
	struct rig_end *a = rig_ud(test), *b = a->peer;
	struct rig_packet *packet;

	post(a, SEND, 8);
	post(a, SEND, 8);
	expect_packet(a, OP_UD_SEND, 0, 8);
	packet = expect_packet(a, OP_UD_SEND, 1, 8);
	for (int i = 0; i < 2; i++) {
		rig_recv(b, 0, 100);
		rig_deliver(packet);
		expect_recv(b, SUCCESS);
	}
}

static void qkey_with_the_top_bit_means_the_qps_own(struct kunit *test)
{
	struct rig_end *a = rig_ud(test);

	post(a, SEND, 0, .qkey = 0x80000005);
	KUNIT_EXPECT_EQ(test, take(a)->hdr.qkey, RIG_QKEY);
	post(a, SEND, 0, .qkey = 5);
	KUNIT_EXPECT_EQ(test, take(a)->hdr.qkey, 5);
}

static void unwanted_datagram_is_dropped_and_takes_no_receive(struct kunit *test)
{
	struct rig_end *a = rig_ud(test), *b = a->peer;

	rig_deliver(forge(a, OP_UD_SEND, 0, 8));
	expect_count(b, OUT_OF_BUFFER, 1);

	rig_recv(b, 0, GRH_LEN + 8);
	rig_deliver(forge(a, OP_UD_SEND, 0, 8, .qkey = RIG_QKEY + 1));
	expect_count(b, DROP_BAD_QKEY, 1);
	rig_deliver(forge(a, OP_UD_SEND, 0, 8, .pkey = 0x8001));
	expect_count(b, DROP_BAD_PKEY, 1);
	rig_deliver(forge(a, OP_SEND_ONLY, 0, 8));
	expect_count(b, DROP_WRONG_SERVICE, 1);
	rig_deliver(forge(a, OP_UD_SEND, 0, 9));
	expect_count(b, DROP_BAD_LENGTH, 1);
	expect_done(a);

	rig_deliver(forge(a, OP_UD_SEND, 0, 8));
	expect_recv(b, SUCCESS);
}

static void receive_with_a_bad_lkey_stops_the_qp(struct kunit *test)
{
	struct rig_end *a = rig_ud(test), *b = a->peer;
	struct ib_sge sge = rig_sge(0, 100, b->key ^ 1);

	KUNIT_ASSERT_EQ(test, rig_try_recv(b, &sge, 1), 0);
	rig_deliver(forge(a, OP_UD_SEND, 0, 8));
	expect_recv(b, LOC_PROT_ERR);
	expect_state(b, ERR, 0);
	expect_silence(b);
	expect_memory(b);
}

static void datagram_over_the_ports_mtu_is_a_length_error(struct kunit *test)
{
	struct rig_end *a = rig_ud(test);

	a->port.mtu = 1024;
	post(a, SEND, 1024);
	post(a, SEND, 1025);
	expect_packet(a, OP_UD_SEND, 0, 1024);
	expect_silence(a);
	expect_send(a, SUCCESS);
	expect_send(a, LOC_LEN_ERR);
}

static void send_error_stops_only_the_send_queue_until_rts(struct kunit *test)
{
	struct rig_end *a = rig_ud(test), *b = a->peer;

	rig_recv(a, 0, 100);
	post(a, SEND, 8, .lkey = a->key ^ 1);
	post(a, SEND, 8);
	expect_send(a, LOC_PROT_ERR);
	expect_send(a, WR_FLUSH_ERR);
	expect_state(a, SQE, 0);
	expect_silence(a);
	expect_no_wc(a);

	rig_deliver(forge(b, OP_UD_SEND, 0, 8));
	expect_recv(a, SUCCESS);

	rig_move(a, IB_QPS_RTS);
	post(a, SEND, 8);
	expect_packet(a, OP_UD_SEND, 0, 8);
	expect_send(a, SUCCESS);
}

static void datagram_waits_for_a_full_link(struct kunit *test)
{
	struct rig_end *a = rig_ud(test);

	a->room = 0;
	post(a, SEND, 8);
	expect_no_wc(a);
	rig_open_link(a);
	expect_packet(a, OP_UD_SEND, 0, 8);
	expect_send(a, SUCCESS);
}

static void set_base_version(struct rig_end *end, u8 version)
{
	end->memory[0] = version;
	end->model[0] = version;
}

static void gsi_is_qp_1_in_every_partition_of_its_port(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_GSI), *b = a->peer;
	struct rig_packet *packet;

	a->attr.qkey = IB_QP1_QKEY;
	b->attr.qkey = IB_QP1_QKEY;
	a->port.pkeys[3] = 0x8042;
	a->port.pkeys[4] = 0x8043;
	b->port.pkeys[5] = 0x0042;
	rig_connect(a);
	rig_recv(b, 0, GRH_LEN + 256);
	set_base_version(a, 1);

	post(a, SEND, 256, .qkey = IB_QP1_QKEY, .pkey_index = 4);
	rig_carry(a);
	expect_count(b, DROP_BAD_PKEY, 1);

	post(a, SEND, 256, .qkey = IB_QP1_QKEY, .pkey_index = 3);
	packet = take(a);
	KUNIT_EXPECT_EQ(test, packet->hdr.dest_qpn, 1);
	KUNIT_EXPECT_EQ(test, packet->hdr.src_qpn, 1);
	KUNIT_EXPECT_EQ(test, packet->hdr.qkey, 0x80010000);
	KUNIT_EXPECT_EQ(test, packet->hdr.pkey, 0x8042);
	rig_deliver(packet);
	KUNIT_EXPECT_EQ(test, expect_recv(b, SUCCESS)->pkey_index, 5);
	model_datagram(b, 0, 256);
	expect_memory(b);
}

static void gsi_takes_only_whole_mads_of_version_1(struct kunit *test)
{
	struct rig_end *a = rig_connect(rig_open(test, IB_QPT_GSI)), *b = a->peer;

	rig_recv(b, 0, GRH_LEN + 256);
	set_base_version(a, 1);
	post(a, SEND, 255);
	set_base_version(a, 0x80);
	post(a, SEND, 256);
	rig_carry(a);

	expect_count(b, DROP_BAD_LENGTH, 1);
	expect_count(b, DROP_BAD_VERSION, 1);
	expect_no_wc(b);
	expect_memory(b);
}

/* Stands for the RDMA core's polling work, in the middle of a slow handler for a MAD. */
static void handle_mad_slowly(struct work_struct *work)
{
	struct rig_end *end = container_of(work, struct rig_end, recv.cq.ibcq.work);
	struct kunit *test = end->rig->test;
	struct ib_wc wc;

	for (int i = 0; i < 250 && !READ_ONCE(end->recv.cq.polls_paused); i++)
		msleep(20);
	msleep(20);
	KUNIT_EXPECT_NOT_NULL_MSG(test, READ_ONCE(end->ibqp.qp), "the QP is gone under a handler");
	KUNIT_EXPECT_EQ_MSG(test, shca_cq_poll(&end->recv.cq, 1, &wc), 0, "another handler starts");
}

static void gsi_outlives_the_handlers_of_its_completions(struct kunit *test)
{
	struct rig_end *a = rig_connect(rig_open(test, IB_QPT_GSI)), *b = a->peer;
	struct ib_cq *cq = &b->recv.cq.ibcq;

	rig_recv(b, 0, GRH_LEN + 256);
	set_base_version(a, 1);
	post(a, SEND, 256);
	rig_carry(a);
	KUNIT_ASSERT_FALSE(test, shca_cq_is_empty(&b->recv.cq));

	cq->poll_ctx = IB_POLL_WORKQUEUE;
	INIT_WORK(&cq->work, handle_mad_slowly);
	schedule_work(&cq->work);
	shca_qp_ops.destroy_qp(&b->ibqp.ibqp, NULL);
	b->qp = NULL;
	flush_work(&cq->work);
	KUNIT_EXPECT_FALSE(test, b->recv.cq.polls_paused);
}

static union ib_gid group(u8 number)
{
	return (union ib_gid){ .raw = { 0xff, 0x0e, [15] = number } };
}

static int attach(struct shca_verbs_qp *qp, u8 number)
{
	union ib_gid mgid = group(number);

	return shca_qp_ops.attach_mcast(&qp->ibqp, &mgid, 0);
}

static int detach(struct shca_verbs_qp *qp, u8 number)
{
	union ib_gid mgid = group(number);

	return shca_qp_ops.detach_mcast(&qp->ibqp, &mgid, 0);
}

static void send_to_group(struct rig_end *end, u8 number, u32 qpn)
{
	end->ah.av.dgid = group(number);
	post(end, SEND, 100, .qpn = qpn);
	expect_send(end, SUCCESS);
	rig_carry(end);
}

static void expect_copy(struct rig_end *end, struct ib_wc *wc, u32 to, u8 number)
{
	KUNIT_EXPECT_EQ(end->rig->test, wc->byte_len, GRH_LEN + 100);
	KUNIT_EXPECT_EQ(end->rig->test, wc->src_qp, end->peer->ibqp.ibqp.qp_num);
	model_datagram(end, to, 100);
	((struct ib_grh *)(end->model + to))->dgid = group(number);
}

static void each_member_of_a_group_gets_one_copy(struct kunit *test)
{
	struct rig_end *a = rig_open(test, IB_QPT_UD), *b = a->peer;
	struct rig_qp *member, *stranger;

	rig_use_srq(b, &b->pd);
	rig_connect(a);
	member = rig_add_qp(b);
	stranger = rig_add_qp(b);
	for (int i = 0; i < 6; i++)
		rig_recv(b, 1000 * i, 1000);
	KUNIT_EXPECT_EQ(test, attach(&b->ibqp, 1), 0);
	KUNIT_EXPECT_EQ(test, attach(&member->ibqp, 1), 0);
	KUNIT_EXPECT_EQ_MSG(test, attach(&member->ibqp, 1), 0, "as for a second LID");
	KUNIT_EXPECT_EQ(test, attach(&stranger->ibqp, 2), 0);

	for (int i = 0; i < 2; i++) {
		send_to_group(a, 1, MULTICAST_QPN);
		expect_copy(b, expect_recv(b, SUCCESS), 2000 * i, 1);
		expect_copy(b, expect_recv_on(b, member, SUCCESS), 2000 * i + 1000, 1);
		expect_done(a);
		KUNIT_EXPECT_EQ(test, detach(&member->ibqp, 1), 0);
	}

	send_to_group(a, 1, MULTICAST_QPN);
	expect_copy(b, expect_recv(b, SUCCESS), 4000, 1);
	expect_done(a);
	KUNIT_EXPECT_EQ(test, detach(&b->ibqp, 1), 0);
	KUNIT_EXPECT_EQ(test, detach(&stranger->ibqp, 2), 0);
}

static void member_that_is_busy_or_has_no_receive_holds_up_no_other(struct kunit *test)
{
	struct rig_end *a = rig_ud(test), *b = a->peer;
	struct rig_qp *starved = rig_add_qp(b);

	KUNIT_EXPECT_EQ(test, attach(&starved->ibqp, 1), 0);
	KUNIT_EXPECT_EQ(test, attach(&b->ibqp, 1), 0);
	rig_recv(b, 0, 1000);
	rig_pause(b);
	send_to_group(a, 1, MULTICAST_QPN);
	expect_count(b, OUT_OF_BUFFER, 1);

	rig_resume(b);
	expect_copy(b, expect_recv(b, SUCCESS), 0, 1);
	expect_done(a);
	KUNIT_EXPECT_EQ(test, detach(&starved->ibqp, 1), 0);
	KUNIT_EXPECT_EQ(test, detach(&b->ibqp, 1), 0);
}

static void multicast_needs_the_group_its_qp_number_and_the_qkey(struct kunit *test)
{
	struct rig_end *a = rig_ud(test), *b = a->peer;

	rig_recv(b, 0, 1000);
	KUNIT_EXPECT_EQ(test, attach(&b->ibqp, 1), 0);
	rig_deliver(forge(a, OP_UD_SEND, 0, 8, .dest_qpn = MULTICAST_QPN));
	send_to_group(a, 2, MULTICAST_QPN);
	send_to_group(a, 1, b->ibqp.ibqp.qp_num);
	expect_count(b, DROP_NO_QP, 3);
	rig_deliver(forge(a, OP_UD_SEND, 0, 8, .dest_qpn = MULTICAST_QPN, .qkey = 5));
	expect_count(b, DROP_BAD_QKEY, 1);

	KUNIT_EXPECT_EQ(test, detach(&b->ibqp, 1), 0);
	send_to_group(a, 1, MULTICAST_QPN);
	expect_count(b, DROP_NO_QP, 4);
	expect_done(a);
}

static void link_is_in_a_group_while_any_qp_is(struct kunit *test)
{
	struct rig_end *a = rig_ud(test);
	struct rig_qp *other = rig_add_qp(a);

	a->join_error = -ENODEV;
	KUNIT_EXPECT_EQ(test, attach(&a->ibqp, 1), -ENODEV);
	KUNIT_EXPECT_EQ(test, detach(&a->ibqp, 1), -EINVAL);
	a->join_error = 0;

	KUNIT_EXPECT_EQ(test, attach(&a->ibqp, 1), 0);
	KUNIT_EXPECT_EQ(test, detach(&other->ibqp, 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, attach(&other->ibqp, 1), 0);
	KUNIT_EXPECT_EQ(test, a->groups, 1);
	KUNIT_EXPECT_EQ(test, detach(&a->ibqp, 1), 0);
	KUNIT_EXPECT_EQ(test, a->groups, 1);
	KUNIT_EXPECT_EQ(test, detach(&other->ibqp, 1), 0);
	KUNIT_EXPECT_EQ(test, a->groups, 0);
}

static void groups_end_at_their_limit(struct kunit *test)
{
	struct rig_end *a = rig_ud(test);

	a->dev.transport.groups.max = 2;
	KUNIT_EXPECT_EQ(test, attach(&a->ibqp, 1), 0);
	KUNIT_EXPECT_EQ(test, attach(&a->ibqp, 2), 0);
	KUNIT_EXPECT_EQ(test, attach(&a->ibqp, 3), -ENOMEM);
	KUNIT_EXPECT_EQ(test, a->groups, 2);

	KUNIT_EXPECT_EQ(test, detach(&a->ibqp, 1), 0);
	KUNIT_EXPECT_EQ(test, attach(&a->ibqp, 3), 0);
	KUNIT_EXPECT_EQ(test, detach(&a->ibqp, 2), 0);
	KUNIT_EXPECT_EQ(test, detach(&a->ibqp, 3), 0);
}

static void members_end_at_their_limit(struct kunit *test)
{
	struct rig_end *a = rig_ud(test), *b = a->peer;
	struct rig_qp *member;

	for (int i = 0; i < SHCA_MAX_GROUP_MEMBERS; i++)
		KUNIT_EXPECT_EQ(test, attach(&rig_add_qp(b)->ibqp, 1), 0);
	KUNIT_EXPECT_EQ(test, attach(&b->ibqp, 1), -ENOMEM);
	send_to_group(a, 1, MULTICAST_QPN);
	expect_count(b, OUT_OF_BUFFER, SHCA_MAX_GROUP_MEMBERS);

	list_for_each_entry(member, &b->others, node)
		KUNIT_EXPECT_EQ(test, detach(&member->ibqp, 1), 0);
	KUNIT_EXPECT_EQ(test, b->groups, 0);
}

static void user_qps_cannot_use_up_the_groups_of_ulps(struct kunit *test)
{
	struct rig_end *a = rig_ud(test);
	struct rig_qp *member;

	a->dev.transport.groups.max = 1;
	for (int i = 0; i <= SHCA_MAX_GROUP_MEMBERS; i++) {
		member = rig_add_qp(a);
		member->ibqp.qp->access_ctx.kernel = false;
		KUNIT_EXPECT_EQ(test, attach(&member->ibqp, 1),
				i < SHCA_MAX_GROUP_MEMBERS ? 0 : -ENOMEM);
	}
	KUNIT_EXPECT_EQ(test, attach(&member->ibqp, 2), -ENOMEM);

	KUNIT_EXPECT_EQ(test, attach(&a->ibqp, 2), 0);
	KUNIT_EXPECT_EQ(test, detach(&a->ibqp, 2), 0);
	KUNIT_EXPECT_EQ(test, attach(&a->ibqp, 1), 0);
	KUNIT_EXPECT_EQ(test, detach(&a->ibqp, 1), 0);

	list_for_each_entry(member, &a->others, node) {
		detach(&member->ibqp, 1);
		member->ibqp.qp->access_ctx.kernel = true;
	}
	KUNIT_EXPECT_EQ(test, a->groups, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(datagram_completes_unacknowledged_and_lands_behind_a_grh),
	KUNIT_CASE(datagram_carries_immediate_data_and_the_solicited_bit),
	KUNIT_CASE(psns_count_up_but_receivers_ignore_them),
	KUNIT_CASE(qkey_with_the_top_bit_means_the_qps_own),
	KUNIT_CASE(unwanted_datagram_is_dropped_and_takes_no_receive),
	KUNIT_CASE(receive_with_a_bad_lkey_stops_the_qp),
	KUNIT_CASE(datagram_over_the_ports_mtu_is_a_length_error),
	KUNIT_CASE(send_error_stops_only_the_send_queue_until_rts),
	KUNIT_CASE(datagram_waits_for_a_full_link),
	KUNIT_CASE(gsi_is_qp_1_in_every_partition_of_its_port),
	KUNIT_CASE(gsi_takes_only_whole_mads_of_version_1),
	KUNIT_CASE(gsi_outlives_the_handlers_of_its_completions),
	KUNIT_CASE(each_member_of_a_group_gets_one_copy),
	KUNIT_CASE(member_that_is_busy_or_has_no_receive_holds_up_no_other),
	KUNIT_CASE(multicast_needs_the_group_its_qp_number_and_the_qkey),
	KUNIT_CASE(link_is_in_a_group_while_any_qp_is),
	KUNIT_CASE(groups_end_at_their_limit),
	KUNIT_CASE(members_end_at_their_limit),
	KUNIT_CASE(user_qps_cannot_use_up_the_groups_of_ulps),
	{}
};

static struct kunit_suite suite = { .name = "shca_ud", .test_cases = cases };
kunit_test_suite(suite);
