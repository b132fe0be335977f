/* SPDX-License-Identifier: GPL-2.0 */
/* The words of one command. What does not fit gives one line, and ends the program. */
#ifndef ARGS_H
#define ARGS_H

#include <netinet/in.h>
#include <stdnoreturn.h>

#include "shca.h"

#define MICROSECOND	1000ULL
#define MILLISECOND	1000000ULL
#define SECOND		1000000000ULL

/* For a setting that the command does not give. */
#define UNCHANGED	UINT64_MAX

struct args {
	char **words;			/* those that are left; NULL after the last */
	bool only_check;

	/* What the command has turned out to be about. */
	const char *device;		/* or switch; it may end in a port */
	const char *peer;		/* likewise: where a new cable or virtual port goes */
	const char *netdev;		/* if it adds the device */
	const char *topology;		/* the file, if it adds a fabric */
	bool adds_node;			/* that needs no interface */
	bool changes;
};

/* @word is NULL if one is missing. The format says what was expected. */
noreturn void reject(const struct args *args, const char *word, const char *format, ...);
void finish(const struct args *args, const char *expected);

/* True if the next word is @word, which is then taken. */
bool take_word(struct args *args, const char *word);
const char *take(struct args *args, const char *expected);

/* "dev" may stand before it, for a name that is also a keyword. Sets args->device. */
const char *take_device(struct args *args);

/* For commands where it is optional, and all else has a keyword: @others lists those. */
void take_device_once(struct args *args, const char *others);

uint64_t parse_number(const struct args *args, const char *word, const char *what, uint64_t min,
		      uint64_t max);
uint64_t take_number(struct args *args, const char *what, uint64_t min, uint64_t max);
uint32_t take_qpn(struct args *args);

/* In nanoseconds. */
uint64_t take_time(struct args *args, uint64_t min, uint64_t max);

/* In bits a second; 0 for "none". */
uint64_t take_rate(struct args *args);
bool take_on_off(struct args *args);

/* Reads digits with an optional point, times @scale. NULL if there are none. */
const char *parse_decimal(const char *word, double scale, double *value);

/* IPv4 addresses come back mapped. */
struct in6_addr take_address(struct args *args);

/* The index in @names, whose gaps are NULL. Case and "_" for "-" make no difference. */
int find_name(const char *word, const char * const *names, int count);
int take_choice(struct args *args, const char * const *names, int count);

#endif
