// SPDX-License-Identifier: GPL-2.0
/* provider_test: tests of the features that only shca's provider has, which it links directly. */
#include <stdio.h>
#include <sys/wait.h>

#include "cases.h"

static const struct topic topics[] = {
	{ "extra", extra_cases },
	{ "xrc", xrc_cases },
	{ "rd", rd_cases },
	{ "verify", verify_cases },
	{}
};

int domain_file(void)
{
	FILE *file = tmpfile();

	CHECK(file);
	return fileno(file);
}

void reap(int count)
{
	for (int status; count; count--) {
		CHECK(wait(&status) > 0);
		EQUAL(status, 0);
	}
}

int main(int argc, char **argv)
{
	return run_topics(topics, argc, argv);
}
