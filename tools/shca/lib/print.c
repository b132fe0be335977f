// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <json_visit.h>
#include <stdio.h>
#include <string.h>

#include "lib/print.h"

#define BUFFERS		32
#define BUFFER_SIZE	1024

struct output output;

static char *next_buffer(void)
{
	static char buffers[BUFFERS][BUFFER_SIZE];
	static unsigned int next;

	return buffers[next++ % BUFFERS];
}

const char *format_list(const char *format, va_list list)
{
	char *buffer = next_buffer();

	vsnprintf(buffer, BUFFER_SIZE, format, list);
	return buffer;
}

const char *format(const char *format, ...)
{
	const char *result;
	va_list list;

	va_start(list, format);
	result = format_list(format, list);
	va_end(list);
	return result;
}

int complain(const char *format, ...)
{
	char message[2 * BUFFER_SIZE];
	va_list list;

	va_start(list, format);
	vsnprintf(message, sizeof(message), format, list);
	va_end(list);

	fflush(stdout);
	if (output.line)
		fprintf(stderr, "shca: %s:%u: %s\n", printable(output.file), output.line, message);
	else
		fprintf(stderr, "shca: %s\n", message);
	return FAILED;
}

/*
 * Returns true if a code point is safe to print. Control characters, unusual spaces, bidirectional
 * marks, surrogates and values beyond Unicode are not.
 */
static bool is_harmless(uint32_t code)
{
	return code >= 0x20 && (code < 0x7f || code > 0xa0) && (code < 0x2000 || code > 0x200f) &&
	       (code < 0x2028 || code > 0x202f) && (code < 0x2060 || code > 0x206f) &&
	       (code < 0xd800 || code > 0xdfff) && code != 0xfeff && code != 0x61c &&
	       code <= 0x10ffff;
}

/* Returns the length in bytes of the UTF-8 character at @at, or 0 if it must be escaped. */
static int harmless_len(const unsigned char *at)
{
	static const uint32_t lowest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	int len = *at < 0x80 ? 1 : *at < 0xc0 || *at >= 0xf8 ? 0 :
		  2 + (*at >= 0xe0) + (*at >= 0xf0);
	uint32_t code = len == 1 ? *at : *at & 0xff >> (len + 1);

	for (int i = 1; i < len; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}
	return code >= lowest[len] && is_harmless(code) ? len : 0;
}

const char *printable(const char *name)
{
	const unsigned char *from = (const unsigned char *)name;
	char *buffer = next_buffer(), *to = buffer;

	while (*from && to < buffer + BUFFER_SIZE - sizeof("\\xff")) {
		int len = harmless_len(from);

		if (len)
			to = mempcpy(to, from, len);
		else
			to += sprintf(to, "\\x%02x", *from);
		from += len ?: 1;
	}
	*to = 0;
	return buffer;
}

const char *quoted(const char *name)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
	char *buffer, *to;

	if (*name && !name[strspn(name, plain)])
		return name;

	/* Use bash's $'...' quoting, which turns the \xNN from printable() back into bytes. */
	buffer = next_buffer();
	for (to = buffer; *name && to < buffer + BUFFER_SIZE / 8; name++) {
		if (*name == '\'' || *name == '\\')
			*to++ = '\\';
		*to++ = *name;
	}
	*to = 0;
	return format("$'%s'", printable(buffer));
}

const char *colored(enum color color, const char *text)
{
	return output.color ? format("\033[%dm%s\033[0m", color, text) : text;
}

const char *duration(uint64_t ns)
{
	if (ns < 999500)
		return format("%.3gus", ns / 1e3);
	if (ns < 999500000)
		return format("%.3gms", ns / 1e6);
	return format(ns < 100e9 ? "%.3gs" : "%.0fs", ns / 1e9);
}

const char *bit_rate(uint64_t bits_per_second)
{
	if (bits_per_second >= 1000000000)
		return format("%.13ggbit", bits_per_second / 1e9);
	if (bits_per_second >= 1000000)
		return format("%.13gmbit", bits_per_second / 1e6);
	return format("%.13gkbit", bits_per_second / 1e3);
}

const char *address_text(const struct in6_addr *address)
{
	if (IN6_IS_ADDR_V4MAPPED(address))
		return inet_ntop(AF_INET, &address->s6_addr[12], next_buffer(), BUFFER_SIZE);
	return inet_ntop(AF_INET6, address, next_buffer(), BUFFER_SIZE);
}

static int make_printable(json_object *object, int flags, json_object *parent, const char *key,
			  size_t *index, void *data)
{
	if (json_object_is_type(object, json_type_string))
		json_object_set_string(object, printable(json_object_get_string(object)));
	return JSON_C_VISIT_RETURN_CONTINUE;
}

void print_json(json_object *object)
{
	int flags = JSON_C_TO_STRING_NOSLASHESCAPE;

	if (output.pretty)
		flags |= JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
	json_c_visit(object, 0, make_printable, NULL);
	puts(json_object_to_json_string_ext(object, flags));
}

int print_list(json_object *list, void (*print_item)(json_object *item))
{
	json_object *item;

	if (!list)
		return FAILED;

	if (output.json)
		print_json(list);
	else
		for_each(item, list)
			print_item(item);
	json_object_put(list);
	return OK;
}
