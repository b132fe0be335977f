// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "end.h"

#define QUIET_MS 50

struct end a, b;
int patience_ms = 20000;

static int gid_index(struct ibv_context *context, const union ibv_gid *wanted)
{
	union ibv_gid gid;

	for (int index = 0; ; index++) {
		EQUAL(ibv_query_gid(context, 1, index, &gid), 0);
		if (!memcmp(&gid, wanted, sizeof(gid)))
			return index;
	}
}

static void open_end(struct end *end, int side)
{
	end->context = ibv_open_device(devices[side]);
	CHECK(end->context);
	end->pd = ibv_alloc_pd(end->context);
	end->channel = ibv_create_comp_channel(end->context);
	CHECK(end->pd && end->channel);
	end->send_cq = ibv_create_cq(end->context, 4 * QUEUE_DEPTH, NULL, end->channel, 0);
	end->recv_cq = ibv_create_cq(end->context, 4 * QUEUE_DEPTH, NULL, end->channel, 0);
	end->buffer = aligned_alloc(4096, BUFFER_SIZE);
	CHECK(end->send_cq && end->recv_cq && end->buffer);
	memset(end->buffer, UNTOUCHED, BUFFER_SIZE);
	end->mr = register_memory(end->pd, end->buffer, BUFFER_SIZE, ALL_ACCESS);

	end->init = (struct ibv_qp_init_attr) {
		.qp_type = IBV_QPT_RC,
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, MAX_SGE, MAX_SGE, MAX_INLINE },
	};
	end->attr = (struct ibv_qp_attr) {
		.port_num = 1,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
		.qkey = QKEY,
		.path_mtu = IBV_MTU_1024,
		.sq_psn = side ? 0x123456 : 0xabcdef,
		.rq_psn = side ? 0xabcdef : 0x123456,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 14,	/* 1.28 ms */
		.timeout = 17,		/* 0.5 s */
		.retry_cnt = 7,
		.rnr_retry = 7,		/* for ever */
		.ah_attr = {
			.port_num = 1,
			.is_global = 1,
			.grh.dgid = gids[!side],
			.grh.sgid_index = gid_index(end->context, &gids[side]),
			.grh.hop_limit = 64,
		},
	};
}

void open_ends(void)
{
	open_end(&a, 0);
	open_end(&b, 1);
}

void create_qps(void)
{
	a.qp = ibv_create_qp(a.pd, &a.init);
	b.qp = ibv_create_qp(b.pd, &b.init);
	CHECK(a.qp && b.qp);
	a.attr.dest_qp_num = b.qp->qp_num;
	b.attr.dest_qp_num = a.qp->qp_num;
}

void move_to(struct end *end, enum ibv_qp_state state)
{
	static const int rc_masks[IBV_QPS_UNKNOWN] = {
		[IBV_QPS_INIT] = INIT_MASK,
		[IBV_QPS_RTR] = RTR_MASK,
		[IBV_QPS_RTS] = RTS_MASK,
	};
	static const int ud_masks[IBV_QPS_UNKNOWN] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN,
	};
	const int *masks = end->qp->qp_type == IBV_QPT_UD ? ud_masks : rc_masks;

	end->attr.qp_state = state;
	EQUAL(ibv_modify_qp(end->qp, &end->attr, IBV_QP_STATE | masks[state]), 0);
}

void bring_up(struct end *end)
{
	move_to(end, IBV_QPS_INIT);
	move_to(end, IBV_QPS_RTR);
	move_to(end, IBV_QPS_RTS);
}

void connect_ends(void)
{
	create_qps();
	bring_up(&a);
	bring_up(&b);
}

void open_and_connect(void)
{
	open_ends();
	connect_ends();
}

struct ibv_mr *register_memory(struct ibv_pd *pd, void *start, size_t length, int access)
{
	struct ibv_mr *mr;

	CHECK(pd);
	mr = ibv_reg_mr(pd, start, length, access);
	CHECK(mr);
	return mr;
}

struct ibv_sge sge(struct end *end, size_t offset, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)end->buffer + offset, length, end->mr->lkey };
}

struct ibv_send_wr request(struct end *end, enum ibv_wr_opcode opcode, struct ibv_sge *list)
{
	struct end *other = end == &a ? &b : &a;

	return (struct ibv_send_wr) {
		.opcode = opcode,
		.sg_list = list,
		.num_sge = !!list,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = htonl(IMMEDIATE),
		.wr.rdma = { (uintptr_t)other->buffer, other->mr->rkey },
	};
}

void post(struct end *end, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	EQUAL(ibv_post_send(end->qp, wr, &bad), 0);
}

void post_simple(struct end *end, enum ibv_wr_opcode opcode, uint32_t length, uint64_t id)
{
	struct ibv_sge local = sge(end, 0, length);
	struct ibv_send_wr wr = request(end, opcode, &local);

	wr.wr_id = id;
	post(end, &wr);
}

void post_receive_list(struct end *end, struct ibv_sge *list, int count, uint64_t id)
{
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = list, .num_sge = count }, *bad;

	EQUAL(ibv_post_recv(end->qp, &wr, &bad), 0);
}

void post_receive(struct end *end, size_t offset, uint32_t length, uint64_t id)
{
	struct ibv_sge local = sge(end, offset, length);

	post_receive_list(end, &local, 1, id);
}

static long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static int poll_for(struct ibv_cq *cq, struct ibv_wc *wc, int milliseconds)
{
	long long deadline = now_ms() + milliseconds;
	int found;

	while (!(found = ibv_poll_cq(cq, 1, wc)) && now_ms() < deadline)
		usleep(200);
	return found;
}

struct ibv_wc expect_completion(struct ibv_cq *cq, enum ibv_wc_status status, uint64_t id)
{
	struct ibv_wc wc;

	EQUAL(poll_for(cq, &wc, patience_ms), 1);
	EQUAL(wc.status, status);
	EQUAL(wc.wr_id, id);
	EQUAL(wc.qp_num, (cq->context == a.context ? a : b).qp->qp_num);
	return wc;
}

void expect_no_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	EQUAL(poll_for(cq, &wc, QUIET_MS), 0);
}

bool becomes_readable(int fd, int milliseconds)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	return poll(&wanted, 1, milliseconds) == 1;
}

struct ibv_async_event expect_event(struct end *end, enum ibv_event_type type)
{
	struct ibv_async_event event;

	CHECK(becomes_readable(end->context->async_fd, patience_ms));
	EQUAL(ibv_get_async_event(end->context, &event), 0);
	EQUAL(event.event_type, type);
	ibv_ack_async_event(&event);
	return event;
}

enum ibv_qp_state qp_state(struct end *end)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	EQUAL(ibv_query_qp(end->qp, &attr, IBV_QP_STATE, &init), 0);
	return attr.qp_state;
}

void fill(uint8_t *data, size_t length)
{
	static uint64_t state = 1;

	for (size_t i = 0; i < length; i += sizeof(state)) {
		state ^= state << 13;
		state ^= state >> 7;
		state ^= state << 17;
		if (length - i >= sizeof(state))
			memcpy(data + i, &state, sizeof(state));
		else
			memcpy(data + i, &state, length - i);
	}
}

bool is_untouched(const uint8_t *data, size_t length)
{
	return !length || (data[0] == UNTOUCHED && !memcmp(data, data + 1, length - 1));
}
