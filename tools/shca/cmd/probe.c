// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "lib/args.h"
#include "lib/survey.h"

/* The traits that only the traffic of connected QPs can show. */
static const struct trait {
	const char *key, *question;
	uint32_t yes, no;
} traits[] = {
	{ "sends_cnps", "sends CNPs", 1 << SHCA_TRAIT_SENDS_CNPS, 1 << SHCA_TRAIT_SENDS_NO_CNPS },
	{ "answers_short_reads", "answers a short repeated READ",
	  1 << SHCA_TRAIT_ANSWERS_SHORT_READS | 1 << SHCA_TRAIT_IS_SHCA,
	  1 << SHCA_TRAIT_IGNORES_SHORT_READS },
	{ "zero_credits", "always announces 0 credits", 1 << SHCA_TRAIT_ZERO_CREDITS },
	{ "outruns_us", "sends faster than this host receives", 1 << SHCA_TRAIT_OUTRUNS_US },
};

static enum verdict verdict_on(const struct survey *survey, const struct trait *trait)
{
	return survey->traits & trait->yes ? YES : survey->traits & trait->no ? NO : NOT_SEEN;
}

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

static void print_traits(const struct survey *survey)
{
	static const char * const words[] = { "not seen", "yes", "no" };

	if (survey->checksums)
		printf("packets with a UDP checksum %s\n",
		       verdict(survey->checksums == YES, "arrive", "are lost"));
	if (survey->bursts)
		printf("bursts %s\n", verdict(survey->bursts == YES, "arrive", "are lost"));

	printf("from this device's traffic, the peer\n");
	for (size_t i = 0; i < ARRAY_SIZE(traits); i++)
		printf("    %s: %s\n", traits[i].question, words[verdict_on(survey, &traits[i])]);
}

static void print_path(const struct survey *survey)
{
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

static void print_text(const struct survey *survey)
{
	printf("%u sent, %u answered, %.0f%% lost", survey->sent, survey->received,
	       100.0 * (survey->sent - survey->received) / survey->sent);
	if (survey->received)
		printf(", round trip min %s avg %s max %s", duration(survey->fastest),
		       duration(survey->total / survey->received), duration(survey->slowest));
	printf("\n");
	if (survey->peer == SHCA)
		print_path(survey);
	print_traits(survey);
}

static void set_verdict(json_object *object, const char *key, enum verdict value)
{
	if (value != NOT_SEEN)
		set_bool(object, key, value == YES);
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
	set_verdict(object, "checksums_arrive", survey->checksums);
	set_verdict(object, "bursts_arrive", survey->bursts);
	for (size_t i = 0; i < ARRAY_SIZE(traits); i++)
		set_verdict(object, traits[i].key, verdict_on(survey, &traits[i]));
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
