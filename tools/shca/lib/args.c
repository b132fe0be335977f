// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <rdma/shca_netlink.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/args.h"
#include "lib/print.h"

#define MAX_DEVICE_NAME	63
#define MAX_QPN		0xffffff

noreturn void reject(const struct args *args, const char *word, const char *format, ...)
{
	char expected[512];
	va_list list;

	va_start(list, format);
	vsnprintf(expected, sizeof(expected), format, list);
	va_end(list);

	if (word)
		complain("found \"%s\", expected %s", printable(word), expected);
	else
		complain("the command ends early, expected %s", expected);
	exit(BAD_USAGE);
}

void finish(const struct args *args, const char *expected)
{
	if (*args->words)
		reject(args, *args->words, "%s", expected);
}

bool take_word(struct args *args, const char *word)
{
	if (!*args->words || strcmp(*args->words, word))
		return false;

	args->words++;
	return true;
}

const char *take(struct args *args, const char *expected)
{
	if (!*args->words)
		reject(args, NULL, "%s", expected);
	return *args->words++;
}

const char *take_device(struct args *args)
{
	take_word(args, "dev");
	args->device = take(args, "the name of a device");
	if (!*args->device || strlen(args->device) > MAX_DEVICE_NAME)
		reject(args, args->device, "a device's name, of 1 to %d bytes", MAX_DEVICE_NAME);
	return args->device;
}

void take_device_once(struct args *args, const char *others)
{
	if (args->device)
		finish(args, others);
	take_device(args);
}

uint64_t parse_number(const struct args *args, const char *word, const char *what, uint64_t min,
		      uint64_t max)
{
	uint64_t value = 0;
	char *end = NULL;

	/* Choose the base explicitly, so that a leading 0 does not mean octal. */
	errno = 0;
	if (word && isdigit((unsigned char)*word))
		value = strtoull(word, &end, strncasecmp(word, "0x", 2) ? 10 : 16);
	if (!end || *end || errno || value < min || value > max)
		reject(args, word, "%s from %ju to %ju", what, (uintmax_t)min, (uintmax_t)max);
	return value;
}

uint64_t take_number(struct args *args, const char *what, uint64_t min, uint64_t max)
{
	uint64_t value = parse_number(args, *args->words, what, min, max);

	args->words++;
	return value;
}

uint32_t take_qpn(struct args *args)
{
	return take_number(args, "a QP number", 1, MAX_QPN);
}

const char *parse_decimal(const char *word, double scale, double *value)
{
	const char *end = word + strspn(word, "0123456789.");
	char *parsed;

	*value = strtod(word, &parsed) * scale + 0.5;
	return parsed == end && end != word ? end : NULL;
}

uint64_t take_time(struct args *args, uint64_t min, uint64_t max)
{
	static const char * const units[] = { "us", "ms", "s" };
	static const uint64_t scales[] = { MICROSECOND, MILLISECOND, SECOND };
	const char *word = *args->words, *unit = word ? word + strspn(word, "0123456789.") : "";
	int index = find_name(unit, units, ARRAY_SIZE(units));
	double value;

	if (index < 0 || !parse_decimal(word, scales[index], &value) || value < min ||
	    value >= max + 1.0)
		reject(args, word, "a time from %s to %s, with its unit: us, ms or s",
		       duration(min), duration(max));
	args->words++;
	return value;
}

uint64_t take_rate(struct args *args)
{
	static const char * const units[] = { "kbit", "mbit", "gbit" };
	static const double scales[] = { 1e3, 1e6, 1e9 };
	const char *word = *args->words, *unit = word ? word + strspn(word, "0123456789.") : "";
	int index = find_name(unit, units, ARRAY_SIZE(units));
	double value;

	if (take_word(args, "none"))
		return 0;
	if (index < 0 || !parse_decimal(word, scales[index], &value) || value < SHCA_LOWEST_RATE ||
	    value >= SHCA_HIGHEST_RATE + 1.0)
		reject(args, word, "none, or a rate from %s to %s, in kbit, mbit or gbit",
		       bit_rate(SHCA_LOWEST_RATE), bit_rate(SHCA_HIGHEST_RATE));
	args->words++;
	return value;
}

bool take_on_off(struct args *args)
{
	static const char * const words[] = { "off", "on" };

	return take_choice(args, words, ARRAY_SIZE(words));
}

struct in6_addr take_address(struct args *args)
{
	const char *expected = "an IPv4 or IPv6 address", *word = take(args, expected);
	struct in6_addr address = { .s6_addr = { [10] = 0xff, 0xff } };

	if (!inet_pton(AF_INET, word, &address.s6_addr[12]) && !inet_pton(AF_INET6, word, &address))
		reject(args, word, "%s", expected);
	return address;
}

static int fold(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

static bool same_name(const char *word, const char *name)
{
	for (; *word; word++, name++)
		if (fold(*word) != fold(*name))
			return false;
	return !*name;
}

int find_name(const char *word, const char * const *names, int count)
{
	for (int i = 0; i < count; i++)
		if (names[i] && same_name(word, names[i]))
			return i;
	return -1;
}

int take_choice(struct args *args, const char * const *names, int count)
{
	int index = *args->words ? find_name(*args->words, names, count) : -1;
	char expected[448] = "";
	size_t len = 0;

	if (index >= 0) {
		args->words++;
		return index;
	}

	for (int i = 0; i < count && len < sizeof(expected); i++)
		if (names[i])
			len += snprintf(expected + len, sizeof(expected) - len, "%s%s",
					!len ? "" : i == count - 1 ? " or " : ", ", names[i]);
	reject(args, *args->words, "%s", expected);
}
