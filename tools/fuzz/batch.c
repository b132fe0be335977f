// SPDX-License-Identifier: GPL-2.0
/* Fuzzes the parsing and checking of the shca tool's batch files. No line is executed. */
#include <setjmp.h>

#define allocate fuzz_allocate
#include "../shca/cmd/batch.c"
#include "libfuzzer.h"

static jmp_buf rejection;

/*
 * The tool never frees its allocations, so track them here. There is one for the file and one for
 * each line.
 */
static void *blocks[(MAX_MIB << 20) / 2];
static size_t block_count;

void *fuzz_allocate(size_t size)
{
	return blocks[block_count++] = calloc(1, size);
}

/* The Makefile redirects the shca tool's exit() calls to this function. */
noreturn void fuzz_exit(int status)
{
	longjmp(rejection, 1);
}

int try_input(const uint8_t *bytes, size_t len)
{
	struct line *lines;
	char *content;

	while (block_count)
		free(blocks[--block_count]);
	content = strndup((const char *)bytes, len);
	blocks[block_count++] = content;
	output.file = "file";
	if (setjmp(rejection))
		return 0;

	lines = parse(content);
	for (struct line *line = lines; line; line = line->next)
		check_names(lines, line, true);
	return 0;
}
