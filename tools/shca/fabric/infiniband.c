// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <net/if.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/decode.h"
#include "fabric/infiniband.h"

bool take_ability(struct args *args, struct abilities *abilities)
{
	if (take_word(args, "width"))
		abilities->width = take_choice(args, width_names, ARRAY_SIZE(width_names));
	else if (take_word(args, "speed"))
		abilities->speed = take_choice(args, speed_names, ARRAY_SIZE(speed_names));
	else
		return false;
	return true;
}

static uint64_t take_delay(struct args *args)
{
	if (take_word(args, "none"))
		return 0;
	return take_time(args, MICROSECOND, SHCA_MAX_CABLE_DELAY * MICROSECOND) / MICROSECOND;
}

static uint64_t take_bits_per_error(struct args *args)
{
	const char *expected = "none, or a bit error rate from 1e-15 to 1e-2";
	const char *word = take(args, expected);
	double bits;
	char *end;

	if (!strcmp(word, "none"))
		return 0;

	bits = strtod(word, &end);
	bits = bits > 0 ? 1 / bits + 0.5 : 0;
	if (*end || bits < SHCA_MIN_BITS_PER_ERROR || bits >= SHCA_MAX_BITS_PER_ERROR + 1.0)
		reject(args, word, "%s", expected);
	return bits;
}

bool take_cable_setting(struct args *args, struct cable_settings *settings)
{
	if (take_word(args, "rate"))
		settings->rate = take_rate(args);
	else if (take_word(args, "delay"))
		settings->delay_us = take_delay(args);
	else if (take_word(args, "ber"))
		settings->bits_per_error = take_bits_per_error(args);
	else if (take_word(args, "fec"))
		settings->fec = take_choice(args, fec_names, ARRAY_SIZE(fec_names));
	else
		return take_ability(args, &settings->abilities);
	return true;
}

void put_abilities(struct nlmsghdr *request, const struct abilities *abilities)
{
	if (abilities->width >= 0)
		mnl_attr_put_u8(request, SHCA_A_MAX_WIDTH, abilities->width);
	if (abilities->speed >= 0)
		mnl_attr_put_u8(request, SHCA_A_MAX_SPEED, abilities->speed);
}

void put_cable_settings(struct nlmsghdr *request, const struct cable_settings *settings)
{
	put_abilities(request, &settings->abilities);
	if (settings->rate != UNCHANGED)
		mnl_attr_put_u64(request, SHCA_A_RATE_LIMIT, settings->rate);
	if (settings->delay_us != UNCHANGED)
		mnl_attr_put_u32(request, SHCA_A_DELAY, settings->delay_us);
	if (settings->bits_per_error != UNCHANGED)
		mnl_attr_put_u64(request, SHCA_A_BITS_PER_ERROR, settings->bits_per_error);
	if (settings->fec != UNCHANGED)
		mnl_attr_put_u8(request, SHCA_A_FEC, settings->fec);
}

const char *take_node_name(struct args *args)
{
	if (strchr(take_device(args), '/') || strlen(args->device) > SHCA_MAX_SWITCH_NAME)
		reject(args, args->device, "a name of at most %d bytes, with no /",
		       SHCA_MAX_SWITCH_NAME);
	return args->device;
}

const char *take_place(struct args *args)
{
	const char *place = take_device(args), *slash = strchr(place, '/');

	if (slash == place)
		reject(args, place, "the name of a switch or an adapter before the /");
	if (slash && (slash[1 + strspn(slash + 1, "0123456789")] || !slash[1]))
		reject(args, place, "the number of a port after the /");
	if (slash)
		parse_number(args, slash + 1, "a port", 1, SHCA_MAX_PORTS);
	return place;
}

const char *take_interface(struct args *args)
{
	args->netdev = take(args, "the name of an interface");
	if (!*args->netdev || strlen(args->netdev) >= IF_NAMESIZE)
		reject(args, args->netdev, "a name of 1 to %d bytes", IF_NAMESIZE - 1);
	return args->netdev;
}

const char *node_name(const char *place)
{
	return format("%.*s", (int)strcspn(place, "/"), place);
}

const char *place_of(json_object *object)
{
	if (!has(object, "port"))
		return string(object, "dev");
	return format("%s/%llu", string(object, "dev"), number(object, "port"));
}

void print_link_state(json_object *object)
{
	const char *state = string(object, "state");

	printf(" state %s", colored(!strcmp(state, "ACTIVE") ? GREEN :
				    !strcmp(state, "DOWN") ? RED : YELLOW, text(object, "state")));
	if (has(object, "width"))
		printf(" rate %s %s", text(object, "width"), text(object, "speed"));
	else
		printf(" physical %s", text(object, "phys_state"));
}

static void print_cable_settings(json_object *cable)
{
	if (has(cable, "max_width"))
		printf(" width %s speed %s", text(cable, "max_width"), text(cable, "max_speed"));
	if (has(cable, "limit_bps"))
		printf(" rate %s", bit_rate(number(cable, "limit_bps")));
	if (has(cable, "delay_us"))
		printf(" delay %s", duration(number(cable, "delay_us") * MICROSECOND));
	if (has(cable, "bits_per_error"))
		printf(" ber %.3g", 1.0 / number(cable, "bits_per_error"));
	if (has(cable, "fec"))
		printf(" fec %s", text(cable, "fec"));
}

/* Prints a cable in the syntax of "cable add", followed by its link state. */
void print_cable(json_object *cable)
{
	printf("%s ", colored(CYAN, printable(place_of(cable))));
	if (has(cable, "peer_dev"))
		printf("%s", colored(CYAN, format("%s/%llu", text(cable, "peer_dev"),
						  number(cable, "peer_port"))));
	else
		printf("remote %s id %llu%s%s", text(cable, "peer"), number(cable, "id"),
		       has(cable, "address") ? " from " : "", text(cable, "address"));
	print_cable_settings(cable);

	printf(":");
	print_link_state(cable);
	if (has(cable, "peer_guid"))
		printf(" peer %s/%llu", text(cable, "peer_guid"), number(cable, "peer_port"));
	else if (has(cable, "peer_version"))
		printf(" peer speaks version %llu", number(cable, "peer_version"));
	else if (has(cable, "peer"))
		printf(" peer silent");
}

void print_node(json_object *node)
{
	printf("    guid %s lid %llu sm-lid %llu supports %s %s\n", text(node, "guid"),
	       number(node, "lid"), number(node, "sm_lid"), text(node, "max_width"),
	       text(node, "max_speed"));
}

/* Runs modprobe if shca is not loaded. A failure is reported by the request that follows. */
static void load_module(void)
{
	static char * const argv[] = { "modprobe", "--quiet", "shca", NULL };
	pid_t pid;

	if (access("/sys/module/shca", F_OK) &&
	    !posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ))
		waitpid(pid, NULL, 0);
}

struct nlmsghdr *prepare_node(const char *name, enum shca_node_kind kind, uint8_t ports)
{
	struct nlmsghdr *request;

	load_module();
	request = prepare(SHCA_CMD_NODE_ADD, name);
	mnl_attr_put_u8(request, SHCA_A_NODE_KIND, kind);
	mnl_attr_put_u8(request, SHCA_A_PORTS, ports);
	return request;
}

int submit_addition(void)
{
	return submit_unless(output.file ? EEXIST : 0);
}

int show(struct args *args, enum shca_command command, void (*print)(json_object *item))
{
	while (*args->words)
		take_device_once(args, "nothing more");
	return args->only_check ? OK : print_list(dump(command, args->device), print);
}
