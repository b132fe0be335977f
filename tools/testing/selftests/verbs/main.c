// SPDX-License-Identifier: GPL-2.0
/* Runs the chosen cases between two devices, or within one, and reports in TAP. */
#include <err.h>
#include <fnmatch.h>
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
	{ "train", train_cases, true },
	{ "hostile", hostile_cases, true },
	{ "intruder", intruder_cases, true },
	{ "load", load_cases, true },
	{ "scarce", scarce_cases, true },
	{ "migration", migration_cases, true },
	{ "router", router_cases, true },
};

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
	int count = 0, failures = 0;

	if (argc < 5)
		errx(2, "usage: verbs_test DEVICE ADDRESS DEVICE ADDRESS [TOPIC.CASE, a glob]...");
	find_devices(argv + 1);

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
