/* SPDX-License-Identifier: GPL-2.0 */
/* Text files that people edit. */
#ifndef FILE_H
#define FILE_H

#include <stddef.h>

#define BLANKS	" \t\f\v"

/* Zeroed. The program ends if there is no memory. */
void *allocate(size_t size);

/* To be freed; or NULL, after a complaint. "-" is standard input. */
char *read_text(const char *path, unsigned int max_mib);

/* Cuts off the first line of @text, and counts it in output.line. NULL after the last. */
char *next_line(char **text);

#endif
