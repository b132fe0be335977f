// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "lib/args.h"
#include "lib/survey.h"

static void print_ping(const struct survey *survey, uint64_t round_trip)
{
	if (survey->sent == 1)
		printf("%s answers %s (gid %llu) as %s\n", address_text(&survey->address),
		       text(survey->gid, "address"), number(survey->gid, "index"),
		       survey->peer == SHCA ? "an shca" : "a RoCEv2 connection manager");
	printf("probe %u: %s\n", survey->sent,
	       round_trip ? duration(round_trip) : colored(RED, "lost"));
	fflush(stdout);
}

static const char *verdict(bool good, const char *yes, const char *no)
{
	return colored(good ? GREEN : RED, good ? yes : no);
}

static void print_text(const struct survey *survey)
{
	printf("%u sent, %u answered, %.0f%% lost", survey->sent, survey->received,
	       100.0 * (survey->sent - survey->received) / survey->sent);
	if (survey->received)
		printf(", round trip min %s avg %s max %s", duration(survey->fastest),
		       duration(survey->total / survey->received), duration(survey->slowest));
	printf("\n");
	if (survey->peer != SHCA)
		return;

	printf("path mtu %s, of %llu here and %u there\n",
	       colored(survey->path_mtu == number(survey->link, "mtu") ? GREEN : RED,
		       survey->path_mtu ? format("%u", survey->path_mtu) : "below 256"),
	       number(survey->link, "mtu"), survey->peer_mtu);
	if (!survey->marks_known)
		printf("packets with DSCP and ECN set are %s\n", colored(RED, "lost"));
	else
		printf("dscp %s, ecn %s\n",
		       verdict(dscp_survives(survey), "survives",
			       format("%d arrives as %d and returns as %d", SURVEY_DSCP,
				      survey->tos_there >> 2, survey->tos_back >> 2)),
		       verdict(ecn_survives(survey), "survives", "is cleared"));
	printf("pkey %s\n", verdict(survey->pkey_matches, "matches", "has no match there"));
}

static void print_object(const struct survey *survey)
{
	json_object *object = json_object_new_object();

	set_string(object, "dev", string(survey->link, "dev"));
	set_string(object, "address", address_text(&survey->address));
	set_string(object, "from", string(survey->gid, "address"));
	set_number(object, "gid_index", number(survey->gid, "index"));
	set_bool(object, "reachable", survey->peer != SILENT);
	set_bool(object, "shca", survey->peer == SHCA);
	set_number(object, "sent", survey->sent);
	set_number(object, "answered", survey->received);
	if (survey->received) {
		set_number(object, "min_ns", survey->fastest);
		set_number(object, "avg_ns", survey->total / survey->received);
		set_number(object, "max_ns", survey->slowest);
	}
	if (survey->peer == SHCA) {
		set_number(object, "path_mtu", survey->path_mtu);
		set_number(object, "peer_mtu", survey->peer_mtu);
		set_bool(object, "dscp_survives", dscp_survives(survey));
		set_bool(object, "ecn_survives", ecn_survives(survey));
		set_bool(object, "pkey_matches", survey->pkey_matches);
	}
	print_json(object);
	json_object_put(object);
}

static int report(const struct survey *survey)
{
	const char *address = address_text(&survey->address);

	if (survey->error)
		return complain("cannot probe %s: %s", address, survey_obstacle(survey));

	if (output.json)
		print_object(survey);
	else if (survey->peer != SILENT)
		print_text(survey);
	else
		printf("%s does not answer; \"shca doctor %s %s\" looks for the cause\n", address,
		       quoted(string(survey->link, "dev")), address);
	return survey->peer == SILENT ? FAILED : OK;
}

int probe(struct args *args)
{
	struct survey survey = {
		.count = 5,
		.interval = 200 * MILLISECOND,
		.timeout = SECOND,
		.on_ping = output.json ? NULL : print_ping,
	};
	struct in6_addr from;
	json_object *links;
	int status;

	take_device(args);
	survey.address = take_address(args);
	while (*args->words) {
		if (take_word(args, "from")) {
			from = take_address(args);
			survey.from = &from;
		} else if (take_word(args, "count")) {
			survey.count = take_number(args, "a count", 1, 1000000);
		} else if (take_word(args, "interval")) {
			survey.interval = take_time(args, 2 * MILLISECOND, 3600 * SECOND);
		} else if (take_word(args, "timeout")) {
			survey.timeout = take_time(args, MILLISECOND, 60 * SECOND);
		} else {
			finish(args, "from, count, interval or timeout");
		}
	}
	if (args->only_check)
		return OK;

	links = dump(SHCA_CMD_LINK_GET, args->device);
	if (!links)
		return FAILED;

	survey.link = json_object_array_get_idx(links, 0);
	if (has(survey.link, "lid")) {
		status = complain("%s: probes are for RoCE; use ibping", printable(args->device));
	} else {
		run_survey(&survey);
		status = report(&survey);
	}
	json_object_put(links);
	return status;
}
