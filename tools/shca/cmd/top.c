// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "lib/args.h"
#include "lib/netlink.h"
#include "cmd/stat.h"

#define DEVICE_LINE	"%-10s %10s %10s %9s %9s %9s %9s"
#define QP_LINE		"%-10s %8s %-8s %-5s %-15s %9s %9s %8s %7s %s"

static const char * const device_rates[] = {
	"tx_bytes", "rx_bytes", "tx_packets", "rx_packets", "retransmitted_packets",
	"dropped_packets", NULL
};

static const char * const qp_rates[] = {
	"tx_bytes", "rx_bytes", "tx_packets", "rx_packets", "retransmitted_packets", NULL
};

static const char * const identity[] = {
	"dev", "qpn", "type", "state", "owner", "pid", "peer", "peer_lid", "round_trip_ns", NULL
};

/* A snapshot of the counters. Devices are keyed by name, and QPs by QPN and device name. */
struct sample {
	uint64_t time;
	json_object *devices;
	json_object *qps;
};

static json_object *flatten(json_object *device)
{
	json_object *counters = member(device, "counters");
	uint64_t dropped = 0;

	json_object_object_foreach(counters, name, value)
		if (!strncmp(name, "drop_", 5) || !strcmp(name, "injected_drops"))
			dropped += json_object_get_uint64(value);
	set_number(counters, "dropped_packets", dropped);
	set_string(counters, "dev", string(device, "dev"));
	return counters;
}

static void free_sample(struct sample *sample)
{
	json_object_put(sample->devices);
	json_object_put(sample->qps);
}

static bool take_sample(struct sample *sample, const char *name)
{
	json_object *devices = read_counters(name), *item;
	json_object *qps = devices ? dump(SHCA_CMD_QP_GET, name) : NULL;

	*sample = (struct sample){ now(), json_object_new_object(), json_object_new_object() };
	for_each(item, devices)
		json_object_object_add(sample->devices, string(item, "dev"),
				       json_object_get(flatten(item)));
	for_each(item, qps)
		json_object_object_add(sample->qps,
				       format("%llu %s", number(item, "qpn"), string(item, "dev")),
				       json_object_get(item));
	json_object_put(devices);
	json_object_put(qps);
	return qps;
}

static uint64_t traffic(json_object *row)
{
	return number(row, "tx_bytes_per_s") + number(row, "rx_bytes_per_s") +
	       number(row, "tx_packets_per_s") + number(row, "rx_packets_per_s");
}

static int busiest_first(const void *a, const void *b)
{
	uint64_t first = traffic(*(json_object **)a), second = traffic(*(json_object **)b);

	return (first < second) - (first > second);
}

static json_object *rates(json_object *before, json_object *after, const char * const *counters,
			  double seconds)
{
	json_object *rows = json_object_new_array();

	json_object_object_foreach(after, key, item) {
		json_object *row = json_object_new_object(), *old = member(before, key);

		for (const char * const *name = identity; *name; name++)
			if (has(item, *name))
				json_object_object_add(row, *name,
						       json_object_get(member(item, *name)));

		/*
		 * A counter that decreased belongs to a new device or QP with the same key, so
		 * count it from 0.
		 */
		for (const char * const *name = counters; *name; name++) {
			uint64_t from = number(old, *name), to = number(item, *name);

			set_number(row, format("%s_per_s", *name),
				   (to - (from <= to ? from : 0)) / seconds + 0.5);
		}
		json_object_array_add(rows, row);
	}
	return rows;
}

static const char *scaled(double value)
{
	const char *prefix = " kMGT";

	for (; value >= 999.5 && prefix[1]; prefix++)
		value /= 1000;
	return *prefix == ' ' ? format("%.0f", value) : format("%.3g%c", value, *prefix);
}

static const char *bits(json_object *row, const char *counter)
{
	return scaled(8.0 * number(row, format("%s_per_s", counter)));
}

static const char *rate(json_object *row, const char *counter)
{
	return scaled(number(row, format("%s_per_s", counter)));
}

/*
 * Prints the rate tables. On a terminal, it redraws the screen with as many QPs as fit. Otherwise
 * it omits idle QPs.
 */
static void print_rates(json_object *devices, json_object *qps)
{
	struct winsize screen = {};
	bool terminal = !ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) && screen.ws_row;
	json_object *row;

	printf("%s%s\n", terminal ? "\033[H\033[J" : "",
	       colored(BOLD, format(DEVICE_LINE, "DEVICE", "TX bit/s", "RX bit/s", "TX pkt/s",
				    "RX pkt/s", "RESENT/s", "DROPS/s")));
	for_each(row, devices)
		printf(DEVICE_LINE "\n", text(row, "dev"), bits(row, "tx_bytes"),
		       bits(row, "rx_bytes"), rate(row, "tx_packets"), rate(row, "rx_packets"),
		       rate(row, "retransmitted_packets"), rate(row, "dropped_packets"));

	printf("\n%s\n", colored(BOLD, format(QP_LINE, "DEVICE", "QP", "TYPE", "STATE", "OWNER",
					      "TX bit/s", "RX bit/s", "RESENT/s", "RTT", "PEER")));
	for_each(row, qps) {
		if (terminal ? length(devices) + row_index + 4 >= screen.ws_row : !traffic(row))
			break;
		printf(QP_LINE "\n", text(row, "dev"), text(row, "qpn"), text(row, "type"),
		       text(row, "state"),
		       format(has(row, "pid") ? "%s" : "[%s]", text(row, "owner")),
		       bits(row, "tx_bytes"), bits(row, "rx_bytes"),
		       rate(row, "retransmitted_packets"),
		       has(row, "round_trip_ns") ? duration(number(row, "round_trip_ns")) : "-",
		       has(row, "peer_lid") ? format("lid %s", text(row, "peer_lid")) :
		       has(row, "peer") ? text(row, "peer") : "-");
	}
	if (!terminal)
		printf("\n");
}

static void show(const struct sample *before, const struct sample *after)
{
	double seconds = (double)(after->time - before->time) / SECOND;
	json_object *devices = rates(before->devices, after->devices, device_rates, seconds);
	json_object *qps = rates(before->qps, after->qps, qp_rates, seconds);
	json_object *both = json_object_new_object();

	json_object_array_sort(qps, busiest_first);
	json_object_object_add(both, "devices", devices);
	json_object_object_add(both, "qps", qps);
	if (output.json)
		print_json(both);
	else
		print_rates(devices, qps);
	json_object_put(both);
}

int top(struct args *args)
{
	uint64_t interval = SECOND, count = UINT64_MAX;
	struct sample before, after;
	bool ok;

	while (*args->words) {
		if (take_word(args, "interval"))
			interval = take_time(args, 10 * MILLISECOND, 3600 * SECOND);
		else if (take_word(args, "count"))
			count = take_number(args, "a count", 1, UINT32_MAX);
		else
			take_device_once(args, "interval or count");
	}
	if (args->only_check)
		return OK;

	ok = take_sample(&before, args->device);
	for (; ok && count-- && !fflush(stdout); before = after) {
		nanosleep(&(struct timespec){ interval / SECOND, interval % SECOND }, NULL);
		ok = take_sample(&after, args->device);
		if (ok)
			show(&before, &after);
		free_sample(&before);
	}
	free_sample(&before);
	return ok ? OK : FAILED;
}
