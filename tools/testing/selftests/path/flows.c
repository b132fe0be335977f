// SPDX-License-Identifier: GPL-2.0
/*
 * flows DEVICE ADDRESS DEVICE ADDRESS SECONDS[,SECONDS]... FLOW...
 *
 * Keeps a QP busy for each FLOW, and compares every byte that it moves. After each phase of so
 * many seconds it prints a line, with the Mb/s of each. A FLOW is a list, with commas, of:
 *
 *	write, read or send	what it does
 *	size=N, depth=N		bytes in a message, and messages under way
 *	class=N, sl=N, static=N	for the address vector
 *	timeout=N		the code
 *	limit=RATE, min=RATE	for "shca rate set", on the QP that sends the data
 *	phases=N		it falls idle after as many
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../verbs/end.h"

#define MAX_FLOWS	16
#define STRIDE		4099	/* between the sources of two messages, so that they differ */

enum { WRITE, READ, SEND, SIZE, DEPTH, CLASS, SL, STATIC, TIMEOUT, LIMIT, MIN, PHASES, KEYS };

static char *const keys[KEYS + 1] = {
	"write", "read", "send", "size", "depth", "class", "sl", "static", "timeout", "limit",
	"min", "phases",
};

struct flow {
	struct end requester, responder;
	struct end *source;
	struct ibv_mr *slots;		/* at the other end, one for each message under way */
	enum ibv_wr_opcode opcode;
	unsigned int size, depth, phases;
	uint64_t posted, done, reported;
};

static struct flow flows[MAX_FLOWS];
static int num_flows;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static unsigned int number_or(const char *value, unsigned int otherwise)
{
	return value ? strtoul(value, NULL, 0) : otherwise;
}

static void set_rate(const struct end *end, int key, const char *rate)
{
	char command[256];

	snprintf(command, sizeof(command), "shca rate set %s qp %u %s %s",
		 ibv_get_device_name(end->context->device), end->qp->qp_num, keys[key], rate);
	CHECK(!rate || !system(command));
}

static void connect_flow_end(struct end *end, const struct end *peer, char **values)
{
	struct ibv_port_attr port;

	EQUAL(ibv_query_port(end->context, 1, &port), 0);
	end->attr.path_mtu = port.active_mtu;
	end->attr.dest_qp_num = peer->qp->qp_num;
	end->attr.max_rd_atomic = 16;
	end->attr.max_dest_rd_atomic = 16;
	end->attr.timeout = number_or(values[TIMEOUT], 14);
	end->attr.ah_attr.grh.traffic_class = number_or(values[CLASS], 0);
	end->attr.ah_attr.sl = number_or(values[SL], 0);
	end->attr.ah_attr.static_rate = number_or(values[STATIC], 0);
	bring_up(end);
}

static void open_flow(struct flow *flow, char *options)
{
	char *values[KEYS] = {}, *value;
	size_t length;

	*flow = (struct flow){ .requester = a, .responder = b };
	while (*options) {
		int key = getsubopt(&options, keys, &value);

		if (key < 0)
			errx(2, "%s is nothing that a flow takes", value);
		values[key] = value ?: "";
	}

	flow->opcode = values[READ] ? IBV_WR_RDMA_READ : values[SEND] ? IBV_WR_SEND :
									IBV_WR_RDMA_WRITE;
	flow->source = values[READ] ? &flow->responder : &flow->requester;
	flow->size = number_or(values[SIZE], 65536);
	flow->depth = number_or(values[DEPTH], 16);
	flow->phases = number_or(values[PHASES], -1);
	CHECK(flow->size < BUFFER_SIZE && flow->depth <= QUEUE_DEPTH);

	length = (size_t)flow->size * flow->depth;
	flow->slots = register_memory(values[READ] ? a.pd : b.pd, malloc(length), length,
				      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	create_qp_of(&flow->requester);
	create_qp_of(&flow->responder);
	connect_flow_end(&flow->requester, &flow->responder, values);
	connect_flow_end(&flow->responder, &flow->requester, values);
	set_rate(flow->source, LIMIT, values[LIMIT]);
	set_rate(flow->source, MIN, values[MIN]);
}

static struct ibv_sge source_of(struct flow *flow, uint64_t message)
{
	return sge(flow->source, message * STRIDE % (BUFFER_SIZE - flow->size), flow->size);
}

static struct ibv_sge slot_of(const struct flow *flow, uint64_t message)
{
	return (struct ibv_sge){
		(uintptr_t)flow->slots->addr + message % flow->depth * flow->size, flow->size,
		flow->slots->lkey
	};
}

static void post_next(struct flow *flow)
{
	struct ibv_sge source = source_of(flow, flow->posted), slot = slot_of(flow, flow->posted);
	bool reads = flow->opcode == IBV_WR_RDMA_READ;
	struct ibv_send_wr wr = {
		.wr_id = flow - flows,
		.opcode = flow->opcode,
		.sg_list = reads ? &slot : &source,
		.num_sge = 1,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma.remote_addr = reads ? source.addr : slot.addr,
		.wr.rdma.rkey = reads ? b.mr->rkey : flow->slots->rkey,
	};

	if (flow->opcode == IBV_WR_SEND)
		post_receive_list(&flow->responder, &slot, 1, 0);
	post(&flow->requester, &wr);
	flow->posted++;
}

/* False if nothing has completed. */
static bool take_completions(void)
{
	struct ibv_wc wcs[QUEUE_DEPTH];
	int count = ibv_poll_cq(b.recv_cq, QUEUE_DEPTH, wcs);

	for (int i = 0; i < count; i++)
		EQUAL(wcs[i].status, IBV_WC_SUCCESS);

	count = ibv_poll_cq(a.send_cq, QUEUE_DEPTH, wcs);
	for (int i = 0; i < count; i++) {
		struct flow *flow = &flows[wcs[i].wr_id];

		describe("(flow %lu, message %lu)", wcs[i].wr_id, flow->done);
		EQUAL(wcs[i].status, IBV_WC_SUCCESS);
		CHECK(!memcmp((void *)slot_of(flow, flow->done).addr,
			      (void *)source_of(flow, flow->done).addr, flow->size));
		flow->done++;
	}
	return count;
}

static void run_phase(unsigned int phase, double seconds)
{
	double start = now();

	while (now() < start + seconds) {
		for (struct flow *flow = flows; flow < flows + num_flows; flow++)
			while (phase < flow->phases && flow->posted < flow->done + flow->depth)
				post_next(flow);
		if (!take_completions())
			usleep(1000);
	}

	seconds = now() - start;
	for (struct flow *flow = flows; flow < flows + num_flows; flow++) {
		printf("%s%g", flow == flows ? "" : " ",
		       (flow->done - flow->reported) * flow->size * 8 / seconds / 1e6);
		flow->reported = flow->done;
	}
	printf("\n");
}

static void drain(void)
{
	double deadline = now() + 60;

	for (struct flow *flow = flows; flow < flows + num_flows; flow++) {
		while (flow->done < flow->posted) {
			CHECK(now() < deadline);
			if (!take_completions())
				usleep(1000);
		}
	}
}

int main(int argc, char **argv)
{
	unsigned int phase = 0;

	num_flows = argc - 6;
	if (num_flows < 1 || num_flows > MAX_FLOWS)
		errx(2, "usage: flows DEVICE ADDRESS DEVICE ADDRESS SECONDS[,SECONDS]... FLOW...");

	setlinebuf(stdout);
	find_devices(argv + 1);
	open_ends();
	a.send_cq = create_cq_of(&a, MAX_FLOWS * QUEUE_DEPTH);
	b.recv_cq = create_cq_of(&b, 2 * MAX_FLOWS * QUEUE_DEPTH);
	a.init.send_cq = a.send_cq;
	b.init.recv_cq = b.recv_cq;
	fill(a.buffer, BUFFER_SIZE);
	fill(b.buffer, BUFFER_SIZE);
	for (int i = 0; i < num_flows; i++)
		open_flow(&flows[i], argv[6 + i]);

	for (char *rest = argv[5], *seconds; (seconds = strsep(&rest, ",")); phase++)
		run_phase(phase, atof(seconds));
	drain();
	return 0;
}
