// SPDX-License-Identifier: GPL-2.0
/* Runs the chosen cases between two devices, or within one, and reports in TAP. */
#include <arpa/inet.h>
#include <err.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

static const struct {
	const char *name;
	const struct test_case *cases;
	bool only_if_named;
} topics[] = {
	{ "transfer", transfer_cases },
	{ "error", error_cases },
	{ "flush", flush_cases },
	{ "cq", cq_cases },
	{ "ud", ud_cases },
	{ "argument", argument_cases },
	{ "uc", uc_cases },
	{ "srq", srq_cases },
	{ "atomic", atomic_cases },
	{ "placement", placement_cases },
	{ "multicast", multicast_cases },
	{ "state", state_cases },
	{ "extended", extended_cases },
	{ "window", window_cases },
	{ "paging", paging_cases },
	/* Each of these files says what it needs. */
	{ "region", region_cases, true },
	{ "disk", disk_cases, true },
	{ "stall", stall_cases, true },
	{ "pmem", pmem_cases, true },
	{ "no_flush", no_flush_cases, true },
	{ "injected", injected_cases, true },
	{ "mistake", mistake_cases, true },
	{ "loss", loss_cases, true },
	{ "count", count_cases, true },
	{ "size", size_cases, true },
	{ "depth", depth_cases, true },
	{ "memlock", memlock_cases, true },
	{ "hold", hold_cases, true },
	{ "peer", peer_cases, true },
	{ "huge", huge_cases, true },
	{ "stream", stream_cases, true },
};

struct ibv_device *devices[2];
union ibv_gid gids[2];
uint16_t lids[2];
bool has_flush;
static char step[128];

void describe(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(step, sizeof(step), format, arguments);
	va_end(arguments);
}

void check(bool holds, const char *text, const char *file, int line)
{
	if (holds)
		return;
	printf("# %s:%d: not true: %s (errno %d) %s\n", file, line, text, errno, step);
	exit(1);
}

void check_equal(long long value, long long expected, const char *text, const char *file, int line)
{
	if (value == expected)
		return;
	printf("# %s:%d: %s is %lld, expected %lld %s\n", file, line, text, value, expected, step);
	exit(1);
}

static struct ibv_device *find_device(struct ibv_device **list, const char *name)
{
	for (; list && *list; list++)
		if (!strcmp(ibv_get_device_name(*list), name))
			return *list;
	errx(2, "no device is named %s", name);
}

static uint16_t lid_of(struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	struct ibv_port_attr port;

	if (!context || ibv_query_port(context, 1, &port))
		err(2, "cannot query %s", ibv_get_device_name(device));
	ibv_close_device(context);
	return port.lid;
}

union ibv_gid parse_gid(const char *address)
{
	union ibv_gid gid = { .raw = { [10] = 0xff, 0xff } };

	if (!inet_pton(AF_INET, address, &gid.raw[12]) && !inet_pton(AF_INET6, address, gid.raw))
		errx(2, "%s is not an IP address", address);
	return gid;
}

static bool is_chosen(const char *name, bool only_if_named, char **patterns)
{
	if (!*patterns)
		return !only_if_named;
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, name, 0))
			return true;
	return false;
}

static bool passes(const struct test_case *test)
{
	pid_t child = fork();
	int status;

	if (!child) {
		test->run();
		exit(0);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(2, "cannot run %s", test->name);
	if (WIFSIGNALED(status))
		printf("# %s\n", strsignal(WTERMSIG(status)));
	return !status;
}

int main(int argc, char **argv)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	int count = 0, failures = 0;

	if (argc < 5)
		errx(2, "usage: verbs_test DEVICE ADDRESS DEVICE ADDRESS [TOPIC.CASE, a glob]...");
	for (int side = 0; side < 2; side++) {
		devices[side] = find_device(list, argv[1 + 2 * side]);
		gids[side] = parse_gid(argv[2 + 2 * side]);
		lids[side] = lid_of(devices[side]);
	}

	has_flush = !getenv("NO_FLUSH");
	setlinebuf(stdout);
	for (size_t i = 0; i < ARRAY_SIZE(topics); i++) {
		for (const struct test_case *test = topics[i].cases; test->name; test++) {
			char name[128];
			bool ok;

			snprintf(name, sizeof(name), "%s.%s", topics[i].name, test->name);
			if (!is_chosen(name, topics[i].only_if_named, argv + 5))
				continue;
			ok = passes(test);
			failures += !ok;
			printf("%s %d %s\n", ok ? "ok" : "not ok", ++count, name);
		}
	}
	if (!count)
		errx(2, "no case matches");
	printf("1..%d\n", count);
	return !!failures;
}
