// SPDX-License-Identifier: GPL-2.0
/*
 * These cases need a link that carries packets one by one, with no GSO, and drops the sixth of
 * every 17 request packets. The return path must drop with a different period, because with the
 * same one its drops could fall on every NAK. The UC cases predict which packets are lost, so they
 * must run first. Each sends a multiple of 17 packets, which keeps the pattern aligned.
 */
#include <arpa/inet.h>
#include <string.h>

#include "lib/operation.h"

#define PERIOD		17
#define LOST		5
#define PACKETS		4	/* per message; losses hit each of the four positions */
#define LENGTH		(PACKETS * 1024 - 100)
#define MESSAGES	(2 * PERIOD)
#define ATOMICS		512

static bool survives(int message)
{
	for (int packet = message * PACKETS; packet < (message + 1) * PACKETS; packet++)
		if (packet % PERIOD == LOST)
			return false;
	return true;
}

/* A message that loses a packet is dropped whole, and the next message uses its receive. */
static void lose_messages(enum ibv_wr_opcode opcode)
{
	int received = 0;

	open_ends_as(IBV_QPT_UC);
	connect_ends();
	for (int id = 0; id < MESSAGES; id++)
		post_receive(&b, 0, LENGTH, id);

	for (int message = 0; message < MESSAGES; message++) {
		struct ibv_sge local = sge(&a, 0, LENGTH);
		struct ibv_send_wr wr = request(&a, opcode, &local);
		struct ibv_wc wc;

		describe("(message %d)", message);
		fill(a.buffer, LENGTH);
		wr.imm_data = htonl(message);
		post(&a, &wr);
		expect_completion(a.send_cq, IBV_WC_SUCCESS, 0);
		if (!survives(message))
			continue;

		wc = expect_completion(b.recv_cq, IBV_WC_SUCCESS, received++);
		EQUAL(ntohl(wc.imm_data), message);
		EQUAL(wc.byte_len, LENGTH);
		CHECK(!memcmp(b.buffer, a.buffer, LENGTH));
	}
	expect_no_completion(b.recv_cq);
	CHECK(is_untouched(b.buffer + LENGTH, BUFFER_SIZE - LENGTH));
}

static void uc_send(void)
{
	lose_messages(IBV_WR_SEND_WITH_IMM);
}

static void uc_write(void)
{
	lose_messages(IBV_WR_RDMA_WRITE_WITH_IMM);
}

/* Posts an atomic that raises the word by one, and so must return @number. */
static void post_increment(int number)
{
	struct ibv_sge local = sge(&a, 8 * number, 8);
	struct ibv_send_wr wr = request(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, &local);

	wr.wr_id = number;
	wr.wr.atomic.rkey = b.mr->rkey;
	wr.wr.atomic.compare_add = 1;
	if (number % 3 == 0) {
		wr.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
		wr.wr.atomic.compare_add = number;
		wr.wr.atomic.swap = number + 1;
	}
	post(&a, &wr);
}

static void atomics_run_once(void)
{
	long long duplicates;

	open_ends();
	a.attr.timeout = 14;	/* 67 ms */
	connect_ends();
	duplicates = counter(&b, "duplicate_request");
	memset(b.buffer, 0, 8);

	for (int posted = 0, done = 0; done < ATOMICS; done++) {
		while (posted < ATOMICS && posted < done + QUEUE_DEPTH)
			post_increment(posted++);
		expect_completion(a.send_cq, IBV_WC_SUCCESS, done);
		EQUAL(((uint64_t *)a.buffer)[done], done);
	}
	CHECK(counter(&b, "duplicate_request") > duplicates);
	EQUAL(*(uint64_t *)b.buffer, ATOMICS);
}

static void every_rc_operation(void)
{
	open_ends();
	a.attr.timeout = 14;
	a.send_ops = EXTENDED_OPS;
	connect_ends();
	for (int round = 0; round < PERIOD; round++)
		exercise_buffers(ALL_OPERATIONS, 1 + 500 * round);
}

const struct test_case loss_cases[] = {
	CASE(uc_send),
	CASE(uc_write),
	CASE(atomics_run_once),
	CASE(every_rc_operation),
	{}
};
