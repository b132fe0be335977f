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

static bool is_chosen(const char *name, bool only_if_named, char **patterns)
{
	if (!*patterns)
		return !only_if_named && (has_flush || fnmatch("placement.*", name, 0));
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

int run_topics(const struct topic *topics, int argc, char **argv)
{
	int count = 0, failures = 0;

	if (argc < 5)
		errx(2, "usage: %s DEVICE ADDRESS DEVICE ADDRESS [TOPIC.CASE, a glob]...", argv[0]);
	find_devices(argv + 1);

	setlinebuf(stdout);
	for (size_t i = 0; topics[i].name; i++) {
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
