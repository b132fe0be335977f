// SPDX-License-Identifier: GPL-2.0
/*
 * costs DEVICE ADDRESS DEVICE ADDRESS QPS MRS
 *
 * With so many connected QPs and regions on each device, prints the median microseconds to make
 * and connect two more QPs, to destroy them, for a WRITE on any QP to any region, to register one
 * more region, and to deregister it. The last figure is the time of "shca qp" for each QP.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "lib/end.h"

#define SAMPLES	1001

enum { CONNECT, DESTROY, WRITE, REGISTER, DEREGISTER, OPERATIONS };

static double samples[OPERATIONS][SAMPLES];

/* Returns the microseconds since the last call. */
static double microseconds(void)
{
	static struct timespec last;
	struct timespec before = last;

	clock_gettime(CLOCK_MONOTONIC, &last);
	return (last.tv_sec - before.tv_sec) * 1e6 + (last.tv_nsec - before.tv_nsec) / 1e3;
}

static int compare(const void *left, const void *right)
{
	return (*(double *)left > *(double *)right) - (*(double *)left < *(double *)right);
}

static struct ibv_mr *register_word(struct end *end, int index)
{
	return register_memory(end->pd, end->buffer + index * 4 % BUFFER_SIZE, 4, ALL_ACCESS);
}

static void write_word(struct ibv_qp *qp, const struct ibv_mr *from, const struct ibv_mr *to)
{
	struct ibv_sge local = { (uintptr_t)from->addr, 4, from->lkey };
	struct ibv_send_wr wr = request(&a, IBV_WR_RDMA_WRITE, &local);
	struct ibv_wc wc;

	wr.wr.rdma.remote_addr = (uintptr_t)to->addr;
	wr.wr.rdma.rkey = to->rkey;
	a.qp = qp;
	post(&a, &wr);
	while (!ibv_poll_cq(a.send_cq, 1, &wc))
		;
	EQUAL(wc.status, IBV_WC_SUCCESS);
}

static void take_samples(int i, struct ibv_qp *qp, struct ibv_mr *const *regions)
{
	struct ibv_mr *mr;

	microseconds();
	connect_ends();
	samples[CONNECT][i] = microseconds();
	EQUAL(ibv_destroy_qp(a.qp) || ibv_destroy_qp(b.qp), 0);
	samples[DESTROY][i] = microseconds();
	write_word(qp, regions[0], regions[1]);
	samples[WRITE][i] = microseconds();
	mr = register_word(&b, i);
	samples[REGISTER][i] = microseconds();
	EQUAL(ibv_dereg_mr(mr), 0);
	samples[DEREGISTER][i] = microseconds();
}

int main(int argc, char **argv)
{
	int num_qps = argc == 7 ? atoi(argv[5]) : 0, num_mrs = argc == 7 ? atoi(argv[6]) : 0;
	struct ibv_mr *(*regions)[2];
	struct ibv_qp **qps;

	if (num_qps < 1 || num_mrs < 1)
		errx(2, "usage: costs DEVICE ADDRESS DEVICE ADDRESS QPS MRS");

	find_devices(argv + 1);
	open_ends();
	a.init.cap = (struct ibv_qp_cap){ 1, 1, 1, 1 };
	b.init.cap = a.init.cap;
	regions = calloc(num_mrs, sizeof(*regions));
	for (int i = 0; i < num_mrs; i++) {
		regions[i][0] = register_word(&a, i);
		regions[i][1] = register_word(&b, i);
	}
	qps = calloc(num_qps, sizeof(*qps));
	for (int i = 0; i < num_qps; i++) {
		connect_ends();
		qps[i] = a.qp;
		write_word(qps[i], regions[0][0], regions[0][1]);
	}

	for (int i = 0; i < SAMPLES; i++)
		take_samples(i, qps[random() % num_qps], regions[random() % num_mrs]);
	for (int op = 0; op < OPERATIONS; op++) {
		qsort(samples[op], SAMPLES, sizeof(**samples), compare);
		printf("%g ", samples[op][SAMPLES / 2]);
	}

	microseconds();
	EQUAL(system("shca qp >/dev/null"), 0);
	printf("%g\n", microseconds() / (2 * num_qps));
	return 0;
}
