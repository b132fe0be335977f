/* SPDX-License-Identifier: GPL-2.0 */
/* Parsing of a command's arguments. A bad argument prints a one-line error and exits. */
#ifndef ARGS_H
#define ARGS_H

#include <netinet/in.h>
#include <stdnoreturn.h>

#include "shca.h"

#define MICROSECOND	1000ULL
#define MILLISECOND	1000000ULL
#define SECOND		1000000000ULL

/* The value of a setting that the command line does not mention. */
#define UNCHANGED	UINT64_MAX

struct args {
	char **words;			/* the words not yet parsed, NULL-terminated */
	bool only_check;		/* check the arguments, and do not run the command */

	/* Parsing fills in the fields below, so that batch.c knows what a command refers to. */
	const char *device;		/* device or switch, as NAME[/PORT] */
	const char *peer;		/* far end of a new cable, or a new virtual port's parent */
	const char *netdev;		/* interface, if the command adds a device */
	const char *topology;		/* topology file, if the command adds a fabric */
	bool adds_node;			/* the command adds a switch, router or virtual port */
	bool changes;
};

/*
 * Reports a bad argument and exits with BAD_USAGE. @word is the bad word, or NULL if a word is
 * missing. @format describes what was expected.
 */
noreturn void reject(const struct args *args, const char *word, const char *format, ...);
void finish(const struct args *args, const char *expected);

/* Consumes the next word and returns true if it equals @word. */
bool take_word(struct args *args, const char *word);
const char *take(struct args *args, const char *expected);

/*
 * Parses a device name into args->device. The keyword "dev" may precede it, which allows a name
 * that is also a keyword.
 */
const char *take_device(struct args *args);

/*
 * Parses an optional device name, and rejects a second one. @others lists the command's keywords
 * for the error message.
 */
void take_device_once(struct args *args, const char *others);

uint64_t parse_number(const struct args *args, const char *word, const char *what, uint64_t min,
		      uint64_t max);
uint64_t take_number(struct args *args, const char *what, uint64_t min, uint64_t max);
uint32_t take_qpn(struct args *args);

/* Parses a time with its unit. The result, @min and @max are in nanoseconds. */
uint64_t take_time(struct args *args, uint64_t min, uint64_t max);

/* Parses a rate with its unit. Returns bits per second, or 0 for "none". */
uint64_t take_rate(struct args *args);
bool take_on_off(struct args *args);

/*
 * Parses a decimal number and stores it in @value, times @scale and plus 0.5 for rounding. Returns
 * the rest of @word, or NULL if it does not start with a number.
 */
const char *parse_decimal(const char *word, double scale, double *value);

/* Parses an IP address. An IPv4 address is returned as an IPv4-mapped IPv6 address. */
struct in6_addr take_address(struct args *args);

/*
 * Returns the index of @word in @names, or -1. @names may have NULL entries. The comparison ignores
 * case, and treats "_" as "-".
 */
int find_name(const char *word, const char * const *names, int count);
int take_choice(struct args *args, const char * const *names, int count);

#endif
