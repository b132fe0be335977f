// SPDX-License-Identifier: GPL-2.0
/*
 * A hostile program. It may get any error, but the kernel must log nothing and no byte may change
 * outside its MRs. ROUNDS in the environment sets the number of rounds. Each round is a process
 * that exits without cleaning up.
 */
#include <pthread.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/operation.h"

#define GRANTED_AT	(16 * PAGE + 100)
#define GRANTED		9000
#define MAX_RINGS	16
#define CQ_SLOT_SIZE	64
#define SPOILT_WORDS	300
#define UNMAPPED	0x1000

static struct end *const ends[] = { &a, &b };
static struct ibv_ah *ah;
static atomic_bool stopping;

/* Counts shared by all rounds, to show that commands were both accepted and refused. */
static struct {
	atomic_long accepted, refused;
} *tally;

static void open_guarded(int round)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };

	open_ends_as(types[round % ARRAY_SIZE(types)]);
	for (int i = 0; i < 2; i++) {
		struct end *end = ends[i];

		EQUAL(ibv_dereg_mr(end->mr), 0);
		end->buffer += GRANTED_AT;
		end->mr = register_memory(end->pd, end->buffer, GRANTED,
					  ALL_ACCESS | IBV_ACCESS_MW_BIND);
		memset(end->buffer, i, GRANTED);
		end->attr.min_rnr_timer = 1;
	}
	if (round % 3 == 1)
		create_srq_of(&b, QUEUE_DEPTH, MAX_SGE);
	ah = ibv_create_ah(a.pd, &a.attr.ah_attr);
	connect_ends();
}

static void check_guards(void)
{
	for (int i = 0; i < 2; i++) {
		CHECK(is_untouched(ends[i]->buffer - GRANTED_AT, GRANTED_AT));
		CHECK(is_untouched(ends[i]->buffer + GRANTED, BUFFER_SIZE - GRANTED_AT - GRANTED));
	}
}

static void in_rounds(void (*play)(void))
{
	int rounds = atoi(getenv("ROUNDS") ?: "4"), status;

	tally = (void *)map_memory(sizeof(*tally), MAP_SHARED, -1);
	for (int round = 0; round < rounds; round++) {
		describe("(round %d)", round);
		if (!fork()) {
			srandom(round);
			open_guarded(round);
			play();
			check_guards();
			exit(0);
		}
		CHECK(wait(&status) > 0 && !status);
	}
	printf("# %ld accepted, %ld refused\n", tally->accepted, tally->refused);
	CHECK(tally->accepted && tally->refused);

	open_and_connect();
	exercise_buffers(DATA_OPERATIONS, GRANTED);
}

static void count(bool accepted)
{
	++*(accepted ? &tally->accepted : &tally->refused);
}

/*
 * Returns a random replacement for @value: a boundary value, @value plus or minus an offset, @value
 * with one bit flipped, or a number from 0 to 16.
 */
static uint32_t spoil(uint32_t value)
{
	static const uint32_t edges[] = {
		0xff, 0x100, 0x401, 0x8000, 0x100000, 0xffffff, 0x7fffffff, 0x80000000, -8, -1,
	};

	switch (random() % 6) {
	case 0:
		return edges[random() % ARRAY_SIZE(edges)];
	case 1:
		return value + random() % 17 - 8;
	case 2:
		return value + random() % (2 * GRANTED) - GRANTED;
	case 3:
		return value ^ 1U << random() % 32;
	default:
		return random() % 17;
	}
}

/*
 * Issues a uverbs command directly. The library would trust the rings, and free objects that the
 * other thread uses.
 */
static bool command(const struct end *end, uint32_t number, const void *request, size_t length,
		    size_t response_length)
{
	struct {
		struct ib_uverbs_cmd_hdr hdr;
		char request[256];
	} message = { { number, (sizeof(message.hdr) + length) / 4, response_length / 4 } };

	memcpy(message.request, request, length);
	return write(end->context->cmd_fd, &message, sizeof(message.hdr) + length) > 0;
}

static char response[4096];

#define RESPONSE	((uintptr_t)response)
#define COMMAND(end, name, ...) \
	command(end, IB_USER_VERBS_CMD_##name, &__VA_ARGS__, sizeof(__VA_ARGS__), sizeof(response))

static bool ring_doorbell(const struct end *end)
{
	const struct ib_uverbs_post_send request = {
		RESPONSE, end->qp->handle, .wqe_size = sizeof(struct ib_uverbs_send_wr),
	};

	return COMMAND(end, POST_SEND, request);
}

static void post_anything(void)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
	};
	int choices = a.init.qp_type == IBV_QPT_RC ? 6 : a.init.qp_type == IBV_QPT_UC ? 4 : 2;
	struct ibv_sge local = sge(&a, 0, random() % (choices > 2 ? GRANTED : 1000));
	struct ibv_sge whole = sge(&b, 0, GRANTED);
	struct ibv_send_wr wr = request(&a, opcodes[random() % choices], &local), *bad_send;
	struct ibv_recv_wr recv = { .sg_list = &whole, .num_sge = 1 }, *bad_recv;

	if (wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		local.length = 8;
		wr.wr.atomic.remote_addr += 4;
		wr.wr.atomic.rkey = b.mr->rkey;
	} else if (a.init.qp_type == IBV_QPT_UD) {
		wr.wr.ud = (typeof(wr.wr.ud)){ ah, b.qp->qp_num, QKEY };
	}

	if (b.init.srq)
		ibv_post_srq_recv(b.init.srq, &recv, &bad_recv);
	else
		ibv_post_recv(b.qp, &recv, &bad_recv);
	ibv_post_send(a.qp, &wr, &bad_send);
}

static void reconnect(void)
{
	for (int i = 0; i < 2; i++)
		move_to(ends[i], IBV_QPS_RESET);
	for (int i = 0; i < 2; i++) {
		move_to(ends[i], IBV_QPS_INIT);
		move_to(ends[i], IBV_QPS_RTR);
		/* A bad request may already have moved the QP to Error. */
		CHECK(!try_move_to(ends[i], IBV_QPS_RTS) || qp_state(ends[i]) == IBV_QPS_ERR);
	}
}

static struct {
	struct rxe_queue_buf *buf;
	uint32_t slots, slot_size;
	size_t length;
} rings[MAX_RINGS];

static int num_rings;

static void find_rings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[256];

	while (fgets(line, sizeof(line), maps) && num_rings < MAX_RINGS) {
		char *dash;
		struct rxe_queue_buf *buf = (void *)strtoul(line, &dash, 16);

		if (strstr(line, "/dev/infiniband/uverbs"))
			rings[num_rings++] = (typeof(*rings)){
				buf, buf->index_mask + 1, 1 << buf->log2_elem_size,
				strtoul(dash + 1, NULL, 16) - (uintptr_t)buf
			};
	}
	fclose(maps);
	CHECK(num_rings >= 8);
}

/* Returns a random word of a ring: usually in a slot, and sometimes in the header. */
static uint32_t *any_word(void)
{
	typeof(*rings) *ring = &rings[random() % num_rings];
	uint32_t words = (ring->slot_size < 192 ? ring->slot_size : 192) / 4;

	if (random() % 200)
		return (uint32_t *)(ring->buf->data + random() % ring->slots * ring->slot_size) +
		       random() % words;
	return (uint32_t *)ring->buf + random() % 3 * 32 + random() % 2;
}

/* This thread makes the kernel consume the same WQEs repeatedly, while it corrupts some words. */
static void *scribble(void *unused)
{
	while (!stopping) {
		uint32_t *words[SPOILT_WORDS], right[SPOILT_WORDS];

		for (int i = 0; i < SPOILT_WORDS; i++) {
			words[i] = any_word();
			right[i] = *words[i];
			*words[i] = spoil(right[i]);
		}
		for (typeof(*rings) *ring = rings; ring < rings + num_rings; ring++) {
			if (ring->slot_size == CQ_SLOT_SIZE)
				ring->buf->consumer_index = ring->buf->producer_index;
			else
				ring->buf->producer_index = ring->buf->consumer_index + 8;
		}
		usleep(200);
		for (int i = SPOILT_WORDS - 1; i >= 0; i--)
			*words[i] = right[i];
	}
	return unused;
}

static void play_with_rings(void)
{
	struct ibv_wc wc[QUEUE_DEPTH];
	pthread_t thread;

	/* Fill every slot with a valid request first. */
	for (int i = 0; i < 2 * QUEUE_DEPTH; i++) {
		post_anything();
		EQUAL(next_completion(a.send_cq).status, IBV_WC_SUCCESS);
		ibv_poll_cq(b.recv_cq, QUEUE_DEPTH, wc);
	}

	find_rings();
	EQUAL(pthread_create(&thread, NULL, scribble, NULL), 0);
	for (int i = 0; i < 100; i++) {
		bool healthy;

		ring_doorbell(&a);
		usleep(100);

		healthy = qp_state(&a) == IBV_QPS_RTS;
		count(healthy);
		if (!healthy || qp_state(&b) != IBV_QPS_RTS)
			reconnect();
	}
	stopping = true;
	pthread_join(thread, NULL);
}

static void rings_are_rewritten_in_use(void)
{
	in_rounds(play_with_rings);
}

static bool is_zero(const uint8_t *bytes, size_t length)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, length - 1);
}

/*
 * Rings must leak no kernel data, even in the unused part of their last page, which is mapped too.
 * Each round reuses the memory that the previous round freed.
 */
static void rings_hold_nothing_of_the_kernel(void)
{
	for (int round = 0; round < 3; round++) {
		open_and_connect();
		num_rings = 0;
		find_rings();
		for (typeof(*rings) *ring = rings; ring < rings + num_rings; ring++)
			CHECK(is_zero((uint8_t *)ring->buf + 8, ring->length - 8));

		for (int i = 0; i < QUEUE_DEPTH; i++)
			exercise_buffers(DATA_OPERATIONS, 100);
		for (typeof(*rings) *ring = rings; ring < rings + num_rings; ring++)
			for (size_t at = 0; at < ring->length; at += sizeof(uint64_t))
				CHECK(*(uint64_t *)((uint8_t *)ring->buf + at) >> 48 != 0xffff);

		for (int i = 0; i < 2; i++)
			EQUAL(ibv_destroy_qp(ends[i]->qp) || ibv_destroy_cq(ends[i]->send_cq) ||
			      ibv_destroy_cq(ends[i]->recv_cq), 0);
	}
}

/* Issues a valid command with up to two of its words corrupted. */
static void try_spoilt(uint32_t number, void *request, size_t length, size_t answers_at)
{
	size_t response_length = random() % 8 ? sizeof(response) : random() % 16 * 4UL;
	uint32_t *words = request;

	/* The response pointer stays valid or becomes unmapped, so that no other memory is hit. */
	for (int changes = random() % 3; changes; changes--) {
		size_t at = random() % (length / 4);

		if (at / 2 == answers_at / 8)
			((uint64_t *)request)[at / 2] = UNMAPPED;
		else
			words[at] = spoil(words[at]);
	}
	count(command(&b, number, request, random() % 16 ? length : random() % 32 * 4 % length,
		      response_length));
}

#define NO_RESPONSE	1000
#define TRY(name, answers_at, ...) do {							\
	typeof(__VA_ARGS__) wanted = __VA_ARGS__;					\
											\
	try_spoilt(IB_USER_VERBS_CMD_##name, &wanted, sizeof(wanted), answers_at);	\
} while (0)

static void create_objects(void)
{
	uint32_t pd = b.pd->handle, cq = b.send_cq->handle;
	struct ib_uverbs_create_ah address = { RESPONSE, .pd_handle = pd };

	memcpy(address.attr.grh.dgid, &gids[0], sizeof(*gids));
	address.attr.grh.sgid_index = b.attr.ah_attr.grh.sgid_index;
	address.attr.is_global = 1;
	address.attr.port_num = 1;

	TRY(CREATE_AH, 0, address);
	TRY(ALLOC_PD, 0, (struct ib_uverbs_alloc_pd){ RESPONSE });
	TRY(ALLOC_MW, 0, (struct ib_uverbs_alloc_mw){ RESPONSE, pd, 1 + random() % 2 });
	TRY(CREATE_CQ, 0, (struct ib_uverbs_create_cq){ RESPONSE, 0, 5, 0, -1 });
	TRY(CREATE_SRQ, 0, (struct ib_uverbs_create_srq){ RESPONSE, 0, pd, 5, 1 });
	TRY(CREATE_QP, 0, (struct ib_uverbs_create_qp){
		RESPONSE, 0, pd, cq, cq, 0, 5, 5, 1, 1, 0, 0, IBV_QPT_RC + random() % 3
	});
	TRY(REG_MR, 0, (struct ib_uverbs_reg_mr){
		RESPONSE, RESPONSE, sizeof(response), RESPONSE, pd,
		IBV_ACCESS_LOCAL_WRITE | (random() % 2 ? IBV_ACCESS_ON_DEMAND : 0)
	});
	TRY(OPEN_XRCD, 0, (struct ib_uverbs_open_xrcd){ RESPONSE, -1 });
}

static void use_objects(void)
{
	uint32_t qp = b.qp->handle, cq = b.recv_cq->handle;
	uint32_t srq = b.init.srq ? b.init.srq->handle : 0;
	struct ib_uverbs_attach_mcast group = { { 0xff, 5, [15] = 1 }, qp };
	struct {
		struct ib_uverbs_modify_srq core;
		struct rxe_modify_srq_cmd driver;
	} resize = { { srq, IBV_SRQ_MAX_WR, 200 }, { RESPONSE } };
	struct {
		struct ib_uverbs_post_recv core;
		struct ib_uverbs_recv_wr wr;
	} recv = { { RESPONSE, qp, 1, 0, sizeof(recv.wr) } };
	struct {
		struct ib_uverbs_post_send core;
		struct ib_uverbs_send_wr wr;
	} send = { { RESPONSE, qp, random() % 2, 0, sizeof(send.wr) } };

	TRY(QUERY_DEVICE, 0, (struct ib_uverbs_query_device){ RESPONSE });
	TRY(QUERY_PORT, 0, (struct ib_uverbs_query_port){ RESPONSE, 1 });
	TRY(QUERY_QP, 0, (struct ib_uverbs_query_qp){ RESPONSE, qp, -1 });
	TRY(QUERY_SRQ, 0, (struct ib_uverbs_query_srq){ RESPONSE, srq });
	TRY(REREG_MR, 0, (struct ib_uverbs_rereg_mr){ RESPONSE, b.mr->handle, 4 });
	TRY(POLL_CQ, 0, (struct ib_uverbs_poll_cq){ RESPONSE, cq, 1 });
	TRY(RESIZE_CQ, 0, (struct ib_uverbs_resize_cq){ RESPONSE, cq, 300 });
	TRY(REQ_NOTIFY_CQ, NO_RESPONSE, (struct ib_uverbs_req_notify_cq){ cq });
	TRY(MODIFY_SRQ, sizeof(resize.core), resize);
	TRY(MODIFY_QP, NO_RESPONSE, (struct ib_uverbs_modify_qp){
		.qp_handle = qp, .attr_mask = IBV_QP_STATE, .qp_state = random() % 8 ? 3 : 4,
	});
	TRY(POST_SEND, 0, send);
	TRY(POST_RECV, 0, recv);
	recv.core.qp_handle = srq;
	TRY(POST_SRQ_RECV, 0, recv);
	TRY(ATTACH_MCAST, NO_RESPONSE, group);
	TRY(DETACH_MCAST, NO_RESPONSE, group);
}

/* Handles count up from 0, so a small random handle can name any object of the context. */
static void destroy_objects(void)
{
	uint32_t any = random() % 100;

	TRY(DESTROY_QP, 0, (struct ib_uverbs_destroy_qp){ RESPONSE, any });
	TRY(DESTROY_CQ, 0, (struct ib_uverbs_destroy_cq){ RESPONSE, any });
	TRY(DESTROY_SRQ, 0, (struct ib_uverbs_destroy_srq){ RESPONSE, any });
	TRY(DESTROY_AH, NO_RESPONSE, (struct ib_uverbs_destroy_ah){ any });
	TRY(DEREG_MR, NO_RESPONSE, (struct ib_uverbs_dereg_mr){ any });
	TRY(DEALLOC_MW, NO_RESPONSE, (struct ib_uverbs_dealloc_mw){ any });
	TRY(DEALLOC_PD, NO_RESPONSE, (struct ib_uverbs_dealloc_pd){ any });
}

static void play_with_verbs(void)
{
	for (int i = 0; i < 30; i++) {
		create_objects();
		use_objects();
		if (i > 15)
			destroy_objects();
	}
}

static void every_verb_gets_wrong_arguments(void)
{
	in_rounds(play_with_verbs);
}

static void *keep_busy(void *unused)
{
	struct ibv_wc wc;

	while (!stopping) {
		post_anything();
		while (ibv_poll_cq(a.send_cq, 1, &wc) > 0)
			count(!wc.status);
		while (ibv_poll_cq(b.recv_cq, 1, &wc) > 0)
			;
	}
	return unused;
}

static void pull_away(const struct end *end)
{
	const struct ib_uverbs_destroy_qp qp = { RESPONSE, end->qp->handle };

	switch (random() % 4) {
	case 0:
		CHECK(COMMAND(end, DEREG_MR, (struct ib_uverbs_dereg_mr){ end->mr->handle }));
		break;
	case 1:
		COMMAND(&a, DESTROY_AH, (struct ib_uverbs_destroy_ah){ ah->handle });
		break;
	default:
		while (!COMMAND(end, DESTROY_QP, qp))
			EQUAL(errno, EBUSY);
	}
}

static void await_increase(const atomic_long *count)
{
	long before = *count;

	for (int waited_ms = 0; *count == before; waited_ms++) {
		CHECK(waited_ms < patience_ms);
		usleep(1000);
	}
}

static void play_races(void)
{
	pthread_t thread;

	/* The random changes below need not meet a request, so the first one waits until it has. */
	EQUAL(pthread_create(&thread, NULL, keep_busy, NULL), 0);
	await_increase(&tally->accepted);
	move_to(&a, IBV_QPS_ERR);
	await_increase(&tally->refused);
	reconnect();

	for (int i = 0; i < 20; i++) {
		struct ibv_qp_attr attr = { random() % 2 ? IBV_QPS_SQD : IBV_QPS_ERR };
		struct end *end = ends[random() % 2];

		usleep(random() % 3000);
		ibv_resize_cq(random() % 2 ? a.send_cq : b.recv_cq, 256 + random() % 1000);
		if (b.init.srq)
			ibv_modify_srq(b.init.srq, &(struct ibv_srq_attr){ 64 + random() % 1000 },
				       IBV_SRQ_MAX_WR);
		ibv_modify_qp(end->qp, &attr, IBV_QP_STATE);
		reconnect();
	}

	/* The keep_busy() thread is never joined, and runs until the process ends. */
	pull_away(&a);
	pull_away(&b);
	usleep(5000);
}

static void destroy_and_modify_race_with_traffic(void)
{
	in_rounds(play_races);
}

const struct test_case hostile_cases[] = {
	CASE(rings_are_rewritten_in_use),
	CASE(rings_hold_nothing_of_the_kernel),
	CASE(every_verb_gets_wrong_arguments),
	CASE(destroy_and_modify_race_with_traffic),
	{}
};
