// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/args.h"
#include "doctor/doctor.h"

static struct json_object *findings;
static bool any_problem;

static void add(json_object *link, const char *severity, const char *check, const char *cause,
		va_list list)
{
	json_object *object = json_object_new_object();

	if (link)
		set_string(object, "dev", string(link, "dev"));
	set_string(object, "severity", severity);
	set_string(object, "check", check);
	set_string(object, "cause", format_list(cause, list));
	json_object_array_add(findings, object);
}

void problem(json_object *link, const char *check, const char *cause, ...)
{
	va_list list;

	va_start(list, cause);
	add(link, "problem", check, cause, list);
	va_end(list);
	any_problem = true;
}

void note(json_object *link, const char *check, const char *cause, ...)
{
	va_list list;

	va_start(list, cause);
	add(link, "note", check, cause, list);
	va_end(list);
}

void fix(const char *command, ...)
{
	va_list list;

	va_start(list, command);
	set_string(json_object_array_get_idx(findings, length(findings) - 1), "fix",
		   format_list(command, list));
	va_end(list);
}

const char *first_line(const char *path)
{
	FILE *file = fopen(path, "re");
	char line[256] = "";

	if (file) {
		if (!fgets(line, sizeof(line), file))
			*line = 0;
		fclose(file);
	}
	return format("%.*s", (int)strcspn(line, "\n"), line);
}

static void print_finding(json_object *finding)
{
	const char *severity = string(finding, "severity");

	printf("%s: ", colored(strcmp(severity, "note") ? RED : YELLOW, severity));
	if (has(finding, "dev"))
		printf("%s: ", text(finding, "dev"));
	printf("%s\n    fix: %s\n", text(finding, "cause"), colored(BOLD, text(finding, "fix")));
}

static void examine(const char *device, const struct in6_addr *address)
{
	json_object *links = try_dump(SHCA_CMD_LINK_GET, device), *link;
	json_object *switches = try_dump_switches(device);

	if (!length(links) && !length(switches)) {
		problem(NULL, "no-device", "There is no shca device%s%s in this network namespace.",
			device ? " " : "", printable(device ?: ""));
		fix("rdma link add %s type shca netdev INTERFACE", quoted(device ?: "r0"));
	}

	check_host(links);
	for_each(link, links) {
		if (has(link, "lid"))
			check_adapter(link);
		else
			check_device(link);
	}
	check_cables(device);
	if (length(links))
		check_traffic(device, links);

	/* Probe the path last, so that the probes do not affect the counters checked above. */
	for_each(link, links) {
		if (address && has(link, "lid")) {
			note(link, "no-probes", "An InfiniBand path has no IP address to check.");
			fix("ibtracert %llu LID", number(link, "lid"));
		} else if (address && number(link, "active")) {
			check_path(link, address);
		}
	}
	json_object_put(switches);
	json_object_put(links);
}

int doctor(struct args *args)
{
	struct channel channel;
	struct in6_addr address;
	bool with_path = false;
	int error;

	if (*args->words)
		take_device(args);
	if (*args->words) {
		address = take_address(args);
		with_path = true;
	}
	finish(args, "nothing more");
	if (args->only_check)
		return OK;

	error = channel_open_shca(&channel);
	channel_close(&channel);
	if (error && error != ENOENT)
		return complain("%s", channel.cause);

	findings = json_object_new_array();
	any_problem = false;
	if (error)
		explain_missing_module();
	else
		examine(args->device, with_path ? &address : NULL);

	print_list(findings, print_finding);
	if (!any_problem && !output.json)
		printf("%s\n", colored(GREEN, "No problem found."));
	return any_problem ? FAILED : OK;
}
