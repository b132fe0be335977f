// SPDX-License-Identifier: GPL-2.0
/*
 * timed DEVICE ADDRESS DEVICE ADDRESS write BYTES
 * timed DEVICE ADDRESS DEVICE ADDRESS gather BYTES
 * timed DEVICE ADDRESS DEVICE ADDRESS register BYTES
 *
 * Prints the mean nanoseconds for a WRITE and its completion, at the port's MTU, or for registering
 * memory that is already in place. With "gather" the WRITE has many SGEs, at odd addresses. The
 * program never polls, so in a guest whose clock counts one nanosecond per instruction (QEMU's
 * -icount shift=0), the result is a count of instructions.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "lib/end.h"

#define WRITES		200
#define REGISTRATIONS	3
#define GATHER_SGES	30
#define GATHER_GAP	77

static double nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static void write_and_wait(struct ibv_send_wr *wr)
{
	struct ibv_cq *cq;
	void *context;

	EQUAL(ibv_req_notify_cq(a.send_cq, 0), 0);
	post(&a, wr);
	EQUAL(ibv_get_cq_event(a.channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
	expect_completion(cq, IBV_WC_SUCCESS, wr->wr_id);
}

static double time_writes(uint32_t length, int sges)
{
	struct ibv_sge list[GATHER_SGES];
	struct ibv_port_attr port;
	struct ibv_send_wr wr;
	double start = 0;

	EQUAL(ibv_query_port(a.context, 1, &port), 0);
	a.attr.path_mtu = port.active_mtu;
	b.attr.path_mtu = port.active_mtu;
	a.init.cap.max_send_sge = sges > MAX_SGE ? sges : MAX_SGE;
	connect_ends();

	for (int i = 0; i < sges; i++)
		list[i] = sge(&a, i * (length / sges + GATHER_GAP), length / sges);
	wr = request(&a, IBV_WR_RDMA_WRITE, list);
	wr.num_sge = sges;

	/* The first half of the WRITEs only opens the cwnd, and is not timed. */
	for (int i = -WRITES; i < WRITES; i++) {
		if (!i)
			start = nanoseconds();
		write_and_wait(&wr);
	}
	return (nanoseconds() - start) / WRITES;
}

static double time_registrations(size_t length)
{
	uint8_t *memory = map_memory(length, MAP_PRIVATE | MAP_POPULATE, -1);
	double total = 0;

	for (int i = 0; i < REGISTRATIONS; i++) {
		double start = nanoseconds();
		struct ibv_mr *mr = register_memory(a.pd, memory, length, IBV_ACCESS_LOCAL_WRITE);

		total += nanoseconds() - start;
		EQUAL(ibv_dereg_mr(mr), 0);
	}
	return total / REGISTRATIONS;
}

int main(int argc, char **argv)
{
	long length = argc == 7 ? atol(argv[6]) : 0;
	const char *mode = length > 0 ? argv[5] : "";
	int sges = !strcmp(mode, "gather") ? GATHER_SGES : !strcmp(mode, "write");

	if (sges ? length + (sges - 1) * GATHER_GAP > BUFFER_SIZE : strcmp(mode, "register"))
		errx(2, "usage: timed DEVICE ADDRESS DEVICE ADDRESS write|gather|register BYTES");

	find_devices(argv + 1);
	open_ends();
	printf("%.0f\n", sges ? time_writes(length, sges) : time_registrations(length));
	return 0;
}
