// SPDX-License-Identifier: GPL-2.0
/*
 * Cases between two hosts. Each host runs the same cases, with the other's address as the second,
 * and they alternate as requester. End a is local, and end b holds only what the other host told
 * us. Both hosts make the same fill() calls, so each knows which bytes to expect.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "multicast.h"
#include "lib/operation.h"

#define TCP_PORT	18516
#define LENGTH		20001
#define TARGET		(BUFFER_SIZE / 2)	/* the other host's requests go here */

static int line;
static bool requesting;
static struct place source, target, remote;

/* Swaps @data with the other host over TCP, which also acts as a barrier. */
static void trade(void *data, size_t length)
{
	EQUAL(write(line, data, length), length);
	EQUAL(recv(line, data, length, MSG_WAITALL), length);
}

static void meet(void)
{
	trade(&(char){ 0 }, 1);
}

static void call_the_other_host(void)
{
	struct sockaddr_in6 address = { AF_INET6, htons(TCP_PORT) };
	bool calls = memcmp(&gids[0], &gids[1], sizeof(*gids)) < 0;
	int on = 1;

	memcpy(&address.sin6_addr, &gids[calls], sizeof(*gids));
	line = socket(AF_INET6, SOCK_STREAM, 0);
	if (calls) {
		for (int tries = 0; connect(line, (void *)&address, sizeof(address)); tries++) {
			CHECK(tries < patience_ms / 10);
			usleep(10000);
		}
	} else {
		int listener = line;

		EQUAL(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)), 0);
		EQUAL(bind(listener, (void *)&address, sizeof(address)), 0);
		EQUAL(listen(listener, 1), 0);
		CHECK(becomes_readable(listener, patience_ms));
		line = accept(listener, NULL, NULL);
		close(listener);
	}
	EQUAL(setsockopt(line, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), 0);
	requesting = calls;
}

static void offer(struct place place)
{
	remote = place;
	trade(&remote, sizeof(remote));
}

static void take_turns(enum ibv_qp_type type, void (*turn)(void))
{
	call_the_other_host();
	for (int round = 0; round < 2; round++, requesting = !requesting) {
		open_end(&a, 0);
		a.init.qp_type = type;
		if (type == IBV_QPT_RC)
			a.send_ops = EXTENDED_OPS;
		/* rdma_rxe needs the FLUSH access flags on the QP as well as on the MR. */
		a.attr.qp_access_flags |= IBV_ACCESS_FLUSH_GLOBAL | IBV_ACCESS_FLUSH_PERSISTENT;
		a.attr.rq_psn = a.attr.sq_psn;
		create_qp_of(&a);
		a.attr.dest_qp_num = a.qp->qp_num;
		trade(&a.attr.dest_qp_num, sizeof(a.attr.dest_qp_num));
		bring_up(&a);

		b.mr = a.mr;	/* request() needs b.mr; post_request() replaces the key */
		source = place_in(a.mr, 0);
		target = place_in(a.mr, TARGET);
		offer(target);
		turn();
		meet();
	}
}

static void expect_success(enum ibv_wc_opcode opcode)
{
	EQUAL(expect_completion(a.send_cq, IBV_WC_SUCCESS, 0).opcode, opcode);
}

static void push(int operation, uint32_t length)
{
	const struct operation *op = &operations[operation];

	describe("(opcode %d, %u bytes, requesting %d)", op->opcode, length, requesting);
	fill(source.bytes, length);
	if (!requesting && op->arrives_as)
		post_receive(&a, TARGET, length, 0);
	meet();

	if (requesting) {
		post_request(operation, source, remote, length);
		expect_success(op->completes_as);
		return;
	}
	if (op->arrives_as) {
		struct ibv_wc wc = expect_completion(a.recv_cq, IBV_WC_SUCCESS, 0);

		EQUAL(wc.opcode, op->arrives_as);
		EQUAL(wc.byte_len, length);
		if (op->immediate)
			EQUAL(ntohl(wc.imm_data), IMMEDIATE);
	}
	CHECK(becomes_equal(target.bytes, source.bytes, length));
}

/* Reads back what push() has written. */
static void pull(uint32_t length)
{
	if (!requesting)
		return;
	post_request(READ, target, remote, length);
	expect_success(IBV_WC_RDMA_READ);
	CHECK(!memcmp(target.bytes, source.bytes, length));
}

static void push_each(void)
{
	static const uint32_t lengths[] = { 1, 1024, 1025, LENGTH };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		for (int operation = 0; operation < UC_OPERATIONS; operation++)
			push(operation, lengths[i]);
}

static void push_and_pull(void)
{
	push_each();
	pull(LENGTH);
}

static void rc(void)
{
	take_turns(IBV_QPT_RC, push_and_pull);
}

static void uc(void)
{
	take_turns(IBV_QPT_UC, push_each);
}

static void change_word(int operation, uint64_t before, uint64_t after)
{
	describe("(opcode %d, requesting %d)", operations[operation].opcode, requesting);
	*(uint64_t *)target.bytes = before;
	*(uint64_t *)source.bytes = 0;
	meet();
	if (requesting) {
		post_request(operation, source, remote, 8);
		expect_success(operations[operation].completes_as);
		EQUAL(*(uint64_t *)source.bytes, before);
	}
	meet();
	EQUAL(*(uint64_t *)target.bytes, requesting ? before : after);
}

static void change_words(void)
{
	change_word(COMPARE_SWAP, COMPARED, OPERAND);
	change_word(COMPARE_SWAP, COMPARED + 1, COMPARED + 1);
	change_word(FETCH_ADD, COMPARED, COMPARED + OPERAND);
}

static void atomics(void)
{
	take_turns(IBV_QPT_RC, change_words);
}

static void write_words(void)
{
	push(ATOMIC_WRITE, 8);
	push(ATOMIC_WRITE, 8);
	pull(8);
	CHECK(is_untouched(target.bytes + 8, 8));
}

static void atomic_write(void)
{
	take_turns(IBV_QPT_RC, write_words);
}

static void write_and_flush(void)
{
	for (int selectivity = IBV_FLUSH_RANGE; selectivity <= IBV_FLUSH_MR; selectivity++) {
		push(WRITE, LENGTH);
		if (requesting) {
			post_flush(remote, LENGTH, IBV_FLUSH_GLOBAL, selectivity);
			expect_success(IBV_WC_FLUSH);
		}
		pull(LENGTH);
	}
	if (requesting) {
		post_flush(remote, LENGTH, IBV_FLUSH_PERSISTENT, IBV_FLUSH_RANGE);
		expect_completion(a.send_cq, IBV_WC_REM_ACCESS_ERR, 0);
	}
}

static void flush(void)
{
	take_turns(IBV_QPT_RC, write_and_flush);
}

static void use_window(enum ibv_mw_type type)
{
	const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND;
	struct ibv_mw_bind_info info = {
		register_memory(a.pd, a.buffer, BUFFER_SIZE, access), target.address, LENGTH,
		REMOTE_ACCESS,
	};
	struct ibv_mw *mw = ibv_alloc_mw(a.pd, type);

	CHECK(mw);
	offer(bind_window(&a, mw, info));
	change_words();
	push(WRITE, LENGTH);
	pull(LENGTH);
	post_receive(&a, 0, 0, 0);
	meet();

	if (type == IBV_MW_TYPE_1) {
		bind_window(&a, mw, info);
	} else if (requesting) {
		post_invalidation(&a, IBV_WR_SEND_WITH_INV, remote.rkey);
		expect_success(IBV_WC_SEND);
	} else {
		EQUAL(expect_completion(a.recv_cq, IBV_WC_SUCCESS, 0).invalidated_rkey, mw->rkey);
	}
	meet();

	/* However the MW was invalidated, its old R_Key must now be refused. */
	if (requesting) {
		post_request(WRITE, place_in(a.mr, LENGTH), remote, 100);
		expect_completion(a.send_cq, IBV_WC_REM_ACCESS_ERR, 0);
	}
	meet();
	CHECK(!memcmp(target.bytes, source.bytes, LENGTH));
}

static void use_type_1(void)
{
	use_window(IBV_MW_TYPE_1);
}

static void window_1(void)
{
	take_turns(IBV_QPT_RC, use_type_1);
}

static void use_type_2(void)
{
	use_window(IBV_MW_TYPE_2);
}

static void window_2(void)
{
	take_turns(IBV_QPT_RC, use_type_2);
}

/* A NIC's filter learns of a group a little later than the host does. */
static void probe_until_joined(void)
{
	bool arrived = false;

	for (int probes = 0; !arrived; probes++) {
		struct ibv_wc wc;

		CHECK(probes < QUEUE_DEPTH - 1);
		if (requesting)
			send_to_group(0, 0);
		usleep(50000);
		if (requesting) {
			trade(&arrived, sizeof(arrived));
		} else {
			arrived = ibv_poll_cq(a.recv_cq, 1, &wc);
			trade(&(bool){ arrived }, sizeof(arrived));
		}
	}
}

static void send_while_attached(void)
{
	const uint32_t length = 700, sender = a.attr.dest_qp_num;
	struct ibv_wc wc;

	if (!requesting) {
		for (int i = 0; i <= QUEUE_DEPTH; i++)
			post_receive(&a, TARGET, PAGE, 0);
		EQUAL(attach(a.qp, 0), 0);
	}
	probe_until_joined();

	if (requesting) {
		send_to_group(0, length);
		meet();
		send_to_group(0, length);
		meet();
		return;
	}

	fill(source.bytes, length);
	do {
		wc = expect_completion(a.recv_cq, IBV_WC_SUCCESS, 0);
	} while (wc.byte_len == GRH);
	EQUAL(wc.byte_len, GRH + length);
	EQUAL(wc.src_qp, sender);
	CHECK(!memcmp(target.bytes + GRH, source.bytes, length));

	EQUAL(detach(a.qp, 0), 0);
	fill(source.bytes, length);
	meet();
	meet();
	expect_no_completion(a.recv_cq);
}

static void multicast(void)
{
	take_turns(IBV_QPT_UD, send_while_attached);
}

const struct test_case peer_cases[] = {
	CASE(rc),
	CASE(uc),
	CASE(atomics),
	CASE(atomic_write),
	CASE(flush),
	CASE(window_1),
	CASE(window_2),
	CASE(multicast),
	{}
};
