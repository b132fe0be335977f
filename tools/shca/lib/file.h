/* SPDX-License-Identifier: GPL-2.0 */
/* Reading of user-edited text files, such as batch and topology files. */
#ifndef FILE_H
#define FILE_H

#include <stddef.h>

#define BLANKS	" \t\f\v"

/* Returns zeroed memory, or exits if there is none. */
void *allocate(size_t size);

/*
 * Returns the contents of @path, which the caller frees, or prints an error and returns NULL. The
 * path "-" means standard input.
 */
char *read_text(const char *path, unsigned int max_mib);

/* Returns the next line of *@text, or NULL at the end. Advances *@text and output.line. */
char *next_line(char **text);

#endif
