// SPDX-License-Identifier: GPL-2.0
/* MPI's collectives and one-sided operations, in many sizes, with the data checked. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_COUNT	65536

static int rank, ranks;
static int *out, *in;

/* Returns the value that rank @from sends to rank @to at index @i. */
static int value(int from, int to, int i)
{
	return (from * 7919 + to * 104729 + i * 31) % 1000003;
}

static void fill(int count)
{
	for (int to = 0; to < ranks; to++) {
		for (int i = 0; i < count; i++) {
			out[to * count + i] = value(rank, to, i);
			in[to * count + i] = -1;
		}
	}
}

static void expect(const char *operation, int i, int got, int wanted)
{
	if (got == wanted)
		return;

	fprintf(stderr, "rank %d: %s gave %d at %d, not %d\n", rank, operation, got, i, wanted);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

static void broadcast(int count)
{
	int root = count % ranks;

	fill(count);
	MPI_Bcast(out, count, MPI_INT, root, MPI_COMM_WORLD);
	for (int i = 0; i < count; i++)
		expect("MPI_Bcast", i, out[i], value(root, 0, i));
}

static void reduce(int count)
{
	fill(count);
	MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < count; i++) {
		int sum = 0;

		for (int from = 0; from < ranks; from++)
			sum += value(from, 0, i);
		expect("MPI_Allreduce", i, in[i], sum);
	}
}

static void expect_from_all(const char *operation, int count, int to)
{
	for (int i = 0; i < ranks * count; i++)
		expect(operation, i, in[i], value(i / count, to, i % count));
}

static void gather(int count)
{
	fill(count);
	MPI_Allgather(out, count, MPI_INT, in, count, MPI_INT, MPI_COMM_WORLD);
	expect_from_all("MPI_Allgather", count, 0);
}

static void all_to_all(int count)
{
	fill(count);
	MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, MPI_COMM_WORLD);
	expect_from_all("MPI_Alltoall", count, rank);
}

static void put(int count, MPI_Win window)
{
	fill(count);
	MPI_Win_fence(0, window);
	for (int to = 0; to < ranks; to++)
		MPI_Put(out + to * count, count, MPI_INT, to, rank * count, count, MPI_INT, window);
	MPI_Win_fence(0, window);
	expect_from_all("MPI_Put", count, rank);
}

int main(int argc, char **argv)
{
	MPI_Win window;
	size_t size;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	size = sizeof(int) * MAX_COUNT * ranks;
	out = malloc(size);
	in = malloc(size);
	if (!out || !in)
		MPI_Abort(MPI_COMM_WORLD, 1);
	MPI_Win_create(in, size, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);

	for (int count = 1; count <= MAX_COUNT; count *= 16) {
		broadcast(count);
		reduce(count);
		gather(count);
		all_to_all(count);
		put(count, window);
	}

	MPI_Win_free(&window);
	printf("rank %d of %d has the right data\n", rank, ranks);
	return MPI_Finalize();
}
