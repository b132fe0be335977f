/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Output helpers. Commands build JSON objects, and print them either as JSON or as text. Functions
 * here that return a string rotate through a few static buffers, so copy a result that must last.
 */
#ifndef PRINT_H
#define PRINT_H

#include <json.h>
#include <netinet/in.h>
#include <stdarg.h>
#include <string.h>

#include "shca.h"

struct output {
	bool json;
	bool pretty;
	bool color;

	/* The current position in a batch or topology file, for error messages. */
	const char *file;
	unsigned int line;
};

extern struct output output;

/* Prints a one-line error message on standard error. Returns FAILED. */
int complain(const char *format, ...);

const char *format(const char *format, ...);
const char *format_list(const char *format, va_list list);

/* Returns @name with invalid UTF-8 and terminal control characters escaped as \xNN. */
const char *printable(const char *name);

/* Returns @name escaped as by printable(), and quoted as one shell word if necessary. */
const char *quoted(const char *name);

enum color { BOLD = 1, RED = 31, GREEN, YELLOW, CYAN = 36 };

const char *colored(enum color color, const char *text);
const char *duration(uint64_t ns);
const char *bit_rate(uint64_t bits_per_second);
const char *address_text(const struct in6_addr *address);

/* Accessors for the members of a JSON object. A missing member reads as "" or 0. */
static inline bool has(json_object *object, const char *key)
{
	return json_object_object_get_ex(object, key, NULL);
}

static inline json_object *member(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static inline const char *string(json_object *object, const char *key)
{
	return json_object_get_string(member(object, key)) ?: "";
}

static inline bool is(json_object *object, const char *key, const char *value)
{
	return !strcmp(string(object, key), value);
}

static inline const char *text(json_object *object, const char *key)
{
	return printable(string(object, key));
}

static inline unsigned long long number(json_object *object, const char *key)
{
	return json_object_get_uint64(member(object, key));
}

static inline void set_string(json_object *object, const char *key, const char *value)
{
	json_object_object_add(object, key, json_object_new_string(value));
}

static inline void set_number(json_object *object, const char *key, uint64_t value)
{
	json_object_object_add(object, key, json_object_new_uint64(value));
}

static inline void set_bool(json_object *object, const char *key, bool value)
{
	json_object_object_add(object, key, json_object_new_boolean(value));
}

static inline size_t length(json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

/* Returns element @index of @array, or NULL if it is past the end or @array is NULL. */
static inline json_object *item_at(json_object *array, size_t index)
{
	return array ? json_object_array_get_idx(array, index) : NULL;
}

#define for_each(item, array) \
	for (size_t item##_index = 0; ((item) = item_at(array, item##_index)); item##_index++)

void print_json(json_object *object);

/* Prints @list as JSON, or each item as text, and frees it. Returns FAILED if @list is NULL. */
int print_list(json_object *list, void (*print_item)(json_object *item));

#endif
