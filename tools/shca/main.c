// SPDX-License-Identifier: GPL-2.0
/*
 * The shca tool, which configures and inspects shca devices and injects faults: its command table,
 * help and main().
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/args.h"
#include "lib/print.h"
#include "run/sandbox.h"

#define FAULT_USAGE								\
	"DEV FAULT [ PERCENT% | every N ] [ dir tx|rx|both ] [ qp QPN ]\n"	\
	"                  [ opcode OPCODE[,...] ] [ count N ] [ seed N ]\n"	\
	"       shca fault add DEV { qp-fatal | cq-overrun } [ qp QPN ]\n"	\
	"       shca fault add DEV { port-down | device-fatal }"

#define FAULT_TERMS								\
	"FAULT  := drop | corrupt | duplicate | reorder | delay TIME |\n"	\
	"          rnr | nak NAK | completion STATUS\n"				\
	"NAK    := sequence | invalid-request | remote-access | remote-operation\n" \
	"STATUS := as in IBV_WC_*: loc-len-err, rem-access-err, retry-exc-err, ...\n" \
	"OPCODE := send | write | read | read-response | ack | atomic | atomic-ack |\n" \
	"          flush | atomic-write | verify | 0 to 0x1f\n"			\
	"TIME   := a number with us, ms or s\n"					\
	"DEV    := a device, or NAME/PORT for the InfiniBand cable at that port"

#define LINK_TERMS								\
	"WIDTH  := 1x | 2x | 4x | 8x | 12x\n"					\
	"SPEED  := SDR | DDR | QDR | FDR | EDR | HDR | NDR | XDR"

#define CABLE_TERMS								\
	"CABLE  := width WIDTH | speed SPEED | rate RATE | delay TIME|none |\n"	\
	"          ber 1e-N|none | fec none|firecode|rs|rs544\n"		\
	LINK_TERMS "\n" RATE_TERMS

#define RATE_TERMS	"RATE   := a number with kbit, mbit or gbit | none"

#define RUN_OPTIONS									\
	"By default they are ra ($A, $A6) and rb ($B, $B6). It needs no privilege.\n\n"	\
	"--hosts N             hosts h1 to hN ($HOSTS), which ssh reaches, a device each\n" \
	"--infiniband          adapters on a switch under OpenSM, in place of RoCE\n"	\
	"--topology FILE       that fabric under OpenSM, as with \"fabric up\"\n"	\
	"--devices NAME,...    its hosts that are devices, or all; by default two\n"	\
	"--opensm-config FILE  options for OpenSM\n"					\
	"--batch FILE          faults and settings to apply first\n"			\
	"--capture FILE        write the first device's packets there\n"			\
	"--cpus N              by default as many as there are, up to 4\n"		\
	"--memory SIZE         in M or G; by default 2G\n"				\
	"--timeout SECONDS     then fail with status 125 and the kernel's log\n"		\
	"--root                be root inside"

static const struct command {
	const char *object;
	/* NULL if the object has no verbs; an object's first verb is its default. */
	const char *verb;
	int (*run)(struct args *args);
	const char *usage;
	const char *purpose;
} commands[] = {
	{ "link", "show", link_show, "[ DEV ]", "Lists devices, with their GIDs and settings." },
	{ "link", "set", link_set,
	  "DEV [ bursts on|off|default ] [ answer on|off ] [ pkeys KEY[,...] ]\n"
	  "                  [ ecn on|off ]\n"
	  "       shca link set DEV [ width WIDTH ] [ speed SPEED ]",
	  "Changes a RoCE device's settings, or the most that an InfiniBand port supports.\n\n"
	  LINK_TERMS },
	{ "link", "add", link_add, "DEV [ type shca|shca_v1|shca_ib ] netdev IF [ ports 1|2 ]",
	  "As \"rdma link add\", but content if that device exists." },
	{ "qp", "show", qp_show, "[ DEV ] [ qp QPN ]",
	  "Lists QPs: owner, peer, state, progress, and why each last failed." },
	{ "stat", NULL, stat_show, "[ DEV ] [ all | prometheus ]",
	  "Prints the counters that are not 0, or all, or all in Prometheus's text format." },
	{ "top", NULL, top, "[ DEV ] [ interval TIME ] [ count N ]",
	  "Shows rates by device and by QP, until interrupted." },
	{ "probe", NULL, probe,
	  "DEV ADDRESS [ from ADDRESS ] [ count N ] [ interval TIME ] [ timeout TIME ]",
	  "Pings a RoCEv2 peer, tests the path, and names the peer's traits." },
	{ "doctor", NULL, doctor, "[ DEV [ ADDRESS ] ]",
	  "Checks the set-up, and the path to an address, and says how to fix each problem." },
	{ "capture", NULL, capture, "DEV -w FILE [ count N ]",
	  "Writes each packet to a pcap file, or with - to standard output." },
	{ "fault", "show", fault_show, "[ DEV ]", "Lists the faults, and how often each struck." },
	{ "fault", "add", fault_add, FAULT_USAGE,
	  "Injects a fault: into all that it applies to, unless it is limited.\n\n" FAULT_TERMS },
	{ "fault", "clear", fault_clear, "DEV", "Removes all faults of a device or a cable." },
	{ "switch", "show", switch_show, "[ NAME ]", "Lists InfiniBand switches." },
	{ "switch", "add", switch_add, "NAME ports N [ width WIDTH ] [ speed SPEED ] [ guid GUID ]",
	  "Adds a switch of up to 254 ports.\n\n" LINK_TERMS },
	{ "switch", "delete", switch_delete, "NAME", "Removes a switch, with its cables." },
	{ "switch", "set", switch_set, "NAME adaptive on|off",
	  "Turns adaptive routing on or off." },
	{ "cable", "show", cable_show, "[ NAME[/PORT] ]",
	  "Lists InfiniBand cables, with the state of their links." },
	{ "cable", "add", cable_add, "NAME[/PORT] NAME[/PORT] [ CABLE ... ]\n"
	  "       shca cable add NAME[/PORT] remote ADDRESS [ id N ] [ from ADDRESS ] [ CABLE ... ]",
	  "Joins two nodes, here or across the network." },
	{ "cable", "delete", cable_delete, "NAME[/PORT]", "Pulls the cable at a port." },
	{ "cable", "set", cable_set, "NAME[/PORT] CABLE ...",
	  "Makes a cable narrow, slow, long or faulty.\n\n" CABLE_TERMS },
	{ "rate", "show", rate_show, "[ DEV ]", "Lists the rate limits and minimums." },
	{ "rate", "set", rate_set, "DEV limit RATE\n"
	  "       shca rate set DEV { qp QPN | class TCLASS } [ limit RATE ] [ min RATE ]",
	  "Limits what a device, a traffic class or a QP sends, or guarantees a minimum.\n\n"
	  RATE_TERMS },
	{ "fabric", "show", fabric_show, "[ dot | draw FILE ] [ interval TIME ]",
	  "Lists all InfiniBand nodes and cables with their load, or draws them." },
	{ "fabric", "up", fabric_up,
	  "FILE [ hosts NAME[,...]|all|none ] [ netdev IF ] [ CABLE ... ]",
	  "Builds a fabric from ibnetdiscover's output or an ibsim net file." },
	{ "fabric", "down", fabric_down, "", "Removes all that \"fabric up\" has built." },
	{ "fabric", "generate", fabric_generate, "fat-tree HOSTS [ radix N ] [ LINK ]\n"
	  "       shca fabric generate { torus NxN[xN] | ring N } [ hosts N ] [ LINK ]",
	  "Prints a topology file.\n\nLINK   := [ width WIDTH ] [ speed SPEED ]" },
	{ "fabric", "set", fabric_set, "[ adaptive on|off ] [ CABLE ... ]",
	  "Changes all switches, or all cables.\n\n" CABLE_TERMS },
	{ "router", "show", router_show, "[ NAME ]", "Lists InfiniBand routers." },
	{ "router", "add", router_add,
	  "NAME [ ports N ] [ width WIDTH ] [ speed SPEED ] [ guid GUID ]",
	  "Adds a router between subnets, with two ports unless told otherwise." },
	{ "router", "delete", router_delete, "NAME", "Removes a router, with its cables." },
	{ "vport", "show", vport_show, "[ DEV ]", "Lists virtual ports and their parents." },
	{ "vport", "add", vport_add,
	  "DEV parent DEV[/PORT] [ guid GUID ] [ weight N ] [ limit RATE ]",
	  "Adds an RDMA device behind the cable of an InfiniBand adapter." },
	{ "vport", "delete", vport_delete, "DEV", "Removes a virtual port." },
	{ "vport", "set", vport_set, "DEV[/PORT] [ weight N ] [ limit RATE ]",
	  "Changes its share of the cable, or its limit.\n\n" RATE_TERMS },
	{ "run", NULL, run, "[ OPTION ... ] [ -- ] [ COMMAND ... ]",
	  "Runs a command, or a shell, in a private kernel that has RDMA devices.\n\n"
	  RUN_OPTIONS },
};

#define END	(commands + ARRAY_SIZE(commands))

static void print_usage(const struct command *command, bool first)
{
	printf("%s shca %s%s%s%s%s\n", first ? "Usage:" : "      ", command->object,
	       command->verb ? " " : "", command->verb ?: "", *command->usage ? " " : "",
	       command->usage);
}

/* Prints help for the command @only, or for all verbs of @object if @only is NULL. */
static void help(const char *object, const struct command *only)
{
	const struct command *command;
	bool first = true;

	for (command = commands; command < END; command++) {
		if (only ? command == only : !strcmp(command->object, object)) {
			print_usage(command, first);
			first = false;
		}
	}
	printf("\n");
	for (command = commands; command < END; command++)
		if (only ? command == only : !strcmp(command->object, object))
			printf("%s%s%s\n", only ? "" : command->verb ?: "",
			       !only && command->verb ? ": " : "", command->purpose);
}

static void general_help(void)
{
	printf("Usage: shca [ -json ] [ -pretty ] [ -color=WHEN ] OBJECT [ VERB ] ...\n"
	       "       shca [ -watch ] -batch FILE\n"
	       "       shca OBJECT [ VERB ] help\n\n");
	for (const struct command *command = commands; command < END; command++)
		printf("  %-7s %-8s  %.*s\n", command->object, command->verb ?: "",
		       (int)strcspn(command->purpose, "\n"), command->purpose);
}

static bool abbreviates(const char *word, const char *name)
{
	return *word && !strncmp(word, name, strlen(word));
}

static bool wants_help(struct args *args)
{
	return take_word(args, "help") || take_word(args, "--help") || take_word(args, "-h");
}

static const struct command *take_object(struct args *args)
{
	const char *expected = format("link, qp, stat, top, probe, doctor, capture, fault, %s",
				      "switch, cable, rate, fabric, router, vport, run or help");
	const char *word = take(args, expected);

	for (const struct command *command = commands; command < END; command++)
		if (abbreviates(word, command->object))
			return command;
	reject(args, word, "%s", expected);
}

static const struct command *take_verb(struct args *args, const struct command *first)
{
	const struct command *command;
	char expected[64] = "";
	const char *word;

	if (!first->verb || !*args->words)
		return first;

	word = take(args, "a verb");
	for (command = first; command < END && !strcmp(command->object, first->object); command++) {
		if (abbreviates(word, command->verb))
			return command;
		snprintf(expected + strlen(expected), sizeof(expected) - strlen(expected), "%s%s",
			 command == first ? "" : ", ", command->verb);
	}
	reject(args, word, "%s or help", expected);
}

int run_command(struct args *args)
{
	const struct command *command;

	if (wants_help(args)) {
		if (!args->only_check)
			general_help();
		return OK;
	}

	command = take_object(args);
	if (wants_help(args)) {
		if (!args->only_check)
			help(command->object, NULL);
		return OK;
	}

	command = take_verb(args, command);
	if (!wants_help(args))
		return command->run(args);
	if (!args->only_check)
		help(NULL, command);
	return OK;
}

static const char *batch;
static bool watch;

static void take_option(struct args *args)
{
	const char *word = take(args, "an option");
	const char *name = word + 1 + (word[1] == '-');

	if (abbreviates(name, "json"))
		output.json = true;
	else if (abbreviates(name, "pretty"))
		output.pretty = true;
	else if (abbreviates(name, "batch"))
		batch = take(args, "a file");
	else if (abbreviates(name, "watch"))
		watch = true;
	else if (!strcmp(name, "color=always") || !strcmp(name, "color=never"))
		output.color = !strcmp(name, "color=always");
	else if (abbreviates(name, "help"))
		*--args->words = "help";
	else if (strcmp(name, "color=auto"))
		reject(args, word,
		       "-json, -pretty, -color=auto|always|never, -batch, -watch or -help");
}

int main(int argc, char **argv)
{
	struct args args = { .words = argv + 1 };
	int status = OK;

	if (getpid() == 1 && getenv(PLAN_VARIABLE))
		return sandbox_init();
	if (!strcmp(program_invocation_short_name, "ssh"))
		return sandbox_ssh(argc, argv);

	output.color = isatty(STDOUT_FILENO) && !getenv("NO_COLOR") &&
		       strcmp(getenv("TERM") ?: "dumb", "dumb");
	while (*args.words && **args.words == '-')
		take_option(&args);

	if (batch) {
		finish(&args, "nothing after the batch file");
		status = run_batch(batch, watch);
	} else if (watch) {
		reject(&args, *args.words, "-batch FILE with -watch");
	} else if (*args.words) {
		status = run_command(&args);
	} else {
		general_help();
	}

	if (fflush(stdout) || ferror(stdout))
		return complain("cannot write the output: %m");
	return status;
}
