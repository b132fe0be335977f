// SPDX-License-Identifier: GPL-2.0
/*
 * flows DEVICE ADDRESS DEVICE ADDRESS SECONDS[,SECONDS]... FLOW...
 *
 * Keeps a QP busy for each FLOW, and compares every byte that it moves. After each phase of so
 * many seconds it prints a line, with the Mb/s of each. A FLOW is a list, with commas, of:
 *
 *	write, read, send, add	the operation (add is fetch-and-add)
 *	count=N			N identical flows
 *	back			its requester is on the second device
 *	size=N, depth=N		bytes in a message, and messages under way
 *	class=N, sl=N, static=N	for the address vector
 *	timeout=N		the ACK timeout code
 *	limit=RATE, min=RATE	for "shca rate set", on the QP that sends the data
 *	phases=N		the flow falls idle after N phases
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "lib/end.h"

#define MAX_FLOWS	2048
#define MAX_COMPLETIONS	8192
#define STRIDE		4099	/* offset between messages' sources, so they differ */

enum {
	WRITE, READ, SEND, ADD, COUNT, BACK, SIZE, DEPTH, CLASS, SL, STATIC, TIMEOUT, LIMIT, MIN,
	PHASES, KEYS
};

static char *const keys[KEYS + 1] = {
	"write", "read", "send", "add", "count", "back", "size", "depth", "class", "sl", "static",
	"timeout", "limit", "min", "phases",
};

struct flow {
	struct end requester, responder;
	struct end *source;
	struct ibv_mr *slots;		/* destination buffers, one for each message under way */
	struct ibv_mr *sum;		/* the word that an "add" flow adds to */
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

static struct ibv_mr *zeroes_at(const struct end *end, size_t length)
{
	return register_memory(end->pd, calloc(1, length), length,
			       IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);
}

static void open_flow(struct flow *flow, char **values)
{
	bool fetches = values[READ] || values[ADD];
	static unsigned int under_way;

	*flow = (struct flow){ values[BACK] ? b : a, values[BACK] ? a : b };
	flow->opcode = values[READ] ? IBV_WR_RDMA_READ : values[SEND] ? IBV_WR_SEND :
		       values[ADD] ? IBV_WR_ATOMIC_FETCH_AND_ADD : IBV_WR_RDMA_WRITE;
	flow->source = fetches ? &flow->responder : &flow->requester;
	flow->size = values[ADD] ? sizeof(uint64_t) : number_or(values[SIZE], 65536);
	flow->depth = number_or(values[DEPTH], 16);
	flow->phases = number_or(values[PHASES], -1);
	under_way += flow->depth;
	CHECK(flow->size < BUFFER_SIZE && flow->depth <= QUEUE_DEPTH);
	CHECK(under_way <= MAX_COMPLETIONS);

	flow->slots = zeroes_at(fetches ? &flow->requester : &flow->responder,
				(size_t)flow->size * flow->depth);
	if (values[ADD])
		flow->sum = zeroes_at(&flow->responder, sizeof(uint64_t));
	create_qp_of(&flow->requester);
	create_qp_of(&flow->responder);
	connect_flow_end(&flow->requester, &flow->responder, values);
	connect_flow_end(&flow->responder, &flow->requester, values);
	set_rate(flow->source, LIMIT, values[LIMIT]);
	set_rate(flow->source, MIN, values[MIN]);
}

static void open_flows(char *options)
{
	char *values[KEYS] = {}, *value;

	while (*options) {
		int key = getsubopt(&options, keys, &value);

		if (key < 0)
			errx(2, "%s is nothing that a flow takes", value);
		values[key] = value ?: "";
	}

	for (int left = number_or(values[COUNT], 1); left; left--) {
		CHECK(num_flows < MAX_FLOWS);
		open_flow(&flows[num_flows++], values);
	}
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
	bool reads = flow->source == &flow->responder;
	struct ibv_send_wr wr = {
		.wr_id = flow - flows,
		.opcode = flow->opcode,
		.sg_list = reads ? &slot : &source,
		.num_sge = 1,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma.remote_addr = reads ? source.addr : slot.addr,
		.wr.rdma.rkey = reads ? flow->responder.mr->rkey : flow->slots->rkey,
	};

	if (flow->sum)
		wr.wr.atomic = (typeof(wr.wr.atomic)){
			(uintptr_t)flow->sum->addr, .compare_add = 1, .rkey = flow->sum->rkey
		};
	if (flow->opcode == IBV_WR_SEND)
		post_receive_list(&flow->responder, &slot, 1, 0);
	post(&flow->requester, &wr);
	flow->posted++;
}

static void check_message(struct flow *flow)
{
	const void *slot = (void *)slot_of(flow, flow->done).addr;

	CHECK(!memcmp(slot, flow->sum ? &flow->done : (void *)source_of(flow, flow->done).addr,
		      flow->size));
	flow->done++;
}

static int take_completions_of(const struct end *end)
{
	struct ibv_wc wcs[QUEUE_DEPTH];
	int count = ibv_poll_cq(end->recv_cq, QUEUE_DEPTH, wcs);

	for (int i = 0; i < count; i++)
		EQUAL(wcs[i].status, IBV_WC_SUCCESS);

	count = ibv_poll_cq(end->send_cq, QUEUE_DEPTH, wcs);
	for (int i = 0; i < count; i++) {
		describe("(flow %lu, message %lu)", wcs[i].wr_id, flows[wcs[i].wr_id].done);
		EQUAL(wcs[i].status, IBV_WC_SUCCESS);
		check_message(&flows[wcs[i].wr_id]);
	}
	return count;
}

/* Polls both ends. Returns false if nothing has completed. */
static bool take_completions(void)
{
	return take_completions_of(&a) + take_completions_of(&b);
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

static void prepare(struct end *end)
{
	end->send_cq = create_cq_of(end, MAX_COMPLETIONS);
	end->recv_cq = create_cq_of(end, 2 * MAX_COMPLETIONS);
	end->init.send_cq = end->send_cq;
	end->init.recv_cq = end->recv_cq;
	end->init.cap = (struct ibv_qp_cap){ QUEUE_DEPTH, QUEUE_DEPTH, 1, 1 };
	fill(end->buffer, BUFFER_SIZE);
}

int main(int argc, char **argv)
{
	unsigned int phase = 0;

	if (argc < 7)
		errx(2, "usage: flows DEVICE ADDRESS DEVICE ADDRESS SECONDS[,SECONDS]... FLOW...");

	setlinebuf(stdout);
	find_devices(argv + 1);
	open_ends();
	prepare(&a);
	prepare(&b);
	for (int i = 6; i < argc; i++)
		open_flows(argv[i]);

	for (char *rest = argv[5], *seconds; (seconds = strsep(&rest, ",")); phase++)
		run_phase(phase, atof(seconds));
	drain();
	return 0;
}
