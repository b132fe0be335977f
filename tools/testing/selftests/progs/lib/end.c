// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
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

void open_end(struct end *end, int side)
{
	end->context = ibv_open_device(devices[side]);
	CHECK(end->context);
	end->pd = ibv_alloc_pd(end->context);
	end->channel = ibv_create_comp_channel(end->context);
	CHECK(end->pd && end->channel);
	end->send_cq = ibv_create_cq(end->context, 4 * QUEUE_DEPTH, end, end->channel, 0);
	end->recv_cq = ibv_create_cq(end->context, 4 * QUEUE_DEPTH, end, end->channel, 0);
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
		.qp_access_flags = REMOTE_ACCESS,
		.qkey = QKEY,
		.path_mtu = IBV_MTU_1024,
		.sq_psn = side ? 0x123456 : 0xabcdef,
		.rq_psn = side ? 0xabcdef : 0x123456,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 14,	/* 1.28 ms */
		.timeout = 17,		/* 0.5 s */
		.retry_cnt = 7,
		.rnr_retry = 7,		/* retry without limit */
		.ah_attr = {
			.port_num = 1,
			.dlid = lids[!side],
			.is_global = !getenv("NO_GRH"),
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

void open_ends_as(enum ibv_qp_type type)
{
	open_ends();
	a.init.qp_type = type;
	b.init.qp_type = type;
}

struct ibv_device_attr limits(void)
{
	struct ibv_device_attr attr;

	EQUAL(ibv_query_device(a.context, &attr), 0);
	return attr;
}

long long counter(struct end *end, const char *name)
{
	char path[2 * IBV_SYSFS_PATH_MAX];
	long long value;
	FILE *file;

	/* The RDMA core caches the counters for 10 ms plus a tick. */
	usleep(21000);
	snprintf(path, sizeof(path), "%s/ports/1/hw_counters/%s", end->context->device->ibdev_path,
		 name);
	file = fopen(path, "r");
	CHECK(file && fscanf(file, "%lld", &value) == 1);
	fclose(file);
	return value;
}

void create_qp_of(struct end *end)
{
	struct ibv_qp_init_attr_ex init = {
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = end->pd,
		.send_ops_flags = end->send_ops,
	};

	memcpy(&init, &end->init, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	end->qp = end->send_ops ? ibv_create_qp_ex(end->context, &init) :
				  ibv_create_qp(end->pd, &end->init);
	CHECK(end->qp);
}

struct ibv_cq *create_cq_of(struct end *end, int entries)
{
	struct ibv_cq *cq = ibv_create_cq(end->context, entries, end, NULL, 0);

	CHECK(cq && cq->cqe >= entries);
	return cq;
}

struct ibv_srq *create_srq_of(struct end *end, uint32_t max_wr, uint32_t max_sge)
{
	struct ibv_srq_init_attr init = { .attr = { max_wr, max_sge } };

	end->init.srq = ibv_create_srq(end->pd, &init);
	CHECK(end->init.srq && init.attr.max_wr >= max_wr && init.attr.max_sge >= max_sge);
	return end->init.srq;
}

void create_qps(void)
{
	create_qp_of(&a);
	create_qp_of(&b);
	a.attr.dest_qp_num = b.qp->qp_num;
	b.attr.dest_qp_num = a.qp->qp_num;
}

int try_move_to(struct end *end, enum ibv_qp_state state)
{
	static const int rc_masks[IBV_QPS_UNKNOWN] = {
		[IBV_QPS_INIT] = INIT_MASK,
		[IBV_QPS_RTR] = RTR_MASK,
		[IBV_QPS_RTS] = RTS_MASK,
	};
	static const int uc_masks[IBV_QPS_UNKNOWN] = {
		[IBV_QPS_INIT] = INIT_MASK,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN,
	};
	static const int ud_masks[IBV_QPS_UNKNOWN] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN,
	};
	const int *masks = end->qp->qp_type == IBV_QPT_UD ? ud_masks :
			   end->qp->qp_type == IBV_QPT_UC ? uc_masks : rc_masks;
	bool resumes = state == IBV_QPS_RTS && end->qp->state != IBV_QPS_RTR;

	end->attr.qp_state = state;
	return ibv_modify_qp(end->qp, &end->attr, IBV_QP_STATE | (resumes ? 0 : masks[state]));
}

void move_to(struct end *end, enum ibv_qp_state state)
{
	EQUAL(try_move_to(end, state), 0);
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

uint8_t *map_memory(size_t length, int flags, int fd)
{
	void *start = mmap(NULL, length, PROT_READ | PROT_WRITE,
			   flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	CHECK(start != MAP_FAILED);
	return start;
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
		.qp_type.xrc.remote_srqn = end->remote_srq,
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

	if (end->init.srq)
		EQUAL(ibv_post_srq_recv(end->init.srq, &wr, &bad), 0);
	else
		EQUAL(ibv_post_recv(end->qp, &wr, &bad), 0);
}

void post_receive(struct end *end, size_t offset, uint32_t length, uint64_t id)
{
	struct ibv_sge local = sge(end, offset, length);

	post_receive_list(end, &local, 1, id);
}

void post_datagram(struct end *end, struct ibv_ah *ah, enum ibv_wr_opcode opcode, uint32_t length,
		   uint32_t qkey)
{
	struct ibv_sge local = sge(end, 0, length);
	struct ibv_send_wr wr = request(end, opcode, &local);

	fill(end->buffer, length);
	wr.wr.ud.ah = ah;
	wr.wr.ud.remote_qpn = end->attr.dest_qp_num;
	wr.wr.ud.remote_qkey = qkey;
	post(end, &wr);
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

struct ibv_wc next_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	EQUAL(poll_for(cq, &wc, patience_ms), 1);
	return wc;
}

struct ibv_wc expect_completion(struct ibv_cq *cq, enum ibv_wc_status status, uint64_t id)
{
	struct ibv_wc wc = next_completion(cq);

	EQUAL(wc.status, status);
	EQUAL(wc.wr_id, id);
	EQUAL(wc.qp_num, ((struct end *)cq->cq_context)->qp->qp_num);
	return wc;
}

void expect_no_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	EQUAL(poll_for(cq, &wc, QUIET_MS), 0);
}

bool becomes_equal(const void *changing, const void *expected, size_t length)
{
	long long deadline = now_ms() + patience_ms;

	while (memcmp(changing, expected, length) && now_ms() < deadline)
		usleep(200);
	return !memcmp(changing, expected, length);
}

bool becomes_readable(int fd, int milliseconds)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	return poll(&wanted, 1, milliseconds) == 1;
}

static struct ibv_async_event next_event(struct end *end)
{
	struct ibv_async_event event;

	CHECK(becomes_readable(end->context->async_fd, patience_ms));
	EQUAL(ibv_get_async_event(end->context, &event), 0);
	ibv_ack_async_event(&event);
	return event;
}

struct ibv_async_event expect_event(struct end *end, enum ibv_event_type type)
{
	struct ibv_async_event event = next_event(end);

	EQUAL(event.event_type, type);
	return event;
}

void expect_events(struct end *end, uint32_t types)
{
	uint32_t seen = 0;

	for (int i = 0; i < __builtin_popcount(types); i++)
		seen |= 1 << next_event(end).event_type;
	EQUAL(seen, types);
}

void expect_no_event(struct end *end)
{
	CHECK(!becomes_readable(end->context->async_fd, QUIET_MS));
}

struct ibv_qp_attr qp_attr(struct end *end)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	EQUAL(ibv_query_qp(end->qp, &attr, IBV_QP_STATE, &init), 0);
	return attr;
}

enum ibv_qp_state qp_state(struct end *end)
{
	return qp_attr(end).qp_state;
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
