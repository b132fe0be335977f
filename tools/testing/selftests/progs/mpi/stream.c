// SPDX-License-Identifier: GPL-2.0
/* Rank 0 sends messages of 1 MiB to rank 1 for three seconds, and prints their rate in Gb/s. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define MESSAGE		(1024 * 1024)
#define WINDOW		16
#define SECONDS		3

static char buffer[MESSAGE];

static void move_window(int rank)
{
	MPI_Request requests[WINDOW];

	for (int i = 0; i < WINDOW; i++) {
		if (rank)
			MPI_Irecv(buffer, MESSAGE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
		else
			MPI_Isend(buffer, MESSAGE, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
	}
	MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
	int rank, more, windows = 0;
	double start, took;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	memset(buffer, 1, sizeof(buffer));

	/* The first window connects the ranks and registers the buffer. */
	move_window(rank);
	start = MPI_Wtime();
	do {
		move_window(rank);
		windows++;
		took = MPI_Wtime() - start;
		more = took < SECONDS;
		MPI_Bcast(&more, 1, MPI_INT, 1, MPI_COMM_WORLD);
	} while (more);

	if (!rank)
		printf("%.4g\n", 8.0 * MESSAGE * WINDOW * windows / took / 1e9);
	return MPI_Finalize();
}
