// SPDX-License-Identifier: GPL-2.0
/* The options of "shca run". */
#include <ctype.h>
#include <getopt.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>

#include "run/sandbox.h"

#define MIB			(1024 * 1024ULL)
#define DEFAULT_MEMORY		(2048 * MIB)
#define MIN_MEMORY		(128 * MIB)
#define MAX_MEMORY		(256 * 1024 * MIB)

/*
 * Upper bound on the default number of CPUs. A guest with more CPUs than the host has free runs
 * slower, and a cgroup limit can hide how few are free.
 */
#define DEFAULT_CPUS		4
#define MAX_CPUS		64

#define MAX_TIMEOUT_SECONDS	(30 * 24 * 3600)

/* Each option's name is also its key in the plan, the JSON object that is passed to the guest. */
static const struct option options[] = {
	{ "hosts", required_argument, NULL, 'n' },
	{ "infiniband", no_argument, NULL, 'i' },
	{ "topology", required_argument, NULL, 'f' },
	{ "devices", required_argument, NULL, 'd' },
	{ "opensm-config", required_argument, NULL, 'o' },
	{ "batch", required_argument, NULL, 'b' },
	{ "capture", required_argument, NULL, 'w' },
	{ "cpus", required_argument, NULL, 'c' },
	{ "memory", required_argument, NULL, 'm' },
	{ "timeout", required_argument, NULL, 't' },
	{ "root", no_argument, NULL, 'r' },
	{}
};

static uint64_t parse_memory(const char *word)
{
	const char *unit = word + strspn(word, "0123456789.");
	double bytes;

	if (!*unit || !strchr("MG", toupper((unsigned char)*unit)) || unit[1] ||
	    !parse_decimal(word, toupper(*unit) == 'G' ? 1024 * MIB : MIB, &bytes) ||
	    bytes < MIN_MEMORY || bytes >= MAX_MEMORY + 1.0)
		reject(NULL, word, "a size from 128M to 256G");
	return bytes;
}

static void set_option(json_object *plan, const struct option *option, const char *word)
{
	const char *key = option->name;

	switch (option->val) {
	case 'n':
		set_number(plan, key, parse_number(NULL, word, "a number of hosts", 1, MAX_HOSTS));
		break;
	case 'c':
		set_number(plan, key, parse_number(NULL, word, "a number of CPUs", 1, MAX_CPUS));
		break;
	case 'm':
		set_number(plan, key, parse_memory(word));
		break;
	case 't':
		set_number(plan, key, parse_number(NULL, word, "seconds", 0, MAX_TIMEOUT_SECONDS));
		break;
	default:
		set_string(plan, key, option->has_arg ? word : "");
	}
}

static void check_combination(json_object *plan)
{
	if (has(plan, "topology") && (has(plan, "hosts") || has(plan, "infiniband")))
		reject(NULL, "--topology", "neither --hosts nor --infiniband with it");
	if (has(plan, "devices") && !has(plan, "topology"))
		reject(NULL, "--devices", "--topology with it");
	if (is(plan, "devices", "none"))
		reject(NULL, "none", "a device for OpenSM");
	if (has(plan, "opensm-config") && !has(plan, "topology") && !has(plan, "infiniband"))
		reject(NULL, "--opensm-config", "--infiniband or --topology with it");
	if (is(plan, "capture", "-"))
		reject(NULL, "-", "a file for the capture, since standard output is the command's");
}

static unsigned int default_cpus(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return DEFAULT_CPUS;
	return MIN(CPU_COUNT(&cpus), DEFAULT_CPUS);
}

json_object *take_run_options(struct args *args)
{
	json_object *plan = json_object_new_object(), *command = json_object_new_array();
	char **words = args->words - 1;
	int count = 0, letter, index;

	set_number(plan, "cpus", default_cpus());
	set_number(plan, "memory", DEFAULT_MEMORY);

	while (words[count])
		count++;
	for (int at = 1; (letter = getopt_long(count, words, "+:", options, &index)) != -1;
	     at = optind) {
		if (letter == ':')
			reject(args, NULL, "a value for %s", printable(words[at]));
		if (letter == '?')
			reject(args, words[at], "an option that \"shca run help\" lists, or --");
		set_option(plan, &options[index], optarg);
	}
	check_combination(plan);

	for (args->words = words + optind; *args->words; args->words++)
		json_object_array_add(command, json_object_new_string(*args->words));
	json_object_object_add(plan, "command", command);
	return plan;
}
