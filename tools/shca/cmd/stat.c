// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "lib/args.h"
#include "lib/netlink.h"
#include "cmd/stat.h"

static bool show_zeroes;

json_object *read_counters(const char *device)
{
	json_object *devices = dump(SHCA_CMD_STAT_GET, device), *each, *counter;

	for_each(each, devices) {
		json_object *values = json_object_new_object();

		for_each(counter, member(each, "counters"))
			set_number(values, string(counter, "name"), number(counter, "value"));
		json_object_object_add(each, "counters", values);
	}
	return devices;
}

static void print_counters(json_object *device)
{
	printf("%s:\n", colored(CYAN, text(device, "dev")));
	json_object_object_foreach(member(device, "counters"), name, value)
		if (show_zeroes || json_object_get_uint64(value))
			printf("    %-24s %14s\n", name, json_object_get_string(value));
}

static void print_metric(const char *name, json_object *device)
{
	printf("shca_%s_total{device=\"", name);
	for (const char *at = text(device, "dev"); *at; at++)
		printf(*at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
	printf("\"} %llu\n", number(member(device, "counters"), name));
}

/* Prints counter by counter, because Prometheus requires all samples of a metric together. */
static void print_metrics(json_object *devices)
{
	json_object *first = json_object_array_get_idx(devices, 0), *device;
	struct json_object_iter each;

	if (!first)
		return;

	json_object_object_foreachC(member(first, "counters"), each) {
		printf("# HELP shca_%s_total The port's counter %s.\n", each.key, each.key);
		printf("# TYPE shca_%s_total counter\n", each.key);
		for_each(device, devices)
			print_metric(each.key, device);
	}
}

int stat_show(struct args *args)
{
	bool prometheus = false;
	json_object *devices;

	show_zeroes = false;
	take_word(args, "show");
	while (*args->words) {
		if (take_word(args, "all"))
			show_zeroes = true;
		else if (take_word(args, "prometheus"))
			prometheus = true;
		else
			take_device_once(args, "all or prometheus");
	}
	if (prometheus && output.json)
		reject(args, "prometheus", "one format, and -json is another");
	if (args->only_check)
		return OK;

	devices = read_counters(args->device);
	if (!devices || !prometheus)
		return print_list(devices, print_counters);

	print_metrics(devices);
	json_object_put(devices);
	return OK;
}
