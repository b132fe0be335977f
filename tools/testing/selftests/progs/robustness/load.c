// SPDX-License-Identifier: GPL-2.0
/* Many objects at once, and memory that runs out. COUNT in the environment says how many. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/operation.h"

#define MESSAGE		64
#define MEBIBYTE	(1024 * 1024UL)

static int wanted(void)
{
	CHECK(getenv("COUNT"));
	return atoi(getenv("COUNT"));
}

static int timers_of_the_module(void)
{
	FILE *list = fopen("/proc/timer_list", "r");
	char line[256];
	int count = 0;

	CHECK(list);
	while (fgets(line, sizeof(line), list))
		count += !!strstr(line, "timer_fired");
	fclose(list);
	return count;
}

static void await_timers(bool running)
{
	for (int waits = 0; !!timers_of_the_module() != running; waits++) {
		CHECK(waits < patience_ms / 100);
		usleep(100000);
	}
}

static void post_slot(const struct ibv_mr *mr, int i)
{
	struct ibv_sge slot = { (uintptr_t)mr->addr + i * MESSAGE, MESSAGE, mr->lkey };

	post_receive_list(&b, &slot, 1, i);
}

/*
 * Connects COUNT pairs of QPs, and posts one SEND on each pair before it polls for any completion.
 * Once all have completed, no timer may still run.
 */
static void qps(void)
{
	int count = wanted();
	struct ibv_qp **senders = calloc(count, sizeof(*senders));
	uint8_t *arrived = calloc(count, MESSAGE);
	struct ibv_mr *mr;

	open_ends();
	mr = register_memory(b.pd, arrived, count * MESSAGE, IBV_ACCESS_LOCAL_WRITE);
	a.init.send_cq = create_cq_of(&a, count);
	b.init.recv_cq = create_cq_of(&b, count);
	a.init.cap = (struct ibv_qp_cap){ 1, 1, 1, 1 };
	b.init.cap = a.init.cap;
	a.attr.timeout = 19;
	fill(a.buffer, count + MESSAGE);

	for (int i = 0; i < count; i++) {
		connect_ends();
		senders[i] = a.qp;
		if (i < count - 1)
			post_slot(mr, i);
	}
	for (int i = 0; i < count; i++) {
		struct ibv_sge local = sge(&a, i, MESSAGE);
		struct ibv_send_wr wr = request(&a, IBV_WR_SEND, &local);

		a.qp = senders[i];
		post(&a, &wr);
	}
	/*
	 * The last message has no receive yet, so its RNR timer runs however soon the others
	 * arrive.
	 */
	await_timers(true);
	post_slot(mr, count - 1);

	for (int i = 0; i < count; i++) {
		struct ibv_wc wc = next_completion(b.init.recv_cq);

		EQUAL(wc.status | next_completion(a.init.send_cq).status, IBV_WC_SUCCESS);
		CHECK(!memcmp(arrived + wc.wr_id * MESSAGE, a.buffer + wc.wr_id, MESSAGE));
	}
	await_timers(false);
}

/* Registers COUNT MRs, each over one word of the buffer. */
static void mrs(void)
{
	int count = wanted();
	struct ibv_mr **regions = calloc(count, sizeof(*regions));

	open_and_connect();
	for (int i = 0; i < count; i++)
		regions[i] = register_memory(b.pd, b.buffer + i * 4, 4, ALL_ACCESS);
	for (int i = 0; i < count; i += 97)
		exercise(WRITE, place_in(a.mr, 0), place_in(regions[i], 0), 4);
	for (int i = 0; i < count; i++)
		EQUAL(ibv_dereg_mr(regions[i]), 0);
}

/* Maps the same mebibyte repeatedly, so that a long buffer fits in any guest. */
static void use_repeated_memory(struct end *end, size_t length)
{
	int fd = memfd_create("repeated", 0);

	EQUAL(ftruncate(fd, MEBIBYTE), 0);
	end->buffer = map_memory(length, MAP_PRIVATE | MAP_NORESERVE, -1);
	for (size_t at = 0; at < length; at += MEBIBYTE)
		CHECK(mmap(end->buffer + at, MEBIBYTE, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED);
	end->mr = register_memory(end->pd, end->buffer, length, ALL_ACCESS);
	fill(end->buffer, MEBIBYTE);
}

/* During a READ of COUNT MiB, another QP must complete at least one message for every 16 MiB. */
static void long_read(void)
{
	size_t length = wanted() * MEBIBYTE;
	struct end reader, source;
	struct ibv_wc wc;
	int messages = 0;

	open_ends();
	use_repeated_memory(&a, length);
	use_repeated_memory(&b, length);
	connect_ends();
	reader = a;
	source = b;

	open_and_connect();
	post(&reader, &(struct ibv_send_wr){
		.opcode = IBV_WR_RDMA_READ,
		.sg_list = &(struct ibv_sge){ (uintptr_t)reader.buffer, length, reader.mr->lkey },
		.num_sge = 1,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)source.buffer, source.mr->rkey },
	});
	for (; !ibv_poll_cq(reader.send_cq, 1, &wc); messages++)
		exercise(SEND, place_in(a.mr, 0), place_in(b.mr, 0), MESSAGE);

	EQUAL(wc.status, IBV_WC_SUCCESS);
	CHECK(!memcmp(reader.buffer, source.buffer, MEBIBYTE));
	describe("(%d messages)", messages);
	CHECK(messages >= wanted() / 16);
}

/* Each UC QP writes a gibibyte to itself. The process exits without waiting for any of them. */
static void endless_writes(void)
{
	size_t length = 1024 * MEBIBYTE;
	struct ibv_qp **qps = calloc(wanted(), sizeof(*qps));

	open_ends_as(IBV_QPT_UC);
	use_repeated_memory(&a, length);
	a.init.cap = (struct ibv_qp_cap){ 1, 1, 1, 1 };
	a.attr.ah_attr.grh.dgid = gids[0];
	a.attr.rq_psn = a.attr.sq_psn;
	for (int i = 0; i < wanted(); i++) {
		create_qp_of(&a);
		a.attr.dest_qp_num = a.qp->qp_num;
		bring_up(&a);
		qps[i] = a.qp;
	}

	b = a;
	for (int i = 0; i < wanted(); i++) {
		a.qp = qps[i];
		post_simple(&a, IBV_WR_RDMA_WRITE, length, 0);
	}
}

/* Runs in a cgroup limited to 160 MiB. Each of the largest queues takes 64 MiB or more. */
static void memory_limit(void)
{
	struct ibv_cq *cqs[2];

	open_ends();
	for (int i = 0; i < 2; i++)
		cqs[i] = create_cq_of(&a, limits().max_cqe);
	REFUSED(ibv_create_cq(a.context, limits().max_cqe, NULL, NULL, 0), ENOMEM);
	EQUAL(ibv_resize_cq(a.send_cq, limits().max_cqe), ENOMEM);
	for (int i = 0; i < 2; i++)
		EQUAL(ibv_destroy_cq(cqs[i]), 0);

	a.init.cap = (struct ibv_qp_cap){ limits().max_qp_wr, 1, 1, 1, 1024 };
	connect_ends();
	REFUSED(ibv_create_qp(a.pd, &a.init), ENOMEM);
	exercise_buffers(DATA_OPERATIONS, PAGE);
}

/* Runs in a cgroup that allows one context and ten objects on a's device. open_ends() uses four. */
static void rdma_limit(void)
{
	open_ends();
	CHECK(!ibv_open_device(devices[0]));
	for (int i = 4; i < 10; i++)
		CHECK(ibv_alloc_pd(a.context));
	REFUSED(ibv_alloc_pd(a.context), EAGAIN);
	REFUSED(ibv_create_qp(a.pd, &a.init), EAGAIN);
}

/* The process prints its PID and stops itself. The test removes a's device before it continues. */
static void removal_while_stopped(void)
{
	struct ibv_sge local;
	struct ibv_send_wr wr, *bad;

	open_and_connect();
	exercise_buffers(DATA_OPERATIONS, PAGE);
	local = sge(&a, 0, PAGE);
	wr = request(&a, IBV_WR_RDMA_WRITE, &local);
	printf("%d\n", getpid());
	raise(SIGSTOP);

	expect_event(&a, IBV_EVENT_DEVICE_FATAL);
	EQUAL(ibv_post_send(a.qp, &wr, &bad), EIO);
	REFUSED(ibv_alloc_pd(a.context), EIO);
	EQUAL(ibv_poll_cq(a.send_cq, 1, &(struct ibv_wc){}), 0);
}

const struct test_case load_cases[] = {
	CASE(qps),
	CASE(mrs),
	CASE(long_read),
	CASE(endless_writes),
	CASE(memory_limit),
	CASE(rdma_limit),
	CASE(removal_while_stopped),
	{}
};
