// SPDX-License-Identifier: GPL-2.0
/* The tool's batch files, as far as they are checked. No line is run. */
#include <setjmp.h>

#include "../shca/batch.c"
#include "libfuzzer.h"

static jmp_buf rejection;

/* The Makefile has the tool call this in place of exit(). */
noreturn void fuzz_exit(int status)
{
	longjmp(rejection, 1);
}

int try_input(const uint8_t *bytes, size_t len)
{
	static char *content;
	struct line *lines;

	free(content);
	content = strndup((const char *)bytes, len);
	output.file = "file";
	if (setjmp(rejection))
		return 0;

	lines = parse(content);
	for (struct line *line = lines; line; line = line->next)
		check_names(lines, line, true);
	return 0;
}
