// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/file.h"
#include "lib/print.h"

#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

void *allocate(size_t size)
{
	void *block = calloc(1, size);

	if (!block)
		exit(complain("out of memory"));
	return block;
}

char *read_text(const char *path, unsigned int max_mib)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	const char *problem = file ? NULL : strerror(errno);
	size_t max = (size_t)max_mib << 20;
	char *content = allocate(max + 2);
	size_t len = file ? fread(content, 1, max + 1, file) : 0;

	if (file && ferror(file))
		problem = strerror(errno);
	else if (len > max)
		problem = format("it is larger than %u MiB", max_mib);
	else if (memchr(content, 0, len))
		problem = "it has NUL bytes, as UTF-16 does; expected UTF-8 text";

	if (file && file != stdin)
		fclose(file);
	if (!problem)
		return content;

	complain("cannot read %s: %s", printable(path), problem);
	free(content);
	return NULL;
}

char *next_line(char **text)
{
	char *line = *text, *end = line + strcspn(line, "\r\n");

	if (!*line)
		return NULL;

	*text = end + (*end != 0) + !strncmp(end, "\r\n", 2);
	*end = 0;
	output.line++;

	/* Concatenated files can have a UTF-8 byte order mark at the start of any line. */
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	return line;
}
